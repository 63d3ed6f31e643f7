"""Sums and counts a stream of Arrow batches by group, in memory that grows only with the groups."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .errors import Error, RefusedError

COUNT = "count"
ROWS_IN_A_ROUND = 1 << 18  # grouping has a fixed cost, so small batches wait for others


def schema_of_sums(schema: Any, keys: Sequence[str]) -> Any:
    """The keys, each other column's sum, and the count."""
    fields = [schema.field(name) for name in keys]
    for field in (each for each in schema if each.name not in keys):
        if pa.types.is_nested(field.type):
            raise RefusedError(f"column '{field.name}' holds lists, which cannot be summed")
        fields.append(
            pa.field(field.name, pa.float64() if pa.types.is_floating(field.type) else pa.int64())
        )
    return pa.schema([*fields, pa.field(COUNT, pa.int64())])


def summable(column: Any) -> Any:
    """Arrow's sums of integers wrap around, so those that could are taken as decimals."""
    if not pa.types.is_integer(column.type):
        return column
    largest = max(abs(each or 0) for each in pc.min_max(column).as_py().values())
    return column if largest * len(column) < 2**63 else column.cast(pa.decimal128(38))


def narrowed(column: Any, field: Any) -> Any:
    try:
        return column.cast(field.type)
    except pa.ArrowInvalid:
        raise Error(f"a sum of column '{field.name}' does not fit 64 bits") from None


def grouped(table: Any, keys: Sequence[str], schema: Any, count: tuple[Any, str]) -> Any:
    summed = schema.names[len(keys) : -1]
    table = pa.table(
        {n: summable(table[n]) if n in summed else table[n] for n in table.schema.names}
    )
    groups = table.group_by(list(keys), use_threads=False)
    sums = groups.aggregate([*((name, "sum") for name in summed), count])  # the keys come first
    totals = map(narrowed, sums.columns[len(keys) :], list(schema)[len(keys) :])
    return pa.table([*sums.columns[: len(keys)], *totals], schema.names)


def sum_batches(batches: Iterable[Any], keys: Sequence[str], schema: Any) -> Any:
    """A table, or None if there was no row. `schema` is from `schema_of_sums`, but the keys keep
    the batches' own types."""
    waiting: list[Any] = []
    total, rows = None, 0

    def add_waiting() -> Any:
        more = grouped(pa.Table.from_batches(waiting), keys, schema, ([], "count_all"))
        return (
            more
            if total is None
            else grouped(pa.concat_tables([total, more]), keys, schema, (COUNT, "sum"))
        )

    for batch in batches:
        waiting.append(batch)
        rows += batch.num_rows
        if rows >= max(ROWS_IN_A_ROUND, 0 if total is None else total.num_rows):
            total, waiting, rows = add_waiting(), [], 0
    return add_waiting() if rows else total
