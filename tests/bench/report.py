"""Prints the tables of a run that `./build.sh bench --json` saved, and draws its chart."""

import argparse
import importlib
import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tests.bench.table import Row, all_tables, quotient

VERSION = 1
BARS = {"tilec": "#1f5fa8", "bare": "#8fb8e6", "best peer": "#e0a030"}
LEGEND = {"bare": "tilec, with no annotations"}


@dataclass
class Report:
    machine: str = ""
    rows: list[Row] = field(default_factory=list)
    compile_times: str = ""  # in Markdown

    def save(self, path: Path) -> None:
        part = path.with_name(f"{path.name}.part")
        part.write_text(json.dumps({"version": VERSION, **asdict(self)}, indent=1) + "\n")
        part.replace(path)

    @staticmethod
    def load(path: Path) -> "Report":
        saved = json.loads(path.read_text())
        if not isinstance(saved, dict) or saved.get("version") != VERSION:
            raise ValueError(f"it is not a benchmark's results of version {VERSION}")
        return Report(
            saved["machine"], [Row(**row) for row in saved["rows"]], saved["compile_times"]
        )

    def text(self) -> str:
        heading = self.machine and f"Microseconds on an {self.machine}."
        return "\n\n".join(filter(None, [heading, all_tables(self.rows), self.compile_times]))


def shares_of_the_floor(rows: list[Row]) -> dict[str, list[float]]:
    """In percent, for each kind of bar that any row has. A failure gives 0."""
    times = [row.ours | {"best peer": row.best_peer()} for row in rows]
    shares = {
        name: [
            100 * (quotient(r.floor, t.get(name)) or 0) for r, t in zip(rows, times, strict=True)
        ]
        for name in BARS
    }
    return {name: values for name, values in shares.items() if any(values)}


def draw_chart(report: Report, suites: list[str], path: Path) -> None:
    rows = [row for row in report.rows if row.suite in suites and not row.cliff]
    if not (shares := shares_of_the_floor(rows)):
        raise ValueError(f"it has no times with a floor in {' or '.join(suites)}")
    matplotlib = importlib.import_module("matplotlib")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tilec", "font.size": 9})
    size = 8, 1.2 + len(rows) * (0.1 + 0.11 * len(shares))
    figure = importlib.import_module("matplotlib.figure").Figure(size, layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(shares)
    for number, (name, values) in enumerate(shares.items()):
        places = [at - 0.4 + (number + 0.5) * height for at in range(len(rows))]
        axes.barh(places, values, height, color=BARS[name], label=LEGEND.get(name, name))
    axes.axvline(100, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row.workload for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(f"Speed, in % of a kernel that only streams the same bytes\n{report.machine}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(shares), frameon=False)
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = argparse.ArgumentParser("./build.sh bench-report", description=__doc__)
    parser.add_argument("results", type=Path, metavar="JSON")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="needs matplotlib")
    parser.add_argument("--suites", default="memory", help="those to draw, with commas between")
    options = parser.parse_args()
    try:
        report = Report.load(options.results)
        print(report.text())
        if options.chart:
            draw_chart(report, options.suites.split(","), options.chart)
    except (OSError, ValueError, KeyError, TypeError) as error:
        print(f"{options.results}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
