"""The paper's networks: (8000, 4) samples in; x, y and z from the array's centre out."""

from collections.abc import Callable
from functools import partial

import keras
from keras import layers, ops

from tetraloc.acoustics import CHANNELS, WINDOW_SAMPLES
from tetraloc_train.models.blocks import LEARNED, Tensor

BLOCKS, WIDTH, EXCITATION_WIDTH = 5, 128, 2048
FOLD = 16


class Filters(layers.Conv1D):
    """A plain convolution. On a CPU, TensorFlow trains a long one a hundred times slower than the same sums folded."""

    def call(self, inputs: Tensor) -> Tensor:
        (taps, channels, filters), samples = self.kernel.shape, inputs.shape[1]
        if taps % FOLD or samples % FOLD or inputs.shape[0] == 1:
            return super().call(inputs)
        before, after = ((taps - 1) // 2, taps - (taps - 1) // 2) if self.padding == "same" else (0, FOLD)
        padded = ops.pad(inputs, ((0, 0), (before, after + FOLD), (0, 0)))
        length = padded.shape[1] - FOLD
        runs = ops.concatenate([padded[:, start : start + length] for start in range(FOLD)], -1)
        rows = ops.reshape(runs, (-1, length // FOLD, FOLD, FOLD * channels))
        out = ops.conv(rows, ops.reshape(self.kernel, (taps // FOLD, 1, FOLD * channels, filters)))
        steps = samples if self.padding == "same" else samples - taps + 1
        out = ops.split(ops.reshape(out, (-1, out.shape[1] * FOLD, filters)), [steps], 1)[0]
        return self.activation(out + self.bias)


def _normalised(x: Tensor, filters: int, taps: int, name: str) -> Tensor:
    x = Filters(filters, taps, padding="same", kernel_initializer="he_uniform", name=name)(x)
    # Keras's own momentum lags hundreds of steps behind, which is a large part of a short run.
    return layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(x)


def _rese_block(x: Tensor, name: str, residual: bool, excitation: bool) -> Tensor:
    y = _normalised(ops.relu(_normalised(x, WIDTH, 3, f"{name}_a")), WIDTH, 3, f"{name}_b")
    if excitation:
        squeezed = layers.Dense(EXCITATION_WIDTH, "relu", name=f"{name}_widen")(ops.mean(y, 1, keepdims=True))
        y = y * layers.Dense(WIDTH, "sigmoid", name=f"{name}_excite")(squeezed)
    # The same as ReLU and then pooling, on a third of the values.
    return ops.relu(layers.MaxPooling1D(3, name=f"{name}_pool")(x + y if residual else y))


def _proposed(x: Tensor, first_taps: int | None, residual: bool = True, excitation: bool = True) -> Tensor:
    """Table 4."""
    x = ops.relu(_normalised(x, 64, first_taps or 3, "frequency"))
    x = ops.relu(layers.MaxPooling1D(3, name="pool")(_normalised(x, WIDTH, 3, "cross")))
    for index in range(BLOCKS):
        x = _rese_block(x, f"block{index + 1}", residual, excitation)
    x = layers.Dense(256, name="combined")(layers.GlobalMaxPooling1D(name="global")(x))
    return ops.relu(layers.BatchNormalization(momentum=0.9, name="combined_norm")(x))


def _baseline(x: Tensor, first_taps: int | None) -> Tensor:
    """Table 3."""
    x = layers.MaxPooling1D(2, name="frequency_pool")(Filters(64, first_taps or 256, name="frequency")(x))
    x = layers.Conv2D(64, (18, 2), padding="same", name="cross")(ops.expand_dims(x, -1))
    x = ops.relu(layers.MaxPooling2D((1, 4), name="cross_pool")(x))
    x = ops.relu(layers.MaxPooling2D((1, 4), name="deep_pool")(layers.Conv2D(64, (3, 1), name="deep")(x)))
    x = layers.Dense(64, use_bias=False, name="combined")(layers.Flatten()(x))
    return layers.Dense(64, "relu", name="combined_again")(x)


def _vera_diaz(x: Tensor, first_taps: int | None) -> Tensor:
    """Vera-Diaz, Pizarro and Macias-Guarasa (2018), standing in for the paper's unnamed comparison."""
    x = layers.MaxPooling1D(7)(Filters(96, first_taps or 7, activation="relu", name="frequency")(x))
    for filters, taps, pool in ((96, 7, 0), (128, 5, 5), (128, 5, 5), (128, 3, 0)):
        x = layers.Conv1D(filters, taps, activation="relu")(x)
        x = layers.MaxPooling1D(pool)(x) if pool else x
    return layers.Dropout(0.5)(layers.Dense(500, "relu")(layers.Flatten()(x)))


_BODIES: dict[str, Callable[[Tensor, int | None], Tensor]] = {
    "proposed": _proposed,
    "without-se": partial(_proposed, excitation=False),
    "without-rc": partial(_proposed, residual=False),
    "baseline": _baseline,
    "vera-diaz": _vera_diaz,
}


def network(name: str, first_taps: int | None) -> keras.Model:
    waveform = keras.Input((WINDOW_SAMPLES, CHANNELS), name="waveform")
    position = layers.Dense(3, name="position", dtype="float32")(_BODIES[name](waveform, first_taps))
    return keras.Model(waveform, position, name=f"{LEARNED}_{name.replace('-', '_')}")
