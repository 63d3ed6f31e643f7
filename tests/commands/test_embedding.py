"""The runtime as a C or C++ application gets it."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.build import BUILD, KERNELS, PTXAS, ROOT, TILEC, compiled, run, tilec

FLAGS = ["-Wall", "-Wextra", "-Werror", f"-I{BUILD / 'include'}"]


def succeed(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_manuals_program_runs_with_the_single_file_edition(tmp_path):
    program = re.search(r"```c\n(.*?)```", (ROOT / "docs/runtime.md").read_text(), re.DOTALL)[1]
    app, runtime = tmp_path / "app.c", tmp_path / "runtime.c"
    app.write_text(program)
    runtime.write_text('#define TILERT_IMPLEMENTATION\n#include "tilert.h"\n')
    shutil.copy(compiled(KERNELS / "axpy.tile", "--arch", "cpu"), tmp_path / "axpy.so")
    succeed("cc", "-std=c11", *FLAGS, app, runtime, "-ldl", "-pthread", "-o", tmp_path / "app")
    assert subprocess.check_output([tmp_path / "app"], cwd=tmp_path) == b"12.5 25\n"


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_the_interface_is_c99_and_cpp(compiler, language, standard):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    header = BUILD / "include/tilert.h"
    succeed(
        compiler,
        f"-std={standard}",
        "-pedantic",
        *FLAGS,
        "-fsyntax-only",
        "-include",
        header,
        "-x",
        language,
        "/dev/null",
    )


def test_the_library_exports_its_interface_and_needs_no_libm():
    library = BUILD / "lib/libtilert.so"
    exported = set(re.findall(r" T (\w+)", succeed("nm", "-D", "--defined-only", library)))
    interface = re.sub(
        r"//.*|typedef .*|static inline .*", "", (ROOT / "runtime/tilert.h").read_text()
    )
    assert exported == set(re.findall(r"(tilert_\w+)\(", interface))
    assert "libm.so" not in succeed("readelf", "-d", library)


def test_the_stripped_library_is_at_most_100_kb(tmp_path):
    cache = (BUILD / "CMakeCache.txt").read_text()
    if re.search(r"^(CMAKE_BUILD_TYPE:STRING=(?!Release).|TILE_SANITIZE:BOOL=ON)", cache, re.M):
        pytest.skip("this is no release build")
    succeed("strip", "-o", tmp_path / "stripped.so", BUILD / "lib/libtilert.so")
    assert (tmp_path / "stripped.so").stat().st_size <= 100_000


def test_the_single_file_edition_leaves_the_applications_names_alone(tmp_path):
    (tmp_path / "app.c").write_text(
        '#define TILERT_IMPLEMENTATION\n#include "tilert.h"\n'
        "typedef int Text, Result, Run, Call;\nenum { TRY, FAIL, MAX_SIZES, PLAN_ADD };\n"
        "float solve, enter, divide, climb;\n"
    )
    succeed("cc", *FLAGS, "-c", tmp_path / "app.c", "-o", tmp_path / "app.o")
    names = re.findall(r" [^U] (\w+)$", succeed("nm", tmp_path / "app.o"), re.M)
    own = {name for name in names if not name.startswith(("tilert_", "__"))}
    assert own == {"solve", "enter", "divide", "climb"}


LINKED_OUTPUT = """1 -2147483648 4294967295 -9223372036854775808 -2 0.125 1e+300
defaults 0.125 -0.10000000000000001
12 22 32
5 5 32
status 1: kernel 'shift': no specialisation fits (M = 0, D = 4, double = 1); case T = {f32, bf16}; \
case D = {2, 3}
36
status 2: KERNELS:28: fault in kernel 'take': FAULT
called
"""
STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "tests" / "driver")}
NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """A .o with its header, and two headers that hold the same kernel with other constants."""
    folder, source = tmp_path_factory.mktemp("linked"), ROOT / "tests/commands/linked_kernels.tile"
    arches = "sm_80,x86-64,cpu"
    tilec(source, "--arch", arches, "-o", folder / "kernels.o", "--header", folder / "kernels.h")
    scale = source.with_name("linked_scale.tile")
    for name, factor in (("two", 2), ("three", 3)):
        tilec(scale, f"-DBY={factor}", "--prefix", f"{name}_", "-o", folder / f"{name}.h")
    (folder / "other.c").write_text('#include "two.h"\n#include "two.h"\n')
    return folder


@pytest.mark.parametrize(
    ("compiler", "language", "standard"), [("cc", "c", "c99"), ("c++", "c++", "c++11")]
)
def test_three_modules_link_into_one_program(linked, compiler, language, standard):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    sources = ["-x", language, ROOT / "tests/commands/linked_main.c", linked / "other.c"]
    inputs = [*sources, "-x", "none", linked / "kernels.o", BUILD / "lib/libtilert.a"]
    strict = [f"-std={standard}", "-pedantic", "-Wshadow", "-Wconversion", *FLAGS]
    succeed(compiler, *strict, f"-I{linked}", *inputs, "-ldl", "-pthread", "-o", linked / "app")
    printed = subprocess.check_output([linked / "app"], env=NO_GPU, text=True)
    printed = re.sub(r"\S*linked_kernels.tile:\d+(.*'take': ).*", r"KERNELS:28\1FAULT", printed)
    assert printed == LINKED_OUTPUT


GPU_PROGRAM = r"""
#include <stdio.h>
#include "kernels.h"
#include "tests/driver/stand_in.h"

