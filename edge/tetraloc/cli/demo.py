"""`tetraloc demo`."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from tetraloc.cli.options import Json, Model
from tetraloc.errors import UserError

Loop = Annotated[bool, typer.Option("--loop", help="Play until Ctrl-C, to leave time for the live view.")]
ROW_EVERY_S = 1.0
HEADING = f"{'t':>5}  {'id':>3}  {'received x, y, z':>20}  {'radius':>6}  {'true x, y, z':>20}  {'error':>6}  zones"


def demo(model: Model = None, as_json: Json = False, loop: Loop = False) -> None:
    """Watch the service find a room in a bundled recording, with what a subscriber receives beside the truth."""
    from tetraloc.demo.show import play

    scores = {False: _Score(), True: _Score()}  # by whether the room has been found
    shown_at = None
    typer.echo("People talk in a simulated home, of which the node is told nothing. Metres from the array.", err=True)
    with suppress(KeyboardInterrupt):
        for row in play(model, loop, lambda text: typer.echo(text, err=True)):
            if as_json:
                print(json.dumps(row), flush=True)
            elif shown_at != row["t"] // ROW_EVERY_S:
                if shown_at is None:
                    typer.secho(HEADING, bold=True)
                shown_at = row["t"] // ROW_EVERY_S
                typer.echo(_line(row))
            if row["error_m"] is not None:
                scores[row["surveyed"]].add(row["error_m"], row["talkers"][0]["radius_m"])
    if not any(score.spoken for score in scores.values()):
        raise UserError('The subscriber received no talker. "tetraloc bench" shows whether this machine keeps up.')
    for is_surveyed, score in scores.items():
        if score.spoken:
            typer.echo(f"{'With the room found' if is_surveyed else 'With no room'}, {score}", err=as_json)


@dataclass
class _Score:
    spoken: int = 0
    within: int = 0
    errors_m: float = 0.0

    def add(self, error_m: float, radius_m: float) -> None:
        self.spoken += 1
        self.within += error_m <= radius_m
        self.errors_m += error_m

    def __str__(self) -> str:
        scores = (
            f"mean error {self.errors_m / self.spoken:.2f} m, truth within the radius {self.within / self.spoken:.0%}"
        )
        return f"{self.spoken} messages had a talker speaking: {scores}"


def _line(row: dict[str, Any]) -> str:
    talker = row["talkers"][0]
    received, truth = (" ".join(f"{m:6.2f}" for m in point) for point in ([talker[a] for a in "xyz"], row["truth"]))
    error = "silent" if row["error_m"] is None else f"{row['error_m']:6.2f}"
    cells = f"{row['t']:5.1f}  {talker['id']:3}  {received}  {talker['radius_m']:6.2f}  {truth}  {error}"
    return f"{cells}  {', '.join(talker['zones'])}".rstrip()
