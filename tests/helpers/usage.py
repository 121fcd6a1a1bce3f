"""What a process has used so far, as Linux counts it."""

import os
import re
import time
from pathlib import Path


def cpu_s(pid):
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the kernel's clock id for a process's CPU time


def children(pid):
    return [int(stat.parent.name) for stat in Path("/proc").glob("[0-9]*/stat") if _fields(stat)[1:2] == [str(pid)]]


def family_cpu_s(pid):
    """With its children's, whether or not they have ended."""
    ended_ticks = sum(map(int, _fields(Path(f"/proc/{pid}/stat"))[13:15]))
    return cpu_s(pid) + ended_ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_s, children(pid)))


def memory_mb(pid, field="VmRSS"):
    return _count(Path(f"/proc/{pid}/status"), field) * 1024 / 1e6


def wake_ups(pid):
    return sum(_count(status, "voluntary_ctxt_switches") for status in Path(f"/proc/{pid}/task").glob("*/status"))


def threads(pid):
    return _count(Path(f"/proc/{pid}/status"), "Threads")


def _fields(stat):
    """From the state on. None are left of a process that has gone."""
    try:
        return stat.read_text().rpartition(")")[2].split()
    except OSError:
        return []


def _count(status, field):
    found = re.search(rf"^{field}:\s*(\d+)", status.read_text(), re.MULTILINE)
    return int(found[1]) if found else 0  # a process that has ended has no memory
