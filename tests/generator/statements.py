"""Statements. No loop gets a dependence by chance: each store has a tensor of its own, indexed by
every iterator around it, and later statements read only what their own iteration has written."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.generator.annotations import Freedom, tile_size
from tests.generator.expressions import (
    Header,
    can_nest,
    combined,
    condition,
    converted,
    expression,
    header,
    leaf,
    pick_extent,
    read,
    tamed,
    term,
)
from tests.generator.model import (
    FLOATS,
    LARGEST_INPUT,
    LARGEST_TERM,
    MOST_ITERATIONS,
    Axis,
    Block,
    Draft,
    Parameter,
    Scope,
    Value,
    View,
)


@dataclass
class Code:
    lines: list[str]
    scope: Scope  # for what follows


def braced(opening: str, lines: list[str]) -> list[str]:
    return [f"{opening} {{", *(f"  {line}" for line in lines), "}"]


def written(outer: Scope, inner: Scope) -> list[View]:
    return [view for view in inner.views[len(outer.views) :] if view.name.startswith("y")]


def closed(scope: Scope, loop: Header, body: Code) -> Code:
    """The whole loop. What it stored may now be read at any value of its iterators."""
    names = {iterator.name for iterator in loop.iterators}
    views = [
        replace(
            view, axes=tuple(replace(a, only=None) if a.only in names else a for a in view.axes)
        )
        for view in written(scope, body.scope)
    ]
    return Code(braced(f"for {loop}", body.lines), scope.with_views(*views))


def can_store(scope: Scope) -> bool:
    """Between a loop over blocks and a loop over the block, no index tells iterations apart."""
    entered = {iterator.block for iterator in scope.iterators}
    return all(block.name in entered for block in scope.blocks)


def stored(draft: Draft, scope: Scope, value: Value) -> Code:
    choices = draft.choices
    with choices.part("store"):
        iterators = list(scope.iterators)
        if choices.chance(0.2):
            iterators = choices.shuffled(iterators)
        element = draft.element_type(value.type)
        sign = choices.weighted([(6, "="), (value.type != "bool", "+=")])
        value = value if sign == "=" else tamed(value, 1 << 22)
        name = draft.tensor("inout", element, [iterator.extent for iterator in iterators])
        axes = tuple(Axis(i.extent, i.block, i.name) for i in iterators)
        # Narrowing may round up, or wrap.
        bound = 2 * (value.bound + LARGEST_INPUT) + (1 << 16) * element.startswith(("u", "i"))
        view = View(name, element, axes, bound if not element.startswith("u") else math.inf)
        line = f"{view.at([iterator.name for iterator in iterators])} {sign} {value};"
    return Code([line], scope.with_views(view))


def observed(draft: Draft, code: Code, *values: Value) -> Code:
    """Adds new variables to the scope, and stores each, so that none is dead."""
    lines, scope = list(code.lines), code.scope.with_values(*values)
    for value in values:
        store = stored(draft, scope, value)
        lines, scope = lines + store.lines, store.scope
    return Code(lines, scope)


def store(draft: Draft, scope: Scope) -> Code:
    if draft.choices.chance(0.05):
        return stored(draft, scope, condition(draft, scope, 2))
    return stored(draft, scope, expression(draft, scope, draft.number_type()))


def let(draft: Draft, scope: Scope) -> Code:
    """A value for a following loop to use, as a softmax uses its row's maximum."""
    value = expression(draft, scope, draft.number_type())
    name = draft.fresh("t")
    scope = scope.with_values(replace(value, text=name))
    rest = loop(draft, scope) if can_nest(scope) else store(draft, scope)
    return Code([f"let {name} = {value};", *rest.lines], rest.scope)


def loop(draft: Draft, scope: Scope) -> Code:
    head = header(draft, scope, Freedom.ANY_ORDER)
    shared = len(draft.shared)
    body = sequence(draft, head.inner)
    if draft.choices.chance(0.06):
        body.lines.insert(0, f"if {condition(draft, head.inner)} {{ continue; }}")
    may_promise = scope.annotated and len(draft.shared) == shared and "@serial" not in head.text
    if draft.choices.chance(0.05) and may_promise:
        head = replace(head, text=f"{head} @independent")
    return closed(scope, head, body)


def blocks(draft: Draft, scope: Scope) -> Code:
    size = tile_size(draft.choices, min(scope.room, 128))
    block = Block(draft.fresh("b"), pick_extent(draft, scope), size)
    body = sequence(draft, replace(scope, blocks=(*scope.blocks, block)))
    views = [
        replace(
            v, axes=tuple(replace(a, block=None) if a.block == block.name else a for a in v.axes)
        )
        for v in written(scope, body.scope)
    ]
    opening = f"for {block.name} in tiles({block.extent}, {size})"
    return Code(braced(opening, body.lines), scope.with_views(*views))


