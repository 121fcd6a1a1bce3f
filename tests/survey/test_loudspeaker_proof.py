"""What it takes to be proven a loudspeaker, on made-up room responses."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from tetraloc.geometry import rotation_matrix
from tetraloc.locate.evidence import Place
from tetraloc.survey.fingerprint import BINS, SWAY_FROM_BIN, Fingerprint, steadiness
from tetraloc.survey.loudspeakers import SAME, SPAN_S, Loudspeakers, Spell
from tetraloc.survey.spectrum import PAIRS, Frame

FRAMES, SHAPE = 20, (BINS, 2 * PAIRS)
IS_TREBLE = np.arange(BINS) >= SWAY_FROM_BIN
PLACE = Place.at(np.array([3.0, 1, 1]), np.zeros(3), 0.2)


def spells_of(rng, swaying=0.0):
    """Of a voice with little treble, `swaying` of which changes within a few frames."""
    fixed, weights = rng.normal(size=SHAPE), np.where(IS_TREBLE, 0.4, 1).astype(np.float32)
    share = swaying * IS_TREBLE[:, None]
    while True:
        drift = gaussian_filter1d(rng.normal(size=(FRAMES + 20, *SHAPE)), 2, 0)[10:-10]
        phases = np.sqrt(1 - share) * fixed + np.sqrt(share) * drift / drift.std() + rng.normal(size=drift.shape)
        yield [Frame((0.1 * each).astype(np.float32), weights) for each in phases]


def hear(spells, azimuths_deg):
    loudspeakers = Loudspeakers()
    for frames, azimuth_deg in zip(spells, azimuths_deg, strict=False):
        start_s, loudspeakers.now_s = loudspeakers.now_s + 2, loudspeakers.now_s + SPAN_S / 4
        loudspeakers.hear(Spell(frames, start_s, loudspeakers.now_s, towards(azimuth_deg), PLACE, False))
    return loudspeakers


def towards(azimuth_deg):
    return rotation_matrix(azimuth_deg, 0, 0)[:, 0].tolist()


@pytest.mark.parametrize(("swaying", "expected"), [(0, 1), (0.3, 0.75)])
def test_steadiness_is_the_share_of_the_treble_that_lasts(swaying, expected):
    assert steadiness(next(spells_of(np.random.default_rng(0), swaying))).likeness == pytest.approx(expected, abs=0.05)


def test_a_head_that_sways_about_one_place_is_never_proven_although_its_spells_are_the_same():
    spells = spells_of(np.random.default_rng(1), 0.3)
    assert Fingerprint.of(next(spells)).likeness(Fingerprint.of(next(spells))) > SAME
    assert not hear(spells, [0] * 20).known


def test_a_stereo_pair_that_is_heard_from_each_side_in_turn_is_proven_on_both_within_the_usual_time():
    ((response, _),) = hear(spells_of(np.random.default_rng(2)), [0, 30, 0, 30, 0]).to_hide(False)
    assert [response.is_towards(towards(each)) for each in (0, 30, 60)] == [True, True, False]
