"""Times the pipeline as it runs. `health` and `tetraloc bench` show the same figures."""

import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from tetraloc.acoustics import HOP_S
from tetraloc.audio.capture import Hop
from tetraloc.service import machine

STAGES = ("capture", "model", "echoes", "tracking", "publishing")
RECENT = 256  # samples behind each percentile on `health`: half a minute of hops

Percentiles = dict[str, float | None]


class _Stopwatch:
    """Sums the time spent inside it during one hop."""

    def __init__(self) -> None:
        self.spent_s = self._entered_s = 0.0

    def __enter__(self) -> None:
        self._entered_s = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.spent_s += time.perf_counter() - self._entered_s


class Meter:
    def __init__(self, keep: int | None = RECENT) -> None:
        self._stopwatches = {name: _Stopwatch() for name in STAGES}
        self.stage = self._stopwatches.__getitem__  # with meter.stage("model"): ...
        self.seconds: dict[str, deque[float]] = {
            name: deque(maxlen=keep) for name in (*STAGES, "latency", "buffering", "broker")
        }
        self.hops = self.overruns = self.dropped_hops = 0
        self.startup_s: float | None = None
        self._cpu_since = time.process_time(), time.monotonic()
        self._cpu_share: float | None = None

    def finish(self, hop: Hop) -> None:
        """Call when `hop` has been published. A stage that it did not need gets no sample."""
        self.seconds["latency"].append(time.monotonic() - hop.read_s)
        self.seconds["buffering"].append(hop.buffered_s + HOP_S)  # the wait of its oldest sample
        self._stopwatches["capture"].spent_s += hop.capture_s
        for name, stopwatch in self._stopwatches.items():
            if stopwatch.spent_s:
                self.seconds[name].append(stopwatch.spent_s)
                stopwatch.spent_s = 0.0
        self.hops += 1 + len(hop.dozed)

    def started(self) -> None:
        self.startup_s = machine.age_s()
        self._cpu_since = time.process_time(), time.monotonic()

    def json(self) -> dict[str, Any]:
        cpu_s, now_s = time.process_time(), time.monotonic()
        if now_s - self._cpu_since[1] >= 1:
            self._cpu_share = (cpu_s - self._cpu_since[0]) / (now_s - self._cpu_since[1])
            self._cpu_since = cpu_s, now_s
        return {
            "latency_ms": percentiles_ms(self.seconds["latency"]),
            "broker_ms": percentiles_ms(self.seconds["broker"]),
            "buffering_ms": percentiles_ms(self.seconds["buffering"]),
            "stages_ms": {name: percentiles_ms(self.seconds[name]) for name in STAGES},
            "cpu_percent": None if self._cpu_share is None else round(100 * self._cpu_share, 2),
            "memory_mb": machine.memory_mb(),
            "startup_s": self.startup_s,
            "audio_s": round(self.hops * HOP_S, 1),
            "dropped_s": round(self.dropped_hops * HOP_S, 1),
            "overruns": self.overruns,
            **machine.board_json(),
        }


def percentiles_ms(seconds: Iterable[float]) -> Percentiles:
    """By nearest rank, so each is a time that was measured."""
    ranked = sorted(seconds)
    return {f"p{n}": round(1000 * ranked[-(-n * len(ranked) // 100) - 1], 3) if ranked else None for n in (50, 95, 99)}
