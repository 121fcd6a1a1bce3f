"""Hard negatives: the stretches of noise that a model takes for speech."""

from collections.abc import Iterable, Iterator
from itertools import cycle

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.locate.localizer import span_of
from tetraloc.locate.model import Model
from tetraloc.locate.two_stage import TwoStage
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.corpus import SHORTEST_SAMPLES
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import Source

ROOMS, RESPONSE_SAMPLES = 60, 4096
HISS = 0.05  # of the sound's amplitude
LONGEST_SAMPLES = 10 * RATE_HZ  # of each clip are heard
MISTAKEN_ABOVE = 0.5  # the probability of speech
MOST_OF_A_CLIP = 2
BEFORE_SAMPLES, AFTER_SAMPLES = 6000, 12000  # the start of a window that was mistaken


def mistaken(rng: Generator, model: Model, clips: Iterable[Floats]) -> Iterator[list[Floats]]:
    """For each clip, its worst excerpts, dry. It is heard in one simulated home."""
    rooms = cycle(_room(rng, model) for _ in range(ROOMS))
    for clip, (stages, response) in zip(clips, rooms, strict=False):
        clip = clip[:LONGEST_SAMPLES]
        heard = convolve(np.pad(clip, (RESPONSE_SAMPLES, WINDOW_SAMPLES)), response)
        heard = heard / (heard.std() + 1e-12) + HISS * sounds.steady_noise(rng, *heard.shape)
        speech = {
            start: next(stages.peaks(span_of(heard[start : start + WINDOW_SAMPLES]))).speech
            for start in range(0, len(clip) - SHORTEST_SAMPLES, WINDOW_SAMPLES)
        }
        worst = sorted(speech, key=speech.__getitem__, reverse=True)[:MOST_OF_A_CLIP]
        yield [clip[max(at - BEFORE_SAMPLES, 0) : at + AFTER_SAMPLES] for at in worst if speech[at] > MISTAKEN_ABOVE]


def _room(rng: Generator, model: Model) -> tuple[TwoStage, Floats]:
    scene = homes.home_scene(rng)
    source = Source(scene.place(rng, (0.2, 2.0), (0.5, np.inf)))
    return TwoStage(model, scene.told), scene.response(rng, source, RESPONSE_SAMPLES)
