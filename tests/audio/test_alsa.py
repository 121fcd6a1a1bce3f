import subprocess
import sys
import time

import numpy as np
import pytest
from helpers.card import encode
from helpers.tones import tones
from helpers.waiting import wait_for

from tetraloc.audio.alsa import Card, Overrun, list_cards
from tetraloc.audio.capture import listen
from tetraloc.errors import UserError
from tetraloc.settings import Settings


def on_array(**audio):
    return Settings(audio={"device": "array", **audio})


@pytest.mark.parametrize(
    ("rate_hz", "sample_format", "count", "channels"),
    [
        (16000, "S16_LE", 4, [0, 1, 2, 3]),
        (16000, "S24_LE", 6, [1, 2, 3, 4]),
        (44100, "S24_3LE", 6, [5, 0, 3, 2]),
        (48000, "S32_LE", 8, [2, 3, 5, 6]),
    ],
)
def test_whatever_the_card_offers_becomes_the_chosen_channels_at_16_khz(card, rate_hz, sample_format, count, channels):
    card.offer(rate_hz, sample_format, count)
    card.play(tones(rate_hz, channels=count))
    audio = listen(on_array(channels=channels), 0.25)
    assert audio.dtype == np.float32
    np.testing.assert_allclose(audio[500:], tones(seconds=0.25, channels=count)[500:, channels], atol=1e-3)


def test_alsas_own_file_device_is_captured_bit_for_bit_and_never_late(tmp_path, monkeypatch):
    (tmp_path / "take.raw").write_bytes(encode(tones(), "S16_LE"))
    (tmp_path / "asound.conf").write_text(
        f'pcm.array {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{tmp_path}/take.raw" }}'
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "asound.conf"))
    with Card(on_array(period=512)) as card:
        assert np.array_equal(card.read(), np.round(tones()[:512] * 32768) / 32768)
        assert card.late_s == 0


@pytest.mark.parametrize(
    ("offer", "audio", "message"),
    [
        ({}, {"device": "elsewhere"}, "elsewhere is absent"),
        ({}, {"device": ""}, "No sound card is chosen"),
        ({"channels": 2}, {}, "gives 2 channels and the array needs 4"),
        ({}, {"channels": [1, 2, 3, 4]}, "gives 4 channels and the array needs 5"),
        ({"rate": 48000}, {"rate": 16000}, "runs at 48000 Hz, not 16000"),
        ({"rate": 8000}, {}, "runs at 8000 Hz"),
        ({"format": "S32_LE"}, {"format": "S16_LE"}, "gives S32_LE, not S16_LE"),
        ({"format": "FLOAT_LE"}, {}, "gives FLOAT_LE"),
    ],
)
def test_a_card_that_cannot_serve_says_why_and_libasound_says_nothing(card, capfd, offer, audio, message):
    card.offer(**offer)
    with pytest.raises(UserError, match=message):
        listen(on_array(**audio), 0.1)
    assert capfd.readouterr().err == ""
    assert not card.is_open


def test_a_card_held_by_another_program_is_busy(card):
    with Card(on_array()), pytest.raises(UserError, match=r"busy.*dsnoop"):
        Card(on_array())


def test_audio_that_waited_in_the_card_is_known_to_be_late_and_then_overruns(card):
    with Card(on_array()) as opened:
        opened.read()
        wait_for(lambda: card.frames_sent > 4096 + 4000)
        card.stalled = True
        opened.read()
        assert opened.late_s >= 0.2
        card.stalled = False
        wait_for(lambda: card.frames_sent > 4096 + 18000)
        with pytest.raises(Overrun):
            opened.read()
        started_s = time.monotonic()
        assert len(opened.read()) == 2048
        assert time.monotonic() - started_s > 0.02  # it waited for new audio


def test_devices_are_listed(card):
    assert "array" in list_cards()


LISTS_WHILE_OPENING = """
import contextlib, threading
from tetraloc.audio.alsa import alsa, list_cards

def open_absent():
    for _ in range(1500):
        with contextlib.suppress(alsa().ALSAAudioError):
            alsa().PCM(alsa().PCM_CAPTURE, device="hw:CARD=Absent")

(opening := threading.Thread(target=open_absent)).start()
while opening.is_alive():
    list_cards()
"""


def test_listing_the_cards_while_an_absent_one_is_tried_neither_hangs_nor_prints():
    # In a process of its own, because a deadlock on the GIL would stop the tests too.
    done = subprocess.run([sys.executable, "-c", LISTS_WHILE_OPENING], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
