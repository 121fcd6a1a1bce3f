"""Fixed signal processing: weighted cross-spectra to a direction, for any array."""

from typing import NamedTuple

import numpy as np
from keras import ops

from tetraloc.acoustics import SAMPLES_PER_M
from tetraloc.geometry.array import WIDEST_M
from tetraloc.geometry.vectors import fibonacci_sphere
from tetraloc.locate.layout import BINS
from tetraloc_train.models.blocks import Tensor, Tensors
from tetraloc_train.models.spectra import BANDS, OMEGA, in_bands, times

LAG_STEPS, LONGEST_LAG = 8, int(np.ceil(WIDEST_M * SAMPLES_PER_M))  # eighths of a sample
CROSS = ("real", "imaginary", "powers")
# Sums over pairs are scaled to those of four microphones, so that they mean the same for any number.
USUAL_PAIRS, DIFFUSE_AGREEMENT = 6, 1 / 4
_LAGS = np.arange(-LONGEST_LAG * LAG_STEPS, LONGEST_LAG * LAG_STEPS + 1) / LAG_STEPS
_TO_LAGS = np.concatenate([np.cos(OMEGA[:, None] * _LAGS), np.sin(OMEGA[:, None] * _LAGS)]).astype("float32")
_NEXT_AXIS = np.roll(np.eye(3, dtype="float32"), 1, 0)
DIRECTIONS = fibonacci_sphere(1024)


def dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.sum(a * b, -1, keepdims=True)


def unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(dot(vectors, vectors) + 1e-12)


class Layout(NamedTuple):
    """An array, as the steering needs it."""

    differences: Tensor  # (batch, pair, microphone): 1 at the pair's first, and -1 at its second
    baselines: Tensor  # (batch, pair, 3), in samples of travel
    front: Tensor  # (batch, 3): see `Geometry`
    aside: Tensor

    @classmethod
    def of(cls, told: Tensors) -> "Layout":
        """From what `array_inputs` gives."""
        return cls(told["first"] - told["second"], baselines_of(told), told["front"], told["aside"])


def baselines_of(told: Tensors) -> Tensor:
    return ops.matmul(told["first"] - told["second"], told["microphones"] * np.float32(SAMPLES_PER_M))


def pool(frames: Tensors, weights: Tensor, parts: tuple[str, ...] = CROSS) -> Tensors:
    """(batch, any, frames, BINS), (batch, frames, BINS) -> (batch, any, BINS)."""
    return {name: ops.sum(frames[name] * weights[:, None], 2) for name in parts}


def direction_map(pooled: Tensors, layout: Layout) -> Tensor:
    """The steered response over DIRECTIONS, at most about 1. Behind a flat array it is far lower. A line hears a whole
    cone alike, of which the map prefers the part in front."""
    correlation = times(ops.concatenate([pooled["real"], pooled["imaginary"]], -1), _TO_LAGS)
    lag = ops.clip(times(layout.baselines, DIRECTIONS.T * LAG_STEPS) + (len(_LAGS) / 2), 0, len(_LAGS) - 1)
    ones = ops.reshape(ops.max(layout.differences, -1), (-1,))
    rows = ops.reshape((ops.cumsum(ones, 0) - 1) * len(_LAGS), (lag.shape[0], -1, 1))
    steered = ops.mean(ops.take(ops.reshape(correlation, (-1,)), ops.cast(ops.floor(lag) + rows, "int32")), 1)
    behind = ops.clip(ops.matmul(layout.front, DIRECTIONS.T) * -100 - 6, 0, 2)
    return steered - behind - 0.2 * ops.square(ops.matmul(layout.aside, DIRECTIONS.T))


def in_front_of_line(direction: Tensor, layout: Layout) -> Tensor:
    """Turned about a line, which does not hear that, until it has no part aside. Any other array's is unchanged."""
    ahead, aside = dot(direction, layout.front), dot(direction, layout.aside)
    gained = (ops.sqrt(ahead * ahead + aside * aside + 1e-12) - ahead) * dot(layout.aside, layout.aside)
    return direction - aside * layout.aside + gained * layout.front


def summit(scores: Tensor) -> Tensor:
    """The centre of the highest peak of a direction map, between its grid points."""
    height = ops.max(scores, -1, keepdims=True)
    best = unit(ops.matmul(ops.cast(scores >= height, "float32"), DIRECTIONS))  # Keras's argmax does not convert
    nearness = (ops.matmul(best, DIRECTIONS.T) - 1) * 40
    return unit(ops.matmul(ops.softmax(scores / (ops.abs(height) + 0.02) * 30 + nearness), DIRECTIONS))


