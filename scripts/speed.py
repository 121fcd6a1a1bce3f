"""Measures the figures of docs/speed.md and writes them there. Use an otherwise idle machine.

make speed [ODAS=FOLDER] [SPEECH=FOLDER]
"""

import argparse
import json
import math
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from beside_odas import odas_table
from command_costs import QUIET, SPEECH, file_table, window_table
from feature_costs import feature_table
from helpers import usage
from helpers.commands import run
from helpers.mosquitto import Mosquitto
from helpers.rig import rig
from helpers.waiting import wait_for
from speed_cases import speech_for

from tetraloc.acoustics import RATE_HZ
from tetraloc_train.evaluate.markdown import table

PAGE = Path(__file__).parents[1] / "docs/speed.md"
LIVE_S = 24
UNPACED_S = 120
SETTLES_S = 8


def service_rows(speed: float, seconds: float) -> Iterator[list[object]]:
    with rig(SPEECH, speed) as (node, card, _):

        def spent_after(audio_s: float) -> tuple[float, int, float]:
            frames = card.frames_sent + audio_s * RATE_HZ
            while card.frames_sent < frames:
                assert node.process.poll() is None, node.log
                time.sleep(0.1)
            return usage.cpu_s(node.process.pid), usage.wake_ups(node.process.pid), card.frames_sent / RATE_HZ

        for label, audio in (("speech", SPEECH), ("a quiet room", QUIET)):
            card.play(audio)
            before, after = spent_after(SETTLES_S), spent_after(seconds)
            cpu_s, wake_ups, audio_s = (now - then for then, now in zip(before, after, strict=True))
            pace = "in real time" if speed == 1 else "as fast as it reads"
            memory_mb = round(usage.memory_mb(node.process.pid))
            yield [f"{label}, {pace}", f"{1000 * cpu_s / audio_s:.1f}", round(wake_ups / audio_s), memory_mb]


def service_table() -> str:
    header = ["`run` hears", "CPU per second of audio (ms)", "wake-ups in that second", "memory (MB)"]
    return table(header, [*service_rows(math.inf, UNPACED_S), *service_rows(1, LIVE_S)])


def recovery() -> str:
    spent_s = []
    with rig(SPEECH) as (_, card, mosquitto):
        inbox = mosquitto.subscribe(topic := "tetraloc/demo/availability")
        wait_for(lambda: inbox.last(topic) == "online")
        for _ in range(3):
            card.unplug()
            wait_for(lambda: inbox.last(topic) == "offline")
            card.plug()
            cured_s = time.monotonic()
            wait_for(lambda: inbox.last(topic) == "online")
            spent_s.append(time.monotonic() - cured_s)
    return f"From a card being plugged in again to `online` took {max(spent_s):.1f} s, at the worst of three."


def bench_table(folder: Path) -> tuple[str, str]:
    with Mosquitto(folder) as mosquitto:
        (folder / "bench.toml").write_text(f"mqtt.port = {mosquitto.port}")
        done = run("tetraloc", "bench", "--json", "--seconds", 60, "--config", folder / "bench.toml")
    figures = json.loads(done.stdout)
    times = figures["stages_ms"] | {"newest sample to a subscriber": figures["delivery_ms"]}
    rows = ([name, *(f"{ms:.2f}" for ms in each.values())] for name, each in times.items())
    return figures["board"], table(["`bench`, through Mosquitto (ms)", "median", "95%", "99%"], rows)


def publish(section: str, text: str) -> None:
    print(text)
    PAGE.write_text(re.sub(rf"(?s)(<!-- {section} -->).*?(<!-- end -->)", rf"\1\n{text}\n\2", PAGE.read_text()))


def beside(odas: Path, speech: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as name:
        publish("make speed ODAS", odas_table(odas, speech_for(speech), Path(name)))


def alone(long_min: int) -> None:
    load_before = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as name:
        board, bench = bench_table(folder := Path(name))
        tables = [file_table(folder, long_min), window_table(), service_table(), bench, feature_table(folder)]
    machine = f"Measured on {os.cpu_count()} cores ({board}), whose load was {load_before:.1f} at the start."
    publish("make speed", "\n\n".join([machine, *tables, recovery()]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--odas", type=Path, help="A checkout of ODAS that is built.")
    parser.add_argument("--speech", type=Path, action="append", default=[], help="Else the tests' voice.")
    parser.add_argument("--long", type=int, default=60, help="The minutes of the long file.")
    options = parser.parse_args()
    if options.odas:
        beside(options.odas, options.speech)
    alone(options.long)
