"""What a Spark task runs, given Arrow batches directly: on the CPU, and on any GPU."""

import pickle

import numpy as np
import pytest

import tilert
from tests.python import modules
from tests.support.build import KERNELS
from tests.support.devices import GPU, devices

pa = pytest.importorskip("pyarrow")

from tilert import sums  # noqa: E402
from tilert.batches import BatchMap  # noqa: E402

FLOATS = pa.list_(pa.float32())
TABLE = {"table": np.float32([10, 20, 30])}


@pytest.fixture(params=[each for each in ("cpu", GPU) if each in devices()])
def device(request):
    return request.param


def mapped(kernel, batches, device="cpu", *columns, **options):
    function = pickle.loads(pickle.dumps(BatchMap(kernel, batches[0].schema, *columns, **options)))
    table = pa.Table.from_batches(function(iter(batches), device))
    assert table.schema == function.schema
    return table.to_pydict()


def ids(*values):
    return pa.record_batch({"name": list("abcdef")[: len(values)], "ids": pa.array(values, "i4")})


def test_dns_records_in_batches_of_any_size(device):
    random, names, metrics = np.random.default_rng(0), list("abcdef"), list("1234567")
    record = random.integers(-1, 3, (300_000, 6))
    columns = {
        name: pa.array(x, mask=(x < 0) & (name == "d"))
        for name, x in zip(names, record.T, strict=True)
    }
    whole = pa.record_batch(columns | {"b": columns["b"].cast("i1")})
    batches = [
        whole[a:b] for a, b in [(0, 1), (1, 1), (1, 70_001), (70_001, 70_100), (70_100, None)]
    ]
    kernel = tilert.load(KERNELS / "dns.tile").dns_metrics
    got = mapped(
        kernel, batches, device, {"record": names}, {"metric": metrics}, nulls={"d": -1}, keep=[]
    )
    down, requests, _, code, time, up = record.T
    asked, succeeded = requests > 0, (time > 0) & (code == 0)
    want = [up, down, asked, asked & (code >= 0), succeeded, time.clip(0), time * succeeded]
    assert list(got) == metrics and (np.array(list(got.values())) == want).all()


def test_lists_shared_arrays_and_widened_results(module, device):
    batch = pa.record_batch({"features": pa.array([[9, 9], [1, 2], [3, 4]], FLOATS)})[1:]
    got = mapped(module.weigh, [batch], device, arguments={"weights": np.float32([1, 2])}, keep=[])
    assert got == {"score": [5, 11], "small": [200, 0]}
    got = mapped(module.affine, [batch], device, {"x": "features"}, arguments={"factor": 3})
    assert got == {"features": [[1, 2], [3, 4]], "y": [[3, 6], [9, 12]]}


def test_a_scalar_may_choose_the_results_type(module, device):
    got = mapped(module.mark, [ids(1, 2)], device, arguments={"value": 0.5})
    assert got["y"] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("mark", {}, "scalar 'value' is missing"),
        ("mark", {"value": 0.5, "T": "i32"}, "i32, which cannot hold 0.5"),
        ("gather", {"table": np.ones((2, 2), "f4")}, "'table' has rank 2, but must have rank 1"),
    ],
)
def test_wrong_arguments_are_refused_before_any_batch(module, name, arguments, words):
    with pytest.raises(tilert.RefusedError, match=words):
        BatchMap(module[name], ids(1).schema, arguments=arguments)


def test_a_column_that_is_changed_is_replaced_and_not_overwritten(module, device):
    batch = pa.record_batch({"x": pa.array([1, 2], "f4"), "y": pa.array([5, 5], "f4")})
    got = mapped(module.add_into, [batch, batch], device, None, {"y": "y"})
    assert got == {"x": [1, 2, 1, 2], "y": [6, 7, 6, 7]}


@pytest.mark.parametrize(
    ("nulls", "names", "results"),
    [
        (1, "abcab", [20, 30, 20, 20, 20]),
        ("drop", "b", [30]),
        ({"ids": "propagate"}, "abcab", [None, 30, None, None, None]),
    ],
)
def test_nulls_are_filled_dropped_or_propagated(module, device, nulls, names, results):
    batches = [ids(None, 2, None), ids(None, None)]
    got = mapped(module.gather, batches, device, arguments=TABLE, nulls=nulls)
    assert got["name"] == list(names) and got["y"] == results


@pytest.mark.parametrize(("kind", "fill"), [("bool", -1), ("u1", -1), ("u1", 256), ("i4", b"1")])
def test_a_number_for_nulls_must_fit_the_columns_own_type(module, kind, fill):
    with pytest.raises(tilert.RefusedError, match="for the nulls of column 'ids'"):
        BatchMap(module.gather, pa.schema({"ids": kind}), arguments=TABLE, nulls=fill)


