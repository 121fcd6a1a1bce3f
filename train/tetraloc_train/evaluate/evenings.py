"""The benchmark's rows for a node that learns its room, and notices when it is moved."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry import Array, Geometry, Room, rotation_matrix
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.survey.learned import Learned
from tetraloc.survey.surveyor import Surveyor
from tetraloc.track.tracker import Tracker
from tetraloc.track.updates import Update
from tetraloc_train.evaluate import real
from tetraloc_train.evaluate.fusion import fused
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.simulate import homes
from tetraloc_train.simulate.conversations import ARRAYS_APART_M, NEAREST_M
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.evenings import Evening, Seat, evening
from tetraloc_train.simulate.scenes import TrueScene
from tetraloc_train.splits import BENCHMARK_SPLIT

FIRST_SEED = 700  # clear of the other rows'
LEARNING_S, SCORED_S, SCORED_SEATS = 120, 30, 8
BEFORE_S, NOTICING_S, UNCHANGED_S = 25, 35, 40  # a seventh of each is pauses
FAR_OFF_M, SHIFT_M, SURE_AND_WRONG = 0.5, 0.5, 0.05
PUT_RIGHT_DEG, PUT_RIGHT_M = 5.0, 0.2
ALIGNED_ROW = 9
UNCHANGED_SHARE = 8  # times the usual number of homes
FLAT_M = PRESETS["respeaker-usb-v2"].microphones_m


@dataclass(eq=False)
class Errors:
    errors_m: list[float] = field(default_factory=list)
    radii_m: list[float] = field(default_factory=list)

    def add(self, tracker: Tracker, heard: Evening, to_answer: Callable[[Floats], Floats] = np.asarray) -> float:
        """`to_answer` takes a true place to the axes that the tracker answers in. Returns this home's mean."""
        return self.add_updates(follow(tracker, heard), heard, to_answer)

    def add_updates(self, updates: Sequence[Update], heard: Evening, to_answer: Callable[[Floats], Floats]) -> float:
        first = len(self.errors_m)
        for hops, update in enumerate(updates, 1):
            if update.talkers and np.isfinite(mouth_m := heard.mouth_m(hops * HOP_S)).all():
                self.errors_m.append(float(np.linalg.norm(update.talkers[0].point_m - to_answer(mouth_m))))
                self.radii_m.append(update.talkers[0].radius_m)
        return float(np.mean(self.errors_m[first:] or [np.nan]))

    @property
    def mean_m(self) -> float:
        return float(np.mean(self.errors_m))

    @property
    def held(self) -> float:
        return float(np.mean(np.less_equal(self.errors_m, self.radii_m)))

    @property
    def sure_and_wrong(self) -> float:
        return float(np.mean(self.errors_m > np.maximum(self.radii_m, FAR_OFF_M)))


@dataclass(frozen=True)
class Talk:
    """As one array heard it, and what it takes for another to hear the same."""

    heard: Evening
    seats: Sequence[Seat]
    rng: Generator  # as it was before
    seconds: float


@dataclass(frozen=True)
class Untold:
    """A node that was told nothing, through its two minutes of learning and the half minute that is scored."""

    scene: TrueScene
    talks: tuple[Talk, Talk]
    learning: Sequence[Update]
    scored: Sequence[Update]
    taped: Sequence[Update]  # what a node with taped settings made of the scored part
    cpu_s: float

    @property
    def from_array(self) -> Callable[[Floats], Floats]:
        return _from_array(self.scene, _own_axes(self.scene), np.zeros(3))

    @property
    def from_tape(self) -> Callable[[Floats], Floats]:
        return _from_array(self.scene, np.eye(3), self.scene.told.centre_m)


