"""Expressions, and the loop headers that reductions share with statements."""

import math
from dataclasses import dataclass, replace

from tests.generator.annotations import Freedom, annotate
from tests.generator.model import (
    FLOATS,
    LARGEST_INPUT,
    LARGEST_TERM,
    MOST_ITERATIONS,
    SIZES,
    Axis,
    Draft,
    Iterator,
    Parameter,
    Scope,
    Value,
    View,
    value_type,
)

DEEPEST_NEST = 3
CONSTANT_EXTENTS = ("3", "4", "7", "16", "33")


@dataclass(frozen=True)
class Header:
    text: str
    inner: Scope
    iterators: tuple[Iterator, ...]

    def __str__(self) -> str:
        return self.text


def can_nest(scope: Scope) -> bool:
    return len(scope.iterators) < DEEPEST_NEST and not scope.in_function


def pick_extent(draft: Draft, scope: Scope, constant_odds: float = 0.5) -> str:
    used = {iterator.extent for iterator in scope.iterators}
    sizes = [(1.5 if size in used else 6, size) for size in SIZES]
    # One constant extent in a nest leaves room for long sizes.
    odds = 0 if used & set(CONSTANT_EXTENTS) else constant_odds
    return draft.choices.weighted([*sizes, *((odds, extent) for extent in CONSTANT_EXTENTS)])


def ranged(draft: Draft, scope: Scope, outer: Scope, whole: bool) -> tuple[Iterator, str]:
    """A new iterator and its range. Bounds read values of `outer`, and iterators of `scope`."""
    choices = draft.choices
    name = draft.fresh("i")
    entered = {iterator.block for iterator in scope.iterators}
    open_blocks = [block for block in scope.blocks if block.name not in entered]
    if open_blocks and not choices.chance(0.15):
        block = choices.pick(open_blocks)
        return Iterator(name, block.extent, block.name), block.name
    # Inside a loop, an array stays on the chip only if its extents are constants.
    extent = pick_extent(draft, scope, 30 if whole and outer.iterators else 0.5)
    earlier = [iterator.name for iterator in scope.iterators]
    odds = {"whole": 14, "inside": 2, "step": 1, "reverse": 1, "data": 0.7}
    odds["triangle"] = bool(earlier)
    kind = "whole" if whole else choices.weighted([(n, kind) for kind, n in odds.items()])
    if kind == "inside":
        return Iterator(name, extent, margin=1), f"1..{extent} - 1"
    text = extent
    if kind == "step":
        text = f"{choices.pick((0, 1))}..{extent} step {choices.pick((2, 3))}"
    elif kind == "reverse":
        text = f"reverse({extent})"
    elif kind == "triangle":
        other = choices.pick(earlier)
        text = choices.pick((f"{other}..{extent}", f"0..min({other} + 1, {extent})"))
    elif kind == "data":
        start, end = (leaf(draft, outer, "i64") for _ in range(2))
        text = f"clamp({start}, 0, {extent})..clamp({extent} - {end}, 0, {extent})"
    return Iterator(name, extent), text


def header(
    draft: Draft, scope: Scope, freedom: Freedom, most: int = 3, whole: bool = False
) -> Header:
    """Up to `most` iterators, annotated as far as `freedom` allows."""
    with draft.choices.part("header"):
        inner, ranges = scope, []
        for at in draft.choices.parts("iterator", (6, 3, 0.6)):
            if at < most and can_nest(inner):
                iterator, text = ranged(draft, inner, scope, whole)
                inner = replace(inner, iterators=(*inner.iterators, iterator))
                ranges.append(text)
        iterators = inner.iterators[len(scope.iterators) :]
        draft.nests.add(tuple(iterator.extent for iterator in inner.iterators))
        annotations, room = annotate(draft.choices, scope, iterators, ranges, freedom)
    text = ", ".join(f"{i.name} in {text}" for i, text in zip(iterators, ranges, strict=True))
    return Header(" ".join([text, *annotations]), replace(inner, room=room), iterators)


def tamed(value: Value, limit: int) -> Value:
    """Brings a float down to where arithmetic on it is exact."""
    if value.type not in FLOATS or value.bound <= limit:
        return value
    return Value(f"clamp({value}, -{limit}, {limit})", value.type, limit)


def converted(value: Value, to: str) -> Value:
    if value.type == to:
        return value
    if to == "bool":
        return Value(f"({value} > 1)", to, 1)
    if value.type in FLOATS:  # `inf` saturates
        return Value(f"{to}({value})", to, value.bound if to in FLOATS else math.inf)
    if to in FLOATS and value.bound > 1 << 20:
        return Value(f"{to}({value} % 19)", to, 18)
    return Value(f"{to}({value})", to, math.inf if to.startswith("u") else value.bound)


def candidates(scope: Scope, axis: Axis) -> list[Iterator]:
    """The iterators that may index an axis, innermost first."""
    return [
        iterator
        for iterator in reversed(scope.iterators)
        if iterator.extent == axis.extent
        and axis.block in (None, iterator.block)
        and axis.only in (None, iterator.name)
    ]


