"""Which zones to ignore are in force, and whether loudspeakers are hidden.

An automation flips these several times a day. So they have a file of their own, as the mute has: each save of the
settings would use up their undo, and make an open form stale.
"""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from tetraloc import atomic_files
from tetraloc.errors import UserError
from tetraloc.settings import Settings, Zone


class _Flipped(BaseModel):
    """Only what differs from the settings."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    zones_off: frozenset[str] = frozenset()
    hide_loudspeakers: bool | None = None


class Switches:
    def __init__(self, file: Path | None, settings: Settings) -> None:
        self._file, self._flipped = file, _Flipped()
        self.fault: str | None = None
        try:
            self._flipped = _Flipped.model_validate_json(file.read_bytes()) if file else self._flipped
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            self.fault = f"{file} cannot be read, so every zone to ignore is in force. Set the switches again."
        self.follow(settings)

    @property
    def ignoring(self) -> dict[str, bool]:
        return {zone.name: zone.name not in self._flipped.zones_off for zone in self._settings.zones if zone.ignore}

    @property
    def is_hiding(self) -> bool:
        flipped = self._flipped.hide_loudspeakers
        return self._settings.room.hide_loudspeakers if flipped is None else flipped

    def in_force(self, zones: Sequence[Zone]) -> list[Zone]:
        return [zone for zone in zones if zone.name not in self._flipped.zones_off]

    def follow(self, settings: Settings) -> None:
        self._settings = settings
        self._set(self._flipped.zones_off, self.is_hiding)

    def set_ignoring(self, zone: str, on: bool) -> None:
        off = self._flipped.zones_off
        self._set(off - {zone} if on else off | {zone}, self.is_hiding, is_command=True)

    def set_hiding(self, on: bool) -> None:
        self._set(self._flipped.zones_off, on, is_command=True)

    def _set(self, zones_off: frozenset[str], hides: bool, is_command: bool = False) -> None:
        """Takes effect whether or not it can be stored."""
        flipped_hides = None if hides == self._settings.room.hide_loudspeakers else hides
        flipped = _Flipped(zones_off=zones_off.intersection(self.ignoring), hide_loudspeakers=flipped_hides)
        is_news, self._flipped = flipped != self._flipped, flipped
        if not (self._file and (is_news or (is_command and self.fault))):
            return
        try:
            atomic_files.write(self._file, flipped.model_dump_json().encode())
        except UserError:
            self.fault = f"A switch could not be stored, so a restart will undo it. Make {self._file.parent} writable."
        else:
            self.fault = None