def array(draft: Draft, scope: Scope) -> Code:
    """An array, then a loop over the same ranges that reads it."""
    choices = draft.choices
    head = header(draft, scope, Freedom.ANY_ORDER, most=1 if scope.iterators else 2, whole=True)
    value = expression(draft, head.inner, draft.number_type())
    axes = tuple(Axis(iterator.extent, iterator.block) for iterator in head.iterators)
    view = View(draft.fresh("a"), value.type, axes, value.bound)
    after = scope.with_views(view)
    inner = replace(head.inner, views=after.views)
    if not can_store(inner):
        return loop(draft, scope)
    body = stored(draft, inner, combined(draft, *(read(draft, inner, view) for _ in range(2))))
    ranges = ", ".join(f"{i.name} in {i.block or i.extent}" for i in head.iterators)
    if "@tile" in head.text and not scope.iterators and not scope.blocks and choices.chance(0.4):
        reader = closed(scope, replace(head, text=f"{head} @fuse({view.name})"), body)
        return Code([f"let {view.name}[{ranges}] = {value};", *reader.lines], reader.scope)
    reader = closed(after, head, body)
    definition = choices.pick((ranges, head.text))
    return Code([f"let {view.name}[{definition}] = {value};", *reader.lines], reader.scope)


def branch(draft: Draft, scope: Scope) -> Code:
    test = condition(draft, scope, 2)
    then = sequence(draft, scope)
    lines = braced(f"if {test}", then.lines)
    if draft.choices.chance(0.4):
        lines[-1:] = braced("} else", sequence(draft, scope).lines)
    return Code(lines, scope.with_views(*written(scope, then.scope)))


def accumulation(draft: Draft, scope: Scope, target: str, wide: str) -> tuple[str, float]:
    """A statement that accumulates into `target`, and a bound on what that can come to."""
    signs = ["+=", "+=", "max", "min", "-=", "*="] + ["^=", "|=", "&="] * (wide not in FLOATS)
    sign = draft.choices.pick(signs)
    value = term(draft, scope, wide, sign)
    line = f"{target} {sign} {value};"
    if sign in ("min", "max"):
        line = f"{target} = {sign}({target}, {value});"
    if draft.choices.chance(0.25):
        line = f"if {condition(draft, scope)} {{ {line} }}"
    return line, value.bound + LARGEST_TERM


def accumulator(draft: Draft, scope: Scope) -> Code:
    """A reduction written as a loop, or a scan."""
    choices = draft.choices
    scan = choices.chance(0.5)
    name, wide = draft.fresh("v"), draft.number_type()
    start = tamed(leaf(draft, scope, wide), LARGEST_TERM)
    head = header(draft, scope, Freedom.IN_ORDER if scan else Freedom.ANY_ORDER, 1 if scan else 2)
    line, bound = accumulation(draft, head.inner, name, wide)
    total = Value(name, wide, bound)
    body = Code([line], head.inner)
    if scan:
        seen = stored(draft, head.inner, total)
        body = Code([*seen.lines, line] if choices.chance(0.3) else [line, *seen.lines], seen.scope)
    code = closed(scope, head, body)
    return observed(draft, Code([f"var {name} = {start};", *code.lines], code.scope), total)


def compaction(draft: Draft, scope: Scope) -> Code:
    count = Value(draft.fresh("v"), "i64", MOST_ITERATIONS)
    head = header(draft, scope, Freedom.IN_ORDER, most=1)
    value = expression(draft, head.inner, draft.number_type(), 1)
    kept = draft.tensor("out", value.type, [i.extent for i in head.inner.iterators])
    at = ", ".join([*(iterator.name for iterator in scope.iterators), count.text])
    keep = braced(
        f"if {condition(draft, head.inner)}", [f"{kept}[{at}] = {value};", f"{count} += 1;"]
    )
    return observed(draft, Code([f"var {count} = 0;", *braced(f"for {head}", keep)], scope), count)


