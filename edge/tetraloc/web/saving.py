"""Every save that the page makes: into the file, and then into force."""

import threading
from collections.abc import Callable
from pathlib import Path

from tetraloc.errors import UserError
from tetraloc.service.node import Node
from tetraloc.settings import Settings, editing, load, versions
from tetraloc.web.access import lock_for
from tetraloc.web.checks import Form, changes_of, checked, in_file

_saving = threading.Lock()  # of two browsers that save at once, the second must see the first one's edit


def geometry_of(settings: Settings) -> tuple[object, ...]:
    """All that a take or a surveyed room depends on."""
    return settings.array, settings.room.size, settings.room.corners, settings.audio


def save_form(node: Node, path: Path, form: Form) -> None:
    with _saving:
        versions.check_unchanged(path, form.revision)
        after, passwords = checked(path, form), {}
        if (by_hand := in_file(path)) != node.settings:  # first, because places are moved from the settings in force
            lock_for(by_hand.web)  # it must not shut everyone out
            node.apply(by_hand)
        changes = node.keeping_places(changes_of(path, form), after)
        if form.password:  # in a new file, so that one which the user made is never overwritten
            name = versions.new_password_name(path)
            changes["mqtt"], passwords = changes.get("mqtt", {}) | {"password_file": name}, {name: form.password + "\n"}
        _put_in_force(node, editing.save(path, changes, form.revision, passwords))


def save_findings(node: Node, path: Path, findings: Callable[[Settings], editing.Changes]) -> None:
    """`findings` gives the changes to the settings in force, which the file must still agree with."""
    with _saving:
        seen, settings = versions.revision(path), node.settings
        if in_file(path) != settings:
            raise versions.EditedMeanwhile(f"{path.name} has been edited, so nothing was saved. Put it in force first.")
        _put_in_force(node, editing.save(path, findings(settings), seen))


def undo_save(node: Node, path: Path, seen: str) -> None:
    """Never by force: that could take away a password that the owner gave the page by hand."""
    with _saving:
        if versions.can_undo(path):
            versions.earlier(path)  # the page could not open settings that are broken
        versions.undo(path, seen)
        _put_in_force(node, load(path))


def _put_in_force(node: Node, settings: Settings) -> None:
    try:
        node.apply(settings)
    except UserError as error:
        raise UserError(f"Saved, but the node keeps its old settings. {error}") from error
