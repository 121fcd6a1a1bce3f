"""One frozen model for each table of the settings file, and the rules that their values obey."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from tetraloc.acoustics import RATE_HZ, Floats
from tetraloc.geometry import Array, Geometry, Room, rotation_matrix, unit
from tetraloc.geometry.array import WIDEST_M
from tetraloc.geometry.floor_plan import FloorPlan
from tetraloc.geometry.installation import MOUTH_RANGE_M
from tetraloc.geometry.outline import Outline
from tetraloc.geometry.presets import PRESETS, Preset
from tetraloc.settings.values import (
    Bearing,
    Channel,
    Corner,
    Corners,
    File,
    Heights,
    Metres,
    Name,
    Point,
    Port,
    SampleFormat,
    Text,
    beside_settings,
    check_name,
    exactly,
    for_each_microphone,
    one_of,
    suggest,
)

NARROWEST_ARRAY_M = 0.025
CLOSEST_MICROPHONES_M = 0.01
STEEPEST_LINE = 0.5  # the sine of its slope
WALL_BEHIND_M = 0.5  # leaves no room for a talker behind a line
SHORTEST_SIDE_M, SHORTEST_WALL_M = 1.0, 0.01
MOST_NAMED_SEATS, MOST_NAMED_LOUDSPEAKERS = 32, 16
PLACED_LISTS = ("zones", "seats", "loudspeakers")  # the lists of tables, each of which has a place in the user's axes
FACINGS = {"up": (0, 0, 1), "down": (0, 0, -1), "+x": (1, 0, 0), "-x": (-1, 0, 0), "+y": (0, 1, 0), "-y": (0, -1, 0)}


class KeyProblem(ValueError):
    """Raised by a rule on a whole table, to blame one key in it."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise KeyProblem(key, f"is not a setting here. {cls._where(key)}")
        return table

    @classmethod
    def _where(cls, key: str) -> str:
        if key in Settings.model_fields and key not in PLACED_LISTS:
            return "It belongs at the top of the file, before any [table]."
        tables: dict[str, type[Table]] = {
            "array": ArrayTable,
            "room": RoomTable,
            "audio": Audio,
            "mqtt": Mqtt,
            "web": Web,
        }
        homes = [name for name, table in tables.items() if key in table.model_fields]
        return f"It belongs under [{'] or ['.join(homes)}]." if homes else suggest(key, cls.model_fields)


class ArrayTable(Table):
    preset: Annotated[str, one_of(PRESETS)] | None = None
    microphones: Annotated[tuple[Point, ...], for_each_microphone("[x, y, z] in metres")] | None = None
    position: Point | None = None
    rotation: Annotated[tuple[float, float, float], exactly(3, "[yaw, pitch, roll] in degrees")] = (0, 0, 0)
    facing: Annotated[str, one_of(FACINGS)] | None = None

    @property
    def layout(self) -> Preset:
        return Preset(np.array(self.microphones)) if self.microphones else PRESETS[self.preset or "tetrahedron"]

    @property
    def microphones_m(self) -> Floats:
        """(count, 3) in the array's own axes."""
        return self.layout.microphones_m

    @field_validator("microphones")
    @classmethod
    def _can_hear_direction(cls, microphones: tuple[Point, ...] | None) -> tuple[Point, ...] | None:
        if microphones is None:
            return None
        array = Array(np.array(microphones))
        spacings_m = array.spacings_m[np.triu_indices(array.count, 1)]
        if not NARROWEST_ARRAY_M <= spacings_m.max() <= WIDEST_M + 1e-6:
            raise ValueError(
                f"are up to {spacings_m.max():.3g} m apart, and the model needs {NARROWEST_ARRAY_M} to "
                f"{WIDEST_M} m. Give metres, not centimetres"
            )
        if spacings_m.min() < CLOSEST_MICROPHONES_M:
            raise ValueError("two are in the same place. Give each microphone its own position")
        if np.linalg.norm(array.microphones_m.mean(0)) > WIDEST_M:
            raise ValueError("are measured from the array's centre. Its place in the room goes in [array] position")
        return microphones

    @model_validator(mode="after")
    def _is_one_array(self) -> Self:
        if self.preset and self.microphones:
            raise KeyProblem("microphones", "cannot be given with a preset. Remove one of the two")
        return self


