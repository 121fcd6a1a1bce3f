"""Where to speak from, and whether a set of places can calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, angle_deg, unit
from tetraloc.geometry.floor_plan import FloorPlan
from tetraloc.settings import Settings

TAKE_S = 5.0
FEWEST_PLACES = 3
MOST_PLACES = 8
MOUTHS_M = (1.6, 1.15, 1.6, 1.15)  # standing and seated in turn: places at one height cannot tell up from down
REACH_M = 1.5  # nearer, a few centimetres of the user's error are a large angle; further, the room drowns the voice
REACH_SLACK_M = 0.4
BEARING_STEP_DEG = 10
WALL_CLEARANCE_M = 0.5
NEAREST_M = 0.5
BEFORE_LINE = 0.45  # the cosine of the angle from its front. It hears bearings poorly near its ends
NARROWEST_SPREAD_DEG = 20

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Take:
    mark: int  # its number, as the user knows it
    mouth_m: Floats  # (3,), from the room's corner
    audio: Floats  # (n, microphones), in the order and polarity that the settings give


@dataclass(frozen=True, eq=False)
class Marks:
    numbers: Sequence[int]  # as the user knows them
    mouths_m: Floats  # (n, 3), from the room's corner

    def name(self, index: int) -> str:
        return f"mark {self.numbers[index]} ({', '.join(f'{at:g}' for at in self.mouths_m[index])})"


def room_geometry(settings: Settings) -> Geometry:
    if not settings.room.size:
        raise UserError("Calibration needs the room. First set [room] size and [array] position, in the page or file.")
    return settings.geometry()


def suggested_places(geometry: Geometry) -> list[Point]:
    """Four mouth positions on a 10 cm grid, about REACH_M from the array, counter-clockwise around it.

    The angles between their bearings differ as much as the walls allow, like the marks of a Golomb ruler. So no turn
    or mirror image of the array maps three of them onto three others, and a mix-up cannot pass for a wiring fault.
    """
    assert geometry.room is not None
    spans_m = [np.arange(WALL_CLEARANCE_M, side - WALL_CLEARANCE_M + 0.01, 0.1) for side in geometry.room.size_m[:2]]
    spots_m = np.stack(np.meshgrid(*spans_m), -1).reshape(-1, 2)
    if isinstance(plan := geometry.surroundings, FloorPlan):
        level_m = spots_m - geometry.centre_m[:2]
        clear_m = plan.outline.nearest(level_m)[1] * plan.outline.sees(level_m)
        spots_m = spots_m[clear_m >= min(WALL_CLEARANCE_M - 0.01, float(clear_m.max()))]
    if geometry.array.is_line:
        spots_m = spots_m[np.argsort(-(ahead := unit(spots_m - geometry.centre_m[:2]) @ geometry.front[:2]))]
        spots_m = spots_m[: max(np.sum(ahead > BEFORE_LINE), 1)]
    offsets_m = (spots_m - geometry.centre_m[:2]) @ [1, 1j]
    misses_m, bearings_deg = np.abs(np.abs(offsets_m) - REACH_M), np.angle(offsets_m, deg=True)
    usable = np.argsort(misses_m, kind="stable")[: np.sum(misses_m < misses_m.min() + REACH_SLACK_M)]
    one_a_bearing = usable[np.unique(bearings_deg[usable] // BEARING_STEP_DEG, return_index=True)[1]]
    choices = np.array(list(combinations_with_replacement(one_a_bearing, len(MOUTHS_M))))
    first, second = np.triu_indices(len(MOUTHS_M), 1)
    apart_deg = 180 - np.abs(180 - (bearings_deg[choices[:, second]] - bearings_deg[choices[:, first]]))
    chosen = choices[np.diff(np.sort(apart_deg), prepend=0).min(1).argmax()]
    highest_m = geometry.room.size_m[2] - 0.3
    return [
        (round(float(x), 1), round(float(y), 1), round(min(z, float(highest_m)), 2))
        for (x, y), z in zip(spots_m[chosen], MOUTHS_M, strict=True)
    ]


def check_spread(places_m: list[Point], settings: Settings) -> None:
    centre_m = room_geometry(settings).centre_m
    if not FEWEST_PLACES <= len(places_m) <= MOST_PLACES:
        raise UserError(f"Calibration takes {FEWEST_PLACES} to {MOST_PLACES} places, not {len(places_m)}.")
    for place_m in places_m:
        if np.linalg.norm(place_m - centre_m) < NEAREST_M:
            raise UserError(f"{list(place_m)} is too close to the array. Keep {NEAREST_M} m or more away.")
    # Directions in one plane leave the array's mirror image through that plane just as good a fit, and in a line
    # they leave any turn about it. The first is settled by the stated tilt; the second cannot be.
    directions = unit(np.array(places_m) - centre_m)
    apart_deg = angle_deg(directions[:, None], directions)
    if np.minimum(apart_deg, 180 - apart_deg).max() < NARROWEST_SPREAD_DEG:
        raise UserError("The places lie in one line from the array. Spread them around it.")
