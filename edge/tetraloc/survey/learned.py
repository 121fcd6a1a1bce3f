"""What a node has learned of its room, and the geometry that it then ranges by."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tetraloc.geometry import Geometry, Room
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.room import SURFACES, Reflector
from tetraloc.survey.box import FLOOR, Box
from tetraloc.survey.fit import Doubts, Fit

# By how many of the six surfaces are sure: the share of its distance that is added to a position's radius, so that
# it holds nine talkers in ten in simulated homes. With fewer, the room helps too little to be used.
RANGE_DOUBTS = {6: 0.05, 5: 0.1, 4: 0.2, 3: 0.3}
FLAT_DOUBT = 1.5  # times those, for a flat array
LEAST_RANGE_DOUBT, MOST_RANGE_DOUBT = 0.03, max(RANGE_DOUBTS.values())  # the least is for the heading
# A wall that is this near echoes loudly. If the echoes are not sure of it, it is mostly where nobody has spoken yet.
NEAR_WALL_M, UNKNOWN_WALL_M = 1.5, 4.0
SURVEYED_SURFACES = 4
KNOWN_SURFACES = 5  # with fewer, a better fit could be taken for a move
# A tape is judged by the surfaces that are sure, as if two more had been so far off. A poor one is of no help.
USUAL_TAPE_M, POOR_TAPE_M = 0.04, 0.15
CORRECTED_TAPE_M = 0.08  # a pose that was found from a few phrases counts as such a tape, until the room is refitted
SIGMAS_IN_RADIUS = 1.6
SUSPECTED = (
    "The array may have been moved. Until more speech settles that, the radius covers both ways that it may stand."
)
AMBIGUOUS = (
    "The array has been moved, and the echoes cannot tell which of two ways it now stands, so its zones stay off. "
    "Move it half a metre from the room's middle, then correct [array] position and rotation, or calibrate."
)


@dataclass(frozen=True, eq=False)
class Learned:
    box: Box  # its anchor is the typed room, if there is one
    doubts_m: Doubts
    poses: tuple[Pose, ...]  # of the array's own axes in the user's. Two if the echoes cannot choose
    windows: int  # that the box was fitted to
    moves: tuple[str, ...] = ()  # what was last found to have happened to the array, in words
    furniture: tuple[Reflector, ...] = ()  # from the array's centre, in the box's axes
    rivals: tuple[Pose, ...] = ()  # as `poses`, after a move that is suspected and not yet decided

    @classmethod
    def of_typed(cls, typed: Geometry) -> "Learned":
        """Before any speech."""
        assert typed.surroundings is not None
        box = Box(np.eye(3), np.column_stack([-typed.surroundings.low_m, typed.surroundings.high_m]).ravel())
        return cls(replace(box, anchor=box), (None,) * len(box.distances_m), (box.pose,), 0)

    @property
    def room(self) -> Room:
        """From the array's centre, in the box's axes."""
        return replace(self.box.room, doubts_m=self.doubts_m, furniture=self.furniture)

    @property
    def fit(self) -> Fit:
        return Fit(self.box, self.doubts_m)

    @property
    def sure_surfaces(self) -> int:
        return sum(doubt_m is not None for doubt_m in self.doubts_m)

    @property
    def is_surveyed(self) -> bool:
        return self.sure_surfaces >= SURVEYED_SURFACES

    @property
    def is_usable(self) -> bool:
        return self.box.anchor is not None or self.sure_surfaces in RANGE_DOUBTS

    @property
    def is_known(self) -> bool:
        return self.box.anchor is not None or self.sure_surfaces >= KNOWN_SURFACES

    @property
    def is_ambiguous(self) -> bool:
        return len(self.poses) > 1

    @property
    def state(self) -> str:
        return "moved" if self.moves else "surveyed" if self.is_surveyed else "learning"

    @property
    def notice(self) -> str | None:
        if self.is_ambiguous:
            return AMBIGUOUS
        if self.rivals:
            return SUSPECTED
        return f"The array has been {' and '.join(self.moves)}, which is put right." if self.moves else None

    def geometry(self, typed: Geometry) -> Geometry:
        """The typed geometry's axes are the array's own."""
        box = self.box
        if not self.is_usable:
            return typed
        range_doubt, centre_doubt_m = self._doubts
        return replace(
            typed,
            array=typed.array.turned(box.rotation),
            centre_m=box.centre_m,
            room=self._ranged_room.seen_from(-box.centre_m),
            facing=None if typed.facing is None else box.rotation @ typed.facing,
            reported=tuple(Pose(pose.rotation @ box.rotation.T, pose.centre_m) for pose in self.poses + self.rivals),
            range_doubt=(MOST_RANGE_DOUBT if self.rivals else range_doubt) * (FLAT_DOUBT if typed.array.is_flat else 1),
            centre_doubt_m=centre_doubt_m,
        )

    @property
    def _ranged_room(self) -> Room:
        """Without the near walls that are only guesses: whoever spoke from beyond one would be taken for an echo."""
        if self.box.anchor:
            return self.room
        guessed = [i for i in range(FLOOR) if self.doubts_m[i] is None and self.box.distances_m[i] < NEAR_WALL_M]
        opened = replace(self, box=self.box.with_surfaces(guessed, UNKNOWN_WALL_M))
        return replace(opened.room, silent=frozenset(SURFACES[index] for index in guessed))

    @property
    def _doubts(self) -> tuple[float, float]:
        """What the room adds to a radius: as a share of the distance, and in metres for the array's place in it."""
        range_doubt = RANGE_DOUBTS.get(self.sure_surfaces, MOST_RANGE_DOUBT)
        if not (anchor := self.box.anchor):
            return range_doubt, 0.0  # the axes start from the array
        doubts_m = np.array(self.doubts_m, float)
        is_sure = np.isfinite(doubts_m)
        slips_m = (self.box.distances_m - anchor.distances_m)[is_sure].clip(-2 * POOR_TAPE_M, 2 * POOR_TAPE_M)
        tape_m = math.sqrt(np.mean(np.square([*slips_m, USUAL_TAPE_M, USUAL_TAPE_M])))
        corner_m = np.where(is_sure[::2], doubts_m[::2], tape_m / np.sqrt(1 + is_sure[1::2]))
        if self.moves and not self.windows:
            tape_m = max(tape_m, CORRECTED_TAPE_M)
        range_doubt = max(range_doubt * min(tape_m / POOR_TAPE_M, 1), LEAST_RANGE_DOUBT)
        return range_doubt, SIGMAS_IN_RADIUS * math.hypot(*corner_m)
