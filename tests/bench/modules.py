"""Compiles what a run of the benchmark loads: Tile modules, and libraries of CUDA C++."""

import os
import shutil
from functools import cache
from pathlib import Path

from tests.bench.bare import bare_source
from tests.support import build
from tests.support.build import TILEC, CompileError, run, scratch_file

BENCH = Path(__file__).parent


@cache
def has_tilec() -> bool:
    return TILEC.exists() and run(TILEC, "--version").returncode == 0


def bare_file(source: Path) -> Path:
    return scratch_file(f"{source.stem}_bare.tile", bare_source(source.read_text()))


def tile_module(source: Path, bare: bool, arch: str, suffix: str, keep: bool) -> Path:
    """Compiled now if there is a tilec, so that a stale build/prebuilt is never timed."""
    if source.suffix != ".tile":
        return source
    source = bare_file(source) if bare else source
    if keep:
        build.prebuild(source, "--arch", arch, suffix=suffix)
    find = build.compiled if has_tilec() else build.prebuilt_module
    return find(source, "--arch", arch, suffix=suffix)


def find_nvcc() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return shutil.which("nvcc") or shutil.which("nvcc", path=toolkit / "bin")


@cache
def cuda_library(name: str, arch: str) -> Path:
    """Kept in build/prebuilt, under a name that holds the source's hash."""
    source = BENCH / f"{name}.cu"
    options = (f"-arch={arch}", "-O3", "-shared", "-Xcompiler=-fPIC")
    made = build.module_path(source, options, ".so")
    library = build.PREBUILT / made.name
    if not library.exists():
        if not (nvcc := find_nvcc()):
            raise CompileError(f"{source.name} needs nvcc, on PATH or under CUDA_HOME")
        if (result := run(nvcc, *options, source, "-o", made)).returncode:
            raise CompileError(f"nvcc failed on {source.name}:\n{result.stderr}")
        build.PREBUILT.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(made, library.with_suffix(".part"))).replace(library)
    return library
