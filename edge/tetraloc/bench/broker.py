"""A broker for the bench alone, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from tetraloc.demo.broker import LOOPBACK, embedded_broker
from tetraloc.errors import UserError
from tetraloc.mqtt.connection import ANSWER_S
from tetraloc.settings import Mqtt


def own_broker() -> AbstractContextManager[Mqtt]:
    """Yields the settings that reach it. The image and the installer bring Mosquitto, and `make demo` the other."""
    program = shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    return _mosquitto(program) if program else embedded_broker()


@contextmanager
def _mosquitto(program: str) -> Iterator[Mqtt]:
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as config:
        config.write(f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\nlog_dest none\n")
        config.flush()
        with subprocess.Popen([program, "-c", config.name]) as process:
            try:
                deadline_s = time.monotonic() + ANSWER_S
                while not _listens(port):
                    if process.poll() is not None or time.monotonic() > deadline_s:
                        raise UserError(f"{program} did not start. Give --config, to measure through your own broker.")
                    time.sleep(0.05)
                yield Mqtt(host=LOOPBACK, port=port, discovery=False)
            finally:
                process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
