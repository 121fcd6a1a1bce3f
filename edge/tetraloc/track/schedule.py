"""Decides which of a hop's evidence is worth its cost: whether to look, how far, and whom to range."""

from collections.abc import Sequence

from tetraloc.geometry.vectors import apart_deg
from tetraloc.locate.direction import FRUITLESS
from tetraloc.locate.evidence import Evidence, Peak, while_promising
from tetraloc.locate.layout import HOPS
from tetraloc.track.parameters import Parameters
from tetraloc.track.talker_track import Track

RANGED_ABOVE = 0.5  # the probability of speech


class Schedule:
    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters
        self._rests = 0  # hops, before the next look
        self._wary_hops = 0  # for which the window holds audio in which a second talker was sought in vain

    def look(self, evidence: Evidence) -> tuple[Peak, ...] | None:
        """Once a hop. None if the last look still stands: windows overlap by three quarters."""
        self._wary_hops = max(self._wary_hops - 1, 0)
        if self._rests:
            self._rests = 0 if evidence.is_lull else self._rests - 1
            return None
        if not evidence.is_unsteady:
            return ()
        another_above = self._p.wary_another_above if self._wary_hops else self._p.another_above
        peaks = tuple(while_promising(evidence.peaks(), another_above))
        if len(peaks) > 1:
            self._wary_hops = HOPS if peaks[0].speech > FRUITLESS > peaks[1].speech else 0
        return peaks

    def note(self, tracks: Sequence[Track], has_loose_peaks: bool) -> None:
        """After a look. The next hop rests if someone speaks, nobody moves and nobody new is heard.

        For a voice that is settled in its place, the rest lasts until the window is all new, or until a lull.
        """
        speaking = [track for track in tracks if not track.silent_s]
        may_rest = bool(speaking) and not has_loose_peaks and all(map(self._is_steady, tracks))
        self._rests = may_rest * (HOPS - 1 if all(map(self._is_settled, speaking)) else 1)

    def due(self, tracks: Sequence[Track]) -> Track | None:
        """The one to range in this hop, if any. Ranging is the dear step, so a hop has one at most."""
        latest = max(tracks, key=self._overdue, default=None)
        return latest if latest and self._overdue(latest) >= 1 else None

    def _is_steady(self, track: Track) -> bool:
        """They have long been speaking from one place, or are listening."""
        if track.silent_s:
            return track.silent_s > self._p.listening_s
        return track.is_still and track.credit > self._p.settled_credit

    def _is_settled(self, track: Track) -> bool:
        return track.still_rangings >= self._p.settled_rangings and not track.is_screened

    def _overdue(self, track: Track) -> float:
        p, peak = self._p, track.peak
        if not peak or peak.speech <= RANGED_ABOVE:
            return 0.0
        if apart_deg(peak.direction.tolist(), track.direction) > p.ranged_within_deg:
            return 0.0
        rangings, is_sure = track.still_rangings * track.is_still, track.radius_m < p.sure_radius_m
        if not is_sure and track.rangings < p.hurried_rangings:
            return track.unranged_s / p.range_hurried_s
        slowing_s = p.range_slowing_s * rangings
        has_no_news = is_sure or track.is_loudspeaker or rangings > p.memory_windows
        longest_s = p.range_longest_wait_s if has_no_news else p.range_unsure_wait_s
        return track.unranged_s / min(p.range_every_s + slowing_s, longest_s)
