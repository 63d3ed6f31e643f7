"""Keeps what tilec made, on disk, for every process of one user.

An entry is a file named by its key, which holds a checksum and then the code. Whoever makes it
holds the file's lock, so that others wait and do not compile it too.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

MOST_BYTES = 1 << 30
CHECKSUM_BYTES = 32
ENTRY_NAME = re.compile(r"[0-9a-f]{64}\.module")


def cache_folder() -> Path | None:
    if named := os.environ.get("TILERT_MODULE_CACHE"):
        return None if named == "off" else Path(named)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(caches, "tilert") if os.path.isabs(caches) else None


def open_entry(path: Path) -> BinaryIO:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = path.parent.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o002:  # it holds code that will be run
        raise OSError("others can write to it")
    return open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)


def trim(folder: Path) -> None:
    """Removes the entries that were used longest ago. A process that has one open keeps it."""
    entries = [(each.stat(), each) for each in folder.iterdir() if ENTRY_NAME.fullmatch(each.name)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink()


def warn(folder: Path, error: OSError) -> None:
    warnings.warn(f"compiled code is not kept in {folder}: {error}", RuntimeWarning, stacklevel=2)


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    folder = cache_folder()
    if folder is None:
        return make()
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()}.module"
    with contextlib.ExitStack() as stack:
        try:
            entry = stack.enter_context(open_entry(path))
            fcntl.flock(entry, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, entry, fcntl.LOCK_UN)  # a forked child shares the file
            checksum, code = entry.read(CHECKSUM_BYTES), entry.read()
            if checksum == hashlib.sha256(code).digest():
                os.utime(entry.fileno())
                return code
        except OSError as error:
            warn(folder, error)
            return make()
        try:
            code = make()
        except BaseException:
            with contextlib.suppress(OSError):
                path.unlink()
            raise
        try:
            entry.seek(0)
            entry.truncate()
            entry.write(hashlib.sha256(code).digest() + code)
            with contextlib.suppress(FileNotFoundError):  # another process is trimming too
                trim(folder)
        except OSError as error:
            warn(folder, error)
        return code
