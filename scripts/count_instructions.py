"""Counts the instructions that `tetraloc track` takes for a hop on an emulated Cortex-A53.

make count-arm [SPEECH=FOLDER]
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import soundfile
from helpers.rig import settings_of
from speed import publish
from speed_cases import case_of, speech_for

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ
from tetraloc.demo.take import RECORDING
from tetraloc_train.evaluate.markdown import table
from tetraloc_train.simulate.conversations import Recording

FIRST_HOPS, COUNTED_HOPS = 24, 100
NAMES = ("a still talker", "a walker", "a quiet room")


def per_hop(python: Path, plugin: Path, recording: Recording) -> float:
    """With no survey, and with no search for loudspeakers, as on a node that has settled."""
    settings, audio = plugin.with_name("room.toml"), plugin.with_name("a.wav")
    settings.write_text(settings_of(recording.geometry) + "learn = false\nhide_loudspeakers = false\n")
    environment = os.environ | {"QEMU_PLUGIN": str(plugin), "OPENBLAS_NUM_THREADS": "1"}

    def count(hops: int) -> int:
        soundfile.write(audio, recording.audio[: hops * HOP_SAMPLES], RATE_HZ, "PCM_16")
        command = [str(python), "-m", "tetraloc", "track", "--json", "--config", str(settings), str(audio)]
        return int(subprocess.run(command, env=environment, capture_output=True, check=True).stderr.split()[-1])

    return (count(FIRST_HOPS + COUNTED_HOPS) - count(FIRST_HOPS)) / COUNTED_HOPS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="From arm-python.sh.")
    parser.add_argument("--speech", type=Path, action="append", default=[], help="Else the tests' voice.")
    options = parser.parse_args()
    corpus = speech_for(options.speech)
    with tempfile.TemporaryDirectory() as folder:
        plugin, source = Path(folder, "count.so"), Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-o", plugin, source], check=True)
        # Python compiles its modules at their first use, which must not be counted.
        subprocess.run([options.python, "-m", "tetraloc", "track", RECORDING], capture_output=True, check=True)
        counts = {name: per_hop(options.python, plugin, case_of(name, 0, corpus).recordings[0]) for name in NAMES}
    rows = [[name, f"{count / 1e6:.1f}"] for name, count in counts.items()]
    publish("make count-arm", table(["case", "millions of instructions a hop"], rows))
