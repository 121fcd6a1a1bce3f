"""From who is heard where, to ids, the dominant talker, seats, zones and turns. One array and several share this."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from tetraloc.acoustics import HOP_S, Floats
from tetraloc.geometry.zones import ZoneMap
from tetraloc.locate.evidence import Place
from tetraloc.settings import Zone
from tetraloc.survey.loudspeakers import FoundLoudspeaker
from tetraloc.survey.seats import Mark, Seats
from tetraloc.track.seating import Seating, Stay
from tetraloc.track.updates import Latest, Talker, Turn, Update

# The gap between these two keeps a talker on a zone's edge from flickering.
ENTER_PROBABILITY = 0.65
LEAVE_PROBABILITY = 0.25
# A false switch lasts for the whole hold time. So it takes two sure updates, or enough to span another ranging.
SURE_PROBABILITY = 0.9
SURE_UPDATE = 3
ENTER_UPDATES = 6
TURN_GAP_S = 1.0  # pauses within a sentence are shorter
FLOOR_HELD_S = 0.5  # the dominant talker stays first through a pause this long
ACTIVITY_S = 2.0  # dominance goes by the share of this much time spent speaking,
ACTIVITY_LEAD = 0.2  # and takes this much of a lead to change hands
TAKEN_BACK_HOPS = 32  # of a turn's end, that may yet prove to be the next talker's
# `latest` cannot wait to be sure of a zone, and is put right if it was wrong.
LATEST_PROBABILITY = 0.5
LATEST_STEP_M = 0.5
INTERRUPTS_S = 2.5 * HOP_S  # a shorter voice beside another is mostly an echo


@dataclass(frozen=True, eq=False)
class Sighting:
    """A talker at one moment. `key` is the same for as long as the talker is."""

    key: Hashable
    place: Place
    spread_deg: tuple[float, float]
    speaking: bool
    cloud: Callable[[], Floats]  # (n, 3) equally likely positions; asked for only if a zone needs them
    mark: Mark | None = None
    is_seated: bool = False  # they surely keep their place, however much the estimate of it moves
    since_s: float = 0.0  # as a turn begins: for how long they have been speaking already,
    follows: Hashable = None  # and for a new talker, the key of the one whom they were taken for meanwhile


@dataclass
class _Person:
    id: int
    inside: list[int]  # per zone, the updates in a row for which they were probably in it: see `_counted`
    seating: Seating
    spoken: deque[tuple[float, Sighting, Talker]] = field(default_factory=lambda: deque(maxlen=TAKEN_BACK_HOPS))
    is_announced: bool = False  # `latest` has named this turn
    began_s: float | None = None  # of the turn under way
    spoke_s: float = -math.inf
    activity: float = 0.0
    weighed: Sighting | None = None  # a steady talker's is given twice
    in_zones: Sequence[float] = ()  # its probability of lying in each


class Scene:
    def __init__(self, zones: Sequence[Zone], centre_m: Floats, first_id: int = 1, seats: Seats | None = None) -> None:
        self.next_id, self.seats = first_id, seats or Seats()
        self._taken_back: list[Turn | None] = []
        self._latest: Latest | None = None
        self._zones = [zone for zone in zones if not zone.ignore]
        self._map = ZoneMap(self._zones, centre_m)
        self._held_until_s = {zone.name: -math.inf for zone in self._zones}
        self._people: dict[Hashable, _Person] = {}
        self._dominant: int | None = None

    def update(self, t: float, sightings: Sequence[Sighting], hidden: tuple[FoundLoudspeaker, ...] = ()) -> Update:
        """Once a hop. A talker who is left out has ended."""
        if not sightings and not self._people:  # nearly always
            zones = {name: t < until_s for name, until_s in self._held_until_s.items()}
            return Update(t, (), (), zones, self._latest, hidden)
        for sighting in sightings:
            if sighting.follows is not None and sighting.key not in self._people:
                self.take_back(sighting.follows, t - HOP_S - sighting.since_s)
        before, self._people = self._people, {}
        ranked, is_contested = [], sum(sighting.speaking for sighting in sightings) > 1
        for sighting in sightings:
            person = before.pop(sighting.key) if sighting.key in before else self._arrive()
            self._people[sighting.key] = person
            talker = self._follow(person, sighting, t)
            if sighting.speaking:
                self._announce(person, talker, t, is_contested)
            lead = ACTIVITY_LEAD * (person.id == self._dominant)
            ranked.append((max(t - person.spoke_s, FLOOR_HELD_S), -person.activity - lead, person.id, talker))
        talkers = tuple(talker for *_, talker in sorted(ranked))
        self._dominant = talkers[0].id if talkers else None

        ended, self._taken_back = self._taken_back, []
        paused = [person for person in self._people.values() if t - person.spoke_s > TURN_GAP_S]
        turns = tuple(filter(None, [*ended, *map(_end_turn, (*before.values(), *paused))]))
        occupied = {name for talker in talkers for name in talker.zones}
        zones = {name: name in occupied or t < until_s for name, until_s in self._held_until_s.items()}
        return Update(t, talkers, turns, zones, self._latest, hidden)

    def take_back(self, key: Hashable, from_s: float) -> None:
        """What that talker has seemed to say since then was someone else's. The next update has their turn."""
        if key in self._people:
            self._taken_back.append(_end_turn(self._people[key], from_s))

    def seat_of(self, key: Hashable) -> int | None:
        person = self._people.get(key)
        return person.seating.seat if person else None

    def clear(self, t: float) -> Update:
        """Ends every talker, turn and hold."""
        self._held_until_s = dict.fromkeys(self._held_until_s, -math.inf)
        self._latest = None
        return self.update(t, ())

    def _arrive(self) -> _Person:
        self.next_id += 1
        return _Person(self.next_id - 1, [0] * len(self._zones), Seating(self.seats))

    def _follow(self, person: _Person, sighting: Sighting, t: float) -> Talker:
        if sighting.speaking:
            if left := person.seating.hear(sighting, t):  # the track has slid over to a neighbour
                self._taken_back.append(_end_turn(person, left.until_s, left))
                person.began_s, person.is_announced = left.until_s, False
            if person.began_s is None:
                person.began_s, person.is_announced = max(t - HOP_S - sighting.since_s, person.spoke_s, 0.0), False
        if sighting.speaking and self._zones:
            if sighting is not person.weighed:
                person.weighed, person.in_zones = sighting, self._map.hold(sighting.cloud()).mean(0).tolist()
            person.inside = list(map(_counted, person.inside, person.in_zones))
        zones = [zone for zone, count in zip(self._zones, person.inside, strict=True) if count >= ENTER_UPDATES]
        talker = Talker(
            **_place_of(sighting.place),
            id=person.id,
            spread_deg=sighting.spread_deg,
            speaking=sighting.speaking,
            zones=tuple(zone.name for zone in zones),
            seat=person.seating.seat,
            turn_s=0.0 if person.began_s is None else t - person.began_s,
        )
        person.activity += (sighting.speaking - person.activity) * HOP_S / ACTIVITY_S
        if sighting.speaking:
            person.spoke_s = t
            person.spoken.append((t, sighting, talker))
            self._held_until_s.update({zone.name: t + zone.hold_s for zone in zones})
        return talker

    def _announce(self, person: _Person, talker: Talker, t: float, is_contested: bool) -> None:
        latest, began_s = self._latest, person.began_s or 0.0
        own = latest if person.is_announced else None
        if person.is_announced and (not latest or latest.id != person.id):
            return
        if not own and is_contested and t - began_s < INTERRUPTS_S:
            return
        zones = tuple(
            zone.name
            for zone, probability in zip(self._zones, person.in_zones, strict=True)
            if probability >= (LEAVE_PROBABILITY if own and zone.name in own.zones else LATEST_PROBABILITY)
        )
        has_stayed = own and math.dist((own.x, own.y, own.z), (talker.x, talker.y, talker.z)) < LATEST_STEP_M
        if own and has_stayed and (own.zones, own.seat) == (zones, talker.seat):
            return
        person.is_announced = True
        self._latest = Latest(**_place_of(talker), id=person.id, start_s=began_s, zones=zones, seat=talker.seat)


