import json
import re
import subprocess
import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.schemas import check_payload
from helpers.waiting import wait_for

from tetraloc.mqtt.broker import Broker
from tetraloc.mqtt.payloads import Summary
from tetraloc.mqtt.topics import Reporter
from tetraloc.settings import validate
from tetraloc.track.updates import Talker, Turn, Update

ROOT = "tetraloc/living room"
DISCOVERY = "homeassistant/device/+/config"
EXAMPLES = Path(__file__).parents[2] / "examples"
NEW_YEAR_S = 1_798_761_600  # 2027-01-01 UTC
TALKER = Talker(1.0, 2.0, 1.5, 0.2, 30.0, 5.0, 2.0, id=7, spread_deg=(2.0, 3.0), speaking=True, zones=("sofa",))
TURN = Turn(1.0, 2.0, 1.5, 0.2, 30.0, 5.0, 2.0, id=7, start_s=4.0, end_s=8.5, zones=("sofa",))
SPEAKING = Update(8.0, (TALKER,), (), {"sofa": True})


@pytest.fixture
def start(mosquitto, tmp_path):
    """Each start replaces the one before, as a restart does."""
    brokers = []

    def start(zones=("sofa",), on_mute=print, discovery=True, on_ignore=print):
        if brokers:
            brokers.pop().close()
        document = {
            "name": "living room",
            "mqtt": {"port": mosquitto.port, "discovery": discovery},
            "zones": [{"name": name, "azimuth": [0, 90], "ignore": name == "tv"} for name in zones],
        }
        settings = validate(document, tmp_path)
        brokers.append(broker := Broker(settings.mqtt, settings.topic))
        commands = SimpleNamespace(set_muted=on_mute, set_hiding=print, set_ignoring=lambda *both: on_ignore(both))
        reporter = Reporter(broker, settings, commands)
        reporter.show_switches({name: True for name in zones if name == "tv"}, True)
        reporter.show_muted(False)
        broker.start()
        assert broker.wait_ready(60)
        return reporter

    yield start
    brokers.pop().close()


def announcements(inbox):
    return [json.loads(message.payload)["components"] for message in inbox.messages if message.payload]


def test_a_spell_of_speech_is_published_in_the_documented_form(start, mosquitto):
    inbox = mosquitto.subscribe(f"{ROOT}/#")
    reporter = start()
    silent = Update(0.0, (), (), {"sofa": False})
    for update in (silent, SPEAKING, replace(silent, t=10.0, turns=(TURN,)), replace(silent, t=11.0)):
        reporter.report(update, NEW_YEAR_S + update.t, 4.0)
    reporter.show_muted(True)
    wait_for(lambda: inbox.last(f"{ROOT}/mute") == "ON", "the last message")

    for topic in ("talkers", "turns", "summary", "layout"):
        check_payload(topic, inbox.json(f"{ROOT}/{topic}")[0])
    talking, empty = inbox.json(f"{ROOT}/talkers")
    assert (talking["time"], talking["talkers"][0]["id"], empty["talkers"]) == ("2027-01-01T00:00:08.000Z", 7, [])
    (turn,) = inbox.json(f"{ROOT}/turns")
    assert (turn["start"], turn["end"]) == ("2027-01-01T00:00:04.000Z", "2027-01-01T00:00:08.500Z")
    for topic in ("zones/sofa", "speech"):
        assert [state for state, _ in groupby(inbox.payloads(f"{ROOT}/{topic}"))] == ["OFF", "ON", "OFF"]
    assert not {f"{ROOT}/talkers", f"{ROOT}/turns"} & set(mosquitto.retained("#"))


def test_a_renamed_zone_leaves_no_state_and_no_entity(start, mosquitto):
    inbox = mosquitto.subscribe(DISCOVERY)
    start(["sofa"])
    before = wait_for(lambda: announcements(inbox), "discovery")[-1]
    (sofa,) = (key for key, component in before.items() if component["name"] == "sofa")
    mosquitto.publish(f"{ROOT}/zones/from a power cut", "ON", retain=True)
    start(["couch"])
    wait_for(lambda: announcements(inbox)[-1].get(sofa) == {"platform": "binary_sensor"}, "the removal")
    wait_for(lambda: mosquitto.retained(f"{ROOT}/zones/+") == {f"{ROOT}/zones/couch": "OFF"}, "only the new zone")


