"""Maps a kernel over a Spark DataFrame, on the GPU that Spark gave each task or else on the CPU."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from .batches import BatchMap, Columns, listed
from .columns import TYPE_NAME
from .errors import Error, RefusedError
from .library import extension
from .modules import Kernel
from .sums import COUNT, schema_of_sums, sum_batches

PARTITION = "partition"
NUMBERS = (types.BooleanType, types.IntegralType, types.FloatType, types.DoubleType)
NO_KEYS = (types.ArrayType, types.MapType, types.StructType, types.UserDefinedType)


def device_of_task(task: TaskContext) -> str:
    gpus = task.resources().get("gpu")
    if not gpus or not gpus.addresses:
        os.environ.setdefault("TILERT_THREADS", str(task.cpus()))  # other tasks have the rest
        return "cpu"
    address = gpus.addresses[0]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    if not address.isdigit() and address not in visible:
        raise Error(
            f"Spark gave this task GPU '{address}', which CUDA_VISIBLE_DEVICES does not list"
        )
    ordinal = address if address.isdigit() else visible.index(address)
    for backend in ("cuda", "hip"):
        if extension().count_devices(backend):
            return f"{backend}:{ordinal}"
    raise Error(f"Spark gave this task GPU '{address}', but no driver finds a GPU")


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def arrow_field(field: types.StructField) -> Any:
    """Only numbers get their Arrow type. Another's may depend on the session, or not exist."""
    element = field.dataType
    while isinstance(element, types.ArrayType):
        element = element.elementType
    if isinstance(element, NUMBERS):
        return pa.field(field.name, to_arrow_type(field.dataType))
    return pa.field(field.name, pa.null(), metadata={TYPE_NAME: field.dataType.simpleString()})


def map_kernel(
    frame: DataFrame,
    kernel: Kernel,
    inputs: Mapping[str, Columns] | None = None,
    outputs: Mapping[str, Columns] | None = None,
    *,
    arguments: Mapping[str, Any] | None = None,
    nulls: Mapping[str, Any] | Any = "refuse",
    keep: Sequence[str] | None = None,
    sum_by: Sequence[str] | None = None,
) -> DataFrame:
    """Launches `kernel` on each Arrow batch of `frame`, and gives its results as columns.

    `inputs` and `outputs` give a tensor its column, or its list of columns; by default the one of
    its own name. `arguments` has the scalars, and arrays that every batch shares. `nulls` is a
    number to stand for them, "drop", "propagate" or "refuse": for all columns, or by name.
    `keep` lists the columns that pass through; by default all do. With `sum_by`, there is instead
    a row for each partition and group, with the sums of the results and the count of rows.
    """
    if sum_by is not None and keep is not None:
        raise RefusedError("with sum_by, the columns that are kept are its own")
    keys = None if sum_by is None else listed(sum_by)
    schema = pa.schema(map(arrow_field, frame.schema))
    kept = keep if keys is None else keys
    mapped = BatchMap(kernel, schema, inputs, outputs, arguments=arguments, nulls=nulls, keep=kept)
    made = mapped.schema
    if keys is not None:
        if clash := {PARTITION, COUNT} & set(made.names):
            raise RefusedError(f"sum_by makes a column '{min(clash)}'; rename the other")
        for key in keys:
            if isinstance(kind := frame.schema[key].dataType, NO_KEYS):
                raise RefusedError(
                    f"sum_by cannot group by column '{key}', of {kind.simpleString()}"
                )
        sums = schema_of_sums(made, keys)
        made = sums.insert(0, pa.field(PARTITION, pa.int32()))

    needed = list(dict.fromkeys(mapped.read + mapped.keep))

    def map_partition(batches: Iterator[Any]) -> Iterator[Any]:
        task = TaskContext.get()
        assert task
        results = mapped((each.rename_columns(needed) for each in batches), device_of_task(task))
        if keys is None:
            yield from results
        elif (table := sum_batches(results, keys, sums)) is not None:
            number = pa.repeat(pa.scalar(task.partitionId(), pa.int32()), table.num_rows)
            yield from table.add_column(0, PARTITION, number).to_batches()

    # What passes through keeps Spark's own type, which Arrow's may not tell.
    fields = [
        frame.schema[each.name]
        if each.name in mapped.keep
        else from_arrow_schema(pa.schema([each]))[0]
        for each in made
    ]
    # mapInArrow cannot take a column with a dot in its name.
    numbered = frame.select(*(frame[quoted(name)].alias(f"_{n}") for n, name in enumerate(needed)))
    return numbered.mapInArrow(map_partition, types.StructType(fields))
