"""Runs the benchmark and writes the results page."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from tetraloc.locate.model import Model
from tetraloc_train.evaluate import calibration, evenings, figures, gatherings, markdown, real, tracking
from tetraloc_train.evaluate.conditions import AWKWARD_ROWS, HOME_ROW, LINE_ROWS, PAPER_ROWS, Condition, Trial
from tetraloc_train.evaluate.rows import Contest, Row
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.splits import BENCHMARK_SPLIT

HOME_WINDOWS = 3  # times the usual number: the homes are split by mount and by radius
PAGE = Path(__file__).with_name("page.md")


@dataclass(frozen=True)
class Benchmark:
    model: Model
    corpus: Corpus  # the test part
    windows: int = 200
    measured: Path | None = None
    recorded: Path | None = None
    cache: Path | None = None

    def contest(self, name: str, draw: Callable[[], list[Trial]]) -> Contest:
        return Contest.prepare(draw, f"{name} {self.windows} {self.corpus.fingerprint}", self.cache)

    def simulated(self, condition: Condition) -> Contest:
        count = self.windows * (HOME_WINDOWS if condition is HOME_ROW else 1)
        return self.contest(condition.name, partial(condition.trials, self.corpus, count, BENCHMARK_SPLIT))

    def rows(self, conditions: Sequence[Condition]) -> Iterator[Row]:
        for each in track(conditions, "single windows", console=Console(stderr=True)):
            yield Row.score(each.name, self.simulated(each), self.model, target_m=each.target_m, paper_m=each.paper_m)

    def measured_rows(self) -> list[Row]:
        if not self.measured:
            return []
        contest = self.contest(
            str(self.measured), partial(real.measured_trials, self.measured, self.corpus, self.windows)
        )
        row = Row.score("Measured room (R3VIVAL)", contest, self.model, target_m=0.08, finest_deg=2.5)
        return [replace(row, clusters=[trial.group for trial in contest.trials])]

    def recorded_table(self) -> str:
        if not self.recorded:
            return "Not run: it needs `--recorded`."
        contest = self.contest(str(self.recorded), partial(real.recorded_trials, self.recorded))
        return markdown.recorded(Row.score("ReSpeaker", contest, self.model))

    def write(self, page: Path, streams: bool) -> None:
        """The figures go in `images` beside the page. `streams` adds tracking, the survey, seats and calibration."""
        images = page.parent / "images"
        images.mkdir(parents=True, exist_ok=True)
        *paper, homes = self.rows([*PAPER_ROWS, HOME_ROW])
        lived_in = [homes, *self.measured_rows(), *self.rows(AWKWARD_ROWS)]
        drawn = [paper[1], paper[12], homes]
        figures.error_maps(drawn, images / "error-maps.png")
        figures.error_by_distance(drawn, images / "error-by-distance.png")
        text = PAGE.read_text(encoding="utf-8").format(
            model=self.model.name,
            checksum=f"{self.model.description['graph_crc32']:08x}",
            paper=markdown.positions(paper),
            lived_in=markdown.positions(lived_in),
            directions=markdown.directions(paper + lived_in),
            line_azimuths_deg=[markdown.mean_azimuth_error_deg(row) for row in lived_in[-len(LINE_ROWS) :]],
            unanswered=1 - paper[10].ours.answered.mean(),
            recorded=self.recorded_table(),
            radii=markdown.radii(lived_in),
            parts=markdown.parts(paper + lived_in),
            mounts=markdown.mounts(homes),
        )
        if streams:
            text += "\n" + tracking.section(self.model, self.corpus, max(2, self.windows // 2))
            text += "\n" + evenings.section(self.model, self.corpus, max(1, self.windows // 16), self.measured)
            text += "\n" + gatherings.section(self.model, self.corpus, max(1, self.windows // 25), self.measured)
            text += "\n" + calibration.section(self.corpus, self.model, max(2, self.windows // 4))
        page.write_text(text, encoding="utf-8")
