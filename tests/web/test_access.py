"""Who gets what from the server, as plain HTTP."""

import base64
import http.client
import json
import resource
import select
import socket
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers.waiting import wait_for

from tetraloc.settings import load
from tetraloc.web.connections import MOST_CONNECTIONS
from tetraloc.web.server import ROUTES

LOCKED = '[web]\npassword_file = "secret"\n'
WITH_BROKER_PASSWORD = '[mqtt]\nusername = "node"\npassword_file = "broker-secret"\n'
API = [route for route, *_ in ROUTES if route.startswith("/api/")]


def ask(node, method, route, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(node.url).netloc, timeout=60)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    connection.request(method, route, None if body is None else json.dumps(body), headers)
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response.status, text


def put(node, changes, **more):
    revision = json.loads(ask(node, "GET", "/api/settings")[1])["revision"]
    status, text = ask(node, "PUT", "/api/settings", {"changes": changes, "revision": revision, **more})
    return status, json.loads(text)


def basic(password):
    return "Basic " + base64.b64encode(f":{password}".encode()).decode()


@pytest.fixture(autouse=True)
def secrets(tmp_path):
    (tmp_path / "secret").write_bytes("\ufeffopen sesame\r\n".encode())
    (tmp_path / "broker-secret").write_text("hunter2\n")


def test_with_a_password_every_route_needs_it(start_node):
    node = start_node(LOCKED)
    for route in (*API, "/index.html", "/main.js", "/unknown"):
        for method in ("GET", "PUT", "POST"):
            assert ask(node, method, route, Cookie=f"tetraloc-{urlsplit(node.url).port}=0")[0] == 401, route
    assert ask(node, "GET", "/") == (302, "")
    assert ask(node, "GET", "/api/state", Authorization=basic("open barley"))[0] == 401
    for host, status in {"den.local:8750": 200, "192.168.1.9": 200, "[::1]:8750": 200, "example.com": 403}.items():
        assert ask(node, "GET", "/api/state", Authorization=basic("open sesame"), Host=host)[0] == status

    (node.config.parent / "secret").write_text("")
    assert ask(node, "GET", "/api/state", Authorization=basic(""))[0] == 503
    assert ask(node, "POST", "/login")[0] == 503


def test_the_page_does_not_leave_loopback_without_a_password(tetraloc, tmp_path):
    (tmp_path / "open.toml").write_text('[audio]\ndevice = ""\n[web]\nhost = "0.0.0.0"\nport = 0\n')
    result = tetraloc("run", "--config", tmp_path / "open.toml")
    assert result.returncode == 1 and "password_file" in result.stderr