static double show(const StandInLaunch *launch) {
  const uint64_t *word = launch->arguments, *end = word + launch->argument_count;
  // The plan may have widened it for the stage.
  while (word < end && *word != tilert_f32_bits(0.125f) && *word != tilert_f64_bits(0.125)) word++;
  return puts(word < end ? "0.125 arrived" : "0.125 was lost");
}

int main(void) {
  stand_in.kernel = show;
  for (int i = 0; i < 3; i++) {
    tilert_device *device;
    tilert_stream *stream;
    int64_t *memory;
    if (i < 2) tilert_device_open(i ? "cuda:1" : "cuda:0", &device);
    if (i == 2) tilert_device_wrap("cuda", stand_in_own_context(), &device);
    tilert_allocate(device, 64, (void **)&memory);
    if (scalars(NULL, 0, 0, 0, 0, 0, 0.125f, 0, memory, (double *)memory + 6)) {
      return puts(tilert_message()) < 0 || stand_in.mistake;
    }
    tilert_default_stream(memory, &stream);
    puts(tilert_device_properties(tilert_stream_device(stream))->name);
    tilert_synchronize(NULL);
  }
}
"""


def test_a_null_stream_is_that_of_the_gpu_that_holds_the_tensors(linked):
    (linked / "gpu.c").write_text(GPU_PROGRAM)
    libraries = [BUILD / "lib/libtilert.a", BUILD / "tests/driver/libcuda.so", "-ldl", "-pthread"]
    inputs = [linked / "gpu.c", linked / "kernels.o", *libraries]
    succeed("cc", *FLAGS, f"-I{ROOT}", *inputs, "-o", linked / "gpu")
    assert subprocess.check_output([linked / "gpu"], env=STAND_IN, text=True).splitlines() == [
        *("cuda:0", "0.125 arrived", "cuda:1", "0.125 arrived"),
        "a tensor outside the primary context needs a stream; see tilert_device_wrap",
    ]


def test_the_header_says_which_launches_wait(tmp_path):
    for name, waits in (("quicksort", True), ("axpy", False)):
        tilec(KERNELS / f"{name}.tile", "--arch", "sm_80", "-o", tmp_path / "a.h")
        assert ("// It may wait for the stream" in (tmp_path / "a.h").read_text()) == waits


def test_names_that_would_clash_in_c_are_refused(tmp_path):
    (tmp_path / "k.tile").write_text("kernel k() {}\nkernel k_with() {}\n")
    done = run(TILEC, tmp_path / "k.tile", "-o", tmp_path / "k.h")
    assert done.returncode == 1 and "'k_with' would also belong to another kernel" in done.stderr
    assert os.listdir(tmp_path) == ["k.tile"]


@pytest.mark.skipif(not PTXAS, reason="there is no ptxas")
def test_a_cubin_goes_beside_the_ptx_for_later_gpus(tmp_path):
    tilec(KERNELS / "axpy.tile", "--arch", "sm_80", "--cubin", "-o", tmp_path / "a.so")
    code = (tmp_path / "a.so").read_bytes()
    assert code.count(b"\x7fELF") == 2 and code.count(b"// tilec unit 0\n") == 1
    command = [BUILD / "bin/tilerun", "run", tmp_path / "a.so", "N=4", "--device", "cuda:0"]
    assert subprocess.run(command, env=STAND_IN, capture_output=True).returncode == 0


def test_the_manuals_typed_program_needs_only_its_object(tmp_path):
    program = re.search(r"```c\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.DOTALL)[1]
    (tmp_path / "app.c").write_text(program)
    tilec(KERNELS / "axpy.tile", "-o", tmp_path / "axpy.o", "--header", tmp_path / "axpy.h")
    succeed("cc", "-O2", *FLAGS, tmp_path / "app.c", tmp_path / "axpy.o", "-o", tmp_path / "app")
    for environment in (NO_GPU, STAND_IN):
        assert subprocess.check_output([tmp_path / "app"], env=environment) == b"19 22\n"
