"""Patterns whose iterations are independent, each of which the compiler treats in its own way."""

import itertools
from dataclasses import replace

from tests.generator.expressions import condition, converted, tamed, unary
from tests.generator.model import (
    ELEMENTS,
    LARGEST_TERM,
    SIZES,
    TILES,
    Block,
    Draft,
    Iterator,
    Scope,
    Value,
    value_type,
)
from tests.generator.pieces import element_at, folded, nest, new_input, streamed, tiled
from tests.generator.statements import Code, braced, closed, stored

WIDE_LENGTHS = (64, 16, 48, 128, 256, 30, 63, 65, 131, 514, 1, 0)
FEW = (3, 1, 2, 5, 8, 9, 16, 33)


def grid(draft: Draft, odds: tuple[float, float, float]) -> tuple[str, ...]:
    """One to three sizes, the last of which is long enough for wide accesses."""
    sizes = SIZES[: draft.choices.weighted(list(zip(odds, (1, 2, 3), strict=True)))]
    draft.lengths |= dict.fromkeys(sizes[:-1], FEW) | {sizes[-1]: WIDE_LENGTHS}
    return sizes


def taps(draft: Draft, rank: int, reach: int) -> list[tuple[int, ...]]:
    """Some offsets from 0 to `reach` in each axis, with the two far corners among them."""
    window = list(itertools.product(range(reach + 1), repeat=rank))
    others = [draft.choices.pick(window) for _ in range(2 * rank - 1)]
    return list(dict.fromkeys([window[0], window[-1], *others]))


def moved(indices: list[str], offsets: tuple[int, ...], by: int = 0) -> list[str]:
    return [
        f"{i} + {offset + by}".replace("+ -", "- ").removesuffix(" + 0")
        for i, offset in zip(indices, offsets, strict=True)
    ]


def stencil(draft: Draft, scope: Scope) -> Code:
    """The halo is in the input's shape, or is the loop's margin, or is padding."""
    choices, sizes = draft.choices, grid(draft, (1, 4, 1.5))
    style = choices.pick(("halo", "halo", "margin", "pad({}, 1)", "edge({})", "stride", "window"))
    element, radius = choices.pick(ELEMENTS), choices.pick((1, 1, 2))
    form = f"{radius}..{{}} - {radius}" if style == "margin" else "{}"
    head = nest(draft, scope, sizes, tiled(draft, len(sizes)), form)
    scale, centred = "2 * " * (style == "stride"), style not in ("halo", "stride", "window")
    extents = [size if centred else f"{scale}{size} + {2 * radius}" for size in sizes]
    name, at = draft.tensor("", element, extents), [scale + i for i in head.inner.indices]
    if style == "window":
        window = [draft.fresh("w") for _ in sizes]
        tap = element_at(name, element, [f"{i} + {w}" for i, w in zip(at, window, strict=True)])
        ranges = ", ".join(f"{w} in {2 + radius}" for w in window)
        value = Value(f"{choices.pick(('sum', 'max'))}({tap} for {ranges})", tap.type, 512)
    else:
        offsets = taps(draft, len(sizes), 2 * radius)
        reads = [element_at(name, element, moved(at, tap, -radius * centred)) for tap in offsets]
        wrap = style if "{}" in style else "{}"
        value = folded(draft, [replace(read, text=wrap.format(read)) for read in reads])
    return closed(scope, head, stored(draft, head.inner, value))


def margins(draft: Draft, scope: Scope) -> Code:
    """Leaves out a few elements at the ends of rows that are long enough for aligned vectors."""
    choices, sizes = draft.choices, grid(draft, (1, 3, 0))
    draft.lengths[sizes[-1]] = (256, 132, 4, 1, 301, 520)
    before, after = choices.pick((1, 2, 3)), choices.pick((1, 0, 2, 3))
    tile = "@tile(512)" if len(sizes) == 1 else f"@tile({choices.pick((8, 4, 16))}, 128)"
    head = nest(draft, scope, sizes, tile, f"{before}..{{}} - {after}")
    element, at = choices.pick(("f32", "i32")), head.inner.indices
    source, target = draft.tensor("", element, [*sizes]), draft.tensor("inout", element, [*sizes])
    offsets = taps(draft, len(sizes), before + after)
    value = folded(draft, [element_at(source, element, moved(at, tap, -before)) for tap in offsets])
    store = [f"{element_at(target, element, at)} = {value};"]
    if choices.chance(0.2):
        store = braced(f"if {element_at(source, element, at)} > 0", store)
    return Code(braced(f"for {head}", store), scope)


