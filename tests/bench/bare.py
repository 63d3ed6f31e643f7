"""Takes from a source all that says how to run it fast, and leaves what it computes."""

import re

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# @associative and @commutative stay: they make a function a reduction.
ANNOTATION = re.compile(r"\s*@(?!associative|commutative)\w+")
KERNEL = re.compile(r"\bkernel\s+\w+\s*")
CLAUSE = re.compile(r"\s*(\w+)([^;]*);")
TUNING_CLAUSES = ("tune", "pick", "where", "key")


def after_parentheses(text: str, at: int) -> int:
    """Where the parentheses that open at `at` end; `at` itself if none open there."""
    depth = 0
    while depth or text.startswith("(", at):
        depth += {"(": 1, ")": -1}.get(text[at], 0)
        at += 1
        if not depth:
            break
    return at


def without_annotations(text: str) -> str:
    while found := ANNOTATION.search(text):
        text = text[: found.start()] + text[after_parentheses(text, found.end()) :]
    return text


def without_tuning(kernel: str) -> str:
    """A `const` clause stays only if something that stays names it."""
    opening = KERNEL.match(kernel)
    assert opening
    at = after_parentheses(kernel, opening.end())
    signature, clauses = kernel[:at], []
    while clause := CLAUSE.match(kernel, at):
        clauses.append(clause)
        at = clause.end()
    rest = kernel[at:]
    for clause in reversed(clauses):
        declared = re.findall(r"\w+", clause[2].partition("=")[0])
        used = [name for name in declared if re.search(rf"\b{name}\b", signature + rest)]
        if used and clause[1] in ("tune", "pick"):
            raise ValueError(f"the kernel's own statements use the tuned '{used[0]}'")
        if clause[1] not in TUNING_CLAUSES and (used or clause[1] != "const"):
            rest = clause[0] + rest
    return signature + rest


def bare_source(source: str) -> str:
    text = without_annotations(COMMENT.sub("", source))
    before, *kernels = re.split(f"(?={KERNEL.pattern})", text)
    return before + "".join(map(without_tuning, kernels))
