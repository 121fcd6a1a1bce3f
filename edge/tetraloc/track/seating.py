"""Which seat one talker is in."""

import math
from typing import NamedTuple

from tetraloc.survey.seats import Heard, Seats, Visit

ASK_EVERY_S = 0.45
SETTLES_S = 1.5  # of speech from one place, which makes it a seat
LEFT_M = 0.4  # across the line of sight
LOST_M = 3.0  # of radius, as when the array may stand in either of two ways
WALKS_S = 0.8  # after each such step, they are in no seat
HELD_S = 1.2  # of a turn in one seat. A seat that was given sooner may only have been a poor first guess
SLIDE_S = 3.0  # a voice that takes longer from one seat to the next has walked there


class Stay(NamedTuple):
    seat: int
    from_s: float
    until_s: float


class Seating:
    def __init__(self, seats: Seats) -> None:
        self._seats = seats
        self.seat: int | None = None
        self._own: int | None = None  # the seat that this turn has made, which follows them while their place settles
        self._spare: int | None = None  # its number, if it was given up, so that one turn does not use up several
        self._from: Visit | None = None
        self._from_s = self._asked_s = self._stepped_s = -math.inf
        self._stay: Stay | None = None  # the last seat of this turn

    def hear(self, heard: Heard, t: float) -> Stay | None:
        """In each hop that they speak in. If the voice has passed from one seat to another, its stay in the first."""
        if t - self._asked_s < ASK_EVERY_S:
            return None
        self._ask(Visit(heard, t), t)
        if self.seat is None:
            return None
        last = self._stay
        self._stay = Stay(self.seat, last.from_s if last and last.seat == self.seat else t, t)
        if not last or last.seat == self.seat or last.until_s - last.from_s < HELD_S or t - last.until_s > SLIDE_S:
            return None
        return last if any(seat.number == last.seat for seat in self._seats.known) else None

    def end_stay(self, stay: Stay, heard: Heard, spoken_s: float) -> int | None:
        """As `end_turn`, for the part of a turn in a seat that the voice has left."""
        return self._seats.use(stay.seat, Visit(heard, stay.until_s), spoken_s, is_first=False)

    def end_turn(self, heard: Heard, t: float, spoken_s: float) -> int | None:
        """`heard` is how they last spoke, at `t`."""
        self._ask(visit := Visit(heard, t), t)
        self.seat = self._seats.use(self.seat, visit, spoken_s, is_first=self._own is not None)
        self._own, self._spare, self._stay, self._asked_s = None, None, None, -math.inf
        return self.seat

    def _ask(self, visit: Visit, t: float) -> None:
        self._asked_s, seats = t, self._seats
        if visit.radius_m > LOST_M:
            self.seat = self._own
            return
        if not self._from:
            self._from, self._from_s = visit, t
        elif visit.is_seated:
            self._from, self._stepped_s, self._from_s = visit, -math.inf, min(self._from_s, t - SETTLES_S)
        elif math.hypot(*visit.offsets_m(self._from.point_m)[1:]) > LEFT_M:
            self._from, self._from_s, self._stepped_s = visit, t, t
        self.seat = seats.find(visit, self._own, is_walking=t - self._stepped_s < WALKS_S)
        if self.seat is None and t - self._from_s >= SETTLES_S:
            self.seat = self._own = seats.put(visit, self._own or self._spare)
        elif self._own:
            seats.forget(self._own)
            self._own, self._spare = None, self._own
