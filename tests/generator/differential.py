"""Compiles generated programs in batches, and compares each device's results with `ref`'s."""

import multiprocessing
import os
import re
import signal
import tempfile
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from tests.generator.model import LARGEST_INPUT, Parameter
from tests.generator.program import Launch, Program, generate, length
from tests.support.build import CompileError, compiled, scratch_file, tilec
from tests.support.devices import CLUSTER_SIMULATOR, GPU, GPU_ARCH, SIMULATOR, arch_of
from tests.support.elements import Tensor, encode
from tests.support.launch import LAUNCH_ERRORS, Arguments, run_everywhere

BATCH = 25
GPU_SEEDS = range(0, 1000, BATCH)
SIMULATORS = (SIMULATOR, CLUSTER_SIMULATOR) * 2 + ("sim:sm_75", "sim:sm_90")
SECONDS_FOR_A_PROGRAM = 120
Failures = dict[str, str]  # what went wrong, by the program's name


def batch(first_seed: int) -> list[Program]:
    return [generate(f"k{seed}", seed) for seed in range(first_seed, first_seed + BATCH)]


def devices_for(first_seed: int, devices: tuple[str, ...]) -> tuple[str, ...]:
    """Batches take the simulated targets in turn. Every other one has clusters."""
    simulator = SIMULATORS[first_seed // BATCH % len(SIMULATORS)]
    return tuple(simulator if device == SIMULATOR else device for device in devices)


def source_file(programs: list[Program]) -> Path:
    return scratch_file(f"{programs[0].name}.tile", "\n".join(p.source for p in programs))


def module_options(devices: tuple[str, ...]) -> tuple[str, ...]:
    return "--arch", ",".join(["ref", *map(arch_of, devices)])


def random_strides(
    shape: list[int], launch: Launch, random: np.random.Generator
) -> tuple[int, ...]:
    """Most launches have every view row-major, or every one column-major. Some views have gaps."""
    axes = np.arange(len(shape))
    order = (axes[::-1], axes, random.permutation(axes))[launch.seed % 3]
    step, padding = ((1, 0), (1, 0), (1, 1), (1, 8), (2, 1))[random.integers(5)]
    steps = np.cumprod([step, *(max(1, shape[axis] + padding) for axis in order)])
    return tuple(int(step) for step in steps[np.argsort(order)])


def random_argument(parameter: Parameter, launch: Launch) -> Tensor | float:
    # Each has a stream of its own, so that shrinking away one leaves the others alike.
    element, extents = parameter.element, parameter.extents
    random = np.random.default_rng([launch.seed, *parameter.name.encode()])
    shape = [length(extent, launch.sizes) for extent in extents or ()]
    lowest = 0 if element.startswith(("u", "bool")) else -LARGEST_INPUT
    highest = 1 if element == "bool" else LARGEST_INPUT
    values = random.integers(lowest, highest + 1, shape).astype("f4")
    if extents is None:
        return bool(values) if element == "bool" else int(values)
    if element in ("f16", "f32", "f64") and random.random() < 0.05:
        special = random.choice([np.nan, np.inf, -np.inf], shape)
        values = np.where(random.random(shape) < 0.02, special, values)
    strides = random_strides(shape, launch, random) if parameter.strided else None
    aligned = launch.seed % 2 == 0 or random.random() < 0.5
    return Tensor(
        encode(values, element), element, 0 if aligned else int(random.integers(1, 4)), strides
    )


def arguments_for(program: Program, launch: Launch) -> Arguments:
    return {parameter.name: random_argument(parameter, launch) for parameter in program.parameters}


def difference(program: Program, module: Path, devices: tuple[str, ...]) -> str | None:
    for launch in program.launches:
        arguments = arguments_for(program, launch)
        wanted = None
        for device in ("ref", *devices):
            try:
                ran = run_everywhere(module, program.name, device, arguments)
            except LAUNCH_ERRORS as error:
                return f"{device}: error: {error}; with {launch}"
            for configuration, results in ran.items():
                wanted = wanted or results
                for name, got in results.items():
                    want = wanted[name]
                    wrong = (got != want) & ((got == got) | (want == want))
                    if wrong.any():
                        return (
                            f"{device}: wrong: {name}{np.argwhere(wrong)[0]} is {got[wrong][0]}, "
                            f"not {want[wrong][0]}; with {launch} {configuration}"
                        )
    return None


def isolated(
    programs: list[Program], test: Callable[[Program], str | None]
) -> Iterator[str | None]:
    """Tests each program in a child process, and starts another after a crash or a hang."""

    def serve(rest: list[Program], answers: Connection) -> None:
        for program in rest:
            signal.alarm(SECONDS_FOR_A_PROGRAM)
            with tempfile.TemporaryFile("w+") as errors:  # where the simulator says what it found
                os.dup2(errors.fileno(), 2)
                outcome = test(program)
                errors.seek(0)
                found = errors.readline().split("simulator: ")[-1].strip()
            answers.send(f"{found}; {outcome}" if outcome and found else outcome)

    context, done = multiprocessing.get_context("fork"), 0
    while done < len(programs):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=serve, args=(programs[done:], writer))
        child.start()
        writer.close()
        try:
            while done < len(programs):
                yield reader.recv()
                done += 1
        except EOFError:
            child.join()
            yield f"process: ended: with status {child.exitcode}"
            done += 1
        child.join()


