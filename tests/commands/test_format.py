"""`tilec --format`, and the editors' syntax files."""

import json
import re

import pytest

from tests.support.build import KERNELS, ROOT, TILEC, run, tilec

LIBRARY = sorted(ROOT.glob("lang/library/std/*.tile"))
EDITORS = ROOT / "lang" / "editors"

UNTIDY = """/* head */ import "std/sort.tile" ; const A=[1,2,];


kernel k( x:strided optional f32[N,] , // why
out y:f32[N]) tune(B,C)={(1,2), // first
(3,4)};{


  // alone
  for i in 0..N step 2@tile(B){y[i]+=- -x[i]/* inline */*2;

if i>1{break;}else if true{}
else{ // last
}}}"""

TIDY = """/* head */
import "std/sort.tile";
const A = [1, 2];

kernel k(x: optional strided f32[N],  // why
         out y: f32[N])
  tune (B, C) = {
    (1, 2),  // first
    (3, 4)
  };
{
  // alone
  for i in 0..N step 2 @tile(B) {
    y[i] += - -x[i] * /* inline */ 2;

    if i > 1 {
      break;
    } else if true {} else {  // last
    }
  }
}
"""


def test_untidy_source_takes_the_standard_format(tmp_path):
    source = tmp_path / "untidy.tile"
    source.write_text(UNTIDY)
    assert tilec(source, "--format") == TIDY
    assert source.read_text() == UNTIDY


@pytest.mark.parametrize("source", sorted(KERNELS.glob("*.tile")), ids=lambda path: path.stem)
def test_formatting_keeps_comments_and_meaning_and_is_idempotent(source, tmp_path):
    formatted = tmp_path / source.name
    formatted.write_text(text := tilec(source, "--format"))
    assert tilec(formatted, "--format") == text
    assert re.findall("//.*", text) == re.findall("//.*", source.read_text())
    dump = ("--check", "--dump", "input")
    assert tilec(formatted, *dump) == tilec(source, *dump)


@pytest.mark.parametrize("source", LIBRARY, ids=lambda path: path.stem)
def test_the_library_is_in_the_standard_format(source):
    assert tilec(source, "--format") == source.read_text()


def test_a_syntax_error_prints_no_program(tmp_path):
    source = tmp_path / "broken.tile"
    source.write_text("kernel k() { let }")
    result = run(TILEC, source, "--format")
    assert (result.returncode, result.stdout) == (1, "")
    assert run(TILEC, source, "--format", "-o", tmp_path / "out.ptx").returncode == 2


@pytest.mark.parametrize("name", ["vim/syntax/tile.vim", "textmate/tile.tmLanguage.json"])
def test_editors_know_every_word(name):
    tables = {
        "lexer.l": r'(?:^|\|)"([a-z]+)"',
        "type.h": r'X\(TYPE_(?!VOID)\w+, +"(\w+)"',
        "operators.h": r'X\(OPERATOR_\w+, +"(\w+)"',
        "term.h": r'X\(REDUCER_\w+, "(\w+)"',
        "check/calls.c": r'\{"(\w+)", (?:check|refuse)_',
    }
    known = set(re.findall(r"\w+", (EDITORS / name).read_text()))
    for path, pattern in tables.items():
        words = set(re.findall(pattern, (ROOT / "lang" / path).read_text(), re.M))
        assert words and words <= known


def test_the_textmate_grammar_tells_a_range_from_a_float():
    grammar = json.loads((EDITORS / "textmate" / "tile.tmLanguage.json").read_text())
    number = re.compile(grammar["patterns"][-1]["match"])
    assert [found[0] for found in number.finditer("1..5 .5 f32 0xff")] == ["1", "5", ".5", "0xff"]
