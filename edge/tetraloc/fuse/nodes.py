"""What the nodes of a room have said on the broker, and which of it can be used. The caller tells the time."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tetraloc.fuse.alignment import Alignment
from tetraloc.fuse.triangulation import Bearing
from tetraloc.geometry import rotation_matrix
from tetraloc.mqtt.connection import LONGEST_MESSAGE_BYTES

TOPICS = ("layout", "availability", "talkers")
ROOMS_AGREE_M = 0.25  # two people's tape measures
OUTSIDE_ROOM_M = 0.5
FRESH_S = 1.0  # a report is used for this long, and not at all if it comes this late
STEADY_S = 2.0  # lateness that holds this long, to within JITTER_S, is a clock that was set back
JITTER_S = 0.25
CLOCK_DRIFT = 1e-3
TOGETHER_S = 0.3  # two nodes' reports of one moment
COMPLAINT_S = 30.0  # how long a bad message is held against a node

Metres = Annotated[float, Field(ge=-200, le=200)]
Spread = Annotated[float, Field(ge=0, le=180)]
Size = tuple[float, float, float]


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Layout(_Message):
    room: tuple[Metres, Metres, Metres] | None
    position: tuple[Metres, Metres, Metres] | None


class _Talker(_Message):
    id: int
    x: Metres
    y: Metres
    z: Metres
    radius_m: Annotated[Metres, Field(ge=0)]
    spread_deg: tuple[Spread, Spread] = (3.0, 3.0)
    speaking: bool
    azimuth_deg: float = 0.0
    elevation_deg: float = 0.0
    distance_m: Metres | None = None
    seat: int | None = None
    turn_s: Annotated[float, Field(ge=0)] = 0.0

    def bearing(self, node: str, array_m: Size | None) -> Bearing:
        """The angles are seen from where the array now stands, so they follow a move before any `layout` does."""
        point_m, origin_m = np.array([self.x, self.y, self.z]), np.array(array_m or (0.0, 0.0, 0.0))
        if self.distance_m is not None:
            origin_m = point_m - self.distance_m * rotation_matrix(self.azimuth_deg, -self.elevation_deg, 0)[:, 0]
        return Bearing(
            node, self.id, origin_m, point_m, self.radius_m, self.spread_deg, self.speaking, self.seat, self.turn_s
        )


class _Talkers(_Message):
    time: datetime
    talkers: Annotated[list[_Talker], Field(max_length=4)]
    latency_ms: float = 0.0


class _Clock:
    """Tells a late message from a wrong clock: only a change in the gap between stamp and arrival is lateness."""

    def __init__(self) -> None:
        self._usual_s, self._heard_s = math.inf, 0.0
        self._late_s, self._late_since_s = math.inf, 0.0

    def is_late(self, stamp_s: float, now_s: float) -> bool:
        gap_s = now_s - stamp_s
        self._usual_s = min(gap_s, self._usual_s + CLOCK_DRIFT * (now_s - self._heard_s))
        self._heard_s = now_s
        if gap_s - self._usual_s <= FRESH_S:
            self._late_s = math.inf
        elif abs(gap_s - self._late_s) > JITTER_S:
            self._late_s, self._late_since_s = gap_s, now_s
        elif now_s - self._late_since_s >= STEADY_S:
            self._usual_s = gap_s
        return gap_s - self._usual_s > FRESH_S


@dataclass(eq=False)
class _Node:
    name: str
    clock: _Clock
    layout: _Layout | None = None
    online: bool = False
    bearings: tuple[Bearing, ...] = ()
    heard_s: float = -math.inf
    latency_s: float = 0.0
    complaint: str = ""
    complained_s: float = -math.inf
    alignment: Alignment = field(default_factory=Alignment)

    @property
    def is_typed(self) -> bool:
        return bool(self.layout and self.layout.position)


class Nodes:
    def __init__(self, names: Sequence[str], room_m: Size | None = None) -> None:
        """Without `room_m`, the room is the one that most nodes agree on; in a tie, that of the first named.

        The axes are those of the nodes that have a typed position, or if none has, those of the first named.
        """
        self._nodes = {name: _Node(name, _Clock()) for name in names}
        self._given_m, self._first = room_m, self._nodes[names[0]]
        self._any_typed = False
        self._aligning: deque[_Node] = deque()  # that have news

    @property
    def room_m(self) -> Size | None:
        return self._given_m or self._commonest_room_m

    def hear(self, name: str, topic: str, payload: bytes, now_s: float) -> None:
        """`topic` is one of TOPICS. Any payload is safe."""
        node = self._nodes[name]
        try:
            if len(payload) > LONGEST_MESSAGE_BYTES:
                self._complain(node, f"sends {topic} of over {LONGEST_MESSAGE_BYTES} bytes", now_s)
            elif topic == "availability":
                node.online = payload == b"online"
                node.bearings = node.bearings if node.online else ()
            elif topic == "layout":
                node.layout, node.bearings = _Layout.model_validate_json(payload) if payload else None, ()
                self.__dict__.pop("_commonest_room_m", None)  # worked out when next needed, not for each message
                self._note_axes()
            else:
                self._hear_talkers(node, _Talkers.model_validate_json(payload), now_s)
        except ValidationError:
            self._complain(node, f"sends {topic} that are not in tetraloc's form", now_s)

    def reports(self, now_s: float) -> list[tuple[Bearing, ...]]:
        """One for each node that is listening. Call it once a hop: it also aligns a node, if that is due."""
        if self._aligning:
            self._aligning.popleft().alignment.refit()
        return [node.bearings if now_s - node.heard_s <= FRESH_S else () for node in self._listening()]

    def latency_s(self, now_s: float) -> float:
        """The age of the newest audio in `reports`."""
        ages_s = [now_s - n.heard_s + n.latency_s for n in self._listening() if now_s - n.heard_s <= FRESH_S]
        return min(ages_s, default=0.0)

    def problems(self, now_s: float) -> dict[str, str | None]:
        """For each node, one line on what is wrong with it."""
        problems = {}
        for name, node in self._nodes.items():
            complaint = node.complaint if now_s - node.complained_s < COMPLAINT_S else None
            problem = self._refusal(node) or complaint
            problems[name] = f"{name} {problem}." if problem else None
        return problems

    def _listening(self) -> list[_Node]:
        return [node for node in self._nodes.values() if not self._refusal(node)]

    def _refusal(self, node: _Node) -> str | None:
        if not node.layout:
            return "is not on this broker. Check its name and [mqtt] settings, and that the ACL lets fuse read it"
        if self._given_m and not self._any_typed:
            return "is refused: fuse has a [room], and no node says where in it it stands. Give one [array] position"
        if node.layout.room and self.room_m and not _agree(node.layout.room, self.room_m):
            return (
                f"is refused: its room is {_words(node.layout.room)} and this one {_words(self.room_m)}. "
                "Give all nodes the same [room] size, measured from the same corner"
            )
        if not node.online:
            return "is offline"
        if not (self._has_the_axes(node) or node.alignment.is_found):
            return "is not aligned yet. Talk from several places, one at a time, or give it [array] position"
        return None

    def _has_the_axes(self, node: _Node) -> bool:
        return node.is_typed if self._any_typed else node is self._first

    def _note_axes(self) -> None:
        if (any_typed := any(node.is_typed for node in self._nodes.values())) != self._any_typed:
            for node in self._nodes.values():
                node.alignment, node.bearings = Alignment(), ()
        self._any_typed = any_typed

    def _aligned(self, node: _Node, bearings: tuple[Bearing, ...], now_s: float) -> tuple[Bearing, ...]:
        if own := _sole_speaker(bearings):
            fresh = (each for each in self._nodes.values() if now_s - each.heard_s <= TOGETHER_S)
            guide = next((each for each in fresh if self._has_the_axes(each) and not self._refusal(each)), None)
            if guide and (known := _sole_speaker(guide.bearings)):
                node.alignment.hear(known, own)
        if node.alignment.has_news and node not in self._aligning:
            self._aligning.append(node)
        return tuple(map(node.alignment.placed, bearings)) if node.alignment.is_found else ()

    @cached_property
    def _commonest_room_m(self) -> Size | None:
        rooms = [node.layout.room for node in self._nodes.values() if node.layout and node.layout.room]
        return max(dict.fromkeys(rooms), key=lambda room: sum(_agree(room, other) for other in rooms), default=None)

    def _hear_talkers(self, node: _Node, message: _Talkers, now_s: float) -> None:
        if not node.layout:
            return
        stamp_s = (message.time.replace(tzinfo=None) - datetime.min).total_seconds()
        if node.clock.is_late(stamp_s, now_s) or message.latency_ms > 1000 * FRESH_S:
            return self._complain(node, "sends its talkers late. Check its network and its load", now_s)
        if (room_m := node.layout.room) and not all(_within((t.x, t.y, t.z), room_m) for t in message.talkers):
            return self._complain(node, "reports talkers outside its room", now_s)
        bearings = tuple(talker.bearing(node.name, node.layout.position) for talker in message.talkers)
        node.bearings = bearings if self._has_the_axes(node) else self._aligned(node, bearings, now_s)
        node.heard_s, node.latency_s = now_s, max(message.latency_ms, 0) / 1000

    def _complain(self, node: _Node, complaint: str, now_s: float) -> None:
        node.complaint, node.complained_s = complaint, now_s


def _sole_speaker(bearings: Sequence[Bearing]) -> Bearing | None:
    speaking = [bearing for bearing in bearings if bearing.speaking]
    return speaking[0] if len(speaking) == 1 else None


def _agree(one: Size, other: Size) -> bool:
    return all(abs(a - b) <= ROOMS_AGREE_M for a, b in zip(one, other, strict=True))


def _within(point_m: Size, room_m: Size) -> bool:
    return all(-OUTSIDE_ROOM_M <= at <= side + OUTSIDE_ROOM_M for at, side in zip(point_m, room_m, strict=True))


def _words(room_m: Size) -> str:
    return " x ".join(f"{side:g}" for side in room_m) + " m"
