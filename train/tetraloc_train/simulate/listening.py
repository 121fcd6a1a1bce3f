"""Minutes in the life of a working array of any shape, with all that may pass for a fault in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import signal

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc_train.simulate import arrays, homes, sounds
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import NoPlaceError, Source, TrueScene

STYLE = homes.HomeStyle(
    smallest_m=(2.8, 2.0, 2.0),
    largest_m=(10, 7, 3.5),
    rt60_s=(0.15, 0.9),
    mounts=("table", "table", "shelf", "ceiling", "stand", "stand", "wall"),
)
RESPONSE_SAMPLES = 8192
TALKERS = 3
SPEECH_DBFS = (-50, -20)
SNR_DB = (10, 50)  # over each microphone's own hiss
TURN_S = (0.5, 8.0)
FIRST_TURN_BY_S = 2.0
PAUSE_S = (0.2, 6.0)
HUM_DBFS, DRAUGHT_DBFS = -50, -45


@dataclass(frozen=True)
class Installation:
    microphones_m: Floats  # as the user typed them
    talkers: list[Floats]  # a response for each, (microphones, taps)
    appliance: Floats


def any_array(rng: Generator) -> Floats:
    return arrays.compact(rng) if rng.random() < 0.5 else arrays.of_any_shape(rng)


def installation(rng: Generator, microphones_m: Floats) -> Installation:
    """In a random home. The microphones differ in gain and in the corner of their bass, and lie a little off."""
    count = len(microphones_m)
    box_m = np.sign(TETRAHEDRON_M) * np.abs(microphones_m).max(0).clip([0.01, 0.01, 0])  # mounted in the array's stead
    scene: TrueScene
    while True:
        try:
            scene = homes.home_scene(rng, STYLE, box_m)
            sources = [homes.talker(rng, scene) for _ in range(TALKERS)] + [Source(scene.place(rng, (0.2, 2.0)))]
            break
        except NoPlaceError:
            continue
    turned_m = microphones_m @ np.linalg.lstsq(box_m, scene.told.microphones_m)[0]
    gains = 10 ** (rng.normal(0, rng.choice([0.7, 0.7, 4]), count) / 20)
    scene = replace(scene, microphones_m=turned_m + rng.normal(0, 0.001, (count, 3)), gains=gains)
    corners_hz = rng.uniform(20, 100) * rng.uniform(0.8, 1.2, count)
    *talkers, appliance = (_response(rng, scene, source, corners_hz) for source in sources)
    return Installation(microphones_m, talkers, appliance)


def _response(rng: Generator, scene: TrueScene, source: Source, corners_hz: Floats) -> Floats:
    filters = [signal.butter(1, corner_hz, "highpass", fs=RATE_HZ) for corner_hz in corners_hz]
    responses = scene.response(rng, source, RESPONSE_SAMPLES)
    return np.array([signal.lfilter(*both, taps) for both, taps in zip(filters, responses, strict=True)], np.float32)


def speech(rng: Generator, corpus: Corpus, response: Floats, samples: int) -> Floats:
    """One talker who begins at once and never stops, over hiss. -> (samples, microphones)."""
    dry = np.concatenate([sounds.pick(rng, corpus.sentences), sounds.running_speech(rng, corpus, samples)])
    level = _amplitude(rng.uniform(*SPEECH_DBFS))
    return level * (_heard(dry[:samples], response)[:samples] + _hiss(rng, samples, len(response)))


def day(rng: Generator, corpus: Corpus, place: Installation, samples: int, trouble: str) -> Floats:
    """Turns of speech and household noise with pauses between, in 16 bits. -> (samples, microphones)."""
    audio = np.zeros((samples, len(place.appliance)), np.float32)
    start = round(rng.uniform(0, FIRST_TURN_BY_S) * RATE_HZ)
    talkers = place.talkers[: rng.integers(len(place.talkers)) + 1]
    while start < samples:
        length = round(rng.uniform(*TURN_S) * RATE_HZ)
        if rng.random() < 0.2 and start > FIRST_TURN_BY_S * RATE_HZ:
            turn = _heard(sounds.household_noise(rng, corpus, length), place.appliance)
        else:
            turn = _heard(sounds.running_speech(rng, corpus, length), sounds.pick(rng, talkers))
        audio[start : start + len(turn)] += turn[: samples - start] * _amplitude(rng.uniform(-6, 3))
        start += length + round(rng.uniform(*PAUSE_S) * RATE_HZ)
    audio += _hiss(rng, *audio.shape)
    audio *= _amplitude(rng.uniform(*SPEECH_DBFS))
    TROUBLES[trouble](rng, place, audio)
    return (np.round(audio * 2**15).clip(-(2**15), 2**15 - 1) / 2**15).astype(np.float32)


def _amplitude(decibels: float) -> float:
    return 10 ** (decibels / 20)


def _heard(dry: Floats, response: Floats) -> Floats:
    """With its decay, at a mean square of 1."""
    wet = convolve(np.pad(dry, response.shape[1]).astype(np.float32), response)
    return wet / (wet[: len(dry)].std() + 1e-12)


def _hiss(rng: Generator, samples: int, channels: int) -> Floats:
    loop = sounds.steady_noise(rng, 2**17, channels, float(rng.integers(2))) * _amplitude(-rng.uniform(*SNR_DB))
    return np.resize(loop, (samples, channels))


def _add_steadily(rng: Generator, audio: Floats, second: Floats, response: Floats, below_db: tuple[int, int]) -> None:
    """A sound that repeats, from a place in the room."""
    wet = convolve(np.concatenate([second[-response.shape[1] :], second]).astype(np.float32), response)
    audio += np.resize(wet * (audio.std() / wet.std() * _amplitude(-rng.uniform(*below_db))), audio.shape)


def _standing_wave(rng: Generator, place: Installation, audio: Floats) -> None:
    """A steady tone, at a pitch that puts a node on one microphone, or between two."""
    pitches_hz = np.arange(80, 600)
    heard = np.fft.rfft(place.appliance, RATE_HZ)[:, pitches_hz]
    likeness = np.abs(heard).min(0) / np.abs(heard).max(0) if rng.random() < 0.5 else np.cos(np.angle(heard / heard[0]))
    pitch_hz = pitches_hz[np.atleast_2d(likeness).min(0).argmin()]
    _add_steadily(rng, audio, np.sin(2 * np.pi * pitch_hz * np.arange(RATE_HZ) / RATE_HZ), place.appliance, (5, 25))


def _fan(rng: Generator, place: Installation, audio: Floats) -> None:
    _add_steadily(rng, audio, sounds.steady_noise(rng, 2**16, 1)[:, 0], place.appliance, (10, 35))


def _hum(rng: Generator, place: Installation, audio: Floats) -> None:
    """Mains and its harmonics on one channel, in a room that is never quite still."""
    _fan(rng, place, audio)
    orders = np.arange(1, rng.integers(2, 20))[:, None]
    phases = 2 * np.pi * (rng.choice([50, 60]) * orders * np.arange(RATE_HZ) / RATE_HZ + rng.random(orders.shape))
    hum = (np.sin(phases) / orders).sum(0)
    audio[:, rng.integers(audio.shape[1])] += np.resize(hum * _amplitude(HUM_DBFS) / hum.std(), len(audio))


def _draught(rng: Generator, place: Installation, audio: Floats) -> None:
    """Gusts of rumble on one channel, likewise."""
    _fan(rng, place, audio)
    rumble = signal.lfilter(*signal.butter(2, rng.uniform(50, 300), fs=RATE_HZ), rng.normal(size=2**18))
    rumble *= np.interp(np.linspace(0, 15, len(rumble)), range(16), rng.lognormal(0, 0.4, 16))
    audio[:, rng.integers(audio.shape[1])] += np.resize(rumble * _amplitude(DRAUGHT_DBFS) / rumble.std(), len(audio))


def _gate(rng: Generator, place: Installation, audio: Floats) -> None:
    """Digital silence on every channel, wherever 20 ms lie near the hiss.

    It stays open until the first turn has begun: a card that has only ever given zeros cannot be told from a muted one.
    """
    frames = audio[: len(audio) // 320 * 320].reshape(-1, 320, audio.shape[1])
    powers = frames[:, :, 0].var(1)
    is_late = np.arange(len(frames)) * 320 > (FIRST_TURN_BY_S + TURN_S[0]) * RATE_HZ
    frames[is_late & (powers < 4 * np.quantile(powers, 0.1))] = 0


TROUBLES: dict[str, Callable[[Generator, Installation, Floats], None]] = {
    "none": lambda rng, place, audio: None,
    "a fan": _fan,
    "a standing wave": _standing_wave,
    "hum on one channel": _hum,
    "a draught on one channel": _draught,
    "gated pauses": _gate,
}
