"""Whether a voice comes from a zone to ignore."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry
from tetraloc.geometry.vectors import ray_axes
from tetraloc.geometry.zones import ZoneMap
from tetraloc.locate.evidence import Belief
from tetraloc.locate.layout import DISTANCES_M
from tetraloc.settings import Zone
from tetraloc.track.parameters import Parameters

BEYOND_ROOM_M = 0.2
_FAN = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class IgnoredZones:
    def __init__(self, zones: Sequence[Zone], centre_m: Floats, geometry: Geometry, parameters: Parameters) -> None:
        """Sectors are seen from `centre_m`."""
        self._map = ZoneMap(zones, centre_m) if zones else None
        self._geometry, self._p = geometry, parameters

    def hold(self, direction: Floats, spread_rad: Floats, belief: Belief, was_ignored: bool) -> bool:
        """A thin zone holds little of an unsure distance, so go by its density."""
        if not self._map:
            return False
        p, geometry = self._p, self._geometry
        origins_m = geometry.for_user(geometry.fold(belief.points_m))[0]
        if belief.probability @ self._map.hold(origins_m).any(1) > 0.5:  # even if it is heard off a wall
            return True
        sides = belief.probability.reshape(-1, len(DISTANCES_M))
        if sides.sum(1).argmax():
            direction = geometry.mirrored(direction)
        widening_rad = np.minimum(p.ignore_widening * spread_rad, p.ignore_most_widening_rad)
        rays = direction + (_FAN * widening_rad) @ ray_axes(direction)[1:]
        offsets_m = DISTANCES_M[:, None, None] * rays
        possible = room.contains(offsets_m, BEYOND_ROOM_M).any(1) if (room := geometry.surroundings) else True
        points_m = geometry.for_user(offsets_m)[0]
        inside = self._map.hold(points_m.reshape(-1, 3)).reshape(len(DISTANCES_M), -1).any(1) & possible
        outside = possible & ~inside
        if not inside.any():
            return False
        blurred = _blur(p.ignore_blur) @ sides.sum(0)
        presumption = p.ignore_presumption * (p.ignore_firmness if was_ignored else 1)
        odds = presumption * (blurred @ inside) * (DISTANCES_M @ outside)
        return bool(odds >= (blurred @ outside) * (DISTANCES_M @ inside))


@cache
def _blur(share: float) -> Floats:
    weights = np.exp(-0.5 * (np.log(DISTANCES_M[:, None] / DISTANCES_M) / share) ** 2)
    return weights / weights.sum(0)
