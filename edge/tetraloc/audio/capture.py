"""Reads a card on its own thread, so that a card that hangs or vanishes stops nothing else."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Protocol

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.audio.alsa import Card, Overrun
from tetraloc.audio.convert import Blocks
from tetraloc.audio.packet_loss import PacketLoss
from tetraloc.errors import UserError
from tetraloc.settings import Settings

REOPEN_S = 1.0
STALL_S = 2.0  # twice the longest period
DOZED_HOPS = 6  # in a row, so that the node hears from the card within each second
QUEUED_HOPS = 8  # past these the thread stops reading, and the card overruns


class Source(Protocol):
    """A card, or something that plays the part of one."""

    late_s: float

    @property
    def held_samples(self) -> float: ...

    def read(self) -> Floats: ...


OpenSource = Callable[[Settings], AbstractContextManager[Source]]


@dataclass(frozen=True, slots=True)
class Hop:
    audio: Floats  # (HOP_SAMPLES, microphones)
    read_s: float  # on the monotonic clock: when the card had its newest sample ready
    buffered_s: float  # how old that sample already was
    capture_s: float  # the CPU time spent on reading and converting it
    dozed: Sequence["Hop"] = ()  # those just before it, which were dull


class Capture:
    """Hands on each Hop, each Overrun, and the error of each failed attempt to use the card.

    Call `taken` for each of them, or the thread stops after QUEUED_HOPS.
    """

    def __init__(
        self,
        settings: Settings,
        deliver: Callable[[Hop | Exception], None],
        open_source: OpenSource = Card,
        is_dull: Callable[[Floats], bool] = lambda hop: False,
    ) -> None:
        """A hop that `is_dull` is worth waking no thread for: it waits, and goes with a later one."""
        self._is_dull = is_dull
        self._settings, self._deliver, self._open_source = settings, deliver, open_source
        self._closed = threading.Event()
        self._vacancies: SimpleQueue[None] = SimpleQueue()  # a semaphore, at a tenth of the cost of threading's
        for _ in range(QUEUED_HOPS):
            self.taken()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def taken(self) -> None:
        self._vacancies.put(None)

    def close(self) -> None:
        """The card closes when its read returns. A stalled one is not waited for."""
        self._closed.set()
        self.taken()
        self._thread.join(STALL_S / 2)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with self._open_source(self._settings) as source:
                    self._read(source)
            except Exception as error:  # even a bug: a thread that died quietly would pass for a stalled card
                self._hand_on(error)
                self._closed.wait(REOPEN_S)

    def _read(self, source: Source) -> None:
        hops, spent_s = Blocks(HOP_SAMPLES), time.thread_time()
        dozed: list[Hop] = []
        while not self._closed.is_set():
            try:
                audio = source.read()
            except Overrun as overrun:
                hops, dozed = Blocks(HOP_SAMPLES), []
                self._hand_on(overrun)
                continue
            read_s = time.monotonic() - source.late_s
            ready = hops.add(audio)
            for index, hop in enumerate(ready):
                newer = (len(ready) - 1 - index) * HOP_SAMPLES + hops.waiting + source.held_samples
                if self._is_dull(hop) and len(dozed) < DOZED_HOPS:
                    dozed.append(Hop(hop, read_s, newer / RATE_HZ, 0.0))
                    continue
                before_s, spent_s = spent_s, time.thread_time()
                self._hand_on(Hop(hop, read_s, newer / RATE_HZ, (spent_s - before_s) / (1 + len(dozed)), dozed))
                dozed = []

    def _hand_on(self, event: Hop | Exception) -> None:
        if not self._closed.is_set():
            self._vacancies.get()
            self._deliver(event)


def stalled(settings: Settings) -> str:
    return f"{settings.audio.device} has stalled: it is open but gives no audio. Unplug it and plug it in again."


def gather(events: SimpleQueue[Hop | Exception], seconds: float, settings: Settings) -> Floats:
    """The next `seconds` of audio from a queue that a Capture feeds, or a UserError if they have a gap."""
    samples = max(1, round(seconds * RATE_HZ))
    hops: list[Floats] = []
    while len(hops) * HOP_SAMPLES < samples:
        try:
            event = events.get(timeout=2 * STALL_S)
        except Empty:
            raise UserError(stalled(settings)) from None
        if isinstance(event, Overrun):
            raise UserError(f"Audio from {settings.audio.device} was lost while the machine was busy. Try again.")
        if isinstance(event, Exception):
            raise event
        hops.append(event.audio)
    return np.concatenate(hops)[:samples]


def listen(settings: Settings, seconds: float, loss: PacketLoss | None = None) -> Floats:
    """Open the card and take `seconds` of audio. (n, microphones) at 16 kHz. A fault that `loss` finds is raised."""
    events: SimpleQueue[Hop | Exception] = SimpleQueue()

    def keep(event: Hop | Exception) -> None:
        if loss and isinstance(event, Hop):
            loss.hear(event.read_s - event.buffered_s)
        events.put(UserError(loss.fault) if loss and loss.fault else event)
        if events.qsize() <= seconds * RATE_HZ / HOP_SAMPLES:
            capture.taken()

    capture = Capture(settings, keep)
    capture.start()
    try:
        return gather(events, seconds, settings)
    finally:
        capture.close()
