import os
import select
import socket

import pytest
from helpers.scene import SETTINGS, speech

from tetraloc.bench.report import show
from tetraloc.bench.run import Result
from tetraloc.errors import UserError
from tetraloc.service.benchmark import run_benchmark


def test_bench_needs_nothing_but_what_the_image_has_and_tells_systemd_nothing(monkeypatch, tmp_path):
    (tmp_path / "amqtt.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep if os.environ.get("PYTHONPATH") else None)
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        figures = run_benchmark(seconds=2)
        assert not select.select([systemd], [], [], 0)[0]
    for times in [figures["latency_ms"], figures["delivery_ms"], *figures["stages_ms"].values()]:
        assert 0 < times["p50"] <= times["p95"] <= times["p99"]
    assert figures["buffering_ms"]["p50"] == 128  # a hop
    assert figures["updates"] >= 16
    assert min(figures[key] for key in ("cpu_ms_per_s", "quiet_cpu_ms_per_s", "memory_mb", "startup_s")) > 0
    assert (figures["model"], figures["source"]) == ("default", "recording")


def test_a_live_bench_uses_the_users_card_and_broker_and_leaves_nothing_there(tetraloc, card, mosquitto, tmp_path):
    card.play(speech())
    inbox = mosquitto.subscribe("#")
    (tmp_path / "a.toml").write_text(f'{SETTINGS}[audio]\ndevice = "array"\n[mqtt]\nport = {mosquitto.port}')
    options = ["--config", tmp_path / "a.toml", "--live", "--seconds", 1]
    assert "newest sample to a subscriber" in tetraloc("bench", *options, "--model", "default").stdout
    assert inbox.messages
    assert all(message.topic.startswith("tetraloc/bench-") for message in inbox.messages)
    assert mosquitto.retained("#") == {}

    card.busy = True
    assert "array is busy" in tetraloc("bench", *options).stderr


def test_a_wrong_model_is_refused_before_any_is_measured(tetraloc):
    done = tetraloc("bench", "--model", "default", "--model", "nothing")
    assert (done.returncode, done.stdout, done.stderr[:32]) == (1, "", "Error: There is no model nothing")


def test_a_bench_that_fails_gives_its_caller_the_one_line():
    with pytest.raises(UserError, match=r"^There is no model nothing[^\n]*$"):
        run_benchmark("nothing")


def test_a_histogram_counts_every_sample(capsys):
    figures = dict.fromkeys(["cpu_ms_per_s", "quiet_cpu_ms_per_s", "memory_mb", "startup_s", "dropped_s", "overruns"])
    figures |= {"model": "[red]", "board": "b", "updates": 6, "temperature_c": 61.8, "throttling": []}
    show(Result({"model": [0.001] * 5 + [0.256], "echoes": []}, figures), histogram=True)
    lines = capsys.readouterr().out.splitlines()
    assert [int(line.split()[-1]) for line in lines if " to " in line] == [5, 0, 0, 0, 0, 0, 0, 1]
    assert lines[0].startswith("Model [red] on b")
    assert lines[-1].split() == ["throttling", "none"]
    show(Result({}, figures | {"throttling": None}), histogram=False)
    assert capsys.readouterr().out.split()[-2:] == ["throttling", "unknown"]
