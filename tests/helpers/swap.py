"""Which of a process's memory could reach swap."""

import re


def swappable(smaps):
    """The writable mappings that are not locked. A droppable one, which glibc's getrandom keeps, cannot be locked: the
    kernel discards it instead of swapping it."""
    flags = [set(line.split()) for line in re.findall(r"(?m)^VmFlags: (.*)", smaps)]
    assert flags
    return [each for each in flags if "wr" in each and not each & {"lo", "dp"}]
