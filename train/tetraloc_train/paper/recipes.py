"""How one of the paper's networks is trained, and for how long."""

from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

PLATEAU_EPOCHS, PATIENCE_EPOCHS = 5, 10
COOL_DOWN_SHARE = 0.6
History = list[dict[str, float]]


@dataclass(frozen=True)
class Recipe:
    """The paper's. It names no callbacks, so ours are the usual ones: keep the best weights, halve the rate on a
    plateau, stop early and log."""

    learning_rate: float = 1e-3
    batch: int = 16
    epochs: int = 200
    minutes: float | None = None  # of CPU, over all workers; the run ends at whichever limit comes first
    quick: bool = False  # ours instead: Muon, the distance itself as the loss, and a rate that cools down to the end

    def rate(self, history: History, progress: float) -> float:
        if self.quick:
            return self.learning_rate * min(1, (1 - progress) / COOL_DOWN_SHARE + 0.01)
        halvings = sum(stale > 0 and stale % PLATEAU_EPOCHS == 0 for stale in _epochs_since_best(history))
        return self.learning_rate / 2**halvings

    def has_stalled(self, history: History) -> bool:
        return not self.quick and PATIENCE_EPOCHS in _epochs_since_best(history)


def _epochs_since_best(history: History) -> list[int]:
    """At the end of each finished epoch. Derived from the log, so that the callbacks resume with it."""
    finished = [row for row in history if row["epoch"] <= int(history[-1]["epoch"])]
    epochs = groupby(finished, lambda row: -(-row["epoch"] // 1))
    losses = [fmean(row["validation_loss"] for row in rows) for _, rows in epochs]
    return [index - losses.index(min(losses[: index + 1])) for index in range(len(losses))]
