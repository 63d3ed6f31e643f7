"""Times the CPU target beside NumPy, PyTorch and torch.compile, on the processors it may use."""

import argparse
import ctypes
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

import tilert
from tests.bench.cpu_numpy import NUMPY
from tests.bench.formulas import MEMORY, Formula, Maker
from tests.bench.launchers import LAUNCHERS
from tests.bench.workloads import Workload, chosen, suite
from tilert.compiler import find_tilec

KERNELS = Path(__file__).parents[2] / "examples" / "kernels"
LEAST_BYTES = 256_000_000  # of a memory-bound workload's inputs
PAUSE = 0.15  # seconds, for the last runner's threads to stop spinning
LEAST_BURST = 0.1  # seconds of calls in a row
COLUMNS = ("tilec", "numpy", "torch", "torch.compile")
MATMUL = Formula(
    lambda make, m, n, k: [make.normal(m, k), make.normal(k, n)], torch.matmul, compiles=False
)
PRODUCTS = suite("matmul", "matmul f32 1024x1024x1024", "matmul f32 2048x2048x2048")

Runner = Callable[[], Any]
Times = dict[str, float]


def keep_freed_memory() -> None:
    """Otherwise a peer that allocates its result would be timed on page faults."""
    trim_threshold, mmap_max = -1, -4  # glibc's names for them
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, -1)
    libc.mallopt(mmap_max, 0)


def make_inputs(workload: Workload, formula: Formula) -> tuple[str, list[Any]]:
    """In `f32` for `bf16`, and with the first size doubled until the caches are of no use."""
    element = workload.element.replace("bf16", "f32")
    first, *rest = workload.sizes

    def input_bytes() -> int:
        return sum(
            getattr(x, "nbytes", 0) for x in formula.inputs(Maker(element, "meta"), first, *rest)
        )

    while workload.suite == "memory" and input_bytes() < LEAST_BYTES:
        first *= 2
    name = f"{workload.kind} {element} {'x'.join(map(str, (first, *rest)))}"
    return name, formula.inputs(Maker(element, "cpu"), first, *rest)


def tilec_runner(kind: str, arrays: list[Any], folder: Path, options: argparse.Namespace) -> Runner:
    """Its first call has the arguments as given; `axpy` then goes on updating a copy."""
    launcher = LAUNCHERS[kind]
    text = (KERNELS / f"{launcher.file}.tile").read_text()
    source = folder / f"{launcher.file}.tile"
    source.write_text(text if "case T" in text else text.replace("bf16", "f32"))
    module = source.with_suffix(".so")
    if not module.exists():
        command = [find_tilec(), str(source), "--arch", options.arch, "-o", str(module)]
        subprocess.run(command, check=True)
    kernel = tilert.load(module)[launcher.kernel or launcher.file]
    arguments = launcher.arguments(*arrays)
    if launcher.results:
        arguments[launcher.results] = kernel(**arguments)
    else:
        arguments["y"] = arguments["y"].copy()
    return lambda: kernel(**arguments)


def is_right(kind: str, result: Any, expected: Any) -> bool:
    result, expected = np.asarray(result), np.asarray(expected)
    if result.shape != expected.shape:
        return False
    if result.dtype.kind != "f":
        return bool(np.array_equal(result, expected))
    # A long sum's error follows its largest totals, not the element in hand.
    is_sum = kind in ("sum", "cumsum", "matmul")
    share = 2e-3 if is_sum or result.dtype == np.float16 else 1e-5
    scale = 0.0 if kind == "softmax" else float(np.abs(expected).max())
    return bool(np.allclose(result, expected, rtol=share, atol=share * scale))


def least_times(runners: dict[str, Runner], rounds: int) -> Times:
    least = dict.fromkeys(runners, math.inf)
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(PAUSE)
            began = now = time.perf_counter()
            while now - began < LEAST_BURST:
                start = now
                run()
                now = time.perf_counter()
                least[name] = min(least[name], now - start)
    return least


