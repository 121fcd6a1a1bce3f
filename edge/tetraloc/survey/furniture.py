"""Strong reflectors that stand in a fitted room: the table under the array, and upright panels such as a wardrobe."""

from collections.abc import Iterator

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry.room import NORMALS, Reflector
from tetraloc.survey.box import BOUNCES, CEILING, FAR_M, FLOOR, WORTH, Box, by_phrase, mouths_in
from tetraloc.survey.planes import HEADINGS_DEG, TURNING_MOUTHS, WALLS_M, mirrors_in, upright_plane
from tetraloc.survey.refine import LOWEST_ARRAY_M, Sweep, sweep
from tetraloc.survey.tables import LUCK, EchoTables

TABLES_M = np.arange(0.06, 0.9, 0.01)  # below the array. Any nearer, a table's echoes merge with what it mirrors
LOWEST_TABLE_M, USUAL_TABLE_M, TABLES_VARY_M = 0.3, 0.74, 0.2
FLOOR_NATS = 1.0  # for each phrase. Simulated tables gave 1.3 to 6, and arrays under ceilings at most 0.8
LOWEST_CEILING_M = 2.15  # that an array is taken to hang under
TABLE_NATS, PANEL_NATS = 8.0, 12.0  # without the place that says most. No simulated room gave so much with neither
SAME_PLANE_M, SAME_PLANE_DEG = 0.3, 15.0
MOST_PANELS = 2


def furniture_in(tables: EchoTables, box: Box) -> tuple[Reflector, ...]:
    """From the array's centre, in the room's axes. It spoils the tables for any further fit."""
    mouths_m, shares = mouths_in(tables, box, TURNING_MOUTHS)
    table = _table(tables, box, mouths_m, shares)
    # Or a wall's echoes, from a few places, pass for a panel at a slant to it.
    likeliest_m = np.take_along_axis(mouths_m, shares.argmax(1)[:, None, None], 1)
    tables.erase(box.mirrors(BOUNCES < 3), likeliest_m)
    return tuple(filter(None, [table, *_panels(tables, box, likeliest_m)]))


def on_a_table(tables: EchoTables, box: Box) -> Box | None:
    """A table, with the ceiling over it, sounds like a low room upside down. The upright room, if that is likelier.

    A box cannot hear a table's echoes, so the two are compared without those, by the floor's and the mouths' heights.
    """
    ceiling_m, table_m = box.distances_m[FLOOR:]
    if box.rotation[2, 2] > -0.7 or table_m > LOWEST_ARRAY_M:
        return None
    walls_m = box.distances_m[[0, 1, 3, 2]]
    upright = Box(box.turned(0, 0, 180).rotation, np.r_[walls_m, table_m + USUAL_TABLE_M, ceiling_m])
    floors = sweep(tables, upright, FLOOR)
    is_usual = np.abs(floors.distances_m - table_m - USUAL_TABLE_M) < TABLES_VARY_M
    upright = upright.with_surfaces(FLOOR, floors.distances_m[np.where(is_usual, floors.total, -np.inf).argmax()])
    gain = (by_phrase(tables, upright) - by_phrase(tables, box.with_surfaces(CEILING, FAR_M))) @ tables.weights
    return upright if gain > FLOOR_NATS * tables.weights.sum() or box.size_m[2] < LOWEST_CEILING_M else None


def _table(tables: EchoTables, box: Box, mouths_m: Floats, shares: Floats) -> Reflector | None:
    """By what comes down from the ceiling, which is steep enough to meet a small top, and by the direct sound."""
    below_m = TABLES_M[box.distances_m[FLOOR] - LOWEST_TABLE_M > TABLES_M]
    if not len(below_m):
        return None
    up = box.rotation[2]
    once = mirrors_in(-up, below_m)
    twice = once @ mirrors_in(up, box.distances_m[[CEILING]])
    direct, steep = np.split(tables.heard(np.concatenate([once, twice])[:, :3], mouths_m), 2)
    odds = np.exp(steep + WORTH[2] * direct - LUCK * (1 + WORTH[2] ** 2))
    odds[mouths_m @ up < -below_m[:, None, None]] = 1
    phrases = np.log(np.einsum("dpn,pn->dp", odds, shares))
    tops = Sweep(tables, below_m, phrases)
    return _if_sure("table", NORMALS[FLOOR], tops, TABLE_NATS) if tops.best_m > below_m[0] else None


def _panels(tables: EchoTables, box: Box, mouths_m: Floats) -> Iterator[Reflector]:
    """For one mouth of each phrase."""
    shares = np.ones(mouths_m.shape[:2])
    normals = np.stack([np.cos(np.radians(HEADINGS_DEG)), np.sin(np.radians(HEADINGS_DEG)), 0 * HEADINGS_DEG], 1)
    # People may sit behind a panel, and then it says nothing.
    phrases = np.array([upright_plane(tables, box, each @ box.rotation, mouths_m, shares, 1) for each in normals])
    leads = tables.without_best_place(phrases)
    leads[~box.room.contains(normals[:, None] * WALLS_M[:, None])] = -np.inf
    known = list(box.room.reflectors[:FLOOR])
    for _ in range(MOST_PANELS):
        for each in known:
            is_parallel = normals @ each.normal > np.cos(np.radians(SAME_PLANE_DEG))
            leads[np.ix_(is_parallel, np.abs(WALLS_M - each.offset_m) < SAME_PLANE_M)] = -np.inf
        heading, distance = np.unravel_index(leads.argmax(), leads.shape)
        near = np.isfinite(leads[heading]) & (np.abs(WALLS_M - WALLS_M[distance]) < SAME_PLANE_M)
        if not near.any():
            return
        distances = Sweep(tables, WALLS_M[near], phrases[heading, near])
        if not (panel := _if_sure("panel", normals[heading], distances, PANEL_NATS)):
            return
        known.append(panel)
        yield panel


def _if_sure(kind: str, normal: Floats, swept: Sweep, least_nats: float) -> Reflector | None:
    swept = swept.from_best()
    if swept.doubt_m is None or swept.tables.without_best_place(swept.phrases[0]) <= least_nats:
        return None
    return Reflector(kind, normal, float(swept.distances_m[0]), swept.doubt_m)
