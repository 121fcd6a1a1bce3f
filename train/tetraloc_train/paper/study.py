"""Scores trained runs, and the systems that they are compared with, in the paper's conditions."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.locate.model import Model
from tetraloc_train.evaluate import scores
from tetraloc_train.evaluate.conditions import EXACT_ORDER, HOME_ROW, Condition, Trial, paper_condition
from tetraloc_train.models import build, weights
from tetraloc_train.paper import systems
from tetraloc_train.paper.plan import Plan
from tetraloc_train.paper.published import CONDITIONS, SRP
from tetraloc_train.paper.records import AblationRecord, Cell, Interval, Record, RunRecord, Scored
from tetraloc_train.paper.runs import PaperRun
from tetraloc_train.paper.systems import Answers, System
from tetraloc_train.simulate import paper
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.splits import BENCHMARK_SPLIT
from tetraloc_train.training import checkpoints

if TYPE_CHECKING:
    import keras

MODEL = "model.tflite"  # in each run's folder
CENTRE, SHIPPED, DEFAULT = "the room's centre", "shipped `paper`", "shipped `default`"
ABLATION_TIMES = 6  # the usual number of windows: the differences are small
CURVE_POINTS, GAIN_POINTS = 60, 33


def runs_in(folder: Path) -> list[Path]:
    """Its folders that hold weights, each of which must have its int8 model."""
    runs = [each for each in sorted(folder.glob("*/")) if PaperRun.is_in(each) or _is_ablation(each)]
    if not runs:
        raise UserError(f"{folder} holds no run. Make one: tetraloc-train fit {folder}/proposed --network proposed")
    for run in runs:
        if not (run / MODEL).exists():
            raise UserError(f"{run} has no int8 model. Run: tetraloc-quantize {run} --out {run / MODEL}")
    return runs


def _is_ablation(folder: Path) -> bool:
    return weights.path_of(folder, "direction").exists()


class Study:
    def __init__(self, speech: list[Path], windows: int) -> None:
        self.windows = windows
        self.references: dict[str, System] = {CENTRE: systems.room_centre, SRP: systems.srp_phat}
        self.references |= {SHIPPED: systems.network(Model("paper")), DEFAULT: systems.network(Model())}
        self._corpus = cache(lambda part: Corpus.load(speech, [], part))
        self._corpus("test")
        self._trials: dict[tuple[object, ...], list[Trial]] = {}
        self.answers = cache(self._answers)

    def reference(self, name: str) -> Scored:
        """One of the systems that need no training."""
        from tetraloc_train.export.graph import default_graph

        networks = (
            default_graph(weights.SHIPPED).networks if name == DEFAULT else [build("proposed")] * (name == SHIPPED)
        )
        return self._scored(self.references[name], networks)

    def record(self, folder: Path) -> Record:
        """A run that is named after its network, or that knows several rooms, is scored in every table."""
        if _is_ablation(folder):
            return self._ablation(folder)
        run, system = PaperRun.open(folder), systems.network(Model(folder / MODEL))
        settings = (
            paper.Setting(paper.ROOMS_M[0], 0.4, snr_db, order=EXACT_ORDER, cardioid=run.plan.cardioid)
            for snr_db in paper.SNRS_DB
        )
        errors_m = np.concatenate([self._answers(system, paper_condition(each)).errors_m for each in settings])
        history, network, is_system = run.history, run.trained(), folder.name == run.network
        is_in_every_table = is_system or len(run.plan.rooms_m) > 1
        rows = history[:: -math.ceil(len(history) / CURVE_POINTS)][::-1]
        return RunRecord(
            run.network,
            _changes(run),
            history[-1]["minutes"],
            int(history[-1]["step"]),
            self.windows,
            _with_interval(errors_m),
            self._scored(system, [network], run.plan) if is_in_every_table else None,
            [(row["minutes"], row["error_m"], row["validation_error_m"]) for row in rows],
            gains_db(network.get_layer("frequency").get_weights()[0]) if is_system or run.first_taps else [],
        )

    def _ablation(self, folder: Path) -> AblationRecord:
        shape = weights.shape_of(folder, "direction")
        last = checkpoints.history_in(checkpoints.path_of(folder, "direction"))[-1]
        trials = self._trials_of(HOME_ROW, times=ABLATION_TIMES)
        errors_deg = scores.without_room(Model(folder / MODEL), trials).error_deg
        scored = last["validation_loss"], _with_interval(errors_deg), float(np.median(errors_deg))
        return AblationRecord(shape.residual, shape.excitation, shape.width, int(last["step"]), *scored)

    def _scored(self, system: System, networks: Iterable["keras.Model"], plan: Plan | None = None) -> Scored:
        cells, times_ms = {}, []
        for condition in CONDITIONS:
            new = self.answers(system, condition)
            known_m = float(self._answers(system, condition, plan).errors_m.mean()) if plan else None
            cells[condition.name] = Cell(float(new.errors_m.mean()), new.is_foreign, new.accuracy(), known_m)
            times_ms.append(new.window_ms)
        distinct = {network.name: network for network in networks}.values()  # a graph may hold one at two lengths
        parameters = sum(math.prod(each.shape) for network in distinct for each in network.trainable_variables)
        return Scored(parameters, float(np.median(times_ms)), cells)

    def _answers(self, system: System, condition: Condition, known: Plan | None = None) -> Answers:
        return Answers.of(system, self._trials_of(condition, known))

    def _trials_of(self, condition: Condition, known: Plan | None = None, times: int = 1) -> list[Trial]:
        """New places either way. `known` takes the voices that this plan trains on, as the paper does."""
        key = condition.name, known and (known.clips, known.seed)
        if key not in self._trials:
            voices = known.voices(self._corpus("train")) if known else self._corpus("test")
            self._trials[key] = condition.trials(voices, times * self.windows, BENCHMARK_SPLIT)
        return self._trials[key]


def gains_db(kernel: Floats) -> list[list[int]]:
    """(taps, 4, kernels) to each kernel's gain over the microphones, under its peak; lowest mean frequency first."""
    power = (np.abs(np.fft.rfft(kernel, 1024, 0)) ** 2).sum(1)
    power = np.array([band.mean(0) for band in np.array_split(power, GAIN_POINTS)]).T + 1e-20
    order = (power @ np.arange(GAIN_POINTS) / power.sum(1)).argsort()
    return np.rint(10 * np.log10(power / power.max(1, keepdims=True)))[order].astype(int).tolist()


def _changes(run: PaperRun) -> list[str]:
    return [
        *[f"goes on from {Path(str(run.start)).name}"] * bool(run.start),
        *["quick recipe"] * run.quick,
        *["fresh data"] * (not run.plan.clips),
        *["bfloat16"] * run.bfloat16,
        *run.aids,
        *[f"{run.first_taps} taps"] * bool(run.first_taps),
        *["cardioids"] * run.plan.cardioid,
        *[f"SNRs of {' '.join(f'{each:g}' for each in run.plan.snrs_db)} dB"] * (run.plan.snrs_db != paper.SNRS_DB),
        *[f"{len(run.plan.rooms_m)} rooms"] * (len(run.plan.rooms_m) > 1),
    ]


def _with_interval(values: Floats) -> Interval:
    low, high = scores.interval(values, None)
    return float(values.mean()), float(low), float(high)
