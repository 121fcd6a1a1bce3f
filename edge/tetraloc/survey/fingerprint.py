"""A source's room response, as far as it can be heard without knowing what the source says.

A frame of 256 ms holds most of a response, so at each frequency the phases between the microphones are nearly fixed
for a fixed source. Moving it by a few centimetres makes the reverberant part of them new. That part changes quickly
with frequency, and is the fingerprint. Levels are divided out, so nothing of the voice is left in it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats
from tetraloc.locate.layout import FRAME_SAMPLES as MASK_SAMPLES

FRAME_SAMPLES = 4096
FIRST_BIN, BANDS, BAND_BINS = 304, 31, 32  # 1.2 to 5.1 kHz: lower, a head's sway changes too little
BINS = BANDS * BAND_BINS
MICROPHONES = 4  # of a larger array, so many are enough
_FIRST, _SECOND = np.transpose(list(combinations(range(MICROPHONES), 2)))
PAIRS = len(_FIRST)
ABOVE_FLOOR = 3.0  # in power. A quieter bin counts for nothing
FLOOR_RISE, FLOOR_FALL = 1.06, 0.72  # in a frame, which settles with 15% of the frames below it
# Sound is 0.17% faster for each degree C, which stretches a response along the frequencies. These span 7 C each way.
STRETCHES = 1 + 0.0008 * np.arange(-15, 16)
UNSTRETCHED = len(STRETCHES) // 2
_STRETCHED_BINS = (
    (np.rint((FIRST_BIN + np.arange(BINS)) / STRETCHES[:, None]) - FIRST_BIN).clip(0, BINS - 1).astype(int)
)
CHANCE_VARIANCE = 0.06  # of another source's phases, neighbouring bins' correlation included. From simulated homes
_TAPER = np.hanning(FRAME_SAMPLES).astype(np.float32)
_PER_MASK_BIN = FRAME_SAMPLES // MASK_SAMPLES
_MASK_BINS = slice(FIRST_BIN // _PER_MASK_BIN, (FIRST_BIN + BINS) // _PER_MASK_BIN)
_TINY = 1e-20

Phases = NDArray[np.float32]  # (BINS or BANDS, 2 * PAIRS): cross-spectra over the power, real and imaginary parts


@dataclass(frozen=True, eq=False)
class Frame:
    phases: Phases
    weights: Floats  # (BINS,): how far each bin is the talker's


class Spectrum(NamedTuple):
    phases: Phases
    loudness: Floats  # (BINS,), from 0 at the room's floor to 1

    def of_talker(self, direct: Floats) -> Frame:
        """`direct` is a peak's. Its newer half spans the frame."""
        weights = self.loudness * direct[len(direct) // 2 :, _MASK_BINS].mean(0).clip(0).repeat(_PER_MASK_BIN)
        return Frame(self.phases, weights / math.sqrt(weights.mean() + _TINY))  # a loud frame counts more, by a root


class Analyser:
    """Follows the room's floor through the frames that it is given."""

    def __init__(self) -> None:
        self._floor: Floats | None = None

    def spectrum(self, audio: Floats) -> Spectrum:
        """Of the end of (samples, microphones)."""
        channels = [index * audio.shape[1] // MICROPHONES for index in range(MICROPHONES)]
        spectra = np.fft.rfft(audio[-FRAME_SAMPLES:].T[channels] * _TAPER)[:, FIRST_BIN : FIRST_BIN + BINS]
        spectra = spectra.astype(np.complex64, copy=False)
        power = (spectra.real**2 + spectra.imag**2).sum(0) + _TINY
        if self._floor is None:
            self._floor = power.reshape(BANDS, -1).min(1).repeat(BAND_BINS)
        self._floor = self._floor * np.where(power > self._floor, np.float32(FLOOR_RISE), np.float32(FLOOR_FALL))
        crossed = np.ascontiguousarray((spectra[_FIRST] * (spectra.conj() / power)[_SECOND]).T)
        return Spectrum(crossed.view(np.float32), (1 - ABOVE_FLOOR * self._floor / power).clip(0))


class Match(NamedTuple):
    """Sums, so that several frames' can be pooled."""

    found: float = 0.0
    expected: float = 0.0  # of the fingerprint's own source
    chance_variance: float = 0.0  # of `found`, for any other source

    @property
    def likeness(self) -> float:
        """About 1 for the source itself, and 0 for another."""
        return self.found / (self.expected + _TINY)

    @property
    def sigmas(self) -> float:
        return self.found / math.sqrt(self.chance_variance + _TINY)

    def after(self, older: "Match", kept: float) -> "Match":
        found, expected, variance = older
        return Match(self.found + kept * found, self.expected + kept * expected, self[2] + kept**2 * variance)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    fine: Phases  # the weighted sum of the frames, less `coarse`
    coarse: Phases  # (BANDS, ...): the direct sound and first echoes, which a person shares with their seat
    weights: Floats  # (BINS,), summed
    agreement: float  # of each frame with the next. Noise and long echoes lower it, and a head has had no time to move

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Fingerprint":
        fine, coarse, weights = _summed(frames)
        parts = [(_without(coarse, frame), frame.weights) for frame in frames]
        agreed, weighed = np.sum([(np.vdot(a, b), v @ w) for (a, v), (b, w) in pairwise(parts)], 0).tolist()
        return cls(fine, coarse, weights, agreed / (weighed + _TINY))

    def likeness(self, other: "Fingerprint") -> float:
        """1 if the two are as alike as one frame is to the next. Heads that stray by a centimetre give 0.7."""
        return _agreement(self.fine, self.weights, other) / math.sqrt(self.agreement * other.agreement)

    def share_in_background(self, frames: Sequence[Frame], own: "Fingerprint") -> float:
        """How strongly it shows in the bins of `frames` that are not the talker's, against those that are.

        `own` is the frames' fingerprint. A fan's is as strong there, and must not be taken for the talker's beside it.
        """
        fine, _, weights = _summed([Frame(each.phases, (each.weights == 0).astype(np.float32)) for each in frames])
        return _agreement(fine, weights, self) / _agreement(own.fine, own.weights, self)

    def match(self, frame: Frame) -> Match:
        found, weights = float(np.vdot(_without(self.coarse, frame), self.fine)), frame.weights
        return Match(found, self.agreement * float(weights @ self.weights), float(weights**2 @ self._chance))

    def best_stretch(self, other: "Frame | Fingerprint") -> int:
        """The index of the one among STRETCHES that makes it most like `other`."""
        fine = _without(self.coarse, other) if isinstance(other, Frame) else other.fine
        return int((self.fine.take(_STRETCHED_BINS, 0).reshape(len(STRETCHES), -1) @ fine.ravel()).argmax())

    def stretched(self, index: int) -> "Fingerprint":
        bins = _STRETCHED_BINS[index]
        return self if index == UNSTRETCHED else replace(self, fine=self.fine[bins], weights=self.weights[bins])

    def merged(self, newer: "Fingerprint", kept: float) -> "Fingerprint":
        """`kept` is the share of its own weight that stays."""
        weights = kept * self.weights + newer.weights
        share = float(newer.weights.sum() / weights.sum())
        return Fingerprint(
            kept * self.fine + newer.fine,
            self.coarse + share * (newer.coarse - self.coarse),
            weights,
            self.agreement + share * (newer.agreement - self.agreement),
        )

    @cached_property
    def _chance(self) -> Floats:
        return CHANCE_VARIANCE * np.einsum("ij,ij->i", self.fine, self.fine)


def _summed(frames: Sequence[Frame]) -> tuple[Phases, Phases, Floats]:
    total, weights = np.zeros((BINS, 2 * PAIRS), np.float32), np.zeros(BINS, np.float32)
    for frame in frames:
        total += frame.phases * frame.weights[:, None]
        weights += frame.weights
    coarse = total.reshape(BANDS, BAND_BINS, -1).sum(1) / (weights.reshape(BANDS, -1).sum(1, keepdims=True) + _TINY)
    return total - coarse.repeat(BAND_BINS, 0) * weights[:, None], coarse, weights


def _without(coarse: Phases, frame: Frame) -> Phases:
    return (frame.phases - coarse.repeat(BAND_BINS, 0)) * frame.weights[:, None]


def _agreement(fine: Phases, weights: Floats, other: Fingerprint) -> float:
    return float(np.vdot(fine, other.fine) / (weights @ other.weights + _TINY))
