"""Talkers, turns and scores as CSV."""

import csv
from pathlib import Path
from typing import Any, TextIO

PLACE_COLUMNS = ("x", "y", "z", "radius_m", "azimuth_deg", "elevation_deg", "distance_m")
TALKER_COLUMNS = ("file", "t", "id", *PLACE_COLUMNS, "speaking", "zones", "seat")
TURN_COLUMNS = ("file", "id", "start", "end", "duration_s", *PLACE_COLUMNS, "zones", "seat")
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


class Sheet:
    """Nothing is written before the first row, or `begin`."""

    def __init__(self, path: Path, columns: tuple[str, ...]) -> None:
        self._path, self._columns = path, columns
        self._file: TextIO | None = None

    def begin(self) -> None:
        if self._file is None:
            self._file = self._path.open("w", newline="", encoding="utf-8", errors="backslashreplace")
            self._writer = csv.writer(self._file)
            self._writer.writerow(self._columns)

    def write(self, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            self.begin()
            self._writer.writerow([_cell(row[column]) for column in self._columns])
        if rows and self._file:
            self._file.flush()  # for a run that is killed, and for whoever watches the file

    def close(self) -> None:
        if self._file:
            self._file.close()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, list):
        value = "/".join(value)  # no zone's name holds a slash
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_MARKS) else value
