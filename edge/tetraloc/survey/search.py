"""Finds a room from nothing: first its floor and ceiling, then four walls that are square to each other.

A talker's distance is unknown, so it is summed out. The surfaces are the same for every phrase, so their evidence adds.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import rotation_matrix
from tetraloc.survey.box import FAR_M, FLOOR, Box, best
from tetraloc.survey.planes import HEADINGS_DEG, WALLS_M, level_box, likeliest_levels, wall_evidence
from tetraloc.survey.refine import HEIGHTS_M, LOWEST_ARRAY_M, climb, refine, straightened, swept
from tetraloc.survey.tables import EchoTables

LEVELS, TURNED, RETRIED, REFINED = 8, 2, 4, 2  # guesses that are kept at each stage
ON_ITS_SIDE = 0.5  # the mouths' spread along another axis, against that along z
SQUARE_DEG = np.arange(0.0, 360, 90)
ABOUT_SQUARE_DEG = (SQUARE_DEG[:, None] + np.arange(-12, 13, 3)).ravel()
RETRIED_HEIGHTS_M = np.arange(HEIGHTS_M[0], 3.5, 0.08)
NEAR_CEILINGS_M = (0.05, 0.2)  # whose own echo comes too soon to be heard


def search(tables: EchoTables) -> Box:
    """One of the array's own axes is taken to be about upright. `rebuilt` also finds one that hangs face down."""
    guesses = []
    for rotation in _ways_up(tables):
        levels = best(tables, likeliest_levels(tables, level_box(rotation), HEIGHTS_M, LEVELS), TURNED)
        guesses += [climb(tables, walled(tables, each, HEADINGS_DEG), (0.05,)) for each in levels]
    return refine(tables, best(tables, guesses)[0])


def _ways_up(tables: EchoTables) -> Iterator[Floats]:
    """Mouths are at much the same height. If that is not so along z, the array lies on its side, or sounds as if."""
    yield np.eye(3)
    if tables.is_level(np.eye(3)[2]):  # a flat array is as often fixed to the ceiling
        yield rotation_matrix(0, 0, 180)
    mouths_m = np.median(tables.mouths_m, 1)
    middle_m = np.average(mouths_m, 0, tables.weights)
    spreads_m = np.average(np.abs(mouths_m - middle_m), 0, tables.weights)
    if spreads_m.min() < ON_ITS_SIDE * spreads_m[2]:
        rotation = np.roll(np.eye(3), 2 - spreads_m.argmin(), 0)
        yield from (rotation, rotation * [[1], [-1], [-1]])


def rebuilt(tables: EchoTables, box: Box) -> Box:
    """Near walls are easy to find, and the room's scale is not. So keep little of a guess, and seek the rest anew."""
    far = sorted((low + int(box.distances_m[low : low + 2].argmax()) for low in (0, 2)), key=box.distances_m.item)
    by_near_walls = list(likeliest_levels(tables, box.with_surfaces(far, FAR_M), HEIGHTS_M, RETRIED))
    others = best(tables, (walled(tables, level, SQUARE_DEG) for level in _other_levels(box)), RETRIED)
    guesses = [swept(tables, climb(tables, each, (0.05,)), far) for each in by_near_walls]
    guesses += [walled(tables, each, ABOUT_SQUARE_DEG) for each in others]
    guesses = best(tables, (climb(tables, each, (0.05,)) for each in guesses), REFINED)
    (found,) = best(tables, (climb(tables, straightened(tables, each), (0.1, 0.04)) for each in guesses))
    return best(tables, [box, refine(tables, found)])[0]


def walled(tables: EchoTables, box: Box, headings_deg: Floats) -> Box:
    """With new walls. The headings are four runs, each a quarter turn after the last."""
    level = level_box(box.rotation, *box.distances_m[FLOOR:])
    walls = wall_evidence(tables, level, headings_deg)
    turn = walls.max(1).reshape(4, -1).sum(0).argmax()
    east_m, north_m, west_m, south_m = WALLS_M[walls[turn :: len(headings_deg) // 4].argmax(1)]
    return level.turned(-headings_deg[turn]).with_surfaces([0, 1, 2, 3], np.array([west_m, east_m, south_m, north_m]))


def _other_levels(box: Box) -> Iterator[Box]:
    floor_m, ceiling_m = box.distances_m[FLOOR:]
    for height_m in RETRIED_HEIGHTS_M:
        if floor_m < ceiling_m and floor_m < height_m:
            yield level_box(box.rotation, floor_m, height_m - floor_m)
        elif height_m - ceiling_m > LOWEST_ARRAY_M:
            yield level_box(box.rotation, height_m - ceiling_m, ceiling_m)
    ways_up = box.rotation, rotation_matrix(0, 0, 180) @ box.rotation
    for rotation, near_m, height_m in product(ways_up, NEAR_CEILINGS_M, RETRIED_HEIGHTS_M[3::2]):
        yield level_box(rotation, height_m - near_m, near_m)
