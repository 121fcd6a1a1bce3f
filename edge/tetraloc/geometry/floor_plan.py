"""A room of any floor plan, with upright walls. It is heard from the origin of its axes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tetraloc.acoustics import Floats
from tetraloc.geometry.outline import NO_WALL, Outline, Trace
from tetraloc.geometry.room import WALL_MARGIN_M, Images, Reflections, Reflector, Room

MOST_CORNERS = 32
BESIDE_WALL_M = 0.3  # a point this near behind a wall is mirrored in it, whether or not the wall is in sight
SAME_PLACE_M = 1e-4
RAYS = 1440  # find the walls that sound can come off
EACH_KIND = 4  # of echo. The echo network takes as many as a box has
ONE_WALL, CORNER, OPPOSITE = 1, 2, 3
# For each of a box's echoes, which way across the floor plan takes its place: the straight one, then four of each kind.
_WAYS = np.array([0] * EACH_KIND + [*range(1, 5)] * 3 + [*range(5, 13)])
_ALL_OVER = (np.indices((20, 20)).reshape(2, -1).T + 0.5) / 20


@dataclass(frozen=True, eq=False)
class _Ways:
    """The ways of up to two bounces by which sound can cross the floor plan to the origin, the straight one first."""

    numbers: NDArray[np.int_]  # see `_numbered`
    kinds: NDArray[np.int_]
    turns: Floats  # (ways, 2, 2), and
    origins_m: Floats  # (ways, 2): they take a source to its image


@dataclass(frozen=True, eq=False)
class TurnedImages(Images):
    """Each source has its own echoes, so `visible` and `steps` begin with an axis for the sources."""

    turns: Floats  # (n, ECHOES, 2, 2), in place of the level `flips`

    def at_sources(self, vectors: Floats) -> Floats:
        level = np.einsum("neij,ine->jne", self.turns, vectors[:2])
        return np.concatenate([level, vectors[2:] * self.flips[:, 2]], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TurnedReflections(Reflections):
    turns: Floats  # (n, 2, 2), in place of the level `flips`
    off_walls: NDArray[np.int_]  # (n,)

    @property
    def bounces(self) -> NDArray[np.int_]:
        return self.off_walls + np.abs(self.steps[:, 2])

    def at_sources(self, vectors: Floats) -> Floats:
        return self._turned(vectors, self.turns)

    def at_points(self, vectors: Floats) -> Floats:
        return self._turned(vectors, self.turns.swapaxes(1, 2))

    def _turned(self, vectors: Floats, turns: Floats) -> Floats:
        level = np.einsum("nij,jnk->ink", turns, vectors[:2])
        return np.concatenate([level, vectors[2:] * self.flips[:, 2:]], dtype=np.float32)

    def __getitem__(self, chosen: slice) -> "TurnedReflections":
        return TurnedReflections(self.steps[chosen], self.turns[chosen], self.off_walls[chosen])


@dataclass(frozen=True, eq=False)
class FloorPlan(Room):
    """`low_m` and `high_m` are the box round it.

    A talker round a corner is heard first off a wall or round its edge. That sound then counts as the direct one.
    """

    outline: Outline = field(kw_only=True)

    @classmethod
    def of(cls, corners_m: ArrayLike, height_m: float) -> "FloorPlan":
        outline = Outline.of(corners_m)
        low_m, high_m = np.append(outline.corners_m.min(0), 0), np.append(outline.corners_m.max(0), height_m)
        return cls(low_m, high_m, outline=outline)

    @property
    def volume_m3(self) -> float:
        return self.outline.area_m2 * float(self.size_m[2])

    @property
    def reflectors(self) -> tuple[Reflector, ...]:
        walls = zip(self.outline.normals, self.outline.offsets_m.tolist(), strict=True)
        others = (each for each in super().reflectors if each.kind != "wall")
        return (*(Reflector("wall", np.append(normal, 0), offset_m) for normal, offset_m in walls), *others)

    @cached_property
    def unseen_share(self) -> float:
        points_m = self.low_m[:2] + self.size_m[:2] * _ALL_OVER
        return 1 - float(self.outline.sees(points_m).sum() / max(int(np.sum(self.outline.nearest(points_m)[1] > 0)), 1))

    def seen_from(self, origin_m: Floats) -> "FloorPlan":
        return replace(super().seen_from(origin_m), outline=Outline(self.outline.corners_m - origin_m[:2]))

    def clearances_m(self, points_m: Floats) -> tuple[Floats, Floats]:
        to_wall_m = self.outline.nearest(points_m[..., :2].reshape(-1, 2))[1]
        return to_wall_m.reshape(points_m.shape[:-1]), super().clearances_m(points_m)[1]

    def leeway_m(self, points_m: Floats) -> Floats:
        way, is_first = self._follow(points_m[:, :2])
        to_wall_m = np.where(is_first, self.outline.nearest(way.ends_m)[1], -way.beyond_m)
        return np.minimum(to_wall_m, super().clearances_m(points_m)[1])

    def nearest(self, points_m: Floats) -> Floats:
        inside_m = super().nearest(points_m)
        inside_m[..., :2] = self._inside(points_m[..., :2].reshape(-1, 2)).reshape(*points_m.shape[:-1], 2)
        return inside_m

    def fold(self, points_m: Floats) -> Floats:
        """A point inside stays, even out of sight."""
        level_m, folded_m = points_m[..., :2].reshape(-1, 2), super().fold(points_m)
        on_wall_m, clearance_m = self.outline.nearest(level_m)
        ends_m = np.where(clearance_m[:, None] < 0, 2 * on_wall_m - level_m, level_m)
        if (is_far := clearance_m < -BESIDE_WALL_M).any():
            ends_m[is_far] = self.outline.trace(level_m[is_far]).ends_m
        if clearance_m.min() < 0:
            ends_m = self._inside(ends_m)
        folded_m[..., :2] = ends_m.reshape(*points_m.shape[:-1], 2)
        return folded_m

    def reflections(self, points_m: Floats) -> Reflections:
        (way, is_first), steps = self._follow(points_m[:, :2]), super().reflections(points_m).steps
        steps[:, 0], steps[:, 1] = np.where(is_first, 0, _numbered(way.walls)), 0
        return TurnedReflections(steps, way.turns, (way.walls != NO_WALL).sum(1) * ~is_first)

    def images(self, sources_m: Floats) -> Images:
        """Of each kind of echo, the shortest that can arrive."""
        ways, boxed, rows = self._ways, super().images(sources_m), np.arange(len(sources_m))[:, None]
        images_m = np.einsum("wij,nj->nwi", ways.turns, sources_m[:, :2]) + ways.origins_m
        arrives = _numbered(self.outline.trace(images_m.reshape(-1, 2)).walls).reshape(len(rows), -1) == ways.numbers
        lengths_m = np.where(arrives, np.linalg.norm(images_m, axis=-1), np.inf)
        kinds, chosen = np.repeat([0, ONE_WALL, CORNER, OPPOSITE], [1, *[EACH_KIND] * 3]), [rows * 0]
        for kind in (ONE_WALL, CORNER, OPPOSITE):
            shortest = np.where(ways.kinds == kind, lengths_m, np.inf).argsort(1, kind="stable")
            chosen.append(shortest[:, np.arange(EACH_KIND) % len(ways.kinds)])
        slots = np.concatenate(chosen, 1)[:, _WAYS]
        boxed.points_m[..., :2] = images_m[rows, slots]
        steps = np.stack(np.broadcast_arrays(ways.numbers[slots], 0, boxed.steps[:, 2]), -1)
        visible = arrives[rows, slots] & (ways.kinds[slots] == kinds[_WAYS])
        return TurnedImages(boxed.points_m, boxed.flips, visible, steps, ways.turns[slots])

    def _inside(self, level_m: Floats) -> Floats:
        on_wall_m, clearance_m = self.outline.nearest(level_m)
        inwards = (on_wall_m - level_m) / np.maximum(-clearance_m, SAME_PLACE_M)[:, None]
        return np.where(clearance_m[:, None] < 0, on_wall_m + WALL_MARGIN_M * inwards, level_m)

    def _follow(self, level_m: Floats) -> tuple[Trace, NDArray[np.bool_]]:
        """The way of the sound that is heard at each point, and whether it has come off no wall or stands for such."""
        way, is_inside = self.outline.trace(level_m), self.outline.nearest(level_m)[1] >= 0
        way.ends_m[is_inside], way.turns[is_inside] = level_m[is_inside], np.eye(2)
        return way, is_inside | ~self.outline.sees(way.ends_m)

    @cached_property
    def _ways(self) -> _Ways:
        outline, angles = self.outline, np.arange(0.5, RAYS) * (2 * np.pi / RAYS)
        far_m = 3 * np.linalg.norm(self.size_m) * np.column_stack([np.cos(angles), np.sin(angles)])
        twice = np.unique(outline.trace(far_m).walls[:, :2], axis=0)
        once = np.unique(twice * [1, 0] + [0, NO_WALL], axis=0)
        walls = np.unique([[NO_WALL, NO_WALL], *once, *twice], axis=0)
        # NO_WALL picks the last of these, which changes nothing.
        mirrors = np.concatenate([outline.mirrors, np.eye(2)[None]])
        shifts_m = np.concatenate([2 * outline.offsets_m[:, None] * outline.normals, np.zeros((1, 2))])
        nearer, further = walls.T
        are_opposite = (outline.normals[nearer] * outline.normals[further]).sum(1) < -0.7
        kinds = np.select([nearer == NO_WALL, further == NO_WALL, are_opposite], [0, ONE_WALL, OPPOSITE], CORNER)
        origins_m = (mirrors[nearer] @ shifts_m[further, :, None])[..., 0] + shifts_m[nearer]
        return _Ways(_numbered(walls), kinds, mirrors[nearer] @ mirrors[further], origins_m)


def _numbered(walls: NDArray[np.int_]) -> NDArray[np.int_]:
    """One number for each row of walls that are met in turn. It is 0 for none."""
    return (walls - NO_WALL) @ (MOST_CORNERS + 1) ** np.arange(walls.shape[1])
