"""Maps a kernel over Arrow's record batches. A Spark task runs this, which needs no Spark."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .arrays import type_of_dtype
from .code import Code
from .columns import (
    column_of,
    column_type,
    element_of,
    holds_exactly,
    null_rows,
    number_as,
    tensor_of,
)
from .devices import open_device
from .errors import RefusedError
from .modules import Kernel, signature_of
from .shapes import Described, MismatchError, check_tensor, given_inputs
from .signatures import Parameter, Signature, Specialisation
from .staging import Stage

Columns = str | Sequence[str]
POLICIES = ("refuse", "drop", "propagate")


def listed(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def field_named(schema: Any, name: str) -> Any:
    found = schema.get_all_field_indices(name)
    if len(found) != 1:
        reason = "is more than one" if found else "is no"
        raise RefusedError(f"there {reason} column '{name}' in {', '.join(schema.names)}")
    return schema.field(found[0])


def unpinned(kernel: Kernel) -> Kernel:
    """The GPU on which the driver loaded a module is not the task's, nor is what "auto" finds."""
    code = kernel.code
    if code.device is None or (code.device != "auto" and open_device(code.device).is_host):
        return kernel
    free = Code(code.path, code.contents, None)
    free.compiled = dict(code.compiled)
    return Kernel(free, kernel.name, kernel.configuration)


