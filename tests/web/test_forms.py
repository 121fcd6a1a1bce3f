"""What the user types or draws is saved once and as shown, or refused in plain words, and is never lost."""

import os
import resource

import numpy as np
import pytest
from helpers import node as node_helper
from helpers.mosquitto import USERNAME, Mosquitto
from helpers.page import ROOM, button, drag, fill, is_told, open_view, pixel, press, problem, sees
from helpers.waiting import wait_for
from playwright.sync_api import expect

from tetraloc.settings import load

NAME = "node's name"
ODD_ZONE = '[[zones]]\nname = "bow tie"\ncorners = [[0, 0], [2, 1], [2, 0], [0, 2]]\nheight = [3, 4]\n'


def rename(page, name):
    page.get_by_label(NAME).fill(name)
    press(page, "Test and save")


def held_saves(page):
    """Each save waits in the list until the test lets it go on."""
    held = []
    page.route(
        "**/api/settings", lambda route: held.append(route) if route.request.method == "PUT" else route.fallback()
    )
    return held


def test_numbers_are_read_as_people_type_them(page, start_node):
    page.goto(start_node().url)
    cases = {
        "length('1.6 m')": 1.6,
        "length(' 1,6')": 1.6,
        "length('160cm')": 1.6,
        "length('.5')": 0.5,
        "angle('\N{MINUS SIGN}20°')": -20,
        "duration('2 min')": 120,
        "wholes('[1, 2 3,4]')": [1, 2, 3, 4],
        r"points('0,0\n1, 2\r\n0,5 1,5\n3;4\n1.6 m 20 cm', xy)": [[0, 0], [1, 2], [0.5, 1.5], [3, 4], [1.6, 0.2]],
        "points('[[0, 0], [2,1.5]]', xy)": [[0, 0], [2, 1.5]],
        "points('1,5,2', xy)": "“1,5,2” is not one point. Put its x, y on a line, with spaces between.",
        "length('1.6°')": "“1.6°” is not a length, such as 1.6 or 160 cm.",
        "length('1.2.3')": "“1.2.3” is not a length, such as 1.6 or 160 cm.",
        "angle('north')": "“north” is not an angle in degrees, such as 20.",
    }
    calls = ", ".join(f"() => q.{call}" for call in cases)
    script = (
        f"const xy = ['x', 'y']; return [{calls}].map(f => {{ try {{ return f() }} catch (e) {{ return e.message }} }})"
    )
    assert page.evaluate(f"import('./quantities.js').then(q => {{ {script} }})") == list(cases.values())


def test_all_that_is_wrong_is_said_at_once_beside_its_field(page, start_node, dead_port):
    node = start_node(ROOM + ODD_ZONE)
    before = node.config.read_text()
    open_view(page, node, "connect")
    fill(page, address="my broker", Port="eighty", Password="secret")
    rename(page, "a/b")
    for key, words in {
        "mqtt.host": "The address must be only a name",
        "mqtt.port": "“eighty” is not a whole number.",
        "mqtt.username": "A password needs a user name.",
        "name": "leave out /",
    }.items():
        expect(problem(page, key)).to_contain_text(words)
    press(page, "Discard")

    open_view(page, node, "measure")
    fill(page, Ceiling=260, Array_x="")
    press(page, "Save")
    expect(problem(page, "room.size")).to_contain_text("not centimetres")
    expect(problem(page, "array.position")).to_have_text("Fill in each of these, or none.")
    press(page, "Discard")

    open_view(page, node, "microphones")
    page.get_by_role("combobox", name="Array").select_option("own")
    press(page, "Save")
    expect(problem(page, "array.microphones")).to_contain_text("Type the microphones' positions")

    open_view(page, node, "places")
    press(page, "Draw a zone")
    drag(page, pixel(page, 3, 3), pixel(page, 4, 3.2))
    page.get_by_text("More about this zone").click()
    np.testing.assert_allclose(
        np.loadtxt(page.locator("#entry-form textarea").input_value().splitlines()),
        [(3, 3), (4, 3), (4, 3.2), (3, 3.2)],
        atol=0.02,
    )
    fill(page, Corners="0,0\n2,1\n2,0\n0,2", From_height="2.8 m")
    press(page, "Save")
    expect(problem(page, "name")).to_contain_text("Give this place a name")
    expect(problem(page, "corners")).to_contain_text("crosses itself")
    expect(problem(page, "height")).to_contain_text("the room goes from 0 to 2.6 m")
    assert node.config.read_text() == before

    fill(page, Name="shelf", Corners="0,0\n2,0\n2,1", From_height="1.6 m")
    press(page, "Save")
    is_told(page, "“shelf” is saved")
    odd, shelf = load(node.config).zones
    assert (odd.height, shelf.corners, shelf.height) == ((3, 4), ((0, 0), (2, 0), (2, 1)), (1.6, 2.6))

    open_view(page, node, "microphones")
    page.get_by_role("combobox", name="Array").select_option("uma-8-7mic")
    press(page, "Save")
    is_told(page, "The sound card gives 4 channels and the array needs 7.")
    expect(page.locator("#array-picture .microphone")).to_have_count(7)
    open_view(page, node, "connect")
    fill(page, Port=dead_port)
    press(page, "Test and save")
    expect(problem(page, "mqtt.host")).to_contain_text("cannot be reached")
    press(page, "Save anyway")
    is_told(page, "Start it, or check the address and the port.")


