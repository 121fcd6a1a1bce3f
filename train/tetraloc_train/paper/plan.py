"""Which of the paper's conditions to simulate, and how many windows of each."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from pyroomacoustics import inverse_sabine

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc_train.simulate import paper
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paper import Setting
from tetraloc_train.simulate.rooms import MOST_ABSORPTION, sabine_absorption
from tetraloc_train.simulate.windows import active_speech, word_onset
from tetraloc_train.splits import TRAINING_SPLIT, TUNING_SPLIT

SIDES_M, LONGEST_RT60_S, SNR_RANGE_DB = (1, 50), 2, (-20, 120)
HIGHEST_ORDER = 250  # 20 million image sources; the paper's conditions need up to 218
ONE_IN = 5  # windows is for validation
RUNNING_SHARE = 0.4


@dataclass(frozen=True)
class Plan:
    rooms_m: tuple[tuple[float, ...], ...] = paper.ROOMS_M
    rt60s_s: tuple[float, ...] = paper.RT60S_S
    snrs_db: tuple[float, ...] = paper.SNRS_DB
    windows: int = 10_000  # in each condition
    clips: int = 80  # the words that all windows are made of; 0 is every word, and running speech too
    exact: bool = False
    cardioid: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for size_m, rt60_s in product(self.rooms_m, self.rt60s_s):
            room = " x ".join(f"{side_m:g}" for side_m in size_m)
            if len(size_m) != 3 or not all(SIDES_M[0] <= side_m <= SIDES_M[1] for side_m in size_m):
                raise UserError(f"{room} is no room. Give three sides of {SIDES_M[0]} to {SIDES_M[1]} m, as 5x2x2.")
            shortest_s = np.ceil(sabine_absorption(np.array(size_m), MOST_ABSORPTION) * 100) / 100
            if not shortest_s <= rt60_s <= LONGEST_RT60_S:
                raise UserError(f"A {room} m room takes an RT60 of {shortest_s} to {LONGEST_RT60_S} s, not {rt60_s}.")
            if self.exact and inverse_sabine(rt60_s, size_m)[1] > HIGHEST_ORDER:
                raise UserError(f"{rt60_s} s in a {room} m room has too many image sources. Leave --exact out.")
        if not all(SNR_RANGE_DB[0] <= snr_db <= SNR_RANGE_DB[1] for snr_db in self.snrs_db):
            raise UserError(f"Give each SNR as {SNR_RANGE_DB[0]} to {SNR_RANGE_DB[1]} dB.")

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Plan":
        """From what JSON made of one."""

        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})

    @property
    def settings(self) -> list[Setting]:
        order = None if self.exact else paper.FAST_ORDER
        conditions = product(self.rooms_m, self.rt60s_s, self.snrs_db)
        return [Setting(*condition, order=order, cardioid=self.cardioid) for condition in conditions]

    @property
    def rows(self) -> int:
        return len(self.settings) * self.windows

    def is_validation(self, rows: np.ndarray) -> np.ndarray:
        """The conditions take turns, so any stretch of rows is an even sample of them."""
        return rows // len(self.settings) % ONE_IN == ONE_IN - 1

    def voices(self, corpus: Corpus) -> Corpus:
        if not self.clips:
            return corpus
        chosen = np.random.default_rng([TRAINING_SPLIT, self.seed]).permutation(len(corpus.words))[: self.clips]
        words = [corpus.words[index] for index in chosen]
        return Corpus(words, words, [])

    def draw(self, voices: Corpus, rows: np.ndarray) -> tuple[Floats, Floats]:
        """Those rows' windows and labels. Each row has its own seed."""
        settings, drawn = self.settings, []
        for row, is_validation in zip(rows.tolist(), self.is_validation(rows), strict=True):
            rng = np.random.default_rng([TUNING_SPLIT if is_validation else TRAINING_SPLIT, self.seed, 1, row])
            voice = active_speech if not self.clips and rng.random() < RUNNING_SHARE else word_onset
            drawn.append(settings[row % len(settings)].draw(rng, voices, voice))
        windows, labels_m = zip(*drawn, strict=True)
        return np.array(windows, np.float32), np.array(labels_m, np.float32)
