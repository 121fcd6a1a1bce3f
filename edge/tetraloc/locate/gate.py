"""Tells a steady room from one in which something is happening, for far less than the network costs."""

from collections import deque
from functools import cache

import numpy as np

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.locate.layout import HOPS

FRAME = 256
EDGES = np.array([125, 750, 1500, 3000, 6000]) * FRAME // RATE_HZ
MEMORY_HOPS = 16  # two seconds: running speech always dips within that
# Steady noise stays within so much of its lowest hop, and speech at 0 dB SNR does not. A narrow band varies more.
RISES = (2.4, 2.2, 2.0, 2.0)
LULL = 0.12  # of the loudest hop in the window, in power
SILENCE = 1e-12
_BINS = np.arange(EDGES[0], EDGES[-1])
_WAVES = np.hanning(FRAME + 1)[:-1, None] * np.exp(2j * np.pi / FRAME * np.outer(range(FRAME), _BINS))
_KERNELS = (_WAVES / FRAME**0.5).astype(np.complex64).view(np.float32)
_IN_BANDS = np.eye(len(EDGES) - 1, dtype=np.float32)[np.digitize(_BINS, EDGES) - 1].repeat(2, 0)


class Gate:
    def __init__(self) -> None:
        # Zeros, because a stream may start in the middle of speech.
        self._powers = [deque([0.0], MEMORY_HOPS) for _ in EDGES[1:]]
        self._totals: deque[float] = deque(maxlen=HOPS)
        self._open_hops = 0
        self.is_lull = True  # the newest hop is at the floor, or far below those before it

    def is_open(self, hop: Floats) -> bool:
        """Whether any sound rose above the floor in the window that this hop ends."""
        self._open_hops = max(self._open_hops - 1, 0)
        powers = _band_powers(hop[:, 0]).tolist()
        for power, recent, rise in zip(powers, self._powers, RISES, strict=True):
            if power > rise * min(recent) + SILENCE:
                self._open_hops = HOPS
            recent.append(power)
        self._totals.append(sum(powers))
        self.is_lull = self._open_hops < HOPS or self._totals[-1] < LULL * max(self._totals)
        return self._open_hops > 0


def rises(window: Floats) -> np.ndarray:
    """For each quarter of a lone window, whether it stands above the quietest in some band."""
    powers = np.array([*map(_band_powers, np.split(window[len(window) % (HOPS * FRAME) :, 0], HOPS))])
    return (powers > RISES * powers.min(0) + SILENCE).any(1)


def _band_powers(sound: Floats) -> Floats:
    """(samples,) -> (bands,). Live, each kind of numpy call costs more than all the sums, so it makes few."""
    parts = sound.reshape(-1, FRAME).dot(_KERNELS)
    parts *= parts
    return _ones(len(parts)).dot(parts).dot(_IN_BANDS)


@cache
def _ones(count: int) -> Floats:
    return np.ones(count, np.float32)
