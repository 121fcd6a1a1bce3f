"""Improves a guess at the room: by small moves of all of it, and by trying one surface at every distance."""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry.room import SURFACES
from tetraloc.locate.ranging.features import at_usual_height, clear_of_wall
from tetraloc.survey.box import (
    FAR_M,
    FLOOR,
    TOUCHED,
    Box,
    best,
    echo_weights,
    evidence,
    mouths_in,
    per_phrase,
    shortlist,
    weighed,
)
from tetraloc.survey.tables import EchoTables

LOWEST_ARRAY_M = 0.4  # a level surface that is nearer below is a table, or else the array hangs under a ceiling
HEIGHTS_M, SIDES_M = (2.0, 4.2), (2.0, 12.0)
SWEPT_M = np.arange(0.01, 8.0, 0.03)
CLIMBED, SWEPT, SWEPT_LEVEL = 40, 32, 96  # candidates of each phrase
RIVAL_M, TEMPER, LEAST_DOUBT_M = 0.15, 0.2, 0.015  # a surface's phrases are not independent
MOST_STEPS = 20  # in a row. A surface too far off to be heard follows its prior, and would take thousands
AT_ONCE = 8  # distances, which bounds the memory
DEGREES_IN_M = 25.0  # a turn that moves the walls as much as a metre's shift does
STRAIGHTENING_DEG = np.array([(2.5, 0, 0), (0, 1.5, 0), (0, 0, 1.5), (1.0, 0, 0)])  # yaw, pitch and roll
POLISHING_DEG = STRAIGHTENING_DEG / 2


@dataclass(frozen=True, eq=False)
class Sweep:
    """The evidence for one surface at every distance that it may have. Its present one comes first."""

    tables: EchoTables
    distances_m: Floats
    phrases: Floats  # (distances, phrases)
    prior: Floats | float = 0.0

    @property
    def total(self) -> Floats:
        return self.phrases @ self.tables.weights + self.prior

    @property
    def best_m(self) -> float:
        return float(self.distances_m[self.total.argmax()])

    def from_best(self) -> "Sweep":
        order = np.argsort(-self.total)
        prior = np.broadcast_to(self.prior, order.shape)
        return Sweep(self.tables, self.distances_m[order], self.phrases[order], prior[order])

    @property
    def lead(self) -> float:
        """Of the present distance over its best rival, in nats, without the place that says most."""
        leads = self.tables.without_best_place(self.phrases[0] - self.phrases)
        return float(leads[np.abs(self.distances_m - self.distances_m[0]) > RIVAL_M].min(initial=np.inf))

    @property
    def doubt_m(self) -> float | None:
        """How far off the present distance may be. None if another does nearly as well."""
        if self.lead < self.tables.sure_lead:
            return None
        off_m, total = self.distances_m - self.distances_m[0], self.total
        shares = np.exp(TEMPER * (total - total.max())) * (np.abs(off_m) <= RIVAL_M)
        variance = shares @ off_m**2 / shares.sum()
        return round(math.hypot(LEAST_DOUBT_M, math.sqrt(variance)), 3)


