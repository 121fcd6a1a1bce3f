"""Seats, `latest` and the switches, between the real libasound and a real Mosquitto."""

import json

from helpers.scene import SETTINGS
from helpers.schemas import check_payload
from helpers.waiting import wait_for

ROOT = "tetraloc/room"
IGNORED = f'{SETTINGS}[[zones]]\nname = "tv"\nazimuth = [90, 180]\nignore = true\n'


def last_json(watcher, topic):
    return json.loads(watcher.last(topic) or "{}")


def test_a_seat_outlasts_a_restart_and_a_mute_erases_latest(start_node, watcher, card, mosquitto):
    card.speed = 3
    node = start_node(SETTINGS)
    wait_for(lambda: last_json(watcher, "latest").get("seat") == 1, "a seat")
    check_payload("latest", latest := last_json(watcher, "latest"))
    assert latest["zones"] == ["window"] and f"{ROOT}/latest" in mosquitto.retained("#")
    mosquitto.publish(f"{ROOT}/mute/set", "ON")
    watcher.wait_until("mute", "ON")
    wait_for(lambda: f"{ROOT}/latest" not in mosquitto.retained("#"), "latest to be erased")
    node.stop()
    watcher.inbox.clear()
    node.start()
    room = wait_for(lambda: last_json(watcher, "room"), "the room")
    check_payload("room", room)
    assert [seat["number"] for seat in room["seats"]] == [1]


def test_a_zone_to_ignore_is_switched_stays_so_and_leaves_the_settings_alone(start_node, watcher, mosquitto):
    node = start_node(IGNORED)
    typed = node.config.read_text()
    watcher.wait_until("availability", "online")
    assert (watcher.last("ignore/tv"), watcher.last("hide_loudspeakers"), watcher.messages) == ("ON", "ON", [])
    for topic, payload in [("ignore/tv", "perhaps"), ("ignore/window", "OFF"), ("hide_loudspeakers", "off")] * 3:
        mosquitto.publish(f"{ROOT}/{topic}/set", payload)
    mosquitto.publish(f"{ROOT}/ignore/tv/set", "OFF")
    watcher.new_positions()
    assert (node.log.count("ON or OFF"), node.log.count("names no zone")) == (1, 1)
    node.kill()
    watcher.wait_until("running", "offline")
    watcher.inbox.clear()
    node.start()
    watcher.new_positions()
    assert (watcher.last("ignore/tv"), watcher.last("hide_loudspeakers")) == ("OFF", "OFF")
    assert node.config.read_text() == typed


def test_zones_whose_memory_is_missing_stay_off_and_health_says_why(start_node, watcher):
    start_node('room.memory = "0a1b2c3d"\n[[zones]]\nname = "all"\nazimuth = [0, 360]')
    watcher.wait_for_fault("The zones stay off")
    watcher.new_positions(8)
    assert set(watcher.inbox.payloads(f"{ROOT}/zones/all")) == {"OFF"}
