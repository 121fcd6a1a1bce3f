"""What Linux says about this process and its board. None where it says nothing."""

import functools
import os
import platform
import re
import time
from pathlib import Path
from typing import Any

from tetraloc.service import firmware

# The firmware's flags, as `vcgencmd get_throttled` shows them. 16 bits up, each means "has happened since boot".
THROTTLING = ("under-voltage", "frequency capped", "throttled", "temperature limit")
CAPPED_FROM_C = 80  # the firmware of every Pi slows its cores from here


def memory_mb() -> float | None:
    pages = read("/proc/self/statm")
    return round(int(pages.split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6, 1) if pages else None


def age_s() -> float | None:
    """Since the process started, so with Python's own start-up."""
    if not (status := read("/proc/self/stat")):
        return None
    started_s = int(status.rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    return round(time.clock_gettime(time.CLOCK_BOOTTIME) - started_s, 2)


def board_json(root: Path = Path("/")) -> dict[str, Any]:
    millidegrees = read(root / "sys/class/thermal/thermal_zone0/temp")
    temperature_c = round(int(millidegrees) / 1000, 1) if millidegrees else None
    return {"board": _board(root), "temperature_c": temperature_c, "throttling": _throttling(root, temperature_c)}


def clock_mhz(root: Path = Path("/")) -> int | None:
    """As a Pi's firmware measures it. The kernel knows only what it asked for, so its figure hides throttling."""
    hertz = firmware.ask("measure_clock arm", root)
    return round(hertz / 1e6) if hertz else None


@functools.cache
def _board(root: Path) -> str:
    processor = re.search(r"^model name\s*: (.*)", read(root / "proc/cpuinfo") or "", re.MULTILINE)
    return read(root / "sys/firmware/devicetree/base/model") or (processor[1] if processor else platform.machine())


def _throttling(root: Path, temperature_c: float | None) -> list[str] | None:
    """Empty only on the firmware's word. Sensors can show a fault, but not that there is none."""
    if not _board(root).startswith("Raspberry Pi"):
        return None
    if (bits := _firmware_flags(root)) is None:
        sensors = (name.parent for name in root.glob("sys/class/hwmon/*/name") if read(name) == "rpi_volt")
        is_low = any(read(sensor / "in0_lcrit_alarm") == "1" for sensor in sensors)
        is_hot = (temperature_c or 0) >= CAPPED_FROM_C
        if not (bits := is_low | is_hot << 1):
            return None
    return [name if bits >> at & 1 else f"{name} earlier" for at, name in enumerate(THROTTLING) if bits >> at & 0x10001]


def _firmware_flags(root: Path) -> int | None:
    """Raspberry Pi's kernels had a file for them until March 2025."""
    if (bits := firmware.ask("get_throttled", root)) is not None:
        return bits
    file = next(root.glob("sys/devices/platform/soc*/*firmware/get_throttled"), None)
    return int(text, 16) if file and (text := read(file)) else None


def read(path: Path | str) -> str | None:
    try:
        with open(path) as file:
            return file.read().strip("\0\n")
    except OSError:
        return None
