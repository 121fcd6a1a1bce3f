"""Sound cards that are microphone arrays, by the name that ALSA gives them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KnownCard:
    title: str
    names: tuple[str, ...]  # any of these is part of the card's name, in lower case
    presets: tuple[str, ...]  # the best first. Some boards share a driver, and then only the user knows
    cure: str = ""  # for too few channels


KNOWN_CARDS = (
    KnownCard(
        "ReSpeaker XVF3800",
        ("xvf3800",),
        ("respeaker-xvf3800",),
        "Its firmware hides the raw microphones. From a computer, flash Seeed's six-channel USB firmware "
        '("16k6ch" in its name) with dfu-util.',
    ),
    KnownCard(
        "ReSpeaker USB Mic Array v2",
        ("respeaker 4 mic array",),
        ("respeaker-usb-v2",),
        "Its firmware hides the raw microphones. From a computer, flash 6_channels_firmware.bin with Seeed's dfu.py.",
    ),
    KnownCard("ReSpeaker 4-Mic HAT", ("seeed-4mic",), ("respeaker-4mic-hat",)),
    KnownCard("ReSpeaker 6-Mic HAT", ("seeed-8mic",), ("respeaker-6mic-hat",)),
    KnownCard("MATRIX Voice or Creator", ("matrixio",), ("matrix-voice", "matrix-creator")),
    KnownCard("PlayStation Eye", ("usb camera-b4.09.24.1",), ("ps3-eye",)),
    KnownCard("Kinect", ("kinect",), ("kinect",)),
    KnownCard(
        "miniDSP UMA-8",
        ("micarray raw", "minidsp vocalfusion"),
        ("uma-8-7mic", "uma-8"),
        "Its firmware hides the raw microphones. From a computer, load miniDSP's RAW firmware.",
    ),
)
_SHARING_A_CARD = {"matrix-voice": "MATRIX Voice", "matrix-creator": "MATRIX Creator"}


def title_of(preset: str) -> str:
    titles = {each: card.title for card in KNOWN_CARDS for each in card.presets} | _SHARING_A_CARD
    return titles.get(preset, preset.capitalize())


def recognise(card_name: str) -> KnownCard | None:
    return next((card for card in KNOWN_CARDS if any(name in card_name.lower() for name in card.names)), None)
