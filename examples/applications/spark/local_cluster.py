"""A Spark cluster of separate executor processes on this machine. It listens only on loopback."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"


def private_home(folder: Path) -> Path:
    """Spark's workers write into its home, which may be read-only or shared."""
    installed = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)
    home = folder / "spark"
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(installed / part)
    return home


@contextlib.contextmanager
def local_cluster(
    executors: int = 2, megabytes: int = 2048, settings: Mapping[str, str] | None = None
) -> Iterator[SparkSession]:
    with tempfile.TemporaryDirectory(prefix="tile-spark-") as folder:
        home = private_home(Path(folder))
        scala = next(home.glob("jars/spark-core_*.jar")).name.split("_")[1].partition("-")[0]
        os.environ.update(
            SPARK_HOME=str(home),
            SPARK_SCALA_VERSION=scala,
            SPARK_LOCAL_IP=LOOPBACK,
            SPARK_LOCAL_HOSTNAME=LOOPBACK,
            SPARK_LOCAL_DIRS=folder,
            PYSPARK_PYTHON=sys.executable,
        )
        builder = SparkSession.builder.master(f"local-cluster[{executors},1,{megabytes}]")
        for key, value in {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.master.rest.enabled": "false",
            "spark.executor.memory": f"{megabytes}m",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.cores.max": str(executors),
            "spark.sql.shuffle.partitions": str(executors),
            "spark.sql.warehouse.dir": folder,
            **(settings or {}),
        }.items():
            builder = builder.config(key, value)
        spark = builder.getOrCreate()
        try:
            yield spark
        finally:
            spark.stop()
            os.environ["SPARK_HOME"] = str((home / "jars").resolve().parent)
