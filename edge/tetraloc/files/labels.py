"""labels.csv, read and continued as a spreadsheet saves it: where the talkers in recordings truly were."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tetraloc.atomic_files import replacing
from tetraloc.errors import UserError
from tetraloc.settings import Settings
from tetraloc.settings.values import LONGEST_SIDE_M

LABELS = "labels.csv"
SEPARATORS = ",;\t|"
POSITION, DIRECTION = ("x", "y", "z"), ("azimuth", "elevation")
# Each column, and the unit that its heading may state, as in "x_m" or "azimuth (deg)".
COLUMNS = {
    "file": "",
    **dict.fromkeys(("start", "end"), "s|sec|seconds"),
    "time_s": "",  # never a bare "time", which in a list of takes is more likely the time of day
    "talker": "",
    **dict.fromkeys(POSITION, "m"),
    **dict.fromkeys(DIRECTION, "deg|degrees|°"),
    "distance": "m",
    "settings": "",
}

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Label:
    """One row. It holds a position or a direction; only a row with a time may hold neither, to mark a pause."""

    path: Path  # of the recording
    where: str = ""  # the list and the line, for messages
    position_m: Point | None = None  # in the axes that positions are reported in
    direction_deg: tuple[float, float] | None = None  # azimuth and elevation, from the array's centre
    distance_m: float | None = None  # along that direction
    start_s: float = 0.0
    end_s: float = math.inf
    time_s: float | None = None  # in place of a start and an end: one moment of a talker who moves
    talker: str = ""
    settings: Path | None = None

    def __post_init__(self) -> None:
        if self.direction_deg and not (abs(self.direction_deg[0]) <= 360 and abs(self.direction_deg[1]) <= 90):
            raise UserError("azimuth must be within 360 degrees of 0, and elevation within 90 of the level.")
        if self.distance_m is not None and not 0 < self.distance_m <= LONGEST_SIDE_M:
            raise UserError(f"distance must be over 0 and up to {LONGEST_SIDE_M:g}. Give metres, not centimetres.")
        if not 0 <= self.start_s < self.end_s:
            raise UserError("start must be 0 or more, and end must come after it.")
        if self.time_s is not None and (self.start_s, self.end_s) != (0, math.inf):
            raise UserError("a row has either a time_s, or a start and an end.")
        if self.time_s is not None and not 0 <= self.time_s < math.inf:
            raise UserError("time_s must be 0 or more.")


def check_place(point_m: Point, settings: Settings) -> None:
    """Refuses a mouth position that cannot be true."""
    size = settings.room.size
    limits = [(0, side) for side in size] if size else [(-LONGEST_SIDE_M, LONGEST_SIDE_M)] * 3
    if not all(low <= at <= high for at, (low, high) in zip(point_m, limits, strict=True)):
        raise UserError(f"{list(point_m)} is outside the room. Give x, y and z in metres, not centimetres.")


def read_labels(path: Path) -> tuple[list[Label], list[str]]:
    """The good rows, and a message for each bad one. A list that cannot be read at all raises UserError."""
    sheet, labels, problems = _Sheet(path, read_text(path)), [], []
    for where, cells in sheet.rows():
        try:
            labels.append(sheet.label(where, cells))
        except UserError as error:
            problems.append(f"{where}: {error}")
    return labels, problems


def check_unlisted(take: Path, to_label: bool) -> None:
    """Before a take is recorded: an old row of its name would give it a wrong position."""
    sheet = _sheet_beside(take)
    for where, cells in sheet.rows():
        if sheet.file(sheet.named(cells)["file"]) == take:
            raise UserError(f"{where} already has a row for {take.name}. Choose another name, or delete that row.")
    if to_label and not set(POSITION) <= set(sheet.header):
        raise UserError(f"{sheet.path} lists directions. Add the columns x, y and z, or record into another folder.")


def add_label(take: Path, position_m: Point) -> None:
    """Continues the list beside `take` in that list's own manner, and changes no byte that it already holds."""
    sheet = _sheet_beside(take)
    mark = "," if sheet.has_decimal_commas() else "."
    cells = {axis: str(at).replace(".", mark) for axis, at in zip(POSITION, position_m, strict=True)}
    cells["file"] = take.name if take.name[0].isalnum() else f"./{take.name}"  # or a spreadsheet runs "=..."
    ending = "\r\n" if "\r\n" in sheet.text else "\n"
    row = _as_csv([[cells.get(column, "") for column in sheet.header]], sheet.separator, ending)
    with replacing(sheet.path, sheet.text + ("" if sheet.text.endswith(("\n", "\r")) else ending) + row):
        pass


def write_labels(labels: Iterable[Label], path: Path) -> None:
    """A list of its own, which finds the recordings from any folder."""
    rows = [
        [
            label.path.resolve(),
            label.start_s or None,
            label.end_s if label.end_s < math.inf else None,
            label.time_s,
            label.talker if label.talker[:1].isalnum() or not label.talker else f"'{label.talker}",
            *(label.position_m or [None] * 3),
            *(label.direction_deg or [None] * 2),
            label.distance_m,
            label.settings and label.settings.resolve(),
        ]
        for label in labels
    ]
    with replacing(path, _as_csv([COLUMNS, *rows], ",", "\n")):
        pass


