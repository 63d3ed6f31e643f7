"""Choosing among CPU targets, and code for another family of processors."""

import shutil

import pytest

from tests.support import runs
from tests.support.build import KERNELS, TILEC, TILERUN, compiled, run, tilec
from tests.support.directives import language_tests, parse_directives

AXPY = KERNELS / "axpy.tile"
LAUNCH = ["--device=cpu", "alpha=2", "x=[1,2]", "y=[1,1]", "--expect=y=[3,5]"]
EM_AARCH64 = 183


@pytest.mark.parametrize("suffix", [".so", ".o"])
def test_aarch64_files_are_for_that_machine(suffix):
    header = compiled(AXPY, "--arch", "sm_80,aarch64", suffix=suffix).read_bytes()
    assert int.from_bytes(header[18:20], "little") == EM_AARCH64


def test_a_library_holds_one_family_and_a_header_several(tmp_path):
    result = run(TILEC, AXPY, "--arch", "x86-64,aarch64", "-o", tmp_path / "axpy.so")
    assert result.returncode == 1 and "both x86-64 and aarch64" in result.stderr
    tilec(AXPY, "--arch", "x86-64,aarch64", "-o", tmp_path / "axpy.h")
    assert "aarch64 neon" in (tmp_path / "axpy.h").read_text()


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
@pytest.mark.parametrize("processor", ["qemu64", "Haswell"])
def test_an_older_processor_takes_the_code_that_it_can_run(processor):
    def launch(archs):
        module = compiled(AXPY, "--arch", archs)
        return run("qemu-x86_64", "-cpu", processor, TILERUN, "run", module, *LAUNCH)

    assert launch("x86-64-v4,x86-64-v3,x86-64").returncode == 0
    assert "this processor lacks" in launch("x86-64-v4").stderr


@pytest.mark.long
@pytest.mark.parametrize("arch", ["aarch64"])
def test_the_language_means_the_same_on_aarch64(arch, tilerun_for_arch, monkeypatch):
    """The `run:` lines that state their results."""

    def emulated(command, module, device, *arguments):
        return run(*tilerun_for_arch, command, module, "--device", device, *arguments)

    monkeypatch.setattr(runs, "tilerun", emulated)
    lines = [
        (source, line)
        for source in language_tests().values()
        for line in parse_directives(source).runs
        if line.expected
    ]
    assert lines
    for source, line in lines:
        runs.check_run(line, compiled(source, "--arch", arch, *line.definitions), "cpu")
