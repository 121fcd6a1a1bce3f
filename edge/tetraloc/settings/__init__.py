"""The settings file: what it may hold, and how it is read."""

from tetraloc.settings.reading import DEFAULT_PATH, SettingsError, load, read_document, read_password, validate
from tetraloc.settings.tables import Audio, Mqtt, NamedLoudspeaker, NamedSeat, Settings, Web, Zone
from tetraloc.settings.values import Name, check_name

__all__ = [
    "DEFAULT_PATH",
    "Audio",
    "Mqtt",
    "Name",
    "NamedLoudspeaker",
    "NamedSeat",
    "Settings",
    "SettingsError",
    "Web",
    "Zone",
    "check_name",
    "load",
    "read_document",
    "read_password",
    "validate",
]
