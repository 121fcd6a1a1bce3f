"""What each other feature costs at its usual size and at ten times that, with four microphones and eight."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import soundfile
from command_costs import Cost, cost, looped, program_cost
from helpers import reports, talk, usage
from helpers.commands import command
from helpers.corpus import write_corpus
from helpers.mosquitto import Mosquitto
from helpers.rig import card_and_settings, rig, settings_of
from helpers.speech import speech_from

from tetraloc.acoustics import HOP_S, RATE_HZ, Floats
from tetraloc.geometry.presets import PRESETS, TETRAHEDRON_M
from tetraloc.survey.calibration.marks import suggested_places
from tetraloc_train.evaluate.markdown import table

ARRAYS_M = (TETRAHEDRON_M, PRESETS["matrix-creator"].microphones_m)
SIZES = (1, 10)
LIVE_S, SETTLES_S = 10, 3
IN_MEMORY = "import soundfile, sys, tetraloc; list(tetraloc.{}(*soundfile.read(sys.argv[1]), sys.argv[2]))"


class Room:
    """People who take turns in an empty box, as one array hears them. Each method takes the size."""

    def __init__(self, folder: Path, microphones_m: Floats) -> None:
        folder.mkdir()
        self._folder, self._geometry = folder, talk.standing(microphones_m=microphones_m)
        self._speech, self._typed = talk.talk_to(self._geometry), settings_of(self._geometry)
        self._settings, self._untold = folder / "typed.toml", folder / "untold.toml"
        self._settings.write_text(self._typed)
        self._untold.write_text(f"array.microphones = {microphones_m.tolist()}")

    def locate(self, times: int) -> Cost:
        return cost("tetraloc", "locate", "--config", self._settings, *[self._recording(5)] * 6 * times)

    def track(self, times: int) -> Cost:
        files = {"--csv": "a.csv", "--turns": "b.csv", "--rttm": "c.rttm", "--plot": "d.png", "--timeline": "e.png"}
        outputs = (f"{option}={self._folder / name}" for option, name in files.items())
        return cost("tetraloc", "track", "--config", self._settings, self._recording(30 * times), *outputs)

    def locate_audio(self, times: int) -> Cost:
        return self._call("locate_audio", times)

    def track_audio(self, times: int) -> Cost:
        return self._call("track_audio", times)

    def survey(self, times: int) -> Cost:
        self._untold.with_suffix(".toml.memory").unlink(missing_ok=True)
        return cost("tetraloc", "survey", "--config", self._untold, self._recording(45 * times))

    def calibrate(self, times: int) -> Cost:
        places_m = suggested_places(self._geometry)
        for index, place_m in enumerate(places_m):
            soundfile.write(self._folder / f"{index}.wav", speech_from(place_m, self._geometry, 5 * times), RATE_HZ)
        self._write_labels(places_m)
        return cost("tetraloc", "calibrate", "--config", self._settings, "--recordings", self._folder, "--dry-run")

    def evaluate(self, times: int) -> Cost:
        for index in range(count := 4 * times):
            soundfile.write(self._folder / f"{index}.wav", self._speech[: 3 * RATE_HZ], RATE_HZ)
        labels = self._write_labels([talk.MOUTHS_M[0]] * count)
        return cost("tetraloc-train", "evaluate", "--recordings", labels, "--config", self._settings)

    def record(self, times: int) -> Cost:
        return self._with_card("record", self._folder / f"new{times}.flac", "--seconds", 30 * times)

    def doctor(self, times: int) -> Cost | None:
        return self._with_card("doctor") if times == 1 else None

    def page(self, times: int) -> Cost:
        """The browsers ask for the stream of states. A socket's buffer holds so few seconds of it unread."""
        with rig(self._speech, 1, self._typed + "learn = false\n") as (node, _, _), ExitStack() as browsers:
            for _ in range(times):
                browsers.enter_context(urlopen(node.url + "api/stream"))
            return _while_running(node.process.pid, lambda: None)

    def _call(self, name: str, times: int) -> Cost:
        arguments = (self._recording(30 * times), self._settings)
        return program_cost([sys.executable, "-c", IN_MEMORY.format(name), *map(str, arguments)])

    def _recording(self, seconds: float) -> Path:
        return looped(self._folder / "talk.wav", self._speech, seconds)

    def _write_labels(self, places_m: list) -> Path:
        rows = (f"{index}.wav,{x},{y},{z}" for index, (x, y, z) in enumerate(places_m))
        (labels := self._folder / "labels.csv").write_text("\n".join(["file,x,y,z", *rows]))
        return labels

    def _with_card(self, *arguments: object) -> Cost:
        with (
            Mosquitto(self._folder) as mosquitto,
            card_and_settings(self._folder, mosquitto, self._speech, math.inf, self._typed) as (card, settings),
        ):
            return cost("tetraloc", *arguments, "--config", settings, ALSA_CONFIG_PATH=str(card.alsa_config))


