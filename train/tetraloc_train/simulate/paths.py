"""Sound paths, and the room response that they add up to."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from tetraloc.acoustics import RATE_HZ, SPEED_OF_SOUND_M_S, Floats
from tetraloc.geometry import unit
from tetraloc_train.simulate.housing import around_body

BANDS_HZ = np.array([250, 1000, 3000, 8000])  # gains are given here and interpolated between
LEAD_SAMPLES = 40  # room for the ringing before an arrival; pyroomacoustics leaves the same
EARLY_SAMPLES = 1024  # arrivals up to here carry the position, so they are placed more finely
RINGING_SAMPLES = 128


@dataclass(frozen=True)
class Paths:
    """Each way that sound takes to the array, as the place where it seems to come from."""

    image_m: Floats  # (n, 3), from the array's centre
    gain: Floats  # (n, bands), in amplitude, before spreading

    def __add__(self, other: "Paths") -> "Paths":
        return Paths(np.concatenate([self.image_m, other.image_m]), np.concatenate([self.gain, other.gain]))

    def __getitem__(self, chosen: slice | np.ndarray) -> "Paths":
        return Paths(self.image_m[chosen], self.gain[chosen])


def response(
    paths: Paths,
    microphones_m: Floats,
    samples: int,
    sound_m_s: float = SPEED_OF_SOUND_M_S,
    cardioid: bool = False,
    housing: float = 0.0,
) -> Floats:
    """The impulse response at each microphone; cardioids face outwards. -> (microphones, samples), float32."""
    squared = (paths.image_m**2).sum(1) - 2 * microphones_m @ paths.image_m.T + (microphones_m**2).sum(1)[:, None]
    length_m, gain = np.sqrt(squared), paths.gain[None]
    if housing:
        detour_m, shade = around_body(paths.image_m, microphones_m, housing, BANDS_HZ)
        length_m, gain = length_m + detour_m, gain * shade
    delay = length_m * (RATE_HZ / sound_m_s) + LEAD_SAMPLES
    pickup = (0.5 + 0.5 * unit(microphones_m) @ unit(paths.image_m).T if cardioid else 1) / length_m
    latest = delay.max(0)
    early_samples = min(samples, EARLY_SAMPLES)
    early = latest < early_samples - RINGING_SAMPLES
    late = ~early & (latest < samples - RINGING_SAMPLES)
    out = np.zeros((len(microphones_m), samples), np.float32)
    for chosen, span, oversampling in ((early, early_samples, 8), (late, samples, 2)):
        if chosen.any():
            out[:, :span] += _impulses(delay[:, chosen], pickup[:, chosen], gain[:, chosen], span, oversampling)
    return out


def _impulses(delay: Floats, pickup: Floats, gain: Floats, samples: int, oversampling: int) -> Floats:
    """Band-limited impulses: shared between two points of a finer grid, which is then filtered down."""
    microphones, points = len(delay), samples * oversampling
    whole = (delay * oversampling).astype(int)
    part = delay * oversampling - whole
    index = (np.stack([whole, whole + 1]) + points * np.arange(microphones)[:, None]).ravel()
    share = np.stack([1 - part, part]) * pickup
    bands = gain.transpose(2, 0, 1)
    grid = np.array([np.bincount(index, (share * band).ravel(), microphones * points) for band in bands], np.float32)
    spectra = fft.rfft(grid.reshape(-1, microphones, points))[..., : samples // 2 + 1]
    return fft.irfft((spectra * _band_filters(samples, oversampling)).sum(0), samples)


@cache
def _band_filters(samples: int, oversampling: int) -> Floats:
    hertz = fft.rfftfreq(samples, 1 / RATE_HZ) + 1e-9
    bands = np.array([np.interp(np.log(hertz), np.log(BANDS_HZ), row) for row in np.eye(len(BANDS_HZ))])
    edges = np.sin(np.pi / 2 * np.clip(np.minimum(hertz / 30, (RATE_HZ / 2 - hertz) / 200), 0, 1)) ** 2
    sharing_loss = np.sinc(hertz / RATE_HZ / oversampling) ** 2
    return (bands * edges / sharing_loss)[:, None].astype(np.float32)


def convolve(dry: Floats, responses: Floats) -> Floats:
    """What the microphones hear once the room is full of `dry`. (n,), (m, taps) -> (n - taps, m)."""
    size = fft.next_fast_len(len(dry), real=True)
    return fft.irfft(fft.rfft(responses, size) * fft.rfft(dry, size), size)[:, responses.shape[1] : len(dry)].T
