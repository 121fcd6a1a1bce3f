"""The entry points of a model's file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from keras import ops

from tetraloc.acoustics import HOP_SAMPLES
from tetraloc.locate.layout import BINS, CONTEXT_SAMPLES, FRAMES, HOPS, SPAN_SAMPLES
from tetraloc_train.models import weights
from tetraloc_train.models.blocks import Tensor, Tensors
from tetraloc_train.models.direction import DirectionNetwork
from tetraloc_train.models.echo import EchoNetwork, input_shapes
from tetraloc_train.models.spectra import BANDS
from tetraloc_train.models.steering import CROSS, Layout

Shapes = dict[str, tuple[int | None, ...]]  # without the batch axis. None is as long as the array needs


@dataclass(frozen=True)
class Signature:
    purpose: str
    function: Callable[..., Tensors]
    inputs: Mapping[str, tuple[int | None, ...]]


@dataclass(frozen=True)
class Graph:
    networks: list[keras.Model]
    signatures: dict[str, Signature]
    facts: dict[str, Any]  # for the file's description


def direction_graph(folder: Path) -> Graph:
    """The direction network in `folder`: all that a localizer without a room calls."""
    shape = weights.shape_of(folder, "direction")
    network, for_span = DirectionNetwork(shape, FRAMES // HOPS), DirectionNetwork(shape)
    for each in (network, for_span):
        weights.load(each, folder, "direction")

    def frames(waveform: Tensor, **told: Tensor) -> Tensors:
        return network.frames(waveform, told)

    def span(waveform: Tensor, **told: Tensor) -> Tensors:
        return for_span.frames(waveform, told)

    def peak(unclaimed: Tensor, **inputs: Tensor) -> Tensors:
        found = network.peak(inputs, network.window(inputs), unclaimed, Layout.of(inputs))
        del found["rough"], found["map"]
        return found | {"presence": ops.sigmoid(found["presence"])}

    array: Shapes = {"microphones": (None, 3), "first": (None, None), "second": (None, None)}
    window: Shapes = {"summary": (FRAMES, network.shape.width), "level": (FRAMES, BANDS)}
    window |= dict.fromkeys(CROSS, (None, FRAMES, BINS))
    window |= dict.fromkeys(["add", "subtract", "direct", "unclaimed"], (FRAMES, BINS))
    signatures = {
        "frames": Signature(
            "The newest 128 ms at 16 kHz, after what preceded it, the microphones in metres, and two matrices that "
            "pick each pair's microphones, to 16 frames.",
            frames,
            {"waveform": (CONTEXT_SAMPLES + HOP_SAMPLES, None)} | array,
        ),
        "span": Signature("The same for four hops at once.", span, {"waveform": (SPAN_SAMPLES, None)} | array),
        "peak": Signature(
            "The frames of four hops to their strongest unclaimed source: a unit vector, its spread in "
            "radians, the probabilities of speech, speech now and another talker, and distance logits.",
            peak,
            window | array | {"front": (3,), "aside": (3,)},
        ),
    }
    return Graph(
        [network, for_span],
        signatures,
        {"kind": "default", "radius_law": dict.fromkeys(["free", "room", "line"], (1, 1, 0))},
    )


def default_graph(folder: Path) -> Graph:
    """Both networks in `folder`."""
    graph, network = direction_graph(folder), EchoNetwork(weights.shape_of(folder, "echo"))
    weights.load(network, folder, "echo")

    def range_(**inputs: Tensor) -> Tensors:
        out = network.call(inputs)
        return out | {"speech": ops.sigmoid(out["speech"])}

    ranging = Signature(
        "What is heard at the echoes that each distance predicts, and where that distance lies in the room, to "
        "distance logits, a turn off the ray with its spread, and the probability that the source is a talker.",
        range_,
        input_shapes(network.shape),
    )
    facts = graph.facts | {"features": network.shape.features}
    return Graph([*graph.networks, network], graph.signatures | {"range": ranging}, facts)
