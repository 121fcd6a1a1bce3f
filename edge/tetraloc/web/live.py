"""The page's files, the node's state once or as a stream, and its switches."""

import asyncio
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from tornado.iostream import StreamClosedError
from tornado.web import StaticFileHandler

from tetraloc.acoustics import HOP_S
from tetraloc.errors import UserError
from tetraloc.mqtt.home_assistant import discovery_json
from tetraloc.survey.calibration.upright import may_lie_on_its_side
from tetraloc.web.access import Guarded
from tetraloc.web.api import Api
from tetraloc.web.room import offer_json
from tetraloc.web.wording import plain

FRAME_S = HOP_S  # the state changes no faster


class SwitchRequest(BaseModel):
    switch: Literal["mute", "hide", "ignore"]
    on: bool
    zone: str = ""


class Files(Guarded, StaticFileHandler):
    pass


class State(Api):
    def get(self) -> None:
        self.write(self.node.snapshot())


class Switches(Api):
    def post(self) -> None:
        self.refuse_in_demo()
        request = self.body(SwitchRequest)
        if request.switch == "mute":
            self.node.set_muted(request.on)
        elif request.switch == "hide":
            self.node.set_hiding(request.on)
        else:
            self.node.set_ignoring(request.zone, request.on)
        self.write({})


class Stream(Api):
    """Server-sent events. The next state is fetched only once the last has left, so a slow browser skips some."""

    closed = False

    def on_connection_close(self) -> None:
        self.closed = True

    async def get(self) -> None:
        self.set_header("Content-Type", "text/event-stream")
        self._sent: dict[str, object] = {}
        try:
            while not self.closed and (not self.lock or self.lock.accepts(self.token)):
                self._send_frame()
                await self.flush()
                await asyncio.sleep(FRAME_S)
        except (StreamClosedError, UserError):
            pass

    def _send_frame(self) -> None:
        node, session = self.node, self.settings["calibration"]
        settings, state = node.settings, dict(node.snapshot())
        room, takes = state.pop("room"), {"version": session.version, "count": session.count_takes(settings)}
        self._send_news("settings", settings, self._settings_json)
        self._send_news("room", (room, node.learned, settings), lambda: room | {"offer": offer_json(node)})
        self._send_news("turns", state["turns_ended"], node.recent_turns)
        self._send_news("takes", takes, lambda: takes)
        faults = {
            "audio": re.sub(f"^{re.escape(settings.audio.device)} ", "The sound card ", state["audio"]["message"]),
            "broker": state["broker"]["message"],
            "room": room["notice"],
            "zones": state["zones_fault"],
        }
        notices = {part: plain(message) for part, message in faults.items() if message}
        self._send("state", state | {"hearing": node.is_online, "notices": notices})

    def _settings_json(self) -> dict[str, Any]:
        """Those in force, which may not be the file's."""
        settings = self.node.settings
        entities = discovery_json(settings, has_microphones=True)["components"].values()
        return settings.model_dump(mode="json", include={"name", "array", "room", "zones"}) | {
            "channels": settings.channels,
            "is_line": settings.geometry().array.is_line,
            "may_lie_on_its_side": may_lie_on_its_side(settings),
            "prefix": settings.mqtt.prefix,
            "entities": [{key: each.get(key) for key in ("name", "platform", "entity_category")} for each in entities],
            "is_set_up": bool(settings.audio.device),
            "is_editable": self.settings["path"] is not None,
            "is_locked": self.lock is not None,
        }

    def _send_news(self, event: str, version: object, describe: Callable[[], Any]) -> None:
        if event not in self._sent or self._sent[event] != version:
            self._sent[event] = version
            self._send(event, describe())

    def _send(self, event: str, data: Any) -> None:
        self.write(f"event: {event}\ndata: {json.dumps(data)}\n\n")


ROUTES: list[Any] = [
    ("/api/state", State),
    ("/api/stream", Stream),
    ("/api/switches", Switches),
    ("/(.*)", Files, {"path": str(Path(__file__).with_name("static")), "default_filename": "index.html"}),
]
