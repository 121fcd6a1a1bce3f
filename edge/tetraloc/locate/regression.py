"""Runs a network that answers with x, y and z alone, as the paper's do. It knows one array, and its own rooms."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tetraloc.acoustics import WINDOW_SAMPLES, Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, unit
from tetraloc.locate import gate
from tetraloc.locate.evidence import Belief, Peak, Position
from tetraloc.locate.layout import BINS, COARSE_DISTANCES_M, FRAMES, HOPS
from tetraloc.locate.model import Model

SAME_MICROPHONE_M, SAME_PLACE_M = 0.003, 0.1
SPREADS_IN_RADIUS = 3.0


def standardised(windows: Floats) -> Floats:
    """(..., samples, 4) without DC, and with a mean square of 1, so that no gain knob moves the answer."""
    centred = windows - windows.mean(-2, keepdims=True)
    return centred / (np.sqrt((centred * centred).mean((-2, -1), keepdims=True)) + np.float32(1e-12))


class Regressor:
    def __init__(self, model: Model, geometry: Geometry) -> None:
        _check_installation(model, geometry)
        self._model, self._geometry = model, geometry
        self._radius_m: float = model.description["radius_law"]["room"][0]

    def estimate(self, window: Floats) -> Position:
        """It cannot tell speech from other sounds, so `speech` is 1 for any that rises and falls, else 0."""
        centre_m = self._geometry.centre_m
        point_m = centre_m + self._model("position", waveform=standardised(window))["position"]
        if self._geometry.room_m is not None:
            point_m = point_m.clip(0, self._geometry.room_m)
        return Position.at(point_m, centre_m, self._radius_m, float(gate.rises(window).any()))

    def peaks(self, window: Floats) -> tuple[Peak, ...]:
        """The same, as the tracker takes it."""
        if not (risen := gate.rises(window)).any():
            return ()
        position = self.estimate(window)
        direction = unit(position.point_m - self._geometry.centre_m)
        spread_m = self._radius_m / SPREADS_IN_RADIUS
        spread_rad = np.full(2, np.arctan2(spread_m, position.distance_m))
        logits = -0.5 * ((COARSE_DISTANCES_M - position.distance_m) / spread_m) ** 2
        return (Peak(direction, spread_rad, 1.0, float(risen[-1]), logits, np.zeros((FRAMES, BINS))),)


class RegressionListener:
    """A `Listener` that runs the whole network on each window."""

    def __init__(self, regressor: Regressor, guess: Callable[[Peak], Belief]) -> None:
        self._regressor, self.range = regressor, guess
        self._hops: deque[Floats] = deque(maxlen=HOPS)

    def keep(self, hop: Floats) -> bool:
        self._hops.append(np.array(hop, np.float32))
        return len(self._hops) == HOPS

    def hear(self, hop: Floats) -> tuple[Peak, ...]:
        if not self.keep(hop):
            return ()
        return self._regressor.peaks(np.concatenate(list(self._hops))[-WINDOW_SAMPLES:])


def _check_installation(model: Model, geometry: Geometry) -> None:
    facts, cure = model.description, "Use the default model, which serves any."
    if np.abs(geometry.microphones_m - facts["microphones_m"]).max() > SAME_MICROPHONE_M:
        raise UserError(f"The model {model.name} knows one array: the {facts['array']}, with no rotation. {cure}")
    if geometry.room_m is None:
        return
    rooms_m = np.array(facts["rooms_m"])
    off_m = np.maximum(np.abs(rooms_m - geometry.room_m), np.abs(rooms_m / 2 - geometry.centre_m))
    if off_m.max(1).min() > SAME_PLACE_M:
        rooms = " or ".join(" x ".join(f"{side_m:g}" for side_m in size_m) for size_m in rooms_m)
        raise UserError(f"The model {model.name} knows one place: the centre of a {rooms} m room. {cure}")
