"""Known arrays: metres from the centre, in channel order, and where the card puts those channels."""

from dataclasses import dataclass

import numpy as np

from tetraloc.acoustics import Floats


@dataclass(frozen=True, eq=False)
class Preset:
    microphones_m: Floats
    unusual_channels: tuple[int, ...] = ()

    @property
    def channels(self) -> tuple[int, ...]:
        return self.unusual_channels or tuple(range(len(self.microphones_m)))


def _flat(*points_mm: tuple[float, float]) -> Floats:
    return np.array([(x, y, 0) for x, y in points_mm]) / 1000


def _ring(count: int, radius_mm: float, first_deg: float, step_deg: float) -> Floats:
    angles = np.radians(first_deg + step_deg * np.arange(count))
    return _flat(*zip(radius_mm * np.cos(angles), radius_mm * np.sin(angles), strict=True)).round(5)


TETRAHEDRON_M = 0.1 / np.sqrt(8) * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])

PRESETS = {
    "tetrahedron": Preset(TETRAHEDRON_M),
    "respeaker-usb-v2": Preset(_flat((-32, 0), (0, -32), (32, 0), (0, 32)), (1, 2, 3, 4)),
    "respeaker-xvf3800": Preset(_flat((33, -33), (33, 33), (-33, 33), (-33, -33)), (2, 3, 4, 5)),
    "respeaker-4mic-hat": Preset(_flat((-40.5, 0), (0, 40.5), (40.5, 0), (0, -40.5))),
    # Of its seven, the four that span the widest rectangle.
    "uma-8": Preset(_flat((37, 21), (37, -21), (-37, -21), (-37, 21)), (2, 3, 5, 6)),
    "uma-8-7mic": Preset(_flat((0, 0), (0, 43), (37, 21), (37, -21), (0, -43), (-37, -21), (-37, 21))),
    "respeaker-6mic-hat": Preset(_ring(6, 46.3, 120, 60)),
    "matrix-creator": Preset(_ring(8, 52.5, -67.5, -45)),
    "matrix-voice": Preset(np.concatenate([_flat((0, 0)), _ring(7, 38.3, 174.6, -360 / 7)])),
    # Lines lie along y, so with no rotation they can face +x, with y to their left.
    "ps3-eye": Preset(_flat((0, -30), (0, 10), (0, -10), (0, 30))),
    "kinect": Preset(_flat((0, -113), (0, 36), (0, 76), (0, 113))),
}
