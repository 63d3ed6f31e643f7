"""The figures and verdicts, from counters that the stand-in is told, and the page."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.profile.profiling import SHARE, SLOW, profile, report, stages_of, stand_ins
from tests.support.build import KERNELS

BUMP = "--kernel bump N=1000000 --config 0"
LOADED = "smsp__sass_data_bytes_mem_global_op_ld.sum"
STRIDED = {LOADED: 8e6, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": 0}
SPILLED = {"l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum": 1e7}


def test_the_screen_gives_each_figure() -> None:
    assert profile("cuda", BUMP).stdout.splitlines()[:13] == [
        "bump N=1000000 on Stand-in GPU 0, config 0 BLOCK=256",
        "100 us, 440 GB/s of tensors",
        "",
        "stage at kernels.tile:5: 100 us, 3,907 blocks of 64 threads",
        "  memory      1.00 TB/s, 20% of the peak; read 60.0 MB, wrote 40.0 MB",
        "  caches      L2 at 30% of its peak, L1 at 10%",
        "  arithmetic  2.00 TFLOP/s, 4% of the f32 peak",
        "  issue       in 15% of the cycles; the busiest pipe is multiply-add, at 8%",
        "  occupancy   80% of a possible 100%, limited by threads; 40 registers, 512 B shared",
        "  coalescing  loads use 75% of the bytes that they move, stores 100%",
        "  banks       7 conflicts in 1,000 passes through shared memory",
        "  spills      none",
        "",
    ]


def test_json_gives_the_same() -> None:
    (stage,) = stages_of(report("cuda", BUMP))
    expected = {
        "microseconds": 100,
        "memory_percent_of_peak": 20,
        "gigaoperations_per_second": 2000,
        "operations_percent_of_peak": 4,
        "occupancy_percent": 80,
        "occupancy_limit": "threads",
        "load_coalescing_percent": 75,
        "bank_conflicts": 7,
        "local_bytes_moved": 0,
    }
    assert {key: stage[key] for key in expected} == expected


def test_many_stages_fit_one_screen() -> None:
    lines = profile(
        "cuda", "H=82 W=258 steps=9", source=KERNELS / "jacobi.tile"
    ).stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert sum("9 times" in line for line in lines) == 2


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("latency", {}),
        ("too brief", {"gpu__time_duration.sum": 2000}),
        ("uncoalesced", STRIDED),
        (
            "bank conflicts",
            {
                "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum": 900,
                "l1tex__data_pipe_lsu_wavefronts" + SHARE: 90,
            },
        ),
        (
            "contended atomics",
            {"lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed": 90},
        ),
        ("bound by memory", {"dram__bytes.sum.peak_sustained": 550}),
        ("bound by arithmetic", {"sm__pipe_fp64_cycles_active" + SHARE: 90}),
        ("bound by issue", {"smsp__issue_active" + SHARE: 90}),
        ("bound by caches", {"lts__t_sectors" + SHARE: 90}),
        ("idle tail", {"sm__cycles_active" + SHARE: 40}),
    ],
)
def test_counters_decide_the_verdict(kind: str, changes: dict[str, float]) -> None:
    verdict = report("cuda", BUMP, stand_ins(changes))["verdict"]
    assert verdict["kind"] == kind and verdict["try"]


@pytest.mark.parametrize("option", ["", "--no-counters"])
@pytest.mark.parametrize(
    ("name", "sizes", "changes", "kind", "advice"),
    [
        ("strided", "M=64 N=8192", STRIDED, "uncoalesced", "@tile(32) on the loop over 'n'"),
        ("few_blocks", "N=9999", {}, "too few blocks", "@split(1024) on the loop over 'i'"),
        ("spills", "M=1 N=2200000 --repeats 1", SPILLED, "spills", "@tile(4096) in place of 16384"),
    ],
)
def test_a_mistake_gets_advice_that_names_its_loop(
    name: str, sizes: str, changes: dict[str, float], kind: str, advice: str, option: str
) -> None:
    environment = stand_ins(changes, local=512 * (kind == "spills"))
    verdict = report("cuda", f"{sizes} {option}", environment, SLOW / f"{name}.tile")["verdict"]
    assert verdict["kind"] == kind and advice in verdict["try"]


def test_few_blocks_get_no_advice_that_would_not_apply() -> None:
    verdict = report("cuda", "--kernel some_sums M=2 N=99999", stand_ins())["verdict"]
    assert verdict["kind"] == "too few blocks" and verdict["try"].startswith("a larger problem")


class Page(HTMLParser):
    """Checks that tags nest, and keeps them."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.open: list[str] = []
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.feed(text)
        assert not self.open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attrs)))
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop() == tag


def test_the_page_stands_alone_with_a_point_and_a_column_for_each_configuration() -> None:
    profile("cuda", "--kernel bump N=1000 --html page.html")
    text = Path("page.html").read_text()
    tags = Page(text).tags
    assert not re.search(r"<script|<link|src=|href=|url\(|\bnan\b|\binf\b", text)
    assert re.findall(r"<div class=dim>(BLOCK=\d+)", text) == ["BLOCK=256", "BLOCK=512"]
    assert "memory, 5.00 TB/s" in text and "f32, 50.0 TFLOP/s" in text
    points = [(float(str(at["cx"])), float(str(at["cy"]))) for tag, at in tags if tag == "circle"]
    ticks = {
        (anchor, label): (float(x), float(y))
        for x, y, anchor, label in re.findall(r"x=(\d+) y=(\d+) text-anchor=(\w+)>([\d.]+)<", text)
    }
    expected = ticks["middle", "2"][0], ticks["end", "2"][1] - 4  # FLOP/B, and TFLOP/s
    assert points == [pytest.approx(expected, abs=1)] * 2


def test_the_page_escapes_what_it_is_given() -> None:
    source = Path("<b>&.tile")
    source.write_text((SLOW / "strided.tile").read_text() + "\n")
    profile("sim:sm_80", "M=8 N=8 --html page.html", source=source.resolve())
    text = Path("page.html").read_text()
    Page(text)
    assert "&#60;b&#62;&#38;.tile:4" in text and "It needs counters" in text


def test_a_page_that_cannot_be_written_is_an_error() -> None:
    assert "no/page.html" in profile("cuda", f"{BUMP} --html no/page.html", status=1).stderr
