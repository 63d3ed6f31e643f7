"""Choosing and listing metrics, and doing without counters."""

import re

import pytest

from tests.profile.profiling import profile, report, stages_of, stand_ins, tilerun
from tests.support.build import KERNELS, TILERUN, run

BUMP = "--kernel bump N=1000 --config 0"


def listed(*words: str, chip: str = "GH100", status: int = 0) -> str:
    """From NVIDIA's own library, whose catalogue needs no GPU."""
    chips = run(TILERUN, "profile", "--list", "--chip", "none").stderr
    if re.search("not found|driver", chips):
        pytest.skip("there is no CUPTI that works here")
    if chip == "GB202" and chip not in chips:
        pytest.skip("this CUPTI is older than the chip")
    done = tilerun("profile", "--list", *words, "--chip", chip, status=status)
    return done.stdout + done.stderr


@pytest.mark.parametrize("chip", ["TU102", "GA100", "AD102", "GH100", "GB202"])
def test_each_set_can_be_scheduled_on_each_generation(chip: str) -> None:
    sets = re.findall(r"^(\w+) +(\d+) +(\d+)  ", listed(chip=chip), re.M)
    assert len(sets) == 9 and all(int(count) > 2 and int(passes) for _, count, passes in sets)
    summary = listed("--metrics", "summary", chip=chip)
    for needed in ("time_duration", "dram__bytes(_op)?_read", "inst_executed.sum", "conflicts"):
        assert re.search(needed, summary)


def test_metrics_share_passes() -> None:
    few = "gpu__time_duration.sum,dram__bytes_read.sum,dram__bytes_write.sum"
    assert listed("--metrics", few).endswith("1 pass on GH100\n")
    assert listed("--metrics", f"{few},lts__t_sector_hit_rate.pct").endswith("passes on GH100\n")


def test_a_word_finds_metrics_and_a_name_its_suffixes() -> None:
    assert "l1tex__data_bank_conflicts_pipe_lsu " in listed("bank_CONFLICTS")
    assert "  lts__t_bytes.sum.per_second\n" in listed("lts__t_bytes")
    usual = re.findall(r"^lts__t_bytes(\S+)", listed("--metrics", "lts__t_bytes"), re.M)
    assert usual == [".sum", ".avg", ".min", ".max"]


def test_wrong_names_are_named() -> None:
    assert "no metric or set 'dram__byts.sum'" in listed("--metrics", "dram__byts.sum", status=2)
    assert "has no suffix '.total'" in listed("--metrics", "time,lts__t_bytes.total", status=2)
    assert "no metric of GH100 has 'zebra'" in listed("zebra", status=1)
    assert re.search("no chip 'H100'; it has .*GH100", listed(chip="H100", status=2))


def test_named_metrics_take_the_place_of_the_summary() -> None:
    printed = profile("cuda", f"{BUMP} --metrics smsp__inst_executed.sum,launch__grid_size").stdout
    assert re.search(r"inst_executed.sum +123,456 unit\n +launch__grid_size +4 block\n", printed)
    assert "verdict" not in printed and "1 pass; saved nothing; cache flushed" in printed
    printed = profile("cuda", f"{BUMP} --metrics summary,launch__grid_size").stdout
    assert "verdict" in printed and "launch__grid_size" in printed


def test_a_device_lists_its_own_sets() -> None:
    assert "on GH100" in tilerun("profile", "--list", environment=stand_ins()).stdout


@pytest.mark.parametrize(
    ("refusal", "why"),
    [
        ("cuptiProfilerGetCounterAvailability 35", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("cuptiProfilerInitialize 39", "another profiler holds them"),
        ("cuptiRangeProfilerEnable 33", "virtual GPU"),
        ("cuptiRangeProfilerStart 26", "another profiler holds them"),
        ("cuptiRangeProfilerStop 999", "failed at 'stop'"),
        ("cuptiProfilerHostEvaluateToGpuValues 1", "failed at 'evaluate'"),
    ],
)
def test_a_refusal_is_explained_and_times_remain(refusal: str, why: str) -> None:
    arguments = "--kernel bump --config 0 x=[0] y=[10] z=[0,0,0,0] --expect y=[11] --metrics memory"
    found = report("cuda", arguments, stand_ins(refuses=refusal))
    assert why in found["no_counters"] and found["passes"] == 0
    (stage,) = stages_of(found)
    assert (stage["microseconds"], stage["memory_bytes_read"]) == (100, None)


@pytest.mark.parametrize(
    ("library", "why"), [("missing.so", "does not name CUPTI"), ("libm.so.6", "it lacks cupti")]
)
def test_a_wrong_library_is_explained(library: str, why: str) -> None:
    assert why in report("cuda", BUMP, stand_ins() | {"TILE_CUPTI": library})["no_counters"]


def test_without_counters_each_stage_is_timed() -> None:
    found = report("cuda", "H=82 W=258 steps=3 --no-counters", source=KERNELS / "jacobi.tile")
    assert [stage["microseconds"] for stage in stages_of(found)] == [300, 300]


@pytest.mark.parametrize("device", ["cpu", "hip"])
def test_other_devices_give_times_and_rates(device: str) -> None:
    printed = profile(device, BUMP).stdout
    assert re.search(r"^[\d.]+ [um]s, [\d.]+ .B/s of tensors", printed, re.M)
    assert f"no counters:  they are read only on NVIDIA's GPUs, and this is {device}" in printed


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--backup disk", "takes auto, device or host"),
        ("--launches 0", "--launches"),
        ("--chip GH100", "--chip is for --list"),
        ("--no-counters --metrics time", "--metrics needs counters"),
        ("--metrics time --metrics memory", "give --metrics once"),
        ("--metrics time,,memory", "no metric or set ''"),
        ("--metrics dram__bytes_read.mean", "no suffix '.mean'"),
        ("--csv", "does not take --csv"),
        ("--save w=w.npy", "no tensor 'w'"),
    ],
)
def test_a_wrong_command_line_is_refused(options: str, error: str) -> None:
    assert error in profile("cuda", f"{BUMP} {options}", status=2).stderr
