"""Scores a model on rooms and speakers that it did not learn from, and sets its radius by them."""

from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from tetraloc.acoustics import WINDOW_SAMPLES
from tetraloc.locate.posterior import COVERAGE, LEAST_SPEECH
from tetraloc_train.evaluate.conditions import HOME_ROW, LINE_ROWS, Trial
from tetraloc_train.evaluate.scores import Scores
from tetraloc_train.splits import TUNING_SPLIT
from tetraloc_train.training.material import Material

EXPONENTS = np.array(list(product(np.linspace(0.6, 1.4, 17), np.linspace(0, 1, 21))))


@dataclass(frozen=True)
class Quantized:
    content: bytes
    errors: dict[str, tuple[float, float]]  # each figure's name, with its value in float and in int8

    @classmethod
    def of(cls, content: bytes, floating: Scores, integer: Scores) -> "Quantized":
        errors = {
            "mean error, m": (float(floating.error_m.mean()), float(integer.error_m.mean())),
            "mean direction error, degrees": (float(floating.error_deg.mean()), float(integer.error_deg.mean())),
        }
        return cls(content, errors)


def check_trials(material: Material, count: int) -> list[Trial]:
    """Half are homes. Half are of one talker in any room or array of the training's range, or in the user's takes."""
    varied = (
        Trial(e.waveform[-WINDOW_SAMPLES:], e.told, e.told.centre_m + e.talkers_m[0], e.talkers_m[0])
        for e in material.examples(np.random.default_rng([TUNING_SPLIT, 1]), 2)
        if e.spoke[0] and not e.spoke[1:].any() and not e.told.array.is_line
    )
    return [*HOME_ROW.trials(material.corpus, count // 2, TUNING_SPLIT), *islice(varied, count - count // 2)]


def line_trials(material: Material, count: int) -> list[Trial]:
    """A line's answers err in ways of their own, so they get their own radius."""
    return [
        trial for row in LINE_ROWS for trial in row.trials(material.corpus, -(-count // len(LINE_ROWS)), TUNING_SPLIT)
    ]


def radius_law(scores: Scores) -> tuple[float, ...]:
    """What makes `scale * radius ** power / speech ** doubt` hold COVERAGE of the errors, small or large."""
    terms = np.log([scores.radius_m, 1 / scores.speech.clip(LEAST_SPEECH)])
    excess = np.log(scores.error_m + 1e-6) - EXPONENTS @ terms
    offsets = np.quantile(excess, COVERAGE, axis=1, keepdims=True)
    best = np.maximum(COVERAGE * (excess - offsets), (COVERAGE - 1) * (excess - offsets)).mean(1).argmin()
    return tuple(np.round([np.exp(offsets[best, 0]), *EXPONENTS[best]], 3).tolist())
