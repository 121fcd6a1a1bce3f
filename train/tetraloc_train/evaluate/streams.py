"""The kinds of stream that the tracker is scored on, and tuned on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from tetraloc.geometry import Geometry
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import Zone
from tetraloc.track.tracker import Tracker
from tetraloc.track.updates import Update
from tetraloc_train.evaluate.tracking_scores import SCORED_FROM_S, Scores
from tetraloc_train.simulate import conversations, homes
from tetraloc_train.simulate.conversations import Conversation, Recording
from tetraloc_train.simulate.corpus import Corpus

FIRST_SEED = 500  # clear of the other rows'


@dataclass(frozen=True)
class Stream:
    name: str
    seed: int
    make: Callable[[Generator, Corpus], Conversation]
    share: float = 1.0  # of the usual number of homes
    settled_s: float = SCORED_FROM_S
    tracked_only: bool = False

    def cases(self, corpus: Corpus, homes: int, split: int) -> Iterator[Conversation]:
        for index in range(math.ceil(homes * self.share)):
            yield self.make(np.random.default_rng([split, FIRST_SEED + self.seed, index]), corpus)

    def scores(self) -> Scores:
        return Scores(self.settled_s, self.tracked_only)


STILL = Stream("still talker, error from 3 s on", 0, conversations.still, settled_s=3.0)
WALKING = Stream("walking at 0.3 to 1 m/s", 1, conversations.walking, 0.5)
TWO = Stream("two talkers at once, 45 degrees or more apart", 2, conversations.two_talkers, tracked_only=True)
NOISY = Stream("talker and an equally loud household noise", 3, conversations.talker_and_noise, tracked_only=True)
NOISE = Stream("household noise alone", 4, conversations.noise_alone, 2)
TWO_ARRAYS = Stream("two arrays 1.5 m or more apart, fused", 5, conversations.two_arrays)
THREE = Stream("three talkers at once", 6, conversations.three_talkers, 0.5, tracked_only=True)
FLAT = Stream("still talker, above or below a flat array", 7, partial(conversations.still, home=homes.flat_on_a_shelf))
FANS = Stream("talker and two fans beside a flat array", 8, conversations.talker_and_fans, 0.5, tracked_only=True)
CORNER = Stream("one, with the talker out of sight round a corner", 9, conversations.round_a_corner, 0.5)


def follow(model: Model, recording: Recording, zones: Sequence[Zone] = ()) -> list[Update]:
    return Tracker(Localizer(recording.geometry, model), zones).feed(recording.audio)


def follow_untold(model: Model, recording: Recording) -> list[Update]:
    """Told nothing but the microphones. The answers are then moved to the room's axes, to be scored there."""
    x, y, z = recording.centre_m.tolist()
    return [
        replace(update, talkers=tuple(replace(t, x=t.x + x, y=t.y + y, z=t.z + z) for t in update.talkers))
        for update in follow(model, replace(recording, geometry=Geometry(recording.geometry.array)))
    ]
