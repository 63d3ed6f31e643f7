"""The thread pool, seen from a process of its own."""

import os
import sys

import pytest

from tests.support.build import KERNELS, compiled, run

PRELUDE = """
import os, sys, threading
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np
import tilert

def launch(count=1 << 22):
    y = tilert.load(sys.argv[1]).axpy(2, np.ones(count, "f4"), np.ones(count, "f4"))
    assert (y == 3).all()

def threads():
    return len(os.listdir("/proc/self/task"))

allowed = sorted(os.sched_getaffinity(0))
"""

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two processors")


def printed_by(script):
    module = compiled(KERNELS / "axpy.tile", "--arch", "cpu", "-DBLOCK=512")
    result = run(sys.executable, "-c", PRELUDE + script, module, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("count", [1, 2])
def test_there_is_a_thread_for_each_allowed_processor(count):
    script = f"os.sched_setaffinity(0, allowed[:{count}]); launch(); print(threads())"
    assert printed_by(script) == [str(count)]


def test_a_small_launch_starts_no_thread():
    assert printed_by("launch(1000); print(threads())") == ["1"]


def test_a_child_forked_during_launches_gets_its_own_threads():
    script = """
os.sched_setaffinity(0, allowed[:2])
axpy, x, y = tilert.load(sys.argv[1]).axpy, np.ones(1 << 22, "f4"), np.ones(1 << 22, "f4")
axpy(0, x, y)
def repeat():
    while not stop.is_set():
        axpy(0, x, y)
stop = threading.Event()
threading.Thread(target=repeat).start()
for _ in range(5):
    stop.wait(0.01)
    if not (child := os.fork()):
        os._exit(threads() if (axpy(2, x, y) == 3).all() else 0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
stop.set()
"""
    assert printed_by(script) == ["2"] * 5


def test_the_environment_limits_the_threads():
    assert printed_by("os.environ['TILERT_THREADS'] = '1'; launch(); print(threads())") == ["1"]
