#!/usr/bin/python3
"""Stands in for systemctl. It runs the installed units' own commands as their users, without their confinement."""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

UNITS, RUN = Path("/usr/local/lib/systemd/system"), Path("/run/systemd")
START_S = 90


def active_pid(unit: str) -> int | None:
    try:
        pid = int((RUN / unit).read_text())
        return None if "(zombie)" in Path(f"/proc/{pid}/status").read_text() else pid
    except OSError:
        return None


def stop(unit: str) -> None:
    if pid := active_pid(unit):
        os.kill(pid, signal.SIGTERM)
        while active_pid(unit):
            time.sleep(0.1)


def start(unit: str) -> bool:
    keys = dict(line.split("=", 1) for line in (UNITS / unit).read_text().splitlines() if "=" in line)
    if not Path(keys.get("ConditionPathExists", "/")).exists():
        return True
    user = keys.get("User", "nobody")
    if "StateDirectory" in keys:
        (folder := Path("/var/lib", keys["StateDirectory"])).mkdir(0o700, exist_ok=True)
        shutil.chown(folder, user, user)
    if "LoadCredential" in keys:
        name, source = keys["LoadCredential"].split(":")
        subprocess.run(["install", "-D", "-o", user, source, f"/run/credentials/{unit}/{name}"], check=True)
    rights = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"] if "AmbientCapabilities" in keys else []
    command = ["setpriv", f"--reuid={user}", "--regid=audio", "--clear-groups", *rights, *keys["ExecStart"].split()]
    environment = {"NOTIFY_SOCKET": f"@{unit}", "ALSA_CONFIG_PATH": os.environ["ALSA_CONFIG_PATH"]}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, (RUN / "journal").open("a") as journal:
        notices.bind(f"\0{unit}")
        process = subprocess.Popen(command, env=environment, stdout=journal, stderr=journal, cwd="/", umask=0o077)
        if keys["Type"] == "oneshot":
            return process.wait() == 0
        (RUN / unit).write_text(str(process.pid))
        deadline_s = time.monotonic() + START_S
        while process.poll() is None and time.monotonic() < deadline_s:
            if select.select([notices], [], [], 0.2)[0] and b"READY=1" in notices.recv(4096):
                return True
    return False


def main(verb: str, *units: str) -> bool:
    if verb in ("stop", "restart", "disable"):
        for unit in reversed(units):
            stop(unit)
    if verb == "restart":
        return all([start(unit) for unit in units])
    return verb != "is-active" or all(map(active_pid, units))


if __name__ == "__main__":
    sys.exit(not main(*(word for word in sys.argv[1:] if not word.startswith("-"))))