class BatchMap:
    """A kernel whose tensors have a row for each row of a batch. It pickles.

    `schema` is the batches'; the other arguments are `tilert.spark.map_kernel`'s. The attribute
    `schema` is that of the results.
    """

    def __init__(
        self,
        kernel: Kernel,
        schema: Any,
        inputs: Mapping[str, Columns] | None = None,
        outputs: Mapping[str, Columns] | None = None,
        *,
        arguments: Mapping[str, Any] | None = None,
        nulls: Mapping[str, Any] | Any = "refuse",
        keep: Sequence[str] | None = None,
    ) -> None:
        signature = signature_of(kernel)
        self.kernel = unpinned(kernel)
        self.arguments = {key: x for key, x in (arguments or {}).items() if x is not None}
        self.inputs, self.outputs = dict(inputs or {}), dict(outputs or {})
        self.match_parameters(signature)
        chosen = self.choose_types(signature, schema)
        self.types = {each.name: each.type for each in chosen.parameters}
        self.read = list(
            dict.fromkeys(name for each in self.inputs.values() for name in listed(each))
        )
        self.policies, self.fills = self.plan_nulls(nulls, schema)
        self.results = [
            field
            for each in chosen.parameters
            if each.name in self.outputs
            for field in self.fields_of(each)
        ]
        names = [field.name for field in self.results]
        self.keep = [n for n in schema.names if n not in names] if keep is None else listed(keep)
        self.schema = pa.schema([field_named(schema, name) for name in self.keep] + self.results)
        for name in self.schema.names:
            field_named(self.schema, name)

    def match_parameters(self, signature: Signature) -> None:
        """A tensor that is not named has the column of its own name."""
        first = signature.specialisations[0]
        others = [*first.sizes, *(case.name for case in first.cases)]
        tensors = {each.name: each for each in signature.tensors}
        readable = [name for name, each in tensors.items() if each.role != "out"]
        unwritten = [each.name for each in signature.parameters if each not in signature.written]
        written = [
            each.name for each in signature.written if each.is_result or each.role == "inout"
        ]
        for what, given, allowed in (
            ("inputs", self.inputs, [name for name in readable if name not in self.arguments]),
            ("outputs", self.outputs, written),
            ("arguments", self.arguments, unwritten + others),
        ):
            if wrong := [name for name in given if name not in allowed]:
                raise signature.refusal(
                    f"{what} may have {', '.join(allowed)}, but not '{wrong[0]}'"
                )
        for name, each in tensors.items():
            if name in self.arguments:
                self.arguments[name] = np.array(self.arguments[name], order="C")
            elif name in readable and not each.is_optional:
                self.inputs.setdefault(name, name)
        if not self.outputs:
            self.outputs = {n: n for n in written if tensors[n].is_result or n in self.inputs}
        if not self.inputs or not self.outputs:
            raise signature.refusal("it must read a column and write one")
        if absent := [n for n in self.outputs if not tensors[n].is_result and n not in self.inputs]:
            raise signature.refusal(f"'{absent[0]}' is in outputs, but no column is given for it")

    def choose_types(self, signature: Signature, schema: Any) -> Specialisation:
        """The specialisation with the columns' own types, or else the first that holds them."""
        elements = {
            name: {column: element_of(field_named(schema, column)) for column in listed(columns)}
            for name, columns in self.inputs.items()
        }
        for each in signature.tensors:
            for column, (_, depth) in elements.get(each.name, {}).items():
                is_one = isinstance(self.inputs[each.name], str)
                if not is_one and depth:
                    raise signature.refusal(f"column '{column}' holds lists, so must stand alone")
                if (rank := 1 + depth if is_one else 2) != len(each.extents):
                    reason = f"'{each.name}' has rank {len(each.extents)}, but"
                    raise signature.refusal(f"{reason} {self.inputs[each.name]!r} gives {rank}")
        misfits = [self.misfits(each, elements) for each in signature.specialisations]
        best = min(misfits, key=lambda each: (len(each[0]), each[1]))
        if best[0]:
            raise signature.refusal(best[0][0])
        return signature.specialisations[misfits.index(best)]

    def misfits(
        self, kernel: Specialisation, elements: Mapping[str, Mapping[str, tuple[str, int]]]
    ) -> tuple[list[str], int]:
        """Why it cannot take these arguments and columns, and how many columns it would widen."""
        reasons, widened = [], 0
        try:
            for each in kernel.parameters:
                if each.role != "scalar" and (shared := self.arguments.get(each.name)) is not None:
                    check_tensor(each, Described(type_of_dtype(shared.dtype), shared.shape))
            given_inputs(kernel, self.arguments)
        except MismatchError as mismatch:
            reasons.append(mismatch.args[1])
        for each in kernel.parameters:
            for column, (given, _) in elements.get(each.name, {}).items():
                widened += given != each.type
                if not holds_exactly(each.type, given):
                    reason = f"'{each.name}' has type {each.type}, which cannot hold every {given}"
                    reasons.append(f"{reason} of column '{column}'; cast that")
        return reasons, widened

    def plan_nulls(self, nulls: Any, schema: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """What to do for each column that is read, or else the number that stands for its nulls."""
        chosen = dict(nulls) if isinstance(nulls, Mapping) else dict.fromkeys(self.read, nulls)
        policies, fills = {name: "refuse" for name in self.read if name not in chosen}, {}
        for name, choice in chosen.items():
            if name not in self.read:
                raise RefusedError(
                    f"nulls has '{name}', but the kernel reads {', '.join(self.read)}"
                )
            if isinstance(choice, str) and choice in POLICIES:
                policies[name] = choice
                continue
            kind = element_of(schema.field(name))[0]
            fills[name] = number_as(choice, kind)
            if fills[name] is None:
                reason = (
                    f"takes a number of type {kind} or one of {', '.join(POLICIES)}, not {choice!r}"
                )
                raise RefusedError(f"for the nulls of column '{name}', nulls {reason}")
        return policies, fills

    def fields_of(self, result: Parameter) -> list[Any]:
        columns, rank = self.outputs[result.name], len(result.extents)
        if rank == 0 or (rank != 2 and not isinstance(columns, str)):
            raise RefusedError(f"'{result.name}' has rank {rank}, so cannot give {columns!r}")
        depth = rank - 1 if isinstance(columns, str) else 0
        return [pa.field(n, column_type(result.name, result.type, depth)) for n in listed(columns)]

    def rows_with(self, policy: str, batch: Any) -> Any:
        """A mask of the rows that have a null in a column with that policy, or None."""
        found = None
        for name in (name for name, each in self.policies.items() if each == policy):
            if (mask := null_rows(batch[name])) is None:
                continue
            if policy == "refuse":
                advice = f'give nulls={{"{name}": a number, "drop" or "propagate"}}'
                raise RefusedError(f"column '{name}' has a null; {advice}")
            found = mask if found is None else found | mask
        return found

    def compute(self, stage: Stage, batch: Any) -> list[Any]:
        if not batch.num_rows:
            return [pa.array([], field.type) for field in self.results]
        tensors = {
            name: tensor_of(batch, columns, self.types[name], self.fills)
            for name, columns in self.inputs.items()
        }
        arrays = []
        for name, result in stage.run(tensors).items():
            if (columns := self.outputs.get(name)) is None:
                continue
            wanted = (
                [batch.num_rows] if isinstance(columns, str) else [batch.num_rows, len(columns)]
            )
            if list(result.shape[: len(wanted)]) != wanted:
                reason = (
                    f"has shape {list(result.shape)}, but {columns!r} needs it to start {wanted}"
                )
                raise RefusedError(f"'{name}' {reason}")
            arrays += [result] if isinstance(columns, str) else list(result.T)
        return [column_of(x, field.type) for x, field in zip(arrays, self.results, strict=True)]

    def map_batch(self, stage: Stage, batch: Any) -> Any:
        if (dropped := self.rows_with("drop", batch)) is not None:
            batch = batch.filter(~dropped)
        self.rows_with("refuse", batch)
        if (unknown := self.rows_with("propagate", batch)) is None:
            results = self.compute(stage, batch)
        else:  # the kernel sees none of those rows, so cannot fault on them
            places = pa.array(np.cumsum(~unknown) - 1, mask=unknown)
            known = batch.select(self.read).filter(~unknown)
            results = [column.take(places) for column in self.compute(stage, known)]
        return pa.record_batch([*(batch[name] for name in self.keep), *results], self.schema.names)

    def __call__(self, batches: Iterable[Any], device: str = "cpu") -> Iterator[Any]:
        """A module that was loaded for a device of the host's, such as "ref", stays on that."""
        opened = open_device(self.kernel.code.device or device)
        with contextlib.closing(Stage(self.kernel, opened, self.arguments)) as stage:
            for batch in batches:
                yield self.map_batch(stage, batch)
