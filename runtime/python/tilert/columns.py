"""Turns Arrow's columns into a kernel's tensors, and its results into columns."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import DTYPES, TYPE_OF_DTYPE
from .errors import RefusedError

# Spark has no unsigned numbers, and no halves.
WIDENED = {"u8": "i16", "u16": "i32", "u32": "i64", "f16": "f32"}
COLUMN_TYPES = ("bool", "i8", "i16", "i32", "i64", "f32", "f64")
LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
TYPE_NAME = b"tilert.type"  # in a field's metadata: what messages call its type


def is_list(kind: Any) -> bool:
    return isinstance(kind, LIST_TYPES)


def element_of(field: Any) -> tuple[str, int]:
    """The type of a column's numbers, and how many lists lie around each."""
    kind, depth = field.type, 0
    while is_list(kind):
        kind, depth = kind.value_type, depth + 1
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)):
        shown = (field.metadata or {}).get(TYPE_NAME, b"").decode() or field.type
        raise RefusedError(f"column '{field.name}' has type {shown}; cast it to a number")
    return TYPE_OF_DTYPE[np.dtype(kind.to_pandas_dtype()).name], depth


def holds_exactly(wide: str, narrow: str) -> bool:
    if wide in ("bf16", "f8e4m3", "f8e5m2") or (narrow in ("i64", "u64") and wide == "f64"):
        return False
    return bool(np.can_cast(DTYPES[narrow], DTYPES[wide]))


def column_type(name: str, type_name: str, depth: int) -> Any:
    type_name = WIDENED.get(type_name, type_name)
    if type_name not in COLUMN_TYPES:
        raise RefusedError(f"'{name}' has type {type_name}, which no column of Spark's can hold")
    kind = pa.from_numpy_dtype(np.dtype(DTYPES[type_name]))
    for _ in range(depth):
        kind = pa.list_(kind)
    return kind


def number_as(number: Any, type_name: str) -> Any:
    """An Arrow scalar, or None if it is no number that the type holds."""
    is_number = isinstance(number, int | float | np.number | np.bool_)
    if not is_number or (type_name == "bool" and number not in (0, 1)):
        return None
    try:
        return pa.scalar(number).cast(pa.from_numpy_dtype(np.dtype(DTYPES[type_name])))
    except (pa.ArrowException, OverflowError):
        return None


def null_rows(column: Any) -> Any:
    """A mask of the rows that are null or hold a null, or None if there is none."""
    mask = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    if is_list(column.type) and (inner := null_rows(column.flatten())) is not None:
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        mask = np.zeros(len(column), bool) if mask is None else mask
        mask[np.repeat(np.arange(len(column)), lengths)[inner]] = True
    return mask


def numbers_of(name: str, column: Any, fill: Any) -> Any:
    """An array with an axis for each list. It shares the column's memory where it can."""
    shape = [len(column)]
    while is_list(column.type):
        if column.null_count:
            raise RefusedError(f"column '{name}' has a null list, for which no number can stand")
        lengths = pc.min_max(pc.list_value_length(column)).as_py()
        if lengths["min"] != lengths["max"]:
            reason = f"from {lengths['min']} to {lengths['max']}"
            raise RefusedError(f"the lists of column '{name}' must be of one length, not {reason}")
        shape.append(lengths["max"] or 0)
        column = column.flatten()
    if column.null_count:
        column = column.fill_null(fill)
    return column.to_numpy(zero_copy_only=False).reshape(shape)


def tensor_of(
    batch: Any, names: str | Sequence[str], type_name: str, fills: Mapping[str, Any]
) -> Any:
    """One column as it is, or several side by side."""
    if isinstance(names, str):
        numbers = numbers_of(names, batch[names], fills.get(names))
        return np.ascontiguousarray(numbers, DTYPES[type_name])
    tensor = np.empty((batch.num_rows, len(names)), DTYPES[type_name])
    for at, name in enumerate(names):
        tensor[:, at] = numbers_of(name, batch[name], fills.get(name))
    return tensor


def column_of(numbers: Any, kind: Any) -> Any:
    if not is_list(kind):
        return pa.array(numbers.astype(kind.to_pandas_dtype()), kind)  # a copy, to be Arrow's own
    rows, length, *rest = numbers.shape
    if rows * length >= 2**31:
        raise RefusedError(f"a batch's lists would hold {math.prod(numbers.shape)} numbers")
    inner = column_of(numbers.reshape(rows * length, *rest), kind.value_type)
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * length, inner, kind)
