"""Positions and talkers in a recording: the public calls, which the commands use too.

Each applies all of the settings: channels, polarity, the array, the room and the zones. It resamples, and it runs the
channel check. What that puts right is logged as a warning. Audio with a bad channel gives no positions, and a lasting
fault raises UserError after the last answer. Nothing is read before the first answer is asked for.
"""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from tetraloc.acoustics import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES, Floats
from tetraloc.audio.channel_check import ChannelWatch, Verdict
from tetraloc.audio.files import IN_MEMORY, blocks_of, read_blocks
from tetraloc.errors import UserError
from tetraloc.locate.evidence import Position
from tetraloc.locate.localizer import Localizer
from tetraloc.locate.model import Model
from tetraloc.settings import Settings, load
from tetraloc.track.updates import Update

if TYPE_CHECKING:
    from tetraloc.survey.learned import Learned
    from tetraloc.survey.places import Places
    from tetraloc.track.tracker import Tracker

# No call has a default for it: with the wrong settings, the answers are wrong and look right.
AnySettings = Settings | Path | str | None  # or their file; None is the defaults
AnyModel = Model | Path | str | None  # or its name or file; None is the one that the settings name

LOOK_AHEAD_S = 30

log = logging.getLogger(__name__)


def locate_file(
    path: Path | str,
    settings: AnySettings,
    model: AnyModel = None,
    *,
    every: bool = False,
    learned: "Learned | None" = None,
) -> Iterator[tuple[float, Position]]:
    """The end of each half second of speech, in seconds, and where it came from. With `every`, of each half second."""
    settings = _loaded(settings)
    yield from _locate(read_blocks(path, settings, WINDOW_SAMPLES), path, settings, model, every, learned)


def locate_audio(
    audio: ArrayLike, rate_hz: int, settings: AnySettings, model: AnyModel = None, *, every: bool = False
) -> Iterator[tuple[float, Position]]:
    """As `locate_file`, for (samples, channels) as a file or the card holds them."""
    settings = _loaded(settings)
    yield from _locate(blocks_of(audio, rate_hz, settings, WINDOW_SAMPLES), IN_MEMORY, settings, model, every, None)


def track_file(
    path: Path | str,
    settings: AnySettings,
    model: AnyModel = None,
    *,
    learned: "Learned | None" = None,
    places: "Places | None" = None,
) -> Iterator[Update]:
    """What the service would report: an update for each hop, then one more at the same `t`, which ends all turns."""
    settings = _loaded(settings)
    yield from follow(_tracker(settings, model, learned, places), read_blocks(path, settings), path)


def track_audio(audio: ArrayLike, rate_hz: int, settings: AnySettings, model: AnyModel = None) -> Iterator[Update]:
    """As `track_file`, for (samples, channels) as a file or the card holds them."""
    settings = _loaded(settings)
    yield from follow(_tracker(settings, model, None, None), blocks_of(audio, rate_hz, settings), IN_MEMORY)


def _loaded(settings: AnySettings) -> Settings:
    return settings if isinstance(settings, Settings) else load(settings)


def _locate(
    windows: Iterable[Floats],
    name: Path | str,
    settings: Settings,
    model: AnyModel,
    every: bool,
    learned: "Learned | None",
) -> Iterator[tuple[float, Position]]:
    typed = settings.geometry()
    localizer = Localizer(learned.geometry(typed) if learned else typed, model or settings.model)
    answer = localizer.estimate if every else localizer.locate
    watch = ChannelWatch(settings.array.microphones_m, settings.channels)
    verdict = Verdict(watch)
    windows = _rehearsed(windows, name, watch)
    for count, window in enumerate((window for window in windows if len(window) == WINDOW_SAMPLES), 1):
        heard = watch.hear(window)
        verdict.weigh(heard is not None)
        if (heard is not None or watch.all_zero) and (position := answer(window if heard is None else heard)):
            yield count * WINDOW_SAMPLES / RATE_HZ, position
    _conclude(name, watch, verdict)


def _tracker(settings: Settings, model: AnyModel, learned: "Learned | None", places: "Places | None") -> "Tracker":
    from tetraloc.track.tracker import Tracker  # late, so that `locate` starts without it

    return Tracker.from_settings(settings, model, learned, places)


def follow(tracker: "Tracker", hops: Iterable[Floats], name: Path | str) -> Iterator[Update]:
    """One recording through a tracker. `name` is its path, or "-" for audio that is live."""
    verdict = Verdict(tracker.watch)
    for hop in _rehearsed(hops, name, tracker.watch):
        if len(hop) == HOP_SAMPLES:
            (update,) = tracker.feed(hop)
            verdict.weigh(tracker.is_trusted)
            yield update
    yield tracker.interrupt()
    _conclude(name, tracker.watch, verdict)


def _rehearsed(blocks: Iterable[Floats], name: Path | str, watch: ChannelWatch) -> Iterator[Floats]:
    """The same blocks, once the watch has looked ahead, so that a delay is put right from the first word.

    A pipe may be live, and is not kept waiting.
    """
    blocks, held, samples = iter(blocks), deque[Floats](), 0
    try:
        for block in blocks if name == IN_MEMORY or (name != "-" and os.path.isfile(name)) else ():
            held.append(block)
            samples += len(block)
            if len(block) < HOP_SAMPLES or not watch.rehearse(block) or samples > LOOK_AHEAD_S * RATE_HZ:
                break
    except UserError:  # what lies before the damage still has its answers
        yield from held
        raise
    while held:
        yield held.popleft()
    yield from blocks


def _conclude(name: Path | str, watch: ChannelWatch, verdict: Verdict) -> None:
    for correction in watch.corrections:
        log.warning("%s: %s", name if str(name).isprintable() else ascii(str(name)), correction)
    if verdict.fault:
        raise UserError(f"{name}: {verdict.fault}")
