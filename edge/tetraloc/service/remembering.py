"""A node's memory on disk, and the settings' record that their places depend on it."""

import math
import re
import time
from contextlib import suppress
from pathlib import Path

from tetraloc.atomic_files import remove_drafts
from tetraloc.errors import UserError
from tetraloc.files.memory import Memory, memory_path, read_memory, write_memory
from tetraloc.service.log import log
from tetraloc.settings import Settings, editing, versions

WRITE_EVERY_S = 600.0  # spares the memory card
AXES_LOST = (
    "The zones stay off: the array has been moved, and the memory of how it stands is lost. Put the memory file back, "
    "or check the zones on the set-up page and confirm them there, or by removing [room] memory from the settings."
)


class Remembering:
    """With no settings file, nothing is read or written."""

    def __init__(self, settings_file: Path | None) -> None:
        self._settings_file = settings_file
        self._file = settings_file and memory_path(settings_file)
        self._faults: dict[str, str] = {}  # of the memory and of the settings
        self._written_s, self._started_s = -math.inf, time.monotonic()
        self._stored: tuple[object, object] = (None, None)

    @property
    def fault(self) -> str | None:
        return " ".join(self._faults.values()) or None

    def recall(self, settings: Settings) -> Memory | None:
        if not self._file:
            return None
        with suppress(OSError):
            remove_drafts(self._file.parent, re.escape(self._file.name))
        try:
            return read_memory(self._file, settings)
        except UserError:
            aside = self._file.with_name(f"{self._file.name}.unread")
            with suppress(OSError):
                self._file.replace(aside)
            self._complain(
                f"The room's memory is damaged or from a newer tetraloc, and is set aside as {aside.name}. "
                "The room is learned afresh."
            )
            return None

    def take_as_stored(self, memory: Memory) -> None:
        self._stored = (memory.learned, memory.places.revision)

    def store(self, settings: Settings, memory: Memory, at_once: bool = False) -> None:
        """If there is news, and it is time. A first seat does not use up the turn that a first room will soon need."""
        room_is_news, now_s = memory.learned is not self._stored[0], time.monotonic()
        since_s = self._written_s if room_is_news and memory.learned else max(self._written_s, self._started_s)
        is_news = room_is_news or memory.places.revision != self._stored[1]
        if not (self._file and is_news and (at_once or now_s - since_s >= WRITE_EVERY_S)):
            return
        self._written_s = now_s
        try:
            write_memory(self._file, settings, memory)
        except UserError:
            self._complain(
                f"The room is learned afresh at each start: {self._file} cannot be written. Make it writable."
            )
        else:
            self._faults.pop("memory", None)
            self.take_as_stored(memory)

    def record_dependence(self, memory: Memory) -> bool:
        """The node's only write to the settings. Returns whether they now name this memory."""
        if not (path := self._settings_file):
            return False
        try:
            editing.save(path, {"room": {"memory": memory.id}}, versions.revision(path))
        except UserError:
            self._complain(
                f"The array has been moved, and {path.name} cannot be made to say so. If the memory is lost, the zones "
                f'will be misplaced. Make the file writable, or add memory = "{memory.id}" under [room].',
                "settings",
            )
            return False
        self._faults.pop("settings", None)
        return True

    def _complain(self, fault: str, about: str = "memory") -> None:
        self._faults[about] = fault
        log.warning("%s", fault)
