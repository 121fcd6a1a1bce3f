"""A memory card as a file, and its boot partition as another computer sees it."""

import json
import os
import subprocess
from pathlib import Path

CARD_BYTES = 4 << 30


def output(*command: object, stdin: bytes = b"") -> bytes:
    return subprocess.run(list(map(str, command)), input=stdin, stdout=subprocess.PIPE, check=True).stdout


class Card:
    def __init__(self, image: Path, path: Path) -> None:
        output("cp", "--sparse=always", image, path)
        os.truncate(path, CARD_BYTES)
        self.path = path
        self.table = json.loads(output("sfdisk", "--json", path))["partitiontable"]
        self._boot, self._root = (partition["start"] * 512 for partition in self.table["partitions"])

    def names(self) -> list[str]:
        return [line.removeprefix("::/") for line in self._mtools("mdir", "-b").decode().splitlines()]

    def read(self, name: str) -> bytes:
        return self._mtools("mcopy", f"::{name}", "-")

    def write(self, name: str, content: bytes) -> None:
        self._mtools("mcopy", "-o", "-", f"::{name}", stdin=content)

    def boot_bytes(self) -> bytes:
        """The whole partition, deleted files too."""
        with self.path.open("rb") as file:
            file.seek(self._boot)
            return file.read(self._root - self._boot)

    def ask_root(self, request: str) -> str:
        """Looks into the root file system with debugfs: "ls /etc", "cat /etc/fstab"."""
        command = ["debugfs", "-R", request, f"{self.path}?offset={self._root}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def copy_from_root(self, folder: str, to: Path) -> Path:
        self.ask_root(f'rdump {folder} "{to}"')
        return to / Path(folder).name

    def boot_config(self) -> dict[str, str]:
        lines = self.read("config.txt").decode().replace("initramfs ", "initramfs=").splitlines()
        return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))

    def _mtools(self, tool: str, *arguments: str, stdin: bytes = b"") -> bytes:
        return output(tool, "-i", f"{self.path}@@{self._boot}", *arguments, stdin=stdin)
