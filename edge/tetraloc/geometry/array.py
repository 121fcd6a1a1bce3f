"""A set of microphones, and the pairs of them that are worth comparing."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from tetraloc.acoustics import Floats

FEWEST_MICROPHONES, MOST_MICROPHONES = 4, 8
WIDEST_M = 0.3
MOST_PAIRS = 16
SAME_PLACE_M = 0.004
FLAT_WITHIN_M = 0.004  # microphones this close to one plane hear its two sides alike
IN_LINE_WITHIN_M = 0.005


@dataclass(frozen=True, eq=False)
class Array:
    microphones_m: Floats  # (count, 3), from the array's centre, in channel order

    @property
    def count(self) -> int:
        return len(self.microphones_m)

    @cached_property
    def spacings_m(self) -> Floats:
        """(count, count)."""
        return np.linalg.norm(self.microphones_m[:, None] - self.microphones_m, axis=-1)

    @cached_property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Every pair of a small array. Pairs grow with the square, so a larger one has MOST_PAIRS: each microphone's
        nearest partner, which does not alias, and its farthest, and then the widest, which resolve most."""
        spacings_m = self.spacings_m.round(6)  # so that turning a ring breaks no tie
        partners = spacings_m.argsort(1, kind="stable")[:, [1, -1]].tolist()

        def merit(pair: tuple[int, int]) -> tuple[bool, float]:
            return pair[1] in partners[pair[0]] or pair[0] in partners[pair[1]], spacings_m[pair]

        return tuple(sorted(sorted(combinations(range(self.count), 2), key=merit)[-MOST_PAIRS:]))

    @cached_property
    def offsets_m(self) -> Floats:
        """From the microphones' own mean."""
        return self.microphones_m - self.microphones_m.mean(0)

    @cached_property
    def axes(self) -> Floats:
        """Unit rows, from the array's longest extent to its thinnest."""
        return np.linalg.svd(self.offsets_m)[2]

    @property
    def is_flat(self) -> bool:
        return bool(np.abs(self.offsets_m @ self.axes[-1]).max() <= FLAT_WITHIN_M)

    @cached_property
    def is_line(self) -> bool:
        """It hears only the angle between a sound and its own length."""
        return bool(np.abs(self.offsets_m @ self.axes[1]).max() < IN_LINE_WITHIN_M)

    @cached_property
    def symmetries(self) -> dict[tuple[int, ...], Floats]:
        """The turns and mirrorings that put each microphone in another's place, which is what a new channel order
        looks like. By that order, the present one included. A flat array keeps its front."""
        offsets_m, normal = self.offsets_m, self.axes[-1:] * self.is_flat
        triples = (offsets_m[[*triple]] for triple in combinations(range(self.count), 3))
        spanning_m = max(triples, key=lambda points_m: np.linalg.svd(points_m)[1][2 - self.is_flat])
        found: dict[tuple[int, ...], Floats] = {}
        for triple in permutations(range(self.count), 3):
            left, _, right = np.linalg.svd(offsets_m[[*triple]].T @ spanning_m + normal.T @ normal)
            apart_m = np.linalg.norm((offsets_m @ (left @ right).T)[:, None] - offsets_m, axis=-1)
            if apart_m.min(1).max() < SAME_PLACE_M:
                found[tuple(apart_m.argmin(1).tolist())] = left @ right
        return found

    def turned(self, rotation: Floats) -> "Array":
        return Array(self.microphones_m @ rotation.T)
