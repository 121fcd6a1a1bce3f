"""When a source's echoes should arrive, and whether they did."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tetraloc.acoustics import SAMPLES_PER_M, Floats
from tetraloc.locate.ranging.traces import EARLIEST, UPSAMPLING


def echo_delays(points_m: Floats, images_m: Floats, microphones_m: Floats) -> Floats:
    """How many samples after each point's own sound its images' reach each microphone. -> (n, images, mics)."""
    images_m, points_m = images_m.transpose(2, 0, 1), points_m.T[..., None].astype(images_m.dtype)
    direct_m, mirrored_m = np.sqrt((points_m * points_m).sum(0)), np.sqrt((images_m * images_m).sum(0))
    bend = images_m / np.maximum(mirrored_m, 1e-3) - points_m / direct_m
    lead_m = (microphones_m.astype(bend.dtype) @ bend.reshape(3, -1)).reshape(-1, *mirrored_m.shape)
    return ((mirrored_m - direct_m - lead_m) * SAMPLES_PER_M).transpose(1, 2, 0)


class Heard:
    """The traces summed over the microphones, at `reach` half samples to either side of any delay."""

    def __init__(self, traces: Floats, reach: int) -> None:
        count, width, length = len(traces), 2 * reach + 1, traces.shape[1] // 2
        # Even and odd quarter samples apart, so that each look-up copies one run of memory.
        padded = np.zeros((count, 2, length + 2 * width), np.float32)
        padded[..., width:-width] = traces.reshape(count, length, 2).transpose(0, 2, 1) / count**0.5
        self._runs = sliding_window_view(padded.reshape(count, -1), width, 1)
        self._origin, self._last = 2 * (width - reach) - EARLIEST * UPSAMPLING + 0.5, 2 * (length + width)
        self._odd_from = padded.shape[2]

    def around(self, delays: Floats) -> Floats:
        """(n, images, mics) -> (n, images, 2 x reach + 1), in standard deviations. Zero past the traces' ends."""
        quarters = (delays.transpose(2, 0, 1) * UPSAMPLING + self._origin).clip(0, self._last).astype(np.intp)
        starts = (quarters >> 1) + (quarters & 1) * self._odd_from
        heard = self._runs[0][starts[0]]
        for channel in range(1, len(starts)):
            heard += self._runs[channel][starts[channel]]
        return heard


def echo_odds(heard: Floats, usual: Floats | float, scatter: float, blocked: float) -> Floats:
    """How much likelier `heard` is with an echo predicted at each of its delays than with none.

    The echo stands `usual` deviations out of the trace, lies about `scatter` half samples from where it should, and
    is missing with the chance `blocked`.
    """
    odds = heard * usual
    odds -= usual * usual / 2
    np.exp(odds, out=odds)
    odds = odds.reshape(-1, heard.shape[-1]) @ _blur(heard.shape[-1], scatter, 1 - blocked)
    odds += blocked
    return odds.reshape(heard.shape)


@cache
def _blur(width: int, scatter: float, total: float) -> Floats:
    apart = np.arange(width)[:, None] - np.arange(width)
    chance = np.exp(-0.5 * (apart / scatter) ** 2).round(9)  # denormals would slow the product down
    return (chance * total / chance.sum(0)).astype(np.float32)
