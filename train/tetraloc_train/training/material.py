"""What examples are made from: dry sound for simulated rooms, and perhaps the user's own takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from tetraloc.errors import UserError
from tetraloc.files.labels import write_labels
from tetraloc_train import takes
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.examples import Example, examples

RECORDED_SHARE = 0.25  # enough to adapt to a room without forgetting the others


@dataclass(frozen=True)
class Material:
    corpus: Corpus
    recorded: Sequence[Example] = ()

    def examples(self, rng: Generator, per_room: int, out_of_sight: bool = False) -> Iterator[Example]:
        simulated = examples(rng, self.corpus, per_room, out_of_sight)
        while True:
            is_recorded = self.recorded and rng.random() < RECORDED_SHARE
            yield self.recorded[int(rng.integers(len(self.recorded)))] if is_recorded else next(simulated)


def materials(
    speech: Sequence[Path],
    noise: Sequence[Path],
    labels: Path | None = None,
    config: Path | None = None,
    held_out: Path | None = None,
) -> tuple[Material, Material]:
    """For training and for validation. The takes kept for validation are listed in `held_out`."""
    recorded: list[list[Example]] = [[], []]
    if labels:
        listed, problems = takes.read_takes(labels, lambda: config)
        if problems:  # hours of training must not pass over a part of the data
            raise UserError(problems[0])
        parts = takes.hold_out(listed)
        recorded = [takes.recorded_examples(part) for part in parts]
        if held_out:
            held_out.parent.mkdir(parents=True, exist_ok=True)
            write_labels([label for take in parts[1] for label in take.labels], held_out)
    training, validation = Corpus.load(speech, noise, "train"), Corpus.load(speech, noise, "validation")
    return Material(training.in_pieces(), recorded[0]), Material(validation, recorded[1])
