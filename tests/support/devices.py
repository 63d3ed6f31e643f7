"""The devices that the tests run on."""

from functools import cache

from tests.support.build import TILERUN, USES_PREBUILT, run

GPU = "cuda:0"
GPU_ARCH = "sm_80"
SIMULATOR = f"sim:{GPU_ARCH}"
HOST_DEVICES = ("ref", "cpu", SIMULATOR)


def arch_of(device: str) -> str:
    return GPU_ARCH if device == GPU else device


@cache
def devices() -> tuple[str, ...]:
    if USES_PREBUILT:
        return (GPU,)
    has_gpu = GPU in run(TILERUN, "devices").stdout
    return (*HOST_DEVICES, GPU) if has_gpu else HOST_DEVICES
