"""Patterns that multiply matrices. Their factors are small, so that every sum is exact."""

from dataclasses import dataclass

from tests.generator.model import Draft, Scope
from tests.generator.statements import Code, braced


@dataclass(frozen=True)
class Family:
    elements: tuple[str, str]
    cast: str  # of a computed factor
    total: str
    results: tuple[str, ...] = ("f32", "bf16", "f16")


FAMILIES = (
    (8, Family(("bf16", "bf16"), "bf16", "f32")),
    (3, Family(("f16", "f16"), "f16", "f32")),
    (1.5, Family(("f8e4m3", "f8e5m2"), "f8e4m3", "f32")),
    (2, Family(("i8", "u8"), "i8", "i32", ("i32", "i16", "u8"))),
    (1.5, Family(("f32", "f32"), "tf32", "f32")),
    (1, Family(("bf16", "i8"), "bf16", "f32")),
    (2, Family(("f32", "bf16"), "f32", "f32")),
    (1, Family(("f64", "f64"), "f64", "f64", ("f64", "f32"))),
)


@dataclass
class Writer:
    draft: Draft
    scope: Scope
    family: Family
    batch: str  # an iterator with the extent 2, or none

    def note(self, annotations: str) -> str:
        return annotations if self.scope.annotated else ""

    def element(self, side: int, *axes: tuple[str, str], mode: str = "", element: str = "") -> str:
        """Of a new tensor. Each axis is an index and its extent."""
        if self.batch and (mode or self.draft.choices.chance(0.6)):
            axes = ((self.batch, "2"), *axes)
        extents = [extent for _, extent in axes]
        name = self.draft.tensor(mode, element or self.family.elements[side], extents)
        return f"{name}[{', '.join(index for index, _ in axes)}]"

    def factor(self, side: int, own: tuple[str, str], reduced: tuple[str, str]) -> str:
        choices, (i, extent), (k, depth) = self.draft.choices, own, reduced
        kind = choices.pick(("plain",) * 6 + ("gather", "pad", "slice", "computed", "triangle"))
        if kind == "gather":
            own = f"mod({self.element(side, own, element='i32')} + {i}, {extent})", extent
        if kind == "pad":
            own, reduced = (f"{i} + 1", extent), (f"{k} - {choices.pick((16, 1))}", depth)
        if kind == "slice":
            reduced = f"{k} + {choices.pick((16, 3))}", f"{depth} + 32"
        value = self.element(side, *((reduced, own) if choices.chance(0.4) else (own, reduced)))
        value = f"pad({value}, 0)" if kind == "pad" else value
        if kind == "computed":
            value = f"{self.family.cast}({value} - {self.element(side, reduced)} + 1)"
        if kind == "triangle":
            value = f"({k} <= {i} ? {value} : 0)"
        return f"tf32({value})" if self.family.cast == "tf32" else value

    def term(self, m: tuple[str, str], n: tuple[str, str], k: tuple[str, str]) -> str:
        factors = [self.factor(0, m, k), self.factor(1, n, k)]
        return " * ".join(self.draft.choices.shuffled(factors))

    def steps(self, may_split: bool = False) -> str:
        choices = self.draft.choices
        split = f"@split({choices.pick((2, 3))}) " if may_split and choices.chance(0.2) else ""
        tile = choices.pick((64, 32, 16, 128, 24, 0))
        pipeline = f" @pipeline({choices.pick((3, 1, 2, 5))})" if choices.chance(0.7) else ""
        return self.note(f"{split}@tile({tile}){pipeline}" if tile else "")

    def store(self, value: str, m: tuple[str, str], n: tuple[str, str]) -> list[str]:
        choices = self.draft.choices
        if choices.chance(0.25):
            value = f"{value} + {self.element(0, n)}"
        if choices.chance(0.15):
            value = f"max({value}, 0) - {self.element(0, m, n)}"
        mode = choices.pick(("out", "out", "inout"))
        axes = (n, m) if choices.chance(0.15) else (m, n)
        target = self.element(0, *axes, mode=mode, element=choices.pick(self.family.results))
        line = f"{target} {'+=' if mode == 'inout' else '='} {value};"
        return braced(f"if {n[0]} <= {m[0]}", [line]) if choices.chance(0.1) else [line]

    def finish(self, lines: list[str]) -> Code:
        return Code(braced(f"for {self.batch} in 2", lines) if self.batch else lines, self.scope)


