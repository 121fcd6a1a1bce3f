"""Serves the page from a thread of its own, which sleeps while no browser is open."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from tornado.netutil import bind_sockets
from tornado.web import Application

from tetraloc.errors import UserError
from tetraloc.service.node import Node
from tetraloc.web import calibration, live, reports, room, setup
from tetraloc.web.access import Door, Login, Logout
from tetraloc.web.connections import BoundedServer

MAX_BODY_BYTES = 256 * 1024  # hundreds of zones fit
IDLE_CONNECTION_S = 60
ROUTES: list[Any] = [
    ("/login", Login),
    ("/api/logout", Logout),
    *setup.ROUTES,
    *room.ROUTES,
    *calibration.ROUTES,
    *reports.ROUTES,
    *live.ROUTES,
]


@contextmanager
def serve(node: Node, path: Path | None) -> Iterator[str]:
    """Serves `node`'s page and yields its address. `path` is the settings file; without one the page only shows."""
    web = node.settings.web
    door = Door(web)
    try:
        sockets = bind_sockets(web.port, web.host)
    except OSError as error:
        raise UserError(
            f"The page cannot listen on {web.host} port {web.port}: {error.strerror}. "
            "Stop the program that uses it, or change [web] host or port."
        ) from error
    port = sockets[0].getsockname()[1]
    application = Application(
        ROUTES,
        node=node,
        path=path,
        door=door,
        admitted=WeakSet(),
        port=port,
        calibration=calibration.Session(),
        template_path=Path(__file__).parent,
        log_function=lambda handler: None,
    )
    logging.getLogger("tornado.general").setLevel(logging.CRITICAL)  # or each malformed request is a line
    loop = asyncio.new_event_loop()
    stop = asyncio.Event()

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_listen(application, sockets, stop))

    thread = threading.Thread(target=run, name="web", daemon=True)
    thread.start()
    try:
        yield f"http://{_name(web.host)}:{port}/"
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(timeout=2)  # a take that is still listening must not hold up the exit


async def _listen(application: Application, sockets: list[socket.socket], stop: asyncio.Event) -> None:
    server = BoundedServer(
        application,
        admitted=application.settings["admitted"],
        max_buffer_size=2 * MAX_BODY_BYTES,
        max_body_size=MAX_BODY_BYTES,
        idle_connection_timeout=IDLE_CONNECTION_S,
        body_timeout=IDLE_CONNECTION_S,
    )
    server.add_sockets(sockets)
    await stop.wait()
    server.stop()
    await server.close_all_connections()


def _name(host: str) -> str:
    """What to type in a browser to reach a server that listens on `host`."""
    if host in ("0.0.0.0", "::"):
        return socket.gethostname().partition(".")[0] + ".local"
    return f"[{host}]" if ":" in host else host
