"""What the direction network is asked to get right."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from tetraloc.locate.direction import array_inputs
from tetraloc.locate.layout import COARSE_DISTANCES_M, FRAMES, TAILS
from tetraloc_train.models import spectra, steering
from tetraloc_train.models.blocks import Tensor
from tetraloc_train.models.direction import DirectionNetwork, Tensors
from tetraloc_train.simulate.examples import TALKERS, Example

FOUND_DEG = 20.0  # a peak this near to a talker is that talker
REACHABLE_COS = np.cos(np.radians(35))  # and one this near can learn to turn to them
DISTANCE_BLUR = 0.08  # in log metres


def batch_of(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    columns = {
        "waveform": [e.waveform for e in examples],
        "direct": [e.waveform[:, 0] if e.direct is None else e.direct for e in examples],
        "knows_direct": [e.direct is not None for e in examples],
        # In the told axes: the audio cannot reveal that the array is askew.
        "talkers": [e.talkers_m @ e.twist for e in examples],
        "spoke": [e.spoke for e in examples],
        "speaking": [e.speaking for e in examples],
    }
    told = [array_inputs(e.told) for e in examples]
    columns |= {name: [each[name] for each in told] for name in told[0]}
    return {name: np.array(column, "float32") for name, column in columns.items()}


def direction_losses(network: DirectionNetwork, batch: Tensors) -> Tensors:
    """The batch's `loss`, and figures to watch."""
    frames, peaks = network(batch)
    terms = {"direct": _direct_loss(frames["direct"], batch)}
    sought = batch["spoke"]
    for peak in peaks:
        peak_terms, sought = _peak_losses(peak, batch, sought)
        terms = terms | {name: terms.get(name, 0) + value for name, value in peak_terms.items()}
    weights = {"direct": 6.0, "map": 0.5, "bearing": 0.5, "error": 8.0, "presence": 1.5, "distance": 0.5}
    cosine = ops.max(
        steering.dot(peaks[0]["direction"][:, None], steering.unit(batch["talkers"]))[..., 0] + 2 * batch["spoke"] - 2,
        -1,
    )
    anyone = ops.max(batch["spoke"], -1)
    error_deg = ops.sum(ops.arccos(ops.clip(cosine, -1, 1)) * anyone) / (ops.sum(anyone) + 1e-6) * (180 / np.pi)
    terms = {name: ops.mean(value) for name, value in terms.items()}
    return {"loss": sum(weights[name] * value for name, value in terms.items()), "error_deg": error_deg} | terms


def surprise(miss: Tensor, spread: Tensor) -> Tensor:
    """The negative log likelihood of (..., 2) misses under a Student's t, less a constant."""
    return ops.log1p(ops.sum(ops.square(miss / spread), -1) / TAILS) * (TAILS / 2 + 1) + ops.sum(ops.log(spread), -1)


def _direct_loss(logits: Tensor, batch: Tensors) -> Tensor:
    """Each bin's share of direct speech. Thousands of answers a window teach much faster than one direction does."""
    direct = batch["direct"]
    re, im = spectra.analyse(ops.stack([direct, batch["waveform"][..., 0] - direct], -1))
    power = (re * re + im * im)[:, :, -FRAMES - 1 : -1]
    share = power[:, 0] / (power[:, 0] + power[:, 1] + spectra.SILENCE)
    return ops.mean(ops.softplus(logits) - ops.maximum(logits, -20) * share, (1, 2)) * batch["knows_direct"]


def _peak_losses(peak: Tensors, batch: Tensors, sought: Tensor) -> tuple[Tensors, Tensor]:
    """Any talker who is still `sought` is a right answer. Also returns who is sought after this peak."""
    layout = steering.Layout.of(batch)
    each_talker = layout._replace(front=layout.front[:, None], aside=layout.aside[:, None])
    truths = steering.in_front_of_line(steering.unit(batch["talkers"]), each_talker)  # as far as they can be heard
    near = ops.exp((ops.matmul(truths, steering.DIRECTIONS.T) - 1) * 150)
    sharpness = 30 / (ops.stop_gradient(ops.max(peak["map"], -1, keepdims=True)) * 0.8 + 0.2)
    on_map = ops.logsumexp(
        ops.log(ops.sum(near * sought[..., None], 1) + 1e-30) + ops.log_softmax(peak["map"] * sharpness), -1
    )

    cosines = steering.dot(truths, peak["rough"][:, None])[..., 0] + 3 * (batch["spoke"] - 1)
    chosen = ops.one_hot(ops.argmax(cosines, -1), TALKERS)
    talker_m = ops.sum(batch["talkers"] * chosen[..., None], 1)
    is_sought = ops.sum(sought * chosen, -1)
    reachable = ops.cast(ops.max(cosines, -1) > REACHABLE_COS, "float32") * is_sought
    truth, direction = steering.unit(talker_m), peak["direction"]
    nearness = steering.dot(*(steering.in_front_of_line(each, layout) for each in (truth, direction)))[:, 0]
    found = ops.cast(nearness > np.cos(np.radians(FOUND_DEG)), "float32") * is_sought
    axes = steering.tangents(ops.stop_gradient(direction))
    miss = ops.concatenate([steering.dot(truth - direction, axis) for axis in axes], -1)

    sought_after = sought * (1 - chosen * found[:, None])
    present = ops.stack([found, found * ops.sum(batch["speaking"] * chosen, -1), ops.max(sought_after, -1)], -1)
    presence = (ops.softplus(peak["presence"]) - peak["presence"] * present) * np.array([1, 0.3, 0.5], "float32")
    octaves = ops.log(steering.dot(talker_m, talker_m)) / 2 - np.log(COARSE_DISTANCES_M).astype("float32")
    at_distance = ops.softmax(-ops.square(octaves / DISTANCE_BLUR) / 2)
    terms = {
        "map": ops.log1p(-on_map / 5) * 5 * ops.max(sought, -1),
        "bearing": surprise(miss / 0.05, peak["spread"] / 0.05) * reachable,
        "error": ops.sqrt(ops.sum(miss * miss, -1) + 1e-6) * reachable,
        "presence": ops.sum(presence, -1),
        "distance": -ops.sum(at_distance * ops.log_softmax(peak["distance"]), -1) * found,
    }
    return terms, sought_after
