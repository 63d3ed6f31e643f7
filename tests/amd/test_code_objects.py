"""The files that tilec writes for AMD GPUs, as AMD's and LLVM's tools read them."""

import re
import shutil

import pytest

from tests.amd import comgr
from tests.support.build import EXAMPLE_SOURCES, TILEC, compiled, run, scratch_file
from tests.support.devices import AMD_ARCHES
from tests.support.directives import language_tests, parse_directives

QUICK = [
    *((name, "gfx942") for name in ("argmax", "cumsum", "quicksort", "jacobi", "histogram")),
    *(("matmul_nt", arch) for arch in AMD_ARCHES),
    *(("axpy", arch) for arch in AMD_ARCHES),
]
EXAMPLES = [
    pytest.param(
        name,
        arch,
        marks=[pytest.mark.xdist_group(f"amd {name}")]
        + ([] if (name, arch) in QUICK else [pytest.mark.long]),
    )
    for name in EXAMPLE_SOURCES
    for arch in AMD_ARCHES
]


def code_object(name, arch):
    return compiled(EXAMPLE_SOURCES[name], "--arch", arch, suffix=".hsaco")


def disassembly(path):
    if not shutil.which("llvm-objdump-22"):
        pytest.skip("needs llvm-objdump-22")
    return run("llvm-objdump-22", "-d", path).stdout


def manifest_of(path):
    return re.search(rb"tilec[^\n\0]* \d\n[^\0]*", path.read_bytes())[0].decode()


def kernels_of(path):
    if not comgr.library():
        pytest.skip("needs AMD's libamd_comgr")
    metadata = comgr.read_metadata(path)
    assert [int(part) for part in metadata["amdhsa.version"].items()] == [1, 2]  # version 5
    return {str(kernel[".name"]): kernel for kernel in metadata["amdhsa.kernels"].items()}


@pytest.mark.parametrize(("name", "arch"), EXAMPLES)
def test_comgr_finds_each_stage_with_the_arguments_of_the_manifest(name, arch):
    path = code_object(name, arch)
    kernels, manifest = kernels_of(path), manifest_of(path)
    stages = re.findall(r"^ *stage \d+ (\S+) (\d+) (\d+)$", manifest, re.MULTILINE)
    assert f"target hip {arch}\n" in manifest
    assert sorted(kernels) == sorted(stage for stage, _, _ in stages)
    for stage, threads, count in stages:
        kernel, words = kernels[stage], int(count) + 1  # and the first block
        arguments = [
            (int(argument[".offset"]), int(argument[".size"]), str(argument[".value_kind"]))
            for argument in kernel[".args"].items()
        ]
        assert arguments == [(8 * word, 8, "by_value") for word in range(words)]
        assert int(kernel[".kernarg_segment_size"]) == 8 * words
        assert int(kernel[".max_flat_workgroup_size"]) == int(threads)
        assert int(kernel[".wavefront_size"]) == (64 if arch.startswith("gfx9") else 32)
        assert int(kernel[".group_segment_fixed_size"]) <= (160 if arch == "gfx950" else 64) << 10


@pytest.mark.parametrize(("name", "arch"), EXAMPLES)
def test_the_first_configuration_needs_no_scratch_memory(name, arch):
    path = code_object(name, arch)
    first = re.split(r"^ *config ", manifest_of(path), flags=re.MULTILINE)[1]
    kernels = kernels_of(path)
    scratch = {
        stage: int(kernels[stage][".private_segment_fixed_size"])
        for stage in re.findall(r"^ *stage \d+ (\S+)", first, re.MULTILINE)
    }
    assert set(scratch.values()) == {0}, scratch


@pytest.mark.xdist_group("amd matmul_nt")
@pytest.mark.parametrize("arch", AMD_ARCHES)
def test_matmul_uses_matrix_instructions(arch):
    unit = "mfma" if arch.startswith("gfx9") else "wmma"
    assert re.search(rf"v_{unit}_f32_16x16x16_?bf16", disassembly(code_object("matmul_nt", arch)))


@pytest.mark.xdist_group("amd axpy")
@pytest.mark.parametrize("arch", AMD_ARCHES)
def test_axpy_moves_128_bits_at_a_time(arch):
    text = disassembly(code_object("axpy", arch))
    assert re.search(r"global_load_(dwordx4|b128)", text)
    assert re.search(r"global_store_(dwordx4|b128)", text)


# Where AMD's Matrix Instruction Calculator puts D[i][j] of a 16x16x16 product: a register, a lane.
CDNA = {(0, 0): (0, 0), (1, 0): (1, 0), (5, 3): (1, 19), (10, 7): (2, 39), (15, 14): (3, 62)}
RDNA3 = {(0, 0): (0, 0), (1, 0): (0, 16), (5, 3): (2, 19), (10, 7): (5, 7), (15, 14): (7, 30)}
RDNA4 = {(0, 0): (0, 0), (1, 0): (1, 0), (5, 3): (5, 3), (10, 7): (2, 23), (15, 14): (7, 30)}
ONE_FRAGMENT = """kernel one(a: f16[16, 16], b: f16[16, 16], out c: f32[16, 16]) const warps = 1; {
  for m in 16, n in 16 @tile(16, 16) { c[m, n] = sum(a[m, k] * b[n, k] for k in 16); }
}"""


@pytest.mark.parametrize(
    ("arch", "places"), [("gfx90a", CDNA), ("gfx942", CDNA), ("gfx1100", RDNA3), ("gfx1201", RDNA4)]
)
def test_results_lie_where_amd_says(arch, places):
    """The factors are swapped, so D's rows are our columns."""
    source = scratch_file("one.tile", ONE_FRAGMENT)
    text = run(TILEC, source, "--arch", arch, "--dump", "lower-products").stdout
    layouts = dict(re.findall(r"%([mn])\.\d+ = for .* axis (.*)", text))

    def coordinate(axis, register, lane):
        value, weight = 0, 1
        for kind, size, stride in re.findall(r"\{(register|lane), (\d+), (\d+)\}", layouts[axis]):
            value += (lane if kind == "lane" else register) // int(stride) % int(size) * weight
            weight *= int(size)
        return value

    assert {(coordinate("n", *at), coordinate("m", *at)): at for at in places.values()} == places


def test_a_minimum_keeps_the_flag_that_a_branch_shares():
    """LLVM would delete the instruction that sets it, and dns would write past its last rows."""
    assert "_cselect" in disassembly(code_object("dns", "gfx942"))  # --verify checks each flag


@pytest.mark.parametrize(("output", "arch"), [("a.hsaco", "sm_80"), ("a.ptx", "gfx942")])
def test_a_file_of_one_vendor_refuses_the_other(tmp_path, output, arch):
    result = run(TILEC, EXAMPLE_SOURCES["axpy"], "--arch", arch, "-o", tmp_path / output)
    assert result.returncode and f"cannot hold code for '{arch}'" in result.stderr


def is_quick(name):
    return name.startswith("library/") and name != "library/distributions.tile"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if is_quick(name) else pytest.mark.long)
        for name, source in language_tests().items()
        if parse_directives(source).runs
    ],
)
def test_language_tests_compile_and_link(name):
    """Math, atomics, prints and faults need nothing that the code object lacks."""
    source = language_tests()[name]
    definitions = parse_directives(source).runs[0].definitions
    module = compiled(source, "--arch", "gfx942,gfx1100", *definitions)
    assert re.findall(rb"target hip (\w+)", module.read_bytes()) == [b"gfx942", b"gfx1100"]
