"""The man pages and the shells' completion agree with what the commands accept."""

import re
import shutil

import pytest

from tests.support.build import ROOT

OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]*|-MD|-[a-zA-Z])(?=NAME|\b)")


def man(installed, page):
    if not shutil.which("lowdown"):
        pytest.skip("there is no lowdown, and so no man page")
    done = installed.attempt("man", "--warnings", "-M", installed.prefix / "share/man", page)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def options_in_help(installed, command):
    lines = installed.run(command, "--help").splitlines()
    heads = [line.strip().split("  ")[0] for line in lines if line.startswith("  -")]
    return set(OPTION.findall(" ".join(heads)))


@pytest.mark.parametrize("command", ["tilec", "tilerun"])
def test_the_man_page_defines_just_the_options_that_help_lists(installed, command):
    section = re.search(r"^OPTIONS\n(.*?)^\S", man(installed, command), re.M | re.S)[1]
    defined = set(OPTION.findall(" ".join(re.findall(r"^ {7}(-.*)", section, re.M))))
    listed = options_in_help(installed, command)
    assert len(listed) > 10 and defined - {"--help", "--version"} == listed - {
        "--help",
        "--version",
    }


@pytest.mark.parametrize(
    ("page", "source"),
    [("tilec", "tilec"), ("tilerun", "tilerun"), ("tilert", "runtime"), ("tile", "language")],
)
def test_a_man_page_loses_no_code_of_its_source(installed, page, source):
    shown = re.sub(r"\s", "", man(installed, page))
    text = (ROOT / "docs" / f"{source}.md").read_text().replace("\\|", "|")
    text = re.sub(r"^\|.*\n\|-.*", "", text, flags=re.M)  # headings of tables
    blocks = re.compile(r"^```\w*\n(.*?)^```", re.M | re.S)
    pieces = blocks.findall(text) + re.findall(r"`([^`]+)`", blocks.sub("", text))
    assert len(pieces) > 50
    assert not [piece for piece in pieces if re.sub(r"\s", "", piece) not in shown]


def complete_in_bash(installed, line):
    script = """source "$1"; COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDBREAKS=' =:'
                $(complete -p "${2%% *}" | cut -d' ' -f3); printf '%s\\n' "${COMPREPLY[@]}" """
    file = installed.prefix / "share/bash-completion/completions" / line.split()[0]
    return installed.run("bash", "-c", script, "bash", file, line).split()


def complete_in_fish(installed, line):
    file = installed.prefix / f"share/fish/vendor_completions.d/{line.split()[0]}.fish"
    printed = installed.run("fish", "-N", "-c", "source $argv[1]; complete -C $argv[2]", file, line)
    return [row.split("\t")[0] for row in printed.splitlines()]


def complete_in_zsh(installed, line):
    """zsh completes only on a terminal, so this stands in for what takes the candidates."""
    script = """fpath=($1); autoload _tilec; compadd() { shift; print -l -- $@ }
                words=("${(@s: :)2}"); CURRENT=$#words; _tilec"""
    folder = installed.prefix / "share/zsh/site-functions"
    return installed.run("zsh", "-fc", script, "zsh", folder, line).split()


@pytest.fixture(params=[complete_in_bash, complete_in_fish, complete_in_zsh])
def complete(request, installed):
    if not shutil.which(shell := request.param.__name__.rpartition("_")[2]):
        pytest.skip(f"there is no {shell}")
    return lambda line: request.param(installed, line)


def test_completion_offers_every_option(installed, complete):
    for command, line in (("tilec", "tilec -"), ("tilerun", "tilerun run a.tile -")):
        assert set(complete(line)) == options_in_help(installed, command) | {"--help"}


def test_completion_offers_commands_and_values(installed, complete):
    (installed.folder / "two.tile").write_text("kernel first() {}\nkernel second() {}\n")
    assert complete("tilerun ch") == ["check"]
    assert {"run", "bench", "devices"} <= set(complete("tilerun "))
    assert complete("tilec a.tile --arch sm_80,gfx11") == ["sm_80,gfx1100"]
    assert complete("tilec a.tile --dump mani") == ["manifest"]
    assert complete("tilerun run a.tile --device cp") == ["cpu"]
    assert complete("tilerun pro") == ["profile"]
    assert complete("tilerun profile a.tile --backup h") == ["host"]
    assert complete("tilerun run two.tile --kernel ") == ["first", "second"]
    (simulator,) = complete("tilerun run a.tile --device sim:sm_7")
    assert simulator in ("sim:sm_75", "sm_75")  # bash replaces only what follows the colon