class RoomTable(Table):
    size: Point | None = None  # with `corners`, that of the box round them
    corners: Corners | None = None
    height: Annotated[Metres, Field(ge=SHORTEST_SIDE_M)] | None = None
    mouth_height: Heights = MOUTH_RANGE_M
    learn: bool = True
    hide_loudspeakers: bool = True
    memory: Text | None = None  # the id of the memory that alone knows where the axes lie, after a move

    @field_validator("mouth_height")
    @classmethod
    def _rises(cls, heights: tuple[float, float]) -> tuple[float, float]:
        if not 0 <= heights[0] < heights[1]:
            raise ValueError("must be [low, high] above the floor, with low under high")
        return heights

    def shape(self) -> Room | None:
        if self.corners and self.height:
            return FloorPlan.of(self.corners, self.height)
        return Room.box(self.size) if self.size else None

    @field_validator("corners")
    @classmethod
    def _enclose_a_room(cls, corners: tuple[Corner, ...] | None) -> tuple[Corner, ...] | None:
        if corners is None:
            return None
        corners = corners[:-1] if corners[0] == corners[-1] else corners  # as drawing programs close a shape
        outline = Outline.of(corners)
        if outline.lengths_m.min() < SHORTEST_WALL_M:
            raise ValueError("has one corner twice in a row. Give each once, in order around the room")
        if outline.area_m2 < SHORTEST_SIDE_M**2 or outline.crosses_itself:
            raise ValueError("make walls that cross or enclose too little. Give metres, in order around the room")
        if np.min(corners) < 0:
            raise ValueError("must not be negative. Measure from the lowest x and y of the room")
        return corners

    @model_validator(mode="after")
    def _is_one_room(self) -> Self:
        if bool(self.corners) != bool(self.height):
            raise KeyProblem("height", "goes with corners: give both of them, or size alone")
        if self.corners:
            size = (*np.max(self.corners, 0).tolist(), self.height)
            if self.size not in (None, size):
                raise KeyProblem("size", "cannot be given with corners. Remove one of the two")
            object.__setattr__(self, "size", size)
        return self

    @field_validator("size")
    @classmethod
    def _holds_a_person(cls, size: Point | None) -> Point | None:
        if size and min(size) < SHORTEST_SIDE_M:
            raise ValueError(f"each side must be at least {SHORTEST_SIDE_M:g} m")
        return size


class Audio(Table):
    device: Text | Literal[""] = "default"  # "" until the user has chosen one
    channels: Annotated[tuple[Channel, ...], for_each_microphone("channel numbers, counted from 0")] | None = None
    invert: tuple[Channel, ...] = ()
    rate: Annotated[int, Field(ge=RATE_HZ, le=192000)] | None = None
    format: Annotated[SampleFormat, BeforeValidator(lambda name: str(name).upper())] | None = None
    period: Annotated[int, Field(ge=32, le=16384)] | None = None

    @field_validator("channels")
    @classmethod
    def _are_distinct(cls, channels: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if channels and len(set(channels)) < len(channels):
            raise ValueError("must be different channels")
        return channels


class Mqtt(Table):
    host: Text = "localhost"
    port: Annotated[Port, Field(ge=1)] | None = None
    username: Text | None = None
    password_file: File | None = None
    tls: bool = False
    ca_file: File | None = None
    prefix: str = "tetraloc"
    discovery: bool = True

    @property
    def tcp_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)

    @field_validator("host")
    @classmethod
    def _is_bare(cls, host: str) -> str:
        if "/" in host or "@" in host or " " in host or host.count(":") == 1:
            raise ValueError('must be only a name or an address, such as "broker.local". The port has its own key')
        return host.encode("idna").decode()

    @field_validator("prefix")
    @classmethod
    def _is_a_topic(cls, prefix: str) -> str:
        return "/".join(map(check_name, prefix.rstrip("/").split("/")))

    @model_validator(mode="after")
    def _ignores_nothing(self) -> Self:
        if self.password_file and not self.username:
            raise KeyProblem("username", "is needed with a password")
        if self.ca_file and not self.tls:
            raise KeyProblem("tls", "must be true with a ca_file, or the connection is not encrypted")
        return self


class Web(Table):
    host: Text = "127.0.0.1"
    port: Annotated[Port, Field(ge=0)] = 8750
    password_file: File | None = None
    enabled: bool = True


