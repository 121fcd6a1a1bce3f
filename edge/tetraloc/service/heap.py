"""Keeps the heap of a process that runs for months from growing in steps.

What the survey keeps comes to lie all over the heap. A rare large block then finds no gap, and glibc grows the heap for
it, for good. A block that is mapped on its own goes back when it is freed.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MAPPED_BYTES = 600_000  # every block of an ordinary hop is smaller, with eight microphones too
SPARE_BYTES = 2**24  # stay with the heap when they are freed, or each hop would pay for fresh pages


def keep_heap_level() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES)
        mallopt(M_TRIM_THRESHOLD, SPARE_BYTES)
