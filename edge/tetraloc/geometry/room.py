"""A room as its reflectors: what lies inside them, and where they put a source's mirror images."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tetraloc.acoustics import Floats

SURFACES = ("-x", "+x", "-y", "+y", "floor", "ceiling")
WALL_MARGIN_M = 0.02

NORMALS = np.repeat(np.eye(3), 2, 0) * np.tile([-1, 1], 3)[:, None] + 0.0  # of SURFACES, outwards


def echo_steps(*bounces: int) -> NDArray[np.int_]:
    """Each echo of so many bounces in a box, as the steps along each axis to its image. -> (echoes, 3)."""
    reach = range(-max(bounces), max(bounces) + 1)
    return np.array(
        sorted(
            (steps for steps in itertools.product(reach, repeat=3) if sum(map(abs, steps)) in bounces),
            key=lambda steps: (abs(steps[0]) + abs(steps[1]), steps[2], not steps[0] * steps[1]),
        )
    )


def touched(steps: NDArray[np.int_]) -> NDArray[np.bool_]:
    """Which of SURFACES each echo comes off. -> (echoes, SURFACES)."""
    return np.stack([(steps < 0) | (steps > 1), (steps > 0) | (steps < -1)], -1).reshape(len(steps), -1)


# The echoes that ranging knows. In fours, which the echo network pools: floor and ceiling; a wall and the floor;
# a wall; a wall and the ceiling; a corner; opposite walls.
_STEPS = echo_steps(1, 2)
_CODE = np.array([25, 5, 1])
_DOWN_FROM_CEILING = _STEPS[:, 2] == -2  # and then up from the floor
ECHOES = len(_STEPS)
BOUNCES = np.abs(_STEPS).sum(1)
TOUCHED = touched(_STEPS)
OFF_ONE_WALL = (np.abs(_STEPS[:, :2]) == 1).any(1)  # of a pair, so it changes when the array is moved or turned


@dataclass(frozen=True, eq=False)
class Reflector:
    """A plane that gives echoes. How far it reaches is for its room to say, as whether each echo is visible."""

    kind: str  # "wall", "floor" or "ceiling", which bound the room; "table" or "panel", which stand in it
    normal: Floats  # a unit vector from the air into it
    offset_m: float  # of the plane from the origin, along the normal
    doubt_m: float | None = None  # the standard deviation of that. None if no echoes have confirmed it

    def seen_from(self, origin_m: Floats) -> "Reflector":
        return replace(self, offset_m=self.offset_m - float(self.normal @ origin_m))


@dataclass(frozen=True, eq=False)
class Images:
    """The mirror images of some sources, one for each of the room's ECHOES."""

    points_m: Floats  # (n, ECHOES, 3)
    flips: Floats  # (ECHOES, 3): the sign with which each follows its source along each axis
    visible: NDArray[np.bool_]  # (ECHOES,): whether that echo can arrive at all
    steps: NDArray[np.int_]  # (ECHOES, 3): which it is, as `Reflections` has them

    def at_sources(self, vectors: Floats) -> Floats:
        """(3, n, ECHOES) vectors at the images, mirrored back."""
        return vectors * self.flips.T[:, None]


@dataclass(frozen=True, eq=False)
class Reflections:
    """How sound from inside the room came to be heard at some points, which may lie beyond its surfaces."""

    steps: NDArray[np.int_]  # (n, 3)

    @property
    def bounces(self) -> NDArray[np.int_]:
        return np.abs(self.steps).sum(1)

    @property
    def off_ceiling(self) -> NDArray[np.bool_]:
        return self.steps[:, 2] > 0

    @property
    def off_floor(self) -> NDArray[np.bool_]:
        return self.steps[:, 2] < 0

    @property
    def flips(self) -> Floats:
        """(n, 3): the sign with which each source follows its point along each axis."""
        return (1 - 2 * (self.steps & 1)).astype(np.float32)

    def at_sources(self, vectors: Floats) -> Floats:
        """(3, n, any) vectors at the points, mirrored to their sources."""
        return vectors * self.flips.T[..., None]

    at_points = at_sources  # and back

    def as_echoes(self, images: Images) -> tuple[NDArray[np.intp], ...]:
        """The points that are one of their sources' images, and which."""
        return np.nonzero((self.steps @ _CODE)[:, None] == images.steps @ _CODE)

    def __getitem__(self, chosen: slice) -> "Reflections":
        return Reflections(self.steps[chosen])


