from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import soundfile
from helpers.corpus import write_corpus
from scipy import signal
from scipy.spatial.distance import pdist

from tetraloc.errors import UserError
from tetraloc.geometry import angle_deg
from tetraloc_train.simulate import arrays, homes, sounds
from tetraloc_train.simulate.corpus import Corpus, speaker_of
from tetraloc_train.simulate.examples import examples
from tetraloc_train.simulate.furniture import Table, over_table, voice_gain
from tetraloc_train.simulate.paper import full_response, paper_scene
from tetraloc_train.simulate.paths import LEAD_SAMPLES, Paths, response
from tetraloc_train.simulate.rooms import TrueRoom, images, reflection_of
from tetraloc_train.simulate.scenes import Source
from tetraloc_train.training.fit import _rows_alike


def test_early_echoes_and_the_tail_agree_with_pyroomacoustics_at_full_order():
    scene, source = paper_scene([5, 3, 2.5], 0.3), Source(np.array([1.0, 0.7, 1.6]))
    speech_band = signal.butter(4, [150, 7000], "band", fs=16000, output="sos")
    ours = signal.sosfilt(speech_band, scene.response(np.random.default_rng(0), source, 8000))
    theirs = signal.sosfilt(speech_band, full_response(scene, source, 0.3))
    assert np.corrcoef(ours[:, :700].ravel(), theirs[:, :700].ravel())[0, 1] > 0.999
    ours_db, theirs_db = (10 * np.log10((h[:, :4000].reshape(4, 5, -1) ** 2).sum((0, 2))) for h in (ours, theirs))
    assert ours_db == pytest.approx(theirs_db, abs=2)


@pytest.mark.parametrize("shape", ["box", "L", "sloped", "open"])
def test_the_direct_sound_arrives_first_and_on_time_in_every_shape_of_room(shape):
    rng = np.random.default_rng(1)
    for _ in range(5):
        scene = homes.home_scene(rng, replace(homes.HOMES, shapes=(shape,)))
        source = homes.talker(rng, scene)
        paths = scene.paths(rng, source, 2048)
        assert np.linalg.norm(paths.image_m, axis=1).min() > np.linalg.norm(source.position_m - scene.centre_m) - 0.08
        lengths_m = np.linalg.norm(scene.centre_m + scene.microphones_m - source.position_m, axis=1)
        arrivals = scene.render(paths[:1], 2048).argmax(1) - LEAD_SAMPLES
        assert arrivals == pytest.approx(lengths_m / scene.sound_m_s * 16000, abs=0.51)


def test_a_table_mirrors_sound_from_above_and_shades_the_floor():
    paths = over_table(Paths(np.array([[1.0, 0, 0.5], [0.2, 0, -2]]), np.ones((2, 4))), Table(0.1, 0.6))
    assert paths.image_m[2:] == pytest.approx(np.array([[1, 0, -0.7]]))
    assert paths.gain[:, -1] == pytest.approx([1, 0.03, 0.9])


def test_a_voice_loses_its_treble_behind_the_head():
    front, back = voice_gain(np.array([[1.0, 0, 0], [-1, 0, 0]]), np.array([1.0, 0, 0]))
    assert front == pytest.approx(1)
    assert back[0] > 0.6 > 0.1 > back[-1]


def test_compact_arrays_are_3_to_15_cm_apart():
    rng = np.random.default_rng(2)
    spacings_m = np.array([pdist(arrays.compact(rng)) for _ in range(300)])
    assert 0.03 <= spacings_m.min() < 0.035
    assert 0.14 < spacings_m.max() <= 0.15


def test_pink_noise_has_equal_power_in_each_octave_and_unrelated_channels():
    noise = sounds.steady_noise(np.random.default_rng(3), 64000)
    hertz, density = signal.welch(noise[:, 0], 16000, nperseg=2048)
    octaves = [density[(hertz >= low) & (hertz < 2 * low)].sum() for low in (250, 1000, 4000)]
    assert octaves == pytest.approx([octaves[0]] * 3, rel=0.15)
    assert np.abs(np.corrcoef(noise.T) - np.eye(4)).max() < 0.08


def test_a_seed_gives_the_same_finite_examples(tmp_path):
    corpus = Corpus.load([write_corpus(tmp_path)], [], "train")
    first, second = ([e.waveform for e in islice(examples(np.random.default_rng(4), corpus, 4), 120)] for _ in range(2))
    assert all(map(np.array_equal, first, second))
    assert all(np.isfinite(waveform).all() for waveform in first)


