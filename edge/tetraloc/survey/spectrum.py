"""The phases between the microphones in one long frame, from which a room response is recognised.

A frame of 256 ms holds most of a response, so at each frequency those phases are nearly fixed for a source that keeps
its place, whatever it says. Levels are divided out, so nothing of the voice is left.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats

FRAME_SAMPLES = 4096
BAND_BINS = 32  # the direct sound and the first echoes hardly change across so many
MICROPHONES = 4  # of a larger array, so many are enough
_FIRST, _SECOND = np.transpose(list(combinations(range(MICROPHONES), 2)))
PAIRS = len(_FIRST)
FLOOR_RISE, FLOOR_FALL = np.float32(1.06), np.float32(0.72)  # in a frame, which settles with 15% of frames below it
TINY = 1e-20

Phases = NDArray[np.float32]  # (bins or bands, 2 * PAIRS): cross-spectra over the power, real and imaginary parts


class Frame(NamedTuple):
    phases: Phases
    weights: Floats  # (bins,): how far each bin is the talker's

    def without(self, coarse: Phases) -> Phases:
        """Weighted."""
        return (self.phases - coarse.repeat(BAND_BINS, 0)) * self.weights[:, None]

    def fine(self, first_bin: int = 0) -> Phases:
        """Without its own coarse part, from the first bin of some band on."""
        part = Frame(self.phases[first_bin:], self.weights[first_bin:])
        return part.without(coarse_part(part.phases * part.weights[:, None], part.weights))


class Analyser:
    """Follows the room's floor through the frames that it is given."""

    def __init__(self, first_bin: int, bands: int, above_floor: float, decimation: int = 1) -> None:
        """A bin counts for nothing unless its power is `above_floor` times the floor."""
        self._above_floor = above_floor
        self._bins, self._decimation = slice(first_bin, first_bin + bands * BAND_BINS), decimation
        self._taper = np.hanning(FRAME_SAMPLES // decimation).astype(np.float32)
        self._floor: Floats | None = None

    def frame(self, audio: Floats) -> Frame:
        """Of the end of (samples, microphones). A bin's weight runs from 0 at the floor to 1."""
        grouped = audio[-FRAME_SAMPLES:].reshape(len(self._taper), -1)
        channels = _picker(audio.shape[1], self._decimation) @ grouped.T
        spectra = np.fft.rfft(channels * self._taper)[:, self._bins].astype(np.complex64, copy=False)
        power = (spectra.real**2 + spectra.imag**2).sum(0) + TINY
        if self._floor is None:
            self._floor = power.reshape(-1, BAND_BINS).min(1).repeat(BAND_BINS)
        self._floor = self._floor * np.where(power > self._floor, FLOOR_RISE, FLOOR_FALL)
        crossed = np.ascontiguousarray((spectra[_FIRST] * (spectra.conj() / power)[_SECOND]).T)
        return Frame(crossed.view(np.float32), (1 - self._above_floor * self._floor / power).clip(0))


@cache
def _picker(count: int, decimation: int) -> Floats:
    """Picks the microphones, and sums neighbouring samples. Speech is so much weaker above that this filters enough."""
    picked = np.eye(count, dtype=np.float32)[[index * count // MICROPHONES for index in range(MICROPHONES)]]
    return np.tile(picked, decimation)


def coarse_part(weighted: Floats, weights: Floats) -> Phases:
    """The mean of each band: the direct sound and the first echoes, which neighbours may share."""
    total = weighted.reshape(-1, BAND_BINS, 2 * PAIRS).sum(1)
    return total / (weights.reshape(-1, BAND_BINS).sum(1, keepdims=True) + TINY)
