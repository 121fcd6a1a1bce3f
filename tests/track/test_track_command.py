import csv
import json
import math
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from helpers import scene
from helpers.node import TETRALOC
from helpers.schemas import check_payload
from helpers.speech import speech_from
from helpers.television import programmes

from tetraloc.settings import load

TALKER_M = (3.7, 2.6, 1.5)
ZONE = "=SUM(1,2) $\\oops$ <b>"
SETTINGS = f"""
array.position = [2.2, 1.7, 1.0]
room.size = [5.0, 4.0, 2.6]
zones = [{{name = '{ZONE}', corners = [[3, 2], [5, 2], [5, 4], [3, 4]]}}, {{name = "door", azimuth = [170, -170]}}]
"""


@pytest.fixture
def take(tmp_path):
    (config := tmp_path / "room.toml").write_text(SETTINGS)
    soundfile.write(path := tmp_path / "take.wav", speech_from(TALKER_M, load(config).geometry(), 3), 16000)
    return "--config", config, path


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_json_csv_and_picture_agree_and_a_bad_file_costs_the_others_nothing(tetraloc, take, tmp_path):
    outputs = "--csv", tmp_path / "all.csv", "--turns", tmp_path / "turns.csv", "--plot", tmp_path / "plan.svg"
    result = tetraloc("track", "--json", *outputs, *take, tmp_path / "missing.wav", take[-1])
    assert (result.returncode, result.stderr.count("Error")) == (1, 1)

    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(lines) >= 2 * 3 * 7
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]
    (talker,) = lines[-1]["talkers"]
    check_payload("talkers", {"time": "2027-01-01T00:00:00.000Z", "talkers": [talker], "latency_ms": 0})
    assert math.dist([talker[axis] for axis in "xyz"], TALKER_M) < 0.3
    assert (lines[-1]["file"], lines[-1]["zones"]) == (str(take[-1]), {ZONE: True, "door": False})

    rows, turns = rows_of(tmp_path / "all.csv"), rows_of(tmp_path / "turns.csv")
    assert len(rows) == sum(len(line["talkers"]) for line in lines)
    assert (float(rows[-1]["x"]), rows[-1]["zones"]) == (talker["x"], f"'{ZONE}")
    assert [float(turn["duration_s"]) for turn in turns] == pytest.approx([3, 3], abs=0.7)
    assert ElementTree.parse(tmp_path / "plan.svg").getroot().tag.endswith("svg")


def test_people_get_a_row_for_each_turn_and_a_dead_channel_gets_none(tetraloc, take, tmp_path):
    soundfile.write(dead := tmp_path / "dead.wav", soundfile.read(take[-1])[0] * [1, 1, 0, 1], 16000)
    soundfile.write(silent := tmp_path / "silent.wav", np.zeros((32000, 4)), 16000)
    result = tetraloc("track", *take, dead, silent)
    _, heading, row, _, _, seat_row = result.stdout.splitlines()
    assert (seat_row.split()[:2], seat_row.split()[3]) == (["1", "1"], "100%")
    assert heading.split()[:4] == ["id", "start", "end", "x"] and row.endswith(ZONE)
    fault, notice = result.stderr.splitlines()
    assert result.returncode == 1 and "dead.wav" in fault and notice.endswith("silent.wav: no speech.")


def test_rttm_and_the_timeline_name_the_seats_and_keep_two_files_of_one_name_apart(tetraloc, take, tmp_path):
    take[1].write_text(f"{SETTINGS}seats = [{{number = 4, name = '{ZONE}', position = {list(TALKER_M)}}}]")
    spaced = take[-1].rename(tmp_path / "my take.wav")
    outputs = "--rttm", tmp_path / "who.rttm", "--timeline", tmp_path / "who.svg"
    assert tetraloc("track", *outputs, *take[:2], spaced, spaced).stdout.count(ZONE) == 4
    first, second = (line.split(" ") for line in (tmp_path / "who.rttm").read_text().splitlines())
    assert (first[:3], second[1], len(first)) == (["SPEAKER", "my_take", "1"], "my_take~2", 10)
    assert [float(field) for field in first[3:5]] == pytest.approx([0.3, 2.7], abs=0.5)
    assert first[7].startswith("seat4__SUM")
    assert ElementTree.parse(tmp_path / "who.svg").getroot().tag.endswith("svg")


