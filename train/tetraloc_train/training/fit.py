"""Train the default model: first the direction network, then the echo network behind it."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import keras
import numpy as np
from numpy.random import Generator

from tetraloc_train.export.file import Export, opened
from tetraloc_train.export.graph import direction_graph
from tetraloc_train.models import weights
from tetraloc_train.models.blocks import Network
from tetraloc_train.models.direction import DirectionNetwork
from tetraloc_train.models.echo import EchoNetwork
from tetraloc_train.models.shape import Shape
from tetraloc_train.simulate.examples import Example
from tetraloc_train.splits import TRAINING_SPLIT, TUNING_SPLIT
from tetraloc_train.training.averaged import Batch, Schedule, train
from tetraloc_train.training.direction_loss import batch_of, direction_losses
from tetraloc_train.training.echo_loss import batch_of_cases, cases, echo_losses
from tetraloc_train.training.material import Material
from tetraloc_train.training.supply import Supply

BATCH = 24
WINDOWS_PER_ROOM = 12
ECHO_WINDOWS_PER_ROOM = 4  # the echo network learns from rooms more than from voices
ECHO_SHOWINGS = 4  # of each batch, which takes twenty times as long to make as to learn from
VALIDATION_BATCHES = 20


@dataclass(frozen=True)
class Run:
    folder: Path
    training: Material
    validation: Material
    shape: Shape
    seed: int = 0
    start: Path | None = None  # a folder of float weights to start from

    def rng(self, step: int) -> Generator:
        return np.random.default_rng([TRAINING_SPLIT, self.seed, step])

    def network(self, name: str, kind: Callable[[Shape], Network]) -> Network:
        keras.utils.set_random_seed(self.seed)
        network = kind(weights.shape_of(self.start, name) if self.start else self.shape)
        if self.start:
            weights.load(network, self.start, name)
        return network


def _validation_rng() -> Generator:
    return np.random.default_rng([TUNING_SPLIT, 0])


def _rows_alike(rng: Generator, made: list[Example]) -> np.ndarray:
    """The examples' indices in shuffled batches, each of one number of microphones. A last one repeats some."""
    counts = np.array([example.told.array.count for example in made])
    groups = (rng.permutation(np.flatnonzero(counts == count)) for count in np.unique(counts))
    return rng.permutation(np.concatenate([np.resize(each, (math.ceil(len(each) / BATCH), BATCH)) for each in groups]))


def fit_direction(run: Run, schedule: Schedule) -> None:
    def batches(rng: Generator, material: Material, count: int, per_room: int) -> list[Batch]:
        made = list(islice(material.examples(rng, per_room), count * BATCH))
        return [batch_of([made[i] for i in row]) for row in _rows_alike(rng, made)[:count]]

    def fresh(seed: int, count: int) -> list[Batch]:
        return batches(run.rng(seed), run.training, count, WINDOWS_PER_ROOM)

    def validation() -> list[Batch]:
        return batches(_validation_rng(), run.validation, min(VALIDATION_BATCHES, schedule.steps), 2)

    network = run.network("direction", DirectionNetwork)
    with ThreadPoolExecutor(1) as maker:
        train(network, direction_losses, Supply(fresh, schedule, maker), validation, schedule, run.folder)


def fit_echo(run: Run, schedule: Schedule) -> None:
    model = opened(Export(direction_graph(run.folder)).float_file())
    network = run.network("echo", EchoNetwork)

    def fresh(seed: int, count: int) -> list[Batch]:
        rng = run.rng(2**31 + seed)
        made = cases(run.training.examples(rng, ECHO_WINDOWS_PER_ROOM, True), model, network.shape.features)
        lot = list(islice(made, count * BATCH))
        return [batch_of_cases([lot[i] for i in row]) for row in rng.permutation(len(lot)).reshape(count, BATCH)]

    def validation() -> list[Batch]:
        made = cases(run.validation.examples(_validation_rng(), 2, True), model, network.shape.features)
        return [batch_of_cases(list(islice(made, BATCH))) for _ in range(min(2 * VALIDATION_BATCHES, schedule.steps))]

    with ThreadPoolExecutor(1) as maker:
        train(network, echo_losses, Supply(fresh, schedule, maker, ECHO_SHOWINGS), validation, schedule, run.folder)
