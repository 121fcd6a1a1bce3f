"""The nodes' own seat numbers, as evidence for a fused seat. A node knows its seats by more than their places."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tetraloc.fuse.triangulation import Bearing

# In nats, for each node. One that cannot tell two seats apart agrees with both, so disagreeing counts for more.
AGREES, DISAGREES = 5.0, -7.0
KEPT, FORGOTTEN_BELOW = 0.8, 0.05  # of a seat's counts, at each turn


@dataclass(frozen=True, eq=False)
class NodeSeats:
    counts: Mapping[tuple[str, int], float]  # of turns, by node and its seat

    @classmethod
    def of(cls, bearings: Iterable[Bearing]) -> "NodeSeats":
        return cls({(bearing.node, bearing.seat): 1.0 for bearing in bearings if bearing.seat is not None})

    def evidence(self, seat: "NodeSeats") -> float:
        nats = 0.0
        for node, number in self.counts:
            if total := sum(count for (other, _), count in seat.counts.items() if other == node):
                nats += DISAGREES + (AGREES - DISAGREES) * seat.counts.get((node, number), 0.0) / total
        return nats

    def after(self, seat: "NodeSeats") -> "NodeSeats":
        counts = {key: KEPT * count for key, count in seat.counts.items() if count > FORGOTTEN_BELOW}
        return NodeSeats(counts | {key: count + counts.get(key, 0.0) for key, count in self.counts.items()})
