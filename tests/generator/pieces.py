"""What the patterns of `maps.py` and `folds.py` are built from."""

from collections.abc import Sequence
from dataclasses import replace

from tests.generator.expressions import Header, combined, leaf
from tests.generator.model import (
    ELEMENTS,
    LARGEST_INPUT,
    TILES,
    Draft,
    Iterator,
    Scope,
    Value,
    value_type,
)


def nest(
    draft: Draft, scope: Scope, extents: Sequence[str], annotations: str = "", form: str = "{}"
) -> Header:
    """A rectangular header. `form` makes a range of each extent."""
    iterators = tuple(Iterator(draft.fresh("i"), extent) for extent in extents)
    inner = replace(scope, iterators=scope.iterators + iterators)
    draft.nests.add(tuple(inner.extents))
    ranges = ", ".join(f"{i.name} in {form.format(i.extent)}" for i in iterators)
    return Header(f"{ranges} {annotations * scope.annotated}".strip(), inner, iterators)


def tiled(draft: Draft, rank: int = 1) -> str:
    """A tile that is long in its last axis, and perhaps a width."""
    choices = draft.choices
    last = choices.pick(TILES if rank == 1 else TILES[:5])
    sizes = [*(choices.pick((1, 2, 4, 8, 3)) for _ in range(rank - 1)), last]
    width = choices.weighted([(9, ""), *((1, f" @vectorize({v})") for v in (4, 8, 16))])
    return f"@tile({', '.join(map(str, sizes))}){width}"


def element_at(name: str, element: str, indices: Sequence[str]) -> Value:
    return Value(f"{name}[{', '.join(indices)}]", value_type(element), LARGEST_INPUT)


def new_input(draft: Draft, element: str, iterators: Sequence[Iterator]) -> Value:
    name = draft.tensor("", element, [iterator.extent for iterator in iterators])
    return element_at(name, element, [iterator.name for iterator in iterators])


def folded(draft: Draft, values: Sequence[Value]) -> Value:
    """One value that depends on them all."""
    result = values[0]
    for value in values[1:]:
        result = combined(draft, result, value)
    return result


def streamed(draft: Draft, scope: Scope) -> Value:
    """Reads a new input in place, and perhaps combines it with something else."""
    value = new_input(draft, draft.choices.pick(ELEMENTS), scope.iterators)
    if draft.choices.chance(0.4):
        return combined(draft, value, leaf(draft, scope, value.type))
    return value
