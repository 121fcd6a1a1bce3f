"""A picture of the talkers' paths on the floor plan."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon, Rectangle, Wedge

from tetraloc.settings import Settings, Zone
from tetraloc.track.updates import Update

STEP_M = 0.1  # a path gets a new point after this much movement
MOST_LABELS = 20
SECTOR_REACH_M = 2.0


class Plan:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._paths: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
        self._ends: dict[tuple[str, int], tuple[float, float, float]] = {}
        self._is_wanted = False

    def begin(self) -> None:
        self._is_wanted = True

    def add(self, file: str, update: Update) -> None:
        for talker in update.talkers:
            path, point = self._paths[file, talker.id], (talker.x, talker.y)
            if not path or math.dist(path[-1], point) > STEP_M:
                path.append(point)
            self._ends[file, talker.id] = (*point, talker.radius_m)

    def save(self, path: Path, title: str = "Paths, and each talker's last radius") -> None:
        """A plan with no talker on it is drawn only after `begin`."""
        if not (self._paths or self._is_wanted):
            return
        figure = Figure(figsize=(8, 6), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal", title=title)
        centre_m = (self._settings.array.position or (0.0, 0.0))[:2]
        if corners_m := self._settings.room.corners:
            axes.fill(*zip(*corners_m, strict=True), fill=False, linewidth=2)
        elif size_m := self._settings.room.size:
            axes.add_patch(Rectangle((0, 0), size_m[0], size_m[1], fill=False, linewidth=2))
        for zone in self._settings.zones:
            _draw_zone(axes, zone, centre_m)
        axes.plot(*centre_m, "k^", label="array")
        several_files = len({file for file, _ in self._paths}) > 1
        for index, ((file, talker_id), points) in enumerate(self._paths.items()):
            x, y, radius_m = self._ends[file, talker_id]
            label = f"talker {talker_id}" + (f" in {Path(file).name}" if several_files else "")
            line = np.array([*points, (x, y)]).T
            axes.plot(*line, "o-", markevery=[-1], color=f"C{index}", label=label if index < MOST_LABELS else None)
            axes.add_artist(Circle((x, y), radius_m, color=f"C{index}", alpha=0.12, linewidth=0))
        for text in figure.legend(loc="outside right upper").get_texts():
            text.set_parse_math(False)
        figure.savefig(path, dpi=120)


def _draw_zone(axes: Axes, zone: Zone, centre_m: tuple[float, ...]) -> None:
    if zone.azimuth:
        shape: Polygon | Wedge = Wedge((centre_m[0], centre_m[1]), SECTOR_REACH_M, *zone.azimuth)
    else:
        shape = Polygon(np.array(zone.corners))
    shape.set(facecolor="0.93", edgecolor="0.7", hatch="//" if zone.ignore else None, zorder=0)
    axes.add_patch(shape)
    x, y = shape.get_path().get_extents().get_points().mean(0)
    axes.text(x, y, zone.name, ha="center", va="center", color="0.3", parse_math=False)
