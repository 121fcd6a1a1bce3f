"""The benchmark's rows for talkers over time: tracks, zones, onset delay and two arrays."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry import angle_deg
from tetraloc.locate.model import Model
from tetraloc.settings import Zone
from tetraloc.track.updates import Update
from tetraloc_train.evaluate.fusion import fused
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.evaluate.streams import (
    CORNER,
    FANS,
    FLAT,
    NOISE,
    NOISY,
    STILL,
    THREE,
    TWO,
    TWO_ARRAYS,
    WALKING,
    follow,
    follow_untold,
)
from tetraloc_train.evaluate.tracking_scores import FOUND_WITHIN_DEG, SCORED_FROM_S, Scores, ZoneScores, points_of
from tetraloc_train.simulate import conversations
from tetraloc_train.simulate.conversations import Conversation, Recording
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.splits import BENCHMARK_SPLIT

TILE_M = 1.5
TELEVISION_M = 0.8
_HELD = "in `radius_m`: all, smallest, largest third"
_HEADER = ["case", "homes", "mean error (m)", "median (m)", _HELD, "tracked", "false talker", "above 2.1 m"]
_CLEAR = "away from edges"
_ZONE_HEADER = ["arrays", "hits", _CLEAR, "homes with a false switch", _CLEAR, "median time to a hit (s)"]


class Targets(NamedTuple):
    error_m: float | None = None
    tracked: float | None = None
    false: float | None = None


TARGETS = {
    STILL: Targets(0.15, 0.9, 0.02),
    WALKING: Targets(0.25, 0.8, 0.02),
    TWO: Targets(None, 0.9, 0.02),
    THREE: Targets(None, 0.75, 0.02),
    NOISY: Targets(None, 0.92, 0.02),
    FANS: Targets(None, 0.85, 0.02),
    NOISE: Targets(false=0.002),
    TWO_ARRAYS: Targets(0.2, None, 0.05),
}


def section(model: Model, corpus: Corpus, homes: int = 100, split: int = BENCHMARK_SPLIT) -> str:
    """Markdown for docs/results.md. `corpus` is the test part. Takes about 1.5 s of one core for each of `homes`."""
    scores = {stream: stream.scores() for stream in (STILL, WALKING, TWO, THREE, NOISY, FANS, NOISE, FLAT, TWO_ARRAYS)}
    untold, alone = {stream: Scores() for stream in (STILL, WALKING)}, Scores()
    one_array, two_arrays, shown = ZoneScores(), ZoneScores(), []
    for stream in scores:
        for case in stream.cases(corpus, homes, split):
            zones, first = tiles(case) if stream in (STILL, TWO_ARRAYS) else [], case.recordings[0]
            updates = follow(model, first, zones)
            if stream is STILL:
                one_array.add(case, updates, zones)
            elif stream is TWO:
                shown.append([_shown(case, updates), _shown(case, follow(model, first, [television(case)]))])
            elif stream is TWO_ARRAYS:
                alone.add(case, updates)
                updates = fused(
                    [each.geometry for each in case.recordings], [updates, follow(model, case.recordings[1])], zones
                )
                two_arrays.add(case, updates, zones)
            scores[stream].add(case, updates)
            if stream in untold:
                untold[stream].add(case, follow_untold(model, first))
    hidden = ZoneScores()
    for case in CORNER.cases(corpus, homes, split):
        hidden.add(case, follow(model, case.recordings[0], zones := tiles(case)), zones)
    zone_rows = [_zone_row("one", one_array), _zone_row("two, fused", two_arrays), _zone_row(CORNER.name, hidden)]

    (television_before, person_before), (television_after, person_after) = np.mean(shown, 0)
    onsets_ms = 1000 * np.quantile(scores[STILL].onsets_s, [0.5, 0.9], method="higher")
    rows = [
        *(_row(stream.name, each, TARGETS.get(stream, Targets())) for stream, each in scores.items()),
        _row("the first of those arrays alone", alone, Targets()),
        _row("still talker, no room or position given", untold[STILL], Targets()),
        _row("walker, no room or position given", untold[WALKING], Targets()),
    ]
    return f"""## Tracking

