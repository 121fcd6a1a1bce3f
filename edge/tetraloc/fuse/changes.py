"""When a node hears its talker change. It is believed, although the others take a while to notice, or never do."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tetraloc.fuse.triangulation import Bearing

NEIGHBOUR_M = 0.4
PAUSE_S = 1.5  # after a longer one, the earlier turn has ended by itself


class Change(NamedTuple):
    old: Bearing
    new: Bearing


class Changes:
    def __init__(self) -> None:
        self._speakers: dict[str, tuple[Bearing, float]] = {}  # whom each node last heard alone, and when

    def find(self, t: float, reports: Sequence[Sequence[Bearing]]) -> Iterator[Change]:
        for report in reports:
            speaking = [bearing for bearing in report if bearing.speaking]
            if len(speaking) != 1:
                continue
            (new,) = speaking
            old, heard_s = self._speakers.get(new.node, (new, t))
            self._speakers[new.node] = new, t
            if old.id != new.id and t - heard_s < PAUSE_S and _are_apart(old, new):
                yield Change(old, new)


def _are_apart(old: Bearing, new: Bearing) -> bool:
    if old.seat and new.seat:
        return old.seat != new.seat
    return math.dist(old.point_m, new.point_m) > NEIGHBOUR_M
