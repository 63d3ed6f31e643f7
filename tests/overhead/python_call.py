"""The host time of a warm call from Python: python -m tests.overhead.python_call

On a GPU it is given beside bare calls of cuLaunchKernel for the same kernels, from launch_cost.c,
and needs cc. Each call has other tensors than the last, and a batch fits the driver's queue.
"""

import importlib.util
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import tilert
from tests.overhead.programs import HERE, Workshop, output_of
from tests.support.build import KERNELS
from tests.support.devices import gpu_arch

BATCH, BATCHES, LONG_ROW = 200, 101, 1 << 18
Calls = Sequence[tuple[Any, ...]]


def microseconds(function: Callable[..., Any], calls: Calls, wait: Callable[[], None]) -> float:
    times = []
    for _ in range(BATCHES):
        wait()
        start = time.perf_counter()
        for arguments in calls:
            function(*arguments)
        times.append((time.perf_counter() - start) * 1e6 / len(calls))
    return statistics.median(times)


def bare_launches() -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="tile-overhead-") as folder:
        workshop = Workshop(Path(folder), gpu_arch())
        program = workshop.link(HERE / "launch_cost.c", *map(workshop.example, ("argmax", "axpy")))
        rows = (line.split("\t") for line in output_of(program).splitlines())
        return {name: float(bare) / 1000 for name, _, bare in rows}


def converted(calls: Calls, convert: Callable[[Any], Any]) -> Calls:
    return [tuple(convert(x) if torch.is_tensor(x) else x for x in each) for each in calls]


def workloads(device: str) -> list[tuple[str, str, Callable[..., Any], Calls]]:
    """What is timed, and the name of its bare launch."""
    axpy, argmax = (tilert.load(KERNELS / f"{name}.tile")[name] for name in ("axpy", "argmax"))
    x, y = torch.ones(2, 2 * LONG_ROW, device=device)
    index = torch.zeros(LONG_ROW, dtype=torch.int64, device=device)
    length = 1024 if device == "cuda" else 16  # on the CPU, the kernel's own time counts too

    def rows(m: int, n: int) -> Calls:
        return [(x[at : at + m * n].view(m, n, 1), index[at : at + m].view(m, 1)) for at in starts]

    starts = range(0, 64 * BATCH, 64)
    pairs: Calls = [(float(at), x[at : at + length], y[at : at + length]) for at in starts]
    short_rows, short = rows(max(length // 64, 1), length // 4), "argmax of short rows"
    inputs = [each[:1] for each in short_rows]
    operator = tilert.torch_operator("overhead::axpy", axpy)
    found: list[tuple[str, str, Callable[..., Any], Calls]] = [
        ("axpy, PyTorch", "axpy", axpy, pairs),
        (f"{short}, PyTorch", short, argmax, short_rows),
        ("the same, allocating its result", short, argmax, inputs),
        ("axpy, as a PyTorch operator", "axpy", operator, pairs),
        ("PyTorch's own add_", "axpy", torch.Tensor.add_, [(b, a) for _, a, b in pairs]),
    ]
    if device == "cpu":
        return [*found, ("axpy, NumPy", "", axpy, converted(pairs, torch.Tensor.numpy))]
    long = "argmax of one long row, with workspace, PyTorch", "argmax of one long row"
    found.insert(2, (*long, argmax, rows(1, LONG_ROW)))
    if importlib.util.find_spec("triton"):
        usual = importlib.import_module("tests.bench.triton_kernels").argmax_usual
        found.append(("Triton's argmax, allocating its result", short, usual, inputs))
    if importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        found.append(("axpy, CuPy", "axpy", axpy, converted(pairs, cupy.from_dlpack)))
    return found


def main() -> None:
    on_gpu = torch.cuda.is_available()
    bare = bare_launches() if on_gpu else {}
    wait = torch.cuda.synchronize if on_gpu else lambda: None
    timed = workloads("cuda" if on_gpu else "cpu")
    print("| Call | Host time | Over a bare launch |\n|---|---|---|")
    for name, peer, function, calls in timed:
        total = microseconds(function, calls, wait)
        over = f"{total - bare[peer]:.2f} us over {bare[peer]:.2f}" if on_gpu else ""
        print(f"| {name} | {total:.2f} us | {over} |", flush=True)


if __name__ == "__main__":
    main()
