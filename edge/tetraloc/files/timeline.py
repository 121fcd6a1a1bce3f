"""A picture of who spoke when, with a lane for each seat."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from tetraloc.track.updates import Turn

LANE_INCHES, MOST_INCHES = 0.35, 60.0


class Timeline:
    def __init__(self, seat_names: Mapping[int, str]) -> None:
        self._seat_names = seat_names
        self._recordings: list[str] = []
        self._lanes: dict[tuple[int, int | None], list[tuple[float, float]]] = defaultdict(list)
        self._is_wanted = False

    def begin(self) -> None:
        self._is_wanted = True

    def begin_recording(self, name: str) -> None:
        self._recordings.append(Path(name).name)

    def add(self, turn: Turn) -> None:
        self._lanes[len(self._recordings) - 1, turn.seat].append((turn.start_s, turn.end_s - turn.start_s))

    def save(self, path: Path) -> None:
        """One with no turn on it is drawn only after `begin`."""
        if not (self._lanes or self._is_wanted):
            return
        lanes = sorted(self._lanes, key=lambda lane: (lane[0], lane[1] is None, lane[1]))
        figure = Figure(figsize=(10, min(1.5 + LANE_INCHES * len(lanes), MOST_INCHES)), layout="constrained")
        axes = figure.subplots()
        for row, lane in enumerate(lanes):
            axes.broken_barh(self._lanes[lane], (row - 0.4, 0.8), color="0.6" if lane[1] is None else f"C{row}")
        axes.set_yticks(range(len(lanes)), [self._label(*lane) for lane in lanes], parse_math=False)
        axes.set(xlabel="time (s)", title="Who spoke when", xlim=(0, None))
        axes.invert_yaxis()
        figure.savefig(path, dpi=120)

    def _label(self, recording: int, seat: int | None) -> str:
        label = "no seat" if seat is None else self._seat_names.get(seat, f"seat {seat}")
        return f"{self._recordings[recording]}: {label}" if len(self._recordings) > 1 else label
