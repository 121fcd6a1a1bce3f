"""Seconds of life in a home: people who sit, walk and talk at once, and household noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.geometry import Geometry, angle_deg, unit
from tetraloc.geometry.presets import PRESETS
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import RESPONSE_SAMPLES, NoPlaceError, Source, TrueScene

SAMPLES = 7 * RATE_HZ
SNR_DB = (10, 35)  # in every row of homes
LEVEL_DBFS = (-50, -20)
APART_DEG = 45
WALKING_M_S = (0.3, 1.0)
STRIDE_SAMPLES = 1024  # a walker gets a new response this often: at most 6 cm apart
NEAREST_M = 0.5
ARRAYS_APART_M = 1.5
FANS_M = 0.18  # from the array


@dataclass(frozen=True)
class Recording:
    geometry: Geometry  # as the user typed it
    centre_m: Floats  # where the array really stands
    audio: Floats  # (n, microphones)


@dataclass(frozen=True)
class Conversation:
    recordings: tuple[Recording, ...]  # one for each array
    paths_m: tuple[Floats, ...]  # for each talker, (n, 3) positions STRIDE_SAMPLES apart; n is 1 if they keep still
    onset_s: float = 0.0

    def talkers_m(self, t: float) -> Floats:
        """Where everyone is at `t`. -> (talkers, 3)."""
        stride = t * RATE_HZ / STRIDE_SAMPLES
        return np.reshape([np.interp(stride, range(len(xs)), xs) for path in self.paths_m for xs in path.T], (-1, 3))


def still(rng: Generator, corpus: Corpus, home: Callable[[Generator], TrueScene] = homes.home_scene) -> Conversation:
    """One talker, who begins a sentence after a moment of quiet."""
    scene = home(rng)
    talker, onset = homes.talker(rng, scene), RATE_HZ // 2 + int(rng.integers(HOP_SAMPLES))
    voice = np.concatenate([np.zeros(onset), sounds.pick(rng, corpus.sentences), _voice(rng, corpus)])[:SAMPLES]
    recording = record(rng, scene, played(rng, scene, talker, voice))
    return Conversation((recording,), (talker.position_m[None],), onset / RATE_HZ)


def walking(rng: Generator, corpus: Corpus, samples: int = SAMPLES) -> Conversation:
    """One talker, who walks in straight lines and faces the way that they go."""
    scene = homes.home_scene(rng)
    path_m = _walk(rng, scene, samples // STRIDE_SAMPLES + 2)
    voice = np.pad(sounds.running_speech(rng, corpus, samples), (STRIDE_SAMPLES, 2 * STRIDE_SAMPLES))
    fade = np.hanning(2 * STRIDE_SAMPLES + 1)[:-1]
    heard = np.zeros((len(voice) + RESPONSE_SAMPLES, len(scene.microphones_m)))
    seed = rng.integers(2**32)  # the same furniture all along the walk
    for index, (point_m, heading) in enumerate(zip(path_m, unit(np.gradient(path_m, axis=0)), strict=True)):
        start = index * STRIDE_SAMPLES
        piece = np.pad(voice[start : start + len(fade)] * fade, (0, RESPONSE_SAMPLES))
        heard[start : start + len(piece)] += played(np.random.default_rng(seed), scene, Source(point_m, heading), piece)
    return Conversation((record(rng, scene, heard[STRIDE_SAMPLES:][:samples]),), (path_m,))


def two_talkers(rng: Generator, corpus: Corpus) -> Conversation:
    """Both speak all the time, equally loud at the array."""
    scene = homes.home_scene(rng)
    return _at_once(rng, corpus, scene, _apart(rng, scene, homes.talker))


def three_talkers(rng: Generator, corpus: Corpus) -> Conversation:
    """As `two_talkers`, in a home that has space for them."""
    while True:
        scene = homes.home_scene(rng)
        talkers = [homes.talker(rng, scene) for _ in range(3)]
        offsets_m = np.array([talker.position_m for talker in talkers]) - scene.centre_m
        if (angle_deg(offsets_m, np.roll(offsets_m, 1, 0)) >= APART_DEG).all():
            return _at_once(rng, corpus, scene, talkers)


def _at_once(rng: Generator, corpus: Corpus, scene: TrueScene, talkers: Sequence[Source]) -> Conversation:
    heard = [played(rng, scene, talker, _voice(rng, corpus)) for talker in talkers]
    return Conversation((record(rng, scene, *heard),), tuple(talker.position_m[None] for talker in talkers))


def talker_and_noise(rng: Generator, corpus: Corpus) -> Conversation:
    scene = homes.home_scene(rng)
    talker, appliance = _apart(rng, scene, _appliance)
    heard = played(rng, scene, talker, _voice(rng, corpus)), played(rng, scene, appliance, _noise(rng, corpus))
    return Conversation((record(rng, scene, *heard),), (talker.position_m[None],))


def talker_and_fans(rng: Generator, corpus: Corpus) -> Conversation:
    """A flat array on a table, with two fans beside it that together are as loud as the talker."""
    scene = homes.home_scene(rng, replace(homes.HOMES, mounts=("table",)), PRESETS["respeaker-usb-v2"].microphones_m)
    talker, headings = homes.talker(rng, scene), rng.uniform(0, 2 * np.pi, 2)
    fans_m = scene.centre_m + FANS_M * unit(np.column_stack([np.cos(headings), np.sin(headings), [0.2, 0.2]]))
    hums = [played(rng, scene, Source(fan_m), sounds.fan(rng, SAMPLES)) for fan_m in fans_m]
    heard = played(rng, scene, talker, _voice(rng, corpus)), np.sum([hum / hum.std() for hum in hums], 0)
    return Conversation((record(rng, scene, *heard),), (talker.position_m[None],))


def round_a_corner(rng: Generator, corpus: Corpus) -> Conversation:
    """One still talker out of the array's sight, in an L-shaped home whose corners are typed."""
    while True:
        scene = homes.home_scene(rng, replace(homes.HOMES, shapes=("L",), types_corners=True))
        try:
            return _at_once(rng, corpus, scene, [homes.talker_round_corner(rng, scene)])
        except NoPlaceError:
            continue


