"""Tells a steady room from one in which something is happening, for far less than the network costs."""

from collections import deque
from functools import cache

import numpy as np

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.locate.layout import HOPS

FRAME = 256
EDGES = np.array([125, 750, 1500, 3000, 6000]) * FRAME // RATE_HZ
MEMORY_HOPS = 16  # two seconds: running speech always dips within that
RISE = 2.0  # steady noise stays within 3 dB of its lowest hop in bands this wide; speech at 0 dB SNR does not
SILENCE = 1e-12
_BINS = np.arange(EDGES[0], EDGES[-1])
_WAVES = np.hanning(FRAME + 1)[:-1, None] * np.exp(2j * np.pi / FRAME * np.outer(range(FRAME), _BINS))
_KERNELS = (_WAVES / FRAME**0.5).astype(np.complex64).view(np.float32)
_IN_BANDS = np.eye(len(EDGES) - 1, dtype=np.float32)[np.digitize(_BINS, EDGES) - 1].repeat(2, 0)


class Gate:
    def __init__(self) -> None:
        # Zeros, because a stream may start in the middle of speech.
        self._powers = [deque([0.0], MEMORY_HOPS) for _ in EDGES[1:]]
        self._open_hops = 0

    def is_open(self, hop: Floats) -> bool:
        """Whether any sound rose above the floor in the window that this hop ends."""
        self._open_hops = max(self._open_hops - 1, 0)
        for power, recent in zip(_band_powers(hop[:, 0]).tolist(), self._powers, strict=True):
            if power > RISE * min(recent) + SILENCE:
                self._open_hops = HOPS
            recent.append(power)
        return self._open_hops > 0


def rises(window: Floats) -> np.ndarray:
    """For each quarter of a lone window, whether it stands above the quietest in some band."""
    powers = np.array([*map(_band_powers, np.split(window[len(window) % (HOPS * FRAME) :, 0], HOPS))])
    return (powers > RISE * powers.min(0) + SILENCE).any(1)


def _band_powers(sound: Floats) -> Floats:
    """(samples,) -> (bands,). Live, each kind of numpy call costs more than all the sums, so it makes few."""
    parts = sound.reshape(-1, FRAME).dot(_KERNELS)
    parts *= parts
    return _ones(len(parts)).dot(parts).dot(_IN_BANDS)


@cache
def _ones(count: int) -> Floats:
    return np.ones(count, np.float32)
