"""Quantizes one of the paper's networks."""

from dataclasses import replace

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.locate.posterior import COVERAGE
from tetraloc.locate.regression import standardised
from tetraloc_quantize.check import Quantized
from tetraloc_quantize.convert import to_int8
from tetraloc_quantize.representative import REPRESENTATIVE_WINDOWS
from tetraloc_train.evaluate import scores
from tetraloc_train.evaluate.conditions import Trial
from tetraloc_train.export.file import Export, opened
from tetraloc_train.paper.graph import position_graph
from tetraloc_train.paper.plan import ONE_IN
from tetraloc_train.paper.runs import PaperRun
from tetraloc_train.simulate import paper
from tetraloc_train.simulate.corpus import Corpus


def quantize_position(run: PaperRun, training: Corpus, validation: Corpus, windows: int) -> Quantized:
    """Checked in the network's own rooms, on other speakers, and on running speech too: that is what users play it."""
    plan = replace(run.plan, clips=0, exact=False, windows=ONE_IN * windows)
    is_validation, settings = plan.is_validation(np.arange(plan.rows)), plan.settings
    checked = np.random.default_rng(0).permutation(np.flatnonzero(is_validation))[:windows]
    shown = np.flatnonzero(~is_validation)[: min(windows, REPRESENTATIVE_WINDOWS)]
    representative = standardised(plan.draw(training, shown)[0])
    export = Export(position_graph(run))
    converted = to_int8(export.converter(), lambda: (("position", {"waveform": each[None]}) for each in representative))
    sizes_m = [settings[row % len(settings)].size_m for row in checked]
    trials = [
        Trial(window, told, told.centre_m + offset_m, offset_m)
        for told, window, offset_m in zip(map(paper.told, sizes_m), *plan.draw(validation, checked), strict=True)
    ]
    floating, integer = (
        scores.with_room(opened(file), trials) for file in (export.float_file(), export.file(converted))
    )
    radii_m = [_radius_m(integer.error_m, [each == room_m for each in sizes_m]) for room_m in plan.rooms_m]
    laws = dict.fromkeys(["free", "room"], (max(radii_m), 0, 0))
    content = export.file(converted, radius_law=laws, radii_m=radii_m, mean_error_m=round(integer.error_m.mean(), 3))
    return Quantized.of(content, floating, integer)


def _radius_m(errors_m: Floats, is_in_room: list[bool]) -> float:
    """A room that none of the windows was in takes the largest error of all."""
    return round(float(np.quantile(errors_m[is_in_room], COVERAGE) if any(is_in_room) else errors_m.max()), 3)
