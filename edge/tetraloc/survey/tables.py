"""For each phrase, the odds that an echo came from each bearing at each delay, and where its mouth may have been."""

from collections.abc import Sequence
from copy import copy
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tetraloc.acoustics import SAMPLES_PER_M, Floats
from tetraloc.geometry import Array, tangents, unit
from tetraloc.geometry.vectors import fibonacci_sphere
from tetraloc.locate.layout import DISTANCES_M
from tetraloc.locate.ranging.traces import LATEST, UPSAMPLING
from tetraloc.survey.evidence import FIRST_KEPT, Window, mean_direction, phrases_of, places_of

BEARINGS = 400
DELAYS = LATEST  # whole samples
CELLS = 12  # to each side, along each axis of the grid that finds a vector's bearing
STEPS_IN_NAT = 16
# Chosen on simulated homes.
USUAL_SIGMAS, LOUDEST_SIGMAS, BLOCKED = 1.6, 6.0, 0.35
FIRST_DELAY = 6  # before it, the direct sound hides any echo
SHARED = 0.4  # a phrase's windows share their clutter, so their sum is divided by their count to this power
MOST_NATS = 5.0  # that one echo counts for
LUCK = 0.25  # in nats: half the variance of clutter in a table, which is what it adds to a sum of odds
SURE_LEAD, FLAT_SURE_LEAD = 6.0, 7.0  # in nats. A flat array confuses echoes with their mirror images
POOL = 1024  # candidates for each phrase's mouth
NARROWED_SHARE = 0.05  # of a distance, that is left open for a last polish
NEAREST_M, FARTHEST_M = 0.5, 8.0
ERASED_SAMPLES = 4  # to either side of an echo
CHUNK = 2**16  # look-ups at once: they stay in the cache


