"""A source is compiled once, and again only when something that it depends on has changed."""

import os
import pickle
import subprocess
import sys

import pytest

import tilert
from tests.support.build import KERNELS, ROOT, TILEC, compiled
from tilert import cache, code

MAIN = """// import "commented.tile";
import /* the value */ "value.tile";
const EXTRA = 0;
kernel get(out y: i32) { y = VALUE + EXTRA; }
"""


class Project:
    """Sources, a cache, and a tilec that counts its runs."""

    def __init__(self, folder):
        self.folder, self.cache, self.tilec = folder, folder / "cache", folder / "tilec"
        self.write("tilec", f'#!/bin/sh\necho >>{folder}/runs\nexec {TILEC} "$@"\n').chmod(0o755)
        self.write("runs", "")
        self.main = self.write("own/main.tile", MAIN)
        self.write("library/value.tile", 'import "../deep/base.tile"; const VALUE = BASE;')
        self.write("deep/base.tile", "const BASE = 1;")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def load(self, device="ref", **defines):
        return tilert.load(self.main, device, defines, [self.folder / "library"])

    def outcome(self, *device, **defines):
        return int(self.load(*device, **defines).get()), self.runs()

    def runs(self):
        return len((self.folder / "runs").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path)
    monkeypatch.setenv("TILEC", str(made.tilec))
    monkeypatch.setenv("TILERT_MODULE_CACHE", str(made.cache))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "runtime/python"))
    monkeypatch.setattr(code, "restored", {})
    return made


def test_each_thing_that_matters_compiles_again_and_nothing_else(project):
    assert project.outcome() == project.outcome() == (1, 1)
    project.main.touch()
    project.write("own/commented.tile", "const UNUSED = 1;")
    assert project.outcome() == (1, 1)
    project.write("deep/base.tile", "const BASE = 2;")
    assert project.outcome() == (2, 2)
    assert project.outcome(EXTRA=10) == (12, 3)
    assert project.outcome("cpu") == (2, 4)
    project.write("tilec", project.tilec.read_text() + "# another version\n")
    assert project.outcome() == (2, 5)
    project.write("own/value.tile", "const VALUE = 7;")  # hides the library's
    assert project.outcome() == project.outcome() == (7, 6)


def test_processes_that_start_together_compile_once(project):
    library = project.folder / "library"
    script = f"import tilert; tilert.load('{project.main}', 'ref', includes=['{library}'])"
    children = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [each.wait() for each in children] == [0] * 4 and project.outcome() == (1, 1)


def test_a_damaged_entry_is_made_again(project):
    project.load()
    (entry,) = project.cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert project.outcome() == project.outcome() == (1, 2)


def test_a_failure_leaves_no_entry(project):
    project.write("deep/base.tile", "const BASE = ;")
    with pytest.raises(tilert.CompileError, match=r"deep/base\.tile:1:\d+: error"):
        project.load()
    assert not list(project.cache.iterdir())


def test_a_cache_that_cannot_be_trusted_or_made_is_passed_over(project, monkeypatch):
    project.load()
    project.cache.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="others can write"):
        assert project.outcome() == (1, 2)
    monkeypatch.setenv("TILERT_MODULE_CACHE", str(project.main / "folder"))
    with pytest.warns(RuntimeWarning, match="compiled code is not kept"):
        assert project.outcome() == (1, 3)
    monkeypatch.setenv("TILERT_MODULE_CACHE", "off")
    assert project.outcome() == (1, 4)


def test_the_entries_used_longest_ago_are_removed(project, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    for age, key in enumerate("ab"):
        cache.cached(key, lambda: b"x" * 1000)
        for entry in project.cache.iterdir():
            os.utime(entry, (0, min(entry.stat().st_mtime, age)))
    project.write("cache/notes", "the user's own")
    assert [len(cache.cached(key, lambda: b"y" * 999)) for key in "acab"] == [1000, 999, 1000, 999]
    assert (project.cache / "notes").exists()


def test_a_module_is_its_source_as_it_was_loaded(project):
    module = project.load(None)
    project.write("deep/base.tile", "const BASE = 2;")
    assert module.get() == 1 and project.outcome(None) == (2, 2)


def test_a_pickle_needs_no_file_and_no_compiler_for_what_it_has_run(project, monkeypatch):
    module = project.load(None)
    fresh = pickle.dumps(module)
    module.get()
    used = pickle.dumps(module)
    for source in project.folder.rglob("*.tile"):
        source.unlink()
    monkeypatch.setenv("TILERT_MODULE_CACHE", "off")
    assert pickle.loads(used).get() == 1 and project.runs() == 1
    code.restored.clear()
    assert pickle.loads(fresh).get() == 1 and project.runs() == 2


@pytest.mark.parametrize("suffix", [".ptx", ".so"])
def test_a_signature_is_read_with_no_device(suffix):
    path = compiled(KERNELS / "axpy.tile", "--arch", "sm_80", "-DBLOCK=512", suffix=suffix)
    parameters = tilert.load(path).axpy.code.signature("axpy").parameters
    found = [(each.name, each.role, each.type) for each in parameters]
    assert found == [("alpha", "scalar", "f32"), ("x", "in", "f32"), ("y", "inout", "f32")]


FORKING = """
import os, signal, sys, threading, time, tilert
module = tilert.load(sys.argv[1], None, {}, [sys.argv[2]])
thread = threading.Thread(target=lambda: module.get())
thread.start()
while not os.path.exists(sys.argv[3]):
    time.sleep(0.01)
if not (child := os.fork()):
    signal.alarm(30)
    os._exit(int(module.get()) + 6)
os.remove(sys.argv[3])
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_process_may_fork_while_a_thread_compiles(project):
    flag, once = project.folder / "compiling", project.folder / "once"
    wait = f"mkdir {once} && touch {flag} && while [ -e {flag} ]; do sleep 0.01; done"
    project.write("tilec", f'#!/bin/sh\ncase "$*" in *cpu*) {wait};; esac\nexec {TILEC} "$@"\n')
    command = [sys.executable, "-c", FORKING, project.main, project.folder / "library", flag]
    assert subprocess.check_output(command, text=True, timeout=60) == "7\n"
