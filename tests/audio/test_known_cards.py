"""Known arrays are switched on through the real libasound, and a wrong firmware is named."""

import numpy as np
import pytest
from helpers.card import MAIN_SWITCH, PLAYBACK, SWITCHES, VOLUMES
from helpers.tones import tones

from tetraloc.audio.alsa import list_cards
from tetraloc.audio.capture import listen
from tetraloc.audio.known_cards import KNOWN_CARDS, recognise
from tetraloc.errors import UserError
from tetraloc.geometry.presets import PRESETS
from tetraloc.settings import Settings

XVF3800 = "reSpeaker XVF3800 4-Mic Array"


def on_array(preset="respeaker-xvf3800"):
    return Settings(audio={"device": "array"}, array={"preset": preset})


@pytest.fixture
def xvf3800(card):
    card.call(XVF3800)
    card.offer(channels=6)
    card.play(tones(channels=6))
    return card


@pytest.mark.parametrize(
    ("name", "preset"),
    [  # as "arecord -l" prints them
        (XVF3800, "respeaker-xvf3800"),
        ("ReSpeaker 4 Mic Array (UAC1.0)", "respeaker-usb-v2"),
        ("seeed-4mic-voicecard", "respeaker-4mic-hat"),
        ("seeed-8mic-voicecard", "respeaker-6mic-hat"),
        ("MATRIXIO-SOUND", "matrix-creator"),
        ("USB Camera-B4.09.24.1", "ps3-eye"),
        ("Kinect USB Audio", "kinect"),
        ("micArray RAW SPK", "uma-8"),
        ("miniDSP VocalFusion Spk (UAC2.0", "uma-8"),
    ],
)
def test_a_card_is_known_by_its_name(name, preset):
    assert preset in recognise(name).presets


def test_every_known_card_has_its_presets_and_an_interface_is_no_array():
    assert {preset for card in KNOWN_CARDS for preset in card.presets} <= set(PRESETS)
    assert recognise("UMC404HD 192k") is None


def test_raw_channels_are_switched_on_at_each_opening(xvf3800):
    assert list_cards() == {"array": XVF3800}
    for _ in range(2):
        xvf3800.mixer[:] = 0
        np.testing.assert_allclose(listen(on_array(), 0.1), tones(seconds=0.1, channels=6)[:, 2:], atol=1e-3)
        assert (xvf3800.mixer[VOLUMES] == 60).all()
        assert xvf3800.mixer[PLAYBACK, 0] == 0


def test_a_level_that_the_user_chose_stays(xvf3800):
    xvf3800.mixer[VOLUMES] = [45, 40, 0, 0, 0, 0, 0, 0]
    listen(on_array(), 0.1)
    assert xvf3800.mixer[VOLUMES].tolist() == [45, 40, 45, 45, 45, 45, 45, 45]


def test_the_mixer_of_any_other_card_is_left_alone(xvf3800):
    xvf3800.call("UMC404HD 192k")
    xvf3800.mixer[:] = 0
    assert not listen(on_array(), 0.1).any()
    assert not xvf3800.mixer[[SWITCHES, VOLUMES, MAIN_SWITCH]].any()


@pytest.mark.parametrize(
    ("name", "channels", "cure"),
    [
        (XVF3800, 2, "six-channel USB firmware"),
        ("ReSpeaker 4 Mic Array (UAC1.0)", 1, "6_channels_firmware.bin"),
        ("miniDSP VocalFusion Spk (UAC2.0", 2, "RAW firmware"),
    ],
)
def test_a_wrong_firmware_is_named_with_its_cure(card, name, channels, cure):
    card.call(name)
    card.offer(channels=channels)
    with pytest.raises(UserError, match=f"gives {channels} channels.*{cure}"):
        listen(on_array(recognise(name).presets[0]), 0.1)
