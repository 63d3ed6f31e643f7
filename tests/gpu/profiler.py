"""Measures `tilerun profile` on a real GPU: beside ncu, and on kernels made slow on purpose."""

import argparse
import csv
import filecmp
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tests.support import build
from tests.support.build import EXAMPLE_SOURCES, ROOT, TILERUN, scratch, scratch_file
from tests.support.devices import gpu_arch

Outcome = Iterator[tuple[bool, str]]
NCU = ("ncu", "--clock-control", "none", "--csv", "--print-units", "base", "--page", "raw")
ROUNDS = 3
SLOW = ROOT / "examples" / "slow"

COUNTS = (
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "lts__t_bytes.sum",
    "l1tex__t_bytes.sum",
    "smsp__inst_executed.sum",
)
RACED = ",".join(
    (*COUNTS, "lts__t_sector_hit_rate.pct", "sm__throughput.avg.pct_of_peak_sustained_elapsed")
)
# These results stay in the cache. What ncu sees written to memory is several times their size.
NOT_THE_KERNELS = {("argmax", "dram__bytes_write.sum")}
COUNTED = {
    "axpy": "N=268435456",
    "transpose": "M=16384 N=16384",
    "softmax": "M=65536 N=4096",
    "layernorm": "M=131072 N=4096",
    "argmax": "M=65536 N=4096 K=1",
    "jacobi": "H=32768 W=16384 steps=2",
}

# For each: its arguments, the verdict, the advice, and the edit that follows the advice.
MISTAKES = {
    "strided": ("M=16384 N=16384", "uncoalesced", "@tile(32) on the loop over 'n'"),
    "few_blocks": ("N=67108864", "too few blocks", "@split(1024) on the loop over 'i'"),
    "spills": ("M=64 N=4194304", "spills", "@tile(4096) in place of 16384 on the loop over 'n'"),
}
CURES = {
    "strided": ("n in N {", "n in N @tile(32) {"),
    "few_blocks": ("@tile(4096)", "@split(1024) @tile(4096)"),
    "spills": ("@tile(16384)", "@tile(4096)"),
}


def sources() -> dict[str, Path]:
    found = {name: EXAMPLE_SOURCES[name] for name in (*COUNTED, "sum")}
    for name, (before, after) in CURES.items():
        found[name] = SLOW / f"{name}.tile"
        cured = found[name].read_text().replace(before, after)
        found[f"{name} cured"] = scratch_file(f"{name}.tile", cured)
    return found


def module(name: str) -> str:
    return str(build.compiled(sources()[name], "--arch", gpu_arch(), suffix=".cubin"))


def output_of(*command: str | Path) -> str:
    result = build.run(*command, timeout=120)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}\n{result.stdout}{result.stderr}")
    return result.stdout


def tilerun(command: str, name: str, arguments: str) -> list[str]:
    return [str(TILERUN), command, module(name), "--device", "cuda:0", *arguments.split()]


def profile(name: str, arguments: str) -> Any:
    found = json.loads(output_of(*tilerun("profile", name, arguments), "--json"))
    if found["no_counters"]:
        raise RuntimeError(f"no counters: {found['no_counters']}")
    return found


def under_ncu(name: str, arguments: str, metrics: str) -> list[dict[str, str]]:
    """A row for each launch."""
    text = output_of(*NCU, "--metrics", metrics, *tilerun("run", name, arguments))
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    return [row for row in rows if row["ID"]]


def counts_agree() -> Outcome:
    for name, sizes in COUNTED.items():
        metrics = ",".join(COUNTS)
        (plan,) = profile(name, f"{sizes} --metrics {metrics}")["configurations"]
        rows = under_ncu(name, f"{sizes} --config {plan['number']}", metrics)
        for stage in plan["stages"]:
            own = [row for row in rows if row["Kernel Name"] == stage["symbol"]]
            theirs = {m: sum(float(row[m].replace(",", "")) for row in own) for m in COUNTS}
            for metric, expected in theirs.items():
                got = stage["metrics"][metric]
                if (name, metric) in NOT_THE_KERNELS:
                    continue
                gap = got / expected - 1
                is_near = abs(gap) <= 0.03 and len(own) == stage["launches"]
                yield (
                    is_near,
                    f"{stage['place']} {metric}: {got:.0f}, ncu {expected:.0f}, {gap:+.2%}",
                )


