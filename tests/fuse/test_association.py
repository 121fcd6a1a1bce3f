import json
import math

import numpy as np
import pytest
from helpers.reports import ROOM_M, layout, report, talkers
from hypothesis import given, settings
from hypothesis import strategies as st

from tetraloc.fuse.association import Fuser
from tetraloc.fuse.nodes import TOPICS, Nodes
from tetraloc.settings import Zone

ARRAYS_M = {"a": (0.5, 0.5, 1.0), "b": (5.5, 0.5, 2.3), "c": (3.0, 4.5, 0.8)}
ANNA_M, BEN_M = (2.0, 2.5, 1.2), (4.5, 3.5, 1.7)


class Room:
    def __init__(self, arrays_m=None, zones=(), given_m=None):
        self.arrays_m = arrays_m or {name: ARRAYS_M[name] for name in "ab"}
        self.nodes = Nodes(list(self.arrays_m), given_m)
        self.fuser = Fuser(zones, np.array(ROOM_M) / 2, np.array(ROOM_M))
        self.now_s = 100.0
        for name, position_m in self.arrays_m.items():
            self.nodes.hear(name, "layout", layout(position_m), self.now_s)
            self.nodes.hear(name, "availability", b"online", self.now_s)

    def say(self, name, *points_m, stretch=1.0, radius_m=1.0, clock_s=0.0, first_id=1):
        """The node has the right bearings, and `stretch` times the right distances."""
        heard = [report(self.arrays_m[name], p, first_id + i, stretch, radius_m) for i, p in enumerate(points_m)]
        self.nodes.hear(name, "talkers", talkers(heard, self.now_s + clock_s), self.now_s)

    def tick(self, seconds=0.128):
        self.now_s += seconds
        return self.fuser.update(self.now_s, self.nodes.reports(self.now_s)).talkers

    def problem(self, name):
        return self.nodes.problems(self.now_s)[name]


def error_m(talker, truth_m):
    return math.dist((talker.x, talker.y, talker.z), truth_m)


@pytest.mark.parametrize("radius_m", [1.0, 0.15])
def test_crossing_bearings_find_the_distance_that_both_nodes_got_wrong_even_if_they_were_sure(radius_m):
    room = Room()
    room.say("a", ANNA_M, stretch=1.35, radius_m=radius_m)
    room.say("b", ANNA_M, stretch=0.75, radius_m=1.2)
    (talker,) = room.tick()
    assert error_m(talker, ANNA_M) < min(0.15, talker.radius_m)


def test_one_node_alone_is_passed_through():
    room = Room()
    room.say("a", ANNA_M, radius_m=0.4)
    (talker,) = room.tick()
    assert (error_m(talker, ANNA_M), talker.radius_m) == pytest.approx((0, 0.4), abs=1e-3)


def test_two_talkers_stay_two_and_keep_their_ids_while_nodes_come_and_go():
    room = Room(ARRAYS_M)
    for hop, names in enumerate(["ab", "abc", "bc", "c", "ca"]):
        for _ in range(10):
            for name in names:
                room.say(name, *([ANNA_M, BEN_M] if name != "b" else [BEN_M, ANNA_M]), stretch=1.1, first_id=2 * hop)
            fused = room.tick()
        assert sorted((talker.id, error_m(talker, ANNA_M) < 0.5) for talker in fused) == [(1, True), (2, False)]


def test_nodes_that_hear_different_people_make_no_ghost_between_them():
    room = Room()
    room.say("a", (1.0, 3.0, 1.2), radius_m=0.5)
    room.say("b", (4.0, 1.5, 1.7), radius_m=0.5)
    assert len(room.tick()) == 2


def test_among_many_nodes_one_that_hears_things_is_outvoted():
    rng = np.random.default_rng(0)
    room = Room({f"n{index}": tuple(rng.uniform(0, ROOM_M)) for index in range(8)})
    for name in room.arrays_m:
        room.say(name, ANNA_M, *([BEN_M] if name == "n3" else []))
    (talker,) = room.tick()
    assert error_m(talker, ANNA_M) < 0.01


def test_zones_switch_and_hide_in_the_fused_list():
    zones = [
        Zone(name="sofa", corners=[[1, 2], [3, 2], [3, 3], [1, 3]]),
        Zone(name="tv", corners=[[4, 3], [5, 3], [5, 4], [4, 4]], ignore=True),
    ]
    room = Room(zones=zones)
    for name in "ab":
        room.say(name, ANNA_M, BEN_M)
    assert [talker.zones for talker in [room.tick() for _ in range(4)][-1]] == [("sofa",)]


