import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tetraloc.cli.options import Config, Model, settings_path
from tetraloc.cli.shell import complain, printable
from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc.settings import Settings
    from tetraloc.survey.calibration.marks import Take


def calibrate(
    config: Config = None,
    model: Model = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,Z", help="Your mouth's position in metres, once for each place. Default: four marks."
        ),
    ] = None,
    recordings: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Use the takes that its labels.csv lists, in place of the card."),
    ] = None,
    walk: Annotated[float, typer.Option(min=0, max=60, help="Seconds to reach each place after Enter.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the result and save nothing.")] = False,
) -> None:
    """Speak from three or four places, to find the channel order, polarity, rotation and heights."""
    from rich.console import Console
    from rich.table import Table

    from tetraloc.service.calibration import calibrate_in_step, load_model
    from tetraloc.service.recorded_takes import listed_takes, read_takes
    from tetraloc.settings import DEFAULT_PATH, editing, load, versions
    from tetraloc.survey.calibration import report

    if at and recordings:
        raise UserError("Give --at or --recordings, not both: labels.csv has the places of recorded takes.")
    path = settings_path(config) or DEFAULT_PATH
    seen, settings = versions.revision(path), load(path)
    loaded = load_model(model or settings.model)  # a wrong model fails before anyone walks
    if recordings:
        labels = listed_takes(recordings, path)
        heard = read_takes(labels, settings)
        for take, label in zip(heard, labels, strict=True):
            print(printable(f"Mark {take.mark}: {label.path.name}"))
    else:
        heard = _listen_at_marks(at, walk, settings)

    calibration = calibrate_in_step(settings, heard, loaded)
    table = Table("", "Before", "After")
    for row in report.rows(calibration):
        table.add_row(*row)
    Console().print(table)
    print(report.verdict(calibration))
    if calibration.improved and not dry_run:
        editing.save(path, calibration.changes, seen)
        print(printable(f"Saved to {path}. A running service uses it after a restart."))
        print('"tetraloc undo" brings back the settings from before.')


def _listen_at_marks(at: list[str] | None, walk_s: float, settings: "Settings") -> list["Take"]:
    import numpy as np

    from tetraloc.audio.alsa import Card
    from tetraloc.audio.capture import listen
    from tetraloc.service.calibration import check_audio, check_places
    from tetraloc.survey.calibration import marks

    places = [_point(text) for text in at] if at else marks.suggested_places(marks.room_geometry(settings))
    check_places(places, settings)
    with Card(settings):  # a busy card fails before anyone walks
        pass
    heard: list[marks.Take] = []
    while (mark := len(heard) + 1) <= len(places):
        x, y, z = place = places[mark - 1]
        question = f"Mark {mark} of {len(places)}: x = {x:g}, y = {y:g}, mouth {z:g} m high. Press Enter"
        typer.prompt(question, default="", show_default=False, prompt_suffix=", go there and face the array.")
        time.sleep(walk_s)
        print(f"Talk for {marks.TAKE_S:g} seconds...", flush=True)
        try:
            audio = listen(settings, marks.TAKE_S)
            check_audio(audio, settings)
            heard.append(marks.Take(mark, np.array(place), audio))
        except UserError as error:
            complain(error)
    return heard


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise UserError(f'--at takes three numbers with decimal points, such as 1.5,2,1.6, not "{text}".') from None
    return x, y, z
