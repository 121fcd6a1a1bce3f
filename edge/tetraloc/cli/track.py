"""`tetraloc track`."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tetraloc.cli.options import AudioFiles, Config, Json, Memory, Model, each_file, settings_path
from tetraloc.cli.outputs import check_outputs, plan_of, timeline_of
from tetraloc.cli.shell import note, printable, protect_files, show
from tetraloc.cli.table import Table
from tetraloc.errors import UserError

if TYPE_CHECKING:
    from tetraloc.files.memory import Memory as Remembered
    from tetraloc.settings import Settings
    from tetraloc.survey.loudspeakers import FoundLoudspeaker

TABLE_COLUMNS = ("start", "end", "x", "y", "z", "radius_m", "azimuth_deg", "elevation_deg", "distance_m")
FORMATS = {"id": "d", **dict.fromkeys(TABLE_COLUMNS, ".2f"), "seat": "d", "zones": "<"}
SEAT_FORMATS = {
    "seat": "d",
    "turns": "d",
    "speech_s": ".1f",
    "share": ".0%",
    **dict.fromkeys("xyz", ".2f"),
    "name": "<",
}
Csv = Annotated[Path | None, typer.Option("--csv", metavar="FILE.csv", help="Write every talker of every update.")]
Turns = Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each spell of speech.")]
Rttm = Annotated[Path | None, typer.Option(metavar="FILE.rttm", help="Write who spoke when, by seat.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the paths on the floor plan: PNG, SVG, PDF.")]
Timeline = Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw who spoke when: PNG, SVG, PDF.")]


def track(
    audio: AudioFiles,
    config: Config = None,
    model: Model = None,
    as_json: Json = False,
    csv: Csv = None,
    turns: Turns = None,
    rttm: Rttm = None,
    plot: Plot = None,
    timeline: Timeline = None,
    memory: Memory = False,
) -> None:
    """Follow the talkers in recordings, as the service would."""
    from tetraloc.files.results import Draft
    from tetraloc.files.rttm import RttmFile
    from tetraloc.files.sheets import TALKER_COLUMNS, TURN_COLUMNS, Sheet
    from tetraloc.locate.localizer import Localizer
    from tetraloc.mqtt.payloads import talker_json, turn_json
    from tetraloc.recordings import track_file
    from tetraloc.settings import load
    from tetraloc.track.tally import Tally

    check_outputs(csv=csv, turns=turns, rttm=rttm, plot=plot, timeline=timeline)
    settings = load(found := settings_path(config))
    known = _remembered(found, settings, memory)
    loaded = Localizer.from_settings(settings, model).model  # a wrong one is refused once, not for each file
    names = {seat.number: seat.name for seat in settings.seats}
    plan, lanes = plan_of(settings) if plot else None, timeline_of(names) if timeline else None

    def follow(path: str) -> None:
        table, tally, last_t, hidden = Table(path, FORMATS), Tally(), None, set[int]()
        by_turn = [output for output in (rttm_file, lanes) if output]
        for output in by_turn:
            output.begin_recording(path)
        for update in track_file(path, settings, loaded, learned=known.learned, places=known.places):
            talkers = [talker_json(talker) for talker in update.talkers]
            ended = [{"file": path, **turn_json(turn)} for turn in update.turns]
            line = {"file": path, "t": round(update.t, 3)}
            if talker_sheet:
                talker_sheet.write([line | talker for talker in talkers])
            if turn_sheet:
                turn_sheet.write(ended)
            if plan:
                plan.add(path, update)
            for turn, taker in product(update.turns, (tally, *by_turn)):
                taker.add(turn)
            if as_json and update.t != last_t:  # the closing update is no hop
                numbers = [loudspeaker.number for loudspeaker in update.hidden]
                show(json.dumps({**line, "talkers": talkers, "zones": update.zones, "hidden": numbers}))
            for row in () if as_json else ended:
                table.add(row | {"zones": ", ".join(row["zones"])})
            for loudspeaker in (each for each in update.hidden if each.number not in hidden):
                hidden.add(loudspeaker.number)
                note(f"{printable(path)}: {_hiding(loudspeaker, update.t)}")
            last_t = update.t
        if not as_json:
            _show_seats(tally.rows(), names)
        if not (as_json or table.rows or hidden):
            note(f"{path}: no speech.")

    if paths := [path for path in (csv, turns, rttm, plot, timeline) if path]:
        protect_files()
    with ExitStack() as outer:
        drafts = {path: outer.enter_context(Draft(path, note)) for path in paths}
        with ExitStack() as inner:
            talker_sheet = inner.enter_context(closing(Sheet(drafts[csv].path, TALKER_COLUMNS))) if csv else None
            turn_sheet = inner.enter_context(closing(Sheet(drafts[turns].path, TURN_COLUMNS))) if turns else None
            rttm_file = inner.enter_context(closing(RttmFile(drafts[rttm].path, names))) if rttm else None
            if plan and plot:
                inner.callback(plan.save, drafts[plot].path)
            if lanes and timeline:
                inner.callback(lanes.save, drafts[timeline].path)
            failures = each_file(audio, follow)
            for output in (talker_sheet, turn_sheet, plan, lanes):
                if output and failures < len(audio):
                    output.begin()  # that nobody spoke is a result too
        for draft in drafts.values():
            draft.complete = failures < len(audio)
    if failures:
        raise typer.Exit(1)


def _remembered(path: Path | None, settings: "Settings", is_wanted: bool) -> "Remembered":
    from tetraloc.files.memory import Memory, memory_path, read_memory

    if not is_wanted:
        if settings.room.memory and not settings.room.size:
            note("The array has been moved since its zones were drawn. For a recording made since, add --memory.")
        return Memory()
    if not (memory := path and read_memory(memory_path(path), settings)):
        raise UserError("Nothing has been learned under these settings. Leave --memory out, or run: tetraloc survey")
    return memory


def _hiding(loudspeaker: "FoundLoudspeaker", t: float) -> str:
    name = f" ({loudspeaker.name})" if loudspeaker.name else ""
    return (
        f"loudspeaker {loudspeaker.number}{name} at [{loudspeaker.x:.2f}, {loudspeaker.y:.2f}, {loudspeaker.z:.2f}] "
        f"is hidden from {t:.1f} s on. To show it, list it under [[loudspeakers]] with hide = false."
    )


def _show_seats(rows: list[dict[str, Any]], names: Mapping[int, str]) -> None:
    table = Table("By seat", SEAT_FORMATS)
    for row in rows:
        table.add(row | {"name": names.get(row["seat"], "")})
