"""The turn and shift that take one array's axes to another's, from talkers whom both have placed.

A bearing is sharp across its line of sight and vague along it. So each pair's rays are made to meet, and the distances,
any of which may be far off, only set the scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.fuse.triangulation import DEGREES_OF_FREEDOM, TAPE_ERROR_M, Bearing
from tetraloc.geometry.installation import Pose

Pair = tuple[Bearing, Bearing]  # of one talker: in the axes that are known, and in the node's own

STEPS, TRIPLES = 10, 8
AS_GOOD_NATS = 3.0
UNUSUAL_NATS = 2.5  # against axes that are mirrored, and again against those that are not upright
SHARED_SCALE = 0.5  # of the better distances' own error: what they all have in common, which no number of them averages
_AROUND_M = np.array([[1.5, 0, 0.3], [-1.5, 0, 0.3], [0, 1.5, -0.3], [0, -1.5, -0.3]])  # where else people may talk


@dataclass(frozen=True, eq=False)
class Registration:
    pose: Pose  # of the node's own axes in the known ones. It may mirror them, as a flat array's can be
    doubt_m: float  # the standard deviation of where it puts a talker
    misfits: Floats  # of each pair, in nats


def register(pairs: Sequence[Pair], weights: Floats) -> Registration:
    """From many starts. The doubt covers any other pose that fits as well."""
    known, own = (_Rays.of(side) for side in zip(*pairs, strict=True))
    rotations, centres_m = _starts(known.points_m, own.points_m)
    middle_m = known.points_m.mean(0)
    usual = np.hstack([known.variances, own.variances])
    variances = np.tile(usual, (len(rotations), 1, 1))
    for _ in range(STEPS):
        moved_m = own.points_m @ rotations.transpose(0, 2, 1) + centres_m[:, None]
        own_axes = own.axes @ rotations.transpose(0, 2, 1)[:, None]
        axes = np.concatenate([np.broadcast_to(known.axes, own_axes.shape), own_axes], 2)  # (starts, pairs, 6, 3)
        precision = np.linalg.inv(axes.transpose(0, 1, 3, 2) * variances[:, :, None] @ axes)
        pull = precision @ (known.points_m - moved_m)[..., None]
        off_m = variances * (axes @ pull)[..., 0]  # of each ray from where the two meet, along each of its axes
        met_m = moved_m + np.einsum("spk,spka->spa", off_m[..., 3:], own_axes)
        slopes = _slopes(met_m - middle_m)
        weighed = slopes.transpose(0, 1, 3, 2) * weights[:, None, None]
        covariance = np.linalg.inv((weighed @ precision @ slopes).sum(1) + 1e-3 * np.eye(6))
        step = (covariance @ (weighed @ pull).sum(1))[..., 0]
        left, _, right = np.linalg.svd(np.eye(3) + _crossing(step[:, :3]))
        rotations = left @ right @ rotations
        centres_m = np.einsum("sab,sb->sa", left @ right, centres_m - middle_m) + middle_m + step[:, 3:]
        variances = (DEGREES_OF_FREEDOM * usual + off_m**2) / (DEGREES_OF_FREEDOM + 1)  # Student's t
    misfits = (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(off_m**2 / usual / DEGREES_OF_FREEDOM).sum(2)
    costs = misfits @ weights
    # People's mouths lie near one plane, and the mirror image in that fits nearly as well.
    costs += UNUSUAL_NATS * ((np.linalg.det(rotations) < 0) + 1.0 * (rotations[:, 2, 2] < 0.9))
    best = costs.argmin()
    pose = Pose(rotations[best], centres_m[best])
    probes_m, slopes = (middle_m + _AROUND_M - pose.centre_m) @ pose.rotation, _slopes(_AROUND_M)
    others_m = (probes_m @ rotations.transpose(0, 2, 1) + centres_m[:, None])[costs < costs[best] + AS_GOOD_NATS]
    rival = ((others_m - pose.of(probes_m)) ** 2).sum(2).mean(1).max() / 4
    fitted = np.einsum("pai,ij,paj->", slopes, covariance[best], slopes) / len(slopes)
    scale = SHARED_SCALE * np.quantile(np.minimum(known.range_errors, own.range_errors), 0.25)
    apart_m = math.dist(pose.of(pairs[-1][1].origin_m), pairs[-1][0].origin_m)
    return Registration(pose, math.sqrt(fitted + rival + (scale * apart_m) ** 2), misfits[best])


@dataclass(frozen=True, eq=False)
class _Rays:
    points_m: Floats  # (n, 3)
    axes: Floats  # (n, 3, 3)
    variances: Floats  # (n, 3), along those
    range_errors: Floats  # (n,), as shares of the distances

    @classmethod
    def of(cls, bearings: Sequence[Bearing]) -> "_Rays":
        along_m, distances_m = np.array([(each.along_m, max(each.distance_m, TAPE_ERROR_M)) for each in bearings]).T
        across_m = np.hypot(np.radians([each.spread_deg for each in bearings]) * distances_m[:, None], TAPE_ERROR_M)
        points_m, axes = np.array([each.point_m for each in bearings]), np.array([each.axes for each in bearings])
        return cls(points_m, axes, np.column_stack([along_m, across_m]) ** 2, along_m / distances_m)


def _starts(known_m: Floats, own_m: Floats) -> tuple[Floats, Floats]:
    """By Kabsch's method on all the points and on some triples, each also mirrored. -> (starts, 3, 3), (starts, 3)."""
    rng, shares = np.random.default_rng(0), np.full((1 + TRIPLES, len(known_m)), 1e-3)
    for row in shares[1:]:
        row[rng.permutation(len(row))[:3]] = 1
    shares = np.tile(shares / shares.sum(1, keepdims=True), (2, 1))
    known_middles_m, own_middles_m = shares @ known_m, shares @ own_m
    spans = np.einsum("sp,spa,spb->sab", shares, known_m - known_middles_m[:, None], own_m - own_middles_m[:, None])
    left, _, right = np.linalg.svd(spans)
    left[len(left) // 2 :, :, 2] *= -1
    return left @ right, known_middles_m - np.einsum("sab,sb->sa", left @ right, own_middles_m)


def _crossing(vectors: Floats) -> Floats:
    """The matrices that take the cross product with each. (..., 3) -> (..., 3, 3)."""
    return np.cross(np.eye(3), vectors[..., None, :])


def _slopes(offsets_m: Floats) -> Floats:
    """How points move with a small turn about the origin and a shift. (..., 3) -> (..., 3, 6)."""
    return np.concatenate([-_crossing(offsets_m), np.broadcast_to(np.eye(3), (*offsets_m.shape, 3))], -1)
