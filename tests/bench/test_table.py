from tests.bench.table import Row, all_tables, configurations_table, results_table


def cells(table):
    return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in table.splitlines()]


def test_ratios_use_the_best_peer_that_has_a_time():
    rows = [
        Row("a", {"tilec": 10.0}, {"torch": 80.0, "triton": 40.0}, 9.0, {"tilec": "B=1"}),
        Row("b", {"tilec": 20.0}, {"torch": 20.0, "triton": "wrong"}, 8.0, {"tilec": "B=2"}),
    ]
    heading, _, a, b, mean = cells(results_table(rows))
    assert heading[:5] == ["Workload", "tilec", "torch", "triton", "floor"]
    assert a == ["a", "10.0", "80.0", "40.0", "9.0", "4.000", "90.0%", "B=1"]
    assert b == ["b", "20.0", "20.0", "wrong", "8.0", "1.000", "40.0%", "B=2"]
    assert mean == ["**Geometric mean**", "", "", "", "", "2.000", "60.0%", ""]


def test_a_further_module_is_no_peer_and_has_its_own_share_of_the_floor():
    row = Row("a", {"tilec": 10.0, "bare": 8.0}, {"torch": 30.0}, 4.0)
    heading, _, line, _ = cells(results_table([row]))
    assert heading[-2:] == ["floor / tilec", "floor / bare"]
    assert line == ["a", "10.0", "8.0", "30.0", "4.0", "3.000", "40.0%", "50.0%"]


def test_the_mean_says_when_it_leaves_out_a_failure():
    rows = [
        Row("a", {"tilec": 10.0}, {"torch": 30.0}, 5.0),
        Row("b", {"tilec": "failed: a |\nb"}, {"cudnn": 1.0}, 1.0),
    ]
    *_, failure, mean = cells(results_table(rows))
    assert failure == ["b", "failed: a \\| b", "", "1.0", "1.0", "", ""]
    assert mean[-2:] == ["3.000 (1 of 2)", "50.0% (1 of 2)"]


def test_a_cliff_is_a_ratio_of_times_for_a_byte():
    rows = [
        Row("a", {"tilec": 10.0}, bytes=800),
        Row("a", {"tilec": 12.0}, cliff="sizes + 1", bytes=900),
        Row("a", {"tilec": "wrong"}, cliff="all offset", bytes=800),
    ]
    usual, cliffs = map(cells, all_tables(rows).split("\n\n"))
    assert [line[0] for line in usual[2:]] == ["a", "**Geometric mean**"]
    assert cliffs[2] == ["a", "", "1.07x", "", "wrong"]


def test_configurations_are_listed_fastest_first():
    row = Row("a", configurations={"B=1": "wrong in 1 elements", "B=2": 9.0, "B=4": 3.0})
    assert [line[0] for line in cells(configurations_table(row))[2:]] == ["B=4", "B=2", "B=1"]
