import numpy as np
import pyroomacoustics as pra
import pytest

from tetraloc.geometry import Room
from tetraloc.geometry.room import BOUNCES, SURFACES


def random_rooms(count=20):
    """Each with a source, and seen from some place inside."""
    rng = np.random.default_rng(0)
    for size_m in rng.uniform([3, 3, 2.2], [9, 9, 4], (count, 3)):
        centre_m, source_m = rng.uniform(0.1, size_m - 0.1, (2, 3))
        yield Room.box(size_m).seen_from(centre_m), source_m - centre_m


def expected_images_m(room, source_m, silent=()):
    names = dict(zip(SURFACES, ["west", "east", "south", "north", "floor", "ceiling"], strict=True))
    walls = pra.make_materials(**{theirs: float(ours in silent) for ours, theirs in names.items()})
    box = pra.ShoeBox(room.size_m, max_order=2, materials=walls)
    box.add_source(source_m - room.low_m).add_microphone(-room.low_m).image_source_model()
    source = box.sources[0]
    return source.images.T[(source.orders > 0) & (source.damping[0] > 0)] + room.low_m


@pytest.mark.parametrize("silent", [(), *[(name,) for name in SURFACES], ("-x", "+y", "ceiling")])
def test_the_visible_images_are_those_of_pyroomacoustics(silent):
    for room, source_m in random_rooms(5):
        images = Room(room.low_m, room.high_m, frozenset(silent)).images(source_m[None])
        ours_m = images.points_m[0, images.visible]
        apart_m = np.linalg.norm(ours_m[:, None] - expected_images_m(room, source_m, silent), axis=-1)
        assert max(apart_m.min(0).max(), apart_m.min(1).max()) < 1e-4


def test_every_image_lies_outside_is_known_as_its_echo_and_folds_back_onto_its_source():
    for room, source_m in random_rooms():
        images_m = room.images(source_m[None]).points_m[0]
        assert room.contains(source_m) and not room.contains(images_m).any()
        assert np.abs(room.fold(images_m) - source_m).max() < 1e-4
        reflections = room.reflections(images_m)
        assert np.array_equal(*reflections.as_echoes(room.images(source_m[None])))
        assert reflections.bounces.tolist() == BOUNCES.tolist()


def test_images_follow_their_source_by_their_flips():
    for room, source_m in random_rooms():
        step_m = np.array([0.01, 0.02, 0.03])
        images = room.images(np.array([source_m, source_m + step_m]))
        assert images.points_m[1] - images.points_m[0] == pytest.approx(images.flips * step_m, abs=1e-5)
