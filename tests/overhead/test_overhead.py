"""The measuring programs build and run. What they measure here means nothing."""

import re
import shutil
import sys

import pytest

from tests.overhead.programs import APPLICATIONS, HERE, Workshop, output_of
from tests.support.build import BUILD, ROOT


@pytest.mark.long
def test_every_step_for_the_cpu_gives_a_figure(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'runtime' / 'python'}")
    printed = output_of(sys.executable, "-m", "tests.overhead.run", "--device", "cpu")
    assert "FAILED" not in printed and len(re.findall(r"^\| ", printed, re.M)) == 9, printed


def test_the_programs_for_a_gpu_run_on_the_stand_in_driver(tmp_path, monkeypatch):
    workshop = Workshop(tmp_path, "sm_90")
    argmax, axpy = workshop.example("argmax"), workshop.example("axpy")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests" / "driver"))
    costs = output_of(workshop.link(HERE / "launch_cost.c", argmax, axpy))
    assert len(re.findall(r"^[a-z ]+\t\d+\t\d+$", costs, re.M)) == 4, costs
    first = output_of(workshop.link(HERE / "first_result.c", argmax))
    assert re.fullmatch(r"[\d.]+ WRONG\n", first), "the stand-in runs no kernel"


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvcc_builds_the_application_that_uses_the_cuda_runtime(tmp_path):
    workshop = Workshop(tmp_path, "sm_90")
    assert workshop.link(APPLICATIONS / "beside_cuda.cu", workshop.example("axpy")).exists()
