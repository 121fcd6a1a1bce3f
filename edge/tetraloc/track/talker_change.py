"""Whether the voice that a seated talker's track is getting has become a neighbour's.

The filters follow whatever they are given, so they would slide over to the neighbour. What sets a change apart from a
walk is that the voice is elsewhere at once, and then stays there. Its bearing, distance or room response may show it.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.survey.signature import Signature
from tetraloc.track.parameters import Parameters

LAG_FRAMES = 3  # a walker's frame is still like the one before it, but not like one this much older
MOST_MATCHES, MOST_OTHERS = 6, 5
MOST_WEIGHT = 12  # in looks: a seat's bearing follows a head that sways


class Handover(NamedTuple):
    since_s: float  # how long ago the neighbour began
    signature: Signature | None = None  # theirs


class TalkerChange:
    """`walks` is everywhere whether the bearing has lately moved as a walker's does."""

    def __init__(self, peak: Peak, parameters: Parameters, signature: Signature | None = None) -> None:
        self.bearing, self._distance = BearingChange(peak, parameters), DistanceChange(parameters)
        self.response = ResponseChange(parameters, signature)
        self._unpaused_s = 0.0
        self._by_response: Handover | None = None

    @property
    def is_in_doubt(self) -> bool:
        return self.bearing.is_in_doubt or self._distance.is_in_doubt or self.response.is_in_doubt

    @property
    def wants_frame(self) -> bool:
        return self.response.is_due(hurries=self.bearing.is_in_doubt)

    def advance(self) -> None:
        self._unpaused_s += HOP_S
        self.bearing.since_s += HOP_S
        self._distance.since_s += HOP_S
        self.response.advance()

    def resume(self) -> None:
        """After a pause, which is when talkers mostly change."""
        self._unpaused_s, self.response.unheard_s = 0.0, math.inf

    def is_stray(self, peak: Peak, distance_m: float, follows_pause: bool, walks: bool) -> bool:
        return self.bearing.is_stray(peak, distance_m, follows_pause or self._unpaused_s < 2.5 * HOP_S, walks)

    def hear_frame(self, frame: Signature, walks: bool) -> None:
        if other := self.response.hear(frame, self._unpaused_s, walks):
            self._by_response = Handover(self.response.since_s, other)

    def hear_range(self, known: Belief, heard: Belief, unranged_s: float, walks: bool) -> Handover | None:
        has_changed = self._distance.has_changed(known, heard, min(self._unpaused_s, unranged_s))
        return Handover(self._distance.since_s) if has_changed and not walks else None

    def hand_over(self) -> Handover | None:
        """What the bearing or the response has found, once."""
        handover = self._by_response or (Handover(self.bearing.since_s) if self.bearing.has_changed else None)
        if handover:
            self._by_response = None
            self.bearing.hand_over()
        return handover


@dataclass
class _Mean:
    """Of directions, each weighed by its precision, which is level and upright."""

    direction: list[float]
    precision: tuple[float, float]
    looks: int = 1

    def add(self, other: "_Mean") -> None:
        kept = min(MOST_WEIGHT / self.looks, 1.0)
        level, upright = (kept * ours + theirs for ours, theirs in zip(self.precision, other.precision, strict=True))
        gains = (other.precision[0] / level, other.precision[0] / level, other.precision[1] / upright)
        self.direction = [a + gain * (b - a) for a, b, gain in zip(self.direction, other.direction, gains, strict=True)]
        self.precision, self.looks = (level, upright), min(self.looks, MOST_WEIGHT) + 1

    def sigmas_from(self, other: "_Mean", least_rad: float) -> float:
        east, north, up = (a - b for a, b in zip(self.direction, other.direction, strict=True))
        level, upright = (1 / a + 1 / b + least_rad**2 for a, b in zip(self.precision, other.precision, strict=True))
        return math.sqrt((east * east + north * north) / level + up * up / upright)


class BearingChange:
    def __init__(self, peak: Peak, parameters: Parameters) -> None:
        self._p = parameters
        self._seat, self._last = _mean_of(peak), _mean_of(peak)
        self._strays: _Mean | None = None
        self._followed_pause = False
        self.since_s = 0.0  # the first of the strays
        self.has_changed = False

    @property
    def is_in_doubt(self) -> bool:
        return self._strays is not None

    @property
    def is_seated(self) -> bool:
        return self._seat.looks >= self._p.seated_looks

    def is_stray(self, peak: Peak, distance_m: float, follows_pause: bool, walks: bool) -> bool:
        """Takes each peak. A stray is kept from the filters, until it is known whose it is."""
        p, heard = self._p, _mean_of(peak)
        sway_rad = math.hypot(p.sway_rad, p.sway_m / max(distance_m, 0.5))
        if heard.sigmas_from(self._seat, sway_rad) < p.stray_sigmas:
            self._seat.add(heard)
            self._last, self._strays = heard, None
            return False
        if not self._strays and (walks or not self.is_seated):
            return self._start_afresh(heard)
        if not self._strays:
            self._strays, self._followed_pause, self.since_s = heard, follows_pause, 0.0
        elif heard.sigmas_from(self._strays, sway_rad) < p.stray_sigmas:
            self._strays.add(heard)
        elif self.since_s < p.listening_s:  # the first peaks of a change lie anywhere between the two
            self._strays = heard
        else:
            return self._start_afresh(heard)
        if self._strays.looks < p.change_looks:
            return True
        enough = p.change_sigmas if self._followed_pause else p.unbroken_change_sigmas
        step, way = (math.dist(self._strays.direction, each.direction) for each in (self._last, self._seat))
        self.has_changed = step > p.sudden_share * way and self._strays.sigmas_from(self._seat, sway_rad) > enough
        return self.has_changed or self._start_afresh(self._strays)

    def hand_over(self) -> None:
        self._strays, self.has_changed = None, False

    def turn(self, rotation: Floats) -> None:
        """Into other axes."""
        self._seat = self._last = replace(self._seat, direction=(rotation @ self._seat.direction).tolist())
        self._strays = None

    def _start_afresh(self, heard: _Mean) -> bool:
        self._seat, self._last, self._strays = replace(heard), heard, None
        return False


