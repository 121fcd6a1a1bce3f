"""Runs a network that answers with x, y and z alone, as the paper's do. It knows one array, and its own rooms."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from tetraloc.acoustics import WINDOW_SAMPLES, Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, unit
from tetraloc.locate import gate, posterior
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.layout import BINS, COARSE_DISTANCES_M, FRAMES, HOPS
from tetraloc.locate.model import Model

SAME_MICROPHONE_M, SAME_PLACE_M = 0.003, 0.1
SPREADS_IN_RADIUS = 3.0
CURE = "Use the default model, which serves any."


def standardised(windows: Floats) -> Floats:
    """(..., samples, microphones) without DC, and with a mean square of 1, so that no gain knob moves the answer."""
    centred = windows - windows.mean(-2, keepdims=True)
    return centred / (np.sqrt((centred * centred).mean((-2, -1), keepdims=True)) + np.float32(1e-12))


class Regression:
    def __init__(self, model: Model, geometry: Geometry) -> None:
        self._model, self.geometry = model, geometry
        _check_array(model, geometry)
        self.radius_law = posterior.RadiusLaw(_radius_m(model, _known_room(model, geometry)), 0, 0)
        self._spread_m = self.radius_law.scale / SPREADS_IN_RADIUS

    def believe(self, span: Floats) -> Belief:
        """It cannot tell speech from other sounds, so `speech` is 1 for any that rises and falls, else 0."""
        window = span[-WINDOW_SAMPLES:]
        speech = float(gate.rises(window).any())
        return Belief(np.ones(1), self._point_m(window)[None], np.full(1, self._spread_m), speech)

    def listen(self) -> "RegressionListener":
        return RegressionListener(self)

    def peaks(self, window: Floats) -> Iterator[Peak]:
        """The answer as the tracker takes it."""
        if (risen := gate.rises(window)).any():
            distance_m = np.linalg.norm(point_m := self._point_m(window))
            spread_rad = np.full(2, np.arctan2(self._spread_m, distance_m))
            logits = -0.5 * ((COARSE_DISTANCES_M - distance_m) / self._spread_m) ** 2
            yield Peak(unit(point_m), spread_rad, 1.0, float(risen[-1]), 0.0, logits, np.zeros((FRAMES, BINS)))

    def _point_m(self, window: Floats) -> Floats:
        point_m = self._model("position", waveform=standardised(window))["position"].astype(float)
        return room.nearest(point_m) if (room := self.geometry.surroundings) else point_m


class RegressionListener:
    """Runs the whole network on each window."""

    is_lull = True  # it keeps no levels, so the talker may always have stopped

    def __init__(self, regression: Regression) -> None:
        self._regression = regression
        self._hops: deque[Floats] = deque(maxlen=HOPS)

    @property
    def is_unsteady(self) -> bool:
        """Every whole window may be: `peaks` has the gate."""
        return len(self._hops) == HOPS

    def hear(self, hop: Floats) -> None:
        self._hops.append(np.array(hop, np.float32))

    doze = hear

    def peaks(self) -> Iterator[Peak]:
        return self._regression.peaks(self.span()[-WINDOW_SAMPLES:])

    def span(self) -> Floats:
        return np.concatenate(list(self._hops))

    def range(self, peak: Peak) -> Belief:
        return posterior.without_echoes(peak, self._regression.geometry)


def _check_array(model: Model, geometry: Geometry) -> None:
    facts = model.description
    known_m = np.array(facts["microphones_m"])
    if geometry.array.count != len(known_m) or np.abs(geometry.microphones_m - known_m).max() > SAME_MICROPHONE_M:
        raise UserError(f"The model {model.name} knows one array: the {facts['array']}, with no rotation. {CURE}")


def _known_room(model: Model, geometry: Geometry) -> int | None:
    """Which of the model's rooms is given, if any is. Another place is refused."""
    if geometry.room is None:
        return None
    rooms_m = np.array(model.description["rooms_m"])
    off_m = np.maximum(np.abs(rooms_m - geometry.room.size_m), np.abs(rooms_m / 2 - geometry.centre_m)).max(1)
    if off_m.min() > SAME_PLACE_M:
        rooms = " or ".join(" x ".join(f"{side_m:g}" for side_m in size_m) for size_m in rooms_m)
        raise UserError(f"The model {model.name} knows one place: the centre of a {rooms} m room. {CURE}")
    return int(off_m.argmin())


def _radius_m(model: Model, room: int | None) -> float:
    """With no room given, that of the room where the model errs most."""
    if room is None or "radii_m" not in model.description:
        return model.radius_law(with_room=False).scale
    return model.description["radii_m"][room]