def read(draft: Draft, scope: Scope, view: View) -> Value:
    """An element of a view: in place, shifted, mirrored, gathered, or past the edge."""
    choices = draft.choices
    indices, outside = [], False
    for axis in view.axes:
        iterator = choices.pick(candidates(scope, axis))
        i, free = iterator.name, not axis.block and not axis.only
        odds = {"same": 20, "shift": 20 * iterator.margin, "mirror": 1, "half": 1, "gather": 0.7}
        odds["outside"] = 2 * all(not other.block for other in view.axes)
        kind = choices.weighted([(n, kind) for kind, n in odds.items()]) if free else "same"
        if kind == "shift":
            i += choices.pick((" + 1", " - 1"))
        elif kind == "outside":
            i += choices.pick((" + 1", " - 1", " + 2", " - 5"))
            outside = True
        elif kind == "mirror":
            i = f"{axis.extent} - 1 - {i}"
        elif kind == "half":
            i += " / 2"
        elif kind == "gather":
            i = f"mod({leaf(draft, replace(scope, views=()), 'i64')} + {i}, {axis.extent})"
        indices.append(i)
    text, wide = view.at(indices), value_type(view.element)
    if outside:
        fill = "false" if wide == "bool" else choices.pick(("0", "1"))
        text = choices.pick((f"pad({text}, {fill})", f"edge({text})"))
    return Value(text, wide, view.bound)


def read_new_input(draft: Draft, scope: Scope, wide: str) -> Value:
    choices = draft.choices
    last = scope.iterators[-1]
    iterators = [i for i in scope.iterators if i is last or not choices.chance(0.25)]
    if choices.chance(0.2):
        iterators = choices.shuffled(iterators)
    extents = [iterator.extent for iterator in iterators]
    element = draft.element_type(wide)
    i, extent = iterators[-1].name, extents[-1]
    # The last axis may instead be a record, a row with a halo, or pairs.
    forms = [
        (16, None),
        (1, ([extent, "3"], [[i, "0"], [i, "2"]])),
        (1, ([f"{extent} + 2"], [[i], [f"{i} + 2"]])),
        (1, ([f"2 * {extent}"], [[f"2 * {i}"], [f"2 * {i} + 1"]])),
    ]
    form = choices.weighted(forms) if wide != "bool" else None
    if form:
        name = draft.tensor("", element, extents[:-1] + form[0])
        leading = [iterator.name for iterator in iterators[:-1]]
        a, b = (f"{name}[{', '.join(leading + indices)}]" for indices in form[1])
        return Value(f"({a} + {b})", wide, 2 * LARGEST_INPUT)
    name = draft.tensor("", element, extents)
    view = View(name, element, tuple(map(Axis, extents)), LARGEST_INPUT)
    draft.inputs.append(view)
    return read(draft, scope, view)


def leaf(draft: Draft, scope: Scope, wide: str) -> Value:
    choices = draft.choices
    with choices.part("leaf"):
        inputs, own = (
            [view for view in views if all(candidates(scope, axis) for axis in view.axes)]
            for views in (draft.inputs, scope.views)
        )
        odds = {
            "input": 6 * bool(scope.iterators),
            "value": 5 * bool(scope.values),
            "own": 8 * bool(own),
            "again": 4 * bool(inputs),
            "iterator": bool(scope.iterators),
            "scalar": 0.5 * (not scope.in_function),
        }
        kind = choices.weighted([(n, kind) for kind, n in odds.items()])
        if kind == "input":
            return read_new_input(draft, scope, wide)
        if kind == "value":
            return converted(choices.pick(scope.values[::-1]), wide)
        if kind == "iterator":
            return converted(
                Value(choices.pick(scope.iterators).name, "i64", MOST_ITERATIONS), wide
            )
        if kind == "scalar":
            draft.parameters.append(Parameter(name := draft.fresh("s"), wide, None))
            return Value(name, wide, LARGEST_INPUT)
        return converted(read(draft, scope, choices.pick(own if kind == "own" else inputs)), wide)


def combined(draft: Draft, a: Value, b: Value) -> Value:
    """A binary operation on two numbers of one type."""
    forms = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})"]
    if a.type not in FLOATS:
        rare = [*(f"({{}} {sign} {{}})" for sign in ("^", "&", "|", "/", "%", "<<", ">>"))]
        rare += ["mod({}, {})", "cdiv({}, {})", "mulhi({}, {})"]
        form = draft.choices.weighted([*((5, f) for f in forms), *((1, f) for f in rare)])
        return Value(form.format(a, b), a.type)
    form = draft.choices.pick(forms)
    limit = 1 << 11 if "*" in form else 1 << 22
    a, b = tamed(a, limit), tamed(b, limit)
    return Value(form.format(a, b), a.type, a.bound * b.bound if "*" in form else a.bound + b.bound)


