"""A learned room as users see it: in their axes for subscribers, and as the settings would hold it."""

from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.errors import UserError
from tetraloc.geometry import rotation_matrix, unit
from tetraloc.geometry.installation import Pose
from tetraloc.geometry.vectors import angles_deg
from tetraloc.settings import Settings, Zone
from tetraloc.settings.tables import FACINGS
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
        "position": _rounded(pose.centre_m),
        "size": anchor and _rounded(anchor.size_m),
        "surfaces": surfaces_json(learned, pose.rotation),
        **more,
    }


def progress_json(learned: Learned | None, progress: Progress) -> dict[str, Any]:
    """In the user's axes."""
    rotation, hint = learned.poses[0].rotation if learned else np.eye(3), None
    if asked := progress.hint(learned):
        spot_m, is_by_wall = asked
        hint = {
            "direction": _rounded(unit(rotation @ spot_m * [1, 1, 0])),
            "point": _rounded(learned.poses[0].of(spot_m)[:2]) if learned and is_by_wall else None,
            "text": BY_THE_WALL if is_by_wall else FROM_A_NEW_SIDE,
        }
    return {
        "progress": round(progress.share(learned), 2),
        "speech_s": round(progress.speech_s, 1),
        "sure_surfaces": learned.sure_surfaces if learned else 0,
        "places": [_rounded(place) for place in progress.places @ rotation.T],
        "hint": hint,
    }


def surfaces_json(learned: Learned, rotation: Floats) -> list[dict[str, Any]]:
    """`rotation` takes the array's own axes to those of the normals, which point from the array to each surface."""
    return [
        {
            "kind": each.kind,
            "normal": _rounded(rotation @ learned.box.rotation.T @ each.normal),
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
    changes["array"] = {"position": _rounded(box.centre_m), "rotation": _rounded(np.array(angles), 1)}
    if settings.array.facing:
        facing = box.rotation @ FACINGS[settings.array.facing]
        changes["array"]["facing"] = max(FACINGS, key=lambda name: facing @ FACINGS[name])
    turn = box.rotation @ pose.rotation.T
    to_room = Pose(turn, box.centre_m - turn @ pose.centre_m)
    # A typed room's axes are the room's already, however well its array was measured.
    if settings.zones and not (np.allclose(turn, np.eye(3)) and np.allclose(to_room.centre_m, 0)):
        changes["zones"] = [_moved(zone, to_room, pose.centre_m) | {"was": i} for i, zone in enumerate(settings.zones)]
    return changes | {"room": {"size": _rounded(box.size_m)}}


def _moved(zone: Zone, to_room: Pose, array_m: Floats) -> dict[str, Any]:
    moved = zone.model_dump(mode="json", exclude_unset=True)
    if zone.corners:
        moved["corners"] = [_rounded(to_room.of(np.array([*corner, array_m[2]]))[:2]) for corner in zone.corners]
    if zone.azimuth and (zone.azimuth[1] - zone.azimuth[0]) % 360:
        x, y, _ = to_room.rotation @ np.transpose([rotation_matrix(each, 0, 0)[:, 0] for each in zone.azimuth])
        bearings = _rounded(np.degrees(np.arctan2(y, x)), 1)
        moved["azimuth"] = bearings if np.linalg.det(to_room.rotation[:2, :2]) > 0 else bearings[::-1]
    if zone.height:
        moved["height"] = sorted(_rounded(to_room.of(np.array([[*array_m[:2], z] for z in zone.height]))[:, 2]))
    return moved


def _rounded(values: Floats, digits: int = 3) -> list[float]:
    return (values.astype(float).round(digits) + 0.0).tolist()
