"""The routes that act on what the node has learned: standing the array up, accepting its room, and forgetting."""

import json
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat

from tetraloc.errors import UserError
from tetraloc.service.node import Node
from tetraloc.settings import Settings, editing, versions
from tetraloc.survey.calibration.accepting import disagreements, may_be_upside_down, mirrored, stood_up
from tetraloc.survey.calibration.upright import upright_channels
from tetraloc.survey.learned import Learned
from tetraloc.survey.report import as_settings
from tetraloc.web.api import Api
from tetraloc.web.saving import save_findings
from tetraloc.web.setup import FileApi

VERSIONS: dict[str, Callable[[Learned], Learned]] = {
    "found": lambda same: same,
    "mirrored": mirrored,
    "standing": stood_up,
}


class AcceptRequest(BaseModel):
    offer: int
    version: Literal["found", "mirrored", "standing"] = "found"


class UprightRequest(BaseModel):
    up: tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class ForgetRequest(BaseModel):
    kind: Literal["room", "seat", "loudspeaker"]
    number: int = 0


def _room(node: Node) -> Learned | None:
    learned = node.learned
    if not learned or learned.is_ambiguous or learned.rivals:
        return None
    return learned if learned.is_surveyed or learned.box.anchor else None


def _fingerprint(learned: Learned) -> int:
    return zlib.crc32(json.dumps([learned.box.rotation.tolist(), learned.box.distances_m.tolist()]).encode())


def offer_json(node: Node) -> dict[str, Any] | None:
    """What accepting would save. Its `id` comes back with the request, so that no other room is saved."""
    settings = node.settings
    if not (learned := _room(node)):
        return None
    try:
        found = as_settings(learned, settings)
    except UserError:
        return None
    return {
        "id": _fingerprint(learned),
        "size": found["room"]["size"],
        "height": found["array"]["position"][2],
        "disagreements": disagreements(found, settings),
        "may_be_upside_down": may_be_upside_down(learned, settings),
    }


def _accepted(node: Node, request: AcceptRequest, settings: Settings) -> editing.Changes:
    learned = _room(node)
    if not learned or _fingerprint(learned) != request.offer:
        raise versions.EditedMeanwhile("The room has just changed, so nothing was saved. Look at it, and press again.")
    return as_settings(VERSIONS[request.version](learned), settings)


class Room(FileApi):
    async def put(self) -> None:
        findings = partial(_accepted, self.node, self.body(AcceptRequest))
        await self.in_thread(save_findings, self.node, self.settings_path, findings)
        await self.write_file()


def _upright(node: Node, request: UprightRequest, settings: Settings) -> editing.Changes:
    turn = node.learned.poses[0].rotation if node.learned else np.eye(3)  # from the array's own axes to the user's
    channels = upright_channels(settings, np.array(request.up) @ turn)
    return {} if channels == settings.channels else {"audio": {"channels": list(channels)}}


class Upright(FileApi):
    async def put(self) -> None:
        findings = partial(_upright, self.node, self.body(UprightRequest))
        await self.in_thread(save_findings, self.node, self.settings_path, findings)
        await self.write_file()


class Forget(Api):
    async def post(self) -> None:
        self.refuse_in_demo()
        request, node = self.body(ForgetRequest), self.node
        forgetting: dict[str, Callable[[], None]] = {
            "room": node.forget_room,
            "seat": partial(node.forget_seat, request.number),
            "loudspeaker": partial(node.forget_loudspeaker, request.number),
        }
        await self.in_thread(forgetting[request.kind])
        self.write({})


ROUTES: list[Any] = [("/api/room", Room), ("/api/upright", Upright), ("/api/forget", Forget)]
