"""The evidence for single surfaces, at every distance at once."""

from collections.abc import Iterator

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.locate.ranging.features import at_usual_height, clear_of_wall
from tetraloc.survey.box import (
    BOUNCES,
    CEILING,
    FAR_M,
    FLOOR,
    NONSENSE,
    STEPS,
    WORTH,
    Box,
    echo_weights,
    mouths_in,
    shortlist,
    weighed,
)
from tetraloc.survey.refine import HEIGHTS_M, LOWEST_ARRAY_M
from tetraloc.survey.tables import LUCK, EchoTables

LEVELS_M = np.arange(0.025, HEIGHTS_M[1], 0.025, dtype=np.float32)
HEADINGS_DEG, WALLS_M = np.arange(0.0, 360, 3), np.arange(0.12, 7.5, 0.035)
LEVEL_MOUTHS, WALLED_MOUTHS, TURNING_MOUTHS, SQUARE_MOUTHS = 512, 160, 10, 24  # candidates of each phrase
ALL_TURNING_MOUTHS = 400  # so that each of a few phrases gets more
AT_ONCE = 32  # of those, which bounds the memory
APART_M = 0.12  # between two guesses at a level
BEHIND_WALL = 0.2  # the odds of a mouth that is behind a wall


def level_box(rotation: Floats, floor_m: float = FAR_M, ceiling_m: float = FAR_M) -> Box:
    return Box(rotation, np.array([FAR_M] * 4 + [floor_m, ceiling_m]))


def likeliest_levels(tables: EchoTables, walled: Box, heights_m: tuple[float, float], count: int) -> Iterator[Box]:
    """Floors and ceilings for a box that has any walls or none.

    By the echo off each, alone and after a wall, and the two off both, which only the room's height decides.
    """
    walled = walled.with_surfaces([FLOOR, CEILING], FAR_M)
    mouths_m, by_walls = shortlist(tables, walled, WALLED_MOUTHS)
    if not walled.echoes.any():
        mouths_m = tables.mouths_m[:, :LEVEL_MOUTHS]
        by_walls = walled.prior(mouths_m)
    up, lowest = walled.rotation[2], LEVELS_M.searchsorted(LOWEST_ARRAY_M)
    heights = range(*(LEVELS_M + LEVELS_M[0]).searchsorted(heights_m).clip(lowest))  # a floor's index plus a ceiling's
    odds = {steps: np.zeros((steps + 1 - lowest, len(tables.weights)), np.float32) for steps in heights}
    for first in range(0, mouths_m.shape[1], AT_ONCE):
        part_m, levels_m = mouths_m[:, first : first + AT_ONCE], LEVELS_M[:, None, None]
        rises_m = part_m @ up.astype(np.float32)
        floors = np.exp(_off_level(tables, walled, FLOOR, part_m) + at_usual_height(levels_m + rises_m))
        ceilings = np.exp(_off_level(tables, walled, CEILING, part_m) + clear_of_wall(levels_m - rises_m))
        twice_m = np.outer(LEVELS_M[heights.start : heights.stop] + LEVELS_M[0], [1, -1]).ravel()
        twice = tables.heard((mirrors_in(up, twice_m) @ mirrors_in(up, np.zeros(1)))[:, :3], part_m)
        rest = by_walls[:, first : first + AT_ONCE] - at_usual_height(np.array([FAR_M], np.float32))
        for steps, both in zip(heights, np.exp(WORTH[2] * (twice[::2] + twice[1::2]) + rest), strict=True):
            odds[steps] += np.einsum("fpn,fpn,pn->fp", floors[lowest : steps + 1], ceilings[steps - lowest :: -1], both)
    total = np.full((len(LEVELS_M),) * 2, -np.inf)
    for steps in heights:
        tried = np.arange(lowest, steps + 1)
        total[tried, steps - tried] = np.log(odds[steps] / LEVEL_MOUTHS + np.exp(NONSENSE)) @ tables.weights
    for _ in range(count):
        if total.max() > -np.inf:
            found_m = LEVELS_M[[*np.unravel_index(total.argmax(), total.shape)]]
            total[np.ix_(*(np.abs(LEVELS_M - found_m[:, None]) < APART_M))] = -np.inf
            yield walled.with_surfaces([FLOOR, CEILING], found_m)


def _off_level(tables: EchoTables, walled: Box, surface: int, mouths_m: Floats) -> Floats:
    """The log odds of the floor or the ceiling at each of LEVELS_M. -> (levels, phrases, n)."""
    at_0, at_1 = (walled.with_surfaces(surface, distance_m) for distance_m in (0.0, 1.0))
    own = at_0.echoes & (STEPS[:, 2] != 0) & (BOUNCES < 3)
    mirrors = at_0.mirrors(own) + LEVELS_M[:, None, None, None] * (at_1.mirrors(own) - at_0.mirrors(own))
    heard = tables.heard(mirrors.reshape(-1, 3, 4), mouths_m).reshape(len(LEVELS_M), own.sum(), -1)
    weights = echo_weights(np.where(np.arange(6) == surface, LEVELS_M[:, None], walled.distances_m), own)
    return weighed(weights, heard).reshape(-1, *mouths_m.shape[:2])


def wall_evidence(tables: EchoTables, level: Box, headings_deg: Floats) -> Floats:
    """Of a wall at each heading and distance. -> (headings, WALLS_M)."""
    affordable = max(TURNING_MOUTHS, ALL_TURNING_MOUTHS // len(tables.weights))
    mouths = mouths_in(tables, level, min(affordable, SQUARE_MOUTHS) if len(headings_deg) > 4 else SQUARE_MOUTHS)
    normals = (level.turned(-heading_deg).rotation[0] for heading_deg in headings_deg)
    return np.array([upright_plane(tables, level, normal, *mouths, BEHIND_WALL) @ tables.weights for normal in normals])


def upright_plane(
    tables: EchoTables, box: Box, normal: Floats, mouths_m: Floats, shares: Floats, behind: float
) -> Floats:
    """By its own echo and the one off the ceiling too. `behind`: the odds of a mouth there. -> (WALLS_M, phrases)."""
    once, ceiling = mirrors_in(normal, WALLS_M), mirrors_in(box.rotation[2], box.distances_m[[CEILING]])[0]
    heard, twice = np.split(tables.heard(np.concatenate([once, ceiling @ once])[:, :3], mouths_m), 2)
    odds = np.exp(heard + WORTH[2] * twice - LUCK * (1 + WORTH[2] ** 2))
    odds[WALLS_M[:, None, None] < mouths_m @ normal + 0.1] = behind
    return np.log(np.einsum("dpn,pn->dp", odds, shares))


def mirrors_in(normal: Floats, distances_m: Floats) -> Floats:
    """In planes across one unit normal. -> (distances, 4, 4)."""
    mirrors = np.tile(np.eye(4), (len(distances_m), 1, 1))
    mirrors[:, :3, :3] -= 2 * np.outer(normal, normal)
    mirrors[:, :3, 3] = 2 * distances_m[:, None] * normal
    return mirrors
