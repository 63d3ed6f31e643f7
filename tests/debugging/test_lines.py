"""`-g` gives instructions their lines, and changes none of them."""

import re
import shutil

import pytest

from tests.debugging.programs import BLEND, PARTS, line_of
from tests.support.build import EXAMPLE_SOURCES, PTXAS, TILERUN, run, tilec

OBJDUMP = shutil.which("llvm-objdump-22")
needs_objdump = pytest.mark.skipif(not OBJDUMP, reason="needs llvm-objdump-22")
needs_toolkit = pytest.mark.skipif(not PTXAS or not OBJDUMP, reason="needs ptxas, llvm-objdump")

NEAR, EXPONENTIAL, STORE = (
    (BLEND.name, line_of(BLEND, text)) for text in ("x[i]", "exp(", "y[i] =")
)
FAR = (PARTS.name, line_of(PARTS, "tensor[index]"))

FORMS = {
    "ptx": ("sm_90a", ()),
    "cubin": ("sm_90a", needs_toolkit),
    "hsaco": ("gfx942", needs_objdump),
    "so": ("cpu", needs_objdump),
}
QUICK = {("sum", kind) for kind in FORMS} | {("matmul_nt", "ptx"), ("quicksort", "ptx")}
QUICK |= {("rmsnorm", "so")}


def instructions(path):
    if path.suffix == ".ptx":
        return re.sub(r"(?m)^\t\.(loc|file)\t.*\n", "", path.read_text())
    if path.suffix == ".cubin":
        sections = run(OBJDUMP, "--full-contents", path).stdout.split("Contents of section ")
        return "".join(section for section in sections if section.startswith(".text."))
    return run(OBJDUMP, "--disassemble", path).stdout.partition("Disassembly")[2]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(
            name,
            kind,
            marks=[
                *([mark] if mark else []),
                *([] if (name, kind) in QUICK else [pytest.mark.long]),
            ],
        )
        for name in EXAMPLE_SOURCES
        for kind, (_, mark) in FORMS.items()
    ],
)
def test_the_instructions_and_the_manifest_are_the_same_without_it(name, kind, tmp_path):
    plain, located = tmp_path / f"plain.{kind}", tmp_path / f"located.{kind}"
    options = (EXAMPLE_SOURCES[name], "--arch", FORMS[kind][0], "--dump", "manifest")
    assert tilec(*options, "-o", plain) == tilec(*options, "-g", "-o", located)
    assert plain.read_bytes() != located.read_bytes()
    is_same = (expected := instructions(plain)) == instructions(located)
    assert is_same and len(expected) > 20


def located_instructions(listing, place):
    """Pairs of a file's name with a line, and an instruction that follows it in a listing."""
    found, latest = [], None
    for line in listing.splitlines():
        if match := re.search(place, line):
            latest = (match[1], int(match[2]))
        else:
            found.append((latest, line))
    return found


def check_lines(found, load, exponential, store, loads=(NEAR, FAR)):
    def places(pattern):
        return {place for place, instruction in found if re.search(pattern, instruction)}

    assert places(load) >= set(loads)
    assert EXPONENTIAL in places(exponential) and STORE in places(store)


def test_ptx_names_each_file_once_and_each_instruction_its_line(tmp_path):
    tilec(BLEND, "-g", "-o", tmp_path / "blend.ptx")
    header, units = (tmp_path / "blend.ptx").read_text().split("// tilec unit 0")
    files = dict(re.findall(r'\.file\t(\d+) "(.*)"', header))
    assert sorted(files.values()) == [str(BLEND), str(PARTS)]
    assert ".file" not in units and ".target sm_80\n" in header
    named = re.sub(r"\.loc\t(\d+) ", lambda match: f"at {files[match[1]]}:", units)
    found = located_instructions(named, r"at .*/(.*):(\d+)")
    check_lines(found, "ld.global", "ex2", "st.global")
    assert {place for place, text in found if "ld.global.nc.v4" in text} == {NEAR, FAR}


@needs_toolkit
def test_a_cubin_has_a_line_table(tmp_path):
    tilec(BLEND, "-g", "-o", tmp_path / "blend.cubin")
    table = run("readelf", "--wide", "--debug-dump=decodedline", tmp_path / "blend.cubin").stdout
    places = {(name, int(line)) for name, line in re.findall(r"(\w+\.tile) +(\d+) ", table)}
    assert places >= {NEAR, FAR, EXPONENTIAL, STORE}


@needs_objdump
@pytest.mark.parametrize(
    ("arch", "kind", "patterns"),
    [
        ("gfx942", "hsaco", ("global_load", "v_exp_f32", "global_store")),
        ("gfx1100", "hsaco", ("global_load", "v_exp_f32", "global_store")),
        ("x86-64-v3", "so", (r"\(%r.*%[xy]mm", "vfmadd", r"vmov.*mm\d+, .*\(%r", [NEAR])),
    ],
)
def test_code_objects_and_libraries_have_line_tables(arch, kind, patterns, tmp_path):
    tilec(BLEND, "-g", "--arch", arch, "-o", tmp_path / f"blend.{kind}")
    listing = run(OBJDUMP, "--disassemble", "--line-numbers", tmp_path / f"blend.{kind}").stdout
    check_lines(located_instructions(listing, r"^; .*/(.*):(\d+)"), *patterns)


@needs_toolkit
def test_a_path_that_ptx_cannot_spell_gives_way_to_the_name(tmp_path):
    folder = tmp_path / 'a "b" \\ é\nc'
    folder.mkdir()
    shutil.copy(EXAMPLE_SOURCES["axpy"], folder)
    tilec(folder / "axpy.tile", "-g", "-o", tmp_path / "axpy.cubin")
    assert b"\0axpy.tile\0" in (tmp_path / "axpy.cubin").read_bytes()


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
def test_results_are_right_with_it(device):
    result = run(TILERUN, "check", BLEND, "-g", "--device", device, "N=1001")
    assert result.returncode == 0, result.stderr
