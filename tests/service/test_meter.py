import logging

import numpy as np
import pytest

from tetraloc.service import machine
from tetraloc.service.log import FaultLog
from tetraloc.service.meter import percentiles_ms
from tetraloc.service.mute import MuteSwitch


@pytest.mark.parametrize("count", [1, 2, 19, 100, 257])
def test_percentiles_are_numpys(count):
    seconds = np.random.default_rng(count).random(count)
    expected = 1000 * np.percentile(seconds, [50, 95, 99], method="inverted_cdf")
    assert list(percentiles_ms(seconds).values()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("files", "throttling"),
    [
        ({"devices/platform/soc/soc:firmware/get_throttled": "50001\n"}, ["under-voltage", "throttled earlier"]),
        ({"devices/platform/soc/soc:firmware/get_throttled": "0\n"}, []),
        ({"class/hwmon/hwmon1/name": "rpi_volt\n", "class/hwmon/hwmon1/in0_lcrit_alarm": "1\n"}, ["under-voltage"]),
        ({}, None),
    ],
)
def test_a_pi_is_described_from_its_kernels_files(tmp_path, files, throttling):
    files |= {
        "firmware/devicetree/base/model": "Raspberry Pi 4 Model B\0",
        "class/thermal/thermal_zone0/temp": "61835\n",
    }
    for name, text in files.items():
        (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sys" / name).write_text(text)
    expected = {"board": "Raspberry Pi 4 Model B", "temperature_c": 61.8, "throttling": throttling}
    assert machine.board_json(tmp_path) == expected


def test_a_fault_that_flickers_is_logged_once(caplog):
    caplog.set_level(logging.INFO, "tetraloc")
    faults = FaultLog("well")
    for fault in [None, *["ill", "ill", None] * 50, "worse"]:
        faults.note(fault)
    assert caplog.messages == ["ill", "well", "worse"]


def test_mute_works_on_a_disk_that_cannot_be_written(tmp_path):
    switch = MuteSwitch(tmp_path / "gone" / "muted")
    switch.command(True)
    switch.follow(broker_has_caught_up=True)
    assert switch.is_on
    assert str(tmp_path / "gone") in switch.fault
