"""The HIP back end as its users meet it: with AMD's own headers and library, and the stand-ins.

No code runs on the stand-ins' GPUs, so the code objects here have empty kernels.
"""

import ctypes as c
import ctypes.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.build import BUILD, KERNELS, ROOT, TILERUN, compiled, run, tilec

BOTH_VENDORS = {"LD_LIBRARY_PATH": str(BUILD / "tests/driver")}
ONLY_AMD = BOTH_VENDORS | {"CUDA_VISIBLE_DEVICES": ""}
ROCM_5 = BUILD / "tests/rocm5"
REAL_LIBRARY = ctypes.util.find_library("amdhip64")
AXPY = KERNELS / "axpy.tile"

needs_library = pytest.mark.skipif(not REAL_LIBRARY, reason="libamdhip64-dev is not installed")


def succeed(*command: str | Path, **environment: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if name != "ROCM_PATH"}
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "stand-in driver" not in done.stderr
    return done.stdout + done.stderr


def test_the_declarations_agree_with_hips_headers() -> None:
    include = f"-isystem{os.environ.get('ROCM_PATH', '/opt/rocm')}/include"
    header = ["-D__HIP_PLATFORM_AMD__", "-include", "hip/hip_runtime_api.h"]
    if run("cc", include, *header, "-E", "-x", "c", "/dev/null").returncode:
        pytest.skip("libamdhip64-dev is not installed")
    succeed("cc", include, f"-I{ROOT}", "-fsyntax-only", ROOT / "tests/driver/hip_declarations.c")


@needs_library
@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="this machine has an AMD GPU")
def test_the_real_library_has_every_symbol_and_reports_no_device() -> None:
    """The runtime calls hipInit only once it has found them all."""
    done = run(TILERUN, "run", AXPY, "N=4", "--device", "hip:0")
    assert done.returncode == 1
    assert re.search(r"hipInit failed: .+ \(HIP error 10[01]\)", done.stderr), done.stderr
    count, library = c.c_int(-1), c.CDLL(str(BUILD / "lib/libtilert.so"))
    assert (library.tilert_device_count(b"hip", c.byref(count)), count.value) == (0, 0)
    assert "on cpu" in succeed(TILERUN, "run", AXPY, "N=4", CUDA_VISIBLE_DEVICES="")


def test_a_library_that_is_too_old_is_named_and_passed_over(tmp_path: Path) -> None:
    (tmp_path / "lib").mkdir()
    (tmp_path / "old.c").write_text("int hipInit(unsigned flags) { return flags; }\n")
    succeed("cc", "-shared", tmp_path / "old.c", "-o", tmp_path / "lib/libamdhip64.so")
    listed = succeed(TILERUN, "devices", ROCM_PATH=str(tmp_path), **ONLY_AMD)
    assert listed.startswith("cpu") and "older than ROCm 5.2: it lacks hipGetDeviceCount" in listed


def test_hip_5_is_found_under_rocm_path() -> None:
    listed = succeed(TILERUN, "devices", ROCM_PATH=str(ROCM_5), LD_DEBUG="files", **ONLY_AMD)
    assert re.search(r"hip:1 +Stand-in AMD GPU 1, 104 multiprocessors, .* --arch gfx90a\n", listed)
    assert f"calling init: {ROCM_5}/lib/libamdhip64.so.5" in listed


