"""The file beside the settings that holds what a node has learned of its room: some thirty numbers, and no audio."""

import json
import zlib
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tetraloc import atomic_files
from tetraloc.errors import UserError
from tetraloc.files.stored_room import Part, StoredRoom
from tetraloc.settings import Settings
from tetraloc.survey.learned import Learned

FORMAT = 1
LONGEST_BYTES = 2**16


class _Header(Part):
    format: int


class _Memory(_Header):
    settings_crc32: int
    room_crc32: int
    room: StoredRoom


def memory_path(settings_path: Path) -> Path:
    return settings_path.with_name(f"{settings_path.name}.memory")


def recall(path: Path, settings: Settings) -> Learned | None:
    """None if there is no memory, or if it was learned under another geometry: changed settings win."""
    try:
        with path.open("rb") as file:
            text = file.read(LONGEST_BYTES)
        if _Header.model_validate_json(text).format > FORMAT:
            raise UserError(f"{path} was written by a newer tetraloc. Upgrade, or run: tetraloc survey --forget")
        memory = _Memory.model_validate_json(text)
        if memory.room_crc32 != _crc32(memory.room):
            raise ValueError("wrong checksum")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    except (ValidationError, ValueError):
        raise UserError(f"{path} is damaged. Erase it with: tetraloc survey --forget") from None
    if memory.settings_crc32 != geometry_crc32(settings):
        return None
    return memory.room.learned()


def remember(path: Path, settings: Settings, learned: Learned) -> None:
    room = StoredRoom.of(learned)
    memory = _Memory(format=FORMAT, settings_crc32=geometry_crc32(settings), room_crc32=_crc32(room), room=room)
    atomic_files.write(path, memory.model_dump_json().encode())


def geometry_crc32(settings: Settings) -> int:
    """Of the settings that what is learned depends on."""
    array = settings.array
    typed = [array.microphones_m.round(5).tolist(), array.position, array.rotation, settings.room.size]
    numbers = [None if each is None else np.array(each, float).tolist() for each in typed]
    return zlib.crc32(json.dumps([numbers, array.facing, settings.channels]).encode())


def _crc32(room: StoredRoom) -> int:
    return zlib.crc32(json.dumps(room.model_dump()).encode())
