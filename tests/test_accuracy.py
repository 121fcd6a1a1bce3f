"""Fails the build when accuracy in homes gets more than a tenth worse than tests/accuracy.json."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from helpers import accuracy

from tetraloc.locate.model import Model
from tetraloc_train.export.description import described, redescribed


def test_lone_windows_are_as_good_as_the_record_and_their_radius_is_honest():
    figures = accuracy.of_windows(Model())
    assert not accuracy.worse_than_the_record(figures)
    assert 0.85 <= figures["window held"] <= 0.95


def test_streams_are_as_good_as_the_record_and_their_radius_is_honest():
    figures = accuracy.of_streams(Model())
    assert not accuracy.worse_than_the_record(figures)
    assert 0.85 <= figures["stream held"] <= 0.95
    assert 0.85 <= figures["no room held"] <= 0.95


def test_a_model_with_noise_on_its_weights_fails(tmp_path):
    shipped, rng = Model(), np.random.default_rng(0)
    graph = bytearray(shipped.graph)
    root = schema.Model.GetRootAs(graph)
    for part in map(root.Subgraphs, range(root.SubgraphsLength())):
        for tensor in map(part.Tensors, range(part.TensorsLength())):
            if tensor.Type() == schema.TensorType.INT8 and (buffer := root.Buffers(tensor.Buffer())).DataLength():
                weights = buffer.DataAsNumpy().view(np.int8)  # a view of `graph`
                weights[:] = (weights + rng.normal(0, 15, len(weights))).round().clip(-127, 127)
    (tmp_path / "noisy.tflite").write_bytes(described(bytes(graph), shipped.description))
    assert "window error_m" in accuracy.worse_than_the_record(accuracy.of_windows(Model(tmp_path / "noisy.tflite")))


def test_a_model_that_is_too_sure_fails(tmp_path):
    law = Model().radius_law(with_room=True)
    (tmp_path / "sure.tflite").write_bytes(redescribed(Model(), radius_law={"room": law._replace(scale=law.scale / 2)}))
    assert list(accuracy.worse_than_the_record(accuracy.of_windows(Model(tmp_path / "sure.tflite")))) == ["window held"]
