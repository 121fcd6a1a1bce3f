"""The seats and the loudspeakers of a room, which outlast any one stream."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry.installation import Pose
from tetraloc.settings import Settings
from tetraloc.survey.loudspeakers import Loudspeakers, Response
from tetraloc.survey.seats import Seats


@dataclass(frozen=True, eq=False)
class Places:
    seats: Seats = field(default_factory=Seats)
    loudspeakers: Loudspeakers = field(default_factory=Loudspeakers)

    @property
    def revision(self) -> tuple[object, ...]:
        """Differs after any change."""
        return self, self.seats.known, self.loudspeakers.revision

    def follow(self, settings: Settings, hides: bool | None = None) -> "Places":
        """Takes up the user's names and overrulings. `hides` takes the place of the settings' `hide_loudspeakers`."""
        self.seats.name(settings.seats)
        self.loudspeakers.set_rules(settings.loudspeakers, settings.room.hide_loudspeakers if hides is None else hides)
        return self

    def void(self) -> None:
        """For an array that has been moved. All stay where they are, and no longer sound as they did."""
        self.seats.marks = {}
        self.loudspeakers.void()

    def carried(self, change: Pose, turn: Floats | None) -> "Places":
        """In other axes. `turn` takes the array's own to their new ones, and is None if it now hears otherwise."""

        def moved(point_m: tuple[float, float, float]) -> tuple[float, float, float]:
            x, y, z = change.of(np.array(point_m)).tolist()
            return x, y, z

        def turned(responses: list[Response]) -> list[Response]:
            if turn is None:
                return []
            return [replace(each, directions=(each.directions @ turn.T).tolist()) for each in responses]

        seats = [replace(seat, point_m=moved(seat.point_m)) for seat in self.seats.known]
        loudspeakers = [
            replace(each, point_m=moved(each.point_m), responses=turned(each.responses))
            for each in self.loudspeakers.known
        ]
        carried = Loudspeakers(loudspeakers, self.loudspeakers.next_number)
        carried.now_s = self.loudspeakers.now_s
        return Places(Seats(seats, self.seats.next_number), carried)

    def json(self) -> dict[str, Any]:
        named, loudspeakers = self.seats.named, self.loudspeakers
        entries = {number: index for index, number in enumerate(named)}
        seats = [
            {"number": seat.number, "name": named[seat.number].name if seat.number in named else None}
            | _xyz(seat.point_m)
            | {"use_s": round(seat.use_s), "entry": entries.get(seat.number)}
            for seat in sorted(self.seats.known, key=lambda seat: seat.number)
        ]
        found = [asdict(each) | _xyz((each.x, each.y, each.z)) for each in loudspeakers.found]
        unheard = [
            {"number": None, "name": entry.name, **_xyz(entry.position), "hidden": False, "entry": index}
            for index, entry in enumerate(loudspeakers.entries)
            if all(each.entry != index for each in loudspeakers.found)
        ]
        return {"seats": seats, "loudspeakers": found + unheard}


def _xyz(point_m: tuple[float, float, float]) -> dict[str, float]:
    return {axis: round(at, 2) + 0.0 for axis, at in zip("xyz", point_m, strict=True)}
