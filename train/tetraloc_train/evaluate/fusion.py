"""Several nodes' updates through `tetraloc fuse`, by the messages that they would publish."""

from collections.abc import Sequence

import numpy as np

from tetraloc.acoustics import HOP_S
from tetraloc.fuse.association import Fuser
from tetraloc.fuse.nodes import Nodes
from tetraloc.geometry import Geometry
from tetraloc.mqtt.payloads import encode, talkers_json
from tetraloc.settings import Zone
from tetraloc.track.updates import Update


def fused(
    told: Sequence[Geometry | None], nodes: Sequence[Sequence[Update]], zones: Sequence[Zone] = ()
) -> list[Update]:
    """`told` has each node's typed room and position, or None. Angles are seen from the first."""
    heard = Nodes(names := [str(index) for index in range(len(nodes))])
    for name, geometry in zip(names, told, strict=True):
        room_m = geometry.room.size_m.tolist() if geometry and geometry.room else None
        layout = {"room": room_m, "position": geometry and geometry.centre_m.tolist()}
        heard.hear(name, "layout", encode(layout).encode(), 0.0)
        heard.hear(name, "availability", b"online", 0.0)
    first = told[0]
    fuser = Fuser(zones, first.centre_m if first else np.zeros(3), first.room.size_m if first and first.room else None)
    result = []
    for hops, updates in enumerate(zip(*nodes, strict=True), 1):
        for name, update in zip(names, updates, strict=True):
            heard.hear(name, "talkers", encode(talkers_json(update, hops * HOP_S, 0.0)).encode(), hops * HOP_S)
        result.append(fuser.update(hops * HOP_S, heard.reports(hops * HOP_S)))
    return result
