"""What a tracker answers. Positions are in the room's axes; angles and distance are seen from the array's centre."""

from dataclasses import dataclass

from tetraloc.locate.evidence import Place
from tetraloc.survey.loudspeakers import FoundLoudspeaker


@dataclass(frozen=True)
class Talker(Place):
    id: int
    spread_deg: tuple[float, float]  # the typical error of the bearing: sideways, and up or down
    speaking: bool
    zones: tuple[str, ...]
    seat: int | None = None
    turn_s: float = 0.0  # for which their present turn has lasted


@dataclass(frozen=True)
class Turn(Place):
    """One talker's spell of speech, and where they were at its end."""

    id: int
    start_s: float
    end_s: float
    zones: tuple[str, ...]
    seat: int | None = None


@dataclass(frozen=True)
class Latest(Place):
    """Whoever began to speak most recently."""

    id: int
    start_s: float
    zones: tuple[str, ...]  # that they are probably in, which takes less than switching a zone
    seat: int | None


@dataclass(frozen=True)
class Update:
    t: float  # seconds of audio so far
    talkers: tuple[Talker, ...]  # the dominant one first
    turns: tuple[Turn, ...]  # those that have just ended
    zones: dict[str, bool]
    latest: Latest | None = None  # the same object until there is news
    hidden: tuple[FoundLoudspeaker, ...] = ()  # the loudspeakers whose speech is being left out