def _counted(updates: int, probability: float) -> int:
    if probability < (LEAVE_PROBABILITY if updates >= ENTER_UPDATES else ENTER_PROBABILITY):
        return 0
    return updates + (SURE_UPDATE if probability >= SURE_PROBABILITY else 1)


_PLACE_FIELDS = [field.name for field in fields(Place)]


def _place_of(located: Place) -> dict[str, Any]:
    return {name: getattr(located, name) for name in _PLACE_FIELDS}


def _end_turn(person: _Person, by_s: float = math.inf, left: Stay | None = None) -> Turn | None:
    """What they seemed to say after `by_s` was someone else's."""
    began_s, person.began_s = person.began_s, None
    if began_s is None:
        return None
    end_s, sighting, last = next(
        (each for each in reversed(person.spoken) if each[0] < by_s + HOP_S / 2), person.spoken[0]
    )
    person.spoken.clear()
    if by_s <= began_s + HOP_S / 2:
        return None
    seating, spoken_s = person.seating, end_s - began_s
    seat = seating.end_stay(left, sighting, spoken_s) if left else seating.end_turn(sighting, end_s, spoken_s)
    return Turn(**_place_of(last), id=last.id, start_s=began_s, end_s=min(end_s, by_s), zones=last.zones, seat=seat)
