"""The rotation that turns the directions that were heard onto those that were marked."""

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc.geometry import angle_deg, rotation_matrix, unit
from tetraloc.geometry.vectors import angles_deg

# A stated tilt is usually right to a degree, and four places measure it to about two. So it changes only when it is
# plainly wrong: when freeing it takes this much off the mean miss.
WORTH_TILTING_DEG = 3.0
# Where the marks lie to one side, a wrong height of the array would pass for a tilt. So other heights are tried too.
HEIGHTS_OFF_M = np.arange(-6, 7) / 20
HEIGHT_PRICE_DEG_PER_M = 5.0


def best_turn(heard: Floats, marks_m: Floats, tilted: bool, is_line: bool) -> tuple[Floats, float]:
    """(n, 3) directions, and marks from the array's centre -> the turn, and its mean miss in degrees, with prices."""
    misses = []
    for higher_m in HEIGHTS_OFF_M:
        marked = unit(marks_m - [0, 0, higher_m])
        heading = rotation_matrix(best_heading_deg(heard, marked), 0, 0)
        left, _, right = np.linalg.svd(marked.T @ heard)  # Kabsch
        free = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        for turn, price in [(heading, 0.0)] * (not tilted) + [(free, WORTH_TILTING_DEG)] * (not is_line):
            price += abs(higher_m) * HEIGHT_PRICE_DEG_PER_M
            misses.append((turn, float(angle_deg(heard @ turn.T, marked).mean() + price)))
    return min(misses, key=lambda miss: miss[1])


def best_heading_deg(vectors: Floats, onto: Floats) -> float:
    return float(np.angle((onto @ [1, 1j, 0]) @ (vectors @ [1, -1j, 0]), deg=True))


def turned(rotation_deg: tuple[float, float, float], turn: Floats) -> list[float]:
    """The yaw, pitch and roll of an array at `rotation_deg` after `turn`, to a tenth of a degree."""
    if turn[2, 2] > 1 - 1e-9:  # a change of heading leaves pitch and roll as the user wrote them
        yaw = rotation_deg[0] + np.degrees(np.arctan2(turn[1, 0], turn[0, 0]))
        return [round(float((yaw + 180) % 360 - 180), 1), *rotation_deg[1:]]
    return [round(angle, 1) for angle in angles_deg(turn @ rotation_matrix(*rotation_deg))]
