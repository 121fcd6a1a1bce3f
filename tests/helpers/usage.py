"""What a process has used so far, as Linux counts it."""

import re
import time
from pathlib import Path


def cpu_s(pid):
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the kernel's clock id for a process's CPU time


def memory_mb(pid, field="VmRSS"):
    return _count(Path(f"/proc/{pid}/status"), field) * 1024 / 1e6


def wake_ups(pid):
    return sum(_count(status, "voluntary_ctxt_switches") for status in Path(f"/proc/{pid}/task").glob("*/status"))


def threads(pid):
    return _count(Path(f"/proc/{pid}/status"), "Threads")


def _count(status, field):
    found = re.search(rf"^{field}:\s*(\d+)", status.read_text(), re.MULTILINE)
    return int(found[1]) if found else 0  # a process that has ended has no memory
