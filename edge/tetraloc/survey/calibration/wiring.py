"""Which microphone is on which channel, with which polarity, and roughly how the array is turned.

The model needs all three to be right, so they come from plain cross-correlations: every order, polarity and rotation
predicts a delay and a sign for each pair of channels at each place, and the correlations vote.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from tetraloc.acoustics import RATE_HZ, SPEED_OF_SOUND_M_S, Floats
from tetraloc.geometry import Array, rotation_matrix
from tetraloc.geometry.array import FEWEST_MICROPHONES

FRAME_SAMPLES = 256
OVERSAMPLING = 8
BAND_HZ = (300, 5000)  # higher up, a few degrees of error in a place would turn the phase around
HEADING_STEP_DEG = 3
TILT_STEP_DEG = 12
SAME_WITHIN = 0.4  # of the array's radius: wirings that put every channel this close are one
CONTENDER = 0.7  # of the best score. A table's echo can outvote the voice, so the model has the last word
MOST_CONTENDERS = 3
MOST_REVERSED = 2  # channels, which for four is any
HEADING_WAS_RIGHT_DEG = 20


@dataclass(frozen=True)
class Plugging:
    order: tuple[int, ...]  # for each microphone, the column of the audio that it is heard in
    signs: tuple[int, ...]  # for each column

    @classmethod
    def straight(cls, microphones: int) -> "Plugging":
        return cls(tuple(range(microphones)), (1,) * microphones)

    def undo(self, audio: Floats) -> Floats:
        return np.ascontiguousarray((audio * np.array(self.signs, np.float32))[:, self.order])


@dataclass(frozen=True, eq=False)
class Wiring:
    plugging: Plugging
    turn: Floats  # (3, 3): from the stated microphone positions to the real ones
    tilted: bool  # whether `turn` is more than a change of heading
    score: float


def likely_wirings(microphones_m: Floats, directions: Floats, correlations: Floats) -> list[Wiring]:
    """A few that differ in where they put the channels, the best first. Each take has a direction and correlations."""
    wirings = [
        wiring
        for tilted in ([False] if Array(microphones_m).is_line else [False, True])
        for wiring in _best_of_each_order(microphones_m, directions, correlations, tilted)
    ]
    wirings.sort(key=lambda wiring: -wiring.score)
    contenders = [wiring for wiring in wirings if wiring.score >= CONTENDER * wirings[0].score]
    distinct: list[Wiring] = []
    while contenders and len(distinct) < MOST_CONTENDERS:
        same = [wiring for wiring in contenders if _alike(wiring, contenders[0], microphones_m)]
        distinct.append(min(same, key=_surprise))
        contenders = [wiring for wiring in contenders if wiring not in same]
    return distinct


def likely_orders(microphones_m: Floats) -> list[tuple[int, ...]]:
    """The stated one first. Eight microphones have 40,320, so more than four get only those that mistakes cause:
    counting from another or the other way round, and two cables swapped."""
    array, stated = Array(microphones_m), np.arange(len(microphones_m))
    if array.count == FEWEST_MICROPHONES:
        return list(permutations(range(array.count)))
    counted = [np.roll(way, shift) for way in (stated, stated[::-1]) for shift in stated]
    swapped = [stated + (b - a) * (stated == a) + (a - b) * (stated == b) for a, b in combinations(stated, 2)]
    orders = [tuple(order.tolist()) for order in counted + swapped]
    return list(dict.fromkeys([*orders, *([] if array.is_line else array.symmetries)]))


def onset_correlations(audio: Floats) -> Floats:
    """(pairs, lags), with a peak where the pair's second channel lags its first. Negative lags wrap around."""
    frames = np.lib.stride_tricks.sliding_window_view(audio, FRAME_SAMPLES, axis=0)[:: FRAME_SAMPLES // 2]
    hertz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / RATE_HZ)
    spectra = np.fft.rfft(frames * np.hanning(FRAME_SAMPLES).astype(np.float32))
    power = (np.abs(spectra) ** 2).mean(1) + 1e-20
    # Where the power has just risen, the direct sound has arrived and most of its echoes have not.
    before = np.maximum.reduce([power[3 - age : -age] for age in (2, 3)]) + 2 * np.quantile(power, 0.2, axis=0)
    weight = (1 - before / power[3:]).clip(0) ** 4 * ((hertz >= BAND_HZ[0]) & (hertz <= BAND_HZ[1]))
    phases = spectra[3:] / (np.abs(spectra[3:]) + 1e-20)
    pairs = combinations(range(audio.shape[1]), 2)
    cross = np.array([(phases[:, b] * phases[:, a].conj() * weight).sum(0) for a, b in pairs])
    # Voices are loudest in the bass, which says least about direction: even the frequencies out, as far as heard.
    cross /= weight.sum(0) + 0.2 * weight.sum(0).mean() + 1e-20
    return np.fft.irfft(cross, FRAME_SAMPLES * OVERSAMPLING).astype(np.float32)


