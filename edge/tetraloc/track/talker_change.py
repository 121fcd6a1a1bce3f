"""Whether the voice that a seated talker's track is getting has become a neighbour's.

The filters follow whatever they are given, so they would slide over to the neighbour. What sets a change apart from a
walk is that the voice is elsewhere at once, and then stays there.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.track.parameters import Parameters

MOST_WEIGHT = 12  # in looks: a seat's bearing follows a head that sways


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
        if abs(known_m - heard_m) < self._p.elsewhere_m:
            return False
        is_sure = min(self._share(known, known_m), self._share(heard, heard_m)) > self._p.elsewhere_share
        if not is_sure or self._share(heard, known_m) > 0.1:
            return False
        if doubted_m is not None and abs(doubted_m - heard_m) < self._p.elsewhere_m / 2:
            return True
        self._doubted_m, self.since_s = heard_m, unpaused_s
        return False

    def _share(self, belief: Belief, distance_m: float) -> float:
        return float(belief.probability @ (np.abs(belief.distances_m - distance_m) < self._p.elsewhere_m / 2))
