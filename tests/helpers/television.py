"""A loudspeaker that plays programmes with pauses, in the room of `helpers.scene`."""

import functools

import numpy as np

from helpers.scene import GEOMETRY
from helpers.speech import dry_speech, sound_from
from tetraloc.acoustics import RATE_HZ

TELEVISION_M = np.array([4.7, 2.9, 1.2])
IN_LINE_M = GEOMETRY.centre_m + 0.55 * (TELEVISION_M - GEOMETRY.centre_m)
PROGRAMME_S, PAUSE_S = 7, 2


def heard_from(point_m, dry, geometry=GEOMETRY):
    wet = sound_from(point_m, geometry, dry)
    return (0.03 * wet / wet.std() + np.random.default_rng(len(dry)).normal(0, 3e-4, wet.shape)).astype(np.float32)


def spell(seconds, start_s=0.0, pause_s=PAUSE_S):
    """Dry speech, and then a pause."""
    return np.pad(dry_speech(seconds, start_s), (0, round(pause_s * RATE_HZ)))


@functools.cache
def programmes(count=9):
    return heard_from(TELEVISION_M, np.concatenate([spell(PROGRAMME_S, 7.3 * index) for index in range(count)]))
