"""Random arrays, as microphones around their centre. Flat ones and lines lie level."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from tetraloc.acoustics import Floats
from tetraloc.geometry import Array
from tetraloc.geometry.array import FEWEST_MICROPHONES, MOST_MICROPHONES, WIDEST_M
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M

CLOSEST_M, WIDEST_COMPACT_M = 0.03, 0.15
_FLAT_PRESETS = [preset.microphones_m for preset in PRESETS.values() if Array(preset.microphones_m).is_flat]
_FLAT_FOURS = [each for each in _FLAT_PRESETS if len(each) == FEWEST_MICROPHONES and not Array(each).is_line]
_OTHER_PRESETS = [each for each in _FLAT_PRESETS if not any(each is four for four in _FLAT_FOURS)]


def for_training(rng: Generator) -> Floats:
    kind = rng.choice(["compact", "preset", "wide", "any"], p=[0.58, 0.16, 0.11, 0.15])
    if kind == "preset":
        return _OTHER_PRESETS[rng.integers(len(_OTHER_PRESETS))] * rng.uniform(0.9, 1.25)
    if kind == "wide":
        return of_any_shape(rng, FEWEST_MICROPHONES)
    return compact(rng) if kind == "compact" else of_any_shape(rng)


def compact(rng: Generator) -> Floats:
    """Four microphones, solid or flat."""
    kind = rng.choice(["tetrahedron", "solid", "preset", "flat"], p=[0.45, 0.3, 0.13, 0.12])
    if kind == "tetrahedron":
        return TETRAHEDRON_M if rng.random() < 0.7 else Rotation.random(rng=rng).apply(TETRAHEDRON_M)
    if kind == "preset":
        return _FLAT_FOURS[rng.integers(len(_FLAT_FOURS))] * rng.uniform(0.95, 1.3)
    axes = 3 if kind == "solid" else 2
    while True:
        points_m = rng.normal(size=(FEWEST_MICROPHONES, 3)) * (np.arange(3) < axes)
        points_m -= points_m.mean(0)
        points_m *= rng.uniform(0.05, WIDEST_COMPACT_M) / pdist(points_m).max()
        extents_m = np.linalg.svd(points_m, compute_uv=False)
        if pdist(points_m).min() >= CLOSEST_M and extents_m[axes - 1] > 0.25 * extents_m[0]:
            return points_m


def of_any_shape(rng: Generator, count: int | None = None) -> Floats:
    """A ring, a line, flat or solid, of any width that the settings take, and as lopsided as chance makes it."""
    count = count or int(rng.integers(FEWEST_MICROPHONES, MOST_MICROPHONES + 1))
    shape, turns = rng.choice(["ring", "line", "flat", "solid"]), 2 * np.pi * np.arange(count) / count
    while True:
        points_m = rng.normal(size=(count, 3)) * [1, shape != "line", shape == "solid"]
        if shape == "ring":
            points_m = np.stack([np.cos(turns), np.sin(turns), 0 * turns], 1)
        points_m *= rng.uniform(2 * CLOSEST_M, WIDEST_M) / pdist(points_m).max()
        if pdist(points_m).min() >= CLOSEST_M * (0.5 if shape == "line" else 1):
            return points_m - (points_m.max(0) + points_m.min(0)) / 2
