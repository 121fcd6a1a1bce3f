"""What audio says about where someone spoke."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry
from tetraloc.locate.layout import DISTANCES_M


@dataclass(frozen=True, eq=False)
class Peak:
    """One source of sound, as the direction network heard it."""

    direction: Floats  # (3,), a unit vector in the room's axes
    spread_rad: Floats  # (2,): the scale of its error in azimuth and in elevation, which is heavy-tailed
    speech: float  # the probability that a talker spoke from there in the window,
    speaking: float  # that they did in its last hop,
    another: float  # and that a further talker is yet to be found
    distance_logits: Floats  # over layout.COARSE_DISTANCES_M
    direct: Floats  # (frames, bins): the share of each bin that is this source's direct sound


def while_promising(peaks: Iterable[Peak], another_above: float) -> Iterator[Peak]:
    """The first peak, and more for as long as another talker is that likely. Each costs a run of the network."""
    for peak in peaks:
        yield peak
        if peak.another < another_above:
            return


@dataclass(frozen=True, eq=False)
class Echoes:
    """What a ranging heard, for the survey."""

    peak: Peak
    traces: Floats  # see `echo_traces`
    wall_evidence: float  # see `Features`


@dataclass(frozen=True, eq=False)
class Belief:
    """Where a source may be. From ranging, it has a candidate at each of DISTANCES_M on each side of the array."""

    probability: Floats  # (n,)
    points_m: Floats  # (n, 3), from the array's centre. One beyond a surface stands for an echo: see `Geometry.fold`
    spread_m: Floats  # (n,): the scale of the error about each point, across the line of sight
    speech: float = 1.0  # the peak's probability of being a talker, revised by the echoes
    misfit_m: float = 0.0  # what a wrong tape measurement may add to the radius, given how ill the echoes fit
    at_array: float = 0.0  # the probability that the mouth is nearer than any candidate
    evidence: float = 0.0  # in nats, that the room made the echoes
    echoes: Echoes | None = None

    @property
    def distances_m(self) -> Floats:
        return np.resize(DISTANCES_M, len(self.probability))


class Evidence(Protocol):
    """All that a tracker may learn from the window that one hop ends. Live, each part is computed when it is asked
    for; recorded, the same tracker can be run again without the networks."""

    @property
    def is_unsteady(self) -> bool:
        """Whether any sound rose above the room's floor."""

    @property
    def is_lull(self) -> bool:
        """Whether the sound has just fallen, as it does when a talker stops."""

    def peaks(self) -> Iterator[Peak]:
        """The strongest first."""

    def range(self, peak: Peak) -> Belief:
        """Where along its direction one of those peaks lies."""


class Listener(Evidence, Protocol):
    """The evidence of the newest hop of a stream."""

    def hear(self, hop: Floats) -> None:
        """Takes the next (HOP_SAMPLES, microphones)."""

    def doze(self, hop: Floats) -> None:
        """As `hear`, for a hop that is known to be steady."""

    def span(self) -> Floats:
        """The newest audio: a window, and perhaps what came before it."""


@dataclass(frozen=True)
class Place:
    """In the user's axes, with angles and distance as seen from the array's centre."""

    x: float
    y: float
    z: float
    radius_m: float  # holds the talker nine times in ten
    azimuth_deg: float
    elevation_deg: float
    distance_m: float

    @property
    def point_m(self) -> Floats:
        return np.array([self.x, self.y, self.z])

    @classmethod
    def of(cls, offset_m: Floats, radius_m: float, geometry: Geometry, **more: Any) -> Self:
        """From the array's centre, in the room's axes. The radius covers each way that the array may stand."""
        point_m, *others_m = geometry.for_user(offset_m)
        radius_m += sum(math.dist(point_m, other_m) for other_m in others_m)
        return cls.at(point_m, geometry.reported_centre_m, radius_m, **more)

    @classmethod
    def at(cls, point_m: Floats, centre_m: Floats, radius_m: float, **more: Any) -> Self:
        x, y, z = point_m.tolist()
        east, north, up = (point_m - centre_m).tolist()
        azimuth_deg = math.degrees(math.atan2(north, east)) % 360
        elevation_deg = math.degrees(math.atan2(up, math.hypot(east, north)))
        return cls(x, y, z, float(radius_m), azimuth_deg, elevation_deg, math.hypot(east, north, up), **more)


@dataclass(frozen=True)
class Position(Place):
    """The answer for one window."""

    speech: float  # the probability that the sound is speech
