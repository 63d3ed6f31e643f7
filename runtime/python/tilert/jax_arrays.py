"""JAX. Its arrays never change, so a kernel writes new ones.

Outside `jit` nothing tells JAX's stream, so a call waits for its kernel. Under `jit` a call becomes
a callback of XLA's, which launches on XLA's own buffers and stream.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from .arrays import DTYPES, Bits, Framework, Traits, one_or_all, place_name, type_of, unwrapped
from .errors import RefusedError
from .shapes import Described, plan_results

if TYPE_CHECKING:
    from .code import Code


class Jax(Framework):
    def traits(self, kind: type) -> Traits:
        return Traits(needs_waiting=True, is_immutable=True)

    def place(self, array: Any) -> str | None:
        if len(array.devices()) > 1:
            raise RefusedError("a JAX array lies on several devices; launch under jax.shard_map")
        return super().place(array)

    def stream(self, place: str, array: Any) -> int:
        """A launch takes the legacy stream, and leaves nothing there to wait for later."""
        return 0 if array is not None else XLA.stream(place, None)

    def allocate(self, like: Any, shape: tuple[int, ...], type_name: str) -> Any:
        jax = sys.modules["jax"]
        with jax.ensure_compile_time_eval(), jax.enable_x64(True):
            return jax.numpy.zeros(shape, DTYPES[type_name], device=next(iter(like.devices())))

    def dense_copy(self, name: str, array: Any) -> Any:
        with sys.modules["jax"].ensure_compile_time_eval(), sys.modules["jax"].enable_x64(True):
            return array.ravel().reshape(array.shape)

    def copy_to_write(self, name: str, array: Any) -> Any:
        jax = sys.modules["jax"]
        with jax.ensure_compile_time_eval(), jax.enable_x64(True):
            return jax.numpy.array(array, copy=True)


class XlaBuffer(NamedTuple):
    """What a callback is given, with the context that has its stream."""

    buffer: Any
    context: Any


class Xla(Framework):
    def __init__(self) -> None:
        self.streams: dict[str, int] = {}

    def place(self, array: XlaBuffer) -> str | None:
        return place_name(array.buffer.__dlpack_device__())

    def view(self, name: str, array: XlaBuffer) -> object:
        return array.buffer.__dlpack__(max_version=(1, 0))

    def stream(self, place: str, array: XlaBuffer | None) -> int:
        if array is None:
            return self.streams.get(place, 0)
        stream = self.streams[place] = int(array.context.stream)
        return stream


class TracedJax(Framework):
    def traits(self, kind: type) -> Traits:
        return Traits(is_tracing=True)

    def place(self, array: Any) -> str | None:
        """A guess, which only says where to read the signature."""
        jax = sys.modules["jax"]
        with jax.ensure_compile_time_eval():
            return JAX.place(jax.numpy.zeros(()))

    def trace(
        self, launcher: Any, code: "Code", name: str, positional: tuple[Any, ...], keywords: Any
    ) -> Any:
        jax, kernel = sys.modules["jax"], code.signature(name)
        given = kernel.by_name(positional, keywords or {})
        tensors = {each.name: given.pop(each.name) for each in kernel.tensors if each.name in given}
        described = {key: Described(type_of(x), unwrapped(x).shape) for key, x in tensors.items()}
        planned = plan_results(kernel, described, given)
        with jax.enable_x64(True):  # or NumPy's 64-bit arrays would be narrowed
            arrays = {key: jax.numpy.asarray(unwrapped(x)) for key, x in tensors.items()}
            arrays |= {key: jax.numpy.zeros(x.shape, DTYPES[x.type]) for key, x in planned.items()}
        names = list(arrays)
        written = [each.name for each in kernel.written if each.name in arrays]
        carried = {key: value.type for key, value in tensors.items() if isinstance(value, Bits)}

        def launch(context: Any, results: list[Any], *operands: Any) -> None:
            arguments = dict(given)
            for key, buffer in zip(names + written, [*operands, *results], strict=True):
                array = XlaBuffer(buffer, context)
                arguments[key] = Bits(array, carried[key]) if key in carried else array
            launcher(**arguments)

        callback = importlib.import_module("jax.experimental.buffer_callback").buffer_callback(
            launch,
            [jax.ShapeDtypeStruct(arrays[key].shape, arrays[key].dtype) for key in written],
            has_side_effect=not written,
            vmap_method="sequential",
            input_output_aliases={names.index(key): n for n, key in enumerate(written)},
        )
        with jax.enable_x64(True):
            return one_or_all(callback(*arrays.values()))


JAX, TRACED_JAX, XLA = Jax(), TracedJax(), Xla()
