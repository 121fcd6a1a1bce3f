"""Asks a Pi's firmware through its mailbox, as `vcgencmd` does. Only Raspberry Pi's own kernel offers that."""

import fcntl
import struct
from contextlib import suppress
from pathlib import Path

MAILBOXES = ("dev/vcio_gencmd", "dev/vcio")  # the first takes only these commands, and exists since May 2026
PROPERTY_IOCTL = 3 << 30 | struct.calcsize("P") << 16 | 100 << 8  # _IOWR(100, 0, char *)
GENCMD_TAG, SUCCESS = 0x00030080, 0x80000000
TEXT_BYTES = 1024
# Its size and status; the tag, its room and its length; the command's error and text; the end.
MESSAGE = struct.Struct(f"=6I{TEXT_BYTES}sI")


def ask(command: str, root: Path = Path("/")) -> int | None:
    """The number in an answer such as "throttled=0x50005". None if there is no mailbox, or no such answer."""
    for mailbox in MAILBOXES:
        message = bytearray(MESSAGE.pack(MESSAGE.size, 0, GENCMD_TAG, TEXT_BYTES, 0, 0, command.encode(), 0))
        with suppress(OSError, ValueError), open(root / mailbox, "rb", buffering=0) as device:
            fcntl.ioctl(device, PROPERTY_IOCTL, message)
            _, status, _, _, _, error, text, _ = MESSAGE.unpack(message)
            if status == SUCCESS and not error:
                return int(text.partition(b"\0")[0].partition(b"=")[2], 0)
    return None
