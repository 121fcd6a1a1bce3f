"""Fixed signal processing: the waveform to cross-spectra, and cues about which bins hold direct sound.

One graph serves any number of microphones and pairs. They lie along an axis whose length nothing asks for.
"""

import numpy as np
from keras import ops

from tetraloc.locate.layout import BINS, FRAME_SAMPLES, STEP_SAMPLES
from tetraloc_train.models.blocks import Tensor, Tensors

OMEGA = (2 * np.pi * (np.arange(BINS) + 0.5) / FRAME_SAMPLES).astype("float32")  # radians a sample
BANDS = 32  # the networks take four neighbouring bins at a step
CUE_HISTORY = 4  # frames
CUES = 10
SILENCE = 1e-11  # a bin's power: far under 16-bit noise, and over the rounding error of a DC offset


def _kernels() -> np.ndarray:
    """Sinusoids under a window, as the paper's first layer is expected to learn them. Each is deaf to DC."""
    time = np.arange(FRAME_SAMPLES)[:, None] - (FRAME_SAMPLES - 1) / 2
    window = np.cos(np.pi * time / FRAME_SAMPLES) ** 2
    kernels = window * np.concatenate([np.cos(time * OMEGA), -np.sin(time * OMEGA)], 1)
    return (kernels - window * kernels.sum(0) / window.sum()).astype("float32")


KERNELS = _kernels()


def times(x: Tensor, matrix: np.ndarray) -> Tensor:
    """`x @ matrix`. Keras's own asks for the shape of `x` as it runs, and XNNPACK then leaves the graph to LiteRT."""
    product = ops.matmul(ops.reshape(x, (-1, len(matrix))), matrix)
    return ops.reshape(product, (*(length or -1 for length in x.shape[:-1]), matrix.shape[1]))


def analyse(waveform: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, samples, channels) -> real and imaginary parts, each (batch, channels, frames, BINS)."""
    batch, samples, _ = waveform.shape
    steps = ops.reshape(ops.transpose(waveform, (0, 2, 1)), (batch, -1, samples // STEP_SAMPLES, STEP_SAMPLES))
    frames = ops.concatenate([steps[:, :, :-1], steps[:, :, 1:]], -1)
    return times(frames, KERNELS[:, :BINS]), times(frames, KERNELS[:, BINS:])


def normalise(re: Tensor, im: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each bin at a mean power of 1 over the microphones, and the power that it had: (batch, frames, BINS)."""
    power = channel_mean(re * re + im * im) + SILENCE
    scale = ops.rsqrt(power)[:, None]
    return re * scale, im * scale, power


def channel_mean(x: Tensor) -> Tensor:
    return ops.mean(x, 1)


def cross_spectra(re: Tensor, im: Tensor, first: Tensor, second: Tensor) -> Tensors:
    """The pairs' `real` and `imaginary` parts, and the microphones' `powers`. Each is (batch, any, frames, BINS)."""
    batch, _, frames, _ = re.shape
    a, b, c, d = (
        ops.reshape(ops.matmul(picks, ops.reshape(part, (batch, -1, frames * BINS))), (batch, -1, frames, BINS))
        for picks in (first, second)
        for part in (re, im)
    )
    return {"real": a * c + b * d, "imaginary": b * c - a * d, "powers": re * re + im * im}


def closeness(coherence: Tensor) -> Tensor:
    """0 to 1, stretched near a coherence of 1, where the differences that matter are."""
    return ops.log(ops.maximum(1.003 - coherence, 0.003)) * (-1 / 5.8)


def in_bands(x: Tensor) -> Tensor:
    """The mean of each band's bins, on the last axis."""
    return times(x, np.repeat(np.eye(BANDS, dtype="float32"), BINS // BANDS, 0) * (BANDS / BINS))


def cues(re: Tensor, im: Tensor, power: Tensor, spacing_m: Tensor) -> Tensor:
    """What needs neither level nor geometry. -> (batch, frames - CUE_HISTORY, BANDS, features), in -1..1."""
    frames = power.shape[1] - CUE_HISTORY

    def ago(x: Tensor, count: int) -> Tensor:
        return x[..., CUE_HISTORY - count : CUE_HISTORY - count + frames, :]

    def lower(x: Tensor, count: int) -> Tensor:
        return ops.concatenate([x[..., count : 2 * count], x[..., :-count]], -1)

    def product(other_re: Tensor, other_im: Tensor) -> tuple[Tensor, Tensor]:
        return channel_mean(now_re * other_re + now_im * other_im), channel_mean(now_im * other_re - now_re * other_im)

    def likeness(real: Tensor, imaginary: Tensor) -> Tensor:
        return closeness(real * real + imaginary * imaginary)

    def rise(earlier: Tensor, count: int) -> Tensor:
        # Digital silence is what lies before a window, so a rise out of it says nothing.
        return ops.clip((ago(level, 0) - earlier) / 5, -1, 1) * ago(heard, count)

    level, now_re, now_im = ops.log(power), ago(re, 0), ago(im, 0)
    heard = is_heard(power)
    delay = product(lower(now_re, 1), lower(now_im, 1))  # its phase tells where in the frame the energy lies
    magnitude = channel_mean(ops.sqrt(now_re * now_re + now_im * now_im))
    per_bin = [
        ops.clip((ago(level, 0) - ops.mean(ago(level, 0), -1, keepdims=True)) / 8, -1, 1),
        rise(ago(level, 1), 1),
        rise(ago(level, 2), 2),
        rise(ops.maximum(ago(level, 3), ago(level, 4)), 4),
        likeness(*product(ago(re, 1), ago(im, 1))),
        likeness(*product(ago(re, 2), ago(im, 2))),
        likeness(*delay),
        likeness(*product(lower(now_re, 2), lower(now_im, 2))),
        delay[1],
        closeness(magnitude * magnitude),
    ]
    # Each band's four bins are followed by four facts: that there was sound before, and three about its pitch.
    pitch, slot = np.repeat(np.linspace(0, 1, BANDS, dtype="float32"), 4), np.tile(np.eye(4, dtype="float32"), BANDS)
    facts = slot[1] * pitch + slot[2] * (1 - pitch) ** 8 + slot[3] * ops.tanh(pitch * spacing_m[:, None, None] * 30)
    planes = [plane[:, None] for plane in (*per_bin, ago(heard, 2) * slot[0] + facts)]
    # XNNPACK joins at most five tensors at a time, and is slow along short rows.
    joined = ops.concatenate([ops.concatenate(planes[i : i + 4], 1) for i in (0, 4, 8)], 1) * ago(heard, 0)[:, None]
    folded = ops.transpose(ops.reshape(joined, (-1, len(planes), frames * BANDS, 4)), (0, 2, 1, 3))
    return ops.reshape(folded, (-1, frames, BANDS, 4 * len(planes)))


def is_heard(power: Tensor) -> Tensor:
    """0 for a frame of digital silence, else 1. (batch, frames, bins) -> (batch, frames, 1)."""
    return ops.clip(ops.mean(power, -1, keepdims=True) * (0.1 / SILENCE) - 1, 0, 1)
