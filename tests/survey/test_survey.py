"""A tracker that learns, on the shipped model."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from helpers.speech import dry_speech, sound_from, speech_from
from helpers.talk import CENTRE_M, MOUTHS_M, SIZE_M, TURN_S, standing, talk, talk_to

from tetraloc.geometry import Array, Geometry, Room, rotation_matrix, unit
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.locate.localizer import Localizer
from tetraloc.settings import Zone
from tetraloc.survey import fit, search
from tetraloc.survey.box import Box
from tetraloc.survey.evidence import places_of
from tetraloc.survey.fit import Fit
from tetraloc.survey.learned import Learned
from tetraloc.survey.report import room_json
from tetraloc.survey.review import Review
from tetraloc.survey.surveyor import Surveyor
from tetraloc.survey.tables import EchoTables
from tetraloc.track.tracker import Tracker

NEW_M = np.array([3.3, 1.9, 1.45])
HERE = Zone(name="here", corners=[[2.7, 1.3], [3.9, 1.3], [3.9, 2.5], [2.7, 2.5]])
FLAT_M = PRESETS["respeaker-usb-v2"].microphones_m


def learning(typed, *sounds):
    tracker = Tracker(Localizer(typed), [HERE], surveyor=Surveyor(typed))
    for sound in sounds:
        tracker.feed(sound)
    return tracker


def heard_at_a_new_place(tracker, true):
    tracker.interrupt()
    return tracker.feed(speech_from(NEW_M, true, 2.5, 3))[-1].talkers[0]


@pytest.mark.parametrize(
    ("rotation", "centre_m", "microphones_m"),
    [
        ((25, 4, -3), CENTRE_M, TETRAHEDRON_M),
        ((-50, 0, 180), (1.7, 1.3, 2.42), TETRAHEDRON_M),
        ((70, 0, 0), CENTRE_M, FLAT_M),
        ((20, 0, 90), CENTRE_M, TETRAHEDRON_M),
    ],
    ids=["tilted", "face down", "flat", "on its side"],
)
def test_told_nothing_it_finds_the_room_and_answers_in_the_arrays_own_axes(rotation, centre_m, microphones_m):
    true = standing(rotation, np.array(centre_m), microphones_m)
    tracker = learning(Geometry(Array(microphones_m)), talk_to(true))
    box = tracker.surveyor.learned.box
    assert [*sorted(box.size_m[:2])[::-1], box.size_m[2]] == pytest.approx(SIZE_M, abs=0.08)
    assert box.centre_m[2] == pytest.approx(centre_m[2], abs=0.05)
    assert tracker.surveyor.learned.furniture == ()
    assert box.rotation[2] == pytest.approx(rotation_matrix(*rotation)[2], abs=0.04)
    talker = heard_at_a_new_place(tracker, true)
    assert np.linalg.norm(talker.point_m - (NEW_M - true.centre_m) @ rotation_matrix(*rotation)) < min(
        0.15, talker.radius_m
    )


def test_one_seat_teaches_it_no_room():
    tracker = learning(Geometry(Array(TETRAHEDRON_M)), talk_to(standing(), [MOUTHS_M[0]] * 7))
    assert len(tracker.surveyor.windows) > 36 and tracker.surveyor.geometry.room is None


def test_a_poor_tape_is_refined_in_the_users_axes_with_no_notice_and_no_new_id():
    typed = Geometry.in_box(TETRAHEDRON_M, np.add(CENTRE_M, [0.12, -0.1, 0.08]), np.add(SIZE_M, [-0.1, 0.1, 0.1]))
    updates = (tracker := learning(typed)).feed(talk())
    assert {talker.id for update in updates for talker in update.talkers} == set(range(1, len(MOUTHS_M) + 1))
    assert (tracker.surveyor.learned.state, tracker.surveyor.learned.notice) == ("surveyed", None)
    assert np.linalg.norm(heard_at_a_new_place(tracker, standing()).point_m - NEW_M) < 0.06


@pytest.mark.parametrize(
    ("true", "typed", "said"),
    [
        (standing((30, 0, 0)), standing(), "turned by 30 degrees"),
        (standing(centre_m=np.add(CENTRE_M, [0.5, 0, 0])), standing(), "moved by 0.5 m"),
        (standing((20, 0, 0), microphones_m=TETRAHEDRON_M[[2, 3, 0, 1]]), standing((20, 0, 0)), "another order"),
        (standing((20, 0, 0), microphones_m=TETRAHEDRON_M[[1, 0, 2, 3]]), standing((20, 0, 0)), "another order"),
        (standing(), replace(standing(), room=Room.box(SIZE_M[[1, 0, 2]])), "wrong way round"),
    ],
    ids=["turned", "moved", "channels rotated", "two channels swapped", "x and y swapped"],
)
def test_a_change_is_named_and_positions_and_zones_stay_put_in_the_room(true, typed, said):
    tracker = learning(typed, talk_to(true, MOUTHS_M[:5]))
    assert said in tracker.surveyor.learned.notice
    talker = heard_at_a_new_place(tracker, true)
    assert (np.linalg.norm(talker.point_m - NEW_M) < 0.12, talker.zones) == (True, ("here",))


def test_the_axes_of_a_room_that_was_learned_stay_when_the_array_is_turned():
    tracker = learning(Geometry(Array(TETRAHEDRON_M)), talk(), talk(-60), talk(-60))
    assert "turned by 60 degrees" in tracker.surveyor.learned.notice
    assert np.linalg.norm(heard_at_a_new_place(tracker, standing((-60, 0, 0))).point_m - (NEW_M - CENTRE_M)) < 0.15


def test_in_the_middle_of_the_room_two_poses_remain_so_the_radius_covers_both_and_zones_stay_off():
    middle_m = np.array([*SIZE_M[:2] / 2, 0.9])
    true = standing((150, 0, 0), middle_m)
    tracker = learning(standing(centre_m=middle_m), talk_to(true, MOUTHS_M[:5]))
    talker = heard_at_a_new_place(tracker, true)
    assert "cannot tell" in tracker.surveyor.learned.notice
    assert talker.zones == ()
    assert all(np.linalg.norm(talker.point_m - at_m) < talker.radius_m for at_m in (NEW_M, [1.9, 2.1, 1.45]))


@pytest.mark.parametrize(("name", "count"), [("tetrahedron", 24), ("respeaker-usb-v2", 8), ("uma-8", 4)])
def test_the_symmetries_are_the_channel_orders_that_keep_every_spacing(name, count):
    array = Array(PRESETS[name].microphones_m).turned(rotation_matrix(17, 40, -70))
    keep = {o for o in permutations(range(4)) if np.allclose(array.spacings_m[np.ix_(o, o)], array.spacings_m)}
    assert array.symmetries.keys() == keep and len(keep) == count
    for order, symmetry in array.symmetries.items():
        assert array.microphones_m @ symmetry.T == pytest.approx(array.microphones_m[[*order]], abs=1e-9)


def test_directions_from_one_place_share_a_number_and_the_most_used_comes_first():
    rng = np.random.default_rng(0)
    seats = rng.permutation([0] * 9 + [1] * 5 + [2] * 2)
    directions = np.eye(3)[seats] + rng.normal(0, 0.02, (len(seats), 3))
    assert places_of(directions / np.linalg.norm(directions, axis=1, keepdims=True)).tolist() == seats.tolist()


@pytest.mark.parametrize("size_m", [(4.0, 7.0, 2.6), (6.0, 4.0, 2.6)])
def test_a_room_of_the_wrong_size_is_refitted_and_not_taken_for_a_move(size_m):
    tracker = learning(Geometry.in_box(TETRAHEDRON_M, CENTRE_M, size_m), talk())
    assert tracker.surveyor.learned.notice is None
    assert np.linalg.norm(heard_at_a_new_place(tracker, standing()).point_m - NEW_M) < 0.1


@pytest.mark.parametrize(("centre_m", "size_m"), [((0, 0, 0), (1, 1, 1)), ((30, 59, 12), (60, 60, 20))])
def test_the_smallest_and_the_largest_room_that_the_settings_take_are_not_taken_for_a_move(centre_m, size_m):
    tracker = learning(Geometry.in_box(TETRAHEDRON_M, centre_m, size_m), talk(), talk())
    assert tracker.surveyor.learned.notice is None
    assert tracker.surveyor.geometry.reported and np.isfinite(heard_at_a_new_place(tracker, standing()).point_m).all()


def test_a_table_and_a_slanting_panel_are_found_and_the_floor_stays_the_floor():
    true, normal = standing(), rotation_matrix(-140, 0, 0)[:, 0]
    open_air, turns = replace(true, room=None), []
    for index, at_m in enumerate(MOUTHS_M):
        over_ceiling_m = at_m * [1, 1, -1] + [0, 0, 2 * SIZE_M[2]]
        images_m = [each_m * [1, 1, -1] + [0, 0, 2 * 0.7] for each_m in (at_m, over_ceiling_m)]
        if (before_m := 0.9 - (at_m - CENTRE_M) @ normal) > 0:
            images_m += [each_m + 2 * before_m * normal for each_m in (at_m, over_ceiling_m)]
        voice = dry_speech(TURN_S, 1.5 * index)
        heard = sound_from(at_m, true, voice) + 0.7 * sum(sound_from(each_m, open_air, voice) for each_m in images_m)
        turns.append(0.03 * heard / heard.std() + np.random.default_rng(0).normal(0, 3e-4, heard.shape))
    *_, floor, _, table, panel = room_json(learning(true, *turns, *turns).surveyor.learned)["surfaces"]
    assert [each["kind"] for each in (floor, table, panel)] == ["floor", "table", "panel"]
    assert [each["distance"] for each in (floor, table, panel)] == pytest.approx([0.9, 0.2, 0.9], abs=0.05)
    assert [*table["normal"], *panel["normal"]] == pytest.approx([0, 0, -1, *normal], abs=0.08)
    assert 0 < table["doubt"] < 0.05


def test_the_axes_of_a_flat_array_above_the_mouths_do_not_flip_when_its_room_is_found():
    true = standing((0, 0, 180), np.array([1.7, 1.3, 1.9]), FLAT_M)
    tracker = learning(Geometry(Array(FLAT_M)), talk_to(true))
    talker = heard_at_a_new_place(tracker, true)
    assert tracker.surveyor.geometry.room
    assert np.linalg.norm(talker.point_m - (NEW_M - true.centre_m) * [1, -1, -1]) < min(0.3, talker.radius_m)


def test_while_a_move_is_only_suspected_the_radius_covers_it_and_zones_stay_off(monkeypatch):
    monkeypatch.setattr("tetraloc.survey.moves.DECISIVE", np.inf)
    tracker = learning(standing(), talk(-60)[: len(talk()) // 2])
    talker = heard_at_a_new_place(tracker, standing((-60, 0, 0)))
    assert "may have been moved" in tracker.surveyor.learned.notice
    assert 1 < np.linalg.norm(talker.point_m - NEW_M) < talker.radius_m and talker.zones == ()


def test_progress_grows_with_speech_and_asks_for_a_side_that_nobody_spoke_from():
    tracker, rooms = learning(Geometry(Array(TETRAHEDRON_M))), []
    for at_m in MOUTHS_M[[0, 2, 4]]:
        tracker.feed(speech_from(at_m, standing(), 2.5))
        rooms.append(room_json(tracker.surveyor.learned, tracker.surveyor.progress))
    assert 0 < rooms[0]["progress"] < rooms[1]["progress"] < rooms[2]["progress"] < 0.5
    towards = unit(MOUTHS_M[[0, 2, 4]] - CENTRE_M)
    assert (np.array(rooms[-1]["places"]) @ towards.T).max(0).min() > 0.99
    assert (towards @ rooms[-1]["hint"]["direction"]).max() < -0.3


def test_before_any_survey_the_radius_of_a_flat_array_under_the_ceiling_holds_its_talkers():
    true, localizer = standing((0, 0, 180), np.array([1.7, 1.3, 2.58]), FLAT_M), Localizer(Geometry(Array(FLAT_M)))
    for at_m in MOUTHS_M:
        position = localizer.estimate(speech_from(at_m, true, 1.0)[-8000:])
        assert np.linalg.norm(position.point_m - (at_m - true.centre_m) * [1, -1, -1]) < position.radius_m


def test_a_near_wall_that_is_only_a_guess_does_not_fold_the_talker_beyond_it():
    distances_m = np.column_stack([CENTRE_M, SIZE_M - CENTRE_M]).ravel()
    distances_m[1] = 0.2
    doubts_m = (0.02, None, 0.02, 0.02, 0.02, 0.02)
    learned = Learned(Box(np.eye(3), distances_m), doubts_m, (Pose(np.eye(3), np.zeros(3)),), 120)
    tracker = Tracker(Localizer(learned.geometry(Geometry(Array(TETRAHEDRON_M)))))
    talker = heard_at_a_new_place(tracker, standing())
    assert np.linalg.norm(talker.point_m - (NEW_M - CENTRE_M)) < min(0.15, talker.radius_m)


@pytest.mark.parametrize("roll_deg", [0, 180])
@pytest.mark.parametrize(("ceiling_m", "up"), [(1.7, 1), (0.05, -1)])
def test_a_flat_array_is_face_down_under_a_ceiling_and_nowhere_else(roll_deg, ceiling_m, up):
    found = Box(rotation_matrix(30, 0, roll_deg), np.array([1, 3, 2, 4, 2.6 - ceiling_m, ceiling_m]))
    box = Review(Geometry(Array(FLAT_M)), None, (), True)._facing_the_talkers(Fit.unheard(found)).box
    assert box.rotation[2, 2] == pytest.approx(up)
    np.testing.assert_allclose(*((each.distances_m @ each.normals)[:2] for each in (box, found)), atol=1e-9)


@pytest.mark.parametrize("surface", [1, 5], ids=["a wall", "the ceiling"])
def test_a_surface_that_was_sure_and_proves_wrong_is_put_right(surface):
    typed = Geometry(Array(TETRAHEDRON_M))
    surveyor = learning(typed, talk()).surveyor
    right = surveyor.learned.box
    wrong = Fit(right.with_surfaces(surface, right.distances_m[surface] + 0.7), (0.02,) * 6)
    again = fit.fitted(EchoTables(surveyor.windows, typed.array), wrong, is_near=True)
    assert again.box.distances_m == pytest.approx(right.distances_m, abs=0.05)


def test_a_search_with_some_of_the_phrases_finds_the_room(monkeypatch):
    searched = []

    def rebuilt(tables, box):
        searched.append(len(tables.weights))
        return search.rebuilt(tables, box)

    monkeypatch.setattr(fit, "SEARCHED_PHRASES", 6)
    monkeypatch.setattr(fit, "rebuilt", rebuilt)
    true = standing((-50, 0, 180), np.array((1.7, 1.3, 2.42)))  # face down, which only a rebuilding finds
    box = learning(Geometry(Array(TETRAHEDRON_M)), talk_to(true)).surveyor.learned.box
    assert set(searched) == {6}
    assert [*sorted(box.size_m[:2])[::-1], box.size_m[2]] == pytest.approx(SIZE_M, abs=0.08)
