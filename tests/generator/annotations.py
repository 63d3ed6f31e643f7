"""Random annotations that are legal for a header, given how its iterations depend on each other."""

import math
from enum import Enum, auto

from tests.generator.choices import Choices
from tests.generator.model import Iterator, Scope

TILE_SIZES = (4, 1, 2, 3, 5, 8, 12, 16, 20, 24, 32, 32, 48, 64, 64, 96, 100, 128, 256, 512, 1024)


class Freedom(Enum):
    SERIAL = auto()  # it carries a dependence
    IN_ORDER = auto()  # a scan, or a reduction whose order matters
    ANY_ORDER = auto()  # independent iterations, or a commutative reduction


def tile_size(choices: Choices, room: int) -> int:
    return choices.weighted([(size <= room, size) for size in TILE_SIZES])


def annotate(
    choices: Choices,
    scope: Scope,
    iterators: tuple[Iterator, ...],
    ranges: list[str],
    freedom: Freedom,
) -> tuple[list[str], int]:
    """Returns the annotations, and the room that they leave for tiles further in."""
    if not scope.annotated:
        return [], scope.room
    annotations, room, count = [], scope.room, len(iterators)

    def maybe(probability: float, name: str, arguments: tuple[int, ...]) -> None:
        with choices.part(name):
            if choices.chance(probability):
                annotations.append(f"@{name}({choices.pick(arguments)})")

    # Without a tile, a block or a constant range runs all at once.
    blocks = {block.name: block.size for block in scope.blocks}
    at_once = math.prod(int(text) if text.isdigit() else blocks.get(text, 1) for text in ranges)
    if freedom is Freedom.SERIAL or choices.chance(0.02):
        annotations += ["@serial"] * (freedom is not Freedom.SERIAL)
        maybe(0.3, "unroll", (2, 3, 4))
        maybe(0.1, "pipeline", (2, 3))
        return annotations, room

    rectangular = not any("i_" in text or "x_" in text for text in ranges)
    if count > 1 and rectangular and freedom is Freedom.ANY_ORDER:
        rewrite = choices.weighted([(6, None), (1, "order"), (1, "fuse")])
        if rewrite == "order":
            annotations.append(f"@order({', '.join(i.name for i in choices.shuffled(iterators))})")
        elif rewrite == "fuse":
            annotations.append("@fuse")
            count = 1
    maybe(0.15, "split", (2, 3, 4, 7))
    if not choices.chance(0.96 if at_once == 1 else 0.3):
        return annotations, max(1, room // at_once)

    sizes = []
    for _ in range(count):
        sizes.append(tile_size(choices, room))
        room //= sizes[-1]
    annotations.append(f"@tile({', '.join(map(str, choices.shuffled(sizes)))})")
    maybe(0.25, "vectorize", (4, 2, 8, 16, 3))
    maybe(0.1 * bool(scope.iterators), "pipeline", (2, 3, 4))
    maybe(0.05, "unroll", (2, 3))
    maybe(0.2 * (count == 2 and rectangular and not scope.iterators), "group", (2, 3, 8))
    return annotations, room
