import json
from dataclasses import replace

import numpy as np
import pytest
from helpers.commands import run
from helpers.speech import speech_from

from tetraloc.errors import UserError
from tetraloc.geometry import Array, Geometry, Room, rotation_matrix
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.service.calibration import load_model
from tetraloc.track.tracker import Tracker
from tetraloc_train.export.description import redescribed

SMALL = Geometry.in_box(TETRAHEDRON_M, np.array([2.5, 1, 1]), np.array([5.0, 2, 2]))
TALKERS_M = [(1.2, 0.5, 1.4), (3.9, 1.5, 0.6), (3.3, 0.4, 1.5)]
HISS = np.random.default_rng(0).normal(0, 0.01, (48000, 4))
MODEL = Model("paper")


@pytest.mark.parametrize("talker_m", TALKERS_M)
def test_the_shipped_network_beats_the_rooms_centre_window_by_window_and_in_a_stream(talker_m):
    speech, localizer = speech_from(talker_m, SMALL, seconds=3, start_s=1), Localizer(SMALL, MODEL)
    located_m = [position.point_m for position in map(localizer.locate, speech.reshape(-1, 8000, 4)) if position]
    tracked_m = [(t.x, t.y, t.z) for update in Tracker(localizer).feed(speech) for t in update.talkers[:1]]
    assert min(len(located_m) / 6, len(tracked_m) / 23) > 0.7
    for found_m in (located_m, tracked_m):
        error_m = np.median(np.linalg.norm(np.subtract(found_m, talker_m), axis=1))
        assert error_m < 0.75 * np.linalg.norm(talker_m - SMALL.centre_m)


def test_the_answer_is_from_the_array_without_settings_and_the_same_at_any_gain():
    window = speech_from(TALKERS_M[0], SMALL, seconds=3, start_s=1)[:8000]
    placed, free = Localizer(SMALL, MODEL).estimate(window), Localizer.from_config(model="paper").estimate(window / 50)
    assert free.point_m + SMALL.centre_m == pytest.approx(placed.point_m, abs=0.05)
    assert free.radius_m == MODEL.description["radius_law"]["room"][0] > MODEL.description["mean_error_m"]


def test_each_room_has_its_own_radius_and_no_room_has_the_widest(tmp_path):
    facts = {"rooms_m": [[10, 5, 3], [5, 2, 2]], "radii_m": [2.0, 0.5], "radius_law": {"free": [2.0, 0, 0]}}
    (model := tmp_path / "rooms.tflite").write_bytes(redescribed(MODEL, **facts))
    large = Geometry.in_box(TETRAHEDRON_M, np.array([5, 2.5, 1.5]), np.array([10.0, 5, 3]))
    rooms = (SMALL, large, replace(SMALL, room=None))
    assert [Localizer(each, model).estimate(HISS[:8000]).radius_m for each in rooms] == [0.5, 2.0, 2.0]


@pytest.mark.parametrize("sound", [HISS, 0 * HISS, 0 * HISS + 0.1])
def test_a_steady_room_has_no_talker(sound):
    localizer = Localizer(SMALL, MODEL)
    assert not any(map(localizer.locate, sound.reshape(-1, 8000, 4)))
    assert not any(update.talkers for update in Tracker(localizer).feed(sound))


@pytest.mark.parametrize(
    ("change", "known"),
    [
        ({"array": Array(PRESETS["respeaker-usb-v2"].microphones_m)}, "tetrahedron"),
        ({"array": SMALL.array.turned(rotation_matrix(20, 0, 0))}, "no rotation"),
        ({"room": Room.box([5, 4, 2.6])}, "5 x 2 x 2 m"),
        ({"centre_m": np.array([1.0, 1, 1])}, "the centre"),
    ],
)
def test_another_array_or_room_is_refused_by_name(change, known):
    with pytest.raises(UserError, match=f"model paper knows .*{known}"):
        Localizer(replace(SMALL, **change), MODEL)


def test_it_cannot_calibrate():
    with pytest.raises(UserError, match="cannot calibrate"):
        load_model("paper")


def test_the_benchmark_of_any_room_refuses_it(tmp_path):
    done = run("tetraloc-train", "evaluate", "--model", "paper", "--speech", tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "tables" in done.stderr


def test_bench_runs_it_as_the_service():
    done = run("tetraloc", "bench", "--json", "--seconds", 2, "--model", "paper")
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["model"] == "paper"
    assert figures["delivery_ms"]["p50"] > 0
