"""Nodes with no typed position, in the axes of the first."""

import numpy as np
import pytest
from helpers.reports import ROOM_M, layout, report, talkers

from tetraloc.fuse.association import Fuser
from tetraloc.fuse.nodes import Nodes
from tetraloc.geometry import rotation_matrix

FIRST_M, SECOND_M = np.array([1.0, 1.2, 0.9]), np.array([4.8, 3.6, 2.3])
MIRROR = np.diag([1.0, 1, -1])


class Hall:
    """The second node's distances are up to 8% off, like the first's, and every seventh is an echo's."""

    def __init__(self, rotation, is_typed=False):
        self.rotation, self.is_typed, self.rng = rotation, is_typed, np.random.default_rng(0)
        self.nodes, self.fuser, self.now_s, self.turns = Nodes(["a", "b"]), Fuser((), np.zeros(3), None), 100.0, 0
        for name, message in (
            ("a", layout(FIRST_M.tolist()) if is_typed else layout(None, None)),
            ("b", layout(None, None)),
        ):
            self.nodes.hear(name, "layout", message, self.now_s)
            self.nodes.hear(name, "availability", b"online", self.now_s)

    def turn(self, same_talker=True):
        """The errors and the radii of all that is published at the end of one turn."""
        at_m, other_m = self.rng.uniform([0.5, 0.5, 1.1], np.subtract(ROOM_M, [0.5, 0.5, 0.9]), (2, 3))
        self.turns += 1
        origin_m, own_m = FIRST_M * self.is_typed, ((at_m if same_talker else other_m) - SECOND_M) @ self.rotation
        true_m, stretches = (
            at_m - FIRST_M + origin_m,
            self.rng.uniform(0.92, 1.08, 2) * [1, 1 + 0.6 * (self.turns % 7 == 0)],
        )
        said = {
            "a": report(origin_m, true_m, self.turns, stretches[0], 0.1 * np.linalg.norm(true_m - origin_m)),
            "b": report(np.zeros(3), own_m, self.turns, stretches[1], 0.1 * np.linalg.norm(own_m)),
        }
        for _ in range(9):
            self.now_s += 0.128
            for name, each in said.items():
                self.nodes.hear(name, "talkers", talkers([each], self.now_s), self.now_s)
            update = self.fuser.update(self.now_s, self.nodes.reports(self.now_s))
        errors_m = [np.linalg.norm(talker.point_m - true_m) for talker in update.talkers]
        return errors_m, [talker.radius_m for talker in update.talkers]

    @property
    def problem(self):
        return self.nodes.problems(self.now_s)["b"]


@pytest.mark.parametrize(
    ("rotation", "is_typed"),
    [
        (rotation_matrix(130, 3, -2), False),
        (rotation_matrix(-40, 0, 180), True),
        (rotation_matrix(70, 0, 0) @ MIRROR, False),
    ],
    ids=["turned", "face down, beside a typed node", "mirrored"],
)
def test_a_node_is_left_out_until_it_is_aligned_and_the_radius_holds_throughout(rotation, is_typed):
    hall = Hall(rotation, is_typed)
    for _ in range(4):
        (error_m,), (radius_m,) = hall.turn()
        assert error_m < radius_m and "not aligned yet" in hall.problem
    turns = [hall.turn() for _ in range(21)]
    assert hall.problem is None
    (first,), (second,) = hall.nodes.reports(hall.now_s)
    assert np.linalg.norm(second.origin_m - first.origin_m - (SECOND_M - FIRST_M)) < 0.15  # 3% of the way between them
    assert all(len(errors_m) == 1 for errors_m, _ in turns)
    assert np.mean([errors_m[0] < radii_m[0] for errors_m, radii_m in turns]) > 0.85


def test_a_node_that_hears_other_people_is_never_aligned():
    hall = Hall(np.eye(3))
    for _ in range(15):
        assert len(hall.turn(same_talker=False)[0]) == 1 and "not aligned yet" in hall.problem


def test_a_node_whose_axes_change_is_left_out_after_two_turns_and_aligned_again():
    hall = Hall(np.eye(3))
    for _ in range(12):
        hall.turn()
    hall.rotation = rotation_matrix(100, 0, 0)
    problems = [hall.turn() and hall.problem for _ in range(16)]
    assert problems[0] is None and all(problems[2:5]) and problems[-1] is None


def test_a_node_that_has_put_a_move_right_is_believed_before_its_layout_follows():
    nodes, at_m = Nodes(["a"]), np.array([3.0, 1.2, 0.9])
    nodes.hear("a", "layout", layout([2.0, 3.0, 0.9]), 0)
    nodes.hear("a", "availability", b"online", 0)
    seen = {"azimuth_deg": 0.0, "elevation_deg": 0.0, "distance_m": 2.0}
    nodes.hear("a", "talkers", talkers([report(FIRST_M, at_m) | seen], 0), 0)
    assert nodes.reports(0)[0][0].origin_m == pytest.approx(FIRST_M)
