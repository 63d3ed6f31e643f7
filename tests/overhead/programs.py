"""Builds the C and CUDA programs that the figures come from, against the built runtime."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.build import BUILD, KERNELS, ROOT, tilec

HERE = Path(__file__).parent
APPLICATIONS = ROOT / "examples" / "applications"


def output_of(*command: str | Path) -> str:
    """What it printed, even if it failed, so that one failure hides no other figure."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.stdout if done.returncode == 0 else f"FAILED: {done.stdout}{done.stderr}"


@dataclass(frozen=True)
class Workshop:
    folder: Path
    arch: str

    def embed(self, source: Path, *options: str | Path, folder: str = ".") -> Path:
        """An object for the device, with its header beside it."""
        result = self.folder / folder / f"{source.stem}.o"
        result.parent.mkdir(exist_ok=True)
        header = result.with_suffix(".h")
        tilec(source, "--arch", self.arch, *options, "-o", result, "--header", header)
        return result

    def example(self, name: str) -> Path:
        return self.embed(KERNELS / f"{name}.tile")

    def link(self, source: Path, *objects: Path) -> Path:
        program, library = self.folder / source.stem, BUILD / "lib"
        compiler = ["nvcc", f"-arch={self.arch}"] if source.suffix == ".cu" else ["cc"]
        includes = [f"-I{folder}" for folder in (objects[0].parent, ROOT, ROOT / "runtime")]
        linking = [f"-L{library}", "-ltilert", "-ldl", "-Xlinker", f"-rpath={library}"]
        command = [*compiler, "-O2", *includes, str(source), *map(str, objects), *linking]
        subprocess.run([*command, "-o", str(program)], check=True)
        return program
