"""The guided path in Chromium, against a real `tetraloc run`, libasound and Mosquitto."""

import math
from itertools import count
from pathlib import Path

import numpy as np
from helpers.card import SWITCHES
from helpers.mosquitto import USERNAME, Mosquitto
from helpers.page import button, fill, hiss, is_told, on_own_ports, open_view, press, problem, sees
from helpers.speech import speech_from
from helpers.talk import CENTRE_M, MOUTHS_M, SIZE_M, TURN_S, standing
from helpers.waiting import wait_for
from playwright.sync_api import expect

from tetraloc.acoustics import RATE_HZ
from tetraloc.geometry.presets import PRESETS
from tetraloc.settings import load

SOFA_M, DOOR_M = (2.2, 3.3, 1.15), (4.3, 0.9, 1.5)
FACING_M, TO_THE_LEFT_M = (3.7, 1.9, 1.6), (3.7, 0.6, 1.6)  # looking along -x, the left hand points to -y


def walk_until(page, title, node, card, voice):
    """Returns the seconds of talk. The card waits for each review, so that this machine's speed does not count."""
    card.speed = 6
    for turn in count():
        if title in page.locator("#title").text_content():
            card.speed = 1
            return turn * TURN_S
        assert turn * TURN_S < 180
        card.play_once(voice(MOUTHS_M[turn % len(MOUTHS_M)], TURN_S, 1.5 * turn))
        wait_for(lambda: not any(map(Path.read_text, Path(f"/proc/{node.process.pid}/task").glob("*/children"))))


def test_with_no_file_and_no_measurement_a_named_zone_switches_within_three_minutes(
    phone, start_node, card, dead_port, tmp_path
):
    truth = standing((25, 0, 0), microphones_m=PRESETS["respeaker-xvf3800"].microphones_m)

    def voice(at_m, seconds=4, start_s=1):
        """Behind the two processed channels, and wired as its mirror image."""
        return np.pad(speech_from(at_m, truth, seconds, start_s)[:, [1, 0, 3, 2]], ((0, 0), (2, 0)))

    def talk(at_m, label, until):
        card.play(voice(at_m))
        started = card.frames_sent
        if label:
            button(phone, label).tap()
        until()
        card.play(hiss(6))
        return (card.frames_sent - started) / RATE_HZ

    card.call("reSpeaker XVF3800 4-Mic Array")
    card.offer(channels=2)
    card.play(hiss(6))
    card.mixer[SWITCHES, 2:] = 0
    with Mosquitto(tmp_path, password="pässword #1") as broker:
        inbox, node = broker.subscribe("tetraloc/#"), start_node(None, on_own_ports(dead_port))
        phone.goto(node.url)
        sees(phone, "ReSpeaker XVF3800 found")
        button(phone, "Switch it on").tap()
        is_told(phone, "six-channel USB firmware")
        card.offer(channels=6)
        sees(phone, "Say something")
        spoken_s = talk(DOOR_M, None, lambda: sees(phone, "All 4 microphones hear"))
        button(phone, "Next").tap()

        spoken_s += walk_until(phone, "This is your room", node, card, voice)
        expect(phone.locator("#plan .wall.sure")).to_have_count(4)
        press(phone, "Use this room")
        spoken_s += talk(FACING_M, "Listen", lambda: sees(phone, "go to your left"))
        spoken_s += talk(TO_THE_LEFT_M, "Listen again", lambda: sees(phone, "Left and right are swapped"))
        press(phone, "Put it right")

        spoken_s += talk(SOFA_M, "Name this place", lambda: sees(phone, "What is this place called?"))
        press(phone, "sofa")
        press(phone, "Save")
        press(phone, "Next")

        fill(phone, address=f"mqtt://127.0.0.1:{broker.port}", User_name=USERNAME, Password="wrong")
        press(phone, "Test and save")
        expect(problem(phone, "mqtt.password")).to_contain_text("Check the user name and the password")
        fill(phone, Password=broker.password)
        press(phone, "Test and save")
        is_told(phone, "A test message came back")
        expect(phone.locator("#home-assistant li", has_text="sofa")).to_be_visible()
        wait_for(lambda: inbox.last("tetraloc/room/zones/sofa") == "OFF", "the zone")
        spoken_s += talk(SOFA_M, None, lambda: wait_for(lambda: inbox.last("tetraloc/room/zones/sofa") == "ON"))
        assert spoken_s < 180

    # The axes start from some corner of the room, so compare what does not depend on which.
    settings = load(node.config)
    np.testing.assert_allclose(sorted(settings.room.size), sorted(SIZE_M), atol=0.1)
    array, corner = complex(*settings.array.position[:2]), complex(*settings.room.size[:2]) / 2
    sofa = np.mean(settings.zones[0].corners, 0) @ [1, 1j]
    true_sofa, true_middle = (complex(*(at_m - CENTRE_M)[:2]) for at_m in (np.array(SOFA_M), SIZE_M / 2))
    assert abs((sofa - array) / (corner - array) - true_sofa / true_middle) < 0.25  # mirrored, it would be 2 off
    assert settings.mqtt.password_file.stat().st_mode & 0o777 == 0o600


