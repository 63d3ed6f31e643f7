"""Compiles a .tile source by running tilec."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .devices import Device
from .library import CompileError, library_path

GPU_SUFFIXES = {"cuda": ".ptx", "hip": ".hsaco"}


def find_tilec() -> str:
    """TILEC, or the one built or installed with the library, or the one on PATH."""
    if named := os.environ.get("TILEC"):
        return named
    folder = library_path().resolve().parent
    places = [str(folder), str(folder.parent / "bin"), *os.get_exec_path()]
    if found := shutil.which("tilec", path=os.pathsep.join(places)):
        return found
    raise CompileError("a .tile source needs tilec: put it on PATH, or set TILEC")


def compile_source(path: Path, device: Device, flags: Sequence[str]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="tilert-") as folder:
        output = Path(folder, "module" + GPU_SUFFIXES.get(device.name.partition(":")[0], ".so"))
        # Code for this very GPU may use the instructions that later ones lack.
        arch = "sm_90a" if device.arch == "sm_90" else device.arch
        command = [find_tilec(), str(path), "--arch", arch, "-o", str(output), *flags]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise CompileError(f"cannot run tilec: {error}") from None
        if done.returncode != 0:
            raise CompileError(done.stderr.rstrip() or f"tilec ended with {done.returncode}")
        sys.stderr.write(done.stderr)
        return output.read_bytes()
