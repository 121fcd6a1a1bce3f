"""A room's best fit to some phrases, with as much search as it takes, and how sure each surface then is."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tetraloc.geometry.room import SURFACES
from tetraloc.survey.box import FLOOR, Box, best
from tetraloc.survey.refine import refine, sweep
from tetraloc.survey.search import rebuilt, search
from tetraloc.survey.tables import EchoTables

CONVINCING = 10.0  # in nats, for five surfaces. In simulated homes, no wrong scale or heading had that
TAPE_SLIP_M = 0.3  # a wall that is further from where it was typed is another surface, and not the axes' corner
UNDER_A_TABLE_M = 0.7  # few arrays stand lower
SEARCHED_PHRASES = 40  # a search tries hundreds of rooms. All the phrases then refine and judge the one that it finds
LEAST_WALLS = 2  # that must be sure before their heading counts

Doubts = tuple[float | None, ...]  # of each of SURFACES. None if the echoes are not sure of it


@dataclass(frozen=True, eq=False)
class Fit:
    box: Box
    doubts_m: Doubts
    is_convincing: bool = False

    @classmethod
    def of(cls, tables: EchoTables, box: Box, retries: int = 1) -> "Fit":
        """`box` has been refined. If a surface is now surely better elsewhere, that is done again."""
        sweeps = [sweep(tables, box, surface) for surface in range(len(SURFACES))]
        leads = sorted(each.lead for each in sweeps)
        if retries and leads[0] < -CONVINCING:
            return cls.of(tables, refine(tables, box), retries - 1)
        # An array that hangs face down also fits its room upside down, all but for a floor that is near and unheard.
        may_hang = box.distances_m[FLOOR] < UNDER_A_TABLE_M and sweeps[FLOOR].lead < CONVINCING
        return cls(box, tuple(each.doubt_m for each in sweeps), leads[1] > CONVINCING and not may_hang)

    @classmethod
    def unheard(cls, box: Box) -> "Fit":
        return cls(box, (None,) * len(SURFACES))

    @property
    def is_sure(self) -> NDArray[np.bool_]:
        return np.array([each is not None for each in self.doubts_m])

    def described_as(self, box: Box) -> "Fit":
        """`box` is one of those that are alike."""
        return Fit(box, tuple(self.doubts_m[index] for index in (box.normals @ self.box.normals.T).argmax(1)))

    def where_sure(self, tape: Box) -> "Fit":
        """The tape stands, except where the echoes are sure. A sure wall also tells of the one that faces it."""
        is_sure = self.is_sure
        slips_m = np.where(is_sure, self.box.distances_m - tape.distances_m, 0)
        facing_m = (slips_m * (np.abs(slips_m) < TAPE_SLIP_M)).reshape(3, 2)[:, ::-1]
        # The far wall's distance came from two measurements, and the near one's from one of them.
        distances_m = np.where(is_sure, self.box.distances_m, tape.distances_m - (facing_m * [0.5, 1]).ravel())
        rotation = self.box.rotation if is_sure[:FLOOR].sum() >= LEAST_WALLS else tape.rotation
        return replace(self, box=Box(rotation, distances_m.clip(0), self.box.anchor))


def fitted(tables: EchoTables, earlier: Fit | None, is_near: bool = False) -> Fit:
    """With the anchor of the `earlier` fit, and as near to its axes as may be. If it `is_near`, nothing else is sought.

    The surfaces that were sure are not sought at other distances, unless the fit proves to be better there.
    """
    box = refine(tables, earlier.box, np.flatnonzero(earlier.is_sure)) if earlier else search(tables)
    first = Fit.of(tables, box)
    if first.is_convincing or is_near:
        return first
    free, some = replace(first.box, anchor=None), tables.at_most(SEARCHED_PHRASES)
    found = rebuilt(some, best(tables, [free, search(some)])[0] if earlier else free)
    found = found if some is tables else refine(tables, found)
    found = found.nearest_to(earlier.box) if earlier and earlier.box.anchor else found
    (box,) = best(tables, [first.box, found])
    return first if box is first.box else Fit.of(tables, box)
