"""Minutes in a home with a record of who spoke when: a meeting, a television, someone in bed, a command."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry import angle_deg, rotation_matrix, unit
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.conversations import APART_DEG, ARRAYS_APART_M, NEAREST_M, Recording
from tetraloc_train.simulate.corpus import SILENT_BELOW, Corpus
from tetraloc_train.simulate.evenings import (
    STRAY_M,
    STRIDE_SAMPLES,
    TURN_DEG,
    Seat,
    add_voice,
    recorded,
    swaying,
    warmed,
)
from tetraloc_train.simulate.paths import Paths, convolve
from tetraloc_train.simulate.scenes import RESPONSE_SAMPLES, Source, TrueScene

SEATS, SEATS_APART_M, SEATED_M = (5, 7), 0.8, (1.1, 1.3)
TURN_S, GAP_S = (2.0, 7.0), (0.0, 0.8)
SHIFT_M, MEETING_NOISE_DB = (0.1, 0.1, 0.03), -8.0
PROGRAMME_S, PAUSE_S = (6.0, 20.0), (2.0, 5.0)
STEREO_APART_M, BACKGROUND_DB, PAN_DB = (0.6, 1.6), -12.0, 6.0
PANNED = (0.7, 0.15, 0.15)  # the shares of programmes whose speech is in the middle, and to each side
LEARNING_S, SCORED_S, VISIT_S, VISITS = 120.0, 30.0, 4.0, 3
NEXT_DAY_S = 5400.0  # of warming: 3 C
BED_M, TURN_DEG_PER_M = (0.6, 0.8), 500.0  # a head that strays by 1 cm turns by 5 degrees
COMMAND_S, ZONES_APART_M = 2.0, 2.2
PAUSE_FROM_S = 0.5
TAIL_AFTER_M = 0.7  # of path, after the direct sound: see `TrueScene.paths`
_SPARE_SAMPLES = 5 * STRIDE_SAMPLES  # for the sound of the last spell to die away


@dataclass(frozen=True)
class Spell:
    label: str  # who spoke, or what is scored
    start_s: float
    end_s: float
    mouth_m: Floats
    voiced: tuple[tuple[float, float], ...] = ()  # the start and end of each stretch between its pauses


@dataclass(frozen=True)
class Gathering:
    recordings: tuple[Recording, ...]  # one for each array
    spells: tuple[Spell, ...]
    loudspeakers_m: Floats = field(default_factory=lambda: np.empty((0, 3)))


class _Mix:
    """What some arrays in one room hear. The audio is kept a stride ahead of the clock, for `add_voice`."""

    def __init__(self, rng: Generator, corpus: Corpus, scenes: Sequence[TrueScene], longest_s: float) -> None:
        self._rng, self._corpus, self._scenes = rng, corpus, scenes
        samples = round(longest_s * RATE_HZ) + _SPARE_SAMPLES
        self._heard = [np.zeros((samples, len(scene.microphones_m)), np.float32) for scene in scenes]
        self._spells: list[Spell] = []
        self.warmer_s = 0.0

    def speech(self, seconds: float) -> Floats:
        return sounds.running_speech(self._rng, self._corpus, round(seconds * RATE_HZ))

    def say(
        self,
        label: str,
        seat: Seat,
        start_s: float,
        seconds: float,
        gain: float = 1.0,
        stray_m: float | None = None,
        shift_m: ArrayLike = 0.0,
    ) -> None:
        """A person, whose head strays as usual unless `stray_m` is given."""
        voice, count = gain * self.speech(seconds), math.ceil(seconds * RATE_HZ / STRIDE_SAMPLES) + 1
        sway = (STRAY_M, TURN_DEG) if stray_m is None else ((stray_m, stray_m), stray_m * TURN_DEG_PER_M)
        heads = swaying(
            self._rng, replace(seat.source, position_m=seat.source.position_m + np.asarray(shift_m)), count, *sway
        )
        for scene, heard in zip(self._scenes, self._heard, strict=True):
            add_voice(heard[round(start_s * RATE_HZ) :], _responses(scene, seat, heads, self.warmer_s + start_s), voice)
        self._spells.append(Spell(label, start_s, start_s + seconds, seat.source.position_m, _voiced(voice, start_s)))

    def play(self, seat: Seat, start_s: float, sound: Floats) -> None:
        """A loudspeaker."""
        for scene, heard in zip(self._scenes, self._heard, strict=True):
            (response,) = _responses(scene, seat, [seat.source], self.warmer_s + start_s)
            wet = convolve(np.pad(sound, RESPONSE_SAMPLES).astype(np.float32), response)
            heard[round(start_s * RATE_HZ) + STRIDE_SAMPLES :][: len(wet)] += wet

    def note(self, label: str, seat: Seat, start_s: float, seconds: float) -> None:
        self._spells.append(Spell(label, start_s, start_s + seconds, seat.source.position_m))

    def gathering(self) -> Gathering:
        strides = math.ceil(max(spell.end_s for spell in self._spells) * RATE_HZ / STRIDE_SAMPLES) + 1
        recordings = (
            Recording(
                scene.told, scene.centre_m, recorded(self._rng, heard[STRIDE_SAMPLES:][: strides * STRIDE_SAMPLES])
            )
            for scene, heard in zip(self._scenes, self._heard, strict=True)
        )
        return Gathering(tuple(recordings), tuple(self._spells))


def _voiced(voice: Floats, start_s: float) -> tuple[tuple[float, float], ...]:
    """As a person would mark them: only a silence of PAUSE_FROM_S or more divides speech."""
    step = RATE_HZ // 50
    powers = (voice[: len(voice) // step * step].reshape(-1, step) ** 2).mean(1)
    loud_s = start_s + np.flatnonzero(powers > SILENT_BELOW * powers.max()) * step / RATE_HZ
    stretches = np.split(loud_s, np.flatnonzero(np.diff(loud_s) > PAUSE_FROM_S) + 1)
    return tuple((float(each[0]), float(each[-1]) + step / RATE_HZ) for each in stretches)


def _responses(scene: TrueScene, seat: Seat, heads: Sequence[Source], warming_s: float) -> Iterator[Floats]:
    """One for each head. A scene draws a new diffuse tail for the least change of distance or warmth, which would
    make everyone easy to tell from a loudspeaker. So here a seat keeps its tail, whose paths stretch as the head moves.
    """

    def before_the_tail(source: Source) -> Paths:
        nearest_m = math.dist(source.position_m, scene.centre_m) + TAIL_AFTER_M
        return scene.paths(np.random.default_rng(seat.seed), source, math.ceil(nearest_m * RATE_HZ / scene.sound_m_s))

    whole = scene.paths(rng := np.random.default_rng(seat.seed), seat.source, RESPONSE_SAMPLES)
    tail = whole[len(before_the_tail(seat.source).gain) :]
    departures = unit(rng.normal(size=tail.image_m.shape))
    for head in heads:
        shorter_m = departures @ (head.position_m - seat.source.position_m)
        moved = Paths(tail.image_m - unit(tail.image_m) * shorter_m[:, None], tail.gain)
        yield warmed(scene, warming_s).render(before_the_tail(head) + moved, RESPONSE_SAMPLES)


def meeting(
    rng: Generator, corpus: Corpus, seconds: float, shifts: bool = False, beside_noise: bool = False
) -> Gathering:
    """People round a table, who take turns in any order. One array is on their table, and two are anywhere.

    With `shifts`, they sit otherwise for each turn.
    """
    while True:
        on_table = homes.home_scene(rng, replace(homes.HOMES, mounts=("table",)))
        scenes = [on_table, homes.install(rng, on_table.room), homes.install(rng, on_table.room)]
        seats = _round_a_table(rng, on_table.centre_m)
        mouths_m, (_, first, second) = np.array([seat.source.position_m for seat in seats]), scenes
        fits = all(on_table.room.holds(mouth_m, 0.3) for mouth_m in mouths_m)
        reach_m = min(np.linalg.norm(mouths_m - scene.centre_m, axis=1).min() for scene in scenes)
        if fits and reach_m >= NEAREST_M and math.dist(first.centre_m, second.centre_m) >= ARRAYS_APART_M:
            break
    mix, start_s, who = _Mix(rng, corpus, scenes, seconds + TURN_S[1]), 0.5, 0
    while start_s < seconds:
        who, turn_s = (who + int(rng.integers(1, len(seats)))) % len(seats), rng.uniform(*TURN_S)
        mix.say(str(who), seats[who], start_s, turn_s, shift_m=rng.normal(0, SHIFT_M) if shifts else np.zeros(3))
        start_s += turn_s + rng.uniform(*GAP_S)
    if beside_noise:
        mix.play(Seat.any_in(rng, on_table), 0, _noise(rng, corpus, seconds) * 10 ** (MEETING_NOISE_DB / 20))
    return mix.gathering()


def _round_a_table(rng: Generator, middle_m: Floats) -> list[Seat]:
    """Two rows that face each other, and an odd one at the head."""
    count, width_m = int(rng.integers(SEATS[0], SEATS[1] + 1)), rng.uniform(1.2, 1.6)
    along_m = SEATS_APART_M * (np.arange(count // 2) - (count // 2 - 1) / 2)
    head_m = along_m[-1] + math.sqrt(max(SEATS_APART_M**2 - (width_m / 2) ** 2, 0.25))
    offsets_m = [*([x, side * width_m / 2, 0] for x in along_m for side in (-1, 1)), [head_m, 0, 0]][:count]
    turned_m = np.array(offsets_m) @ rotation_matrix(90 * rng.integers(4) + rng.normal(0, 5), 0, 0).T
    return [
        _seat(rng, np.array([*(middle_m + offset_m)[:2], rng.uniform(*SEATED_M)]), -offset_m) for offset_m in turned_m
    ]


def _seat(rng: Generator, position_m: Floats, facing: Floats) -> Seat:
    return Seat(Source(position_m, unit(facing)), int(rng.integers(2**32)))


def television(rng: Generator, corpus: Corpus, is_stereo: bool) -> Gathering:
    """Programmes with pauses, and then people: in line with it in its pauses, beside it and in line while it plays.

    Last, it plays in a room that is 3 C warmer. A person is as loud at the array as the television.
    """
    scene, speakers, in_line, beside = _television_room(rng, is_stereo)
    mix = _Mix(rng, corpus, [scene], 2 * (LEARNING_S + SCORED_S))

    def programme(label: str, start_s: float, seconds: float) -> float:
        """Half of them have other sound behind the speech, which differs between the channels."""
        speech, pan_db, has_background = (
            mix.speech(seconds),
            rng.choice([0, -PAN_DB, PAN_DB], p=PANNED),
            rng.random() < 0.5,
        )
        for speaker, side in zip(speakers, (1, -1), strict=False):
            behind = _background(rng, corpus, len(speech)) * has_background * 10 ** (BACKGROUND_DB / 20)
            mix.play(speaker, start_s, (speech * 10 ** (side * pan_db / 40) + behind) / math.sqrt(len(speakers)))
        mix.note(label, speakers[0], start_s, seconds)
        return start_s + seconds

    def visit(label: str, seat: Seat, start_s: float) -> float:
        mix.say(label, seat, start_s, VISIT_S, _loudness(scene, speakers[0]) / _loudness(scene, seat))
        return start_s + VISIT_S

    now_s = 0.5
    for label, until_s in (("learning", LEARNING_S), ("television", LEARNING_S + SCORED_S)):
        for start_s, seconds in programmes(rng, now_s, until_s):
            now_s = programme(label, start_s, seconds) + PAUSE_S[0]
    for _ in range(VISITS):
        now_s = programme("between", visit("in line", in_line, now_s) + 1, 2) + rng.uniform(0.3, 4)
    for label, seat in [("over", beside)] * VISITS + [("over, in line", in_line)] * 2:
        programme("between", now_s, VISIT_S + 2)
        now_s = visit(label, seat, now_s + 2)
    mix.warmer_s = NEXT_DAY_S
    for start_s, seconds in programmes(rng, now_s + 5, now_s + 5 + SCORED_S / 2):
        programme("warmer", start_s, seconds)
    return replace(mix.gathering(), loudspeakers_m=np.array([speaker.source.position_m for speaker in speakers]))


def _television_room(rng: Generator, is_stereo: bool) -> tuple[TrueScene, list[Seat], Seat, Seat]:
    """It stands by a wall and faces the room. One person is between it and the array, and one on another bearing."""
    while True:
        scene, axis, side = homes.home_scene(rng), int(rng.integers(2)), int(rng.integers(2))
        middle_m, facing = rng.uniform([0, 0, 0.6], [*scene.room.size_m[:2], 1.3]), np.eye(3)[axis] * (1 - 2 * side)
        middle_m[axis] = side * scene.room.size_m[axis] + facing[axis] * rng.uniform(0.15, 0.4)
        half_m = np.eye(3)[1 - axis] * rng.uniform(*STEREO_APART_M) / 2
        places_m = np.array([middle_m - half_m, middle_m + half_m] if is_stereo else [middle_m])
        in_line_m = scene.centre_m + rng.uniform(0.35, 0.75) * (places_m[0] - scene.centre_m)
        beside = Seat.any_in(rng, scene)
        is_apart = angle_deg(places_m - scene.centre_m, beside.source.position_m - scene.centre_m).min() >= APART_DEG
        has_space = min(math.dist(in_line_m, scene.centre_m), math.dist(in_line_m, places_m[0])) >= NEAREST_M
        fits = all(scene.room.holds(place_m, 0.1) for place_m in places_m) and in_line_m[2] <= homes.MOUTHS_M[1]
        if is_apart and has_space and fits:
            speakers = [_seat(rng, place_m, facing) for place_m in places_m]
            return scene, speakers, _seat(rng, in_line_m, homes.any_facing(rng)), beside


def _loudness(scene: TrueScene, seat: Seat) -> float:
    return float(np.linalg.norm(scene.response(np.random.default_rng(seat.seed), seat.source)))


def _background(rng: Generator, corpus: Corpus, samples: int) -> Floats:
    clips = [sounds.household_noise(rng, corpus, 2 * RATE_HZ) for _ in range(samples // (2 * RATE_HZ) + 1)]
    return np.concatenate([clip / (clip.std() + 1e-9) for clip in clips])[:samples]


def _noise(rng: Generator, corpus: Corpus, seconds: float) -> Floats:
    """Steady, or ever changing."""
    samples = round(seconds * RATE_HZ)
    return sounds.steady_noise(rng, samples, 1)[:, 0] if rng.random() < 0.5 else _background(rng, corpus, samples)


def programmes(rng: Generator, start_s: float, until_s: float) -> Iterator[tuple[float, float]]:
    """The start and the length of each."""
    while start_s < until_s - 1:
        yield start_s, (seconds := min(rng.uniform(*PROGRAMME_S), until_s - start_s))
        start_s += seconds + rng.uniform(*PAUSE_S)


def in_bed(rng: Generator, corpus: Corpus, stray_m: float, beside_noise: bool = False) -> Gathering:
    """Someone who lies and talks as a television does. `beside_noise` adds a fixed source that is 3 dB less loud."""
    scene = homes.home_scene(rng)
    bed = _seat(rng, scene.place(rng, BED_M, (NEAREST_M, np.inf), 0.3), homes.any_facing(rng) + np.array([0, 0, 1]))
    mix = _Mix(rng, corpus, [scene], LEARNING_S + SCORED_S)
    for label, start_s, until_s in (("learning", 0.5, LEARNING_S - 1), ("in bed", LEARNING_S, LEARNING_S + SCORED_S)):
        for spell in programmes(rng, start_s, until_s):
            mix.say(label, bed, *spell, stray_m=stray_m)
    if beside_noise:
        appliance, noise = Seat.any_in(rng, scene), _noise(rng, corpus, LEARNING_S + SCORED_S)
        mix.play(appliance, 0, noise * _loudness(scene, bed) / _loudness(scene, appliance) / math.sqrt(2))
    return mix.gathering()


def command(rng: Generator, corpus: Corpus) -> Gathering:
    """One person talks for a while, and within a second of their last word another calls from elsewhere."""
    while True:
        scene = homes.home_scene(rng)
        first, caller = Seat.any_in(rng, scene), Seat.any_in(rng, scene)
        if math.dist(first.source.position_m[:2], caller.source.position_m[:2]) >= ZONES_APART_M:
            break
    mix, first_s = _Mix(rng, corpus, [scene], 10), rng.uniform(3, 5)
    mix.say("before", first, 0.5, first_s)
    mix.say("command", caller, 0.5 + first_s + rng.uniform(0, 1), COMMAND_S)
    return mix.gathering()
