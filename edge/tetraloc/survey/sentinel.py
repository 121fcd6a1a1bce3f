"""Watches, at next to no cost, for the walls' echoes to stop fitting. That is worth a review, and proves nothing."""

from tetraloc.locate.evidence import Echoes
from tetraloc.survey.evidence import is_same_place

FEWEST_RANGINGS, USUAL_RANGINGS = 8, 200
LEAST_USUAL_NATS = 3.0
# In simulated homes, a turn leaves the walls a fifth of their usual evidence, and a move a third.
SUSPECT_SHARE = 0.6
# Shortfalls, in units of the usual evidence. Some seats are heard badly, so one alone raises no alarm.
FIRST_ALARM, MOST_FROM_A_PLACE = 2.0, 1.6
WARIER, RANGINGS_AN_ALARM = 1.25, 6000  # the threshold settles where false alarms are so rare


class Sentinel:
    """A cumulative sum of shortfalls (Page's test)."""

    def __init__(self) -> None:
        self._usual, self._rangings, self._threshold = 0.0, 0, FIRST_ALARM
        self._shortfall = self._before_this_place = 0.0
        self._last: Echoes | None = None

    @property
    def is_calm(self) -> bool:
        """Any move came after the last time that it was."""
        return self._shortfall == 0

    def is_alarmed_by(self, echoes: Echoes) -> bool:
        if not (self._last and is_same_place(echoes.peak.direction, self._last.peak.direction)):
            self._before_this_place = self._shortfall
        self._last, self._rangings = echoes, self._rangings + 1
        heard = max(echoes.wall_evidence, 0)
        if self._rangings > FEWEST_RANGINGS:
            shortfall = self._shortfall + SUSPECT_SHARE - heard / max(self._usual, LEAST_USUAL_NATS)
            self._shortfall = min(max(shortfall, 0), self._before_this_place + MOST_FROM_A_PLACE)
        self._usual += (heard - self._usual) / min(self._rangings, USUAL_RANGINGS)
        self._threshold = max(self._threshold / WARIER ** (1 / RANGINGS_AN_ALARM), FIRST_ALARM)
        if self._shortfall < self._threshold:
            return False
        self._shortfall, self._before_this_place, self._threshold = 0.0, 0.0, self._threshold * WARIER
        return True
