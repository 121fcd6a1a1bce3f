"""A learned room as users see it: in their axes for subscribers, and as the settings would hold it."""

from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.geometry import rotation_matrix, unit
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.vectors import angles_deg, rounded
from tetraloc.settings import Settings
from tetraloc.settings.tables import FACINGS
from tetraloc.survey.axes import carried
from tetraloc.survey.learned import Learned
from tetraloc.survey.progress import Progress

BY_THE_WALL = "Talk from near the far wall, which the echoes are not sure of yet."
FROM_A_NEW_SIDE = "Talk from this side of the array, where nobody has spoken yet."


def room_json(learned: Learned | None, progress: Progress | None = None) -> dict[str, Any]:
    """In the user's axes. What `progress` adds changes with every half second of speech."""
    more = progress_json(learned, progress) if progress else {}
    if not learned:
        return {"state": "learning", "notice": None, "position": None, "size": None, "surfaces": [], **more}
    pose, anchor = learned.poses[0], learned.box.anchor
    return {
        "state": learned.state,
        "notice": learned.notice,
        "position": rounded(pose.centre_m),
        "size": anchor and rounded(anchor.size_m),
        "surfaces": surfaces_json(learned, pose.rotation),
        **more,
    }


def progress_json(learned: Learned | None, progress: Progress) -> dict[str, Any]:
    """In the user's axes."""
    rotation, hint = learned.poses[0].rotation if learned else np.eye(3), None
    if asked := progress.hint(learned):
        spot_m, is_by_wall = asked
        hint = {
            "direction": rounded(unit(rotation @ spot_m * [1, 1, 0])),
            "point": rounded(learned.poses[0].of(spot_m)[:2]) if learned and is_by_wall else None,
            "text": BY_THE_WALL if is_by_wall else FROM_A_NEW_SIDE,
        }
    return {
        "progress": round(progress.share(learned), 2),
        "speech_s": round(progress.speech_s, 1),
        "sure_surfaces": learned.sure_surfaces if learned else 0,
        "places": [rounded(place) for place in progress.places @ rotation.T],
        "hint": hint,
    }


def surfaces_json(learned: Learned, rotation: Floats) -> list[dict[str, Any]]:
    """`rotation` takes the array's own axes to those of the normals, which point from the array to each surface."""
    return [
        {
            "kind": each.kind,
            "normal": rounded(rotation @ learned.box.rotation.T @ each.normal),
            "distance": round(each.offset_m, 3),
            "doubt": each.doubt_m,
        }
        for each in learned.room.reflectors
    ]


def as_settings(learned: Learned, settings: Settings) -> dict[str, Any]:
    """The changes, as `editing.save` takes them. The axes become the room's, and the zones stay where they are."""
    box, pose, array = learned.box, learned.poses[0], settings.geometry().array
    rotation, changes = box.rotation, dict[str, Any]()
    if np.linalg.det(rotation) < 0:  # only another channel order can say so
        mirrors = [(order, each) for order, each in array.symmetries.items() if np.linalg.det(each) < 0]
        if not mirrors:
            raise UserError("The echoes fit the mirror image of [array] microphones. Check the signs of its x or y.")
        order, mirror = max(mirrors, key=lambda pair: (rotation @ pair[1].T).trace())
        rotation, changes["audio"] = (
            rotation @ mirror.T,
            {"channels": [settings.channels[i] for i in np.argsort(order)]},
        )
    angles = angles_deg(rotation @ rotation_matrix(*settings.array.rotation))
    changes["array"] = {"position": rounded(box.centre_m), "rotation": rounded(np.array(angles), 1)}
    if settings.array.facing:
        facing = box.rotation @ FACINGS[settings.array.facing]
        changes["array"]["facing"] = max(FACINGS, key=lambda name: facing @ FACINGS[name])
    turn = box.rotation @ pose.rotation.T
    to_room = Pose(turn, box.centre_m - turn @ pose.centre_m)
    changes |= carried(settings, to_room, pose.centre_m)
    return changes | {"room": {"size": rounded(box.size_m), "memory": None}}
