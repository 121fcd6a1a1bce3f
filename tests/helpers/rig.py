"""`tetraloc run` in the demo's room or another, between a card and a Mosquitto, for the scripts that measure it."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import tomlkit

from helpers import usage
from helpers.card import FakeCard
from helpers.compiling import shared_library
from helpers.mosquitto import Mosquitto
from helpers.node import RunningNode, with_defaults
from tetraloc.demo.take import SETTINGS


def settings_of(geometry):
    """It ends in the `[room]` table."""
    array = {"microphones": geometry.microphones_m.tolist(), "position": geometry.centre_m.tolist()}
    return tomlkit.dumps({"array": array, "room": {"size": geometry.room.size_m.tolist()}})


@contextmanager
def card_and_settings(folder, mosquitto, audio, speed, settings=None):
    with closing(FakeCard(folder, shared_library("socket_card", folder, "-lasound"))) as card:
        card.speed, card.frames_at_once = speed, 2048  # one interrupt a period, as a card gives
        card.offer(channels=audio.shape[1])
        card.play(audio)
        defaults = {"audio": {"device": "array"}, "mqtt": {"port": mosquitto.port}, "web": {"port": 0}}
        (folder / "node.toml").write_text(with_defaults(settings or SETTINGS.read_text(), defaults))
        yield card, folder / "node.toml"


def hurry(node, card, speed):
    """Call it often. The audio slows to real time during a review of the survey, which would else span hours of it.

    Returns whether one is under way.
    """
    assert node.process.poll() is None, node.log
    is_reviewing = bool(usage.children(node.process.pid))
    card.speed = 1 if is_reviewing else speed
    return is_reviewing


@contextmanager
def rig(audio, speed=1.0, settings=None):
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(folder := Path(name)) as mosquitto,
        card_and_settings(folder, mosquitto, audio, speed, settings) as (card, path),
    ):
        node = RunningNode(path, {"ALSA_CONFIG_PATH": str(card.alsa_config)})
        try:
            yield node, card, mosquitto
        finally:
            node.stop()