def measure(workload: Workload, folder: Path, options: argparse.Namespace) -> tuple[str, Times]:
    """There are no times if tilec's result is wrong."""
    kind = workload.kind
    formula = MEMORY.get(kind, MATMUL)
    name, inputs = make_inputs(workload, formula)
    arrays = [x.numpy() if isinstance(x, torch.Tensor) else x for x in inputs]
    runners: dict[str, Runner] = {"tilec": tilec_runner(kind, arrays, folder, options)}
    if "numpy" in options.peers:
        runners["numpy"] = lambda: NUMPY[kind](*arrays)
    # PyTorch has no `histc` of integers on a CPU.
    eager = (lambda x: torch.bincount(x, minlength=256)) if kind == "histogram" else formula.eager
    if "torch" in options.peers:
        runners["torch"] = lambda: eager(*inputs)
    if "torch.compile" in options.peers and formula.compiles:
        torch.compiler.reset()
        compiled = torch.compile(eager, dynamic=False)
        runners["torch.compile"] = lambda: compiled(*inputs)
    expected = eager(*inputs)
    for runner in [key for key, run in runners.items() if not is_right(kind, run(), expected)]:
        print(f"{name}: the result of {runner} differs from PyTorch's", file=sys.stderr)
        del runners[runner]
    return name, least_times(runners, options.rounds) if "tilec" in runners else {}


def speed_against(times: Times, *peers: str) -> float | None:
    known = [times[peer] for peer in peers if peer in times]
    return min(known) / times["tilec"] if known else None


def print_row(name: str, times: Times) -> None:
    cells = [f"{times[column] * 1000:.1f}" if column in times else "" for column in COLUMNS]
    eager = ("numpy",) if name.startswith("matmul") else ("numpy", "torch")
    speeds = speed_against(times, *eager), speed_against(times, "torch.compile")
    cells += [f"{speed:.2f}" if speed else "" for speed in speeds]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def print_mean(rows: list[Times], *peers: str) -> None:
    if speeds := [speed for times in rows if (speed := speed_against(times, *peers))]:
        print(
            f"Memory-bound, against {' or '.join(peers)}: {geometric_mean(speeds):.2f} in the "
            f"geometric mean of {len(speeds)}, and {min(speeds):.2f} at least"
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./build.sh bench-cpu", description=__doc__)
    parser.add_argument("names", nargs="*", help="how the workloads' names start; by default all")
    parser.add_argument("--peers", default=",".join(COLUMNS[1:]), type=lambda s: s.split(","))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--arch", default="cpu")
    options = parser.parse_args()
    starts = tuple(options.names) or ("",)
    workloads = [w for w in chosen(["memory"]) + PRODUCTS if w.name.startswith(starts)]
    if not workloads or options.rounds < 1 or not set(options.peers) <= {"", *COLUMNS[1:]}:
        parser.error("there is no such workload, peer or count of rounds")

    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print(f"{torch.get_num_threads()} threads, NumPy {np.__version__}, PyTorch {torch.__version__}")
    if "torch.compile" in options.peers:
        print(f"torch.compile's vectors: {pick_vec_isa()}")  # it silently does without, at need
    print("\n| Milliseconds |", " | ".join(COLUMNS), "| Against eager | Against compiled |")
    print("|---" + "|--:" * (len(COLUMNS) + 2) + "|")
    memory_rows, status = [], 0
    with tempfile.TemporaryDirectory() as folder:
        tilert.configure_tuning("cpu", cache=str(Path(folder, "cpu.tune")))
        for workload in workloads:
            name, times = measure(workload, Path(folder), options)
            print_row(name, times)
            status |= not times
            memory_rows += [times] * (workload.suite == "memory")
    print()
    print_mean(memory_rows, "numpy", "torch")
    print_mean(memory_rows, "torch.compile")
    return status


if __name__ == "__main__":
    sys.exit(main())
