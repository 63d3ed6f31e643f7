"""Runs the tests on a GPU, from the modules in build/prebuilt. Other options go to pytest."""

import argparse
import os
import subprocess
import sys
import tempfile

from tests.support.build import ROOT
from tests.support.devices import gpu_arch

TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
EXAMPLES = [
    "tests/examples/test_argmax.py",
    "tests/examples/test_examples.py",
    "tests/examples/test_products.py::test_product",
]
EVERYTHING = [
    *(f"tests/python/test_{name}.py" for name in ("torch", "jax", "cupy", "batches")),
    "tests/language/test_files.py::test_long_file",
    *EXAMPLES,
    "tests/language/test_files.py::test_file",
    "tests/generator/test_generated.py::test_quick_set",
    "tests/debugging/test_gpu_tools.py",
    "tests/debugging/test_traces.py",
]


def pytest(processes: int, tests: list[str], options: list[str]) -> list[str]:
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short"]
    return [*command, "--long", f"--numprocesses={processes}", "--dist=loadgroup", *tests, *options]


def sanitize(tools: list[str], processes: int, options: list[str]) -> int:
    """Runs the examples under each tool, all at once, and prints their logs in turn."""
    command = pytest(max(1, processes // len(tools)), EXAMPLES, options)
    with tempfile.TemporaryDirectory() as folder:
        running = {}
        for tool in tools:
            # The process that hands out the tests never opens the GPU.
            sanitizer = ["compute-sanitizer", f"--tool={tool}", "--require-cuda-init=no"]
            sanitizer += ["--error-exitcode=1", "--target-processes=all", "--print-limit=10"]
            with open(f"{folder}/{tool}", "w") as log:
                running[tool] = subprocess.Popen([*sanitizer, *command], stdout=log, stderr=log)
        for tool, process in running.items():
            process.wait()
            with open(f"{folder}/{tool}", errors="replace") as log:
                print(f"--- {tool}: exit status {process.returncode}\n{log.read()}", flush=True)
    return int(any(process.returncode for process in running.values()))


def main() -> int:
    parser = argparse.ArgumentParser("./build.sh test-gpu", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--sanitizer", action="store_true", help="the examples, under compute-sanitizer"
    )
    parser.add_argument("--tools", default=",".join(TOOLS), help="compute-sanitizer's")
    parser.add_argument("--processes", type=int, default=min(12, os.cpu_count() or 1))
    options, rest = parser.parse_known_args()
    os.chdir(ROOT)
    os.environ |= {"TILE_PREBUILT": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    os.environ |= {"PYTEST_PLUGINS": "xdist.plugin", "OMP_NUM_THREADS": "1"}
    os.environ["TILE_GPU_ARCH"] = gpu_arch()  # so that each process need not ask
    if not options.sanitizer:
        return subprocess.call(pytest(options.processes, EVERYTHING, rest))
    os.environ["TILE_EXACT_ALLOCATIONS"] = "1"
    return sanitize(options.tools.split(","), options.processes, rest)


if __name__ == "__main__":
    sys.exit(main())
