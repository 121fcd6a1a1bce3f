"""The talkers that several arrays report, as one list."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tetraloc.acoustics import Floats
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
ONLY_ONE_SPEAKS = 2.0
HANDOVER_M = 0.7  # a talker who is new to every node keeps the id of one who just ended this near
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
        self._last_m: dict[int | None, Floats] = {}

    def update(self, t: float, reports: Sequence[Sequence[Bearing]]) -> Update:
        """Once a hop, with the newest report of each node that is listening, be it empty."""
        witnesses = min(math.ceil(len(reports) / NODES_PER_WITNESS), MOST_WITNESSES)
        groups = [group for group in self._group(reports) if len(group.bearings) >= witnesses]
        self._name(groups)
        sightings = [self._sight(group) for group in groups]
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
                cost += ONLY_ONE_SPEAKS * (bearing.speaking != group.bearings[0].speaking)
                cost -= TOGETHER_BEFORE * (key in group.formerly)
                if cost < SAME_TALKER_COST:
                    choices.append((cost, group))
            options.append([*sorted(choices, key=lambda choice: choice[0])[: len(report)], (SAME_TALKER_COST, None)])
        ways = (way for way in itertools.product(*options) if _distinct([group for _, group in way if group]))
        return [group for _, group in min(ways, key=lambda way: sum(cost for cost, _ in way))]

    def _name(self, groups: list[_Group]) -> None:
        """A group takes the key that most of its bearings had; of two that meet, the older lives on."""
        free = dict(self._last_m)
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
            if groups[index].key is None and key in free:
                groups[index].key = key
                del free[key]
        for group in groups:
            group.key = next(self._keys) if group.key is None else group.key
        self._key_of = {(b.node, b.id): group.key for group in groups for b in group.bearings}
        self._last_m = {group.key: group.point_m for group in groups}

    def _sight(self, group: _Group) -> Sighting:
        point_m, covariance = triangulate(group.bearings, group.point_m)
        covariance = covariance + TAPE_ERROR_M**2 / 3 * np.eye(3)
        alone = len(group.bearings) == 1
        radius_m = group.bearings[0].radius_m if alone else RADIUS_PER_SIGMA * math.sqrt(covariance.trace())
        if self._room_m is not None:
            point_m = point_m.clip(0, self._room_m)
        position = Place.at(point_m, self._viewpoint_m, radius_m)
        across = ray_axes(point_m - self._viewpoint_m)[1:]
        sideways, upwards = np.degrees(np.arctan2(np.sqrt((across @ covariance * across).sum(1)), position.distance_m))
        return Sighting(
            group.key,
            position,
            (float(sideways), float(upwards)),
            2 * sum(bearing.speaking for bearing in group.bearings) >= len(group.bearings),
            lambda: point_m + standard_cloud() @ np.linalg.cholesky(covariance).T,
        )

    def _is_ignored(self, sighting: Sighting) -> bool:
        return self._ignored is not None and self._ignored.hold(sighting.cloud()).any(1).mean() > IGNORED_PROBABILITY


def _distinct(groups: list[_Group]) -> bool:
    return len(set(groups)) == len(groups)
