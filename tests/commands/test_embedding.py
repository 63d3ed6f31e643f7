"""The runtime as a C or C++ application gets it."""

import re
import shutil
import subprocess

import pytest

from tests.support.build import BUILD, KERNELS, ROOT, compiled, run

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
    interface = re.sub(r"//.*|typedef .*|static inline .*", "", (ROOT / "runtime/tilert.h").read_text())
    assert exported == set(re.findall(r"(tilert_\w+)\(", interface))
    assert "libm.so" not in succeed("readelf", "-d", library)
