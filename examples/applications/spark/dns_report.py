"""A DNS traffic report on Spark: seven CASE WHEN columns, summed and counted for each server.

It is made by dns.tile, by Spark SQL and by pandas, which must agree exactly, and each is timed.
From the checkout:  python -m examples.applications.spark.dns_report --rows 10000000
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import pandas_udf

import tilert
from examples.applications.spark.local_cluster import local_cluster
from tilert.spark import map_kernel

SOURCE = Path(__file__).resolve().parents[2] / "kernels" / "dns.tile"
RECORD = ["downlink", "requests", "responses", "rcode", "response_time", "uplink"]
METRICS = {
    "bytes_up": "uplink",
    "bytes_down": "downlink",
    "asked": "CASE WHEN requests > 0 THEN 1 ELSE 0 END",
    "answered": "CASE WHEN requests > 0 AND rcode IS NOT NULL THEN 1 ELSE 0 END",
    "succeeded": "CASE WHEN response_time > 0 AND rcode = 0 THEN 1 ELSE 0 END",
    "total_time": "CASE WHEN response_time > 0 THEN response_time ELSE 0 END",
    "success_time": "CASE WHEN response_time > 0 AND rcode = 0 THEN response_time ELSE 0 END",
}
NULLS = {"rcode": -1, "response_time": 0}
PARTS = ["partition", "server", *METRICS, "count"]


def generate(spark: SparkSession, rows: int, partitions: int) -> DataFrame:
    """Records of 500 servers. One in 10 has no response code, and one in 20 no response time."""

    def below(limit: int, seed: int) -> str:
        return f"pmod(xxhash64(id, {seed}), {limit})"

    return spark.range(rows, numPartitions=partitions).selectExpr(
        f"concat('10.0.', {below(2, 0)}, '.', {below(250, 1)}) AS server",
        f"{below(1 << 34, 2)} AS downlink",
        f"int({below(4, 3)}) AS requests",
        f"int({below(4, 4)}) AS responses",
        f"IF({below(10, 5)} = 0, NULL, int({below(4, 6)})) AS rcode",
        f"IF({below(20, 7)} = 0, NULL, {below(5000, 8)} - 500) AS response_time",
        f"{below(1 << 20, 9)} AS uplink",
    )


def by_tile(records: DataFrame) -> DataFrame:
    kernel = tilert.load(SOURCE).dns_metrics
    columns = {"record": RECORD}, {"metric": list(METRICS)}
    return map_kernel(records, kernel, *columns, nulls=NULLS, sum_by=["server"])


def summed(metrics: DataFrame) -> DataFrame:
    groups = metrics.groupBy(sql.spark_partition_id().alias("partition"), "server")
    return groups.agg(
        *(sql.sum(name).alias(name) for name in METRICS), sql.count("*").alias("count")
    )


def by_sql(records: DataFrame) -> DataFrame:
    return summed(records.selectExpr("server", *(f"{x} AS {name}" for name, x in METRICS.items())))


def by_tile_summed_by_spark(records: DataFrame) -> DataFrame:
    kernel = tilert.load(SOURCE).dns_metrics
    columns = {"record": RECORD}, {"metric": list(METRICS)}
    return summed(map_kernel(records, kernel, *columns, nulls=NULLS, keep=["server"]))


def pandas_metrics(record: pd.DataFrame) -> pd.DataFrame:
    code, delay = (record[name].fillna(fill).astype("int64") for name, fill in NULLS.items())
    asked, succeeded = record.requests > 0, (delay > 0) & (code == 0)
    columns = [record.uplink, record.downlink, asked, asked & (code >= 0), succeeded]
    columns += [delay.clip(lower=0), delay.where(succeeded, 0)]
    return pd.DataFrame(dict(zip(METRICS, columns, strict=True)), dtype="int64")


def by_pandas_udf(records: DataFrame) -> DataFrame:
    make_udf: Any = pandas_udf  # whose declared types leave out a DataFrame of columns
    udf = make_udf(pandas_metrics, ", ".join(f"{name} long" for name in METRICS))
    metrics = records.select("server", udf(sql.struct(*RECORD)).alias("metric"))
    return summed(metrics.select("server", "metric.*"))


def by_pandas_in_partitions(records: DataFrame) -> DataFrame:
    def report(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        sums = [pandas_metrics(x).assign(count=1).groupby(x.server).sum() for x in batches]
        if sums and (task := TaskContext.get()):
            total = pd.concat(sums).groupby("server").sum().reset_index()
            yield total.assign(partition=task.partitionId())[PARTS]

    numbers = ", ".join(f"{name} long" for name in PARTS[2:])
    return records.mapInPandas(report, f"partition int, server string, {numbers}")


WAYS: dict[str, Callable[[DataFrame], DataFrame]] = {
    "Spark SQL": by_sql,
    "dns.tile, with sum_by": by_tile,
    "dns.tile, summed by Spark": by_tile_summed_by_spark,
    "mapInPandas, summed in each partition": by_pandas_in_partitions,
    "a pandas UDF, summed by Spark": by_pandas_udf,
}


def collected(parts: DataFrame) -> list[tuple[Any, ...]]:
    """The whole report, from that of each partition."""
    return sorted(map(tuple, parts.groupBy("server").sum(*PARTS[2:]).collect()))


def whole_by_sql(records: DataFrame) -> list[tuple[Any, ...]]:
    sums = [sql.expr(f"sum({each})") for each in METRICS.values()]
    return sorted(map(tuple, records.groupBy("server").agg(*sums, sql.count("*")).collect()))


def compare(records: DataFrame, repeats: int) -> None:
    parts, whole = sorted(map(tuple, by_sql(records).collect())), whole_by_sql(records)
    print(f"{sum(row[-1] for row in whole):,} records, {len(whole)} servers, {len(parts)} parts")
    for name, way in WAYS.items():
        if sorted(map(tuple, way(records).collect())) != parts:
            raise SystemExit(f"{name}: the partitions' reports differ from Spark SQL's")
    times: dict[str, list[float]] = {name: [] for name in WAYS}
    for _ in range(repeats):
        for name, way in WAYS.items():
            start = time.perf_counter()
            report = whole_by_sql(records) if way is by_sql else collected(way(records))
            times[name].append(time.perf_counter() - start)
            if report != whole:
                raise SystemExit(f"{name}: the whole report differs from Spark SQL's")
    for name, seconds in times.items():
        print(f"| {name} | equal | {min(seconds):.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--partitions", type=int, default=4)
    parser.add_argument("--batch", type=int, default=65536, help="rows in an Arrow batch")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    settings = {"spark.sql.execution.arrow.maxRecordsPerBatch": str(options.batch)}
    with local_cluster(settings=settings) as spark:
        compare(generate(spark, options.rows, options.partitions).cache(), options.repeats)


if __name__ == "__main__":
    main()
