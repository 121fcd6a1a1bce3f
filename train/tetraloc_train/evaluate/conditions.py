"""The benchmark's simulated rows."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import Floats
from tetraloc.geometry import Array, Geometry, angle_deg, unit
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc_train.simulate import homes, paper
from tetraloc_train.simulate.conversations import SNR_DB
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.homes import HOMES, HomeStyle
from tetraloc_train.simulate.paper import Setting
from tetraloc_train.simulate.scenes import NoPlaceError, Source, TrueScene
from tetraloc_train.simulate.windows import active_speech, heard

EXACT_ORDER = 30
Talker = Callable[[Generator, TrueScene], Source]


@dataclass(frozen=True)
class Trial:
    window: Floats
    told: Geometry
    truth_m: Floats  # in the frame that positions are reported in
    direction: Floats  # from the array's true centre
    group: str = ""
    facing_deg: float = 0.0  # how far the talker is turned from the array


@dataclass(frozen=True)
class Condition:
    name: str
    draw: Callable[[Generator, Corpus], Trial]
    target_m: float | None = None
    paper_m: float | None = None
    seeded_as: str | None = None  # another row's name, to have the same rooms and talkers

    def trials(self, corpus: Corpus, count: int, split: int) -> list[Trial]:
        """`split` keeps the seeds of training (0), tuning (1) and the benchmark (2) apart."""
        row = zlib.crc32((self.seeded_as or self.name).encode())
        return [self.draw(np.random.default_rng([split, row, index]), corpus) for index in range(count)]


def _paper_trial(setting: Setting, rng: Generator, corpus: Corpus) -> Trial:
    window, offset_m = setting.draw(rng, corpus)
    told = paper.told(setting.size_m)
    return Trial(window, told, told.centre_m + offset_m, offset_m)


def _home_trial(style: HomeStyle, microphones_m: Floats, talker: Talker, rng: Generator, corpus: Corpus) -> Trial:
    while True:
        mount = str(rng.choice(style.mounts))
        scene = homes.home_scene(rng, replace(style, mounts=(mount,)), microphones_m)
        try:
            source = talker(rng, scene)
        except NoPlaceError:
            continue
        response = scene.response(rng, source)
        window = heard(rng, active_speech(rng, corpus, response.shape[1]), response, rng.uniform(*SNR_DB))
        offset_m = source.position_m - scene.centre_m
        return Trial(window, scene.told, source.position_m, offset_m, mount, float(angle_deg(source.facing, -offset_m)))


def _facing_from_afar(rng: Generator, scene: TrueScene) -> Source:
    position_m = scene.place(rng, homes.MOUTHS_M, (3, 8), margin_m=0.3)
    return Source(position_m, unit(scene.centre_m - position_m))


def _some_of(condition: Condition, microphones: list[int], rng: Generator, corpus: Corpus) -> Trial:
    trial = condition.draw(rng, corpus)
    told = replace(trial.told, array=Array(trial.told.microphones_m[microphones]))
    return replace(trial, window=trial.window[:, microphones], told=told)


def paper_condition(setting: Setting, target_m: float | None = None, paper_m: float | None = None) -> Condition:
    return Condition(setting.name, partial(_paper_trial, setting), target_m, paper_m)


def _paper(size_m: tuple, rt60_s: float, snr_db: float, paper_m: float, reach_m: tuple = (0.3, np.inf)) -> Condition:
    setting = Setting(size_m, rt60_s, snr_db, reach_m, EXACT_ORDER)
    return paper_condition(setting, paper_m / (2 if snr_db <= 0 else 4 if snr_db < 20 else 10), paper_m)


def _home(
    name: str, style: HomeStyle, microphones_m: Floats = TETRAHEDRON_M, talker: Talker = homes.talker
) -> Condition:
    return Condition(name, partial(_home_trial, style, microphones_m, talker))


_SMALL, _MEDIUM, _LARGE = paper.ROOMS_M
PAPER_ROWS = [
    *(
        _paper(_SMALL, 0.4, snr, m)
        for snr, m in zip(range(0, 60, 10), (0.52, 0.48, 0.45, 0.43, 0.38, 0.39), strict=True)
    ),
    *(_paper(_SMALL, rt60, 50, m) for rt60, m in {0.5: 0.45, 0.6: 0.39, 0.7: 0.48, 0.8: 0.52, 0.9: 0.54}.items()),
    _paper(_MEDIUM, 0.4, 50, 0.51),
    _paper(_LARGE, 0.4, 50, 0.63),
    _paper((6, 7, 4), 0.1, 16, 0.43, (1, 5)),
    _paper((8, 9, 4), 0.8, 40, 0.53, (1, 5)),
    paper_condition(Setting(_SMALL, 0.4, 50, order=None), 0.39 / 10, 0.39),
]
HOME_ROW = replace(_home("Homes", HOMES), target_m=0.22)
_FLAT_M = PRESETS["respeaker-usb-v2"].microphones_m
_RING_M, _BY_A_WALL = PRESETS["respeaker-6mic-hat"].microphones_m, replace(HOMES, mounts=("shelf",))
LINE_ROWS = [
    _home("Homes, a line of four by a wall, 23 cm long", _BY_A_WALL, PRESETS["kinect"].microphones_m),
    _home("Homes, a line of four by a wall, 6 cm long", _BY_A_WALL, PRESETS["ps3-eye"].microphones_m),
]
RING_ROW = _home("Homes, a ring of six, 9 cm wide", HOMES, _RING_M)
WITH_CORNERS = replace(HOMES, shapes=("L",), types_corners=True)
CORNER_ROWS = [
    replace(_home("Homes, L-shaped, given the corners", WITH_CORNERS), target_m=0.25),
    _home("Homes, L-shaped, given the corners, out of sight", WITH_CORNERS, talker=homes.talker_round_corner),
]
_DRY = replace(HOMES, smallest_m=(7, 5, 2.6), largest_m=(12, 9, 4), rt60_s=(0.2, 0.4), mounts=("stand",))
DRY_ROW = _home("Large, dry rooms, far talkers", _DRY, TETRAHEDRON_M * 1.8, _facing_from_afar)
AWKWARD_ROWS = [
    _home("Homes, 10 cm tape error", replace(HOMES, tape_error_m=0.1)),
    _home("Homes, L-shaped", replace(HOMES, shapes=("L",))),
    *CORNER_ROWS,
    _home("Homes, sloped ceiling", replace(HOMES, shapes=("sloped",))),
    replace(_home("Homes, flat array on a table", replace(HOMES, mounts=("table",)), _FLAT_M), target_m=0.25),
    replace(_home("Homes, flat array under the ceiling", replace(HOMES, mounts=("ceiling",)), _FLAT_M), target_m=0.25),
    RING_ROW,
    Condition("Homes, four of that ring", partial(_some_of, RING_ROW, [0, 2, 3, 5]), seeded_as=RING_ROW.name),
    _home("Homes, a ring of eight, 10 cm wide", HOMES, PRESETS["matrix-creator"].microphones_m),
    _home("Homes, a tetrahedron of 29 cm", HOMES, TETRAHEDRON_M * 2.9),
    DRY_ROW,
    *(replace(row, target_m=0.7) for row in LINE_ROWS),
]
