"""One look at the windows that have been gathered: has the array moved, and can the room be fitted better?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tetraloc.geometry import Geometry
from tetraloc.geometry.installation import Pose
from tetraloc.survey.box import CEILING, Box, shortlist
from tetraloc.survey.evidence import Window, places_in
from tetraloc.survey.fit import TAPE_SLIP_M, Fit, fitted
from tetraloc.survey.furniture import furniture_in, on_a_table
from tetraloc.survey.learned import Learned
from tetraloc.survey.moves import DOUBTFUL, X_FOR_Y, Move, Verdict, as_move, find_moves, still_stands
from tetraloc.survey.tables import EchoTables

FEWEST_WINDOWS, RECENT = 18, 36  # for a check and for a fit: some 12 and 25 s of speech
FEWEST_PLACES, AMPLE_PLACES = 3, 5
UNDER_CEILING_M = 0.6
MOSTLY = 0.7


@dataclass(frozen=True, eq=False)
class Outcome:
    learned: Learned | None = None  # if anything is new
    has_moved: bool = False
    is_in_doubt: bool = False  # it may have moved


@dataclass(frozen=True, eq=False)
class Review:
    """Seconds of work, which may be done in another process."""

    typed: Geometry
    learned: Learned | None
    windows: Sequence[Window]
    refits: bool
    unchecked: int = RECENT  # of the newest windows, among which a move is sought

    def run(self) -> Outcome:
        learned, verdict = self.learned, self._check()
        if learned and verdict.is_decided:
            return Outcome(_after(verdict.moves, learned), has_moved=True)
        if learned and (verdict.moves or learned.rivals):
            learned = replace(learned, rivals=_poses_after(verdict.moves, learned))
        # Windows from two poses spoil a fit. But a suspicion that lasts may be of a tape that is far off.
        is_safe = not verdict.moves or bool(self.learned and self.learned.rivals and self.learned.box.anchor)
        if self.refits and is_safe and len(places_in(self.windows)) >= FEWEST_PLACES:
            return replace(self._refit(learned, verdict.is_confirmed), is_in_doubt=verdict.lead > DOUBTFUL)
        return Outcome(None if learned is self.learned else learned, is_in_doubt=verdict.lead > DOUBTFUL)

    def _check(self) -> Verdict:
        learned, array = self.learned, self.typed.array
        recent = self.windows[-max(self.unchecked, FEWEST_WINDOWS) :]
        if not (learned and learned.is_known) or (len(places_in(recent)) < 2 and not learned.rivals):
            return Verdict()
        if not learned.rivals and still_stands(EchoTables(recent[-FEWEST_WINDOWS:], array), learned.box):
            return Verdict(is_confirmed=True)
        return find_moves(EchoTables(recent, array), learned.fit, array)

    def _refit(self, learned: Learned | None, is_confirmed: bool) -> Outcome:
        tables = EchoTables(self.windows, self.typed.array)
        # A tape is a better start than a search from nothing, unless that has much to go by.
        is_ample = len(self.windows) >= 2 * RECENT and len(places_in(self.windows)) >= AMPLE_PLACES
        is_near = bool(learned and learned.box.anchor) and (is_confirmed or not is_ample)
        fit = fitted(tables, learned.fit if learned else None, is_near)
        if learned and (anchor := fit.box.anchor):
            fit = fit.where_sure(anchor)
            if not learned.is_ambiguous:  # the axes are the room's, so the array's pose in them is refined
                taped = replace(learned, box=replace(anchor, anchor=anchor), poses=(anchor.pose,))
                if (verdict := as_move(tables, fit, anchor, self.typed.array)).is_decided:
                    return Outcome(_after(verdict.moves, taped), has_moved=True)
                has_slipped = np.abs(fit.box.centre_m - anchor.centre_m) > TAPE_SLIP_M
                pose = Pose(fit.box.rotation, np.where(has_slipped, anchor.centre_m, fit.box.centre_m))
                learned = replace(learned, poses=(pose,))
        else:
            fit = self._facing_the_talkers(fit)
            if upright := on_a_table(tables, fit.box):
                fit = Fit.of(tables, upright, retries=0)
            if not (learned and (learned.is_known or learned.moves)):
                learned = Learned(fit.box, (), (self._first_pose(tables, fit.box),), 0)
        assert learned is not None
        learned = replace(learned, box=fit.box, doubts_m=fit.doubts_m, windows=len(self.windows))
        return Outcome(replace(learned, furniture=furniture_in(tables, fit.box) if learned.is_surveyed else ()))

    def _facing_the_talkers(self, fit: Fit) -> Fit:
        """A flat array hears a room and its mirror image alike. Only under a ceiling is its front the side below."""
        box, order, front = fit.box, [0, 1, 3, 2, 4, 5], self.typed.front
        if box.distances_m[CEILING] > UNDER_CEILING_M:
            is_mirrored = box.rotation[2, 2] * abs(front[2]) < -0.7
        else:
            is_mirrored = box.rotation[2] @ front >= 0.7
        if not is_mirrored:
            return fit
        box = Box(self.typed.mirrored(box.rotation) * [[1], [-1], [1]], box.distances_m[order])
        return Fit(box, tuple(fit.doubts_m[index] for index in order))

    def _first_pose(self, tables: EchoTables, box: Box) -> Pose:
        """Until now a flat array has had every talker in front. If most prove to be behind, its axes must not flip."""
        typed, is_behind = self.typed, shortlist(tables, box, 1)[0][:, 0] @ self.typed.front < 0
        is_mirrored = not typed.knows_floor and np.average(is_behind, weights=tables.weights) > MOSTLY
        return Pose(typed.mirrored(np.eye(3)) if is_mirrored else np.eye(3), typed.centre_m)


def _poses_after(moves: Sequence[Move], learned: Learned) -> tuple[Pose, ...]:
    """The user's axes stay fixed to the room, and a choice that was open stays open."""
    to_user = [Pose(pose.rotation @ learned.box.rotation.T, pose.centre_m) for pose in learned.poses]
    pairs = product(to_user, moves)
    return tuple(Pose(axes.rotation @ move.fit.box.rotation, axes.of(move.shift_m)) for axes, move in pairs)[:2]


def _after(moves: Sequence[Move], learned: Learned) -> Learned:
    move, poses = moves[0], _poses_after(moves, learned)
    moved = replace(learned, box=move.fit.box, poses=poses, moves=move.changes, rivals=(), furniture=())
    if not (anchor := learned.box.anchor):
        return moved
    size_m = anchor.size_m[X_FOR_Y] if move.is_swapped else anchor.size_m
    centre_m = poses[0].centre_m.clip(0, size_m)
    anchor = Box(move.fit.box.rotation, np.column_stack([centre_m, size_m - centre_m]).ravel())
    return replace(moved, box=replace(move.fit.box, anchor=anchor), doubts_m=move.fit.doubts_m, windows=0)