def noise_alone(rng: Generator, corpus: Corpus) -> Conversation:
    scene = homes.home_scene(rng)
    return Conversation((record(rng, scene, played(rng, scene, _appliance(rng, scene), _noise(rng, corpus))),), ())


def two_arrays(rng: Generator, corpus: Corpus) -> Conversation:
    """One still talker, heard by two arrays that were mounted and measured independently."""
    while True:
        first = homes.home_scene(rng)
        second, talker = homes.install(rng, first.room), homes.talker(rng, first)
        apart_m, reach_m = np.linalg.norm(second.centre_m - [first.centre_m, talker.position_m], axis=1)
        if apart_m >= ARRAYS_APART_M and reach_m >= NEAREST_M:
            break
    voice = _voice(rng, corpus)
    recordings = tuple(record(rng, scene, played(rng, scene, talker, voice)) for scene in (first, second))
    return Conversation(recordings, (talker.position_m[None],))


def _voice(rng: Generator, corpus: Corpus) -> Floats:
    return sounds.running_speech(rng, corpus, SAMPLES)


def _noise(rng: Generator, corpus: Corpus) -> Floats:
    """A recorded noise from a random point. A short one, such as a sneeze, comes again after a second."""
    clip = sounds.pick(rng, corpus.noises)
    clip = np.pad(clip, (0, RATE_HZ if len(clip) < 3 * RATE_HZ else 0))
    return clip.take(rng.integers(len(clip)) + np.arange(SAMPLES), mode="wrap")


def _appliance(rng: Generator, scene: TrueScene) -> Source:
    return Source(scene.place(rng, (0.2, 2.0), (NEAREST_M, np.inf)))


def _apart(rng: Generator, scene: TrueScene, other: Callable[[Generator, TrueScene], Source]) -> tuple[Source, Source]:
    for _ in range(1000):
        pair = homes.talker(rng, scene), other(rng, scene)
        if angle_deg(*(source.position_m - scene.centre_m for source in pair)) >= APART_DEG:
            return pair
    raise NoPlaceError


def _walk(rng: Generator, scene: TrueScene, strides: int) -> Floats:
    step_m = rng.uniform(*WALKING_M_S) * STRIDE_SAMPLES / RATE_HZ
    path_m = homes.talker(rng, scene).position_m[None]
    while len(path_m) < strides:
        way_m = np.append(homes.talker(rng, scene).position_m[:2] - path_m[-1, :2], 0)
        leg_m = path_m[-1] + np.arange(step_m, np.linalg.norm(way_m), step_m)[:, None] * unit(way_m)
        if (np.linalg.norm(leg_m - scene.centre_m, axis=1) >= NEAREST_M).all():
            path_m = np.concatenate([path_m, leg_m])
    return path_m[:strides]


def played(rng: Generator, scene: TrueScene, source: Source, sound: Floats) -> Floats:
    padded = np.pad(sound, (RESPONSE_SAMPLES, 0)).astype(np.float32)
    return convolve(padded, scene.response(rng, source, RESPONSE_SAMPLES))


def record(rng: Generator, scene: TrueScene, *heard: Floats) -> Recording:
    """The sounds at equal power, over pink noise, at a random gain."""
    mix = np.sum([sound / sound.std() for sound in heard], axis=0)
    mix += sounds.steady_noise(rng, *mix.shape) * 10 ** (-rng.uniform(*SNR_DB) / 20)
    audio = (mix * 10 ** (rng.uniform(*LEVEL_DBFS) / 20)).clip(-1, 1)
    return Recording(scene.told, scene.centre_m, audio.astype(np.float32))