def phases(baselines: Tensor, direction: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine and sine of each pair's phase for a plane wave. Each (batch, pair, BINS)."""
    phase = dot(baselines, direction[:, None]) * OMEGA
    return ops.cos(phase), ops.sin(phase)


def agreement(frames: Tensors, cos: Tensor, sin: Tensor) -> Tensor:
    """The share of each bin's power that a beam along those phases takes in. -> (batch, frames, BINS)."""
    real, imaginary = (
        ops.mean(frames[name] * ops.expand_dims(turn * (1 - DIFFUSE_AGREEMENT), 2), 1)
        for name, turn in (("real", cos), ("imaginary", sin))
    )
    return real + imaginary + DIFFUSE_AGREEMENT * ops.mean(frames["powers"], 1)


def aligned(pooled: Tensors, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs' cross-spectra with a plane wave's phases taken out."""
    re, im = pooled["real"], pooled["imaginary"]
    return re * cos + im * sin, im * cos - re * sin


def tangents(direction: Tensor) -> tuple[Tensor, Tensor]:
    """The ways in which azimuth and elevation grow."""
    across = unit(ops.matmul(direction, np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 0]], "float32")) + 1e-6)
    upward = np.array([0, 0, 1], "float32") - direction * direction[:, 2:]
    return across, unit(upward + 1e-7)


def turned(direction: Tensor, step: Tensor) -> Tensor:
    """`direction` after a (batch, 2) step along its tangents, in radians."""
    across, upward = tangents(direction)
    return unit(direction + step[:, :1] * across + step[:, 1:] * upward)


def newton_step(pooled: Tensors, baselines: Tensor, direction: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The turn that best fits the phases left over. Damped, because a flat array barely hears some turns."""
    re, im = aligned(pooled, cos, sin)
    slope = times(im, OMEGA[:, None])
    curvature = times(ops.sqrt(re * re + im * im + 1e-14), OMEGA[:, None] ** 2)
    a, b = (dot(baselines, tangent[:, None]) for tangent in tangents(direction))
    aa, ab, bb, ga, gb = (
        ops.sum(x, 1) for x in (curvature * a * a, curvature * a * b, curvature * b * b, slope * a, slope * b)
    )
    damping = 0.01 * (aa + bb) + 1e-6
    aa, bb = aa + damping, bb + damping
    return ops.clip(ops.concatenate([bb * ga - ab * gb, aa * gb - ab * ga], -1) / (aa * bb - ab * ab), -0.3, 0.3)


def wavefront(pooled: Tensors, mass: Tensor, layout: Layout, direction: Tensor) -> Tensor:
    """How each band departs from a plane wave along `direction`, in that wave's own axes. -> (batch, BANDS, features).

    A table or ceiling beside the array shows here as a standing wave, and a near source as a slope in level.
    """
    baselines, front = layout.baselines, layout.front
    re, im = (in_bands(part) for part in aligned(pooled, *phases(baselines, direction)))
    mass = in_bands(mass)[:, None] * BINS
    re, im, powers = (part * (BINS / (mass + 1e-4)) for part in (re, im, in_bands(pooled["powers"])))
    re, im, powers = (ops.transpose(part, (0, 2, 1)) for part in (re, im, powers))
    axes = ops.stack([direction, *tangents(direction)], -1)
    spacing = ops.sqrt(ops.mean(dot(baselines, baselines), 1, keepdims=True))
    local = ops.matmul(baselines / spacing, axes)
    products = ops.concatenate([local * local, local * times(local, _NEXT_AXIS)], -1)
    pitch = np.linspace(0, 1, BANDS, dtype="float32")[:, None]
    share = USUAL_PAIRS / ops.sum(ops.max(layout.differences, -1, keepdims=True), 1, keepdims=True)
    lead, slopes = ops.matmul(im, local) * share, ops.matmul(powers, ops.transpose(layout.differences, (0, 2, 1)))
    array = [
        direction[:, None, 2:],
        spacing / 5,
        ops.matmul(front[:, None], axes),
        ops.mean(products, 1, keepdims=True) * 1.5,
    ]
    features = [
        ops.tanh(lead / 2),
        ops.tanh(lead * 2),
        ops.tanh(ops.matmul(slopes, local) * (share / 3)),
        ops.tanh(ops.matmul(re, products) * (share / 2)),
        ops.tanh(ops.mean(re, -1, keepdims=True)),
        ops.tanh(ops.mean(powers, -1, keepdims=True)),
        ops.tanh(ops.log(ops.transpose(mass, (0, 2, 1)) + 1e-4) / 4),
        ops.ones_like(spacing) * pitch,
        ops.tanh(spacing * pitch / 2),
        ops.clip(ops.concatenate(array, -1), -1, 1) * np.ones_like(pitch),
    ]
    return ops.concatenate(features, -1)
