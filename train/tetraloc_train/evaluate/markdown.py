"""Tables for the results page."""

from collections.abc import Iterable, Sequence

import numpy as np

from tetraloc.acoustics import Floats
from tetraloc_train.evaluate.rows import Row
from tetraloc_train.evaluate.scores import Scores, interval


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
                _verdict(row.ours.error_m.mean(), row.target_m),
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
            _verdict(row.ours.error_deg.mean(), max(min(peers_deg) / 3, row.finest_deg), 1),
        ]

    header = ["condition", "mean error, degrees", "median", "without a room", *rows[0].contest.peers, "target"]
    return table(header, map(cells, rows))


def parts(rows: Sequence[Row]) -> str:
    return table(
        ["mean error, m", "no room", "the room's box", "box and echoes"],
        ([row.name, *(f"{way.error_m.mean():.2f}" for way in (row.free, row.box, row.ours))] for row in rows),
    )


def radii(rows: Sequence[Row]) -> str:
    def cells(name: str, scores: Scores) -> list[str]:
        thirds = np.array_split(scores.radius_m.argsort(), 3)
        shares = (scores.held, scores[thirds[0]].held, scores[thirds[2]].held)
        return [name, f"{np.median(scores.radius_m):.2f}", *(f"{share:.0%}" for share in shares)]

    return table(
        ["condition", "median radius, m", "truth within it", "smallest third of radii", "largest third"],
        [*(cells(row.name, row.ours) for row in rows), cells(f"{rows[0].name}, no room given", rows[0].free)],
    )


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
        turn = (found[:, 0] + 1j * found[:, 1]) * (truths[:, 0] - 1j * truths[:, 1])
        azimuth_deg = np.abs(np.angle(turn, deg=True))[spoken]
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
