"""Turns Python's arguments into a binding: a specialisation and its input registers."""

import ctypes as c
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import library as rt
from .arrays import NUMPY, View, framework_of, unwrapped, view_of
from .library import RefusedError, library


@dataclass(frozen=True)
class Parameter:
    name: str
    role: int
    optional: bool


def signature_of(kernel: int | c.c_void_p) -> Any:
    return library().tilert_kernel_signature(kernel).contents


def parameters_of(kernel: c.c_void_p) -> list[Parameter]:
    signature = signature_of(kernel)
    listed = signature.parameters[: signature.parameter_count]
    return [Parameter(each.name.decode(), each.role, each.optional) for each in listed]


def value_argument(name: str, value: Any) -> rt.Argument:
    """A scalar, a size or a type."""
    if getattr(value, "shape", None) == () and type(value).__module__ == "numpy":
        value = value.item()
    if isinstance(value, str) and rt.TYPES.get(value):
        return rt.Argument(name.encode(), rt.TYPE, rt.TYPES[value])
    if isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**64:
        type_name = "bool" if isinstance(value, bool) else "i64" if int(value) < 2**63 else "u64"
        bits = rt.Value(natural=int(value))
        return rt.Argument(name.encode(), rt.NUMBER, rt.TYPES[type_name], bits)
    if isinstance(value, numbers.Real):
        return rt.Argument(name.encode(), rt.NUMBER, rt.TYPES["f64"], rt.Value(real=float(value)))
    shown = repr(value) if isinstance(value, str) else type(value).__name__
    raise TypeError(f"'{name}' takes a number or a type's name, not {shown}")


def tensor_argument(name: str, view: View) -> rt.Argument:
    extents = c.c_int64 * len(view.shape)
    argument = rt.Argument(name.encode(), rt.TENSOR, rt.TYPES[view.type])
    argument.data, argument.rank = view.address, len(view.shape)
    argument.shape = extents(*view.shape)
    if view.strides is not None:
        argument.strides = extents(*view.strides)
    return argument


class Call:
    """One call's arguments. It keeps their memory alive."""

    def __init__(
        self,
        name: str,
        parameters: Sequence[Parameter],
        positional: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> None:
        if len(positional) > len(parameters):
            raise TypeError(f"{name}() takes {len(parameters)} arguments, not {len(positional)}")
        given = {each.name: value for each, value in zip(parameters, positional, strict=False)}
        if twice := given.keys() & keywords.keys():
            raise TypeError(f"{name}() got '{min(twice)}' twice")
        self.name, self.parameters = name, parameters
        self.values = {key: each for key, each in {**given, **keywords}.items() if each is not None}
        self.views: dict[str, View] = {}
        for parameter in parameters:
            if parameter.role != rt.SCALAR and parameter.name in self.values:
                view = view_of(parameter.name, self.values[parameter.name])
                if parameter.role != rt.IN and not view.writable:
                    raise RefusedError(f"'{parameter.name}' is written, but is a read-only array")
                self.views[parameter.name] = view
        self.binding = rt.Binding()

    def bind(self, module: c.c_void_p) -> None:
        """Allocates the results that were left out."""
        missing = [
            number
            for number, each in enumerate(self.parameters)
            if each.role == rt.OUT and not each.optional and each.name not in self.values
        ]
        arguments = [rt.Argument(self.parameters[n].name.encode(), rt.PLANNED) for n in missing]
        for name, value in self.values.items():
            view = self.views.get(name)
            arguments.append(tensor_argument(name, view) if view else value_argument(name, value))
        listed = (rt.Argument * len(arguments))(*arguments)
        binding = c.byref(self.binding)
        library().tilert_bind(module, self.name.encode(), listed, len(arguments), binding)
        for number in missing:
            self.allocate(number)

    def allocate(self, number: int) -> None:
        kernel, inputs = self.binding.kernel, self.binding.inputs
        parameter, name = signature_of(kernel).parameters[number], self.parameters[number].name
        shape = (c.c_int64 * rt.MAX_RANK)()
        library().tilert_shape(kernel, inputs, number, shape)
        like = self.first_array()
        result = (framework_of(like) or NUMPY).allocate(
            like, tuple(shape[: parameter.rank]), rt.TYPE_NAMES[parameter.type]
        )
        self.values[name], self.views[name] = result, view_of(name, result)
        inputs[parameter.input] = self.views[name].address

    def first_array(self) -> Any:
        return next((unwrapped(self.values[name]) for name in self.views), None)

    def place(self) -> str:
        """Where the tensors are: "cpu", "cuda:N" or "hip:N"."""
        places = {view.device: name for name, view in self.views.items()}
        if len(places) > 1:
            found = " and ".join(f"'{name}' is on {place}" for place, name in places.items())
            raise RefusedError(f"the tensors must be on one device, but {found}")
        return next(iter(places), "cpu")

    def results(self) -> Any:
        written = (each.name for each in self.parameters if each.role in (rt.OUT, rt.INOUT))
        results = tuple(unwrapped(self.values[name]) for name in written if name in self.values)
        return results if len(results) > 1 else results[0] if results else None
