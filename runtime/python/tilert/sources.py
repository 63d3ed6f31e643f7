"""A .tile source and all that it imports, as they were when it was loaded."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

COMMENT = rb"//[^\r\n]*|/\*(?:(?!\*/).)*\*/"
STRING = rb'(?:\\.|[^"\\\r\n])*'
# Comments and other strings are matched too, so that what they hold is passed over.
IMPORTS = re.compile(
    rb'\bimport(?:\s|%b)*+"(?P<path>%b)"|%b|"%b"' % (COMMENT, STRING, COMMENT, STRING), re.DOTALL
)
ESCAPES = {b"n": b"\n", b"t": b"\t"}


@dataclass(frozen=True)
class File:
    path: str
    contents: bytes
    imports: tuple[tuple[bytes, int], ...]  # as spelled, with the file's number


@dataclass(frozen=True)
class Source:
    files: tuple[File, ...]  # the first imports the others
    defines: tuple[str, ...]  # each NAME=VALUE
    includes: tuple[str, ...]

    def digest(self) -> str:
        return hashlib.sha256(repr((self.files, self.defines)).encode()).hexdigest()

    def is_on_disk(self) -> bool:
        try:
            return read_files(self.files[0].path, self.includes) == self.files
        except OSError:
            return False

    def write_copy(self, folder: Path) -> Path:
        """Puts each file in a folder of its own, and gives the first one's path from `folder`."""
        paths = [Path(str(n), Path(each.path).name) for n, each in enumerate(self.files)]
        for file, path in zip(self.files, paths, strict=True):
            (folder / path).parent.mkdir()
            (folder / path).write_bytes(redirected(file, paths))
        return paths[0]


def redirected(file: File, paths: Sequence[Path]) -> bytes:
    numbers = dict(file.imports)

    def redirect(match: re.Match[bytes]) -> bytes:
        if match["path"] not in numbers:
            return match[0]
        path = re.sub(rb'["\\]', rb"\\\g<0>", os.fsencode(paths[numbers[match["path"]]]))
        return match.string[match.start() : match.start("path")] + b'../%b"' % path

    return IMPORTS.sub(redirect, file.contents)


def find_import(spelled: bytes, importer: str, includes: Sequence[str]) -> str | None:
    """Looks where tilec does. None leaves it to the standard library."""
    name = os.fsdecode(re.sub(rb"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), spelled))
    paths = (os.path.join(folder, name) for folder in (os.path.dirname(importer), *includes))
    return next((path for path in paths if os.path.exists(path) and not os.path.isdir(path)), None)


def read_files(first: str, includes: Sequence[str]) -> tuple[File, ...]:
    numbers: dict[tuple[int, int], int] = {}
    files: dict[int, File] = {}

    def visit(path: str) -> int:
        status = os.stat(path)
        identity = status.st_dev, status.st_ino
        if identity not in numbers:
            number = numbers[identity] = len(numbers)
            contents, imports = Path(path).read_bytes(), []
            for match in IMPORTS.finditer(contents):
                if match["path"] and (found := find_import(match["path"], path, includes)):
                    imports.append((match["path"], visit(found)))
            files[number] = File(path, contents, tuple(imports))
        return numbers[identity]

    visit(first)
    return tuple(files[number] for number in sorted(files))
