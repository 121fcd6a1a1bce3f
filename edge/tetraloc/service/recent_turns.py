"""The last minutes' turns, for the page. They never reach the disk."""

import time
from collections import deque
from typing import Any

from tetraloc.mqtt.payloads import turn_json
from tetraloc.track.updates import Update

KEPT_S, MOST_TURNS = 600.0, 300


class RecentTurns:
    def __init__(self) -> None:
        self._turns: deque[tuple[float, dict[str, Any]]] = deque(maxlen=MOST_TURNS)
        self.changes = 0

    def add(self, update: Update, heard_s: float) -> None:
        """`heard_s` is the monotonic time of the update's newest audio."""
        for turn in update.turns:
            epoch_s = time.time() - (time.monotonic() - heard_s) - update.t
            self._turns.append((heard_s - update.t + turn.end_s, turn_json(turn, epoch_s)))
            self.changes += 1

    def erase(self) -> None:
        self.changes += bool(self._turns)
        self._turns.clear()

    def forget_old(self) -> None:
        while self._turns and time.monotonic() - self._turns[0][0] >= KEPT_S:
            self._turns.popleft()
            self.changes += 1

    def json(self) -> list[dict[str, Any]]:
        """For any thread. `age_s` is the time since each one's end."""
        now_s = time.monotonic()
        return [turn | {"age_s": round(now_s - ended_s, 1)} for ended_s, turn in self._turns.copy()]