class EchoTables:
    def __init__(self, windows: Sequence[Window], array: Array) -> None:
        phrases = phrases_of(windows)
        self.mouths_m = np.array([_candidates(phrase, array) for phrase in phrases], np.float32)  # (phrases, POOL, 3)
        self.sure_lead = FLAT_SURE_LEAD if array.is_flat else SURE_LEAD
        self._normal = array.axes[-1] * array.is_flat
        self._directions = np.array([mean_direction(phrase) for phrase in phrases])
        self._tables = np.empty((len(phrases), BEARINGS, DELAYS), np.int8)
        for table, phrase in zip(self._tables, phrases, strict=True):
            table[:] = _table(phrase, array)
        self._weigh()

    def _weigh(self) -> None:
        self.places = places_of(self._directions)
        # The phrases of one seat share their furniture and their mistakes, so many of them count for little more.
        self.weights = (np.bincount(self.places)[self.places] ** -0.5).astype(np.float32)

    def since(self, phrase: int) -> "EchoTables":
        return self._only(slice(phrase, None))

    def at_most(self, count: int) -> "EchoTables":
        """With no more phrases than that, taken evenly from the first to the last."""
        if len(self.weights) <= count:
            return self
        return self._only(np.linspace(0, len(self.weights) - 1, count).round().astype(np.intp))

    def _only(self, phrases: slice | NDArray[np.intp]) -> "EchoTables":
        some = copy(self)
        some.mouths_m, some._tables = self.mouths_m[phrases], self._tables[phrases]
        some._directions = self._directions[phrases]
        some._weigh()
        return some

    def narrowed(self, distances_m: Floats, shares: Floats) -> "EchoTables":
        """With every candidate near one of those (phrases, n) distances, as often as its share."""
        along, jitter = _evenly(POOL)[0], (np.arange(POOL) * np.sqrt(2) % 1 - 0.5) * NARROWED_SHARE
        drawn_m = [
            each_m[total.searchsorted(along * total[-1])]
            for each_m, total in zip(distances_m, shares.cumsum(1), strict=True)
        ]
        closer = copy(self)
        closer.mouths_m = (unit(self.mouths_m) * (np.array(drawn_m) * (1 + jitter))[..., None]).astype(np.float32)
        return closer

    def is_level(self, up: Floats) -> bool:
        """Whether the array is flat and lies so that it hears above and below alike."""
        return bool(abs(self._normal @ up) > 0.95)

    def without_best_place(self, gains: Floats) -> Floats:
        """The sum over (..., phrases). Furniture fakes a surface for one place, and hardly for two."""
        by_place = (gains * self.weights) @ np.eye(self.places.max() + 1)[self.places]
        return by_place.sum(-1) - by_place.max(-1)

    def erase(self, mirrors: Floats, mouths_m: Floats) -> None:
        """Takes those echoes of (phrases, n, 3) mouths out, from every bearing, so that nothing else can claim them."""
        images_m = np.einsum("eab,pnb->pena", mirrors[..., :3], mouths_m) + mirrors[:, None, :, 3]
        delays = (np.linalg.norm(images_m, axis=-1) - np.linalg.norm(mouths_m, axis=-1)[:, None]) * SAMPLES_PER_M
        for table, own in zip(self._tables, delays.reshape(len(delays), -1, 1), strict=True):
            table[:, (np.abs(np.arange(DELAYS) - own) < ERASED_SAMPLES).any(0)] = LUCK * STEPS_IN_NAT

    def heard(self, mirrors: Floats, mouths_m: Floats) -> Floats:
        """The log odds of each echo of each mouth. (echoes, 3, 4), (phrases, n, 3) -> (echoes, phrases, n).

        Each mirror takes a mouth's (x, y, z, 1) to its image. All are in the array's own axes, from its centre.
        """
        flat_m = np.ones((4, mouths_m[..., 0].size), np.float32)
        flat_m[:3] = mouths_m.reshape(-1, 3).T
        direct = np.linalg.norm(flat_m[:3], axis=0) * np.float32(SAMPLES_PER_M) - np.float32(0.5)
        starts = np.repeat(np.arange(len(mouths_m), dtype=np.int32) * (BEARINGS * DELAYS), mouths_m.shape[1])
        mirrors = (mirrors * SAMPLES_PER_M).astype(np.float32).transpose(1, 0, 2)
        out, rows, step = np.empty((mirrors.shape[1], len(starts)), np.int8), _rows(), max(1, CHUNK // len(starts))
        for first in range(0, len(out), step):
            images = (mirrors[:, first : first + step].reshape(-1, 4) @ flat_m).reshape(3, -1)
            length = np.sqrt(np.einsum("an,an->n", images, images)) + np.float32(1e-6)
            images *= np.float32(CELLS) / length
            cells = _STRIDES @ np.rint(images, out=images) + _STRIDES.sum() * CELLS
            index = (length.reshape(-1, len(starts)) - direct).clip(0, DELAYS - 1).astype(np.int32)
            index += starts
            index += rows.take(cells.astype(np.intp)).reshape(index.shape)
            out[first : first + step] = self._tables.take(index)
        return out.reshape(-1, *mouths_m.shape[:2]) * np.float32(1 / STEPS_IN_NAT)


_STRIDES = np.float32(2 * CELLS + 1) ** np.arange(2, -1, -1, dtype=np.float32)


@cache
def _rows() -> NDArray[np.int32]:
    """For each cell of the grid, where the row of its nearest bearing starts in a table."""
    cells = np.mgrid[(slice(-CELLS, CELLS + 1),) * 3].reshape(3, -1, 2 * CELLS + 1).T.astype(np.float32)
    nearest = np.transpose([(part @ fibonacci_sphere(BEARINGS).T).argmax(1) for part in cells])
    return (nearest.ravel() * DELAYS).astype(np.int32)


def _table(phrase: Sequence[Window], array: Array) -> Floats:
    present = sum(np.log(_echo_odds(window, array)) for window in phrase) * len(phrase) ** -SHARED
    table = np.log(BLOCKED + (1 - BLOCKED) * np.exp(np.minimum(present, MOST_NATS)))
    # Clutter must count for nothing, or faint echoes would drive their wall out of the tables' reach.
    table -= _smoothed(table.mean(0), 60)
    table[:, :FIRST_DELAY] = table[:, -1] = LUCK / 2
    return np.rint(table * STEPS_IN_NAT)


def _echo_odds(window: Window, array: Array) -> Floats:
    """Of an echo within a sample or two of each delay, against none. -> (BEARINGS, DELAYS)."""
    lead = (fibonacci_sphere(BEARINGS) - window.direction) @ array.microphones_m.T * SAMPLES_PER_M
    starts = np.rint((-lead - FIRST_KEPT) * UPSAMPLING).astype(int).T
    padded = np.pad(window.traces, ((0, 0), (0, 64 * UPSAMPLING))).astype(np.float32)
    halves = np.ascontiguousarray(padded.reshape(array.count, -1, 2).transpose(0, 2, 1))  # even and odd quarters
    runs = sliding_window_view(halves, 2 * DELAYS, 2)
    heard = sum(run[start % 2, start // 2] for run, start in zip(runs, starts, strict=True))
    power = np.einsum("bd,bd->d", heard, heard) / BEARINGS
    usual = np.maximum(_smoothed(power, 120), 0.5 * power.mean())
    heard *= (USUAL_SIGMAS / np.sqrt(usual + 1e-9)).astype(np.float32)
    odds = np.exp(np.minimum(heard, LOUDEST_SIGMAS * USUAL_SIGMAS, out=heard), out=heard)
    odds = odds[:, ::2] + odds[:, 1::2]
    for _ in range(3):  # nearly a Gaussian of 1.3 samples
        pairs = odds[:, 1:] + odds[:, :-1]
        odds[:, 1:-1] = (pairs[:, 1:] + pairs[:, :-1]) / 4
    return odds * np.float32(np.exp(-(USUAL_SIGMAS**2) / 2) / 2)


def _smoothed(values: Floats, reach: int) -> Floats:
    return np.convolve(np.pad(values, reach, "reflect"), np.ones(2 * reach + 1) / (2 * reach + 1), "valid")


def _evenly(count: int) -> Floats:
    """Points that fill the unit cube. -> (3, count)."""
    return ((np.arange(count)[:, None] + 0.5) * [0.6180340, 0.7548777, 0.5698403] % 1).T


def _candidates(phrase: Sequence[Window], array: Array) -> Floats:
    """Places along and beside the ray, drawn evenly from the direction network's belief. Any first few are even too."""
    along, radius, angle = _evenly(POOL)
    prior = np.exp(0.8 * np.mean([window.prior for window in phrase], 0))
    prior = np.cumsum(prior * (DISTANCES_M > NEAREST_M) * (DISTANCES_M < FARTHEST_M))
    spread_rad = np.min([window.spread_rad for window in phrase], 0).clip(max=0.15)
    aside = np.sqrt(-2 * np.log(1 - radius)) * np.array([np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)])
    direction = mean_direction(phrase)
    rays = unit(direction + (aside.T * np.hypot(spread_rad, 0.012)) @ np.array(tangents(direction)))
    if array.is_flat:  # it hears its two sides alike
        rays[::3] -= 2 * (rays[::3] @ array.axes[-1])[:, None] * array.axes[-1]
    return np.interp(along, prior / prior[-1], DISTANCES_M)[:, None] * rays
