"""The benchmark's rows for seats, loudspeakers and `latest`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import RATE_HZ
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import Zone
from tetraloc.survey.places import Places
from tetraloc.track.tracker import Tracker
from tetraloc.track.updates import Update
from tetraloc_train.evaluate import fusion, measured_television
from tetraloc_train.evaluate import gathering_scores as scores
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.evaluate.tracking import beside
from tetraloc_train.simulate import gatherings
from tetraloc_train.simulate.conversations import Recording
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.gatherings import LEARNING_S, SCORED_S, Gathering
from tetraloc_train.splits import BENCHMARK_SPLIT

FIRST_SEED = 800  # clear of the other rows'
MEETING_S = 120
HARDER_MEETINGS = {
    "people shift by 10 cm between turns": {"shifts": True},
    "a fixed noise plays 8 dB below their voices": {"beside_noise": True},
}
STRAYS_MM = (10, 7, 5, 3)
VERY_STILL_MM, BESIDE_NOISE_MM = 10, 20
COMMANDS = 8  # times the usual number of homes
ANSWER_S = 0.7
ZONED_S = 40
# Each with its format, its target, and whether that is a least value.
TELEVISION_ROWS: dict[str, tuple[str, float | None, bool]] = {
    "the television is shown": (".1%", 0.02, False),
    "the same with `hide_loudspeakers = false`": (".0%", None, False),
    "it is shown once the room is suddenly 3 C warmer": (".1%", None, False),
    "a person in line with it, in its pauses, is hidden": (".1%", 0.05, False),
    "someone who talks over it is tracked": (".0%", 0.8, True),
    "the same person with `hide_loudspeakers = false`": (".0%", None, True),
    "someone who talks over it and is also in line is hidden": (".0%", None, False),
    "seconds until it is first hidden": (".0f", None, False),
    'the same in a zone with `ignore = "loudspeakers"`': (".0f", None, False),
}


@dataclass(frozen=True)
class Gatherings:
    model: Model
    corpus: Corpus
    split: int

    def rngs(self, row: int, count: int) -> Iterator[Generator]:
        return (np.random.default_rng([self.split, FIRST_SEED + row, index]) for index in range(count))

    def follow(self, recording: Recording, zones: Sequence[Zone] = (), hides: bool = True) -> list[Update]:
        tracker = Tracker(Localizer(recording.geometry, self.model), zones, places=Places() if hides else None)
        return [*tracker.feed(recording.audio), tracker.interrupt()]

    def meetings(self, count: int) -> str:
        credits, people, turns = [], 0, 0
        for rng in self.rngs(0, count):
            meeting = gatherings.meeting(rng, self.corpus, MEETING_S)
            nodes = [self.follow(recording) for recording in meeting.recordings]
            fused = fusion.fused([each.geometry for each in meeting.recordings[1:]], nodes[1:])
            credits.append([scores.credit(meeting.spells, updates) for updates in (*nodes, fused)])
            people, turns = people + len({spell.label for spell in meeting.spells}), turns + len(meeting.spells)
        on_table, first, second, fused_credits = np.transpose(credits, (1, 0, 2))
        better = np.where((first[:, 0] >= second[:, 0])[:, None], first, second)
        ways = {
            "an array on their table": (on_table, 0.92),
            "the first of two arrays anywhere in the room": (first, 0.92),
            "the second": (second, 0.92),
            "whichever of those did better in each home": (better, None),
            "the two, fused": (fused_credits, max(first[:, 0].mean(), second[:, 0].mean())),
        }
        rows = [
            [
                name,
                beside(each[:, 0].mean(), ".1%", target, at_least=True),
                f"{each[:, 0].min():.0%}",
                f"{each[:, 1].mean():.1%}",
                *each[:, 2:].sum(0).astype(int),
            ]
            for name, (each, target) in ways.items()
        ]
        header = [
            "heard by",
            "right seat (target)",
            "worst home",
            "in no turn",
            f"seats ({people})",
            f"turns ({turns})",
        ]
        return table(header, rows)

    def harder_meetings(self, count: int) -> str:
        rows = []
        for row, (name, how) in enumerate(HARDER_MEETINGS.items(), 4):
            alone, fused = [], []
            for rng in self.rngs(row, count):
                meeting = gatherings.meeting(rng, self.corpus, MEETING_S, **how)
                nodes = [self.follow(recording) for recording in meeting.recordings[1:]]
                alone += [scores.credit(meeting.spells, updates).right for updates in nodes]
                fused.append(
                    scores.credit(
                        meeting.spells, fusion.fused([each.geometry for each in meeting.recordings[1:]], nodes)
                    ).right
                )
            rows.append([name, count, f"{np.mean(alone):.0%}", f"{np.mean(fused):.0%}"])
        return table(["right seat, when", "homes", "one array anywhere", "two, fused"], rows)

    def televisions(self, count: int) -> str:
        columns = [self._television(row, count, is_stereo) for row, is_stereo in ((1, False), (2, True))]
        both = {name: columns[0][name] + columns[1][name] for name in columns[0]}
        rows = [
            [
                name,
                *(f"{np.mean(column[name]):{form}}" for column in columns),
                beside(np.mean(both[name]), form, target, at_least),
            ]
            for name, (form, target, at_least) in TELEVISION_ROWS.items()
        ]
        return table(["case", "mono", "stereo", "both (target)"], rows)

    def _television(self, row: int, count: int, is_stereo: bool) -> dict[str, list]:
        found: dict[str, list] = defaultdict(list)
        for rng in self.rngs(row, count):
            evening = gatherings.television(rng, self.corpus, is_stereo)
            spells, (recording,) = evening.spells, evening.recordings
            updates, unscreened = self.follow(recording), self.follow(recording, hides=False)
            zoned = self.follow(
                replace(recording, audio=recording.audio[: ZONED_S * RATE_HZ]),
                [scores.zone_for_loudspeakers(evening.loudspeakers_m)],
            )
            figures: list[list] = [
                scores.shown(spells, "television", updates),
                scores.shown(spells, "television", unscreened),
                scores.shown(spells, "warmer", updates),
                scores.hidden(spells, "in line", updates, unscreened, recording.centre_m),
                scores.tracked(spells, "over", updates, recording.centre_m),
                scores.tracked(spells, "over", unscreened, recording.centre_m),
                scores.hidden(spells, "over, in line", updates, unscreened, recording.centre_m),
                *([scores.first_hidden_s(each)] for each in (updates, zoned)),
            ]
            for name, values in zip(TELEVISION_ROWS, figures, strict=True):
                found[name] += values
        return found

    def beds(self, count: int) -> str:
        cases = [(f"{stray_mm} mm", stray_mm, False) for stray_mm in STRAYS_MM]
        cases.append((f"{BESIDE_NOISE_MM} mm, beside a fixed noise", BESIDE_NOISE_MM, True))
        rows = []
        for row, (name, stray_mm, is_noisy) in enumerate(cases, 10):
            homes = count * (6 if stray_mm == VERY_STILL_MM else 1)
            shares = [
                self._hidden_share(gatherings.in_bed(rng, self.corpus, stray_mm / 1000, is_noisy))
                for rng in self.rngs(row, homes)
            ]
            target = 0.01 if stray_mm >= VERY_STILL_MM else None
            rows.append([name, homes, np.count_nonzero(shares), beside(np.mean(shares), ".1%", target)])
        return table(["the head strays by", "homes", "homes that hid them", "speech hidden (target)"], rows)

    def _hidden_share(self, bed: Gathering) -> float:
        updates = self.follow(bed.recordings[0])
        scored = [updates[index] for _, index in scores.during(bed.spells, "in bed", updates)]
        heard = [update for update in scored if update.hidden or any(talker.speaking for talker in update.talkers)]
        return float(np.mean([bool(update.hidden) for update in heard] or [False]))

    def commands(self, count: int) -> str:
        delays_s = []
        for rng in self.rngs(3, count):
            case = gatherings.command(rng, self.corpus)
            delays_s.append(
                scores.answer_s(case.spells[1], self.follow(case.recordings[0], scores.zones_round(case.spells)))
            )
        median_s, late_s = np.quantile(delays_s, [0.5, 0.9], method="higher")
        shares = [f"{np.mean(each):.0%}" for each in (np.less_equal(delays_s, ANSWER_S), np.isinf(delays_s))]
        row = [count, beside(median_s, ".2f", ANSWER_S), "never" if math.isinf(late_s) else f"{late_s:.2f}", *shares]
        return table(["homes", "median, s (target)", "90th percentile", f"within {ANSWER_S} s", "never"], [row])

    def measured(self, folder: Path, count: int) -> str:
        found: dict[str, list[bool]] = defaultdict(list)
        for evening in measured_television.evenings(folder, self.corpus, count):
            updates = self.follow(evening.recordings[0])
            for label in ("television", "panels", "elsewhere"):
                found[label] += scores.shown(evening.spells, label, updates)
        same, panels, elsewhere = (np.mean(shown) for shown in found.values())
        return f"""In R3VIVAL, the measured response of one place plays the same two minutes, at {count} places.
