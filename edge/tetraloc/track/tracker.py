"""Audio in, talkers out: the pipeline that `run`, `demo`, `track` and `bench` share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tetraloc.acoustics import CHANNELS, HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.errors import UserError
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.localizer import Localizer
from tetraloc.settings import Settings, Zone, load
from tetraloc.track.ignoring import Ignored
from tetraloc.track.scene import Scene, Sighting
from tetraloc.track.updates import Update
from tetraloc.track.voice import Voice
from tetraloc.track.voices import Voices

Stage = Callable[[str], AbstractContextManager[object]]


class Tracker:
    """Its answers depend on the audio alone, not on how that is cut into blocks."""

    def __init__(
        self, localizer: Localizer, zones: Sequence[Zone] = (), stage: Stage | None = None, first_id: int = 1
    ) -> None:
        """`stage(name)` is entered round each step, as "model", "echoes" or "tracking", for a caller to time."""
        self.localizer = localizer
        self._stage: Stage = stage or nullcontext
        self._scene = Scene(zones, localizer.geometry.centre_m, first_id)
        self._ignored = Ignored(zones, localizer.geometry)
        self._samples = 0
        self._pending: Floats = np.zeros((0, CHANNELS), np.float32)
        self._forget()

    @classmethod
    def from_config(cls, path: str | Path | None = None, model: str | Path | None = None) -> "Tracker":
        return cls.from_settings(load(path), model)

    @classmethod
    def from_settings(cls, settings: Settings, model: str | Path | None = None) -> "Tracker":
        return cls(Localizer.from_settings(settings, model), settings.zones)

    @property
    def next_id(self) -> int:
        return self._scene.next_id

    @property
    def pending_samples(self) -> int:
        """Fed, but not yet part of an update."""
        return len(self._pending)

    def feed(self, block: ArrayLike) -> list[Update]:
        """Takes (n, 4) samples at 16 kHz and full scale 1, for any n. Gives an update for each completed hop."""
        samples = _checked(block)
        if len(self._pending):
            samples = np.concatenate([self._pending, samples])
        whole = len(samples) - len(samples) % HOP_SAMPLES
        self._pending = samples[whole:].copy()  # the caller may reuse its buffer
        return [self._hop(samples[start : start + HOP_SAMPLES]) for start in range(0, whole, HOP_SAMPLES)]

    def interrupt(self) -> Update:
        """For a gap in the audio, or its end: every talker, turn and zone ends, and no window spans it."""
        self._samples += len(self._pending)
        self._forget()
        return self._scene.clear(self._samples / RATE_HZ)

    def _forget(self) -> None:
        self._listener = self.localizer.listen()
        self._pending = self._pending[:0]
        self._voices = Voices()
        self._sightings: list[Sighting] = []

    def _hop(self, hop: Floats) -> Update:
        self._samples += HOP_SAMPLES
        if self._voices.are_steady:  # windows overlap by three quarters, so every other one will do
            with self._stage("model"):
                self._listener.keep(hop)
            self._voices.persist()
        else:
            self._look(hop)
        with self._stage("tracking"):
            return self._scene.update(self._samples / RATE_HZ, self._sightings)

    def _look(self, hop: Floats) -> None:
        with self._stage("model"):
            peaks = self._listener.hear(hop)
        with self._stage("tracking"):
            newcomer = self._voices.hear(peaks)
            due = max(self._voices.all, key=lambda voice: voice.overdue, default=None)
        # Ranging is the dear step, so a hop has one at most.
        if newcomer:
            belief = self._range(newcomer)
            with self._stage("tracking"):
                self._voices.all.append(Voice(newcomer, belief, self.localizer, self._ignored))
        elif due and due.peak and due.overdue >= 1:
            belief = self._range(due.peak)
            with self._stage("tracking"):
                due.hear_range(belief, due.peak)
        with self._stage("tracking"):
            self._sightings = [voice.sighting() for voice in self._voices.shown()]

    def _range(self, peak: Peak) -> Belief:
        with self._stage("echoes"):
            return self._listener.range(peak)


def _checked(block: ArrayLike) -> Floats:
    samples = np.asarray(block)
    if samples.ndim != 2 or samples.shape[1] != CHANNELS:
        raise UserError(f"A block is any number of samples by {CHANNELS} channels, not {samples.shape}.")
    if not np.isfinite(samples).all():
        raise UserError("The block holds samples that are not numbers. Check what wrote them.")
    return samples.astype(np.float32, copy=False)