@dataclass(frozen=True, eq=False)
class Room:
    """A box whose surfaces are square to the axes. Points are (..., 3), in the axes of its two corners."""

    low_m: Floats
    high_m: Floats
    silent: frozenset[str] = frozenset()  # those of SURFACES that bound the room and give no echo
    doubts_m: tuple[float | None, ...] = (None,) * len(SURFACES)  # of each, as `Reflector` has it
    furniture: tuple[Reflector, ...] = ()

    @classmethod
    def box(cls, size_m: ArrayLike) -> "Room":
        """From a floor corner."""
        return cls(np.zeros(3), np.asarray(size_m, float))

    @cached_property
    def size_m(self) -> Floats:
        return self.high_m - self.low_m

    @property
    def middle_m(self) -> Floats:
        return (self.low_m + self.high_m) / 2

    @property
    def volume_m3(self) -> float:
        return float(self.size_m.prod())

    @property
    def reflectors(self) -> tuple[Reflector, ...]:
        """SURFACES, and then the furniture."""
        kinds = ["wall" if name[0] in "+-" else name for name in SURFACES]
        offsets_m = np.column_stack([-self.low_m, self.high_m]).ravel().tolist()
        return (*map(Reflector, kinds, NORMALS, offsets_m, self.doubts_m), *self.furniture)

    @property
    def unseen_share(self) -> float:
        """Of the floor, that is out of the origin's sight."""
        return 0.0

    def seen_from(self, origin_m: Floats) -> Self:
        furniture = tuple(each.seen_from(origin_m) for each in self.furniture)
        return replace(self, low_m=self.low_m - origin_m, high_m=self.high_m - origin_m, furniture=furniture)

    def clearances_m(self, points_m: Floats) -> tuple[Floats, Floats]:
        """To the nearest wall, and to the nearer of floor and ceiling. Negative beyond them."""
        # Axis by axis: numpy is slow along rows of three.
        x, y, z = (
            np.minimum(points_m[..., axis] - low_m, high_m - points_m[..., axis])
            for axis, (low_m, high_m) in enumerate(zip(self.low_m.tolist(), self.high_m.tolist(), strict=True))
        )
        return np.minimum(x, y), z

    def leeway_m(self, points_m: Floats) -> Floats:
        """How far a sound that is heard at each of (n, 3) points is from having come off a surface."""
        return np.minimum(*self.clearances_m(points_m))

    def contains(self, points_m: Floats, beyond_m: float = 0.0) -> NDArray[np.bool_]:
        """Counting what lies up to `beyond_m` outside."""
        return np.minimum(*self.clearances_m(points_m)) >= -beyond_m

    def nearest(self, points_m: Floats) -> Floats:
        """The nearest points inside."""
        return points_m.clip(self.low_m, self.high_m)

    def fold(self, points_m: Floats) -> Floats:
        """Where the sources are that are heard at these points: a point beyond a surface is a mirror image of one."""
        size_m = self.size_m
        folded_m = size_m - np.abs((points_m - self.low_m) % (2 * size_m) - size_m)
        return folded_m.clip(WALL_MARGIN_M, size_m - WALL_MARGIN_M) + self.low_m

    def reflections(self, points_m: Floats) -> Reflections:
        return Reflections(((points_m - self.low_m) // self.size_m).astype(int))

    def images(self, sources_m: Floats) -> Images:
        """Of (n, 3) sources, in float32."""
        origins_m, flips, visible = self._echoes
        points_m = np.empty((3, len(sources_m), ECHOES), np.float32)  # laid out axis by axis
        np.multiply(flips.T[:, None], sources_m.T[..., None].astype(np.float32), out=points_m)
        points_m += origins_m.T[:, None]
        return Images(points_m.transpose(1, 2, 0), flips, visible, _STEPS)

    @cached_property
    def _echoes(self) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        odd = _STEPS % 2
        origins_m = (_STEPS + odd) * self.size_m + 2 * odd * self.low_m
        for table in (each for each in self.furniture if each.kind == "table"):
            # It stops the steep echo from the ceiling before the floor does. Shallower ones mostly miss its top.
            origins_m[_DOWN_FROM_CEILING, 2] = -2 * (self.high_m[2] + table.offset_m)
        visible = ~(TOUCHED @ np.array([name in self.silent for name in SURFACES]))
        return origins_m.astype(np.float32), (1 - 2 * odd).astype(np.float32), visible
