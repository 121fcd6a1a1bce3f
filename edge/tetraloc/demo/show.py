"""Runs the service on the recording, and pairs what a subscriber receives with the truth."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from queue import Empty
from typing import Any

from tetraloc.demo.broker import Delivery, deliveries, embedded_broker
from tetraloc.demo.take import (
    EVENING,
    EVENING_SETTINGS,
    EVENING_TRUTH,
    LESSON_S,
    Player,
    demo_settings,
    true_position,
    true_room_m,
)
from tetraloc.errors import UserError
from tetraloc.locate.model import Model
from tetraloc.service.node import Node
from tetraloc.settings import Web
from tetraloc.survey.learned import Learned
from tetraloc.web.server import serve

LONGEST_WAIT_S = 90.0  # for the fit, on a slow or busy machine


def play(model: str | None, repeat: bool, announce: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """A row for each message that has a talker in it. `error_m` is the dominant talker's, if that one speaks.

    After the lesson, the recording waits for the room to be found. Each row says whether it has been.
    """
    player = Player(EVENING, LESSON_S)
    with ExitStack() as stack:
        mqtt = stack.enter_context(embedded_broker())
        node = Node(demo_settings(mqtt, path=EVENING_SETTINGS), model, open_source=lambda settings: player)
        try:
            url = stack.enter_context(serve(node, None))
        except UserError:  # the usual port is taken, perhaps by the real service
            node.settings = demo_settings(mqtt, Web(port=0), EVENING_SETTINGS)
            url = stack.enter_context(serve(node, None))
        inbox = stack.enter_context(deliveries(node.settings.topic, mqtt))
        announce(f"Live view: {url}\nSubscribed to {node.settings.topic}/talkers on {mqtt.host}:{mqtt.port}")

        thread = threading.Thread(target=node.run, name="node", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(node.stop)
        is_found, can_find = False, Model(model).is_default_kind
        while thread.is_alive() and (repeat or time.time() < (player.started_s or math.inf) + player.length_s):
            if not is_found and (learned := node.learned) and learned.is_surveyed:
                is_found = True
                announce(_found(learned))
            if player.waits and (is_found or not can_find or player.waited_s > LONGEST_WAIT_S):
                player.waits = False
            try:
                delivery = inbox.get(timeout=0.1)
            except Empty:
                continue
            if row := _row(delivery, player, repeat):
                yield row | {"surveyed": is_found}


def _found(learned: Learned) -> str:
    return (
        f"The node has found its room: {_words(learned.box.size_m.tolist())} m. It is truly {_words(true_room_m())} m."
    )


def _words(size_m: list[float]) -> str:
    return " x ".join(f"{side_m:.2f}" for side_m in (max(size_m[:2]), min(size_m[:2]), size_m[2]))


def _row(delivery: Delivery, player: Player, repeat: bool) -> dict[str, Any] | None:
    t = player.played_s(delivery.heard_s, repeat)
    if not (delivery.talkers and t and (truth := true_position(t, EVENING_TRUTH))):
        return None
    talker = delivery.talkers[0]
    error_m = round(math.dist([talker[axis] for axis in "xyz"], truth), 3) if talker["speaking"] else None
    return {"t": round(t, 3), "talkers": delivery.talkers, "truth": truth, "error_m": error_m}
