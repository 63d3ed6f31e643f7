"""Turns a benchmark's timings into Markdown tables."""

import statistics
from dataclasses import dataclass, field

from tests.bench.workloads import CLIFFS

Timing = float | str  # microseconds, or the reason there are none
UNDER_WAY = "under way"


@dataclass
class Row:
    workload: str
    ours: dict[str, Timing] = field(default_factory=dict)  # "tilec", then any further modules
    peers: dict[str, Timing] = field(default_factory=dict)
    floor: Timing | None = None  # None where tensor cores are the limit
    chosen: dict[str, str] = field(default_factory=dict)  # the configuration of each of ours
    configurations: dict[str, Timing] = field(default_factory=dict)
    suite: str = ""
    cliff: str = ""
    bytes: int = 0  # read and written

    def best_peer(self) -> float | None:
        return min((t for t in self.peers.values() if not isinstance(t, str)), default=None)

    def against(self, other: Timing | None, column: str = "tilec") -> float | None:
        """Our speed as a share of another's: above 1, ours is faster."""
        return quotient(other, self.ours.get(column))

    def interrupt(self, trouble: str) -> None:
        """Puts the reason in the cell that was being timed, or else in tilec's."""
        for cells in (self.ours, self.peers, self.configurations):
            cells |= {name: trouble for name, timing in cells.items() if timing == UNDER_WAY}
        self.ours.setdefault("tilec", trouble)

    def has_failed(self) -> bool:
        return any(isinstance(t, str) for t in (*self.ours.values(), *self.configurations.values()))


def quotient(a: Timing | None, b: Timing | None) -> float | None:
    return a / b if isinstance(a, float) and isinstance(b, float) else None


def failure(error: Exception) -> str:
    return f"failed: {type(error).__name__}: {' '.join(str(error).split())[:160]}"


def cell(timing: Timing | None) -> str:
    if isinstance(timing, str):
        return " ".join(timing.split()).replace("|", "\\|")
    return "" if timing is None else f"{timing:.1f}"


def shown(ratio: float | None, form: str) -> str:
    return "" if ratio is None else format(ratio, form)


def mean_cell(ratios: list[float | None], form: str) -> str:
    """The geometric mean, which says so if it leaves out a row."""
    known = [ratio for ratio in ratios if ratio is not None]
    if not known:
        return ""
    part = "" if len(known) == len(ratios) else f" ({len(known)} of {len(ratios)})"
    return format(statistics.geometric_mean(known), form) + part


def markdown(heading: list[str], lines: list[list[str]]) -> str:
    rule = "|" + "---|" * len(heading)
    first, *rest = (f"| {' | '.join(line)} |" for line in (heading, *lines))
    return "\n".join([first, rule, *rest])


def results_table(rows: list[Row]) -> str:
    """A column that would be empty is left out."""
    ours = list(dict.fromkeys(name for row in rows for name in row.ours))
    peers = list(dict.fromkeys(name for row in rows for name in row.peers))
    columns = {"Workload": [*(row.workload for row in rows), "**Geometric mean**"]}
    for name in (*ours, *peers, "floor"):
        times = [(row.ours | row.peers | {"floor": row.floor}).get(name) for row in rows]
        columns[name] = [*map(cell, times), ""]
    ratios = {"best peer / tilec": ([row.against(row.best_peer()) for row in rows], ".3f")}
    for name in ours:
        ratios[f"floor / {name}"] = [row.against(row.floor, name) for row in rows], ".1%"
    for name, (values, form) in ratios.items():
        columns[name] = [*(shown(value, form) for value in values), mean_cell(values, form)]
    columns["Configuration"] = [*(row.chosen.get("tilec", "") for row in rows), ""]
    kept = {name: cells for name, cells in columns.items() if any(cells)}
    return markdown(list(kept), [list(line) for line in zip(*kept.values(), strict=True)])


def cliff_cell(row: Row, rows: list[Row]) -> str:
    """Its time for a byte, over that of the workload that it varies."""
    usual = next(each for each in rows if each.workload == row.workload and not each.cliff)
    ratio = usual.against(row.ours["tilec"])
    return cell(row.ours["tilec"]) if ratio is None else f"{ratio * usual.bytes / row.bytes:.2f}x"


def cliffs_table(rows: list[Row]) -> str:
    cells = {(row.workload, row.cliff): cliff_cell(row, rows) for row in rows if row.cliff}
    names = dict.fromkeys(name for name, _ in cells)
    lines = [[name, *(cells.get((name, cliff), "") for cliff in CLIFFS)] for name in names]
    return markdown(["Time for a byte", *CLIFFS], lines)


def all_tables(rows: list[Row]) -> str:
    """One for each suite, and one for the cliffs."""
    usual = [row for row in rows if not row.cliff]
    suites = dict.fromkeys(row.suite for row in usual)
    tables = [results_table([row for row in usual if row.suite == suite]) for suite in suites]
    return "\n\n".join(tables + [cliffs_table(rows)] * (len(usual) < len(rows)))


def progress_line(row: Row, rows: list[Row]) -> str:
    chosen = [text if name == "tilec" else f"{name}: {text}" for name, text in row.chosen.items()]
    if row.cliff:
        return "; ".join([f"{row.workload}, {row.cliff}: {cliff_cell(row, rows)}", *chosen])
    times = row.ours | row.peers | {"floor": row.floor}
    cells = ", ".join(f"{name} {cell(time)}" for name, time in times.items() if time is not None)
    return "; ".join([f"{row.workload}: {cells}", *chosen])


def configurations_table(row: Row) -> str:
    """Every configuration that was timed for one workload, the fastest first."""
    order = sorted(row.configurations.items(), key=lambda item: (isinstance(item[1], str), item[1]))
    title = f"{row.workload} {row.cliff}".strip()
    return markdown([title, "us"], [[name, cell(timing)] for name, timing in order])
