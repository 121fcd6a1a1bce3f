"""Stretches of dry sound to play in a room: speech, recorded noise and made-up noise."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry.array import FEWEST_MICROPHONES
from tetraloc_train.simulate.corpus import Corpus


def pick(rng: Generator, clips: list[Floats]) -> Floats:
    return clips[rng.integers(len(clips))]


def excerpt(clip: Floats, start: int, samples: int) -> Floats:
    """`samples` of the clip from `start`, with silence before its beginning and after its end."""
    out = np.zeros(samples, np.float32)
    part = clip[max(start, 0) : max(start + samples, 0)]
    out[max(-start, 0) :][: len(part)] = part
    return out


def running_speech(rng: Generator, corpus: Corpus, samples: int) -> Floats:
    """Sentence after sentence, from a random point in the first."""
    first = pick(rng, corpus.sentences)
    parts = [first[rng.integers(max(1, len(first) - samples)) :]]
    while sum(map(len, parts)) < samples:
        parts.append(pick(rng, corpus.sentences))
    return np.concatenate([part[:samples] for part in parts])[:samples]


def steady_noise(rng: Generator, samples: int, channels: int = FEWEST_MICROPHONES, slope: float = 1.0) -> Floats:
    """Independent in each channel, with power falling as frequency ** -slope: 1 is pink. -> (samples, channels)."""
    pool = _noise_pool(slope, max(2**21, 2 ** (8 * samples).bit_length()))
    stride = len(pool) // channels  # a stretch each, so that no channel is a delayed copy of another
    starts = stride * rng.permutation(channels) + rng.integers(stride - samples, size=channels)
    return np.stack([pool[start : start + samples] for start in starts]).T


@cache
def _noise_pool(slope: float, samples: int) -> Floats:
    hertz = fft.rfftfreq(samples, 1 / RATE_HZ)
    white = fft.rfft(np.random.default_rng(0).standard_normal(samples, np.float32))
    pool = fft.irfft(white * ((hertz >= 20) * hertz.clip(20) ** (-slope / 2)))
    return (pool / pool.std()).astype(np.float32)


def household_noise(rng: Generator, corpus: Corpus, samples: int) -> Floats:
    """A recorded noise at a random speed, or a made-up one: few recordings must stand for all that is not speech."""
    if not corpus.noises or rng.random() < 0.25:
        return coloured(rng, [_tones, _clatter, _hum][rng.integers(3)](rng, samples))
    clip, speed = pick(rng, corpus.noises), rng.lognormal(0, 0.22)
    span = int(samples * speed) + 2
    start = (
        rng.integers(-span // 2, max(len(clip) - span, 0) + 1)
        if len(clip) < 4 * span
        else rng.integers(len(clip) - span)
    )
    return coloured(rng, at_speed(excerpt(clip, int(start), span), speed, samples))


def fan(rng: Generator, samples: int) -> Floats:
    return coloured(rng, _hum(rng, samples))


def at_speed(sound: Floats, speed: float, samples: int) -> Floats:
    return np.interp(np.arange(samples) * speed, np.arange(len(sound)), sound).astype(np.float32)


def coloured(rng: Generator, sound: Floats, depth: float = 1.0) -> Floats:
    """Through a random second-order filter of about unit gain, as another mouth or microphone would give it."""
    zeros, poles = np.c_[np.ones(2), rng.uniform(-0.42, 0.42, (2, 2)) * depth]
    return signal.lfilter(zeros, poles, sound).astype(np.float32)


def _strikes(rng: Generator, samples: int, per_s: float, decay_s: float) -> Floats:
    hits = np.zeros(samples)
    count = 1 + rng.poisson(per_s * samples / RATE_HZ)
    hits[rng.integers(samples, size=count)] = rng.lognormal(0, 0.7, count)
    return signal.lfilter([1], [1, -np.exp(-1 / (decay_s * RATE_HZ))], hits)


def _harmonics(rng: Generator, pitch_hz: Floats) -> Floats:
    count = int(min(rng.integers(1, 30), 7500 / pitch_hz.max()))
    cycle = np.zeros(257, complex)
    cycle[1 : count + 1] = rng.normal(size=count) * np.arange(1, count + 1) ** -rng.uniform(0, 2)
    return fft.irfft(cycle, 4096)[(np.cumsum(pitch_hz) * (4096 / RATE_HZ)).astype(int) % 4096] * 2048


def _tones(rng: Generator, samples: int) -> Floats:
    """Beeps, chimes and notes."""
    out = np.zeros(samples)
    for _ in range(rng.integers(1, 4)):
        envelope = _strikes(rng, samples, rng.uniform(1, 6), rng.uniform(0.04, 0.6))
        pitch_hz = np.full(samples, 80 * 40 ** rng.random())
        out += _harmonics(rng, pitch_hz) * (envelope if rng.random() < 0.7 else envelope > 0.4)
    return out


def _clatter(rng: Generator, samples: int) -> Floats:
    """Knocks, steps and cutlery."""
    burst = steady_noise(rng, samples, 1, float(rng.integers(3)))[:, 0]
    burst = burst * _strikes(rng, samples, rng.uniform(1, 15), 0.002 * 60 ** rng.random())
    ring = signal.lfilter(*signal.iirpeak(100 * 60 ** rng.random(), 2 * 40 ** rng.random(), RATE_HZ), burst)
    out = ring + burst * rng.uniform(0, 0.5)
    return out / (out.std() + 1e-9)


def _hum(rng: Generator, samples: int) -> Floats:
    """Fans and motors."""
    pitch_hz = 45 * 12 ** rng.random() * (1 + rng.normal(0, 0.01) * np.linspace(-1, 1, samples))
    return steady_noise(rng, samples, 1, float(rng.integers(3)))[:, 0] + _harmonics(rng, pitch_hz) * rng.exponential(1)
