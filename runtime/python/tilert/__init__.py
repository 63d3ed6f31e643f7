"""Launches Tile kernels on NumPy, PyTorch, CuPy, JAX and other DLPack arrays, without copying them.

index = tilert.load("argmax.ptx").argmax(x)
"""

from .arrays import Bits, type_of
from .devices import configure_tuning, synchronize
from .errors import CompileError, Error, FaultError, RefusedError
from .modules import Configuration, Kernel, Module, load
from .operators import torch_operator

__all__ = [
    "Bits",
    "CompileError",
    "Configuration",
    "Error",
    "FaultError",
    "Kernel",
    "Module",
    "RefusedError",
    "configure_tuning",
    "load",
    "synchronize",
    "torch_operator",
    "type_of",
]
