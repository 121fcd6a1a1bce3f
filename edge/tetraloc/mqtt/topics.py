"""Puts a tracker's updates on the broker, and keeps what is retained there true."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from tetraloc.mqtt import home_assistant
from tetraloc.mqtt.broker import Broker
from tetraloc.mqtt.connection import LONGEST_MESSAGE_BYTES
from tetraloc.mqtt.payloads import Summary, encode, latest_json, layout_json, on_off, talkers_json, turn_json
from tetraloc.settings import Settings, check_name
from tetraloc.track.updates import Latest, Update

GATHER_S = 0.25  # all the reasons to announce the device that come within this time make one announcement
DISCOVERY_ECHO_S = 3.0
MOST_REMOVED_ZONES = 4096  # that Home Assistant is told of; the states of all are erased


class Commands(Protocol):
    """What the `set` topics ask of a node. They are called on the network thread."""

    def set_muted(self, muted: bool) -> None: ...
    def set_hiding(self, on: bool) -> None: ...
    def set_ignoring(self, zone: str, on: bool) -> None: ...


class Reporter:
    def __init__(self, broker: Broker, settings: Settings, commands: Commands | None = None) -> None:
        """Make it before the broker starts. `commands` is None where there are no microphones, as in `fuse`."""
        self._broker, self._settings, self._commands = broker, settings, commands
        self._root = root = settings.topic
        self._summary = Summary()
        self._zones = {zone.name: False for zone in settings.zones if not zone.ignore}
        self._names = {"zones": set(self._zones), "ignore": {zone.name for zone in settings.zones if zone.ignore}}
        self._removed_zones: set[tuple[str, str]] = set()  # the level of their topic, and their name
        self._latest: Latest | None = None
        self._may_hold_latest = True
        self._room: dict[str, Any] | None = None
        self._anyone = False
        self._announcement_is_due = self._discovery_came_back = False
        self._discovery_due_s = math.inf
        self._lock = threading.Lock()

        self._show_states()
        broker.retain(f"{root}/summary", encode(self._summary.json))
        broker.retain(f"{root}/running", "online", will="offline")
        broker.subscribe(f"{root}/zones/+", self._erase_stale_zone)
        if commands:
            broker.retain(f"{root}/layout", encode(layout_json(settings)))
            broker.subscribe(f"{root}/mute/set", partial(self._hear_switch, commands.set_muted), checked=True)
            broker.subscribe(f"{root}/hide_loudspeakers/set", partial(self._hear_switch, commands.set_hiding))
            broker.subscribe(f"{root}/ignore/+/set", partial(self._hear_ignore, commands))
            broker.subscribe(f"{root}/ignore/+", self._erase_stale_zone)
        self._discovery = home_assistant.discovery_topic(settings)
        if settings.mqtt.discovery:
            self._announce()
            broker.subscribe(self._discovery, self._hear_discovery)
            broker.subscribe(home_assistant.STATUS_TOPIC, self._hear_home_assistant)
        else:
            broker.subscribe(self._discovery, self._withdraw)

    def report(self, update: Update, time_s: float, latency_ms: float) -> None:
        """`time_s` is the Unix time of the update's newest audio."""
        anyone = bool(update.talkers)
        if anyone or self._anyone:
            self._broker.stream(f"{self._root}/talkers", encode(talkers_json(update, time_s, latency_ms)))
        if update.latest is not self._latest:
            self._show_latest(update.latest, time_s - update.t)
        for turn in update.turns:
            self._broker.send(f"{self._root}/turns", encode(turn_json(turn, time_s - update.t)))
        if (anyone, update.zones) != (self._anyone, self._zones):
            self._anyone, self._zones = anyone, update.zones
            self._show_states()
        if self._summary.update(update):
            self._broker.retain(f"{self._root}/summary", encode(self._summary.json))

    def check_access(self) -> None:
        """Call about once a second. Not everyone has Home Assistant, so a denied discovery is only logged."""
        self._broker.check_access()
        awaited = self._settings.mqtt.discovery and not self._discovery_came_back
        if not (awaited and self._broker.is_ready and self._broker.has_caught_up and not self._broker.fault):
            self._discovery_due_s = time.monotonic() + DISCOVERY_ECHO_S
        elif time.monotonic() > self._discovery_due_s:
            self._broker.warn_once(home_assistant.DISCOVERY_DENIED)

    def show_muted(self, muted: bool) -> None:
        self._broker.retain(f"{self._root}/mute", on_off(muted))
        if muted and self._may_hold_latest:
            self._may_hold_latest = False
            self._broker.erase(f"{self._root}/latest")

    def show_switches(self, ignoring: dict[str, bool], hiding: bool) -> None:
        self._broker.retain(f"{self._root}/hide_loudspeakers", on_off(hiding))
        for name, in_force in ignoring.items():
            self._broker.retain(f"{self._root}/ignore/{name}", on_off(in_force))

    def show_room(self, room: dict[str, Any]) -> None:
        """`fuse` takes bearings from `layout`, and refuses talkers outside its room. So that follows the survey."""
        if room is self._room:
            return
        self._room = room
        self._broker.retain(f"{self._root}/room", encode(room))
        layout = layout_json(self._settings)
        if layout["position"] and room["position"]:
            corrected = {"room": room.get("size") or layout["room"], "position": room["position"]}
            self._broker.retain(f"{self._root}/layout", encode(corrected))

    def _show_latest(self, latest: Latest | None, epoch_s: float) -> None:
        """It outlasts a gap in the audio, and only a mute erases it."""
        self._latest = latest
        if latest:
            self._may_hold_latest = True
            self._broker.retain(f"{self._root}/latest", encode(latest_json(latest, epoch_s)))

    def _show_states(self) -> None:
        self._broker.retain(f"{self._root}/speech", on_off(self._anyone), will="OFF")
        for name in (zone.name for zone in self._settings.zones if not zone.ignore):  # a tracker may lack some
            self._broker.retain(f"{self._root}/zones/{name}", on_off(self._zones.get(name, False)), will="OFF")

    def _announce(self) -> None:
        with self._lock:
            self._announcement_is_due, removed_zones = False, set(self._removed_zones)
        message = home_assistant.discovery_json(self._settings, bool(self._commands), removed_zones)
        self._broker.retain(self._discovery, encode(message), again=True)

    def _announce_soon(self) -> None:
        with self._lock:
            if self._settings.mqtt.discovery and not self._announcement_is_due:
                self._announcement_is_due = True
                timer = threading.Timer(GATHER_S, self._announce)
                timer.daemon = True
                timer.start()

    def _erase_stale_zone(self, topic: str, payload: bytes, _retained: bool) -> None:
        """The broker's retained states are the record of which zones there used to be."""
        *_, level, name = topic.split("/")
        if name in self._names[level] or not payload:
            return
        self._broker.erase(topic)
        with self._lock:
            if (level, name) in self._removed_zones or len(self._removed_zones) >= MOST_REMOVED_ZONES:
                return
            with suppress(ValueError):  # no zone ever had such a name
                self._removed_zones.add((level, check_name(name)))
        self._announce_soon()

    def _hear_discovery(self, _topic: str, payload: bytes, _retained: bool) -> None:
        self._discovery_came_back |= bool(payload)

    def _hear_home_assistant(self, _topic: str, payload: bytes, retained: bool) -> None:
        if payload == b"online" and not retained:
            self._announce_soon()

    def _withdraw(self, topic: str, payload: bytes, _retained: bool) -> None:
        if payload:
            self._broker.erase(topic)

    def _hear_ignore(self, commands: Commands, topic: str, payload: bytes, retained: bool) -> None:
        if (name := topic.split("/")[-2]) in self._names["ignore"]:
            self._hear_switch(partial(commands.set_ignoring, name), topic, payload, retained)
        elif payload:
            self._broker.warn_once(
                f"A message on {self._root}/ignore/ZONE/set names no zone to ignore, and is ignored."
            )

    def _hear_switch(self, switch: Callable[[bool], None], topic: str, payload: bytes, retained: bool) -> None:
        if retained or not payload:  # an old command, replayed at each connection, must not open the microphones
            return
        command = payload.strip().upper()
        if len(payload) > LONGEST_MESSAGE_BYTES:
            self._broker.warn_once(f"Messages of over {LONGEST_MESSAGE_BYTES} bytes on {topic} are ignored.")
        elif command not in (b"ON", b"OFF"):
            self._broker.warn_once(f"{topic} takes ON or OFF. Other messages there are ignored.")
        else:
            switch(command == b"ON")