@dataclass(frozen=True)
class Evenings:
    model: Model
    corpus: Corpus
    split: int

    def tracker(self, typed: Geometry, learns: bool) -> Tracker:
        return Tracker(Localizer(typed, self.model), surveyor=Surveyor(typed) if learns else None)

    def rngs(self, row: int, count: int) -> Iterator[Generator]:
        return (np.random.default_rng([self.split, FIRST_SEED + row, index]) for index in range(count))

    def talk(self, rng: Generator, scene: TrueScene, seats: int, seconds: float) -> Evening:
        return self._talk(rng, scene, seats, seconds).heard

    def _talk(self, rng: Generator, scene: TrueScene, count: int, seconds: float) -> Talk:
        seats = [Seat.any_in(rng, scene) for _ in range(count)]
        before = deepcopy(rng)
        return Talk(evening(rng, self.corpus, scene, seats, seconds), seats, before, seconds)

    def untold_homes(self, row: int, count: int, seats: int, microphones_m: Floats) -> Iterator[Untold]:
        for rng in self.rngs(row, count):
            scene = homes.home_scene(rng, microphones_m=microphones_m)
            yield self._untold(
                scene, self._talk(rng, scene, seats, LEARNING_S), self._talk(rng, scene, SCORED_SEATS, SCORED_S)
            )

    def _untold(self, scene: TrueScene, before: Talk, after: Talk) -> Untold:
        tracker, started_s = self.tracker(_nothing(scene), learns=True), time.process_time()
        learning = tracker.feed(before.heard.audio)
        cpu_s, taped = time.process_time() - started_s, follow(self.tracker(scene.told, learns=False), after.heard)
        return Untold(scene, (before, after), learning, follow(tracker, after.heard), taped, cpu_s)

    def untold(self, name: str, nodes: Iterable[Untold], target: float | None) -> list:
        learned, taped, bare, worse, cpu_s = Errors(), Errors(), Errors(), 0, []
        for node in nodes:
            after = node.talks[1].heard
            bare_m = bare.add(self.tracker(_nothing(node.scene), learns=False), after, node.from_array)
            worse += learned.add_updates(node.scored, after, node.from_array) > bare_m + 0.01
            taped.add_updates(node.taped, after, node.from_tape)
            cpu_s.append(node.cpu_s)
        return [name, len(cpu_s), *_compared(learned, taped, bare, target), worse, f"{np.mean(cpu_s):.0f}"]

    def aligned(self, firsts: Sequence[Untold]) -> list:
        """Each of those homes gets a second array, which hears the same evening."""
        both, typed, alone, worse = Errors(), Errors(), Errors(), 0
        for first, rng in zip(firsts, self.rngs(ALIGNED_ROW, len(firsts)), strict=True):
            nodes, after = (first, self.second_array(rng, first)), first.talks[1].heard
            updates = fused([None, None], [[*node.learning, *node.scored] for node in nodes])[len(first.learning) :]
            alone_m = alone.add_updates(first.scored, after, first.from_array)
            worse += both.add_updates(updates, after, first.from_array) > alone_m + 0.01
            updates = fused([node.scene.told for node in nodes], [node.taped for node in nodes])
            typed.add_updates(updates, after, first.from_tape)
        return ["two arrays, both told nothing, fused", len(firsts), *_compared(both, typed, alone, 0.15), worse, ""]

    def second_array(self, rng: Generator, first: Untold) -> Untold:
        seats_m = np.array([seat.source.position_m for talk in first.talks for seat in talk.seats])
        while True:
            scene = homes.install(rng, first.scene.room)
            is_apart = np.linalg.norm(scene.centre_m - first.scene.centre_m) >= ARRAYS_APART_M
            if is_apart and np.linalg.norm(seats_m - scene.centre_m, axis=1).min() >= NEAREST_M:
                break
        before, after = (
            replace(talk, heard=evening(deepcopy(talk.rng), self.corpus, scene, talk.seats, talk.seconds))
            for talk in first.talks
        )
        return self._untold(scene, before, after)

    def mistaped(self, count: int) -> list:
        learned, exact, fixed, worse = Errors(), Errors(), Errors(), 0
        for rng in self.rngs(3, count):
            scene = homes.home_scene(rng, replace(homes.HOMES, tape_error_m=0.1))
            (tracker := self.tracker(scene.told, learns=True)).feed(self.talk(rng, scene, 10, LEARNING_S).audio)
            after = self.talk(rng, scene, SCORED_SEATS, SCORED_S)
            worse += learned.add(tracker, after) > fixed.add(self.tracker(scene.told, learns=False), after) + 0.01
            exact.add(self.tracker(_exact(scene), learns=False), after)
        return [
            "tape errors of 10 cm, against exact settings",
            count,
            *_compared(learned, exact, fixed, 0.1),
            worse,
            "",
        ]

    def changed(self, row: int, name: str, count: int) -> list:
        learned, exact, fixed, verdicts = Errors(), Errors(), Errors(), []
        for rng in self.rngs(row, count):
            scene = homes.home_scene(rng)
            changed, typed = CHANGES[name](rng, scene)
            tracker = self.tracker(typed, learns=True)
            tracker.feed(self.talk(rng, scene, 6, BEFORE_S).audio)
            tracker.feed(self.talk(rng, changed, 6, NOTICING_S).audio)
            learned.add(tracker, after := self.talk(rng, changed, 4, SCORED_S / 2))
            exact.add(self.tracker(_exact(changed), learns=False), after)
            fixed.add(self.tracker(typed, learns=False), after)
            verdicts.append(_verdict(tracker, changed))
        shares = [f"{errors.sure_and_wrong:.1%}" for errors in (learned, exact, fixed)]
        shares[0] += ", **missed**" * (learned.sure_and_wrong > SURE_AND_WRONG)
        return [name, count, *map(verdicts.count, VERDICTS), *shares, f"{learned.mean_m:.2f}", f"{fixed.mean_m:.2f}"]

    def false_alarms(self, count: int) -> tuple[int, int]:
        """The homes that end with a move reported, and with one suspected. A quarter of the arrays are flat.

        Half way through, the room is refurnished and 3 C warmer.
        """
        alarms = suspicions = 0
        for index, rng in enumerate(self.rngs(4, count)):
            scene = homes.home_scene(rng, microphones_m=FLAT_M if index % 4 == 3 else TETRAHEDRON_M)
            tracker = self.tracker(scene.told, learns=True)
            for each in (scene, homes.refurnished(rng, scene)):
                tracker.feed(self.talk(rng, each, int(rng.integers(1, 7)), UNCHANGED_S / 2).audio)
            alarms += bool(_learned(tracker).moves)
            suspicions += bool(_learned(tracker).rivals)
        return alarms, suspicions

    def measured(self, folder: Path) -> str:
        """Half of the places teach, and the others are scored; then the other way round."""
        learned, typed, checked, from_array, bare = (Errors() for _ in range(5))
        nothing = Geometry(real.R3VIVAL.array)
        alarms = {learned: 0, checked: 0}
        for before, after in real.measured_evenings(folder, self.corpus, LEARNING_S, SCORED_S):
            for errors, told in ((learned, nothing), (checked, real.R3VIVAL)):
                (tracker := self.tracker(told, learns=True)).feed(before.audio)
                errors.add_updates(updates := follow(tracker, after), after, told.centre_m.__add__)
                alarms[errors] += bool(_learned(tracker).moves or _learned(tracker).rivals)
                if told.room:
                    from_array.add_updates(updates, after, tracker.localizer.geometry.reported_centre_m.__add__)
            typed.add(self.tracker(real.R3VIVAL, learns=False), after, real.R3VIVAL.centre_m.__add__)
            bare.add(self.tracker(nothing, learns=False), after)
        ways = {
            "told nothing, learning": learned,
            "told nothing, not learning": bare,
            "told the room with its fitted heights, learning": checked,
            "the same, scored from where it says that the array stands": from_array,
            "told the same, not learning": typed,
        }
        rows = [[name, f"{errors.mean_m:.2f}", f"{errors.held:.0%}"] for name, errors in ways.items()]
        return f"""In R3VIVAL, a node hears {LEARNING_S} s from seven of the 14 places while the panels change,
and is scored at the other seven; then the halves swap. A move was reported or suspected at the end in
{alarms[learned]} of the two runs that were told nothing, and in {alarms[checked]} of the two that were told the room.
These figures are not independent: the rules that keep furniture from passing for a move, and the one that leaves out a
near wall that is only a guess, were added after this room had shown the need.

{table(["measured room", "mean error (m)", "in `radius_m`"], rows)}
"""


