"""One file to attach to a bug: the board, the card, the timings and recent faults.

It holds no audio, password or position. Settings and figures get in only by being named here, and every sentence loses
its lengths, angles, addresses and quoted values.
"""

import json
import platform
import re
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from tetraloc.audio.alsa import list_cards
from tetraloc.errors import UserError
from tetraloc.mqtt.payloads import iso_time
from tetraloc.service import machine
from tetraloc.service.log import RECENT_LINES, recent_lines
from tetraloc.service.node import Node
from tetraloc.settings import Settings

FILE_NAME = "tetraloc-report.json"
PACKAGES = ("tetraloc", "ai-edge-litert", "tflite-runtime", "numpy", "pyalsaaudio", "paho-mqtt")
HEALTH_KEYS = (
    *("time", "model", "muted", "fault", "channels", "latency_ms", "broker_ms", "buffering_ms", "stages_ms"),
    *("cpu_percent", "memory_mb", "startup_s", "audio_s", "dropped_s", "overruns"),
)
KERNEL_TOPICS = re.compile(r"voltage|usb|dwc|xhci|snd|mmc|thermal|out of memory", re.IGNORECASE)
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"
PRIVATE = re.compile(
    "|".join(
        (
            rf"[\[(] *{_NUMBER}(?:, *{_NUMBER})+ *[\])]",  # a point
            rf"(?:{_NUMBER}(?: x | by | to |, | and ))*{_NUMBER} ?(?:[cm]?m\b|metres|degrees|°)",
            r"(?<!\w)'.*?'(?!\w)",  # a value from the settings
            r"(?<=broker at )\S+",
            r"(?<=listen on )\S+",
            r"(?<=/home/)[^/\s]+",
            r"\w+://\S+",
        )
    )
)
LEFT_OUT = "[left out]"


def report_of(node: Node, bench: Mapping[str, Any] | None = None) -> str:
    """From within the service, on any thread. It opens no card. `bench` is an answer of `run_benchmark`."""
    state = node.snapshot()
    fault = " ".join(filter(None, (state["audio"]["message"], state["broker"]["message"]))) or None
    health = {**state, "model": node.model_name, "fault": fault, **node.meter.json()}
    return report(node.settings, [], health, bench, list(recent_lines))


def report(
    settings: Settings | None,
    checks: Iterable[Mapping[str, Any]],
    health: Mapping[str, Any] | None,
    bench: Mapping[str, Any] | None,
    log: Iterable[str],
) -> str:
    """The file's text. `settings` is None if they cannot be read, and `health` if no service was heard."""
    parts = {
        "time": iso_time(time.time()),
        "versions": _versions(),
        "machine": machine_json(),
        "cards": _cards(),
        "settings": settings and _outline(settings),
        "checks": list(checks),
        "service": health and {key: health[key] for key in HEALTH_KEYS if key in health},
        "bench": bench,
        "log": list(log),
        "kernel_log": [line for line in journal("--dmesg", "--priority=warning") if KERNEL_TOPICS.search(line)],
    }
    return json.dumps(_cleaned(parts, settings), indent=2) + "\n"


def journal(*selection: str) -> list[str]:
    """Its newest lines, or none where there is no journal that this user may read."""
    command = ["journalctl", "--quiet", "--no-hostname", "--output=short-iso", f"--lines={RECENT_LINES}", *selection]
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20).stdout.splitlines()
    return []


def machine_json(root: Path = Path("/")) -> dict[str, Any]:
    def field(file: str, name: str) -> str | None:
        found = re.search(rf'^{name}\s*[:=]\s*"?([^"\n]*)', machine.read(root / file) or "", re.MULTILINE)
        return found[1] if found else None

    frequency = root / "sys/devices/system/cpu/cpu0/cpufreq"
    return {
        **machine.board_json(root),
        "revision": field("proc/cpuinfo", "Revision"),
        "clock_mhz": machine.clock_mhz(root),
        "requested_khz": machine.read(frequency / "scaling_cur_freq"),
        "governor": machine.read(frequency / "scaling_governor"),
        "system": field("etc/os-release", "PRETTY_NAME"),
        "kernel": f"{platform.release()} {platform.machine()}",
        "memory": field("proc/meminfo", "MemTotal"),
        "swap": field("proc/meminfo", "SwapTotal"),
        "load": machine.read(root / "proc/loadavg"),
        "usb_audio": [
            {"id": machine.read(stream.with_name("usbid")), "stream": (machine.read(stream) or "").splitlines()}
            for stream in sorted(root.glob("proc/asound/card[0-9]*/stream*"))
        ],
    }


def _versions() -> dict[str, str]:
    versions = {"python": f"{platform.python_version()} {platform.architecture()[0]}"}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _cards() -> dict[str, str] | str:
    try:
        return list_cards()
    except UserError as error:
        return str(error)


def _outline(settings: Settings) -> dict[str, Any]:
    array = settings.array
    return {
        "preset": array.preset,
        "microphones": len(array.microphones_m),
        "audio": settings.audio.model_dump(),
        "has_position": array.position is not None,
        "has_room": settings.geometry().room is not None,
        "learn": settings.room.learn,
        "zones": len(settings.zones),
        "tls": settings.mqtt.tls,
        "discovery": settings.mqtt.discovery,
    }


def _cleaned(value: Any, settings: Settings | None) -> Any:
    if isinstance(value, str):
        return PRIVATE.sub(LEFT_OUT, value.replace(settings.topic, LEFT_OUT) if settings else value)
    if isinstance(value, Mapping):
        return {key: _cleaned(each, settings) for key, each in value.items()}
    return [_cleaned(each, settings) for each in value] if isinstance(value, list | tuple) else value
