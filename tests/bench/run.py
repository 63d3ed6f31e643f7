"""Times tilec beside the floor and any peers, in one run, and prints Markdown tables."""

import argparse
import importlib
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.bench import compile_times, workers
from tests.bench.launchers import LAUNCHERS
from tests.bench.modules import cuda_library, tile_module
from tests.bench.report import Report
from tests.bench.table import Row, configurations_table, failure, progress_line
from tests.bench.workloads import SUITES, Workload, chosen, cliffs_of
from tests.support.build import EXAMPLE_SOURCES, PREBUILT, scratch
from tests.support.devices import gpu_arch

PEERS = (
    "torch",
    "torch.compile",
    "triton",
    "triton-usual",
    "cub",
    "cusparse",
    "cuda-rows",
    "cublaslt",
    "cudnn",
    "all",
)
Source = tuple[Path, bool]  # a file, and whether it is to lose its annotations
Modules = dict[Source, Path | str]  # or why there is none


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./build.sh bench", description=__doc__, allow_abbrev=False)
    option = parser.add_argument

    def flag(name: str, text: str) -> None:
        option(name, action="store_true", help=text)

    suites = ", ".join([*SUITES, "compile"])
    option("names", nargs="*", metavar="NAME", help=f"{suites}, or the start of workloads' names")
    option("--peers", default="", help=f"with commas between, of {', '.join(PEERS)}")
    flag("--bare", "a column for the memory suite's kernels, and matmul, with no annotations")
    flag("--cliffs", "also time the memory suite at odd sizes and addresses")
    flag("--configurations", "also time each allowed one")
    option(
        "--module",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a further column, from a module or a source; the name tilec replaces that column",
    )
    option("--arch", help="tilec's target; by default the GPU's own")
    flag("--ptx", "leave PTX to the driver, as for any other --arch, and make no cubins")
    option("--json", type=Path, metavar="FILE", help="save the results there after each row")
    option("--warm", type=int, default=0, metavar="N", help="first compile peers in N processes")
    option("--patience", type=float, metavar="SECONDS", help="for a cell: 20, or with peers 90")
    flag("--prepare", "only compile, into build/prebuilt, for a machine that has no tilec")
    options = parser.parse_intermixed_args()

    if wrong := [text for text in options.module if not Path(text.partition("=")[2]).is_file()]:
        parser.error(f"--module {wrong[0]} is not NAME=PATH, with the path of a file")
    options.peers = list(filter(None, options.peers.split(",")))
    if wrong := [name for name in options.peers if name not in PEERS]:
        parser.error(f"there is no peer '{wrong[0]}'")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    try:
        options.workloads = chosen([n for n in options.names or SUITES if n != "compile"])
    except ValueError as error:
        parser.error(str(error))
    options.arch = options.arch or gpu_arch()
    options.ptx |= options.arch.rstrip("a") != gpu_arch().rstrip("a")  # as a cubin would not run
    options.patience = options.patience or (90 if options.peers else 20)
    return options


def sources_of(workload: Workload, options: argparse.Namespace) -> dict[str, Source]:
    """By column."""
    example = EXAMPLE_SOURCES[LAUNCHERS[workload.kind].file]
    sources = {"tilec": (example, False)}
    if options.bare and (workload.suite == "memory" or workload.kind == "matmul"):
        sources["bare"] = example, True
    for name, _, path in (text.partition("=") for text in options.module):
        sources[name] = Path(path), False
    return {"tilec": sources["tilec"]} if workload.cliff else sources


def outcome(future: Future[Path]) -> Path | str:
    try:
        return future.result()
    except Exception as error:
        print(error, file=sys.stderr)
        return failure(error)


def compile_everything(options: argparse.Namespace) -> tuple[Modules, bool]:
    """On all processors, while PyTorch is imported. Also says whether nothing failed."""
    sources = [s for w in options.workloads for s in sources_of(w, options).values()]
    libraries = ["cub", "streams"] if {"cub", "all"} & set(options.peers) else ["streams"]
    suffix = ".ptx" if options.ptx else ".cubin"
    make = partial(tile_module, arch=options.arch, suffix=suffix, keep=options.prepare)
    if options.prepare:
        PREBUILT.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = [pool.submit(cuda_library, name, gpu_arch()) for name in libraries]
        futures = {s: pool.submit(make, *s) for s in dict.fromkeys(sources)}
        if not options.prepare:
            importlib.import_module("tests.bench.measure")
    modules = {source: outcome(future) for source, future in futures.items()}
    return modules, all(
        isinstance(made, Path) for made in [*map(outcome, built), *modules.values()]
    )


def warm_peers(options: argparse.Namespace) -> None:
    """Keeps the code that they compile, but not what they chose while sharing the GPU."""
    from tests.bench import measure

    folder = Path(scratch().name)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")
    os.environ["TRITON_CACHE_DIR"] = str(folder / "triton")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    workers.at_once(
        options.workloads, lambda w: measure.compile_peers(w, options.peers), options.warm, 60
    )
    for choice in folder.rglob("*.best_config"):
        choice.unlink()


def timed_rows(options: argparse.Namespace, modules: Modules) -> Iterator[tuple[str, Row]]:
    """Each with a description of the machine."""
    from tests.bench import measure

    jobs = list(options.workloads)
    if options.cliffs:
        jobs += [cliff for w in options.workloads if w.suite == "memory" for cliff in cliffs_of(w)]

    def empty_row(workload: Workload) -> Row:
        return Row(workload.name, suite=workload.suite, cliff=workload.cliff)

    def work(workload: Workload) -> Iterator[tuple[str, Row]]:
        ours = {name: modules[source] for name, source in sources_of(workload, options).items()}
        peers = [] if workload.cliff else options.peers
        rows = measure.fill_row(empty_row(workload), workload, ours, peers, options.configurations)
        return ((measure.machine(), row) for row in rows)

    outcomes = workers.in_turn(jobs, work, measure.gpu_is_sound, options.patience)
    for workload, (state, trouble) in zip(jobs, outcomes, strict=True):
        machine, row = state or ("", empty_row(workload))
        if trouble:
            row.interrupt(trouble)
        yield machine, row


def main() -> int:
    start, options, report = time.monotonic(), parse_options(), Report()

    def progress(text: str) -> None:
        """At once, so that a run which is cut short leaves its figures."""
        print(f"[{time.monotonic() - start:.0f} s] {text}", file=sys.stderr, flush=True)
        if options.json:
            report.save(options.json)

    scratch()  # before any thread or child asks for it
    if "compile" in options.names and not options.prepare:
        report.compile_times = compile_times.tables(options.arch)  # while nothing else runs
        progress("timed the compilers")
    if options.workloads:
        modules, all_built = compile_everything(options)
        progress(f"{len(modules)} modules for {options.arch}")
        if options.prepare:
            return int(not all_built)
        if options.warm and options.peers:
            warm_peers(options)
            progress("compiled the peers")
        for machine, row in timed_rows(options, modules):
            report.machine = (
                f"{machine}; tilec built for {options.arch}" if machine else report.machine
            )
            report.rows.append(row)
            progress(progress_line(row, report.rows))
            if row.configurations:
                print(f"\n{configurations_table(row)}\n", flush=True)
    print(f"\n{report.text()}")
    return int(any(row.has_failed() for row in report.rows))


if __name__ == "__main__":
    sys.exit(main())
