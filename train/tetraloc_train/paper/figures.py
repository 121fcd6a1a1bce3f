"""The paper's Figures 9 to 12, and what the networks learned."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tetraloc.acoustics import RATE_HZ
from tetraloc_train.evaluate.conditions import Condition
from tetraloc_train.paper.published import NOISE, REAL_ACCURACY, REAL_ROOMS, REVERBERATION, ROOMS, SRP
from tetraloc_train.paper.study import DEFAULT, SHIPPED, Study

DPI = 70


def accuracy(study: Study, path: Path) -> None:
    """Figures 9 to 11. The paper's curves are its tables' errors at our distances."""
    figure = Figure((14, 4.2), layout="constrained")
    for axes, experiment in zip(figure.subplots(1, 3, sharey=True), (REVERBERATION, NOISE, ROOMS), strict=True):
        for name in study.compared[1:]:
            answers = [study.answers(name, condition) for condition in experiment.columns.values()]
            (line,) = axes.plot(list(experiment.columns), [each.accuracy() for each in answers], "o-", label=name)
            if theirs_m := experiment.errors_m.get(name):
                theirs = [each.accuracy(error_m) for each, error_m in zip(answers, theirs_m, strict=True)]
                axes.plot(theirs, "--", color=line.get_color())
        axes.set(xlabel=experiment.varied, ylabel="ACC, %; dashed: the paper")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=DPI)


def rates_of_change(study: Study, path: Path) -> None:
    """Figure 12: from the semi-anechoic chamber to the meeting room."""
    names, figure = study.compared[1:], Figure((12, 3.8), layout="constrained")
    pairs = [[study.answers(name, condition) for condition in REAL_ROOMS.columns.values()] for name in names]
    panels = {
        "error": ([[each.errors_m.mean() for each in pair] for pair in pairs], REAL_ROOMS.errors_m),
        "ACC": ([[each.accuracy() for each in pair] for pair in pairs], REAL_ACCURACY),
    }
    for axes, (quantity, (ours, theirs)) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        published = [theirs.get(name, (np.nan, np.nan)) for name in names]  # type: ignore[attr-defined]
        for shift, label, values in ((-0.2, "here", ours), (0.2, "the paper", published)):
            before, after = np.transpose(values)
            axes.barh(np.arange(len(names)) + shift, 100 * (after - before) / np.abs(before), 0.4, label=label)
        axes.set(yticks=range(len(names)), yticklabels=names, xlabel=f"change in {quantity}, %")
        axes.set_xlim(-100, 150)  # an ACC near 0 changes by any amount
        axes.legend()
    figure.savefig(path, dpi=DPI)


def curves(study: Study, path: Path) -> None:
    figure = Figure((12, 4), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2, sharey=True), ("error_m", "validation_error_m"), strict=True):
        for name, run in study.runs.items():
            minutes, errors_m = np.transpose([(row["minutes"], row[key]) for row in run.history])
            axes.plot(minutes, errors_m, "-" if name in study.networks else "--", label=name)
        axes.set(xlabel="core-minutes", title="training" if key == "error_m" else "validation", ylim=(0, 1.6))
    figure.supylabel("mean error, m")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(path, dpi=DPI)


def filters(study: Study, path: Path) -> None:
    """The first layer's gain, summed over the microphones; the kernels in order of their mean frequency."""
    runs = {name: run for name, run in study.runs.items() if name in ("proposed", "baseline") or run.first_taps}
    runs = runs or study.runs
    figure = Figure((4 * len(runs) + 1, 3.4), layout="constrained")
    for axes, (name, run) in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs.items(), strict=True):
        kernel = run.trained().get_layer("frequency").get_weights()[0]
        power = (np.abs(np.fft.rfft(kernel, 1024, 0)) ** 2).sum(1).T
        order = (power @ np.arange(power.shape[1]) / power.sum(1)).argsort()
        gain_db = 10 * np.log10(power / power.max(1, keepdims=True))[order]
        image = axes.imshow(gain_db, vmin=-20, aspect="auto", origin="lower", extent=(0, RATE_HZ / 2000, 0, len(order)))
        axes.set(title=f"{name}, {len(kernel)} taps", xlabel="kHz", ylabel="kernel")
    figure.colorbar(image, label="dB")
    figure.savefig(path, dpi=DPI)


def scatter(study: Study, condition: Condition, path: Path) -> None:
    """True positions, each joined to its answer."""
    names, figure = [SRP, study.networks[0], SHIPPED, DEFAULT], Figure((14, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), subplot_kw={"projection": "3d"}), names, strict=True):
        answers = study.answers(name, condition)
        for true_m, found_m in zip(answers.true_m[:40], answers.found_m, strict=False):
            axes.plot(*np.transpose([true_m, found_m]), color="0.6", linewidth=0.8)
        axes.scatter(*answers.true_m[:40].T, marker="o", label="true")
        axes.scatter(*answers.found_m[:40].T, marker="x", label="found")
        axes.set(title=name, xlabel="x, m", aspect="equal")
        axes.locator_params(nbins=3)
    axes.legend()
    figure.savefig(path, dpi=DPI)
