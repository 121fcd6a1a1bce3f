"""Checks each part of an installation. A failure's text is the UserError that the service itself would give."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from tetraloc.acoustics import HOP_S, WINDOW_SAMPLES
from tetraloc.audio.alsa import Card, alsa, list_cards
from tetraloc.audio.capture import listen
from tetraloc.audio.channel_check import ChannelWatch
from tetraloc.audio.packet_loss import PacketLoss
from tetraloc.errors import UserError
from tetraloc.files.memory import memory_path, recall
from tetraloc.locate.localizer import Localizer
from tetraloc.mqtt.acl import check_access
from tetraloc.mqtt.connection import Connection
from tetraloc.service import bug_report, machine
from tetraloc.service.benchmark import run_benchmark
from tetraloc.settings import Settings, load
from tetraloc.survey.learned import AMBIGUOUS
from tetraloc.web.access import lock_for

LISTEN_HOPS = 24  # three seconds: the channel watch needs two to call silence a fault
LONGEST_LIST = 8
HEALTH_WAIT_S = 1.0  # a retained message comes at once
REPORT_BENCH_S = 8
DESCRIBE_THE_HOME = ("settings", "room", "broker", "page")  # so a report says only that they passed


@dataclass(frozen=True)
class Finding:
    part: str
    ok: bool
    detail: str


def examine(path: Path | None, model: str | None = None) -> Iterator[Finding]:
    """Yields each finding as it is made. One failure does not stop the checks that can do without it."""
    yield board_finding(machine.board_json())
    try:
        settings = load(path)
    except UserError as error:
        yield Finding("settings", False, str(error))
        yield from _cards()
        return
    yield Finding("settings", True, _describe(settings, path))
    yield _check("model", lambda: _model(settings, model))
    if path and settings.room.learn:
        yield _check("room", lambda: _room(settings, path))
    yield from _cards()
    capture = _check("capture", lambda: _capture(settings))
    yield capture
    if capture.ok:
        yield from _channels(settings)
    yield _check("broker", lambda: check_access(settings))
    yield _check("page", lambda: _page(settings))


def report_text(path: Path | None, model: str | None, findings: Iterable[Finding]) -> str:
    """A running service holds the card, so it is asked for its channels and timings. Without them, the bench runs."""
    checks = [replace(each, detail="") if each.ok and each.part in DESCRIBE_THE_HOME else each for each in findings]
    settings = health = bench = None
    with suppress(UserError):  # the findings say why
        settings = load(path)
        health = _retained_health(settings)
    if not (health and health.get("audio_s")):
        try:
            bench = run_benchmark(model or (settings.model if settings else None), REPORT_BENCH_S)
        except UserError as error:
            checks.append(Finding("bench", False, str(error)))
    return bug_report.report(settings, map(asdict, checks), health, bench, bug_report.journal("--unit=tetraloc"))


def _retained_health(settings: Settings) -> dict[str, Any] | None:
    payloads: SimpleQueue[bytes] = SimpleQueue()

    def subscribe() -> None:
        connection.client.subscribe(f"{settings.topic}/health")

    connection = Connection(settings.mqtt, subscribe)
    connection.client.on_message = lambda _client, _data, message: payloads.put(bytes(message.payload))
    with connection.opened(), suppress(Empty, ValueError):
        health = json.loads(payloads.get(timeout=HEALTH_WAIT_S))
        return health if isinstance(health, dict) else None
    return None


def board_finding(board: dict[str, Any]) -> Finding:
    """A weak supply upsets USB, so it is a failure. Heat only slows the node."""
    flags, temperature_c = board["throttling"], board["temperature_c"]
    throttling = "throttling unknown" if flags is None else ", ".join(flags) or "no throttling"
    detail = ", ".join(filter(None, (board["board"], temperature_c and f"{temperature_c:.0f} C", throttling)))
    if "under-voltage" in throttling:
        return Finding("board", False, f"{detail}. Use the board's official power supply, and give the card its own.")
    return Finding("board", True, detail)


def _check(part: str, work: Callable[[], str]) -> Finding:
    try:
        return Finding(part, True, work())
    except UserError as error:
        return Finding(part, False, str(error))


def _describe(settings: Settings, path: Path | None) -> str:
    array = settings.array.preset or ("own array" if settings.array.microphones else "tetrahedron")
    size = settings.room.size
    room = f"a {' x '.join(f'{side:g}' for side in size)} m room" if size else "no room, so distances are rough"
    return f"{path or 'no file, so the defaults'}: {array}, {room}, zones: {len(settings.zones)}"


def _model(settings: Settings, model: str | None) -> str:
    localizer = Localizer.from_settings(settings, model)
    localizer.estimate(np.random.default_rng(0).normal(0, 0.01, (WINDOW_SAMPLES, len(settings.channels))))
    return f"{localizer.model.name} loads and answers"


def _room(settings: Settings, path: Path) -> str:
    if not (learned := recall(memory_path(path), settings)):
        return "not surveyed yet: the service does so as people speak"
    if learned.is_ambiguous:
        raise UserError(AMBIGUOUS)
    size = " x ".join(f"{side_m:.2f}" for side_m in learned.box.size_m)
    return f"{size} m, sure of {learned.sure_surfaces} of its six surfaces. {learned.notice or ''}".rstrip()


def _cards() -> Iterator[Finding]:
    try:
        cards = list_cards()
    except UserError as error:
        yield Finding("cards", False, str(error))
        return
    for name, description in cards.items():
        # A virtual device can start a sound server, or claim a billion channel counts that take minutes to list.
        offer = f"; {offer_of(name)}" if name.startswith("hw:") else ""
        yield Finding("card", True, f"{name}: {description}{offer}")


def offer_of(name: str) -> str:
    """The channel counts, formats and rates of a card, or why it cannot be asked."""
    library = alsa()
    try:
        pcm = library.PCM(library.PCM_CAPTURE, library.PCM_NONBLOCK, device=name)
    except library.ALSAAudioError as error:
        return str(error).partition(" [")[0]
    counts, formats, rates = pcm.getchannels(), list(pcm.getformats()), pcm.getrates()
    pcm.close()
    rates = f"{rates[0]} to {rates[1]}" if isinstance(rates, tuple) else _listed(np.atleast_1d(rates).tolist())
    return f"{_listed(counts)} channels; {_listed(formats)}; {rates} Hz"


def _listed(values: list[int] | list[str]) -> str:
    return ", ".join(map(str, values[:LONGEST_LIST])) + (" and more" if len(values) > LONGEST_LIST else "")


def _capture(settings: Settings) -> str:
    with Card(settings) as card:
        return f"{card.device} opens with {card.channels} channels of {card.format} at {card.rate_hz} Hz"


def _channels(settings: Settings) -> Iterator[Finding]:
    try:
        audio = listen(settings, LISTEN_HOPS * HOP_S, PacketLoss())
    except UserError as error:
        yield Finding("channels", False, str(error))
        return
    watch = ChannelWatch(settings.array.microphones_m, settings.channels)
    watch.rehearse(audio)
    is_trusted = watch.hear(audio) is not None
    for channel in watch.report():
        detail = ". ".join(
            filter(None, [f"{channel['state']}, {channel['level_dbfs']:.0f} dBFS", channel["correction"]])
        )
        yield Finding(f"channel {channel['channel']}", channel["state"] == "ok", detail)
    if watch.fault:
        yield Finding("channels", False, watch.fault)
    elif not is_trusted and watch.suspicion:
        yield Finding("channels", False, f"Not sure yet. Talk while doctor runs again. Perhaps: {watch.suspicion}")


def _page(settings: Settings) -> str:
    web = settings.web
    if not web.enabled:
        return "switched off"
    return f"{web.host} port {web.port}, {'with a password' if lock_for(web) else 'for this machine only'}"
