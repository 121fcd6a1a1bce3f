"""A sound card, opened in a format that both it and the pipeline can use."""

import ctypes
import errno
import functools
import itertools
import os
from types import ModuleType
from typing import Any, Self, get_args

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, Floats
from tetraloc.audio.convert import Converter, decode
from tetraloc.audio.known_cards import KnownCard, recognise
from tetraloc.audio.mixer import switch_capture_on
from tetraloc.errors import UserError
from tetraloc.settings import Settings
from tetraloc.settings.values import SampleFormat

BUFFER_S = 1.0  # the card's own ring; it adds no delay, and rides out a busy machine
RESAMPLED_PERIOD_S = 0.032  # a resampler's output does not line up with hops, so read in quarters of one
LISTS_DEVICES = '"tetraloc doctor" lists the devices.'

# Any C function that does nothing. libasound may call it under a lock, for which a thread that has the GIL is waiting.
_IGNORE = ctypes.CDLL(None).getpid


class Overrun(Exception):
    """Audio was lost. The next read works again."""


@functools.cache
def alsa() -> ModuleType:
    """pyalsaaudio, which only capture needs."""
    try:
        import alsaaudio
    except ImportError:
        raise UserError(
            'Capture needs pyalsaaudio. Install libasound2-dev, then run "pip install pyalsaaudio".'
        ) from None
    ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(_IGNORE)  # or it prints at every failed attempt to open
    return alsaaudio


def list_cards() -> dict[str, str]:
    """The ALSA name of each device that can capture, with its card's description. Virtual ones come last."""
    cards, virtual = {}, {}
    for name, description, direction in _device_hints():
        if direction == "Output":
            continue
        if name.startswith("hw:CARD="):
            cards[name] = description.partition(", ")[0] or name  # "card, stream"
        elif "CARD=" not in name and name != "null":
            virtual[name] = description or "virtual device"
    return cards | virtual


def _device_hints() -> list[list[str]]:
    """The name, description and direction of each device, as "arecord -L" finds them. pyalsaaudio gives only names."""
    alsa()
    libasound, hints = ctypes.CDLL("libasound.so.2"), ctypes.POINTER(ctypes.c_void_p)()
    libasound.snd_device_name_get_hint.restype = ctypes.c_void_p

    def first_line(hint: int, key: bytes) -> str:
        text = ctypes.c_char_p(libasound.snd_device_name_get_hint(ctypes.c_void_p(hint), key))
        line = (text.value or b"").decode(errors="replace").partition("\n")[0]
        libasound.free(text)
        return line

    if libasound.snd_device_name_hint(-1, b"pcm", ctypes.byref(hints)) < 0:
        return []
    listed = itertools.takewhile(bool, map(hints.__getitem__, itertools.count()))
    found = [[first_line(hint, key) for key in (b"NAME", b"DESC", b"IOID")] for hint in listed]
    libasound.snd_device_name_free_hint(hints)
    return found


