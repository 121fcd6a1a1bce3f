"""The default RC+SE network: raw waveform and microphone positions in; directions, speech and distance out.

It works in two steps, so that a stream computes each frame once. `frames` weighs each time-frequency bin by how
much direct speech it holds. `peak` finds the strongest source in a window of such frames and claims its bins;
called again on the unclaimed ones, it finds the next.
"""

import keras
import numpy as np
from keras import layers, ops

from tetraloc.acoustics import SAMPLES_PER_M
from tetraloc.locate.layout import BINS, COARSE_DISTANCES_M, FRAMES
from tetraloc_train.models import spectra, steering
from tetraloc_train.models.blocks import LEARNED, Network, Tensor, Tensors, block, dense, frame_block, head
from tetraloc_train.models.shape import Shape
from tetraloc_train.models.spectra import BANDS, in_bands

FOLD = BINS // BANDS
NARROWEST_RAD = 0.003


def frame_stage(shape: Shape, frames: int) -> keras.Model:
    cues = keras.Input((frames + 2 * shape.frame_blocks, BANDS, spectra.CUES * FOLD + 4))
    x = dense(cues, shape.frame_width)
    for index in range(shape.frame_blocks):
        x = frame_block(x, shape, ahead=int(index == 0))
    summary = dense(ops.reshape(x, (-1, frames, BANDS * shape.frame_width)), shape.width)
    return keras.Model(cues, [head(x, 3 * FOLD), summary], name=f"{LEARNED}_frames")


def window_stage(shape: Shape) -> keras.Model:
    summary, levels = keras.Input((FRAMES, shape.width)), keras.Input((FRAMES, 2 * BANDS))
    x = ops.relu6(layers.Dense(shape.width)(summary) + layers.Dense(shape.width)(levels))
    x = block(block(x, shape), shape)
    return keras.Model([summary, levels], [head(x, 2 * BANDS), x], name=f"{LEARNED}_window")


def peak_stage(shape: Shape) -> keras.Model:
    context, fit = keras.Input((FRAMES, shape.width)), keras.Input((FRAMES, 3 * BANDS))
    x = fine = block(ops.relu6(layers.Dense(shape.width)(context) + layers.Dense(shape.width)(fit)), shape)
    for _ in range(2):
        x = block(layers.MaxPooling1D(2)(x), shape)
    x = layers.MaxPooling1D(4)(x)
    summary = dense(ops.reshape(x, (-1, x.shape[1] * shape.width)), 2 * shape.width)
    return keras.Model([context, fit], [head(fine, 3 * BANDS), summary], name=f"{LEARNED}_peak")


