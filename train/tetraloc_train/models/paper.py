"""The paper's networks: (8000, 4) samples in; x, y and z from the array's centre out."""

from collections.abc import Callable
from functools import partial

import keras
from keras import layers, ops

from tetraloc.acoustics import WINDOW_SAMPLES
from tetraloc.geometry.presets import TETRAHEDRON_M
from tetraloc_train.models.blocks import LEARNED, Tensor
from tetraloc_train.models.compact import compact_baseline
from tetraloc_train.models.fast import BatchNormalization, Filters, Squeeze

BLOCKS, WIDTH, EXCITATION_WIDTH = 5, 128, 2048


def _normalised(x: Tensor, filters: int, taps: int, name: str, dtype: str | None = None) -> Tensor:
    x = Filters(
        filters, taps, padding="same", kernel_initializer="he_uniform", normalised=True, name=name, dtype=dtype
    )(x)
    # Keras's own momentum lags hundreds of steps behind, which is a large part of a short run.
    return BatchNormalization(momentum=0.9, name=f"{name}_norm")(x)


def _rese_block(x: Tensor, name: str, residual: bool, excitation: bool) -> Tensor:
    y = _normalised(ops.relu(_normalised(x, WIDTH, 3, f"{name}_a")), WIDTH, 3, f"{name}_b")
    if excitation:
        squeezed = layers.Dense(EXCITATION_WIDTH, "relu", name=f"{name}_widen")(Squeeze()(y))
        y = y * layers.Dense(WIDTH, "sigmoid", name=f"{name}_excite")(squeezed)
    # The same as ReLU and then pooling, on a third of the values.
    return ops.relu(layers.MaxPooling1D(3, name=f"{name}_pool")(x + y if residual else y))


def _proposed(x: Tensor, first_taps: int | None, residual: bool = True, excitation: bool = True) -> Tensor:
    """Table 4."""
    # The channels differ by little, and bfloat16 would round that away.
    x = ops.relu(_normalised(x, 64, first_taps or 3, "frequency", "float32"))
    x = ops.relu(layers.MaxPooling1D(3, name="pool")(_normalised(x, WIDTH, 3, "cross")))
    for index in range(BLOCKS):
        x = _rese_block(x, f"block{index + 1}", residual, excitation)
    x = layers.Dense(256, name="combined")(layers.GlobalMaxPooling1D(name="global")(x))
    return ops.relu(BatchNormalization(momentum=0.9, name="combined_norm")(x))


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
    "compact-baseline": compact_baseline,
    "vera-diaz": _vera_diaz,
}


def network(name: str, first_taps: int | None, samples: int | None = WINDOW_SAMPLES) -> keras.Model:
    """Those that pool over all time take any length, with `samples` None."""
    waveform = keras.Input((samples, len(TETRAHEDRON_M)), name="waveform")
    position = layers.Dense(3, name="position", dtype="float32")(_BODIES[name](waveform, first_taps))
    return keras.Model(waveform, position, name=f"{LEARNED}_{name.replace('-', '_')}")