class Card:
    rate_hz: int
    format: str
    channels: int  # all that the card gives
    period: int

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.device = settings.audio.device
        self.late_s = 0.0  # how long the last period had been waiting to be read
        library = alsa()
        try:
            self._negotiate()
        except library.ALSAAudioError as error:
            raise UserError(_why_not_open(self.device, _reason(error))) from None
        self._converter = Converter(settings, self.rate_hz, settings.channels)

    @property
    def held_samples(self) -> float:
        return self._converter.held_samples

    def read(self) -> Floats:
        """Wait for one period. (n, microphones) at 16 kHz."""
        try:
            frames, data = self._pcm.read()
            unread = self._pcm.avail()
        except alsa().ALSAAudioError as error:
            raise UserError(f"{self.device} was unplugged or failed ({_reason(error)}). Check its cable.") from None
        if frames < 0:
            self._converter = Converter(self._settings, self.rate_hz, self._settings.channels)
            raise Overrun
        # A real ring that is full has overrun. ALSA's virtual devices that have no clock are always full.
        self.late_s = unread / self.rate_hz if 0 < unread < self._ring else 0.0
        return self._converter.convert(decode(data, self.format, self.channels))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pcm.close()

    def _negotiate(self) -> None:
        """A card takes any request and does what it can, so ask, look at what it gave, and ask once more."""
        wanted = self._settings.audio
        formats = [wanted.format] if wanted.format else get_args(SampleFormat)
        needed = max(self._settings.channels) + 1
        self._open(wanted.rate or RATE_HZ, formats[0], needed)
        known = self._wake_if_known()
        if (self.rate_hz, self.format, self.channels) == (wanted.rate or RATE_HZ, formats[0], needed):
            return
        # Listing the counts of a device that takes any would never end.
        counts = [needed] if self.channels == needed else self._pcm.getchannels()
        offered, rates = self._pcm.getformats(), self._pcm.getrates()
        self._pcm.close()
        if max(counts) < needed:
            cure = f"It is a {known.title}. {known.cure}" if known and known.cure else LISTS_DEVICES
            raise UserError(f"{self.device} gives {max(counts)} channels and the array needs {needed}. {cure}")
        if not (usable := [name for name in formats if name in offered]):
            raise UserError(
                f"{self.device} gives {', '.join(offered)}, not {' or '.join(formats)}. "
                'Leave [audio] format out, or name the card with "plughw:".'
            )
        if self.rate_hz < RATE_HZ and isinstance(rates, list):  # the nearest rate was a lower one
            self.rate_hz = min((rate for rate in rates if rate >= RATE_HZ), default=self.rate_hz)
        self._open(wanted.rate or self.rate_hz, usable[0], min(count for count in counts if count >= needed))
        if self.rate_hz < RATE_HZ or self.rate_hz != (wanted.rate or self.rate_hz):
            self._pcm.close()
            cure = "Leave [audio] rate out." if wanted.rate else LISTS_DEVICES
            raise UserError(f"{self.device} runs at {self.rate_hz} Hz, not {wanted.rate or RATE_HZ}. {cure}")
        if self.channels < needed:
            self._pcm.close()
            raise UserError(f"{self.device} gives too few channels as {self.format}. Set another [audio] format.")

    def _wake_if_known(self) -> KnownCard | None:
        """At each opening, because a card forgets its controls when it loses power."""
        number = self._pcm.info()["card_no"]  # also of the card behind plughw or dsnoop
        if number >= 0:
            name, control_device = alsa().card_name(number)[0], f"hw:{number}"
        else:
            name, control_device = list_cards().get(self.device, ""), self.device
        if known := recognise(name):
            switch_capture_on(alsa(), control_device)
        return known

    def _open(self, rate_hz: int, sample_format: str, channels: int) -> None:
        library = alsa()
        # A whole hop for each read wakes the process least, and delays nothing: a hop waits for its last sample anyway.
        period = self._settings.audio.period or (
            HOP_SAMPLES if rate_hz == RATE_HZ else round(rate_hz * RESAMPLED_PERIOD_S)
        )
        self._pcm: Any = library.PCM(
            library.PCM_CAPTURE,
            device=self.device,
            rate=rate_hz,
            channels=channels,
            format=getattr(library, f"PCM_FORMAT_{sample_format}"),
            periodsize=period,
            periods=max(4, round(BUFFER_S * rate_hz / period)),
        )
        info = self._pcm.info()
        self.rate_hz = info["rate"]
        self.format = info["format_name"]
        self.channels = info["channels"]
        self.period = info["period_size"]
        self._ring: int = info["buffer_size"]


def _reason(error: Exception) -> str:
    return str(error).partition(" [")[0]


def _why_not_open(device: str, reason: str) -> str:
    if reason == os.strerror(errno.EBUSY):
        return (
            f"{device} is busy: it is in use by another program, such as the tetraloc service or a voice assistant. "
            "Stop it, or share the card with dsnoop (docs/sound-cards.md)."
        )
    if reason == os.strerror(errno.EACCES):
        return f'{device} may not be opened by this user. Add the user to the group "audio".'
    if not device:
        return f"No sound card is chosen yet. Set [audio] device. {LISTS_DEVICES}"
    if reason in map(os.strerror, (errno.ENOENT, errno.ENODEV, errno.ENXIO)):
        return f"{device} is absent. Plug it in, or set [audio] device. {LISTS_DEVICES}"
    return f"{device} cannot be opened ({reason}). {LISTS_DEVICES}"
