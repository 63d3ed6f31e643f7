"""The random decisions behind one program, kept as a tree so that they can be shrunk.

Any tree gives a well-typed program, and a smaller tree a simpler one: a missing number counts
as 0, and option 0 is always the plainest.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Tree:
    label: str
    numbers: list[int] = field(default_factory=list)
    children: list["Tree"] = field(default_factory=list)

    def descendants(self) -> Iterator["Tree"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def weight(self) -> tuple[int, int]:
        nodes = [self, *self.descendants()]
        return len(nodes), sum(sum(node.numbers) for node in nodes)

    def simplifications(self) -> Iterator["Tree"]:
        """Copies with one change each, the boldest first."""
        for at, child in enumerate(self.children):
            yield self._with_child(at)
            yield self._with_child(at, Tree(child.label))
            for inner in child.descendants():
                if inner.label == child.label:
                    yield self._with_child(at, inner)
        for at, child in enumerate(self.children):
            for simpler in child.simplifications():
                yield self._with_child(at, simpler)
        for at, number in enumerate(self.numbers):
            for lower in sorted({0, number // 2, number - 1} - {-1, number}):
                yield replace(self, numbers=[*self.numbers[:at], lower, *self.numbers[at + 1 :]])

    def _with_child(self, at: int, *child: "Tree") -> "Tree":
        return replace(self, children=[*self.children[:at], *child, *self.children[at + 1 :]])


class Choices:
    """Makes decisions from a seed, or replays a tree's, and records them in `tree`."""

    def __init__(self, source: int | Tree) -> None:
        self.tree = self._recording = Tree("program")
        self._replaying = source if isinstance(source, Tree) else Tree("program")
        self._random = random.Random(source) if isinstance(source, int) else None

    @contextmanager
    def part(self, label: str) -> Iterator[None]:
        """Opens a subtree: a change inside it leaves all other decisions as they were."""
        recording, replaying = self._recording, self._replaying
        at = sum(child.label == label for child in recording.children)
        alike = [child for child in replaying.children if child.label == label]
        self._replaying = alike[at] if at < len(alike) else Tree(label)
        self._recording = Tree(label)
        recording.children.append(self._recording)
        yield
        self._recording, self._replaying = recording, replaying

    def parts(self, label: str, weights: Sequence[float]) -> Iterator[int]:
        """Opens one or more subtrees in turn; `weights` are the odds of one, two, and so on."""
        if self._random:
            count = 1 + self._random.choices(range(len(weights)), weights)[0]
        else:
            count = max(1, sum(child.label == label for child in self._replaying.children))
        for at in range(count):
            with self.part(label):
                yield at

    def weighted(self, options: Sequence[tuple[float, T]]) -> T:
        """One of the options, by its odds. Those with odds of 0 are never taken."""
        if self._random:
            number = self._random.choices(range(len(options)), [odds for odds, _ in options])[0]
        else:
            at, numbers = len(self._recording.numbers), self._replaying.numbers
            number = numbers[at] if at < len(numbers) else 0
            if number >= len(options) or not options[number][0]:
                number = next(n for n, (odds, _) in enumerate(options) if odds)
        self._recording.numbers.append(number)
        return options[number][1]

    def pick(self, options: Sequence[T]) -> T:
        return self.weighted([(1, option) for option in options])

    def chance(self, probability: float) -> bool:
        return self.weighted([(1 - probability, False), (probability, True)])

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.pick(range(len(left)))) for _ in items]