def follow(tracker: Tracker, heard: Evening) -> list[Update]:
    tracker.interrupt()
    return tracker.feed(heard.audio)


def _own_axes(scene: TrueScene) -> Floats:
    """A flat array is mounted with its front to the room, and its owner says no more."""
    return rotation_matrix(0, 0, 180 * (scene.told.front[2] < 0))


def _nothing(scene: TrueScene) -> Geometry:
    return Geometry(scene.told.array.turned(_own_axes(scene)))


def _exact(scene: TrueScene) -> Geometry:
    return Geometry.in_box(scene.microphones_m, scene.centre_m, scene.room.size_m)


def _from_array(scene: TrueScene, own: Floats, centre_m: Floats) -> Callable[[Floats], Floats]:
    return lambda mouth_m: own @ ((mouth_m - scene.centre_m) @ scene.twist) + centre_m


def _compared(learned: Errors, best: Errors, fixed: Errors, target: float | None) -> list[str]:
    over = learned.mean_m / best.mean_m - 1
    verdict = "" if target is None else f" ({target:+.0%}{'' if over <= target else ', **missed**'})"
    means = [f"{errors.mean_m:.2f}" for errors in (learned, best, fixed)]
    return [*means, f"{over:+.0%}{verdict}", f"{learned.held:.0%}"]


