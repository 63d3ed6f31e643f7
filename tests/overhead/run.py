"""Measures the runtime's own costs, and runs the example applications: python -m tests.overhead.run

It needs tilec, tilerun and libtilert.so in the build folder, and cc. On a GPU it also needs
PyTorch, Triton, nvcc and ptxas. On the CPU it only shows, on small shapes, that the steps work.
"""

import argparse
import statistics
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import tilert
from tests.overhead.programs import APPLICATIONS, HERE, Workshop, output_of
from tests.overhead.tuning import ARGMAX, Trials
from tests.support.build import BUILD
from tilert.devices import open_device


def figure(what: str, measured: str, goal: str) -> str:
    return f"| {what} | {measured.strip()} | {goal} |\n"


def launch_cost(program: Path) -> str:
    rows = ""
    for line in output_of(program).splitlines():
        name, typed, bare = line.split("\t")
        extra = (float(typed) - float(bare)) / 1000
        measured = f"{extra:.3f} us over a bare {float(bare) / 1000:.3f} us"
        rows += figure(f"warm launch: {name}", measured, "at most 0.3 us")
    return rows


def first_result(workshop: Workshop, rules: Path) -> str:
    baked = workshop.embed(ARGMAX, "--cubin", "--tuned", rules, folder="baked")
    program = workshop.link(HERE / "first_result.c", baked)
    times = ", ".join(output_of(program).strip() for _ in range(2))
    return figure("context to first result, in ms, two processes", times, "at most 20 ms")


def tuning_time(trials: Trials) -> str:
    ours = trials.new_key_milliseconds(tilert.load(trials.usual).argmax, tilert.synchronize)
    measured = f"{ours:.1f} ms"
    if trials.device != "cpu":
        import torch

        from tests.bench.triton_kernels import argmax_usual

        theirs = trials.new_key_milliseconds(argmax_usual, torch.cuda.synchronize)
        measured += f", and Triton {theirs:.1f} ms: {ours / theirs:.3f} of it"
    return figure("tuning a new key, three configurations", measured, "at most 0.1 of Triton's")


def summary(losses: list[float]) -> str:
    mean = statistics.geometric_mean(losses)
    return f"{mean:.3f} in the geometric mean, {max(losses):.3f} at worst"


def choice_quality(trials: Trials, repeats: int) -> str:
    measured = summary(trials.losses(trials.whole, trials.usual_shapes(), repeats))
    return figure(f"tuned over best of {repeats} trials each, 6 shapes", measured, "at most 1.02")


def rule_quality(trials: Trials, count: int, repeats: int) -> str:
    baked = trials.compile(ARGMAX, "ruled.ptx", "--tuned", trials.rules)
    measured = summary(trials.losses(baked, trials.random_shapes(2, count), repeats))
    return figure(f"distilled rule over best, {count} unseen shapes", measured, "at most 1.05")


def library_size(folder: Path) -> str:
    output_of("strip", "-o", folder / "stripped.so", BUILD / "lib" / "libtilert.so")
    size = (folder / "stripped.so").stat().st_size
    return figure("libtilert.so, stripped", f"{size:,} bytes", "at most 100,000")


def build_programs(workshop: Workshop, is_gpu: bool) -> dict[str, Path]:
    argmax, axpy, jacobi = map(workshop.example, ("argmax", "axpy", "jacobi"))
    recipes = [
        (APPLICATIONS / "argmax.c", argmax),
        (APPLICATIONS / "overlap.c", workshop.embed(APPLICATIONS / "logistic.tile")),
        (APPLICATIONS / "jacobi_graph.c", jacobi),
    ]
    more = [(HERE / "launch_cost.c", argmax, axpy), (APPLICATIONS / "beside_cuda.cu", axpy)]
    with ThreadPoolExecutor() as pool:
        programs = pool.map(lambda recipe: workshop.link(*recipe), [*recipes, *more * is_gpu])
        return {program.name: program for program in programs}


def application(program: Path) -> str:
    measured = output_of(program).strip().splitlines()[-1]
    return figure(f"examples/applications/{program.name}", measured, "right")


def random_values(device: str) -> Any:
    if device == "cpu":
        return np.random.default_rng(0).standard_normal(1 << 19, np.float32)
    import torch

    return torch.randn(1 << 26, device=device)


def attempt(step: Callable[..., str], *arguments: Any) -> bool:
    try:
        rows = step(*arguments)
    except Exception:
        rows = f"FAILED: {traceback.format_exc()}"
    print(rows, end="", flush=True)
    return "FAILED" not in rows and "WRONG" not in rows


def measure_all(folder: Path, name: str) -> bool:
    device = open_device(name)
    workshop, is_gpu = Workshop(folder, device.arch), not device.is_host
    with ThreadPoolExecutor() as pool:
        building = pool.submit(build_programs, workshop, is_gpu)
        trials = Trials(workshop, device.name, random_values(device.name))
        programs = building.result()
    print(trials.distil(400 if is_gpu else 8))
    print("| Figure | Measured | Goal |\n|---|---|---|")
    steps: list[tuple[Any, ...]] = [
        (tuning_time, trials),
        (choice_quality, trials, 200 if is_gpu else 2),
        (rule_quality, trials, *((50, 20) if is_gpu else (4, 2))),
        (lambda: figure("a wrong configuration", trials.fate_of_wrong_one(), "dropped"),),
        (library_size, folder),
    ]
    if is_gpu:
        steps += [
            (launch_cost, programs.pop("launch_cost")),
            (first_result, workshop, trials.rules),
        ]
    steps += [(application, program) for program in programs.values()]
    return all([attempt(*step) for step in steps])  # noqa: C419 - each runs, whatever came before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", choices=["auto", "cpu"])
    with tempfile.TemporaryDirectory(prefix="tile-overhead-") as folder:
        return 0 if measure_all(Path(folder), parser.parse_args().device) else 1


if __name__ == "__main__":
    raise SystemExit(main())
