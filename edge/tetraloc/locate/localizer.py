"""Half a second of audio to a position."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from tetraloc.acoustics import WINDOW_SAMPLES, Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry
from tetraloc.locate import posterior
from tetraloc.locate.evidence import Belief, Listener, Position
from tetraloc.locate.layout import SPAN_SAMPLES
from tetraloc.locate.model import Model
from tetraloc.locate.regression import Regression
from tetraloc.locate.two_stage import TwoStage

if TYPE_CHECKING:
    from tetraloc.settings import Settings

SPEECH_ABOVE = 0.7


class Method(Protocol):
    """How one kind of model is run."""

    radius_law: posterior.RadiusLaw

    def believe(self, span: Floats) -> Belief:
        """About the source that is most likely to be a talker."""

    def listen(self) -> Listener:
        """A fresh stream."""


METHODS: dict[str, Callable[[Model, Geometry], Method]] = {"default": TwoStage, "position": Regression}


class Localizer:
    """One array in one room. Use it from one thread at a time."""

    def __init__(self, geometry: Geometry, model: str | Path | Model | None = None) -> None:
        self.geometry = geometry
        self.model = model if isinstance(model, Model) else Model(model)
        self.method = METHODS[self.model.kind](self.model, geometry)
        self.radius_law = self.method.radius_law

    @classmethod
    def from_config(cls, path: str | Path | None = None, model: str | Path | None = None) -> "Localizer":
        from tetraloc.settings import load

        return cls.from_settings(load(path), model)

    @classmethod
    def from_settings(cls, settings: "Settings", model: str | Path | None = None) -> "Localizer":
        return cls(settings.geometry(), model or settings.model)

    def locate(self, window: ArrayLike) -> Position | None:
        """Where the talker in (8000, microphones) samples at 16 kHz is, or None if nobody speaks."""
        belief = self._believe(window)
        return self.position(belief) if belief.speech > SPEECH_ABOVE else None

    def estimate(self, window: ArrayLike) -> Position:
        """As `locate`, but it answers for any sound: see `Position.speech`."""
        return self.position(self._believe(window))

    def position(self, belief: Belief) -> Position:
        return Position.of(
            *posterior.estimate(belief, self.geometry, self.radius_law), self.geometry, speech=belief.speech
        )

    def _believe(self, window: ArrayLike) -> Belief:
        if (shape := np.shape(window)) != (WINDOW_SAMPLES, count := self.geometry.array.count):
            raise UserError(f"A window is {WINDOW_SAMPLES} samples by {count} channels, not {shape}.")
        return self.method.believe(span_of(window))


def span_of(window: ArrayLike) -> Floats:
    """A lone window as the network takes it: after silence, without DC, and at one level whatever its units."""
    samples = np.array(np.transpose(window), np.float64, order="C")
    if not np.isfinite(samples).all():
        raise UserError("The window holds samples that are not numbers. Check what wrote them.")
    samples -= samples.mean(1, keepdims=True)
    span = np.zeros((SPAN_SAMPLES, len(samples)), np.float32)
    span[-WINDOW_SAMPLES:] = samples.T * (0.25 / max(np.abs(samples).max(), 1e-9))
    return span