@pytest.mark.parametrize("suite", ["hip", "device", "launch", "failures"])
def test_the_unit_tests_pass_on_the_hip_5_that_the_application_loaded(suite: str) -> None:
    preloaded = str(ROCM_5 / "lib/libamdhip64.so.5")
    environment = {"LD_PRELOAD": preloaded, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    succeed(BUILD / "bin/unit_runtime", f"runtime/{suite}", **environment)


@pytest.fixture(scope="module")
def code_object(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """For gfx90a, with axpy's manifest and entries."""
    folder = tmp_path_factory.mktemp("hip")
    manifest = tilec(AXPY, "--arch", "sm_80", "--dump", "manifest", "-o", folder / "axpy.ptx")
    text = re.sub(r"target .*", "target hip gfx90a", manifest, count=1).encode() + b"\0"
    escaped = "".join(f"\\{byte:02X}" for byte in text)
    lines = [f'@tilec_manifest = addrspace(4) constant [{len(text)} x i8] c"{escaped}"']
    for symbol, count in dict(re.findall(r"stage \d+ (\S+) \d+ (\d+)", manifest)).items():
        parameters = ", ".join(["i64"] * (int(count) + 1))
        lines.append(f"define amdgpu_kernel void @{symbol}({parameters}) {{ ret void }}")
    (folder / "k.ll").write_text("\n".join(lines))
    tools = Path(succeed("llvm-config-22", "--bindir").strip())
    target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"]
    succeed(tools / "llc", *target, folder / "k.ll", "-o", folder / "k.o")
    succeed(tools / "ld.lld", "-shared", folder / "k.o", "-o", folder / "axpy.hsaco")
    return folder / "axpy.hsaco"


def test_auto_finds_the_vendor_that_a_file_has_code_for(code_object: Path) -> None:
    log = succeed(TILERUN, "run", code_object, "N=99", "--tune", TILERT_LOG="tune", **BOTH_VENDORS)
    assert "on hip:0 (Stand-in AMD GPU 0)" in log and "chose" in log
    host = compiled(AXPY, "--arch", "cpu")
    assert "on cpu" in succeed(TILERUN, "run", host, "N=99", **ONLY_AMD)


def test_results_are_stored_under_the_gpus_architecture(code_object: Path, tmp_path: Path) -> None:
    results = tmp_path / "amd.tune"
    succeed(TILERUN, "tune", code_object, "N=99", "--repeats", "2", "-o", results, **ONLY_AMD)
    assert "device gfx90a Stand-in AMD GPU 0, 104 processors" in results.read_text()


def test_a_code_object_is_refused_where_it_cannot_run(code_object: Path, tmp_path: Path) -> None:
    done = run(TILERUN, "run", code_object, "N=4", "--device", "cpu")
    assert done.returncode == 1 and "the module holds hip gfx90a" in done.stderr
    (tmp_path / "cut.hsaco").write_bytes(code_object.read_bytes()[:-100])
    done = run(TILERUN, "run", tmp_path / "cut.hsaco", "N=4", "--device", "cpu")
    assert done.returncode == 1 and "truncated" in done.stderr


@pytest.fixture
def strict_tilec(code_object: Path, tmp_path: Path) -> Path:
    """A compiler that takes only the command line for the stand-in's GPU."""
    script = tmp_path / "tilec"
    script.write_text(
        f'#!/bin/sh\ncase "$*" in *" --arch gfx90a -o "*.hsaco) cp "{code_object}" "$5" ;;\n'
        '*) echo "unexpected: $*" >&2; exit 1 ;; esac\n'
    )
    script.chmod(0o755)
    return script


def test_tilerun_compiles_a_source_for_the_gpus_own_name(strict_tilec: Path) -> None:
    beside = shutil.copy(TILERUN, strict_tilec.parent)
    assert "on hip:0" in succeed(beside, "run", AXPY, "N=99", **ONLY_AMD)


def test_python_launches_on_rocm_arrays(strict_tilec: Path) -> None:
    script = ROOT / "tests/commands/rocm_arrays.py"
    places = {"PYTHONPATH": f"{ROOT}:{ROOT / 'runtime/python'}", "TILEC": str(strict_tilec)}
    succeed(sys.executable, script, AXPY, **places, **BOTH_VENDORS)


LOCATING_PROGRAM = r"""
#define TILERT_IMPLEMENTATION
#include "tilert.h"

static void show_place(const void *memory) {
  tilert_stream *stream;
  if (tilert_default_stream(memory, &stream)) exit(puts(tilert_message()));
  printf("%s ", tilert_device_properties(tilert_stream_device(stream))->name);
}

int main(void) {
  static const char *const names[] = {"hip:1", "cuda:1", "hip:0"};
  show_place(names);
  if (dlopen("libamdhip64.so.7", RTLD_NOW | RTLD_NOLOAD)) puts("a look at a pointer loaded HIP");
  for (int i = 0; i < 3; i++) {
    tilert_device *device;
    void *memory, *pinned;
    if (tilert_device_open(names[i], &device) || tilert_allocate(device, 64, &memory) ||
        tilert_allocate_pinned(device, 64, &pinned)) return puts(tilert_message());
    show_place((char *)memory + 8);
    show_place(pinned);
  }
  return tilert_synchronize(NULL);
}
"""


def test_the_single_file_edition_finds_the_device_of_a_pointer(tmp_path: Path) -> None:
    (tmp_path / "app.c").write_text(LOCATING_PROGRAM)
    inputs = [f"-I{BUILD / 'include'}", tmp_path / "app.c", "-ldl", "-pthread"]
    succeed("cc", "-Wall", "-Werror", *inputs, "-o", tmp_path / "app")
    assert succeed(tmp_path / "app", **BOTH_VENDORS) == "cpu hip:1 cpu cuda:1 cpu hip:0 cpu "