def test_it_says_when_it_hides_a_loudspeaker(tetraloc, tmp_path):
    zone = "[[zones]]\nname = 'tv'\nazimuth = [0, 60]\nignore = 'Loudspeakers'"
    (config := tmp_path / "room.toml").write_text(scene.SETTINGS + zone)
    soundfile.write(path := tmp_path / "tv.wav", programmes()[: 12 * 16000], 16000)
    result = tetraloc("track", "--json", "--config", config, path)
    assert result.stderr.count("loudspeaker 1 at [4.") == 1
    assert [1] in [json.loads(line)["hidden"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("option", ["--csv", "--plot"])
def test_a_forgotten_file_name_does_not_destroy_a_recording(tetraloc, take, option):
    before = take[-1].read_bytes()
    result = tetraloc("track", option, take[-1], take[-1])
    assert (result.returncode, result.stderr.count("\n"), take[-1].read_bytes()) == (1, 1, before)


def test_old_results_survive_a_run_that_reads_nothing(tetraloc, tmp_path):
    (sheet := tmp_path / "old.csv").write_text("old")
    assert tetraloc("track", "--csv", sheet, tmp_path / "missing.wav").returncode == 1
    assert sheet.read_text() == "old"


def test_old_results_survive_a_run_of_nothing_but_a_bad_recording(tetraloc, take, tmp_path):
    soundfile.write(take[-1], soundfile.read(take[-1])[0] * [1, 1, 0, 1], 16000)
    (sheet := tmp_path / "old.csv").write_text("old")
    assert tetraloc("track", "--csv", sheet, *take).returncode == 1
    assert (sheet.read_text(), list(tmp_path.glob("*partial*"))) == ("old", [])


def test_silence_is_a_result_and_keeps_the_files_mode_and_link(tetraloc, take, tmp_path):
    soundfile.write(take[-1], np.zeros((16000, 4)), 16000)
    (sheet := tmp_path / "private.csv").write_text("old")
    sheet.chmod(0o600)
    (tmp_path / "link.csv").symlink_to(sheet)
    assert tetraloc("track", "--turns", tmp_path / "link.csv", *take).returncode == 0
    assert (sheet.read_text()[:13], sheet.stat().st_mode & 0o777) == ("file,id,start", 0o600)


def test_a_reader_that_leaves_early_costs_the_files_nothing(tetraloc, take, tmp_path):
    tetraloc("track", "--csv", tmp_path / "whole.csv", *take)
    (tmp_path / "o.csv").write_text("old")
    outputs = "--csv", tmp_path / "o.csv", "--turns", tmp_path / "turns.csv", "--plot", tmp_path / "plan.png"
    command = [*TETRALOC, "track", "--json", *outputs, *take, tmp_path / "missing.wav"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert rows_of(tmp_path / "o.csv") == rows_of(tmp_path / "whole.csv") != []
    assert len(rows_of(tmp_path / "turns.csv")) == 1
    assert (tmp_path / "plan.png").read_bytes().endswith(b"IEND\xaeB`\x82")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_keeps_the_old_results_and_the_new(take, tmp_path, number):
    (tmp_path / "o.csv").write_text("old")
    command = [*TETRALOC, "track", "--json", "--csv", tmp_path / "o.csv", *take, *[take[-1]] * 2000]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        seen = sum(len(json.loads(process.stdout.readline())["talkers"]) for _ in range(20))
        process.send_signal(number)
        _, said = process.communicate(timeout=60)
    assert process.returncode and (tmp_path / "o.csv").read_text() == "old"
    assert len(rows_of(tmp_path / "o.partial.csv")) >= seen > 0
    assert ("o.partial.csv" in said) == (number == signal.SIGTERM)


def test_a_full_disk_gets_one_line(tetraloc, take, tmp_path):
    (tmp_path / "o.csv").symlink_to("/dev/full")
    result = tetraloc("track", "--csv", tmp_path / "o.csv", *take)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "The disk is full" in result.stderr
