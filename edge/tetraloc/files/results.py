"""Results replace an older file only when they are complete, and those of an early end are kept beside it."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Self

from tetraloc.atomic_files import check_writable, give_away, permissions
from tetraloc.errors import UserError


class Draft:
    """Write to `path`, and set `complete` before leaving the block. One that is left empty changes nothing."""

    def __init__(self, target: Path, tell: Callable[[str], None]) -> None:
        self._name, self._target, self._tell = target, Path(os.path.realpath(target)), tell
        self.complete = False

    def __enter__(self) -> Self:
        self.path = self._target
        try:
            if self._target.is_file() or self._target.is_dir():
                check_writable(self._target)
            if self._target.is_file() or not self._target.exists():  # else a pipe or a device, with nothing to lose
                self.path = self._create()
        except OSError as error:
            raise UserError(
                f"Cannot write {self._name}: {error.strerror}. Name a file that you may write, in a folder that exists."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        if self.path == self._target:
            return
        if not (self.complete or self.path.stat().st_size):
            self.path.unlink()
        elif self.complete:
            self.path.replace(self._target)
        elif self._target.exists():
            self._tell(f"The run did not finish, so {self._name} is unchanged. What there is so far is in {self.path}.")
        else:
            self.path.replace(self._target)
            self._tell(f"The run did not finish, so {self._name} holds only what there is so far.")

    def _create(self) -> Path:
        """Under a name that says what it is, because it is all that a power cut leaves."""
        names = (f"{self._target.stem}.partial{f'-{n}' * (n > 1)}{self._name.suffix}" for n in count(1))
        path = next(path for path in map(self._target.with_name, names) if not os.path.lexists(path))
        path.touch(exist_ok=False)
        if self._target.exists():
            mode, owner = permissions(self._target)
            give_away(path, owner)
            path.chmod(mode)
        return path
