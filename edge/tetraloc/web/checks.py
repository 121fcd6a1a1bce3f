"""What the page refuses to save. It is stricter than the file, which must still open with what it has always held."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator

from tetraloc.audio.alsa import list_cards
from tetraloc.errors import UserError
from tetraloc.geometry.outline import Outline
from tetraloc.settings import Settings, SettingsError, Zone, editing
from tetraloc.settings.values import Corner, Heights

# The page names no file and cannot unlock itself: whoever has its password gains no access to the machine.
EDITABLE = {
    "array": ("preset", "microphones", "position", "rotation", "facing"),
    "room": ("size", "corners", "height", "memory"),
    "audio": ("device", "channels", "invert"),
    "mqtt": ("host", "port", "username", "tls", "discovery"),
}
MOST_CORNERS = 64

Problems = Iterator[tuple[str, str]]


class Form(BaseModel):
    """Changes as `editing.save` takes them, and a broker password that is not in a file yet."""

    changes: dict[str, Any]
    revision: str = ""
    password: str = ""

    @field_validator("changes")
    @classmethod
    def _only_what_the_page_edits(cls, changes: dict[str, Any]) -> dict[str, Any]:
        for key, value in changes.items():
            if key in editing.LISTS:
                allowed = isinstance(value, list) and all(map(_is_entry, value))
            elif key in EDITABLE:
                allowed = isinstance(value, dict) and all(k in EDITABLE[key] and _is_value(v) for k, v in value.items())
            else:
                allowed = key == "name" and _is_value(value)
            if not allowed:
                raise ValueError(f"the page cannot make this change to {key}")
        if changes.get("mqtt", {}).get("username", "unchanged"):
            return changes
        return changes | {"mqtt": changes["mqtt"] | {"password_file": None}}


def _is_entry(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("was"), int | None) and all(map(_is_value, entry.values()))


def _is_value(value: Any) -> bool:
    if isinstance(value, list):
        return all(item is not None and _is_value(item) for item in value)
    return not isinstance(value, dict)


def cards() -> dict[str, str]:
    try:
        return list_cards()
    except UserError:
        return {}  # the live view says why the microphones are closed


def in_file(path: Path, changes: editing.Changes | None = None) -> Settings:
    """What the file holds, or would hold after `changes`."""
    return editing.settings_in(editing.edited(path, changes or changes_of(path, Form(changes={}))), path.parent)


def changes_of(path: Path, form: Form) -> dict[str, Any]:
    """A new file that left the card out would name the system's default."""
    return form.changes if path.exists() else form.changes | {"audio": {"device": ""} | form.changes.get("audio", {})}


def checked(path: Path, form: Form) -> Settings:
    """What `form` would make of the settings. Raises SettingsError with all that is wrong, not only the first."""
    before, changes = in_file(path), changes_of(path, form)
    problems = dict([*_of_microphones(form.changes, before), *_of_login(form, before), *_of_zones(changes, before)])
    try:
        after = in_file(path, changes)
    except SettingsError as error:
        unsaid = {key: text for key, text in error.problems.items() if not key.startswith(tuple(problems))}
        raise SettingsError(problems | unsaid) from None
    brokers = {(mqtt.host, mqtt.tcp_port, mqtt.tls) for mqtt in (before.mqtt, after.mqtt)}
    if after.mqtt.password_file and not form.password and len(brokers) > 1:
        problems["mqtt.password"] = "Type it again: the saved password goes only to the saved broker."
    if problems:
        raise SettingsError(problems)
    return after


def _of_microphones(changes: dict[str, Any], before: Settings) -> Problems:
    audio, array = changes.get("audio", {}), changes.get("array", {})
    device = audio.get("device", before.audio.device)
    if "device" in audio and not device:
        yield "audio.device", "Choose the card that the array is plugged into."
    # An ALSA name can be a whole program: "file:..." writes the audio to a file or pipes it to a command.
    elif device != before.audio.device and device not in ("default", *cards()):
        yield "audio.device", "That card is not there. Plug it in, or choose another."
    layout = {key: array.get(key, getattr(before.array, key)) for key in ("preset", "microphones")}
    if layout.keys() & array.keys() and not any(layout.values()):
        yield "array.microphones", "Type the microphones' positions, or choose an array from the list."


def _of_login(form: Form, before: Settings) -> Problems:
    if "\n" in form.password or "\r" in form.password:
        yield "mqtt.password", "A password is one line."
    if form.password and not form.changes.get("mqtt", {}).get("username", before.mqtt.username):
        yield "mqtt.username", "A password needs a user name."


def _of_zones(changes: dict[str, Any], before: Settings) -> Problems:
    """Only of what is changed, so that an odd zone in the file stands in the way of nothing else."""
    ceiling_m = before.room.size[2] if before.room.size else None
    for index, zone in enumerate(changes.get("zones", ())):
        old = dict(enumerate(before.zones)).get(zone.get("was"))
        if not zone.get("name"):
            yield f"zones.{index}.name", "Give this place a name, such as sofa."
        if corners := _if_changed(zone, old, "corners", tuple[Corner, ...]):
            if not 3 <= len(corners) <= MOST_CORNERS:
                yield f"zones.{index}.corners", f"A zone has 3 to {MOST_CORNERS} corners."
            elif _crosses_itself(corners):
                yield f"zones.{index}.corners", "The outline crosses itself. Put the corners in order around the zone."
        if height := _if_changed(zone, old, "height", Heights):
            if ceiling_m and (height[0] >= ceiling_m or height[1] <= 0):
                yield f"zones.{index}.height", f"Nobody can be there: the room goes from 0 to {ceiling_m:g} m."
            elif height[0] >= height[1]:
                yield f"zones.{index}.height", "The first height must be under the second."


def _if_changed(zone: dict[str, Any], old: Zone | None, key: str, kind: Any) -> Any:
    with suppress(ValidationError):  # which the settings will explain
        value = TypeAdapter(kind).validate_python(zone.get(key))
        return None if old and value == getattr(old, key) else value
    return None


def _crosses_itself(corners: tuple[Corner, ...]) -> bool:
    """A corner that is given twice in a row does no harm."""
    distinct = [corner for index, corner in enumerate(corners) if corner != corners[index - 1]]
    return len(distinct) > 3 and Outline.of(distinct).crosses_itself