class Zone(Table):
    name: Name
    corners: Annotated[tuple[Corner, ...], Field(max_length=64)] | None = None
    azimuth: Annotated[tuple[Bearing, Bearing], exactly(2, "[from, to] in degrees")] | None = None
    height: Heights | None = None
    ignore: bool | Literal["loudspeakers"] = False
    hold_s: Annotated[float, Field(ge=0, le=86400)] = 15.0  # what presence sensors use

    @field_validator("ignore", mode="wrap")
    @classmethod
    def _names_what_to_ignore(cls, ignore: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(ignore.lower() if isinstance(ignore, str) else ignore)
        except ValidationError:
            raise ValueError('must be true, false or "loudspeakers"') from None

    @model_validator(mode="after")
    def _encloses_something(self) -> Self:
        if (self.corners is None) == (self.azimuth is None):
            raise KeyProblem("corners", "a zone needs either corners or azimuth, and not both")
        if self.corners is not None and (len(self.corners) < 3 or _area_m2(np.array(self.corners)) < 1e-4):
            raise KeyProblem("corners", "enclose nothing. Give three or more, in order around the zone")
        if self.azimuth and self.azimuth[0] == self.azimuth[1]:
            raise KeyProblem("azimuth", "is empty. Give two different bearings")
        if self.height and self.height[0] >= self.height[1]:
            raise KeyProblem("height", "must be [low, high], with low under high")
        return self


def _area_m2(corners_m: Floats) -> float:
    x, y = corners_m.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def _check_line(geometry: Geometry) -> None:
    if abs(geometry.array.axes[0, 2]) > STEEPEST_LINE:
        raise KeyProblem("array.rotation", "leaves the line of microphones upright, so it hears no bearing. Level it")
    room, level = geometry.surroundings, unit(geometry.front * [1, 1, 0])
    if geometry.facing is None and (room is None or room.contains(-WALL_BEHIND_M * level)):
        raise KeyProblem(
            "array.facing",
            "is needed for a line of microphones with no wall behind it, because it hears its two sides alike. "
            'Name the side that people are on, such as "+x"',
        )
    if geometry.facing is not None and level @ geometry.facing < 0.5:
        raise KeyProblem("array.facing", "must be level, and across the line of microphones. Name one of its two sides")


class NamedSeat(Table):
    number: Annotated[int, Field(ge=1, le=10**9)]
    name: Name
    position: Point


class NamedLoudspeaker(Table):
    position: Point
    name: Name | None = None
    hide: bool = True


class Settings(Table):
    name: Name = "room"
    model: Text | None = None
    array: ArrayTable = Field(default_factory=ArrayTable)
    room: RoomTable = Field(default_factory=RoomTable)
    audio: Audio = Field(default_factory=Audio)
    mqtt: Mqtt = Field(default_factory=Mqtt)
    web: Web = Field(default_factory=Web)
    zones: Annotated[tuple[Zone, ...], Field(max_length=64)] = ()
    seats: Annotated[tuple[NamedSeat, ...], Field(max_length=MOST_NAMED_SEATS)] = ()
    loudspeakers: Annotated[tuple[NamedLoudspeaker, ...], Field(max_length=MOST_NAMED_LOUDSPEAKERS)] = ()

    @property
    def topic(self) -> str:
        return f"{self.mqtt.prefix}/{self.name}"

    @property
    def channels(self) -> tuple[int, ...]:
        """The card's channel for each microphone."""
        return self.audio.channels or self.array.layout.channels

    def geometry(self) -> Geometry:
        array = self.array
        return Geometry(
            array=Array(array.microphones_m).turned(rotation_matrix(*array.rotation)),
            centre_m=np.array(array.position or (0, 0, 0), float),
            room=self.room.shape(),
            facing=np.array(FACINGS[array.facing], float) if array.facing else None,
            mouth_height_m=self.room.mouth_height,
        )

    @field_validator("model")
    @classmethod
    def _is_a_name_or_a_file(cls, model: str | None, info: ValidationInfo) -> str | None:
        return str(beside_settings(Path(model), info)) if model and set(model) & set("./") else model

    @model_validator(mode="after")
    def _array_is_in_its_room(self) -> Self:
        position, size = self.array.position, self.room.size
        if size and not position:
            raise KeyProblem("array.position", "is needed with [room] size: say where the array stands")
        if size and position and not all(0 <= at <= side for at, side in zip(position, size, strict=True)):
            raise KeyProblem(
                "array.position",
                f"{list(position)} is outside the {' x '.join(f'{side:g}' for side in size)} m room. "
                "Measure in metres from a floor corner",
            )
        geometry = self.geometry()
        if self.room.corners and geometry.room and geometry.room.clearances_m(geometry.centre_m)[0] < SHORTEST_WALL_M:
            raise KeyProblem("array.position", "is not within the corners. Give a place 1 cm or more from any wall")
        if len(self.channels) != geometry.array.count:
            raise KeyProblem("audio.channels", f"must name one for each of the {geometry.array.count} microphones")
        if geometry.array.is_line:
            _check_line(geometry)
        if geometry.facing is not None and geometry.front.any() and geometry.front @ geometry.facing < 0.1:
            raise KeyProblem("array.facing", "runs along the array's plane. Name one of its two sides")
        if not set(self.audio.invert) <= set(self.channels):
            raise KeyProblem("audio.invert", f"must be among the channels in use, {list(self.channels)}")
        return self

    @model_validator(mode="after")
    def _seats_differ(self) -> Self:
        for index, seat in enumerate(self.seats):
            for key in ("number", "name"):
                if (value := getattr(seat, key)) in (getattr(earlier, key) for earlier in self.seats[:index]):
                    raise KeyProblem(f"seats.{index}.{key}", f"{value!r} is used twice. Give each seat its own {key}")
        return self

    @model_validator(mode="after")
    def _zones_can_switch(self) -> Self:
        for index, zone in enumerate(self.zones):
            if zone.name in (earlier.name for earlier in self.zones[:index]):
                raise KeyProblem(f"zones.{index}.name", f"{zone.name!r} is used twice. Give each zone its own name")
            if zone.corners and self.room.size:
                low_m, high_m = np.min(zone.corners, 0), np.max(zone.corners, 0)
                if (high_m <= 0).any() or (low_m >= self.room.size[:2]).any():
                    raise KeyProblem(f"zones.{index}.corners", "lie outside the room. Measure from its floor corner")
        return self