def records(draft: Draft, scope: Scope) -> Code:
    """Reads some fields of each record, and writes all or some of another's, or of its own."""
    choices, sizes = draft.choices, grid(draft, (3, 1, 0.5))
    fused = len(sizes) > 1 and choices.chance(0.6)
    head = nest(draft, scope, sizes, "@fuse " * fused + tiled(draft, 1 if fused else len(sizes)))
    at, in_place = head.inner.indices, choices.chance(0.15)
    element, count = choices.pick(ELEMENTS), choices.pick((3, 2, 4, 6, 7))
    source = draft.tensor("inout" * in_place, element, [*sizes, str(count)])
    target, places = source, count
    if not in_place:
        places = choices.pick((3, 1, 2, 4, 5, 7))
        kinds = [kind for kind in ELEMENTS if value_type(kind) == value_type(element)]
        target = draft.tensor("inout", choices.pick([element, *kinds]), [*sizes, str(places)])

    def field(index: object) -> Value:
        return element_at(source, element, [*at, str(index)])

    def mixture() -> Value:
        value = folded(draft, [field(index) for index in choices.shuffled(range(count))[:2]])
        return tamed(value, 8)  # a field may be read again after its store

    style = choices.pick(("whole", "whole", "part", "loop", "condition"))
    if style == "loop":
        index = draft.fresh("c")
        value = folded(draft, [field(f"{index} % {count}"), mixture()])
        store = f"{target}[{', '.join([*at, index])}] = {tamed(value, 8)};"
        return Code(braced(f"for {head}", braced(f"for {index} in {places}", [store])), scope)
    written = choices.shuffled(range(places))[: max(1, places - (style == "part"))]
    lines = [f"{target}[{', '.join([*at, str(place)])}] = {mixture()};" for place in written]
    if style == "condition":
        lines[-1] = f"if {condition(draft, head.inner, 0)} {{ {lines[-1]} }}"
    return Code(braced(f"for {head}", lines), scope)


def transposition(draft: Draft, scope: Scope) -> Code:
    """Inputs and results that disagree on which axis of a square tile is contiguous."""
    choices = draft.choices
    batch = ("K",) * choices.chance(0.25)
    draft.lengths |= {"K": (2, 1, 3)} | dict.fromkeys("MN", (32, 64, 96, 33, 67, 100, 5))
    sides = [1] * len(batch) + [choices.pick((32, 16, 64, 8, 24)) for _ in "MN"]
    head = nest(draft, scope, (*batch, "M", "N"), f"@tile({', '.join(map(str, sides))})")
    *outer, m, n = head.iterators
    straight, turned, element = (*outer, m, n), (*outer, n, m), choices.pick(ELEMENTS)
    reads, writes = choices.pick(
        (
            ([straight], [turned]),
            ([turned], [straight]),
            ([straight, turned], [straight]),
            ([straight], [turned, straight]),
        )
    )
    value = folded(draft, [new_input(draft, element, order) for order in reads])
    lines = [stored(draft, replace(head.inner, iterators=o), value).lines[0] for o in writes]
    return Code(braced(f"for {head}", lines), scope)


def broadcast(draft: Draft, scope: Scope) -> Code:
    """Fused iterators, with inputs that follow only some of them."""
    choices, sizes = draft.choices, grid(draft, (0, 1, 1))
    draft.lengths[sizes[-1]] = FEW + WIDE_LENGTHS
    head = nest(draft, scope, sizes, f"@fuse {tiled(draft)}")
    values = [streamed(draft, head.inner)]
    for _ in choices.parts("operand", (1, 1)):
        absent = choices.pick(head.iterators)
        kept = [iterator for iterator in head.iterators if iterator != absent]
        values.append(converted(new_input(draft, choices.pick(ELEMENTS), kept), values[0].type))
    return closed(scope, head, stored(draft, head.inner, folded(draft, values)))


