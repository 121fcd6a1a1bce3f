"""Rooms that are no box, from the settings to a position."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import accuracy

from tetraloc.errors import UserError
from tetraloc.geometry import Room
from tetraloc.locate.model import Model
from tetraloc.settings import load
from tetraloc.survey.calibration.marks import suggested_places
from tetraloc_train.evaluate import scores
from tetraloc_train.evaluate.conditions import CORNER_ROWS

L_SHAPE = [[0, 0], [6, 0], [6, 3], [4, 3], [4, 5], [0, 5]]


def loaded(tmp_path, corners=L_SHAPE, position=(5, 1.5, 1), more="height = 2.6"):
    (tmp_path / "a.toml").write_text(f"array.position = {list(position)}\n[room]\ncorners = {corners}\n{more}")
    return load(tmp_path / "a.toml")


@pytest.mark.parametrize("corners", [L_SHAPE, L_SHAPE[::-1], [*L_SHAPE, L_SHAPE[0]]], ids=["", "clockwise", "closed"])
def test_corners_make_a_room_however_they_are_listed(tmp_path, corners):
    settings = loaded(tmp_path, corners)
    room = settings.geometry().room
    assert settings.room.size == (6, 5, 2.6)
    assert room.volume_m3 == pytest.approx(26 * 2.6)
    assert room.contains(np.array([[5, 2, 1], [5, 4, 1], [3, 4, 1]])).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"more": ""}, "height.* goes with corners"),
        ({"more": "height = 2.6\nsize = [6, 5, 2.5]"}, "size.* cannot be given with corners"),
        ({"corners": [[0, 0], [6, 0], [0, 5], [6, 4]]}, "cross"),
        ({"corners": [[0, 0], [6, 0], [6, 0], [6, 5]]}, "twice in a row"),
        ({"corners": [[0, 0], [6, 0]]}, "3 to 32"),
        ({"corners": [[0, 0], [6, 0], [0, 0]]}, "cross or enclose too little"),
        ({"corners": [[-1, 0], [6, 0], [6, 5]]}, "negative"),
        ({"corners": [[0, 0], [600, 0], [600, 500]]}, "not centimetres"),
        ({"position": (5, 4, 1)}, "position.* not within the corners"),
    ],
)
def test_a_floor_plan_that_cannot_work_gets_one_line(tmp_path, changes, message):
    with pytest.raises(UserError, match=message) as refusal:
        loaded(tmp_path, **changes)
    assert "\n" not in str(refusal.value)


def test_the_marks_for_calibration_are_in_sight_of_the_array(tmp_path):
    geometry = loaded(tmp_path, position=(4.6, 2.6, 1)).geometry()
    offsets_m = np.array(suggested_places(geometry)) - geometry.centre_m
    assert geometry.surroundings.outline.sees(offsets_m[:, :2]).all()
    assert geometry.surroundings.clearances_m(offsets_m)[0].min() > 0.4


def test_the_corners_place_talkers_better_than_the_box_and_the_radius_takes_in_one_round_a_corner():
    in_sight, hidden = (row.trials(accuracy.corpus(), 80, accuracy.SPLIT) for row in CORNER_ROWS)
    boxed = [replace(t, told=replace(t.told, room=Room.box(t.told.room.size_m))) for t in in_sight]
    with_corners, with_box, round_corner = (scores.with_room(Model(), each) for each in (in_sight, boxed, hidden))
    assert np.median(with_corners.error_m) < np.median(with_box.error_m)
    assert with_corners.held >= 0.85 <= round_corner.held
    assert all(t.told.room.contains(point_m) for t, point_m in zip(hidden, round_corner.point_m, strict=True))
