"""An array in a room: how things really stand, and what the user typed."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import RATE_HZ, SPEED_OF_SOUND_M_S, Floats
from tetraloc.geometry import Geometry, unit
from tetraloc_train.simulate import furniture, rooms
from tetraloc_train.simulate.furniture import Furniture
from tetraloc_train.simulate.paths import Paths, response
from tetraloc_train.simulate.rooms import TrueRoom

RESPONSE_SAMPLES = 8192
OMNIDIRECTIONAL = np.zeros(3)
_EVERY_WAY = unit(np.random.default_rng(0).normal(size=(200, 3)))


@dataclass(frozen=True)
class Source:
    position_m: Floats  # from the room's corner
    facing: Floats = field(default_factory=lambda: OMNIDIRECTIONAL)  # see furniture.voice_gain
    speed_m_s: float = 0.0  # at which it goes the way that it faces. Only training examples move it


@dataclass(frozen=True)
class TrueScene:
    room: TrueRoom
    centre_m: Floats
    microphones_m: Floats  # from the centre, in the room's axes
    told: Geometry  # the settings, with the user's errors: all that a localizer may see
    furniture: Furniture | None = None
    twist: Floats = field(default_factory=lambda: np.eye(3))  # turns the told axes into the true ones
    gains: Floats = field(default_factory=lambda: np.ones(1))  # of each microphone, or one for all
    sound_m_s: float = SPEED_OF_SOUND_M_S
    cardioid: bool = False
    housing: float = 0.0  # how solid a body the microphones lie on, from 0 to 1
    is_open_behind: bool = False  # talkers may be on either side of a flat array

    def paths(self, rng: Generator, source: Source, samples: int) -> Paths:
        """Every path that fits in `samples`, the direct one first. The same `rng` state blocks the same echoes."""
        images = rooms.images(self.room, source.position_m, self.centre_m)
        voiced = Paths(images.paths.image_m, images.paths.gain * furniture.voice_gain(images.departure, source.facing))
        offset_m = source.position_m - self.centre_m
        paths, blocked = voiced, 0.0
        if self.furniture:
            paths = furniture.obstructed(rng, replace(images, paths=voiced), self.furniture)
            paths += furniture.scattered(offset_m, source.facing, self.furniture)
            blocked = self.furniture.blocked
            if self.furniture.table:
                paths = furniture.over_table(paths, self.furniture.table)
        nearest_m, farthest_m = float(np.linalg.norm(offset_m)) + 0.7, samples / RATE_HZ * self.sound_m_s
        tail = rooms.tail(rng, self.room, nearest_m, farthest_m, blocked)
        radiated = np.sqrt((furniture.voice_gain(_EVERY_WAY, source.facing) ** 2).mean(0))
        return paths + Paths(tail.image_m, tail.gain * radiated)

    def render(self, paths: Paths, samples: int) -> Floats:
        """-> (microphones, samples), float32."""
        heard = response(paths, self.microphones_m, samples, self.sound_m_s, self.cardioid, self.housing)
        return heard * self.gains[:, None].astype(np.float32)

    def response(self, rng: Generator, source: Source, samples: int = RESPONSE_SAMPLES) -> Floats:
        """The impulse response from `source` to each microphone. -> (microphones, samples), float32."""
        return self.render(self.paths(rng, source, samples), samples)

    def in_view(self, point_m: Floats) -> bool:
        """Whether nothing of the room stands between the array and the point, and a flat array faces it."""
        offset_m = point_m - self.centre_m
        return not self.is_round_corner(point_m) and (self.is_open_behind or bool(offset_m @ self.told.front >= 0))

    def is_round_corner(self, point_m: Floats) -> bool:
        return not self.room.is_box and not self.room.holds(np.linspace(self.centre_m, point_m, 40), 0.005)

    def place(
        self,
        rng: Generator,
        heights_m: tuple[float, float] | None = None,
        reach_m: tuple[float, float] = (0.3, np.inf),
        margin_m: float = 0.1,
    ) -> Floats:
        """A point drawn uniformly from those in view that meet the limits."""
        low, high = heights_m or (0, self.room.size_m[2])
        for _ in range(2000):
            point_m = rng.uniform([0, 0, low], [*self.room.size_m[:2], high])
            near_enough = reach_m[0] <= np.linalg.norm(point_m - self.centre_m) <= reach_m[1]
            if near_enough and self.room.holds(point_m, margin_m) and self.in_view(point_m):
                return point_m
        raise NoPlaceError


class NoPlaceError(Exception):
    """The room has no place for such a source."""
