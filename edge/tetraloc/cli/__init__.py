"""The `tetraloc` command. Each subcommand is the function of the same name in the module of the same name."""

import os
import sys
from importlib import import_module

COMMANDS = ("demo", "run", "locate", "track", "fuse", "doctor", "survey", "calibrate", "undo", "record", "bench")
LISTENING = ("run", "doctor", "survey", "calibrate", "record")  # these can open the microphones


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: its idle threads would spin

    import typer

    from tetraloc.cli.shell import note, run_app
    from tetraloc.service.heap import keep_heap_level
    from tetraloc.service.swap import lock_memory, swap_risk

    if sys.argv[1:2] == ["run"]:
        keep_heap_level()
    if sys.argv[1:] and sys.argv[1] in LISTENING:
        lock_memory()
        if risk := swap_risk():
            note(risk)

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def tetraloc(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
        """Find where people speak in a room, in 3-D, with a microphone array."""
        if version:
            from importlib import metadata

            print(metadata.version("tetraloc"))
            raise typer.Exit

    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        app.command()(getattr(import_module(f"tetraloc.cli.{name}"), name))
    run_app(app)
