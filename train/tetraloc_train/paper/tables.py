"""The paper's tables from the records of runs, and the page that holds them."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import track

from tetraloc.locate.model import SHIPPED as SHIPPED_MODELS
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.models import PAPER_NETWORKS
from tetraloc_train.paper import figures, records
from tetraloc_train.paper.dequantize import stored_layers
from tetraloc_train.paper.published import EXPERIMENTS, NOISE, REAL_ACCURACY, REAL_ROOMS, SIZES, SRP, Experiment
from tetraloc_train.paper.records import AblationRecord, Interval, RunRecord, Scored
from tetraloc_train.paper.study import CENTRE, DEFAULT, SHIPPED, Study, gains_db

PAGE = Path(__file__).with_name("page.md")
EASIEST = NOISE.columns["50"]


def write_page(study: Study, folders: list[Path], page: Path) -> None:
    """Records the runs in `folders` beside the page, and makes it of every record there. Figures go in `images`."""
    kept, images = page.parent / records.FOLDER, page.parent / "images"
    records.read_records(kept)  # a damaged one is refused before the slow part
    for folder in track(folders, "runs", console=Console(stderr=True)):
        records.write_record(kept, folder.name, study.record(folder))
    recorded = records.read_records(kept)
    runs = {name: run for name in (*PAPER_NETWORKS, *recorded) if isinstance(run := recorded.get(name), RunRecord)}
    ablations = [each for each in recorded.values() if isinstance(each, AblationRecord)]
    systems = {name: study.reference(name) for name in (CENTRE, SRP)}
    systems |= {name: run.scored for name, run in reversed(runs.items()) if run.scored}
    systems |= {name: study.reference(name) for name in (SHIPPED, DEFAULT)}
    networks = {name: run.network for name, run in runs.items()} | {SHIPPED: "proposed"}
    parts = {name: errors(systems, networks, experiment) for name, experiment in EXPERIMENTS.items()}
    parts |= {"sizes": sizes(systems), "accuracy": accuracy(systems), "runs": training(runs)}
    parts |= {"ablation": ablation(ablations)}
    images.mkdir(parents=True, exist_ok=True)
    shipped_gains_db = gains_db(stored_layers(SHIPPED_MODELS / "paper.tflite")[0][0][0])
    figures.accuracy(study, systems, images / "paper-accuracy.png")
    figures.rates_of_change(systems, images / "paper-change.png")
    figures.curves(runs, images / "paper-curves.png")
    gains = {SHIPPED: shipped_gains_db} | {name: run.gains_db for name, run in runs.items() if run.gains_db}
    figures.filters(gains, images / "paper-filters.png")
    figures.scatter(study, EASIEST, images / "paper-positions.png")
    page.write_text(PAGE.read_text(encoding="utf-8").format(windows=study.windows, **parts), encoding="utf-8")


def errors(systems: dict[str, Scored], networks: dict[str, str], experiment: Experiment) -> str:
    """Tables 7 to 11. Each system stands beside the paper's figure for its network."""

    def cells(name: str) -> Iterator[str]:
        theirs_m = experiment.errors_m.get(networks.get(name, name))
        for index, condition in enumerate(experiment.columns.values()):
            cell = systems[name].cells[condition.name]
            text = f"**{cell.error_m:.2f}**{'†' * cell.is_foreign}"
            if cell.known_m is not None:
                text += f" / {cell.known_m:.2f}"
            yield f"{text} ({theirs_m[index]:.2f})" if theirs_m else text

    return table([experiment.varied, *experiment.columns], ([name, *cells(name)] for name in systems))


def accuracy(systems: dict[str, Scored]) -> str:
    def cells(name: str) -> Iterator[str]:
        for index, condition in enumerate(REAL_ROOMS.columns.values()):
            text = f"**{systems[name].cells[condition.name].accuracy:z.0f}**"
            yield f"{text} ({REAL_ACCURACY[name][index]})" if name in REAL_ACCURACY else text

    return table(["ACC, %", *REAL_ROOMS.columns], ([name, *cells(name)] for name in systems))


def sizes(systems: dict[str, Scored]) -> str:
    """Table 6."""

    def cells(name: str) -> list[object]:
        their_millions, their_ms = SIZES.get(name, ("", ""))
        return [name, f"{systems[name].parameters:,}", their_millions, f"{systems[name].window_ms:.1f}", their_ms]

    header = ["system", "trainable parameters", "the paper's, millions", "ms a window", "the paper's"]
    return table(header, (cells(name) for name in systems if name != CENTRE))


def training(runs: dict[str, RunRecord]) -> str:
    def cells(name: str, run: RunRecord) -> list[object]:
        budget = f"{run.minutes:.0f}", f"{run.steps:,}"
        return [name, run.network, ", ".join(run.changes), *budget, run.windows, _with_interval(run.error_m, 2)]

    header = ["run", "network", "changes", "core-minutes", "steps", "test windows a condition", "mean error, m"]
    return table(header, (cells(*each) for each in runs.items()))


def ablation(runs: list[AblationRecord]) -> str:
    def cells(run: AblationRecord) -> list[object]:
        parts = ["yes" if part else "no" for part in (run.residual, run.excitation)]
        scored = [f"{run.validation_loss:.2f}", _with_interval(run.error_deg, 1), f"{run.median_deg:.1f}"]
        return [*parts, run.width, run.steps, *scored]

    header = ["RC", "SE", "width", "steps", "validation loss", "mean error in homes, degrees", "median"]
    return table(header, map(cells, runs)) if runs else "No run of the default network has been recorded."


def _with_interval(interval: Interval, digits: int) -> str:
    return "**{}** ({} to {})".format(*(f"{value:.{digits}f}" for value in interval))