ROW, COLUMN, STEP = ("m", "M"), ("n", "N"), ("k", "K")


def open_writer(draft: Draft, scope: Scope) -> tuple[Writer, int, int]:
    """Also gives a tile's rows and columns."""
    choices = draft.choices
    draft.lengths |= {
        "M": (128, 136, 257, 64, 40, 200, 1, 0),
        "N": (64, 128, 144, 96, 131, 16, 1),
        "K": (64, 160, 96, 80, 33, 16, 1, 0),
    }
    draft.warps, draft.strided_odds = (None, None, 4, 4, 8, 8, 2, 12), 0.03
    writer = Writer(draft, scope, choices.weighted(FAMILIES), "b" * choices.chance(0.2))
    return (
        writer,
        choices.pick((64, 128, 128, 32, 16, 48, 192)),
        choices.pick((64, 128, 32, 48, 24)),
    )


def products(draft: Draft, scope: Scope) -> Code:
    """One or two sums for each element, written in any way."""
    (writer, rows, columns), choices = open_writer(draft, scope), draft.choices
    draft.cluster_odds, total = 0.3, writer.family.total
    form = choices.pick(("sum", "sum", "loop", "pair", "apart", "taps"))
    steps = writer.steps(may_split=form != "apart")
    if form == "taps":
        a, b = writer.element(0, ROW, ("r", "3"), STEP), writer.element(1, ("r", "3"), STEP, COLUMN)
        lines = [f"let s = sum({a} * {b} for r in 3, k in K {writer.note('@tile(1, 32)')});"]
    elif form == "pair":
        first = writer.factor(0, ROW, STEP)
        sums = [f"{name} += {first} * {writer.factor(1, COLUMN, STEP)};" for name in "tu"]
        lines = [
            f"var t = {total}(0);",
            f"var u = {total}(1);",
            *braced(f"for k in K {steps}", sums),
        ]
        lines.append("let s = t - u;")
    elif form == "loop":
        body = [f"s += {writer.term(ROW, COLUMN, STEP)};"]
        lines = [
            f"var s = {total}({writer.element(0, ROW)});",
            *braced(f"for k in K {steps}", body),
        ]
    else:
        sums = [
            f"sum({writer.term(ROW, COLUMN, STEP)} for k in K {steps})"
            for _ in range(1 + (form == "apart"))
        ]
        lines = [f"let s = {' - '.join(sums)};"]
    group = f" @group({choices.pick((2, 3, 8))})" if choices.chance(0.4) else ""
    header = f"for m in M, n in N {writer.note(f'@tile({rows}, {columns}){group}')}"
    return writer.finish(braced(header, lines + writer.store("s", ROW, COLUMN)))


