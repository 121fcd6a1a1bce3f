"""The tracker as a step over each hop's evidence, which may be live or recorded."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry
from tetraloc.locate.evidence import Belief, Evidence, Peak
from tetraloc.locate.posterior import RadiusLaw
from tetraloc.settings import Zone
from tetraloc.survey import signature
from tetraloc.track.association import Association, Newcomer
from tetraloc.track.events import Sighting
from tetraloc.track.ignore import IgnoredZones
from tetraloc.track.parameters import Parameters
from tetraloc.track.schedule import RANGED_ABOVE, Schedule
from tetraloc.track.screening import Screening
from tetraloc.track.talker_track import Shared, Track

Stage = Callable[[str], AbstractContextManager[object]]


class Tracking:
    """The talkers of one unbroken stream."""

    def __init__(
        self,
        geometry: Geometry,
        radius_law: RadiusLaw,
        parameters: Parameters,
        zones: Sequence[Zone] = (),
        stage: Stage = nullcontext,
        sectors_from_m: Floats | None = None,
        screening: Screening | None = None,
        span: Callable[[], Floats] | None = None,
    ) -> None:
        """Without `screening`, a loudspeaker is a talker like any other. `span` gives the newest audio."""
        self._span, self._analyser = span, signature.analyser()
        self._parameters, self._zones, self._stage, self._screening = parameters, zones, stage, screening
        self._sectors_from_m = geometry.reported_centre_m if sectors_from_m is None else sectors_from_m
        self._shared = self._share(geometry, radius_law)
        self._schedule, self._association = Schedule(parameters), Association(parameters)
        self._sightings: list[Sighting] = []
        self.strongest: Peak | None = None  # of the newest hop, if it was looked at
        self.ranged: Belief | None = None  # likewise

    @property
    def has_tracks(self) -> bool:
        return bool(self._association.tracks)

    def change_room(self, geometry: Geometry, radius_law: RadiusLaw, turn: Floats) -> None:
        """The talkers stay who they are. `turn` takes the old geometry's axes to the new one's."""
        self._shared, self._schedule = self._share(geometry, radius_law), Schedule(self._parameters)
        for track in self._association.tracks:
            track.change_room(self._shared, turn)

    def change_zones(self, zones: Sequence[Zone]) -> None:
        self._zones = zones
        self.change_room(self._shared.geometry, self._radius_law, np.eye(3))

    def note_seats(self, seat_of: Callable[[Track], int | None]) -> None:
        for track in self._association.tracks:
            track.seat = seat_of(track)

    def step(self, evidence: Evidence) -> list[Sighting]:
        if self._screening:
            self._screening.advance()
        with self._stage("model"):
            peaks = self._schedule.look(evidence)
        self.strongest, self.ranged = peaks[0] if peaks else None, None
        if peaks is None:
            for track in self._association.tracks:
                track.persist()
        else:
            self._follow(peaks, evidence)
        return self._sightings

    def _share(self, geometry: Geometry, law: RadiusLaw) -> Shared:
        p, self._radius_law = self._parameters, law
        law = law if geometry.room else law._replace(scale=law.scale * p.unranged_radius)
        ignored, for_loudspeakers = (
            IgnoredZones([zone for zone in self._zones if zone.ignore == kind], self._sectors_from_m, geometry, p)
            for kind in (True, "loudspeakers")
        )
        return Shared(geometry, law, ignored, for_loudspeakers, p)

    def _follow(self, peaks: Sequence[Peak], evidence: Evidence) -> None:
        association = self._association
        with self._stage("tracking"):
            loose = association.hear(peaks)
            self._take_signature()
            self._schedule.note(association.tracks, bool(loose))
            newcomer = association.newcomer(loose)
            due = None if newcomer else self._schedule.due(association.tracks)
        if peak := due.peak if due else newcomer and newcomer.peak:
            with self._stage("echoes"):
                belief = self.ranged = evidence.range(peak)
        with self._stage("tracking"):
            if peak and due and (handover := due.hear_range(belief, peak)):
                association.tracks.remove(due)
                newcomer = Newcomer(peak, *handover, due)
            born = newcomer and self._add(newcomer, belief)
            if self._screening:
                for track in self._screening.hear(association.tracks, self.strongest):
                    self._take_over(track, evidence)
            self._sightings = [
                replace(track.sighting(), since_s=newcomer.since_s, follows=newcomer.follows)
                if newcomer and track is born
                else track.sighting()
                for track in association.shown()
            ]

    def _take_signature(self) -> None:
        """Only of someone who speaks alone: that of two at once would seem to be either's."""
        speaking = [
            track for track in self._association.tracks if track.peak and track.peak.speaking > track.peak.speech / 2
        ]
        if self._span and len(speaking) == 1 and speaking[0].wants_frame and not speaking[0].is_hidden:
            speaking[0].hear_frame(signature.Signature.of(self._analyser.frame(self._span())))

    def _add(self, newcomer: Newcomer, belief: Belief) -> Track:
        self._association.tracks.append(track := Track(newcomer.peak, belief, self._shared, newcomer.signature))
        return track

    def _take_over(self, track: Track, evidence: Evidence) -> None:
        """Someone in line with a loudspeaker has no use for its distance."""
        if (peak := track.peak) and peak.speech > RANGED_ABOVE:
            track.range_afresh(evidence.range(peak), peak)
