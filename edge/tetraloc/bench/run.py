"""Starts the node under measurement, subscribes to it, and sums up."""

import secrets
from dataclasses import dataclass
from typing import Any

from tetraloc.bench.subject import Job, measure
from tetraloc.demo.broker import deliveries
from tetraloc.demo.take import demo_settings
from tetraloc.locate.model import Model
from tetraloc.service import machine
from tetraloc.service.apart import run_apart
from tetraloc.service.meter import STAGES, percentiles_ms
from tetraloc.settings import Mqtt, Settings
from tetraloc.settings.tables import ArrayTable, RoomTable


@dataclass(frozen=True)
class Result:
    seconds: dict[str, list[float]]  # each stage, then "latency", "delivery" and "buffering"
    json: dict[str, Any]


def run_bench(settings: Settings, mqtt: Mqtt, model: str | None, seconds: float, live: bool) -> Result:
    """Uses `settings` whole if `live`; else only their model, on the bundled recording in its own room."""
    # Under its own name and unknown to Home Assistant, so that it switches nobody's lights.
    mqtt = mqtt.model_copy(update={"discovery": False})
    apart: dict[str, Any] = {"name": f"bench-{secrets.token_hex(3)}", "mqtt": mqtt, "model": settings.model}
    if not live and not Model(model or settings.model).is_default_kind:  # it would refuse the recording's room
        apart |= {"array": ArrayTable(), "room": RoomTable(), "zones": ()}
    settings = (settings if live else demo_settings(mqtt)).model_copy(update=apart)
    with deliveries(settings.topic, mqtt) as inbox:
        timings = run_apart("The node under measurement", measure, Job(settings, model, seconds, live))
        received = [inbox.get() for _ in range(inbox.qsize())]
    began_s, ended_s = timings.between_s
    samples = {name: timings.seconds[name] for name in (*STAGES, "latency")} | {
        "delivery": [each.received_s - each.heard_s for each in received if began_s <= each.heard_s <= ended_s],
        "buffering": timings.seconds["buffering"],
    }
    figures = {
        "model": timings.model,
        **machine.board_json(),
        "clock_mhz": timings.clock_mhz,
        "source": settings.audio.device if live else "recording",
        "updates": len(samples["latency"]),
        "stages_ms": {name: percentiles_ms(samples[name]) for name in STAGES},
        **{f"{name}_ms": percentiles_ms(samples[name]) for name in ("latency", "delivery", "buffering")},
        "cpu_ms_per_s": round(timings.cpu_ms_per_s, 2),
        "quiet_cpu_ms_per_s": timings.quiet_cpu_ms_per_s and round(timings.quiet_cpu_ms_per_s, 2),
        "memory_mb": timings.memory_mb,
        "startup_s": timings.startup_s,
        "overruns": timings.overruns,
        "dropped_s": timings.dropped_s,
    }
    return Result(samples, figures)
