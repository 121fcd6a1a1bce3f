"""A result for people to read."""

import numpy as np
from rich.bar import Bar
from rich.console import Console
from rich.table import Table

from tetraloc.bench.run import Result
from tetraloc.service.meter import percentiles_ms

ROW_NAMES = {
    "latency": "newest sample to published",
    "delivery": "newest sample to a subscriber",
    "buffering": "added by buffering, at most",
}
BINS = 8


def show(result: Result, histogram: bool) -> None:
    console, figures = Console(markup=False, highlight=False, emoji=False), result.json
    console.print(f"Model {figures['model']} on {figures['board']}, {figures['updates']} updates", style="bold")
    for table in _histograms(result) if histogram else [_percentiles(result)]:
        console.print(table)
    throttling = figures["throttling"]
    rows = [
        ("CPU per second of audio", figures["cpu_ms_per_s"], "ms"),
        ("  in a quiet room", figures["quiet_cpu_ms_per_s"], "ms"),
        ("memory", figures["memory_mb"], "MB"),
        ("start-up", figures["startup_s"], "s"),
        ("audio dropped", figures["dropped_s"], "s"),
        ("overruns", figures["overruns"], ""),
        ("temperature", figures["temperature_c"], "C"),
        ("clock", figures.get("clock_mhz"), "MHz"),
        ("throttling", "unknown" if throttling is None else ", ".join(throttling) or "none", ""),
    ]
    for label, value, unit in rows:
        if value is not None:
            console.print(f"  {label:<31}{value} {unit}".rstrip())


def _percentiles(result: Result) -> Table:
    table = Table("ms", box=None, padding=(0, 0, 0, 2))
    for heading in ("median", "95%", "99%", "count"):
        table.add_column(heading, justify="right")
    for name, seconds in result.seconds.items():
        cells = ("-" if ms is None else f"{ms:.2f}" for ms in percentiles_ms(seconds).values())
        table.add_row(ROW_NAMES.get(name, name), *cells, str(len(seconds)))
    return table


def _histograms(result: Result) -> list[Table]:
    """Bins grow geometrically, so that a few slow updates do not squeeze the rest into one."""
    tables = []
    for name, seconds in result.seconds.items():
        if len(set(seconds)) > 1:
            times_ms = np.maximum(1000 * np.array(seconds), 1e-3)
            counts, edges_ms = np.histogram(times_ms, np.geomspace(times_ms.min(), times_ms.max() * 1.001, BINS + 1))
            table = Table(box=None, show_header=False, title=ROW_NAMES.get(name, name), title_justify="left")
            for count, low_ms, high_ms in zip(counts.tolist(), edges_ms, edges_ms[1:], strict=False):
                table.add_row(
                    f"{low_ms:7.2f} to {high_ms:7.2f} ms", Bar(int(counts.max()), 0, count, width=40), str(count)
                )
            tables.append(table)
    return tables
