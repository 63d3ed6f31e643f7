"""tilerun for each CPU target: this machine's own, or one built for aarch64 under qemu."""

import shutil
from functools import cache
from pathlib import Path

import pytest

from tests.support.build import ROOT, TILERUN, run, scratch

AVX2 = {"avx2", "fma", "bmi2"}
NEEDS = {
    "x86-64": {"sse2"},
    "x86-64-v3": AVX2,
    "x86-64-v4": AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}


@cache
def emulated_tilerun():
    compiler, qemu = shutil.which("aarch64-linux-gnu-gcc"), shutil.which("qemu-aarch64")
    if not compiler or not qemu:
        pytest.skip("needs gcc-aarch64-linux-gnu and qemu-user")
    program = Path(scratch().name) / "tilerun-aarch64"
    sources = [*ROOT.glob("runtime/*.c"), *ROOT.glob("runtime/tilerun/**/*.c")]
    flags = ["-O1", "-D_GNU_SOURCE", '-DTILE_VERSION="0"', f"-I{ROOT}"]
    built = run(compiler, *flags, *sources, "-lm", "-o", program)
    assert built.returncode == 0, built.stderr
    return [qemu, "-L", "/usr/aarch64-linux-gnu", program]


@pytest.fixture
def tilerun_for_arch(arch):
    if arch == "aarch64":
        return emulated_tilerun()
    if not NEEDS[arch] <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this processor is no {arch}")
    return [TILERUN]
