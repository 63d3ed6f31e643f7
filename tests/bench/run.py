"""Times tilec beside the peers and the floor, in one run, and prints a Markdown table."""

import argparse
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
import triton

import tilert
from tests.bench import peers
from tests.bench.launchers import LAUNCHERS, peer_for
from tests.bench.table import Row, cell, configurations_table, results_table
from tests.support.build import KERNELS, TILEC, compiled, prebuilt_module
from tests.support.devices import GPU_ARCH

load = cache(tilert.load)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./build.sh bench", description=__doc__)
    parser.add_argument("prefixes", nargs="*", metavar="NAME", help="starts of workloads' names")
    parser.add_argument("--peers", help="those to keep besides torch, such as triton,torch.compile")
    parser.add_argument("--configurations", action="store_true", help="also time each allowed one")
    parser.add_argument(
        "--module",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a further column, from a module or a source; the name tilec replaces that column",
    )
    options = parser.parse_intermixed_args()
    if wrong := [text for text in options.module if not Path(text.partition("=")[2]).is_file()]:
        parser.error(f"--module {wrong[0]} is not NAME=PATH, with the path of a file")
    return options


def example_ptx(name: str) -> Path:
    """Compiled now if there is a tilec, so that a stale build/prebuilt is never timed."""
    source = KERNELS / f"{name}.tile"
    find = compiled if TILEC.exists() else prebuilt_module
    return find(source, "--arch", GPU_ARCH, suffix=".ptx")


def with_peers(workload: peers.Workload, wanted: str | None) -> peers.Workload:
    if wanted is None:
        return workload
    names = wanted.split(",")
    kept = {name: peer for name, peer in workload.peers.items() if name in names}
    return replace(workload, peers=kept, compiled=workload.compiled and "torch.compile" in names)


def time_workload(workload: peers.Workload, options: argparse.Namespace) -> Row:
    launcher = LAUNCHERS[workload.name.split()[0]]
    paths = {"tilec": example_ptx(launcher.file)} | dict(
        text.split("=", 1) for text in options.module
    )
    kernels = {name: load(path)[launcher.kernel] for name, path in paths.items()}
    arguments = launcher.arguments(*workload.inputs())
    pinned, chosen = {}, []
    for name, kernel in kernels.items():
        prefix = "" if name == "tilec" else f"{name}: "
        try:
            chosen.append(prefix + kernel.best(**arguments).text)
            for each in kernel.configurations(**arguments) if options.configurations else ():
                pinned[f"{prefix}#{each.index} {each.text}"] = kernel.pinned(each)
        except tilert.Error as error:  # `measure` will meet it too, and say so in the table
            print(f"{workload.name}: {name}: {error}", file=sys.stderr)
    del arguments

    ours = {name: peer_for(launcher, kernel) for name, kernel in (kernels | pinned).items()}
    sizes, times = peers.measure(with_peers(workload, options.peers), ours)
    try:
        tilert.synchronize()
    except tilert.FaultError as error:
        times |= dict.fromkeys(ours, f"fault: {error}")
    return Row(
        workload.name,
        ours={name: times[name] for name in kernels},
        peers={name: time for name, time in times.items() if name not in ours},
        floor=None if workload.flops else peers.floor_microseconds(*sizes),
        chosen="; ".join(chosen),
        configurations={name: times[name] for name in pinned},
    )


def main() -> int:
    options = parse_options()
    workloads = list(peers.workloads())
    for prefix in options.prefixes:
        if not any(workload.name.startswith(prefix) for workload in workloads):
            print(f"no workload's name starts with '{prefix}'", file=sys.stderr)
            return 2
    torch.backends.cudnn.benchmark = True
    rows = []
    for workload in workloads:
        if workload.name.startswith(tuple(options.prefixes) or ""):
            row = time_workload(workload, options)
            rows.append(row)
            torch.cuda.empty_cache()
            # At once, so that a run which is cut short leaves its figures.
            times = row.ours | row.peers | {"floor": row.floor}
            cells = (f"{name} {cell(time)}" for name, time in times.items() if time is not None)
            print(f"{row.workload}: {', '.join(cells)}; {row.chosen}", file=sys.stderr, flush=True)
            if row.configurations:
                print(f"\n{configurations_table(row)}\n", flush=True)
    print(
        f"\nMicroseconds on an {torch.cuda.get_device_name()}, with torch {torch.__version__},",
        end="",
    )
    print(f" triton {triton.__version__} and CUDA {torch.version.cuda}.\n\n{results_table(rows)}")
    return int(any(isinstance(time, str) for row in rows for time in row.ours.values()))


if __name__ == "__main__":
    sys.exit(main())
