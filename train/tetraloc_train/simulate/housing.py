"""A body among the microphones, which shades those on its far side and lengthens the way to them.

It is the rigid sphere of Brown and Duda, "A structural model for binaural sound synthesis", 1998.
"""

import numpy as np

from tetraloc.acoustics import SPEED_OF_SOUND_M_S, Floats
from tetraloc.geometry import unit

DARKEST_RAD = np.radians(150)  # straight behind, the waves from all sides meet again


def around_body(arrivals_m: Floats, microphones_m: Floats, solidity: float, bands_hz: Floats) -> tuple[Floats, Floats]:
    """Each path's detour to each microphone, (microphones, paths), and its gain there, with an axis more for the bands.

    With a `solidity` of 1 the microphones lie in the body's surface, and with less it is that much smaller.
    """
    radii_m = solidity * np.linalg.norm(microphones_m, axis=1, keepdims=True)
    angles = np.arccos(np.clip(unit(microphones_m) @ unit(arrivals_m).T, -1, 1))
    behind = (angles - np.pi / 2).clip(0)
    treble = 1 + solidity * (0.05 + 0.95 * np.cos(angles * (np.pi / DARKEST_RAD)))
    pitch = (np.pi / SPEED_OF_SOUND_M_S * radii_m * bands_hz)[:, None] ** 2
    return radii_m * (behind - np.sin(behind)), np.sqrt((1 + treble[..., None] ** 2 * pitch) / (1 + pitch))