def test_a_heading_that_was_read_as_a_compass_is_noticed_and_put_right_with_the_zones_in_place(page, start_node, card):
    node = start_node()
    open_view(page, node, "measure")
    expect(page.locator("#axes-picture")).to_be_visible()
    fill(page, Along_x="5.2 m", Along_y="400 cm", Ceiling="2,6", Array_x=1.7, Array_y=1.3, Array_height=0.9)
    page.get_by_text("Its rotation").click()
    fill(page, Heading="-20°")
    press(page, "Save")
    expect(page.locator("#hint")).to_contain_text("the echoes will check it")
    assert load(node.config).room.size == tuple(SIZE_M)
    open_view(page, node, "places")
    press(page, "Add a zone of directions")
    fill(page, Name="door")
    press(page, "Save")
    is_told(page, "is saved")

    open_view(page, node, "talk")
    walk_until(page, "has changed", node, card, lambda at_m, *when: speech_from(at_m, standing((20, 0, 0)), *when))
    expect(page.locator("#disagreements")).to_contain_text("turned by")
    page.get_by_role("link", name="Live").click()
    expect(page.locator("#notices")).to_contain_text("The array has been turned")
    page.get_by_role("link", name="Look").click()
    press(page, "Use what they find")
    is_told(page, "The room is saved")
    settings = load(node.config)
    assert abs(settings.array.rotation[0] - 20) < 3 and math.dist(settings.array.position, CENTRE_M) < 0.1
    assert settings.zones[0].azimuth == (-30, 30)

    for at_m, label, title in ((FACING_M, "Listen", "your left"), (TO_THE_LEFT_M, "Listen again", "Left is left")):
        card.play(speech_from(at_m, standing((20, 0, 0)), 4, 1))
        press(page, label)
        sees(page, title)


def test_a_tetrahedron_with_swapped_cables_is_stood_up_before_its_room_is_sought(phone, start_node, card):
    node = start_node()
    card.play(speech_from(CENTRE_M + np.array([0.1, 0.1, 0.6]), standing(), 4, 1)[:, [1, 0, 2, 3]])
    phone.goto(f"{node.url}#talk")
    press(phone, "I am above it")
    is_told(phone, "The cables are in another order")
    sees(phone, "Walk round and talk")
    assert load(node.config).channels == (1, 0, 2, 3)


def test_a_line_is_given_a_front_and_asked_for_its_room(phone, start_node, card, dead_port):
    card.call("USB Camera-B4.09.24.1")
    node = start_node(None, on_own_ports(dead_port))
    phone.goto(node.url)
    expect(phone.get_by_role("combobox", name="Array").locator("option:enabled")).to_have_count(len(PRESETS) + 1)
    press(phone, "Switch it on")
    press(phone, "Next")
    press(phone, "Type or draw it")
    press(phone, "Draw it instead")
    phone.get_by_text("Its rotation").tap()
    fill(phone, Heading=90)
    press(phone, "Save")
    sees(phone, "The room is saved")
    assert (load(node.config).array.preset, load(node.config).array.facing) == ("ps3-eye", "+y")
