"""`tetraloc-train`. Each command imports what it needs late: TensorFlow takes seconds to load."""

import typer

from tetraloc_train.cli.evaluate import evaluate
from tetraloc_train.cli.fit import fit
from tetraloc_train.cli.mine import mine
from tetraloc_train.cli.options import run_quietly
from tetraloc_train.cli.simulate import simulate
from tetraloc_train.cli.tables import tables
from tetraloc_train.cli.tune import tune


def main() -> None:
    app = typer.Typer(
        help="Train and score models.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for command in (simulate, mine, fit, tune, evaluate, tables):
        app.command()(command)
    run_quietly(app)
