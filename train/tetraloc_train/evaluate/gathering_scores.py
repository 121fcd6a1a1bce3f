"""How a tracker's turns, seats and `latest` compare with who spoke when."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tetraloc.acoustics import Floats
from tetraloc.geometry import angle_deg
from tetraloc.settings import Zone
from tetraloc.track.updates import Talker, Update
from tetraloc_train.evaluate.tracking_scores import FOUND_WITHIN_DEG, SCORED_FROM_S, points_of
from tetraloc_train.simulate.gatherings import Spell

COLLAR_S = 0.25  # at each end of a stretch of speech, as is usual for diarization
STEP_S = 0.05
ZONE_M, MARGIN_M = 1.5, 0.4


class Credit(NamedTuple):
    right: float  # shares of the speech
    missed: float
    seats: int  # that were found
    turns: int


def credit(spells: Sequence[Spell], updates: Sequence[Update]) -> Credit:
    """Each true seat is paired with one that was found. Turns that overlap share their time, so a false one costs."""
    turns = [turn for update in updates for turn in update.turns]
    people, seats = sorted({spell.label for spell in spells}), sorted({turn.seat for turn in turns if turn.seat})
    times = [np.concatenate([np.arange(a + COLLAR_S, b - COLLAR_S, STEP_S) for a, b in each.voiced]) for each in spells]
    t, who = np.concatenate(times), np.repeat([people.index(each.label) for each in spells], list(map(len, times)))
    covers = np.reshape([(turn.start_s <= t) & (t < turn.end_s) for turn in turns], (-1, len(t)))
    together = np.zeros((len(people), len(seats)))
    for turn, shares in zip(turns, covers / covers.sum(0).clip(1), strict=True):
        if turn.seat:
            together[:, seats.index(turn.seat)] += np.bincount(who, shares, len(people))
    right = together[linear_sum_assignment(together, maximize=True)].sum() / len(t)
    return Credit(float(right), float(1 - covers.any(0).mean()), len(seats), len(turns))


def during(spells: Sequence[Spell], label: str, updates: Sequence[Update]) -> Iterator[tuple[Spell, int]]:
    """The index of each update that lies in a spell of that label."""
    for spell in (spell for spell in spells if spell.label == label):
        yield from ((spell, i) for i, update in enumerate(updates) if spell.start_s < update.t <= spell.end_s)


def shown(spells: Sequence[Spell], label: str, updates: Sequence[Update]) -> list[bool]:
    """For each update, whether anyone is listed."""
    return [bool(updates[index].talkers) for _, index in during(spells, label, updates)]


def tracked(spells: Sequence[Spell], label: str, updates: Sequence[Update], centre_m: Floats) -> list[bool]:
    """As streams are scored: from SCORED_FROM_S on, whether a talker is on the spell's bearing."""
    return [
        _has_on_bearing(updates[index].talkers, spell, centre_m)
        for spell, index in during(spells, label, updates)
        if updates[index].t >= spell.start_s + SCORED_FROM_S
    ]


def hidden(
    spells: Sequence[Spell], label: str, updates: Sequence[Update], unscreened: Sequence[Update], centre_m: Floats
) -> list[bool]:
    """For each update in which a tracker that hides nothing hears them speak, whether the other lacks them."""
    return [
        not _has_on_bearing(updates[index].talkers, spell, centre_m)
        for spell, index in during(spells, label, updates)
        if _has_on_bearing([talker for talker in unscreened[index].talkers if talker.speaking], spell, centre_m)
    ]


def _has_on_bearing(talkers: Sequence[Talker], spell: Spell, centre_m: Floats) -> bool:
    return bool((angle_deg(spell.mouth_m - centre_m, points_of(talkers) - centre_m) <= FOUND_WITHIN_DEG).any())


def zones_round(spells: Sequence[Spell]) -> list[Zone]:
    """A square round each, under its label."""
    corners_m = ZONE_M / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return [Zone(name=spell.label, corners=(spell.mouth_m[:2] + corners_m).tolist()) for spell in spells]


def zone_for_loudspeakers(places_m: Floats) -> Zone:
    (west, south), (east, north) = places_m[:, :2].min(0) - MARGIN_M, places_m[:, :2].max(0) + MARGIN_M
    corners = ((west, south), (east, south), (east, north), (west, north))
    return Zone(name="television", corners=corners, ignore="loudspeakers")


def first_hidden_s(updates: Sequence[Update]) -> float:
    """The end of the audio if nothing ever is."""
    return next((update.t for update in updates if update.hidden), updates[-1].t)


def answer_s(spell: Spell, updates: Sequence[Update]) -> float:
    """From its first sound until `latest` names its zone, which it must still do at its end. Else infinite."""
    named_s = math.inf
    onset_s = spell.voiced[0][0]
    for update in (update for update in updates if onset_s < update.t <= spell.end_s):
        is_named = update.latest is not None and update.latest.zones == (spell.label,)
        named_s = min(named_s, update.t - onset_s) if is_named else math.inf
    return named_s
