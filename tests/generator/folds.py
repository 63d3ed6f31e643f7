"""Patterns that reduce, scan or scatter, each of which the compiler treats in its own way."""

from dataclasses import replace

from tests.generator.expressions import Header, combined, condition, converted, leaf, tamed
from tests.generator.model import (
    ELEMENTS,
    LARGEST_TERM,
    MOST_ITERATIONS,
    TILES,
    Draft,
    Scope,
    Value,
)
from tests.generator.pieces import element_at, folded, nest, new_input, streamed, tiled
from tests.generator.statements import (
    COMPOSE,
    Code,
    accumulation,
    braced,
    closed,
    observed,
    stored,
)

LARGEST_SUM = LARGEST_TERM * MOST_ITERATIONS
LATEST = """(a: i32, b: i32) -> i32 @associative(0) {
  return b != 0 ? b : a;
}"""

# Its second part takes in the first.
CROSSING = """(f: (i32, i32), g: (i32, i32)) -> (i32, i32) @associative((1, 0)) {
  let (a, b) = f;
  let (c, d) = g;
  return (a * c, a * d + b);
}"""


def rows_of(draft: Draft, scope: Scope) -> Header:
    draft.lengths["M"] = (3, 1, 2, 8, 13)
    height = draft.choices.pick((None, 1, 2, 4, 8))
    return nest(draft, scope, ["M"], f"@tile({height})" if height else "")


def within(rows: Header | None, code: Code, scope: Scope) -> Code:
    return closed(scope, rows, code) if rows else code


