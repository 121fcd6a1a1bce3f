"""How far a survey has come, and where it would like to hear from next."""

from dataclasses import dataclass

import numpy as np

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry.room import SURFACES
from tetraloc.locate.layout import HOPS
from tetraloc.survey.box import FLOOR
from tetraloc.survey.evidence import Window, places_in
from tetraloc.survey.learned import Learned

ENOUGH_WINDOWS, ENOUGH_PLACES = 160, 8
BEFORE_WALL_M, ASKED_AT_M = 0.8, 1.5
_AZIMUTHS = np.radians(np.arange(0, 360, 10))
_LEVEL = np.stack([np.cos(_AZIMUTHS), np.sin(_AZIMUTHS), 0 * _AZIMUTHS], 1)


@dataclass(frozen=True, eq=False)
class Progress:
    """Since the card opened, or the array was moved."""

    windows: tuple[Window, ...] = ()  # that are kept
    heard: int = 0  # windows in all

    @property
    def speech_s(self) -> float:
        return self.heard * HOPS * HOP_S

    @property
    def places(self) -> Floats:
        """(n, 3) directions, in the array's own axes."""
        return places_in(self.windows)

    def share(self, learned: Learned | None) -> float:
        """From 0 to 1: half for what has been heard, and half for the surfaces that are sure."""
        sure = learned.sure_surfaces / len(SURFACES) if learned else 0.0
        heard = min(len(self.windows) / ENOUGH_WINDOWS, 1) + min(len(self.places) / ENOUGH_PLACES, 1)
        return max(sure, sure / 2 + heard / 4)

    def hint(self, learned: Learned | None) -> tuple[Floats, bool] | None:
        """A spot in the array's own axes, and whether it is by an unsure wall. If not, only its direction counts."""
        if learned and learned.sure_surfaces == len(SURFACES):
            return None
        rotation: Floats = np.eye(3)
        spots_m = _LEVEL * ASKED_AT_M
        if learned:
            rotation, room = learned.box.rotation, learned.box.room
            walls = learned.room.reflectors[:FLOOR]
            unsure = [wall for wall in walls if wall.doubt_m is None and wall.offset_m > 2 * BEFORE_WALL_M]
            if unsure and learned.is_usable:  # a wall's echo is loudest, against the voice, from just before it
                wall, middle_m = max(unsure, key=lambda each: each.offset_m), room.middle_m * [1, 1, 0]
                outwards_m = wall.offset_m - BEFORE_WALL_M - wall.normal @ middle_m
                return (middle_m + wall.normal * outwards_m) @ rotation, True
            is_inside = room.clearances_m(spots_m)[0] > 0
            spots_m = spots_m[is_inside] if is_inside.any() else spots_m
        heard = self.places @ rotation.T * [1, 1, 0]
        heard /= np.linalg.norm(heard, axis=1, keepdims=True) + 1e-9
        return spots_m[(spots_m @ heard.T).max(1, initial=-np.inf).argmin()] @ rotation, False