def read_text(path: Path) -> str:
    """With its byte order mark and line ends."""
    try:
        return path.read_bytes().decode()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the name and its permissions.") from None
    except UnicodeDecodeError:
        raise UserError(f'{path} is not CSV in UTF-8. Save it as "CSV UTF-8".') from None


def _as_csv(rows: Iterable[Iterable[object]], separator: str, ending: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def _sheet_beside(take: Path) -> "_Sheet":
    path = take.with_name(LABELS)
    text = read_text(path) if path.exists() else ""
    return _Sheet(path, text if text.strip("\ufeff \r\n") else "file,x,y,z\n")


class _Sheet:
    """The header shows the separator, and titles may stand above it."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self._lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
        self._top, self.separator, self.header = self._find_header()

    def _find_header(self) -> tuple[int, str, list[str]]:
        for top, line in enumerate(self._lines, 1):
            for separator in SEPARATORS if "file" in line.lower() else ():
                header = [_column(cell) for cell in self._split(top, line, separator)]
                if "file" in header and (set(POSITION) <= set(header) or set(DIRECTION) <= set(header)):
                    self._check(header)
                    return top, separator, header
        raise UserError(
            f"{self.path} needs a header that names file, and either x, y and z in metres "
            "or azimuth and elevation in degrees."
        )

    def _check(self, header: list[str]) -> None:
        for column in header:
            if column in COLUMNS and header.count(column) > 1:
                raise UserError(f"{self.path} has two columns named {column}. Remove or rename one.")
            if re.fullmatch(r"(start|end)[\s_(\[]+(ms|min|samples?|frames?|time)[)\]]?", column):
                raise UserError(f'{self.path}: name the column "{column}" start or end, and give it in seconds.')

    def _split(self, number: int, line: str, separator: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise UserError(f"{self.path}, line {number} is not CSV: {error}.") from None

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        reader = csv.reader(self._lines[self._top :], delimiter=self.separator, skipinitialspace=True)
        number = self._top + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells) and not self._repeats_header(cells):
                    yield f"{self.path}, line {number}", cells
                number = self._top + 1 + reader.line_num
        except csv.Error as error:
            raise UserError(f"{self.path}, line {number} is not CSV: {error}. Is a quote left open?") from None

    def _repeats_header(self, cells: list[str]) -> bool:
        """As two lists do that were joined."""
        return self.named(cells)["file"].lstrip("\ufeff").lower() == "file"

    def named(self, cells: list[str]) -> dict[str, str]:
        return dict.fromkeys(COLUMNS, "") | dict(zip(self.header, cells, strict=False))

    def file(self, name: str) -> Path:
        return self.path.parent / name.replace("\\", "/")

    def has_decimal_commas(self) -> bool:
        """As its numbers have. A list with none yet has them if it has semicolons, as spreadsheets do."""
        numbers = "".join(self.named(cells)[axis] for _, cells in self.rows() for axis in POSITION)
        return "," in numbers or (self.separator == ";" and "." not in numbers)

    def label(self, where: str, cells: list[str]) -> Label:
        if any(cells[len(self.header) :]):
            raise UserError("more cells than the header has. Write decimals as 1.5.")
        if any(line.count(self.separator) >= len(self.header) - 1 for c in cells for line in c.splitlines()[1:]):
            raise UserError("a quote is left open, and takes in the rows below. Close it.")
        row = self.named(cells)
        start_s, end_s, time_s = (_seconds(row, column) for column in ("start", "end", "time_s"))
        position_m = direction_deg = distance_m = None
        has_direction = any(row[angle] for angle in DIRECTION)
        if has_direction and not all(row[axis] for axis in POSITION):
            azimuth, elevation = _numbers(row, DIRECTION, "azimuth and elevation must be numbers in degrees")
            direction_deg = azimuth, elevation
            if row["distance"]:
                (distance_m,) = _numbers(row, ["distance"], "distance must be a number in metres")
        elif time_s is None or any(row[axis] for axis in POSITION):
            x, y, z = _numbers(row, POSITION, "x, y and z must be numbers in metres")
            check_place(position_m := (x, y, z), _ANY_ROOM)
        if not row["file"]:
            raise UserError("the row names no file. Give each row its recording.")
        return Label(
            self.file(row["file"]),
            where,
            position_m,
            direction_deg,
            distance_m,
            start_s or 0.0,
            math.inf if end_s is None else end_s,
            time_s,
            row["talker"],
            self.file(row["settings"]) if row["settings"] else None,
        )


_ANY_ROOM = Settings()
_HEADINGS = {
    **{
        column: re.compile(rf"{column}([_ ]({unit})|\s*[(\[]({unit})[)\]])") for column, unit in COLUMNS.items() if unit
    },
    "time_s": re.compile(r"time( s|\s*[(\[]s[)\]])"),
}


def _column(heading: str) -> str:
    name = heading.strip().lower()
    return next((column for column, pattern in _HEADINGS.items() if pattern.fullmatch(name)), name)


def number_in(cell: str) -> float:
    """No room is large enough for a thousands separator, so a comma is a decimal one."""
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("°"))


def _numbers(row: dict[str, str], columns: Iterable[str], rule: str) -> list[float]:
    cells = [row[column] for column in columns]
    try:
        return [number_in(cell) for cell in cells]
    except ValueError:
        raise UserError(f"{rule}, not {cells}.") from None


def _seconds(row: dict[str, str], column: str) -> float | None:
    return _numbers(row, [column], f"{column} must be a number of seconds")[0] if row[column] else None