def results_are_of_one_launch() -> Outcome:
    folder = Path(scratch().name)
    for name, tensor, sizes in (
        ("axpy", "y", "N=16777216"),
        ("jacobi", "heat", "H=2048 W=2048 steps=3"),
    ):
        saving = f"{sizes} --config 0 --save {tensor}={folder}/"
        output_of(*tilerun("run", name, saving + "once.npy"))
        for place in ("device", "host"):
            found = profile(name, f"{saving}{place}.npy --backup {place}")
            saved = found[f"bytes_saved_on_{place}"]
            is_same = filecmp.cmp(folder / "once.npy", folder / f"{place}.npy", shallow=False)
            yield (
                is_same and found["passes"] > 1 and saved > 0,
                f"{name}: {found['passes']} passes, {saved} bytes on the {place}, "
                f"{'the same' if is_same else 'other'} bits",
            )


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def race_ncu(arguments: str) -> tuple[bool, str]:
    """Both commands make and upload the input, so `run` alone is timed too."""
    found = {}
    commands: list[Callable[[], object]] = [
        lambda: output_of(*tilerun("run", "sum", arguments)),
        lambda: found.update(profile("sum", f"{arguments} --metrics {RACED}")),
        lambda: under_ncu("sum", arguments, RACED),
    ]
    rounds = [[seconds_of(command) for command in commands] for _ in range(ROUNDS)]
    alone, ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return (
        theirs >= 2 * ours and found["passes"] > 1,
        f"{arguments}: {found['passes']} passes, {found['bytes_saved_on_device']} bytes saved; "
        f"run {alone:.2f} s, profile {ours:.2f} s, ncu {theirs:.2f} s, {theirs / ours:.2f} times",
    )


def is_faster_than_ncu() -> Outcome:
    for values in ("", " x=zeros"):
        yield race_ncu(f"N={2**31} --config 0{values}")


def verdicts_help() -> Outcome:
    for name, (sizes, kind, advice) in MISTAKES.items():
        slow, cured = profile(name, sizes), profile(f"{name} cured", sizes)
        before, after = (each["configurations"][0]["microseconds"] for each in (slow, cured))
        verdict = slow["verdict"]
        yield (
            verdict["kind"] == kind and advice in verdict["try"] and after < before / 1.2,
            f"{name}: {verdict['kind']}; try {verdict['try']} {before:.0f} us, then {after:.0f} us "
            f"and {cured['verdict']['kind']}",
        )


PARTS = {
    "counts": counts_agree,
    "results": results_are_of_one_launch,
    "speed": is_faster_than_ncu,
    "verdicts": verdicts_help,
}


def main() -> int:
    parser = argparse.ArgumentParser("./build.sh test-profile", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--prepare", action="store_true", help="only compile, into build/prebuilt")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part '{unknown.pop()}'")
    if options.prepare:
        build.PREBUILT.mkdir(exist_ok=True)
        for name in sources():
            build.prebuild(sources()[name], "--arch", gpu_arch(), suffix=".cubin")
        return 0
    if not shutil.which("ncu"):
        parser.error("Nsight Compute's ncu must be on PATH")
    build.USES_PREBUILT = not shutil.which(build.TILEC)
    failures = 0
    for name in options.parts or PARTS:
        try:
            for passed, text in PARTS[name]():
                print(f"{'ok  ' if passed else 'FAIL'} {name}: {text}", flush=True)
                failures += not passed
        except RuntimeError as error:
            print(f"FAIL {name}: {error}", flush=True)
            failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
