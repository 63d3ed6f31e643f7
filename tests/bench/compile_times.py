"""Times tilec's compiling beside Triton's. It needs no GPU."""

import importlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests.bench.table import Timing, cell, failure, markdown
from tests.bench.workers import in_turn
from tests.support.build import EXAMPLE_SOURCES, TILEC, CompileError, scratch

REPEATS = 5

# The same configurations as `triton_kernels.SPECIALISATIONS`.
PINS = {
    "argmax": ["-DBM=1", "-DBK=1", "-DPARTS=1", "-Dwarps=4", "-DBN=4096"],
    "softmax": ["-DT=bf16", "-Dwarps=4", "-DBN=4096"],
    "matmul": ["-DT=bf16", "-Dwarps=8", "-DBM=128", "-DBN=256", "-DBK=64"],
}


def run_tilec(name: str, arch: str, suffix: str, *options: str) -> tuple[float, float]:
    """Its milliseconds, and its peak memory in MB, which is never less than this process's."""
    output = Path(scratch().name) / f"timed{suffix}"
    command = [str(TILEC), str(EXAMPLE_SOURCES[name]), "--arch", arch, *options, "-o", str(output)]
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        milliseconds = 1000 * (time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise CompileError(errors.read())
    return milliseconds, usage.ru_maxrss * 1024 / 1e6


def tilec_milliseconds(name: str, arch: str, suffix: str) -> Timing:
    try:
        times = [run_tilec(name, arch, suffix, *PINS[name])[0] for _ in range(REPEATS)]
    except (CompileError, OSError) as error:
        return failure(error)
    return statistics.median(times)


def triton_milliseconds(name: str, arch: str) -> Iterator[float]:
    """To a cubin, with an empty cache. The first loads the compiler, and is left out."""
    kernels, times = importlib.import_module("tests.bench.triton_kernels"), []
    for _ in range(1 + REPEATS):
        with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
            start = time.perf_counter()
            kernels.compile_one(name, int(arch.removeprefix("sm_").rstrip("a")))
            times.append(1000 * (time.perf_counter() - start))
    yield statistics.median(times[1:])


def one_configuration_table(arch: str) -> str:
    names, lines = list(PINS), []
    theirs = list(in_turn(names, lambda name: triton_milliseconds(name, arch), lambda: True, 120))
    for name, (triton, trouble) in zip(names, theirs, strict=True):
        ours = [tilec_milliseconds(name, arch, suffix) for suffix in (".ptx", ".cubin")]
        shares = [f"{t / triton:.1%}" if triton and not isinstance(t, str) else "" for t in ours]
        lines.append([name, *map(cell, (*ours, triton or trouble)), *shares])
    times = ["tilec to PTX", "tilec to a cubin", "Triton to a cubin"]
    return markdown(["One configuration, ms", *times, "PTX / Triton", "cubin / Triton"], lines)


def whole_examples_table(arch: str) -> str:
    lines = []
    for name in EXAMPLE_SOURCES:
        try:
            lines.append([name, *(f"{figure:.0f}" for figure in run_tilec(name, arch, ".ptx"))])
        except (CompileError, OSError) as error:
            lines.append([name, cell(failure(error)), ""])
    return markdown(["Every configuration, to PTX", "ms", "MB"], lines)


def tables(arch: str) -> str:
    heading = f"Compiling for {arch}, on {len(os.sched_getaffinity(0))} processors."
    return "\n\n".join([heading, one_configuration_table(arch), whole_examples_table(arch)])
