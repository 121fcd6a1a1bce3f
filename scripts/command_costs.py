"""What `locate` and `track` cost on files, and how a command is timed, for `speed.py`."""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from helpers import usage
from helpers.commands import command

from tetraloc.acoustics import RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.demo.take import QUIET_DBFS, RECORDING, SETTINGS
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import load
from tetraloc.track.tracker import Tracker
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.evaluate.peers import peer_direction
from tetraloc_train.simulate import paper

SPEECH = soundfile.read(RECORDING, dtype="float32")[0]
FIRST_TALKER = SPEECH[: 5 * RATE_HZ]
QUIET = np.random.default_rng(0).normal(0, 10 ** (QUIET_DBFS / 20), SPEECH.shape)
WINDOWS = SPEECH[: len(SPEECH) // WINDOW_SAMPLES * WINDOW_SAMPLES].reshape(-1, WINDOW_SAMPLES, 4)
REPEATS = 3


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float


class TimedModel(Model):
    spent_s = 0.0

    def __call__(self, signature: str, **inputs: Floats) -> dict[str, Floats]:
        started_s = time.process_time()
        outputs = super().__call__(signature, **inputs)
        self.spent_s += time.process_time() - started_s
        return outputs


def cost(name: str, *arguments: object, **environment: str) -> Cost:
    return program_cost(command(name, *arguments), **environment)


def program_cost(arguments: list[str], **environment: str) -> Cost:
    """Of a whole process, to its exit. Its peak memory is read as it runs: the kernel's total includes ours."""
    started_s, memory_mb, nowhere = time.perf_counter(), 0.0, subprocess.DEVNULL
    process = subprocess.Popen(arguments, stdout=nowhere, stderr=nowhere, env=os.environ | environment)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        memory_mb = max(memory_mb, usage.memory_mb(process.pid, "VmHWM"))
        time.sleep(0.005 if time.perf_counter() - started_s < 3 else 0.1)
    assert ended[1] == 0, arguments
    return Cost(time.perf_counter() - started_s, ended[2].ru_utime + ended[2].ru_stime, memory_mb)


def looped(path: Path, audio: Floats, seconds: float, rate_hz: int = RATE_HZ) -> Path:
    audio = soxr.resample(audio, RATE_HZ, rate_hz)
    with soundfile.SoundFile(path, "w", rate_hz, audio.shape[1], "PCM_16") as file:
        while (left := round(seconds * rate_hz) - file.frames) > 0:
            file.write(audio[:left])
    return path


def peer_ms_per_s() -> float:
    geometry = load(SETTINGS).geometry()
    peer_direction("SRP-PHAT", WINDOWS[0], geometry)  # builds its tables
    started_s = time.process_time()
    for window in WINDOWS:
        peer_direction("SRP-PHAT", window, geometry)
    return 1000 * (time.process_time() - started_s) / (len(WINDOWS) * WINDOW_SAMPLES / RATE_HZ)


def file_table(folder: Path, long_min: int) -> str:
    def median_cost(name: str, path: Path, repeats: int = REPEATS) -> Cost:
        costs = [cost("tetraloc", name, "--json", "--config", SETTINGS, path) for _ in range(repeats)]
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    peer, rows = peer_ms_per_s(), []
    for name in ("locate", "track"):
        start = median_cost(name, looped(folder / "a.wav", SPEECH[RATE_HZ:], 0.5))
        rows.append(
            [f"`{name}`", "0.5 s: start to answer and exit", f"{start.wall_s:.2f}", "", "", round(start.memory_mb)]
        )
        for label, file, audio, seconds, rate_hz in [
            ("1 min of speech", "a.wav", SPEECH, 60, RATE_HZ),
            ("1 min of its first talker alone", "a.wav", FIRST_TALKER, 60, RATE_HZ),
            (f"{long_min} min of speech", "a.wav", SPEECH, 60 * long_min, RATE_HZ),
            ("1 min of speech, 48 kHz FLAC", "a.flac", SPEECH, 60, 48000),
            ("10 min of a quiet room", "a.wav", QUIET, 600, RATE_HZ),
        ]:
            spent = median_cost(name, looped(folder / file, audio, seconds, rate_hz), REPEATS if seconds <= 60 else 1)
            ms_per_s = 1000 * (spent.cpu_s - start.cpu_s) / seconds
            shares = [f"{ms_per_s:.1f}", f"1/{peer / ms_per_s:.0f}"]
            rows.append([f"`{name}`", label, f"{spent.wall_s:.2f}", *shares, round(spent.memory_mb)])
    rows.append(["pyroomacoustics SRP-PHAT", "speech, direction only", "", round(peer), 1, ""])
    header = ["command", "audio", "wall (s)", "CPU per second of audio (ms)", "of SRP-PHAT's", "peak memory (MB)"]
    return table(header, rows)


def window_table() -> str:
    def cells(name: str) -> list[str]:
        model, windows = TimedModel(name), [*WINDOWS] * 10
        localizer = Localizer(load(SETTINGS).geometry() if model.is_default_kind else paper.told((5, 2, 2)), model)
        for window in windows:
            localizer.estimate(window)
        window_s, model.spent_s = model.spent_s / len(windows), 0.0
        updates = len(Tracker(localizer).feed(np.concatenate(windows)))
        return [f"`{name}`", *(f"{1000 * each_s:.1f}" for each_s in (window_s, model.spent_s / updates))]

    header = ["time in LiteRT, with a room (ms)", "a lone window", "an update of a stream"]
    return table(header, map(cells, ("default", "paper")))
