"""A folder of trained and quantized runs, and their answers in the paper's conditions."""

from pathlib import Path

from tetraloc.errors import UserError
from tetraloc.locate.model import Model
from tetraloc_train.evaluate.conditions import Condition, Trial
from tetraloc_train.models import PAPER_NETWORKS, weights
from tetraloc_train.paper import systems
from tetraloc_train.paper.published import SRP
from tetraloc_train.paper.runs import PaperRun
from tetraloc_train.paper.systems import Answers, System
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.splits import BENCHMARK_SPLIT

MODEL = "model.tflite"  # in each run's folder
CENTRE, SHIPPED, DEFAULT = "the room's centre", "shipped `paper`", "shipped `default`"


class Study:
    """A run in a folder that is named after its network is one of the paper's systems. Any other is a variant."""

    def __init__(self, folder: Path, speech: list[Path], windows: int) -> None:
        folders = sorted(folder.glob("*/"))
        self.runs = {each.name: PaperRun.open(each) for each in folders if PaperRun.is_in(each)}
        self.ablations = {each.name: each for each in folders if weights.path_of(each, "direction").exists()}
        self.networks = [name for name in PAPER_NETWORKS if name in self.runs]
        if not self.networks:
            raise UserError(f"{folder} holds no run. Make one: tetraloc-train fit {folder}/proposed --network proposed")
        self.models = {name: _model_in(folder / name) for name in (*self.runs, *self.ablations)}
        self._systems: dict[str, System] = {name: systems.network(model) for name, model in self.models.items()}
        self._systems |= {CENTRE: systems.room_centre, SRP: systems.srp_phat}
        self._systems |= {SHIPPED: systems.network(Model("paper")), DEFAULT: systems.network(Model())}
        self.compared = [CENTRE, SRP, *self.networks[::-1], SHIPPED, DEFAULT]
        self.windows = windows
        self._strangers = Corpus.load(speech, [], "test")
        self._known = self.runs[self.networks[0]].plan.voices(Corpus.load(speech, [], "train"))
        self._trials: dict[tuple[str, bool], list[Trial]] = {}
        self._answers: dict[tuple[str, str, bool], Answers] = {}

    def trials(self, condition: Condition, known: bool = False, times: int = 1) -> list[Trial]:
        """New places either way. `known` takes the words that the networks were trained on, as the paper does."""
        count, key = times * self.windows, (condition.name, known)
        if len(self._trials.get(key, ())) < count:
            self._trials[key] = condition.trials(self._known if known else self._strangers, count, BENCHMARK_SPLIT)
        return self._trials[key][:count]

    def answers(self, name: str, condition: Condition, known: bool = False) -> Answers:
        key = name, condition.name, known
        if key not in self._answers:
            self._answers[key] = Answers.of(self._systems[name], self.trials(condition, known))
        return self._answers[key]


def _model_in(folder: Path) -> Model:
    if not (folder / MODEL).exists():
        raise UserError(f"{folder} has no int8 model. Run: tetraloc-quantize {folder} --out {folder / MODEL}")
    return Model(folder / MODEL)
