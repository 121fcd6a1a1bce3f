"""Reads calibration's takes from files. The running node has no use for this, and is spared libsndfile's memory."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from tetraloc.acoustics import HOP_S
from tetraloc.audio.files import read_blocks
from tetraloc.errors import UserError
from tetraloc.files.labels import LABELS, Label, read_labels
from tetraloc.service.calibration import check_audio, check_places
from tetraloc.settings import Settings
from tetraloc.survey.calibration.marks import TAKE_S, Take

SHORTEST_TAKE_S = 2.0
LONGEST_TAKE_S = 4 * TAKE_S  # the rest of a recording would add only time


def listed_takes(source: Path, settings_path: Path) -> list[Label]:
    """The rows of a list, or of a folder's. One bad row refuses them all, because a fit rests on so few."""
    labels, problems = read_labels(source / LABELS if source.is_dir() else source)
    if problems:
        raise UserError(problems[0])
    for label in labels:
        if label.position_m is None or label.time_s is not None:
            raise UserError(f"{label.where}: calibration needs x, y and z of a talker who stands still.")
        own = label.settings or label.path.with_suffix(".toml")
        if (label.settings or own.exists()) and own.resolve() != settings_path.resolve():
            raise UserError(f"{label.where}: this take belongs to {own}. Give that as --config, or remove the row.")
    return labels


def read_takes(labels: Sequence[Label], settings: Settings) -> list[Take]:
    """Their marks are numbered in the order of the rows."""
    check_places([label.position_m for label in labels if label.position_m], settings)
    return [_read_take(mark, label, settings) for mark, label in enumerate(labels, 1)]


def _read_take(mark: int, label: Label, settings: Settings) -> Take:
    end_s = min(label.end_s, label.start_s + LONGEST_TAKE_S)
    try:
        hops = list(islice(read_blocks(label.path, settings), round(label.start_s / HOP_S), round(end_s / HOP_S)))
        if len(hops) * HOP_S < SHORTEST_TAKE_S:
            raise UserError(f"The take is under {SHORTEST_TAKE_S:g} s long. Record a longer one.")
        check_audio(audio := np.concatenate(hops), settings)
    except UserError as error:
        raise UserError(f"{label.where}: {error}") from None
    return Take(mark, np.array(label.position_m), audio)
