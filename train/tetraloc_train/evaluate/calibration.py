"""Calibration in simulated homes: from a miswired array with a wrong heading and height, back to the true settings."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tetraloc.acoustics import CHANNELS, RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.calibrate.fit import calibrate, heard_under
from tetraloc.calibrate.takes import TAKE_S, Take, check_audio, suggested_places
from tetraloc.errors import UserError
from tetraloc.geometry import angle_deg, unit
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import Settings
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import Scene, Source
from tetraloc_train.simulate.windows import active_speech, heard
from tetraloc_train.splits import BENCHMARK_SPLIT

ROW_SEED = 7
TALKERS = 20  # who test each home's settings, anywhere and facing any way
HEIGHT_OFF_M = 0.1
MOUTH_OFF_M = 0.04  # from its mark, along each axis
SNR_DB = (10, 35)
WIRED_RIGHT_DEG = 15
ROWS = {
    "wrong": "before calibration",
    "calibrated": "after calibration",
    "measured": "true settings, taken with a tape as in the other rows of homes",
    "exact": "true settings, exact",
}


@dataclass(frozen=True)
class Outcome:
    errors_m: dict[str, float]  # the mean over the talkers, for each of ROWS
    saved: bool
    wired_right: bool
    heading_off_deg: float
    height_off_m: float
    ceiling_off_m: float


def section(corpus: Corpus, model: str | Model | None = None, count: int = 50, split: int = BENCHMARK_SPLIT) -> str:
    """The Markdown for the results page, from `count` homes."""
    model = model if isinstance(model, Model) else Model(model)
    outcomes = [one_home(np.random.default_rng([split, ROW_SEED, index]), corpus, model) for index in range(count)]
    errors_m = {row: np.array([outcome.errors_m[row] for outcome in outcomes]) for row in ROWS}
    resampled = np.random.default_rng(0).integers(count, size=(2000, count))
    lines = []
    for row, title in ROWS.items():
        ratios = errors_m["calibrated"][resampled].mean(1) / errors_m[row][resampled].mean(1) - 1
        low, high = np.quantile(ratios, [0.025, 0.975])
        change = f"{errors_m['calibrated'].mean() / errors_m[row].mean() - 1:+.0%} ({low:+.0%} to {high:+.0%})"
        lines.append([title, f"{errors_m[row].mean():.3f}", change if row in ("measured", "exact") else ""])
    heading_deg, height_m, ceiling_m = np.median(
        [(outcome.heading_off_deg, outcome.height_off_m, outcome.ceiling_off_m) for outcome in outcomes], axis=0
    )
    saved, wired_right = np.sum([(outcome.saved, outcome.wired_right) for outcome in outcomes], axis=0)
    return f"""## Calibration

{count} simulated homes. Each starts with the tetrahedron's channels in a random order and polarity, a random heading,
and a height that is {HEIGHT_OFF_M * 100:.0f} cm off. A talker faces the array from each of the four suggested marks
for {TAKE_S:g} s, at {SNR_DB[0]} to {SNR_DB[1]} dB SNR, missing the mark by {MOUTH_OFF_M * 100:.0f} cm along each axis
(standard deviation). The error is then measured on {TALKERS} other talkers in each home, one window each. The target
is at most 10% over the error under true settings.

{table(["settings", "mean error (m)", "calibrated against these (95% interval)"], lines)}

