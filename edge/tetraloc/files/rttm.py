"""Who spoke when, in the RTTM format that diarization tools read."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from tetraloc.track.updates import Turn


class RttmFile:
    def __init__(self, path: Path, seat_names: Mapping[int, str]) -> None:
        self._file, self._seat_names = path.open("w", encoding="utf-8"), seat_names
        self._stems = Counter[str]()

    def begin_recording(self, name: str) -> None:
        """Two files of one name must not pass for one recording."""
        stem = "stdin" if name == "-" else _field(Path(name).stem)
        self._stems[stem] += 1
        self._recording = stem if self._stems[stem] == 1 else f"{stem}~{self._stems[stem]}"

    def add(self, turn: Turn) -> None:
        speaker = f"talker{turn.id}" if turn.seat is None else f"seat{turn.seat}"
        if turn.seat is not None and turn.seat in self._seat_names:
            speaker += f"_{_field(self._seat_names[turn.seat])}"
        times = f"{turn.start_s:.3f} {turn.end_s - turn.start_s:.3f}"
        print(f"SPEAKER {self._recording} 1 {times} <NA> <NA> {speaker} <NA> <NA>", file=self._file, flush=True)

    def close(self) -> None:
        self._file.close()


def _field(text: str) -> str:
    """Fields are divided by spaces, and nothing can be quoted."""
    return re.sub(r"[^\w.-]", "_", text)
