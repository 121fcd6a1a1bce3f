"""pi5_overlay.py BOOT: writes the overlay that turns the kernel's device tree for a Pi 5 into its tree for a later one.

Most Pi 5 boards have the D0 revision of the chip, and crash on the tree of the first. The kernel has a tree for each,
but the firmware always loads the first, and on a D0 adds overlays/bcm2712d0.dtbo, which Debian does not ship.
"""

import struct
import sys
from pathlib import Path
from typing import Any

FIRST, D0, OVERLAY = "bcm2712-rpi-5-b.dtb", "bcm2712-d-rpi-5-b.dtb", "overlays/bcm2712d0.dtbo"
# The flattened format of the Devicetree Specification, version 17.
HEADER = struct.Struct(">10I")
MAGIC = 0xD00DFEED
BEGIN_NODE, END_NODE, PROPERTY, END = 1, 2, 3, 9

Node = dict[bytes, Any]  # a property is bytes, and a child is a Node


def parse(blob: bytes) -> Node:
    magic, _, at, names_at, *_ = HEADER.unpack_from(blob)
    if magic != MAGIC:
        raise ValueError("This is not a device tree.")
    path: list[Node] = [{}]
    while (token := int.from_bytes(blob[at : at + 4])) != END:
        at += 4
        if token == BEGIN_NODE:
            name = blob[at : blob.index(0, at)]
            path.append(path[-1].setdefault(name, {}))
            at += len(name) + 1
        elif token == END_NODE:
            path.pop()
        elif token == PROPERTY:
            length, name_at = struct.unpack_from(">2I", blob, at)
            name = blob[names_at + name_at : blob.index(0, names_at + name_at)]
            path[-1][name] = blob[at + 8 : at + 8 + length]
            at += 8 + length
        elif at > len(blob):
            raise ValueError("This device tree is cut short.")
        at += -at % 4
    return path[0][b""]


def flatten(root: Node) -> bytes:
    structure, names = bytearray(), bytearray()

    def add(content: bytes, *words: int) -> None:
        structure.extend(struct.pack(f">{len(words)}I", *words) + content + bytes(-len(content) % 4))

    def add_node(name: bytes, node: Node) -> None:
        add(name + b"\0", BEGIN_NODE)
        for key, value in sorted(node.items(), key=lambda item: isinstance(item[1], dict)):  # properties come first
            if isinstance(value, dict):
                add_node(key, value)
            else:
                add(value, PROPERTY, len(value), len(names))
                names.extend(key + b"\0")
        add(b"", END_NODE)

    add_node(b"", root)
    add(b"", END)
    no_reservations = bytes(16)
    structure_at = HEADER.size + len(no_reservations)
    names_at = structure_at + len(structure)
    places = names_at + len(names), structure_at, names_at, HEADER.size
    return HEADER.pack(MAGIC, *places, 17, 16, 0, len(names), len(structure)) + no_reservations + structure + names


def difference(before: Node, after: Node) -> Node:
    """What is new or changed. An overlay cannot take anything away."""
    return {
        name: difference(before.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in after.items()
        if value != before.get(name)
    }


def main(boot: Path) -> None:
    changes = difference(*(parse((boot / name).read_bytes()) for name in (FIRST, D0)))
    (boot / OVERLAY).parent.mkdir(exist_ok=True)
    (boot / OVERLAY).write_bytes(flatten({b"fragment@0": {b"target-path": b"/\0", b"__overlay__": changes}}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
