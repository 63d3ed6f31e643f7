"""The .deb and the wheel, each installed outside the checkout, run argmax."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.release.installed import Installed
from tests.support.build import BUILD, KERNELS, ROOT, TILEC, run

pytestmark = pytest.mark.xdist_group("packages")


def succeed(*command):
    done = run(*command, timeout=3600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("there is no dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("deb")
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("tilec_*.deb")
    return package


def test_the_deb_runs_argmax_and_names_what_it_needs(deb, tmp_path):
    needs = {need.split()[0] for need in succeed("dpkg-deb", "-f", deb, "Depends").split(",")}
    assert needs == {"libc6", "libisl23", "libllvm22", "lld-22"}
    succeed("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert [path.name for path in (tmp_path / "root").iterdir()] == ["usr"]
    installed = Installed(tmp_path / "root/usr", tmp_path)
    installed.check_commands()
    folder = installed.prefix / "lib/python3/dist-packages"
    installed.check_python(sys.executable, PYTHONPATH=str(folder))


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("lintian"), reason="there is no lintian")
def test_lintian_finds_nothing_wrong(deb):
    succeed("lintian", "--fail-on", "error,warning", deb)


def pip_install(what, folder):
    """Into a new environment, which borrows NumPy from this one."""
    prefix = folder / "environment"
    succeed(sys.executable, "-m", "venv", prefix)
    succeed(prefix / "bin/pip", "install", what)
    packages = next(prefix.glob("lib/python3*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    installed = Installed(prefix, folder)
    installed.check_commands()
    installed.check_python(prefix / "bin/python")
    return installed


@pytest.mark.long
def test_the_wheel_runs_argmax_with_only_glibc(tmp_path):
    printed = succeed(ROOT / "build.sh", "wheel")
    wheel = max(BUILD.glob("packages/tilec-*.whl"), key=lambda path: path.stat().st_mtime)
    assert "-cp311-abi3-" in wheel.name, printed
    installed = pip_install(wheel, tmp_path)
    installed.check_cmake()

    static = installed.prefix / "bin/tilec"
    libraries = {Path(line.split()[0]).name for line in succeed("ldd", static).splitlines()}
    assert {name for name in libraries if "linux" not in name} == {"libc.so.6", "libm.so.6"}
    assert b"/usr/lib/llvm-22/bin" not in static.read_bytes()
    for targets in ("sm_90a,gfx942,x86-64-v3,ref,sim:sm_80", "aarch64"):
        arguments = (KERNELS / "sum.tile", "--arch", targets, "-o")
        installed.run(static, *arguments, "static.so", PATH="")
        succeed(TILEC, *arguments, tmp_path / "shared.so")
        assert (tmp_path / "static.so").read_bytes() == (tmp_path / "shared.so").read_bytes()

    installed.run("pip", "uninstall", "--yes", "tilec")
    assert not [path for path in installed.prefix.rglob("*tile[cr]*") if path.is_file()]


@pytest.mark.long
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_pip_installs_the_last_commit_from_a_git_url(tmp_path):
    commit = succeed("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    pip_install(f"git+{ROOT.as_uri()}@{commit}", tmp_path)
