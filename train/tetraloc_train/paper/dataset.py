"""The paper's data set as one HDF5 file: written shard by shard, and read a batch at a time."""

import json
import os
import shutil
import signal
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

import h5py
import numpy as np
from rich.console import Console
from rich.progress import track

from tetraloc.acoustics import WINDOW_SAMPLES, Floats
from tetraloc.errors import UserError
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc_train.paper.plan import Plan
from tetraloc_train.simulate.corpus import Corpus

FORMAT = 1
ROW_BYTES = WINDOW_SAMPLES * len(TETRAHEDRON_M) * 4
SHARD_ROWS = 64
UNWRITTEN = -1  # in place of a row's checksum
_work: tuple[Plan, Corpus]  # reaches the workers by fork, so the speech is in memory once


def simulate(path: Path, plan: Plan, corpus: Corpus, jobs: int) -> None:
    """Fills in the shards that `path` lacks."""
    global _work
    voices = plan.voices(corpus)
    _work = plan, voices
    if not path.exists():
        _create(path, plan, voices)
    with _opened(path, "r+") as file:
        if _plan_in(file) != plan or file.attrs["voices"] != voices.fingerprint:
            raise UserError(f"{path} was begun with other options or speech. Repeat them, or name a new file.")
        unwritten = np.flatnonzero(file["checksums"][:] == UNWRITTEN)
    shards = [unwritten[start : start + SHARD_ROWS] for start in range(0, len(unwritten), SHARD_ROWS)]
    # The workers start first, so that none of them holds the file's lock.
    workers = get_context("fork").Pool(jobs, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    with workers, _opened(path, "r+") as file:
        drawn = workers.imap_unordered(_draw, shards)
        for rows, windows, labels_m in track(drawn, "shards", len(shards), console=Console(stderr=True)):
            file["audio"][rows], file["labels"][rows] = windows, labels_m
            file.flush()
            file["checksums"][rows] = _checksums(windows, labels_m)
            file.flush()


def check_space(path: Path, plan: Plan) -> None:
    if not path.parent.is_dir():
        raise UserError(f"Cannot write {path}. Name a file in a folder that exists.")
    needed = plan.rows * ROW_BYTES - (path.stat().st_blocks * 512 if path.exists() else 0)
    if needed > (free := shutil.disk_usage(path.parent).free):
        raise UserError(
            f"{plan.rows:,} windows need {needed / 1e9:.1f} GB, and {path.parent} has {free / 1e9:.1f} GB free. "
            "Lower --windows, or leave --data out of `fit`, which then simulates each batch as it goes."
        )


class DataSet:
    def __init__(self, path: Path) -> None:
        self._path = path
        with _opened(path, "r") as file:
            self.plan = _plan_in(file)
            if (file["checksums"][:] == UNWRITTEN).any():
                raise UserError(f"{path} is unfinished. Run its `tetraloc-train simulate` command again.")

    def read(self, rows: np.ndarray) -> tuple[Floats, Floats]:
        with _opened(self._path, "r") as file:
            windows, labels_m, checksums = (
                np.array([column[row] for row in rows]) for column in map(file.get, ("audio", "labels", "checksums"))
            )
            if _checksums(windows, labels_m) != checksums.tolist():
                raise ValueError("wrong checksum")
        return windows, labels_m


def _plan_in(file: h5py.File) -> Plan:
    return Plan.of(json.loads(file.attrs["plan"]))


def _draw(rows: np.ndarray) -> tuple[np.ndarray, Floats, Floats]:
    plan, voices = _work
    return rows, *plan.draw(voices, rows)


def _checksums(windows: Floats, labels_m: Floats) -> list[int]:
    return [zlib.crc32(label, zlib.crc32(window)) for window, label in zip(windows, labels_m, strict=True)]


def _create(path: Path, plan: Plan, voices: Corpus) -> None:
    """Every array gets its place now. After that only their contents change, so a kill cannot break the file."""
    partial, rows = path.with_name(f"{path.name}.partial"), np.arange(plan.rows)
    conditions = np.array([(*each.size_m, each.rt60_s, each.snr_db) for each in plan.settings], np.float32)
    with h5py.File(partial, "w") as file:
        file.attrs.update(format=FORMAT, plan=json.dumps(asdict(plan)), voices=voices.fingerprint)
        file["conditions"], file["validation"] = conditions[rows % len(conditions)], plan.is_validation(rows)
        file["checksums"], file["labels"] = np.full(plan.rows, UNWRITTEN), np.zeros((plan.rows, 3), np.float32)
        file.create_dataset("audio", (plan.rows, WINDOW_SAMPLES, len(TETRAHEDRON_M)), np.float32)[-1] = 0
    os.replace(partial, path)


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, mode) as file:
            if file.attrs["format"] > FORMAT:
                raise UserError(f"{path} was made by a newer tetraloc. Upgrade this one.")
            rows = _plan_in(file).rows
            shapes = [file[name].shape for name in ("audio", "labels", "checksums")]
            if shapes != [(rows, WINDOW_SAMPLES, len(TETRAHEDRON_M)), (rows, 3), (rows,)]:
                raise ValueError("wrong shapes")
            yield file
    except BlockingIOError as error:
        raise UserError(f"{path} is in use by another command. Wait for it to end.") from error
    except (OSError, KeyError, ValueError, TypeError) as error:
        cause = os.strerror(number) if (number := getattr(error, "errno", None)) else "damaged, or of another kind"
        raise UserError(f"Cannot use {path} ({cause}). Name a file from `tetraloc-train simulate`.") from error
