"""From takes to better settings, judged by what the localizer makes of the same takes before and after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tetraloc.acoustics import CHANNELS, RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.audio.convert import Converter, as_recorded, columns_of_four
from tetraloc.calibrate.heights import fit_heights
from tetraloc.calibrate.rotation import best_turn, turned
from tetraloc.calibrate.takes import Take, check_places, room_geometry
from tetraloc.calibrate.wiring import Wiring, likely_wirings
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, angle_deg, unit
from tetraloc.locate.evidence import Peak
from tetraloc.locate.localizer import SPEECH_ABOVE, Localizer, span_of
from tetraloc.locate.model import Model
from tetraloc.locate.traces import echo_traces
from tetraloc.settings import Settings

FEWEST_WINDOWS = 3  # of speech in a take
WORST_MISS_DEG = 20.0  # a take further than this from its mark, at best, was not spoken there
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


def calibrate(settings: Settings, takes: Sequence[Take], model: str | Model | None = None) -> Calibration:
    """`takes` were heard under `settings`. Raises UserError if they fit no installation."""
    check_places([tuple(take.mouth_m.tolist()) for take in takes], settings)
    model = model if isinstance(model, Model) else load_model(model or settings.model)
    oriented = _orient(settings, takes, model)
    heard = [replace(take, audio=heard_under(oriented, settings, take.audio)) for take in takes]
    localizer = Localizer(oriented.geometry(), model)
    peaks = [_peaks(localizer, take) for take in heard]
    spoken = [_speech_windows(take, found) for take, found in zip(heard, peaks, strict=True)]
    directions = np.array([_direction(found) for found in peaks])
    _check_marks(localizer.geometry, heard, directions)
    traces = [_echoes(localizer.geometry, *parts) for parts in zip(heard, peaks, spoken, strict=True)]
    height_m, ceiling_m = fit_heights(localizer.geometry, [take.mouth_m for take in takes], directions, traces)
    assert settings.array.position and settings.room.size
    fitted = _changed(
        oriented,
        array={"position": (*settings.array.position[:2], height_m)},
        room={"size": (*settings.room.size[:2], ceiling_m)},
    )
    return Calibration(_score(settings, takes, spoken, model), _score(fitted, heard, spoken, model))


def load_model(name: str | None) -> Model:
    model = Model(name)
    if not model.is_default_kind:
        raise UserError(f"The model {model.name} hears no echoes, so it cannot calibrate. Use the default model.")
    return model


def heard_under(new: Settings, old: Settings, audio: Floats) -> Floats:
    """Audio that the card gave under `old`, as it would have given it under `new`."""
    return Converter(new, RATE_HZ, columns_of_four(new)).convert(as_recorded(audio, old))


def _orient(settings: Settings, takes: Sequence[Take], model: Model) -> Settings:
    """Lets the model hear the takes under each likely wiring, and keeps the one that points best at the marks."""
    geometry = room_geometry(settings)
    marked = unit([take.mouth_m - geometry.centre_m for take in takes])
    trials = []
    for wiring in likely_wirings(geometry, takes):
        localizer = Localizer(replace(geometry, microphones_m=geometry.microphones_m @ wiring.turn.T), model)
        rewired = [replace(take, audio=wiring.rewire(take.audio)) for take in takes]
        directions = np.array([_direction(_peaks(localizer, take)) for take in rewired])
        turn, miss_deg = best_turn(directions, marked, wiring.tilted)
        trials.append((miss_deg, wiring, turn @ wiring.turn))
    _, wiring, turn = min(trials, key=lambda trial: trial[0])
    rotation = tuple(turned(settings.array.rotation, turn))
    return _changed(settings, array={"rotation": rotation}, audio=_rewired(settings, wiring))


def _rewired(settings: Settings, wiring: Wiring) -> dict[str, Any]:
    channels = tuple(settings.channels[column] for column in wiring.order)
    invert = set(settings.audio.invert) ^ {
        c for c, sign in zip(settings.channels, wiring.signs, strict=True) if sign < 0
    }
    if len(invert) > 2:  # reversing all four changes nothing
        invert = set(channels) - invert
    return {"invert": tuple(sorted(invert))} | ({} if channels == settings.channels else {"channels": channels})


def _changed(settings: Settings, **tables: dict[str, Any]) -> Settings:
    update = {name: getattr(settings, name).model_copy(update=values) for name, values in tables.items()}
    return settings.model_copy(update=update)


def _windows(take: Take) -> Floats:
    return take.audio[: len(take.audio) // WINDOW_SAMPLES * WINDOW_SAMPLES].reshape(-1, WINDOW_SAMPLES, CHANNELS)


def _peaks(localizer: Localizer, take: Take) -> list[Peak]:
    return [localizer.strongest(span_of(window)) for window in _windows(take)]


def _direction(peaks: list[Peak]) -> Floats:
    """Of the windows most like speech. No threshold, because a wrong wiring must get an answer too."""
    surest = sorted(peaks, key=lambda peak: -peak.speech)[: max(FEWEST_WINDOWS, len(peaks) * 2 // 3)]
    return unit(np.median([peak.direction for peak in surest], axis=0))


def _echoes(geometry: Geometry, take: Take, peaks: list[Peak], spoken: list[int]) -> Floats:
    """The talker stood still, so the echoes of all windows add up."""
    windows = _windows(take)
    traces = np.sum([echo_traces(span_of(windows[i]), geometry.microphones_m, peaks[i]) for i in spoken], axis=0)
    return traces / traces.std()


def _check_marks(geometry: Geometry, takes: Sequence[Take], directions: Floats) -> None:
    misses_deg = angle_deg(directions, [take.mouth_m - geometry.centre_m for take in takes])
    if misses_deg.max() > WORST_MISS_DEG:
        worst = takes[int(misses_deg.argmax())]
        raise UserError(
            f"No rotation of the array fits these places: the speech from {worst.mouth_m.tolist()}"
            f" is {misses_deg.max():.0f} degrees off. Check the places, the array and its position, and speak again."
        )


def _speech_windows(take: Take, peaks: list[Peak]) -> list[int]:
    spoken = [index for index, peak in enumerate(peaks) if peak.speech > SPEECH_ABOVE]
    if len(spoken) < FEWEST_WINDOWS:
        raise UserError(f"Too little speech came from {take.mouth_m.tolist()}. Speak there again, without pauses.")
    return spoken


def _score(settings: Settings, takes: Sequence[Take], spoken: list[list[int]], model: Model) -> Score:
    localizer = Localizer(settings.geometry(), model)
    centre_m = localizer.geometry.centre_m
    found_m, marked_m = [], []
    for take, indices in zip(takes, spoken, strict=True):
        for position in map(localizer.estimate, _windows(take)[indices]):
            found_m.append(position.point_m)
            marked_m.append(take.mouth_m)
    return Score(
        settings,
        float(np.linalg.norm(np.subtract(found_m, marked_m), axis=1).mean()),
        float(angle_deg(found_m - centre_m, marked_m - centre_m).mean()),
    )
