"""prove.py IMAGE FOLDER: treats the image as a user would, in an emulator. Its card and console log stay in FOLDER."""

import base64
import http.client
import io
import json
import math
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any

import contents
import numpy as np
import soundfile
from card import CARD_BYTES, Card, output
from emulator import MQTT, PAGE, Machine
from helpers.mosquitto import Inbox
from helpers.speech import speech_from
from helpers.swap import swappable
from helpers.talk import MOUTHS_M, TYPED, standing, talk
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.service.remembering import WRITE_EVERY_S

HERE = Path(__file__).parent
SETTINGS = f'# Küche\nname = "kitchen"\n{TYPED}[audio]\ndevice = "hw:CARD=Loopback,DEV=1"\n'
STATE = "/var/lib/tetraloc"
TALKER_M = MOUTHS_M[0]
TURNED_DEG = 40  # so that only a node that remembers its survey gets the talker right
SURVEY_ROUNDS = 8
INSTANCE = "rpi-imager-1786962888000"
WITHIN_M = 0.4  # a swapped channel or axis would miss by metres
UPDATES = 30
PAGE_PASSWORD, NEW_PAGE_PASSWORD, BROKER_PASSWORD = (secrets.token_urlsafe() for _ in range(3))
ACCESS_POINT = b'network={\nssid="home"\npsk="wireless secret"\nkey_mgmt=WPA-PSK\nproto=RSN\nmode=2\nfrequency=2412\n}'


def passed(what: str) -> None:
    print(f"ok  {what}", flush=True)


def as_notepad_saves(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def prepare(card: Card, key: Path) -> None:
    """What Imager writes, then what the user adds."""
    output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "owner", "-f", key)
    public_key = key.with_suffix(".pub").read_bytes().strip()
    card.write("user-data", (HERE / "user-data").read_bytes().replace(b"PUBLIC_KEY", public_key))
    card.write("network-config", (HERE / "network-config").read_bytes())
    card.write("meta-data", f"instance-id: {INSTANCE}\n".encode())
    added = f" cfg80211.ieee80211_regdom=GB ds=nocloud;i={INSTANCE}"
    card.write("cmdline.txt", card.read("cmdline.txt").strip() + added.encode())
    card.write("tetraloc.toml.txt", as_notepad_saves(SETTINGS))
    card.write("tetraloc-password.txt", as_notepad_saves(f"{PAGE_PASSWORD}\n"))
    card.write("tetraloc-broker.txt", as_notepad_saves(f"{BROKER_PASSWORD}\n"))


def start(pi: Machine) -> None:
    pi.log_in()
    state = pi.run("systemctl is-system-running --wait || systemctl --failed")
    assert state == "running", state


def ask_page(pi: Machine, password: str, change: dict[str, Any] | None = None) -> tuple[int, Any]:
    connection = http.client.HTTPConnection("127.0.0.1", pi.ports[PAGE])
    headers = {
        "Authorization": "Basic " + base64.b64encode(f":{password}".encode()).decode(),
        "Content-Type": "application/json",
        "Host": "kitchen.local:8750",
    }
    connection.request("PUT" if change else "GET", "/api/settings", json.dumps(change) if change else None, headers)
    reply = connection.getresponse()
    return reply.status, json.load(reply)


def subscribe(pi: Machine, name: str) -> Inbox:
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set("tetraloc", BROKER_PASSWORD)
    inbox = Inbox(client, f"tetraloc/{name}/#")
    client.connect("127.0.0.1", pi.ports[MQTT], keepalive=3600)
    client.loop_start()
    return inbox


def play(pi: Machine, audio: Floats) -> None:
    recording = io.BytesIO()
    soundfile.write(recording, audio, RATE_HZ, format="WAV")
    pi.run("cat >/tmp/take.wav && aplay --quiet --device plughw:Loopback,0 /tmp/take.wav", recording.getvalue())


def hear_talker(pi: Machine, name: str, turned_deg: float = 0) -> float:
    """Returns the median error of what a subscriber outside receives."""
    inbox = subscribe(pi, name)
    play(pi, speech_from(TALKER_M, standing((turned_deg, 0, 0)), seconds=12))
    talkers = [update["talkers"][0] for update in inbox.json(f"tetraloc/{name}/talkers") if update["talkers"]]
    inbox.client.disconnect()
    assert "online" in inbox.payloads(f"tetraloc/{name}/availability")
    assert len(talkers) >= UPDATES, f"Only {len(talkers)} positions arrived."
    error_m = float(np.median([math.dist(TALKER_M, [talker[axis] for axis in "xyz"]) for talker in talkers]))
    assert error_m < WITHIN_M, f"The positions are {error_m:.2f} m off."
    return error_m


def room_state(inbox: Inbox, name: str) -> str | None:
    rooms = inbox.json(f"tetraloc/{name}/room")
    return rooms[-1]["state"] if rooms else None


def survey_turned_array(pi: Machine) -> None:
    """Returns as soon as the memory holds the turn, with no sync of ours."""
    inbox = subscribe(pi, "kitchen")
    for _ in range(SURVEY_ROUNDS):
        if room_state(inbox, "kitchen") != "moved":
            play(pi, talk(TURNED_DEG))
    assert room_state(inbox, "kitchen") == "moved", "The survey did not find that the array was turned."
    pi.run_until_true(f"sudo grep -qs turned {STATE}/tetraloc.toml.memory", WRITE_EVERY_S + 120)
    inbox.client.disconnect()


