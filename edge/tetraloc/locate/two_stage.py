"""The default kind of model: one network finds a source's direction, and another its distance from the echoes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry
from tetraloc.locate import posterior
from tetraloc.locate.direction import Frames, PeakFinder, hop_of
from tetraloc.locate.evidence import Belief, Peak, while_promising
from tetraloc.locate.gate import Gate
from tetraloc.locate.layout import HOPS, SPAN_SAMPLES
from tetraloc.locate.model import Model
from tetraloc.locate.ranging.nearness import is_dry
from tetraloc.locate.ranging.network import by_echoes

SURE_ABOVE = 0.85  # of a talker, so that no further peak is looked at
ANOTHER_ABOVE = 0.15  # in a lone window, the chance of a further talker that is worth a look
WORTH_RANGING = 0.08  # the echoes hardly ever rescue a peak that is less like speech
CONFIRMED_M = 0.01  # with less misfit, the echoes vouch for the distance even of a dry sound
Source = TypeVar("Source", Peak, Belief)


class TwoStage:
    def __init__(self, model: Model, geometry: Geometry) -> None:
        self._model, self._geometry = model, geometry
        self.finder = PeakFinder(model, geometry)
        self.radius_law = model.radius_law(geometry.room is not None, geometry.array.is_line)

    def peaks(self, span: Floats) -> Iterator[Peak]:
        """The sources in a span, strongest first, each found when it is asked for."""
        return while_promising(self.finder.peaks(self.finder.window(span)), ANOTHER_ABOVE)

    def strongest(self, span: Floats) -> Peak:
        """The source most likely to be a talker, by the direction network alone."""
        return _first_sure(self.peaks(span))

    def believe(self, span: Floats) -> Belief:
        return _first_sure(
            self.range(span, peak) if peak.speech > WORTH_RANGING else posterior.without_echoes(peak, self._geometry)
            for peak in self.peaks(span)
        )

    def range(self, span: Floats, peak: Peak) -> Belief:
        """Where a peak of `span` lies, by the room's echoes if the room is known."""
        if self._geometry.room is None:
            belief = posterior.without_echoes(peak, self._geometry)
        elif (belief := by_echoes(self._model, span, peak, self._geometry)).misfit_m < CONFIRMED_M:
            return belief
        return replace(belief, at_array=float(is_dry(span)))

    def listen(self) -> "TwoStageListener":
        return TwoStageListener(self)


class TwoStageListener:
    """A ring of the newest hops and their frames, each of which is computed once, if it is asked for."""

    def __init__(self, stages: TwoStage) -> None:
        self._stages, self._gate = stages, Gate()
        self._hops: deque[Floats] = deque(maxlen=HOPS + 1)
        self._window: Frames = {}  # of the last look,
        self._hops_since = HOPS  # which was so long ago
        self._span: Floats | None = None
        self.is_unsteady = False

    @property
    def is_lull(self) -> bool:
        return self._gate.is_lull

    def hear(self, hop: Floats) -> None:
        self.doze(hop)
        self.is_unsteady = self._gate.is_open(self._hops[-1])

    def doze(self, hop: Floats) -> None:
        if not self._hops:  # what came before is silence, at the level of any DC offset
            self._hops.extend([np.full(hop.shape, hop.mean(0), np.float32)] * HOPS)
        self._hops.append(np.array(hop, np.float32))
        self._hops_since, self._span = self._hops_since + 1, None

    def peaks(self) -> Iterator[Peak]:
        finder, since = self._stages.finder, self._hops_since
        known = [hop_of(self._window, index) if index < HOPS else None for index in range(since, since + HOPS)]
        self._window, self._hops_since = finder.window(self.span(), known), 0
        return finder.peaks(self._window)

    def range(self, peak: Peak) -> Belief:
        return self._stages.range(self.span(), peak)

    def span(self) -> Floats:
        if self._span is None:
            self._span = np.concatenate(list(self._hops))[-SPAN_SAMPLES:]
        return self._span


def _first_sure(sources: Iterator[Source]) -> Source:
    doubtful = []
    for source in sources:
        if source.speech > SURE_ABOVE:
            return source
        doubtful.append(source)
    return max(doubtful, key=lambda source: source.speech)
