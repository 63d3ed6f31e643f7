"""Compiles a .tile source by running tilec, unless the cache has the result."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from .cache import cached
from .devices import Device
from .errors import CompileError
from .library import library_path
from .sources import Source

GPU_SUFFIXES = {"cuda": ".ptx", "hip": ".hsaco"}


class Target(NamedTuple):
    arch: str
    suffix: str | None  # None asks for the manifest alone
    processor: str = ""  # on which the meaning of "cpu" depends


MANIFEST = Target("ref", None)


@functools.cache
def this_processor() -> str:
    with open("/proc/cpuinfo") as lines:
        features = next((each for each in lines if each.startswith(("flags", "Features"))), "")
    return hashlib.sha256(features.encode()).hexdigest()


def target_of(device: Device) -> Target:
    # Code for this very GPU may use the instructions that later ones lack.
    arch = "sm_90a" if device.arch == "sm_90" else device.arch
    suffix = GPU_SUFFIXES.get(device.name.partition(":")[0], ".so")
    return Target(arch, suffix, this_processor() if device.is_host else "")


def find_tilec() -> str:
    """TILEC, or the one built or installed with the library, or the one on PATH."""
    if named := os.environ.get("TILEC"):
        return os.path.abspath(shutil.which(named) or named)
    folder = library_path().resolve().parent
    prefixes = folder.parents[:4:3]  # of PREFIX/lib, and of PREFIX/lib/python3/site-packages/tilert
    places = [str(folder), *(str(prefix / "bin") for prefix in prefixes), *os.get_exec_path()]
    if found := shutil.which("tilec", path=os.pathsep.join(places)):
        return os.path.abspath(found)
    raise CompileError("a .tile source needs tilec: put it on PATH, or set TILEC")


def run_tilec(tilec: str, path: str, flags: list[str], target: Target, folder: Path) -> bytes:
    output = folder / f"module{target.suffix}"
    wanted = ["-o", str(output)] if target.suffix else ["--dump", "manifest"]
    command = [tilec, path, "--arch", target.arch, *wanted, *flags]
    done = subprocess.run(command, capture_output=True, cwd=folder)
    diagnostics = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        raise CompileError(diagnostics.rstrip() or f"tilec ended with {done.returncode}")
    if not target.suffix:
        return done.stdout
    sys.stderr.write(diagnostics)
    return output.read_bytes()


def compile_anew(tilec: str, source: Source, target: Target) -> bytes:
    """The files themselves are compiled if they have not changed, so that messages name them."""
    flags = [f"-D{each}" for each in source.defines]
    with tempfile.TemporaryDirectory(prefix="tilert-") as name:
        folder = Path(name)
        if source.is_on_disk():
            includes = [f"-I{each}" for each in source.includes]
            code = run_tilec(tilec, source.files[0].path, flags + includes, target, folder)
            if source.is_on_disk():
                return code
        return run_tilec(tilec, str(source.write_copy(folder)), flags, target, folder)


def compile_source(source: Source, target: Target) -> bytes:
    tilec = find_tilec()
    try:
        status = os.stat(tilec)  # tells builds apart too, which share a version
        compiler = os.path.realpath(tilec), status.st_size, status.st_mtime_ns
        key = repr((compiler, source.digest(), target))
        return cached(key, lambda: compile_anew(tilec, source, target))
    except OSError as error:
        raise CompileError(f"cannot run tilec: {error}") from None
