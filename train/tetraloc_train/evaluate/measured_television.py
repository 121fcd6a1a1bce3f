"""A television in the measured room: one of R3VIVAL's responses, which came from a real loudspeaker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from tetraloc.acoustics import RATE_HZ
from tetraloc_train.evaluate.real import MEASURED_SNR_DB, R3VIVAL, positions_in
from tetraloc_train.simulate import sounds
from tetraloc_train.simulate.conversations import Recording
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.gatherings import LEARNING_S, Gathering, Spell, programmes
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.splits import BENCHMARK_SPLIT

VISIT_S, GAP_S = 12, 4


def evenings(folder: Path, corpus: Corpus, count: int) -> Iterator[Gathering]:
    """Programmes from one place. Then it again, another place, and it with the panels set otherwise."""
    takes, rng = positions_in(folder), np.random.default_rng([BENCHMARK_SPLIT, 5])
    for index in rng.permutation(len(takes))[:count]:
        own = takes[index]
        panels = [take for take in takes if take is not own and (take[1] == own[1]).all()] or [own]
        elsewhere = [take for take in takes if (take[1] != own[1]).any()]
        plan = [("learning", own, *times) for times in programmes(rng, 0.5, LEARNING_S)]
        visits = {"television": [own], "elsewhere": elsewhere, "panels": panels}
        for step, (label, choices) in enumerate(visits.items()):
            plan.append(
                (label, choices[rng.integers(len(choices))], LEARNING_S + GAP_S + step * (VISIT_S + GAP_S), VISIT_S)
            )
        wet = np.zeros((round((plan[-1][2] + VISIT_S + GAP_S) * RATE_HZ), R3VIVAL.array.count), np.float32)
        for _, (path, _), start_s, seconds in plan:
            response = soundfile.read(path, dtype="float32")[0].T[: R3VIVAL.array.count]
            dry = sounds.running_speech(rng, corpus, round(seconds * RATE_HZ))
            sound = convolve(np.pad(dry, response.shape[1]), response)
            wet[round(start_s * RATE_HZ) :][: len(sound)] += sound
        noise = sounds.steady_noise(rng, *wet.shape) * 10 ** (-MEASURED_SNR_DB / 20)
        recording = Recording(R3VIVAL, R3VIVAL.centre_m, 0.02 * (wet / wet.std() + noise))
        spells = (Spell(label, at_s, at_s + seconds, R3VIVAL.centre_m + take[1]) for label, take, at_s, seconds in plan)
        yield Gathering((recording,), tuple(spells))
