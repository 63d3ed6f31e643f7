"""Uses an installed tree as its user would, with nothing of the checkout in reach."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.build import ROOT

PROJECT = Path(__file__).parent / "project"
# One of argmax's configurations is enough, and compiles sooner.
PINS = {"BM": 1, "BK": 1, "PARTS": 1, "BN": 256, "warps": 2}
PIN_OPTIONS = [f"-D{name}={value}" for name, value in PINS.items()]
ARGMAX = f"""
import sys, numpy, tilert
assert tilert.__file__.startswith(sys.argv[2]), tilert.__file__
print(tilert.load(sys.argv[1], defines={PINS}).argmax(numpy.float32([[[1], [7], [3]]])).tolist())
"""


def files_of(package: Path) -> set[Path]:
    files = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(package) for each in files}


@dataclass(frozen=True)
class Installed:
    prefix: Path
    folder: Path  # to work in

    @property
    def argmax(self) -> Path:
        return self.prefix / "share/doc/tilec/examples/kernels/argmax.tile"

    def attempt(self, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        tools = Path(shutil.which("cmake") or "/usr/bin/cmake").parent
        path = os.pathsep.join([str(self.prefix / "bin"), "/usr/bin", "/bin", str(tools)])
        environment = {"PATH": path, "HOME": str(self.folder), "LC_ALL": "C.UTF-8", **variables}
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300
        )

    def run(self, *command: str | Path, **variables: str) -> str:
        done = self.attempt(*command, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check_commands(self) -> None:
        arguments = ("--device", "cpu", "x=[[[1],[7],[3]]]", *PIN_OPTIONS)
        printed = self.run("tilerun", "run", self.argmax, *arguments)
        assert printed == "index: i64[1, 1] = [[1]]\n"

    def check_python(self, python: str | Path, **variables: str) -> None:
        """With no PATH, the package must find its own compiler."""
        printed = self.run(python, "-c", ARGMAX, self.argmax, self.prefix, PATH="", **variables)
        assert printed == "[[1]]\n"
        (package,) = self.prefix.glob("lib/python3*/*-packages/tilert")
        assert files_of(package) >= files_of(ROOT / "runtime/python/tilert")

    def copy_project(self) -> Path:
        source = Path(shutil.copytree(PROJECT, self.folder / "my project"))
        shutil.copy(self.argmax, source)
        return source

    def check_cmake(self, generator: str = "Ninja") -> Path:
        source = self.copy_project()
        self.run("cmake", "-G", generator, "-S", source, "-B", "built")
        self.run("cmake", "--build", "built")
        assert (
            self.run("built/with_tilert") == self.run("built/with_tilert_shared") == "x[1] = 14\n"
        )
        return source
