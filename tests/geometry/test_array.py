from itertools import combinations

import numpy as np
import pytest

from tetraloc.geometry import Array, rotation_matrix
from tetraloc.geometry.array import MOST_PAIRS


@pytest.mark.parametrize("count", range(4, 9))
def test_the_pairs_are_bounded_and_keep_every_microphone_the_nearest_pair_and_the_widest(count):
    for microphones_m in np.random.default_rng(count).normal(0, 0.05, (20, count, 3)):
        pairs = Array(microphones_m).pairs
        every = sorted(combinations(range(count), 2), key=lambda p: np.linalg.norm(np.subtract(*microphones_m[[*p]])))
        assert len(set(pairs)) == len(pairs) == min(MOST_PAIRS, len(every))
        assert set(np.ravel(pairs)) == set(range(count))
        assert {every[0], every[-1]} <= set(pairs)
        assert count > 6 or set(pairs) == set(every)


def test_an_array_is_flat_or_solid_however_it_is_turned():
    rng = np.random.default_rng(0)
    for angles in rng.uniform(0, 360, (20, 3)):
        points_m, turn = rng.normal(0, 0.1, (6, 3)), rotation_matrix(*angles)
        assert Array(points_m * [1, 1, 0]).turned(turn).is_flat
        assert not Array(points_m).turned(turn).is_flat
