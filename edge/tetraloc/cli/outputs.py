"""The files that `track` and `survey` write besides their answer."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc.files.plan import Plan
    from tetraloc.files.timeline import Timeline
    from tetraloc.settings import Settings

PICTURES = [".png", ".svg", ".pdf"]
SUFFIXES = {"csv": [".csv"], "turns": [".csv"], "plot": PICTURES, "timeline": PICTURES, "rttm": [".rttm"]}


def check_outputs(**paths: Path | None) -> None:
    """By option, before any work. The suffixes also keep `--csv a.wav b.wav` from destroying a recording."""
    options: dict[Path, str] = {}
    for option, path in paths.items():
        if path and path.suffix.lower() not in SUFFIXES[option]:
            raise UserError(f"{path} would be overwritten. Name a file that ends in {' or '.join(SUFFIXES[option])}.")
        if path and (first := options.setdefault(path.resolve(), option)) != option:
            raise UserError(f"--{first} and --{option} both name {path}. Give each its own file.")


def plan_of(settings: "Settings") -> "Plan":
    _need_matplotlib("--plot")
    from tetraloc.files.plan import Plan

    return Plan(settings)


def timeline_of(seat_names: Mapping[int, str]) -> "Timeline":
    _need_matplotlib("--timeline")
    from tetraloc.files.timeline import Timeline

    return Timeline(seat_names)


def _need_matplotlib(option: str) -> None:
    if not find_spec("matplotlib"):
        raise UserError(f"{option} needs matplotlib. Install it with: pip install matplotlib")
