"""How a tracker's turns, seats and `latest` compare with who spoke when."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tetraloc.acoustics import Floats
from tetraloc.geometry import angle_deg
from tetraloc.settings import Zone
from tetraloc.track.updates import Update
from tetraloc_train.evaluate.tracking_scores import FOUND_WITHIN_DEG, points_of
from tetraloc_train.simulate.gatherings import Spell

COLLAR_S = 0.25  # at each end of a spell, as is usual for diarization
STEP_S = 0.05
ZONE_M = 1.5


class Credit(NamedTuple):
    right: float  # shares of the speech
    missed: float
    seats: int  # that were found
    turns: int


def credit(spells: Sequence[Spell], updates: Sequence[Update]) -> Credit:
    """Each true seat is paired with one that was found. Turns that overlap share their time, so a false one costs."""
    turns = [turn for update in updates for turn in update.turns]
    people, seats = sorted({spell.label for spell in spells}), sorted({turn.seat for turn in turns if turn.seat})
    times = [np.arange(spell.start_s + COLLAR_S, spell.end_s - COLLAR_S, STEP_S) for spell in spells]
    t, who = np.concatenate(times), np.repeat([people.index(each.label) for each in spells], list(map(len, times)))
    covers = np.reshape([(turn.start_s <= t) & (t < turn.end_s) for turn in turns], (-1, len(t)))
    together = np.zeros((len(people), len(seats)))
    for turn, shares in zip(turns, covers / covers.sum(0).clip(1), strict=True):
        if turn.seat:
            together[:, seats.index(turn.seat)] += np.bincount(who, shares, len(people))
    right = together[linear_sum_assignment(together, maximize=True)].sum() / len(t)
    return Credit(float(right), float(1 - covers.any(0).mean()), len(seats), len(turns))


def shown(spells: Sequence[Spell], label: str, updates: Sequence[Update], centre_m: Floats | None = None) -> Floats:
    """For each update in the spells of that label, whether anyone is listed; with `centre_m`, on their bearing."""
    return np.array(
        [
            _is_on_bearing(spell, update, centre_m) if centre_m is not None else bool(update.talkers)
            for spell in spells
            if spell.label == label
            for update in updates
            if spell.start_s < update.t <= spell.end_s
        ]
    )


def _is_on_bearing(spell: Spell, update: Update, centre_m: Floats) -> bool:
    return bool((angle_deg(spell.mouth_m - centre_m, points_of(update.talkers) - centre_m) <= FOUND_WITHIN_DEG).any())


def zones_round(spells: Sequence[Spell]) -> list[Zone]:
    """A square round each, under its label."""
    corners_m = ZONE_M / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return [Zone(name=spell.label, corners=(spell.mouth_m[:2] + corners_m).tolist()) for spell in spells]


def answer_s(spell: Spell, updates: Sequence[Update]) -> float:
    """From its start until `latest` names its zone, which it must still do at its end. Else infinite."""
    named_s = math.inf
    for update in (update for update in updates if spell.start_s < update.t <= spell.end_s):
        is_named = update.latest is not None and update.latest.zones == (spell.label,)
        named_s = min(named_s, update.t - spell.start_s) if is_named else math.inf
    return named_s