def recurrence(draft: Draft, scope: Scope) -> Code:
    """A loop that must run in order, and may end early."""
    choices = draft.choices
    state = Value(draft.fresh("v"), choices.pick(("i32", "i64", "u32")))
    start = leaf(draft, scope, state.type)
    head = header(draft, scope, Freedom.SERIAL, most=2)
    step = f"{state} = {state} / 2 + {expression(draft, head.inner, state.type, 1)};"
    body = observed(draft, Code([step], head.inner), state)
    leave = choices.pick((None, "break", "continue"))
    if leave:
        test = condition(draft, head.inner.with_values(state))
        body.lines.insert(choices.pick((0, 1, 2)), f"if {test} {{ {leave}; }}")
    code = closed(scope, head, body)
    return observed(draft, Code([f"var {state} = {start};", *code.lines], code.scope), state)


def countdown(draft: Draft, scope: Scope) -> Code:
    left, state = Value(draft.fresh("v"), "i32"), Value(draft.fresh("v"), "i64")
    inner = scope.with_values(left, state)
    body = [f"{left} -= 1;", f"{state} = {state} * 3 + {expression(draft, inner, 'i64', 1)};"]
    leave = draft.choices.pick((None, "break", "continue"))
    if leave:
        body.insert(1, f"if {condition(draft, inner)} {{ {leave}; }}")
    lines = [f"var {left} = {leaf(draft, scope, 'i32')} & 3;", f"var {state} = 1;"]
    return observed(draft, Code(lines + braced(f"while {left} > 0", body), scope), state)


def scatter(draft: Draft, scope: Scope) -> Code:
    """Accumulates into elements that other iterations share."""
    choices = draft.choices
    wide = draft.number_type()
    if choices.chance(0.5):
        extents = [choices.pick(("5", "1", "64", scope.iterators[-1].extent))]
        indices = [draft.fresh("t")]
        lines = [f"let {indices[0]} = mod({expression(draft, scope, 'i64', 1)}, {extents[0]});"]
    else:
        kept = [iterator for iterator in scope.iterators if choices.chance(0.5)]
        extents, indices, lines = [i.extent for i in kept], [i.name for i in kept], []
    name = draft.tensor("inout", wide, extents)
    view = View(name, wide, tuple(map(Axis, extents)), math.inf)
    draft.shared.append(view)
    if choices.chance(0.25) and indices:
        atomic = choices.pick(("add", "max", "min"))
        value = term(draft, scope, wide, "sum")
        return Code([*lines, f"atomic_{atomic}({view.at(indices)}, {value});"], scope)
    return Code([*lines, accumulation(draft, scope, view.at(indices), wide)[0]], scope)


def pair(draft: Draft, scope: Scope) -> Code:
    """A tuple: from a function, from `max_at`, or from a reduction that does not commute."""
    choices = draft.choices
    kind = choices.weighted([(1, "call"), (can_nest(scope), "at"), (can_nest(scope), "compose")])
    wide = draft.number_type()
    if kind == "call":
        body = Scope(values=(Value("p", wide, 64), Value("q", wide, 64)), in_function=True)
        a, b = (expression(draft, body, wide) for _ in range(2))
        lines = [f"if {condition(draft, body)} {{ return ({a}, q); }}", f"return (p, {b});"]
        signature = f"(p: {wide}, q: {wide}) -> ({wide}, {wide})"
        function = draft.function("pair", "\n".join(braced(signature, lines)))
        p, q = (tamed(expression(draft, scope, wide, 1), 64) for _ in range(2))
        bound = max(a.bound, b.bound, 64) if wide in FLOATS else math.inf
        text, types = f"{function}({p}, {q})", [(wide, bound), (wide, bound)]
    else:
        head = header(draft, scope, Freedom.IN_ORDER, most=1)
        value = expression(draft, head.inner, wide, 1)
        if kind == "at":
            text = f"{choices.pick(('max_at', 'min_at'))}({value} for {head})"
            types = [(wide, value.bound if wide in FLOATS else math.inf), ("i64", MOST_ITERATIONS)]
        else:
            function = draft.function("compose", COMPOSE)
            scale, shift = converted(value, "i32"), leaf(draft, head.inner, "i32")
            text = f"{function}(({scale} | 1, {shift}) for {head})"
            types = [("i32", math.inf)] * 2
    first, second = (Value(draft.fresh("t"), *entry) for entry in types)
    return observed(draft, Code([f"let ({first}, {second}) = {text};"], scope), first, second)


COMPOSE = """(f: (i32, i32), g: (i32, i32)) -> (i32, i32) @associative((1, 0)) {
  let (a, b) = f;
  let (c, d) = g;
  return (a * c, b * c + d);
}"""


