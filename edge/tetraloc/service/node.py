"""Joins the parts. One thread does all the work, a task at a time; other threads post tasks to it."""

import signal
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

from tetraloc.acoustics import Floats
from tetraloc.audio.alsa import Card
from tetraloc.audio.capture import OpenSource, gather
from tetraloc.errors import UserError
from tetraloc.locate.localizer import Localizer
from tetraloc.mqtt.payloads import talker_json
from tetraloc.service import systemd
from tetraloc.service.hearing import Hearing, Tap
from tetraloc.service.link import Link
from tetraloc.service.log import FaultLog, log
from tetraloc.service.meter import Meter
from tetraloc.service.mute import MUTED, MuteSwitch
from tetraloc.service.recent_turns import RecentTurns
from tetraloc.service.surveying import Surveying
from tetraloc.service.switches import Switches
from tetraloc.settings import Settings
from tetraloc.survey.learned import Learned
from tetraloc.track.tracker import Tracker
from tetraloc.track.updates import Update

ROUND_S = 1.0  # between looks at what sends no task of its own: a stall, the broker, the watchdog
BROKER_WAIT_S = 1.0  # before the card opens, so that the first words have somewhere to go
CHANGED = "The settings changed meanwhile. Try again."
NOT_SET_UP = "No sound card is chosen yet."