def check_bench_and_report(pi: Machine) -> None:
    assert "newest sample to a subscriber" in pi.run("tetraloc bench")
    pi.run(f"sudo tetraloc doctor --report --config {STATE}/tetraloc.toml || true")  # the service has the card
    text = pi.run("cat tetraloc-report.json")
    report = json.loads(text)
    assert report["service"]["latency_ms"]["p50"] and report["log"]
    assert "hw:CARD=Loopback,DEV=1" in report["cards"]
    assert not any(secret in text for secret in (PAGE_PASSWORD, BROKER_PASSWORD, "kitchen"))


def first_start(pi: Machine) -> None:
    start(pi)
    assert pi.run("hostname") == "kitchen"
    assert pi.run("getent passwd {1000..1010} | cut -d: -f1") == "owner"
    assert pi.run("cat /var/lib/cloud/data/instance-id") == INSTANCE
    assert {"sudo", "audio", "adm"} <= set(pi.run("id --groups --name").split())
    pi.run("sudo test -f /etc/sudoers.d/010_owner-nopasswd")
    passed("starts with no failed unit, and with Imager's host name, user, SSH key and commands")

    assert int(pi.run("df --output=size -B1 / | tail -1")) > 0.75 * CARD_BYTES
    passed("the root file system fills the card")

    pi.run("cat >/tmp/home.conf && sudo wpa_supplicant -B -i wlan1 -c /tmp/home.conf", ACCESS_POINT)
    pi.run_until_true("sudo wpa_cli -i wlan0 status | grep -q COMPLETED")
    passed("joins the Wi-Fi network")

    pi.wait_for(lambda: b"tetraloc on kitchen" in pi.traffic.read_bytes(), "an mDNS announcement")
    passed("announces itself by mDNS")

    assert pi.run("ps -o uname:20= -p $(systemctl show --value -p MainPID tetraloc)") == "_tetraloc"
    assert pi.run(f"sudo find {STATE} -perm /077 -o -not -user _tetraloc") == ""
    assert pi.run("stat -c %U:%a /boot/firmware") == "root:700"
    assert [ask_page(pi, password)[0] for password in ("guess", PAGE_PASSWORD)] == [401, 200]
    passed("runs unprivileged, keeps its secrets to itself, and opens its page to the password alone")

    assert not swappable(pi.run("sudo cat /proc/$(systemctl show --value -p MainPID tetraloc)/smaps"))
    passed("its memory is locked out of swap")

    pi.plug_in_card()
    passed("opens a sound card that comes after it started")

    passed(f"a subscriber outside gets the talker's position, {hear_talker(pi, 'kitchen'):.2f} m off")

    check_bench_and_report(pi)
    passed("bench runs with no arguments, and doctor writes its report")

    pi.run("sudo systemctl kill --signal=STOP tetraloc")
    pi.run_until_true("systemctl show -p NRestarts tetraloc | grep -qx NRestarts=1 && systemctl -q is-active tetraloc")
    passed("the watchdog restarts a frozen service")

    survey_turned_array(pi)
    passed("finds that the array was turned")

    revision = ask_page(pi, PAGE_PASSWORD)[1]["revision"]
    assert ask_page(pi, PAGE_PASSWORD, {"changes": {"name": "pantry"}, "revision": revision})[0] == 200


def second_start(pi: Machine) -> None:
    start(pi)
    inbox = subscribe(pi, "pantry")
    assert pi.wait_for(lambda: room_state(inbox, "pantry"), "the room's state") == "moved"
    inbox.client.disconnect()
    pi.plug_in_card()
    error_m = hear_talker(pi, "pantry", TURNED_DEG)
    passed(f"comes back after a power cut, with its survey and the setting saved just before, {error_m:.2f} m off")
    pi.run("sudo grep -rq elsewhere /etc/netplan")
    passed("a corrected Wi-Fi network is read from the boot partition")
    assert [ask_page(pi, password)[0] for password in (PAGE_PASSWORD, NEW_PAGE_PASSWORD)] == [401, 200]
    passed("the page's password is reset from the boot partition")


def main(image: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    card = Card(image, folder / "card.img")
    contents.check_boot_chain(card)
    for board in contents.BOARDS:
        contents.check_board(card, board)
        passed(f"has the firmware, device trees, drivers and Wi-Fi files of the {board}")
    contents.check_pi_5_overlay(card)
    passed("a Pi 5 with the D0 chip gets the kernel's device tree for that chip")
    contents.check_nothing_shared(card)
    contents.check_no_build_tools(image.with_suffix(".packages.txt").read_text())
    passed("no password, host key, machine id, compiler or TensorFlow")

    pi = Machine(card, folder / "key", "owner")
    prepare(card, pi.key)
    with pi.powered():
        first_start(pi)
    assert not any(secret.encode() in card.boot_bytes() for secret in (PAGE_PASSWORD, BROKER_PASSWORD))
    passed("no trace of the passwords is left on the boot partition")

    card.write("tetraloc.toml", as_notepad_saves(SETTINGS.replace("position", "postion")))
    card.write("network-config", card.read("network-config").replace(b'"home":', b'"elsewhere":'))
    card.write("tetraloc-password.txt", as_notepad_saves(NEW_PAGE_PASSWORD))
    with pi.powered():
        second_start(pi)
    assert 'Did you mean "position"?' in card.read("tetraloc-problem.txt").decode()
    passed("a mistake in new settings is explained on the boot partition, and the old ones stay in force")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