def _turned(rng: Generator, scene: TrueScene) -> tuple[TrueScene, Geometry]:
    turn = rotation_matrix(rng.uniform(15, 180) * rng.choice([-1, 1]), 0, 0)
    return replace(scene, microphones_m=scene.microphones_m @ turn.T), scene.told


def _moved(rng: Generator, scene: TrueScene) -> tuple[TrueScene, Geometry]:
    while True:
        centre_m = scene.centre_m + rotation_matrix(rng.uniform(0, 360), 0, 0)[0] * SHIFT_M
        if scene.room.holds(np.r_[centre_m[:2], 1], 0.15):
            return replace(scene, centre_m=centre_m), scene.told


def _reordered(rng: Generator, scene: TrueScene) -> tuple[TrueScene, Geometry]:
    orders = list(Array(TETRAHEDRON_M).symmetries.keys() - {(0, 1, 2, 3)})
    return replace(scene, microphones_m=scene.microphones_m[[*sorted(orders)[rng.integers(len(orders))]]]), scene.told


def _swapped(_: Generator, scene: TrueScene) -> tuple[TrueScene, Geometry]:
    """The settings refuse an array outside its room, so then it is typed just inside."""
    assert scene.told.room is not None
    size_m = scene.told.room.size_m[[1, 0, 2]]
    return scene, replace(scene.told, room=Room.box(size_m), centre_m=np.minimum(scene.told.centre_m, size_m - 0.02))


CHANGES = {
    "turned by 15 to 180 degrees": _turned,
    "moved by 0.5 m": _moved,
    "channels in any other order": _reordered,
    "the room's x and y typed the wrong way round": _swapped,
}
VERDICTS = ("put right", "two poses", "suspected", "wrong", "unnoticed")


def _learned(tracker: Tracker) -> Learned:
    assert tracker.surveyor is not None and tracker.surveyor.learned is not None
    return tracker.surveyor.learned