def test_a_save_is_sent_once_and_what_is_typed_meanwhile_or_before_a_reload_is_kept(page, start_node):
    node = start_node(ROOM)
    open_view(page, node, "measure")
    held = held_saves(page)
    fill(page, Along_x=6)
    button(page, "Save").dblclick()
    fill(page, Along_y=4.5)
    page.keyboard.press("Enter")
    wait_for(lambda: page.wait_for_timeout(20) or held)
    held[0].fallback()
    is_told(page, "Saved.")
    assert (len(held), load(node.config).room.size) == (1, (6, 4, 2.6))
    page.unroute("**/api/settings")

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    expect(page.get_by_label("Along y")).to_have_value("4.5")
    assert asked == ["beforeunload"]

    node.config.write_text(node.config.read_text().replace("2.2, 1.5", "1.1, 1.5"))
    press(page, "Save")
    is_told(page, "edited meanwhile")
    expect(page.get_by_label("Array x")).to_have_value("1.1")
    button(page, "Save").dblclick()
    sees(page, "The room is saved")
    settings = load(node.config)
    assert (settings.room.size, settings.array.position) == ((6, 4.5, 2.6), (1.1, 1.5, 0.9))
    assert "# the small room" in node.config.read_text()


def test_a_save_is_undone_with_its_password_but_not_over_an_edit_made_by_hand(page, start_node):
    node = start_node(ROOM)
    open_view(page, node, "more")
    expect(button(page, "Undo the last save")).to_be_disabled()
    open_view(page, node, "connect")
    for name, password in (("study", "first"), ("attic", "second")):
        fill(page, User_name=USERNAME, Password=password)
        rename(page, name)
        is_told(page, "Saved.")
    for label, name, password in (("Undo", "study", "first"), ("Undo the last save", "attic", "second")):
        button(page, label).dblclick()
        is_told(page, "Undone.")
        expect(page.locator("#name")).to_have_text(name)  # in force
        assert load(node.config).mqtt.password_file.read_text() == password + "\n"
        open_view(page, node, "more")

    node.config.write_text(by_hand := node.config.read_text().replace("attic", "loft"))
    page.reload()
    press(page, "Undo the last save")
    is_told(page, "changed after the last save")
    assert node.config.read_text() == by_hand


def test_a_password_added_by_hand_is_in_force_and_logging_in_again_loses_nothing(page, start_node, tmp_path):
    def log_in(password):
        page.locator("[name=password]").fill(password)
        page.keyboard.press("Enter")

    node = start_node(ROOM)
    (secret := tmp_path / "secret").write_text("open sesame\n")
    port = node.url.rstrip("/").rpartition(":")[2]
    node.config.write_text(node.config.read_text().replace("port = 0", f'port = {port}\npassword_file = "secret"'))
    open_view(page, node, "measure")
    fill(page, Ceiling=2.9)
    press(page, "Put it in force")
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.request.get(f"{node.url}api/state").status == 401
    log_in("open barley")
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    log_in("open sesame")
    is_told(page, "once the node is restarted")

    node.stop()
    node.start()
    expect(page.get_by_role("dialog")).to_be_visible()
    log_in("open sesame")
    press(page, "Save")
    sees(page, "The room is saved")
    assert load(node.config).room.size[2] == 2.9

    secret.unlink()
    is_told(page, "password file is missing")
    assert "password file is missing" in page.request.get(node.url).text()
    secret.write_text("open sesame\n")
    open_view(page, node, "more")
    press(page, "Log out")
    expect(page).to_have_url(f"{node.url}login")
    assert page.request.get(f"{node.url}api/state").status == 401
    log_in("open sesame")
    expect(page.locator("#channels li")).to_have_count(4)


def test_a_broker_that_speaks_tls_is_told_from_one_that_does_not(page, start_node, tmp_path):
    with Mosquitto(tmp_path, tls=True) as broker:
        inbox = broker.subscribe("tetraloc/den/availability")
        open_view(page, start_node(ROOM, {"SSL_CERT_FILE": str(broker.certificate)}), "connect")
        page.get_by_label("Encrypt with TLS").check()
        press(page, "Test and save")
        expect(problem(page, "mqtt.tls")).to_contain_text("does not speak TLS")
        fill(page, address=f"mqtts://127.0.0.1:{broker.port}")  # not the name in its certificate
        press(page, "Test and save")
        expect(problem(page, "mqtt.tls")).to_contain_text("not trusted")
        fill(page, address="localhost")
        press(page, "Test and save")
        sees(page, "Connected")
        wait_for(lambda: inbox.last("tetraloc/den/availability") == "online", "the node")


def test_a_read_only_disk_and_a_full_one_are_named_and_the_save_can_be_made_later(
    page, start_node, card, tmp_path, monkeypatch
):
    if os.geteuid() == 0:
        unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        monkeypatch.setattr(node_helper, "TETRALOC", unprivileged + node_helper.TETRALOC)
    node = start_node(ROOM + "#" * 5000 + "\n")  # longer than the log, which the limit binds too
    before = node.config.read_text()
    open_view(page, node, "measure")
    fill(page, Ceiling=3)
    tmp_path.chmod(0o500)
    try:
        press(page, "Save")
        is_told(page, "Permission denied. Nothing was changed.")
    finally:
        tmp_path.chmod(0o700)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (4000, resource.RLIM_INFINITY))
    press(page, "Save")
    is_told(page, "File too large. Nothing was changed. Free some space")
    assert node.config.read_text() == before
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    press(page, "Save")
    sees(page, "The room is saved")
    assert load(node.config).room.size[2] == pytest.approx(3)
