"""`tetraloc-train tables`."""

from pathlib import Path
from typing import Annotated

import typer

from tetraloc_train.cli.options import Speech


def tables(
    runs: Annotated[Path, typer.Argument(help="A folder of `fit`'s folders, each with its int8 model.tflite.")],
    speech: Speech,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("paper-results.md"),
    windows: Annotated[int, typer.Option(min=2, max=2000, help="In each condition. The paper has 80.")] = 80,
) -> None:
    """Rebuild the paper's tables and figures from trained networks."""
    from tetraloc_train.paper.study import Study

    study = Study(runs, speech, windows)

    from tetraloc_train.paper.tables import write_page

    write_page(study, out)
    typer.echo(f"Wrote {out}.")
