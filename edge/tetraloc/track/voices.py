"""Which peak is whose, and when a talker begins and ends."""

import math
from collections.abc import Sequence

from tetraloc.locate.evidence import Peak
from tetraloc.track.births import MOST_AGAINST, Births, weight_of
from tetraloc.track.rays import Vector, angle_rad
from tetraloc.track.voice import Voice

MOST_TALKERS = 3
# The evidence, in log odds, that it takes to begin. Chosen on simulated homes: less gives false talkers, more is late.
FIRST_EVIDENCE = 1.8
RIVAL_EVIDENCE = 3.0  # while someone else speaks, whose echo it may be
LEAP_EVIDENCE = 2.0
RIVAL_S = 0.5
SAME_TALKER_RAD = math.radians(15)
SHADOW_RAD = math.radians(25)  # a weaker peak this near to a stronger one is what was left of it


class Voices:
    def __init__(self) -> None:
        self.all: list[Voice] = []  # the oldest first
        self._births = Births()
        self.are_steady = False  # someone speaks, nobody moves and nobody new is heard

    def shown(self) -> list[Voice]:
        """Those that are neither in a zone to ignore, nor the echo of another."""
        return [voice for voice in self.all if not voice.is_ignored and not self._is_echo(voice)][:MOST_TALKERS]

    def hear(self, peaks: Sequence[Peak]) -> Peak | None:
        """Once a hop. Returns the peak of a new talker, if there is one: the caller ranges it and adds it to `all`."""
        self._births.advance()
        for voice in self.all:
            voice.advance()
        loose = self._hand_out(peaks)
        kept: list[Voice] = []
        for voice in self.all:
            met = any(angle_rad(voice.course.direction, older.course.direction) < SAME_TALKER_RAD for older in kept)
            if voice.was_noise:
                self._births.hear(voice.course.direction, -MOST_AGAINST)
            if not (voice.has_ended or met):
                kept.append(voice)
        self.all = kept
        self.are_steady = not loose and all(v.is_steady for v in kept) and any(not v.silent_s for v in kept)
        return next((peak for peak, evidence in loose if self._is_new(peak, evidence)), None)

    def persist(self) -> None:
        """In place of `hear`, never twice in a row."""
        self.are_steady = False
        for voice in self.all:
            voice.persist()

    def _hand_out(self, peaks: Sequence[Peak]) -> list[tuple[Peak, float]]:
        """Returns the likely speech that is nobody's, with the evidence for a talker there."""
        heard: list[Vector] = []
        loose = []
        for peak in sorted(peaks, key=lambda peak: -peak.speech):
            direction: Vector = peak.direction.tolist()
            if any(angle_rad(direction, other) < SHADOW_RAD for other in heard):
                continue
            heard.append(direction)
            weight = weight_of(peak, peak is peaks[0])
            misfits = [voice.misfit(direction, peak) for voice in self.all]
            if misfits and min(misfits) < 1:
                if not (owner := self.all[misfits.index(min(misfits))]).peak:
                    owner.hear(peak, weight)
                continue
            evidence = self._births.hear(direction, weight)
            if peak.speech > 0.5:
                loose.append((peak, evidence))
        return loose

    def _is_new(self, peak: Peak, evidence: float) -> bool:
        direction = peak.direction.tolist()
        mover = next((voice for voice in self.all if voice.may_have_gone(direction)), None)
        needed = RIVAL_EVIDENCE if any(voice.silent_s < RIVAL_S for voice in self.all) else FIRST_EVIDENCE
        if evidence < (LEAP_EVIDENCE if mover else needed) or not (mover or self._make_room()):
            return False
        self._births.forget(direction)
        if mover:
            mover.leap(peak)
        return not mover

    def _make_room(self) -> bool:
        """For one more talker, if need be by ending the one who has been silent for longest."""
        shown = self.shown()
        if len(shown) < MOST_TALKERS:
            return True
        idlest = max(shown, key=lambda voice: voice.silent_s)
        if idlest.silent_s > RIVAL_S:
            self.all.remove(idlest)
        return idlest.silent_s > RIVAL_S

    def _is_echo(self, voice: Voice) -> bool:
        if voice.echo_of is None:
            return False
        direct = (other for other in self.all if other.echo_of is None)
        return any(angle_rad(voice.echo_of, other.course.direction) < SAME_TALKER_RAD for other in direct)
