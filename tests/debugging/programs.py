"""The sources and programs that the tests of this folder debug."""

import subprocess
from pathlib import Path

from tests.support.build import BUILD, KERNELS, ROOT
from tests.support.devices import gpu_arch

HERE = Path(__file__).parent
WALK, PARTS, BLEND = HERE / "walk.tile", HERE / "walk_parts.tile", HERE / "blend.tile"
TRACED_HEADER = (KERNELS / "axpy.tile", ("--arch", "sm_80,cpu"), ".h")


def gpu_modules() -> dict[str, tuple[Path, tuple[str, ...], str]]:
    """The source, options and suffix of each."""
    return {kind: (BLEND, ("-g", "--arch", gpu_arch()), f".{kind}") for kind in ("ptx", "cubin")}


def line_of(source: Path, text: str) -> int:
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number


def link(name: str, folder: Path) -> Path:
    """Builds NAME.c in `folder`, which holds the headers that it needs."""
    library = BUILD / "lib"
    includes = [f"-I{each}" for each in (folder, ROOT, ROOT / "runtime")]
    linking = [f"-L{library}", "-ltilert", "-pthread", f"-Wl,-rpath,{library}"]
    subprocess.run(["cc", *includes, HERE / f"{name}.c", *linking, "-o", folder / name], check=True)
    return folder / name
