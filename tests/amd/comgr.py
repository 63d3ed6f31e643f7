"""Reads a code object's metadata with AMD's own library, as HIP does when it loads one."""

import ctypes as c
from functools import cache
from pathlib import Path

EXECUTABLE = 8  # AMD_COMGR_DATA_KIND_EXECUTABLE


@cache
def library() -> c.CDLL | None:
    for name in ("libamd_comgr.so.3", "libamd_comgr.so.2"):
        try:
            return c.CDLL(name)
        except OSError:
            continue
    return None


def call(name: str, *arguments: object) -> None:
    status = getattr(library(), f"amd_comgr_{name}")(*arguments)
    if status:
        raise LookupError(f"amd_comgr_{name} gave status {status}")


def result_of(name: str, *arguments: object) -> c.c_uint64:
    """A handle or a size, which the function writes through its last argument."""
    result = c.c_uint64()
    call(name, *arguments, c.byref(result))
    return result


class Node:
    def __init__(self, handle: c.c_uint64) -> None:
        self.handle = handle

    def __getitem__(self, key: str) -> "Node":
        return Node(result_of("metadata_lookup", self.handle, key.encode()))

    def items(self) -> list["Node"]:
        count = result_of("get_metadata_list_size", self.handle).value
        return [
            Node(result_of("index_list_metadata", self.handle, c.c_size_t(i))) for i in range(count)
        ]

    def __str__(self) -> str:
        size = c.c_size_t()
        call("get_metadata_string", self.handle, c.byref(size), None)
        text = c.create_string_buffer(size.value)
        call("get_metadata_string", self.handle, c.byref(size), text)
        return text.value.decode()

    def __int__(self) -> int:
        return int(str(self))


def read_metadata(path: Path) -> Node:
    code, data = path.read_bytes(), result_of("create_data", EXECUTABLE)
    call("set_data", data, c.c_size_t(len(code)), code)
    return Node(result_of("get_data_metadata", data))
