"""One talker, as one array follows them: their filters, and the place that those give."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry import Geometry
from tetraloc.geometry.installation import USUAL_DISTANCE_M
from tetraloc.geometry.vectors import Vector, apart_deg
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Belief, Peak, Place
from tetraloc.locate.posterior import RadiusLaw
from tetraloc.survey.signature import Signature
from tetraloc.track.cloud import CLOUD_POINTS, standard_cloud
from tetraloc.track.direction_filter import DirectionFilter
from tetraloc.track.distance_filter import DistanceFilter
from tetraloc.track.events import Sighting
from tetraloc.track.ignore import IgnoredZones
from tetraloc.track.mouth_height import at_mouth_height
from tetraloc.track.parameters import Parameters
from tetraloc.track.talker_change import Handover, TalkerChange

_QUANTILES = (np.arange(CLOUD_POINTS) + 0.5) / CLOUD_POINTS


@dataclass(frozen=True)
class Shared:
    """What all the tracks of one array share."""

    geometry: Geometry
    radius_law: RadiusLaw
    ignored: IgnoredZones
    for_loudspeakers: IgnoredZones
    parameters: Parameters


class Track:
    def __init__(self, peak: Peak, belief: Belief, shared: Shared, signature: Signature | None = None) -> None:
        self._shared, self._p = shared, shared.parameters
        self.bearing = DirectionFilter(peak, USUAL_DISTANCE_M, self._p.walks_at_first, self._p)
        self._distance = DistanceFilter(belief, peak, shared.geometry, self._p)
        self._spread_rad = peak.spread_rad
        self.peak: Peak | None = peak  # of the newest hop
        self.is_ignored = True  # until shown otherwise
        self.is_in_loudspeaker_zone = False
        self.is_loudspeaker = False  # its sound is a known loudspeaker's, or may yet prove to be
        self.is_screened = False  # its frames are being gathered, to tell whether it is one
        self.seat: int | None = None  # the known seat that they speak from
        self._change = TalkerChange(peak, self._p, signature)
        self.silent_s = self.unranged_s = self._restless = 0.0
        self.credit = self._spoken_credit = self._p.first_credit
        self.rangings, self.still_rangings = 1, 0
        self._settle()

    @property
    def direction(self) -> Vector:
        return self.bearing.direction

    @property
    def is_hidden(self) -> bool:
        return self.is_ignored or self.is_loudspeaker

    @property
    def was_noise(self) -> bool:
        return self.credit < 0

    @property
    def has_ended(self) -> bool:
        return self.was_noise or self.silent_s > min(self._p.pause_s, self._p.pause_per_credit_s * self._spoken_credit)

    @property
    def is_still(self) -> bool:
        """They are not walking, and there is no sign that the voice has become a neighbour's."""
        return self.bearing.walking < self._p.steady_below and not self._change.is_in_doubt

    @property
    def _has_walked(self) -> bool:
        return self._restless > self._p.seated_below

    @property
    def is_unsettled(self) -> bool:
        """They were walking lately, or were never well placed."""
        return self._restless > self._p.restless_above or self.credit < self._p.settled_credit

    def advance(self) -> None:
        self.bearing.advance(self.peak is not None, self._distance_m)
        self._restless = max(self._restless * self._p.restless_memory, self.bearing.walking if self.peak else 0.0)
        self.peak = None
        self.silent_s += HOP_S
        self.unranged_s += HOP_S
        self._change.advance()

    def persist(self) -> None:
        """Through a hop that nobody looked at."""
        self.silent_s += HOP_S * bool(self.silent_s)
        self.unranged_s += HOP_S
        self._change.advance()

    def hear(self, peak: Peak, weight: float) -> None:
        self.credit = min(self.credit + weight, self._p.most_credit)
        if peak.speech <= self._p.known_above:
            return
        self.peak, follows_pause = peak, self.silent_s > 1.5 * HOP_S
        is_stray = self._change.is_stray(peak, self._distance_m, follows_pause, self._has_walked)
        if not is_stray:
            self.bearing.hear(peak)
        if peak.speaking > peak.speech / 2 and not (is_stray and self.silent_s > self._p.listening_s):
            self.silent_s, self._spoken_credit = 0.0, self.credit
            if follows_pause:
                self._change.resume()

    @property
    def wants_frame(self) -> bool:
        return self._change.wants_frame

    def hear_frame(self, frame: Signature) -> None:
        self._change.hear_frame(frame, self._has_walked)

    def hand_over(self) -> Handover | None:
        """If this hop's peak has proved to be a neighbour's, this one falls silent."""
        if handover := self._change.hand_over():
            self.peak, self.silent_s = None, max(self.silent_s, handover.since_s + 2 * HOP_S)
        return handover

    def could_reach(self, direction: Vector) -> bool:
        """Whether they can have gone there since they were last heard. Someone who sat still has not."""
        way_m = math.dist(self.direction, direction) * self._distance_m
        is_seated = self._change.bearing.is_seated and not self.is_unsettled
        return not is_seated and way_m < self._p.lean_m + self._p.fastest_m_s * self.silent_s

    def leap(self, peak: Peak) -> None:
        """Take up the bearing afresh from `peak`."""
        self.bearing = DirectionFilter(peak, self._distance_m, self._p.walks_after_leap, self._p)
        self._change = TalkerChange(peak, self._p, self._change.response.signature)
        self.peak, self.silent_s, self.unranged_s = peak, 0.0, max(self.unranged_s, self._p.range_every_s)

    def hear_range(self, belief: Belief, peak: Peak) -> Handover | None:
        """Returns a handover if the voice has become that of a neighbour in line."""
        if self._distance.geometry is not self._shared.geometry:
            self._distance = DistanceFilter(belief, peak, self._shared.geometry, self._p)
        elif handover := self._change.hear_range(self._along, belief, self.unranged_s, self._has_walked):
            return handover
        else:
            self._distance.hear(belief, peak, self.unranged_s, self.bearing.walking)
        self._spread_rad = self._spread_rad + self._p.spread_gain * (peak.spread_rad - self._spread_rad)
        self.still_rangings = self.still_rangings + 1 if self.is_still else 0
        self.rangings, self.unranged_s = self.rangings + 1, 0.0
        self._settle()
        return None

    def range_afresh(self, belief: Belief, peak: Peak) -> None:
        self._distance, self.still_rangings = DistanceFilter(belief, peak, self._shared.geometry, self._p), 0
        self._settle()

    def sighting(self) -> Sighting:
        p, geometry, walking = self._p, self._shared.geometry, self.bearing.walking
        was, now = self._settled_direction, self.bearing.ahead(p.lag_s)
        # People keep their height, so where the bearing is steep, its change tells how much further off a walker is.
        further = 1 + walking * (was[2] - now[2]) * now[2] / (now[2] ** 2 + p.steep)
        moved_m = (np.multiply(now, further) - was) * self._distance_m
        moved_m[2] = 0
        place = Place.of(geometry.fold(self._point_m + moved_m), math.hypot(self.radius_m, self._strayed_m), geometry)
        speaking, response, cloud = self.silent_s <= HOP_S, self._change.response, partial(self._cloud, moved_m)
        return Sighting(self, place, self._spread_deg, speaking, cloud, response.signature, response.is_seated)

    @property
    def _strayed_m(self) -> float:
        """How far they may be from where the filters have them. Only ranging hears a walk towards the array."""
        p = self._p
        unranged_m = p.strays_m_s * self._restless * self.unranged_s if self._restless > p.restless_above else 0.0
        return math.hypot(p.walker_radius_m * math.sqrt(self.bearing.walking), unranged_m)

    def _settle(self) -> None:
        """The dear sums, done only when the distance has news. In between, the result turns with the bearing."""
        geometry = self._shared.geometry
        self._settled_direction = np.array(self.direction)
        heard = self._along = self._distance.belief(self._settled_direction)
        self._belief = at_mouth_height(heard, self._distance.speech, geometry, self._p)
        self._point_m, self.radius_m = posterior.estimate(self._belief, geometry, self._shared.radius_law)
        self._distance_m = math.hypot(*self._point_m)
        origin = (self._point_m / max(self._distance_m, 1e-9)).tolist()
        # If the voice is heard off a wall, the direction in which the talker really is.
        self.echo_of: Vector | None = origin if apart_deg(origin, self.direction) > self._p.gate_deg else None
        sideways, upwards = np.degrees(np.hypot(self._spread_rad, posterior.ASKEW_RAD)).tolist()
        self._spread_deg = (sideways, upwards)
        voice = (self._settled_direction, self._spread_rad, heard)
        self.is_ignored = self._shared.ignored.hold(*voice, self.is_ignored)
        self.is_in_loudspeaker_zone = self._shared.for_loudspeakers.hold(*voice, True)

    def change_room(self, shared: Shared, turn: Floats) -> None:
        """`turn` takes the old room's axes to the new one's. The place stands until it is ranged afresh."""
        self._shared, self.unranged_s, self.still_rangings = shared, self._p.range_longest_wait_s, 0
        self.bearing.turn(turn)
        self._change.bearing.turn(turn)
        self._settled_direction, self._point_m = turn @ self._settled_direction, turn @ self._point_m
        self._belief = replace(self._belief, points_m=self._belief.points_m @ turn.T)
        self.echo_of = self.echo_of and (turn @ self.echo_of).tolist()

    def _cloud(self, moved_m: Floats) -> Floats:
        belief, geometry = self._belief, self._shared.geometry
        picks = belief.probability.cumsum().searchsorted(_QUANTILES)
        points_m = belief.points_m[picks] + belief.spread_m[picks, None] * standard_cloud()
        return np.concatenate(geometry.for_user(geometry.fold(points_m + moved_m)))
