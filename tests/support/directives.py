"""Reads the expectations that a Tile file carries in its comments. docs/testing.md lists them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.build import ROOT, scratch_file
from tests.support.manual import PAGES, blocks_of

DIRECTIVE = re.compile(r"// (run|output|error|warning|check)(?:\(([\w-]+)\))?: ?(.*)")
WORD = re.compile(r"\S*?\[[^=]*\](?!\S)|\S+")  # a tensor's brackets may hold spaces


@dataclass
class Run:
    text: str
    arguments: list[str]  # for tilerun
    definitions: tuple[str, ...]  # for tilec
    expected: list[str]
    fault: str | None
    output: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnostic:
    line: int
    kind: str
    text: str


@dataclass
class Directives:
    runs: list[Run] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    checks: list[tuple[str | None, str]] = field(default_factory=list)  # a pass, and words

    @property
    def is_refused(self) -> bool:
        return any(diagnostic.kind == "error" for diagnostic in self.diagnostics)


def parse_run(text: str) -> Run:
    given, _, outcome = (part.strip() for part in text.partition("->"))
    words = WORD.findall(given)
    definitions = tuple(word for word in words if word.startswith("-D"))
    arguments = [word for word in words if word not in definitions]
    if outcome.startswith("fault:"):
        return Run(text, arguments, definitions, [], outcome.removeprefix("fault:").strip())
    return Run(text, arguments, definitions, WORD.findall(outcome), None)


def parse_directives(source: Path) -> Directives:
    found = Directives()
    for number, line in enumerate(source.read_text(errors="replace").split("\n"), 1):
        # A line may carry several.
        for comment in re.split(r"(?=// (?:error|warning):)", line):
            if not (match := DIRECTIVE.search(comment)):
                continue
            kind, stage, text = match[1], match[2], match[3].rstrip()
            if kind == "run":
                found.runs.append(parse_run(text))
            elif kind == "output":
                assert found.runs, f"line {number}: 'output:' must follow a 'run:'"
                found.runs[-1].output.append(text)
            elif kind == "check":
                found.checks.append((stage, text))
            else:
                found.diagnostics.append(Diagnostic(number, kind, text))
    return found


def language_tests() -> dict[str, Path]:
    """Each file of tests/language, and each ```tile block of the manual, by name."""
    folder = ROOT / "tests" / "language"
    tests = {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*.tile"))}
    for page in PAGES:
        for block in blocks_of(page):
            if block.language == "tile":
                name = f"{page.stem}_{block.line}.tile"
                tests[f"{page.name}:{block.line}"] = scratch_file(name, block.text)
    return tests


def long_tests() -> dict[str, Path]:
    return {path.name: path for path in sorted(ROOT.glob("tests/long/*.tile"))}
