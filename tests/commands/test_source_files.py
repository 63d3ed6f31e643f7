"""Source as editors save it, imports, `-D`, and programs past the front end's limits."""

import re
import resource

import pytest

from tests.support.build import TILEC, run, tilec

KERNEL = """// café
kernel twice(x: i32[N], out y: i32[N]) {
  for i in N { /* naïve */
    y[i] = 2 * x[i];
    print("déjà", i);
  }
}
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(*arguments):
    result = run(TILEC, *arguments, "--check")
    assert result.returncode == 1, result.stderr
    return result.stderr


def configurations(*arguments):
    return re.findall(
        r"^kernel \w+ ?(.*) \{", tilec(*arguments, "--check", "--dump", "input"), re.M
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + KERNEL,
        KERNEL.replace("\n", "\r\n"),
        KERNEL.replace("\n", "\r"),
        KERNEL.replace("  ", "\t"),
        KERNEL.rstrip(),
    ],
)
def test_however_it_is_saved_it_compiles_to_the_same(text, tmp_path):
    source, output = tmp_path / "mes noyaux é" / "twice.tile", tmp_path / "twice.ptx"
    tilec(write(source, KERNEL), "-o", output)
    plain = output.read_bytes()
    tilec(write(source, text), "-o", output)
    assert output.read_bytes() == plain


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (KERNEL.encode("utf-16"), "is in UTF-16"),
        (KERNEL.encode("utf-16-le"), "is in UTF-16"),
        (KERNEL.encode("utf-16-be"), "is in UTF-16"),
        (KERNEL.encode("latin-1"), ":1:7: error: this is not valid UTF-8"),
        (b"// \xed\xa0\x80", "not valid UTF-8"),
        (b"\x7fELF\0\0\0\0", "zero bytes"),
        (KERNEL.replace("2 * x", "2\u00a0* x"), ":4:13: error: unexpected no-break space"),
    ],
)
def test_another_encoding_is_named(content, words, tmp_path):
    assert words in refusal(write(tmp_path / "bad.tile", content))


def test_the_caret_stands_under_the_fault(tmp_path):
    source = write(tmp_path / "a.tile", '\r\nkernel k() {\r\n\tprint("é", oops);\r\n}')
    assert refusal(source).splitlines() == [
        f"{source}:3:13: error: unknown name 'oops'",
        '    3 | \tprint("é", oops);',
        "      | \t           ^~~~",
    ]


def test_messages_are_capped_and_never_repeated(tmp_path):
    body = "".join(f"  print(name{i});\n" for i in range(500))
    assert refusal(write(tmp_path / "a.tile", f"kernel k() {{\n{body}}}")).count("error:") == 50
    source = write(tmp_path / "b.tile", "kernel k() tune B = 1..9; { for i in 0 {} }")
    assert run(TILEC, source, "--check", "--arch", "sm_80").stderr.count("warning:") == 1


def test_an_import_is_found_beside_its_importer_first_and_loads_once(tmp_path):
    write(
        tmp_path / "main" / "near.tile",
        'import "./a.tile"; import "../main/near.tile"; const NEAR = 1;',
    )
    write(tmp_path / "other" / "near.tile", "const NEAR = 5;")
    write(tmp_path / "other" / "far.tile", "const FAR = 2;")
    text = 'import "near.tile"; import "far.tile"; kernel k() tune B = {NEAR, FAR}; {}'
    source = write(tmp_path / "main" / "a.tile", text)
    assert configurations(source, "-I", tmp_path / "other") == ["B=1", "B=2"]
    assert "cannot find 'far.tile'" in refusal(source)


def test_configurations_go_by_case_then_tune_then_pick(tmp_path):
    clauses = "pick P = {2, 1} fits N; tune T = {4, 3}; case c = {true, false};"
    text = f"kernel k(x: f32[N], c: bool) {clauses} {{}}"
    found = configurations(write(tmp_path / "a.tile", text))
    assert found == [
        f"c={c} P={p} T={t}" for c in ("true", "false") for t in (4, 3) for p in (1, 2)
    ]


def test_a_pin_keeps_the_rows_that_list_it_or_overrides_all(tmp_path):
    source = write(tmp_path / "a.tile", "kernel k() tune (A, BLOCK) = {(1, 2), (3, 2), (3, 4)}; {}")
    assert configurations(source, "-DA=3") == ["A=3 BLOCK=2", "A=3 BLOCK=4"]
    assert configurations(source, "-DA=-5", "-Dwarps=2") == ["A=-5 BLOCK=2", "A=-5 BLOCK=4"]
    assert "did you mean 'BLOCK'?" in refusal(source, "-DBLOK=2")
    assert "this -D value is bool" in refusal(source, "-DA=true")
    assert "expected NAME=VALUE" in refusal(source, "-DA=1; const B = 2")
    assert "from 1 to 32" in refusal(source, "-Dwarps=0")


def kernel(body, clauses=""):
    return f"kernel k(x: i64, out y: i64) {clauses} {{ {body} }}"


def chain(count, call):
    functions = "".join(
        f"fn f{i}(x: i64) -> i64 {{ return {call.format(i + 1)}; }}\n" for i in range(count)
    )
    return functions + f"fn f{count}(x: i64) -> i64 {{ return x; }}" + kernel("y = f0(x);")


def tunes(count):
    return "".join(f"tune T{i} = {{1, 2}};" for i in range(count))


TOO_LARGE = {
    "size": (lambda: " " * (5 << 20), "limit of 4 MiB"),
    "tokens": (lambda: kernel("y=1;" * 1_000_000), "at most 1000000 tokens"),
    "kernels": (lambda: "".join(f"kernel k{i}() {{}}" for i in range(20_000)), "operations in all"),
    "name": (lambda: kernel("y = " + "a" * 3_000_000 + ";"), "at most 255 characters"),
    "parentheses": (lambda: kernel("y = " + "(" * 1_000_000), "nested more than 1000"),
    "blocks": (lambda: kernel("{" * 2000 + "}" * 2000), "nested more than 1000"),
    "operators": (lambda: kernel("y = x" + " + x" * 500_000 + ";"), "nested more than 1000"),
    "loops": (lambda: kernel("for i in 2 {" * 33 + "}" * 33), "at most 32 deep"),
    "iterators": (lambda: kernel("for " + "i in 2," * 100_000 + "{}"), "at most 32 deep"),
    "calls": (lambda: chain(20_000, "f{0}(x)"), "levels deep"),
    "inlining": (lambda: chain(60, "f{0}(x) + f{0}(x + 1)"), "more than 250000 operations"),
    "constants": (
        lambda: "".join(f"const C{i} = C{i + 1};\n" for i in range(50_000)),
        "wait on later ones",
    ),
    "values": (lambda: kernel("", "tune T = 0..1 << 60;"), "more than 1024 values"),
    "configurations": (lambda: kernel("", tunes(40)), "more than 1024 configurations"),
    "combinations": (lambda: kernel("", tunes(18) + "where false;"), "configurations"),
    "all configurations": (lambda: kernel("y = x + y;" * 5000, tunes(10)), "operations in all"),
    "table": (lambda: "const T = [" + "1," * 200_000 + "];", "at most 131072 elements"),
}


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_program_past_a_limit_is_refused_quickly(name, tmp_path):
    make, words = TOO_LARGE[name]
    source = write(tmp_path / "large.tile", make())
    before = processor_seconds()
    assert words in refusal(source)
    assert (
        processor_seconds() - before < 20
    )  # room for a sanitizer build; a release one takes under 2
