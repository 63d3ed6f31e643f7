"""With `-g`, NVIDIA's tools name the lines of a .tile file, in a cubin and in PTX."""

import re
import shutil

import pytest

from tests.debugging.programs import BLEND, HERE, PARTS, gpu_modules, line_of, link
from tests.support.build import compiled, run
from tests.support.devices import GPU, devices

pytestmark = pytest.mark.skipif(
    GPU not in devices() or not GPU.startswith("cuda"), reason="needs an NVIDIA GPU"
)


@pytest.fixture(params=["cubin", "ptx"])
def launch(request, tmp_path):
    source, options, suffix = gpu_modules()[request.param]
    return link("blend_main", tmp_path), compiled(source, *options, suffix=suffix)


def output_of(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    result = run(tool, *arguments, timeout=120)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("tensor", "source", "text"), [("x", BLEND, "x[i]"), ("z", PARTS, "tensor[index]")]
)
def test_compute_sanitizer_names_the_line_of_a_stray_read(launch, tensor, source, text):
    report = output_of("compute-sanitizer", *launch, tensor)
    places = re.findall(r"Invalid __global__ read.*\n.* at blend.* in (?:.*/)?(\S+)", report)
    assert set(places) == {f"{source.name}:{line_of(source, text)}"}, report


def test_cuda_gdb_stops_at_a_line(launch):
    line = line_of(BLEND, "y[i] =")
    script = ["set breakpoint pending on", f"break blend.tile:{line}", "run", "backtrace", "kill"]
    options = [word for command in script for word in ("-ex", command)]
    session = output_of("cuda-gdb", "-nx", "-batch", *options, "--args", *launch)
    assert re.search(rf"#0 .*blend.* at .*blend\.tile:{line}\n", session), session


def test_the_source_view_of_ncu_counts_instructions_by_line(launch, tmp_path):
    report = tmp_path / "report.ncu-rep"
    options = ["--section", "SourceCounters", "--import-source", "yes", "--source-folders", HERE]
    log = output_of("ncu", *options, "--export", report, *launch)
    if "ERR_NVGPUCTRPERM" in log:
        pytest.skip("this user may not read the GPU's counters")
    options = ["--page", "source", "--print-source", "cuda,sass", "--csv"]
    view = output_of("ncu", "--import", report, *options)
    for text, instruction in (("x[i]", "LDG"), ("exp(", "MUFU.EX2"), ("y[i] =", "STG")):
        rows = re.findall(rf'(?m)^"{line_of(BLEND, text)}",(.*\n(?:"",.*\n)*)', view)
        assert any(text in row and instruction in row for row in rows), log + view
