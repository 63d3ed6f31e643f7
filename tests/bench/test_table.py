from tests.bench.table import Row, configurations_table, results_table


def cells(table):
    return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in table.splitlines()]


def test_ratios_use_the_best_peer_that_has_a_time():
    rows = [
        Row("a", {"tilec": 10.0}, {"torch": 80.0, "triton": 40.0}, 9.0, "B=1"),
        Row("b", {"tilec": 20.0}, {"torch": 20.0, "triton": "wrong in 3 elements"}, 8.0, "B=2"),
    ]
    heading, _, a, b, mean = cells(results_table(rows))
    assert heading[:5] == ["Workload", "tilec", "torch", "triton", "floor"]
    assert a == ["a", "10.0", "80.0", "40.0", "9.0", "4.000", "90.0%", "B=1"]
    assert b == ["b", "20.0", "20.0", "wrong in 3 elements", "8.0", "1.000", "40.0%", "B=2"]
    assert mean == ["**Geometric mean**", "", "", "", "", "2.000", "60.0%", ""]


def test_a_further_module_is_a_column_and_no_peer():
    row = Row("a", {"tilec": 10.0, "trial": 1.0}, {"torch": 30.0}, None, "")
    assert cells(results_table([row]))[2] == ["a", "10.0", "1.0", "30.0", "", "3.000", "", ""]


def test_the_mean_says_when_it_leaves_out_a_failure():
    rows = [
        Row("a", {"tilec": 10.0}, {"torch": 30.0}, 5.0, ""),
        Row("b", {"tilec": "failed: a |\nb"}, {"cudnn": 1.0}, 1.0, ""),
    ]
    *_, failure, mean = cells(results_table(rows))
    assert failure == ["b", "failed: a \\| b", "", "1.0", "1.0", "", "", ""]
    assert mean == ["**Geometric mean of 1 of 2**", "", "", "", "", "3.000", "50.0%", ""]


def test_configurations_are_listed_fastest_first():
    row = Row("a", {}, {}, None, "", {"B=1": "wrong in 1 elements", "B=2": 9.0, "B=4": 3.0})
    assert [line[0] for line in cells(configurations_table(row))[2:]] == ["B=4", "B=2", "B=1"]
