"""Quantizes the default model."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tetraloc.geometry.array import FEWEST_MICROPHONES
from tetraloc.locate.model import Model
from tetraloc_quantize.check import Quantized, check_trials, line_trials, radius_law
from tetraloc_quantize.convert import to_int8
from tetraloc_quantize.representative import REPRESENTATIVE_WINDOWS, representative_calls
from tetraloc_train.evaluate import scores
from tetraloc_train.export.file import Export, opened
from tetraloc_train.export.graph import default_graph
from tetraloc_train.splits import TRAINING_SPLIT
from tetraloc_train.training.material import Material


def quantize_default(weights: Path, training: Material, validation: Material, windows: int) -> Quantized:
    export, trials = Export(default_graph(weights)), check_trials(validation, windows)
    with TemporaryDirectory() as folder:
        float_path = Path(folder, "float.tflite")
        float_path.write_bytes(export.float_file())
        examples = training.examples(np.random.default_rng([TRAINING_SPLIT, 2**30]), 1)
        # TensorFlow's calibrator takes one shape. What the learned layers are shown does not depend on the count.
        of_four = (example for example in examples if example.told.array.count == FEWEST_MICROPHONES)
        calls = representative_calls(float_path, islice(of_four, min(windows, REPRESENTATIVE_WINDOWS)))
        before = Model(float_path)
    converted = to_int8(export.converter(), lambda: iter(calls))
    after = opened(export.file(converted))
    floating, integer = scores.with_room(before, trials), scores.with_room(after, trials)
    laws = {"room": radius_law(integer), "free": radius_law(scores.without_room(after, trials))}
    laws["line"] = radius_law(scores.with_room(after, line_trials(validation, windows // 2)))
    return Quantized.of(export.file(converted, radius_law=laws), floating, integer)
