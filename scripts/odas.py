"""Runs a user's own build of ODAS (introlab/odas) on our microphones, for `beside_odas.py`."""

import json
import re
from pathlib import Path

import numpy as np

from tetraloc.acoustics import RATE_HZ, Floats

SETTINGS = "config/odaslive/respeaker_usb_4_mic_array.cfg"
HOP_SAMPLES = 128  # in those settings
# The usual energies of a source and of none. Of six pairs, these tracked most on tuning homes.
KEEN_ENERGIES = (0.2, 0.1)
_INTERFACE = r"interface\s*:\s*\{[^}]*\}"


class Odas:
    def __init__(self, checkout: Path, folder: Path) -> None:
        programs = [path for path in sorted(checkout.rglob("odaslive")) if path.is_file()]
        if not programs or not (checkout / SETTINGS).is_file():
            raise SystemExit(f"{checkout} holds no odaslive, or no {SETTINGS}. Name a checkout of ODAS that is built.")
        self._program, self._template, self._folder = programs[0], (checkout / SETTINGS).read_text(), folder
        self._tracks = folder / "tracks.json"

    def command(self, audio: Path, microphones_m: Floats, is_keen: bool = False) -> list[str]:
        """On one thread, with no spatial limits. It reads 16-bit samples, and opens no card and no socket."""
        text = re.sub(r"#.*", "", self._template)
        if is_keen:
            for name, energy in zip(("active", "inactive"), KEEN_ENERGIES, strict=True):
                text = re.sub(rf"(\b{name} = [^}}]*mu = )[\d.]+", rf"\g<1>{energy}", text)
        ends = [audio, self._folder / "potentials.json", self._tracks, None, None, None]
        interfaces = iter(f'type = "file"; path = "{end}";' if end else 'type = "blackhole";' for end in ends)
        text = re.sub(_INTERFACE, lambda _: f"interface: {{ {next(interfaces)} }}", text)
        places = (f"mu = ({x:.5f}, {y:.5f}, {z:.5f})" for x, y, z in microphones_m)
        text = re.sub(r"mu = \([^)]*\)", lambda _: next(places), text)
        text = re.sub(r"angle = \([^)]*\)", "angle = (180.0, 180.0)", text)
        text = re.sub(r"map: \([^)]*\)", "map: (1, 2, 3, 4)", re.sub(r"nChannels = \d+", "nChannels = 4", text))
        if "socket" in text or "soundcard" in text:
            raise SystemExit(f"{SETTINGS} has changed, and would still open a socket or a card.")
        (settings := self._folder / "odas.cfg").write_text(text)
        return [str(self._program), "-s", "-c", str(settings)]

    def bearings(self) -> dict[float, Floats]:
        """By the second of audio, the (n, 3) directions of the sources that the last run tracked."""
        hops = map(json.loads, re.findall(r"(?ms)^\{.*?^\}", self._tracks.read_text()))
        return {
            hop["timeStamp"] * HOP_SAMPLES / RATE_HZ: np.reshape(
                [[source[axis] for axis in "xyz"] for source in hop["src"] if source["id"]], (-1, 3)
            )
            for hop in hops
        }