def verdict_stage(shape: Shape) -> keras.Model:
    summary, wavefront = keras.Input((2 * shape.width,)), keras.Input((BANDS, 31))
    x = block(dense(wavefront, shape.width), shape)
    x = block(layers.AveragePooling1D(2)(x), shape)
    x = ops.reshape(layers.AveragePooling1D(4)(x), (-1, BANDS // 8 * shape.width))
    x = ops.relu6(layers.Dense(2 * shape.width)(x) + layers.Dense(2 * shape.width)(summary))
    x = dense(x, 2 * shape.width)
    outputs = [head(x, 2), head(x, 2), head(x, 3), head(x, len(COARSE_DISTANCES_M))]
    return keras.Model([summary, wavefront], outputs, name=f"{LEARNED}_verdict")


class DirectionNetwork(Network):
    def __init__(self, shape: Shape, frames: int = FRAMES) -> None:
        super().__init__("direction", shape)
        self.frame_stage = frame_stage(shape, frames)
        self.window_stage = window_stage(shape)
        self.peak_stage = peak_stage(shape)
        self.verdict_stage = verdict_stage(shape)

    def call(self, inputs: Tensors, peaks: int = 2) -> tuple[Tensors, list[Tensors]]:
        """The frames of a whole span of `waveform`, and its strongest sources in turn."""
        frames = self.frames(inputs["waveform"], inputs)
        window, layout = self.window(frames), steering.Layout.of(inputs)
        unclaimed, found = ops.ones_like(frames["direct"]), []
        for _ in range(peaks):
            found.append(self.peak(frames, window, unclaimed, layout))
            unclaimed = found[-1]["unclaimed"]
        return frames, found

    def frames(self, waveform: Tensor, told: Tensors) -> Tensors:
        re, im, power = spectra.normalise(*spectra.analyse(waveform))
        baselines = steering.baselines_of(told)
        spacing_m = ops.sqrt(ops.mean(ops.sum(baselines * baselines, -1), -1)) / SAMPLES_PER_M
        logits, summary = self.run(self.frame_stage, spectra.cues(re, im, power, spacing_m))
        count = summary.shape[1]
        kept = slice(-count - 1, -1)  # the stage looks one frame ahead
        add, subtract, direct = (ops.reshape(part, (-1, count, BINS)) for part in ops.split(logits, 3, -1))
        silent = (spectra.is_heard(power[:, kept]) - 1) * 30
        return spectra.cross_spectra(re[:, :, kept], im[:, :, kept], told["first"], told["second"]) | {
            "add": add * 2 + silent,
            "subtract": subtract * 2 + (silent - 2),
            "direct": direct + silent,
            "summary": summary,
            "level": ops.log(in_bands(power[:, kept])),
        }

    def window(self, frames: Tensors) -> Tensors:
        """Revises the bins' weights now that all of the window can be seen."""
        level = frames["level"]
        below = [level - ops.max(level, (1, 2), keepdims=True), level - ops.max(level, 1, keepdims=True)]
        levels = ops.maximum(ops.concatenate([below[0] / 8, below[1] / 5], -1) + 1, -1)
        revision, context = self.run(self.window_stage, [frames["summary"], levels])
        add, subtract = _in_bins(revision)
        return {"add": frames["add"] + add, "subtract": frames["subtract"] + subtract, "context": context}

    def peak(self, frames: Tensors, window: Tensors, unclaimed: Tensor, layout: steering.Layout) -> Tensors:
        baselines, front = layout.baselines, layout.front
        weights, mass = _weights(window["add"], window["subtract"], unclaimed)
        scores = steering.direction_map(steering.pool(frames, weights, ("real", "imaginary")), layout)
        rough = ops.stop_gradient(steering.in_front_of_line(steering.summit(scores), layout))

        cos, sin = steering.phases(baselines, rough)
        agreement = steering.agreement(frames, cos, sin)
        closeness, sharp = spectra.closeness(agreement), ops.square(ops.square(agreement))
        evidence = ops.stop_gradient(ops.tanh(ops.sqrt(in_bands(mass * sharp) * (FRAMES * BINS / 25))))
        direct = ops.stop_gradient(ops.sigmoid(frames["direct"])) * unclaimed
        fit = ops.concatenate([in_bands(closeness), evidence, in_bands(direct * (2 * agreement - 1))], -1)
        revision, summary = self.run(self.peak_stage, [window["context"], fit])
        add, subtract, trust = _in_bins(revision)
        add = window["add"] + add + (trust + 1) * ops.log(ops.maximum(agreement, 0.02))
        weights, mass = _weights(add, window["subtract"] + subtract, unclaimed)
        pooled = steering.pool(frames, weights)
        fitted = steering.turned(rough, steering.newton_step(pooled, baselines, rough, cos, sin))
        fitted = steering.in_front_of_line(fitted, layout)

        wavefront = steering.wavefront(pooled, ops.sum(mass, 1), layout, ops.stop_gradient(fitted))
        turn, spread, presence, distance = self.run(self.verdict_stage, [summary, wavefront])
        direction = steering.turned(fitted, turn * 0.05)
        claimed = ops.square(ops.clip(agreement * 2 - 0.9, 0, 1))
        return {
            "map": scores,
            "rough": rough,
            "direction": direction + 2 * ops.relu(-steering.dot(direction, front)) * front,
            "spread": NARROWEST_RAD + 0.05 * ops.exp(ops.clip(spread, -6, 3)),
            "presence": presence,  # logits: spoke in the window; speaking at its end; another talker is yet to be found
            "distance": distance,
            "direct": direct * sharp,
            "unclaimed": unclaimed * (1.01 - claimed),
        }


def _in_bins(revision: Tensor) -> list[Tensor]:
    spread = np.repeat(np.eye(BANDS, dtype="float32"), FOLD, 1)
    return [ops.matmul(part, spread) for part in ops.split(revision, revision.shape[-1] // BANDS, -1)]


def _weights(add: Tensor, subtract: Tensor, unclaimed: Tensor) -> tuple[Tensor, Tensor]:
    """Signed weights, and their sizes, which sum to 1. A negative one cancels a steady noise or an old echo."""
    highest = ops.stop_gradient(ops.max(ops.maximum(add, subtract), (1, 2), keepdims=True))
    add, subtract = (ops.exp(ops.maximum(logits - highest, -25)) for logits in (add, subtract))
    scale = unclaimed / (ops.sum((add + subtract) * unclaimed, (1, 2), keepdims=True) + 1e-12)
    return (add - subtract) * scale, (add + subtract) * scale
