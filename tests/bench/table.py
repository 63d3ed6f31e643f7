"""Turns a benchmark's timings into a Markdown table."""

import statistics
from dataclasses import dataclass, field

Timing = float | str  # microseconds, or the reason there are none


@dataclass
class Row:
    workload: str
    ours: dict[str, Timing]  # "tilec", then any further modules
    peers: dict[str, Timing]
    floor: float | None  # None where arithmetic is the limit
    chosen: str
    configurations: dict[str, Timing] = field(default_factory=dict)

    def best_peer(self) -> float | None:
        return min((t for t in self.peers.values() if not isinstance(t, str)), default=None)

    def against(self, other: float | None) -> float | None:
        """tilec's speed as a share of another's: above 1, tilec is faster."""
        time = self.ours["tilec"]
        return None if other is None or isinstance(time, str) else other / time


def cell(timing: Timing | None) -> str:
    if isinstance(timing, str):
        return " ".join(timing.split()).replace("|", "\\|")
    return "" if timing is None else f"{timing:.1f}"


def ratios(speedup: float | None, share: float | None) -> list[str]:
    return ["" if speedup is None else f"{speedup:.3f}", "" if share is None else f"{share:.1%}"]


def geometric_mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.geometric_mean(known) if known else None


def markdown(heading: list[str], lines: list[list[str]]) -> str:
    rule = "|" + "---|" * len(heading)
    first, *rest = (f"| {' | '.join(line)} |" for line in (heading, *lines))
    return "\n".join([first, rule, *rest])


def results_table(rows: list[Row]) -> str:
    ours = list(dict.fromkeys(name for row in rows for name in row.ours))
    peers = list(dict.fromkeys(name for row in rows for name in row.peers))
    speedups = [row.against(row.best_peer()) for row in rows]
    shares = [row.against(row.floor) for row in rows]
    lines = []
    for row, speedup, share in zip(rows, speedups, shares, strict=True):
        times = [*map(row.ours.get, ours), *map(row.peers.get, peers), row.floor]
        lines.append([row.workload, *map(cell, times), *ratios(speedup, share), row.chosen])
    timed = sum(speedup is not None for speedup in speedups)
    label = "Geometric mean" + ("" if timed == len(rows) else f" of {timed} of {len(rows)}")
    means = ratios(geometric_mean(speedups), geometric_mean(shares))
    lines.append([f"**{label}**", *[""] * (len(ours) + len(peers) + 1), *means, ""])
    last = ["floor", "best peer / tilec", "floor / tilec", "Configuration"]
    return markdown(["Workload", *ours, *peers, *last], lines)


def configurations_table(row: Row) -> str:
    """Every configuration that was timed for one workload, the fastest first."""
    order = sorted(row.configurations.items(), key=lambda item: (isinstance(item[1], str), item[1]))
    return markdown([row.workload, "us"], [[name, cell(timing)] for name, timing in order])
