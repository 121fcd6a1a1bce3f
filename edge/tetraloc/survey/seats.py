"""The places that people speak from. They are places, not voices: nothing here tells one person from another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

from tetraloc.geometry.vectors import Vector
from tetraloc.locate.evidence import Place
from tetraloc.settings import NamedSeat

MOST_SEATS = 24  # besides those that the user has named
# A seat's use is its seconds of speech, and fades as anyone speaks. So no clock is needed, and none is stored.
FADING_S, MOST_USE_S, LEAST_USE_S = 7200.0, 600.0, 0.5
# The rest were chosen on simulated meetings. Doubts are along the line of sight, level across it, and upright.
SWAY_M = (0.08, 0.05, 0.05)
RADIUS_SHARE, SPREAD_SHARE = 0.5, 0.7  # a seat's errors repeat, so two visits differ by less than either is off
DRIFT_M = 0.02  # in a turn: chairs are moved
NEW_SEAT_COST = 4.0  # in nats
HOPELESS_COST = 12.0  # which no mark makes up for
NAMED_DOUBT_M = 0.15
MARK_LASTS_S = 1800.0  # later, a mark that differs may only mean that the chair or the warmth has changed
LEANS_M = 0.45  # and so it may for someone who is placed this near
SAME_SEAT_M = 0.2
NEAR_M = 0.4  # of a named seat to its entry


class Mark(Protocol):
    """What else tells one place from another: see `Signature`."""

    def evidence(self, seat: Self) -> float:
        """In nats, that it comes from the seat which has that mark."""

    def after(self, seat: Self) -> Self:
        """The seat's mark from now on."""


class Heard(Protocol):
    @property
    def mark(self) -> Mark | None: ...
    @property
    def is_seated(self) -> bool: ...
    @property
    def place(self) -> Place: ...
    @property
    def spread_deg(self) -> tuple[float, float]: ...


@dataclass(frozen=True)
class Seat:
    number: int
    point_m: tuple[float, float, float]
    doubt_m: tuple[float, float, float]
    use_s: float


class Visit:
    """Someone's place, with the axes along which its errors are independent."""

    def __init__(self, heard: Heard, t: float = 0.0) -> None:
        place, self.t = heard.place, t
        self.mark = heard.mark
        self.radius_m, self.is_seated = place.radius_m, heard.is_seated
        azimuth, elevation = math.radians(place.azimuth_deg), math.radians(place.elevation_deg)
        ca, sa, ce, se = math.cos(azimuth), math.sin(azimuth), math.cos(elevation), math.sin(elevation)
        self._axes = ((ce * ca, ce * sa, se), (-sa, ca, 0.0), (-se * ca, -se * sa, ce))
        self.point_m, self._distance_m = (place.x, place.y, place.z), place.distance_m
        self._along_m = RADIUS_SHARE * place.radius_m
        self._spread_rad = [SPREAD_SHARE * math.radians(spread) for spread in heard.spread_deg]

    def offsets_m(self, point_m: Vector) -> list[float]:
        x, y, z = (theirs - ours for theirs, ours in zip(point_m, self.point_m, strict=True))
        return [a * x + b * y + c * z for a, b, c in self._axes]

    def doubts_m(self, further_m: float = 0.0) -> list[float]:
        across_m = (spread_rad * (self._distance_m + further_m) for spread_rad in self._spread_rad)
        return [math.hypot(doubt_m, sway_m) for doubt_m, sway_m in zip((self._along_m, *across_m), SWAY_M, strict=True)]

    def cost(self, seat: Seat) -> float:
        """In nats, of being in that seat, against being right on it. The tails are heavy."""
        offsets_m = self.offsets_m(seat.point_m)
        parts = zip(offsets_m, self.doubts_m(offsets_m[0]), seat.doubt_m, strict=True)
        return sum(2.5 * math.log1p(off_m**2 / (4 * (ours**2 + theirs**2))) for off_m, ours, theirs in parts)

    def evidence(self, seat: Seat, mark: Mark, marked_s: float) -> float:
        if not self.mark:
            return 0.0
        may_differ = math.dist(self.point_m, seat.point_m) < LEANS_M or not 0 <= self.t - marked_s < MARK_LASTS_S
        return max(self.mark.evidence(mark), 0.0 if may_differ else -math.inf)

    def as_seat(self, number: int, use_s: float) -> Seat:
        along_m, level_m, upright_m = self.doubts_m()
        return Seat(number, self.point_m, (along_m, level_m, upright_m), use_s)

    def refined(self, seat: Seat) -> Seat:
        """A Kalman step along each axis, which an outlier moves little."""
        offsets_m, point_m, doubts_m = self.offsets_m(seat.point_m), list(seat.point_m), []
        for axis, off_m, ours, theirs in zip(self._axes, offsets_m, self.doubts_m(), seat.doubt_m, strict=True):
            gain = theirs**2 / (theirs**2 + ours**2 + off_m**2 / 4)
            point_m = [at - gain * off_m * part for at, part in zip(point_m, axis, strict=True)]
            doubts_m.append(math.hypot(theirs * math.sqrt(1 - gain), DRIFT_M))
        (x, y, z), (along_m, level_m, upright_m) = point_m, doubts_m
        return replace(seat, point_m=(x, y, z), doubt_m=(along_m, level_m, upright_m))


