"""The kinds of value that the settings hold, each with its rule and its message."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
)

from tetraloc.geometry.array import FEWEST_MICROPHONES, MOST_MICROPHONES
from tetraloc.geometry.floor_plan import MOST_CORNERS

LONGEST_SIDE_M = 60.0  # under the shortest side typed in centimetres


def check_name(name: str) -> str:
    """A name becomes one level of an MQTT topic."""
    if not 0 < len(name) <= 64 or not name.isprintable() or name != name.strip():
        raise ValueError(f"{name!r} must be 1 to 64 printable characters, with no space at either end")
    if set(name) & set("/+#") or name.startswith("$"):
        raise ValueError(f"{name!r} is not safe in an MQTT topic: leave out /, +, # and a leading $")
    return name


def suggest(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from {', '.join(known)}."


def one_of(known: Iterable[str]) -> AfterValidator:
    def check(word: str) -> str:
        if word.lower() not in known:
            raise ValueError(f"{word!r} is unknown. {suggest(word, known)}")
        return word.lower()

    return AfterValidator(check)


def exactly(count: int, form: str) -> BeforeValidator:
    return _from(count, count, form)


def _from(fewest: int, most: int, form: str) -> BeforeValidator:
    def check(values: Any) -> Any:
        if not isinstance(values, list | tuple) or not fewest <= len(values) <= most:
            raise ValueError(f"must be {form}")
        return values

    return BeforeValidator(check)


def for_each_microphone(form: str) -> BeforeValidator:
    return _from(FEWEST_MICROPHONES, MOST_MICROPHONES, f"{FEWEST_MICROPHONES} to {MOST_MICROPHONES} {form}")


def _in_metres(value: float) -> float:
    if abs(value) > LONGEST_SIDE_M:
        raise ValueError(f"{value:g} m is past the limit of {LONGEST_SIDE_M:g} m. Give metres, not centimetres")
    return value


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    if not str(path).isprintable():
        raise ValueError("must not hold control characters")
    return (info.context or {}).get("folder", Path()) / os.path.expanduser(path)


Name = Annotated[str, AfterValidator(check_name)]
Metres = Annotated[float, AfterValidator(_in_metres)]
Point = Annotated[tuple[Metres, Metres, Metres], exactly(3, "[x, y, z] in metres")]
Corner = Annotated[tuple[Metres, Metres], exactly(2, "[x, y] in metres")]
Corners = Annotated[tuple[Corner, ...], _from(3, MOST_CORNERS, f"3 to {MOST_CORNERS} [x, y] in metres")]
Heights = Annotated[tuple[Metres, Metres], exactly(2, "[low, high] in metres")]
Bearing = Annotated[float, Field(ge=-360, le=360)]
Channel = Annotated[int, Field(ge=0, lt=64)]
Port = Annotated[int, Field(le=65535)]
File = Annotated[Path, AfterValidator(beside_settings)]
Text = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$")]
SampleFormat = Literal["S16_LE", "S32_LE", "S24_3LE", "S24_LE"]  # in the order that a card is asked for them