def row_call(draft: Draft, scope: Scope) -> Code:
    """A function that takes a row of a tensor by reference."""
    extent = pick_extent(draft, scope)
    extents = [*(iterator.extent for iterator in scope.iterators), extent]
    draft.nests.add(tuple(extents))
    tile = f" @tile({tile_size(draft.choices, scope.room)})" * scope.annotated
    lines = [f"let top = max(row[i] for i in L{tile});", f"for i in L{tile} {{ row[i] -= top; }}"]
    function = draft.function("lower", "\n".join(braced("(inout row: i32[L])", lines)))
    draft.parameters.append(Parameter(name := draft.fresh("y"), "i32", tuple(extents), "inout"))
    row = View(name, "i32", (), 0).at([iterator.name for iterator in scope.iterators])
    return Code([f"{function}({row});"], scope)


def time_steps(draft: Draft, scope: Scope) -> Code:
    """A loop that carries a dependence around two parallel loops."""
    head = header(draft, scope, Freedom.ANY_ORDER, most=2, whole=True)
    iterators = head.inner.iterators
    extents, indices = [i.extent for i in iterators], [i.name for i in iterators]
    axes = tuple(
        Axis(i.extent, i.block, None if i in head.iterators else i.name) for i in iterators
    )
    old, new = (
        View(draft.tensor("inout", "i32", extents), "i32", axes, math.inf) for _ in range(2)
    )
    value = combined(draft, *(read(draft, head.inner, old) for _ in range(2)))
    body = braced(f"for {head}", [f"{new.at(indices)} = {value};"])
    body += braced(f"for {head}", [f"{old.at(indices)} = {new.at(indices)} + 1;"])
    steps = f"for {draft.fresh('step')} in {leaf(draft, scope, 'i64')} & 3"
    return Code(braced(steps, body), scope.with_views(old, new))


def running_array(draft: Draft, scope: Scope) -> Code:
    """An array that each turn of a serial loop reduces and then updates, as attention's are."""
    head = header(draft, scope, Freedom.ANY_ORDER, most=1, whole=True)
    if not can_store(head.inner):
        return loop(draft, scope)
    (iterator,) = head.iterators
    turns = header(draft, head.inner, Freedom.SERIAL, most=1, whole=True)
    view = View(draft.fresh("a"), "i32", (Axis(iterator.extent, iterator.block),), math.inf)
    element, top = view.at([iterator.name]), Value(draft.fresh("t"), "i32")
    start = leaf(draft, head.inner, "i32")
    step = expression(draft, turns.inner.with_values(top), "i32")
    body = [f"let {top} = {draft.choices.pick(('max', 'sum'))}({element} for {head});"]
    body += braced(f"for {head}", [f"{element} = {element} / 2 + {step};"])
    reader = closed(scope, head, stored(draft, head.inner, read(draft, head.inner, view)))
    lines = [f"var {view.name}[{head}] = {start};", *braced(f"for {turns}", body), *reader.lines]
    return Code(lines, reader.scope)


def statement(draft: Draft, scope: Scope) -> Code:
    depth = len(scope.iterators)
    nests, stores = can_nest(scope), can_store(scope)
    top = depth == 0 and not scope.blocks
    options: list[tuple[float, Callable[[Draft, Scope], Code]]] = [
        (stores * (12 if depth else 1), store),
        (nests * (2 if depth else 16), loop),
        (nests * 1.2, array),
        (stores * 1.5, let),
        (stores * (1.2 if depth else 0.3), branch),
        (stores * (depth < 2 and not scope.blocks) * (0.2 if depth else 1.5), blocks),
        (stores * nests * 1.5, accumulator),
        (stores * nests * 0.3, compaction),
        (stores * nests * 0.3, recurrence),
        (stores * bool(depth) * 0.4, countdown),
        (stores * bool(depth) * 1.2, scatter),
        (stores * 0.7, pair),
        (stores * nests * 0.2, row_call),
        (stores * nests * 0.5, time_steps),
        ((depth < 2) * (0.2 if top else 1.5), running_array),
    ]
    if draft.names > 24:  # enough: finish with what adds least
        options = options[:1] if stores else options[1:2]
    return draft.choices.weighted(options)(draft, scope)


def sequence(draft: Draft, scope: Scope) -> Code:
    if not can_store(scope) and not can_nest(scope):
        return Code([], scope)
    lines: list[str] = []
    with draft.choices.part("sequence"):
        for _ in draft.choices.parts("statement", (7, 2, 0.5)):
            annotated = scope.annotated and not draft.choices.chance(0.04)
            code = statement(draft, replace(scope, annotated=annotated))
            lines, scope = lines + code.lines, replace(code.scope, annotated=scope.annotated)
    return Code(lines, scope)
