"""`tetraloc-train mine`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import soundfile
import typer
from rich.console import Console
from rich.progress import track

from tetraloc.acoustics import RATE_HZ
from tetraloc.cli.options import Model
from tetraloc.errors import UserError
from tetraloc_train.cli.options import Noise, Seed


def mine(
    out: Annotated[Path, typer.Argument(help="A new folder for the excerpts. Give it to `fit` as one more --noise.")],
    noise: Noise = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Collect the noise that a model takes for speech, to train on it more."""
    from tetraloc.locate.model import Model as Loaded
    from tetraloc_train.simulate.corpus import files_of, read_clip, speaker_of
    from tetraloc_train.splits import TRAINING_SPLIT
    from tetraloc_train.training.mining import mistaken

    if not noise:
        raise UserError("Give --noise FOLDER: the excerpts are cut from it.")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise UserError(f"{out} is in use. Name a new or an empty folder.")
    if not (loaded := Loaded(model)).is_default_kind:
        raise UserError(f"The model {loaded.name} cannot tell speech from noise. Name another.")
    files, count = files_of(noise, "train"), 0
    out.mkdir(parents=True, exist_ok=True)
    found = mistaken(np.random.default_rng([TRAINING_SPLIT, seed]), loaded, map(read_clip, files))
    for path, excerpts in zip(track(files, "listening", console=Console(stderr=True)), found, strict=False):
        for excerpt in excerpts:
            count += 1
            # Under its clip's owner, so that it stays in the training part.
            soundfile.write(out / f"{speaker_of(path)}_nohash_{count}.wav", excerpt, RATE_HZ, "FLOAT")
    typer.echo(f"Wrote {count} excerpts of {len(files)} clips to {out}.")
