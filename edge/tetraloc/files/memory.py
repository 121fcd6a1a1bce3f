"""The file beside the settings that holds what a node has learned: its room, seats and loudspeakers, and no audio."""

import json
import secrets
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from tetraloc import atomic_files
from tetraloc.errors import UserError
from tetraloc.files.stored_places import StoredPlaces
from tetraloc.files.stored_room import Part, StoredRoom
from tetraloc.settings import Settings
from tetraloc.survey.axes import typed_geometry
from tetraloc.survey.learned import Learned
from tetraloc.survey.places import Places

FORMAT = 1
LONGEST_BYTES = 2**21


@dataclass(frozen=True, eq=False)
class Memory:
    learned: Learned | None = None
    places: Places = field(default_factory=Places)
    id: str = field(default_factory=lambda: secrets.token_hex(4))  # by which the settings can depend on it


class _Header(Part):
    format: int


class _Content(Part):
    id: str
    settings_crc32: int
    room: StoredRoom | None
    places: StoredPlaces


class _File(_Header):
    crc32: int
    content: _Content


def memory_path(settings_path: Path) -> Path:
    return settings_path.with_name(f"{settings_path.name}.memory")


def read_memory(path: Path, settings: Settings) -> Memory | None:
    """None if there is no memory, or if it was learned under another geometry: changed settings win."""
    try:
        with path.open("rb") as file:
            text = file.read(LONGEST_BYTES)
        if _Header.model_validate_json(text).format > FORMAT:
            raise UserError(f"{path} was written by a newer tetraloc. Upgrade, or run: tetraloc survey --forget")
        stored = _File.model_validate_json(text)
        content = stored.content
        if stored.crc32 != _crc32(content.model_dump()):
            raise ValueError("wrong checksum")
        memory = Memory(content.room.learned() if content.room else None, content.places.places(), content.id)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    except ValueError:
        raise UserError(f"{path} is damaged. Erase it with: tetraloc survey --forget") from None
    return memory if content.settings_crc32 == _crc32(typed_geometry(settings)) else None


def write_memory(path: Path, settings: Settings, memory: Memory) -> None:
    content = _Content(
        id=memory.id,
        settings_crc32=_crc32(typed_geometry(settings)),
        room=StoredRoom.of(memory.learned) if memory.learned else None,
        places=StoredPlaces.of(memory.places),
    )
    stored = _File(format=FORMAT, crc32=_crc32(content.model_dump()), content=content)
    atomic_files.write(path, stored.model_dump_json().encode())


def recall(path: Path, settings: Settings) -> Learned | None:
    """The room alone."""
    memory = read_memory(path, settings)
    return memory.learned if memory else None


def remember(path: Path, settings: Settings, learned: Learned) -> None:
    """The room alone. The rest of the memory stays."""
    write_memory(path, settings, replace(read_memory(path, settings) or Memory(), learned=learned))


def _crc32(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())
