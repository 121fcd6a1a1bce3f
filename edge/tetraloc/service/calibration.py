"""Gets calibration its model, checks its takes, and runs the fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, Floats
from tetraloc.audio.channel_check import ChannelWatch
from tetraloc.audio.channel_check.channel_state import describe
from tetraloc.audio.channel_check.delay_search import aligned, delays_in_takes
from tetraloc.errors import UserError
from tetraloc.files.labels import check_place
from tetraloc.locate.model import Model
from tetraloc.service.apart import run_apart
from tetraloc.settings import Settings
from tetraloc.survey.calibration.fit import Calibration, calibrate
from tetraloc.survey.calibration.marks import Point, Take, check_spread

SPEECH_OVER_PAUSES_DB = 5  # steady noise stays under 3
LEVEL_SAMPLES = 512
VOICE_BINS = slice(8, 64)  # 250 to 2000 Hz


def load_model(name: str | None) -> Model:
    model = Model(name)
    if not model.is_default_kind:
        raise UserError(f"The model {model.name} hears no echoes, so it cannot calibrate. Use the default model.")
    return model


def check_places(places_m: list[Point], settings: Settings) -> None:
    for place_m in places_m:
        check_place(place_m, settings)
    check_spread(places_m, settings)


def check_audio(audio: Floats, settings: Settings) -> None:
    """By level alone, because the model may not recognize speech while the channels are in the wrong order."""
    watch = ChannelWatch(settings.array.microphones_m, settings.channels)
    for start in range(0, len(audio) - HOP_SAMPLES + 1, HOP_SAMPLES):
        watch.hear(audio[start : start + HOP_SAMPLES])
        # A wrong order can pass for a delay, so that is judged once the order is known.
        if watch.fault and all(channel["state"] != "late" for channel in watch.report()):
            raise UserError(watch.fault)
    frames = audio[: len(audio) // LEVEL_SAMPLES * LEVEL_SAMPLES].reshape(-1, LEVEL_SAMPLES, audio.shape[1])
    taper = np.hanning(LEVEL_SAMPLES)
    powers = [np.mean(np.abs(np.fft.rfft(frame.T * taper)[:, VOICE_BINS]) ** 2) for frame in frames]
    pauses, speech = np.quantile(powers, [0.1, 0.9])
    if speech <= pauses * 10 ** (SPEECH_OVER_PAUSES_DB / 10):
        raise UserError("No speech was heard. Face the array, and talk aloud for the whole time.")


def calibrate_in_step(settings: Settings, takes: Sequence[Take], model: Model) -> Calibration:
    """With late channels put right, as the node will hear them. Polarity is left for the fit, which saves it."""
    late, fault = _delays(settings, settings, takes)
    try:
        calibration = calibrate(settings, _aligned(takes, late), model)
    except UserError as error:
        raise UserError(f"{error} {fault or ''}".rstrip()) from None
    fitted, assumed = calibration.after.settings, late
    if fitted.channels != settings.channels:
        late, fault = _delays(fitted, settings, takes)
    if fault:
        raise UserError(fault)
    return calibration if late == assumed else calibrate(settings, _aligned(takes, late), model)


def _delays(wired: Settings, heard: Settings, takes: Sequence[Take]) -> tuple[list[list[int]], str | None]:
    """For each take, how late its columns are if that is sure; and the fault, if it is not."""
    microphones_m = wired.array.microphones_m[[wired.channels.index(channel) for channel in heard.channels]]
    found = delays_in_takes(microphones_m, [take.audio for take in takes])
    is_unsettled = np.any([delays.unsettled for delays in found], 0)
    fault = describe(heard.channels, ["late" if unsettled else "ok" for unsettled in is_unsettled])
    return [delays.known for delays in found], fault


def _aligned(takes: Sequence[Take], late: list[list[int]]) -> list[Take]:
    return [replace(take, audio=aligned(take.audio, samples)) for take, samples in zip(takes, late, strict=True)]


def calibrate_apart(settings: Settings, takes: Sequence[Take], model: str | None) -> Calibration:
    """In a process of its own, so that a running node keeps its memory and its latency."""
    return run_apart("Calibration", _calibrate, settings, takes, model, niceness=5)


def _calibrate(settings: Settings, takes: Sequence[Take], model: str | None) -> Calibration:
    return calibrate_in_step(settings, takes, load_model(model or settings.model))
