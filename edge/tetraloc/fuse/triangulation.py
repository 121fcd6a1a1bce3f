"""Where the bearings of several arrays cross."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry.vectors import ray_axes

TAPE_ERROR_M = 0.03  # of an array's position
SIGMAS_IN_RADIUS = 1.65  # when nearly all the error lies along one axis
# Student's t on each axis: a node that picked the wrong echo is sure and wrong, and must not drag the rest along.
DEGREES_OF_FREEDOM = 3
REWEIGHTINGS = 5
# In deciding who is who, a bearing may be off by this many spreads and a distance by this share of itself.
LOOSE_BEARING = 1.5
LOOSE_DISTANCE = 0.3


@dataclass(frozen=True, eq=False)
class Bearing:
    """One node's report of one talker."""

    node: str
    id: int
    origin_m: Floats  # the node's array
    point_m: Floats
    radius_m: float
    spread_deg: tuple[float, float]
    speaking: bool
    seat: int | None = None  # by the node's own numbers
    turn_s: float = 0.0

    @cached_property
    def axes(self) -> Floats:
        return ray_axes(self.point_m - self.origin_m)

    @cached_property
    def distance_m(self) -> float:
        return math.dist(self.point_m, self.origin_m)

    @cached_property
    def along_m(self) -> float:
        """The standard deviation of the distance: what the bearing's spread leaves of the radius."""
        across_m = self.distance_m * math.radians(math.hypot(*self.spread_deg))
        whole_m = self.radius_m / SIGMAS_IN_RADIUS
        return math.sqrt(max(whole_m**2 - across_m**2, whole_m**2 / 4, TAPE_ERROR_M**2))

    @cached_property
    def loose_covariance(self) -> Floats:
        along_m = max(self.radius_m, LOOSE_DISTANCE * self.distance_m, TAPE_ERROR_M)
        across_m = LOOSE_BEARING * np.hypot(np.radians(self.spread_deg) * (self.distance_m + along_m), TAPE_ERROR_M)
        return self.axes.T * np.square([along_m, *across_m]) @ self.axes


def triangulate(bearings: Sequence[Bearing], start_m: Floats) -> tuple[Floats, Floats]:
    """The likeliest point and its covariance, by reweighted least squares from `start_m`."""
    axes = np.concatenate([bearing.axes for bearing in bearings])  # (3n, 3)
    reported_m = np.concatenate([bearing.axes @ bearing.point_m for bearing in bearings])
    origins_m = np.array([bearing.origin_m for bearing in bearings])
    along_m = np.array([[bearing.along_m] for bearing in bearings])
    spread_rad = np.radians([bearing.spread_deg for bearing in bearings])
    point_m = start_m
    for _ in range(REWEIGHTINGS):
        across_m = np.hypot(spread_rad * np.linalg.norm(point_m - origins_m, axis=1, keepdims=True), TAPE_ERROR_M)
        variance = np.hstack([along_m, across_m]).ravel() ** 2
        weight = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM * variance + (axes @ point_m - reported_m) ** 2)
        covariance = np.linalg.inv(axes.T * weight @ axes)
        point_m = covariance @ (axes.T @ (weight * reported_m))
    return point_m, covariance
