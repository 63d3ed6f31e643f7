"""The build under test, which is the folder that TILE_BUILD names or else build/, and its tilec."""

import hashlib
import lzma
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = ROOT / "examples" / "kernels"
EXAMPLE_SOURCES = {path.stem: path for path in sorted(KERNELS.rglob("*.tile"))}
BUILD = (ROOT / os.environ.get("TILE_BUILD", "build")).resolve()
TILEC = BUILD / "bin" / "tilec"
TILERUN = BUILD / "bin" / "tilerun"
PREBUILT = BUILD / "prebuilt"
os.environ.setdefault("TILERT_LIBRARY", str(BUILD / "lib" / "libtilert.so"))
os.environ.setdefault("TILERT_MODULE_CACHE", str(BUILD / "modules"))
PTXAS = shutil.which("ptxas")

# Set on a machine where tilec cannot link: modules come from `./build.sh test-gpu --prepare`.
USES_PREBUILT = "TILE_PREBUILT" in os.environ


class CompileError(Exception):
    """tilec refused a program, or crashed."""


def run(*command: str | Path, timeout: float = 600) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=timeout
    )


def tilec(*arguments: str | Path) -> str:
    """Runs the compiler, which must succeed, and returns what it printed."""
    result = run(TILEC, *arguments)
    if result.returncode:
        raise CompileError(f"tilec ended with status {result.returncode}:\n{result.stderr}")
    return result.stdout


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tile-tests-")


def scratch_file(name: str, text: str) -> Path:
    path = Path(scratch().name) / name
    path.write_text(text)
    return path


def module_path(source: Path, options: tuple[str, ...], suffix: str) -> Path:
    """The name holds a hash, so that a module prebuilt from an older source is never taken."""
    digest = hashlib.sha256(source.read_bytes() + repr(options).encode()).hexdigest()
    return Path(scratch().name) / f"{source.stem}-{digest[:12]}{suffix}"


def prebuilt_module(source: Path, *options: str, suffix: str = ".so") -> Path:
    module = module_path(source, options, suffix)
    if not (packed := PREBUILT / f"{module.name}.xz").exists():
        raise CompileError(f"{source.name} was not prepared for {' '.join(options)} as {suffix}")
    module.write_bytes(lzma.decompress(packed.read_bytes()))
    return module


def compiled(source: Path, *options: str, suffix: str = ".so") -> Path:
    """The module for a source, made once in each process."""
    module = module_path(source, options, suffix)
    if module.exists():
        return module
    if USES_PREBUILT:
        return prebuilt_module(source, *options, suffix=suffix)
    tilec(source, "--verify", *options, "-o", module)
    return module


def prebuild(source: Path, *options: str, suffix: str = ".so") -> None:
    module = compiled(source, *options, suffix=suffix)
    (PREBUILT / f"{module.name}.xz").write_bytes(lzma.compress(module.read_bytes()))
