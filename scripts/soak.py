"""Plays a day of audio into `tetraloc run` as fast as it reads, and fails if memory or CPU has grown by the end.

make soak
"""

import json
import math
import sys
import time
from collections import Counter

import numpy as np
from helpers import accuracy, usage
from helpers.rig import hurry, rig, settings_of

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc_train.simulate import homes, sounds
from tetraloc_train.simulate.evenings import Seat, evening
from tetraloc_train.simulate.paths import convolve
from tetraloc_train.simulate.scenes import RESPONSE_SAMPLES

CYCLE_S, TALK_S, TELEVISION_S = 120, 12, 8  # and then a quiet room
QUIET_DBFS, LOUD_DBFS = -65, -35
GROWTH_MB = 2.0
SLOWDOWN = 1.3


class Home:
    """No two cycles are alike. People whose heads moved just as before would be hidden as loudspeakers."""

    def __init__(self) -> None:
        self._rng = rng = np.random.default_rng(accuracy.SPLIT)
        self._scene = scene = homes.home_scene(rng)
        self._seats = [Seat.any_in(rng, scene) for _ in range(4)]
        self._television = scene.response(rng, homes.talker(rng, scene))
        self._quiet = rng.normal(0, 10 ** (QUIET_DBFS / 20), (CYCLE_S * RATE_HZ, len(scene.microphones_m)))

    @property
    def settings(self) -> str:
        return f'name = "soak"\n{settings_of(self._scene.told)}'

    def cycle(self) -> Floats:
        talk = evening(self._rng, accuracy.corpus(), self._scene, self._seats, TALK_S).audio
        programme = sounds.running_speech(self._rng, accuracy.corpus(), TELEVISION_S * RATE_HZ)
        parts = talk, convolve(np.pad(programme, RESPONSE_SAMPLES), self._television)
        loud = np.vstack([part * 10 ** (LOUD_DBFS / 20) / part.std() for part in parts])
        audio = self._quiet.astype(np.float32)
        audio[: len(loud)] += loud
        return audio


def main(hours: int) -> None:
    home, renewed = Home(), 0
    memory_mb, cpu_ms_per_s = [], []
    with rig(home.cycle(), math.inf, home.settings) as (node, card, mosquitto):
        inbox, topics = mosquitto.subscribe("tetraloc/soak/#"), Counter[str]()
        pid, cpu_s, frames = node.process.pid, 0.0, 0
        print("hour  memory_mb  cpu_ms_per_s  threads")
        for hour in range(1, hours + 1):
            while card.frames_sent < hour * 3600 * RATE_HZ:
                hurry(node, card, math.inf)
                if card.frames_sent - renewed >= CYCLE_S * RATE_HZ:
                    card.play(home.cycle())
                    renewed = card.frames_sent
                time.sleep(0.1)
            cpu_ms_per_s.append(1000 * (usage.cpu_s(pid) - cpu_s) * RATE_HZ / (card.frames_sent - frames))
            cpu_s, frames = usage.cpu_s(pid), card.frames_sent
            memory_mb.append(usage.memory_mb(pid))
            topics.update(message.topic for message in list(inbox.messages))
            inbox.clear()
            print(f"{hour:4} {memory_mb[-1]:10.1f} {cpu_ms_per_s[-1]:13.2f} {usage.threads(pid):8}", flush=True)
        health = json.loads(mosquitto.retained("tetraloc/soak/health")["tetraloc/soak/health"])
        room = json.loads(mosquitto.retained("tetraloc/soak/room")["tetraloc/soak/room"])
        print(dict(topics), {key: health[key] for key in ("audio_s", "dropped_s", "overruns")}, node.log, sep="\n")
    third = max(1, hours // 3)
    assert topics["tetraloc/soak/turns"] >= hours * 3600 / CYCLE_S, "It stopped hearing the talkers."
    assert len(room["loudspeakers"]) == 1, "It missed the television, or took a person for one."
    assert memory_mb[-1] - memory_mb[0] < GROWTH_MB, "Memory grew."
    assert np.median(cpu_ms_per_s[-third:]) < SLOWDOWN * np.median(cpu_ms_per_s[:third]), "It slowed down."


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 24)
