"""Whether a voice is a loudspeaker's. Only sound that matches one is hidden, and it takes few frames to tell."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry.vectors import Vector
from tetraloc.locate.evidence import Peak
from tetraloc.survey.fingerprint import Match, analyser, of_talker
from tetraloc.survey.loudspeakers import APART_S, BESIDE_DEG, FoundLoudspeaker, Loudspeakers, Response, Spell
from tetraloc.survey.places import Places
from tetraloc.survey.seats import Visit
from tetraloc.survey.spectrum import Frame
from tetraloc.track.talker_track import Track


class _Enough(NamedTuple):
    """The likeness that hides a voice, by what was last made of it."""

    new: float
    hidden: float
    shown: float


# Between frames. A head hardly moves in half a second, and a zone for loudspeakers is in a hurry.
EVERY_S, IN_ZONE_EVERY_S = 3.5 * HOP_S, 1.5 * HOP_S
SPELL_FRAMES, FEWEST_FRAMES, IN_ZONE_FRAMES = 20, 8, 6
UNWANTED_S = 4.0  # until a bearing that is not worth hearing is asked about again
UNSEATS_S = 1.5  # by then a new loudspeaker's last turn has ended, which would make its seat again
PAUSE_S = 2.5 * HOP_S  # after which the voice may be another
# The rest were chosen on simulated homes.
ON_ITS_BEARING = _Enough(new=0.3, hidden=0.3, shown=0.55)
# Beside it may be its other channel or an echo, but also someone who talks over it.
BESIDE_IT = _Enough(new=0.85, hidden=0.65, shown=math.inf)
UNPROVEN = _Enough(new=0.6, hidden=0.6, shown=0.6)
SIGMAS = _Enough(new=3.5, hidden=2.0, shown=3.5)
STRETCH_BELOW, STRETCH_SIGMAS = 0.6, 4.5
KEPT = 0.6  # of the evidence, at each frame
DOUBT_SIGMAS = 2.5  # a frame that holds only the first moment of a word says little
MOST_DOUBTS = 2  # hops for which a verdict waits on clearer frames


@dataclass
class _Watch:
    frames: list[Frame] = field(default_factory=list)
    is_vouched_for: bool = False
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
        self._seats, self._span, self._analyser = places.seats, span, analyser()
        self._loudspeakers: Loudspeakers = places.loudspeakers
        self.rotation = rotation
        self._spectrum: Frame | None = None  # of this hop, once anyone has needed it
        self._unseated: list[tuple[float, Visit]] = []  # new loudspeakers, with when their seats are to go
        self._watches: dict[Track, _Watch] = {}
        self.hidden: tuple[FoundLoudspeaker, ...] = ()  # those that are speaking

    def advance(self) -> None:
        self._loudspeakers.now_s += HOP_S
        if self._unseated and self._unseated[0][0] < self._loudspeakers.now_s:
            self._seats.forget_at(self._unseated.pop(0)[1])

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
        for track, watch in self._watches.items():
            track.is_screened = bool(watch.frames)
        speaking = (watch.found for track, watch in self._watches.items() if track.silent_s <= HOP_S)
        self.hidden = tuple({found.number: found for found in speaking if found}.values())
        return taken_over

    def _frame(self, peak: Peak) -> Frame:
        self._spectrum = self._spectrum or self._analyser.frame(self._span())
        return of_talker(self._spectrum, peak.direct)

    def _is_wanted(self, track: Track, watch: _Watch, direction: Vector) -> bool:
        if watch.frames:
            return True
        loudspeakers, is_in_zone = self._loudspeakers, track.is_in_loudspeaker_zone
        watch.is_vouched_for = is_in_zone and loudspeakers.is_unknown(direction)
        watch.learn_due_s = loudspeakers.now_s + UNWANTED_S
        return watch.is_vouched_for or ((loudspeakers.hides or is_in_zone) and loudspeakers.is_worth_hearing(direction))

    def _keep(self, track: Track, watch: _Watch, frame: Frame) -> None:
        now_s, hurries = self._loudspeakers.now_s, watch.is_vouched_for
        watch.first_s, watch.last_s = watch.first_s if watch.frames else now_s, now_s
        watch.learn_due_s = now_s + (IN_ZONE_EVERY_S if hurries else EVERY_S)
        watch.frames.append(frame)
        if len(watch.frames) >= (IN_ZONE_FRAMES if hurries else SPELL_FRAMES):
            self._end_spell(track, watch)

    def _end_spell(self, track: Track, watch: _Watch) -> None:
        frames, watch.frames = watch.frames, []
        if not frames:
            return
        direction = (track.direction @ self.rotation).tolist()
        if len(frames) < (IN_ZONE_FRAMES if watch.is_vouched_for else FEWEST_FRAMES):
            return self._loudspeakers.pass_over(direction)
        sighting = track.sighting()
        spell = Spell(frames, watch.first_s, watch.last_s, direction, sighting.place, watch.is_vouched_for)
        if self._loudspeakers.hear(spell):
            self._unseated.append((self._loudspeakers.now_s + UNSEATS_S, Visit(sighting)))
            watch.is_new = True
            self._judge(track, watch, direction, lambda: frames[-1])

    def _judge(self, track: Track, watch: _Watch, direction: Vector, take: Callable[[], Frame]) -> None:
        watch.judge_due_s = self._loudspeakers.now_s + EVERY_S
        is_onset = not watch.matches or watch.doubts > 0
        state = "new" if watch.is_new else "hidden" if watch.found else "shown"
        found, is_in_doubt, frame = None, False, None
        for response, listed in self._loudspeakers.to_hide(track.is_in_loudspeaker_zone):
            if response.is_towards(direction):
                # After a pause it is anyone's turn.
                limits, now = ON_ITS_BEARING if response.is_proven else UNPROVEN, "new" if is_onset else state
            elif state != "shown" and response.is_towards(direction, BESIDE_DEG):
                limits, now = BESIDE_IT, state
            else:
                continue
            frame, enough = frame or take(), getattr(limits, now)
            match = _match(response, frame, may_stretch=is_onset)
            match = watch.matches[response] = match.after(watch.matches.get(response, Match()), KEPT)
            if match.likeness > enough and match.sigmas > getattr(SIGMAS, now):
                found = listed
            elif limits is not BESIDE_IT or match.sigmas > SIGMAS.new:
                is_in_doubt |= (
                    max(match.found, 0.0) + DOUBT_SIGMAS * math.sqrt(match.chance_variance) > enough * match.expected
                )
        if not found and is_in_doubt and state != "shown" and watch.doubts < MOST_DOUBTS:
            watch.doubts, watch.judge_due_s, track.is_loudspeaker = watch.doubts + 1, 0.0, True
        else:
            if frame and is_onset and not found:  # a second look, in case the first came too early
                watch.judge_due_s -= EVERY_S / 2
            elif found and not is_onset:
                watch.judge_due_s += EVERY_S
            watch.found, watch.doubts, watch.is_new, track.is_loudspeaker = found, 0, False, found is not None


def _match(response: Response, frame: Frame, may_stretch: bool) -> Match:
    """The room may have warmed or cooled since the loudspeaker was last heard."""
    match = response.warmed.match(frame)
    if may_stretch and match.likeness < STRETCH_BELOW:
        stretched = response.stretched_to(frame)
        if (better := stretched.match(frame)).sigmas > max(STRETCH_SIGMAS, match.sigmas + 1):
            response.warmed, match = stretched, better
    return match
