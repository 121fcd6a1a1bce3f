"""Tables for the results page."""

from collections.abc import Iterable, Sequence

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc_train.evaluate.rows import Row
from tetraloc_train.evaluate.scores import interval

FAR_M = 4
FEWEST = 15  # windows, for a share to be given


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def mean_with_interval(values: Floats, clusters: Sequence | None = None, digits: int = 3) -> str:
    low, high = interval(values, clusters)
    return f"**{values.mean():.{digits}f}** ({low:.{digits}f} to {high:.{digits}f})"


def _verdict(value: float, target: float | None, digits: int = 3) -> str:
    return "" if target is None else f"{target:.{digits}f}, {'met' if value <= target else '**missed**'}"


def positions(rows: Sequence[Row]) -> str:
    header = ["condition", "windows", "mean error, m", "median", "90th percentile", "paper", "target", "unranged"]
    return table(
        header,
        (
            [
                row.name,
                len(row.ours.error_m),
                mean_with_interval(row.ours.error_m, row.clusters),
                *(f"{value:.3f}" for value in np.quantile(row.ours.error_m, [0.5, 0.9])),
                row.paper_m or "",
                _verdict(float(row.ours.error_m.mean()), row.target_m),
                f"{row.ours.unranged_m.mean():.2f}",
            ]
            for row in rows
        ),
    )


def directions(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        peers_deg = [errors.mean() for errors in row.contest.peer_errors_deg().values()]
        return [
            row.name,
            mean_with_interval(row.ours.error_deg, row.clusters, 1),
            f"{np.median(row.ours.error_deg):.1f}",
            f"{row.free.error_deg.mean():.1f}",
            *(f"{value:.1f}" for value in peers_deg),
            _verdict(float(row.ours.error_deg.mean()), max(float(np.min(peers_deg)) / 3, row.finest_deg), 1),
        ]

    header = ["condition", "mean error, degrees", "median", "without a room", *rows[0].contest.peers, "target"]
    return table(header, map(cells, rows))


def parts(rows: Sequence[Row]) -> str:
    return table(
        ["mean error, m", "no room", "the room's box", "box and echoes"],
        ([row.name, *(f"{way.error_m.mean():.2f}" for way in (row.free, row.box, row.ours))] for row in rows),
    )


def radii(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        smallest, _, largest = np.array_split(row.ours.radius_m.argsort(), 3)
        is_far = np.array([np.linalg.norm(trial.direction) > FAR_M for trial in row.contest.trials])
        parts = row.ours, row.ours[smallest], row.ours[largest], row.ours[is_far], row.free, row.free[is_far]
        shares = (f"{part.held:.0%}" if len(part.error_m) >= min(FEWEST, len(smallest)) else "" for part in parts)
        return [row.name, f"{np.median(row.ours.radius_m):.2f}", *shares]

    held = ["truth within it", "smallest third of radii", "largest third", f"over {FAR_M} m away"]
    return table(["condition", "median radius, m", *held, "no room given", "both of those"], map(cells, rows))


def azimuth_errors_deg(found: Floats, truths: Floats) -> Floats:
    return np.abs(np.angle((found[:, 0] + 1j * found[:, 1]) * (truths[:, 0] - 1j * truths[:, 1]), deg=True))


def mean_azimuth_error_deg(row: Row) -> float:
    centres_m = np.array([trial.told.centre_m for trial in row.contest.trials])
    truths = np.array([trial.direction for trial in row.contest.trials])
    return float(azimuth_errors_deg(row.ours.point_m - centres_m, truths).mean())


def mounts(homes: Row) -> str:
    groups = np.array([trial.group for trial in homes.contest.trials])
    chosen = {f"array: {mount}": groups == mount for mount in sorted(set(groups))}
    facing = np.array([trial.facing_deg for trial in homes.contest.trials])
    chosen |= {
        "talker faces the array": facing < 60,
        "talker side-on": abs(facing - 90) <= 30,
        "talker faces away": facing > 120,
    }
    chosen["windows that `locate` answers without `--all`"] = homes.ours.answered
    return table(
        ["homes", "windows", "mean error, m", "median", "mean error, degrees"],
        (
            [
                name,
                len(s.error_m),
                mean_with_interval(s.error_m, digits=2),
                f"{np.median(s.error_m):.2f}",
                f"{s.error_deg.mean():.1f}",
            ]
            for name, mask in chosen.items()
            if len((s := homes.ours[mask]).error_m)
        ),
    )


def recorded(row: Row) -> str:
    """Only the windows that we call speech count, for the peers too."""
    spoken, truths = row.ours.answered, np.array([trial.direction for trial in row.contest.trials])

    def cells(name: str, found: Floats, errors_deg: Floats) -> list[object]:
        azimuth_deg = azimuth_errors_deg(found, truths)[spoken]
        return [
            name,
            f"{spoken.sum()} of {len(spoken)}",
            f"{np.median(azimuth_deg):.1f}",
            f"{errors_deg[spoken].mean():.1f}",
        ]

    errors = row.contest.peer_errors_deg()
    return table(
        ["method", "windows", "median azimuth error, degrees", "mean direction error, degrees"],
        [
            cells("tetraloc", row.ours.point_m, row.ours.error_deg),
            *(cells(n, d, errors[n]) for n, d in row.contest.peers.items()),
        ],
    )
