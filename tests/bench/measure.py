"""Fills a workload's row: each kernel and peer is checked against PyTorch, and then timed."""

import math
import statistics
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

import tilert
from tests.bench import timer
from tests.bench.formulas import FORMULAS, Inputs, Maker, Peer, Results, peers_of
from tests.bench.launchers import LAUNCHERS
from tests.bench.table import UNDER_WAY, Row, Timing, failure
from tests.bench.workloads import ALL_OFFSET, ARITHMETIC_SUITES, INPUTS_OFFSET, Workload

T = TypeVar("T")
Cell = tuple[dict[str, Timing], str, Callable[[], Timing]]  # its place in a row, and its timer

DEVICE = "cuda"
TOLERANCES = {torch.bfloat16: 2**-5, torch.float16: 2**-8, torch.float32: 1e-4}
POISON = 77
ROUNDS = 6

load = cache(tilert.load)
torch.backends.cudnn.benchmark = True
warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")


def as_tuple(results: Tensor | Results) -> Results:
    return (results,) if isinstance(results, Tensor) else tuple(results)


def allocated(shape: tuple[int, ...], dtype: torch.dtype, offset: bool) -> Tensor:
    """It starts at an aligned address, or one element past it."""
    memory = torch.empty(math.prod(shape) + offset, dtype=dtype, device=DEVICE)
    return memory[int(offset) :].view(shape)


def copied(inputs: Inputs, offset: bool = False) -> Inputs:
    return [
        allocated(t.shape, t.dtype, offset).copy_(t) if isinstance(t, Tensor) else t for t in inputs
    ]


def wrong_elements(got: Tensor, want: Tensor, tolerance: float) -> int:
    """Integers must be equal, and floats near at the scale of their row."""
    if got.shape != want.shape:
        return int(max(got.numel(), want.numel()))
    if not want.is_floating_point():
        return int((got != want).sum())
    size = want.float().abs()
    slack = max(tolerance, TOLERANCES[want.dtype]) * (size + size.mean(-1, keepdim=True))
    return int((~((got.float() - want.float()).abs() <= slack)).sum())


