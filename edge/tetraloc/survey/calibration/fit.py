"""From takes to better settings, judged by what the localizer makes of the same takes before and after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.audio.convert import Converter, as_recorded, microphone_columns
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, angle_deg
from tetraloc.locate.evidence import Peak
from tetraloc.locate.localizer import SPEECH_ABOVE, Localizer, span_of
from tetraloc.locate.model import Model
from tetraloc.locate.ranging.traces import echo_traces
from tetraloc.settings import Settings
from tetraloc.survey.calibration.heights import fit_heights
from tetraloc.survey.calibration.marks import Marks, Take, check_spread
from tetraloc.survey.calibration.orientation import (
    FEWEST_WINDOWS,
    Evidence,
    changed,
    direction_of,
    orient,
    peaks_of,
    windows_of,
)

LEAST_GAIN_M = 0.01


@dataclass(frozen=True)
class Score:
    """Means over the windows of speech, against the marks."""

    settings: Settings
    position_m: float
    direction_deg: float


@dataclass(frozen=True)
class Calibration:
    before: Score
    after: Score

    @property
    def improved(self) -> bool:
        return self.after.position_m < self.before.position_m - LEAST_GAIN_M

    @property
    def changes(self) -> dict[str, dict[str, Any]]:
        """What differs, as `editing.save` takes it."""
        before, after = (score.settings.model_dump(mode="json") for score in (self.before, self.after))
        return {
            table: {key: value for key, value in after[table].items() if value != before[table][key]}
            for table in ("array", "room", "audio")
        }


def calibrate(settings: Settings, takes: Sequence[Take], model: Model) -> Calibration:
    """`takes` were heard under `settings`. Raises UserError if they fit no installation."""
    check_spread([tuple(take.mouth_m.tolist()) for take in takes], settings)
    marks = Marks([take.mark for take in takes], np.array([take.mouth_m for take in takes]))
    as_stated = Localizer(settings.geometry(), model)
    oriented = orient(settings, marks, [Evidence(take.audio, as_stated) for take in takes])
    heard = [replace(take, audio=heard_under(oriented, settings, take.audio)) for take in takes]
    localizer = Localizer(oriented.geometry(), model)
    peaks = [peaks_of(localizer, take.audio) for take in heard]
    spoken = [_speech_windows(take, found) for take, found in zip(heard, peaks, strict=True)]
    assert settings.array.position and settings.room.size
    if localizer.geometry.array.is_line:  # it hears no elevation, which the fit of the heights rests on
        height_m, ceiling_m = settings.array.position[2], settings.room.size[2]
    else:
        directions = np.array([direction_of(found) for found in peaks])
        traces = [_echoes(localizer.geometry, *parts) for parts in zip(heard, peaks, spoken, strict=True)]
        height_m, ceiling_m = fit_heights(localizer.geometry, [take.mouth_m for take in takes], directions, traces)
    fitted = changed(
        oriented,
        array={"position": (*settings.array.position[:2], height_m)},
        room={"height": ceiling_m} if settings.room.corners else {"size": (*settings.room.size[:2], ceiling_m)},
    )
    return Calibration(_score(settings, takes, spoken, model), _score(fitted, heard, spoken, model))


def heard_under(new: Settings, old: Settings, audio: Floats) -> Floats:
    """Audio that the card gave under `old`, as it would have given it under `new`."""
    return Converter(new, RATE_HZ, microphone_columns(new)).convert(as_recorded(audio, old))


def _echoes(geometry: Geometry, take: Take, peaks: list[Peak], spoken: list[int]) -> Floats:
    """The talker stood still, so the echoes of all windows add up."""
    windows = windows_of(take.audio)
    traces = np.sum([echo_traces(span_of(windows[i]), geometry.array, peaks[i]) for i in spoken], axis=0)
    return traces / traces.std()


def _speech_windows(take: Take, peaks: list[Peak]) -> list[int]:
    spoken = [index for index, peak in enumerate(peaks) if peak.speech > SPEECH_ABOVE]
    if len(spoken) < FEWEST_WINDOWS:
        raise UserError(f"Too little speech came from mark {take.mark}. Speak there again, without pauses.")
    return spoken


def _score(settings: Settings, takes: Sequence[Take], spoken: list[list[int]], model: Model) -> Score:
    localizer = Localizer(settings.geometry(), model)
    centre_m = localizer.geometry.centre_m
    found_m, marked_m = [], []
    for take, indices in zip(takes, spoken, strict=True):
        for position in map(localizer.estimate, windows_of(take.audio)[indices]):
            found_m.append(position.point_m)
            marked_m.append(take.mouth_m)
    return Score(
        settings,
        float(np.linalg.norm(np.subtract(found_m, marked_m), axis=1).mean()),
        float(angle_deg(found_m - centre_m, marked_m - centre_m).mean()),
    )
