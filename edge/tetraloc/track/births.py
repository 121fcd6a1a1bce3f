"""Whether a peak that belongs to no talker is a new one."""

import math
from dataclasses import dataclass

from tetraloc.acoustics import HOP_S
from tetraloc.geometry.vectors import Vector, apart_deg
from tetraloc.locate.evidence import Peak
from tetraloc.locate.layout import HOPS
from tetraloc.track.parameters import Parameters


def weight_of(peak: Peak, is_strongest: bool, p: Parameters) -> float:
    """What a peak adds to the evidence for a talker. A weaker one may be a talker who is drowned out."""
    spread_deg = math.degrees(math.sqrt(peak.spread_rad.prod()))
    vague = min(max((spread_deg - p.sharp_deg) / (p.vague_deg - p.sharp_deg), 0), 1)
    log_odds = math.log((peak.speech + p.surest) / (1 + p.surest - peak.speech))
    most_against = p.vague_most_against + is_strongest * (1 - vague) * (p.sharp_most_against - p.vague_most_against)
    return max(log_odds - p.sharp_discount - vague * (p.vague_discount - p.sharp_discount), -most_against)


@dataclass
class _Source:
    direction: Vector
    evidence: float = 0.0
    age_s: float = 0.0  # since the evidence was last for nobody


class Births:
    """Adds up the loose peaks by direction. One that has been giving noise needs more to become a talker."""

    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters
        self._sources: list[_Source] = []

    def advance(self) -> None:
        for source in self._sources:
            source.evidence *= self._p.speech_memory if source.evidence > 0 else self._p.noise_memory
            source.age_s = source.age_s + HOP_S if source.evidence > 0 else 0.0
        self._sources = [source for source in self._sources if abs(source.evidence) > self._p.forgotten_below]

    def hear(self, direction: Vector, weight: float) -> float:
        """Returns all the evidence for a talker in that direction."""
        source = next((source for source in self._sources if self._is_towards(source, direction)), None)
        if source:
            source.direction, source.evidence = direction, max(source.evidence + weight, -self._p.most_against)
        elif weight > 0 or weight < -1:  # faint peaks come from everywhere, and are not worth keeping
            self._sources.append(source := _Source(direction, max(weight, -self._p.most_against)))
        return source.evidence if source else weight

    def age_s(self, direction: Vector) -> float:
        """For how long there has been evidence for a talker there. Older than a window, it was someone's echo."""
        ages_s = (source.age_s for source in self._sources if self._is_towards(source, direction))
        return min(next(ages_s, 0.0), HOPS * HOP_S)

    def forget(self, direction: Vector) -> None:
        """Evidence makes one talker only."""
        self._sources = [source for source in self._sources if not self._is_towards(source, direction)]

    def _is_towards(self, source: _Source, direction: Vector) -> bool:
        return apart_deg(direction, source.direction) < self._p.same_source_deg
