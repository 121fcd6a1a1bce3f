"""Lived-in rooms. The defaults are the benchmark's homes; training draws from wider ranges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import Floats
from tetraloc.geometry import Array, Geometry, rotation_matrix, unit
from tetraloc.geometry.floor_plan import FloorPlan
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc_train.simulate.furniture import Furniture, Table
from tetraloc_train.simulate.rooms import TrueRoom, reflection_of, sabine_absorption
from tetraloc_train.simulate.scenes import NoPlaceError, Source, TrueScene

MOUNTS = ("table", "shelf", "ceiling")
MOUTHS_M = (1.05, 1.75)
Span = tuple[float, float]


@dataclass(frozen=True)
class HomeStyle:
    """Spans are drawn uniformly; errors are standard deviations."""

    smallest_m: tuple[float, float, float] = (3.5, 3.0, 2.3)
    largest_m: tuple[float, float, float] = (8.0, 6.0, 3.2)
    rt60_s: Span = (0.25, 0.7)
    mounts: tuple[str, ...] = MOUNTS  # also "stand" (anywhere, in the open) and "wall"
    shapes: tuple[str, ...] = ("box",)  # also "L", "sloped" and "open" (one surface is missing)
    types_corners: bool = False  # of an L, and not the box round it
    blocked: float = 1 / 3
    blocked_ceiling: float = 0.0
    displaced_m: float = 0.015
    scattering: float = 0.05
    scatterers: int = 12
    table_radius_m: Span = (0.3, 0.7)
    tape_error_m: float = 0.015
    tilt_error_deg: float = 1.0
    heading_error_deg: float = 1.5
    microphone_error_m: float = 0.001
    gain_error_db: float = 0.7
    celsius: Span = (17, 26)


HOMES = HomeStyle()


def home_scene(rng: Generator, style: HomeStyle = HOMES, microphones_m: Floats = TETRAHEDRON_M) -> TrueScene:
    """A random home with `microphones_m` mounted in it, at a random heading."""
    return install(rng, _room(rng, style), style, microphones_m)


def flat_on_a_shelf(rng: Generator) -> TrueScene:
    """A level ReSpeaker at about the height of mouths, so that people speak from above it and from below."""
    scene = home_scene(rng, replace(HOMES, mounts=("shelf",)), PRESETS["respeaker-usb-v2"].microphones_m)
    return replace(scene, is_open_behind=True)


def install(
    rng: Generator, room: TrueRoom, style: HomeStyle = HOMES, microphones_m: Floats = TETRAHEDRON_M
) -> TrueScene:
    """Mount an array in `room`, furnish the room around it, and measure both as a user would."""
    mount = str(rng.choice(style.mounts))
    array = Array(microphones_m)
    is_flat, upright = array.is_flat, mount == "wall" and array.is_flat and not array.is_line
    turn = rotation_matrix(0, 90, 0) @ rotation_matrix(rng.uniform(0, 360), 0, 0)
    told_m: Floats = microphones_m @ (turn if upright else rotation_matrix(rng.uniform(0, 360), 0, 0)).T
    clearance_m = np.abs(told_m).max(0) + (rng.uniform(0.01, 0.04) if is_flat else rng.uniform(0.04, 0.25))
    centre_m = _mounting_point(rng, room, mount, clearance_m)
    if array.is_line:
        told_m = _along_nearest_wall(rng, array, room, centre_m)
    furniture = Furniture(
        style.blocked,
        style.displaced_m,
        rng.uniform(0, [*room.size_m[:2], 1.9], (style.scatterers, 3)) - centre_m,
        rng.uniform(0.03, 0.15, style.scatterers) * rng.choice([-1, 1], style.scatterers),
        Table(clearance_m[2], rng.uniform(*style.table_radius_m)) if mount == "table" else None,
        style.blocked_ceiling,
    )
    told_size_m = room.size_m + rng.normal(0, style.tape_error_m, 3)
    told_centre_m = (centre_m + rng.normal(0, style.tape_error_m, 3)).clip(0.01, told_size_m - 0.01)
    twist = rotation_matrix(*rng.normal(0, [style.heading_error_deg, *[style.tilt_error_deg / np.sqrt(2)] * 2]))
    told = Geometry.in_box(told_m, told_centre_m, told_size_m)
    if style.types_corners and room.notch_m is not None:
        typed = replace(room, size_m=told_size_m, notch_m=room.notch_m + rng.normal(0, style.tape_error_m, 2))
        told = replace(told, room=FloorPlan.of(typed.corners_m, told_size_m[2]))
    return TrueScene(
        room,
        centre_m,
        (told_m + rng.normal(0, style.microphone_error_m / np.sqrt(3), told_m.shape)) @ twist.T,
        told,
        furniture,
        twist,
        10 ** (rng.normal(0, style.gain_error_db, len(told_m)) / 20),
        331.3 * np.sqrt(1 + rng.uniform(*style.celsius) / 273.15),
    )


def refurnished(rng: Generator, scene: TrueScene) -> TrueScene:
    """The same room and array, with the furniture elsewhere, a door open in one wall, and 3 C more."""
    assert scene.furniture is not None
    scatterers_m = rng.uniform(0, [*scene.room.size_m[:2], 1.9], scene.furniture.scatterers_m.shape) - scene.centre_m
    reflection = scene.room.reflection * np.where(np.arange(6) == rng.integers(4), 0.5, 1)[:, None]
    return replace(
        scene,
        room=replace(scene.room, reflection=reflection),
        furniture=replace(scene.furniture, scatterers_m=scatterers_m),
        sound_m_s=scene.sound_m_s + 1.8,
    )


def talker(rng: Generator, scene: TrueScene) -> Source:
    """Someone seated or standing, facing any way."""
    return Source(scene.place(rng, MOUTHS_M, (0.5, np.inf), margin_m=0.3), any_facing(rng))


def talker_round_corner(rng: Generator, scene: TrueScene) -> Source:
    for _ in range(200):
        point_m = rng.uniform([0, 0, MOUTHS_M[0]], [*scene.room.size_m[:2], MOUTHS_M[1]])
        if scene.room.holds(point_m, 0.3) and scene.is_round_corner(point_m):
            return Source(point_m, any_facing(rng))
    raise NoPlaceError


def any_facing(rng: Generator) -> Floats:
    heading = rng.uniform(0, 2 * np.pi)
    return unit([np.cos(heading), np.sin(heading), rng.normal(0, 0.15)])


def _along_nearest_wall(rng: Generator, line: Array, room: TrueRoom, centre_m: Floats) -> Floats:
    nearest = np.minimum(centre_m, room.size_m - centre_m)[:2].argmin()
    heading_deg = 90 * (nearest == 0) + 180 * rng.integers(2) + rng.normal(0, 4)
    return line.offsets_m @ line.axes.T * [1, 0, 0] @ rotation_matrix(heading_deg, 0, 0).T


def _room(rng: Generator, style: HomeStyle) -> TrueRoom:
    size_m = rng.uniform(style.smallest_m, style.largest_m)
    unequal = rng.uniform(0.4, 1.6, (6, 1))
    treble = rng.uniform(1.05, 1.35, (6, 1)) ** np.array([-1, 0, 1, 2])
    absorption = sabine_absorption(size_m, rng.uniform(*style.rt60_s)) * unequal * treble
    shape = rng.choice(style.shapes)
    if shape == "open":
        absorption[rng.choice([0, 1, 2, 3, 5])] = 1
    room = TrueRoom(size_m, reflection_of(absorption), 8, style.scattering)
    # Other shapes than a box cost pyroomacoustics much more for each bounce, so their tail starts sooner.
    if shape == "L":
        return replace(room, order=4, notch_m=size_m[:2] * rng.uniform(0.45, 0.75, 2))
    if shape == "sloped":
        return replace(room, order=4, eaves_m=max(1.5, size_m[2] - rng.uniform(0.4, 1.2)))
    return room


def _mounting_point(rng: Generator, room: TrueRoom, mount: str, clearance_m: Floats) -> Floats:
    while True:
        point_m = rng.uniform([0.6, 0.6, 0.5], room.size_m - [0.6, 0.6, 0.4])
        if mount == "table":
            point_m[2] = rng.uniform(0.7, 0.78) + clearance_m[2]
        elif mount == "ceiling":
            point_m[2] = room.ceiling_m(point_m[0]) - clearance_m[2]
        elif mount in ("shelf", "wall"):
            axis, gap_m = (rng.integers(2), rng.uniform(0.15, 0.4)) if mount == "shelf" else (0, clearance_m[0])
            point_m[axis] = rng.choice([gap_m, room.size_m[axis] - gap_m])
            point_m[2] = rng.uniform(0.9, 1.9)
        by_notch = room.notch_m is not None and (point_m[:2] > room.notch_m - 0.2).all()
        if room.holds(point_m, 0.005) and not by_notch:
            return point_m
