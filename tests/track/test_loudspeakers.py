"""A television that nobody drew, and the people who must not be taken for it."""

import copy
import math
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from helpers import accuracy
from helpers.scene import GEOMETRY, SETTINGS, TALKER_M
from helpers.television import IN_LINE_M, TELEVISION_M, heard_from, programmes, spell

from tetraloc.files.memory import Memory, read_memory, write_memory
from tetraloc.geometry import Array, Room
from tetraloc.locate.localizer import Localizer
from tetraloc.settings import Settings, Zone
from tetraloc.survey.places import Places
from tetraloc.track.tracker import Tracker
from tetraloc_train.simulate import gatherings

AGAIN = heard_from(TELEVISION_M, spell(4, 3.1, 0.5))
ROUND_IT = Zone(name="tv", corners=[[4.3, 2.4], [5, 2.4], [5, 3.4], [4.3, 3.4]], ignore="loudspeakers")


@pytest.fixture(scope="module")
def evening():
    tracker = Tracker(Localizer(GEOMETRY), places=Places())
    return tracker.feed(programmes()), tracker.places


@pytest.fixture
def places(evening):
    return copy.deepcopy(evening[1])


def hear(audio, places, zones=()):
    return Tracker(Localizer(GEOMETRY), zones, places=places).feed(audio)


def share_near(updates, point_m):
    """Of the updates from 0.5 to 4 s."""
    return np.mean([any(math.dist(t.point_m, point_m) < 0.4 for t in u.talkers) for u in updates if 0.5 < u.t < 4])


def test_it_is_a_talker_for_a_minute_and_is_then_hidden_listed_and_no_seat(evening):
    updates, places = evening
    assert 60 < next(update.t for update in updates if update.hidden) < 73
    assert not any(update.talkers for update in updates if update.t > 73)
    (listed,) = places.json()["loudspeakers"]
    assert listed["hidden"] and math.dist([listed[axis] for axis in "xyz"], TELEVISION_M) < 0.3
    assert places.json()["seats"] == []


def test_it_is_hidden_from_its_first_word_after_a_restart(places, tmp_path):
    write_memory(tmp_path / "memory", Settings(), Memory(None, places))
    updates = hear(AGAIN, read_memory(tmp_path / "memory", Settings()).places)
    assert not any(update.talkers or update.latest for update in updates)
    assert {found.number for update in updates for found in update.hidden} == {1}


@pytest.mark.parametrize("warmer_c", [-5, 3])
def test_it_is_known_in_a_room_that_has_warmed_or_cooled(places, warmer_c):
    scale = math.sqrt(293 / (293 + warmer_c))  # faster sound is a smaller room
    warm = replace(
        GEOMETRY,
        array=Array(GEOMETRY.microphones_m * scale),
        centre_m=GEOMETRY.centre_m * scale,
        room=Room.box(GEOMETRY.room.size_m * scale),
    )
    assert not any(update.talkers for update in hear(heard_from(TELEVISION_M * scale, spell(4, 3.1), warm), places))


def test_someone_in_line_who_speaks_in_its_pause_is_shown_at_their_own_distance(places):
    updates = hear(np.concatenate([AGAIN, heard_from(IN_LINE_M, spell(4, 9))]), places)
    assert share_near([replace(update, t=update.t - 4.5) for update in updates], IN_LINE_M) > 0.95


def test_someone_who_talks_over_it_is_shown_alone(places):
    """It is playing already: one that is drowned out from its first word matches nothing, and so is shown."""
    audio = heard_from(TELEVISION_M, spell(6, 1.1, 0.5))
    audio[2 * 16000 :] += heard_from(TALKER_M, spell(4, 9, 0.5))
    updates = [replace(update, t=update.t - 2) for update in hear(audio, places)]
    assert (share_near(updates, TALKER_M) > 0.8, share_near(updates, TELEVISION_M)) == (True, 0)


@pytest.mark.parametrize(
    "text",
    ["room.hide_loudspeakers = false", "loudspeakers = [{position = [4.6, 3, 1.2], name = 'Ada', hide = false}]"],
)
def test_the_user_can_overrule_it_or_turn_hiding_off(places, text):
    places.follow(Settings(**tomllib.loads(text)))
    assert share_near(hear(AGAIN, places), TELEVISION_M) == 1
    assert [(each["number"], each["hidden"]) for each in places.json()["loudspeakers"]] == [(1, False)]


def test_a_move_of_the_array_voids_its_fingerprint_and_keeps_its_place(places):
    (before,) = places.json()["loudspeakers"]
    places.void()
    assert places.json()["loudspeakers"] == [before | {"hidden": False}]
    assert share_near(hear(AGAIN, places), TELEVISION_M) == 1


def test_a_zone_for_loudspeakers_hides_it_within_seconds_and_not_a_person_beside_it(tmp_path):
    places = Places().follow(Settings(**tomllib.loads(SETTINGS)), hides=False)
    tracker = Tracker(Localizer(GEOMETRY), [ROUND_IT], places=places)
    assert not any(update.talkers for update in tracker.feed(programmes()[: 16 * 16000]) if update.t > 7)
    start_s, beside_m = tracker.interrupt().t, np.add(TELEVISION_M, [-0.2, 0.3, 0.2])
    updates = tracker.feed(heard_from(beside_m, spell(4, 9)))
    assert share_near([replace(update, t=update.t - start_s) for update in updates], beside_m) > 0.9

    tracker.change_zones([])
    assert any(update.talkers for update in tracker.feed(AGAIN)[16:])
    write_memory(tmp_path / "memory", Settings(), Memory(None, places))
    assert not read_memory(tmp_path / "memory", Settings()).places.loudspeakers.known


@pytest.mark.parametrize(("stray_m", "beside_noise"), [(0.01, False), (0.02, True)])
def test_someone_who_lies_in_bed_and_talks_is_not_hidden(stray_m, beside_noise, monkeypatch):
    monkeypatch.setattr(gatherings, "LEARNING_S", 70)
    rng = np.random.default_rng([accuracy.SPLIT, 1])
    (recording,) = gatherings.in_bed(rng, accuracy.corpus(), stray_m, beside_noise).recordings
    updates = Tracker(Localizer(recording.geometry), places=Places()).feed(recording.audio)
    assert np.mean([bool(update.talkers) for update in updates]) > 0.5
    assert not any(update.hidden for update in updates)
