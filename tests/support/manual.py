"""Reads the manual's pages and their fenced blocks. docs/testing.md says which of those run."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.build import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^(?:<!-- (long|not run)\b.*-->\n)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    line: int
    mark: str | None
    language: str
    text: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(text.count("\n", 0, found.start(2)) + 1, found[1], found[2], found[3])
        for found in FENCED.finditer(text)
    ]
