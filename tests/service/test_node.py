"""What the set-up page asks of a running node."""

import threading
import tomllib

import numpy as np
import pytest
from helpers.scene import SETTINGS, speech
from helpers.waiting import wait_for

from tetraloc.errors import UserError
from tetraloc.service.node import Node
from tetraloc.settings import NamedSeat, Settings


@pytest.fixture
def settings(mosquitto):
    return Settings(**tomllib.loads(SETTINGS), audio={"device": "array"}, mqtt={"port": mosquitto.port})


@pytest.fixture
def node(watcher, settings):
    node = Node(Settings(audio={"device": ""}))
    thread = threading.Thread(target=node.run)
    thread.start()
    node.apply(settings)
    yield node
    node.stop()
    thread.join()


def test_a_renamed_node_leaves_nothing_under_its_old_name(node, settings, watcher, mosquitto):
    watcher.wait_until("zones/window", "ON")
    node.apply(settings.model_copy(update={"name": "hall"}))
    wait_for(lambda: watcher.inbox.last("tetraloc/hall/zones/window") == "ON")
    assert not [topic for topic in mosquitto.retained("#") if "tetraloc/room/" in topic or "tetraloc_room" in topic]


def test_settings_that_cannot_be_used_change_nothing(node, settings, watcher):
    with pytest.raises(UserError, match="no model"):
        node.apply(settings.model_copy(update={"model": "nothing"}))
    assert node.settings is settings
    assert watcher.new_positions()


def test_borrowed_audio_is_the_cards_own_and_mute_refuses_it(node):
    wait_for(lambda: node.snapshot()["talkers"])
    borrowed, played = node.borrow(0.5), np.round(speech() * 32768) / 32768
    starts = np.flatnonzero((played == borrowed[0]).all(1))
    assert any(np.array_equal(np.roll(played, -start, 0)[:8000], borrowed) for start in starts)
    node.set_muted(True)
    with pytest.raises(UserError, match="muted"):
        node.borrow(5)
    wait_for(lambda: not node.snapshot()["talkers"])
    assert node.snapshot()["channels"] == []


def test_a_save_of_names_keeps_the_card_and_the_seats_and_the_page_can_forget_one(node, settings):
    (seat,) = wait_for(lambda: node.snapshot()["room"]["seats"], "a seat")
    heard_s = node.snapshot()["survey"]["speech_s"]
    named = NamedSeat(number=seat["number"], name="desk", position=[seat[axis] for axis in "xyz"])
    node.apply(settings.model_copy(update={"seats": (named,)}))
    assert [(each["name"], each["entry"]) for each in node.snapshot()["room"]["seats"]] == [("desk", 0)]
    assert node.snapshot()["survey"]["speech_s"] >= heard_s > 0
    assert [turn["seat"] for turn in node.recent_turns()] == [seat["number"]]
    node.set_muted(True)
    node.apply(settings)
    node.forget_seat(seat["number"])
    assert (node.snapshot()["room"]["seats"], node.recent_turns()) == ([], [])
