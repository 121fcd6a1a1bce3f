"""`tetraloc-train simulate`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tetraloc_train.cli import plans
from tetraloc_train.cli.options import Seed, Speech


def simulate(
    out: Annotated[Path, typer.Argument(help="The HDF5 file to write. A run that was stopped resumes from it.")],
    speech: Speech,
    rooms: plans.Rooms = None,
    rt60s: plans.Rt60s = None,
    snrs: plans.Snrs = None,
    windows: plans.Windows = None,
    clips: plans.Clips = None,
    exact: plans.Exact = None,
    cardioid: plans.Cardioid = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Processes. Else one for each core.")] = None,
    seed: Seed = 0,
) -> None:
    """Make the paper's data set, or a part of it. The whole is 138 GB."""
    from tetraloc_train.paper import dataset
    from tetraloc_train.simulate.corpus import Corpus

    plan = plans.plan_of(rooms, rt60s, snrs, windows=windows, clips=clips, exact=exact, cardioid=cardioid, seed=seed)
    dataset.check_space(out, plan)
    typer.echo(f"{plan.rows:,} windows: {plan.rows * dataset.ROW_BYTES / 1e9:.3g} GB.", err=True)
    dataset.simulate(out, plan, Corpus.load(speech, [], "train"), jobs or os.cpu_count() or 1)
    typer.echo(f"Wrote {out}.")
