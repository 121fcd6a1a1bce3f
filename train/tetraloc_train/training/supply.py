"""Batches for each round of training, made while the round before is learned. Dear ones may be shown again."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from itertools import chain

from tetraloc_train.training.averaged import Batch, Schedule

APART_STEPS = 600  # between two showings. Any sooner, and a network learns a batch by heart


class Supply:
    """A round's batches depend on its first step alone, so a resumed run sees what an unbroken one does."""

    def __init__(
        self, make: Callable[[int, int], list[Batch]], schedule: Schedule, maker: Executor, showings: int = 1
    ) -> None:
        """`make` takes a seed and a number of batches."""
        self._make, self._showings, self._schedule, self._maker = make, showings, schedule, maker
        self._lots: dict[tuple[int, int], Future[list[Batch]]] = {}

    def __call__(self, first: int, count: int) -> list[Batch]:
        self._lots = {key: lot for key, lot in self._lots.items() if key[0] >= first}
        lots = self._order(first, count)
        if left := self._schedule.steps - first - count:
            self._order(first + count, min(self._schedule.round_steps, left))
        return list(chain.from_iterable(zip(*(lot.result() for lot in lots), strict=True)))[:count]

    def _order(self, first: int, count: int) -> list[Future[list[Batch]]]:
        keys = [(first + turn * APART_STEPS, math.ceil(count / self._showings)) for turn in range(self._showings)]
        self._lots |= {key: self._maker.submit(self._make, *key) for key in keys if key not in self._lots}
        return [self._lots[key] for key in keys]
