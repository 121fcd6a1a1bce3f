"""Places at which a tracker could be sure and wrong, on the shipped model."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from helpers.scene import point
from helpers.speech import speech_from

from tetraloc.demo.take import RECORDING, SETTINGS, TRUTH
from tetraloc.geometry import Geometry, unit
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.locate.localizer import Localizer
from tetraloc.track.tracker import Tracker

ROOM_M = np.array([5.0, 4.0, 2.8])
TETRAHEDRON = Geometry.in_box(TETRAHEDRON_M, np.array([2.2, 1.7, 1.0]), ROOM_M)
FLAT = Geometry.in_box(PRESETS["respeaker-usb-v2"].microphones_m, np.array([2.2, 1.7, 1.3]), ROOM_M)


def follow(mouth_m, geometry, told=None):
    """The error and the radius of each update after the first second."""
    updates = Tracker(Localizer(told or geometry)).feed(speech_from(mouth_m, geometry, 3, start_s=1))
    assert all(len(update.talkers) == 1 for update in updates[8:])
    return np.transpose([(math.dist((t.x, t.y, t.z), mouth_m), t.radius_m) for u in updates[8:] for t in u.talkers])


@pytest.mark.parametrize("height_m", [1.1, 1.5])
def test_a_flat_array_in_the_open_finds_mouths_on_both_of_its_sides(height_m):
    errors_m, radii_m = follow((3.5, 2.4, height_m), FLAT)
    assert errors_m.mean() < 0.15  # the mirror image is 0.4 m away
    assert np.mean(errors_m <= radii_m) >= 0.85


def test_facing_keeps_a_flat_array_to_one_side():
    window = speech_from((3.5, 2.4, 1.0), FLAT, 0.5, start_s=1)
    assert Localizer(FLAT).estimate(window).z < 1.3 < Localizer(replace(FLAT, facing=np.eye(3)[2])).estimate(window).z


@pytest.mark.parametrize("geometry", [TETRAHEDRON, FLAT], ids=["tetrahedron", "flat"])
@pytest.mark.parametrize("knows_room", [True, False])
@pytest.mark.parametrize("way", [(1, 0.3, 0.4), (-0.5, -1, 0.2), (0.1, 0.4, 1)])
def test_a_mouth_at_the_array_is_within_the_radius(geometry, knows_room, way):
    told = geometry if knows_room else replace(geometry, room=None)
    errors_m, radii_m = follow(geometry.centre_m + 0.1 * unit(way), geometry, told)
    assert np.mean(errors_m <= radii_m) >= 0.85


def test_with_no_room_the_radius_does_not_shrink_as_the_same_guess_repeats():
    told, mouth_m = replace(TETRAHEDRON, room=None), (4.2, 3.0, 1.5)
    audio = speech_from(mouth_m, TETRAHEDRON, 3, start_s=1)
    alone_m = np.median([Localizer(told).estimate(window).radius_m for window in np.split(audio, 6)])
    assert follow(mouth_m, TETRAHEDRON, told)[1][-1] > 0.7 * alone_m


@pytest.mark.parametrize("height_m", [0.2, 2.4], ids=["fallen", "on a ladder"])
def test_a_mouth_that_is_surely_at_an_unusual_height_is_shown_there(height_m):
    assert follow((3.6, 2.7, height_m), TETRAHEDRON)[0].mean() < 0.15


@pytest.mark.parametrize(("mouth_height", "is_low"), [("", True), ("mouth_height = [0.3, 3]", False)])
def test_the_usual_heights_keep_the_demos_far_talker_off_the_ceiling(tetraloc, tmp_path, mouth_height, is_low):
    config = tmp_path / "demo.toml"
    config.write_text(SETTINGS.read_text().replace("[room]", f"[room]\n{mouth_height}"))
    spell = json.loads(TRUTH.read_text())[1]
    lines = map(json.loads, tetraloc("track", "--json", "--config", config, RECORDING).stdout.splitlines())
    later = (talker for line in lines if line["t"] > spell["start_s"] + 1 for talker in line["talkers"])
    points_m = np.array([point(talker) for talker in later if talker["speaking"]])  # the first one lingers, silent
    assert len(points_m) >= 20
    assert (points_m[:, 2].max() < 2.1) == is_low
    assert not is_low or np.linalg.norm(points_m - spell["position"], axis=1).mean() < 0.5
