"""Keeps zones, seats and loudspeakers where they are in the room, through a save that moves the axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import rotation_matrix
from tetraloc.geometry.array import SAME_PLACE_M
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.vectors import rounded
from tetraloc.settings import NamedLoudspeaker, NamedSeat, Settings, Zone
from tetraloc.settings.tables import PLACED_LISTS
from tetraloc.survey.learned import Learned

Placed = Zone | NamedSeat | NamedLoudspeaker
PLACE_KEYS = {"corners", "azimuth", "height", "position"}


def typed_geometry(settings: Settings) -> list[Any]:
    """All in the settings that what is learned depends on."""
    array = settings.array
    typed = [array.microphones_m.round(5).tolist(), array.position, array.rotation, settings.room.size]
    numbers = [None if each is None else np.array(each, float).tolist() for each in typed]
    return [numbers, array.facing, settings.channels]


def needs_memory(settings: Settings, learned: Learned | None) -> bool:
    """Whether the settings have places in axes that only the memory knows. A typed room can be found again."""
    has_places = any(getattr(settings, key) for key in PLACED_LISTS)
    return has_places and not settings.room.size and bool(learned and learned.moves)


def turn_between(before: Settings, after: Settings) -> Floats:
    """Takes a direction under one set of settings to what the same sound gives under the other."""
    old, new = before.geometry(), after.geometry()
    if set(before.channels) == set(after.channels):
        old_m = old.array.offsets_m[np.argsort(before.channels)]
        new_m = new.array.offsets_m[np.argsort(after.channels)]
        left, spans, right = np.linalg.svd(new_m.T @ old_m + np.outer(new.front, old.front))
        if spans[-1] > 1e-9 and np.abs(old_m @ (left @ right).T - new_m).max() < SAME_PLACE_M:
            return left @ right
    return rotation_matrix(*after.array.rotation) @ rotation_matrix(*before.array.rotation).T


def change_of_axes(before: Settings, after: Settings, learned: Learned | None) -> Pose:
    """From the axes in use to those that `after` gives by itself, for an array that stays where it is."""
    pose = _pose_in_use(before, learned)
    rotation = turn_between(before, after) @ pose.rotation.T
    return Pose(rotation, after.geometry().centre_m - rotation @ pose.centre_m)


def keeping_places(
    changes: Mapping[str, Any], before: Settings, after: Settings, learned: Learned | None
) -> dict[str, Any]:
    """`changes`, which make `after` of `before`, with new numbers for the places that they leave alone."""
    if not _moves_axes(before, after, learned):
        return dict(changes)
    change, array_m = change_of_axes(before, after, learned), _pose_in_use(before, learned).centre_m
    moved = {}
    for key in PLACED_LISTS:
        old = getattr(before, key)
        tables = changes.get(key, [_table(each, index) for index, each in enumerate(old)])
        new = [
            table | _moved(each, change, array_m) if _stays(each, old, table.get("was")) else table
            for table, each in zip(tables, _in_order_of(tables, getattr(after, key)), strict=True)
        ]
        if new != tables:
            moved[key] = new
    return {**changes, **moved}


def carried(settings: Settings, change: Pose, array_m: Floats) -> dict[str, Any]:
    """The changes that take every place into other axes. `array_m` is the array's centre in the old ones."""
    if np.allclose(change.rotation, np.eye(3)) and np.allclose(change.centre_m, 0):
        return {}
    return {
        key: [_table(each, index) | _moved(each, change, array_m) for index, each in enumerate(placed)]
        for key in PLACED_LISTS
        if (placed := getattr(settings, key))
    }


def _moves_axes(before: Settings, after: Settings, learned: Learned | None) -> bool:
    """Whoever gives a new position or rotation for an array that had a position says where it stands in those axes."""
    if typed_geometry(before) == typed_geometry(after):
        return False
    if not (before.array.position and after.array.position):
        return True
    is_restated = (before.array.position, before.array.rotation) != (after.array.position, after.array.rotation)
    return bool(learned and learned.moves) and not (is_restated or after.room.size)


def _pose_in_use(settings: Settings, learned: Learned | None) -> Pose:
    return learned.poses[0] if learned else Pose(np.eye(3), settings.geometry().centre_m)


def _in_order_of(tables: list[Any], placed: tuple[Placed, ...]) -> list[Placed]:
    """The file keeps its tables in their order, and new ones go last."""
    order = sorted(range(len(tables)), key=lambda index: np.inf if (was := tables[index].get("was")) is None else was)
    return [placed[order.index(index)] for index in range(len(tables))]


def _stays(placed: Placed, old: tuple[Placed, ...], was: int | None) -> bool:
    return was is not None and placed.model_dump(include=PLACE_KEYS) == old[was].model_dump(include=PLACE_KEYS)


def _table(placed: Placed, index: int) -> dict[str, Any]:
    return placed.model_dump(mode="json", exclude_unset=True) | {"was": index}


def _moved(placed: Placed, change: Pose, array_m: Floats) -> dict[str, Any]:
    if not isinstance(placed, Zone):
        return {"position": rounded(change.of(np.array(placed.position)))}
    moved: dict[str, Any] = {}
    if placed.corners:
        moved["corners"] = [rounded(change.of(np.array([*corner, array_m[2]]))[:2]) for corner in placed.corners]
    if placed.azimuth and (placed.azimuth[1] - placed.azimuth[0]) % 360:
        x, y, _ = change.rotation @ np.transpose([rotation_matrix(each, 0, 0)[:, 0] for each in placed.azimuth])
        bearings = rounded(np.degrees(np.arctan2(y, x)), 1)
        moved["azimuth"] = bearings if np.linalg.det(change.rotation[:2, :2]) > 0 else bearings[::-1]
    if placed.height:
        moved["height"] = sorted(rounded(change.of(np.array([[*array_m[:2], z] for z in placed.height]))[:, 2]))
    return moved
