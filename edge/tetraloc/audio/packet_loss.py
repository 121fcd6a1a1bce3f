"""Notices a USB card that delivers less audio than time passes.

A Pi 3's USB controller can miss packets, and ALSA then closes the gap without a word. The channels stay in step, but
each gap shifts the echoes against the direct sound. docs/array.md measures what that costs.
"""

import math
from pathlib import Path

from tetraloc.acoustics import HOP_S

BLOCK_HOPS = 8
HARMFUL, HARMLESS = 0.007, 0.003  # of the audio: over 1% the radius starts to fail. A crystal is off by 0.01%


class PacketLoss:
    """For one unbroken stream: make another after an overrun, or when the card opens again."""

    def __init__(self, cards: Path = Path("/proc/asound")) -> None:
        self.fault: str | None = None
        self._cards = cards
        self._hops = 0
        self._lag_s = math.inf
        self._lags_s: list[float] = []  # the least of each block, because a busy machine only ever adds to it

    def hear(self, heard_s: float) -> None:
        """Once a hop, with the monotonic time of its newest sample."""
        self._hops += 1
        self._lag_s = min(self._lag_s, heard_s - self._hops * HOP_S)
        if self._hops % BLOCK_HOPS == 0:
            self._lags_s, self._lag_s = [*self._lags_s[-2:], self._lag_s], math.inf
            if len(self._lags_s) == 3:
                self._judge(*self._lags_s)

    def _judge(self, first_s: float, second_s: float, third_s: float) -> None:
        """By two blocks in a row: one long gap is no lasting loss."""
        least, most = sorted(lost_s / (BLOCK_HOPS * HOP_S) for lost_s in (second_s - first_s, third_s - second_s))
        if most < HARMLESS:
            self.fault = None
        elif least > HARMFUL and self._usb_is_capturing():
            self.fault = (
                f"Over {HARMFUL:.1%} of the audio is lost on the USB bus, so positions would be wrong. "
                "Unplug hubs and other USB devices, set a lower [audio] rate, or use a Pi 4 or 5."
            )

    def _usb_is_capturing(self) -> bool:
        """A virtual device need not keep time."""
        states = (state for card in self._cards.glob("card*/usbid") for state in card.parent.glob("pcm*c/sub*/status"))
        try:
            return any("RUNNING" in state.read_text() for state in states)
        except OSError:  # unplugged meanwhile
            return False