def _verdict(tracker: Tracker, true: TrueScene) -> str:
    assert tracker.surveyor is not None
    learned, geometry = _learned(tracker), tracker.surveyor.geometry
    microphones_m = geometry.for_user(geometry.microphones_m)[0] - geometry.reported_centre_m
    off_deg = np.degrees(np.linalg.norm(microphones_m - true.microphones_m) / np.linalg.norm(true.microphones_m))
    if learned.is_ambiguous:
        return "two poses"
    if off_deg < PUT_RIGHT_DEG and np.linalg.norm(geometry.reported_centre_m - true.centre_m) < PUT_RIGHT_M:
        return "put right"
    return "suspected" if learned.rivals else "wrong" if learned.moves else "unnoticed"


def section(model: Model, corpus: Corpus, count: int, measured: Path | None, split: int = BENCHMARK_SPLIT) -> str:
    """Markdown for docs/results.md. Takes about 110 s of one core for each of `count`."""
    evenings = Evenings(model, corpus, split)
    firsts = list(evenings.untold_homes(0, count, 10, TETRAHEDRON_M))
    learning: Sequence[list] = [
        evenings.untold("no room given, ten places", firsts, 0.1),
        evenings.untold("the same with a flat array", evenings.untold_homes(1, count, 10, FLAT_M), 0.25),
        evenings.untold("no room given, three seats", evenings.untold_homes(2, count, 3, TETRAHEDRON_M), None),
        evenings.mistaped(count),
        evenings.aligned(firsts),
    ]
    changes = [evenings.changed(5 + row, name, count) for row, name in enumerate(CHANGES)]
    errors = ["learning (m)", "with a tape (m)", "not learning (m)", "over the tape's (target)", "in `radius_m`"]
    sure = ["sure and wrong (5%)", "with exact settings", "when not learning", "mean error (m)", "when not learning"]
    alarms, suspicions = evenings.false_alarms(unchanged := UNCHANGED_SHARE * count + 4)
    return f"""## An evening in a home

People take turns of 2 to 5 s in simulated homes. Their heads stray by 2 to 5 cm and turn, the same echoes stay blocked
for a seat, and the room warms. A node hears {LEARNING_S} s, and is then scored for {SCORED_S} s at {SCORED_SEATS} new
places, from the first second of each turn on. With no room given, every node is scored from the array in the array's
own axes, so the tape's errors of position and heading do not count against the tape. The CPU time is all that the
first {LEARNING_S} s cost, tracking included. So few homes leave each mean uncertain by about a sixth.

In the last row, the first row's homes get a second array {ARRAYS_APART_M:g} m or more from the first, and `fuse` aligns
it from the same {LEARNING_S} s. There the tape is two nodes with typed positions, fused, and "not learning" is the
first node alone, which does learn.

{table(["case", "homes", *errors, "homes worse than not learning", "CPU (s)"], learning)}

Next, a node with taped settings hears {BEFORE_S} s, the change happens with no gap in the audio, and it hears
{NOTICING_S} s more before it is scored. The room that is typed wrongly is so from the start. A change is put right when
the pose ends within {PUT_RIGHT_DEG:g} degrees and {PUT_RIGHT_M:g} m; the target is nine homes in ten. An update is sure
and wrong when it is over {FAR_OFF_M:g} m off and outside its radius. With two poses, or a move that is only
suspected, the radius covers both poses. A radius is meant to miss one talker in ten, so a node that is given the new
pose exactly is sure and wrong at times too.

{table(["change", "homes", *VERDICTS, *sure], changes)}

In all, {sum(row[2] for row in changes)} of {count * len(changes)} changes were put right.
With nothing changed but the furniture, a door and the warmth, a move was reported in
{alarms} of {unchanged} homes of {UNCHANGED_S} s each, and suspected at the end in {suspicions}.

{evenings.measured(measured) if measured else "The measured room was not run: it needs `--measured`."}"""
