"""Audio in, talkers out: the pipeline that `run`, `demo`, `track`, `bench` and Python programs share.

Each hop goes through the channel check, the model, the tracking step, the survey and the scene.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.audio.channel_check import ChannelWatch
from tetraloc.audio.convert import Blocks
from tetraloc.errors import UserError
from tetraloc.locate.layout import HOPS
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import Settings, Zone, load
from tetraloc.survey.learned import Learned
from tetraloc.survey.places import Places
from tetraloc.survey.surveyor import Surveyor, can_learn
from tetraloc.track.events import Scene
from tetraloc.track.parameters import Parameters
from tetraloc.track.screening import Screening
from tetraloc.track.step import Stage, Tracking
from tetraloc.track.updates import Update


class Tracker:
    """Its answers depend on the audio alone, not on how that is cut into blocks."""

    def __init__(
        self,
        localizer: Localizer,
        zones: Sequence[Zone] = (),
        channels: Sequence[int] | None = None,
        stage: Stage = nullcontext,
        first_id: int = 1,
        surveyor: Surveyor | None = None,
        places: Places | None = None,
    ) -> None:
        """`channels` are the card's, for messages. `stage(name)` is entered round each step, for a caller to time.

        `localizer` has the typed geometry. A `surveyor` learns a better one, which is then used in its place.
        `places` are the seats and the loudspeakers, which it goes on learning. Without them it hides no loudspeaker.
        """
        self.surveyor, self._sectors_from_m = surveyor, localizer.geometry.reported_centre_m
        self._rotation: Floats = np.eye(3)  # from the typed axes to those of the geometry in use
        self.localizer, self._zones, self._stage = localizer, zones, stage
        self.watch = ChannelWatch(localizer.geometry.microphones_m, channels)
        self.is_trusted = False  # the newest hop passed the channel check
        self._parameters = Parameters.of(localizer.model.description)
        self.places = places
        self._scene = Scene(zones, self._sectors_from_m, first_id, places.seats if places else None)
        self._samples = 0
        self._start_stream()
        if surveyor:
            surveyor.start_afresh()

    @classmethod
    def from_config(cls, path: str | Path | None = None, model: str | Path | None = None) -> "Tracker":
        return cls.from_settings(load(path), model)

    @classmethod
    def from_settings(
        cls,
        settings: Settings,
        model: str | Path | Model | None = None,
        learned: Learned | None = None,
        places: Places | None = None,
    ) -> "Tracker":
        """It learns from what it is fed, starting from `learned` and a copy of `places`, and stores nothing."""
        localizer = Localizer(settings.geometry(), model or settings.model)
        surveyor = Surveyor(localizer.geometry, learned) if can_learn(settings, localizer.model) else None
        places = (deepcopy(places) if places else Places()).follow(settings)
        return cls(localizer, settings.zones, settings.channels, surveyor=surveyor, places=places)

    @property
    def fault(self) -> str | None:
        """What is wrong with the microphones, in one line. While it lasts there are no talkers."""
        return self.watch.fault

    @property
    def next_id(self) -> int:
        return self._scene.next_id

    @property
    def is_idle(self) -> bool:
        """Whether the room is steady, nobody is followed and the microphones are sound."""
        return not self._listener.is_unsteady and not self._tracking.has_tracks and self.watch.is_at_ease

    def doze(self, hop: Floats) -> None:
        """Takes a hop that the caller knows to be steady while `is_idle`, for a fraction of what `feed` costs."""
        self._samples += HOP_SAMPLES
        self._listener.doze(self.watch.corrected(hop))
        if self._screening:
            self._screening.advance()

    def feed(self, block: ArrayLike) -> list[Update]:
        """Takes (n, microphones) samples at 16 kHz and full scale 1, for any n. Gives an update for each whole hop."""
        samples, count = np.array(block, np.float32), self.localizer.geometry.array.count  # the caller may reuse it
        if samples.ndim != 2 or samples.shape[1] != count:
            raise UserError(f"A block is any number of samples by {count} channels, not {samples.shape}.")
        if not np.isfinite(samples).all():
            raise UserError("The block holds samples that are not numbers. Check what wrote them.")
        return [self._hear(hop) for hop in self._hops.add(samples)]

    def interrupt(self) -> Update:
        """For a gap in the audio, or its end: every talker, turn and zone ends, and no window spans it."""
        self._samples += self._hops.waiting
        self._start_stream()
        return self._scene.clear(self._samples / RATE_HZ)

    def change_zones(self, zones: Sequence[Zone]) -> None:
        """Zones to ignore may change at any time. Before any other does, call `interrupt`."""
        if [zone for zone in zones if not zone.ignore] != [zone for zone in self._zones if not zone.ignore]:
            self._scene = Scene(zones, self._sectors_from_m, self.next_id, self._scene.seats)
        self._zones = zones
        self._tracking.change_zones(zones)

    def _start_stream(self) -> None:
        self._hops = Blocks(HOP_SAMPLES)
        self._forget_talkers()

    def _forget_talkers(self) -> None:
        localizer = self.localizer
        self._listener = localizer.method.listen()
        self._screening = None
        if self.places and localizer.model.is_default_kind:
            self._screening = Screening(self.places, lambda: self._listener.span(), self._rotation)
        self._tracking = Tracking(
            localizer.geometry,
            localizer.radius_law,
            self._parameters,
            self._zones,
            self._stage,
            self._sectors_from_m,
            self._screening,
            lambda: self._listener.span(),
        )

    def _change_room(self, surveyor: Surveyor) -> None:
        localizer = self.localizer = Localizer(surveyor.geometry, self.localizer.model)
        before, self._listener = self._listener, localizer.method.listen()
        for hop in np.split(before.span()[-HOPS * HOP_SAMPLES :], HOPS):
            self._listener.hear(hop)
        self._tracking.change_room(localizer.geometry, localizer.radius_law, surveyor.rotation @ self._rotation.T)
        self._rotation = surveyor.rotation
        if self._screening:
            self._screening.rotation = surveyor.rotation

    def _hear(self, hop: Floats) -> Update:
        """A doubtful hop counts as silence, so a knock on a microphone ends nothing. A fault ends every talker."""
        self._samples += HOP_SAMPLES
        with self._stage("capture"):
            heard = self.watch.hear(hop)
        self.is_trusted = heard is not None
        with self._stage("model"):
            self._listener.hear(np.zeros_like(hop) if heard is None else heard)
        if self.surveyor and self.surveyor.geometry is not self.localizer.geometry:
            self._change_room(self.surveyor)
        sightings = self._tracking.step(self._listener)
        if self.surveyor:
            with self._stage("echoes"):
                self.surveyor.hear(self._tracking.strongest, self._listener.span, self._tracking.ranged)
        with self._stage("tracking"):
            update = self._scene.update(
                self._samples / RATE_HZ, sightings, self._screening.hidden if self._screening else ()
            )
            self._tracking.note_seats(self._scene.seat_of)
        if self.fault and (update.talkers or update.turns or any(update.zones.values())):
            self._forget_talkers()
            ending = self._scene.clear(update.t)
            return replace(ending, turns=update.turns + ending.turns)
        return update
