"""A learned room, as the memory file holds it. A mere suspicion of a move is not kept."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tetraloc.geometry.installation import Pose
from tetraloc.geometry.room import Reflector
from tetraloc.survey.box import FAR_M, Box
from tetraloc.survey.learned import Learned


def _is_rigid(rows: tuple) -> tuple:
    if not np.allclose(np.array(rows) @ np.transpose(rows), np.eye(3), atol=1e-3):
        raise ValueError("is no rotation")
    return rows


_Row = tuple[float, float, float]
_Rotation = Annotated[tuple[_Row, _Row, _Row], AfterValidator(_is_rigid)]
_Distance = Annotated[float, Field(ge=0, lt=FAR_M)]


class Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Box(Part):
    rotation: _Rotation
    distances_m: Annotated[list[_Distance], Field(min_length=6, max_length=6)]


class _Pose(Part):
    rotation: _Rotation
    centre_m: _Row


class _Furniture(Part):
    kind: Literal["table", "panel"]
    normal: _Row
    offset_m: _Distance
    doubt_m: _Distance


class StoredRoom(Part):
    box: _Box
    anchor: _Box | None
    doubts_m: Annotated[list[_Distance | None], Field(min_length=6, max_length=6)]
    poses: Annotated[list[_Pose], Field(min_length=1, max_length=2)]
    windows: int
    moves: list[str]
    furniture: list[_Furniture]

    @classmethod
    def of(cls, learned: Learned) -> "StoredRoom":
        def stored(box: Box) -> _Box:
            return _Box(rotation=box.rotation.tolist(), distances_m=box.distances_m.tolist())

        return cls(
            box=stored(learned.box),
            anchor=stored(learned.box.anchor) if learned.box.anchor else None,
            doubts_m=list(learned.doubts_m),
            poses=[_Pose(rotation=pose.rotation.tolist(), centre_m=pose.centre_m.tolist()) for pose in learned.poses],
            windows=learned.windows,
            moves=list(learned.moves),
            furniture=[_Furniture(**vars(each) | {"normal": each.normal.tolist()}) for each in learned.furniture],
        )

    def learned(self) -> Learned:
        anchor = Box(np.array(self.anchor.rotation), np.array(self.anchor.distances_m)) if self.anchor else None
        box = Box(np.array(self.box.rotation), np.array(self.box.distances_m), anchor)
        poses = tuple(Pose(np.array(pose.rotation), np.array(pose.centre_m)) for pose in self.poses)
        furniture = tuple(Reflector(f.kind, np.array(f.normal), f.offset_m, f.doubt_m) for f in self.furniture)
        return Learned(box, tuple(self.doubts_m), poses, self.windows, tuple(self.moves), furniture)