It is then shown {same:.1%} of the time. Another place that speaks next is shown {elsewhere:.0%} of the time. With the
room's panels set otherwise, the first is shown {panels:.0%} of the time in the {measured_television.VISIT_S} s after.
"""


def section(model: Model, corpus: Corpus, count: int, measured: Path | None, split: int = BENCHMARK_SPLIT) -> str:
    """Markdown for docs/results.md. Takes about 50 s of one core for each of `count`."""
    run, few = Gatherings(model, corpus, split), max(1, count // 2)
    return f"""## Seats and loudspeakers

These are simulated homes with taped settings, through the pipeline of `tetraloc track` with the survey off. Heads stray
by 2 to 5 cm and turn, the same echoes stay blocked for a seat, and the room warms by 2 C an hour. So few homes leave
each share uncertain by a few points.

### A meeting

In each of {count} homes, five to seven people sit {gatherings.SEATS_APART_M:g} m apart round a table for {MEETING_S} s.
They take turns of 2 to 7 s in any order, with gaps of up to 0.8 s. The node starts with no seats, and each true seat is
paired with one that it found. Pauses are not scored, nor {scores.COLLAR_S:g} s at each end of a stretch of speech.
Speech that is in no turn counts as wrong, and turns that overlap share their time. The target of `fuse` is the better
of its nodes' means. The true numbers of seats and turns are in brackets.

