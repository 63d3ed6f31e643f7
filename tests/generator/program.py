"""A whole generated program: its source, and the sizes of the launches that try it."""

import math
import os
import re
from dataclasses import dataclass

from tests.generator import folds, maps, products
from tests.generator.choices import Choices, Tree
from tests.generator.model import MOST_ITERATIONS, SIZES, Draft, Parameter, Scope
from tests.generator.statements import braced, sequence

LENGTHS = (1, 0, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 32, 33, 48, 64, 65, 100, 128, 129, 260, 1031)

# The odds of each pattern, and of none.
PATTERNS = [
    (3, maps.stencil),
    (1.5, maps.margins),
    (3, maps.records),
    (2, maps.transposition),
    (2, maps.broadcast),
    (3, maps.chain),
    (1, maps.siblings),
    (5, folds.row_passes),
    (5, folds.scans),
    (2, folds.inner_totals),
    (2, folds.histogram),
    (2, folds.columns),
    (2, folds.pipelined),
    (2.5, products.products),
    (1.5, products.block_products),
    (1, products.reduced_products),
    (1, products.convolution),
]
PATTERNLESS = 30
SPAWN_ODDS = 0.04


@dataclass(frozen=True)
class Launch:
    sizes: dict[str, int]
    seed: int  # for the tensors' contents, alignments and strides


@dataclass(frozen=True)
class Program:
    name: str
    source: str
    parameters: list[Parameter]
    launches: list[Launch]
    tree: Tree


def length(extent: str, sizes: dict[str, int]) -> int:
    """The value of an extent such as `N`, `3`, `N + 2` or `2 * N`."""
    products = (product.split(" * ") for product in extent.split(" + "))
    return sum(math.prod(sizes[f] if f in sizes else int(f) for f in p) for p in products)


def pick_launch(draft: Draft) -> Launch:
    sizes = {size: draft.choices.pick(draft.lengths.get(size, LENGTHS)) for size in SIZES}
    for nest in sorted(draft.nests):
        while math.prod(length(extent, sizes) for extent in nest) > MOST_ITERATIONS:
            longest = max(re.findall("[A-Z]", " ".join(nest)), key=lambda size: sizes[size])
            sizes[longest] = sizes[longest] * 2 // 3
    return Launch(sizes, draft.choices.pick(range(64)))


def statements(draft: Draft, scope: Scope) -> list[str]:
    """Any at all, or else a pattern and perhaps some after it."""
    odds = [(PATTERNLESS, None), *PATTERNS]
    if only := os.environ.get("TILE_PATTERNS"):
        odds = [(w * bool(p and p.__name__ in only.split(",")), p) for w, p in odds]
    pattern = draft.choices.weighted(odds)
    if not pattern:
        return sequence(draft, scope).lines
    with draft.choices.part(pattern.__name__):
        code = pattern(draft, scope)
    follows = pattern.__module__ != products.__name__ and draft.choices.chance(0.1)
    return code.lines + (sequence(draft, code.scope).lines if follows else [])


def as_child(draft: Draft, clauses: str, body: list[str]) -> list[str]:
    """One child does the work, among enough that they run together."""
    declared = [str(parameter) for parameter in draft.parameters]
    passed = [parameter.name for parameter in draft.parameters]
    child = f"kernel {draft.name}_child({', '.join([*declared, 'child: i64'])}){clauses}"
    spawn = f"spawn {draft.name}_child({', '.join([*passed, 'child'])});"
    return [
        *braced(child, braced("if child == 5", body)),
        *braced(f"kernel {draft.name}({', '.join(declared)})", braced("for child in 33", [spawn])),
    ]


def generate(name: str, source: int | Tree) -> Program:
    draft = Draft(name, Choices(source))
    annotated = not draft.choices.chance(0.15)
    if draft.choices.chance(0.1):
        draft.strided_odds = 0.7
    body = statements(draft, Scope(annotated=annotated))
    # A size must follow from a shape.
    extents = {extent for parameter in draft.parameters for extent in parameter.extents or ()}
    for size in SIZES:
        mentioned = re.search(rf"\b{size}\b", " ".join([*body, *extents]))
        if mentioned and size not in extents:
            draft.parameters.append(Parameter(f"shape_{size}", "u8", (size,)))
    if annotated and (warps := draft.choices.pick(draft.warps)):
        draft.clauses.append(f"const warps = {warps};")
    if annotated and draft.choices.chance(draft.cluster_odds):
        draft.clauses.append(f"const cluster = {draft.choices.pick((2, 4, 8, 3))};")
    clauses = "".join(f" {clause}" for clause in draft.clauses)
    launches = [pick_launch(draft) for _ in draft.choices.parts("launch", (0, 1))]
    if draft.choices.chance(float(os.environ.get("TILE_SPAWN_ODDS", SPAWN_ODDS))):
        kernels = as_child(draft, clauses, body)
    else:
        kernels = braced(f"kernel {name}({', '.join(map(str, draft.parameters))}){clauses}", body)
    text = "\n".join([*draft.functions, *kernels, ""])
    return Program(name, text, draft.parameters, launches, draft.choices.tree)
