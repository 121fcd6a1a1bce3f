"""Prints docs/array.md's table: the demo's recording, tracked with packets of 1 ms missing at random."""

import math

import numpy as np
import soundfile

from tetraloc.acoustics import RATE_HZ
from tetraloc.demo.take import RECORDING, SETTINGS, true_position
from tetraloc.recordings import track_audio
from tetraloc.settings import load

PACKET_SAMPLES = RATE_HZ // 1000
SHARES, SEEDS = (0, 0.003, 0.01, 0.03, 0.1), range(5)


def main() -> None:
    settings = load(SETTINGS)
    settings = settings.model_copy(update={"room": settings.room.model_copy(update={"learn": False})})
    audio = soundfile.read(RECORDING, dtype="float32")[0]
    print("| Audio lost | Mean error (m) | Within the radius |\n|---|---|---|")
    for share in SHARES:
        errors_m, radii_m = [], []
        for seed in SEEDS if share else [0]:
            arrives = np.random.default_rng(seed).random(len(audio) // PACKET_SAMPLES) >= share
            kept = np.flatnonzero(np.repeat(arrives, PACKET_SAMPLES))
            for update in track_audio(audio[kept], RATE_HZ, settings):
                truth_m = true_position(kept[min(round(update.t * RATE_HZ), len(kept)) - 1] / RATE_HZ)
                if truth_m and update.talkers:
                    error_m, radius_m = min(
                        (math.dist(each.point_m, truth_m), each.radius_m) for each in update.talkers
                    )
                    errors_m.append(error_m)
                    radii_m.append(radius_m)
        print(f"| {100 * share:g}% | {np.mean(errors_m):.2f} | {np.less_equal(errors_m, radii_m).mean():.0%} |")


if __name__ == "__main__":
    main()
