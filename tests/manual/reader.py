"""Follows a page as its reader would: saves the files that it shows, and types its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.build import BUILD, ROOT
from tests.support.manual import Block

RUNNABLE = ("console", "sh", "python")
NAMED_FILE = re.compile(r"(?://|#) ([\w.-]+\.\w+)[:\n]")
FAILURE = re.compile(r"error:|fault in|simulator:")


def file_name(block: Block) -> str | None:
    if named := NAMED_FILE.match(block.text):
        return named[1]
    if block.language == "tile" and (kernel := re.search(r"^kernel (\w+)", block.text, re.M)):
        return f"{kernel[1]}.tile"
    return "app.c" if block.language == "c" and "int main(" in block.text else None


def matches(shown: str, printed: str) -> bool:
    """`...` stands for any text in a line, or by itself for any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


class Reader:
    """In a folder that looks like the checkout, on a machine with no GPU, after an installation."""

    def __init__(self, folder: Path, prefix: Path) -> None:
        self.folder = folder
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "build").symlink_to(BUILD)
        commands = (BUILD / "bin", Path(sys.executable).parent)
        self.environment = os.environ | {
            "PATH": os.pathsep.join([*map(str, commands), os.environ["PATH"]]),
            "PYTHONPATH": str(ROOT / "runtime/python"),
            "CMAKE_PREFIX_PATH": str(prefix),
            "PKG_CONFIG_PATH": str(next(prefix.rglob("tilert.pc")).parent),
            "LD_LIBRARY_PATH": str(next(prefix.rglob("libtilert.a")).parent),
            "XDG_CACHE_HOME": str(folder / ".cache"),
            "CUDA_VISIBLE_DEVICES": "",
            "HIP_VISIBLE_DEVICES": "",
        }

    def type(self, command: str, shown: str = "") -> None:
        done = subprocess.run(
            ["bash", "-e", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        report = f"$ {command}\n{done.stdout}ended with {done.returncode}; the page shows:\n{shown}"
        assert done.returncode == 0 or FAILURE.search(shown), report
        assert not shown or matches(shown, done.stdout), report

    def follow(self, blocks: list[Block]) -> None:
        program = ""
        for block in blocks:
            if block.language not in ("console", "sh") and (name := file_name(block)):
                (self.folder / name).write_text(block.text)
            elif block.language == "sh":
                self.type(block.text)
            elif block.language == "console":
                for entry in re.split(r"^\$ ", block.text, flags=re.M)[1:]:
                    self.type(*re.split(r"(?<!\\)\n", entry, maxsplit=1))
            elif block.language == "python":
                program += block.text
        if program:
            (self.folder / "page.py").write_text(program)
            self.type("python page.py")
