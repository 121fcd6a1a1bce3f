"""Messages that were written for the settings file and the command line, in the words of the page's own fields."""

import re

from tetraloc.audio.alsa import LISTS_DEVICES

PHRASES = {
    f" {LISTS_DEVICES}": "",
    "or set [audio] device": "or choose another sound card",
    "[audio] channels": "the channel order",
    "[array] position and rotation, or calibrate": "the room's measurements",
    "[array] position": "the array's place",
    "[array] microphones": "the microphones' positions",
    "[array] facing": "the side that people are on",
    "[array] and": "the array and",
    "[room] size": "the room's size",
    "[mqtt] username and password_file": "the user name and the password",
    "[mqtt] host and port": "the address and the port",
    "[mqtt] port and tls": "the port, and whether it needs TLS",
    "Check [mqtt] host and ca_file": "Check the address. A certificate of your own goes in the settings file, as "
    "[mqtt] ca_file",
    "set [mqtt] discovery = false": "switch Home Assistant off here",
    "must be true with a ca_file, or the connection is not encrypted": "TLS must stay on, because the settings file "
    "names a certificate for this broker",
    "goes with corners: give both of them, or size alone": "The ceiling's height is needed",
    ". The port has its own key": "",
    "has one corner twice": "hold one corner twice",
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "Load it again and redo this.": "Look again, then save again.",
}
# A message about a key starts with its verb.
VERB = re.compile(r"(is|are|must|lie|enclose|runs|cannot|hold|make)\b")
SUBJECTS = {
    "microphones": "The microphones",
    "position": "The array's place",
    "corners": "The corners",
    "channels": "They",
    "invert": "They",
    "host": "The address",
    "port": "The port",
    "username": "A user name",
}
BROKER_FIELDS = {"login": "mqtt.password", "ACL": "mqtt.username", "TLS": "mqtt.tls", "certificate": "mqtt.tls"}


def plain(message: str) -> str:
    for phrase, said in PHRASES.items():
        message = message.replace(phrase, said)
    return message


def beside_fields(problems: dict[str, str]) -> dict[str, str]:
    """Each as a whole sentence."""
    return {key: _sentence(key, plain(message)) for key, message in problems.items()}


def _sentence(key: str, message: str) -> str:
    if VERB.match(message):
        name = next(part for part in reversed(key.split(".")) if not part.isdigit())
        return f"{SUBJECTS.get(name, 'This')} {message}"
    return message[0].upper() + message[1:]


def broker_field(fault: str) -> str:
    """The one that most likely holds the cause."""
    return next((key for word, key in BROKER_FIELDS.items() if re.search(rf" {word}\b", fault)), "mqtt.host")
