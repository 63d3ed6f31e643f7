"""How long tuning takes, how good its choice is, and how good a distilled rule is."""

import math
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tilert
from tests.overhead.programs import HERE, Workshop, output_of
from tests.support.build import KERNELS, TILERUN, run, tilec

Shape = tuple[int, int, int]
ARGMAX = KERNELS / "argmax.tile"


class Trials:
    """`values` is a long array on the device, of which each shape takes the start."""

    def __init__(self, workshop: Workshop, device: str, values: Any) -> None:
        self.workshop, self.device, self.values = workshop, device, values
        self.most = len(values)
        self.rules = workshop.folder / "argmax.tune"
        self.whole = self.compile(ARGMAX, "whole.cubin")
        self.usual = self.compile(HERE / "usual_argmax.tile", "usual.cubin")

    def compile(self, source: Path, name: str, *options: str | Path) -> Path:
        """`name` ends as a file for a GPU would. A cubin leaves the driver nothing to compile."""
        module = self.workshop.folder / (f"{name}.so" if self.device == "cpu" else name)
        tilec(source, "--arch", self.workshop.arch, *options, "-o", module)
        return module

    def tensor(self, shape: Shape) -> Any:
        return self.values[: math.prod(shape)].reshape(shape)

    def new_key_milliseconds(self, call: Callable[[Any], Any], wait: Callable[[], None]) -> float:
        """The first key compiles and warms. The others are alike enough to need no new code."""
        times = []
        for less in range(4):
            x = self.tensor((self.most // 8192 - 16 * less, 1024, 1))
            wait()
            start = time.perf_counter()
            call(x)
            wait()
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times[1:])

    def losses(self, chooser: Path, shapes: list[Shape], repeats: int) -> list[float]:
        """For each shape, the time of what `chooser` runs over that of the best configuration."""
        choosing, whole = tilert.load(chooser).argmax, tilert.load(self.whole).argmax
        choices = [choosing.best(self.tensor(shape)).text for shape in shapes]
        tilert.configure_tuning(self.device, repeats=repeats)
        found = []
        for x, choice in zip(map(self.tensor, shapes), choices, strict=True):
            allowed = whole.configurations(x)
            times = {each.text: whole.pinned(each).measure(x) for each in allowed}
            found.append(times[choice] / min(times.values()))
        tilert.configure_tuning(self.device)
        return found

    def usual_shapes(self) -> list[Shape]:
        most = self.most // 2
        rows = [(most // n, n, 1) for n in (32, 256, 4096)]
        return [*rows, (4, most // 4, 1), (16, most // 1024, 64), (64, 100, 1)]

    def random_shapes(self, seed: int, count: int) -> list[Shape]:
        draw, shapes = random.Random(seed), set[Shape]()
        while len(shapes) < count:
            m, n, k = (
                int(2 ** draw.uniform(low, high)) for low, high in ((0, 20), (3, 24), (1, 9))
            )
            shape = (m, n, k if draw.random() < 0.4 else 1)
            if self.most >> 14 <= math.prod(shape) <= self.most // 2:
                shapes.add(shape)
        return sorted(shapes)

    def distil(self, count: int) -> str:
        """Tunes here, where the inputs are on the device already; tilerun distils the file."""
        tilert.configure_tuning(self.device, cache=self.rules, budget_microseconds=8000)
        kernel = tilert.load(self.whole).argmax
        for shape in self.random_shapes(1, count):
            kernel.best(self.tensor(shape))
        tilert.configure_tuning(self.device)
        sizes = ["M=1", "N=8", "K=1"]
        printed = output_of(
            TILERUN, "tune", self.whole, "--device", self.device, *sizes, "-o", self.rules
        )
        return printed.partition("\n\n")[2] or printed

    def fate_of_wrong_one(self) -> str:
        options = ["--kernel", "disagrees", "--device", self.device]
        said = run(TILERUN, "tune", self.usual, *options, "N=1000003").stderr
        return "dropped" if "disagrees: element 1000002 " in said else f"WRONG: {said}"
