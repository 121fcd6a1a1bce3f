"""From evidence about distance to one point and a radius."""

import math
from typing import NamedTuple

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import Geometry
from tetraloc.locate.evidence import Belief, Peak
from tetraloc.locate.layout import COARSE_DISTANCES_M, DISTANCES_M, TAILS

COVERAGE = 0.9
ASKEW_RAD = 0.02  # about what is left of an array's heading and tilt after setting it by eye
LEAST_SPEECH = 0.05  # bounds how far doubt widens the radius
AT_ARRAY_ABOVE, AT_ARRAY_M = 0.25, 0.05  # over that probability, the radius takes in the array itself
# Chosen on simulated homes, so that the radius holds nine talkers in ten under a ceiling.
HANGING_SHARE, HANGING_STRETCHES, FARTHEST_HANGING_M = 0.35, (1.6, 2.3), 9.0
_STARTS = np.linspace(0.1, 0.9, 9)
_SHARES = np.array([0.3, 0.25, 0.2, 0.1, 0.06, 0.04, 0.03, 0.02])
# The radii of rings that hold those shares of a Student's t in two dimensions.
_RINGS = np.sqrt(TAILS * ((1 - _SHARES.cumsum() + _SHARES / 2) ** (-2 / TAILS) - 1))


class RadiusLaw(NamedTuple):
    """A model's correction of the radius that its beliefs give: `scale * radius ** power / speech ** doubt`."""

    scale: float
    power: float
    doubt: float


def estimate(belief: Belief, geometry: Geometry, law: RadiusLaw) -> tuple[Floats, float]:
    """The point, from the array's centre, and its honest radius."""
    point_m, radius_m = point_and_radius(belief, geometry)
    radius_m = law.scale * radius_m**law.power / max(belief.speech, LEAST_SPEECH) ** law.doubt
    radius_m = math.hypot(radius_m, geometry.range_doubt * math.hypot(*point_m), geometry.centre_doubt_m)
    if belief.at_array > AT_ARRAY_ABOVE:
        radius_m = max(radius_m, math.hypot(*point_m) + AT_ARRAY_M)
    return point_m, radius_m


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def prior_logits(peak: Peak) -> Floats:
    """The direction network's opinion of each of DISTANCES_M; 0 at the likeliest."""
    return np.interp(DISTANCES_M, COARSE_DISTANCES_M, peak.distance_logits - peak.distance_logits.max())


def distance_prior(peak: Peak, geometry: Geometry) -> Floats:
    """As `prior_logits`, allowing that a flat array may hang from the ceiling, if nothing says that it does not.

    The network judges by how far above a table mouths are. They are further than that below a ceiling.
    """
    logits = prior_logits(peak)
    if not geometry.may_be_face_down:
        return logits
    upright = softmax(logits)
    hanging = sum(np.interp(DISTANCES_M / stretch, DISTANCES_M, upright) for stretch in HANGING_STRETCHES)
    hanging = hanging * (DISTANCES_M < FARTHEST_HANGING_M) + 1e-12
    either = (1 - HANGING_SHARE) * upright + HANGING_SHARE * hanging / hanging.sum()
    return np.log(either / either.max())


def without_echoes(peak: Peak, geometry: Geometry) -> Belief:
    ray_m = DISTANCES_M[:, None] * peak.direction
    spread_m = DISTANCES_M * np.sqrt((peak.spread_rad**2).mean() + ASKEW_RAD**2)
    outside_m = np.linalg.norm(ray_m - geometry.fold(ray_m), axis=1) / 2
    logits = distance_prior(peak, geometry) - 3 * outside_m / (spread_m + 0.03)
    return Belief(softmax(logits), ray_m, spread_m, peak.speech)


def point_and_radius(belief: Belief, geometry: Geometry) -> tuple[Floats, float]:
    """The point with the least expected error, and the radius about it that holds COVERAGE of the belief."""
    likely = belief.probability > 1e-4
    probability, points_m, spread_m = (
        belief.probability[likely],
        geometry.fold(belief.points_m[likely]),
        belief.spread_m[likely],
    )
    starts_m = points_m[probability.cumsum().searchsorted(_STARTS * probability.sum())]
    point_m = starts_m[(np.sqrt(((starts_m[:, None] - points_m) ** 2).sum(2)) @ probability).argmin()]
    for _ in range(2):  # Weiszfeld's steps towards the geometric median
        pull = probability / np.sqrt(((points_m - point_m) ** 2).sum(1) + spread_m**2)
        point_m = pull @ points_m / pull.sum()
    errors_m = np.sqrt(((points_m - point_m) ** 2).sum(1)[:, None] + (spread_m[:, None] * _RINGS) ** 2).ravel()
    order = errors_m.argsort()
    held = (probability[:, None] * _SHARES).ravel()[order].cumsum()
    return point_m, math.hypot(np.interp(COVERAGE * held[-1], held, errors_m[order]), belief.misfit_m)
