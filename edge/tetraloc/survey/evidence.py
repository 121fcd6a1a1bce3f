"""What the survey keeps of a window of speech, and how it counts the places that people spoke from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry, unit
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Peak
from tetraloc.locate.ranging.traces import EARLIEST, UPSAMPLING

STEPS_IN_SIGMA = 8
FIRST_KEPT = -32  # samples. The survey seeks nothing before the direct sound, but for the time across the array
SAME_PLACE_DEG, FEWEST_AT_A_PLACE = 12.0, 3
SAME_PHRASE_DEG, SAME_PHRASE_S = 10.0, 4.0  # a head moves little in that time


@dataclass(frozen=True, eq=False)
class Window:
    """In the array's own axes. It holds correlations between the microphones, and no audio."""

    t: float
    traces: NDArray[np.int8]  # see `echo_traces`; from FIRST_KEPT on, in STEPS_IN_SIGMA
    direction: Floats
    spread_rad: Floats
    prior: Floats  # logits over DISTANCES_M

    @classmethod
    def of(cls, t: float, traces: Floats, peak: Peak, geometry: Geometry, rotation: Floats) -> "Window":
        """`rotation` takes the array's own axes to those of `geometry`."""
        steps = (
            np.rint(traces[:, (FIRST_KEPT - EARLIEST) * UPSAMPLING :] * STEPS_IN_SIGMA).clip(-127, 127).astype(np.int8)
        )
        return cls(t, steps, peak.direction @ rotation, peak.spread_rad, posterior.distance_prior(peak, geometry))


def phrases_of(windows: Sequence[Window]) -> list[list[Window]]:
    """Runs of windows that are taken to share one mouth's position."""
    phrases: list[list[Window]] = []
    for window in windows:
        recent = (phrase for phrase in phrases[:-4:-1] if 0 < window.t - phrase[0].t < SAME_PHRASE_S)
        near = (phrase for phrase in recent if _are_within(window.direction, mean_direction(phrase), SAME_PHRASE_DEG))
        if phrase := next(near, None):
            phrase.append(window)
        else:
            phrases.append([window])
    return phrases


def places_of(directions: Floats) -> NDArray[np.intp]:
    """A number for each of (n, 3) directions, which those from one place share. The most used place is 0."""
    near = _are_within(directions, directions.T, SAME_PLACE_DEG)
    places = np.full(len(directions), -1)
    while (free := places < 0).any():
        places[near[((near & free).sum(1) * free).argmax()] & free] = places.max() + 1
    return places


def places_in(windows: Sequence[Window]) -> Floats:
    """The direction of each place that more than a stray window came from. -> (n, 3)."""
    directions = np.array([window.direction for window in windows]).reshape(-1, 3)
    places = places_of(directions)
    used = np.flatnonzero(np.bincount(places) >= FEWEST_AT_A_PLACE)
    return unit((used[:, None] == places) @ directions)


def is_same_place(a: Floats, b: Floats) -> bool:
    return bool(_are_within(a, b, SAME_PLACE_DEG))


def mean_direction(phrase: Sequence[Window]) -> Floats:
    return unit(np.sum([window.direction / window.spread_rad.prod() for window in phrase], 0))


def _are_within(a: Floats, b: Floats, degrees: float) -> NDArray[np.bool_]:
    return a @ b > np.cos(np.radians(degrees))