Calibration was saved in {saved} homes, and order and polarity were right in {wired_right}. In the median, the heading
ended {heading_deg:.1f} degrees off, the array's height {height_m * 100:.1f} cm
and the ceiling {ceiling_m * 100:.1f} cm.
"""


def one_home(rng: Generator, corpus: Corpus, model: Model) -> Outcome:
    scene = homes.home_scene(rng)
    told = scene.told
    assert told.room_m is not None
    order, signs = rng.permutation(CHANNELS), rng.choice([-1, 1], CHANNELS).astype(np.float32)
    higher = rng.random() < 0.5 and scene.centre_m[2] + HEIGHT_OFF_M < told.room_m[2]
    centre_m = np.array([*told.centre_m[:2], scene.centre_m[2] + (HEIGHT_OFF_M if higher else -HEIGHT_OFF_M)])
    wrong = _settings(told.microphones_m, centre_m, told.room_m, yaw_deg=rng.uniform(0, 360))

    takes = [_take(rng, corpus, scene, np.array(mark_m), order, signs) for mark_m in suggested_places(wrong.geometry())]
    try:
        for take in takes:
            check_audio(take.audio, wrong)
        calibration = calibrate(wrong, takes, model)
        found = calibration.after.settings if calibration.improved else wrong
    except UserError:  # the user would try again; here the home keeps its wrong settings
        found = wrong

    sources = [homes.talker(rng, scene) for _ in range(TALKERS)]
    windows = [
        heard(rng, active_speech(rng, corpus, WINDOW_SAMPLES), scene.response(rng, source, WINDOW_SAMPLES), snr_db)
        for source, snr_db in zip(sources, rng.uniform(*SNR_DB, TALKERS), strict=True)
    ]
    miswired = [window[:, order] * signs for window in windows]
    cases = {
        "wrong": (wrong, miswired),
        "calibrated": (found, [heard_under(found, wrong, window) for window in miswired]),
        "measured": (_settings(told.microphones_m, told.centre_m, told.room_m), windows),
        "exact": (_settings(told.microphones_m @ scene.twist.T, scene.centre_m, scene.room.size_m), windows),
    }
    geometry = found.geometry()
    assert geometry.room_m is not None
    real_m = scene.microphones_m[order[list(found.channels)]]
    polarity = signs * [-1 if channel in found.audio.invert else 1 for channel in range(CHANNELS)]
    heading = (real_m @ [1, 1j, 0]) @ (geometry.microphones_m @ [1, -1j, 0])
    return Outcome(
        {row: _mean_error_m(*case, sources, model) for row, case in cases.items()},
        found is not wrong,
        bool(angle_deg(geometry.microphones_m, real_m).max() < WIRED_RIGHT_DEG and len(set(polarity)) == 1),
        abs(float(np.angle(heading, deg=True))),
        abs(geometry.centre_m[2] - scene.centre_m[2]),
        abs(geometry.room_m[2] - scene.room.size_m[2]),
    )


def _settings(microphones_m: Floats, centre_m: Floats, room_m: Floats, yaw_deg: float = 0) -> Settings:
    array = {"microphones": microphones_m.tolist(), "position": centre_m.tolist(), "rotation": [yaw_deg, 0, 0]}
    return Settings.model_validate({"array": array, "room": {"size": room_m.tolist()}})


def _take(rng: Generator, corpus: Corpus, scene: Scene, mark_m: Floats, order: np.ndarray, signs: Floats) -> Take:
    mouth_m, samples = mark_m + rng.normal(0, MOUTH_OFF_M, 3), round(TAKE_S * RATE_HZ)
    response = scene.response(rng, Source(mouth_m, unit((scene.centre_m - mouth_m) * [1, 1, 0])), WINDOW_SAMPLES)
    wet = convolve(sounds.running_speech(rng, corpus, WINDOW_SAMPLES + samples), response)
    noisy = wet / wet.std() + sounds.steady_noise(rng, samples) * 10 ** (-rng.uniform(*SNR_DB) / 20)
    return Take(mark_m, (0.02 * noisy[:, order] * signs).astype(np.float32))


def _mean_error_m(settings: Settings, windows: list[Floats], sources: list[Source], model: Model) -> float:
    positions = map(Localizer(settings.geometry(), model).estimate, windows)
    misses_m = [p.point_m - source.position_m for p, source in zip(positions, sources, strict=True)]
    return float(np.linalg.norm(misses_m, axis=1).mean())
