"""An emulated 64-bit ARM machine that starts from a card as a Pi would, from the kernel onwards."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from card import Card, output

T = TypeVar("T")

PATIENCE_S = 1800  # an emulator on a busy machine
SSH, MQTT, PAGE = 22, 1883, 8750
# Its serial port, and two Wi-Fi radios that hear each other.
EMULATED_PARTS = "console=ttyAMA0 loglevel=4 modules_load=mac80211_hwsim"


class Machine:
    """It reaches no network. Three of its ports are forwarded from this machine's loopback."""

    def __init__(self, card: Card, key: Path, user: str) -> None:
        self.card, self.key, self.user = card, key, user
        self.folder = card.path.parent
        self.ports = {port: _free_port() for port in (SSH, MQTT, PAGE)}
        self.traffic = self.folder / "traffic.pcap"

    @contextmanager
    def powered(self) -> Iterator[None]:
        """Leaving the block cuts the power: what the guest has not yet written is lost."""
        config = self.card.boot_config()
        for part in ("kernel", "initramfs"):
            (self.folder / part).write_bytes(self.card.read(config[part]))
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:{outer}-:{inner}" for inner, outer in self.ports.items())
        options = {
            "-machine": "virt",
            "-cpu": "cortex-a53",  # the Pi 3's, with its memory
            "-m": "1G",
            # The guest's clock counts instructions, so its audio and time-outs hold however slow this machine is.
            "-icount": "shift=0",
            "-kernel": self.folder / "kernel",
            "-initrd": self.folder / "initramfs",
            "-append": f"{self.card.read('cmdline.txt').decode().strip()} {EMULATED_PARTS}",
            "-drive": f"file={self.card.path},format=raw,if=virtio",
            "-netdev": f"user,id=net,restrict=on{forwards}",
            "-device": "virtio-net-pci,netdev=net,romfile=",
            "-object": f"filter-dump,id=dump,netdev=net,file={self.traffic}",
            "-display": "none",
            "-chardev": f"file,id=console,append=on,path={self.folder / 'console.log'}",
            "-serial": "chardev:console",
        }
        self._qemu = subprocess.Popen(
            ["qemu-system-aarch64", *(str(word) for pair in options.items() for word in pair)]
        )
        try:
            yield
        finally:
            self._qemu.kill()
            self._qemu.wait()

    def wait_for(self, condition: Callable[[], T | None], what: str) -> T:
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert self._qemu.poll() is None, f"The emulator stopped before {what}."
            assert time.monotonic() < deadline, f"Gave up waiting for {what}. See {self.folder / 'console.log'}."
            time.sleep(2)
        return value

    def log_in(self) -> None:
        self.wait_for(lambda: subprocess.run(self._ssh("true"), capture_output=True).returncode == 0, "SSH")

    def run(self, command: str, stdin: bytes = b"") -> str:
        return output(*self._ssh(command), stdin=stdin).decode().strip()

    def run_until_true(self, condition: str, patience_s: float = 120) -> None:
        self.run(f"timeout {patience_s} sh -c 'until {condition}; do sleep 3; done'")

    def plug_in_card(self) -> None:
        """One that captures what is played into it. Returns once the service has opened it."""
        self.run("sudo modprobe snd_aloop")
        self.run_until_true("grep -qs RUNNING /proc/asound/Loopback/pcm1c/sub0/status")

    def _ssh(self, command: str) -> list[str]:
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": 30,
            "IdentityFile": self.key,
            "IdentitiesOnly": "yes",
            "Port": self.ports[SSH],
            "StrictHostKeyChecking": "accept-new",  # and the same key after the power cut
            "UserKnownHostsFile": self.folder / "known_hosts",
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        return ["ssh", "-F", "none", *flags, f"{self.user}@127.0.0.1", command]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
