"""Whether the array still stands as it did in a room that is known, and if not, the smallest change that fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tetraloc.acoustics import Floats
from tetraloc.geometry import Array
from tetraloc.geometry.vectors import turn_deg
from tetraloc.survey.box import FLOOR, Box, best, by_phrase
from tetraloc.survey.fit import Fit
from tetraloc.survey.planes import HEADINGS_DEG, WALLS_M, level_box, likeliest_levels, wall_evidence
from tetraloc.survey.refine import SIDES_M, climb, refine, straightened
from tetraloc.survey.search import search
from tetraloc.survey.tables import EchoTables

# The lead of one pose over another, in nats, without the place that says most. Chosen on simulated homes.
CONFIRMED, DOUBTFUL, SUSPECT, DECISIVE = 4.0, 3.0, 8.0, 13.0
WITNESSES = 2  # surfaces that are surely elsewhere. One alone may be a wardrobe, and clutter favours some pose or other
STILL_DEG, STILL_M = 8.0, 0.25  # less is an error of the tape, which is refined without a word
SLIGHT_DEG = 20.0  # a search that has the wrong place often has the heading off by 10 to 15 degrees too
SAME_SIZE_M, FAR_MOVE_M = 0.35, 1.0
HEADINGS, CLIMBED, REORDERED = 4, 3, 1  # guesses that are kept
STEPS_M = (0.05, 0.02)
# How unlikely each change is. The echoes cannot choose between the poses that a box's symmetry gives.
PER_M, TURNED, PER_DEG, SWAPPED, RESIZED, MIRRORED = 4.0, 1.5, 1 / 720, 1.5, 2.5, 3.5
ROTATED_ORDER, OTHER_ORDER = 0.7, 1.2  # some cards start with any of their channels, and keep the others in turn
AS_LIKELY, COST_NATS = 1.0, 2.0
X_FOR_Y = [1, 0, 2]


@dataclass(frozen=True, eq=False)
class Move:
    fit: Fit  # in the axes of the room as it was known
    shift_m: Floats  # of the array, in those axes
    is_swapped: bool  # the room's x and y
    is_resized: NDArray[np.bool_]  # along each axis, beyond that
    cost: float
    changes: tuple[str, ...]  # in words


@dataclass(frozen=True, eq=False)
class Verdict:
    lead: float = 0.0  # of the best other pose
    moves: tuple[Move, ...] = ()  # if that is suspect. Two if either may have happened
    is_decided: bool = False
    is_confirmed: bool = False  # the known pose is


def still_stands(tables: EchoTables, known: Box) -> bool:
    """A quick test, which spares most searches: the walls of both pairs are heard just where they should be."""
    rivals = [known.with_surfaces([low, low + 1], _slid(known.distances_m[low : low + 2])) for low in (0, 2)]
    if (swapped := _swapped(known)) and np.abs(swapped.size_m - known.size_m).max() > SAME_SIZE_M:
        rivals.append(swapped)
    ours = by_phrase(tables, known)
    return all(tables.without_best_place(ours - by_phrase(tables, rival)) > CONFIRMED for rival in rivals)


def find_moves(tables: EchoTables, before: Fit, array: Array) -> Verdict:
    """The move may have come at any time among the phrases."""
    known = replace(before.box, anchor=None)
    still = by_phrase(tables, climb(tables, known, STEPS_M))

    def cost(box: Box) -> float | None:
        move = _ways(Fit.unheard(box), known, array)[0]
        return move.cost if move.changes else None

    def likeliest(boxes: Iterator[Box], count: int) -> list[Box]:
        moved = [(box, each) for box in boxes if (each := cost(box)) is not None]
        moved.sort(key=lambda pair: COST_NATS * pair[1] - _gains(tables, pair[0], still).max())
        return [box for box, _ in moved[:count]]

    reordered = (replace(known, rotation=known.rotation @ each) for each in array.symmetries.values())
    guesses = likeliest(reordered, REORDERED) + likeliest(_poses(tables, known), CLIMBED)
    for found in likeliest((climb(tables, straightened(tables, box), STEPS_M) for box in guesses), 1):
        since = int(_gains(tables, found, still).argmax())
        return _judged(tables.since(since), found, before, still[since:], array)
    return Verdict()


def as_move(tables: EchoTables, fit: Fit, known: Box, array: Array) -> Verdict:
    """For a room that was fitted freely, and may have turned out as the known one from another pose."""
    if not _ways(fit, known, array)[0].changes:
        return Verdict()
    still = by_phrase(tables, climb(tables, known, STEPS_M))
    lead = float(tables.without_best_place(by_phrase(tables, fit.box) - still))
    return _decided(tables, lead, fit, Fit.unheard(known), array)


def _gains(tables: EchoTables, box: Box, still: Floats) -> Floats:
    """The evidence for a move to `box` just before each phrase."""
    return ((by_phrase(tables, box) - still) * tables.weights)[::-1].cumsum()[::-1]


def _judged(tables: EchoTables, found: Box, before: Fit, still: Floats, array: Array) -> Verdict:
    """`found` has the known size. Set free, it may turn out to be a room of another size round the same pose."""
    if (lead := float(tables.without_best_place(by_phrase(tables, found) - still))) < SUSPECT:
        return Verdict(lead)
    fit = Fit.of(tables, refine(tables, found))
    verdict = _decided(tables, lead, fit.where_sure(found), before, array)
    if not verdict.is_decided or fit.is_convincing:
        return verdict
    is_odd = np.linalg.norm(verdict.moves[0].shift_m) > FAR_MOVE_M or min(before.box.size_m) < SIDES_M[0]
    if is_odd and best(tables, [fit.box, other := search(tables)])[0] is other:  # the typed room may be absurd
        free = Fit.of(tables, other.nearest_to(found))
        return _decided(tables, lead, free.where_sure(found), before, array) if free.is_convincing else verdict
    return verdict


def _decided(tables: EchoTables, lead: float, fit: Fit, before: Fit, array: Array) -> Verdict:
    known = before.box
    first, second, *_ = _ways(fit, known, array)
    if not first.changes or lead < SUSPECT:
        return Verdict(lead * bool(first.changes))
    box, is_sure, has_receded = first.fit.box, first.fit.is_sure, True
    is_parallel = box.normals @ known.normals.T > np.cos(np.radians(STILL_DEG))
    is_new = ~(is_parallel & (np.abs(box.distances_m[:, None] - known.distances_m) < STILL_M / 2)).any(1)
    # Furniture stands square to the walls, so it can fake another place in the room, and hardly another heading.
    is_shifted = np.linalg.norm(first.shift_m) > STILL_M and turn_deg(box.rotation, known.rotation) < SLIGHT_DEG
    is_askew = not (is_shifted or is_parallel.any(1).all()) or box.rotation[2] @ known.rotation[2] < 0.9
    if is_shifted and not first.is_swapped:
        # And it brings a surface nearer. Only a move also takes one further off, or away from where it was heard.
        is_further = box.distances_m - known.distances_m > STILL_M / 2
        furnished = replace(box, distances_m=np.where(is_further, known.distances_m, box.distances_m))
        ahead = tables.without_best_place(by_phrase(tables, box) - by_phrase(tables, furnished))
        is_across = np.arange(len(is_new)) // 2 == np.abs(first.shift_m).argmax()  # the others say nothing of the way
        has_receded = bool(ahead > 0 and (is_across & is_further & (is_sure | before.is_sure)).any())
        if not (has_receded or (ahead > SUSPECT / 2 and (is_across & is_sure).any())):
            return Verdict(lead)
    witnesses = 1 if (is_askew or first.is_swapped) and lead > 1.5 * DECISIVE else WITNESSES
    # Single surfaces fit a room of any size. Only two that face each other vouch for it, and walls for a long way.
    pairs = is_sure.reshape(3, 2).all(1) & ~first.is_resized
    is_vouched = (pairs[:2] if np.linalg.norm(first.shift_m) > FAR_MOVE_M else pairs).any()
    is_vouched |= is_askew and not first.is_resized.any()
    is_decided = bool(lead > DECISIVE and (is_sure & is_new).sum() >= witnesses and is_vouched and has_receded)
    return Verdict(lead, (first, second) if second.cost < first.cost + AS_LIKELY else (first,), is_decided)


def _slid(distances_m: Floats) -> Floats:
    """To two facing walls, from a little further off the nearer."""
    return distances_m + STILL_M * np.where(distances_m[0] < distances_m[1], [1, -1], [-1, 1])


def _swapped(known: Box) -> Box | None:
    beyond_m = known.size_m[X_FOR_Y] - known.centre_m
    return known.with_surfaces([1, 3, 5], beyond_m) if (beyond_m >= 0).all() else None


def _poses(tables: EchoTables, known: Box) -> Iterator[Box]:
    """Of a room of the same size, at any heading and place."""
    if swapped := _swapped(known):
        yield swapped
    length_m, width_m, height_m = known.size_m
    levels = [level_box(known.rotation, *known.distances_m[FLOOR:])]
    for level in likeliest_levels(tables, level_box(known.rotation), (height_m - 0.04, height_m + 0.04), 1):
        levels += [level] * bool(abs(level.distances_m[FLOOR] - known.distances_m[FLOOR]) > STEPS_M[0])
    for level in levels:
        walls = wall_evidence(tables, level, HEADINGS_DEG)
        (along, ahead_m), (across, left_m) = (_facing_walls(walls, side_m) for side_m in (length_m, width_m))
        quarter = len(HEADINGS_DEG) // 4
        for turn in {0, *_peaks((along + np.roll(across, -quarter))[: 2 * quarter], HEADINGS)}:
            east_m, north_m = ahead_m[turn], left_m[turn + quarter]
            walls_m = np.array([length_m - east_m, east_m, width_m - north_m, north_m]).clip(0)
            yield level.turned(-HEADINGS_DEG[turn]).with_surfaces([0, 1, 2, 3], walls_m)
        if level is levels[0]:  # turned on the spot
            at = np.abs(WALLS_M - known.distances_m[[1, 3, 0, 2], None]).argmin(1)
            on_the_spot = sum(np.roll(walls[:, index], -side * quarter) for side, index in enumerate(at))
            yield from (known.turned(-HEADINGS_DEG[turn]) for turn in _peaks(np.asarray(on_the_spot), HEADINGS))


def _peaks(round_a_circle: Floats, count: int) -> list[int]:
    is_peak = (round_a_circle >= np.roll(round_a_circle, 1)) & (round_a_circle > np.roll(round_a_circle, -1))
    return np.argsort(np.where(is_peak, -round_a_circle, np.inf))[:count].tolist()


def _facing_walls(walls: Floats, apart_m: float) -> tuple[Floats, Floats]:
    """For each heading, the best evidence for two walls about that far apart, and the distance of the one ahead."""
    behind = np.roll(walls, len(walls) // 2, 0)
    # The tape may be off, so take the best of the distances around.
    opposite = np.max(
        [
            [np.interp(apart_m + off_m - WALLS_M, WALLS_M, row, -99, 0) for row in behind]
            for off_m in np.linspace(-0.07, 0.07, 5)
        ],
        0,
    )
    return (walls + opposite).max(1), WALLS_M[(walls + opposite).argmax(1)]


def _ways(fit: Fit, known: Box, array: Array) -> list[Move]:
    """What may have happened for the room to sound so, the likeliest first."""
    return sorted((_described(fit.described_as(box), known, array) for box in fit.box.alike()), key=lambda m: m.cost)


def _described(fit: Fit, known: Box, array: Array) -> Move:
    box = fit.box
    straight, crossed = (np.abs(box.size_m - size_m) > SAME_SIZE_M for size_m in (known.size_m, known.size_m[X_FOR_Y]))
    is_swapped = bool(straight[:2].all() and not crossed[:2].any())
    is_resized = crossed if is_swapped else straight
    shift_m = (box.centre_m - known.centre_m) * ~is_resized  # of two walls that are not the known ones, neither counts
    moved_m = np.linalg.norm(shift_m)
    cost = PER_M * moved_m + RESIZED * is_resized.sum() + SWAPPED * is_swapped
    changes = [f"moved by {moved_m:.1f} m"] * bool(moved_m > STILL_M)
    if (turned_deg := turn_deg(box.rotation, known.rotation)) >= STILL_DEG:
        ways = {}
        for order, symmetry in array.symmetries.items():
            if turn_deg(box.rotation, known.rotation @ symmetry) < STILL_DEG:
                ways["given its channels in another order"] = ROTATED_ORDER if _is_rotation(order) else OTHER_ORDER
        if turned_deg < np.inf:
            is_upright = box.rotation[2] @ known.rotation[2] > 0.9
            words = f"turned by {5 * round(turned_deg / 5)} degrees"
            ways[words] = TURNED + PER_DEG * turned_deg if is_upright else MIRRORED
        ways = ways or {"set up as its mirror image": MIRRORED}
        cost += min(ways.values())
        changes.append(", or ".join(sorted(ways, key=ways.__getitem__)))
    changes += ["told the room's x and y the wrong way round"] * is_swapped
    return Move(fit, shift_m, is_swapped, is_resized, float(cost), tuple(changes))


def _is_rotation(order: tuple[int, ...]) -> bool:
    return all(channel == (order[0] + index) % len(order) for index, channel in enumerate(order))
