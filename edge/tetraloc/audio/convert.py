"""From what a card or a file holds to what the pipeline takes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.settings import Settings


def decode(data: bytes, sample_format: str, channels: int) -> Floats:
    """Interleaved ALSA samples -> (n, channels) float32, full scale 1."""
    whole: NDArray[np.integer]
    if sample_format == "S24_3LE":  # read as overlapping 32-bit words, whose low byte is the neighbour's
        whole = np.ndarray(len(data) // 3, "<i4", b"\0" + data, strides=3) & -256
    elif sample_format == "S24_LE":  # the top byte is padding
        whole = np.frombuffer(data, "<i4") << 8
    else:
        whole = np.frombuffer(data, "<i2" if sample_format == "S16_LE" else "<i4")
    audio = whole.astype(np.float32)
    audio *= 2.0 ** (1 - 8 * whole.itemsize)
    return audio.reshape(-1, channels)


class Converter:
    """Picks, orders, inverts and resamples one stream. (n, any) -> (m, microphones) at 16 kHz."""

    def __init__(self, settings: Settings, rate_hz: int, columns: Sequence[int]) -> None:
        self._columns = list(columns)
        self._signs = _signs(settings) if settings.audio.invert else None
        self._resampler = None
        if rate_hz != RATE_HZ:
            import soxr

            self._resampler = soxr.ResampleStream(rate_hz, RATE_HZ, len(self._columns))

    @property
    def held_samples(self) -> float:
        """How far the output lags behind the input."""
        return self._resampler.delay() if self._resampler else 0

    def convert(self, audio: Floats, last: bool = False) -> Floats:
        if self._columns != list(range(audio.shape[1])):
            audio = audio.take(self._columns, axis=1)
        if self._signs is not None:
            audio = audio * self._signs
        return self._resampler.resample_chunk(audio, last) if self._resampler else audio


def microphone_columns(settings: Settings) -> list[int]:
    """Each microphone's column in a file that holds only the array's channels, in the card's order."""
    return [sorted(settings.channels).index(channel) for channel in settings.channels]


def as_recorded(audio: Floats, settings: Settings) -> Floats:
    """Undo the order and polarity that `settings` gave to audio, so that a file of it reads back the same."""
    return (audio * _signs(settings))[:, np.argsort(settings.channels)]


def _signs(settings: Settings) -> Floats:
    return np.array([-1 if channel in settings.audio.invert else 1 for channel in settings.channels], np.float32)


class Blocks:
    """Cuts a stream into blocks of one length."""

    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._pieces: list[Floats] = []
        self.waiting = 0

    def add(self, audio: Floats) -> list[Floats]:
        if len(audio) == self._samples and not self.waiting:  # as a card mostly gives it
            return [audio]
        self._pieces.append(audio)
        self.waiting += len(audio)
        if self.waiting < self._samples:
            return []
        audio = self.rest()
        self.waiting %= self._samples
        whole = len(audio) - self.waiting
        self._pieces = [audio[whole:]] if self.waiting else []
        return [audio[start : start + self._samples] for start in range(0, whole, self._samples)]

    def rest(self) -> Floats:
        """The samples that fill no block yet. There must be some."""
        return self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)
