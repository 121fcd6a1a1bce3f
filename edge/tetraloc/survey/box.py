"""A guess at the room round the array, and the evidence for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats
from tetraloc.geometry import Room, rotation_matrix
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.room import NORMALS, SURFACES, echo_steps, touched
from tetraloc.geometry.vectors import turn_deg
from tetraloc.locate.ranging.features import at_mouth, clear_of_wall
from tetraloc.survey.tables import LUCK, POOL, EchoTables

FLOOR, CEILING = SURFACES.index("floor"), SURFACES.index("ceiling")
FAR_M = 100.0  # a surface that is not sought yet
NONSENSE = -2.0  # in log odds: some phrases are an echo, or no talker, and count no more against a room than this
SHORTLISTS = (320, 96)  # of each phrase's candidates, after one bounce and after two: they hold nearly all its evidence
# The scales and the weights, in nats, of heavy-tailed priors.
USUAL_TILT_DEG, LEVEL_NATS, UPSET_NATS = 2.0, 4.0, 15.0
TAPE_M, TAPE_DEG, TAPE_NATS = 0.08, 2.5, 3.0
SIDE_NATS = 4.0  # people spread over their room, so one that is much larger than their places is unlikely

# Third bounces are weak, but there are so many that they double the lead of a far wall over its rivals.
STEPS = echo_steps(1, 2, 3)
BOUNCES, TOUCHED = np.abs(STEPS).sum(1), touched(STEPS)
WORTH = np.array([1.0, 1.0, 0.6, 0.3], np.float32)  # what an echo of so many bounces counts for
_FLIPS = 1 - 2 * (STEPS % 2)
# An echo that comes last off a surface near the array has a twin that missed it, and the two must not count twice.
# They part at about these distances: the steeper they meet the surface, the sooner.
_IS_TWIN = np.stack([STEPS < 0, STEPS > 0], -1).reshape(TOUCHED.shape)
_PARTED_M = np.full(TOUCHED.shape, 0.18)
_PARTED_M[:, FLOOR:] = np.where(np.abs(STEPS[:, 2:]) > 1, 0.05, 0.2)
_MIRRORS_PART_M = 0.12
FLUSH_M = 0.08


@dataclass(frozen=True, eq=False)
class Box:
    rotation: Floats  # takes the array's own axes to the room's
    distances_m: Floats  # from the array to each of SURFACES
    anchor: "Box | None" = None  # what the tape said

    @property
    def centre_m(self) -> Floats:
        """The array, from the room's corner."""
        return self.distances_m[::2]

    @property
    def room(self) -> Room:
        """From the array's centre, in the room's axes."""
        return Room(-self.centre_m, self.distances_m[1::2])

    @property
    def pose(self) -> Pose:
        """Of the array's own axes, from the room's corner."""
        return Pose(self.rotation, self.centre_m)

    @property
    def normals(self) -> Floats:
        """From the array to each surface, in its own axes."""
        return NORMALS @ self.rotation

    @property
    def size_m(self) -> Floats:
        return self.distances_m[::2] + self.distances_m[1::2]

    @property
    def echoes(self) -> NDArray[np.bool_]:
        """Those of STEPS that touch no surface that is still unsought."""
        return ~(TOUCHED @ (self.distances_m >= FAR_M))

    @property
    def plausibility(self) -> float:
        """Its log prior: near what the tape said, or else about level."""
        if self.anchor:
            turned = TAPE_NATS * np.log1p((turn_deg(self.rotation, self.anchor.rotation) / TAPE_DEG) ** 2)
        else:
            tilt_deg = np.degrees(np.arccos(min(np.abs(self.rotation[2]).max(), 1)))
            is_upset = self.rotation[2, 2] < 0.7  # on its side, or face down
            turned = LEVEL_NATS * np.log1p((tilt_deg / USUAL_TILT_DEG) ** 2) + UPSET_NATS * is_upset
        return float(self.plausibility_at(self.distances_m) - turned)

    def plausibility_at(self, distances_m: Floats) -> Floats:
        """The log prior of its surfaces at other distances. (..., SURFACES) -> (...)."""
        if self.anchor:
            return -TAPE_NATS * np.log1p(((distances_m - self.anchor.distances_m) / TAPE_M) ** 2).sum(-1)
        return -SIDE_NATS * np.log(distances_m[..., :FLOOR:2] + distances_m[..., 1:FLOOR:2]).sum(-1)

    def with_surfaces(self, surfaces: int | list[int], distances_m: float | Floats) -> "Box":
        changed_m = self.distances_m.copy()
        changed_m[surfaces] = distances_m
        return replace(self, distances_m=changed_m)

    def turned(self, yaw_deg: float, pitch_deg: float = 0, roll_deg: float = 0) -> "Box":
        return replace(self, rotation=rotation_matrix(yaw_deg, pitch_deg, roll_deg) @ self.rotation)

    def alike(self) -> Iterator["Box"]:
        """The eight descriptions of this room that keep its floor below."""
        for order, signs in product(([0, 1, 2], [1, 0, 2]), product((1, -1), (1, -1), (1,))):
            pairs_m = [pair[::sign] for pair, sign in zip(self.distances_m.reshape(3, 2)[order], signs, strict=True)]
            yield Box(self.rotation[order] * np.array(signs)[:, None], np.ravel(pairs_m))

    def nearest_to(self, other: "Box") -> "Box":
        """Of those that are alike, the one that is least turned from `other`, with that one's anchor."""
        return replace(max(self.alike(), key=lambda box: (box.rotation * other.rotation).sum()), anchor=other.anchor)

    def mirrors(self, echoes: NDArray[np.bool_]) -> Floats:
        """For `EchoTables.heard`, one for each of those of STEPS."""
        steps, flips = STEPS[echoes], _FLIPS[echoes]
        origins_m = steps * self.size_m + (steps % 2) * (self.distances_m[1::2] - self.centre_m)
        linear = (self.rotation.T * flips[:, None]) @ self.rotation
        return np.concatenate([linear, (origins_m @ self.rotation)[..., None]], 2)

    def prior(self, mouths_m: Floats, is_level: bool = False) -> Floats:
        """The log prior of mouths, which are in the array's own axes.

        A flat array that `is_level` can explain echoes twice by mouths beyond floor or ceiling, so those count less.
        """
        points_m = mouths_m @ self.rotation.T.astype(np.float32)
        beyond = clear_of_wall(self.room.clearances_m(points_m)[1]) if is_level else np.float32(0)
        return at_mouth(points_m, self.room) + beyond


