"""The rooms and arrays that the networks learn from: wider in every way than those that they are tested in."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tetraloc.geometry import unit
from tetraloc_train.simulate import arrays, homes, paper
from tetraloc_train.simulate.homes import HomeStyle
from tetraloc_train.simulate.scenes import NoPlaceError, Source, TrueScene

EMPTY_BOX_SHARE, ROUND_CORNER_SHARE = 0.22, 0.2
SHAPES = ("box",) * 15 + ("open", "L", "sloped") * 2
HALL_SHARE, HOUSED_SHARE = 0.22, 0.12  # of the other rooms
WALKER_SHARE = 0.12  # of the talkers who have space
BESIDE_M = (0.12, 0.5)


def random_scene(rng: Generator, sources: int, out_of_sight: bool = False) -> tuple[TrueScene, list[Source]]:
    """`out_of_sight` adds rooms with a talker round a corner, whose direction cannot be heard."""
    while True:
        try:
            if out_of_sight and rng.random() < ROUND_CORNER_SHARE:
                return _round_a_corner(rng, sources)
            return _empty_box(rng, sources) if rng.random() < EMPTY_BOX_SHARE else _lived_in(rng, sources)
        except NoPlaceError:
            continue


def _empty_box(rng: Generator, sources: int) -> tuple[TrueScene, list[Source]]:
    kind = rng.choice(["small", "paper", "any"], p=[0.4, 0.25, 0.35])
    size_m = {
        "small": np.array(paper.ROOMS_M[0]) * rng.uniform(0.9, 1.15, 3),
        "paper": np.array(paper.ROOMS_M[rng.integers(1, 3)]) * rng.uniform(0.9, 1.1, 3),
        "any": rng.uniform([3, 2, 2], [11, 11, 4.5]),
    }[str(kind)]
    scene = paper.paper_scene(size_m, rng.uniform(0.08, 1.0) if kind == "any" else rng.uniform(0.3, 0.95))
    if kind == "any" and rng.random() < 0.5:
        exact = HomeStyle(mounts=("stand",), blocked=0, displaced_m=0, scatterers=0, tape_error_m=0.003)
        scene = homes.install(rng, scene.room, exact, arrays.for_training(rng))
    return scene, [Source(scene.place(rng)) for _ in range(sources)]


def _round_a_corner(rng: Generator, sources: int) -> tuple[TrueScene, list[Source]]:
    scene, in_sight = _lived_in(rng, sources - 1, ("L",))
    return scene, [homes.talker_round_corner(rng, scene), *in_sight]


def _lived_in(rng: Generator, sources: int, shapes: tuple[str, ...] = SHAPES) -> tuple[TrueScene, list[Source]]:
    care = rng.lognormal(0, 0.5)  # someone who is sloppy with the tape is sloppy with the compass too
    style = HomeStyle(
        smallest_m=(2.8, 2.4, 2.1),
        largest_m=(8.5, 6.5, 3.3) if rng.random() < 0.7 else (12, 10, 4.5),
        rt60_s=(0.15, 0.9),
        mounts=("table",) * 3 + ("shelf", "ceiling", "stand") * 2 + ("stand", "wall"),
        shapes=shapes,
        types_corners=rng.random() < 0.8,
        blocked=rng.uniform(0, 0.6),
        blocked_ceiling=0.05,
        displaced_m=rng.uniform(0, 0.03),
        scattering=rng.uniform(0, 0.55) ** 2,
        scatterers=int(rng.integers(0, 30)),
        table_radius_m=(0.05, 0.9),
        tape_error_m=0.013 * care if rng.random() < 0.88 else rng.uniform(0.03, 0.12),
        tilt_error_deg=1.0 * care,
        heading_error_deg=1.4 * care,
        microphone_error_m=rng.uniform(0, 0.0025),
        gain_error_db=rng.uniform(0, 1.2) if rng.random() < 0.88 else rng.uniform(1, 5),
        celsius=(13, 32),
    )
    is_hall = rng.random() < HALL_SHARE
    if is_hall:  # large and dry, where a far talker sounds like a near one
        style = replace(style, smallest_m=(6, 4.5, 2.4), largest_m=(13, 10, 4.5), rt60_s=(0.12, 0.45))
    scene = homes.home_scene(rng, style, arrays.for_training(rng))
    if not scene.told.array.is_line and rng.random() < HOUSED_SHARE:
        scene = replace(scene, housing=rng.uniform(0.3, 1))
    return scene, [_speaker(rng, scene, is_hall) for _ in range(sources)]


def beside_array(rng: Generator, scene: TrueScene) -> Source:
    """Where a fan may be: on the same table or shelf."""
    while True:
        position_m = scene.centre_m + unit(rng.normal(size=3) * [1, 1, 0.25]) * rng.uniform(*BESIDE_M)
        clear_m = np.linalg.norm(position_m - scene.centre_m - scene.microphones_m, axis=1).min()
        if clear_m > 0.05 and scene.room.holds(position_m, 0.01):
            return Source(position_m)


def _speaker(rng: Generator, scene: TrueScene, is_hall: bool) -> Source:
    """Mostly adults; also children, people lying down and loudspeakers."""
    heights_m = (1.0, 1.8) if rng.random() < 0.85 else (0.12, 2.2)
    reach_m = (2.5, 8.5) if is_hall and rng.random() < 0.7 else (0.3, 9.0 if rng.random() < 0.8 else 2.5)
    position_m = scene.place(rng, heights_m, reach_m, margin_m=0.2)
    towards = scene.centre_m - position_m
    facing = towards / np.linalg.norm(towards) if rng.random() < 0.15 + 0.35 * is_hall else homes.any_facing(rng)
    has_space = np.linalg.norm(towards) > 0.8 and scene.room.holds(position_m, 0.5)
    speed_m_s = rng.uniform(0.3, 1.2) if has_space and rng.random() < WALKER_SHARE else 0.0
    return Source(position_m, facing * rng.triangular(0.3, 1, 1.3), speed_m_s)
