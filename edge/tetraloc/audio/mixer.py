"""Switches a card's capture on. The XVF3800 starts with its raw channels off, and the image has no mixer program."""

from contextlib import closing, suppress
from types import ModuleType
from typing import Any


def switch_capture_on(library: ModuleType, control_device: str) -> None:
    """`library` is pyalsaaudio. A control that refuses is left: the channel check names a channel that stays silent."""
    names: list[str] = []
    with suppress(library.ALSAAudioError):
        names = library.mixers(device=control_device)
    for place, name in enumerate(names):
        index = names[:place].count(name)  # a USB card has one control for its channels, and a namesake for all
        with suppress(library.ALSAAudioError), closing(library.Mixer(name, index, device=control_device)) as control:
            if "Capture Mute" in control.switchcap() and not all(control.getrec()):
                control.setrec(1)
            if "Capture Volume" in control.volumecap():
                _raise_silent_channels(library, control)


def _raise_silent_channels(library: ModuleType, control: Any) -> None:
    """To the level of the others, which the user may have chosen. These controls only attenuate, so full is 0 dB."""
    raw = {"pcmtype": library.PCM_CAPTURE, "units": library.VOLUME_UNITS_RAW}
    (silent, full), levels = control.getrange(**raw), control.getvolume(**raw)
    wanted = max(levels) if max(levels) > silent else full
    for channel, level in enumerate(levels):
        if level == silent:
            control.setvolume(wanted, channel, **raw)
