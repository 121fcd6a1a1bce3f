"""Runs the direction network: hops to frames, and a window of frames to its sources."""

from collections.abc import Iterator, Sequence

import numpy as np

from tetraloc.acoustics import HOP_SAMPLES, Floats
from tetraloc.errors import UserError
from tetraloc.geometry import Array, Geometry
from tetraloc.locate.evidence import Peak
from tetraloc.locate.layout import BINS, CONTEXT_SAMPLES, FRAMES, HOPS
from tetraloc.locate.levelling import levelled
from tetraloc.locate.model import Model

Frames = dict[str, Floats]
MOST_PEAKS = 3
SPAN_FROM_HOPS = 3  # from so many, one call for the whole span costs less: each hop analyses its context again
FRUITLESS = 0.3  # after a later peak this unlike speech, the next is hardly ever a talker
LINE_SPREAD_RAD = 0.15  # a line does not hear elevation, so this is how far that of mouths varies


def array_inputs(geometry: Geometry) -> dict[str, Floats]:
    """All that the direction network is told. `first` and `second` are (pairs, microphones): they pick each pair's."""
    first, second = np.eye(geometry.array.count)[np.transpose(geometry.array.pairs)]
    told = {"microphones": geometry.microphones_m, "front": geometry.front, "aside": geometry.aside}
    return {name: array.astype(np.float32) for name, array in (told | {"first": first, "second": second}).items()}


def hop_of(window: Frames, index: int) -> Frames:
    length = FRAMES // HOPS
    return {name: frames[..., index * length : (index + 1) * length, :] for name, frames in window.items()}


class PeakFinder:
    def __init__(self, model: Model, geometry: Geometry) -> None:
        _check_array(model, geometry.array)
        self._model, told = model, array_inputs(geometry)
        self._for_frames, self._for_peak = (
            {name: told[name] for name in told.keys() & model.inputs_of(signature)} for signature in ("frames", "peak")
        )
        self._takes_spans = "span" in model.description["signatures"]
        self._least_spread_rad = np.array([0, LINE_SPREAD_RAD * geometry.array.is_line], np.float32)
        self._nothing_claimed = np.ones((FRAMES, BINS), np.float32)

    def frames(self, waveform: Floats) -> Frames:
        """Of one hop, which comes after its context: (CONTEXT_SAMPLES + HOP_SAMPLES, microphones)."""
        return self._model("frames", waveform=levelled(waveform), **self._for_frames)

    def window(self, span: Floats, known: Sequence[Frames | None] = (None,) * HOPS) -> Frames:
        """The frames of a whole span, of whose hops some may be `known`."""
        if self._takes_spans and sum(frames is None for frames in known) >= SPAN_FROM_HOPS:
            return self._model("span", waveform=levelled(span), **self._for_frames)
        hops = [
            frames or self.frames(span[index * HOP_SAMPLES :][: CONTEXT_SAMPLES + HOP_SAMPLES])
            for index, frames in enumerate(known)
        ]
        return {name: np.concatenate([frames[name] for frames in hops], -2) for name in hops[0]}

    def peaks(self, window: Frames) -> Iterator[Peak]:
        """The sources in a window, strongest first, each found when it is asked for."""
        unclaimed: Floats = self._nothing_claimed
        for earlier in range(MOST_PEAKS):
            out = self._model("peak", **window, unclaimed=unclaimed, **self._for_peak)
            speech, speaking, another = out["presence"].tolist()
            spread_rad = np.maximum(out["spread"], self._least_spread_rad)
            yield Peak(out["direction"], spread_rad, speech, speaking, another, out["distance"], out["direct"])
            if earlier and speech < FRUITLESS:
                return
            unclaimed = out["unclaimed"]


def _check_array(model: Model, array: Array) -> None:
    """A file of the first release is told of no pairs, and its graph is made for one kind of array."""
    if "first" not in model.inputs_of("frames") and (array.count > 4 or array.is_line or array.spacings_m.max() > 0.21):
        raise UserError(
            f"The model {model.name} takes four microphones, up to 0.2 m apart and not in a line. "
            "Make it again from its weights with tetraloc-quantize, or use the default model."
        )
