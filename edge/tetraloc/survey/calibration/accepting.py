"""A surveyed room as an offer to the user: how it differs from the settings, and the rooms that sound the same."""

from dataclasses import replace
from typing import Any

from tetraloc.geometry import rotation_matrix
from tetraloc.geometry.vectors import turn_deg
from tetraloc.settings import Settings
from tetraloc.survey.box import CEILING, FLOOR
from tetraloc.survey.learned import Learned
from tetraloc.survey.review import UNDER_CEILING_M

# A careful tape and the echoes agree to within these.
SAME_M = 0.15
SAME_DEG = 8.0
TABLE_M = 0.75


def mirrored(learned: Learned) -> Learned:
    """With x reversed. The echoes fit both alike, so only someone who knows their left can choose."""
    box = learned.box
    return replace(
        learned,
        box=replace(box, rotation=box.rotation * [[-1], [1], [1]], distances_m=box.distances_m[[1, 0, 2, 3, 4, 5]]),
    )


def may_be_upside_down(learned: Learned, settings: Settings) -> bool:
    """To a flat array, the table that it lies on sounds like a ceiling that it hangs from."""
    box = learned.box
    return not box.anchor and settings.geometry().array.is_flat and bool(box.distances_m[CEILING] <= UNDER_CEILING_M)


def stood_up(learned: Learned) -> Learned:
    """Rolled over onto a table, under which it has heard no floor."""
    box = learned.box
    distances_m = box.distances_m[[0, 1, 3, 2, CEILING, FLOOR]]
    distances_m[FLOOR] = TABLE_M
    return replace(learned, box=replace(box, rotation=box.rotation * [[1], [-1], [-1]], distances_m=distances_m))


def disagreements(found: dict[str, Any], typed: Settings) -> list[str]:
    """In sentences. `found` is what `as_settings` gives."""
    if not (typed.room.size and typed.array.position):
        return []
    names = ("the length", "the width", "the ceiling", "the array's x", "the array's y", "the array's height")
    heard_m, typed_m = [*found["room"]["size"], *found["array"]["position"]], [*typed.room.size, *typed.array.position]
    said = [
        f"They make {name} {heard:.2f} m, not {told:.2f} m."
        for name, heard, told in zip(names, heard_m, typed_m, strict=True)
        if abs(heard - told) > SAME_M
    ]
    turns = [rotation_matrix(*angles) for angles in (found["array"]["rotation"], typed.array.rotation)]
    if "audio" in found:
        said.append("They fit the mirror image: either x and y are the wrong way round, or the channels are.")
    elif (turned_deg := turn_deg(*turns)) > SAME_DEG:
        said.append(f"They have the array turned by {turned_deg:.0f}°.")
    return said
