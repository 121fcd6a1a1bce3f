"""What the costs are measured on: half a minute in a simulated home, on seeds that nothing was tuned to."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from helpers import accuracy
from numpy.random import Generator

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.demo.take import QUIET_DBFS
from tetraloc.geometry import angle_deg
from tetraloc_train.simulate import conversations, homes, sounds
from tetraloc_train.simulate.conversations import APART_DEG, Conversation, Recording
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.evenings import Seat, evening
from tetraloc_train.simulate.scenes import TrueScene
from tetraloc_train.splits import BENCHMARK_SPLIT

SEED = 900
SAMPLES = 250 * HOP_SAMPLES  # 32 s
PROGRAMME_S, PAUSE_S = 13, 3


def _seated(rng: Generator, corpus: Corpus, count: int) -> Conversation:
    """All at once and equally loud, with heads that move."""
    while True:
        scene = homes.home_scene(rng)
        seats = [Seat.any_in(rng, scene) for _ in range(count)]
        first_m, *others_m = (seat.source.position_m - scene.centre_m for seat in seats)
        if all(angle_deg(first_m, other_m) >= APART_DEG for other_m in others_m):
            break
    voices = [evening(rng, corpus, scene, [seat], SAMPLES / RATE_HZ).audio for seat in seats]
    audio = np.sum([voice * (voices[0].std() / voice.std()) for voice in voices], 0)
    return _in(scene, audio, *(seat.source.position_m[None] for seat in seats))


def _television(rng: Generator, corpus: Corpus) -> Conversation:
    """It is nobody, so whatever is shown is false."""
    scene, seconds = homes.home_scene(rng), np.arange(SAMPLES) / RATE_HZ
    programmes = sounds.running_speech(rng, corpus, SAMPLES) * (seconds % (PROGRAMME_S + PAUSE_S) < PROGRAMME_S)
    heard = conversations.played(rng, scene, homes.talker(rng, scene), programmes)
    return Conversation((conversations.record(rng, scene, heard),), ())


def _quiet(rng: Generator, corpus: Corpus) -> Conversation:
    return _in(homes.home_scene(rng), sounds.steady_noise(rng, SAMPLES) * 10 ** (QUIET_DBFS / 20))


def _in(scene: TrueScene, audio: Floats, *paths_m: Floats) -> Conversation:
    return Conversation((Recording(scene.told, scene.centre_m, audio),), paths_m)


CASES: dict[str, Callable[[Generator, Corpus], Conversation]] = {
    "a still talker": lambda rng, corpus: _seated(rng, corpus, 1),
    "a walker": lambda rng, corpus: conversations.walking(rng, corpus, SAMPLES),
    "two talkers": lambda rng, corpus: _seated(rng, corpus, 2),
    "a television": _television,
    "a quiet room": _quiet,
}


def speech_for(folders: Sequence[Path]) -> Corpus:
    return Corpus.load(folders, [], "test") if folders else accuracy.corpus()


def case_of(name: str, home: int, corpus: Corpus) -> Conversation:
    return CASES[name](np.random.default_rng([BENCHMARK_SPLIT, SEED + list(CASES).index(name), home]), corpus)
