"""The representative dataset: every call that localizers make of the float model, over many rooms and noises."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, Floats
from tetraloc.locate.layout import CONTEXT_SAMPLES, HOPS
from tetraloc.locate.model import Model
from tetraloc.locate.two_stage import TwoStage
from tetraloc_quantize.convert import Call
from tetraloc_train.simulate.examples import Example

REPRESENTATIVE_WINDOWS = 200


class _Eavesdropper(Model):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.calls: list[Call] = []

    def __call__(self, signature: str, **inputs: Floats) -> dict[str, Floats]:
        self.calls.append((signature, {name: np.array(array, np.float32)[None] for name, array in inputs.items()}))
        return super().__call__(signature, **inputs)


def representative_calls(float_model: Path, examples: Iterable[Example]) -> list[Call]:
    model = _Eavesdropper(float_model)
    for example in examples:
        stages = TwoStage(model, example.told)
        for start in range(0, HOPS * HOP_SAMPLES, HOP_SAMPLES):  # as a stream does
            stages.finder.frames(example.waveform[start:][: CONTEXT_SAMPLES + HOP_SAMPLES])
        for peak in stages.peaks(example.waveform):
            stages.range(example.waveform, peak)
    return model.calls
