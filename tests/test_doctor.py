import json
import re

import pytest
from helpers.faults import late
from helpers.mosquitto import USERNAME, Mosquitto
from helpers.scene import GEOMETRY, TALKER_M
from helpers.speech import speech_from

from tetraloc.doctor import examine, offer_of, report_text
from tetraloc.service import bug_report
from tetraloc.service.log import log, start_logging
from tetraloc.service.node import Node
from tetraloc.settings import Settings, load


@pytest.fixture
def doctor(tetraloc, card, mosquitto, tmp_path):
    def examine(more="", *options):
        (tmp_path / "tetraloc.toml").write_text(f'[audio]\ndevice = "array"\n[mqtt]\nport = {mosquitto.port}\n{more}')
        result = tetraloc("doctor", "--json", *options, cwd=tmp_path)
        findings = [json.loads(line) for line in result.stdout.splitlines()]
        failures = {finding["part"]: finding["detail"] for finding in findings if not finding["ok"]}
        assert result.returncode == bool(failures), result.stderr
        return {finding["part"]: finding["detail"] for finding in findings}, failures

    return examine


def test_a_sound_installation_passes_and_shows_what_the_card_offers(doctor, card):
    card.offer(format="S24_3LE")
    card.play(speech_from((1, 1, 0.5), Settings().geometry()))
    findings, failures = doctor()
    assert not failures
    assert "4 channels of S24_3LE at 16000 Hz" in findings["capture"]
    assert {"settings", "model", "capture", "channel 0", "channel 3", "broker", "page"} <= set(findings)


def test_a_card_is_asked_for_its_formats(card):
    card.offer(rate=48000, format="S32_LE", channels=8)
    assert offer_of("array") == "8 channels; S32_LE; 48000 Hz"


def test_each_failure_is_named_and_stops_no_other_check(doctor, card, mosquitto):
    card.play(speech_from((1, 1, 0.5), Settings().geometry()) * [1, 1, 0, 1])
    mosquitto.stop()
    _, failures = doctor('[web]\nhost = "0.0.0.0"', "--model", "missing.tflite")
    assert set(failures) == {"model", "channel 2", "channels", "broker", "page"}
    assert "Channel 2 is dead. Check its microphone and cable" in failures["channels"]


def test_a_busy_card_gets_the_way_to_share_it(doctor, card):
    card.busy = True
    _, failures = doctor()
    assert list(failures) == ["capture"] and "dsnoop" in failures["capture"]


def test_with_bad_settings_the_cards_are_still_listed(tetraloc, card, tmp_path):
    (tmp_path / "tetraloc.toml").write_text("[audio]\ndevise = 'array'\n")
    result = tetraloc("doctor", cwd=tmp_path)
    assert result.returncode == 1
    assert 'Did you mean "device"?' in result.stdout and "array: Test array" in result.stdout


def test_a_reversed_channel_is_said_to_be_put_right_and_is_no_failure(doctor, card):
    card.play(speech_from((1, 1, 0.5), Settings().geometry()) * [1, 1, -1, 1])
    findings, failures = doctor()
    assert not failures
    assert [part for part, detail in findings.items() if "reversed polarity, which is put" in detail] == ["channel 2"]


def test_late_channels_are_said_to_be_put_right_and_are_no_failure(doctor, card):
    card.play(late(speech_from(TALKER_M, GEOMETRY, seconds=4), 8))
    findings, failures = doctor()
    assert not failures
    assert [part for part, detail in findings.items() if "8 samples late" in detail] == ["channel 2", "channel 3"]


HOME = """name = "adas-study"
[array]
position = [1.137, 2.291, 0.953]
[room]
size = [5.317, 4.129, 2.671]
[[zones]]
name = "cot"
corners = [[0.211, 0.223], [1.871, 0.223], [1.871, 1.493]]
[audio]
device = "array"
"""
SECRETS = re.compile(r"1\.137|2\.291|0\.953|5\.317|4\.129|2\.671|1\.871|adas|cot\b|hunter2|localhost")


def sentences(text):
    """A report, without the measured numbers that could equal a secret one by chance."""
    return json.dumps(json.loads(text, parse_float=lambda _: 0))


def test_a_report_has_the_running_services_channels_and_timings_and_nothing_private(tetraloc, card, tmp_path):
    card.busy = True
    health = {"audio_s": 9.5, "latency_ms": {"p50": 3.25}, "channels": [{"state": "dead"}], "seat": "cot"}
    (tmp_path / "secret").write_text("hunter2")
    with Mosquitto(tmp_path, password="hunter2") as broker:
        login = f'[mqtt]\nport = {broker.port}\nusername = "{USERNAME}"\npassword_file = "secret"\n'
        (tmp_path / "tetraloc.toml").write_text(HOME + login)
        broker.publish("tetraloc/adas-study/health", json.dumps(health), retain=True)
        assert "Wrote" in tetraloc("doctor", "--report", cwd=tmp_path).stderr
    report = json.loads(text := (tmp_path / "tetraloc-report.json").read_text())
    assert report["service"] == {key: health[key] for key in ("audio_s", "latency_ms", "channels")}
    assert [check["part"] for check in report["checks"] if not check["ok"]] == ["capture"]
    assert report["machine"]["board"] and report["machine"]["kernel"] and "array" in report["cards"]
    assert (report["settings"]["zones"], report["settings"]["has_room"], report["bench"]) == (1, True, None)
    assert not SECRETS.findall(sentences(text))


def test_with_no_service_a_report_runs_the_bench_and_a_mistake_in_the_settings_shows_no_position(monkeypatch, tmp_path):
    monkeypatch.setattr("tetraloc.doctor.run_benchmark", lambda model, seconds: {"model": model})
    (path := tmp_path / "a.toml").write_text(HOME.replace("1.137", "7.137"))
    text = report_text(path, "paper", examine(path))
    assert json.loads(text)["bench"] == {"model": "paper"}
    assert "array.position: [left out] is outside the [left out] room" in text


def test_a_report_from_within_the_service_has_its_recent_faults_without_places_or_addresses(tmp_path):
    (path := tmp_path / "a.toml").write_text(HOME)
    start_logging()
    for line in (
        "The array has been moved by 1.137 m and turned by 953 degrees, which is put right.",
        "The broker at adas.example:1883 cannot be reached. It denies tetraloc/adas-study/claim.",
        "The live view is at http://adas.local:8750/. Cannot write /home/adas/a.toml. 'cot' is used twice.",
        "hw:1 gives 2 channels, and the array's firmware needs 48000 Hz.",
    ):
        log.warning(line)
    report = json.loads(text := bug_report.report_of(Node(load(path)), {"updates": 7}))
    assert "moved by [left out] and turned by [left out], which" in report["log"][-4]
    assert report["log"][-1].endswith(" hw:1 gives 2 channels, and the array's firmware needs 48000 Hz.")
    assert (report["bench"], report["service"]["model"], report["service"]["muted"]) == ({"updates": 7}, "default", 0)
    assert not SECRETS.findall(sentences(text))