@cache
def _turns(tilted: bool) -> Floats:
    """(n, 3, 3): every heading, or every rotation."""
    if not tilted:
        return np.array([rotation_matrix(yaw, 0, 0) for yaw in range(0, 360, HEADING_STEP_DEG)])
    tilts = [
        rotation_matrix(0, pitch, roll)
        for pitch in range(-90, 91, TILT_STEP_DEG)
        for roll in np.linspace(0, 360, 1 + int(360 / TILT_STEP_DEG * np.cos(np.radians(pitch))), endpoint=False)
    ]
    return (_turns(False)[:: TILT_STEP_DEG // HEADING_STEP_DEG, None] @ np.array(tilts)).reshape(-1, 3, 3)


def _best_of_each_order(microphones_m: Floats, directions: Floats, correlations: Floats, tilted: bool) -> list[Wiring]:
    turns, microphones = _turns(tilted), range(len(microphones_m))
    pairs = list(combinations(microphones, 2))
    polarities = np.array([(1, *signs) for signs in product((1, -1), repeat=len(microphones) - 1)])  # -all is +all
    polarities = polarities[np.abs(polarities.sum(1)) >= len(microphones) - 2 * MOST_REVERSED]
    early = (directions @ turns @ microphones_m.T) * (RATE_HZ * OVERSAMPLING / SPEED_OF_SOUND_M_S)
    takes = np.arange(len(directions))
    # votes[i, j][n, p]: how well pair p of the audio agrees with microphones i and j under turn n, over all takes.
    votes = {
        (i, j): correlations[takes, :, np.rint(early[..., i] - early[..., j]).astype(int)].sum(1)
        for i, j in permutations(microphones, 2)
    }
    pair_signs = np.array([polarities[:, a] * polarities[:, b] for a, b in pairs], np.float32)
    best = []
    for order in likely_orders(microphones_m):
        agreement = np.stack([votes[order.index(a), order.index(b)][:, p] for p, (a, b) in enumerate(pairs)], 1)
        scores = agreement @ pair_signs
        turn, polarity = np.unravel_index(scores.argmax(), scores.shape)
        plugging = Plugging(order, tuple(polarities[polarity].tolist()))
        best.append(Wiring(plugging, turns[turn], tilted, float(scores.max())))
    return best


def _alike(first: Wiring, second: Wiring, microphones_m: Floats) -> bool:
    a_m, b_m = ((microphones_m @ wiring.turn.T)[np.argsort(wiring.plugging.order)] for wiring in (first, second))
    return are_alike(a_m, b_m) and first.plugging.signs == second.plugging.signs


def are_alike(a_m: Floats, b_m: Floats) -> bool:
    """Whether two arrays have each channel in nearly the same place."""
    return bool(np.linalg.norm(a_m - b_m, axis=1).max() < SAME_WITHIN * np.linalg.norm(a_m, axis=1).max())


def _surprise(wiring: Wiring) -> tuple[bool, bool, bool, float]:
    """A symmetric array can be described in several ways. The one that corrects the user least is preferred."""
    turn_deg = float(np.degrees(np.arccos(np.clip((np.trace(wiring.turn) - 1) / 2, -1, 1))))
    reordered = list(wiring.plugging.order) != sorted(wiring.plugging.order)
    return wiring.tilted, turn_deg > HEADING_WAS_RIGHT_DEG, reordered, turn_deg
