"""upgrade.py OLD_CHECKOUT: a node that is in use meets two upgrades that fail, and one that works. See run.sh."""

import base64
import http.client
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from helpers.card import FakeCard
from helpers.compiling import shared_library
from helpers.mosquitto import Inbox
from helpers.scene import SETTINGS, speech
from helpers.waiting import wait_for
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

CHECKOUT = Path(__file__).parents[2]
BOOT, STATE, VENV, SCRATCH = map(Path, ("/boot/firmware", "/var/lib/tetraloc", "/opt/tetraloc", "/run/upgrade"))
PAGE_PASSWORD, BROKER_PASSWORD = "page sesame", "broker sesame"
TOPIC = "tetraloc/kitchen"


def install(checkout: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | environment
    return subprocess.run([checkout / "hardware/install.sh"], env=environment, stderr=subprocess.PIPE, text=True)


def files_in(folder: Path) -> dict[Path, tuple[bytes, int, int]]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_uid) for path in files}


def subscriber() -> Inbox:
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set("tetraloc", BROKER_PASSWORD)
    inbox = Inbox(client, f"{TOPIC}/#")
    client.connect("127.0.0.1")
    client.loop_start()
    assert inbox.subscribed.wait(60)
    return inbox


def ask_page(password: str) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", 8750)
    login = base64.b64encode(f":{password}".encode()).decode()
    connection.request("GET", "/api/state", headers={"Authorization": f"Basic {login}"})
    reply = connection.getresponse()
    return reply.status, reply.read()


def check_whole(card: FakeCard, state: dict[Path, tuple[bytes, int, int]], is_new: bool) -> Inbox:
    inbox = subscriber()
    assert wait_for(lambda: inbox.last(f"{TOPIC}/mute"), "the mute switch") == "ON"
    health = wait_for(lambda: inbox.json(f"{TOPIC}/health"), "health")[-1]
    assert ("warnings" in health) == is_new, "The other version is running."
    assert ask_page("a guess")[0] == 401
    assert json.loads(ask_page(PAGE_PASSWORD)[1])["muted"] and not card.is_open
    assert files_in(STATE).items() >= state.items()
    assert [path.name for path in VENV.parent.glob("tetraloc*")] == [VENV.name]
    return inbox


def broken_copy() -> Path:
    """A version that installs and locates, but whose service ends as it starts."""
    copy = SCRATCH / "broken"
    for name in ("edge", "train", "quantize", "hardware"):
        shutil.copytree(CHECKOUT / name, copy / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy)
    (copy / "edge/tetraloc/service/node.py").write_text("raise SystemExit('This version is broken.')\n")
    return copy


def main(old_checkout: Path) -> None:
    SCRATCH.mkdir()
    SCRATCH.chmod(0o777)  # the service's user locks the card there
    card = FakeCard(SCRATCH, shared_library("socket_card", SCRATCH, "-lasound"))
    card.play(speech())
    os.environ["ALSA_CONFIG_PATH"] = str(card.alsa_config)
    (BOOT / "tetraloc.toml").write_text(f'# Mine\nname = "kitchen"\n{SETTINGS}[audio]\ndevice = "array"\n')
    (BOOT / "tetraloc-password.txt").write_text(PAGE_PASSWORD)
    (BOOT / "tetraloc-broker.txt").write_text(BROKER_PASSWORD)

    done = install(old_checkout)
    assert done.returncode == 0, done.stderr
    inbox = subscriber()
    wait_for(lambda: inbox.last(f"{TOPIC}/zones/window") == "ON", "the old version to hear the talker")
    inbox.client.publish(f"{TOPIC}/mute/set", "ON")
    wait_for(lambda: inbox.last(f"{TOPIC}/mute") == "ON" and not card.is_open, "the mute")
    state, system = files_in(STATE), files_in(Path("/usr/local/lib/systemd"))
    assert len(state) >= 5, "There should be settings, two passwords, the broker's users and the mute."
    print("ok  the old version is installed, with settings, passwords, a zone and a mute", flush=True)

    failures = {
        "pip could not": lambda: install(CHECKOUT, PIP_FIND_LINKS=""),
        "did not start": lambda: install(broken_copy()),
    }
    for words, attempt in failures.items():
        done = attempt()
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and words in done.stderr, done.stderr
        check_whole(card, state, is_new=False)
        assert files_in(Path("/usr/local/lib/systemd")) == system
        print(f"ok  the old version runs on, whole, after: {done.stderr}", end="", flush=True)

    done = install(CHECKOUT)
    assert (done.returncode, done.stderr) == (0, "")
    inbox = check_whole(card, state, is_new=True)
    inbox.client.publish(f"{TOPIC}/mute/set", "OFF")
    wait_for(lambda: inbox.last(f"{TOPIC}/zones/window") == "ON", "the new version to hear the talker")
    print("ok  the new version has every file, both passwords and the mute, and switches the zone once unmuted")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Exception:
        subprocess.run(["tail", "-n", "20", "/run/systemd/journal", "/var/log/tetraloc-install.log"])
        raise
