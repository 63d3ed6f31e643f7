"""Modules that earlier releases wrote still load and run."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.build import BUILD, TILERUN, run

VERSION_1 = Path(__file__).parent / "version_1"
ARGUMENTS = ("x=[1, 2, 3]", "by=2")


@pytest.mark.parametrize("configuration", [0, 1])
def test_host_code_of_version_1_runs(configuration):
    module = VERSION_1 / "scale.so"
    assert b"tilec-manifest 1\n" in module.read_bytes()
    options = ("--device=cpu", f"--config={configuration}", "--expect=y=[2, 4, 6]")
    result = run(TILERUN, "run", module, *options, *ARGUMENTS)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["scale.ptx", "scale.so"])
def test_gpu_code_of_version_1_launches(name):
    """The stand-in driver checks the calls, and runs no kernel."""
    environment = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "tests" / "driver")}
    command = [TILERUN, "run", VERSION_1 / name, "--device=cuda:0", *ARGUMENTS]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "y: f32[3]" in result.stdout, result.stderr


def test_a_module_of_version_2_spawns_with_no_brood():
    module = VERSION_1.with_name("version_2") / "quicksort.so"
    assert b"tilec-manifest 2\n" in module.read_bytes() and b"$children" not in module.read_bytes()
    arguments = (f"data={list(range(50, 0, -1))}", "lo=0", "hi=50")
    expected = f"--expect=data={list(range(1, 51))}"
    result = run(TILERUN, "run", module, "--device=cpu", expected, *arguments)
    assert result.returncode == 0, result.stderr
