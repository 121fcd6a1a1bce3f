"""Which peak is whose, and when a talker begins and ends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tetraloc.geometry.vectors import Vector, apart_deg
from tetraloc.locate.evidence import Peak
from tetraloc.survey.signature import Signature
from tetraloc.track.births import Births, weight_of
from tetraloc.track.parameters import Parameters
from tetraloc.track.talker_track import Track

MOST_TALKERS = 3
Loose = list[tuple[Peak, float]]  # likely speech that is nobody's, with the evidence for a talker there


class Newcomer(NamedTuple):
    peak: Peak
    since_s: float  # how long ago they began
    signature: Signature | None = None
    follows: Track | None = None  # whose voice they were taken for meanwhile


class Association:
    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters
        self.tracks: list[Track] = []  # the oldest first
        self._births = Births(parameters)

    def shown(self) -> list[Track]:
        """Those that are neither hidden, nor the echo of another."""
        return [track for track in self.tracks if not track.is_hidden and not self._is_echo(track)][:MOST_TALKERS]

    def hear(self, peaks: Sequence[Peak]) -> Loose:
        """Moves every track on by a hop, gives it its peak, and ends those that are over."""
        self._births.advance()
        for track in self.tracks:
            track.advance()
        loose = self._hand_out(peaks)
        kept: list[Track] = []
        for track in self.tracks:
            met = any(apart_deg(track.direction, older.direction) < self._p.same_talker_deg for older in kept)
            if track.was_noise:
                self._births.hear(track.direction, -self._p.most_against)
            if not (track.has_ended or met):
                kept.append(track)
        self.tracks = kept
        return loose

    def newcomer(self, loose: Loose) -> Newcomer | None:
        """A new talker, if there is one: the caller ranges their peak, and adds a track."""
        for track in self.tracks:
            if (peak := track.peak) and peak.speech > 0.5 and (handover := track.hand_over()):
                if apart_deg(track.direction, peak.direction.tolist()) < self._p.gate_deg or not self._make_room():
                    self.tracks.remove(track)  # or it would take the neighbour's peaks
                return Newcomer(peak, *handover, track)
        return next(filter(None, (self._born(peak, evidence) for peak, evidence in loose)), None)

    def _hand_out(self, peaks: Sequence[Peak]) -> Loose:
        heard: list[Vector] = []
        loose = []
        for peak in sorted(peaks, key=lambda peak: -peak.speech):
            direction: Vector = peak.direction.tolist()
            if any(apart_deg(direction, other) < self._p.shadow_deg for other in heard):
                continue
            heard.append(direction)
            weight = weight_of(peak, peak is peaks[0], self._p)
            misfits = [apart_deg(track.direction, direction) / self._gate_deg(track, peak) for track in self.tracks]
            if misfits and min(misfits) < 1:
                if not (owner := self.tracks[misfits.index(min(misfits))]).peak:
                    owner.hear(peak, weight)
                continue
            evidence = self._births.hear(direction, weight)
            if peak.speech > 0.5:
                loose.append((peak, evidence))
        return loose

    def _gate_deg(self, track: Track, peak: Peak) -> float:
        """How far off a track's peak may be."""
        # The first peak of the next talker's turn is often poor, and must not drag away one who sits and listens.
        if track.silent_s > self._p.listening_s and not track.is_unsettled:
            return self._p.gate_deg
        doubt_deg = math.degrees(math.hypot(track.bearing.doubt_rad, *peak.spread_rad.tolist()))
        return min(self._p.gate_deg + 2 * doubt_deg, self._p.widest_gate_deg)

    def _born(self, peak: Peak, evidence: float) -> Newcomer | None:
        p, direction = self._p, peak.direction.tolist()
        mover = next((track for track in self.tracks if self._may_have_gone(track, direction)), None)
        # A loudspeaker's echoes are known by their fingerprint, so it is no rival.
        has_rival = any(track.silent_s < p.rival_s and not track.is_loudspeaker for track in self.tracks)
        needed = p.rival_evidence if has_rival else p.first_evidence
        if evidence < (p.leap_evidence if mover else needed) or not (mover or self._make_room()):
            return None
        since_s = self._births.age_s(direction)
        self._births.forget(direction)
        if mover and mover.could_reach(direction):
            mover.leap(peak)
            return None
        if mover and (mover.is_unsettled or not self._make_room()) and mover in self.tracks:
            self.tracks.remove(mover)
        return Newcomer(peak, since_s)

    def _may_have_gone(self, track: Track, direction: Vector) -> bool:
        """Whether a new voice there may be this one's, heard better or from further on."""
        widest_deg = self._p.widest_leap_deg if track.is_unsettled else self._p.shift_deg
        return apart_deg(track.direction, direction) < widest_deg and not track.peak and not track.is_hidden

    def _make_room(self) -> bool:
        """For one more talker, if need be by ending the one who has been silent for longest."""
        shown = self.shown()
        if len(shown) < MOST_TALKERS:
            return True
        idlest = max(shown, key=lambda track: track.silent_s)
        if is_idle := idlest.silent_s > self._p.rival_s:
            self.tracks.remove(idlest)
        return is_idle

    def _is_echo(self, track: Track) -> bool:
        if track.echo_of is None:
            return False
        direct = (other for other in self.tracks if other.echo_of is None)
        return any(apart_deg(track.echo_of, other.direction) < self._p.same_talker_deg for other in direct)
