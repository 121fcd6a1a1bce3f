"""The node under measurement. It has a process to itself, so that its CPU, memory and start-up are its own."""

import threading
import time
from dataclasses import dataclass

from tetraloc.acoustics import HOP_S
from tetraloc.audio.alsa import Card
from tetraloc.demo.take import Player
from tetraloc.errors import UserError
from tetraloc.service import machine
from tetraloc.service.meter import Meter
from tetraloc.service.node import Node
from tetraloc.settings import Settings, Web
from tetraloc.web.server import serve

WARM_UP_HOPS = 8  # two full windows
QUIET_SETTLES_HOPS = 32  # tracks outlive speech


@dataclass(frozen=True)
class Job:
    settings: Settings
    model: str | None
    seconds: float
    live: bool


@dataclass(frozen=True)
class Timings:
    model: str
    seconds: dict[str, list[float]]  # see Meter
    between_s: tuple[float, float]  # Unix times
    cpu_ms_per_s: float
    quiet_cpu_ms_per_s: float | None
    memory_mb: float | None
    startup_s: float | None
    overruns: int
    dropped_s: float
    clock_mhz: int | None


def measure(job: Job) -> Timings:
    player = None if job.live else Player()
    meter = Meter(keep=None)
    settings = job.settings.model_copy(update={"web": Web(port=0)})
    node = Node(settings, job.model, open_source=(lambda settings: player) if player else Card, meter=meter)
    thread = threading.Thread(target=node.run, args=(True,), daemon=True)

    def let_pass(hops: int) -> float:
        """Returns the CPU that they took, in milliseconds per second of audio."""
        before, cpu_s = meter.hops, time.process_time()
        while (left := before + hops - meter.hops) > 0:
            overruns = meter.overruns
            time.sleep(min(left * HOP_S, 2))
            if node.audio_fault and meter.overruns == overruns:
                raise UserError(node.audio_fault)
            assert thread.is_alive()
        return 1000 * (time.process_time() - cpu_s) / ((meter.hops - before) * HOP_S)

    with serve(node, None):  # idle, as in the service
        thread.start()
        try:
            let_pass(WARM_UP_HOPS)
            first, began_s = {name: len(samples) for name, samples in meter.seconds.items()}, time.time()
            cpu = let_pass(round(job.seconds / HOP_S))
            seconds = {name: list(samples)[first[name] :] for name, samples in meter.seconds.items()}
            ended_s, quiet_cpu, clock_mhz = time.time(), None, machine.clock_mhz()
            if player:
                player.quiet = True
                let_pass(QUIET_SETTLES_HOPS)
                quiet_cpu = let_pass(round(job.seconds / 2 / HOP_S))
            lost = meter.overruns, round(meter.dropped_hops * HOP_S, 1)
            memory_mb = machine.memory_mb()
        finally:
            node.stop()
            thread.join()
    between_s = began_s, ended_s
    return Timings(node.model_name, seconds, between_s, cpu, quiet_cpu, memory_mb, meter.startup_s, *lost, clock_mhz)