def test_a_node_that_falls_silent_or_goes_offline_is_forgotten():
    room = Room()
    room.say("a", ANNA_M)
    assert room.tick() and not room.tick(1.5)
    room.say("a", ANNA_M)
    room.nodes.hear("a", "availability", b"offline", room.now_s)
    assert not room.tick()
    assert room.problem("a") == "a is offline."


@pytest.mark.parametrize("clock_s", [-3600, 86400 * 365])
def test_a_wrong_clock_changes_nothing_and_one_that_is_set_back_only_briefly(clock_s):
    room = Room()
    room.say("a", ANNA_M, clock_s=clock_s)
    assert room.tick()
    for _ in range(20):
        room.say("a", BEN_M, clock_s=clock_s - 600)
        fused = room.tick()
    assert error_m(fused[0], BEN_M) < 0.01


def test_a_backlog_from_a_late_node_is_not_taken_for_the_present():
    room = Room()
    room.say("a", ANNA_M)
    room.tick(5)
    for late_s in np.arange(5, 1.5, -0.128):
        room.say("a", ANNA_M, clock_s=-late_s)
        assert not room.tick(0.01)
    assert "late" in room.problem("a")
    room.say("a", BEN_M)
    assert room.tick()


@pytest.mark.parametrize(("given_m", "refused"), [(None, "a"), ((6.0, 4.0, 2.6), "bc")])
def test_nodes_whose_room_disagrees_with_the_settings_or_the_majority_are_refused(given_m, refused):
    room = Room(ARRAYS_M, given_m=given_m)
    room.nodes.hear("a", "layout", layout(ARRAYS_M["a"], (6.05, 4.0, 2.6)), room.now_s)
    assert "".join(name for name in "abc" if "is refused" in (room.problem(name) or "")) == refused
    room.say(refused[0], ANNA_M)
    assert not room.tick()


def test_a_node_that_does_not_know_its_place_is_not_used_yet():
    room = Room()
    room.nodes.hear("a", "layout", layout(None, None), room.now_s)
    room.say("a", ANNA_M)
    assert not room.tick()
    assert "[array] position" in room.problem("a")


VALUES = st.none() | st.floats() | st.integers() | st.text(max_size=4) | st.lists(st.floats(0, 200), max_size=3)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.dictionaries(st.sampled_from(list(report((0, 0, 0), BEN_M))), VALUES, max_size=2),
    st.dictionaries(st.sampled_from(["time", "talkers", "latency_ms"]), VALUES, max_size=1),
    st.sampled_from(TOPICS),
    st.sampled_from([b"", b"\xff", b"null", b"[]", b"{}", b"[" * 20_000, b" " * 50_000, layout(BEN_M, (0, 0, 0))]),
)
def test_rubbish_from_one_node_costs_the_others_nothing(in_talker, in_message, topic, payload):
    room = Room()
    room.say("a", ANNA_M, radius_m=0.1)
    message = json.loads(talkers([report(ARRAYS_M["b"], (5.0, 1.0, 2.0)) | in_talker], 0)) | in_message
    for heard in [("talkers", json.dumps(message).encode()), (topic, payload)]:
        room.nodes.hear("b", *heard, room.now_s)
        fused = room.tick()
        assert min(error_m(talker, ANNA_M) for talker in fused) < 0.1
        assert all(math.isfinite(talker.radius_m + sum(talker.spread_deg)) for talker in fused)


def test_a_node_that_hears_the_talker_change_ends_the_turn_for_one_that_has_them_in_line():
    room, turns = Room(), []
    behind_m = np.add(ARRAYS_M["a"], 1.5 * np.subtract(ANNA_M, ARRAYS_M["a"]))
    for hop in range(60):
        room.say("a", *[ANNA_M][: hop < 50])
        # It takes node b half a second to notice.
        heard = report(ARRAYS_M["b"], ANNA_M) | {"seat": 1, "turn_s": 0.128 * (hop + 1)}
        if hop >= 24:
            heard = report(ARRAYS_M["b"], behind_m, 2, radius_m=0.3) | {"seat": 2, "turn_s": 0.128 * (hop - 19)}
        room.nodes.hear("b", "talkers", talkers([heard][: hop < 50], room.now_s), room.now_s)
        room.now_s += 0.128
        turns += room.fuser.update(room.now_s, room.nodes.reports(room.now_s)).turns
    first, *_, last = turns
    assert first.id != last.id and None not in (first.seat, last.seat) and first.seat != last.seat
    assert (first.end_s - 100, last.start_s - 100) == pytest.approx((20 * 0.128, 20 * 0.128), abs=0.2)
    assert max(error_m(first, ANNA_M), error_m(last, behind_m)) < 0.3
