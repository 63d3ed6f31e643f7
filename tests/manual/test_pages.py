"""The manual's examples run, and its links lead somewhere. test_files.py checks its Tile blocks."""

import re

import pytest

from tests.manual.reader import RUNNABLE, Reader
from tests.support.build import ROOT
from tests.support.manual import FENCED, PAGES, blocks_of


def sessions():
    for page in PAGES:
        blocks = [block for block in blocks_of(page) if block.mark != "not run"]
        quick = [block for block in blocks if block.mark != "long"]
        if any(block.language in RUNNABLE for block in quick):
            yield pytest.param(quick, id=page.name)
        if quick != blocks:
            yield pytest.param(blocks, id=f"{page.name}-whole", marks=pytest.mark.long)


@pytest.mark.parametrize("blocks", list(sessions()))
def test_a_page_does_what_it_says(blocks, tmp_path, prefix):
    Reader(tmp_path, prefix).follow(blocks)


@pytest.mark.parametrize(
    "text",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one; echo two\none\n```",
        "```console\n$ echo one\n...\nt...\n```",
        "```console\n$ echo one; false\none\n```",
        "```sh\nfalse\ntrue\n```",
        "```python\nx = 1\n```\n```python\nassert x == 2\n```",
        "```c\nint main(void) { return 1; }\n```\n```sh\ncc app.c\n./a.out\n```",
    ],
)
def test_a_page_that_is_wrong_fails(text, tmp_path, prefix):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        Reader(tmp_path, prefix).follow(blocks_of(tmp_path / "page.md"))


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert not set(PAGES[1:]) - {target for target, _ in links(ROOT / "README.md")}