def chain(draft: Draft, scope: Scope) -> Code:
    """Arrays that each read the one before, and a loop that reads the last.

    Without `@fuse` the loop may overwrite the chain's input, or the last array have another reader.
    """
    choices, sizes = draft.choices, grid(draft, (1, 2, 0))
    reaches = [choices.pick((0, 2, 1)) for _ in choices.parts("link", (3, 2, 1))]
    ending = choices.weighted([(5, "fuse"), (3, "plain"), (1, "overwrite"), (1, "reread")])

    def widened(by: int) -> list[str]:
        return [f"{size} + {by}".removesuffix(" + 0") for size in sizes]

    element = choices.pick(("f32", "i32") if ending == "overwrite" else ELEMENTS)
    source = draft.tensor("inout" * (ending == "overwrite"), element, widened(sum(reaches)))
    last, lines, arrays = Value(source, value_type(element), 8), [], []

    def gathered(inner: Scope, reach: int) -> Value:
        places = [", ".join(moved(inner.indices, tap)) for tap in taps(draft, len(sizes), reach)]
        value = folded(draft, [replace(last, text=f"{last}[{place}]") for place in places[:3]])
        return value if reach else unary(draft, value)

    for number, reach in enumerate([0, *reaches[:-1]]):
        definition = nest(draft, scope, widened(sum(reaches[number:])))
        value = gathered(definition.inner, reach)
        arrays.append(draft.fresh("a"))
        lines.append(f"let {arrays[-1]}[{definition}] = {value};")
        last = replace(value, text=arrays[-1])
    fuse = f" @fuse({', '.join(arrays)})" * (ending == "fuse")
    tile = tiled(draft, len(sizes)) if fuse or choices.chance(0.5) else ""
    for _ in range(1 + (ending == "reread")):
        head = nest(draft, scope, sizes, tile + fuse)
        value = gathered(head.inner, reaches[-1])
        if ending == "overwrite":
            body = [f"{source}[{', '.join(head.inner.indices)}] = {value};"]
        else:
            body = stored(draft, head.inner, value).lines
        lines += braced(f"for {head}", body)
    return Code(lines, scope)


def siblings(draft: Draft, scope: Scope) -> Code:
    """An array over a block, which the next loop reads at other threads' elements."""
    choices = draft.choices
    draft.lengths |= {"M": FEW, "N": WIDE_LENGTHS}
    rows = nest(draft, scope, ["M"]) if choices.chance(0.4) else None
    block, outer = Block(draft.fresh("b"), "N", choices.pick(TILES)), rows.inner if rows else scope
    b, array = block.name, draft.fresh("a")
    i, j = (Iterator(draft.fresh("i"), "N", b) for _ in "ij")
    writer, reader = (replace(outer, iterators=(*outer.iterators, each)) for each in (i, j))
    draft.nests.add(tuple(writer.extents))
    value = tamed(streamed(draft, writer), LARGEST_TERM)
    places = ("{j}", "{b}.start + {b}.end - 1 - {j}", "max({j} - 1, {b}.start)", "{b}.start")
    texts = [f"{array}[{place.format(j=j.name, b=b)}]" for place in places]
    reads = [replace(value, text=text) for text in texts]
    total = f"sum({array}[{i.name}] for {i.name} in {b})"
    reads.append(Value(total, value.type, LARGEST_TERM * block.size))
    result = folded(draft, choices.shuffled(reads)[:2])
    lines = [f"let {array}[{i.name} in {b}] = {value};"]
    lines += braced(f"for {j.name} in {b}", stored(draft, reader, result).lines)
    lines = braced(f"for {b} in tiles(N, {block.size})", lines)
    return Code(braced(f"for {rows}", lines) if rows else lines, scope)
