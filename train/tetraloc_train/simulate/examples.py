"""Training examples: windows of talkers and noise in random rooms, with their answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr
from numpy.random import Generator

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.geometry import Geometry, unit
from tetraloc.locate.layout import SPAN_SAMPLES
from tetraloc_train.simulate import sounds
from tetraloc_train.simulate.corpus import Corpus
from tetraloc_train.simulate.paths import EARLY_SAMPLES, convolve
from tetraloc_train.simulate.scenes import Source, TrueScene
from tetraloc_train.simulate.variety import beside_array, random_scene

DRY_SAMPLES = 16384
RESPONSE_SAMPLES = 6750  # 0.42 s: the longest that leaves a whole span from one transform of DRY_SAMPLES
AUDIBLE = 0.01  # a talker counts when the window holds this share of their usual power
TALKERS = 3
WALKED_RESPONSES = 5  # over a span
FAN_SHARE = 0.17  # of the rooms have one or two beside the array
NARROW_SHARE = 0.05
CASTS = {  # what plays from the places in a room, and how often
    ("speech",): 0.34,
    ("speech", "speech"): 0.15,
    ("speech", "speech", "speech"): 0.05,
    ("speech", "noise"): 0.2,
    ("speech", "speech", "noise"): 0.02,
    ("noise",): 0.2,
    ("noise", "noise"): 0.03,
    (): 0.01,
}


@dataclass(frozen=True)
class Example:
    waveform: Floats  # (SPAN_SAMPLES, microphones): the window, after what came before it or after zeros
    direct: Floats | None  # (SPAN_SAMPLES,): the talkers' direct sound alone, at the first microphone, if known
    told: Geometry
    talkers_m: Floats  # (TALKERS, 3), from the array's centre, in the room's axes
    twist: Floats  # turns the told axes into the room's
    spoke: Floats  # (TALKERS,): 1 for each that is audible in the window
    speaking: Floats  # (TALKERS,): the same for its last hop


def examples(rng: Generator, corpus: Corpus, per_scene: int, out_of_sight: bool = False) -> Iterator[Example]:
    """Without end. A room response costs as much as several windows, so each room gives `per_scene`."""
    while True:
        scene, sources = random_scene(rng, TALKERS, out_of_sight)
        responses = [_responses_on_the_way(rng, scene, source) for source in sources]
        fan_count = rng.integers(1, 3) if scene.furniture and rng.random() < FAN_SHARE else 0
        fans = [_response_with_direct(rng, scene, beside_array(rng, scene)) for _ in range(fan_count)]
        for turn in range(per_scene):
            order = np.roll(range(TALKERS), turn).tolist()
            yield _example(rng, corpus, scene, [sources[i] for i in order], [responses[i] for i in order], fans)


def _responses_on_the_way(rng: Generator, scene: TrueScene, source: Source) -> list[Floats]:
    """Evenly over a span, with the source's own position at the middle of its window. One, if it keeps still."""
    if not source.speed_m_s:
        return [_response_with_direct(rng, scene, source)]
    times_s = (np.linspace(-SPAN_SAMPLES, 0, WALKED_RESPONSES) + WINDOW_SAMPLES / 2) / RATE_HZ
    way_m = source.position_m + times_s[:, None] * source.speed_m_s * unit(source.facing * [1, 1, 0])
    seed = rng.integers(2**32)  # the same furniture all along
    steps = (replace(source, position_m=at_m) for at_m in way_m)
    return [_response_with_direct(np.random.default_rng(seed), scene, step) for step in steps]


def _heard(dry: Floats, responses: list[Floats]) -> Floats:
    """The span, fading from each response to the next."""
    if len(responses) == 1:
        return convolve(dry, responses[0])[-SPAN_SAMPLES:]
    progress = np.linspace(0, len(responses) - 1, SPAN_SAMPLES, dtype=np.float32)[:, None]
    return np.sum([_heard(dry, [each]) * (1 - np.abs(progress - i)).clip(0) for i, each in enumerate(responses)], 0)


def _response_with_direct(rng: Generator, scene: TrueScene, source: Source) -> Floats:
    """The microphones, then the first one's direct sound; at unit gain for speech."""
    paths = scene.paths(rng, source, RESPONSE_SAMPLES)
    direct = np.pad(scene.render(paths[:1], EARLY_SAMPLES)[:1], ((0, 0), (0, RESPONSE_SAMPLES - EARLY_SAMPLES)))
    heard = scene.render(paths, RESPONSE_SAMPLES)
    in_speech_band = heard.cumsum(1)[:, 8::8] - heard.cumsum(1)[:, :-8:8]
    return np.concatenate([heard, direct]) / np.sqrt((in_speech_band**2).sum(1).mean())


