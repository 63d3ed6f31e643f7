"""Finds libtilert.so and the extension that calls it, and loads them at first use."""

import ctypes
import functools
import importlib.util
import os
from pathlib import Path
from typing import Any

from .errors import Error

PACKAGE = Path(__file__).resolve().parent
EXTENSION = "_tilert.abi3.so"


def first_that_exists(name: str, folders: list[Path], advice: str) -> Path:
    for folder in folders:
        if (folder / name).exists():
            return folder / name
    raise Error(f"{name} is not in {' or '.join(map(str, dict.fromkeys(folders)))}; {advice}")


def built_folders() -> list[Path]:
    return [PACKAGE, PACKAGE.parent.parent.parent / "build" / "lib"]


def library_path() -> Path:
    """TILERT_LIBRARY, or the file in this package's folder, or the one built in its checkout."""
    if named := os.environ.get("TILERT_LIBRARY"):
        return Path(named)
    return first_that_exists("libtilert.so", built_folders(), "set TILERT_LIBRARY")


@functools.cache
def extension() -> Any:
    library = library_path()
    try:
        ctypes.CDLL(str(library))  # first, so that the extension is linked with this very file
        folders = [library.parent, library.resolve().parent, *built_folders()]
        advice = "build it, with Python's headers installed, and keep it beside libtilert.so"
        path = first_that_exists(EXTENSION, folders, advice)
        specification = importlib.util.spec_from_file_location("tilert._tilert", path)
        assert specification
        return importlib.util.module_from_spec(specification)
    except (OSError, ImportError) as error:
        raise Error(f"cannot load the runtime: {error}") from None