def unary(draft: Draft, value: Value) -> Value:
    if value.type in FLOATS:
        forms = ["abs({})", "(-{})", "clamp({}, -2, 5)", "floor({} / 2)", "round({} * 0.5)"]
        forms += ["ceil({} / 3)", "trunc(sqrt(abs({})))", "({} % 5)"]
        forms += ["bf16({})", "f16({})"] * (value.type == "f32")
        return Value(draft.choices.pick(forms).format(value), value.type, 2 * value.bound + 5)
    forms = ["({} + 1)", "(~{})", "({} / 3)", "({} % 5)", "({} >> 1)", "({} * 2654435)"]
    forms += ["popcount({})", "clz({})", "clamp({}, 1, 6)"]
    return Value(f"{value.type}({draft.choices.pick(forms).format(value)})", value.type)


def condition(draft: Draft, scope: Scope, depth: int = 1) -> Value:
    choices = draft.choices
    with choices.part("condition"):
        odds = {"data": 6, "affine": 3 * bool(scope.iterators), "logic": 2 * (depth > 0)}
        odds |= {"flag": 1, "quantifier": depth > 1 and can_nest(scope)}
        kind = choices.weighted([(n, kind) for kind, n in odds.items()])
        if kind == "flag":
            return leaf(draft, scope, "bool")
        if kind == "logic":
            form = choices.pick(("({} && {})", "({} || {})", "({} != {})", "(!{} & {})"))
            text = form.format(*(condition(draft, scope, depth - 1) for _ in range(2)))
        elif kind == "quantifier":
            loop = header(draft, scope, Freedom.ANY_ORDER, most=2)
            text = f"{choices.pick(('any', 'all'))}({condition(draft, loop.inner, 0)} for {loop})"
        elif kind == "affine":
            i, j = (choices.pick(scope.iterators) for _ in range(2))
            forms = (" % 2 == 0", " < 5", f" <= {j.name}", f" + 3 < {i.extent}", " >= 17")
            text = f"({i.name}{choices.pick(forms)})"
        else:
            value = expression(draft, scope, draft.number_type(), depth - 1)
            text = f"({value} {choices.pick(('>', '<', '>=', '<=', '!='))} {choices.pick((1, 3))})"
        return Value(text, "bool", 1)


def term(draft: Draft, scope: Scope, wide: str, operation: str, depth: int = 1) -> Value:
    """An operand of an accumulation, which is exact in any order. Its bound is the total's."""
    value = expression(draft, scope, wide, depth)
    if operation in ("prod", "*="):
        sign = f"{wide}({value} > 1 ? -1 : 1)" if wide in FLOATS else f"({value} | 1)"
        return Value(sign, wide, 1 if wide in FLOATS else math.inf)
    if wide not in FLOATS:
        return Value(value.text, wide)
    if operation in ("sum", "+=", "-="):
        return replace(tamed(value, LARGEST_TERM), bound=LARGEST_TERM * MOST_ITERATIONS)
    return value


def reduction(draft: Draft, scope: Scope, wide: str, depth: int) -> Value:
    choices = draft.choices
    odds = {"sum": 6, "max": 2, "min": 1, "argmax": 2, "argmin": 1, "prod": 0.5}
    name = choices.weighted([(n, name) for name, n in odds.items()])
    indexed = name.startswith("arg")
    freedom = Freedom.IN_ORDER if indexed else Freedom.ANY_ORDER
    loop = header(draft, scope, freedom, most=1 if indexed else 2)
    value = term(draft, loop.inner, draft.number_type() if indexed else wide, name, depth)
    test = f" if {condition(draft, loop.inner)}" if choices.chance(0.2) else ""
    text = f"{name}({value} for {loop}{test})"
    if indexed:
        return converted(Value(text, "i64", MOST_ITERATIONS), wide)
    return Value(text, wide, value.bound)


def expression(draft: Draft, scope: Scope, wide: str, depth: int = 2) -> Value:
    choices = draft.choices
    with choices.part("expression"):
        odds = {"binary": 5, "unary": 1.5, "select": 1, "cast": 1}
        odds["reduction"] = (3 if scope.iterators else 20) * can_nest(scope)
        kinds = [(n * (depth > 0), kind) for kind, n in odds.items()]
        kind = choices.weighted([(4, "leaf"), *kinds])
        if kind == "leaf":
            return leaf(draft, scope, wide)
        if kind == "reduction":
            return reduction(draft, scope, wide, depth - 1)
        if kind == "cast":
            return converted(expression(draft, scope, draft.number_type(), depth - 1), wide)
        a = expression(draft, scope, wide, depth - 1)
        if kind == "unary":
            return unary(draft, a)
        b = expression(draft, scope, wide, depth - 1)
        if kind == "binary":
            return combined(draft, a, b)
        test = condition(draft, scope, depth)
        return Value(f"({test} ? {a} : {b})", wide, max(a.bound, b.bound))
