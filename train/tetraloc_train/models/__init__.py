"""The networks. Keras is imported late, because it takes seconds to load."""

from typing import TYPE_CHECKING

from tetraloc.errors import UserError

if TYPE_CHECKING:
    import keras

PAPER_NETWORKS = ("proposed", "without-se", "without-rc", "baseline", "vera-diaz")


def build(name: str, first_taps: int | None = None) -> "keras.Model":
    """One of PAPER_NETWORKS, untrained. `first_taps` replaces the length of its first layer's kernels."""
    if name not in PAPER_NETWORKS:
        raise UserError(f"There is no network {name}. Name one of: {', '.join(PAPER_NETWORKS)}.")
    from tetraloc_train.models.paper import network

    return network(name, first_taps)