def sweep(tables: EchoTables, box: Box, surface: int) -> Sweep:
    """A surface that is near the array shows only in the later echoes of the others."""
    low_m, high_m = np.subtract(HEIGHTS_M if surface >= FLOOR else SIDES_M, min(box.distances_m[surface ^ 1], 8))
    low_m = max(low_m, LOWEST_ARRAY_M) if surface == FLOOR else low_m
    swept_m = np.r_[box.distances_m[surface], SWEPT_M[(low_m < SWEPT_M) & (high_m > SWEPT_M)]]
    boxes_m = np.where(np.arange(len(SURFACES)) == surface, swept_m[:, None], box.distances_m)
    mouths_m, others = shortlist(tables, box.with_surfaces(surface, FAR_M), SWEPT if surface < FLOOR else SWEPT_LEVEL)
    own = box.with_surfaces(surface, 0).echoes & TOUCHED[:, surface]
    at_0, at_1 = (box.with_surfaces(surface, distance_m).mirrors(own) for distance_m in (0.0, 1.0))
    outwards_m = mouths_m @ box.normals[surface].astype(np.float32)

    def at(boxes_m: Floats) -> Floats:
        distances_m = boxes_m[:, surface, None, None].astype(np.float32)
        mirrors = at_0 + distances_m[..., None] * (at_1 - at_0)
        heard = tables.heard(mirrors.reshape(-1, 3, 4), mouths_m).reshape(len(boxes_m), own.sum(), -1)
        scores = weighed(echo_weights(boxes_m, own), heard).reshape(-1, *others.shape) + others
        if surface == FLOOR:
            unsought = at_usual_height(np.array([FAR_M], np.float32))
            return per_phrase(scores + at_usual_height(distances_m - outwards_m) - unsought)
        return per_phrase(scores + clear_of_wall(distances_m - outwards_m))

    phrases = np.concatenate([at(part) for part in np.array_split(boxes_m, len(boxes_m) // AT_ONCE + 1)])
    return Sweep(tables, swept_m, phrases, box.plausibility_at(boxes_m))


def climb(tables: EchoTables, box: Box, steps_m: tuple[float, ...]) -> Box:
    moves: list[int | str] = [*np.flatnonzero(box.distances_m < FAR_M).tolist(), "scale", "yaw", "pitch", "roll"]
    for step_m in steps_m:
        mouths_m = shortlist(tables, box, CLIMBED)[0]
        highest, helped = evidence(tables, box, mouths_m), list[bool]()
        for index, move in enumerate(moves * 2):
            if index == len(moves) and not any(helped):
                break
            helped.append(False)
            for sign in (1, -1):
                for _ in range(MOST_STEPS):
                    trial = _moved(box, mouths_m, move, sign * step_m)
                    if not (score := evidence(tables, *trial)) > highest:
                        break
                    (box, mouths_m), highest, helped[-1] = trial, score, True
                if helped[-1]:
                    break
    return box


def _moved(box: Box, mouths_m: Floats, move: int | str, step_m: float) -> tuple[Box, Floats]:
    if isinstance(move, int):
        least_m = min(LOWEST_ARRAY_M if move == FLOOR else SWEPT_M[0], box.distances_m[move])
        return box.with_surfaces(move, max(box.distances_m[move] + step_m, least_m)), mouths_m
    if move == "scale":  # a larger room, with its talkers further off, gives much the same bearings
        scale = 1 + step_m / 3
        scaled_m = np.where(box.distances_m < FAR_M, box.distances_m * scale, box.distances_m)
        return replace(box, distances_m=scaled_m), mouths_m * np.float32(scale)
    return box.turned(*(step_m * DEGREES_IN_M * (move == axis) for axis in ("yaw", "pitch", "roll"))), mouths_m


def swept(tables: EchoTables, box: Box, surfaces: Iterable[int]) -> Box:
    """With each of those surfaces in turn at its best distance."""
    for surface in surfaces:
        if box.distances_m[surface] >= FAR_M:
            box = box.with_surfaces(surface, SIDES_M[0])
            box = box.with_surfaces(surface, sweep(tables, box, surface).best_m)
        elif (best_m := sweep(tables, box, surface).best_m) != box.distances_m[surface]:
            (box,) = best(tables, [box, box.with_surfaces(surface, best_m)])
    return box


def straightened(tables: EchoTables, box: Box, steps_deg: Floats = STRAIGHTENING_DEG) -> Box:
    """A wrong heading or tilt hides in the mouths' own errors of bearing, so they are chosen anew at each step."""
    highest = evidence(tables, box)
    for step_deg in steps_deg:
        for turn_deg in (step_deg, -step_deg):
            before = box
            while (score := evidence(tables, trial := box.turned(*turn_deg))) > highest:
                box, highest = trial, score
            if box is not before:
                break
    return box


def refine(tables: EchoTables, box: Box, sure: Container[int] = ()) -> Box:
    """The surfaces that are `sure` move only by small steps."""
    box = climb(tables, straightened(tables, climb(tables, box, (0.05,))), (0.1, 0.04))
    box = swept(tables, box, (each for each in np.argsort(box.distances_m).tolist() if each not in sure))
    return polished(tables, climb(tables, box, (0.02,)))


def polished(tables: EchoTables, box: Box) -> Box:
    """Sparse candidates favour some heading by luck, so for the last steps they crowd round the likely distances."""
    mouths_m, shares = mouths_in(tables, box, SWEPT)
    tables = tables.narrowed(np.linalg.norm(mouths_m, axis=-1), shares)
    return climb(tables, straightened(tables, box, POLISHING_DEG), (0.015, 0.007))
