"""The talkers that several arrays report, as one list."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.fuse.changes import Change, Changes
from tetraloc.fuse.node_seats import NodeSeats
from tetraloc.fuse.triangulation import TAPE_ERROR_M, Bearing, triangulate
from tetraloc.geometry.vectors import ray_axes
from tetraloc.geometry.zones import ZoneMap
from tetraloc.locate.evidence import Place
from tetraloc.settings import Zone
from tetraloc.track.cloud import standard_cloud
from tetraloc.track.events import Scene, Sighting
from tetraloc.track.updates import Update

# Costs of taking a bearing for a talker, in squared standard deviations.
SAME_TALKER_COST = 11.0  # 99% of a chi-square with three degrees of freedom
TOGETHER_BEFORE = 8.0  # off the cost, so that partners do not swap from update to update
ONLY_ONE_SPEAKS = 6.0
HANDOVER_M = 0.7  # a talker who is new to every node keeps the id of one who just ended this near
JUMP_SIGMAS = 1.0
CHANGE_S = 1.0  # within this, the nodes tell of the same change
LONGEST_LAG_S = 2.0  # of a node's news that a turn has begun
NODES_PER_WITNESS = 4  # every node is wrong now and then, so among many, one voice is not enough
MOST_WITNESSES = 4
RADIUS_PER_SIGMA = 1.9  # of the total standard deviation
IGNORED_PROBABILITY = 0.3


@dataclass(eq=False)
class _Group:
    """Bearings from different nodes that point at one talker."""

    bearings: list[Bearing]
    point_m: Floats
    covariance: Floats
    key: int | None = None
    formerly: set[int | None] = field(default_factory=set)  # the keys that its bearings had at the last update
    follows: int | None = None  # the key of the talker whom this new one was taken for

    def may_be(self, last: "_Group") -> bool:
        """Nobody crosses a table in one update, although a place that was in doubt may be put right."""
        doubt_m = math.sqrt(max(self.covariance.trace(), last.covariance.trace()))
        return math.dist(self.point_m, last.point_m) < HANDOVER_M + JUMP_SIGMAS * doubt_m

    def join(self, bearing: Bearing) -> None:
        gain = self.covariance @ np.linalg.inv(self.covariance + bearing.loose_covariance)
        self.point_m = self.point_m + gain @ (bearing.point_m - self.point_m)
        self.covariance = self.covariance - gain @ self.covariance
        self.bearings.append(bearing)


class Fuser:
    def __init__(self, zones: Sequence[Zone], viewpoint_m: Floats, room_m: Floats | None, first_id: int = 1) -> None:
        """Angles, distances and sectors are seen from `viewpoint_m`."""
        self.scene = Scene(zones, viewpoint_m, first_id)
        self._viewpoint_m, self._room_m = viewpoint_m, room_m
        ignored = [zone for zone in zones if zone.ignore is True]  # it has no audio to tell loudspeakers by
        self._ignored = ZoneMap(ignored, viewpoint_m) if ignored else None
        self._keys = itertools.count()
        self._key_of: dict[tuple[str, int], int | None] = {}
        self._last: dict[int | None, _Group] = {}
        self._changes = Changes()
        self._spoke_as: dict[tuple[str, int], int | None] = {}  # the key under which each node's talker last spoke
        self._began_s: dict[int | None, float] = {}  # each key's turn, if it took over from another
        self._relieved_s: dict[int | None, float] = {}  # when another took over from it

    def update(self, t: float, reports: Sequence[Sequence[Bearing]]) -> Update:
        """Once a hop, with the newest report of each node that is listening, be it empty."""
        witnesses = min(math.ceil(len(reports) / NODES_PER_WITNESS), MOST_WITNESSES)
        groups = [group for group in self._group(reports) if len(group.bearings) >= witnesses]
        for change in self._changes.find(t, reports):
            self._take_up(change, groups, t)
        self._name(groups, t)
        sightings = [self._sight(group, t) for group in groups]
        return self.scene.update(t, [sighting for sighting in sightings if not self._is_ignored(sighting)])

    def _group(self, reports: Sequence[Sequence[Bearing]]) -> list[_Group]:
        groups: list[_Group] = []
        for report in filter(None, reports):
            for bearing, group in zip(report, self._match(report, groups), strict=True):
                if group:
                    group.join(bearing)
                else:
                    groups.append(group := _Group([bearing], bearing.point_m, bearing.loose_covariance))
                group.formerly |= {self._key_of.get((bearing.node, bearing.id))} - {None}
        return groups

    def _match(self, report: Sequence[Bearing], groups: list[_Group]) -> list[_Group | None]:
        """The cheapest way to give each bearing of one node a group of its own, or none."""
        if not groups:
            return [None] * len(report)
        points_m, covariances = np.array([g.point_m for g in groups]), np.array([g.covariance for g in groups])
        options = []
        for bearing in report:
            apart_m = (points_m - bearing.point_m)[..., None]
            costs = (apart_m * np.linalg.solve(covariances + bearing.loose_covariance, apart_m)).sum((1, 2)).tolist()
            key = self._key_of.get((bearing.node, bearing.id))
            choices: list[tuple[float, _Group | None]] = []
            for cost, group in zip(costs, groups, strict=True):
                if bearing.speaking != group.bearings[0].speaking:  # one of them may have run on to the next talker
                    cost += ONLY_ONE_SPEAKS
                elif key in group.formerly:
                    cost -= TOGETHER_BEFORE
                if cost < SAME_TALKER_COST:
                    choices.append((cost, group))
            options.append([*sorted(choices, key=lambda choice: choice[0])[: len(report)], (SAME_TALKER_COST, None)])
        ways = (way for way in itertools.product(*options) if _distinct([group for _, group in way if group]))
        return [group for _, group in min(ways, key=lambda way: sum(cost for cost, _ in way))]

    def _take_up(self, change: Change, groups: list[_Group], t: float) -> None:
        """The old talker's turn is cut back to where the new one's began, unless they are one by now."""
        old, new = change
        key, began_s = self._spoke_as.get((old.node, old.id)), t - min(new.turn_s, LONGEST_LAG_S)
        group = next((group for group in groups if new in group.bearings), None)
        if group and key is not None and self._began_s.get(key, -math.inf) < began_s - CHANGE_S:
            self.scene.take_back(key, began_s)
            group.follows, self._relieved_s[key] = key, t

    def _name(self, groups: list[_Group], t: float) -> None:
        """A group takes the key that most of its bearings had; of two that meet, the older lives on."""
        free = {key: group.point_m for key, group in self._last.items()}
        claims = [
            (-votes, key, index)
            for index, group in enumerate(groups)
            for key, votes in Counter(self._key_of.get((b.node, b.id)) for b in group.bearings).items()
            if key is not None
        ]
        claims += [
            (0, key, index)
            for index, group in enumerate(groups)
            for key, point_m in free.items()
            if key is not None and math.dist(point_m, group.point_m) < HANDOVER_M
        ]
        for _, key, index in sorted(claims):
            group = groups[index]
            if group.key is None and key in free and key != group.follows and group.may_be(self._last[key]):
                group.key = key
                del free[key]
        for group in groups:
            group.key = next(self._keys) if group.key is None else group.key
            if group.follows is not None:
                self._began_s[group.key] = t - _lag_s(group.bearings)
        self._key_of = {(b.node, b.id): group.key for group in groups for b in group.bearings}
        self._last = {group.key: group for group in groups}
        self._spoke_as = {talker: key for talker, key in self._spoke_as.items() if key in self._last}
        self._spoke_as |= {(b.node, b.id): group.key for group in groups for b in group.bearings if b.speaking}
        for times_s in (self._began_s, self._relieved_s):
            for ended in times_s.keys() - self._last.keys():
                del times_s[ended]

    def _sight(self, group: _Group, t: float) -> Sighting:
        point_m, covariance = triangulate(group.bearings, group.point_m)
        covariance = covariance + TAPE_ERROR_M**2 / 3 * np.eye(3)
        alone = len(group.bearings) == 1
        radius_m = group.bearings[0].radius_m if alone else RADIUS_PER_SIGMA * math.sqrt(covariance.trace())
        if self._room_m is not None:
            point_m = point_m.clip(0, self._room_m)
        position = Place.at(point_m, self._viewpoint_m, radius_m)
        across = ray_axes(point_m - self._viewpoint_m)[1:]
        sideways, upwards = np.degrees(np.arctan2(np.sqrt((across @ covariance * across).sum(1)), position.distance_m))
        speaking = [bearing for bearing in group.bearings if bearing.speaking]
        is_relieved = t - self._relieved_s.get(group.key, -math.inf) < CHANGE_S
        return Sighting(
            group.key,
            position,
            (float(sideways), float(upwards)),
            2 * len(speaking) >= len(group.bearings) and not is_relieved,
            lambda: point_m + standard_cloud() @ np.linalg.cholesky(covariance).T,
            NodeSeats.of(speaking),
            any(bearing.seat for bearing in speaking),
            _lag_s(speaking),
        )

    def _is_ignored(self, sighting: Sighting) -> bool:
        return (
            self._ignored is not None
            and float(self._ignored.hold(sighting.cloud()).any(1).mean()) > IGNORED_PROBABILITY
        )


def _lag_s(bearings: Sequence[Bearing]) -> float:
    """For how long a turn that begins now has been going on."""
    told_s = [bearing.turn_s for bearing in bearings if bearing.speaking and bearing.turn_s]  # an older node does not
    return min(max(min(told_s, default=0.0) - HOP_S, 0.0), LONGEST_LAG_S)


def _distinct(groups: list[_Group]) -> bool:
    return len(set(groups)) == len(groups)