def block_products(draft: Draft, scope: Scope) -> Code:
    """A block keeps arrays for its rows: a product's totals, or what it feeds to another."""
    (writer, rows, columns), choices = open_writer(draft, scope), draft.choices
    total, cast, note = writer.family.total, writer.family.cast, writer.note("@pipeline(2)")
    if choices.chance(0.3):
        update = choices.pick(("acc[m, n] += {};", "acc[m, n] = {} + acc[m, n];"))
        body = [update.format(f"sum({writer.term(ROW, COLUMN, STEP)} for k in ks)")]
        each = "for m in rows, n in cols"
        lines = [
            f"var acc[m in rows, n in cols] = {total}(0);",
            *braced(f"for ks in tiles(K, 32) {note}", braced(each, body)),
            *braced(each, writer.store("acc[m, n]", ROW, COLUMN)),
        ]
        header = f"for rows in tiles(M, {rows}), cols in tiles(N, {columns})"
        return writer.finish(braced(header, lines))
    width, depth = (str(choices.pick((32, 64, 16, 40))) for _ in range(2))
    end, masked = choices.pick((("N", "n > m + 9"), ("N", "false"), ("min(rows.end, N)", "n > m")))
    dot = f"sum({writer.term(ROW, COLUMN, ('e', depth))} for e in {depth})"
    second = f"{cast}(weight[n]) * {writer.factor(1, ('d', width), COLUMN)}"
    shrink = choices.pick(("", " * (best > top[m] ? 0 : 1)"))
    row = [
        f"let score[n in cols] = {masked} ? {total}(-9) : {dot};",
        "let best = max(score[n] for n in cols);",
        "let weight[n in cols] = clamp(score[n] / 1, -2, 4);",
        *braced(
            f"for d in {width}", [f"acc[m, d] = acc[m, d]{shrink} + sum({second} for n in cols);"]
        ),
        "top[m] = max(top[m], best);",
    ]
    lines = [
        f"var top[m in rows] = {total}(-99);",
        f"var acc[m in rows, d in {width}] = {total}(0);",
        *braced(f"for cols in tiles({end}, {columns}) {note}", braced("for m in rows", row)),
        *braced(
            f"for m in rows, d in {width}", writer.store("acc[m, d] + top[m]", ROW, ("d", width))
        ),
    ]
    return writer.finish(braced(f"for rows in tiles(M, {rows})", lines))


def reduced_products(draft: Draft, scope: Scope) -> Code:
    """Each row's products are reduced, as in a search for nearest neighbours."""
    writer, rows, columns = open_writer(draft, scope)
    reducer, family = draft.choices.pick(("max", "argmax", "argmin")), writer.family
    dot = f"sum({writer.term(ROW, COLUMN, STEP)} for k in K {writer.steps()})"
    target = writer.element(0, ROW, mode="out", element=family.total if reducer == "max" else "i64")
    line = f"{target} = {reducer}({dot} for n in N {writer.note(f'@tile({columns})')});"
    return writer.finish(braced(f"for m in M {writer.note(f'@tile({rows})')}", [line]))


def convolution(draft: Draft, scope: Scope) -> Code:
    (writer, rows, columns), choices = open_writer(draft, scope), draft.choices
    writer.batch, draft.cluster_odds = "", 0.3
    draft.lengths |= {"M": (7, 12, 1, 9), "N": (32, 48, 19), "K": (32, 16, 48, 5)}
    step, taps, shift = choices.pick((1, 1, 2)), choices.pick((3, 2, 5)), choices.pick((1, 0, 2))
    y, x = (f"{step} * {i} + {t} - {shift}" for i, t in ("yr", "xs"))
    pixel = writer.element(0, ("i", "3"), (y, "M"), (x, "M + 2"), STEP)
    weight = writer.element(1, COLUMN, ("r", str(taps)), ("s", "2"), STEP)
    term = f"pad({pixel}, 0) * {weight}"
    axes = ("i", "3"), ("y", "M"), ("x", "M + 1"), COLUMN
    target = writer.element(0, *axes, mode="out", element=writer.family.results[0])
    line = (
        f"{target} = sum({term} for r in {taps}, s in 2, k in K {writer.note('@tile(1, 1, 32)')});"
    )
    pixels = "for i in 3, y in M, x in M + 1"
    if not scope.annotated:
        return writer.finish(braced(f"{pixels}, n in N", [line]))
    inner = braced(f"{pixels} @fuse @tile({rows})", braced("for n in cols", [line]))
    return writer.finish(braced(f"for cols in tiles(N, {columns})", inner))
