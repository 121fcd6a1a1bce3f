"""The payloads of the topics. docs/schemas holds a JSON Schema for each."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from tetraloc.settings import Settings
from tetraloc.track.updates import Latest, Place, Talker, Turn, Update

# Home Assistant writes a database row for every change of a state, so the summary changes slowly.
COUNT_EVERY_S = 5.0
POSITION_EVERY_S = 10.0
POSITION_STEP_M = 0.25
SUMMARY_DIGITS = {"x": 2, "y": 2, "z": 2, "radius_m": 2, "azimuth_deg": 0}


def encode(payload: dict[str, Any]) -> str:
    return json.dumps(payload, separators=(",", ":"), allow_nan=False)


def on_off(state: bool) -> str:
    return "ON" if state else "OFF"


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _place_json(place: Place) -> dict[str, Any]:
    return {
        "x": round(place.x, 3),
        "y": round(place.y, 3),
        "z": round(place.z, 3),
        "radius_m": round(place.radius_m, 3),
        "azimuth_deg": round(place.azimuth_deg, 1),
        "elevation_deg": round(place.elevation_deg, 1),
        "distance_m": round(place.distance_m, 3),
    }


def talker_json(talker: Talker) -> dict[str, Any]:
    return {
        "id": talker.id,
        **_place_json(talker),
        "spread_deg": [round(spread, 1) for spread in talker.spread_deg],
        "speaking": talker.speaking,
        "zones": list(talker.zones),
        "seat": talker.seat,
        "turn_s": round(talker.turn_s, 3),
    }


def talkers_json(update: Update, time_s: float, latency_ms: float) -> dict[str, Any]:
    talkers = [talker_json(talker) for talker in update.talkers]
    return {"time": iso_time(time_s), "talkers": talkers, "latency_ms": round(latency_ms, 1)}


def turn_json(turn: Turn, epoch_s: float | None = None) -> dict[str, Any]:
    """Start and end are seconds of audio, or dates if `epoch_s` gives the Unix time at which the audio began."""
    start, end = (round(t, 3) if epoch_s is None else iso_time(epoch_s + t) for t in (turn.start_s, turn.end_s))
    return {
        "id": turn.id,
        "start": start,
        "end": end,
        "duration_s": round(turn.end_s - turn.start_s, 3),
        **_place_json(turn),
        "zones": list(turn.zones),
        "seat": turn.seat,
    }


def latest_json(latest: Latest, epoch_s: float) -> dict[str, Any]:
    """`epoch_s` is the Unix time at which the audio began."""
    time = iso_time(epoch_s + latest.start_s)
    return {"time": time, "id": latest.id, **_place_json(latest), "zones": list(latest.zones), "seat": latest.seat}


def layout_json(settings: Settings) -> dict[str, Any]:
    return {"room": settings.room.size, "position": settings.array.position}


class Summary:
    """The number of talkers and the last position, changing no faster than a database can bear."""

    def __init__(self) -> None:
        self.json: dict[str, Any] = {"talkers": 0, **dict.fromkeys(SUMMARY_DIGITS)}
        self._counted_s = self._placed_s = -math.inf
        self._newest: Talker | None = None
        self._shown: Talker | None = None

    def update(self, update: Update) -> bool:
        """Whether `json` has changed. What had to wait goes out with a later update."""
        before = self.json
        count = len(update.talkers)
        # Zero never waits, because it may be the last update before a mute.
        if count != before["talkers"] and (count == 0 or update.t - self._counted_s >= COUNT_EVERY_S):
            self.json = self.json | {"talkers": count}
            self._counted_s = update.t if count else self._counted_s
        if count:
            self._newest = update.talkers[0]
        if self._newest and update.t - self._placed_s >= POSITION_EVERY_S and self._is_news(self._newest):
            self._shown, self._placed_s = self._newest, update.t
            self.json = self.json | {key: round(getattr(self._shown, key), n) for key, n in SUMMARY_DIGITS.items()}
        return self.json is not before

    def _is_news(self, talker: Talker) -> bool:
        shown = self._shown
        return not shown or math.dist((talker.x, talker.y, talker.z), (shown.x, shown.y, shown.z)) > POSITION_STEP_M
