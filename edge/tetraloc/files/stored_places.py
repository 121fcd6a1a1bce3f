"""Seats and loudspeakers, as the memory file holds them. Nothing in it says who spoke, or when."""

import base64
from typing import Annotated

import numpy as np
from pydantic import Field

from tetraloc.acoustics import Floats
from tetraloc.files.stored_room import Part
from tetraloc.survey.fingerprint import BANDS, BINS, Fingerprint
from tetraloc.survey.loudspeakers import CREDIT, Loudspeaker, Loudspeakers, Response
from tetraloc.survey.places import Places
from tetraloc.survey.seats import Seat, Seats
from tetraloc.survey.spectrum import PAIRS

_Triple = tuple[float, float, float]
_Positive = Annotated[float, Field(gt=0)]
_NUMBERS = "<f2"


class _Seat(Part):
    number: int
    point_m: _Triple
    doubt_m: tuple[_Positive, _Positive, _Positive]
    use_s: float


class _Response(Part):
    directions: list[_Triple]
    agreement: _Positive
    fine: str  # these three are arrays, in base 64
    coarse: str
    weights: str

    @classmethod
    def of(cls, response: Response) -> "_Response":
        own, directions = response.warmed, [(x, y, z) for x, y, z in response.directions]
        arrays = {name: _encoded(getattr(own, name)) for name in ("fine", "coarse", "weights")}
        return cls(directions=directions, agreement=own.agreement, **arrays)

    def response(self) -> Response:
        fine, coarse = _decoded(self.fine).reshape(BINS, 2 * PAIRS), _decoded(self.coarse).reshape(BANDS, 2 * PAIRS)
        fingerprint = Fingerprint(fine, coarse, _decoded(self.weights).reshape(BINS), self.agreement)
        return Response(fingerprint, [*self.directions], is_proven=True, credit=CREDIT)


class _Loudspeaker(Part):
    number: int
    point_m: _Triple
    radius_m: float
    responses: list[_Response]

    @classmethod
    def of(cls, own: Loudspeaker) -> "_Loudspeaker":
        responses = [_Response.of(response) for response in own.responses if response.is_proven]
        return cls(number=own.number, point_m=own.point_m, radius_m=own.radius_m, responses=responses)


class StoredPlaces(Part):
    seats: list[_Seat]
    next_seat: int
    loudspeakers: list[_Loudspeaker]
    next_loudspeaker: int

    @classmethod
    def of(cls, places: Places) -> "StoredPlaces":
        loudspeakers = [_Loudspeaker.of(each) for each in places.loudspeakers.known if each.is_proven]
        return cls(
            seats=[_Seat(**vars(seat)) for seat in places.seats.known],
            next_seat=places.seats.next_number,
            loudspeakers=loudspeakers,
            next_loudspeaker=places.loudspeakers.next_number,
        )

    def places(self) -> Places:
        loudspeakers = [
            Loudspeaker(each.number, each.point_m, each.radius_m, [one.response() for one in each.responses])
            for each in self.loudspeakers
        ]
        seats = [Seat(**seat.model_dump()) for seat in self.seats]
        return Places(Seats(seats, self.next_seat), Loudspeakers(loudspeakers, self.next_loudspeaker))


def _encoded(values: Floats) -> str:
    return base64.b64encode(values.astype(_NUMBERS).tobytes()).decode()


def _decoded(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), _NUMBERS).astype(np.float32)
