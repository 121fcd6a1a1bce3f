"""Find where people speak in a room."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tetraloc import audio as audio
    from tetraloc import settings as settings
    from tetraloc.errors import UserError
    from tetraloc.locate.evidence import Position
    from tetraloc.locate.localizer import Localizer
    from tetraloc.recordings import locate_audio, locate_file, track_audio, track_file
    from tetraloc.track.tracker import Tracker
    from tetraloc.track.updates import Latest, Talker, Turn, Update

__all__ = [
    "Latest",
    "Localizer",
    "Position",
    "Talker",
    "Tracker",
    "Turn",
    "Update",
    "UserError",
    "locate_audio",
    "locate_file",
    "track_audio",
    "track_file",
]

_HOMES = {
    "Localizer": "locate.localizer",
    "Position": "locate.evidence",
    "Tracker": "track.tracker",
    "UserError": "errors",
    **dict.fromkeys(("Latest", "Talker", "Turn", "Update"), "track.updates"),
    **dict.fromkeys(("locate_audio", "locate_file", "track_audio", "track_file"), "recordings"),
}
_PACKAGES = ("audio", "settings")


def __getattr__(name: str) -> Any:
    """Imported on first use: the command must limit numpy's threads before numpy loads."""
    if name in _PACKAGES:
        return import_module(f"tetraloc.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'tetraloc' has no attribute {name!r}")
    return getattr(import_module(f"tetraloc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