Simulated homes, {conversations.SAMPLES / RATE_HZ:g} s each, through the pipeline of `tetraloc track`. Every update
from {SCORED_FROM_S:g} s after the speech begins is scored. A talker is tracked when a track lies within
{FOUND_WITHIN_DEG} degrees, and any other track is false; both are shares of the time. Error and radius are those of the
track nearest in direction, however far off, but the rows with several sources count tracked talkers only. A
simulated walker is a series of still sources, cross-faded every 64 ms. The noise is recordings that the model was not
trained on. The flat array is a ReSpeaker USB v2 that lies on a shelf at 0.9 to 1.9 m. With no position given, the
floor is unknown, so `mouth_height` has no effect. The fans are made-up hums {conversations.FANS_M:g} m from such an
array on a table, and together as loud as the talker. Targets are in brackets.

{table(_HEADER, rows)}

From the onset of speech to the first update with a talker takes {onsets_ms[0]:.0f} ms of audio in the median (250),
and {onsets_ms[1]:.0f} ms at the 90th percentile.

### Zones

The whole floor is tiled with {TILE_M:g} m square zones at a random offset, and one talker keeps still. A hit is the
talker's own zone switching on, and a false switch any other doing so at any time. The second figure leaves out
talkers within {ZoneScores.EDGE_M:g} m of their zone's edge, and false switches of a zone that near to the talker.
Round a corner, in an L-shaped home whose corners are typed, the target is a false switch in one home of twenty.

{table(_ZONE_HEADER, zone_rows)}

With a {TELEVISION_M:g} m square zone to ignore around the first of the two simultaneous talkers, that talker is
published {television_after:.1%} of the time in place of {television_before:.1%}, and the other {person_after:.1%} in
place of {person_before:.1%}.
"""


def tiles(case: Conversation) -> list[Zone]:
    room_m = _room_m(case.recordings[0])[:2]
    offset_m = room_m * 1000 % TILE_M  # as good as random, and independent of the talker
    xs, ys = (np.arange(-offset, side, TILE_M) for offset, side in zip(offset_m, room_m, strict=True))
    return [_square(f"{x:.1f} {y:.1f}", x, y, TILE_M) for x, y in itertools.product(xs, ys)]


def television(case: Conversation) -> Zone:
    x, y = case.talkers_m(0)[0, :2] - TELEVISION_M / 2
    return _square("television", x, y, TELEVISION_M, ignore=True)


def _square(name: str, x: float, y: float, side_m: float, ignore: bool = False) -> Zone:
    corners = ((x, y), (x + side_m, y), (x + side_m, y + side_m), (x, y + side_m))
    return Zone(name=name, corners=corners, ignore=ignore)


def _room_m(recording: Recording) -> Floats:
    assert recording.geometry.room is not None
    return recording.geometry.room.size_m


def _shown(case: Conversation, updates: Sequence[Update]) -> Floats:
    """The share of the time for which each still talker has a track."""
    centre_m = case.recordings[0].centre_m
    truths_m = case.talkers_m(0)[:, None] - centre_m
    off_deg = [angle_deg(truths_m, points_of(u.talkers) - centre_m) for u in updates if u.t >= SCORED_FROM_S]
    return np.mean([(off <= FOUND_WITHIN_DEG).any(1) for off in off_deg], 0)


def _row(case: str, scores: Scores, targets: Targets) -> list[object]:
    false = beside(np.mean(scores.false), ".1%", targets.false)
    if not scores.found:
        return [case, len(scores.ids), "", "", "", "", false, ""]
    errors_m = scores.errors_m or [np.nan]
    errors = [beside(np.mean(errors_m), ".2f", targets.error_m), f"{np.median(errors_m):.2f}"]
    coverage = ", ".join(f"{share:.0%}" for share in scores.coverage())
    tracked = beside(np.mean(scores.found), ".0%", targets.tracked, at_least=True)
    return [case, len(scores.ids), *errors, coverage, tracked, false, f"{np.mean(scores.high or [False]):.1%}"]


def beside(value: np.floating, form: str, target: float | None, at_least: bool = False) -> str:
    if target is None:
        return f"{value:{form}}"
    is_met = value >= target if at_least else value <= target
    return f"{value:{form}} ({target:{form}}{'' if is_met else ', **missed**'})"


def _zone_row(arrays: str, scores: ZoneScores) -> list[str]:
    shares = (scores.hits, scores.clear_hits, scores.false, scores.clear_false)
    cells = (f"{np.mean(share) if share else np.nan:.0%}" for share in shares)
    return [arrays, *cells, f"{np.median(scores.delays_s or [np.nan]):.1f}"]
