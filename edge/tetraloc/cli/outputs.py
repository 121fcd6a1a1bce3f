"""The files that `track` and `survey` write besides their answer."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc.files.plan import Plan
    from tetraloc.settings import Settings


def check_outputs(csv: Path | None, turns: Path | None, plot: Path | None) -> None:
    """Before any work. The suffixes also keep `--csv a.wav b.wav` from destroying a recording."""
    for path, suffixes in [(csv, [".csv"]), (turns, [".csv"]), (plot, [".png", ".svg", ".pdf"])]:
        if path and path.suffix.lower() not in suffixes:
            raise UserError(f"{path} would be overwritten. Name a file that ends in {' or '.join(suffixes)}.")
    if csv and turns and csv.resolve() == turns.resolve():
        raise UserError(f"--csv and --turns both name {csv}. Give each its own file.")


def plan_of(settings: "Settings") -> "Plan":
    if not find_spec("matplotlib"):
        raise UserError("--plot needs matplotlib. Install it with: pip install matplotlib")
    from tetraloc.files.plan import Plan

    return Plan(settings)