def test_thousands_of_old_zones_and_of_greetings_make_few_announcements(start, mosquitto):
    mosquitto.publish_all(((f"{ROOT}/zones/old {number}", "ON") for number in range(2000)), retain=True)
    inbox = mosquitto.subscribe(DISCOVERY)
    start()
    wait_for(lambda: mosquitto.retained(f"{ROOT}/zones/+") == {f"{ROOT}/zones/sofa": "OFF"}, "only the new zone")
    removal = {"platform": "binary_sensor"}
    wait_for(lambda: inbox.messages and list(announcements(inbox)[-1].values()).count(removal) == 2000, "removals")
    told = len(inbox.messages)
    mosquitto.publish_all([("homeassistant/status", "online")] * 2000)
    wait_for(lambda: len(inbox.messages) > told, "discovery again")
    assert len(inbox.messages) < 40


def test_every_entity_has_a_legal_id_of_its_own_and_a_topic_that_is_published(start, mosquitto):
    inbox = mosquitto.subscribe(DISCOVERY)
    start(["sofa 1", "sofa_1", "Küche", "沙发", "speech", "tv"])
    components = wait_for(lambda: announcements(inbox), "discovery")[-1]
    assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", inbox.messages[0].topic)
    assert len({component["unique_id"] for component in components.values()}) == len(components)
    zones = [component["name"] for component in components.values() if "/zones/" in component["state_topic"]]
    assert {component["device_class"] for component in components.values() if component["name"] in zones} == {"sound"}
    assert zones == ["sofa 1", "sofa_1", "Küche", "沙发", "speech"]
    topics = {component[key] for component in components.values() for key in ("state_topic", "availability_topic")}
    later = {f"{ROOT}/{topic}" for topic in ("health", "latest", "turns")}
    wait_for(lambda: topics - set(mosquitto.retained("#")) == later, "all but the service's own topic and speech's")
    assert components["mute"]["availability_topic"] == f"{ROOT}/running"


def test_discovery_is_repeated_for_a_restarted_home_assistant_and_withdrawn_when_turned_off(start, mosquitto):
    inbox = mosquitto.subscribe(DISCOVERY)
    start()
    wait_for(lambda: inbox.messages, "discovery")
    mosquitto.publish("homeassistant/status", "online")
    wait_for(lambda: len(inbox.messages) == 2, "discovery again")
    start(discovery=False)
    wait_for(lambda: not mosquitto.retained(DISCOVERY), "the device to be withdrawn")


def test_only_a_fresh_on_or_off_works_the_mute_switch(start, mosquitto):
    mosquitto.publish(f"{ROOT}/mute/set", "OFF", retain=True)
    commands = []
    start(on_mute=commands.append)
    for payload in (b"\xff", "maybe", "on\n"):
        mosquitto.publish(f"{ROOT}/mute/set", payload)
    assert wait_for(lambda: commands, "the command") == [True]


def test_thousands_of_bad_commands_are_logged_once_and_a_padded_one_is_refused(start, mosquitto, caplog):
    commands = []
    start(on_mute=commands.append)
    mosquitto.publish_all((f"{ROOT}/mute/set", payload) for payload in [*range(2000), "OFF" + " " * 40_000, "ON"])
    assert wait_for(lambda: commands, "the command") == [True]
    assert [("ON or OFF" in line, "32768 bytes" in line) for line in caplog.messages] == [(True, False), (False, True)]


def test_a_lively_minute_changes_the_summary_slowly_and_ends_on_the_truth():
    summary, states = Summary(), []
    for hop in range(600):
        talkers = (replace(TALKER, x=hop / 10),) * (hop % 3) if hop < 470 else ()
        if summary.update(Update(hop * 0.128, talkers, (), {})):
            states.append(summary.json)
    assert len({state["x"] for state in states}) <= 7
    assert len(states) <= 32
    assert (states[-1]["talkers"], states[-1]["x"]) == (0, 46.9)


@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        ("subscriber.py", [], "talker 7 at (1.0, 2.0, 1.5) within 0.2 m"),
        # The talker is 1 m along -x and 1 m below a camera that looks along +y.
        ("pan_tilt.py", ["living room", "2", "2", "2.5", "90"], "pan 90 tilt -45"),
    ],
)
def test_the_examples_run(start, mosquitto, tmp_path, script, arguments, expected):
    reporter, output = start(), tmp_path / "output"
    command = [sys.executable, EXAMPLES / script, "localhost", str(mosquitto.port), *arguments]
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as example:
        try:
            wait_for(lambda: reporter.report(SPEAKING, NEW_YEAR_S, 4.0) or "\n" in output.read_text(), "a line")
        finally:
            example.kill()
    assert output.read_text().splitlines()[0] == expected
