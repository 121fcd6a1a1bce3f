"""`tetraloc survey`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tetraloc.cli.options import Config, Json, Model, settings_path
from tetraloc.cli.outputs import check_outputs, plan_of
from tetraloc.cli.shell import note, show
from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc.settings import Settings
    from tetraloc.survey.learned import Learned

SIDES = ("-x", "+x", "-y", "+y")


def survey(
    audio: Annotated[list[str] | None, typer.Argument(help="Recordings from the array. Else it listens.")] = None,
    config: Config = None,
    model: Model = None,
    as_json: Json = False,
    save: Annotated[bool, typer.Option("--save", help="Write the room into the settings.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the floor plan: PNG, SVG, PDF.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long to listen.")] = 120,
    forget: Annotated[bool, typer.Option("--forget", help="Erase what the node has learned, and do no more.")] = False,
) -> None:
    """Find the room's size, and the array's place in it, from the echoes of ordinary speech."""
    from tetraloc.files.memory import memory_path, recall, remember
    from tetraloc.files.results import Draft
    from tetraloc.settings import DEFAULT_PATH, editing, load, versions
    from tetraloc.survey.report import as_settings, surfaces_json

    found = settings_path(config)
    path = found or DEFAULT_PATH
    memory = memory_path(path)
    if forget:
        if audio or save or plot:
            raise UserError("--forget goes with no recording, --save or --plot. Run it by itself.")
        memory.unlink(missing_ok=True)
        return note(f"{memory} is erased. Restart a running service, or it will write it again.")
    check_outputs(plot=plot)
    seen, settings = versions.revision(path), load(found)
    keeps = settings.room.learn and path.is_file()
    if plot:
        plan_of(settings)  # fails now, not after two minutes of talk
    learned = _surveyed(audio, seconds, settings, model, recall(memory, settings) if keeps else None)
    changes = as_settings(learned, settings)
    result = {"size": changes["room"]["size"], **changes["array"], **changes.get("audio", {})}
    result |= {"surfaces": surfaces_json(learned, learned.box.rotation), "notice": learned.notice}
    show(json.dumps(result) if as_json else _in_words(result))
    if plot:
        plan = plan_of(editing.settings_in(editing.edited(path, changes), path.parent))
        with Draft(plot, note) as draft:
            plan.begin()
            plan.save(draft.path, "The surveyed room")
            draft.complete = True
    if save:
        editing.save(path, changes, seen)
        memory.unlink(missing_ok=True)
        note(f'Saved to {path}. A running service uses it after a restart, and "tetraloc undo" takes it back.')
    elif keeps:
        remember(memory, settings, learned)
        note(f"Kept in {memory}. A running service uses it after a restart.")


def _surveyed(
    audio: list[str] | None, seconds: float, settings: "Settings", model: str | None, learned: "Learned | None"
) -> "Learned":
    from rich.console import Console
    from rich.progress import track

    from tetraloc.acoustics import HOP_S
    from tetraloc.audio.files import read_blocks
    from tetraloc.recordings import follow
    from tetraloc.service.one_survey import MORE, OneSurvey, live_hops

    one, console = OneSurvey(settings, model, learned), Console(stderr=True)
    if not audio:
        note(MORE)
    sources = [(name, read_blocks(name, settings)) for name in audio or ()] or [("-", live_hops(settings, seconds))]
    for name, hops in sources:
        total = None if audio else round(seconds / HOP_S)
        bar = track(
            follow(one.tracker, hops, name), "listening", total, console=console, disable=not console.is_terminal
        )
        for _ in bar:
            pass
    with console.status("fitting the room"):
        return one.finish()


def _in_words(result: dict[str, Any]) -> str:
    lines = [f"{key} = {json.dumps(value)}" for key, value in result.items() if key not in ("surfaces", "notice")]
    for index, surface in enumerate(result["surfaces"]):
        name = f"{SIDES[index]} wall" if surface["kind"] == "wall" else surface["kind"]
        doubt = "unsure" if surface["doubt"] is None else f"give or take {surface['doubt']:.2f}"
        lines.append(f"{name:8}{surface['distance']:6.2f} m from the array, {doubt}")
    return "\n".join(filter(None, [*lines, result["notice"]]))