class Seats:
    def __init__(self, known: Sequence[Seat] = (), next_number: int = 1) -> None:
        self.known = tuple(known)  # another object after each change
        self.next_number = next_number
        self.named: dict[int, NamedSeat] = {}
        self.marks: dict[int, tuple[Mark, float]] = {}  # with the time of each one's last turn

    def name(self, entries: Sequence[NamedSeat]) -> None:
        """A named seat is never forgotten. Its entry wins over what was learned of a seat of that number elsewhere."""
        self.named = {entry.number: entry for entry in entries}
        known = {seat.number: seat for seat in self.known}
        for number, entry in self.named.items():
            seat = known.get(number)
            if not seat or math.dist(seat.point_m, entry.position) > NEAR_M + 3 * max(seat.doubt_m):
                known[number] = Seat(number, entry.position, (2 * NAMED_DOUBT_M, NAMED_DOUBT_M, NAMED_DOUBT_M), 0.0)
        self.known, self.next_number = tuple(known.values()), max(self.next_number, max(known, default=0) + 1)

    def find(self, visit: Visit, but: int | None = None, is_walking: bool = False) -> int | None:
        """Someone who seems to walk is in a seat only if its mark says so."""
        costs = [(self._cost(visit, seat), seat.number) for seat in self.known if seat.number != but]
        cost, number = min(costs, default=(math.inf, None))
        return number if cost < (0 if is_walking else NEW_SEAT_COST) else None

    def _cost(self, visit: Visit, seat: Seat) -> float:
        cost = visit.cost(seat)
        if cost < HOPELESS_COST and seat.number in self.marks:
            return cost - visit.evidence(seat, *self.marks[seat.number])
        return cost

    def put(self, visit: Visit, number: int | None = None) -> int:
        """A new seat, or one that is still on its first visit, goes where the visitor is."""
        if number is None:
            number, self.next_number = self.next_number, self.next_number + 1
        others = [seat for seat in self.known if seat.number != number]
        if len(unnamed := [seat for seat in others if seat.number not in self.named]) >= MOST_SEATS:
            others.remove(min(unnamed, key=lambda seat: seat.use_s))
        self.known = (*others, visit.as_seat(number, 2 * LEAST_USE_S))
        return number

    def use(self, number: int | None, visit: Visit, spoken_s: float, is_first: bool) -> int | None:
        """For each turn, at a seat or not. Returns its seat, which is another if the two have proved to be one."""
        fade, kept = math.exp(-spoken_s / FADING_S), []
        for seat in self.known:
            use_s = min(seat.use_s * fade + spoken_s * (seat.number == number), MOST_USE_S)
            if use_s >= LEAST_USE_S or seat.number in self.named:
                kept.append(
                    replace(visit.refined(seat) if seat.number == number and not is_first else seat, use_s=use_s)
                )
        self.known, marks = tuple(kept), self.marks
        if number is not None and visit.mark:
            marks[number] = (visit.mark.after(marks[number][0]) if number in marks else visit.mark, visit.t)
        self.marks = {seat.number: marks[seat.number] for seat in kept if seat.number in marks}
        return self._merge(number)

    def _merge(self, number: int | None) -> int | None:
        """Someone who was badly placed has made a second seat, which has since found its way to the first."""
        own = next((seat for seat in self.known if seat.number == number), None)
        twins = [seat for seat in self.known if own and math.dist(seat.point_m, own.point_m) < SAME_SEAT_M]
        if len(twins) < 2 or number in self.named:
            return number
        kept = max(twins, key=lambda seat: (seat.number in self.named, seat.use_s)).number
        for seat in twins:
            if seat.number != kept:
                self.forget(seat.number)
        return kept

    def forget(self, number: int) -> None:
        self.known = tuple(seat for seat in self.known if seat.number != number or number in self.named)

    def forget_at(self, visit: Visit) -> None:
        """For a place that turns out to be a loudspeaker's."""
        if (number := self.find(visit)) is not None:
            self.forget(number)
