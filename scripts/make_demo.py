"""Writes two recordings, with their settings and truth: the voice of make_voice.py in a simulated home.

`bench` plays the short one, from two places in a room that is typed in. `demo` plays the evening, in which people whose
heads move take turns, and the node is told nothing.

Each home is the first that the seed draws, whatever a model scores in it; the evening's has its array on a table.
The seed is no training or benchmark seed.

    python scripts/make_demo.py
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr
import tomlkit
from numpy.random import Generator

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.demo.take import EVENING, EVENING_SETTINGS, EVENING_TRUTH, LESSON_S, RECORDING, SETTINGS, TRUTH
from tetraloc.geometry import angle_deg, rotation_matrix
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc_train.simulate import homes, paths, scenes, sounds
from tetraloc_train.simulate.evenings import STRIDE_SAMPLES, Seat, add_voice, swaying

SEED = (3, 0)
SPELLS_S = {"sofa": (0.0, 5.6), "desk": (5.6, 11.7)}  # cut at a pause
APART_DEG, SEATS_APART_DEG = 60, 20
SNR_DB = 25
LEVEL_DBFS = -40
ZONE_M = 0.7 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# On a loop, each turn's response recurs exactly, as only a loudspeaker's does.
LOOPED = {"hide_loudspeakers": False}
LESSON_TURNS, NEW_TURNS, TURN_STRIDES, GAP_STRIDES = 9, 3, 6, 3
SETTLING_STRIDES = 3  # the truth begins a second into each turn, as the benchmark's does
SPEEDS = (1.0, 0.8, 1.12, 0.88)  # make several voices of one
STEP = 16  # of the 16-bit samples. It is far under the noise, and halves the file


def main() -> None:
    rng = np.random.default_rng(SEED)
    scene = homes.home_scene(rng)
    voice = soundfile.read(Path(__file__).parents[1] / "tests/helpers/voice.flac", dtype="float32")[0]
    write_short(rng, scene, voice)
    write_evening(rng, homes.home_scene(rng, replace(homes.HOMES, mounts=("table",))), voice)


def write_short(rng: Generator, scene: scenes.TrueScene, voice: Floats) -> None:
    first = second = homes.talker(rng, scene)
    while angle_deg(first.position_m - scene.centre_m, second.position_m - scene.centre_m) < APART_DEG:
        second = homes.talker(rng, scene)
    talkers = dict(zip(SPELLS_S, (first, second), strict=True))

    heard = np.zeros((len(voice), 4))
    for name, (start_s, end_s) in SPELLS_S.items():
        spell = voice * (np.arange(len(voice)) >= start_s * RATE_HZ) * (np.arange(len(voice)) < end_s * RATE_HZ)
        response = scene.response(rng, talkers[name], scenes.RESPONSE_SAMPLES)
        heard += paths.convolve(np.pad(spell, (scenes.RESPONSE_SAMPLES, 0)), response)
    soundfile.write(RECORDING, _recorded(rng, heard), RATE_HZ, "PCM_16")
    SETTINGS.write_text(_settings(scene, {name: talker.position_m for name, talker in talkers.items()}))
    truth = [
        {"start_s": start_s, "end_s": end_s, "position": talkers[name].position_m.round(3).tolist()}
        for name, (start_s, end_s) in SPELLS_S.items()
    ]
    TRUTH.write_text(_lines(truth))


def write_evening(rng: Generator, scene: scenes.TrueScene, voice: Floats) -> None:
    """The truth and the zones are in the array's own axes."""
    stride_s, own = STRIDE_SAMPLES / RATE_HZ, scene.twist @ rotation_matrix(_yaw_deg(scene), 0, 0)
    seats: list[Seat] = []
    while len(seats) < LESSON_TURNS + NEW_TURNS:
        seat = Seat.any_in(rng, scene)
        others_m = np.reshape([each.source.position_m for each in seats], (-1, 3)) - scene.centre_m
        seats += [seat] * bool((angle_deg(others_m, seat.source.position_m - scene.centre_m) > SEATS_APART_DEG).all())
    firsts = [TURN_STRIDES * turn + GAP_STRIDES * (turn >= LESSON_TURNS) for turn in range(len(seats))]
    assert firsts[LESSON_TURNS] * stride_s == LESSON_S
    heard, truth = np.zeros(((firsts[-1] + TURN_STRIDES + 4) * STRIDE_SAMPLES, len(scene.microphones_m))), []
    for turn, (seat, first) in enumerate(zip(seats, firsts, strict=True)):
        words = soxr.resample(voice, RATE_HZ * SPEEDS[turn % len(SPEEDS)], RATE_HZ)
        words = words.take(np.arange(TURN_STRIDES * STRIDE_SAMPLES) + first * STRIDE_SAMPLES, mode="wrap")
        words[-STRIDE_SAMPLES // 2 :] = 0
        heads = swaying(rng, seat.source, TURN_STRIDES + 1)
        responses = (scene.response(np.random.default_rng(seat.seed), head) for head in heads)
        add_voice(heard[first * STRIDE_SAMPLES :], responses, words)
        for stride, head in enumerate(heads[SETTLING_STRIDES:], first + SETTLING_STRIDES):
            position_m = ((head.position_m - scene.centre_m) @ own).round(3).tolist()
            truth.append({"start_s": stride * stride_s, "end_s": (stride + 1) * stride_s, "position": position_m})
    steps = np.rint(_recorded(rng, heard[: -2 * STRIDE_SAMPLES]) * 2**15 / STEP)
    soundfile.write(EVENING, (steps * STEP).astype(np.int16), RATE_HZ, "PCM_16", compression_level=1.0)
    EVENING_TRUTH.write_text(_lines([truth[0] | {"room": scene.room.size_m.round(2).tolist()}, *truth[1:]]))
    places_m = [(seat.source.position_m - scene.centre_m) @ own for seat in seats[LESSON_TURNS:]]
    zones = _zones(dict(zip(SPELLS_S, places_m, strict=False)))
    EVENING_SETTINGS.write_text(tomlkit.dumps({"name": "demo", "room": LOOPED, "zones": zones}))


def _recorded(rng: Generator, heard: Floats) -> Floats:
    return (heard / heard.std() + sounds.steady_noise(rng, len(heard)) * 10 ** (-SNR_DB / 20)) * 10 ** (LEVEL_DBFS / 20)


def _lines(spells: list[dict]) -> str:
    return "[\n" + ",\n".join(f"  {json.dumps(spell)}" for spell in spells) + "\n]\n"


def _zones(places_m: dict[str, Floats]) -> list[dict]:
    return [{"name": name, "corners": (at_m[:2] + ZONE_M).round(1).tolist()} for name, at_m in places_m.items()]


def _yaw_deg(scene: scenes.TrueScene) -> float:
    return np.degrees(np.angle(complex(*scene.told.microphones_m[0, :2]) / complex(*TETRAHEDRON_M[0, :2])))


def _settings(scene: scenes.TrueScene, places_m: dict[str, Floats]) -> str:
    """What a user with a tape measure would have typed."""
    told = scene.told
    assert told.room is not None
    rotation = [round(_yaw_deg(scene)), 0, 0]
    array = {"preset": "tetrahedron", "position": told.centre_m.round(2).tolist(), "rotation": rotation}
    room = {"size": told.room.size_m.round(2).tolist(), **LOOPED}
    return tomlkit.dumps({"name": "demo", "array": array, "room": room, "zones": _zones(places_m)})


if __name__ == "__main__":
    main()
