"""The benchmark's real rooms. Each folder holds 16 kHz files and a labels.csv of positions from the array's centre."""

from pathlib import Path

import numpy as np
import soundfile

from tetraloc.acoustics import WINDOW_SAMPLES
from tetraloc.audio.files import read_blocks
from tetraloc.geometry import Geometry
from tetraloc.settings import Settings
from tetraloc_train.evaluate.conditions import Trial
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.windows import active_speech, heard
from tetraloc_train.splits import BENCHMARK_SPLIT
from tetraloc_train.takes import read_takes

R3VIVAL = Geometry(
    np.array([[0.048, 0, 0], [-0.048, 0, 0], [0, -0.03394, 0.03394], [0, 0.03394, 0.03394]]),
    np.array([3.5, 2.75, 1.33]),
    np.array([9.7, 5.5, 2.76]),
)
RESPEAKER = Geometry(0.02285 * np.array([[1.0, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]))
MEASURED_SNR_DB = 30


def measured_trials(folder: Path, corpus: Corpus, count: int) -> list[Trial]:
    """R3VIVAL's responses, each in turn convolved with speech, until there are at least `count` windows."""
    takes, trials = read_takes(folder / "labels.csv"), []
    for index, take in enumerate(takes * -(-count // len(takes))):
        rng = np.random.default_rng([BENCHMARK_SPLIT, 3, index])
        response = soundfile.read(take.path, dtype="float32")[0].T[:4]
        window = heard(rng, active_speech(rng, corpus, response.shape[1]), response, MEASURED_SNR_DB)
        trials.append(Trial(window, R3VIVAL, R3VIVAL.centre_m + take.position_m, take.position_m, str(take.position_m)))
    return trials


def recorded_trials(folder: Path) -> list[Trial]:
    """Every window of the ReSpeaker recordings, pauses included."""
    return [
        Trial(window, RESPEAKER, take.position_m, take.position_m, take.path.name)
        for take in read_takes(folder / "labels.csv")
        for window in read_blocks(take.path, Settings(), WINDOW_SAMPLES)
        if len(window) == WINDOW_SAMPLES
    ]