@pytest.mark.parametrize("speakers", [3, 40])
def test_no_speaker_is_in_two_parts(tmp_path, speakers):
    for speaker in range(speakers):  # each has a length of their own
        for take in range(2):
            soundfile.write(tmp_path / f"{speaker}-7-{take}.WAV", np.resize([0.1, -0.1], 4000 + 500 * speaker), 16000)
    parts = [Corpus.load([tmp_path], [], part).words for part in ("train", "validation", "test")]
    lengths = [{len(clip) for clip in clips} for clips in parts]
    assert sum(map(len, lengths)) == len(set.union(*lengths)) == speakers


def test_speakers_are_read_from_both_corpora_s_names(tmp_path):
    names = ["yes/0a7c2a8d_nohash_1.wav", "19/198/19-198-0000.flac", "my-own-take.wav"]
    assert [speaker_of(tmp_path / name) for name in names] == ["0a7c2a8d", "19", "my-own-take"]


def test_an_empty_folder_and_a_damaged_file_are_named(tmp_path):
    with pytest.raises(UserError, match="holds no audio"):
        Corpus.load([tmp_path], [], "train")
    (tmp_path / "bad.wav").write_text("no")
    with pytest.raises(UserError, match=r"bad\.wav"):
        Corpus.load([tmp_path], [], "train")


def test_a_housing_shades_the_far_microphone_in_the_treble_and_delays_it():
    microphones_m = np.array([[0.05, 0, 0], [-0.05, 0, 0], [0, 0.05, 0], [0, -0.05, 0]])
    direct = Paths(np.array([[3.0, 0.8, 0]]), np.ones((1, 4)))
    bare, housed = (np.fft.rfft(response(direct, microphones_m, 1024, housing=each)) for each in (0, 1))
    gains_db = 20 * np.log10(np.abs(housed / bare)[:2, [6, 384]])  # at 94 Hz and 6 kHz
    assert np.abs(gains_db[:, 0]).max() < 0.5
    assert gains_db[0, 1] > 4 and gains_db[1, 1] < -4
    later = np.fft.irfft(housed).argmax(1) - np.fft.irfft(bare).argmax(1)
    assert later[:2].tolist() == [0, 1]


def test_training_has_every_kind_of_array_and_cast(tmp_path):
    corpus = Corpus.load([write_corpus(tmp_path)], [], "train")
    made = list(islice(examples(np.random.default_rng(5), corpus, 4, out_of_sight=True), 320))
    assert {example.told.array.count for example in made} >= {4, 6, 8}
    assert {int(example.spoke.sum()) for example in made} == {0, 1, 2, 3}
    assert any(example.told.array.is_line for example in made)
    assert any(example.told.array.spacings_m.max() > 0.25 for example in made)
    plans = [example for example in made if example.told.surroundings.unseen_share]
    assert not all(each.told.surroundings.outline.sees(each.talkers_m[:, :2]).all() for each in plans)
    for rows in _rows_alike(np.random.default_rng(0), made):
        assert len({made[row].waveform.shape for row in rows}) == 1


@pytest.mark.parametrize("shape", [{}, {"notch_m": np.array([4.0, 3.0])}, {"eaves_m": 2.0}], ids=["box", "L", "sloped"])
def test_the_direct_sound_leaves_towards_the_array(shape):
    room = TrueRoom(np.array([6, 5, 2.6]), reflection_of(0.3), 2, **shape)
    for source_m, centre_m in np.random.default_rng(0).uniform(0.3, [3.7, 2.7, 1.8], (10, 2, 3)):
        assert angle_deg(images(room, source_m, centre_m).departure[0], centre_m - source_m) < 0.1


def test_a_talker_round_a_corner_is_heard_first_from_its_edge_and_dully():
    room = TrueRoom(np.array([6, 5, 2.6]), reflection_of(0.3), 2, notch_m=np.array([4.0, 3.0]))
    paths = images(room, np.array([3.5, 4.5, 1.5]), np.array([5.5, 2.5, 1.5])).paths
    assert angle_deg(paths.image_m[0], [-1.5, 0.5, 0]) < 0.1
    assert np.linalg.norm(paths.image_m, axis=1).argmin() == 0
    assert paths.gain[0, -1] < paths.gain[0, 0] < paths.gain[1:, 0].min()
