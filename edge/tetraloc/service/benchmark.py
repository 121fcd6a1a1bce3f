"""Runs `tetraloc bench` for a caller that has other work, such as the service's page."""

import json
import os
import subprocess
import sys
import threading
from typing import Any

from tetraloc.errors import UserError

_running = threading.Lock()


def run_benchmark(model: str | None = None, seconds: int = 20) -> dict[str, Any]:
    """What `bench --json` prints, after 1.5 times `seconds` and ten more. It uses no card, and its own broker."""
    command = [sys.executable, "-P", "-m", "tetraloc", "bench", "--json", "--own-broker", f"--config={os.devnull}"]
    command += [f"--seconds={seconds}", *([f"--model={model}"] if model else [])]
    # Or the node under measurement would tell systemd that the service is stopping.
    environment = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
    if not _running.acquire(blocking=False):
        raise UserError("A measurement is running already. Wait for it to end.")
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    finally:
        _running.release()
    if done.returncode:
        _, found, why = done.stderr.strip().rpartition("Error: ")
        raise UserError(why if found else f"The measurement stopped with status {done.returncode}. Free some memory.")
    return json.loads(done.stdout)