def test_other_sites_can_neither_read_nor_change(start_node):
    node = start_node()
    before = node.config.read_text()
    change = {"changes": {"name": "theirs"}, "revision": json.loads(ask(node, "GET", "/api/settings")[1])["revision"]}
    for foreign in (
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert {ask(node, "GET", route, **foreign)[0] for route in API} == {403}, foreign
        assert {ask(node, method, route, change, **foreign)[0] for route in API for method in ("PUT", "POST")} == {403}
    assert ask(node, "PUT", "/api/settings", change, Content_Type="text/plain")[0] == 415
    assert ask(node, "GET", "/../server.py")[0] == 403
    assert node.config.read_text() == before
    assert ask(node, "PUT", "/api/settings", change, Origin=node.url.rstrip("/"))[0] == 200


def test_the_broker_password_is_not_served_and_goes_to_no_other_broker(start_node):
    node = start_node(WITH_BROKER_PASSWORD)
    for route in ("/api/state", "/api/report", "/api/settings"):
        status, text = ask(node, "GET", route)
        assert status == 200 and "hunter2" not in text and "broker-secret" not in text
    elsewhere = {"mqtt": {"host": "127.0.0.1"}}
    assert list(put(node, elsewhere)[1]["problems"]) == ["mqtt.password"]
    assert "mqtt.password" in ask(node, "POST", "/api/broker-test", {"changes": elsewhere})[1]

    for password in ("first", "second"):
        assert put(node, elsewhere, password=password)[0] == 200
    assert put(node, elsewhere, password="third", revision="old")[0] == 409
    assert [path.read_text() for path in node.config.parent.glob("*mqtt-password*")] == ["second\n"]
    assert (node.config.parent / "broker-secret").exists()
    assert put(node, {"mqtt": {"username": None}})[0] == 200
    assert load(node.config).mqtt.password_file is None


def test_the_page_names_no_file_and_cannot_unlock_itself(start_node, tmp_path):
    node = start_node()
    before = node.config.read_text()
    for changes in (
        {"web": {"host": "0.0.0.0"}},
        {"model": "other.tflite"},
        {"mqtt": {"password_file": "secret"}},
        {"audio": {"device": f"file:FILE={tmp_path}/tap.raw,FORMAT=raw"}},
        {"array": {"position": [1, None, 1]}},
        {"zones": [{"name": {"a": 1}}]},
        {"zones": [{"was": 7, "name": "lost", "azimuth": [0, 9]}]},
        {"zones": "sofa"},
        {"room": 5},
    ):
        assert put(node, changes)[0] in (400, 409, 422), changes
    assert node.config.read_text() == before


def test_a_browser_that_stops_reading_does_not_hold_up_the_node(start_node, card):
    node = start_node()
    with socket.create_connection(("127.0.0.1", urlsplit(node.url).port)) as browser:
        browser.sendall(b"GET /api/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert browser.recv(12) == b"HTTP/1.1 200"
        card.unplug()
        wait_for(lambda: "absent" in json.loads(ask(node, "GET", "/api/state")[1])["audio"]["message"], "the fault")
        assert node.stop() == 0


def connect(node, request=""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(node.url).port), timeout=60)
    connection.sendall(request.encode())
    return connection


def get(route, password):
    return f"GET {route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {basic(password)}\r\n\r\n"


def test_a_thousand_idle_connections_cost_neither_the_owner_s_page_nor_a_mute(start_node, mosquitto):
    inbox, node = mosquitto.subscribe("tetraloc/room/#"), start_node(LOCKED)
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    resource.prlimit(node.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    wait_for(lambda: inbox.last("tetraloc/room/mute"), "the node")
    with ExitStack() as held:
        stream = held.enter_context(connect(node, get("/api/stream", "open sesame")))
        assert stream.recv(12) == b"HTTP/1.1 200"
        publisher = mosquitto.subscribe("unused").client  # first, as paho cannot use a descriptor past 1,023
        for number in range(1050):
            held.enter_context(connect(node, ["", "GET / HT", "GET /login HTTP/1.1\r\nHost: a\r\n\r\n"][number % 3]))
        assert ask(node, "GET", "/api/state", Authorization=basic("open sesame"))[0] == 200
        assert len(list(Path(f"/proc/{node.process.pid}/fd").iterdir())) < MOST_CONNECTIONS + 50
        publisher.publish("tetraloc/room/mute/set", "ON")
        wait_for(node.config.with_suffix(".toml.muted").exists, "the mute to be stored")
        assert any(b'"muted": true' in line for line in stream.makefile("rb"))
    assert len(node.log.splitlines()) < 10


def test_the_owner_does_not_queue_behind_wrong_logins(start_node):
    node = start_node(LOCKED)
    with ExitStack() as held:
        guesses = [held.enter_context(connect(node, get("/api/state", f"guess {n}"))) for n in range(20)]
        assert ask(node, "GET", "/api/state", Authorization=basic("open sesame"))[0] == 200
        assert len(select.select(guesses, [], [], 0)[0]) < 10


def test_abandoned_logins_are_not_judged(start_node):
    node = start_node(LOCKED)
    with connect(node, get("/api/state", "first")), connect(node, get("/api/state", "open sesame")) as owner:
        for number in range(100):  # a second each would outlast the socket's patience
            connect(node, get("/api/state", f"guess {number}")).close()
        assert owner.recv(12) == b"HTTP/1.1 200"


def test_malformed_requests_do_not_fill_the_log(start_node):
    node = start_node(LOCKED)
    for number in range(50):
        assert ask(node, "POST", "/login", number, Content_Type="multipart/form-data")[0] == 400
    assert len(node.log.splitlines()) < 10
