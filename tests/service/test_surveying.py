"""`tetraloc run` learns its room, between the real libasound and a real Mosquitto."""

import json
from dataclasses import replace

from helpers.scene import median_error_m
from helpers.speech import speech_from
from helpers.talk import MOUTHS_M, TYPED, standing, talk
from helpers.waiting import wait_for

from tetraloc.locate.model import Model
from tetraloc.service.surveying import Surveying
from tetraloc.settings import Settings
from tetraloc.survey.learned import Learned


def last_json(watcher, topic):
    return json.loads(watcher.last(topic) or "{}")


def test_a_turned_array_is_put_right_said_so_and_remembered_through_a_kill(start_node, watcher, card, tetraloc):
    card.speed = 3
    card.play(talk(40))
    node = start_node(TYPED)
    wait_for(lambda: last_json(watcher, "room").get("state") == "moved", "the move to be found")
    wait_for(lambda: "turned by 40 degrees" in (last_json(watcher, "health")["survey"]["notice"] or ""), "health")
    assert last_json(watcher, "health")["fault"] is None
    wait_for(node.config.with_name(f"{node.config.name}.memory").exists, "the memory")
    node.kill()
    assert "turned by 40 degrees" in tetraloc("doctor", "--config", node.config).stdout.replace("\n", " ")
    card.speed = 1
    card.play(speech_from(MOUTHS_M[0], standing((40, 0, 0)), 4, 1))
    node.start()
    assert median_error_m((message["talkers"][0] for message in watcher.new_positions(10)), MOUTHS_M[0]) < 0.15


def test_a_damaged_memory_is_set_aside_and_reported(start_node, watcher, tmp_path):
    (tmp_path / "node0.toml.memory").write_text('{"format": 1, "sett')
    start_node(TYPED)
    wait_for(lambda: "set aside" in (last_json(watcher, "health").get("fault") or ""), "the warning")
    assert (tmp_path / "node0.toml.memory.unread").read_text() == '{"format": 1, "sett'


def test_a_node_that_is_not_to_learn_says_nothing_of_a_room(start_node, watcher):
    start_node(f"{TYPED}learn = false")
    watcher.wait_until("availability", "online")
    room = last_json(watcher, "room")
    assert (last_json(watcher, "health")["survey"], room["state"], room["surfaces"]) == (None, "off", [])


def test_the_memory_is_written_at_most_every_ten_minutes_and_a_disk_that_refuses_it_is_named(tmp_path):
    settings, file = Settings(array={"position": (1, 1, 1)}, room={"size": (4, 3, 2.5)}), tmp_path / "gone/a.memory"
    surveying = Surveying(settings, Model(), file.with_suffix(""), None)
    surveying.surveyor.learned = replace(Learned.of_typed(settings.geometry()), windows=40)
    surveying.store()
    assert "cannot be written" in surveying.fault
    file.parent.mkdir()
    surveying.store()
    assert not file.exists()
    surveying.store(at_once=True)
    assert (file.exists(), surveying.fault) == (True, None)
