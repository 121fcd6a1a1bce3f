"""All that the networks can say about a stream, computed once, and the tracker run over it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.audio.convert import Blocks
from tetraloc.geometry import Geometry
from tetraloc.locate.evidence import Belief, Peak, while_promising
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.posterior import RadiusLaw
from tetraloc.track.events import Scene
from tetraloc.track.parameters import Parameters
from tetraloc.track.schedule import RANGED_ABOVE
from tetraloc.track.step import Tracking
from tetraloc.track.updates import Update

LEAST_ANOTHER = Parameters.ranges()["another_above"][0]  # no schedule looks further than this
Hop = dict[Peak, Belief | None]  # the strongest peak first; none in a steady room


@dataclass(frozen=True)
class RecordedEvidence:
    geometry: Geometry
    radius_law: RadiusLaw
    hops: Sequence[Hop]
    lulls: Sequence[bool]

    @classmethod
    def of(cls, localizer: Localizer, audio: Floats) -> "RecordedEvidence":
        """`audio` is taken to be sound: it gets no channel check."""
        listener, hops, lulls = localizer.method.listen(), [], []
        for hop in Blocks(HOP_SAMPLES).add(audio):
            listener.hear(hop)
            lulls.append(listener.is_lull)
            peaks = while_promising(listener.peaks(), LEAST_ANOTHER) if listener.is_unsteady else ()
            ranged = {p: replace(listener.range(p), echoes=None) if p.speech > RANGED_ABOVE else None for p in peaks}
            # Only ranging reads `direct`, and only the survey `echoes`. They are nearly all of a hop's size.
            hops.append({replace(peak, direct=np.empty(0)): belief for peak, belief in ranged.items()})
        return cls(localizer.geometry, localizer.radius_law, hops, lulls)

    def track(self, parameters: Parameters) -> tuple[list[Update], Counter[str]]:
        """Also how many "peaks" and "rangings" a live tracker would have computed."""
        tracking, scene = Tracking(self.geometry, self.radius_law, parameters), Scene((), self.geometry.centre_m)
        work: Counter[str] = Counter()
        steps = (tracking.step(_Replay(*each, work)) for each in zip(self.hops, self.lulls, strict=True))
        return [scene.update(hop * HOP_SAMPLES / RATE_HZ, sightings) for hop, sightings in enumerate(steps, 1)], work


@dataclass
class _Replay:
    hop: Hop
    is_lull: bool
    work: Counter[str]

    @property
    def is_unsteady(self) -> bool:
        return bool(self.hop)

    def peaks(self) -> Iterator[Peak]:
        for peak in self.hop:
            self.work["peaks"] += 1
            yield peak

    def range(self, peak: Peak) -> Belief:
        self.work["rangings"] += 1
        belief = self.hop[peak]
        assert belief is not None
        return belief
