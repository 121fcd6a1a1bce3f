"""Hearing a source's echoes: its direct sound, correlated with what each microphone heard."""

from functools import cache, lru_cache

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, SAMPLES_PER_M, Floats
from tetraloc.geometry import Array
from tetraloc.locate.evidence import Peak
from tetraloc.locate.layout import BINS, FRAME_SAMPLES, FRAMES, HOPS
from tetraloc.locate.levelling import levelled

UPSAMPLING = 4
EARLIEST, LATEST = -320, 640  # in samples. Before 0 lies the direct sound, when the peak is itself an echo

# These were chosen by how well a search for the echoes ranged in simulated homes.
_FRAME = 2048  # long enough to hold a sound and its echoes
_ALWAYS_HEARD = 0.25  # of the beam, where the network finds no direct sound in it
_NOISE_MARGIN = 2.0
_BANDS = 8
_SELF_NOISE = np.float32(0.1)  # keeps unequal microphones from being taken at their word
_SHARE = np.linspace(0, 1, _FRAME // 2 + 1, dtype=np.float32)  # of the highest frequency
_PASS_BAND = (np.clip(2 - 2 * _SHARE, 0, 1) * (_SHARE > 0.025))[:-1]
_BAND_CENTRES = (np.arange(_BANDS) + 0.5) / _BANDS
# The network's frames end half a frame before the newest sample, and it has no bin at the highest frequency.
_FRAME_ROWS, _BIN_COLUMNS = np.arange(1, FRAMES + 2).clip(max=FRAMES - 1), np.arange(BINS + 1).clip(max=BINS - 1)
# What is left of the direct sound crowds the first delays.
_FADE_IN = np.clip((np.abs(np.arange(EARLIEST, LATEST, 1 / UPSAMPLING, dtype=np.float32)) - 4) / 24, 0.1, 1)


def echo_traces(span: Floats, array: Array, peak: Peak) -> Floats:
    """Per microphone, a spike at each echo's delay after the direct sound.

    In standard deviations, from EARLIEST to LATEST. -> (microphones, delays x UPSAMPLING).
    """
    phase = (array.microphones_m @ peak.direction * (np.pi * SAMPLES_PER_M)).astype(np.float32)[:, None] * _SHARE
    wave = np.cos(phase) + 1j * np.sin(phase)
    spectra = _stft(levelled(span[-HOPS * HOP_SAMPLES :]).T, _FRAME)
    direct = _direct_sound(spectra, wave, array, peak)
    power = (np.abs(spectra) ** 2).sum(0)
    power += 1e-12 * power.mean() + 1e-23  # for frames of digital silence
    weight = power / (power + _NOISE_MARGIN * np.sort(power, 0)[1]) / (power + _around(power) / 18)
    cross = (spectra * (direct.conj() * weight)).sum(1) * wave.conj()
    strength = np.minimum(np.abs(direct) ** 2 * weight, 1).sum(0)
    circular = np.fft.irfft(_whitened(cross[:, :-1], strength[:-1]) * _PASS_BAND, _FRAME * UPSAMPLING)
    traces = np.concatenate([circular[:, EARLIEST * UPSAMPLING :], circular[:, : LATEST * UPSAMPLING]], 1)
    traces *= _FADE_IN
    traces /= np.sqrt(np.vdot(traces, traces) / traces.size) + 1e-20
    return traces


def _direct_sound(spectra: np.ndarray, wave: np.ndarray, array: Array, peak: Peak) -> np.ndarray:
    """A superdirective beam, kept where the network heard the direct sound and where the level rises."""
    # Each fit of the survey turns the array a little, and the last bits of its spacings must not make it a new one.
    spacings_m = array.spacings_m.astype(float).round(6)
    beam = (_against_diffuse(spacings_m.tobytes(), array.count) * wave).sum(1).conj()
    beam /= (beam * wave).real.sum(0)
    brief = _stft(_istft((spectra * beam[:, None]).sum(0)), FRAME_SAMPLES)
    power = np.abs(brief) ** 2 + 1e-23
    lately = 2 * power
    lately[1:] += power[:-1]
    lately[2:] += power[:-2]
    share = np.sqrt(peak.direct)[_FRAME_ROWS][:, _BIN_COLUMNS] + np.float32(_ALWAYS_HEARD)
    return _stft(_istft(brief * (share * power / lately)), _FRAME)


@lru_cache(8)
def _against_diffuse(spacings_m: bytes, count: int) -> Floats:
    """The inverse of the microphones' coherence in reverberation. -> (count, count, bins)."""
    apart = np.frombuffer(spacings_m).reshape(count, count) * SAMPLES_PER_M
    inverse = np.linalg.inv(np.sinc(_SHARE[:, None, None] * apart) + _SELF_NOISE * np.eye(count))
    return np.ascontiguousarray(inverse.transpose(1, 2, 0), np.complex64)


def _around(power: Floats) -> Floats:
    """The sum of each bin's nine nearest."""
    wide = np.concatenate([power[:, :4], power, power[:, -4:]], 1)
    threes = wide[:, :-2] + wide[:, 1:-1] + wide[:, 2:]
    return threes[:, :-6] + threes[:, 3:-3] + threes[:, 6:]


def _whitened(cross: np.ndarray, strength: Floats) -> np.ndarray:
    """In each band, divided by the covariance of what changes from bin to bin, which is noise.

    The voice's own pitch is the loudest such noise, and it lies along the beam. So this all but nulls the beam, yet
    keeps what it can of the echoes that come from behind the talker, which tell most about distance.
    """
    bands = cross.reshape(len(cross), _BANDS, -1).transpose(1, 0, 2)
    steps = bands[..., 1:] - bands[..., :-1]
    covariance = steps @ steps.conj().transpose(0, 2, 1)
    power = covariance.trace(axis1=1, axis2=2).real[:, None, None] / len(cross)
    covariance += (power / 2 + 1e-12) * (_SELF_NOISE * np.eye(len(cross), dtype=np.float32))
    at_no_delay = np.interp(_SHARE[:-1], _BAND_CENTRES, bands.real.sum((1, 2)) / bands[0].size).astype(np.float32)
    filters = np.linalg.inv(covariance) * strength.reshape(_BANDS, 1, -1).sum(2, keepdims=True) ** 0.7
    return (filters @ (bands - at_no_delay.reshape(_BANDS, 1, -1))).transpose(1, 0, 2).reshape(cross.shape)


@cache
def _taper(frame: int) -> Floats:
    return np.sin(np.arange(0.5, frame, dtype=np.float32) * np.float32(np.pi / frame))


def _stft(signal: Floats, frame: int) -> np.ndarray:
    """Half-overlapping frames, the first centred on the first sample."""
    halves = signal.reshape(*signal.shape[:-1], -1, frame // 2)
    frames = np.zeros((*signal.shape[:-1], halves.shape[-2] + 1, frame), np.float32)
    frames[..., 1:, : frame // 2] = frames[..., :-1, frame // 2 :] = halves
    frames *= _taper(frame)
    return np.fft.rfft(frames, norm="ortho")  # without a norm numpy works in float64, six times slower


def _istft(spectra: np.ndarray) -> Floats:
    frames = np.fft.irfft(spectra, norm="ortho")
    frames *= _taper(frames.shape[1])
    return (frames[:-1, frames.shape[1] // 2 :] + frames[1:, : frames.shape[1] // 2]).ravel()