def row_header(draft: Draft, scope: Scope) -> Header:
    """A tile that a row fits, by a `pick`, a `require`, its constant length, or luck."""
    choices = draft.choices
    size = choices.pick((256, 64, 128, 512, 1024, 2048, 96))
    fit = choices.pick(("pick", "pick", "require", "constant", "luck"))
    lengths = [size, size - 1, size - 8, size // 2 + 3, size // 4, 1]
    if fit in ("pick", "luck"):
        lengths += [size + 1, 2 * size + 8]
    draft.lengths["N"] = tuple(lengths)
    if fit == "require":
        draft.clauses.append(f"require N <= {size};")
    if fit == "pick" and scope.annotated:
        draft.clauses.append(f"pick BN = {{{size // 4}, {size}}} fits N;")
    draft.cluster_odds = 0.5
    extent = str(choices.pick(lengths)) if fit == "constant" else "N"
    return nest(draft, scope, [extent], f"@tile({'BN' if fit == 'pick' else size})")


def column_update(draft: Draft, scope: Scope, value: Value) -> str:
    """Adds a float to an element that every row shares."""
    wide, column = draft.choices.pick(("f32", "f32", "f32", "f64")), scope.iterators[-1]
    target = element_at(draft.tensor("inout", wide, [column.extent]), wide, [column.name])
    return f"{target} += {tamed(converted(value, wide), LARGEST_TERM)};"


def row_bins(draft: Draft, row: Header, x: Value) -> tuple[list[str], Value]:
    """A pass that scatters or stores into a few elements for each row, and one of them after it."""
    (m, n), count = row.inner.indices, draft.choices.pick((4, 1, 7, 100))
    name = draft.tensor("inout", "i32", [row.inner.extents[0], str(count)])
    own = f"{name}[{m}, {n} % {count}]"
    body = [f"{own} += {converted(x, 'i32')};"]
    if draft.choices.chance(0.3):
        last = f"{n} >= {row.inner.extents[1]} - {count}"
        body = braced(f"if {last}", [f"{own} = {converted(x, 'i32')};"])
    return braced(f"for {row}", body), converted(tamed(Value(own, "i32"), LARGEST_TERM), x.type)


def row_passes(draft: Draft, scope: Scope) -> Code:
    """Reductions over one row, each using the one before, and then a store: as softmax has."""
    choices, rows = draft.choices, rows_of(draft, scope)
    row, lines, found = row_header(draft, rows.inner), [], list[Value]()
    element, in_place = choices.pick(ELEMENTS), choices.chance(0.15)
    source = draft.tensor("inout" * in_place, element, row.inner.extents)
    x = own = element_at(source, element, row.inner.indices)
    if choices.chance(0.25):
        x, array = combined(draft, x, leaf(draft, row.inner, x.type)), draft.fresh("a")
        lines.append(f"let {array}[{row}] = {x};")
        x = replace(x, text=f"{array}[{row.iterators[0].name}]")
    for number in choices.parts("pass", (1, 4, 1)):
        name = choices.pick((("max", "sum", "min", "argmax"), ("sum", "sum", "max"))[number > 0])
        operand = tamed(folded(draft, [x, *found[-1:]]), LARGEST_TERM)
        total = Value(draft.fresh("t"), "i64" if name == "argmax" else x.type, LARGEST_SUM)
        lines.append(f"let {total} = {name}({operand} for {row});")
        found.append(converted(total, x.type))
    if choices.chance(0.3):
        found.append(new_input(draft, element, row.iterators))
    if choices.chance(0.2):
        scatter, scattered = row_bins(draft, row, x)
        lines += scatter
        found.append(scattered)
    result = folded(draft, [x, *found])
    body = Code([f"{own} = {result};"], row.inner) if in_place else stored(draft, row.inner, result)
    if not in_place and choices.chance(0.25):
        body.lines.append(column_update(draft, row.inner, result))
    last = closed(rows.inner, row, body)
    return closed(scope, rows, Code(lines + last.lines, last.scope))


def through_tuple(draft: Draft, scope: Scope, name: str, x: Value) -> list[str]:
    """Adds what an operator on tuples makes of an input, of a store, or of the total itself."""
    pair, first, second = (draft.fresh(stem) for stem in "ptt")
    own = element_at(draft.tensor("inout", "i32", scope.extents), "i32", scope.indices)
    feedback = [name] * 3 * (not scope.annotated)  # a dependence, which forbids a tile
    start = draft.choices.pick([own.text, leaf(draft, scope, "i32").text, *feedback])
    operand = f"({converted(x, 'i32')} | 1, {leaf(draft, scope, 'i32')})"
    return [
        *[f"{own} = {converted(x, 'i32')};"] * draft.choices.chance(0.5),
        f"var {pair} = ({start}, i32(1));",
        f"{pair} = {draft.function('crossing', CROSSING)}({pair}, {operand});",
        f"let ({first}, {second}) = {pair};",
        f"{name} += {draft.choices.pick((second, second, first))};",
    ]


def scanned(draft: Draft, outer: Scope, scope: Scope) -> tuple[str, list[str], Value]:
    """A variable's declaration, the statements that update and read it, and its final value."""
    choices, name = draft.choices, draft.fresh("v")
    odds = {"sum": 4, "operator": 2, "max": 2, "latest": 1.5, "compose": 1.5, "tuple": 2}
    odds["compact"] = 3 * (len(scope.iterators) == len(outer.iterators) + 1)
    kind = choices.weighted([(n, kind) for kind, n in odds.items()])
    x = tamed(streamed(draft, scope), LARGEST_TERM)
    if kind == "compact":
        kept = draft.tensor("out", x.type, scope.extents)
        keep = [f"{kept}[{', '.join([*outer.indices, name])}] = {x};", f"{name} += 1;"]
        test = choices.pick((f"{x} > 0", f"{x} > 7", condition(draft, scope, 0)))
        return f"var {name} = 0;", braced(f"if {test}", keep), Value(name, "i64", MOST_ITERATIONS)
    if kind == "tuple":
        seen = Value(name, "i32")
        lines = through_tuple(draft, scope, name, x) + stored(draft, scope, seen).lines
        return f"var {name} = i32(1);", lines, seen
    start, seen = f"{x.type}({choices.pick((0, 3))})", Value(name, x.type)
    if kind == "sum":
        update = f"{name} += {x};"
    elif kind == "max":  # of so many values that the largest so far is often far back
        spread = f"{x.type}({scope.indices[-1]} * 7919 % 10007)"
        update = f"{name} = max({name}, {x} + {spread});"
    elif kind == "operator":
        update = accumulation(draft, scope, name, x.type)[0]
    elif kind == "latest":
        start, seen = "i32(5)", Value(name, "i32")
        latest = draft.function("latest", LATEST)
        rarely = f"{x} > 6 && {scope.indices[-1]} % {choices.pick((1, 5, 31))} == 0"
        update = f"{name} = {latest}({name}, {rarely} ? {leaf(draft, scope, 'i32')} : 0);"
    else:
        operand = f"({converted(x, 'i32')} | 1, {leaf(draft, scope, 'i32')})"
        update = f"{name} = {draft.function('compose', COMPOSE)}({name}, {operand});"
        mix = draft.function("mix", "(f: (i32, i32)) -> i32 { let (a, b) = f; return a ^ b; }")
        start, seen = "(i32(1), i32(2))", Value(f"{mix}({name})", "i32")
    lines = [update, *stored(draft, scope, seen).lines]
    return f"var {name} = {start};", lines[::-1] if choices.chance(0.3) else lines, seen


def scans(draft: Draft, scope: Scope) -> Code:
    """One or two in a loop, over a tensor or each row. Small tiles make for many of them."""
    choices = draft.choices
    rows = rows_of(draft, scope) if choices.chance(0.3) else None
    outer, size = rows.inner if rows else scope, choices.pick((4, 2, 8, 3, 32, 64, 128, 256, 1024))
    counts = [count for count in (34, 1, 2, 32, 33, 70, 1025, 1100) if count * size <= 9000]
    draft.lengths["N"] = tuple(count * size - short for count in counts for short in (0, 1))
    form = choices.weighted([(8, "{}"), (1, "reverse({})"), (1, "1..{}")])
    head = nest(draft, outer, ["N"], f"@tile({size})", form)
    parts = [scanned(draft, outer, head.inner) for _ in choices.parts("scan", (3, 1))]
    lines = [declaration for declaration, _, _ in parts]
    lines += braced(f"for {head}", [line for _, body, _ in parts for line in body])
    totals = [total for _, _, total in parts if choices.chance(0.5)]
    return within(rows, observed(draft, Code(lines, outer), *totals), scope)


def inner_total(draft: Draft, scope: Scope) -> str:
    """Adds to an element that only the outermost iterator chooses."""
    x, outer = streamed(draft, scope), scope.iterators[0]
    name = draft.tensor("inout", x.type, [outer.extent])
    return f"{name}[{outer.name}] += {tamed(x, LARGEST_TERM)};"


def inner_totals(draft: Draft, scope: Scope) -> Code:
    """Two loops, of which the inner has a total, around a scan or the sums of columns."""
    choices, fuse = draft.choices, f"@fuse @tile({draft.choices.pick(TILES)})"
    draft.lengths |= {"M": (20, 1, 5, 70), "K": (10, 1, 33, 70), "N": (5, 1, 64, 131)}
    if choices.chance(0.5):
        head = nest(draft, scope, ["M", "K"], choices.pick((fuse, "")))
        declaration, body, _ = scanned(draft, scope, head.inner)
        lines = [declaration]
    else:
        head = nest(draft, scope, ["M", "K"])
        row = nest(draft, head.inner, ["N"])
        update = column_update(draft, row.inner, streamed(draft, row.inner))
        lines, body = [], braced(f"for {row}", [update])
    total = [inner_total(draft, head.inner)]
    body = total + body if choices.chance(0.5) else body + total
    return Code(lines + braced(f"for {head}", body), scope)


def histogram(draft: Draft, scope: Scope) -> Code:
    """Scatters into a small tensor, under `@split`."""
    choices = draft.choices
    draft.lengths |= {"N": (1031, 100, 2048, 5000, 1, 0), "K": (7, 1, 40, 300)}
    head = nest(draft, scope, ["N"], f"@split({choices.pick((4, 2, 7, 16))}) {tiled(draft)}")
    bins = choices.pick((["16"], ["256"], ["5"], ["1000"], ["K"], ["4", "9"]))
    wide, (i,) = draft.number_type(), head.inner.indices
    name, lines = draft.tensor("inout", wide, bins), []
    if choices.chance(0.5):
        clearing = nest(draft, scope, bins)
        lines = braced(f"for {clearing}", [f"{name}[{', '.join(clearing.inner.indices)}] = 0;"])
    key = new_input(draft, choices.pick(("i32", "u8", "i64")), head.iterators)
    index = choices.pick((f"{key}", f"{key} * 37 + {i} % 29"))
    guarded = len(bins) == 1 and choices.chance(0.5)
    target = f"{name}[{index if guarded else ', '.join(f'mod({index}, {n})' for n in bins)}]"
    body = [f"{target} += 1;"]
    if choices.chance(0.6):
        body = [accumulation(draft, head.inner, target, wide)[0]]
    if guarded:
        body = braced(f"if {index} >= 0 && {index} < {bins[0]}", body)
    return Code(lines + braced(f"for {head}", body), scope)


def columns(draft: Draft, scope: Scope) -> Code:
    """Accumulates floats into a row of elements, in a loop over rows."""
    choices = draft.choices
    draft.lengths |= {"M": (37, 1, 0, 8, 130, 600), "N": (24, 1, 7, 64, 131, 256)}
    split = choices.pick(("", "@split(4) ", "@split(7) "))
    if choices.chance(0.5):
        heads = [nest(draft, scope, ["M", "N"], split + tiled(draft, 2))]
    else:
        rows = nest(draft, scope, ["M"], split + choices.pick(("", "@tile(4)")))
        heads = [rows, nest(draft, rows.inner, ["N"], tiled(draft))]
    inner = heads[-1].inner
    x = streamed(draft, inner)
    lines = [column_update(draft, inner, x)]
    if choices.chance(0.4):
        lines.append(column_update(draft, inner, combined(draft, x, leaf(draft, inner, x.type))))
    if choices.chance(0.3):
        lines += stored(draft, inner, x).lines
    for head in reversed(heads):
        lines = braced(f"for {head}", lines)
    return Code(lines, scope)


def pipelined(draft: Draft, scope: Scope) -> Code:
    """Loads that run ahead: in a reduction, over blocks, or past stores that they depend on."""
    choices, rows = draft.choices, rows_of(draft, scope)
    size, ahead = choices.pick(TILES), f"@pipeline({choices.pick((2, 3, 4, 6))})"
    draft.lengths["N"] = tuple(n * size + rest for n in (5, 0, 1, 2, 8) for rest in (0, 5))
    style = choices.pick(("reduction", "reduction", "blocks", "dependence"))
    head = nest(draft, rows.inner, ["N"], f"@tile({size}) {ahead}")
    (m, i), block = head.inner.indices, draft.fresh("b")
    x = tamed(streamed(draft, head.inner), LARGEST_TERM)
    total = Value(draft.fresh("v"), x.type)
    blocks = f"for {block} in tiles(N, {size}) {ahead * scope.annotated}".strip()
    if style == "dependence":
        y, back = draft.tensor("inout", "i32", ["M", "N"]), size * choices.pick((1, 2))
        store = f"{y}[{m}, {i}] = pad({y}[{m}, {i} - {back}], 1) + {converted(x, 'i32')};"
        code = Code(braced(blocks, braced(f"for {i} in {block}", [store])), rows.inner)
        return closed(scope, rows, code)
    if style == "blocks":
        lines = [f"var {total} = {x.type}(0);"]
        lines += braced(blocks, [f"{total} += sum({x} for {i} in {block});"])
    else:
        lines = [f"let {total} = {choices.pick(('sum', 'max'))}({x} for {head});"]
    return closed(scope, rows, observed(draft, Code(lines, rows.inner), total))
