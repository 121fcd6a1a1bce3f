"""Finds the sources whose room response stays the same for a minute, and on separate occasions. No person's does."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tetraloc.geometry.vectors import Vector, apart_deg
from tetraloc.locate.evidence import Place
from tetraloc.settings import NamedLoudspeaker
from tetraloc.survey.fingerprint import Fingerprint, Match, steadiness
from tetraloc.survey.spectrum import Frame

MOST_LOUDSPEAKERS, MOST_RESPONSES, MOST_CANDIDATES = 8, 3, 12  # a stereo pair has a response for each balance
SAME_BEARING_DEG, SAME_PLACE_M = 15.0, 0.6
BESIDE_DEG, MOST_DIRECTIONS = 60.0, 3  # a stereo pair is heard now from one side, now from the other, and from between
# Likenesses, chosen on simulated homes. A loudspeaker's is 1.0, and that of a head which strays by 1 cm about 0.7.
SAME, DOUBTFUL, RELATED = 0.88, 0.78, 0.3
MOST_IN_BACKGROUND = 0.62  # loudspeakers have up to 0.5, and people beside a fan from 0.7
LEAST_AGREEMENT = 0.005  # with less, the frames were mostly noise
# The proof.
SPAN_S, FRAMES, OCCASIONS, CREDIT = 60.0, 50, 3, 3
# In noise one spell's likeness is erratic, and a still head has a few lucky ones. Over all the spells that resemble
# each other, a head that strays by 1 cm has up to 0.8.
POOLED_SAME, POOL_KEPT = 0.85, 0.9
# The same spells must surely be steadier than that within themselves. One that is surely less steady is a head.
STEADY, STEADY_SIGMAS, SWAYING_SIGMAS = 0.85, 0.7, 1.5
IN_ZONE_CREDIT = 2
APART_S = 1.2  # between occasions
LEAST_CREDIT, MOST_CREDIT = -1, 6
KEPT = 0.8  # of a fingerprint at each spell, so that it follows the room
WARMS_S = 120.0  # after so long, a fingerprint may need stretching
# After that many spells from a bearing with no match, it is a seat. Each further one puts the next off for longer.
FRUITLESS, REST_S, LONGEST_REST_S, MOST_BEARINGS = 3, 40.0, 600.0, 24
REFRESH_S = 30.0  # between the spells by which a loudspeaker's fingerprint follows the room


@dataclass(frozen=True)
class FoundLoudspeaker:
    number: int
    name: str | None
    x: float
    y: float
    z: float
    hidden: bool
    entry: int | None  # its index among the settings' loudspeakers


@dataclass(frozen=True)
class Spell:
    """Some seconds of speech from one source."""

    frames: Sequence[Frame]
    start_s: float
    end_s: float
    direction: Vector  # in the array's own axes, which no survey changes
    place: Place
    is_vouched_for: bool  # by a zone for loudspeakers, so that a few seconds are proof enough


@dataclass(eq=False)
class Response:
    fingerprint: Fingerprint
    directions: list[Vector]  # that it has been heard from
    is_proven: bool = False
    credit: int = 0  # the spells that matched it, less those that only resembled it
    first_s: float = -math.inf
    last_s: float = -math.inf
    frames: int = 0
    occasions: int = 1
    # Of all the spells that resembled it: how well they agreed with it, and from frame to frame; and their steadiness.
    pooled: tuple[float, float] = (0.0, 0.0)
    steadiness: Match = field(default_factory=Match)

    def __post_init__(self) -> None:
        self.warmed = self.fingerprint  # as the room is now

    @property
    def sways(self) -> bool:
        return self._steady_sigmas < -SWAYING_SIGMAS

    @property
    def _steady_sigmas(self) -> float:
        return self.steadiness.sigmas_above(STEADY)

    def is_towards(self, direction: Vector, within_deg: float = SAME_BEARING_DEG) -> bool:
        return any(apart_deg(each, direction) < within_deg for each in self.directions)

    def stretched_to(self, other: Frame | Fingerprint) -> Fingerprint:
        return self.fingerprint.stretched(self.fingerprint.best_stretch(other))

    def likeness(self, other: Fingerprint, now_s: float) -> float:
        likeness = self.warmed.likeness(other)
        if likeness < SAME and now_s - self.last_s > WARMS_S:
            stretched = self.stretched_to(other)
            if (better := stretched.likeness(other)) > max(likeness, DOUBTFUL):
                self.warmed, likeness = stretched, better
        return likeness

    def pool(self, fingerprint: Fingerprint, likeness: float, steady: Match) -> None:
        self.steadiness = steady.after(self.steadiness, POOL_KEPT)
        own, other = self.warmed.agreement, fingerprint.agreement
        weight, (between, within) = float(fingerprint.weights.sum()), self.pooled
        between = POOL_KEPT * between + weight * likeness * math.sqrt(own * other)
        self.pooled = between, POOL_KEPT * within + weight * (own + other) / 2

    def confirm(self, spell: Spell, fingerprint: Fingerprint) -> None:
        self.fingerprint = self.warmed = self.warmed.merged(fingerprint, KEPT)
        self.credit, self.frames = min(self.credit + 1, MOST_CREDIT), self.frames + len(spell.frames)
        self.occasions += spell.start_s - self.last_s > APART_S
        self.last_s = spell.end_s
        if not self.is_towards(spell.direction):
            self.directions = [*self.directions[1 - MOST_DIRECTIONS :], spell.direction]
        has_lasted = self.last_s - self.first_s >= SPAN_S and self.frames >= FRAMES
        is_steady = self.pooled[0] > POOLED_SAME * self.pooled[1] and self._steady_sigmas > STEADY_SIGMAS
        self.is_proven |= has_lasted and is_steady and self.occasions >= OCCASIONS and self.credit >= CREDIT


@dataclass(eq=False)
class Loudspeaker:
    number: int
    point_m: tuple[float, float, float]
    radius_m: float
    responses: list[Response] = field(default_factory=list)  # none after the array was moved, until it is heard again

    @property
    def is_proven(self) -> bool:
        """Else only a zone for loudspeakers has vouched for it, and it may be a person."""
        return not self.responses or any(response.is_proven for response in self.responses)

    def is_at(self, point_m: Vector, radius_m: float = 0.0) -> bool:
        return math.dist(self.point_m, point_m) < SAME_PLACE_M + min(self.radius_m + radius_m, SAME_PLACE_M)


@dataclass
class _Bearing:
    direction: Vector
    fruitless: float = 0.0  # spells since the last match
    due_s: float = 0.0


class Loudspeakers:
    def __init__(self, known: Sequence[Loudspeaker] = (), next_number: int = 1) -> None:
        self.known, self.next_number = list(known), next_number  # the most recently heard last
        self.now_s = 0.0  # of audio. Whoever feeds it keeps this going
        self.revision = 0  # grows with each change that is worth storing
        self._candidates: list[Response] = []
        self._bearings: deque[_Bearing] = deque(maxlen=MOST_BEARINGS)
        self.set_rules((), True)

    def set_rules(self, entries: Sequence[NamedLoudspeaker], hides: bool) -> None:
        self.entries, self.hides = entries, hides
        self._list()

    def to_hide(self, is_in_zone: bool) -> Sequence[tuple[Response, FoundLoudspeaker]]:
        return self._to_hide_in_zone if is_in_zone else self._to_hide

    def is_worth_hearing(self, direction: Vector) -> bool:
        return self.now_s >= self._bearing(direction).due_s

    def pass_over(self, direction: Vector) -> None:
        """For a spell that was too short to tell anything, as when a stereo pair's bearing changes sides."""
        is_promising = any(each.credit > 0 and each.is_towards(direction) for each in self._candidates)
        self._note(direction, 0.0 if is_promising else 0.5)

    def is_unknown(self, direction: Vector) -> bool:
        """Nothing on that bearing is a known loudspeaker, or has moved like a head."""
        near = (each for each in self._responses() if each.is_towards(direction))
        return not any(self._owner_of(each) or each.credit < LEAST_CREDIT for each in near)

    def hear(self, spell: Spell) -> bool:
        """Whether it has just shown its source to be a loudspeaker."""
        self._note(spell.direction, 0.0 if spell.is_vouched_for else 1.0)
        fingerprint = Fingerprint.of(spell.frames)
        if fingerprint.agreement < LEAST_AGREEMENT:
            return False
        likenesses = self._related(spell.direction, fingerprint)
        steady = Match() if spell.is_vouched_for else steadiness(spell.frames)  # a zone's frames come too fast
        for response, likeness in likenesses.items():
            response.pool(fingerprint, likeness, steady)
        best = max(likenesses, key=lambda each: min(likenesses[each], SAME) + 1e-3 * each.credit, default=None)
        if best and likenesses[best] >= SAME and not best.sways:
            if best.warmed.share_in_background(spell.frames, fingerprint) > MOST_IN_BACKGROUND:
                return False
            best.confirm(spell, fingerprint)
            bearing = self._bearing(spell.direction)
            bearing.fruitless, bearing.due_s = 0.0, self.now_s + REFRESH_S * best.is_proven
            is_enough = (
                best.is_proven or self._owner_of(best) or (spell.is_vouched_for and best.credit >= IN_ZONE_CREDIT)
            )
            return bool(is_enough) and self._adopt(best, spell.place)
        if not (best and likenesses[best] >= DOUBTFUL and best.credit > 0):
            new = Response(fingerprint, [spell.direction], frames=len(spell.frames))
            # A head must not get a clean slate with each new candidate, or one of them is sure to be lucky.
            new.first_s, new.last_s, new.steadiness = spell.start_s, spell.end_s, best.steadiness if best else steady
            self._keep_candidate(new)
        for response, likeness in likenesses.items():
            if response.sways or not (DOUBTFUL <= likeness < SAME and self._is_trusted(response)):
                self._doubt(response)
        return False

    def forget(self, number: int) -> None:
        self.known = [each for each in self.known if each.number != number]
        self._list()

    def void(self) -> None:
        """For an array that has been moved. The loudspeakers stay where they are, and have to be proven afresh."""
        self._candidates, self.known = [], [each for each in self.known if each.is_proven]
        self._bearings.clear()
        for loudspeaker in self.known:
            loudspeaker.responses = []
        self._list()

    def _related(self, direction: Vector, fingerprint: Fingerprint) -> dict[Response, float]:
        """With their likenesses. From another bearing only the very same counts: someone may be talking over it."""
        beside = (each for each in self._responses() if each.is_towards(direction, BESIDE_DEG))
        likenesses = {each: each.likeness(fingerprint, self.now_s) for each in beside}
        return {each: it for each, it in likenesses.items() if it >= (RELATED if each.is_towards(direction) else SAME)}

    def _bearing(self, direction: Vector) -> _Bearing:
        near = (each for each in self._bearings if apart_deg(each.direction, direction) < SAME_BEARING_DEG)
        if not (bearing := next(near, None)):
            self._bearings.append(bearing := _Bearing(direction))
        return bearing

    def _note(self, direction: Vector, fruitless: float) -> None:
        bearing = self._bearing(direction)
        bearing.fruitless += fruitless
        bearing.due_s = self.now_s + min(REST_S * (bearing.fruitless - FRUITLESS), LONGEST_REST_S)

    def _responses(self) -> list[Response]:
        return [*(response for each in self.known for response in each.responses), *self._candidates]

    def _is_trusted(self, response: Response) -> bool:
        """So that a spell which is only nearly the same is not held against it."""
        return response.is_proven or (response.credit > 0 and not self._owner_of(response))

    def _keep_candidate(self, response: Response) -> None:
        if len(self._candidates) >= MOST_CANDIDATES:  # a voice assistant that speaks seldom must outlast the people
            self._candidates.remove(min(self._candidates, key=lambda each: (max(each.credit, 0), each.last_s)))
        self._candidates.append(response)

    def _doubt(self, response: Response) -> None:
        """A loudspeaker that proves to be a person goes, and stays among the candidates as a warning."""
        response.credit = max(response.credit - 1, LEAST_CREDIT - 1)
        owner = self._owner_of(response)
        if owner and response.credit < (LEAST_CREDIT if response.is_proven else 1):
            owner.responses.remove(response)
            self._keep_candidate(replace(response, is_proven=False, credit=LEAST_CREDIT - 1))
            if not owner.responses:
                self.known.remove(owner)
            self._list()

    def _owner_of(self, response: Response) -> Loudspeaker | None:
        return next((each for each in self.known if response in each.responses), None)

    def _adopt(self, response: Response, place: Place) -> bool:
        point_m, owner = (place.x, place.y, place.z), self._owner_of(response)
        if is_new := owner is None:
            self._candidates.remove(response)
        if owner is None:
            owner = self._in_place_for(response, place)
            owner.responses = [*sorted(owner.responses, key=lambda each: each.last_s)[1 - MOST_RESPONSES :], response]
        if place.radius_m < owner.radius_m:
            owner.point_m, owner.radius_m = point_m, place.radius_m
        self.known = [*(each for each in self.known if each is not owner), owner][-MOST_LOUDSPEAKERS:]
        self._list()
        return is_new

    def _in_place_for(self, response: Response, place: Place) -> Loudspeaker:
        point_m = (place.x, place.y, place.z)
        for each in self.known:
            is_towards = any(other.is_towards(way) for other in each.responses for way in response.directions)
            if (is_towards or not each.responses) and each.is_at(point_m, place.radius_m):
                return each
        self.next_number += 1
        return Loudspeaker(self.next_number - 1, point_m, place.radius_m)

    def _list(self) -> None:
        self.revision += 1
        found, self._to_hide, self._to_hide_in_zone = [], [], []
        for each in sorted(self.known, key=lambda each: each.number):
            near = [index for index, entry in enumerate(self.entries) if each.is_at(entry.position)]
            index = min(near, key=lambda index: math.dist(self.entries[index].position, each.point_m), default=None)
            entry = None if index is None else self.entries[index]
            may_hide = bool(each.responses) and (entry is None or entry.hide)
            hidden = may_hide and (self.hides or not each.is_proven)
            found.append(
                listed := FoundLoudspeaker(each.number, entry.name if entry else None, *each.point_m, hidden, index)
            )
            pairs = [(response, listed) for response in each.responses if may_hide]
            self._to_hide_in_zone += pairs
            self._to_hide += [pair for pair in pairs if self.hides and pair[0].is_proven]
        self.found = tuple(found)
