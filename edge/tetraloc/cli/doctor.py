from typing import Annotated

import typer

from tetraloc.cli.options import Config, Json, Model, settings_path
from tetraloc.cli.shell import note, printable

Report = Annotated[
    bool, typer.Option("--report", help="Also write a file to attach to a bug. It has no audio, password or position.")
]


def doctor(config: Config = None, model: Model = None, as_json: Json = False, report: Report = False) -> None:
    """Check the board, the settings, the model, the cards, each channel and the broker. Talk while it listens."""
    import json
    from dataclasses import asdict
    from pathlib import Path

    from rich.console import Console
    from rich.text import Text

    from tetraloc import atomic_files
    from tetraloc.doctor import examine, report_text
    from tetraloc.service.bug_report import FILE_NAME

    console, findings, path = Console(soft_wrap=True), [], settings_path(config)
    for finding in examine(path, model):
        findings.append(finding)
        if as_json:
            print(json.dumps(asdict(finding)), flush=True)
        else:
            mark = ("ok    ", "green") if finding.ok else ("FAIL  ", "bold red")
            console.print(Text.assemble(mark, f"{finding.part:<11}", printable(finding.detail)))
    if report:
        note("Making the report, which takes up to half a minute...")
        atomic_files.write(Path(FILE_NAME), report_text(path, model, findings).encode())
        note(f"Wrote {Path(FILE_NAME).absolute()}")
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)
