"""The examples with products, on the targets that have other instructions than the default's."""

import re

import pytest

from tests.examples.cases import EXAMPLES
from tests.examples.checks import check_case
from tests.support.build import EXAMPLE_SOURCES, PTXAS, USES_PREBUILT, compiled, run, tilec
from tests.support.devices import CLUSTER_SIMULATOR, GPU, GPU_ARCH, gpu_arch

# For each, a shape that the copy engine takes, with several tiles for a block, and one it cannot.
SHAPES = {
    "matmul": (("bf16", 500, 264, 136), ("bf16", 37, 131, 301), ("f32", 50, 132, 40)),
    "matmul_tt": ((264, 136, 72),),
    "matmul_f8": ((130, 200, 272), (9, 33, 131)),
    "matmul_i8": ((250, 132, 144),),
    "linear_gelu": ((760, 200, 72),),
    "conv2d": ((3, 13, 17, 72, 40), (1, 5, 3, 7, 9)),
    "attention": ((1, 2, 300, 64, 1), (1, 3, 200, 128, 0)),
}
CASES = [
    pytest.param(
        name, shape, marks=pytest.mark.xdist_group(f"products {name}"), id=f"{name}{shape}"
    )
    for name, shapes in SHAPES.items()
    for shape in shapes
]
# A GPU runs the default target's code as well as its own.
ARCHES = (gpu_arch(), GPU_ARCH) if USES_PREBUILT else (CLUSTER_SIMULATOR,)


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize(("name", "shape"), CASES)
def test_product(name, shape, arch):
    module = compiled(EXAMPLE_SOURCES[name], "--arch", arch)
    check_case(module, GPU if USES_PREBUILT else arch, EXAMPLES[name][0](*shape))


def assembled(tmp_path, name, arch, *options):
    """The PTX, and what ptxas says of it."""
    if USES_PREBUILT or not PTXAS:
        pytest.skip("needs tilec and ptxas")
    ptx = tmp_path / "module.ptx"
    tilec(EXAMPLE_SOURCES[name], "--arch", arch, *options, "-o", ptx)
    result = run(PTXAS, "-v", "-arch", arch, ptx, "-o", tmp_path / "module.cubin")
    assert result.returncode == 0, result.stderr
    return ptx.read_text(), result.stderr


# Those that win in docs/benchmarks.md.
@pytest.mark.parametrize(
    ("name", "options", "instructions"),
    [
        (
            "matmul",
            "-DT=bf16",
            ("wgmma.mma_async", ".multicast::cluster", "setmaxnreg", "mma.sync"),
        ),
        ("matmul", "-DT=f32 -DBM=256", ("fma.rn.f32", "cp.async.bulk.tensor")),
        ("matmul_f8", "-DBN=192", ("k32.f32.e4m3.e4m3",)),
        ("matmul_i8", "-DBN=128", ("k32.s32.s8.s8",)),
        ("linear_gelu", "-DBN=192", ("wgmma.mma_async", ".global.shared::cta.bulk_group")),
        ("conv2d", "-DPIXELS=192", (".im2col",)),
        ("attention", "-DD=128 -DBN=128", ("wgmma.wait_group.sync.aligned 1",)),
    ],
)
def test_products_stay_asynchronous_and_aligned_ones_do_not_spill(
    tmp_path, name, options, instructions
):
    ptx, log = assembled(tmp_path, name, "sm_90a", *options.split())
    assert all(instruction in ptx for instruction in instructions)
    assert "Potential Performance Loss" not in log
    spills = re.findall(r"properties for \w+_0\n.* (\d+) bytes spill stores", log)
    assert spills and set(spills) == {"0"}


@pytest.mark.parametrize(
    ("name", "arch", "instructions"),
    [
        ("matmul_i8", "sm_75", ("mma.sync.aligned.m8n8k16", "ldmatrix")),
        ("matmul_tn", "sm_80", ("m16n8k16.row.col.f32.bf16", "x4.trans", "cp.async.cg")),
        ("matmul_f8", "sm_89", ("m16n8k32.row.col.f32.e4m3",)),
        ("matmul_nt", "sm_120", ("mma.sync", "cp.async.bulk.tensor")),
    ],
)
def test_other_targets_use_what_they_have(tmp_path, name, arch, instructions):
    ptx, _ = assembled(tmp_path, name, arch, "-DBN=128")
    assert all(instruction in ptx for instruction in instructions)
    assert "wgmma" not in ptx
