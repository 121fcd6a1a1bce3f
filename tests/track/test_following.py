"""The tracker's own rules, on scripted evidence in place of the network's."""

import math

import numpy as np
import pytest

from tetraloc.acoustics import HOP_S
from tetraloc.geometry import Geometry, unit
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.layout import DISTANCES_M
from tetraloc.locate.localizer import Localizer
from tetraloc.settings import Zone
from tetraloc.track.events import Scene
from tetraloc.track.parameters import Parameters
from tetraloc.track.step import Tracking

CENTRE_M = np.array([3.0, 3.0, 2.4])
GEOMETRY = Geometry.in_box(TETRAHEDRON_M, CENTRE_M, np.array([8.0, 6.0, 2.6]))
PLACES_M = np.array([[5.0, 3.0, 1.2], [3.0, 5.0, 1.6], [1.0, 3.0, 1.2], [3.0, 1.0, 1.6]])
ANNA_M, BEN_M = PLACES_M[:2]
SPREAD_RAD = 0.03


class Script:
    """Evidence. `sounds(t)` gives (point, probability of speech) for each source."""

    is_unsteady = True

    def __init__(self, sounds, unsure, stretch):
        self.sounds, self.unsure, self.stretch = sounds, unsure, stretch
        self.t, self.looks, self.rangings, self.rng = 0.0, 0, 0, np.random.default_rng(0)

    @property
    def is_lull(self):
        return not self.sounds(self.t)

    def peaks(self):
        self.looks += 1
        self.distances_m = {}
        for point_m, speech in self.sounds(self.t):
            direction = unit(unit(point_m - CENTRE_M) + self.rng.normal(0, SPREAD_RAD / 2, 3))
            peak = Peak(direction, np.full(2, SPREAD_RAD), speech, speech, 1.0, None, None)
            self.distances_m[peak] = self.stretch * math.dist(point_m, CENTRE_M)
        return iter(self.distances_m)

    def range(self, peak):
        self.rangings += 1
        weights = np.exp(-0.5 * (np.log(DISTANCES_M / self.distances_m[peak]) / self.unsure) ** 2)
        points_m = DISTANCES_M[:, None] * peak.direction
        return Belief(weights / weights.sum(), points_m, DISTANCES_M * SPREAD_RAD, peak.speech)


@pytest.fixture(scope="module")
def play():
    radius_law = Localizer(GEOMETRY).radius_law

    def play(seconds, sounds, zones=(), unsure=0.05, stretch=1.0):
        play.script = Script(sounds, unsure, stretch)
        tracking, scene, updates = Tracking(GEOMETRY, radius_law, Parameters(), zones), Scene(zones, CENTRE_M), []
        for _ in range(round(seconds / HOP_S)):
            play.script.t += HOP_S
            updates.append(scene.update(play.script.t, tracking.step(play.script)))
        return updates

    return play


def ids(updates):
    return {talker.id for update in updates for talker in update.talkers}


def error_m(talker, truth_m):
    return math.dist((talker.x, talker.y, talker.z), truth_m)


@pytest.mark.parametrize(("pause_s", "expected"), [(2.5, {1}), (5, {1, 2})])
def test_an_id_survives_a_pause_but_not_a_long_one(play, pause_s, expected):
    assert ids(play(9, lambda t: [] if 2 < t < 2 + pause_s else [(ANNA_M, 0.99)])) == expected


def test_people_who_take_turns_keep_their_own_ids_and_the_one_speaking_comes_first(play):
    updates = play(8, lambda t: [(PLACES_M[int(t / 2) % 2], 0.99)])
    assert [updates[round(t / HOP_S)].talkers[0].id for t in (1.5, 3.5, 5.5, 7.5)] == [1, 2, 1, 2]
    assert len([turn for update in updates for turn in update.turns]) == 3


def test_a_poor_first_peak_does_not_drag_a_listener_over_to_the_next_talker(play):
    def sounds(t):
        if t < 4:
            return [(ANNA_M, 0.99)] if t < 3 else []
        return [(ANNA_M + min(0.4 + t - 4, 1) * (BEN_M - ANNA_M), 0.9 if t < 4.6 else 0.99)]

    speaker, listener = play(5.5, sounds)[-1].talkers
    assert (speaker.id, listener.id) == (2, 1)
    assert error_m(listener, ANNA_M) < 0.2


def test_a_fourth_talker_takes_the_place_of_one_who_has_stopped(play):
    updates = play(4, lambda t: [(point_m, 0.99) for point_m in (PLACES_M[:3] if t < 2.5 else PLACES_M[1:])])
    assert max(len(update.talkers) for update in updates) == 3
    assert {talker.id for talker in updates[-1].talkers} == {2, 3, 4}


def test_hearing_the_same_thing_for_a_minute_does_not_make_it_certain(play):
    updates = play(60, lambda t: [(ANNA_M, 0.99)], unsure=0.2)
    first, *_, last = (update.talkers[0] for update in updates if update.talkers)
    assert last.radius_m > 0.6 * first.radius_m  # independent windows would leave a tenth
    assert play.script.rangings < 2 * 60


