"""The types and shapes of the results of a call that is only described, as a tracer describes it.

This finds what the runtime's `tilert_bind` would, for extents that may be symbols. It leaves to
the launch those checks that the results' shapes do not depend on.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .arrays import plain_number
from .extents import WIDTHS, evaluate, quotient, register_of, wrapped
from .signatures import Extent, Parameter, Signature, Specialisation


class Described(NamedTuple):
    type: str
    shape: Sequence[Any]


class MismatchError(Exception):
    """A specialisation does not fit. The arguments are how far it came, and why."""


def check_tensor(tensor: Parameter, given: Described, progress: int = 0) -> None:
    if given.type != tensor.type:
        reason = f"'{tensor.name}' has type {given.type}, but must have type {tensor.type}"
        raise MismatchError(progress + 0.3, reason)
    if len(given.shape) != len(tensor.extents):
        reason = f"the shape of '{tensor.name}' has rank {len(given.shape)}, but must have rank"
        raise MismatchError(progress + 0.6, f"{reason} {len(tensor.extents)}")


def check_tensors(kernel: Specialisation, tensors: Mapping[str, Described]) -> None:
    for progress, each in enumerate(kernel.parameters):
        given = tensors.get(each.name)
        if each.role == "scalar" or (given is None and each.is_result):
            continue
        if (given is None) != ("absent" in each.flags):
            raise MismatchError(progress, f"tensor '{each.name}' is missing")
        if given:
            check_tensor(each, given, progress)


def holds(type_name: str, value: Any) -> bool:
    """A symbol's range is not looked at, since that would add a guard."""
    kind = type(value).__name__.removeprefix("Sym").lower()
    if type_name not in WIDTHS:
        return kind != "bool"
    return kind != "float" and (not isinstance(value, int) or wrapped(type_name, value) == value)


def number(name: str, type_name: str, value: Any, progress: int) -> Any:
    if not type(value).__name__.startswith("Sym"):
        value = plain_number(name, value)
    if not holds(type_name, value):
        raise MismatchError(progress, f"'{name}' has type {type_name}, which cannot hold {value}")
    return value


def given_inputs(kernel: Specialisation, values: Mapping[str, Any]) -> dict[int, Any]:
    """The registers of the scalars, and of the sizes that `values` or a `case` gives."""
    progress = len(kernel.parameters)
    inputs = {
        at: number(name, "i64", values[name], progress)
        for name, at in kernel.sizes.items()
        if name in values
    }
    scalars = [each for each in kernel.parameters if each.role == "scalar"]
    used = {text for instruction in kernel.program for text in instruction[2:]}
    used |= {str(extent.register) for each in kernel.parameters for extent in each.extents}
    used |= {str(case.register) for case in kernel.cases}
    for each in scalars:
        value = values.get(each.name, each.default)
        if value is not None:
            value = number(each.name, each.type, value, progress)
            inputs[each.register] = (  # a symbol is left alone unless it matters
                register_of(each.type, value) if str(each.register) in used else 0
            )
    for case in kernel.cases:
        if case.register < 0:
            fits = values.get(case.name, case.text) == case.text
        else:
            fits = bool(inputs.setdefault(case.register, case.bits) == case.bits)
        if not fits:
            raise MismatchError(progress, f"no specialisation has this value of {case.name}")
    for each in scalars:
        if each.register not in inputs:
            raise MismatchError(progress + 1, f"scalar '{each.name}' is missing")
    return inputs


def solve(kernel: Specialisation, inputs: dict[int, Any], extent: Extent, given: Any) -> bool:
    """For the extent's only unknown, if it is affine in it."""
    sizes = enumerate(kernel.sizes.values())
    unknown = [(n, at) for n, at in sizes if extent.uses >> n & 1 and at not in inputs]
    if len(unknown) != 1 or not extent.affine >> unknown[0][0] & 1:
        return False
    at = unknown[0][1]
    base = evaluate(kernel.program, inputs | {at: 0}, extent.register)
    slope = evaluate(kernel.program, inputs | {at: 1}, extent.register) - base
    if slope == 0:
        return False
    inputs[at] = given - base if slope == 1 else quotient(given - base, slope)
    return True


def plan_for(
    kernel: Specialisation, tensors: Mapping[str, Described], values: Mapping[str, Any]
) -> dict[str, Described]:
    check_tensors(kernel, tensors)
    inputs, progress = given_inputs(kernel, values), len(kernel.parameters) + 2
    axes = [
        (each.name, extent, given)
        for each in kernel.parameters
        if each.name in tensors
        for extent, given in zip(each.extents, tensors[each.name].shape, strict=True)
    ]
    while any(solve(kernel, inputs, extent, given) for _, extent, given in axes):
        pass
    present = [each for each in kernel.parameters if "absent" not in each.flags]
    for n, (name, at) in enumerate(kernel.sizes.items()):
        if at not in inputs and any(
            axis.uses >> n & 1 for each in present for axis in each.extents
        ):
            reason = f"size {name} does not follow from the shapes, and must be given"
            raise MismatchError(progress, reason)
    for name, extent, given in axes:
        if (wanted := evaluate(kernel.program, inputs, extent.register)) != given:
            reason = f"'{name}' has shape {list(tensors[name].shape)}, but its extent"
            raise MismatchError(progress + 1, f"{reason} {extent.text} must be {wanted}")
    planned = {}
    for each in kernel.parameters:
        if each.is_result and each.name not in tensors:
            shape = [evaluate(kernel.program, inputs, extent.register) for extent in each.extents]
            if any(extent < 0 for extent in shape):
                raise MismatchError(progress + 2, f"'{each.name}' would have the shape {shape}")
            planned[each.name] = Described(each.type, tuple(shape))
    return planned


def plan_results(
    signature: Signature, tensors: Mapping[str, Described], values: Mapping[str, Any]
) -> dict[str, Described]:
    """Describes the results that `tensors` leaves out. `values` has scalars, sizes and types."""
    mismatches = []
    for kernel in signature.specialisations:
        try:
            return plan_for(kernel, tensors, values)
        except MismatchError as mismatch:
            mismatches.append(mismatch.args)
    raise signature.refusal(max(mismatches, key=lambda each: each[0])[1])
