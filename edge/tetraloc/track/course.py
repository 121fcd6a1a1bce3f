"""A talker's direction over time."""

import math

from tetraloc.acoustics import HOP_S
from tetraloc.locate.evidence import Peak
from tetraloc.track.rays import Vector

LAG_S = 0.2  # a window's direction is about that of its middle
# A still and a walking hypothesis run side by side, as an interacting multiple model filter. Chosen on simulated homes.
STILL_DRIFT_RAD = 0.003  # a hop
SWERVE_M_S = 0.07  # the change in a walker's velocity in one hop
START_M_S = 0.5
SETS_OFF = 0.015  # the chance of each change, in one hop
STOPS = 0.03
WALKS_AT_FIRST = 0.3
COASTING = 0.95  # of the speed that is kept through a hop with no speech
LEAST_SCATTER_RAD = 0.01
OUTLIER_SIGMAS = 2.5
EVIDENCE = 0.5  # windows overlap, so each says less about walking than it seems to


class Course:
    """Each component of the unit vector is filtered alone, so nothing is special about straight up or down."""

    def __init__(self, peak: Peak, distance_m: float, walking: float = WALKS_AT_FIRST) -> None:
        self.direction: Vector = peak.direction.tolist()  # at the middle of the newest window
        self.walking = walking  # its probability
        self._still = list(self.direction)
        self._moving = list(self.direction)
        self._speed = [0.0, 0.0, 0.0]
        self._still_variance = _scatter(peak)
        # For each axis: of the direction, of direction and speed, and of the speed.
        self._covariance = [(variance, 0.0, (START_M_S / distance_m) ** 2) for variance in self._still_variance]

    def ahead(self, ahead_s: float) -> Vector:
        """Where `direction` will be."""
        x, y, z = (
            still + self.walking * (moving + speed * ahead_s - still)
            for still, moving, speed in zip(self._still, self._moving, self._speed, strict=True)
        )
        length = math.hypot(x, y, z) or 1.0
        return x / length, y / length, z / length

    @property
    def doubt_rad(self) -> float:
        """How far the talker may have strayed from `direction`."""
        return math.sqrt(self._still_variance[0] + self.walking * self._covariance[0][0])

    def advance(self, heard: bool, distance_m: float) -> None:
        """By one hop. `heard` says whether the hop before had a peak."""
        sets_off, stops = SETS_OFF * (1 - self.walking), STOPS * self.walking
        self.walking += sets_off - stops
        fresh, halted = sets_off / self.walking, stops / (1 - self.walking)
        start, swerve = ((speed_m_s / max(distance_m, 0.5)) ** 2 for speed_m_s in (START_M_S, SWERVE_M_S))
        for axis in range(3):
            # Each hypothesis takes in the share of the other that has just switched to it.
            apart = self._moving[axis] - self._still[axis]
            variance, (pp, pv, vv), speed = self._still_variance[axis], self._covariance[axis], self._speed[axis]
            self._still[axis] += halted * apart
            self._still_variance[axis] += halted * (pp - variance + (1 - halted) * apart**2) + STILL_DRIFT_RAD**2
            pp += fresh * (variance - pp + (1 - fresh) * apart**2)
            pv += fresh * ((1 - fresh) * apart * speed - pv)
            vv += fresh * (start - vv + (1 - fresh) * speed**2)
            self._speed[axis] = speed = speed * (1 - fresh) * (1.0 if heard else COASTING)
            self._moving[axis] += speed * HOP_S - fresh * apart
            self._covariance[axis] = (pp + HOP_S * (2 * pv + HOP_S * vv), pv + HOP_S * vv, vv + swerve)
        self.direction = self.ahead(0.0)

    def hear(self, peak: Peak) -> None:
        log_odds = 0.0
        for axis, (heard, scatter) in enumerate(zip(peak.direction.tolist(), _scatter(peak), strict=True)):
            variance, (pp, pv, vv) = self._still_variance[axis], self._covariance[axis]
            off_still, off_moving = heard - self._still[axis], heard - self._moving[axis]
            log_odds += _log_likelihood(off_moving, pp + scatter) - _log_likelihood(off_still, variance + scatter)

            gain = variance / max(variance + scatter, (off_still / OUTLIER_SIGMAS) ** 2)
            self._still[axis] += gain * off_still
            self._still_variance[axis] *= 1 - gain
            total = max(pp + scatter, abs(off_moving) * math.sqrt(pp + scatter) / OUTLIER_SIGMAS)
            self._moving[axis] += pp / total * off_moving
            self._speed[axis] += pv / total * off_moving
            self._covariance[axis] = (pp - pp * pp / total, pv - pp * pv / total, vv - pv * pv / total)
        odds = self.walking / (1 - self.walking) * math.exp(EVIDENCE * min(max(log_odds, -10), 10))
        self.walking = odds / (1 + odds)
        self.direction = self.ahead(0.0)


def _scatter(peak: Peak) -> list[float]:
    """The variance of each component of a peak's direction."""
    level, upright = ((spread / peak.speech) ** 2 + LEAST_SCATTER_RAD**2 for spread in peak.spread_rad.tolist())
    return [level, level, upright]


def _log_likelihood(error: float, variance: float) -> float:
    """Student's t with four degrees of freedom: peaks have outliers."""
    return -0.5 * math.log(variance) - 2.5 * math.log1p(error**2 / (4 * variance))
