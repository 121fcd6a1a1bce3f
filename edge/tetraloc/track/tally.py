"""How much was said from each seat."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.track.updates import Turn


@dataclass
class _Sums:
    turns: int = 0
    speech_s: float = 0.0
    weighted_m: Floats = field(default_factory=lambda: np.zeros(3))
    weight: float = 0.0


class Tally:
    def __init__(self) -> None:
        self._sums: dict[int | None, _Sums] = defaultdict(_Sums)

    def add(self, turn: Turn) -> None:
        sums, weight = self._sums[turn.seat], turn.radius_m**-2
        sums.turns, sums.speech_s = sums.turns + 1, sums.speech_s + turn.end_s - turn.start_s
        sums.weighted_m, sums.weight = sums.weighted_m + weight * turn.point_m, sums.weight + weight

    def rows(self) -> list[dict[str, Any]]:
        """The turns that had no seat come last, and have no place."""
        total_s = sum(sums.speech_s for sums in self._sums.values())
        return [
            {"seat": seat, "turns": sums.turns, "speech_s": sums.speech_s, "share": sums.speech_s / total_s}
            | dict(zip("xyz", (sums.weighted_m / sums.weight).tolist() if seat else [None] * 3, strict=True))
            for seat, sums in sorted(self._sums.items(), key=lambda pair: (pair[0] is None, pair[0]))
        ]
