import tracemalloc

import numpy as np
import pytest
from helpers.scene import GEOMETRY, TALKER_M, speech

from tetraloc.geometry import Array, Geometry, rotation_matrix
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc.geometry.room import ECHOES
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Belief
from tetraloc.locate.layout import DISTANCES_M
from tetraloc.locate.localizer import span_of
from tetraloc.locate.model import Model
from tetraloc.locate.ranging import echoes
from tetraloc.locate.ranging.features import features
from tetraloc.locate.ranging.names import KNOWN_FEATURES
from tetraloc.locate.ranging.search import AT_ONCE, PROBES, REACH, search
from tetraloc.locate.ranging.traces import EARLIEST, LATEST, UPSAMPLING, echo_traces
from tetraloc.locate.two_stage import TwoStage


def test_the_floor_echo_stands_out_at_the_delay_that_its_path_gives():
    span = span_of(speech()[8000:16000])
    traces = echo_traces(span, GEOMETRY.array, TwoStage(Model(), GEOMETRY).strongest(span))
    microphones_m = GEOMETRY.centre_m + GEOMETRY.microphones_m
    direct_m, floor_m = (np.linalg.norm(microphones_m - np.multiply(TALKER_M, [1, 1, z]), axis=1) for z in (1, -1))
    heard = echoes.Heard(traces, 6).around((floor_m - direct_m)[None, None] / 343 * 16000)[0, 0]
    assert heard.argmax() == 6
    assert heard.max() > 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gain", [1, 1e-5, 1e9, 0])
@pytest.mark.parametrize("silent", [slice(0), slice(5000), slice(6000, None)])
def test_the_echo_network_is_shown_numbers_at_any_level_and_beside_digital_silence(gain, silent):
    span = span_of(speech()[8000:16000])
    peak = TwoStage(Model(), GEOMETRY).strongest(span)
    span[silent] = 0
    traces = echo_traces(span * np.float32(gain), GEOMETRY.array, peak)
    for shown in features(traces, peak, GEOMETRY).inputs(KNOWN_FEATURES).values():
        assert np.abs(shown).max() <= 1


def test_an_array_that_is_turned_again_and_again_holds_no_more_memory():
    span = span_of(speech()[8000:16000])
    peak, rng = TwoStage(Model(), GEOMETRY).strongest(span), np.random.default_rng(0)
    echo_traces(span, array := Array(rng.normal(0, 0.04, (4, 3))), peak)
    tracemalloc.start()
    for angles_deg in rng.normal(0, 3, (10, 3)):
        echo_traces(span, array.turned(rotation_matrix(*angles_deg)), peak)
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held_bytes < 100_000


def test_delays_beyond_the_traces_hear_nothing():
    traces = np.ones((4, (LATEST - EARLIEST) * UPSAMPLING), np.float32)
    heard = echoes.Heard(traces, 3).around(np.array([[-5000.0, 0, 5000]])[..., None].repeat(4, -1))
    assert heard.tolist() == [[[0] * 7, [2] * 7, [0] * 7]]


def test_echo_odds_average_one_in_noise_and_peak_at_a_displaced_echo():
    heard = np.random.default_rng(0).normal(size=(20000, 21)).astype(np.float32)
    assert echoes.echo_odds(heard, 1.5, 2.0, 0.3).mean(0) == pytest.approx(1, abs=0.04)
    heard[:, 12] += 3
    odds = np.median(echoes.echo_odds(heard, 1.5, 2.0, 0.3), 0)
    assert odds.argmax() == 12
    assert odds[10] > 3 > 1 > odds[2] > 0.3


@pytest.mark.parametrize(("seed", "distance"), list(enumerate([7, AT_ONCE - 1, AT_ONCE, 70, 99])))
def test_the_search_finds_the_point_although_echoes_are_displaced_and_blocked(seed, distance):
    rng, images, probe = np.random.default_rng(seed), ECHOES, 20
    shift = rng.normal(0, 6, (3, 100, images)).astype(np.float32)
    heard = rng.normal(size=(100, images, 2 * REACH + 1)).astype(np.float32)
    delays = np.rint(PROBES[:, probe] @ shift[:, distance] + rng.normal(0, 2, images)).clip(1 - REACH, REACH - 1)
    heard[distance, range(images), REACH + delays.astype(int)] += 5 * (rng.random(images) > 1 / 3)
    nearness, anywhere = np.full((100, images), 0.6, np.float32), np.zeros((100, PROBES.shape[1]))
    trace = heard.reshape(1, -1).repeat(2, 1)  # of one microphone, with a stretch of its own for each echo
    centres = EARLIEST + np.arange(REACH, heard.size, 2 * REACH + 1).reshape(100, images, 1) / 2
    found = search(trace, centres, shift, nearness, anywhere, np.ones(images, bool)).places
    evidence, *aside = (found[f"mouth_{name}"] for name in ("evidence", "sideways", "upwards"))
    assert evidence.argmax() == distance
    assert 3 * np.transpose(aside)[distance] == pytest.approx(PROBES[1:, probe], abs=0.5)


def test_the_radius_holds_nine_in_ten_draws_from_the_belief():
    rng = np.random.default_rng(2)
    for _ in range(10):
        probability = posterior.softmax(-((np.log(DISTANCES_M / rng.uniform(1, 4)) / rng.uniform(0.02, 0.4)) ** 2))
        belief = Belief(probability, DISTANCES_M[:, None] * [1, 0, 0], DISTANCES_M * rng.uniform(0.01, 0.1))
        point_m, radius_m = posterior.point_and_radius(belief, Geometry(Array(TETRAHEDRON_M)))
        picks = rng.choice(len(probability), 5000, p=probability)
        aside = rng.normal(size=(5000, 3)) * [0, 1, 1] / np.sqrt(rng.chisquare(4, (5000, 1)) / 4)
        drawn_m = belief.points_m[picks] + belief.spread_m[picks, None] * aside
        assert np.mean(np.linalg.norm(drawn_m - point_m, axis=1) < radius_m) == pytest.approx(0.9, abs=0.03)
