"""The options that choose among the paper's conditions."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc_train.paper.plan import Plan

PANEL = "The paper's conditions"


def _option(name: str, text: str, **more: Any) -> Any:
    return typer.Option(name, help=text, rich_help_panel=PANEL, **more)


Rooms = Annotated[list[str] | None, _option("--room", "In metres. May be repeated. Else all three.", metavar="5x2x2")]
Rt60s = Annotated[list[float] | None, _option("--rt60", "In seconds. May be repeated. Else 0.4 to 0.9.")]
Snrs = Annotated[list[float] | None, _option("--snr", "In dB. May be repeated. Else 0 to 50.")]
Windows = Annotated[int | None, _option("--windows", "In each condition. Else 10,000.", min=5, max=100_000)]
Clips = Annotated[int | None, _option("--clips", "Words to use. Else 80; 0 is all, and running speech.", min=0)]
Exact = Annotated[bool | None, _option("--exact", "Image sources at full order: seconds a window, not 5 ms.")]
Cardioid = Annotated[bool | None, _option("--cardioid", "Outward cardioids, not omnidirectional microphones.")]


def plan_of(rooms: list[str] | None, rt60s: list[float] | None, snrs: list[float] | None, **others: Any) -> "Plan":
    """What is left out is as in the paper."""
    from tetraloc_train.paper.plan import Plan

    lists = {"rooms_m": [_size_m(room) for room in rooms or []], "rt60s_s": rt60s, "snrs_db": snrs}
    given: dict[str, Any] = {name: tuple(values) for name, values in lists.items() if values} | others
    return Plan(**{name: value for name, value in given.items() if value is not None})


def _size_m(room: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, re.split("[xX\N{MULTIPLICATION SIGN}]", room)))
    except ValueError as error:
        raise UserError(f"{room} is no room. Give its sides in metres, as 5x2x2.5.") from error
