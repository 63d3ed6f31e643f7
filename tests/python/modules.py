"""The sources that the package's tests load, and what stands in for tilec where it cannot run."""

import platform
from pathlib import Path

from tests.support.build import KERNELS, ROOT, compiled
from tests.support.devices import gpu_arch
from tilert.compiler import Target
from tilert.sources import Source

OWN = Path(__file__).with_name("kernels.tile")
ARGMAX = ROOT / "examples/applications/python/argmax_any.tile"
ARGMAX_TYPES = ("u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64")


def options(*defines: str) -> tuple[str, ...]:
    """For the GPU and for any processor of the host's kind."""
    arches = f"{gpu_arch()},{platform.machine().replace('_', '-')}"
    return "--arch", arches, *(f"-D{each}" for each in defines)


def prebuilt_modules() -> list[tuple[Path, tuple[str, ...]]]:
    plain = [(source, options()) for source in (OWN, KERNELS / "dns.tile")]
    return plain + [(ARGMAX, options(f"T={name}")) for name in ARGMAX_TYPES]


def prebuilt_code(source: Source, _target: Target) -> bytes:
    return compiled(Path(source.files[0].path), *options(*source.defines)).read_bytes()