def find_failures(programs: list[Program], devices: tuple[str, ...]) -> Failures:
    try:
        module = compiled(source_file(programs), *module_options(devices))
    except CompileError as error:
        if len(programs) == 1:
            lines = [line for line in str(error).splitlines() if "error" in line] or [str(error)]
            return {programs[0].name: f"tilec: {lines[0].split('error', 1)[-1].lstrip(': ')}"}
        half = len(programs) // 2
        return find_failures(programs[:half], devices) | find_failures(programs[half:], devices)

    def test(program: Program) -> str | None:
        return difference(program, module, devices)

    # A CUDA context does not survive a fork, and a GPU's faults do not end the process.
    outcomes = map(test, programs) if GPU in devices else isolated(programs, test)
    failures = {p.name: outcome for p, outcome in zip(programs, outcomes, strict=True) if outcome}
    module.unlink()
    return failures


def kind_of(failure: str) -> str:
    """A failure's message, without what differs between programs that have the same fault."""
    if ": wrong:" in failure:
        return failure.split(" wrong:")[0] + " wrong"
    return re.sub(r"'[^']*'|\b\w*\d+\b|/\S+", "_", failure.split(";")[0])[:80]


def shrink(program: Program, failure: str, devices: tuple[str, ...]) -> tuple[Program, str]:
    """The simplest program that can be found with the same kind of failure."""
    tried = set()
    while True:
        candidates = []
        for tree in program.tree.simplifications():
            plain = generate("k", tree)
            if (
                plain.tree.weight() < program.tree.weight()
                and (key := (plain.source, str(plain.launches))) not in tried
            ):
                tried.add(key)
                candidates.append(generate(f"k{len(tried)}", tree))
            if len(candidates) == 8:
                break
        if not candidates:
            return generate("shrunk", program.tree), failure
        failures = find_failures(candidates, devices)
        alike = [
            c
            for c in candidates
            if c.name in failures and kind_of(failures[c.name]) == kind_of(failure)
        ]
        if alike:
            program = min(alike, key=lambda candidate: candidate.tree.weight())
            failure = failures[program.name]


def as_test(program: Program, failure: str) -> str:
    """A start for a file of tests/language."""
    named = set(re.findall(r"\w+", " ".join(map(str, program.parameters))))
    runs = (
        " ".join(f"{s}={n}" for s, n in run.sizes.items() if s in named) for run in program.launches
    )
    return "".join([f"// {failure}\n", *(f"// run: {sizes}\n" for sizes in runs), program.source])


def tiled_programs(programs: list[Program]) -> int:
    """How many have a tiled stage, and none that is declined, in their first configuration."""
    if not programs:
        return 0
    explained = tilec(source_file(programs), "--arch", GPU_ARCH, "--explain", "--brief")
    first: dict[str, str] = {}
    for text in f"\n{explained}".split("\nkernel ")[1:]:
        first.setdefault(text.split()[0], text)
    texts = [first.get(f"{p.name}_child", first[p.name]) for p in programs]
    return sum(", tiled: " in text and "takes the fallback" not in text for text in texts)
