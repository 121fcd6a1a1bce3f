"""Whether a voice is a loudspeaker's. Only sound that matches one is hidden, and it takes few frames to tell."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry.vectors import Vector
from tetraloc.locate.evidence import Peak
from tetraloc.survey.fingerprint import Analyser, Frame, Match, Spectrum
from tetraloc.survey.loudspeakers import APART_S, FoundLoudspeaker, Loudspeakers, Response, Spell
from tetraloc.survey.places import Places
from tetraloc.survey.seats import Visit
from tetraloc.track.talker_track import Track

# Between frames. A head hardly moves in half a second, and a zone for loudspeakers is in a hurry.
EVERY_S, IN_ZONE_EVERY_S, ELSEWHERE_EVERY_S = 3.5 * HOP_S, 1.5 * HOP_S, 7.5 * HOP_S
SPELL_FRAMES, IN_ZONE_FRAMES, FEWEST_FRAMES = 20, 8, 5
UNWANTED_S = 4.0  # until a bearing that is not worth hearing is asked about again
PAUSE_S = 2.5 * HOP_S  # after which the voice may be another
# The rest were chosen on simulated homes. The likeness that hides a voice which is new, hidden, or shown:
ON_ITS_BEARING = (0.25, 0.2, 0.5)
ELSEWHERE = (0.6, 0.45, 0.9)  # its echo or its other channel, unless someone talks over it
LEAST_SIGMAS, STRETCH_SIGMAS = 2.5, 4.5
KEPT = 0.6  # of the evidence, at each frame
MOST_DOUBTS = 2  # hops for which a verdict waits on clearer frames


@dataclass
class _Watch:
    frames: list[Frame] = field(default_factory=list)
    first_s: float = 0.0
    last_s: float = 0.0
    learn_due_s: float = 0.0
    judge_due_s: float = 0.0
    matches: dict[Response, Match] = field(default_factory=dict)
    doubts: int = 0
    is_new: bool = True
    found: FoundLoudspeaker | None = None


class Screening:
    """Sets each track's `is_loudspeaker`, and teaches the loudspeakers."""

    def __init__(self, places: Places, span: Callable[[], Floats], rotation: Floats) -> None:
        """`span` gives the newest audio. `rotation` takes the array's own axes to the tracks'."""
        self._seats, self._span, self._analyser = places.seats, span, Analyser()
        self._loudspeakers: Loudspeakers = places.loudspeakers
        self.rotation = rotation
        self._spectrum: Spectrum | None = None  # of this hop, once anyone has needed it
        self._watches: dict[Track, _Watch] = {}
        self.hidden: tuple[FoundLoudspeaker, ...] = ()  # those that are speaking

    def advance(self) -> None:
        self._loudspeakers.now_s += HOP_S

    def hear(self, tracks: Sequence[Track], strongest: Peak | None) -> list[Track]:
        """After a look. Returns those that were a loudspeaker's, and now have another voice."""
        if not (tracks or self._watches):
            return []
        now_s, before, taken_over = self._loudspeakers.now_s, self._watches, []
        self._watches = {track: before.pop(track) if track in before else _Watch() for track in tracks}
        for track, watch in before.items():
            self._end_spell(track, watch)
        self._spectrum = None
        for track, watch in self._watches.items():
            if watch.frames and now_s - watch.last_s > APART_S:
                self._end_spell(track, watch)
            if track.silent_s > PAUSE_S and watch.matches:
                watch.matches, watch.judge_due_s, watch.doubts = {}, 0.0, 0
            if not (peak := track.peak) or track.silent_s or now_s < min(watch.judge_due_s, watch.learn_due_s):
                continue
            direction, take = (peak.direction @ self.rotation).tolist(), partial(self._frame, peak)
            if now_s >= watch.judge_due_s:
                was_hidden = watch.found is not None
                self._judge(track, watch, direction, take)
                taken_over += [track] * (was_hidden and not watch.found)
            if now_s >= watch.learn_due_s and peak is strongest and self._is_wanted(track, watch, direction):
                self._keep(track, watch, take())
        speaking = (watch.found for track, watch in self._watches.items() if track.silent_s <= HOP_S)
        self.hidden = tuple({found.number: found for found in speaking if found}.values())
        return taken_over

    def _frame(self, peak: Peak) -> Frame:
        self._spectrum = self._spectrum or self._analyser.spectrum(self._span())
        return self._spectrum.of_talker(peak.direct)

    def _is_wanted(self, track: Track, watch: _Watch, direction: Vector) -> bool:
        loudspeakers = self._loudspeakers
        if (
            watch.frames
            or track.is_in_loudspeaker_zone
            or (loudspeakers.hides and loudspeakers.is_worth_hearing(direction))
        ):
            return True
        watch.learn_due_s = loudspeakers.now_s + UNWANTED_S
        return False

    def _keep(self, track: Track, watch: _Watch, frame: Frame) -> None:
        now_s, hurries = self._loudspeakers.now_s, track.is_in_loudspeaker_zone and not watch.found
        watch.first_s, watch.last_s = watch.first_s if watch.frames else now_s, now_s
        watch.learn_due_s = now_s + (IN_ZONE_EVERY_S if hurries else EVERY_S)
        watch.frames.append(frame)
        if len(watch.frames) >= (IN_ZONE_FRAMES if hurries else SPELL_FRAMES):
            self._end_spell(track, watch)

    def _end_spell(self, track: Track, watch: _Watch) -> None:
        frames, watch.frames = watch.frames, []
        if len(frames) < FEWEST_FRAMES:
            return
        sighting, direction = track.sighting(), (track.direction @ self.rotation).tolist()
        spell = Spell(frames, watch.first_s, watch.last_s, direction, sighting.place, track.is_in_loudspeaker_zone)
        if self._loudspeakers.hear(spell):
            self._seats.forget_at(Visit(sighting))
            watch.is_new, watch.judge_due_s = True, 0.0

    def _judge(self, track: Track, watch: _Watch, direction: Vector, take: Callable[[], Frame]) -> None:
        now_s = self._loudspeakers.now_s
        suspects = self._loudspeakers.to_hide(track.is_in_loudspeaker_zone)
        is_on_a_bearing = any(response.is_towards(direction) for response, _ in suspects)
        watch.judge_due_s = now_s + (EVERY_S if is_on_a_bearing or watch.found else ELSEWHERE_EVERY_S)
        # Someone elsewhere who has been shown needs no second look while every loudspeaker is silent.
        if not (suspects and (is_on_a_bearing or watch.is_new or watch.found or self.hidden)):
            watch.found, watch.is_new, track.is_loudspeaker = None, False, False
            return
        frame, is_onset = take(), not watch.matches or watch.doubts > 0
        state = 0 if watch.is_new else 1 if watch.found else 2
        found, is_in_doubt = None, False
        for response, listed in suspects:
            is_towards = response.is_towards(direction)
            enough = (ON_ITS_BEARING if is_towards else ELSEWHERE)[0 if is_onset and is_towards else state]
            match = _match(response, frame, may_stretch=is_onset and (is_towards or watch.is_new))
            match = watch.matches[response] = match.after(watch.matches.get(response, Match()), KEPT)
            if match.likeness > enough and match.sigmas > LEAST_SIGMAS * (state != 1 or is_onset):
                found = listed
            elif is_towards or match.sigmas > LEAST_SIGMAS:
                is_in_doubt |= match.found + 2 * math.sqrt(match.chance_variance) > enough * match.expected
        if not found and is_in_doubt and state != 2 and watch.doubts < MOST_DOUBTS:
            watch.doubts, watch.judge_due_s, track.is_loudspeaker = watch.doubts + 1, 0.0, True
        else:
            watch.found, watch.doubts, watch.is_new, track.is_loudspeaker = found, 0, False, found is not None


def _match(response: Response, frame: Frame, may_stretch: bool) -> Match:
    """The room may have warmed or cooled since the loudspeaker was last heard."""
    match = response.warmed.match(frame)
    if may_stretch and match.likeness < ELSEWHERE[0]:
        stretched = response.stretched_to(frame)
        if (better := stretched.match(frame)).sigmas > max(STRETCH_SIGMAS, match.sigmas + 1):
            response.warmed, match = stretched, better
    return match
