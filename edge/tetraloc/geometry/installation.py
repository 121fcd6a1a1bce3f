"""An array as it is installed: where it stands, in which room, and on which side people are."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tetraloc.acoustics import Floats
from tetraloc.geometry.array import Array
from tetraloc.geometry.room import Room
from tetraloc.geometry.vectors import unit

MOUTH_HEIGHT_M = 1.4  # between a seated and a standing talker
MOUTH_RANGE_M = (0.3, 2.05)  # from a child on the floor to a tall adult
USUAL_DISTANCE_M = 2.0
ROOM_BEHIND_M = 0.25  # with less, a flat array is fixed to a surface


@dataclass(frozen=True, eq=False)
class Pose:
    """Where some axes, which meet at the array's centre, lie in the user's."""

    rotation: Floats
    centre_m: Floats

    def of(self, offsets_m: Floats) -> Floats:
        return offsets_m @ self.rotation.T + self.centre_m


@dataclass(frozen=True, eq=False)
class Geometry:
    """All in the room's axes, in which the floor, where it is known, is at a height of 0."""

    array: Array
    centre_m: Floats = field(default_factory=lambda: np.zeros(3))
    room: Room | None = None
    facing: Floats | None = None  # any vector into the only side of a flat array or a line that has talkers
    mouth_height_m: tuple[float, float] = MOUTH_RANGE_M
    reported: tuple[Pose, ...] = ()  # if the user's axes are not the room's. Two if either may be right
    range_doubt: float = 0.0  # the share of a distance that an unsure room adds to its radius
    centre_doubt_m: float = 0.0  # and what the doubt about the array's own place adds

    @classmethod
    def in_box(cls, microphones_m: ArrayLike, centre_m: ArrayLike, size_m: ArrayLike) -> "Geometry":
        return cls(Array(np.asarray(microphones_m, float)), np.asarray(centre_m, float), Room.box(size_m))

    @property
    def microphones_m(self) -> Floats:
        return self.array.microphones_m

    @cached_property
    def surroundings(self) -> Room | None:
        """The room, from the array's centre."""
        return self.room and self.room.seen_from(self.centre_m)

    def fold(self, points_m: Floats) -> Floats:
        """The sources that are heard at these points. Both are measured from the array's centre."""
        return self.surroundings.fold(points_m) if self.surroundings else points_m

    @property
    def reported_centre_m(self) -> Floats:
        return self.reported[0].centre_m if self.reported else self.centre_m

    def for_user(self, offsets_m: Floats) -> list[Floats]:
        """Points from the array's centre, in the user's axes: once for each way that the array may stand."""
        return [pose.of(offsets_m) for pose in self.reported] or [offsets_m + self.centre_m]

    @property
    def knows_floor(self) -> bool:
        return self.room is not None or self.centre_m[2] > 0

    @cached_property
    def front(self) -> Floats:
        """The unit normal of a flat array or a line, on the side where talkers usually are. Zeros for any other."""
        if self.array.is_line:
            return self._front_of_line()
        if not self.array.is_flat:
            return np.zeros(3)
        normal, hints = self.array.axes[-1], [self.facing, self._towards_talkers_m(), *np.eye(3)[[2, 0, 1]]]
        return next(normal * np.sign(h @ normal) for h in hints if h is not None and abs(h @ normal) > 0.01)

    @cached_property
    def aside(self) -> Floats:
        """Square to a line and to its front: the way in which it cannot hear a talker move. Zeros for any other."""
        return np.cross(self.array.axes[0], self.front) * self.array.is_line

    @cached_property
    def may_be_face_down(self) -> bool:
        """A flat array that is taken to lie face up only because nobody said where it is."""
        is_untold = self.array.is_flat and not (self.array.is_line or self.knows_floor) and self.facing is None
        return bool(is_untold and self.front[2] > 0.9)

    @cached_property
    def is_two_sided(self) -> bool:
        """A flat array that may have talkers behind it: nobody said otherwise, and the room has space there."""
        if not self.surroundings or self.facing is not None or not self.array.is_flat or self.array.is_line:
            return False
        return bool(self.surroundings.contains(-ROOM_BEHIND_M * self.front))

    def mirrored(self, vectors: Floats) -> Floats:
        """On the other side of a flat array, from where they sound the same. (..., 3) -> (..., 3)."""
        return vectors - 2 * (vectors @ self.front)[..., None] * self.front

    def _front_of_line(self) -> Floats:
        """Towards the side that it faces, and up or down to where mouths are, if the floor is known."""
        along = self.array.axes[0]
        level = unit(np.cross(along, [0, 0, 1]))
        hints = [self.facing, self._towards_talkers_m(), *np.eye(3)[:2]]
        level = next((level * np.sign(h @ level) for h in hints if h is not None and abs(h @ level) > 0.01), level)
        rise = (MOUTH_HEIGHT_M - self.centre_m[2]) / USUAL_DISTANCE_M if self.knows_floor else 0
        front = np.array([*level[:2], rise])
        return unit(front - along * (along @ front))

    def _towards_talkers_m(self) -> Floats | None:
        if self.room:
            return np.array([*self.room.middle_m[:2], min(MOUTH_HEIGHT_M, 0.6 * self.room.size_m[2])]) - self.centre_m
        return np.array([0, 0, MOUTH_HEIGHT_M - self.centre_m[2]]) if self.knows_floor else None
