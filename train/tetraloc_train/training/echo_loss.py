"""What the echo network is shown, and asked to get right."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from keras import ops

from tetraloc.acoustics import Floats
from tetraloc.geometry import angle_deg, tangents, unit
from tetraloc.geometry.room import BOUNCES
from tetraloc.locate.layout import DISTANCES_M
from tetraloc.locate.model import Model
from tetraloc.locate.ranging.features import features, search_spread_rad
from tetraloc.locate.ranging.traces import echo_traces
from tetraloc.locate.two_stage import WORTH_RANGING, TwoStage
from tetraloc_train.models.blocks import Tensors
from tetraloc_train.models.echo import EchoNetwork
from tetraloc_train.simulate.examples import Example
from tetraloc_train.training.direction_loss import FOUND_DEG, surprise

Case = dict[str, np.ndarray]
BOUNCE_DEG = 7.0  # so much nearer must an image lie, for each bounce, to be preferred: some image is near by chance
DISTANCE_BLUR = 0.016  # in log metres: half a step
_LOG_DISTANCES = np.log(DISTANCES_M).astype("float32")


def cases(examples: Iterable[Example], model: Model, names: dict[str, list[str]]) -> Iterator[Case]:
    """The features of each peak that a localizer would range, as int8 so that many fit in memory, with its answer."""
    for example in examples:
        if example.told.room is None:
            continue
        span = example.waveform
        for peak in TwoStage(model, example.told).peaks(span):
            if peak.speech < WORTH_RANGING:
                continue
            talker_m, found = _heard_at(example, peak.direction)
            turn = np.array(tangents(peak.direction)) @ unit(talker_m) / search_spread_rad(peak)
            shown = features(echo_traces(span, example.told.array, peak), peak, example.told).inputs(names)
            yield {name: np.rint(array * 127).astype(np.int8) for name, array in shown.items()} | {
                "found": np.float32(found),
                "distance_m": np.linalg.norm(talker_m).astype("float32"),
                "turn": turn.astype("float32"),
            }


def _heard_at(example: Example, direction: Floats) -> tuple[Floats, bool]:
    """The talker, or image of one, that best explains a peak, and whether it lies near enough to count."""
    talkers_m, room = example.talkers_m[:, None], example.told.surroundings
    assert room is not None
    images = room.images(example.talkers_m)
    heard_m = np.concatenate([talkers_m, images.points_m], 1)
    bounces = np.r_[0, BOUNCES]
    off_deg = angle_deg(heard_m, direction) + BOUNCE_DEG * bounces + 360 * (1 - example.spoke[:, None])
    off_deg[:, 1:] += 360 * ~images.visible
    off_deg += 360 * (np.linalg.norm(heard_m, axis=-1) > DISTANCES_M[-1])
    return heard_m.reshape(-1, 3)[off_deg.argmin()], off_deg.min() < FOUND_DEG


def batch_of_cases(chosen: Sequence[Case]) -> dict[str, np.ndarray]:
    return {name: np.stack([case[name] for case in chosen]) for name in chosen[0]}


def echo_losses(network: EchoNetwork, batch: Tensors) -> Tensors:
    out = network({name: ops.cast(batch[name], "float32") * (1 / 127) for name in ("echoes", "places")})
    found, true_m = batch["found"], batch["distance_m"][:, None]
    near = ops.softmax(-ops.square((ops.log(true_m) - _LOG_DISTANCES) / DISTANCE_BLUR) / 2)
    log_belief = ops.log_softmax(out["distance"])
    bearing = surprise(batch["turn"][:, None] - out["turn"], out["spread"])
    terms = {
        "distance": -ops.sum(near * log_belief, -1) * found,
        "bearing": ops.sum(near * bearing, -1) * found,
        "speech": ops.softplus(out["speech"][:, 0]) - out["speech"][:, 0] * found,
    }
    terms = {name: ops.mean(value) for name, value in terms.items()}
    median = ops.sum(ops.cast(ops.cumsum(ops.exp(log_belief), -1) < 0.5, "int32"), -1)
    miss_m = ops.abs(ops.take(DISTANCES_M.astype("float32"), ops.minimum(median, len(DISTANCES_M) - 1)) - true_m[:, 0])
    error_m = ops.sum(miss_m * found) / (ops.sum(found) + 1e-6)
    return {"loss": terms["distance"] + 0.5 * terms["bearing"] + terms["speech"], "error_m": error_m} | terms