def test_nulls_in_lists(module):
    batch = pa.record_batch({"x": pa.array([[1, None], None, [3, 4]], FLOATS)})
    assert mapped(module.affine, [batch], nulls="propagate")["y"] == [None, None, [6, 8]]
    assert mapped(module.affine, [batch[:1]], nulls=5)["y"] == [[2, 10]]
    with pytest.raises(tilert.RefusedError, match="column 'x' has a null list"):
        mapped(module.affine, [batch], nulls=5)


def test_a_module_that_was_loaded_for_auto_runs_on_the_tasks_device():
    kernel = tilert.load(modules.OWN, "auto").gather
    with pytest.raises(tilert.RefusedError, match="unknown device 'abacus'"):
        mapped(kernel, [ids(0)], "abacus", arguments=TABLE)


def test_a_fault_ends_the_task(module, device):
    with pytest.raises(tilert.FaultError, match="fault in kernel 'gather'"):
        mapped(module.gather, [ids(0, 3)], device, arguments=TABLE)


WIDE = pa.record_batch(
    {
        "name": ["a", "b"],
        "ids": pa.array([0, None], "i4"),
        "long": [1, 2],
        "pair": pa.array([[1, 2], [3, 4]], FLOATS),
        "ragged": pa.array([[1], [2, 3]], FLOATS),
    }
)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("gather", {}, "column 'ids' has a null"),
        ("gather", {"inputs": {"ids": "other"}}, "there is no column 'other' in name, ids"),
        ("gather", {"inputs": {"ids": "name"}}, "column 'name' has type string"),
        (
            "gather",
            {"inputs": {"ids": "long"}},
            "i32, which cannot hold every i64 of column 'long'",
        ),
        ("gather", {"inputs": {"ids": ["ids"]}}, "'ids' has rank 1, but .* gives 2"),
        ("gather", {"inputs": {"y": "ids"}}, "inputs may have ids, but not 'y'"),
        ("gather", {"outputs": {"y": ["a", "b"]}}, "'y' has rank 1"),
        ("gather", {"outputs": {"y": "name"}, "keep": ["name"]}, "more than one column 'name'"),
        ("gather", {"nulls": {"name": 0}}, "nulls has 'name', but the kernel reads ids"),
        ("gather", {"nulls": "ignore"}, "column 'ids'.* not 'ignore'"),
        ("gather", {"nulls": 0.5}, "column 'ids'.* not 0.5"),
        ("gather", {"nulls": 2**31}, "column 'ids'.* not 2147483648"),
        ("gather", {"arguments": {"table": [1.0]}}, "'table' has type f64"),
        ("affine", {"inputs": {"x": "ragged"}}, "lists of column 'ragged' must be of one length"),
        ("affine", {"inputs": {"x": ["pair"]}}, "column 'pair' holds lists"),
        ("affine", {"inputs": {"x": "pair"}, "outputs": {"y": ["a"]}}, r"'y' has shape \[2, 2\]"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(module, name, options, words):
    with pytest.raises(tilert.RefusedError, match=words):
        mapped(module[name], [WIDE], **{"arguments": TABLE if name == "gather" else {}} | options)


@pytest.mark.parametrize("keys", [["key"], []])
def test_sums_over_several_rounds(monkeypatch, keys):
    monkeypatch.setattr(sums, "ROWS_IN_A_ROUND", 5)
    columns = {"key": ["a", None, "a"], "n": pa.array([100, None, 27], "i1"), "yes": [True] * 3}
    batch = pa.record_batch(columns).select([*keys, "n", "yes"])
    schema = sums.schema_of_sums(batch.schema, keys)
    rows = {tuple(row.values()) for row in sums.sum_batches([batch] * 7, keys, schema).to_pylist()}
    assert rows == ({("a", 889, 14, 14), (None, None, 7, 7)} if keys else {(889, 21, 21)})
    assert sums.sum_batches([batch[:0]], keys, schema) is None


def test_a_sum_is_exact_or_else_refused():
    def total(*numbers):
        batch = pa.record_batch({"n": numbers})
        return sums.sum_batches([batch], [], sums.schema_of_sums(batch.schema, []))["n"].to_pylist()

    assert total(2**62, 2**62, -5) == [2**63 - 5]
    for numbers in ((2**62, 2**62), (-(2**63), -1)):
        with pytest.raises(tilert.Error, match="a sum of column 'n' does not fit"):
            total(*numbers)
