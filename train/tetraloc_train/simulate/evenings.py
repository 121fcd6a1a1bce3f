"""Minutes of conversation in a home, from seats and other places, by people whose heads move."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry import rotation_matrix
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.conversations import LEVEL_DBFS, RESPONSE_SAMPLES, SNR_DB
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import Source, TrueScene

STRIDE_SAMPLES = RATE_HZ // 2  # a head gets a new response this often
TURN_STRIDES = (5, 11)
STRAY_M, TURN_DEG, SWAY_STRIDES = (0.02, 0.05), 30.0, 3.0  # standard deviations; and how slowly they come
WARMING_M_S2 = 2 * 0.6 / 3600  # 2 C an hour


@dataclass(frozen=True)
class Seat:
    source: Source
    seed: int  # the same echoes stay blocked for it

    @classmethod
    def any_in(cls, rng: Generator, scene: TrueScene) -> "Seat":
        return cls(homes.talker(rng, scene), int(rng.integers(2**32)))


@dataclass(frozen=True)
class Evening:
    audio: Floats  # (n, microphones)
    mouths_m: Floats  # (strides, 3): where whoever speaks is. NaN in a pause, and in the first second of a turn

    def mouth_m(self, t: float) -> Floats:
        return self.mouths_m[min(int(t * RATE_HZ / STRIDE_SAMPLES), len(self.mouths_m) - 1)]


def evening(rng: Generator, corpus: Corpus, scene: TrueScene, seats: Sequence[Seat], seconds: float) -> Evening:
    """The seats take turns, in a new order each round."""
    strides = round(seconds * RATE_HZ / STRIDE_SAMPLES)
    heard = np.zeros(((strides + TURN_STRIDES[1] + 4) * STRIDE_SAMPLES, len(scene.microphones_m)), np.float32)
    mouths_m = np.full((strides + TURN_STRIDES[1], 3), np.nan)
    waiting: list[int] = []
    first = 0
    while first < strides:
        waiting = waiting or rng.permutation(len(seats)).tolist()
        seat, count = seats[waiting.pop()], int(rng.integers(*TURN_STRIDES))
        voice = sounds.running_speech(rng, corpus, (count - 1) * STRIDE_SAMPLES)
        heads = swaying(rng, seat.source, count)
        warm = warmed(scene, first * STRIDE_SAMPLES / RATE_HZ)
        responses = (warm.response(np.random.default_rng(seat.seed), head, RESPONSE_SAMPLES) for head in heads)
        add_voice(heard[first * STRIDE_SAMPLES :], responses, voice)
        mouths_m[first + 3 : first + count] = [head.position_m for head in heads[3:]]
        first += count
    return Evening(recorded(rng, heard[: strides * STRIDE_SAMPLES]), mouths_m[:strides])


def warmed(scene: TrueScene, after_s: float) -> TrueScene:
    return replace(scene, sound_m_s=scene.sound_m_s + WARMING_M_S2 * after_s)


def add_voice(heard: Floats, responses: Iterable[Floats], voice: Floats) -> None:
    """The voice begins one stride into `heard`, and passes from each response to the next in a stride."""
    voice, fade = np.pad(voice, (STRIDE_SAMPLES, 2 * STRIDE_SAMPLES)), np.hanning(2 * STRIDE_SAMPLES + 1)[:-1]
    for index, response in enumerate(responses):
        piece = np.pad(voice[index * STRIDE_SAMPLES :][: len(fade)] * fade, RESPONSE_SAMPLES).astype(np.float32)
        wet = convolve(piece, response)
        heard[index * STRIDE_SAMPLES :][: len(wet)] += wet


def recorded(rng: Generator, heard: Floats) -> Floats:
    """Whole strides of sound, over pink noise and at a random gain."""
    noise = [sounds.steady_noise(rng, STRIDE_SAMPLES, heard.shape[1]) for _ in range(len(heard) // STRIDE_SAMPLES)]
    heard = heard / heard.std()
    heard += np.concatenate(noise) * 10 ** (-rng.uniform(*SNR_DB) / 20)
    return (heard * 10 ** (rng.uniform(*LEVEL_DBFS) / 20)).clip(-1, 1)


def swaying(
    rng: Generator, seated: Source, count: int, stray_m: tuple[float, float] = STRAY_M, turn_deg: float = TURN_DEG
) -> list[Source]:
    """A head at each of `count` strides."""
    sway = gaussian_filter1d(rng.normal(size=(count + 24, 4)), SWAY_STRIDES, axis=0)[12:-12]
    sway *= np.sqrt(2 * np.sqrt(np.pi) * SWAY_STRIDES)  # back to a deviation of 1
    offsets_m = sway[:, :3] * rng.uniform(*stray_m) * [1, 1, 0.4]
    return [
        Source(seated.position_m + offset_m, rotation_matrix(turn * turn_deg, 0, 0) @ seated.facing)
        for offset_m, turn in zip(offsets_m, sway[:, 3], strict=True)
    ]
