"""Rings, lines and wide arrays, through the commands."""

import json
import math

import numpy as np
import pytest
import soundfile
from helpers.commands import run
from helpers.scene import point
from helpers.speech import speech_from
from helpers.takes import installed, takes_in

from tetraloc.errors import UserError
from tetraloc.geometry import angle_deg
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import load
from tetraloc.survey.calibration.fit import calibrate
from tetraloc.track.tracker import Tracker

TALKER_M = (2.3, 2.9, 1.5)
ROOM = "room.size = [5.0, 4.0, 2.6]\narray.position = [0.3, 1.7, 1.1]\n"
FIVE = [[0, 0, 0.04], [0.05, 0, 0], [0, 0.05, 0], [-0.05, 0, 0], [0, -0.05, 0]]
ARRAYS = {
    "five": f"array.microphones = {FIVE}",
    "wide": f"array.microphones = {(TETRAHEDRON_M * 2.99).tolist()}",
    **{name: f'array.preset = "{name}"' for name in PRESETS},
}


def settings_of(tmp_path, text):
    (tmp_path / "node.toml").write_text(text)
    return load(tmp_path / "node.toml")


@pytest.mark.parametrize("name", ARRAYS)
def test_every_array_tracks_a_talker(tmp_path, name):
    settings = settings_of(tmp_path, ROOM + ARRAYS[name])
    geometry = settings.geometry()
    updates = Tracker.from_settings(settings).feed(speech_from(TALKER_M, geometry, seconds=3, start_s=1))
    (talker,) = updates[-1].talkers
    level = [1, 1, 0]
    assert angle_deg((talker.point_m - geometry.centre_m) * level, (TALKER_M - geometry.centre_m) * level) < 5
    assert math.dist(talker.point_m, TALKER_M) < (0.5 if geometry.array.is_line else 0.15)


@pytest.mark.parametrize("command", ["locate", "track"])
def test_a_ring_of_six_is_read_from_the_eight_channels_of_its_card(tmp_path, command):
    geometry = settings_of(tmp_path, ROOM + ARRAYS["respeaker-6mic-hat"]).geometry()
    soundfile.write(tmp_path / "a.wav", np.pad(speech_from(TALKER_M, geometry, 3, 1), ((0, 0), (0, 2))), 16000)
    done = run("tetraloc", command, "--json", "--config", tmp_path / "node.toml", tmp_path / "a.wav")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    answers = [answer for line in lines for answer in line.get("talkers", [line]) if "x" in answer]
    assert np.median([math.dist(point(answer), TALKER_M) for answer in answers]) < 0.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('array.preset = "kinect"', "facing.* is needed"),
        (ROOM.replace("0.3", "2") + 'array.preset = "kinect"', "facing.* is needed"),
        (ROOM + 'array.preset = "kinect"\narray.rotation = [90, 0, 0]', "facing.* is needed"),
        ('array.preset = "kinect"\narray.facing = "+y"', "across the line"),
        ('array.preset = "kinect"\narray.facing = "up"', "must be level"),
        ('array.preset = "kinect"\narray.facing = "+x"\narray.rotation = [0, 0, 90]', "upright"),
        ('array.preset = "matrix-voice"\naudio.channels = [0, 1, 2, 3]', "each of the 8 microphones"),
        (f"array.microphones = {(TETRAHEDRON_M * 3.1).tolist()}", "0.31 m apart"),
        (f"array.microphones = {[[0.02 * i, 0.01 * (i % 2), 0] for i in range(9)]}", "4 to 8"),
    ],
)
def test_an_array_that_cannot_work_gets_one_line(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as refusal:
        settings_of(tmp_path, text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("facing", "side"), [("+x", 1), ("-x", -1)])
def test_a_line_with_no_room_answers_on_the_side_that_it_faces(tmp_path, facing, side):
    geometry = settings_of(tmp_path, f'array.preset = "kinect"\narray.facing = "{facing}"').geometry()
    position = Localizer(geometry).locate(speech_from((1.5, 1, 0), geometry, 0.5, 1))
    assert angle_deg(position.point_m * [1, 1, 0], (1.5 * side, 1, 0)) < 5


@pytest.mark.parametrize(
    ("array", "heading_deg", "order", "reversed_channel"),
    [
        ({"preset": "respeaker-6mic-hat"}, 25, (0, 1, 4, 3, 2, 5), 3),
        ({"preset": "matrix-voice"}, -70, (0, 7, 6, 5, 4, 3, 2, 1), None),
        ({"preset": "kinect", "facing": "+x"}, 15, (0, 2, 1, 3), None),
    ],
    ids=["six", "eight", "line"],
)
def test_calibration_finds_where_each_channel_really_is(array, heading_deg, order, reversed_channel):
    truth = installed(**array, rotation=[heading_deg, 0, 0])
    signs = [-1 if channel == reversed_channel else 1 for channel in range(len(order))]
    found = calibrate(installed(**array), takes_in(truth, order, signs), Model()).after.settings
    by_channel_m = found.geometry().microphones_m[np.argsort(found.channels)]
    true_m = truth.geometry().microphones_m[list(order)]
    assert np.abs(by_channel_m - true_m).max() < 0.07 * np.abs(true_m).max()
    assert found.audio.invert == (() if reversed_channel is None else (reversed_channel,))
