import math

import numpy as np
import pytest
from helpers import accuracy
from helpers.scene import GEOMETRY
from helpers.television import heard_from, spell

from tetraloc.acoustics import HOP_S
from tetraloc.locate.evidence import Place
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import NamedSeat, Zone
from tetraloc.survey.seats import MOST_SEATS, Seat, Seats
from tetraloc.track.cloud import standard_cloud
from tetraloc.track.events import Scene, Sighting
from tetraloc.track.tracker import Tracker
from tetraloc_train.evaluate import gathering_scores, gatherings
from tetraloc_train.simulate.gatherings import Spell

CENTRE_M = np.array([3.0, 3.0, 1.0])
SOFA = Zone(name="sofa", corners=[[0, 0], [2, 0], [2, 2], [0, 2]])
KITCHEN = Zone(name="kitchen", corners=[[4, 4], [6, 4], [6, 6], [4, 6]])


class Room:
    def __init__(self, seats=None):
        self.scene, self.t = Scene([SOFA, KITCHEN], CENTRE_M, seats=seats), 0.0

    def hear(self, seconds, *people):
        """Each is a key, a place on the floor plan, and whether they speak."""
        updates = []
        for _ in range(max(round(seconds / HOP_S), 1)):
            self.t += HOP_S
            updates.append(self.scene.update(self.t, [seen(*person) for person in people]))
        return updates

    def turn(self, x, y, seconds=2):
        self.hear(seconds, (self.t, (x, y), True))
        (turn,) = self.hear(0)[0].turns
        return turn


def seen(key, xy, speaking):
    point_m = np.array([*xy, 1.2])
    return Sighting(key, Place.at(point_m, CENTRE_M, 0.2), (2, 2), speaking, lambda: point_m + 0.1 * standard_cloud())


def test_a_place_keeps_its_number_for_whoever_speaks_there_and_a_neighbour_gets_another():
    room = Room()
    turns = [room.turn(*xy) for xy in [(1, 1), (1.8, 1), (1.05, 0.95), (1.75, 1.05)]]
    assert [(turn.id, turn.seat) for turn in turns] == [(1, 1), (2, 2), (3, 1), (4, 2)]
    assert room.hear(0, ("new", (1, 1), True))[0].talkers[0].seat == 1


@pytest.mark.parametrize(("first_s", "expected"), [(3, [1, 2]), (0.6, [2])], ids=["held", "a poor first guess"])
def test_a_track_that_slides_from_one_seat_to_the_next_gives_each_its_own_turn(first_s, expected):
    room = Room()
    assert [room.turn(*xy).seat for xy in [(1, 1), (1.8, 1)]] == [1, 2]
    change_s = room.t + first_s
    updates = room.hear(first_s, ("one", (1, 1), True)) + room.hear(3, ("one", (1.8, 1), True)) + room.hear(0)
    turns = [turn for update in updates for turn in update.turns]
    assert [turn.seat for turn in turns] == expected
    assert turns[-1].start_s == pytest.approx(change_s, abs=0.7)


def test_a_second_seat_that_finds_its_way_to_the_first_is_merged_into_it():
    wide = (0.5, 0.5, 0.5)
    room = Room(Seats([Seat(1, (1.15, 1, 1.2), (0.02,) * 3, 50.0), Seat(2, (0.6, 1, 1.2), wide, 2.0)], 3))
    assert (room.turn(1, 1).seat, len(room.scene.seats.known)) == (1, 1)


def test_neither_a_word_nor_a_walk_makes_a_seat():
    room = Room()
    assert room.turn(1, 1, seconds=0.6).seat is None
    talkers = [room.hear(0, ("walker", (0.5 + 0.1 * step, 5.5), True))[0].talkers[0] for step in range(40)]
    assert {talker.seat for talker in talkers} == {None} and not room.scene.seats.known


def test_seats_are_bounded_the_unused_go_first_and_no_number_comes_twice():
    room = Room()
    room.turn(5, 5, seconds=20)
    numbers = [room.turn(0.7 * (n % 10) - 4, 0.7 * (n // 10) - 1).seat for n in range(40)]
    assert len(set(numbers)) > MOST_SEATS == len(room.scene.seats.known)
    assert room.turn(5, 5).seat == 1


def test_a_seat_that_falls_out_of_use_is_forgotten_unless_it_is_named():
    seats = Seats()
    seats.name([NamedSeat(number=7, name="desk", position=(5, 1, 1.2))])
    room = Room(seats)
    assert (room.turn(5.1, 1).seat, room.turn(1, 1).seat) == (7, 8)
    room.hear(2, ("a", (5, 5), True))
    room.t += 4 * 3600
    room.hear(0, ("a", (5, 5), True))
    room.hear(0)
    assert sorted(seat.number for seat in seats.known) == [7, 9]


def test_latest_goes_to_whoever_begins_while_the_sofa_still_holds_its_zone_and_the_floor():
    room = Room()
    room.hear(4, ("a", (1, 1), True))
    (first,) = room.hear(0, ("a", (1, 1), False), ("b", (5, 5), True))
    assert (first.latest.zones, first.latest.id, first.talkers[0].id) == (("kitchen",), 2, 1)
    assert first.latest.start_s == pytest.approx(room.t - HOP_S)
    later = room.hear(1, ("b", (5, 5), True)) + room.hear(5)
    assert {id(update.latest) for update in later} == {id(first.latest)}


def test_latest_passes_over_a_blip_beside_a_talker_and_follows_them_into_another_zone():
    room = Room()
    room.hear(2, ("a", (1, 1), True))
    assert room.hear(2 * HOP_S, ("a", (1, 1), True), ("echo", (5, 5), True))[-1].latest.zones == ("sofa",)
    assert room.hear(0, ("a", (3, 1), True))[0].latest.zones == ()
    assert room.scene.clear(room.t).latest is None


@pytest.mark.parametrize(
    "places_m",
    [[(4.5, 3.2, 1.2), (4.6, 2.5, 1.2)], [(3.5, 2.4, 1.05), (4.6, 3.1, 1.2)], [(0.6, 3.3, 1.2), (2.2, 3.4, 1.2)]],
    ids=["side by side", "in line", "1.6 m apart"],
)
def test_neighbours_who_leave_no_gap_get_turns_and_seats_of_their_own(places_m):
    audio = np.concatenate([heard_from(places_m[n % 2], spell(3, 1 + 3.4 * n, 0)) for n in range(4)])
    tracker = Tracker(Localizer(GEOMETRY))
    updates = [*tracker.feed(audio), tracker.interrupt()]
    spells = [Spell(str(n % 2), 3 * n, 3 * n + 3, places_m[n % 2], ((3 * n, 3 * n + 3),)) for n in range(4)]
    credit = gathering_scores.credit(spells, updates)
    assert credit.right > 0.9 and (credit.seats, credit.turns) == (2, 4)
    for turn in (turn for update in updates for turn in update.turns):
        assert math.dist(turn.point_m, places_m[int((turn.start_s + turn.end_s) / 6) % 2]) < 0.35


def test_the_benchmark_of_a_meeting_and_of_commands_runs(monkeypatch):
    monkeypatch.setattr(gatherings, "MEETING_S", 15)
    run = gatherings.Gatherings(Model(), accuracy.corpus(), accuracy.SPLIT)
    on_table = run.meetings(1).splitlines()[2]
    assert float(on_table.split("|")[2].split("%")[0]) > 85
    assert "missed" not in run.commands(3)
