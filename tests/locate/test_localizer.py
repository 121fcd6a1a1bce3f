import math
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soxr
from helpers.scene import GEOMETRY, HISS, TALKER_M, speech
from helpers.speech import sound_from, speech_from

from tetraloc.acoustics import HOP_SAMPLES
from tetraloc.errors import UserError
from tetraloc.geometry import Array, Room, angle_deg
from tetraloc.geometry.presets import PRESETS
from tetraloc.locate.evidence import while_promising
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import SHIPPED, Model
from tetraloc_train.export.description import redescribed


@pytest.fixture(scope="module")
def localizer():
    return Localizer(GEOMETRY)


def windows(audio):
    return audio[: len(audio) // 8000 * 8000].reshape(-1, 8000, 4)


def errors_m(localizer, audio):
    return np.array([math.dist((p.x, p.y, p.z), TALKER_M) for p in map(localizer.estimate, windows(audio))])


def hear(localizer, audio):
    listener, heard = localizer.method.listen(), []
    for hop in audio[: len(audio) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES, 4):
        listener.hear(hop)
        heard.append(list(while_promising(listener.peaks(), 0.3)) if listener.is_unsteady else [])
    return heard


def test_echoes_place_a_talker_within_centimetres(localizer):
    assert np.median(errors_m(localizer, speech())) < 0.06


def test_without_a_room_the_direction_holds_and_the_radius_is_wider(localizer):
    bare = Localizer(replace(GEOMETRY, room=None))
    positions = [bare.estimate(window) for window in windows(speech())]
    offsets_m = np.array([(p.x, p.y, p.z) for p in positions]) - GEOMETRY.centre_m
    assert np.median(angle_deg(offsets_m, TALKER_M - GEOMETRY.centre_m)) < 3
    with_room_m = np.median([localizer.estimate(window).radius_m for window in windows(speech())])
    assert np.median([position.radius_m for position in positions]) > 3 * with_room_m


def test_the_radius_widens_when_the_echoes_do_not_fit_the_settings(localizer):
    wrong = Localizer(replace(GEOMETRY, centre_m=np.array([2.9, 1.3, 1.25]), room=Room.box([7, 4.7, 3.4])))
    right_m, wrong_m = (
        np.median([each.estimate(w).radius_m for w in windows(speech())]) for each in (localizer, wrong)
    )
    assert wrong_m > 2 * right_m


@pytest.mark.parametrize("gains", [[1, 4, 0.5, 1], [1, 10, 0.3, 3]])
def test_unequal_gain_knobs_do_not_move_the_talker(localizer, gains):
    assert np.median(errors_m(localizer, speech() * gains)) < 0.08


@pytest.mark.parametrize("rate_hz", [8000, 11025])
def test_audio_without_treble_still_points_at_the_talker(localizer, rate_hz):
    narrow = soxr.resample(soxr.resample(speech(), 16000, rate_hz), rate_hz, 16000)
    found = [(p.x, p.y, p.z) for p in map(localizer.locate, windows(narrow)) if p]
    assert len(found) >= 5
    assert angle_deg(found - GEOMETRY.centre_m, TALKER_M - GEOMETRY.centre_m).max() < 10


def test_silence_hiss_and_a_fan_are_nobody(localizer):
    fan = sound_from(TALKER_M, GEOMETRY, np.random.default_rng(0).normal(0, 0.03, 16000))
    for audio in (np.zeros((8000, 4)), HISS, fan):
        assert not any(map(localizer.locate, windows(audio)))


def test_the_network_rests_in_a_steady_room_and_wakes_at_the_first_word(localizer):
    quiet = np.random.default_rng(0).normal(0, 3e-4, (30 * HOP_SAMPLES, 4))
    heard = hear(localizer, np.concatenate([quiet, speech()[: 4 * HOP_SAMPLES]]))
    assert not any(heard[20:30])
    assert all(heard[30:])
    assert angle_deg(heard[-1][0].direction, TALKER_M - GEOMETRY.centre_m) < 5


def test_two_talkers_give_two_peaks(localizer):
    other_m = (4.1, 1.0, 1.3)
    heard = hear(localizer, speech() + speech_from(other_m, GEOMETRY, seconds=4, start_s=3.3))[4:]
    for truth_m in (TALKER_M, other_m):
        near = [any(angle_deg(p.direction, truth_m - GEOMETRY.centre_m) < 10 for p in peaks) for peaks in heard]
        assert np.mean(near) > 0.6


@pytest.mark.parametrize("window", [np.zeros((4, 8000)), np.zeros((8000, 2)), np.full((8000, 4), np.nan)])
def test_a_window_of_the_wrong_kind_is_refused(localizer, window):
    with pytest.raises(UserError, match="window"):
        localizer.locate(window)


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b"", lambda b: b[:5000], lambda b: b[:90000] + bytes([b[90000] ^ 1]) + b[90001:]],
    ids=["empty", "cut short", "one bit flipped"],
)
def test_a_damaged_model_is_refused(tmp_path, spoil):
    (tmp_path / "m.tflite").write_bytes(spoil((SHIPPED / "default.tflite").read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        Model(tmp_path / "m.tflite")


def test_the_released_model_file_runs_on_four_microphones_and_refuses_more(localizer, tmp_path):
    released = ["git", "-C", SHIPPED, "show", "cffe5b6:edge/tetraloc/models/default.tflite"]
    if (shown := subprocess.run(released, capture_output=True)).returncode:
        pytest.skip("The checkout has no history.")
    (path := tmp_path / "old.tflite").write_bytes(shown.stdout)
    old = Localizer(GEOMETRY, path)
    assert old.model.description["format"] == 2
    assert np.median(errors_m(old, speech())) < 0.06
    assert angle_deg(hear(old, speech())[-1][0].direction, hear(localizer, speech())[-1][0].direction) < 1
    with pytest.raises(UserError, match="takes four microphones"):
        Localizer(replace(GEOMETRY, array=Array(PRESETS["matrix-voice"].microphones_m)), path)


def test_a_model_file_gets_the_features_that_it_names(localizer, tmp_path):
    def estimate(**facts):
        (tmp_path / "m.tflite").write_bytes(redescribed(localizer.model, features=names | facts))
        return Localizer(GEOMETRY, tmp_path / "m.tflite").estimate(speech()[:8000])

    names = localizer.model.features
    assert estimate() == localizer.estimate(speech()[:8000]) != estimate(places=names["places"][::-1])
    with pytest.raises(UserError, match="newer tetraloc"):
        estimate(places=["not yet invented", *names["places"][1:]])
