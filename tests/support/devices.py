"""The devices that the tests run on."""

import os
import re
import shutil
from functools import cache

from tests.support.build import TILERUN, USES_PREBUILT, run

GPU = os.environ.get("TILE_GPU", "cuda:0")
GPU_ARCH = "sm_80"
AMD_ARCHES = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")
SIMULATOR = f"sim:{GPU_ARCH}"
CLUSTER_SIMULATOR = "sim:sm_90a"
HOST_DEVICES = ("ref", "cpu", SIMULATOR)


@cache
def gpu_arch() -> str:
    """TILE_GPU_ARCH, or else the GPU's own, or else sm_90a. It opens no NVIDIA GPU."""
    if named := os.environ.get("TILE_GPU_ARCH"):
        return named
    if own := GPU.startswith("hip") and re.search(
        rf"{GPU} .*(gfx\w+)", run(TILERUN, "devices").stdout
    ):
        return own[1]
    query = ("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    found = shutil.which(query[0]) and re.match(r"(\d+)\.(\d)", run(*query).stdout)
    arch = f"sm_{found[1]}{found[2]}" if found else "sm_90"
    return "sm_90a" if arch == "sm_90" else arch


def arch_of(device: str) -> str:
    return gpu_arch() if device == GPU else device


@cache
def devices() -> tuple[str, ...]:
    if USES_PREBUILT:
        return (GPU,)
    has_gpu = GPU in run(TILERUN, "devices").stdout
    return (*HOST_DEVICES, GPU) if has_gpu else HOST_DEVICES
