"""Keeps a process's memory, which holds audio, out of swap.

systemd's MemorySwapMax cannot: Raspberry Pi OS starts with swap on and the memory cgroup off.
"""

import ctypes
import resource
from pathlib import Path

MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4
MAY_SWAP = (
    "Audio could reach this machine's swap, because this user may not lock memory. "
    'Run tetraloc as its service or as root, allow "ulimit -l unlimited", or switch swap off.'
)

_is_locked = False


def lock_memory() -> None:
    """Locks each page as it is first used, so it costs no memory. A child process must call this again."""
    global _is_locked
    _, hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    # Under a limit, a lock that succeeds now makes a later allocation fail. At zero, only who is exempt succeeds.
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (hard if hard == resource.RLIM_INFINITY else 0, hard))
    _is_locked = ctypes.CDLL(None).mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0


def swap_risk(swaps: Path = Path("/proc/swaps")) -> str | None:
    """What to tell the user, if this process's memory can be swapped."""
    has_swap = swaps.exists() and len(swaps.read_text().splitlines()) > 1
    return MAY_SWAP if has_swap and not _is_locked else None
