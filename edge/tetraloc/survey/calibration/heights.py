"""The heights of the array and the ceiling, from the floor's and the ceiling's echo of speech from known places.

Seen from the array, the floor's echo depends only on the array's height and the ceiling's only on the gap above it.
Both also depend on exactly where the mouth was, so each take is summed over the points near its mark.
"""

from collections.abc import Sequence

import numpy as np

from tetraloc.acoustics import SAMPLES_PER_M, Floats
from tetraloc.geometry import Geometry
from tetraloc.locate.ranging.echoes import Heard, echo_delays, echo_odds

STEPS_M = np.arange(-30, 31) / 100  # how far from the stated height and gap to look
LEAST_GAP_M = 0.01

# How far users are off, as the scale of a Student's t: usually this much, sometimes far more.
HEIGHT_ERROR_M = 0.08
CEILING_ERROR_M = 0.02
MOUTH_ERROR_M = 0.04
ELEVATION_ERROR_RAD = 0.035

# Chosen by the height's error in simulated homes.
ECHO_SCATTER_M = 0.02  # of an echo's path about what the box predicts
ECHO_REACH = 4  # half samples: two such scatters
ECHO_SIGMAS = 1.5  # how far a usual echo stands out of its trace
SUREST_SIGMAS = 3.0  # an echo off furniture can lie at the same delay, so no single one may decide
BLOCKED = 0.4  # the chance that furniture hides it


def fit_heights(
    geometry: Geometry, mouths_m: Sequence[Floats], directions: Floats, traces: Sequence[Floats]
) -> tuple[float, float]:
    """The array's height and the ceiling's, to the centimetre. Each take has a mouth, a direction and echo traces."""
    assert geometry.room is not None
    stated_m, ceiling_m = geometry.centre_m[2], geometry.room.size_m[2]
    heights_m, gaps_m = (
        values[values >= LEAST_GAP_M] for values in (stated_m + STEPS_M, ceiling_m - stated_m + STEPS_M)
    )
    ceilings_m = heights_m[:, None] + gaps_m
    belief = _student(heights_m - stated_m, HEIGHT_ERROR_M)[:, None] * _student(ceilings_m - ceiling_m, CEILING_ERROR_M)
    for mouth_m, direction, trace in zip(mouths_m, directions, traces, strict=True):
        points_m, chance = _near_mark(mouth_m - geometry.centre_m, direction)
        at_marked_height = _student(points_m[:, 2:] + heights_m - mouth_m[2], MOUTH_ERROR_M)
        floor = _echo_odds(trace, points_m, -heights_m, geometry.microphones_m)
        ceiling = _echo_odds(trace, points_m, gaps_m, geometry.microphones_m)
        belief *= (chance[:, None] * at_marked_height * floor).T @ ceiling
        belief /= belief.sum()
    height_m = _median(heights_m, belief.sum(1))
    return round(height_m, 2), round(max(_median(ceilings_m.ravel(), belief.ravel()), height_m + LEAST_GAP_M), 2)


def _near_mark(mark_m: Floats, direction: Floats) -> tuple[Floats, Floats]:
    """Points from the array's centre, in the upright plane through the mark, and their chance by distance and angle."""
    across_m = np.hypot(*mark_m[:2])
    further_m, higher_m = (grid.ravel() for grid in np.meshgrid(np.arange(-12, 13, 2) / 100, STEPS_M[::2]))
    bearing = np.arctan2(mark_m[1], mark_m[0])
    points_m = mark_m + np.stack([further_m * np.cos(bearing), further_m * np.sin(bearing), higher_m], 1)
    miss_rad = np.arctan2(points_m[:, 2], np.abs(across_m + further_m)) - np.arcsin(direction[2])
    return points_m, _student(further_m, MOUTH_ERROR_M) * _student(miss_rad, ELEVATION_ERROR_RAD)


def _echo_odds(traces: Floats, points_m: Floats, levels_m: Floats, microphones_m: Floats) -> Floats:
    """(points, levels): how much likelier the traces are with a level surface that far above the array than without."""
    images_m = points_m[:, None] * [1, 1, -1] + 2 * levels_m[:, None] * [0, 0, 1]
    sigmas = Heard(traces, ECHO_REACH).around(echo_delays(points_m, images_m, microphones_m)).clip(max=SUREST_SIGMAS)
    return echo_odds(sigmas, ECHO_SIGMAS, ECHO_SCATTER_M * 2 * SAMPLES_PER_M, BLOCKED)[..., ECHO_REACH]


def _student(error: Floats, scale: float) -> Floats:
    return (1 + (error / scale) ** 2 / 4) ** -2.5


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])
