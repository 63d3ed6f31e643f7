"""Real PySpark, with two executor processes on this machine."""

import datetime
import json
import os
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tilert
from tests.support.build import BUILD, ROOT, run

pytest.importorskip("pyspark")

from examples.applications.spark import dns_report
from examples.applications.spark.local_cluster import local_cluster
from tilert import spark as tile_spark

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.skipif(not shutil.which("java"), reason="there is no Java"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet"),
]
# Spends less on starting.
BRIEF_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(autouse=True, scope="module")
def environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'runtime/python'}")
        patch.setenv("JAVA_TOOL_OPTIONS", BRIEF_JAVA)
        yield


@pytest.fixture(scope="module")
def spark(environment):
    settings = {"spark.sql.execution.arrow.maxRecordsPerBatch": "999"}
    with local_cluster(megabytes=512, settings=settings) as session:
        yield session


def test_the_report_of_each_partition_and_of_all_equals_spark_sqls(spark):
    records = dns_report.generate(spark, 10_000, partitions=4)
    parts = dns_report.by_tile(records)
    assert sorted(parts.collect()) == sorted(dns_report.by_sql(records).collect())
    whole = dns_report.collected(parts)
    assert whole == dns_report.whole_by_sql(records) and sum(row[-1] for row in whole) == 10_000


def test_columns_pass_through_and_a_null_is_refused_by_name(spark, module):
    rows = "(TIMESTAMP'2020-01-02 03:04', 2, array(1Y)), (NULL, NULL, NULL)"
    frame = spark.sql(f"SELECT * FROM VALUES {rows} t(`a.b`, ids, c)")
    moment = datetime.datetime(2020, 1, 2, 3, 4)
    table = {"table": np.float32([10, 20, 30])}
    got = tile_spark.map_kernel(frame, module.gather, arguments=table, nulls="propagate")
    assert got.dtypes == [*frame.dtypes, ("y", "float")]
    assert got.collect() == [(moment, 2, [1], 30), (None,) * 4]
    with pytest.raises(Exception, match="RefusedError: column 'ids' has a null"):
        tile_spark.map_kernel(frame, module.gather, arguments=table).collect()
    with pytest.raises(tilert.RefusedError, match="sum_by makes a column 'count'"):
        tile_spark.map_kernel(
            frame, module.gather, None, {"y": "count"}, arguments=table, sum_by=[]
        )


def test_a_timestamp_is_a_key_and_a_column_that_is_not_used_has_any_type(spark, module):
    others = "array(id) AS list", "make_interval(1, 2, 3) AS span"
    frame = spark.range(3, numPartitions=1).selectExpr(
        "id AS ids", "timestamp_seconds(id DIV 2) AS time", *others
    )

    def summed(*keys, **inputs):
        return tile_spark.map_kernel(
            frame, module.mark, inputs, arguments={"value": 5}, sum_by=keys
        )

    got = summed("time").selectExpr("unix_seconds(time)", "y", "count").collect()
    assert sorted(got) == [(0, 5, 2), (1, 5, 1)]
    with pytest.raises(
        tilert.RefusedError, match="cannot group by column 'list', of array<bigint>"
    ):
        summed("list")
    with pytest.raises(tilert.RefusedError, match="column 'time' has type timestamp; cast"):
        summed(ids="time")


def test_the_device_is_the_tasks(monkeypatch):
    def device_of(*addresses):
        resources = {"gpu": SimpleNamespace(addresses=addresses)} if addresses else {}
        return tile_spark.device_of_task(
            SimpleNamespace(resources=lambda: resources, cpus=lambda: 3)
        )

    counts = {"cuda": 0, "hip": 0}
    monkeypatch.setattr(tile_spark, "extension", lambda: SimpleNamespace(count_devices=counts.get))
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b"})
    assert device_of() == "cpu" and os.environ["TILERT_THREADS"] == "3"
    with pytest.raises(tilert.Error, match="no driver finds a GPU"):
        device_of("0")
    counts["hip"] = 2
    assert device_of("1", "0") == "hip:1"
    counts["cuda"] = 2
    assert device_of("GPU-b") == "cuda:1"
    with pytest.raises(tilert.Error, match="does not list"):
        device_of("GPU-c")


@pytest.mark.long
def test_the_example_agrees_every_way():
    module = "examples.applications.spark.dns_report"
    done = run(sys.executable, "-m", module, "--rows=10000", "--repeats=1")
    assert done.stdout.count("| equal |") == len(dns_report.WAYS), done.stderr


ON_GPUS = """
import sys, tilert
from examples.applications.spark import dns_report
from examples.applications.spark.local_cluster import local_cluster
settings = {f"spark.{who}.resource.gpu.amount": "1" for who in ("worker", "executor", "task")}
settings["spark.worker.resource.gpu.discoveryScript"] = sys.argv[1]
with local_cluster(1, 512, settings) as spark:
    dns_report.by_tile(dns_report.generate(spark, 1, partitions=1)).collect()
    def opened(batches):
        import pyarrow, tilert.devices
        yield pyarrow.record_batch({"name": list(tilert.devices.opened)})
    print(spark.range(1, numPartitions=1).mapInArrow(opened, "name string").first().name)
"""


@pytest.mark.long
def test_a_task_opens_the_gpu_that_spark_gave_it(tmp_path, monkeypatch):
    """The stand-in driver runs no kernel. One row, because a sum of noise overflows."""
    discovery = tmp_path / "discover"
    discovery.write_text(f"#!/bin/sh\necho '{json.dumps({'name': 'gpu', 'addresses': ['1']})}'\n")
    discovery.chmod(0o755)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/driver"))
    done = run(sys.executable, "-c", ON_GPUS, discovery)
    assert done.stdout == "cuda:1\n", done.stderr