def _mean_of(peak: Peak) -> _Mean:
    level, upright = ((peak.speech / spread_rad) ** 2 for spread_rad in peak.spread_rad.tolist())
    return _Mean(peak.direction.tolist(), (level, upright))


class DistanceChange:
    """For neighbours in line. One ranging may pick the wrong echo, so it takes two that agree."""

    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters
        self._doubted_m: float | None = None
        self.since_s = 0.0  # the last pause before the first of them

    @property
    def is_in_doubt(self) -> bool:
        return self._doubted_m is not None

    def has_changed(self, known: Belief, heard: Belief, unpaused_s: float) -> bool:
        """`unpaused_s` is the time since the voice last paused, or was last found at its distance."""
        doubted_m, self._doubted_m = self._doubted_m, None
        known_m, heard_m = (float(each.distances_m[each.probability.argmax()]) for each in (known, heard))
        p = self._p
        if doubted_m is not None:  # by now `known` has taken the first in
            return abs(doubted_m - heard_m) < p.elsewhere_m / 2 and self._share(heard, heard_m) > p.elsewhere_share
        if abs(known_m - heard_m) > p.elsewhere_m and self._share(heard, known_m) < p.overlap_below:
            is_sure = min(self._share(known, known_m), self._share(heard, heard_m)) > p.elsewhere_share
            self._doubted_m, self.since_s = heard_m if is_sure else None, unpaused_s
        return False

    def _share(self, belief: Belief, distance_m: float) -> float:
        return float(belief.probability @ (np.abs(belief.distances_m - distance_m) < self._p.elsewhere_m / 2))


class ResponseChange:
    """By the room response, which differs between any two seats."""

    def __init__(self, parameters: Parameters, signature: Signature | None = None) -> None:
        self._p, self.signature = parameters, signature
        self._earlier: deque[Signature] = deque(maxlen=LAG_FRAMES)  # the signature, as it was before each frame
        self._others: list[Signature] = []  # the newest frames, if they did not match it
        self._matches = 0
        self.unheard_s = math.inf
        self._unmatched_s = self.since_s = 0.0

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._others) and self.is_seated

    def is_due(self, hurries: bool) -> bool:
        is_steady = self.is_seated and not (self._others or hurries)
        return self.unheard_s > (self._p.signature_slowing_s * self._matches if is_steady else 1.5 * HOP_S)

    @property
    def is_seated(self) -> bool:
        """The response has stayed the same for longer than a walker's does."""
        return self._matches >= self._p.seated_matches

    def advance(self) -> None:
        self.unheard_s, self._unmatched_s = self.unheard_s + HOP_S, self._unmatched_s + HOP_S
        self.since_s += HOP_S

    def hear(self, frame: Signature, unpaused_s: float, walks: bool) -> Signature | None:
        """If the voice has become a neighbour's, their signature."""
        p, self.unheard_s = self._p, 0.0
        if frame.weight < p.least_frame_weight:
            return None
        if not self.signature:
            self.signature = frame
        elif frame.likeness(self.signature) > p.frames_alike:
            self._match(frame, self.signature)
        else:
            if not self._others:
                self.since_s = min(unpaused_s, self._unmatched_s / 2 + HOP_S)
            self._others.append(frame)
            return self._judge(self.signature, walks) if len(self._others) > 1 else None
        return None

    def _match(self, frame: Signature, signature: Signature) -> None:
        if len(self._earlier) == LAG_FRAMES:
            is_lasting = frame.likeness(self._earlier[0]) > self._p.frames_alike
            self._matches = min(max(self._matches + (1 if is_lasting else -1), 0), MOST_MATCHES)
        self._earlier.append(signature)
        self.signature, self._others, self._unmatched_s = signature + frame, [], 0.0

    def _judge(self, signature: Signature, walks: bool) -> Signature | None:
        first, *more, newest = self._others
        earlier, alike = sum(more, first), self._p.frames_alike
        others = earlier + newest
        if others.likeness(signature) > alike:
            self._others = []
        elif newest.likeness(earlier) > alike and (
            self.is_seated or (not walks and signature.weight > self._p.least_signature_weight)
        ):
            self._others = []
            return others
        elif not self.is_seated or len(self._others) >= MOST_OTHERS:
            self.signature, self._others, self._matches = others, [], 0
            self._earlier.clear()
        return None
