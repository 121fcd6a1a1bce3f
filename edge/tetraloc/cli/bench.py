"""`tetraloc bench`."""

import json
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from tetraloc.cli.options import Config, Json, settings_path
from tetraloc.cli.shell import on_request_to_end

Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME|FILE", help="A model to measure. Repeat it to compare.")
]
Live = Annotated[bool, typer.Option("--live", help="Use the microphones, not the bundled recording. Keep talking.")]
Seconds = Annotated[int, typer.Option(min=1, max=3600, help="How much audio to measure on.")]
Histogram = Annotated[bool, typer.Option("--histogram", help="Draw the spread of each time.")]
OwnBroker = Annotated[bool, typer.Option("--own-broker", help="Leave the settings' broker alone, and start one.")]


def bench(
    config: Config = None,
    models: Models = None,
    live: Live = False,
    seconds: Seconds = 20,
    as_json: Json = False,
    histogram: Histogram = False,
    is_alone: OwnBroker = False,
) -> None:
    """Measure the service's latency, CPU and memory on this machine. With settings, through their broker."""
    from tetraloc.bench.broker import own_broker
    from tetraloc.bench.report import show
    from tetraloc.bench.run import run_bench
    from tetraloc.locate.model import Model
    from tetraloc.settings import load

    for name in models or ():
        Model(name)  # refuse a wrong one before any is measured
    path = settings_path(config)
    settings = load(path)
    on_request_to_end(sys.exit)  # so that its broker ends with it
    with nullcontext(settings.mqtt) if path and not is_alone else own_broker() as mqtt:
        for model in models or (None,):
            typer.echo(
                f"Measuring {seconds} s of {'the microphones' if live else 'speech, then a quiet room'}...", err=True
            )
            result = run_bench(settings, mqtt, model, seconds, live)
            if as_json:
                print(json.dumps(result.json), flush=True)
            else:
                show(result, histogram)
