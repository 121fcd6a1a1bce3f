"""A run's scores as a small JSON file. The results page is made from these, so it outlives the runs' folders."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tetraloc import atomic_files
from tetraloc.errors import UserError

FORMAT = 1
FOLDER = "paper-runs"  # beside the page
DIGITS = 4
Interval = tuple[float, float, float]  # a mean, and its 95% bootstrap interval


@dataclass(frozen=True)
class Cell:
    """One system in one condition."""

    error_m: float
    is_foreign: bool = False  # it refuses that room, and ran without it
    accuracy: float | None = None
    known_m: float | None = None  # the error for the voices that it was trained on


@dataclass(frozen=True)
class Scored:
    """A system's row in the paper's tables."""

    parameters: int
    window_ms: float
    cells: dict[str, Cell]  # by the condition's name


@dataclass(frozen=True)
class RunRecord:
    """One of the paper's networks."""

    network: str
    changes: list[str]  # to the paper's recipe
    minutes: float
    steps: int
    windows: int  # in each condition
    error_m: Interval  # over the conditions of Table 8
    scored: Scored | None = None  # if it appears in every table
    curve: list[tuple[float, float, float]] = field(default_factory=list)  # minutes, training and validation error
    gains_db: list[list[int]] = field(default_factory=list)  # of each of the first layer's kernels, from 0 Hz up


@dataclass(frozen=True)
class AblationRecord:
    """A run of the default model's direction network."""

    residual: bool
    excitation: bool
    width: int
    steps: int
    validation_loss: float
    error_deg: Interval
    median_deg: float


Record = RunRecord | AblationRecord


def write_record(folder: Path, name: str, record: Record) -> None:
    """A line for each field, so that a change reads well in version control."""
    fields = json.loads(json.dumps(asdict(record)), parse_float=lambda text: round(float(text), DIGITS))
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in ({"format": FORMAT} | fields).items())
    folder.mkdir(parents=True, exist_ok=True)
    atomic_files.write(folder / f"{name}.json", ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_records(folder: Path) -> dict[str, Record]:
    records = {}
    for path in sorted(folder.glob("*.json"), key=lambda path: path.stem):
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") > FORMAT:
                raise UserError(f"{path} was made by a newer tetraloc. Upgrade this one.")
            records[path.stem] = _record_of(fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UserError(f"{path} is damaged, or is no record of a run. Restore or remove it.") from error
    return records


def _record_of(fields: dict[str, Any]) -> Record:
    if "network" not in fields:
        return AblationRecord(**fields)
    if scored := fields.get("scored"):
        cells = {name: Cell(**cell) for name, cell in scored["cells"].items()}
        fields["scored"] = Scored(**scored | {"cells": cells})
    return RunRecord(**fields)
