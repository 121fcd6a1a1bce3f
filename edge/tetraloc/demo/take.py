"""The bundled recordings, and something that plays one as a card would. scripts/make_demo.py writes the files.

`bench` plays RECORDING, a short one in a room that is typed in. `demo` plays EVENING, in a room that is not.
"""

import json
import time
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile

from tetraloc.acoustics import HOP_S, HOP_SAMPLES, Floats
from tetraloc.audio.convert import decode
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc.settings import Mqtt, Settings, Web, load

RECORDING, SETTINGS, TRUTH = (Path(__file__).with_name(name) for name in ("demo.flac", "demo.toml", "truth.json"))
EVENING, EVENING_SETTINGS, EVENING_TRUTH = (RECORDING.with_name(f"evening.{end}") for end in ("flac", "toml", "json"))
LESSON_S = 28.5  # of EVENING, after which people speak from new places
QUIET_DBFS = -65  # the recordings' own noise


def demo_settings(mqtt: Mqtt, web: Web | None = None, path: Path = SETTINGS) -> Settings:
    return load(path).model_copy(update={"mqtt": mqtt, "web": web or Web()})


def true_position(t: float, path: Path = TRUTH) -> list[float] | None:
    """Where the voice comes from, `t` seconds into the recording."""
    spells: list[dict[str, Any]] = json.loads(path.read_text())
    return next((spell["position"] for spell in spells if spell["start_s"] < t <= spell["end_s"]), None)


def true_room_m() -> list[float]:
    """The size of EVENING's room, which its first spell has."""
    return json.loads(EVENING_TRUTH.read_text())[0]["room"]


class Player:
    """A Source: the recording on a loop, a hop at a time, in real time. While `quiet`, only a room's hiss."""

    late_s = 0.0
    held_samples = 0

    def __init__(self, recording: Path = RECORDING, wait_at_s: float | None = None) -> None:
        """At `wait_at_s` into the recording, the first time, it stays quiet for as long as `waits`."""
        speech = soundfile.read(recording, dtype="int16")[0]
        hiss = np.random.default_rng(0).normal(0, 32768 * 10 ** (QUIET_DBFS / 20), speech[: 8 * HOP_SAMPLES].shape)
        self._speech, self._hiss = _periods(speech), _periods(hiss.round())
        self._wait_hop, self._waited = round((wait_at_s or 0) / HOP_S), 0
        self.quiet, self.waits = False, wait_at_s is not None
        self.started_s: float | None = None  # Unix time

    @property
    def waited_s(self) -> float:
        return self._waited * HOP_S

    @property
    def length_s(self) -> float:
        """With the wait so far."""
        return len(self._speech) * HOP_S + self.waited_s

    def __enter__(self) -> Self:
        self._hops, self._zero_s, self.started_s = 0, time.monotonic(), time.time()
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def played_s(self, heard_s: float, repeat: bool) -> float | None:
        """How far into the recording a hop ended that was heard at this Unix time. None outside it.

        Counted in whole hops: by the clock, the last one can seem to end just after the recording has begun again.
        """
        hops = round((heard_s - (self.started_s or heard_s)) / HOP_S)
        if self._wait_hop < hops <= self._wait_hop + self._waited:
            return None
        hops -= self._waited * (hops > self._wait_hop)
        if hops < 1 or (hops > len(self._speech) and not repeat):
            return None
        return ((hops - 1) % len(self._speech) + 1) * HOP_S

    def read(self) -> Floats:
        self._hops += 1
        due_s = self._zero_s + self._hops * HOP_S
        time.sleep(max(0, due_s - time.monotonic()))
        self.late_s = time.monotonic() - due_s
        is_waiting = self.waits and self._hops > self._wait_hop
        self._waited += is_waiting
        periods = self._hiss if self.quiet or is_waiting else self._speech
        return decode(
            periods[(self._hops - 1 - self._waited * (not is_waiting)) % len(periods)], "S16_LE", len(TETRAHEDRON_M)
        )


def _periods(audio: Floats) -> list[bytes]:
    starts = range(0, len(audio) - HOP_SAMPLES + 1, HOP_SAMPLES)
    return [audio[start : start + HOP_SAMPLES].astype("<i2").tobytes() for start in starts]
