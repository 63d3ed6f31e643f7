"""The tilec command: its options, its outputs and its exit statuses."""

import ctypes
import os
import re
import resource
import subprocess

import pytest

from tests.support.build import KERNELS, PTXAS, TILEC

needs_ptxas = pytest.mark.skipif(not PTXAS, reason="NVIDIA's ptxas is not installed")

SCALE = """
const WEIGHTS = [1.0, 2.0, 4.0];
kernel scale(x: f32[N + 1], out y: f32[2 * N, N * N / 3], alpha: f32 = 0.125)
  tune B = {128, 256};
  require N > 0;
{
  for i in N @tile(B) { y[i, 0] = alpha * pow(x[i], WEIGHTS[i % 3]); }
}
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_a_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scale.tile").write_text(SCALE)


def run(*arguments, status=0, **options):
    done = subprocess.run([TILEC, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def records(manifest, kind):
    return [line.split()[1:] for line in manifest.splitlines() if line.split()[0] == kind]


def manifest_in(ptx):
    numbers = ptx.partition("// tilec manifest\n")[2].partition("{")[2].partition("}")[0]
    return bytes(map(int, numbers.split(","))).decode().removesuffix("\0")


def test_help_and_version():
    assert "--arch" in run("--help").stdout
    assert re.fullmatch(r"tilec \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "no source file"),
        ("scale.tile scale.tile", "one source file"),
        ("scale.tile --fast", "unknown option '--fast'"),
        ("scale.tile -o", "'-o' needs a value"),
        ("scale.tile -o a.ptx -o b.ptx", "given twice"),
        ("scale.tile -o scale.spv", "not supported"),
        ("scale.tile -o scale.tile", "not supported"),
        ("scale.tile --arch sm_81", "sm_80, sm_86"),
        ("scale.tile --arch sm_80,", "target ''"),
        ("scale.tile --arch cpu -o a.ptx", "cannot hold code for 'cpu'"),
        ("scale.tile --arch sm_80,sm_90 -o a.cubin", "holds one target"),
        ("scale.tile -o a.so --header a.h", "'--header' goes with a .o file"),
        ("scale.tile -o a.o --header scale.tile", "must end in .h"),
        ("scale.tile -o a.o --prefix my_", "needs a header"),
        ("scale.tile -o a.h --prefix 2d", "cannot start a name in C"),
        ("scale.tile --cubin", "'--cubin' goes with"),
        ("scale.tile -DB", "-DNAME=VALUE"),
        ("scale.tile --dump nothing", "cannot dump 'nothing'"),
        ("scale.tile --dump distribute --arch cpu", "'distribute' does not run for cpu"),
        ("scale.tile --dump distribute --check", "does not run for sm_80 with '--check'"),
        ("scale.tile --check -o a.ptx", "makes no code"),
        ("scale.tile --check -MD", "needs an output file"),
    ],
)
def test_a_wrong_command_line_has_status_2(arguments, words):
    assert words in run(*arguments.split(), status=2).stderr
    assert os.listdir() == ["scale.tile"]


def test_the_default_output_is_ptx_for_sm_80(tmp_path):
    run("scale.tile")
    ptx = (tmp_path / "scale.ptx").read_text()
    assert ptx.count(".target sm_80") == 1
    assert re.findall(r"^// tilec (.*)", ptx, re.M) == ["unit 0", "unit 1", "manifest"]
    assert manifest_in(ptx) == run("scale.tile", "--dump", "manifest").stdout


@pytest.mark.parametrize("option", ["--check", "--explain", "--dump=input", "--dump=manifest"])
def test_looking_writes_no_file(option):
    assert ("scale" in run("scale.tile", option, "--verify").stdout) == (option != "--check")
    assert os.listdir() == ["scale.tile"]


def test_the_manifest_describes_the_signature():
    manifest = run("scale.tile", "--dump", "manifest", "-DB=64").stdout
    assert [extent[1:] for extent in records(manifest, "extent")] == [
        ["N%20+%201", "1", "1"],
        ["2%20*%20N", "1", "1"],
        ["N%20*%20N%20/%203", "1", "0"],
    ]
    assert records(manifest, "scalar") == [["alpha", "f32", "2", str(0x3E000000)]]
    assert records(manifest, "require")[0][1:] == ["scale.tile", "5", "N%20>%200"]
    assert records(manifest, "config") == [["0", "B=64"]]


def test_the_hash_follows_the_code(tmp_path):
    def code_hash():
        return records(run("scale.tile", "--dump", "manifest").stdout, "hash")[0][-1]

    before = code_hash()
    (tmp_path / "scale.tile").write_text(SCALE + "// a comment\n")
    assert code_hash() == before
    (tmp_path / "scale.tile").write_text(SCALE.replace("alpha * ", "alpha + "))
    assert code_hash() != before


@pytest.mark.parametrize(
    ("output", "targets"), [("a.ptx", "sm_90"), ("a.ll", "cpu"), ("a.so", "sm_80,cpu,sim:sm_80")]
)
def test_the_same_input_gives_the_same_bytes_on_any_number_of_threads(tmp_path, output, targets):
    def use_one_processor():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    run("scale.tile", "--arch", targets, "-o", output)
    first = (tmp_path / output).read_bytes()
    run("scale.tile", "--arch", targets, "-o", output, preexec_fn=use_one_processor)
    assert (tmp_path / output).read_bytes() == first


def targets_in_library(path):
    version, count, images = (
        ctypes.cast(ctypes.CDLL(path).tilec_module, ctypes.POINTER(kind))[index]
        for kind, index in ((ctypes.c_uint32, 0), (ctypes.c_uint32, 1), (ctypes.c_void_p, 1))
    )
    assert version == 1
    fields = ctypes.cast(images, ctypes.POINTER(ctypes.c_char_p))
    return [records(fields[4 * image].decode(), "target")[0][:2] for image in range(count)]


def test_a_library_holds_any_mix_of_targets(tmp_path):
    run("scale.tile", "-o", "default.so")
    assert targets_in_library(tmp_path / "default.so") == [["cuda", "sm_80"], ["cpu", "x86-64"]]
    run("scale.tile", "--arch=ref,ref:f64,x86-64-v2,sim:sm_90,sm_120,ref", "-o", "mixed.so")
    backends = [target[0] for target in targets_in_library(tmp_path / "mixed.so")]
    assert backends == ["ref", "ref", "cpu", "sim", "cuda"]


@needs_ptxas
@pytest.mark.parametrize("target", ["sm_75", "sm_80", "sm_89", "sm_90a", "sm_120", "sm_121"])
def test_ptxas_accepts_the_whole_file_and_each_unit(tmp_path, target):
    run("scale.tile", "--arch", target)
    header, *units, _ = re.split(
        r"^// tilec .*\n", (tmp_path / "scale.ptx").read_text(), flags=re.M
    )
    (tmp_path / "unit.ptx").write_text(header + units[-1])
    for name in ("scale.ptx", "unit.ptx"):
        subprocess.run([PTXAS, f"-arch={target}", name, "-o", "a.cubin"], check=True)


@needs_ptxas
@pytest.mark.parametrize("source", sorted(KERNELS.glob("*.tile")), ids=lambda path: path.stem)
@pytest.mark.long
def test_every_example_becomes_a_cubin(tmp_path, source):
    run(source, "--arch", "sm_90", "-o", "a.cubin")
    assert b"\ntarget cuda sm_90\n" in (tmp_path / "a.cubin").read_bytes()


@needs_ptxas
@pytest.mark.parametrize("target", ["sm_75", "sm_90", "sm_120"])
def test_every_cast_and_function_has_instructions(tmp_path, target):
    integers, floats = ["i32", "u32", "i64", "u64"], ["f32", "f64"]
    narrow = ["i8", "u16", "f16", "bf16", "f8e4m3", "f8e5m2", "tf32"]
    on_numbers = [f"{name}(A)" for name in integers + floats + narrow]
    on_numbers += ["A / B", "A % B", "mod(A, B)", "min(A, B)", "abs(A)"]
    on_integers = ["cdiv(A, B)", "mulhi(A, B)", "clz(A)", "popcount(A)", "A >> B"]
    names = "floor ceil round trunc sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tanh erf"
    on_floats = [f"{name}(A)" for name in names.split()] + ["pow(A, B)", "atan2(A, B)"]
    terms = [
        text.replace("A", f"x_{name}[0]").replace("B", f"x_{name}[1]")
        for name in integers + floats
        for text in on_numbers + (on_floats if name in floats else on_integers)
    ]
    parameters = "".join(f"x_{name}: {name}[2], " for name in integers + floats)
    body = "".join(f"y[{index}] = {term};\n" for index, term in enumerate(terms))
    (tmp_path / "all.tile").write_text(
        f"kernel exact({parameters} out y: f64[999]) {{ {body} }}\n"
        f"kernel fast({parameters} out y: f64[999]) math fast; {{ {body} }}"
    )
    run("all.tile", "--arch", target, "-o", "all.cubin")


@needs_ptxas
def test_a_cubin_holds_its_manifest(tmp_path):
    run("scale.tile", "-o", "a.cubin")
    manifest = run("scale.tile", "--dump", "manifest").stdout
    assert manifest.encode() + b"\0" in (tmp_path / "a.cubin").read_bytes()


def test_a_cubin_without_ptxas_says_so(tmp_path):
    nowhere = os.environ | {"PATH": str(tmp_path), "CUDA_HOME": str(tmp_path)}
    assert (
        "needs NVIDIA's ptxas" in run("scale.tile", "-o", "a.cubin", status=1, env=nowhere).stderr
    )


def test_a_failure_leaves_outputs_as_they_were(tmp_path):
    (tmp_path / "scale.ptx").write_text("old")
    (tmp_path / "wrong.tile").write_text("kernel k(out y: f32) { y = z; }")
    assert "wrong.tile:1:28: error" in run("wrong.tile", "-o", "scale.ptx", status=1).stderr
    assert "missing.tile" in run("missing.tile", "-o", "scale.ptx", status=1).stderr

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "File too large" in run("scale.tile", status=1, preexec_fn=limit_file_size).stderr
    (tmp_path / "scale.d").mkdir()
    assert "cannot write 'scale.d'" in run("scale.tile", "-MD", status=1).stderr
    assert "cannot write 'no/a.ptx'" in run("scale.tile", "-o", "no/a.ptx", status=1).stderr
    assert (tmp_path / "scale.ptx").read_text() == "old"
    assert sorted(os.listdir()) == ["scale.d", "scale.ptx", "scale.tile", "wrong.tile"]


def test_a_symbolic_link_is_written_through(tmp_path):
    (tmp_path / "real.ptx").write_text("old")
    (tmp_path / "scale.ptx").symlink_to("real.ptx")
    run("scale.tile")
    assert ".entry" in (tmp_path / "real.ptx").read_text()


def test_dependencies_name_imports_as_make_reads_them(tmp_path):
    (tmp_path / "my lib").mkdir()
    (tmp_path / "my lib" / "a#$.tile").write_text("const TWO = 2;")
    (tmp_path / "main.tile").write_text('import "a#$.tile"; kernel k(out y: f32) { y = TWO; }')
    run("main.tile", "-I", "my lib", "-MD", "-o", "out put.ptx")
    rule, phony = (tmp_path / "out put.d").read_text().splitlines()
    assert rule.startswith(r"out\ put.ptx: ")
    assert " main.tile" in rule
    assert r" my\ lib/a\#$$.tile" in rule
    assert phony == r"my\ lib/a\#$$.tile:"


def test_text_from_the_user_stays_text(tmp_path):
    name = "é 100%.tile"
    (tmp_path / name).write_text('kernel k(n: i32) { print("// tilec unit 9 é %s */", n); }')
    run(name, "-o", "a.ptx")
    ptx = (tmp_path / "a.ptx").read_bytes().decode("ascii")
    assert "unit 9" not in ptx
    assert records(manifest_in(ptx), "print") == [
        ["%C3%A9%20100%25.tile", "1", "://%20tilec%20unit%209%20%C3%A9%20%25s%20*/", "i32"]
    ]


def test_one_kernel_is_chosen_with_those_that_it_spawns(tmp_path):
    (tmp_path / "three.tile").write_text("""
      kernel child(out y: f32) { y = 1; }
      kernel other(out y: f32) { y = 2; }
      kernel parent(out y: f32) { spawn child(y); }""")
    manifest = run("three.tile", "--kernel", "parent", "--dump", "manifest").stdout
    kernels = [kernel[:2] for kernel in records(manifest, "kernel")]
    assert kernels == [["child", "imported"], ["parent", "own"], ["child$children", "imported"]]
    assert "no kernel 'none'" in run("three.tile", "--kernel", "none", status=1).stderr


def test_a_file_with_no_kernel_can_only_be_checked(tmp_path):
    (tmp_path / "empty.tile").write_text("const ONE = 1;")
    run("empty.tile", "--check")
    assert "has no kernel" in run("empty.tile", status=1).stderr


def test_a_long_chain_of_expressions_does_not_overflow_the_stack(tmp_path):
    links = "".join(f"let t{link + 1} = t{link} * t{link} + x;\n" for link in range(5000))
    source = f"kernel chain(x: f32, out y: f32) {{ let t0 = x; {links} y = t5000; }}"
    (tmp_path / "chain.tile").write_text(source)
    run("chain.tile", "--arch", "sm_80,ref", "-o", "chain.so")


def test_a_configuration_that_nothing_allows_is_left_out(tmp_path):
    (tmp_path / "some.tile").write_text(SCALE.replace("require N > 0;", "where B > 128;"))
    assert records(run("some.tile", "--dump", "manifest").stdout, "config") == [["0", "B=256"]]
    assert "configuration" in run("some.tile", "-DB=64", status=1).stderr


def test_a_rule_never_names_a_product_that_is_left_out(tmp_path):
    (tmp_path / "product.tile").write_text(
        """kernel k(a: f16[M, K], b: f16[K, N], out c: f16[M, N]) tune BK = {512, 32}; {
          for m in M, n in N @tile(64, 64) {
            c[m, n] = sum(a[m, k] * b[k, n] for k in K @tile(BK));
          }
        }"""
    )
    (tmp_path / "other.tune").write_text(
        "tilert-tuning 1\nrule k\ndevice sm_90 A GPU\nwhen M <= 9 use BK=512\nuse BK=32\nend\n"
    )
    done = run("product.tile", "--tuned", "other.tune", "--dump", "manifest")
    assert records(done.stdout, "config") == [["0", "BK=32"]]
    assert records(done.stdout, "rule") == [["bound", "1", "9"], ["0"]]
    assert "no such configuration" in done.stderr
    assert "dropped: its product" in run("product.tile", "--explain", "--brief").stdout


def test_the_outline_marks_a_split_loop(tmp_path):
    (tmp_path / "sum.tile").write_text(
        "kernel k(x: f32[N], out y: f32) { y = sum(x[i] for i in N @split(4) @tile(256)); }"
    )
    outline = records(run("sum.tile", "--dump", "manifest").stdout, "outline")[0]
    assert outline[2:4] == ["split", "i"]
