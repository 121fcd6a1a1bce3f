import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers.commands import run
from helpers.corpus import write_corpus
from helpers.scene import point

from tetraloc.errors import UserError
from tetraloc.locate.model import Model
from tetraloc.locate.regression import standardised
from tetraloc_train.paper import records
from tetraloc_train.paper.published import CONDITIONS
from tetraloc_train.paper.runs import PaperRun
from tetraloc_train.simulate.corpus import Corpus

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "docs" / records.FOLDER


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """One step of the cheapest network, beside the published record of another."""
    folder = tmp_path_factory.mktemp("the paper")
    runs, speech = folder / "runs", write_corpus(folder / "speech")
    (runs / records.FOLDER).mkdir(parents=True)
    shutil.copy(PUBLISHED / "without-rc.json", runs / records.FOLDER)
    sizes = {"NETWORKS": "vera-diaz", "CHECK_WINDOWS": "10", "TEST_WINDOWS": "2"}
    environment = os.environ | sizes | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)  # TensorFlow sets it in this process
    options = ["--room", "5x2x2", "--room", "10x5x3", "--rt60", "0.4", "--snr", "50", "--windows", "5", "--epochs", "1"]
    command = [ROOT / "scripts/paper.sh", runs, speech, *options]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return runs, done.stderr


def test_the_terminal_shows_our_progress_and_none_of_tensorflows_noise(rebuilt):
    assert [line.split()[0] for line in rebuilt[1].splitlines()] == ["step", "position", "runs"], rebuilt[1]


def test_locate_answers_with_the_model_as_the_float_weights_do(rebuilt, tmp_path):
    trained, model = PaperRun.open(rebuilt[0] / "vera-diaz"), rebuilt[0] / "vera-diaz/model.tflite"
    window = trained.plan.draw(Corpus.load([rebuilt[0].parent / "speech"], [], "train"), np.array([1]))[0][0]
    soundfile.write(tmp_path / "a.wav", window, 16000, "FLOAT")
    answer = json.loads(run("tetraloc", "locate", "--all", "--json", "--model", model, tmp_path / "a.wav").stdout)
    expected_m = np.asarray(trained.trained()(standardised(window)[None]))[0]
    assert point(answer) == pytest.approx(expected_m, abs=0.06)
    assert Model(model).description["core_minutes"] == pytest.approx(trained.history[-1]["minutes"], abs=0.006)


def test_the_larger_room_gets_the_wider_radius(rebuilt):
    model = Model(rebuilt[0] / "vera-diaz/model.tflite")
    small_m, large_m = model.description["radii_m"]
    assert small_m < large_m == model.radius_law(with_room=False).scale


def test_the_page_holds_the_new_runs_and_the_earlier_records(rebuilt):
    rooms = (
        (rebuilt[0] / "paper-results.md").read_text(encoding="utf-8").split("## Table 9")[1].split("## Tables 10")[0]
    )
    rows = {line.split(" | ")[0]: line.split(" | ")[1:] for line in rooms.splitlines() if line.startswith("| ")}
    assert ["†" in cell for cell in rows["| vera-diaz"]] == [False, False, True]
    assert float(rows["| shipped `default`"][0].strip("*")) < 0.3 < float(rows["| the room's centre"][0].strip("*"))
    earlier = records.read_records(PUBLISHED)["without-rc"].scored.cells[CONDITIONS[5].name]
    assert rows["| without-rc"][0] == f"**{earlier.error_m:.2f}** / {earlier.known_m:.2f} (0.45)"
    assert list(records.read_records(rebuilt[0] / records.FOLDER)) == ["vera-diaz", "without-rc"]
    assert len(list((rebuilt[0] / "images").glob("*.png"))) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "damaged"), ("[]", "damaged"), ('{"format": 1, "network": "x"}', "damaged"), ('{"format": 2}', "newer")],
)
def test_a_record_that_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(UserError, match=f"mine.json.*{message}"):
        records.read_records(tmp_path)
