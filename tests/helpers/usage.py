"""What a process has used so far, as Linux counts it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path


def cpu_s(pid):
    """Of all its threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # the kernel's clock id for a process's CPU time


def children(pid):
    """For each that is running, the fields of its `stat` after its name."""
    stats = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            stats.append(_stat(path.name))
    return [stat for stat in stats if int(stat[1]) == pid]


def family_cpu_s(pid):
    """With its children, running or ended. They are counted in hundredths of a second."""
    ticks = _stat(pid)[13:15] + [spent for stat in children(pid) for spent in stat[11:15]]
    return cpu_s(pid) + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def memory_mb(pid, field="VmRSS"):
    return _count(Path(f"/proc/{pid}/status"), field) * 1024 / 1e6


def wake_ups(pid):
    return sum(_count(status, "voluntary_ctxt_switches") for status in Path(f"/proc/{pid}/task").glob("*/status"))


def threads(pid):
    return _count(Path(f"/proc/{pid}/status"), "Threads")


def _count(status, field):
    found = re.search(rf"^{field}:\s*(\d+)", status.read_text(), re.MULTILINE)
    return int(found[1]) if found else 0  # a process that has ended has no memory
