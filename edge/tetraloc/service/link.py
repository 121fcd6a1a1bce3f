"""The broker's side of a node, for one set of settings."""

import time
from collections.abc import Callable
from typing import Any

from tetraloc.mqtt.broker import Broker
from tetraloc.mqtt.payloads import encode, iso_time
from tetraloc.mqtt.topics import Commands, Reporter
from tetraloc.service.meter import Meter
from tetraloc.settings import Settings
from tetraloc.track.updates import Update

HEALTH_EVERY_S = 10.0


class Link:
    def __init__(self, settings: Settings, meter: Meter, commands: Commands, is_recalling: Callable[[], bool]) -> None:
        """Connects to nothing until `broker.start()`. Raises UserError for a missing password or certificate.

        While `is_recalling()`, a mute that the broker holds because the node could not store it is obeyed.
        """
        self._topic, self._meter = settings.topic, meter
        self.broker = Broker(settings.mqtt, settings.topic)
        self.broker.on_round_trip = meter.seconds["broker"].append
        self._reporter = Reporter(self.broker, settings, commands)
        self.check_access, self.show_muted = self._reporter.check_access, self._reporter.show_muted
        self.show_room, self.show_switches = self._reporter.show_room, self._reporter.show_switches
        self._commands, self._is_recalling = commands, is_recalling
        self._unsaved_topic, self._holds_unsaved = f"{settings.topic}/mute/unsaved", False
        self.broker.subscribe(self._unsaved_topic, self._hear_unsaved)
        self.update: Update | None = None
        self.latency_ms: float | None = None
        self._health_due_s = 0.0

    def report(self, update: Update, heard_s: float) -> None:
        """Only here does the wall clock come in, so a jump of it changes nothing but the dates."""
        age_s = time.monotonic() - heard_s
        self.update, self.latency_ms = update, 1000 * age_s
        self._reporter.report(update, time.time() - age_s, self.latency_ms)

    @property
    def health_is_due(self) -> bool:
        return time.monotonic() >= self._health_due_s

    def show(self, available: bool, condition: dict[str, Any], mute_is_unsaved: bool) -> None:
        """Health goes first, so that whoever sees `offline` can already read why."""
        self._health_due_s = time.monotonic() + HEALTH_EVERY_S
        health = {"time": iso_time(time.time()), **condition, **self._meter.json()}
        self.broker.retain(f"{self._topic}/health", encode(health))
        if mute_is_unsaved:
            self._holds_unsaved = True
            self.broker.retain(self._unsaved_topic, "ON")
        elif self._holds_unsaved:
            self._holds_unsaved = False
            self.broker.erase(self._unsaved_topic)
        self.show_muted(condition["muted"])
        self.broker.set_available(available)

    def _hear_unsaved(self, _topic: str, payload: bytes, retained: bool) -> None:
        """What the broker kept can close the microphones, but never opens them."""
        if retained and payload == b"ON":
            if self._is_recalling():
                self.broker.drop_waiting()  # heard while the broker was away
                self.show_muted(True)  # before the broker is told that it is off
                self._commands.set_muted(True)
            self._holds_unsaved = True