{run.meetings(count)}

Two things make it harder, and have no target. The shift is a standard deviation on each level axis.

{run.harder_meetings(few)}

### A television

Nobody has drawn it. In {count} homes it is mono, and in {count} a pair 0.6 to 1.6 m apart. It plays speech for
6 to 20 s at a time, with pauses of 2 to 5 s. Half of the programmes have other sound 12 dB below the speech, and in
stereo three in ten are panned by 6 dB.
It is scored for {SCORED_S:g} s after the first {LEARNING_S:g} s. Then people speak for
{gatherings.VISIT_S:g} s at a time, as loud at the array as the television. Whoever talks over it is 45 degrees or more
away. A person is hidden when a node that hides nothing hears them speak and this one does not list them.

{run.televisions(count)}

{run.measured(measured, few) if measured else "The measured room was not run: it needs `--measured`."}
### Someone in bed

They talk as the television does, and are scored over the same {SCORED_S:g} s. After each pause the head comes back to
the same middle position. The stray is the standard deviation about it on each level axis, and the head turns by 5
degrees for each centimetre. A very still person is taken to be {VERY_STILL_MM} mm. The noise is 3 dB below the voice.

{run.beds(few)}

### A command from another zone

One person talks, and within a second of their last word another calls for {gatherings.COMMAND_S:g} s from
{gatherings.ZONES_APART_M:g} m or more away. Each has a {scores.ZONE_M:g} m square zone. The time runs from the
command's first sound until `latest` names its zone and keeps to it.

{run.commands(COMMANDS * count)}
"""
