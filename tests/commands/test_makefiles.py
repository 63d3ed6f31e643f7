"""The examples that make builds: the applications, and the sweep."""

import os
import re
import shutil
import subprocess
import xml.dom.minidom

import pytest

from tests.support.build import BUILD, ROOT, run

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="there is no make")


def make(folder, *arguments):
    done = run("make", "-j4", "-C", folder, f"BUILD={BUILD}", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_applications_run_with_a_driver_and_without(tmp_path):
    make(ROOT / "examples/applications", f"OUT={tmp_path}", "CFLAGS=-Wall -Wextra -Werror")
    stand_in = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "tests" / "driver")}
    for name in ("argmax", "overlap", "jacobi_graph"):
        done = run(tmp_path / name)
        assert done.returncode == 0 and done.stdout.endswith(" right\n"), done.stdout + done.stderr
        # The stand-in runs no kernel, so only the calls can be right.
        done = subprocess.run([tmp_path / name], env=stand_in, capture_output=True, text=True)
        assert done.stdout.startswith("on cuda:0") and len(done.stdout.splitlines()) == 2
        assert not done.stderr


def test_the_sweep_redoes_only_what_changed(tmp_path):
    folder = shutil.copytree(ROOT / "examples/sweep", tmp_path / "sweep")

    def sweep(blocks):
        printed = make(
            folder, f"OUT={tmp_path}", "DEVICE=cpu", "N=4096", f"BLOCKS={blocks}", "WARPS=1 4"
        )
        return printed, (printed.count("bin/tilec "), printed.count("bin/tilerun bench"))

    printed, work = sweep("512 1024")
    assert work == (4, 4) and printed.rindex("bin/tilec ") < printed.index("bin/tilerun bench")
    assert len(re.findall(r"^BLOCK=\d+( +[\d.]+){2}$", printed, re.M)) == 2
    assert len(re.findall(r"^BLOCK=\d+( +[█▓▒░]{8}){2}$", printed, re.M)) == 2
    assert sweep("512 1024")[1] == (0, 0)
    assert sweep("512 1024 2048")[1] == (2, 2)
    assert len((tmp_path / "sweep.csv").read_text().splitlines()) == 6
    picture = xml.dom.minidom.parse(str(tmp_path / "sweep.svg"))
    assert len(picture.getElementsByTagName("rect")) == 1 + 6
    (folder / "activation.tile").touch()
    assert sweep("512")[1] == (2, 2)
