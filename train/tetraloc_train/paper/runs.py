"""A folder that holds one of the paper's networks: what it is, what it learned from, and its log."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tetraloc.errors import UserError
from tetraloc_train.models import build, weights
from tetraloc_train.paper.plan import Plan
from tetraloc_train.paper.recipes import History

if TYPE_CHECKING:
    import keras

NAME = "position"  # of its files
LOG = f"{NAME}.log.json"


@dataclass(frozen=True)
class PaperRun:
    folder: Path
    network: str
    first_taps: int | None
    plan: Plan
    quick: bool = False
    start: str | None = None  # the folder of the run whose weights it began with

    @classmethod
    def open(cls, folder: Path) -> "PaperRun":
        facts = weights.facts_of(folder, NAME)
        return cls(
            folder, facts["network"], facts["first_taps"], Plan.of(facts["plan"]), facts["quick"], facts["start"]
        )

    @staticmethod
    def is_in(folder: Path) -> bool:
        return weights.path_of(folder, NAME).exists()

    def check_folders(self) -> None:
        earlier = PaperRun.open(Path(self.start)) if self.start else self
        if (earlier.network, earlier.first_taps) != (self.network, self.first_taps):
            raise UserError(f"{self.start} holds another network. Repeat its --network and --first-taps.")
        if self.is_in(self.folder) and PaperRun.open(self.folder) != self:
            raise UserError(f"{self.folder} was begun with other options or data. Repeat them, or name a new folder.")

    def save(self, network: "keras.Model") -> None:
        facts = {name: value for name, value in asdict(self).items() if name != "folder"}
        weights.save(network, self.folder, NAME, **facts)

    def trained(self) -> "keras.Model":
        network = build(self.network, self.first_taps)
        weights.load(network, self.folder, NAME)
        return network

    @property
    def history(self) -> History:
        try:
            return json.loads((self.folder / LOG).read_bytes())
        except (OSError, ValueError) as error:
            raise UserError(f"{self.folder / LOG} is missing or damaged. Run its `fit` command again.") from error
