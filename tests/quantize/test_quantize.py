import json

import numpy as np
import pytest
import soundfile
from helpers.commands import run
from helpers.corpus import write_corpus
from helpers.scene import GEOMETRY, SETTINGS, median_error_m, speech
from tensorflow.lite.tools import flatbuffer_utils
from typer.testing import CliRunner

import tetraloc_quantize.default
from tetraloc.errors import UserError
from tetraloc.geometry import angle_deg
from tetraloc.locate.direction import array_inputs
from tetraloc.locate.localizer import span_of
from tetraloc.locate.model import SHIPPED, Model
from tetraloc.locate.two_stage import TwoStage
from tetraloc_quantize.check import Quantized, radius_law
from tetraloc_quantize.cli import app
from tetraloc_quantize.convert import INT8, misplaced_types
from tetraloc_train.evaluate.scores import Scores
from tetraloc_train.export.graph import default_graph
from tetraloc_train.models import weights
from tetraloc_train.models.direction import DirectionNetwork
from tetraloc_train.paper.dequantize import values_of


def test_the_shipped_weights_go_through_fit_and_quantize_and_still_locate(tmp_path):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", speech(), 16000)
    (tmp_path / "labels.csv").write_text("file,x,y,z\n" + "".join(f"{n}.wav,1.3,2.9,1.5\n" for n in "ab"))
    (tmp_path / "node.toml").write_text(SETTINGS)
    config, model = ["--config", tmp_path / "node.toml"], tmp_path / "mine.tflite"
    data = ["--speech", write_corpus(tmp_path / "speech"), "--recordings", tmp_path / "labels.csv", *config]
    steps = ["--start", "shipped", "--steps", 2, "--echo-steps", 2]
    fitted = run("tetraloc-train", "fit", tmp_path / "run", *data, *steps)
    assert fitted.returncode == 0, fitted.stderr
    assert len((tmp_path / "run/held-out.csv").read_text().splitlines()) == 2
    # So few windows cannot show 5%. The answers below are the check.
    made = run("tetraloc-quantize", tmp_path / "run", "--out", model, *data, "--windows", 20, "--tolerance", 50)
    assert made.returncode == 0, made.stderr
    located = run("tetraloc", "locate", "--json", "--model", model, *config, tmp_path / "a.wav")
    answers = [json.loads(line) for line in located.stdout.splitlines()]
    # Only what both networks learned gives this: without it no window is speech, and none has a distance.
    assert len(answers) >= 6
    assert median_error_m(answers) < 0.05


def test_the_shipped_model_is_int8_where_it_learned_and_has_no_custom_ops():
    content = (SHIPPED / "default.tflite").read_bytes()
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    assert not misplaced_types(content)
    assert not any(code.customCode for code in model.operatorCodes)
    convolutions = [
        [graph.tensors[index].type for index in (*step.inputs[:2], *step.outputs)]
        for graph in model.subgraphs
        for step in graph.operators
        if flatbuffer_utils.opcode_to_name(model, step.opcodeIndex) == "CONV_2D"
    ]
    assert convolutions == [[INT8] * 3] * 30


def test_every_kernel_of_the_shipped_float_weights_is_in_the_shipped_model():
    model = flatbuffer_utils.convert_bytearray_to_object((SHIPPED / "default.tflite").read_bytes())
    stored = [
        values_of(model, tensor)
        for graph in model.subgraphs
        for tensor in graph.tensors
        if tensor.type == INT8 and model.buffers[tensor.buffer].data is not None
    ]
    networks = default_graph(weights.SHIPPED).networks
    assert {"direction", "echo"} <= {network.name for network in networks}
    for network in networks:
        kernels = [each for each in network.weights if each.name == "kernel"]
        assert kernels
        for kernel in kernels:
            values = kernel.numpy().ravel()
            apart = min(np.abs(each.ravel() - values).max() for each in stored if each.size == values.size)
            assert apart <= 0.51 * np.abs(values).max() / 127, kernel.path  # half a step of int8


def test_the_shipped_float_weights_are_those_of_the_shipped_model():
    network = DirectionNetwork(weights.shape_of(weights.SHIPPED, "direction"))
    network.load_weights(weights.path_of(weights.SHIPPED, "direction"))
    span = span_of(speech()[8000:16000])
    inputs = {"waveform": span} | array_inputs(GEOMETRY)
    _, (floating, _) = network({name: np.array([array], "float32") for name, array in inputs.items()})
    integer = next(TwoStage(Model(), GEOMETRY).peaks(span))
    assert angle_deg(floating["direction"][0], integer.direction) < 0.5
    assert floating["spread"][0].numpy() == pytest.approx(integer.spread_rad, rel=0.2)


@pytest.mark.parametrize(("int8_m", "is_written"), [(1.04, True), (1.06, False), (np.nan, False)])
def test_no_file_is_written_if_int8_is_over_5_percent_worse(tmp_path, monkeypatch, int8_m, is_written):
    result = Quantized(b"model", {"mean error, m": (1.0, int8_m)})
    monkeypatch.setattr(tetraloc_quantize.default, "quantize_default", lambda *_: result)
    arguments = ["shipped", "--out", tmp_path / "m.tflite", "--speech", write_corpus(tmp_path / "speech")]
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert (tmp_path / "m.tflite").exists() == is_written
    assert isinstance(done.exception, UserError) != is_written


def test_the_radius_law_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    radii_m = rng.lognormal(0, 1, 20000)
    speeches = rng.uniform(0.1, 1, 20000)
    errors_m = 2 * radii_m**0.8 / speeches**0.3 * rng.uniform(0, 1 / 0.9, 20000)
    scores = Scores(None, errors_m, errors_m, radii_m, speeches, errors_m)
    assert radius_law(scores) == pytest.approx((2, 0.8, 0.3), abs=0.05)
