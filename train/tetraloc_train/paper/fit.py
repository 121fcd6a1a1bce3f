"""Trains one of the paper's networks, on one device or several, in rounds that each end in a checkpoint."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from rich.console import Console

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.locate.regression import standardised
from tetraloc_train.models import build, weights
from tetraloc_train.models.blocks import Tensor
from tetraloc_train.paper.recipes import History, Recipe
from tetraloc_train.paper.runs import LOG, NAME, PaperRun
from tetraloc_train.training import checkpoints
from tetraloc_train.training.curves import plot_curves
from tetraloc_train.training.muon import Muon

Reader = Callable[[np.ndarray], tuple[Floats, Floats]]  # rows of the plan to their windows and labels
FIRST_ROUND_STEPS, ROUND_STEPS, ROUNDS_IN_EPOCH = 10, 150, 50
VALIDATION_SHARE = 0.08  # of a round's windows


def fit_paper(run: PaperRun, read: Reader, recipe: Recipe, bfloat16: bool = False, seed: int = 0) -> keras.Model:
    """Leaves the best weights, a checkpoint, the log and the curves in the run's folder. Returns the last weights."""
    learner = _Learner(run, recipe, bfloat16, seed)
    checkpoint, is_validation = run.folder / f"{NAME}.checkpoint.npz", run.plan.is_validation(np.arange(run.plan.rows))
    history = checkpoints.resume(checkpoint, learner.state)[0] if checkpoint.exists() else []
    training = np.flatnonzero(~is_validation)
    if run.start and not history:
        weights.load(learner.network, Path(run.start), NAME)
    epoch_steps = math.ceil(len(training) / recipe.batch)
    round_steps = min(epoch_steps, max(ROUND_STEPS, epoch_steps // ROUNDS_IN_EPOCH))
    batches = math.ceil(max(round_steps, ROUND_STEPS) * VALIDATION_SHARE)
    checked = np.flatnonzero(is_validation)[: batches * recipe.batch]
    validation = [learner.share(read, rows) for rows in _in_batches(checked, recipe.batch)]

    @lru_cache(1)
    def order(epoch: int) -> np.ndarray:
        return _in_batches(np.random.default_rng([seed, epoch]).permutation(training), recipe.batch)

    counted_s = time.process_time()
    while planned := list(_next_round(history, recipe, epoch_steps, round_steps)):
        scores = []
        for step, progress in planned:
            learner.optimizer.learning_rate = recipe.rate(history, progress)
            scores.append(learner.step(*learner.share(read, order(step // epoch_steps)[step % epoch_steps]), True))
        row = {"step": step + 1, "epoch": (step + 1) / epoch_steps} | _mean(scores)
        row |= _mean([learner.step(*batch, False) for batch in validation], "validation_")
        before_s, counted_s = counted_s, time.process_time()
        row["minutes"] = learner.total((counted_s - before_s) / 60) + (history[-1]["minutes"] if history else 0)
        if not math.isfinite(row["loss"]):
            raise UserError(f"Training diverged before step {step}. Run it again with a lower --learning-rate.")
        history.append(row)
        if learner.is_chief:
            if recipe.quick or row["validation_loss"] <= min(each["validation_loss"] for each in history):
                run.save(learner.network)
            checkpoints.save(checkpoint, history, learner.state)
            Console(stderr=True).print(" ".join(f"{name} {value:.5g}" for name, value in row.items()), soft_wrap=True)
            _log(run, history)
    if learner.is_chief and history:  # a stop just after the checkpoint left the log behind
        _log(run, history)
    return learner.network


def _next_round(history: History, recipe: Recipe, epoch_steps: int, round_steps: int) -> Iterator[tuple[int, float]]:
    """Each step, with the share of the budget that is spent by then. The same in every worker."""
    if recipe.has_stalled(history):
        return
    first, last = int(history[-1]["step"]) if history else 0, recipe.epochs * epoch_steps
    if history and recipe.minutes:
        spent = history[-1]["minutes"]
        last = min(last, first + math.ceil((recipe.minutes - spent) * first / spent))
    # Short at first, while start-up still distorts the pace.
    steps = min(max(3 * first, FIRST_ROUND_STEPS), round_steps, last - first, epoch_steps - first % epoch_steps)
    yield from ((step, step / last) for step in range(first, first + steps))


def _in_batches(rows: np.ndarray, batch: int) -> np.ndarray:
    """The last batch is filled from the first."""
    return np.resize(rows, (math.ceil(len(rows) / batch), batch))


def _mean(scores: list[Tensor], prefix: str = "") -> dict[str, float]:
    return dict(zip((f"{prefix}loss", f"{prefix}error_m"), np.mean(scores, 0).tolist(), strict=True))


def _log(run: PaperRun, history: History) -> None:
    (run.folder / LOG).write_text(json.dumps(history))
    plot_curves(history, run.folder / f"{NAME}.curves.png")


class _Learner:
    """A network and its optimizer under `tf.distribute`. Keras 3's own `fit` does not run across workers."""

    def __init__(self, run: PaperRun, recipe: Recipe, bfloat16: bool, seed: int) -> None:
        self._strategy, self._recipe = _strategy(), recipe
        self.is_chief = self._strategy.extended.should_checkpoint
        if recipe.batch % self._strategy.num_replicas_in_sync:
            raise UserError(f"Batches of {recipe.batch} cannot be shared evenly. Use 1, 2, 4, 8 or 16 devices.")
        keras.utils.set_random_seed(seed)
        keras.config.set_dtype_policy("mixed_bfloat16" if bfloat16 else "float32")
        with self._strategy.scope():
            self.network = build(run.network, run.first_taps)
            self.optimizer = (Muon if recipe.quick else keras.optimizers.Adam)(recipe.learning_rate)
            self.optimizer.build(self.network.trainable_variables)
        keras.config.set_dtype_policy("float32")
        self.state = [*self.network.variables, *self.optimizer.variables]
        self.step = tf.function(self._step)

    def share(self, read: Reader, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each replica reads its own part of a batch."""

        def part(replica: tf.distribute.experimental.ValueContext) -> tuple[Tensor, Tensor]:
            windows, labels_m = read(rows[replica.replica_id_in_sync_group :: replica.num_replicas_in_sync])
            return tf.constant(standardised(windows)), tf.constant(labels_m)

        return self._strategy.experimental_distribute_values_from_function(part)

    def total(self, value: float) -> float:
        """Over the workers."""
        devices = len(self._strategy.extended.worker_devices)
        return float(self._strategy.reduce("sum", self._strategy.run(lambda: tf.constant(value / devices)), None))

    def _step(self, windows: Tensor, labels_m: Tensor, training: bool) -> Tensor:
        """The batch's loss and mean error."""

        def replica_step(windows: Tensor, labels_m: Tensor) -> Tensor:
            with tf.GradientTape() as tape:
                squares = tf.square(self.network(windows, training=training) - labels_m)
                errors_m = tf.sqrt(tf.reduce_sum(squares, -1) + 1e-8)
                losses = errors_m if self._recipe.quick else tf.reduce_mean(squares, -1)
                loss = tf.reduce_sum(losses) / self._recipe.batch
            if training:
                variables = self.network.trainable_variables
                self.optimizer.apply(tape.gradient(loss, variables), variables)
            return tf.stack([loss, tf.reduce_sum(errors_m) / self._recipe.batch])

        return self._strategy.reduce("sum", self._strategy.run(replica_step, (windows, labels_m)), None)


def _strategy() -> tf.distribute.Strategy:
    if "TF_CONFIG" in os.environ:
        return tf.distribute.MultiWorkerMirroredStrategy()
    if len(tf.config.list_physical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.OneDeviceStrategy("/gpu:0" if tf.config.list_physical_devices("GPU") else "/cpu:0")
