"""Places a node that has no typed position, from the talkers that it hears together with a node that has a place."""

import math
from dataclasses import replace

import numpy as np

from tetraloc.fuse.association import SAME_TALKER_COST
from tetraloc.fuse.registration import Pair, Registration, register
from tetraloc.fuse.triangulation import SIGMAS_IN_RADIUS, Bearing
from tetraloc.geometry import angle_deg
from tetraloc.geometry.installation import Pose

SHORTEST_SPELL, LONGEST_SPELL = 8, 40  # messages, after which a talker is well placed, and gives a pair
SAME_PLACE_DEG = 10.0
PAIRS_AT_A_PLACE, MOST_PLACES = 3, 30  # the newest are kept, since nodes get better as they learn their rooms
FEWEST_PLACES, MOSTLY = 6, 0.6  # so many, and that share of all, must agree with a pose
FITTING_NATS, MOST_DOUBT_M = 3.5, 0.5
PAUSING_MISSES, FORGETTING_MISSES = 2, 4  # places in a row. One may be an echo that was taken for a talker


class Alignment:
    def __init__(self) -> None:
        self._places: list[list[Pair]] = []  # the most recently used last
        self._spell: list[Pair] = []
        self._found: Registration | None = None
        self._missed: list[list[Pair]] = []
        self.has_news = False

    @property
    def is_found(self) -> bool:
        return self._found is not None and len(self._missed) < PAUSING_MISSES

    def hear(self, known: Bearing, own: Bearing) -> None:
        """Each is the only talker who speaks for its node, at about the same time."""
        if self._spell and (len(self._spell) >= LONGEST_SPELL or not _is_same_spell(self._spell[0], (known, own))):
            if len(self._spell) >= SHORTEST_SPELL:
                self._keep(self._spell[-SHORTEST_SPELL // 2])  # the last may be the next talker's already
            self._spell = []
        self._spell.append((known, own))

    def placed(self, own: Bearing) -> Bearing:
        """In the known axes, and as much less sure as the pose is."""
        assert self._found is not None
        bearing, doubt_m = _moved(own, self._found.pose), self._found.doubt_m
        sideways, upwards = np.hypot(own.spread_deg, math.degrees(math.atan2(doubt_m / math.sqrt(3), own.distance_m)))
        radius_m = math.hypot(own.radius_m, SIGMAS_IN_RADIUS * doubt_m)
        return replace(bearing, radius_m=radius_m, spread_deg=(float(sideways), float(upwards)))

    def refit(self) -> None:
        """Some tens of milliseconds."""
        self.has_news = False
        if len(self._places) < FEWEST_PLACES:
            self._found = None
            return
        pairs = [pair for place in self._places for pair in place]
        weights = np.concatenate([np.full(len(place), 1 / len(place)) for place in self._places])
        found = register(pairs, weights)
        agreeing = weights @ (found.misfits < FITTING_NATS)
        is_borne_out = agreeing > max(FEWEST_PLACES - 0.5, MOSTLY * len(self._places))
        self._found = found if is_borne_out and found.doubt_m < MOST_DOUBT_M else None

    def _keep(self, pair: Pair) -> None:
        place = next((each for each in self._places if _is_same_place(each[-1], pair)), [])
        place[:] = [*place, pair][-PAIRS_AT_A_PLACE:]
        self._places = [*(each for each in self._places if each is not place), place][-MOST_PLACES:]
        if not self._found or _agree(pair[0], self.placed(pair[1])):
            self._missed = []
        elif not any(each is place for each in self._missed):
            self._missed.append(place)
        if len(self._missed) >= FORGETTING_MISSES:  # the node has other axes now
            self._places, self._missed, self._found = self._missed, [], None
        self.has_news = not self._missed


def _moved(own: Bearing, pose: Pose) -> Bearing:
    return replace(own, origin_m=pose.of(own.origin_m), point_m=pose.of(own.point_m))


def _agree(one: Bearing, other: Bearing) -> bool:
    apart_m = one.point_m - other.point_m
    return bool(apart_m @ np.linalg.solve(one.loose_covariance + other.loose_covariance, apart_m) < SAME_TALKER_COST)


def _is_same_place(one: Pair, other: Pair) -> bool:
    return all(
        a.node == b.node and angle_deg(a.axes[0], b.axes[0]) < SAME_PLACE_DEG for a, b in zip(one, other, strict=True)
    )


def _is_same_spell(one: Pair, other: Pair) -> bool:
    return all(a.id == b.id for a, b in zip(one, other, strict=True)) and _is_same_place(one, other)
