"""Runs Tile expressions on arrays of operands."""

import subprocess
from pathlib import Path

import numpy as np

from tests.support.build import TILERUN
from tests.support.elements import Array


def run_source(
    folder: Path, device: str, source: str, inputs: dict[str, Array], results: list[str]
) -> list[Array]:
    (folder / "kernel.tile").write_text(source)
    command = [str(TILERUN), "run", "kernel.tile", "--device", device]
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values)
        command.append(f"{name}={name}.npy")
    for name in results:
        command += ["--save", f"{name}={name}.out.npy"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [np.load(folder / f"{name}.out.npy") for name in results]


def type_of(values: Array) -> str:
    return f"{values.dtype.kind}{8 * values.dtype.itemsize}"


def evaluate(
    folder: Path,
    device: str,
    expressions: list[str],
    result: str,
    operands: dict[str, Array],
    clauses: str = "",
) -> dict[str, Array]:
    """Each expression of the operands' names, for each element, stored as type `result`."""
    parameters = "".join(f"{name}s: {type_of(values)}[N], " for name, values in operands.items())
    reads = "".join(f"let {name} = {name}s[i];" for name in operands)
    stores = "".join(f"results[{row}, i] = {text};\n" for row, text in enumerate(expressions))
    source = (
        f"kernel evaluate({parameters}out results: {result}[{len(expressions)}, N]) {clauses} {{\n"
        f"for i in N {{ {reads}\n{stores} }} }}"
    )
    inputs = {f"{name}s": values for name, values in operands.items()}
    (rows,) = run_source(folder, device, source, inputs, ["results"])
    return dict(zip(expressions, rows, strict=True))


def assert_same(got: Array, want: Array, what: str, *operands: Array) -> None:
    """Equal, with -0 apart from +0 and every nan alike."""
    same = got == want
    if got.dtype.kind == "f":
        same = (same & (np.signbit(got) == np.signbit(want))) | (np.isnan(got) & np.isnan(want))
    at = same.argmin()
    assert same.all(), f"{what} of {[values[at] for values in operands]}: {got[at]}, not {want[at]}"