def echo_weights(distances_m: Floats, echoes: NDArray[np.bool_]) -> Floats:
    """What each of those of STEPS counts for. (..., SURFACES) -> (..., echoes)."""
    parted = np.where(_IS_TWIN[echoes], np.minimum(distances_m[..., None, :] / _PARTED_M[echoes], 1), 1)
    return parted.prod(-1).astype(np.float32) * WORTH[BOUNCES[echoes]]


def weighed(weights: Floats, heard: Floats) -> Floats:
    """Sums echoes, less what clutter gives by luck, which would favour a room for having more of them.

    (..., echoes), (..., echoes, n) -> (..., n).
    """
    return (weights[..., None, :] @ heard)[..., 0, :] - LUCK * (weights * weights).sum(-1, keepdims=True)


def echo_log_odds(tables: EchoTables, box: Box, mouths_m: Floats, echoes: NDArray[np.bool_]) -> Floats:
    """Of each mouth, by some of the echoes. (phrases, n, 3) -> (phrases, n)."""
    heard = tables.heard(box.mirrors(echoes), mouths_m).reshape(-1, mouths_m[..., 0].size)
    weights = echo_weights(box.distances_m, echoes)
    scores = weighed(weights, heard)
    if tables.is_level(box.rotation[2]):  # a mouth half way up has the same echoes off the floor as off the ceiling
        floor_m, ceiling_m = box.distances_m[FLOOR:].tolist()
        apart_m = 2 * mouths_m.reshape(-1, 3) @ box.rotation[2].astype(np.float32) + (floor_m - ceiling_m)
        scores -= weighed(weights * (STEPS[echoes, 2] == -1), heard) * (1 - np.abs(apart_m) / _MIRRORS_PART_M).clip(0)
    return scores.reshape(mouths_m.shape[:2])


def log_odds(tables: EchoTables, box: Box, mouths_m: Floats) -> Floats:
    """Of each mouth. (phrases, n, 3) -> (phrases, n)."""
    return echo_log_odds(tables, box, mouths_m, box.echoes) + box.prior(mouths_m, tables.is_level(box.rotation[2]))


def shortlist(tables: EchoTables, box: Box, count: int = SHORTLISTS[-1]) -> tuple[Floats, Floats]:
    """Each phrase's likeliest mouths and their log odds. Only the more promising get their later echoes looked up."""
    mouths_m, echoes = tables.mouths_m, box.echoes
    scores = box.prior(mouths_m, tables.is_level(box.rotation[2]))
    for bounces, kept in enumerate([*np.maximum(SHORTLISTS, count), count], 1):
        scores += echo_log_odds(tables, box, mouths_m, echoes & (bounces == BOUNCES))
        if kept < scores.shape[1]:
            chosen = np.argpartition(-scores, kept, 1)[:, :kept] + np.arange(0, scores.size, scores.shape[1])[:, None]
            mouths_m, scores = mouths_m.reshape(-1, 3).take(chosen, 0), scores.take(chosen)
    return mouths_m, scores


def mouths_in(tables: EchoTables, box: Box, count: int) -> tuple[Floats, Floats]:
    """Each phrase's likeliest mouths, and the share of its probability that each has."""
    mouths_m, scores = shortlist(tables, box, count)
    shares = np.exp(scores - scores.max(1, keepdims=True))
    return mouths_m, shares / shares.sum(1, keepdims=True)


def per_phrase(mouth_log_odds: Floats) -> Floats:
    """With the mouth's place summed out, over the likeliest of the candidates. (..., n) -> (...)."""
    return np.log(np.exp(np.minimum(mouth_log_odds, 80)).sum(-1) / POOL + np.exp(NONSENSE))


def by_phrase(tables: EchoTables, box: Box) -> Floats:
    """Each phrase's evidence, in nats, against a room that gives no echoes."""
    return per_phrase(shortlist(tables, box)[1])


def evidence(tables: EchoTables, box: Box, mouths_m: Floats | None = None) -> float:
    """Of all the phrases, with the box's prior."""
    phrases = by_phrase(tables, box) if mouths_m is None else per_phrase(log_odds(tables, box, mouths_m))
    # That is how a flat array is fixed to a ceiling, so it is no less likely than upright.
    is_flush = box.rotation[2, 2] < -0.7 and box.distances_m[CEILING] < FLUSH_M and tables.is_level(box.rotation[2])
    return float(phrases @ tables.weights) + box.plausibility + UPSET_NATS * bool(is_flush and not box.anchor)


def best(tables: EchoTables, boxes: Iterable[Box], count: int = 1) -> list[Box]:
    boxes = list(boxes)
    return boxes if len(boxes) == 1 else sorted(boxes, key=lambda box: -evidence(tables, box))[:count]
