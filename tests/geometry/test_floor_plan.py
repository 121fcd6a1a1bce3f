import numpy as np
import pyroomacoustics as pra
import pytest

from tetraloc.geometry import Room, rotation_matrix
from tetraloc.geometry.floor_plan import FloorPlan
from tetraloc.geometry.outline import Outline

L_SHAPE = np.array([[0, 0], [6, 0], [6, 3], [4, 3], [4, 5], [0, 5]])
PLANS = {
    "L": L_SHAPE,
    "clockwise and turned": (L_SHAPE @ rotation_matrix(27, 0, 0)[:2, :2])[::-1],
    "U": np.array([[0, 0], [7, 0], [7, 5], [5, 5], [5, 2], [2, 2], [2, 5], [0, 5]]),
    "a corner cut off": np.array([[0, 0], [5, 0], [5, 2.5], [3.5, 4], [0, 4]]),
}


def scenes(corners_m, count=12):
    """The plan as seen from some place inside, with a source."""
    plan, rng = FloorPlan.of(corners_m, 2.6), np.random.default_rng(0)
    points_m = rng.uniform(plan.low_m, plan.high_m, (10 * count, 3))
    for centre_m, source_m in points_m[plan.contains(points_m, -0.1)][: 2 * count].reshape(-1, 2, 3):
        yield plan.seen_from(centre_m), source_m - centre_m


def apart_m(some_m, others_m):
    return np.linalg.norm(some_m[:, None] - others_m, axis=-1)


@pytest.mark.parametrize("name", PLANS)
def test_every_visible_image_is_one_that_pyroomacoustics_hears_and_none_of_one_bounce_is_left_out(name):
    for plan, source_m in scenes(PLANS[name]):
        theirs = pra.Room.from_corners(plan.outline.corners_m.T, max_order=2)
        theirs.extrude(2.6)
        theirs.add_source(source_m - [0, 0, plan.low_m[2]]).add_microphone([0, 0, -plan.low_m[2]]).image_source_model()
        heard_m, orders = theirs.sources[0].images.T + np.array([0, 0, plan.low_m[2]]), theirs.sources[0].orders
        images = plan.images(source_m[None])
        off_m = apart_m(images.points_m[images.visible], heard_m)
        assert off_m.min(1, initial=9).max(initial=0) < 1e-3
        assert (off_m.min(0, initial=9)[orders == 1] < 1e-3).sum() >= min((orders == 1).sum(), 6)


def test_the_corners_of_a_box_give_the_box():
    rng = np.random.default_rng(1)
    for plan, source_m in scenes([[0, 0], [5, 0], [5, 4], [0, 4]]):
        box, points_m = Room(plan.low_m, plan.high_m), rng.uniform(-4, 4, (50, 3))
        images = plan.images(source_m[None])
        assert images.visible.all()
        assert apart_m(box.images(source_m[None]).points_m[0], images.points_m[0]).min(1).max() < 1e-4
        assert plan.fold(points_m) == pytest.approx(box.fold(points_m), abs=0.021)
        assert np.array_equal(plan.contains(points_m), box.contains(points_m))
        assert np.array_equal(plan.reflections(points_m).bounces, box.reflections(points_m).bounces)
        assert plan.volume_m3 == pytest.approx(box.volume_m3)


@pytest.mark.parametrize("name", PLANS)
def test_any_point_folds_into_the_room_and_then_stays(name):
    for plan, _ in scenes(PLANS[name]):
        folded_m = plan.fold(np.random.default_rng(2).normal(0, 6, (200, 3)))
        assert plan.contains(folded_m).all()
        assert plan.fold(folded_m) == pytest.approx(folded_m)


@pytest.mark.parametrize("name", PLANS)
def test_images_follow_their_source_by_their_turns(name):
    for plan, source_m in scenes(PLANS[name]):
        step_m = np.array([1e-3, 2e-3, 3e-3])
        images = plan.images(np.array([source_m, source_m + step_m]))
        same = images.visible.all(0) & (images.steps[0] == images.steps[1]).all(1)
        back_m = images.at_sources((images.points_m[1:] - images.points_m[0]).repeat(2, 0).transpose(2, 0, 1))
        assert pytest.approx(np.tile(step_m, (same.sum(), 1)), abs=1e-5) == back_m[:, 0, same].T


@pytest.mark.parametrize(
    ("corners", "crosses"),
    [
        *((corners, False) for corners in PLANS.values()),
        ([[0, 0], [2, 0], [4, 0], [4, 3], [0, 3]], False),
        ([[0, 0], [4, 0], [0, 3], [5, 3]], True),
        ([[0, 0], [4, 0], [4, 3], [2, 0], [0, 3]], True),
    ],
)
def test_walls_that_cross_or_touch_are_noticed(corners, crosses):
    assert Outline.of(corners).crosses_itself == crosses
