"""Keras networks to a model file that the edge package opens."""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from tetraloc.locate.model import FORMAT, Model
from tetraloc_train.export.description import described
from tetraloc_train.export.graph import Graph


class Export:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._folder = graph, TemporaryDirectory()
        for network in graph.networks:
            network.run = _fenced
        module = tf.Module()
        module.weights = [variable.value for network in graph.networks for variable in network.variables]
        traced = {
            name: tf.function(signature.function, autograph=False).get_concrete_function(
                **{key: tf.TensorSpec((1, *shape), name=key) for key, shape in signature.inputs.items()}
            )
            for name, signature in graph.signatures.items()
        }
        tf.saved_model.save(module, self._folder.name, traced)

    def converter(self) -> tf.lite.TFLiteConverter:
        return tf.lite.TFLiteConverter.from_saved_model(self._folder.name, signature_keys=list(self._graph.signatures))

    def file(self, converted: bytes, **facts: Any) -> bytes:
        """A converter's output, followed by its description."""
        interpreter = Interpreter(model_content=converted)
        signatures = {}
        for name, signature in self._graph.signatures.items():
            outputs = interpreter.get_signature_runner(name).get_output_details()
            shapes = {key: _shape_of(details) for key, details in outputs.items()}
            signatures[name] = {"purpose": signature.purpose, "inputs": signature.inputs, "outputs": shapes}
        return described(converted, {"format": FORMAT} | self._graph.facts | facts | {"signatures": signatures})

    def float_file(self) -> bytes:
        return self.file(self.converter().convert())


def _shape_of(details: dict[str, Any]) -> list[int | None]:
    return [None if length < 0 else length for length in details["shape_signature"][1:].tolist()]


def _fenced(stage: Any, inputs: Any) -> Any:
    """int8 spreads through any neighbouring step that only moves values about. This all but idle one stops it."""

    def fence(tensors: Any) -> Any:
        return tf.nest.map_structure(lambda tensor: tf.nn.leaky_relu(tensor, 1 - 1e-6), tensors)

    return fence(stage(fence(inputs)))


def opened(content: bytes) -> Model:
    """A file's content, opened as the edge package opens the file."""
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        return Model(file.name)
