"""Runs `tilerun profile`, on the host's devices or on the stand-ins for a GPU and for CUPTI."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from tests.support.build import BUILD, ROOT, TILERUN, compiled, scratch_file

SOURCE = Path(__file__).with_name("kernels.tile")
SLOW = ROOT / "examples" / "slow"
DRIVER = BUILD / "tests" / "driver"
CUPTI = DRIVER / "libstand_in_cupti.so"
SHARE = ".avg.pct_of_peak_sustained_elapsed"
FFMA = "sass_thread_inst_executed_op_ffma_pred_on.sum"

# A launch of 100 us that comes near no limit: 1,000 of 5,000 GB/s, and 2 of 50 TFLOP/s.
COUNTERS: dict[str, float] = {
    "gpu__time_duration.sum": 1e5,
    "sm__cycles_elapsed.avg.per_second": 1e9,
    "sm__cycles_active" + SHARE: 99,
    "dram__bytes_read.sum": 6e7,
    "dram__bytes_write.sum": 4e7,
    "dram__bytes.sum.peak_sustained": 2500,
    "dram__cycles_elapsed.avg.per_second": 2e9,
    "lts__t_sectors" + SHARE: 30,
    "l1tex__data_pipe_lsu_wavefronts" + SHARE: 10,
    "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed": 0,
    "smsp__inst_executed.sum": 123456,
    "smsp__issue_active" + SHARE: 15,
    "sm__pipe_fma_cycles_active" + SHARE: 8,
    "sm__pipe_fp64_cycles_active" + SHARE: 0,
    "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum": 1e8,
    "smsp__" + FFMA: 5e7,
    "sm__" + FFMA + ".peak_sustained": 25000,
    "sm__warps_active.avg.pct_of_peak_sustained_active": 80,
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 2e6,
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": 1.25e6,
    "smsp__sass_data_bytes_mem_global_op_ld.sum": 4.8e7,
    "smsp__sass_data_bytes_mem_global_op_st.sum": 4e7,
    "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum": 0,
    "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": 1000,
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum": 7,
    "sm__ctas_launched.sum": 0,  # the stand-in works these two out
    "lts__cold.sum": 0,
}


def stand_ins(changes: dict[str, float] | None = None, **settings: object) -> dict[str, str]:
    """The environment for them: see tests/driver/cupti.c."""
    lines = (f"{name} {value}\n" for name, value in (COUNTERS | (changes or {})).items())
    return {
        "LD_LIBRARY_PATH": str(DRIVER),
        "LD_PRELOAD": str(CUPTI),  # it sets up the driver too, and so must come first
        "TILE_CUPTI": str(CUPTI),
        "STAND_IN_COUNTERS": str(scratch_file("counters", "".join(lines))),
    } | {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}


def tilerun(
    *words: str | Path, environment: dict[str, str] | None = None, status: int = 0
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [TILERUN, *words], capture_output=True, text=True, env=os.environ | (environment or {})
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "stand-in driver" not in done.stderr
    return done


def profile(
    device: str,
    arguments: str,
    environment: dict[str, str] | None = None,
    source: Path = SOURCE,
    status: int = 0,
) -> subprocess.CompletedProcess[str]:
    arch, suffix = {"cuda": ("sm_90", ".ptx"), "hip": ("gfx90a", ".hsaco")}.get(
        device, (device, ".so")
    )
    words = (compiled(source, "--arch", arch, suffix=suffix), "--device", device)
    if device in ("cuda", "hip"):
        environment = environment or stand_ins()
    return tilerun("profile", *words, *arguments.split(), environment=environment, status=status)


def report(
    device: str, arguments: str, environment: dict[str, str] | None = None, source: Path = SOURCE
) -> Any:
    return json.loads(profile(device, f"{arguments} --json", environment, source).stdout)


def stages_of(found: Any) -> Any:
    (plan,) = (plan for plan in found["configurations"] if plan["number"] == found["chosen"])
    return plan["stages"]
