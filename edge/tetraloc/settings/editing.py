"""Changes a settings file as its owner would: comments and line ends stay, and only what differs is rewritten."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from tetraloc.errors import UserError
from tetraloc.settings import sections, versions
from tetraloc.settings.reading import LONGEST_FILE_CHARS, read_document, validate
from tetraloc.settings.sections import Section
from tetraloc.settings.tables import Settings

Changes = Mapping[str, Any]

BOM = "\ufeff"
LISTS = {"zones": "zone", "seats": "seat", "loudspeakers": "loudspeaker"}  # of tables, and what one entry is called


def save(path: Path, changes: Changes, seen: str, passwords: Mapping[str, str] | None = None) -> Settings:
    """Writes `changes` into the file, provided that they are valid and its revision is still `seen`.

    `changes` is nested like the file. None removes a key, and keys that are left out stay. One of LISTS replaces
    the file's: each entry's `was` is its index there, so that a renamed zone keeps its comments.
    `passwords` has the text of the password files to store along with it, by name.
    """
    versions.check_unchanged(path, seen)
    text = edited(path, changes)
    settings = settings_in(text, path.parent)
    has_bom = path.exists() and path.read_bytes().startswith(BOM.encode())
    versions.store(path, BOM * has_bom + text, seen, passwords)
    return settings


def settings_in(text: str, folder: Path) -> Settings:
    return validate(tomlkit.parse(text.replace("\r\n", "\n").replace("\r", "\n")).unwrap(), folder)


def edited(path: Path, changes: Changes) -> str:
    """The file's text with `changes` in it, and without its byte order mark."""
    present = read_document(path) if path.exists() else {}  # which also refuses what is not TOML
    parts = sections.split(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
    for key, value in changes.items():
        own = [part for part in parts if part.name == key]
        if key in LISTS and (own or key not in present):
            _update_entry_tables(parts, key, own, value)
        elif isinstance(value, Mapping) and (own or key not in present):
            if own or any(item is not None for item in value.values()):
                part = own[0] if own else sections.insert(parts, len(parts), key, f"[{key}]")
                with part.table() as table:
                    _update(table, value)
        else:
            with parts[0].table() as top:
                _update(top, {key: value})
    text = sections.join(parts)
    if len(text) > LONGEST_FILE_CHARS:
        raise UserError(f"{path.name} would be over {LONGEST_FILE_CHARS} characters long. Use fewer corners.")
    return text


def _update(table: Any, changes: Changes) -> None:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            if isinstance(table.get(key), Mapping):
                _update(table[key], value)
        elif key in LISTS:
            _update_inline_entries(table[key], key, value)
        elif value is None:
            table.pop(key, None)
        elif key in table:
            _replace(table, key, value)
        else:
            table[key] = value


def _replace(parent: Any, key: str | int, value: Any) -> None:
    """Touches only what differs, which keeps the user's spelling of numbers and the comments inside a list."""
    old = parent[key]
    if not (isinstance(old, Array) and isinstance(value, list)):
        if old != value:
            parent[key] = value
        return
    for start, end, items in reversed(_differing_runs(old.unwrap(), value)):
        for index, item in zip(range(start, end), items, strict=False):
            _replace(old, index, item)
        for index in reversed(range(start + len(items), end)):
            del old[index]
        for index, item in enumerate(items[end - start :], end):
            old.insert(index, item)


def _differing_runs(old: list[Any], new: list[Any]) -> list[tuple[int, int, list[Any]]]:
    """Each with what takes its place. A corner is known by its value, so that its comment stays when others go."""
    if not all(isinstance(point, list) and all(isinstance(at, int | float) for at in point) for point in old + new):
        return [(0, len(old), new)]
    matcher = SequenceMatcher(None, list(map(tuple, old)), list(map(tuple, new)), autojunk=False)
    return [(start, end, new[a:b]) for kind, start, end, a, b in matcher.get_opcodes() if kind != "equal"]


def _update_entry_tables(parts: list[Section], key: str, tables: list[Section], entries: list[Changes]) -> None:
    kept = _by_old_index(key, entries, len(tables))
    for index, part in enumerate(tables):
        with part.table() as table:
            if index in kept:
                _update_entry(table, kept[index])
        if index not in kept:
            name = f" {table['name']!r}" if "name" in table else ""
            sections.remove(part, f"The {LISTS[key]}{name} was here.")
    end = parts.index(tables[-1]) + 1 if tables else len(parts)
    for index, entry in enumerate((entry for entry in entries if entry.get("was") is None), end):
        with sections.insert(parts, index, key, f"[[{key}]]").table() as table:
            _update_entry(table, entry)


def _update_inline_entries(tables: Any, key: str, entries: list[Changes]) -> None:
    kept = _by_old_index(key, entries, len(tables))
    for index in reversed(range(len(tables))):
        if index in kept:
            _update_entry(tables[index], kept[index])
        else:
            del tables[index]
    for entry in entries:
        if entry.get("was") is None:
            _update_entry(table := tomlkit.inline_table(), entry)
            tables.append(table)


def _by_old_index(key: str, entries: list[Changes], count: int) -> dict[int | None, Changes]:
    kept = {entry.get("was"): entry for entry in entries}
    if not set(kept) <= {None, *range(count)}:
        raise versions.EditedMeanwhile(
            f"A {LISTS[key]} is no longer in the file, so nothing was saved. Load it again and redo this."
        )
    return kept


def _update_entry(table: Any, entry: Changes) -> None:
    _update(table, {key: entry.get(key) for key in (*table, *entry) if key != "was" and key not in LISTS})
