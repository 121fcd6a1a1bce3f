"""What a node learns of its board, and how it keeps audio out of swap."""

import fcntl
import os
import re
import resource
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers.swap import swappable

from tetraloc.acoustics import HOP_S
from tetraloc.audio.packet_loss import PacketLoss
from tetraloc.doctor import board_finding
from tetraloc.service import machine
from tetraloc.service.apart import run_apart

PI = {"sys/firmware/devicetree/base/model": "Raspberry Pi 5 Model B\0"}
SENSOR = {"sys/class/hwmon/hwmon1/name": "rpi_volt\n", "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "0\n"}
USB_CARD = {"card1/usbid": "2886:001a\n", "card1/pcm0c/sub0/status": "state: RUNNING\n"}


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture
def answers(monkeypatch):
    """The firmware's side of the mailbox, with the words where Raspberry Pi's vcgencmd has them."""
    answers = {b"get_throttled": b"throttled=0x50005", b"measure_clock arm": b"frequency(0)=1500012800"}

    def ioctl(_device, request, message):
        size, status, tag, room = struct.unpack_from("4I", message)
        assert request == {8: 0xC0086400, 4: 0xC0046400}[struct.calcsize("P")]
        assert (size, status, tag, room, message[-4:]) == (len(message), 0, 0x30080, size - 28, bytes(4))
        answer = answers.get(bytes(message[24:]).rstrip(b"\0"))
        struct.pack_into("I", message, 4, 0x80000000)
        struct.pack_into("I64s", message, 20, answer is None, answer or b"error=1")

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    return answers


@pytest.mark.parametrize("mailbox", ["dev/vcio", "dev/vcio_gencmd"])
def test_the_firmware_is_asked_for_its_flags_and_its_clock(tmp_path, answers, mailbox):
    root = tree(tmp_path, PI | SENSOR | {mailbox: ""})
    assert machine.board_json(root)["throttling"] == ["under-voltage", "throttled"]
    assert machine.clock_mhz(root) == 1500
    answers[b"get_throttled"] = b"throttled=0x0"
    assert machine.board_json(root)["throttling"] == []
    answers.clear()
    assert (machine.board_json(root)["throttling"], machine.clock_mhz(root)) == (None, None)


@pytest.mark.parametrize(
    ("files", "throttling"),
    [
        (PI | SENSOR, None),
        (PI | {"dev/vcio": ""}, None),  # which refuses the request
        (PI | {"sys/class/thermal/thermal_zone0/temp": "81000\n"}, ["frequency capped"]),
        ({"sys/class/thermal/thermal_zone0/temp": "81000\n"}, None),
    ],
)
def test_without_the_firmware_no_throttling_is_never_claimed(tmp_path, files, throttling):
    assert machine.board_json(tree(tmp_path, files))["throttling"] == throttling


def test_only_a_weak_supply_fails_the_board():
    def finding(flags):
        return board_finding({"board": "Pi", "temperature_c": 61.8, "throttling": flags})

    assert [finding(flags).ok for flags in (None, [], ["throttled"], ["under-voltage earlier"])] == [1, 1, 1, 0]
    assert [finding(flags).detail for flags in (None, [])] == [
        "Pi, 62 C, throttling unknown",
        "Pi, 62 C, no throttling",
    ]


def may_lock():
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    is_real_root = Path("/proc/self/uid_map").read_text().split()[2] == str(2**32 - 1) and capabilities >> 14 & 1
    return is_real_root or resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] == resource.RLIM_INFINITY


@pytest.mark.skipif(not may_lock(), reason="needs root, or ulimit -l unlimited")
def test_the_service_and_its_helpers_lock_all_that_they_can_write(start_node):
    node = start_node()
    assert node.url
    assert not swappable(Path(f"/proc/{node.process.pid}/smaps").read_text())
    assert not swappable(run_apart("A helper", Path.read_text, Path("/proc/self/smaps")))
    assert swappable(Path("/proc/self/smaps").read_text())


def test_a_user_who_may_not_lock_is_told_where_there_is_swap_and_can_still_allocate(tmp_path):
    tree(tmp_path, {"off": "Filename Type\n", "on": "Filename Type\n/var/swap file\n"})
    script = f"""
from tetraloc.service.swap import *
import os
swaps = [Path(f"/dev/fd/{{os.open(name, os.O_RDONLY)}}") for name in ("off", "on")]
resource.setrlimit(resource.RLIMIT_MEMLOCK, (2**16, 2**16))
{"os.setuid(65534)" if os.geteuid() == 0 else ""}
lock_memory()
print(len(bytearray(2**24)), [swap_risk(each) == MAY_SWAP for each in swaps])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout == f"{2**24} [False, True]\n", done.stderr


def faults(cards, lost_shares, gap_s=0.0):
    """After each hop of a card that loses packets of 1 ms, on a machine that is often up to 40 ms late."""
    rng, loss = np.random.default_rng(0), PacketLoss(cards)
    spans_s = HOP_S + rng.binomial(128, lost_shares) / 1000
    spans_s[40] += gap_s
    late_s = rng.uniform(0, 0.04, len(spans_s)) * (rng.random(len(spans_s)) < 0.3)
    return [loss.hear(heard_s) or loss.fault for heard_s in 1000 + spans_s.cumsum() + late_s]


def test_a_loss_of_usb_packets_is_a_fault_within_four_seconds_and_ends_with_it(tmp_path):
    seen = faults(tree(tmp_path, USB_CARD), [0] * 80 + [0.03] * 160 + [0] * 40)
    assert not any(seen[:80]) and all(seen[80 + 31 : 240]) and not any(seen[240 + 31 :])


def test_a_small_loss_one_long_gap_and_a_virtual_card_are_no_fault(tmp_path):
    assert not any(faults(tree(tmp_path / "usb", USB_CARD), [0.001] * 5000, gap_s=0.5))
    assert not any(faults(tree(tmp_path / "loopback", {"card0/pcm1c/sub0/status": "state: RUNNING\n"}), [0.1] * 80))
