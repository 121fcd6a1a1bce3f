"""A stream of hops to the sources in its newest window, computing each frame once."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.gate import Gate
from tetraloc.locate.layout import CONTEXT_SAMPLES, HOPS, SPAN_SAMPLES
from tetraloc.locate.peaks import FRUITLESS, Frames, PeakFinder

WORTH_A_LOOK = 0.3  # finds three in four of the second talkers that always looking would, for a quarter of the looks
WORTH_ANOTHER_LOOK = 0.8  # while the window holds audio in which a second talker was sought in vain


class Listener:
    def __init__(self, finder: PeakFinder, ranger: Callable[[Floats, Peak], Belief]) -> None:
        self._finder, self._ranger, self._gate = finder, ranger, Gate()
        self._hops: deque[Floats] = deque(maxlen=HOPS + 1)
        self._frames: deque[Frames | None] = deque([None] * HOPS, HOPS)
        self._wary_hops = 0

    def keep(self, hop: Floats) -> bool:
        """Takes the next hop for later windows, and looks at none. Returns whether the room is unsteady."""
        if not self._hops:  # what came before is silence, at the level of any DC offset
            self._hops.extend([np.full(hop.shape, hop.mean(0), np.float32)] * HOPS)
        self._hops.append(np.array(hop, np.float32))
        self._frames.append(None)
        self._wary_hops = max(self._wary_hops - 1, 0)
        return self._gate.is_open(self._hops[-1])

    def hear(self, hop: Floats) -> tuple[Peak, ...]:
        """Takes the next (HOP_SAMPLES, 4). In a steady room it returns nothing, and the network rests."""
        if not self.keep(hop):
            return ()
        window = [
            frames or self._finder.frames(np.concatenate([self._hops[i][-CONTEXT_SAMPLES:], self._hops[i + 1]]))
            for i, frames in enumerate(self._frames)
        ]
        self._frames.extend(window)
        peaks = tuple(self._finder.peaks(window, WORTH_ANOTHER_LOOK if self._wary_hops else WORTH_A_LOOK))
        if len(peaks) > 1:
            self._wary_hops = HOPS if peaks[0].speech > FRUITLESS > peaks[1].speech else 0
        return peaks

    def range(self, peak: Peak) -> Belief:
        """Where along its direction a peak of the newest hop lies, by the room's echoes if the room is known."""
        return self._ranger(np.concatenate(list(self._hops))[-SPAN_SAMPLES:], peak)
