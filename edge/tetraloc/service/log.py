"""A log that stays readable after a fault has lasted a month."""

import logging
import sys
import time
from collections import deque

FORGET_S = 60.0  # a fault that comes back sooner than this is the same fault
RECENT_LINES = 60

log = logging.getLogger("tetraloc")
recent_lines: deque[str] = deque(maxlen=RECENT_LINES)  # for a report: the service may not read the journal


class _Recent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        recent_lines.append(f"{time.strftime('%FT%T%z', time.localtime(record.created))} {self.format(record)}")


_recent = _Recent()


def start_logging(level: int = logging.INFO) -> None:
    """To stderr. The journal adds the time itself, so only a terminal gets it."""
    logging.basicConfig(format="%(asctime)s %(message)s" if sys.stderr.isatty() else "%(message)s", datefmt="%X")
    log.setLevel(level)
    log.addHandler(_recent)


class FaultLog:
    """Logs a fault of one part when it starts and when it ends, however often it is noted or flickers."""

    def __init__(self, recovery: str = "") -> None:
        self._recovery = recovery
        self._seen_s: dict[str, float] = {}
        self._owes_recovery = False

    def note(self, fault: str | None) -> None:
        if fault:
            now_s = time.monotonic()
            self._seen_s = {known: at_s for known, at_s in self._seen_s.items() if now_s - at_s < FORGET_S}
            if fault not in self._seen_s:
                log.warning("%s", fault)
                self._owes_recovery = True
            self._seen_s[fault] = now_s
        elif self._owes_recovery and self._recovery:
            log.info("%s", self._recovery)
            self._owes_recovery = False
