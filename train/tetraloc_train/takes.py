"""Users' recordings, each with its labels and its settings."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from tetraloc.acoustics import HOP_S, HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.audio.files import read_blocks
from tetraloc.cli.shell import note
from tetraloc.errors import UserError
from tetraloc.files.labels import Label, check_place, read_labels
from tetraloc.locate.layout import CONTEXT_SAMPLES, SPAN_SAMPLES
from tetraloc.settings import Settings, load
from tetraloc_train.dcase import is_dcase, read_dcase
from tetraloc_train.simulate.examples import TALKERS, Example
from tetraloc_train.truth import Place, places_at, without_clashes

HELD_OUT_SHARE = 0.2
LOUD_ENOUGH = 0.1  # of the take's loud windows, in power: a quieter one is a pause
LONGEST_STEP_M = 0.5  # within one window: a walker goes less far, so a longer step is a change of talker


@dataclass(frozen=True)
class Take:
    path: Path
    labels: Sequence[Label]
    settings: Settings
    settings_path: Path | None = None

    def places_at(self, times_s: Floats) -> list[list[Place]]:
        return places_at(times_s, self.labels, self.settings.geometry().centre_m)


def read_takes(source: Path, common_settings: Callable[[], Path | None]) -> tuple[list[Take], list[str]]:
    """The takes of a list, of a DCASE file or of a folder of either, and a message for each row that is left out.

    `common_settings` is asked once, and only if some recording has no settings of its own.
    """
    labels, problems = _read_folder(source) if source.is_dir() else _read_list(source)
    if not labels and not problems:
        raise UserError(f"{source} lists no recordings of speech. Add a row for each, such as desk.flac,1.2,3.1,1.2")
    by_recording, real_path = defaultdict(list), cache(os.path.realpath)
    for label in labels:
        by_recording[real_path(label.path) if str(label.path).isprintable() else label.path].append(label)

    @cache
    def common() -> tuple[Settings, Path | None]:
        return load(path := common_settings()), path

    takes = []
    for rows in by_recording.values():
        try:
            own = _own_settings(rows)
        except UserError as error:
            problems.append(f"{rows[0].where}: {rows[0].path.name} is left out. {error}")
            continue
        settings, settings_path = own or common()
        rows, outside = _inside_room(rows, settings)
        rows, clashes = without_clashes(rows)
        problems += outside + clashes
        if rows:
            takes.append(Take(rows[0].path, rows, settings, settings_path))
    return takes, problems


def _read_list(path: Path) -> tuple[list[Label], list[str]]:
    return read_dcase(path) if is_dcase(path) else read_labels(path)


def _read_folder(folder: Path) -> tuple[list[Label], list[str]]:
    labels, problems = [], []
    for path in sorted(folder.rglob("[!.]*.csv")):
        try:
            good, bad = _read_list(path)
        except UserError as error:
            good, bad = [], [str(error)]
        labels += good
        problems += bad
    return labels, problems


def _own_settings(rows: Sequence[Label]) -> tuple[Settings, Path] | None:
    """Those that the recording's rows name, or else those of its own name. The recording must exist."""
    audio = rows[0].path
    if not os.path.isfile(audio):
        raise UserError(f'There is no file "{audio}". Names count from the folder that holds the list.')
    named = {row.settings for row in rows if row.settings}
    if len(named) > 1:
        raise UserError("Its rows name different settings. Give a recording one settings file.")
    if not (named or os.path.lexists(audio.with_suffix(".toml"))):
        return None
    path = named.pop() if named else audio.with_suffix(".toml")
    settings = load(path)
    note(f"Settings for {audio.name}: {path}")
    return settings, path


def _inside_room(rows: Sequence[Label], settings: Settings) -> tuple[list[Label], list[str]]:
    inside, problems = [], []
    for row in rows:
        try:
            if row.position_m:
                check_place(row.position_m, settings)
            inside.append(row)
        except UserError as error:
            problems.append(f"{row.where}: {error}")
    return inside, problems


def hold_out(takes: Sequence[Take]) -> tuple[list[Take], list[Take]]:
    """To train on, and to check with. Whole takes, because the windows of one share all their errors."""
    if len(takes) < 2:
        raise UserError("One take cannot be both learned from and checked against. Record at least two.")
    shuffled = sorted(takes, key=lambda take: zlib.crc32(take.path.name.encode()))
    count = max(1, round(HELD_OUT_SHARE * len(takes)))
    return shuffled[count:], shuffled[:count]


def recorded_examples(takes: Sequence[Take]) -> list[Example]:
    """A window at each hop in which one talker speaks, alone."""
    made = [example for take in takes for example in _examples(take)]
    if not made:
        raise UserError("The recordings are silent, or nobody speaks alone in them. Record someone speaking.")
    return made


def _examples(take: Take) -> list[Example]:
    for label in take.labels:
        if label.direction_deg and not label.distance_m:
            raise UserError(f"{label.where}: training needs to know how far the talker is. Add a distance.")
    audio = np.concatenate(list(read_blocks(take.path, take.settings, 2**16)))
    lead = CONTEXT_SAMPLES + HOP_SAMPLES
    audio = np.pad(audio - audio.mean(0), ((lead, 0), (0, 0)))
    ends = np.arange(len(audio), SPAN_SAMPLES, -HOP_SAMPLES)[::-1]
    spans, ends_s = [audio[end - SPAN_SAMPLES : end] for end in ends], (ends - lead) / RATE_HZ
    # At the window's start, middle and end: one that takes in a part of another's turn would teach the wrong place.
    window_s = WINDOW_SAMPLES / RATE_HZ
    thirds = [take.places_at(np.maximum(ends_s - ago_s, 0)) for ago_s in (window_s, window_s / 2, HOP_S / 2)]
    alone = [
        (span, middle[0])
        for span, first, middle, last in zip(spans, *thirds, strict=True)
        if len(first) == len(middle) == len(last) == 1
        and np.linalg.norm(first[0].offset_m - last[0].offset_m) < LONGEST_STEP_M
    ]
    if not alone:
        return []
    threshold = LOUD_ENOUGH * np.quantile([span[-WINDOW_SAMPLES:].var() for span, _ in alone], 0.9)
    geometry, made = take.settings.geometry(), []
    for span, place in alone:
        if span[-WINDOW_SAMPLES:].var() > threshold:
            spoke, talkers_m = np.eye(TALKERS)[0], np.tile(place.offset_m, (TALKERS, 1))
            speaking = spoke * (span[-HOP_SAMPLES:].var() > threshold)
            made.append(Example(span, None, geometry, talkers_m, np.eye(3), spoke, speaking))
    return made
