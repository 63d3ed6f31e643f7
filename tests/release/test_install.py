"""What `cmake --install` lays out works from anywhere, and from other projects' builds."""

import shlex
import sys
import time

import pytest

from tests.release.installed import PIN_OPTIONS
from tests.support.build import ROOT


def test_the_commands_run_argmax(installed):
    installed.check_commands()


def test_the_python_package_runs_argmax(installed):
    folder = installed.prefix / "lib/python3/dist-packages"
    installed.check_python(sys.executable, PYTHONPATH=str(folder))


def test_no_file_for_a_build_names_the_checkout(installed):
    for pattern in ("*.cmake", "*.pc", "*.h"):
        files = list(installed.prefix.rglob(pattern))
        assert files and not [file for file in files if str(ROOT) in file.read_text()]
    for program in ("tilec", "tilerun"):
        assert str(ROOT) not in installed.run("readelf", "-d", installed.prefix / "bin" / program)


@pytest.mark.parametrize(
    "generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.long)]
)
def test_cmake_compiles_again_only_what_an_import_touches(installed, generator):
    source = installed.check_cmake(generator)

    def build_after(file, text):
        time.sleep(0.02)  # for the file system's clock
        (source / file).write_text(text)
        return installed.run("cmake", "--build", "built")

    assert "Tile kernels" not in installed.run("cmake", "--build", "built")
    printed = build_after("imports/factor.tile", "const FACTOR = -1;")
    assert "kernels scaling" in printed and "kernels argmax" not in printed
    assert installed.run("built/with_tilert") == "x[3] = 2\n"

    (source / "imports/deeper.tile").write_text("const FACTOR = 3;")
    build_after("imports/factor.tile", 'import "deeper.tile";')
    build_after("imports/deeper.tile", "const FACTOR = 5;")
    assert installed.run("built/with_tilert") == "x[1] = 35\n"

    (source / "imports/deeper.tile").unlink()
    build_after("imports/factor.tile", "const FACTOR = 1;")
    assert installed.run("built/with_tilert") == "x[1] = 7\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("other scale.tile", "no target 'other'"),
        ("app", "name a .tile source"),
        ("app scale.tile ARCH", "ARCH needs a value"),
        ("app scale.tile argmax.tile NAME both", "NAME is for one source"),
        ("app scale.tile imports/scale.tile", "already has scale.h"),
    ],
)
def test_cmake_explains_a_wrong_call(installed, call, message):
    functions = next(installed.prefix.rglob("tile_add_kernels.cmake"))
    (installed.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\n"
        f"include({functions})\nadd_executable(app main.c)\ntile_add_kernels({call})\n"
    )
    done = installed.attempt("cmake", "-B", "built")
    assert done.returncode == 1 and message in " ".join(done.stderr.split())


def test_pkg_config_names_the_compiler_and_the_library(installed):
    folder = next(installed.prefix.rglob("tilert.pc")).parent

    def ask(*options):
        return shlex.split(
            installed.run("pkg-config", *options, "tilert", PKG_CONFIG_PATH=str(folder))
        )

    source, (tilec,) = installed.copy_project(), ask("--variable=tilec")
    installed.run(tilec, source / "argmax.tile", "--arch", "cpu", *PIN_OPTIONS, "-o", "argmax.h")
    options = ("--arch", "cpu", "--prefix", "my_", "-I", source / "imports")
    installed.run(tilec, source / "scale.tile", *options, "-o", "scaling.h")
    installed.run("cc", "-I.", source / "main.c", *ask("--cflags", "--libs"))
    assert installed.run("./a.out", LD_LIBRARY_PATH=str(folder.parent)) == "x[1] = 14\n"
    assert "[libtilert.so.0]" in installed.run("readelf", "-d", "a.out")
    assert installed.run("tilec", "--version").split()[1] == ask("--modversion")[0]
