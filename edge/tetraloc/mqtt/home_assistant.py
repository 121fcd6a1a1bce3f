"""The message from which Home Assistant makes a device and its entities."""

import re
import zlib
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from tetraloc.settings import Settings

STATUS_TOPIC = "homeassistant/status"
LONGEST_STATE = 255  # Home Assistant refuses a longer one
DISCOVERY_DENIED = (
    "Home Assistant may not find this device: the broker does not pass its discovery message back. "
    "In the broker's ACL, let this user read and write homeassistant/#, or set [mqtt] discovery = false."
)
ZONE_ENTITIES = {"zones": ("zone", "binary_sensor"), "ignore": ("ignore", "switch")}  # by the level of their topics
NO_ZONE = "elsewhere"

Components = dict[str, dict[str, Any]]


def discovery_topic(settings: Settings) -> str:
    return f"homeassistant/device/{_identifier(settings.topic)}/config"


def discovery_json(
    settings: Settings, has_microphones: bool, removed_zones: Iterable[tuple[str, str]] = ()
) -> dict[str, Any]:
    """`removed_zones` are the last two levels of their topics."""
    device_id = _identifier(settings.topic)
    root, version = settings.topic, metadata.version("tetraloc")
    # `availability` is offline while muted or faulty, which is just when the switch and the diagnostics are needed.
    groups = [
        (_senses(settings), f"{root}/availability"),
        (_diagnostics(root, has_microphones) | (_switches(settings) if has_microphones else {}), f"{root}/running"),
    ]
    # Removals go first: Home Assistant skips the rest of a message from the first entity that it is still busy with.
    components: Components = {
        _zone_key(level, name): {"platform": ZONE_ENTITIES[level][1]} for level, name in sorted(removed_zones)
    }
    for group, availability in groups:
        for key, component in group.items():
            components[key] = component | {"unique_id": f"{device_id}_{key}", "availability_topic": availability}
    return {
        "device": {
            "identifiers": [device_id],
            "name": settings.name,
            "manufacturer": "tetraloc",
            "model": "Microphone array" if has_microphones else "Several arrays",
            "sw_version": version,
        },
        "origin": {"name": "tetraloc", "sw_version": version},
        "components": components,
    }


def _identifier(name: str) -> str:
    """Only ASCII letters, digits, _ and - are allowed. The checksum keeps "sofa 1" and "sofa_1" apart."""
    return f"{re.sub(r'[^a-zA-Z0-9]+', '_', name)}_{zlib.crc32(name.encode()):08x}"


def _zone_key(level: str, name: str) -> str:
    return f"{ZONE_ENTITIES[level][0]}_{_identifier(name)}"


def _binary_sensor(name: str, topic: str, device_class: str, **more: Any) -> dict[str, Any]:
    return {"platform": "binary_sensor", "name": name, "state_topic": topic, "device_class": device_class, **more}


def _sensor(name: str, topic: str, value: str, **more: Any) -> dict[str, Any]:
    return {"platform": "sensor", "name": name, "state_topic": topic, "value_template": f"{{{{ {value} }}}}", **more}


def _senses(settings: Settings) -> Components:
    root = settings.topic
    summary = f"{root}/summary"
    metres = {"device_class": "distance", "unit_of_measurement": "m", "suggested_display_precision": 2}
    return {
        "speech": _binary_sensor("Speech", f"{root}/speech", "sound"),
        "talkers": _sensor(
            "Talkers", summary, "value_json.talkers", state_class="measurement", icon="mdi:account-voice"
        ),
        **{axis: _sensor(f"Last {axis}", summary, f"value_json.{axis}", **metres) for axis in "xyz"},
        "radius": _sensor("Last radius", summary, "value_json.radius_m", **metres),
        "azimuth": _sensor("Last azimuth", summary, "value_json.azimuth_deg", unit_of_measurement="°"),
        # An empty `latest` is an erased one.
        "last_zone": _sensor(
            "Last zone",
            f"{root}/latest",
            f"(value_json.zones + ['{NO_ZONE}'])[0] if value else None",
            json_attributes_topic=f"{root}/latest",
            json_attributes_template="{{ value or '{}' }}",
            icon="mdi:map-marker-account",
        ),
        "turn": {
            "platform": "event",
            "name": "Turn",
            "state_topic": f"{root}/turns",
            "event_types": ["turn"],
            "value_template": "{{ dict(value_json, event_type='turn') | to_json }}",
            "icon": "mdi:message-processing",
        },
        **{
            _zone_key("zones", zone.name): _binary_sensor(zone.name, f"{root}/zones/{zone.name}", "sound")
            for zone in settings.zones
            if not zone.ignore
        },
    }


def _diagnostics(root: str, has_microphones: bool) -> Components:
    health = f"{root}/health"
    is_faulty = "value_json.get('warnings') or (value_json.fault and not value_json.get('muted'))"
    faulty = f"{{{{ 'ON' if {is_faulty} else 'OFF' }}}}"
    components = {
        "problem": _binary_sensor("Problem", health, "problem", value_template=faulty),
        "status": _sensor("Status", health, f"(value_json.fault or 'OK')[:{LONGEST_STATE}]"),
    }
    if has_microphones:
        # The last two change with every report, so recording them is the user's choice.
        restless = {"state_class": "measurement", "enabled_by_default": False}
        survey = "value_json.get('survey') or {'state': 'off'}"
        components |= {
            "room": _sensor("Room", health, f"(({survey}).get('notice') or ({survey}).state)[:{LONGEST_STATE}]"),
            "overruns": _sensor("Overruns", health, "value_json.overruns", state_class="total_increasing"),
            "latency": _sensor("Latency", health, "value_json.latency_ms.p99", unit_of_measurement="ms", **restless),
            "cpu": _sensor("CPU", health, "value_json.cpu_percent", unit_of_measurement="%", **restless),
        }
    return {key: component | {"entity_category": "diagnostic"} for key, component in components.items()}


def _switches(settings: Settings) -> Components:
    def switch(name: str, topic: str, icon: str) -> dict[str, Any]:
        topics = {"state_topic": f"{settings.topic}/{topic}", "command_topic": f"{settings.topic}/{topic}/set"}
        return {"platform": "switch", "name": name, "icon": icon, "qos": 1, **topics}

    return {
        "mute": switch("Mute", "mute", "mdi:microphone-off"),
        "hide_loudspeakers": switch("Hide loudspeakers", "hide_loudspeakers", "mdi:speaker-off"),
        **{
            _zone_key("ignore", zone.name): switch(f"Ignore {zone.name}", f"ignore/{zone.name}", "mdi:ear-hearing-off")
            for zone in settings.zones
            if zone.ignore
        },
    }
