"""Our CPU time beside that of ODAS, on the same audio in the same run, for `speed.py`."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from command_costs import cost, program_cost
from helpers import usage
from helpers.card import encode
from helpers.rig import hurry, rig, settings_of
from odas import Odas
from speed_cases import CASES, SAMPLES, case_of

from tetraloc.acoustics import HOP_S, HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.geometry import angle_deg
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.evaluate.tracking_scores import FOUND_WITHIN_DEG, SCORED_FROM_S
from tetraloc_train.simulate.conversations import Conversation
from tetraloc_train.simulate.corpus import Corpus

HOMES = 2
SECONDS = SAMPLES / RATE_HZ
FILE_LOOPS = 6
LEARNED_SAMPLES, LEARNING_SPEED = 12 * SAMPLES, 16  # the node first hears this much: its room, seats and loudspeakers
LEAST_TRACKED = 0.5  # a cost that was saved by losing people is not reported


class Result(NamedTuple):
    live_ms_per_s: float
    file_ms_per_s: float
    tracked: float
    false: float
    error_deg: float


def odas_table(checkout: Path, corpus: Corpus, folder: Path, homes: int = HOMES) -> str:
    odas, rows = Odas(checkout, folder), []
    for name in CASES:
        cases = (case_of(name, home, corpus) for home in range(homes))
        # A home in which nobody was found has no bearing, and must not hide the other's.
        measured = np.ma.masked_invalid([_measure(case, odas, folder) for case in cases])
        ours, theirs = (Result(*each) for each in measured.mean(0).filled(np.nan))
        if ours.tracked < LEAST_TRACKED:
            raise SystemExit(f"With {name}, people were tracked only {ours.tracked:.0%} of the time.")
        rows.append([name, *_cells(ours, theirs)])
        print(*rows[-1], sep=" | ", flush=True)
    header = ["ours, and ODAS's", "live (ms/s)", "ratio", "a file (ms/s)", "ratio", "tracked", "false", "bearing (deg)"]
    return table(header, rows)


def _cells(ours: Result, theirs: Result) -> Iterator[str]:
    for our, their in zip(ours[:2], theirs[:2], strict=True):
        yield from (f"{our:.1f}, {their:.1f}", f"**{our / their:.2f}**")
    for our, their, form in zip(ours[2:], theirs[2:], (".0%", ".0%", ".1f"), strict=True):
        yield "" if np.isnan(our) else f"{our:{form}}, {their:{form}}".replace("nan", "none")


def _measure(case: Conversation, odas: Odas, folder: Path) -> tuple[Result, Result]:
    our_file, their_file = _from_files(case, odas, folder)
    our_live, their_live, bearings = _live(case, odas, folder)
    theirs = Result(their_live, their_file, *_score(case, _their_bearings(case, odas, folder)))
    return Result(our_live, our_file, *_score(case, bearings)), theirs


def _their_bearings(case: Conversation, odas: Odas, folder: Path) -> dict[float, Floats]:
    """In a run that is not timed. With its own thresholds, ODAS takes most of these talkers for noise."""
    recording = case.recordings[0]
    (folder / "a.raw").write_bytes(encode(recording.audio, "S16_LE"))
    command = odas.command(folder / "a.raw", recording.geometry.microphones_m, is_keen=True)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return odas.bearings()


def _from_files(case: Conversation, odas: Odas, folder: Path) -> Floats:
    """`track` knows nothing beforehand, so this includes all its learning. The first hop alone is the start-up."""
    recording, spent_s = case.recordings[0], []
    (settings := folder / "file.toml").write_text(settings_of(recording.geometry))
    for audio in (recording.audio[: RATE_HZ // 2], np.tile(recording.audio, (FILE_LOOPS, 1))):
        soundfile.write(folder / "a.wav", audio, RATE_HZ, "PCM_16")
        (folder / "a.raw").write_bytes(encode(audio, "S16_LE"))
        ours = cost("tetraloc", "track", "--json", "--config", settings, folder / "a.wav")
        theirs = program_cost(odas.command(folder / "a.raw", recording.geometry.microphones_m))
        spent_s.append([ours.cpu_s, theirs.cpu_s])
    return 1000 * np.diff(spent_s, axis=0)[0] / (FILE_LOOPS * SECONDS)


def _live(case: Conversation, odas: Odas, folder: Path) -> tuple[float, float, dict[float, Floats]]:
    """Each one's milliseconds of CPU a second, and our bearings as a subscriber got them."""
    recording, pipe = case.recordings[0], folder / "audio.fifo"
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    peer = subprocess.Popen(odas.command(pipe, recording.geometry.microphones_m), stdout=subprocess.DEVNULL)
    with (
        pipe.open("wb", 0) as to_peer,
        rig(recording.audio, LEARNING_SPEED, settings_of(recording.geometry)) as (node, card, mosquitto),
    ):
        while hurry(node, card, LEARNING_SPEED) or card.frames_sent < LEARNED_SAMPLES:
            time.sleep(0.1)
        card.speed, inbox = 1, mosquitto.subscribe(topic := "tetraloc/room/talkers")
        time.sleep(2)
        card.play(recording.audio)
        started_s, before_s = time.time(), [usage.family_cpu_s(each.pid) for each in (node.process, peer)]
        for index, hop in enumerate(np.split(recording.audio, SAMPLES // HOP_SAMPLES), 1):
            time.sleep(max(started_s + index * HOP_S - time.time(), 0))
            to_peer.write(encode(hop, "S16_LE"))
        ours_s, theirs_s = np.subtract([usage.family_cpu_s(each.pid) for each in (node.process, peer)], before_s)
        messages = inbox.json(topic)
    peer.wait()
    centre_m = recording.geometry.centre_m
    bearings = {
        datetime.fromisoformat(message["time"]).timestamp() - started_s: np.reshape(
            [[talker[axis] for axis in "xyz"] for talker in message["talkers"]], (-1, 3)
        )
        - centre_m
        for message in messages
    }
    return 1000 * ours_s / SECONDS, 1000 * theirs_s / SECONDS, bearings


def _score(case: Conversation, bearings: Mapping[float, Floats]) -> tuple[float, float, float]:
    """By the newest answer at each hop: the shares of tracked talkers and of hops with a false one, and the error."""
    times_s, answers = [-1e9, *bearings], [np.zeros((0, 3)), *bearings.values()]
    misses_deg, false = [], []
    for t in np.arange(SCORED_FROM_S, SECONDS, HOP_S):
        truths_m = case.talkers_m(t) - case.recordings[0].centre_m
        apart_deg = angle_deg(truths_m[:, None], answers[int(np.searchsorted(times_s, t)) - 1])
        misses_deg += apart_deg.min(1, initial=180).tolist()
        false.append((apart_deg.min(0, initial=180) > FOUND_WITHIN_DEG).any())
    found_deg = [miss for miss in misses_deg if miss <= FOUND_WITHIN_DEG]
    tracked = len(found_deg) / len(misses_deg) if misses_deg else np.nan
    return tracked, float(np.mean(false)), float(np.mean(found_deg)) if found_deg else np.nan