class Trial:
    """A workload's inputs, and the results that they must give."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.formula, self.launcher = FORMULAS[workload.kind], LAUNCHERS[workload.kind]
        self.offset = workload.cliff in (INPUTS_OFFSET, ALL_OFFSET)
        torch.manual_seed(0)
        self.original = self.formula.inputs(Maker(workload.element, DEVICE), *workload.sizes)
        self.want = as_tuple(self.formula.eager(*copied(self.original)))
        self.traffic = self.formula.traffic(self.original, self.want)
        self.sets = [self.sample() for _ in range(timer.set_count(sum(self.traffic)))]

    def sample(self) -> Inputs:
        """A copy, since some kernels work in place."""
        return copied(self.original, self.offset)

    def verdict(self, results: Tensor | Results) -> str | None:
        pairs = zip(self.formula.compared(*as_tuple(results)), self.want, strict=True)
        wrong = sum(wrong_elements(got, want, self.formula.tolerance) for got, want in pairs)
        return f"wrong in {wrong} elements" if wrong else None

    def floor(self) -> float | None:
        if self.workload.cliff or self.workload.suite in ARITHMETIC_SUITES:
            return None
        if self.formula.f32_operations:
            return timer.arithmetic_floor(self.formula.f32_operations(*self.workload.sizes))
        return timer.streaming_floor(*self.traffic)

    def time_peer(self, peer: Peer) -> Timing:
        if peer is self.formula.eager:
            return timer.microseconds(peer, self.sets, self.formula.eager_in_graph)
        inputs = self.sample()
        torch.cuda.empty_cache()
        torch.full_like(self.want[0], POISON)  # spoils the block that the allocator hands out next
        return self.verdict(peer(*inputs)) or timer.microseconds(peer, self.sets)

    def time_kernel(self, kernel: tilert.Kernel) -> Timing:
        launcher, offset = self.launcher, self.workload.cliff == ALL_OFFSET
        first = as_tuple(kernel(**launcher.arguments(*self.sample())))  # tunes, and allocates
        # A kernel that works in place has no `out` parameter.
        forms = {
            n: (t.shape, t.dtype) for n, t in zip(launcher.results.split(), first, strict=False)
        }
        del first

        def launch(*inputs: Any, poison: bool = False) -> Any:
            results = {name: allocated(*form, offset) for name, form in forms.items()}
            for result in results.values() if poison else ():
                result.fill_(POISON)
            return kernel(**launcher.arguments(*inputs), **results)

        timing = self.verdict(launcher.finish(launch(*self.sample(), poison=True)))
        try:
            return timing or timer.microseconds(launch, self.sets)
        finally:
            tilert.synchronize()  # raises any fault


def attempt(time: Callable[[], T]) -> T | str:
    try:
        return time()
    except Exception as error:
        return failure(error)


def take_turns(row: Row, rivals: list[Cell]) -> Iterator[Row]:
    """Matrix units run into the GPU's power limit, so who goes first, on a cool chip, wins.

    Each cell becomes the median of several rounds, whose order goes back and forth.
    """
    sound = [rival for rival in rivals if not isinstance(rival[0][rival[1]], str)]
    times: dict[str, list[Timing]] = {name: [] for _, name, _ in sound}
    for number in range(ROUNDS):
        for _, name, time in sound if number % 2 else reversed(sound):
            times[name].append(attempt(time))
            yield row
    for cells, name, _ in sound:
        failures = [time for time in times[name] if isinstance(time, str)]
        cells[name] = failures[0] if failures else statistics.median(map(float, times[name]))


def fill_row(
    row: Row,
    workload: Workload,
    modules: dict[str, Path | str],
    peers: list[str],
    configurations: bool,
) -> Iterator[Row]:
    """Yields the row as it grows. A module that is text is the reason why there is none."""
    trial = Trial(workload)
    row.bytes, row.floor = sum(trial.traffic), attempt(trial.floor)
    arguments, pinned = trial.launcher.arguments(*trial.sets[0]), {}

    def time_module(name: str, module: Path | str) -> Timing:
        if isinstance(module, str):
            return module
        kernel = load(module)[trial.launcher.kernel or trial.launcher.file]
        prefix = "" if name == "tilec" else f"{name}: "
        for each in kernel.configurations(**arguments) if configurations else ():
            pinned[f"{prefix}#{each.index} {each.text}"] = kernel.pinned(each)
        timing = trial.time_kernel(kernel)
        row.chosen[name] = kernel.best(**arguments).text
        return timing

    def fill(cells: dict[str, Timing], name: str, time: Callable[[], Timing]) -> Iterator[Row]:
        cells[name] = UNDER_WAY
        yield row
        cells[name] = attempt(time)

    rivals: list[Cell] = [(row.ours, n, partial(time_module, n, m)) for n, m in modules.items()]
    for name, peer in peers_of(workload.kind, workload.element, peers).items():
        rivals.append((row.peers, name, partial(trial.time_peer, peer)))
    for rival in rivals:
        yield from fill(*rival)
    if workload.suite in ARITHMETIC_SUITES:
        yield from take_turns(row, rivals)
    for name, kernel in pinned.items():
        yield from fill(row.configurations, name, partial(trial.time_kernel, kernel))
    yield row


def gpu_is_sound() -> bool:
    """A stray access spoils the context, and a failed capture the random generator."""
    try:
        torch.randn(1, device=DEVICE).item()
    except Exception:
        return False
    return True


def machine() -> str:
    return f"{torch.cuda.get_device_name()}, with torch {torch.__version__}"


def compile_peers(workload: Workload, wanted: list[str]) -> None:
    """Runs the peers that compile code, which leaves it in their caches."""
    inputs = FORMULAS[workload.kind].inputs(Maker(workload.element, DEVICE), *workload.sizes)
    for name, peer in peers_of(workload.kind, workload.element, wanted).items():
        if name.startswith(("triton", "torch.compile")):
            peer(*inputs)
    del inputs
    torch.cuda.empty_cache()
