"""The room response of a source, at waves so short that moving it by a centimetre or two makes it new.

That is true of its reverberant part, which changes quickly with frequency, and is the fingerprint.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.locate import layout
from tetraloc.survey.spectrum import BAND_BINS, FRAME_SAMPLES, PAIRS, TINY, Analyser, Frame, Phases, coarse_part

FIRST_BIN, BANDS = 304, 31  # 1.2 to 5.1 kHz
BINS = BANDS * BAND_BINS
ABOVE_FLOOR = 3.0
# Sound is 0.17% faster for each degree C, which stretches a response along the frequencies. These span 7 C each way.
STRETCHES = 1 + 0.0008 * np.arange(-15, 16)
UNSTRETCHED = len(STRETCHES) // 2
_STRETCHED_BINS = (
    (np.rint((FIRST_BIN + np.arange(BINS)) / STRETCHES[:, None]) - FIRST_BIN).clip(0, BINS - 1).astype(int)
)
CHANCE_VARIANCE = 0.06  # of another source's phases, neighbouring bins' correlation included. From simulated homes
_TILT = np.arange(FIRST_BIN, FIRST_BIN + BINS, dtype=np.float32) / (2 * FIRST_BIN)  # short waves show a sway best
SWAY_FROM_BIN = 10 * BAND_BINS  # 2.4 kHz. Below that, a head that strays by 1 cm is nearly as steady as a loudspeaker
NEAR_FRAMES, FAR_FRAMES = 2, 5  # apart: a head has hardly moved in a second, and is elsewhere after two
_PER_MASK_BIN = FRAME_SAMPLES // layout.FRAME_SAMPLES
_MASK_BINS = slice(FIRST_BIN // _PER_MASK_BIN, (FIRST_BIN + BINS) // _PER_MASK_BIN)


def analyser() -> Analyser:
    return Analyser(FIRST_BIN, BANDS, ABOVE_FLOOR)


def of_talker(frame: Frame, direct: Floats) -> Frame:
    """Weighted by a peak's `direct`, whose newer half spans the frame."""
    weights = frame.weights * direct[len(direct) // 2 :, _MASK_BINS].mean(0).clip(0).repeat(_PER_MASK_BIN)
    # Roots, so that a few loud bins or frames cannot decide.
    return Frame(frame.phases, np.sqrt(weights / math.sqrt(weights.mean() + TINY)) * _TILT)


class Match(NamedTuple):
    """Sums, so that several frames' can be pooled."""

    found: float = 0.0
    expected: float = 0.0  # of the fingerprint's own source
    chance_variance: float = 0.0  # of `found`

    @property
    def likeness(self) -> float:
        """About 1 for the source itself, and 0 for another."""
        return self.found / (self.expected + TINY)

    @property
    def sigmas(self) -> float:
        return self.sigmas_above(0.0)

    def sigmas_above(self, likeness: float) -> float:
        return (self.found - likeness * self.expected) / math.sqrt(self.chance_variance + TINY)

    def after(self, older: "Match", kept: float) -> "Match":
        found, expected, variance = older
        return Match(self.found + kept * found, self.expected + kept * expected, self[2] + kept**2 * variance)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    fine: Phases  # the weighted sum of the frames, less `coarse`
    coarse: Phases
    weights: Floats  # (BINS,), summed
    agreement: float  # of each frame with the next. Noise and long echoes lower it, and a head has had no time to move

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Fingerprint":
        fine, coarse, weights = _summed(frames)
        # Taking one mean from two frames would set them against each other, and make anyone in noise seem fixed.
        alternate = [_summed(frames[first::2])[1] for first in (0, 1)]
        parts = [(frame.without(alternate[index % 2]), frame.weights) for index, frame in enumerate(frames)]
        agreed, weighed = np.sum([(np.vdot(a, b), v @ w) for (a, v), (b, w) in pairwise(parts)], 0).tolist()
        return cls(fine, coarse, weights, agreed / (weighed + TINY))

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
        found, weights = float(np.vdot(frame.without(self.coarse), self.fine)), frame.weights
        return Match(found, self.agreement * float(weights @ self.weights), float(weights**2 @ self._chance))

    def best_stretch(self, other: "Frame | Fingerprint") -> int:
        """The index of the one among STRETCHES that makes it most like `other`."""
        fine = other.without(self.coarse) if isinstance(other, Frame) else other.fine
        # One at a time, since all at once take 1.5 MB.
        return int(np.argmax([np.vdot(self.fine.take(bins, 0), fine) for bins in _STRETCHED_BINS]))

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


def steadiness(frames: Sequence[Frame]) -> Match:
    """How well frames that are far apart agree in the treble, where neighbours' agreement is what is expected.

    The likeness is 1 for a loudspeaker, and about 0.7 for a head that strays by 1 cm.
    """
    treble = np.array([frame.fine(SWAY_FROM_BIN).ravel() for frame in frames])
    weights = np.array([frame.weights[SWAY_FROM_BIN:] for frame in frames])
    agreed, weighed = treble @ treble.T, weights @ weights.T
    apart = np.arange(len(frames)) - np.arange(len(frames))[:, None]
    is_near, is_far = (apart > 0) & (apart <= NEAR_FRAMES), apart >= FAR_FRAMES
    near, near_weights = (agreed * is_near).sum(1), (weighed * is_near).sum(1)
    scale = near_weights.sum() / (weighed[is_far].sum() + TINY)
    scatter = near - near_weights * (near.sum() / (near_weights.sum() + TINY))
    return Match(float(scale * agreed[is_far].sum()), float(near.sum()), float(scatter @ scatter * (1 + scale)))


def _summed(frames: Sequence[Frame]) -> tuple[Phases, Phases, Floats]:
    total, weights = np.zeros((BINS, 2 * PAIRS), np.float32), np.zeros(BINS, np.float32)
    for frame in frames:
        total += frame.phases * frame.weights[:, None]
        weights += frame.weights
    coarse = coarse_part(total, weights)
    return total - coarse.repeat(BAND_BINS, 0) * weights[:, None], coarse, weights


def _agreement(fine: Phases, weights: Floats, other: Fingerprint) -> float:
    return float(np.vdot(fine, other.fine) / (weights @ other.weights + TINY))