def _example(
    rng: Generator,
    corpus: Corpus,
    scene: TrueScene,
    sources: list[Source],
    responses: list[list[Floats]],
    fans: list[Floats],
) -> Example:
    as_in_paper = scene.furniture is None and rng.random() < 0.7
    cast = ("speech",) if as_in_paper else list(CASTS)[rng.choice(len(CASTS), p=list(CASTS.values()))]
    mixed = np.zeros((SPAN_SAMPLES, len(scene.microphones_m) + 1), np.float32)  # the last is the direct sound
    spoke, speaking = np.zeros(TALKERS), np.zeros(TALKERS)
    for index, (role, way) in enumerate(zip(cast, responses, strict=False)):
        gain = 10 ** (rng.normal(-2, 5) / 20) if index else 1.0
        if role == "speech":
            dry = _speech(rng, corpus, as_in_paper)
            spoke[index], speaking[index] = (np.mean(dry[-n:] ** 2) > AUDIBLE for n in (WINDOW_SAMPLES, HOP_SAMPLES))
            mixed += gain * _heard(dry, way)
        else:
            wet = convolve(sounds.household_noise(rng, corpus, DRY_SAMPLES), way[0][:-1])[-SPAN_SAMPLES:]
            mixed[:, :-1] += wet * (gain / np.maximum(wet.std(), 0.1))
    for response in fans:
        wet = convolve(sounds.fan(rng, DRY_SAMPLES), response[:-1])[-SPAN_SAMPLES:]
        mixed[:, :-1] += wet * (10 ** (rng.normal(-5, 6) / 20) / wet.std())
    snr_db = -4 + 58 * rng.random() ** 1.4 if as_in_paper else rng.triangular(0, 18, 55)
    level = mixed[-WINDOW_SAMPLES:, :-1].std() if as_in_paper else 1.0
    mixed[:, :-1] += _ambience(rng, corpus, responses[-1][0], as_in_paper) * (level * 10 ** (-snr_db / 20))
    if rng.random() < NARROW_SHARE:
        mixed = _narrowed(rng, mixed)
    mixed *= 10 ** rng.uniform(-3, -1.2)
    if rng.random() < 0.02:  # a shout that clips
        mixed = mixed.clip(*np.array([-1, 1], np.float32) * np.abs(mixed).max() * rng.uniform(0.3, 0.8))
    if as_in_paper or rng.random() < 0.5:  # judged alone, as by `locate`
        mixed[:-WINDOW_SAMPLES] = 0
    talkers_m = np.array([source.position_m - scene.centre_m for source in sources])
    return Example(mixed[:, :-1], mixed[:, -1], scene.told, talkers_m, scene.twist, spoke, speaking * spoke)


def _narrowed(rng: Generator, mixed: Floats) -> Floats:
    """As recorded at a lower rate, or by a card that cuts the treble: the top holds only leakage and rounding."""
    rate_hz = rng.choice([8000, 8000, 11025, 12000, 14000])
    narrow = soxr.resample(soxr.resample(np.pad(mixed, ((0, 16), (0, 0))), RATE_HZ, rate_hz), rate_hz, RATE_HZ)[
        : len(mixed)
    ]
    hiss = sounds.steady_noise(rng, len(mixed), mixed.shape[1] - 1, slope=0.0)
    narrow[:, :-1] += hiss * (narrow.std() * 10 ** rng.uniform(-6, -2.5))
    return narrow


def _speech(rng: Generator, corpus: Corpus, from_onset: bool) -> Floats:
    """Speech that starts with the window, starts anywhere in it, or is already running."""
    speed = rng.uniform(0.88, 1.14) if rng.random() < 0.4 else 1.0
    span = int(DRY_SAMPLES * speed) + 1
    kind = "onset" if from_onset else rng.choice(["onset", "anywhere", "running"], p=[0.07, 0.28, 0.65])
    if kind == "running":
        dry = sounds.running_speech(rng, corpus, span)
    else:
        clip = sounds.pick(rng, corpus.words if rng.random() < 0.75 else corpus.sentences)
        heard_samples = WINDOW_SAMPLES - rng.integers(200) if kind == "onset" else rng.integers(600, 13000)
        dry = sounds.excerpt(clip, int(heard_samples * speed) - span, span)
    dry = dry[:DRY_SAMPLES] if speed == 1 else sounds.at_speed(dry, speed, DRY_SAMPLES)
    return sounds.coloured(rng, dry, 0.8) if rng.random() < 0.5 else dry


def _ambience(rng: Generator, corpus: Corpus, response: Floats, pink: bool) -> Floats:
    """Noise from nowhere in particular, with a mean square of about 1: the microphones' own, or the room's."""
    slope = 1.0 if pink else float(rng.choice([0.0, 1.0, 1.0, 1.5]))
    own = sounds.steady_noise(rng, SPAN_SAMPLES, len(response) - 1, slope)
    if pink or rng.random() < 0.65:
        return own
    steady = sounds.steady_noise(rng, DRY_SAMPLES, 1, float(rng.choice([1.0, 2.0])))[:, 0]
    dry = steady if rng.random() < 0.7 else sounds.household_noise(rng, corpus, DRY_SAMPLES)
    diffuse = convolve(dry, response[:-1, EARLY_SAMPLES:])[-SPAN_SAMPLES:]
    return diffuse / (diffuse.std() + 1e-9) + own * rng.uniform(0.03, 0.4)
