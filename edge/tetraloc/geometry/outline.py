"""The walls of a floor plan, seen from above, and the way that sound takes between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tetraloc.acoustics import Floats

MOST_BOUNCES = 3
NO_WALL = -1
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Trace:
    """Rays from the origin, each followed from wall to wall for its own length."""

    ends_m: Floats  # (n, 2)
    turns: Floats  # (n, 2, 2): from a step of each ray's straight end to that of its real one
    walls: NDArray[np.int_]  # (n, MOST_BOUNCES): those that it met in turn, then NO_WALL
    beyond_m: Floats  # (n,): how far its straight end lies behind the first of them


@dataclass(frozen=True, eq=False)
class Outline:
    """Wall i runs from corner i to the next. Points are (n, 2)."""

    corners_m: Floats  # counter-clockwise

    @classmethod
    def of(cls, corners_m: ArrayLike) -> "Outline":
        """Corners in either order."""
        outline = cls(np.asarray(corners_m, float))
        return outline if outline.area_m2 > 0 else cls(outline.corners_m[::-1])

    @property
    def area_m2(self) -> float:
        x, y = self.corners_m.T
        return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2

    @cached_property
    def walls_m(self) -> Floats:
        return np.roll(self.corners_m, -1, 0) - self.corners_m

    @cached_property
    def lengths_m(self) -> Floats:
        return np.linalg.norm(self.walls_m, axis=1)

    @cached_property
    def normals(self) -> Floats:
        """Outwards."""
        return self.walls_m[:, ::-1] * [1, -1] / self.lengths_m[:, None]

    @cached_property
    def offsets_m(self) -> Floats:
        return (self.normals * self.corners_m).sum(1)

    @cached_property
    def mirrors(self) -> Floats:
        """(walls, 2, 2)."""
        return np.eye(2) - 2 * self.normals[:, :, None] * self.normals[:, None]

    @property
    def crosses_itself(self) -> bool:
        """Or touches itself."""
        count, ends_m = len(self.corners_m), np.array([self.corners_m, self.corners_m + self.walls_m])
        beside_m, along = ends_m @ self.normals.T - self.offsets_m, self._along(ends_m)  # (end, its wall, other wall)
        in_line = np.abs(beside_m).max(0) < _TINY
        reaches = np.where(in_line, (along.min(0) <= 1) & (along.max(0) >= 0), beside_m.prod(0) <= _TINY)
        apart = (np.arange(count)[:, None] - np.arange(count)) % count
        return bool((reaches & reaches.T & (apart > 1) & (apart < count - 1)).any())

    def nearest(self, points_m: Floats) -> tuple[Floats, Floats]:
        """The nearest point of any wall, and the clearance from it, which is negative outside."""
        along = self._along(points_m).clip(0, 1)
        x, y = (points_m[:, [axis]] - self.corners_m[:, axis] - along * self.walls_m[:, axis] for axis in (0, 1))
        rows, walls = np.arange(len(points_m)), (x * x + y * y).argmin(1)
        away_m, share = np.column_stack([x[rows, walls], y[rows, walls]]), along[rows, walls]
        # At a corner, both of its walls say which side is out.
        neighbours = (walls + (share == 1) - (share == 0)) % len(self.corners_m)
        outwards = (away_m * (self.normals[walls] + self.normals[neighbours])).sum(1)
        return points_m - away_m, -np.sign(outwards) * np.hypot(*away_m.T)

    def sees(self, points_m: Floats) -> NDArray[np.bool_]:
        """Whether no wall stands between the origin and each."""
        return self.trace(points_m).walls[:, 0] == NO_WALL

    def trace(self, points_m: Floats) -> Trace:
        count = len(points_m)
        starts_m, ways_m, turns = np.zeros((count, 2)), points_m.astype(float), np.tile(np.eye(2), (count, 1, 1))
        walls, beyond_m, going = np.full((count, MOST_BOUNCES), NO_WALL), np.zeros(count), np.arange(count)
        for bounce in range(MOST_BOUNCES):
            start_m, way_m = starts_m[going], ways_m[going]
            towards_m = way_m @ self.normals.T
            share = (self.offsets_m - start_m @ self.normals.T) / np.maximum(towards_m, _TINY)
            along = self._along(start_m) + share * (way_m @ self._per_length.T)
            share[(towards_m <= 0) | (share < -_TINY) | (np.abs(along - 0.5) > 0.5 + _TINY)] = np.inf
            if not (hits := share.min(1) < 1).any():
                break
            going, wall, share = going[hits], share[hits].argmin(1), share[hits].min(1, keepdims=True)
            rest_m = (1 - share) * ways_m[going]
            if not bounce:
                beyond_m[going] = (rest_m * self.normals[wall]).sum(1)
            starts_m[going] += ways_m[going] - rest_m
            ways_m[going] = (self.mirrors[wall] @ rest_m[..., None])[..., 0]
            turns[going], walls[going, bounce] = self.mirrors[wall] @ turns[going], wall
        return Trace(starts_m + ways_m, turns, walls, beyond_m)

    @cached_property
    def _per_length(self) -> Floats:
        return self.walls_m / self.lengths_m[:, None] ** 2

    def _along(self, points_m: Floats) -> Floats:
        """For each wall, 0 abreast of its start and 1 abreast of its end."""
        return points_m @ self._per_length.T - (self.corners_m * self._per_length).sum(1)
