"""The switch that closes the microphones. It is a file, so that it survives a restart."""

import tempfile
from pathlib import Path

from tetraloc.atomic_files import sync_folder

MUTED = "The microphones are muted."
MAYBE_MUTED = "The microphones stay closed until the broker says whether they were muted, because {}."


class MuteSwitch:
    def __init__(self, file: Path | None) -> None:
        self._file = file
        self.is_on = file is not None and file.exists()
        self.fault: str | None = None  # why the file does not say what `is_on` does
        self._is_wanted = self.is_on  # by the newest command
        self.is_recalling = True  # the broker may yet tell of a mute that the last process could not store
        self._unwritable = self._why_unwritable()

    @property
    def why_closed(self) -> str | None:
        may_be_muted = self.is_recalling and self._unwritable  # read first: `command` ends the recall last
        if self._is_wanted or self.is_on:
            return MUTED
        return MAYBE_MUTED.format(self._unwritable) if may_be_muted else None

    def command(self, on: bool) -> None:
        """For any thread. Closing the card takes a while, and of the commands that come meanwhile the newest counts."""
        self._is_wanted, self.is_recalling = on, False

    def follow(self, broker_has_caught_up: bool) -> None:
        if broker_has_caught_up:
            self.is_recalling = False
        if (on := self._is_wanted) != self.is_on:
            self._set(on)

    def store_again(self) -> None:
        """The folder may have been mended."""
        if self.fault:
            self._set(self.is_on)

    def _why_unwritable(self) -> str | None:
        """If the folder takes no file, the absence of one does not show that nobody muted."""
        if self._file:
            try:
                tempfile.TemporaryFile(dir=self._file.parent).close()
            except OSError as error:
                return f"{self._file.parent} cannot be written ({error.strerror})"
        return None

    def _set(self, on: bool) -> None:
        """Takes effect whether or not it can be stored."""
        self.is_on = on
        if self._file is None:
            return
        try:
            _store(self._file, on)
        except OSError as error:
            risk = "only the broker remembers it" if on else "a restart will mute again"
            self.fault = (
                f"The mute switch could not be stored ({error.strerror}), so {risk}. "
                f"Make {self._file.parent} writable, or free some space there."
            )
        else:
            self.fault = None


def _store(file: Path, on: bool) -> None:
    if on:
        file.touch()
    elif file.exists():
        file.unlink()
    else:
        return  # a read-only file system refuses even to remove what is not there
    sync_folder(file.parent)  # or a power cut could open the microphones