BY_ARRAY: dict[str, Callable[[Room, int], Cost | None]] = {
    "`locate`, 6 files of 5 s": Room.locate,
    "`track` with all its files and plots, 30 s": Room.track,
    "`locate_audio`, 30 s": Room.locate_audio,
    "`track_audio`, 30 s": Room.track_audio,
    "`survey`, 45 s": Room.survey,
    "`calibrate`, 4 takes of 5 s": Room.calibrate,
    "`evaluate --recordings`, 4 takes": Room.evaluate,
    "`record`, 30 s": Room.record,
    "`doctor`": Room.doctor,
    f"`run` for {LIVE_S} s of speech, with one page open": Room.page,
}


def _while_running(pid: int, each_hop: Callable[[], None]) -> Cost:
    def spend(seconds: float) -> float:
        for _ in range(round(seconds / HOP_S)):
            each_hop()
            time.sleep(HOP_S)
        return usage.cpu_s(pid)

    before_s = spend(SETTLES_S)
    return Cost(LIVE_S, spend(LIVE_S) - before_s, usage.memory_mb(pid, "VmHWM"))


def _fuse(folder: Path, times: int) -> Cost:
    places_m = np.random.default_rng(0).uniform(0, reports.ROOM_M, (2 * times, 3)).tolist()
    nodes = {f"node{index}": place_m for index, place_m in enumerate(places_m)}
    with Mosquitto(folder) as mosquitto:
        client, inbox = mosquitto.subscribe("unused").client, mosquitto.subscribe(topic := "tetraloc/hall/talkers")
        for name, place_m in nodes.items():
            client.publish(f"tetraloc/{name}/layout", reports.layout(place_m), retain=True)
            client.publish(f"tetraloc/{name}/availability", "online", retain=True)

        def speak() -> None:
            for name, place_m in nodes.items():
                heard = [reports.report(place_m, mouth_m, id) for id, mouth_m in enumerate(talk.MOUTHS_M[:2])]
                client.publish(f"tetraloc/{name}/talkers", reports.talkers(heard, time.time()))

        (settings := folder / "fuse.toml").write_text(f'name = "hall"\nmqtt.port = {mosquitto.port}')
        with subprocess.Popen(command("tetraloc", "fuse", "--config", settings, *nodes)) as process:
            spent = _while_running(process.pid, speak)
            listed = inbox.json(topic)[-1:]
            process.terminate()
    assert [len(message["talkers"]) for message in listed] == [2], "fuse lost the talkers."
    return spent


def _simulate(folder: Path, times: int) -> Cost:
    plan = ("--room", "5x2x2", "--rt60", 0.4, "--windows", 20 * times, "--speech", folder / "speech")
    return cost("tetraloc-train", "simulate", folder / f"set{times}.h5", *plan)


def _quantize(folder: Path, times: int) -> Cost:
    """So few windows of one voice may well make int8 seem worse."""
    check = ("--windows", 30 * times, "--tolerance", 1000, "--speech", folder / "speech")
    return cost("tetraloc-quantize", "shipped", "--out", folder / "model.tflite", *check)


FOR_ANY_ARRAY = {
    f"`fuse` for {LIVE_S} s, 2 nodes and 2 talkers": _fuse,
    "`simulate`, 120 windows": _simulate,
    "`tetraloc-quantize`, 30 windows": _quantize,
}


def feature_table(folder: Path) -> str:
    header = ["CPU and peak memory", "4 microphones", "ten times the size", "8 microphones", "ten times the size"]
    return table(header, _rows(folder))


def _rows(folder: Path) -> Iterator[list[str]]:
    rooms = [Room(folder / f"array{len(microphones_m)}", microphones_m) for microphones_m in ARRAYS_M]
    for name, measure in BY_ARRAY.items():
        yield _row(name, [measure(room, times) for room in rooms for times in SIZES])
    write_corpus(folder / "speech")
    for name, measure_any in FOR_ANY_ARRAY.items():
        yield _row(name, [*(measure_any(folder, times) for times in SIZES), None, None])


def _row(name: str, costs: list[Cost | None]) -> list[str]:
    row = [name, *(f"{each.cpu_s:.2f} s, {each.memory_mb:.0f} MB" if each else "" for each in costs)]
    print(*row, sep=" | ", flush=True)
    return row
