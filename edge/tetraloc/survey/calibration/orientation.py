"""The channel order, polarity and rotation under which the takes point at their marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tetraloc.acoustics import WINDOW_SAMPLES, Floats
from tetraloc.geometry import Geometry, rotation_matrix, unit
from tetraloc.locate.evidence import Peak
from tetraloc.locate.localizer import Localizer, span_of
from tetraloc.locate.two_stage import TwoStage
from tetraloc.settings import Settings
from tetraloc.survey.calibration.marks import Marks
from tetraloc.survey.calibration.mixups import Fit, check_marks
from tetraloc.survey.calibration.rotation import best_heading_deg, best_turn, turned
from tetraloc.survey.calibration.wiring import Plugging, Wiring, are_alike, likely_wirings, onset_correlations

FEWEST_WINDOWS = 3  # of speech in a take


class Evidence:
    """What one take says, wherever it was spoken. The model hears it once under each plugging that is asked about."""

    def __init__(self, audio: Floats, localizer: Localizer) -> None:
        self.correlations = onset_correlations(audio)
        self._audio, self._localizer = audio, localizer
        self._directions: dict[Plugging, Floats] = {}

    def direction(self, plugging: Plugging) -> Floats:
        """For the array as the settings have turned it."""
        if plugging not in self._directions:
            self._directions[plugging] = direction_of(peaks_of(self._localizer, plugging.undo(self._audio)))
        return self._directions[plugging]


@dataclass(frozen=True, eq=False)
class _Trial:
    wiring: Wiring
    turn: Floats  # from the stated microphone positions to the real ones
    directions: Floats
    miss_deg: float


def orient(settings: Settings, marks: Marks, evidence: Sequence[Evidence]) -> Settings:
    """`settings`, with the likely wiring that points best at the marks. Raises UserError if they may be mixed up."""
    geometry = settings.geometry()
    marks_m = marks.mouths_m - geometry.centre_m
    wirings = likely_wirings(geometry.microphones_m, unit(marks_m), np.array([take.correlations for take in evidence]))
    stated = Plugging.straight(len(geometry.microphones_m))
    hearings = {
        plugging: np.array([take.direction(plugging) for take in evidence])
        for plugging in (stated, *(wiring.plugging for wiring in wirings))
    }
    trials = [_try(wiring, hearings[wiring.plugging], marks_m, geometry) for wiring in wirings]
    best = min(trials, key=lambda trial: trial.miss_deg)
    rotation = tuple(turned(settings.array.rotation, best.turn))
    oriented = changed(settings, array={"rotation": rotation}, audio=_replugged(settings, best.wiring.plugging))
    fit = Fit(
        best.directions,
        oriented.geometry(),
        rewired=best.wiring.plugging != stated,
        tilted=rotation[1:] != settings.array.rotation[1:],
        heading_deg=float(np.degrees(np.arctan2(best.turn[1, 0], best.turn[0, 0]))),
    )
    if (heading_deg := _as_a_heading(best, geometry.microphones_m)) is not None and not fit.tilted:
        fit = replace(fit, rewired=False, heading_deg=heading_deg)
    check_marks(marks, fit, geometry, list(hearings.values()))
    return oriented


def _try(wiring: Wiring, heard: Floats, marks_m: Floats, geometry: Geometry) -> _Trial:
    front = replace(geometry, array=geometry.array.turned(wiring.turn)).front
    heard = heard @ wiring.turn.T
    heard -= 2 * (heard @ front).clip(max=0)[:, None] * front  # a tilt can bring a flat array's other side forward
    turn, miss_deg = best_turn(heard, marks_m, wiring.tilted, geometry.array.is_line)
    return _Trial(wiring, turn @ wiring.turn, heard @ turn.T, miss_deg)


def _as_a_heading(trial: _Trial, stated_m: Floats) -> float | None:
    """The change of heading that does the same, if there is one: a symmetric array has several descriptions."""
    plugging = trial.wiring.plugging
    by_column_m = (stated_m @ trial.turn.T)[np.argsort(plugging.order)]
    heading_deg = best_heading_deg(stated_m, by_column_m)
    is_same = are_alike(stated_m @ rotation_matrix(heading_deg, 0, 0).T, by_column_m)
    return heading_deg if is_same and min(plugging.signs) > 0 else None


def _replugged(settings: Settings, plugging: Plugging) -> dict[str, Any]:
    channels = tuple(settings.channels[column] for column in plugging.order)
    reversed_now = {channel for channel, sign in zip(settings.channels, plugging.signs, strict=True) if sign < 0}
    invert = set(settings.audio.invert) ^ reversed_now
    if len(invert) > len(channels) / 2:  # reversing them all changes nothing
        invert = set(channels) - invert
    return {"invert": tuple(sorted(invert))} | ({} if channels == settings.channels else {"channels": channels})


def changed(settings: Settings, **tables: dict[str, Any]) -> Settings:
    update = {name: getattr(settings, name).model_copy(update=values) for name, values in tables.items()}
    return settings.model_copy(update=update)


def windows_of(audio: Floats) -> Floats:
    return audio[: len(audio) // WINDOW_SAMPLES * WINDOW_SAMPLES].reshape(-1, WINDOW_SAMPLES, audio.shape[1])


def peaks_of(localizer: Localizer, audio: Floats) -> list[Peak]:
    stages = TwoStage(localizer.model, localizer.geometry)
    return [stages.strongest(span_of(window)) for window in windows_of(audio)]


def direction_of(peaks: list[Peak]) -> Floats:
    """Of the windows most like speech. No threshold, because a wrong wiring must get an answer too."""
    surest = sorted(peaks, key=lambda peak: -peak.speech)[: max(FEWEST_WINDOWS, len(peaks) * 2 // 3)]
    return unit(np.median([peak.direction for peak in surest], axis=0))
