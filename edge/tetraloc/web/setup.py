"""The routes behind the page's forms."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tetraloc.audio.known_cards import recognise, title_of
from tetraloc.errors import UserError
from tetraloc.geometry import Array
from tetraloc.geometry.presets import PRESETS
from tetraloc.mqtt.acl import check_access
from tetraloc.mqtt.home_assistant import DISCOVERY_DENIED
from tetraloc.settings import SettingsError, editing, read_document, versions
from tetraloc.web import saving
from tetraloc.web.api import Api
from tetraloc.web.checks import EDITABLE, Form, cards, checked, in_file
from tetraloc.web.wording import broker_field, plain


class UndoRequest(BaseModel):
    revision: str  # so that a second click, or a second browser, does not undo the undo


class FileApi(Api):
    async def write_file(self) -> None:
        """The answer to every save, so that the forms show what was written."""
        self.write(await self.in_thread(self._read, self.settings_path))

    def _read(self, path: Path) -> dict[str, Any]:
        versions.recover(path)
        seen = versions.revision(path)
        document = read_document(path).unwrap() if seen else {}
        try:
            settings = in_file(path)
        except SettingsError as error:
            raise UserError(f"{path.name} has a mistake, which must be mended there. {error}") from None
        values: dict[str, Any] = {key: document.get(key, []) for key in editing.LISTS}
        for table, keys in EDITABLE.items():
            values[table] = {key: value for key, value in document.get(table, {}).items() if key in keys}
        values["name"], values["audio"]["device"] = settings.name, settings.audio.device
        if settings.audio.device and not settings.array.microphones:
            values["array"]["preset"] = settings.array.preset or "tetrahedron"
        return {
            "file": path.name,
            "revision": seen,
            "values": values,
            "has_password": bool(settings.mqtt.password_file),
            "can_undo": versions.can_undo(path),
            "is_in_force": settings == self.node.settings,
            "needs_restart": self.settings["door"].needs_restart(settings.web),
            "presets": _presets(),
            "cards": [_card(device, description) for device, description in cards().items()],
        }


def _presets() -> dict[str, dict[str, Any]]:
    return {
        name: {
            "title": title_of(name),
            "microphones": preset.microphones_m.tolist(),
            "is_line": Array(preset.microphones_m).is_line,
        }
        for name, preset in PRESETS.items()
    }


def _card(device: str, description: str) -> dict[str, Any]:
    known = recognise(description)
    return {"device": device, "title": known.title if known else description, "preset": known and known.presets[0]}


class SettingsFile(FileApi):
    async def get(self) -> None:
        await self.write_file()

    async def post(self) -> None:
        """Only checks."""
        await self.in_thread(checked, self.settings_path, self.body(Form))
        self.write({})

    async def put(self) -> None:
        await self.in_thread(saving.save_form, self.node, self.settings_path, self.body(Form))
        await self.write_file()


class Undo(FileApi):
    async def post(self) -> None:
        await self.in_thread(saving.undo_save, self.node, self.settings_path, self.body(UndoRequest).revision)
        await self.write_file()


class BrokerTest(Api):
    async def post(self) -> None:
        self.write(await self.in_thread(_test_broker, self.settings_path, self.body(Form)))


def _test_broker(path: Path, form: Form) -> dict[str, Any]:
    settings = checked(path, form)
    try:
        verdict = check_access(settings, form.password or None)
    except UserError as error:
        return {"problems": {broker_field(str(error)): plain(str(error))}}
    doubts = {"mqtt.discovery": plain(DISCOVERY_DENIED)} if DISCOVERY_DENIED in verdict else {}
    return {"broker": f"{settings.mqtt.host}:{settings.mqtt.tcp_port}", "problems": doubts}


ROUTES: list[Any] = [("/api/settings", SettingsFile), ("/api/undo", Undo), ("/api/broker-test", BrokerTest)]
