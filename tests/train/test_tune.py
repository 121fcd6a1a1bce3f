from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import accuracy
from helpers.commands import run
from helpers.corpus import write_corpus
from helpers.scene import GEOMETRY, speech

from tetraloc.locate.layout import HOPS
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.track.parameters import Parameters
from tetraloc.track.tracker import Tracker
from tetraloc_train.evaluate import streams
from tetraloc_train.export.description import redescribed
from tetraloc_train.tuning import objective, search
from tetraloc_train.tuning.evidence import RecordedEvidence

SLOW = {"first_evidence": 4.0, "sharp_discount": 3.0, "vague_discount": 1.5}  # to believe in a talker


@pytest.fixture(scope="module")
def slow_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "slow.tflite"
    path.write_bytes(redescribed(Model(), tracking=SLOW | {"of_another_release": 1}))
    return Model(path)


@pytest.mark.parametrize("stream", [streams.WALKING, streams.TWO, streams.NOISY], ids=lambda stream: stream.name)
def test_recorded_evidence_gives_the_live_trackers_answers_with_a_models_own_parameters(
    stream, slow_model, monkeypatch
):
    """After a long rest, a live tracker gets its frames from another entry point, whose int8 rounds otherwise."""
    monkeypatch.setattr("tetraloc.locate.direction.SPAN_FROM_HOPS", HOPS + 1)
    (recording,) = next(stream.cases(accuracy.corpus(), 1, accuracy.SPLIT)).recordings
    evidence = RecordedEvidence.of(Localizer(recording.geometry), recording.audio)
    for model, parameters in [(Model(), Parameters()), (slow_model, replace(Parameters(), **SLOW))]:
        replayed, live = evidence.track(parameters)[0], streams.follow(model, recording)
        assert [update.talkers for update in replayed] == [update.talkers for update in live]
        assert any(update.talkers for update in live)


def test_a_models_own_parameters_are_used(slow_model):
    audio = speech() + np.random.default_rng(0).normal(0, 0.03, speech().shape)
    usual, slow = (Tracker(Localizer(GEOMETRY, model)).feed(audio) for model in (Model(), slow_model))
    assert sum(bool(update.talkers) for update in slow) < sum(bool(update.talkers) for update in usual)


def test_every_parameter_lies_within_its_range():
    assert all(low <= getattr(Parameters(), name) <= high for name, (low, high) in Parameters.ranges().items())


def test_the_search_mends_a_tracker_that_is_slow_to_believe():
    conversations = streams.STILL.cases(accuracy.corpus(), 4, accuracy.SPLIT)
    cases = [objective.Case.record(streams.STILL, each, Model()) for each in conversations]
    slow = replace(Parameters(), **SLOW)
    guesses = search.search(cases, slow, minutes=10, seed=0)
    *_, tuned = (next(guesses) for _ in range(10))
    assert objective.loss(objective.figures(cases, tuned), objective.figures(cases, slow)) < -0.02


def test_the_command_writes_a_model_only_if_the_held_out_homes_are_no_worse(tmp_path):
    (tmp_path / "noise").mkdir()
    for index, noise in enumerate(accuracy.corpus().noises[:4]):
        soundfile.write(tmp_path / f"noise/{index}.wav", noise / np.abs(noise).max(), 16000)
    folders, out = ["--speech", write_corpus(tmp_path / "speech"), "--noise", tmp_path / "noise"], tmp_path / "m.tflite"
    done = run("tetraloc-train", "tune", out, *folders, "--homes", 4, "--minutes", 0.001)
    rows = [row for line in done.stdout.splitlines() if len(row := line.split()) == 4 and row[0] in objective.STREAMS]
    before, after = ({(row[0], row[1]): float(row[column]) for row in rows} for column in (2, 3))
    assert {stream for stream, _ in before} == set(objective.STREAMS), done.stderr
    assert out.exists() == (done.returncode == 0) == (objective.loss(after, before) <= 0)
    assert not out.exists() or (
        Model(out).graph == Model().graph and Parameters.of(Model(out).description) != Parameters()
    )