class Node:
    def __init__(
        self,
        settings: Settings,
        model: str | None = None,
        settings_file: Path | None = None,
        open_source: OpenSource = Card,
        meter: Meter | None = None,
    ) -> None:
        """With no `[audio] device`, neither card nor broker is opened until `apply` brings one.

        The mute, the switches and the memory are kept beside `settings_file`. With none, nothing is stored.
        """

        def beside(suffix: str) -> Path | None:
            return settings_file and settings_file.with_name(settings_file.name + suffix)

        self.model, self._open_source = model, open_source
        self.meter = meter or Meter()
        self._mute, self._switches = MuteSwitch(beside(".muted")), Switches(beside(".switches"), settings)
        self._turns = RecentTurns()
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._hearing: Hearing | None = None
        self._audio_log = FaultLog("The microphones work again.")
        self._broker_log = FaultLog("The broker is connected.")
        self._mute_log = FaultLog("The mute switch is stored.")
        self._shown: tuple[object, ...] = ()
        self._access_fault: str | None = None  # as last shown
        self._stopping = False
        self.settings = settings
        self._localizer, self._link = self._prepare(settings)
        self._next_id = 1
        self._surveying = Surveying(settings, self._localizer.model, settings_file, self._tasks.put)
        self._surveying.set_hiding(self._switches.is_hiding)

    # For any thread.

    @property
    def learned(self) -> Learned | None:
        return self._surveying.learned

    @property
    def is_online(self) -> bool:
        hearing = self._hearing
        return bool(hearing and hearing.is_sound)

    @property
    def audio_fault(self) -> str | None:
        if hearing := self._hearing:
            return hearing.fault
        return self._why_closed

    @property
    def model_name(self) -> str:
        return self._localizer.model.name

    def snapshot(self) -> dict[str, Any]:
        link, broker_fault = self._link, self._link.broker.fault
        return {
            "talkers": [talker_json(talker) for talker in link.update.talkers] if link.update else [],
            "zones": link.update.zones if link.update else {},
            "latency_ms": link.latency_ms if self.is_online else None,
            "channels": self._channels,
            "muted": self._mute.is_on,
            "audio": {
                "ok": self.is_online and not self._mute.fault,
                "message": _join(self.audio_fault, self._mute.fault),
            },
            "broker": {"ok": link.broker.is_ready and not broker_fault, "message": broker_fault or ""},
            "room": self._surveying.room,
            "survey": self._surveying.progress,
            "zones_fault": self._surveying.zones_fault,
            "ignoring": self._switches.ignoring,
            "hiding": self._switches.is_hiding,
            "turns_ended": self._turns.changes,
        }

    def recent_turns(self) -> list[dict[str, Any]]:
        return self._turns.json()

    def keeping_places(self, changes: Mapping[str, Any], after: Settings) -> dict[str, Any]:
        """For `changes` that would give `after`: those to save, so that zones and seats stay where they are."""
        return self._surveying.keeping_places(changes, after)

    def apply(self, settings: Settings) -> None:
        """Returns once they are in force. If they cannot be used, raises UserError and changes nothing."""
        self._do(partial(self._change_to, settings, *self._prepare(settings)))

    def forget_seat(self, number: int) -> None:
        self._do(partial(self._surveying.forget_seat, number))

    def forget_loudspeaker(self, number: int) -> None:
        self._do(partial(self._surveying.forget_loudspeaker, number))

    def forget_room(self) -> None:
        self._do(self._forget_room)

    def borrow(self, seconds: float) -> Floats:
        """The next `seconds` of audio, in memory. (n, microphones)."""
        if not (hearing := self._hearing):
            raise UserError(self.audio_fault or "The settings are changing. Try again.")
        tap: Tap = SimpleQueue()
        self._tasks.put(partial(hearing.add_tap, tap))
        try:
            return gather(tap, seconds, self.settings)
        finally:
            self._tasks.put(partial(hearing.remove_tap, tap))

    def set_muted(self, muted: bool) -> None:
        self._mute.command(muted)
        self._tasks.put(self._follow_mute)

    def set_hiding(self, on: bool) -> None:
        self._tasks.put(partial(self._switch, self._switches.set_hiding, on))

    def set_ignoring(self, zone: str, on: bool) -> None:
        self._tasks.put(partial(self._switch, partial(self._switches.set_ignoring, zone), on))

    def stop(self, *_signal: object) -> None:
        self._stopping = True
        self._tasks.put(lambda: None)

    def stop_on_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.stop)

    def _do(self, task: Callable[[], None]) -> None:
        """Returns once the node's thread has done it."""
        done = Event()
        self._tasks.put(task)
        self._tasks.put(done.set)
        done.wait(10 * ROUND_S)

    # For the node's thread.

    def run(self, leave_nothing: bool = False) -> None:
        """Until `stop`. `leave_nothing` then erases the retained topics."""
        self.meter.started()
        try:
            self._open()
            systemd.notify("READY=1")
            round_due_s = 0.0
            while not self._stopping:
                try:
                    task = self._tasks.get(timeout=ROUND_S)
                except Empty:
                    pass
                else:
                    task()
                if time.monotonic() >= round_due_s:
                    round_due_s = time.monotonic() + ROUND_S
                    self._do_round()
                if self._state != self._shown:
                    self._show()
        finally:
            systemd.notify("STOPPING=1")
            self._stop_hearing("The service has stopped.")
            self._surveying.store(at_once=True)
            self._link.broker.close(for_good=leave_nothing)

    def _prepare(self, settings: Settings) -> tuple[Localizer, Link]:
        localizer = Localizer.from_settings(settings, self.model)
        return localizer, Link(settings, self.meter, self, lambda: self._mute.is_recalling)

    def _open(self) -> None:
        if self.settings.audio.device:
            self._show()
            self._link.broker.start()
            if not self._hearing:
                self._link.broker.wait_ready(BROKER_WAIT_S)
        self._follow_mute()

    def _change_to(self, settings: Settings, localizer: Localizer, link: Link) -> None:
        """The card stays open if it can: the survey trusts nothing that it heard before the card last opened."""
        is_same_model = localizer.model.description == self._localizer.model.description
        if not (
            is_same_model and settings.audio == self.settings.audio and self._surveying.suits(settings, localizer.model)
        ):
            self._stop_hearing(CHANGED)
            self._turns.erase()  # their axes may be other ones
        elif self._hearing:
            self._hearing.end_talkers()
        self._link.broker.close(for_good=settings.topic != self.settings.topic)
        self.settings, self._localizer, self._link = settings, localizer, link
        self._surveying.follow(settings, localizer.model)
        self._switches.follow(settings)
        self._follow_switches()
        log.info("New settings are in force.")
        self._open()

    def _forget_room(self) -> None:
        self._stop_hearing(CHANGED)
        self._turns.erase()
        self._surveying.forget_room(self._localizer.model)
        self._follow_mute()

    def _switch(self, switch: Callable[[bool], None], on: bool) -> None:
        before = self._switches.ignoring, self._switches.is_hiding
        switch(on)
        if (self._switches.ignoring, self._switches.is_hiding) != before:
            self._follow_switches()
            self._show()

    def _follow_switches(self) -> None:
        self._surveying.set_hiding(self._switches.is_hiding)
        if self._hearing:
            self._hearing.tracker.change_zones(self._switches.in_force(self._surveying.zones))

    def _follow_mute(self) -> None:
        """Opens or closes the card, as the newest command and the broker's memory have it."""
        self._mute.follow(self._link.broker.has_caught_up)
        if self._why_closed:
            self._stop_hearing(MUTED)
            self._turns.erase()
        else:
            self._start_hearing()

    @property
    def _why_closed(self) -> str | None:
        why = self._mute.why_closed
        return why if why == MUTED or self.settings.audio.device else NOT_SET_UP

    def _start_hearing(self) -> None:
        if not self._hearing:
            settings, surveying = self.settings, self._surveying
            tracker = Tracker(
                self._localizer,
                self._switches.in_force(surveying.zones),
                settings.channels,
                self.meter.stage,
                self._next_id,
                surveying.surveyor,
                surveying.places,
            )
            self._hearing = Hearing(settings, tracker, self.meter, self._open_source, self._tasks.put, self._report)

    def _report(self, update: Update, heard_s: float) -> None:
        self._link.report(update, heard_s)
        self._turns.add(update, heard_s)

    def _stop_hearing(self, why: str) -> None:
        if hearing := self._hearing:
            self._hearing = None
            hearing.close(UserError(why))
            self._next_id = hearing.tracker.next_id

    def _do_round(self) -> None:
        self._surveying.store()
        self._surveying.list_room()
        self._turns.forget_old()
        if self._hearing and self._tasks.empty():
            self._hearing.check_for_stall()
        self._mute.store_again()
        self._follow_mute()
        self._link.check_access()
        broker = self._link.broker
        if broker.fault or broker.is_ready:
            self._broker_log.note(broker.fault)
        if self.audio_fault:
            self._audio_log.note(self.audio_fault)
        self._mute_log.note(self._mute.fault)
        self._link.show_room(self._surveying.room)
        if self._link.health_is_due or broker.access_fault != self._access_fault:
            self._show()
        status = _join(self.audio_fault, self._mute.fault) or broker.fault or "Listening."
        systemd.notify("WATCHDOG=1", f"STATUS={status}")

    @property
    def _state(self) -> tuple[bool, str | None, bool, str | None, Learned | None, str | None]:
        return self.is_online, self.audio_fault, self._mute.is_on, self._mute.fault, self.learned, self._surveying.fault

    def _show(self) -> None:
        online, fault, muted, mute_fault, learned, memory_fault = self._shown = self._state
        if online or fault:
            self._audio_log.note(fault)
        self._access_fault = self._link.broker.access_fault
        ambiguity = learned.notice if learned and learned.is_ambiguous else None
        faults = (mute_fault, self._access_fault, self._surveying.zones_fault, memory_fault, self._switches.fault)
        warnings = [warning for warning in (*faults, ambiguity) if warning]
        self._surveying.list_room()
        self._link.show_room(room := self._surveying.room)
        self._link.show_switches(self._switches.ignoring, self._switches.is_hiding)
        condition = {
            "fault": _join(fault, *warnings) or None,
            "warnings": warnings,
            "muted": muted,
            "survey": {"state": room["state"], "notice": room["notice"]} if self._surveying.surveyor else None,
            "model": self.model_name,
            "channels": self._channels,
        }
        self._link.show(online, condition, mute_is_unsaved=muted and bool(mute_fault))

    @property
    def _channels(self) -> list[dict[str, Any]]:
        hearing = self._hearing
        return hearing.tracker.watch.report() if hearing and hearing.is_flowing else []


def _join(*faults: str | None) -> str:
    return " ".join(filter(None, faults))
