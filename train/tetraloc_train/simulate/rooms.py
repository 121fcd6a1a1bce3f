"""A room's surfaces: early echoes from pyroomacoustics, and a diffuse tail for the rest."""

import math
from dataclasses import dataclass

import numpy as np
import pyroomacoustics as pra
from numpy.random import Generator

from tetraloc.acoustics import RATE_HZ, SPEED_OF_SOUND_M_S, Floats
from tetraloc.geometry import unit
from tetraloc_train.simulate.paths import BANDS_HZ, Paths

MOST_ABSORPTION = 0.97  # Sabine's formula asks for more than 1 in a large, dead room
ROUND_CORNER = np.array([0.35, 0.18, 0.1, 0.06])  # per band: what bends round an edge falls by 3 dB an octave
TAIL_WAVES_PER_M = 28  # about ten a millisecond: enough to sound like noise


@dataclass(frozen=True)
class TrueRoom:
    size_m: Floats  # the box around it
    reflection: Floats  # (6, bands) in amplitude: walls at low x, high x, low y, high y, then floor and ceiling
    order: int = 10  # echoes are exact up to this many bounces
    scattering: float = 0.0  # the share of energy that each bounce hands to the tail
    notch_m: Floats | None = None  # an L shape lacks the corner beyond this x and y
    eaves_m: float | None = None  # a sloped ceiling falls to this height at high x

    @property
    def is_box(self) -> bool:
        return self.notch_m is None and self.eaves_m is None

    def holds(self, points_m: Floats, margin_m: float = 0.0) -> bool:
        """Whether it holds them all. (3,) or (n, 3)."""
        level_m, heights_m = points_m[..., :2], points_m[..., 2]
        if self.notch_m is not None and (level_m > self.notch_m - margin_m).all(-1).any():
            return False
        is_under_ceiling = (heights_m <= self.ceiling_m(points_m[..., 0]) - margin_m).all()
        return bool(is_under_ceiling and (points_m >= margin_m).all() and (level_m <= self.size_m[:2] - margin_m).all())

    @property
    def corners_m(self) -> Floats:
        x, y, _ = self.size_m
        far = [(x, y)] if self.notch_m is None else [(x, self.notch_m[1]), tuple(self.notch_m), (self.notch_m[0], y)]
        return np.array([(0, 0), (x, 0), *far, (0, y)])

    def ceiling_m(self, x_m: Floats | float) -> Floats:
        return np.asarray(np.interp(x_m, [0, self.size_m[0]], [self.size_m[2], self.eaves_m or self.size_m[2]]))


@dataclass(frozen=True)
class Images:
    """The direct sound, first, and its mirror images."""

    paths: Paths
    departure: Floats  # (n, 3): the direction in which each leaves the source
    only_ceiling: np.ndarray  # (n,): it touches nothing that furniture stands before


def sabine_absorption(size_m: Floats, rt60_s: float) -> float:
    x, y, z = size_m
    return float(24 * np.log(10) * x * y * z / (SPEED_OF_SOUND_M_S * 2 * (x * y + y * z + x * z) * rt60_s))


def reflection_of(absorption: Floats | float) -> Floats:
    return np.sqrt(1 - np.clip(absorption, 0.01, MOST_ABSORPTION)) * np.ones((6, len(BANDS_HZ)))


def images(room: TrueRoom, source_m: Floats, centre_m: Floats) -> Images:
    engine = pra.ShoeBox(room.size_m, fs=RATE_HZ, max_order=room.order) if room.is_box else _polyhedron(room)
    engine.sources.append(pra.SoundSource(source_m))
    engine.add_microphone(centre_m)
    engine.image_source_model()
    source = engine.sources[0]
    nearest_first = np.argsort(source.orders, kind="stable")
    image_m, bounces = source.images.T[nearest_first] - centre_m, source.orders[nearest_first]
    if is_hidden := not (bounces == 0).any():
        image_m, bounces = np.concatenate([_round_the_corner(room, source_m, centre_m), image_m]), np.r_[0, bounces]
    if room.is_box:
        steps = source.orders_xyz.T[nearest_first]
        hits = np.stack([np.abs(steps) - (steps > 0), np.abs(steps) - (steps < 0)], -1) + 1
        gain = np.exp((hits // 2).reshape(-1, 6) @ np.log(room.reflection))
        departure = unit(-image_m) * np.where(steps % 2, -1, 1)
    else:
        gain = room.reflection.mean(0) ** bounces[:, None]
        gain[0] *= ROUND_CORNER if is_hidden else 1
        # Exact for one bounce; for more it stands for any direction.
        normal = unit(image_m - (source_m - centre_m)) * (bounces > 0)[:, None]
        departure = unit(2 * normal * (image_m * normal).sum(1, keepdims=True) - image_m)
    if is_hidden and room.notch_m is not None:
        departure[0] = unit(np.append(room.notch_m - source_m[:2], 0))
    only_ceiling = (bounces == 1) & (image_m[:, 2] + centre_m[2] > source_m[2] + 0.01)
    return Images(Paths(image_m, gain * (1 - room.scattering) ** (bounces[:, None] / 2)), departure, only_ceiling)


def _round_the_corner(room: TrueRoom, source_m: Floats, centre_m: Floats) -> Floats:
    """Where a source that is out of sight seems to be, by the way over the notch's edge. -> (1, 3)."""
    assert room.notch_m is not None
    level_m = math.dist(source_m[:2], room.notch_m) + math.dist(room.notch_m, centre_m[:2])
    return np.append(unit(room.notch_m - centre_m[:2]) * level_m, source_m[2] - centre_m[2])[None]


def _polyhedron(room: TrueRoom) -> pra.Room:
    plan = room.corners_m
    floor = np.array([(a, b, 0) for a, b in plan])
    ceiling = np.array([(a, b, room.ceiling_m(a)) for a, b in plan])
    sides = [np.array([floor[i - 1], floor[i], ceiling[i], ceiling[i - 1]]) for i in range(len(plan))]
    walls = [pra.wall_factory(corners.T, [0.0], [0.0]) for corners in (floor[::-1], ceiling, *sides)]
    return pra.Room(walls, fs=RATE_HZ, max_order=room.order)


def tail(rng: Generator, room: TrueRoom, nearest_m: float, farthest_m: float, blocked: float = 0.0) -> Paths:
    """Random plane waves with the energy that `images` leaves out: later bounces, and what is scattered or blocked."""
    count = int(TAIL_WAVES_PER_M * (farthest_m - nearest_m))
    arrival, length_m = unit(rng.normal(size=(count, 3))), rng.uniform(nearest_m, farthest_m, (count, 1))
    # In an empty box a wave keeps its course, so the long axis rings longest. Scattering evens that out.
    course = 0.5 + (np.abs(arrival) - 0.5) * np.exp(-room.scattering * length_m / room.size_m.mean())
    hits = length_m * course / room.size_m
    bounces = hits.sum(1, keepdims=True)
    mirrored = (bounces < room.order + 0.5) * (1 - room.scattering) ** bounces * (1 - blocked)
    decay = np.exp(hits @ np.log(room.reflection[0::2] * room.reflection[1::2]) / 2)
    # One image lies in each room's volume of space, so the energy that arrives per metre of path is 4 pi / volume.
    amplitude = np.sqrt(4 * np.pi / room.size_m.prod() / TAIL_WAVES_PER_M * (1 - mirrored)) * length_m
    waves = Paths(arrival * length_m, decay * amplitude * rng.choice([-1, 1], (count, 1)))
    return waves[mirrored[:, 0] < 1]
