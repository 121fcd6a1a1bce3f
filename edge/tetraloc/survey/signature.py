"""The room response of a seat, which tells neighbours apart where bearing and distance cannot.

Below 900 Hz the waves are so long that a swaying head hardly changes the response, while that of the next chair is
altogether new. It belongs to the place: whoever sits there has it. It is never stored.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from tetraloc.survey.spectrum import TINY, Analyser, Frame, Phases

FIRST_BIN, BANDS, DECIMATION = 32, 6, 4  # 125 to 875 Hz
ABOVE_FLOOR = 3.0
# Chosen on simulated meetings. Turns from one seat have a likeness of 0.2 to 0.6, and from two seats under 0.1. A fan
# or a radio makes all seats somewhat alike, so a likeness counts for less than the lack of one.
ALIKE = 0.14
NATS_PER_LIKENESS, MOST_FOR, MOST_AGAINST = 80.0, 4.0, 5.0
SURE_WEIGHT = 1.5  # with less speech, a poor likeness says less
KEPT = 0.8  # of a seat's, at each turn


def analyser() -> Analyser:
    return Analyser(FIRST_BIN, BANDS, ABOVE_FLOOR, DECIMATION)


@dataclass(frozen=True, eq=False)
class Signature:
    fine: Phases  # summed over frames
    weight: float  # the share of a frame's bins that were loud, likewise
    length: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", math.sqrt(np.vdot(self.fine, self.fine)))

    @classmethod
    def of(cls, frame: Frame) -> "Signature":
        return cls(frame.fine(), float(frame.weights.mean()))

    def __add__(self, other: "Signature") -> "Signature":
        return Signature(self.fine + other.fine, self.weight + other.weight)

    def likeness(self, other: "Signature") -> float:
        return float(np.vdot(self.fine, other.fine)) / (self.length * other.length + TINY)

    def evidence(self, seat: "Signature") -> float:
        nats = NATS_PER_LIKENESS * (self.likeness(seat) - ALIKE)
        return min(max(nats, -MOST_AGAINST * min(self.weight / SURE_WEIGHT, seat.weight / SURE_WEIGHT, 1.0)), MOST_FOR)

    def after(self, seat: "Signature") -> "Signature":
        return Signature(self.fine + KEPT * seat.fine, self.weight + KEPT * seat.weight)
