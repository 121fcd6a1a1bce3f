"""What the JSON routes share: the node, a checked request body, and errors that the page can show."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tetraloc.errors import UserError
from tetraloc.service.node import Node
from tetraloc.settings import SettingsError
from tetraloc.settings.versions import EditedMeanwhile
from tetraloc.web.access import Guarded
from tetraloc.web.wording import beside_fields, plain

Body = TypeVar("Body", bound=BaseModel)
Result = TypeVar("Result")


class Api(Guarded):
    @property
    def node(self) -> Node:
        return self.settings["node"]

    @property
    def settings_path(self) -> Path:
        self.refuse_in_demo()
        return self.settings["path"]

    def refuse_in_demo(self) -> None:
        if self.settings["path"] is None:
            raise self.refusal(403, 'The demo has no settings to change. "tetraloc run" does.')

    def body(self, model: type[Body]) -> Body:
        # A form on another site cannot send this type, even from a browser too old to name its origin.
        if not self.request.headers.get("Content-Type", "").startswith("application/json"):
            raise self.refusal(415, "Send the body as application/json.")
        try:
            return model.model_validate_json(self.request.body)
        except ValidationError as error:
            first = error.errors()[0]
            raise self.refusal(400, f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}.") from error

    async def in_thread(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Runs work that waits for a disk, a card or a broker, while the streams go on."""
        try:
            return await asyncio.to_thread(work, *arguments)
        except SettingsError as error:
            raise self.refusal(422, "Nothing was saved.", problems=beside_fields(error.problems)) from error
        except UserError as error:
            raise self.refusal(409 if isinstance(error, EditedMeanwhile) else 422, plain(str(error))) from error
