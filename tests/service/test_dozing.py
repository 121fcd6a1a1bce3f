"""In a steady room the node's thread sleeps through most hops."""

from contextlib import nullcontext
from queue import SimpleQueue

import numpy as np
import pytest
from helpers.scene import GEOMETRY, speech

from tetraloc.acoustics import HOP_S, HOP_SAMPLES
from tetraloc.audio.capture import DOZED_HOPS
from tetraloc.locate.localizer import Localizer
from tetraloc.service.hearing import Hearing
from tetraloc.service.meter import Meter
from tetraloc.settings import Settings
from tetraloc.track.tracker import Tracker

QUIET_HOPS = 100
QUIET = np.random.default_rng(0).normal(0, 3e-4, (QUIET_HOPS * HOP_SAMPLES, 4)).astype(np.float32)


class Lockstep:
    """A card that gives each hop only when the node's thread has nothing left to do."""

    late_s = held_samples = 0.0

    def __init__(self, audio):
        self.hops, self.tasks, self._turn = np.split(audio, len(audio) // HOP_SAMPLES), SimpleQueue(), SimpleQueue()

    def read(self):
        self.tasks.put(None)
        return self._turn.get()

    def play(self):
        """The updates that a node makes, and its hearing."""
        updates, tracker = [], Tracker(Localizer(GEOMETRY))
        hearing = Hearing(
            Settings(), tracker, Meter(), lambda _: nullcontext(self), self.tasks.put, lambda u, _: updates.append(u)
        )
        for hop in [*self.hops, None]:
            while task := self.tasks.get():
                task()
            if hop is not None:
                self._turn.put(hop)
        return updates, hearing


@pytest.mark.parametrize("later_hops", range(0, DOZED_HOPS + 1, 2))
def test_the_first_word_is_answered_in_the_same_hop_and_place_as_without_dozing(later_hops):
    audio = np.concatenate([QUIET[later_hops * HOP_SAMPLES :], speech()[: 12 * HOP_SAMPLES]])
    dozing, awake = Lockstep(audio).play()[0], Tracker(Localizer(GEOMETRY)).feed(audio)
    settled_s = [update.t for update in dozing if 6 < update.t < 11.5]  # two gates learn the floor in turn
    assert len(settled_s) > 4 and np.diff(settled_s) == pytest.approx((DOZED_HOPS + 1) * HOP_S)
    heard = [update for update in awake if update.talkers]
    assert heard and [update for update in dozing if update.talkers] == heard


@pytest.mark.parametrize(
    ("gains", "words"), [([0, 1, 1, 1], "Channel 0 is dead"), ([1, 1, 0, 1], "Channel 2 is dead"), (0, "All channels")]
)
def test_a_fault_that_comes_while_it_dozes_is_named_within_a_second_more(gains, words):
    broken = QUIET[: (16 + DOZED_HOPS + 1) * HOP_SAMPLES] * np.float32(gains)
    assert words in Lockstep(np.concatenate([QUIET, broken])).play()[1].fault
