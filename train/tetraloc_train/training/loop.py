"""A training loop that writes a checkpoint after each round and resumes from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from rich.console import Console
from rich.progress import Progress

from tetraloc.errors import UserError
from tetraloc_train.models import weights
from tetraloc_train.models.blocks import Tensors
from tetraloc_train.training import checkpoints
from tetraloc_train.training.curves import plot_curves
from tetraloc_train.training.muon import Muon

Batch = dict[str, np.ndarray]
Losses = Callable[[Any, Tensors], Tensors]
WARM_UP_STEPS = 100
COOL_DOWN_SHARE = 0.45
AVERAGE_EVERY, AVERAGE_STEPS = 5, 200  # the saved weights are a running mean, so they are good before the cool-down


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 3e-3
    round_steps: int = 100

    def rate_at(self, step: int) -> float:
        """Level in the middle, so that a run can be given more steps when it resumes."""
        cooling = (self.steps - step) / (COOL_DOWN_SHARE * self.steps)
        return self.learning_rate * min(1, (step + 1) / WARM_UP_STEPS, cooling + 0.01)


class Trainee(keras.Model):
    """A network with its losses, which Keras can train on any back end."""

    def __init__(self, network: keras.Model, losses: Losses, watched: Iterable[str]) -> None:
        super().__init__()
        self.network, self.losses_of = network, losses
        self.watched = [keras.metrics.Mean(name=name) for name in watched if name != "loss"]
        self.built = True

    def call(self, batch: Tensors) -> Tensors:
        return self.losses_of(self.network, batch)

    def compute_loss(self, x: Any = None, y: Any = None, y_pred: Any = None, *_: Any, **__: Any) -> Any:
        return y_pred["loss"]

    def compute_metrics(self, x: Any, y: Any, y_pred: Tensors, sample_weight: Any = None) -> Tensors:
        for metric in self.watched:
            metric.update_state(y_pred[metric.name])
        return self.get_metrics_result()


def train(
    network: keras.Model,
    losses: Losses,
    batches_from: Callable[[int, int], Iterable[Batch]],
    validation_batches: Callable[[], Sequence[Batch]],
    schedule: Schedule,
    folder: Path,
) -> None:
    """Leaves the network's weights, checkpoint and learning curves in `folder`, each under the network's name."""
    checkpoint = folder / f"{network.name}.checkpoint.npz"
    if not schedule.steps:
        return None if checkpoint.exists() else weights.save(network, folder, network.name, shape=network.shape)
    validation = validation_batches()
    trainee = Trainee(network, losses, losses(network, keras.tree.map_structure(keras.ops.array, validation[0])))
    optimizer = Muon(schedule.learning_rate, weight_decay=0.03, global_clipnorm=10.0)
    trainee.compile(optimizer, jit_compile=keras.backend.backend() == "jax")
    optimizer.build(network.trainable_variables)
    state = [*network.variables, *optimizer.variables]
    history, average = checkpoints.resume(checkpoint, state) if checkpoint.exists() else ([], network.get_weights())
    step = history[-1]["step"] if history else 0
    with Progress(console=Console(stderr=True)) as progress:
        bar = progress.add_task(network.name, total=schedule.steps, completed=step)
        while step < schedule.steps:
            logs = []
            for batch in batches_from(step, min(schedule.round_steps, schedule.steps - step)):
                optimizer.learning_rate = schedule.rate_at(step)
                logs.append(trainee.train_on_batch(batch, return_dict=True))
                step += 1
                if step % AVERAGE_EVERY == 0 or step == schedule.steps:
                    share = max(AVERAGE_EVERY / AVERAGE_STEPS, min(1, 5 * AVERAGE_EVERY / step))
                    average = [a + share * (w - a) for a, w in zip(average, network.get_weights(), strict=True)]
                progress.advance(bar)
            row = {"step": step} | _mean(logs)
            if not np.isfinite(row["loss"]):
                raise UserError(f"Training diverged before step {step}. Run it again with a lower --learning-rate.")
            current = network.get_weights()
            network.set_weights(average)
            if len(history) % 5 == 0 or step == schedule.steps:
                scores = _mean([trainee.test_on_batch(batch, return_dict=True) for batch in validation])
                row |= {f"validation_{name}": value for name, value in scores.items()}
                plot_curves([*history, row], folder / f"{network.name}.curves.png")
            weights.save(network, folder, network.name, shape=network.shape)
            network.set_weights(current)
            history.append(row)
            checkpoints.save(checkpoint, history, state, average)
            progress.console.print(" ".join(f"{name} {value:.5g}" for name, value in row.items()), soft_wrap=True)


def _mean(logs: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([log[name] for log in logs])) for name in logs[0]}
