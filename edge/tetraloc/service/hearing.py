"""The microphones' side of a node: what the capture thread delivers becomes updates, or a named fault."""

import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.audio.alsa import Overrun
from tetraloc.audio.capture import STALL_S, Capture, Hop, OpenSource, stalled
from tetraloc.audio.packet_loss import PacketLoss
from tetraloc.errors import UserError
from tetraloc.locate.gate import Gate
from tetraloc.service.log import FaultLog
from tetraloc.service.meter import Meter
from tetraloc.settings import Settings
from tetraloc.track.tracker import Tracker
from tetraloc.track.updates import Update

STALE_S = 0.5  # a hop that has waited longer is dropped, and so are those behind it, until one is fresh
TOO_SLOW = "This machine is not keeping up, so old audio is dropped. Run less beside tetraloc, or cool the board."

Tap = SimpleQueue[Hop | Exception]


class Hearing:
    """Every method but one runs on the node's thread, which is where `post` sends its argument."""

    def __init__(
        self,
        settings: Settings,
        tracker: Tracker,
        meter: Meter,
        open_source: OpenSource,
        post: Callable[[Callable[[], None]], None],
        report: Callable[[Update, float], None],
    ) -> None:
        """`report` takes an update and the monotonic time of its newest audio."""
        self._settings, self._meter, self._report = settings, meter, report
        self.tracker = tracker
        self.fault: str | None = None
        self.is_sound = False  # the microphones can be trusted. False with no fault while they are being judged
        self.is_flowing = False
        self._taps: list[Tap] = []
        self._slowness = FaultLog()
        self._catching_up = False
        self._closed: Exception | None = None
        self._delivered_s = time.monotonic()
        self._loss = PacketLoss()
        self._may_doze, self._gate = False, Gate()
        self._capture = Capture(settings, lambda event: post(partial(self._take, event)), open_source, self._is_dull)
        self._capture.start()

    def check_for_stall(self) -> None:
        if time.monotonic() - self._delivered_s > STALL_S:
            self._break_off(stalled(self._settings))

    def add_tap(self, tap: Tap) -> None:
        """It gets whatever the capture thread delivers."""
        self._taps.append(tap)
        self._may_doze = False
        if self._closed:
            tap.put(self._closed)

    def remove_tap(self, tap: Tap) -> None:
        self._taps.remove(tap)

    def end_talkers(self) -> None:
        self._report(self.tracker.interrupt(), time.monotonic())

    def close(self, why: Exception) -> None:
        self._closed = why
        self._break_off(None)
        for tap in self._taps:
            tap.put(why)
        self._capture.close()

    def _is_dull(self, hop: Floats) -> bool:
        """On the capture thread, which alone uses this gate."""
        return self._may_doze and not self._gate.is_open(hop)

    def _take(self, event: Hop | Exception) -> None:
        if self._closed:
            return
        self._delivered_s = time.monotonic()
        for tap in self._taps:
            tap.put(event)
        if isinstance(event, Hop):
            for hop in (*event.dozed, event):
                self._loss.hear(hop.read_s - hop.buffered_s)
            if self._loss.fault:
                self._break_off(self._loss.fault)
            else:
                self._hear(event)
        elif isinstance(event, Overrun):
            self._loss = PacketLoss()
            self._meter.overruns += 1
            self.tracker.watch.interrupt()
            self._break_off(f"{self._settings.audio.device} overran: this machine was too busy to read it in time.")
        elif isinstance(event, UserError):
            self._loss = PacketLoss()
            self._break_off(str(event))
            self.tracker.watch.forget()
            if self.tracker.surveyor:
                self.tracker.surveyor.start_afresh()
        else:
            raise event
        self._capture.taken()  # last: the capture thread would wake and take the GIL from the work above

    def _hear(self, hop: Hop) -> None:
        for dozed in hop.dozed:
            self.tracker.doze(dozed.audio)
        self._catching_up = self._delivered_s - hop.read_s > (HOP_S if self._catching_up else STALE_S)
        if self._catching_up:
            self._meter.dropped_hops += 1
            self._slowness.note(TOO_SLOW)
            self._report(self.tracker.interrupt(), hop.read_s)
            return
        (update,) = self.tracker.feed(hop.audio)
        with self._meter.stage("publishing"):
            self._report(update, hop.read_s - hop.buffered_s)
        self._meter.finish(hop)
        self.fault, self.is_flowing = self.tracker.fault, True
        self.is_sound = not self.fault and (self.is_sound or self.tracker.is_trusted)
        self._may_doze = self.is_sound and self.tracker.is_idle and not (self._taps or any(update.zones.values()))

    def _break_off(self, fault: str | None) -> None:
        self.fault, self.is_sound, self.is_flowing, self._may_doze = fault, False, False, False
        self.end_talkers()