@pytest.mark.parametrize("aside_m", [0.0, 1.5], ids=["right under the array", "past it"])
def test_a_walker_is_one_talker_and_is_placed_where_they_are_now(play, aside_m):
    def walker_m(t):
        return np.array([0.5 + t, 3.0 + aside_m, 1.5])

    updates = play(6, lambda t: [(walker_m(t - 0.25), 0.99)])  # a window tells of its middle
    assert ids(updates) == {1}
    assert np.mean([error_m(update.talkers[0], walker_m(update.t)) for update in updates[10:]]) < 0.25


def test_the_radius_holds_a_walker_who_turns_away_from_the_array_and_is_heard_too_ill_to_be_ranged(play):
    def walker_m(t):
        return np.array([1 + min(t, 2), 4.0 + 0.8 * max(t - 2, 0), 2.0])

    updates = play(4, lambda t: [(walker_m(t - 0.25), 0.99 if t < 2.1 else 0.45)])
    assert all(error_m(u.talkers[0], walker_m(u.t)) < u.talkers[0].radius_m for u in updates[8:])


def test_a_noise_that_sounds_like_speech_for_a_moment_is_nobody(play):
    assert not ids(play(4, lambda t: [(ANNA_M, 0.95 if 2 < t < 2.3 else 0.05)]))


def test_one_stray_peak_beside_a_talker_is_nobody(play):
    assert ids(play(4, lambda t: [(BEN_M if 2 < t < 2.1 else ANNA_M, 0.97)])) == {1}


TELEVISION = Zone(name="tv", corners=[[7.8, 2.5], [8.2, 2.5], [8.2, 3.5], [7.8, 3.5]], ignore=True)


@pytest.mark.parametrize(
    ("point_m", "unsure", "stretch", "is_shown"),
    [
        ([7.9, 3.0, 1.2], 0.4, 0.6, False),  # the television, thought to be 2 m nearer
        ([5.0, 3.0, 1.6], 0.05, 1.0, True),  # someone who is surely in front of it
        ([7.5, 4.8, 1.2], 0.4, 1.0, True),  # someone beside it
    ],
)
def test_a_thin_zone_to_ignore_works_by_its_bearing(play, point_m, unsure, stretch, is_shown):
    assert bool(ids(play(2, lambda t: [(np.array(point_m), 0.99)], [TELEVISION], unsure, stretch))) == is_shown


@pytest.mark.parametrize("later_hops", range(4))
@pytest.mark.parametrize(("alone_s", "most_hops"), [(2, 3), (20, 5)])
def test_someone_who_talks_over_a_still_talker_is_found_a_rest_later_at_most(play, alone_s, most_hops, later_hops):
    start_s = alone_s + later_hops * HOP_S
    updates = play(alone_s + 2, lambda t: [(ANNA_M, 0.99), (BEN_M, 0.99)][: 1 + (t > start_s)])
    assert all(update.talkers[0].speaking for update in updates)
    assert next(update.t for update in updates if len(update.talkers) == 2) < start_s + most_hops * HOP_S


def test_a_still_voice_is_looked_at_every_other_hop_until_it_has_settled(play):
    play(1, lambda t: [(ANNA_M, 0.99)])
    first_looks = play.script.looks
    play(2.5, lambda t: [(ANNA_M, 0.99)])
    assert (play.script.looks - first_looks) / (1.5 / HOP_S) == pytest.approx(0.5, abs=0.1)


def test_a_voice_that_has_settled_in_its_place_is_looked_at_once_a_window(play):
    updates = play(60, lambda t: [(ANNA_M, 0.99)])
    assert 0.25 < play.script.looks / len(updates) < 0.3
    assert play.script.rangings < 30


@pytest.mark.parametrize("later_hops", range(4))
def test_the_long_rest_ends_when_the_voice_does(play, later_hops):
    end_s = 20 + later_hops * HOP_S
    updates = play(22, lambda t: [(ANNA_M, 0.99)][: t < end_s])
    assert max(update.t for update in updates if update.talkers[0].speaking) < end_s + 2 * HOP_S


def test_a_walker_is_looked_at_in_every_hop(play):
    updates = play(6, lambda t: [(np.array([1 + 0.8 * t, 1.5, 1.6]), 0.99)])
    assert play.script.looks >= len(updates) - 2


@pytest.mark.parametrize(
    "other_m", [[5.0, 3.5, 1.2], [5.0, 4.1, 1.2], [4.0, 3.0, 1.8]], ids=["near", "past the gate", "in line"]
)
def test_a_neighbour_who_takes_over_gets_an_id_and_a_turn_from_where_they_began(play, other_m):
    updates = play(10, lambda t: [(ANNA_M if t < 4 else np.array(other_m), 0.99)][: t < 3.7 or 4 < t < 8])
    first, second = (turn for update in updates for turn in update.turns)
    assert (first.id, second.id) == (1, 2)
    assert (first.end_s, second.start_s) == pytest.approx((3.8, 4), abs=0.35)
    assert max(error_m(first, ANNA_M), error_m(second, other_m)) < 0.2
