"""Directions, angles and rotations."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tetraloc.acoustics import Floats

Vector = Sequence[float]  # on three numbers, plain floats are several times faster than numpy


def rotation_matrix(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    """Array axes to room axes: about z, then the new y, then the new x. Apply as `points @ matrix.T`."""
    angles = np.radians([yaw_deg, pitch_deg, roll_deg])
    (cz, cy, cx), (sz, sy, sx) = np.cos(angles), np.sin(angles)
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    return about_z @ about_y @ about_x


def angles_deg(rotation: Floats) -> list[float]:
    """The yaw, pitch and roll that `rotation_matrix` makes it from."""
    yaw = np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0]))
    rest = rotation_matrix(-yaw, 0, 0) @ rotation
    return [float(yaw), *np.degrees(np.arctan2([-rest[2, 0], -rest[1, 2]], [rest[0, 0], rest[1, 1]])).tolist()]


def unit(vectors: ArrayLike) -> Floats:
    """(..., 3) scaled to length 1."""
    vectors = np.asarray(vectors, float)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def angle_deg(a: ArrayLike, b: ArrayLike) -> Floats:
    """The angle between vectors of any length. (..., 3) -> (...)."""
    return np.degrees(np.arccos(np.clip((unit(a) * unit(b)).sum(-1), -1, 1)))


def apart_deg(a: Vector, b: Vector) -> float:
    """As `angle_deg`, quickly, for two unit vectors."""
    return math.degrees(2 * math.asin(min(math.dist(a, b) / 2, 1.0)))


def tangents(direction: Floats) -> tuple[Floats, Floats]:
    """The unit vectors along which azimuth and elevation grow at a direction."""
    x, y, z = direction.tolist()
    level = max(math.hypot(x, y), 1e-9)
    return np.array([-y / level, x / level, 0]), np.array([-x * z / level, -y * z / level, level])


def ray_axes(direction: Floats) -> Floats:
    """Unit rows: along `direction`, level to its left, and above it. (3,) -> (3, 3)."""
    x, y, z = direction.tolist()
    azimuth, elevation = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    ca, sa, ce, se = math.cos(azimuth), math.sin(azimuth), math.cos(elevation), math.sin(elevation)
    return np.array([[ce * ca, ce * sa, se], [-sa, ca, 0.0], [-se * ca, -se * sa, ce]])


def fibonacci_sphere(count: int) -> Floats:
    """Evenly spread unit vectors. -> (count, 3), float32."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z], 1).astype("float32")


def turn_deg(a: Floats, b: Floats) -> float:
    """Between two rotation matrices. Infinite if only one of them mirrors."""
    turn = a @ b.T
    return math.degrees(math.acos(min(max((turn.trace() - 1) / 2, -1), 1))) if np.linalg.det(turn) > 0 else math.inf


def rounded(values: Floats, digits: int = 3) -> list[float]:
    """For JSON and TOML, with no negative zero."""
    return (values.astype(float).round(digits) + 0.0).tolist()
