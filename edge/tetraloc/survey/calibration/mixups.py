"""Whether each take was spoken at its mark.

A mix-up of marks can look like a fault of the installation: two marks swapped, like a mirrored wiring. So the fit must
beat its rivals, which are every heading and every mirror image or turn that a wiring can cause, with the takes put at
other marks. Each explanation has a cost in nats: for the misses that it leaves, and for each fault that it assumes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Geometry, rotation_matrix, unit
from tetraloc.survey.calibration.marks import Marks
from tetraloc.survey.calibration.wiring import are_alike, likely_orders

# How far a take is off although nothing is mixed up, as the scale of a Student's t.
MOUTH_ERROR_M = 0.06
DIRECTION_ERROR_RAD = 0.035
TAILS = 6  # its degrees of freedom
HEIGHT_ERROR_M = 0.1
HEIGHTS_OFF_M = np.arange(-3, 4) / 10  # a wrong height of the array shifts all elevations at once
HEADING_ERROR_DEG = 5
HEADINGS_DEG = np.arange(-180.0, 180, 2)

# Chosen on the tuning seeds. A mix-up is the cheapest fault, because refusing costs only another try.
MIXED_UP = 3.0
TURNED = 4.0
REWIRED = 6.0
TILTED = 8.0
ELSEWHERE = 6.0  # in place of its miss, for a take from no mark at all
CLEAR_LEAD = 2.5
WORST_MISS = 5.5  # in scales, for any take
WORST_MEAN_MISS = 3.5

SAME_MARK_WITHIN = 4.0  # scales: places in one direction cannot be told apart, and need not be


class MixUp(UserError):
    """`sources` has, for each take, the index of the mark that it seems to come from, or None."""

    def __init__(self, message: str, sources: tuple[int | None, ...] = (), is_ambiguous: bool = False) -> None:
        super().__init__(message)
        self.sources, self.is_ambiguous = sources, is_ambiguous


@dataclass(frozen=True, eq=False)
class Fit:
    """The installation that suits the takes best if each was spoken at its mark."""

    directions: Floats  # (n, 3), as heard under it
    geometry: Geometry
    rewired: bool
    tilted: bool
    heading_deg: float  # its change


@dataclass(frozen=True, eq=False)
class Explanation:
    cost: float
    sources: tuple[int | None, ...]  # for each take, the mark that it was spoken at
    misses: Floats  # of the takes that have a mark, in scales

    @property
    def left_over(self) -> float:
        """The cost of the misses alone."""
        return float(_cost(self.misses).sum()) + ELSEWHERE * self.sources.count(None)

    @property
    def fits(self) -> bool:
        return bool(self.misses.max() < WORST_MISS and self.misses.mean() < WORST_MEAN_MISS)


def check_marks(marks: Marks, fit: Fit, geometry: Geometry, hearings: Sequence[Floats]) -> None:
    """Raises UserError unless `fit` leaves little, and clearly beats every mix-up.

    `hearings` are the takes' directions for the stated `geometry` under some wirings, the stated one first.
    """
    misses = _misses(fit.directions, fit.geometry, marks).diagonal(axis1=-2, axis2=-1)
    costs = _cost(misses).sum(-1) + _height_cost()
    faults = REWIRED * fit.rewired + (TURNED + TILTED if fit.tilted else _heading_cost(fit.heading_deg))
    fitted = Explanation(float(costs.min() + faults), tuple(range(len(marks.numbers))), misses[costs.argmin()])
    rival = _best_mix_up(marks, geometry, hearings)
    if fitted.fits and fitted.cost + CLEAR_LEAD < rival.cost:
        return
    if fitted.fits and min(fitted.cost - rival.cost, fitted.left_over - rival.left_over) < CLEAR_LEAD:
        raise MixUp(_ambiguity(marks, fit, rival), rival.sources, is_ambiguous=True)
    if rival.fits:
        raise MixUp(f"Nothing was changed, because {_mix_up(marks, rival)}. {_cure(marks, rival)}", rival.sources)
    raise UserError(
        "Nothing was changed, because no wiring or rotation of the array fits these marks. "
        "Check the marks, the array and its position, and speak again."
    )


def _best_mix_up(marks: Marks, geometry: Geometry, hearings: Sequence[Floats]) -> Explanation:
    headings = np.array([rotation_matrix(heading_deg, 0, 0) for heading_deg in HEADINGS_DEG])
    symmetries = _symmetries(geometry.microphones_m)
    # Axes: wiring, heading, height, take, mark.
    heard = np.array([directions @ symmetry for directions in hearings for symmetry in symmetries])
    misses = _misses(heard[:, None], geometry, marks, headings)
    rewired = np.arange(len(heard)) > 0
    faults = MIXED_UP + REWIRED * rewired[:, None, None] + _heading_cost(HEADINGS_DEG)[:, None] + _height_cost()
    marked = unit(marks.mouths_m - geometry.centre_m)
    same = _misses(marked, geometry, marks)[np.abs(HEIGHTS_OFF_M).argmin()] < SAME_MARK_WITHIN
    costs, takes = _cost(misses), np.arange(len(marked))
    at_own, at_others = costs[..., takes, takes], np.where(same, np.inf, costs)
    at_other = at_others.min(-1)
    at_best = np.minimum(at_own, at_other)

    # Each take goes where it fits best, and at least one to another mark.
    totals = (faults + at_best.sum(-1))[..., None] + at_other - at_best
    *way, moved = np.unravel_index(totals.argmin(), totals.shape)
    best = tuple(way)
    sources = np.where((at_other[best] < at_own[best]) | (takes == moved), at_others[best].argmin(-1), takes)
    at_marks = Explanation(float(totals.min()), tuple(sources.tolist()), misses[best][takes, sources])

    # Or one take came from none of them.
    totals = (faults + ELSEWHERE + at_own.sum(-1))[..., None] - at_own
    *way, stray = np.unravel_index(totals.argmin(), totals.shape)
    others = np.delete(misses[tuple(way)].diagonal(), stray)
    elsewhere = Explanation(float(totals.min()), tuple(None if t == stray else t for t in takes.tolist()), others)
    return min(at_marks, elsewhere, key=lambda explanation: explanation.cost)


def _misses(directions: Floats, geometry: Geometry, marks: Marks, turns: Floats | None = None) -> Floats:
    """(..., takes, 3) -> (..., heights, takes, marks), in scales, for the array after `turns`.

    A miss counts by the delays that it changes, so a flat array is not blamed for elevations that it cannot hear.
    """
    _, extents_m, axes = np.linalg.svd(geometry.microphones_m - geometry.microphones_m.mean(0), full_matrices=False)
    sensitivity = axes.T * extents_m / extents_m[0]
    offsets_m = marks.mouths_m - geometry.centre_m - HEIGHTS_OFF_M[:, None, None] * [0, 0, 1]
    scales = np.hypot(MOUTH_ERROR_M / np.linalg.norm(offsets_m, axis=-1), DIRECTION_ERROR_RAD)
    marked = unit(offsets_m) if turns is None else unit(offsets_m) @ turns[:, None]
    heard, marked = (directions @ sensitivity)[..., None, :, :], marked @ sensitivity
    squares = (heard**2).sum(-1)[..., None] + (marked**2).sum(-1)[..., None, :] - 2 * heard @ marked.swapaxes(-1, -2)
    return np.sqrt(squares.clip(0)) / scales[:, None]


def _symmetries(microphones_m: Floats) -> list[Floats]:
    """The turns and mirror images of the array that another order of its channels gives, the identity first."""
    offsets_m = microphones_m - microphones_m.mean(0)
    found: list[Floats] = [np.eye(3)]
    for order in likely_orders(microphones_m)[1:]:
        left, _, right = np.linalg.svd(offsets_m.T @ offsets_m[list(order)])
        if are_alike(offsets_m @ left @ right, offsets_m[list(order)]):
            found.append(left @ right)
    return found


def _cost(misses: Floats) -> Floats:
    return (TAILS + 2) / 2 * np.log1p(misses**2 / TAILS)


def _height_cost() -> Floats:
    return np.log1p((HEIGHTS_OFF_M / HEIGHT_ERROR_M) ** 2)


def _heading_cost(heading_deg: Floats | float) -> Floats:
    return np.minimum((np.asarray(heading_deg) / HEADING_ERROR_DEG) ** 2 / 2, TURNED)


def _mix_up(marks: Marks, rival: Explanation) -> str:
    clauses = []
    for take, source in enumerate(rival.sources):
        if source is None:
            clauses.append(f"the speech for {marks.name(take)} came from somewhere else")
        elif source != take and rival.sources[source] != take:
            clauses.append(f"the speech for {marks.name(take)} came from {marks.name(source)}")
        elif source > take:
            clauses.append(f"{marks.name(take)} and {marks.name(source)} were swapped")
    return ", and ".join(clauses)


def _cure(marks: Marks, rival: Explanation) -> str:
    *others, last = (str(marks.numbers[take]) for take, source in enumerate(rival.sources) if source != take)
    wrong = f"marks {', '.join(others)} and {last}" if others else f"mark {last}"
    return f"Check where you stood, and speak again at {wrong}."


def _ambiguity(marks: Marks, fit: Fit, rival: Explanation) -> str:
    if fit.rewired:
        fault = "the wiring is mirrored or reordered"
    elif fit.tilted or abs(fit.heading_deg) > HEADING_ERROR_DEG:
        fault = "the array is turned"
    else:
        fault = "the marks were missed by a little"
    return (
        f"Nothing was changed, because two explanations fit: either {_mix_up(marks, rival)}, or {fault}. "
        "Speak again from four or more marks at uneven angles around the array, such as the suggested ones."
    )
