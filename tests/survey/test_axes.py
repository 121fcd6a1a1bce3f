"""Zones, seats and loudspeakers stay where they are in the room, whatever is saved."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tetraloc.files.memory import memory_path
from tetraloc.geometry import rotation_matrix
from tetraloc.geometry.installation import Pose
from tetraloc.locate.model import Model
from tetraloc.service.surveying import Surveying
from tetraloc.settings import editing, load, versions
from tetraloc.survey import axes
from tetraloc.survey.box import Box
from tetraloc.survey.learned import Learned
from tetraloc.survey.review import Outcome
from tetraloc.survey.seats import Seat

PLACES = """
[[zones]]
name = "sofa"
corners = [[1, 0], [2, 0], [2, 1]]
height = [0, 0.5]
[[zones]]
name = "door"
azimuth = [10, 40]
[[seats]]
number = 1
name = "desk"
position = [1, 2, 0.25]
[[loudspeakers]]
position = [-1, 0.5, 0]
"""
BOX = Box(np.eye(3), np.array([1.7, 3.5, 1.3, 2.7, 0.9, 1.7]))
# Found turned by a quarter, and half a metre further along x.
MOVED = Learned(BOX, (0.02,) * 6, (Pose(rotation_matrix(90, 0, 0), np.array([0.5, 0, 0])),), 99, ("turned",))


def after(path, changes):
    return editing.settings_in(editing.edited(path, changes), path.parent)


def saved(path, changes, learned=None):
    return after(path, axes.keeping_places(changes, load(path), after(path, changes), learned))


@pytest.fixture(scope="module")
def model():
    return Model()


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "room.toml").write_text(PLACES)
    return path


def test_a_first_position_and_heading_carry_every_place_along(path):
    new = saved(path, {"array": {"position": [3, 2, 1], "rotation": [90, 0, 0]}})
    assert (new.zones[0].corners, new.zones[0].height) == (((3, 3), (3, 4), (2, 4)), (1, 1.5))
    assert new.zones[1].azimuth == (100, 130)
    assert (new.seats[0].position, new.loudspeakers[0].position) == ((1, 3, 1.25), (2.5, 1, 1))


def test_what_the_same_save_draws_is_in_the_new_axes_already(path):
    drawn = {"name": "new", "azimuth": [0, 5]}
    zones = [drawn, {"name": "way in", "azimuth": [10, 40], "was": 1}, {"name": "sofa", "azimuth": [1, 2], "was": 0}]
    new = saved(path, {"array": {"rotation": [90, 0, 0]}, "zones": zones})
    assert {zone.name: zone.azimuth for zone in new.zones} == {"sofa": (1, 2), "way in": (100, 130), "new": (0, 5)}


def test_a_corrected_position_leaves_the_axes_alone(path):
    path.write_text(f"array.position = [1, 1, 1]\n{PLACES}")
    assert saved(path, {"array": {"position": [2, 1, 1]}}, MOVED).zones == load(path).zones


def test_a_save_that_drops_a_moved_pose_takes_the_places_into_the_arrays_new_axes(path):
    assert saved(path, {"array": {"facing": "up"}}, MOVED).seats[0].position == (2, -0.5, 0.25)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.permutations(range(4)), st.tuples(*[st.floats(-180, 180)] * 3))
def test_each_channels_microphone_is_carried_to_where_the_new_settings_have_it(order, rotation):
    before = load()
    new = type(before)(array={"rotation": rotation}, audio={"channels": order})
    turned_m = before.geometry().microphones_m @ axes.turn_between(before, new).T
    assert turned_m[order] == pytest.approx(new.geometry().microphones_m, abs=1e-3)


@pytest.fixture
def moved(path, model):
    """A node whose array has just been found moved."""
    surveying = Surveying(load(path), model, path, None)
    surveying.places.seats.known += (Seat(2, (0.5, 1.0, 0.0), (0.1, 0.1, 0.1), 9.0),)
    surveying.surveyor._pending = review = object()
    surveying._accept(review, Outcome(MOVED, has_moved=True))
    return surveying


def test_a_move_is_recorded_in_the_settings_and_the_memory_at_once(moved, path, model):
    restarted = Surveying(load(path), model, path, None)
    assert load(path).room.memory and (restarted.zones, restarted.zones_fault) == (load(path).zones, None)
    assert restarted.room["seats"] == moved.room["seats"] and len(moved.room["seats"]) == 2


@pytest.mark.parametrize("loss", ["missing", "damaged", "forgotten"])
def test_zones_stay_off_without_that_memory_until_the_user_vouches_for_them(moved, path, model, loss):
    if loss == "forgotten":
        moved.forget_room(model)
    elif loss == "damaged":
        memory_path(path).write_text("{")
    else:
        memory_path(path).unlink()
    lost = Surveying(load(path), model, path, None)
    lost.surveyor.learned = replace(MOVED, moves=())
    lost.store(at_once=True)  # a new memory is not the one that they need
    lost = Surveying(load(path), model, path, None)
    assert lost.zones == () and "zones stay off" in lost.zones_fault
    assert lost.keeping_places({"name": "hall"}, after(path, {"name": "hall"})) == {"name": "hall"}

    vouch = {"room": {"memory": None}}
    lost.follow(editing.save(path, lost.keeping_places(vouch, after(path, vouch)), versions.revision(path)), model)
    assert (len(lost.zones), lost.zones_fault) == (2, None)


def test_learned_seats_follow_a_save_which_no_longer_needs_the_memory(moved, path, model):
    changes = {"array": {"position": [2, 2, 1]}}
    moved.follow(
        editing.save(path, moved.keeping_places(changes, after(path, changes)), versions.revision(path)), model
    )
    assert (load(path).room.memory, moved.zones_fault) == (None, None)
    assert [[seat[axis] for axis in "xyz"] for seat in moved.room["seats"]] == [[4, 1.5, 1.25], [3, 2, 1]]


def test_a_model_that_cannot_survey_has_its_zones_off_and_leaves_the_room_in_the_memory(moved, path, model):
    deaf = Surveying(load(path), Model("paper"), path, None)
    assert deaf.zones == ()
    deaf.forget_seat(2)
    assert Surveying(load(path), model, path, None).learned.moves == ("turned",)
