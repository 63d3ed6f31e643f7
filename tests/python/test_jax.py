"""JAX's arrays, on its default device: eagerly, and under its transformations."""

import os

import numpy as np
import pytest

import tilert
from examples.applications.python.argmax import argmax

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy
pytestmark = pytest.mark.xdist_group("jax")
X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(params=["eager", "jit"])
def run(request):
    return jax.jit if request.param == "jit" else lambda function: function


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_results_are_jax_arrays(module, run, dtype):
    x = jnp.asarray(X, dtype)
    y = run(lambda x: module.affine(x.T + 1, factor=3) - 1)(x)
    assert isinstance(y, jax.Array) and y.dtype == dtype and y.devices() == x.devices()
    assert (y == 3 * X.T + 2).all()


def test_a_written_array_stays_as_it_was(module, run):
    x = jnp.asarray(X[1])
    y, total = run(module.add_into)(x, x)
    assert y.tolist() == (2 * X[1]).tolist() and total == 22 and x.tolist() == X[1].tolist()


def test_a_64_bit_result_is_whole_without_x64(module, run):
    picked, ramp = run(lambda x: module.every(x, 5, R=3))(jnp.asarray(X.ravel()))
    assert picked.tolist() == [0, 5, 10] and ramp.tolist() == [0, 1, 2, 3]
    assert (run(lambda x: argmax(-x, 0) + argmax(x, 0))(jnp.asarray(X)) == 2).all()


def test_a_64_bit_constant_is_whole_without_x64(module, run):
    with jax.enable_x64(True):
        ids = jnp.int64([0, 2**32])
    assert run(lambda y: module.mark(ids, 0.5, y))(jnp.ones(2)).tolist() == [1, 0.5]


def test_under_jit_a_numpy_array_is_a_constant(module):
    ids = np.int64([0, 2**32])
    assert jax.jit(lambda y: module.mark(ids, 0.5, y))(jnp.ones(2)).tolist() == [1, 0.5]


def test_results_start_as_zeros(module, run):
    with jax.enable_x64(True):
        marks = run(lambda ids: module.mark(ids - 1, 3) + module.mark(1 - ids, 4))
        assert marks(jnp.arange(300) % 3).tolist() == [4, 0, 3] * 100


def test_bits_and_empty_arrays(module, run):
    bits = run(lambda x: module.affine(tilert.Bits(x, "bf16")))(jnp.uint16([[0x3F80]]))
    assert bits.tolist() == [[2]]
    assert run(module.affine)(jnp.zeros((0, 3))).shape == (0, 3)


def test_a_constant_may_stand_beside_traced_arrays(module):
    x = jnp.asarray(X)
    y = jax.jit(lambda bias: module.affine(x, bias=bias) + module.affine(x))(x[1])
    assert (y == 4 * X + X[1]).all()


def test_a_kernel_runs_in_a_loop_and_under_vmap(module):
    x = jnp.asarray(X)
    assert (jax.lax.fori_loop(0, 3, lambda _, y: module.affine(y), x) == 8 * X).all()
    assert jax.vmap(lambda row: module.add_into(row, row)[1])(x).tolist() == [6, 22, 38]


def test_a_wrong_call_is_refused_as_it_is_traced(module):
    with pytest.raises(tilert.RefusedError, match="'x' has type i32"):
        jax.jit(module.affine)(jnp.zeros((2, 2), "int32"))
    with pytest.raises(TypeError, match="'factor' takes a number"):
        jax.jit(lambda x: module.affine(x, factor=x[0, 0]))(X)


def test_a_fault_is_raised(module, run):
    with pytest.raises((tilert.FaultError, jax.errors.JaxRuntimeError), match="fault in kernel"):
        y = run(module.gather)(jnp.asarray(X[0]), jnp.int32([4]))
        tilert.synchronize(y.block_until_ready())


def test_a_launch_is_ordered_with_long_work_on_both_sides(module, run):
    size = 4096 if jax.default_backend() == "gpu" else 64
    ones = jnp.ones((size, size))
    step = run(lambda a: module.affine(a @ ones @ ones, factor=size**-2) + 1)
    assert (step(step(step(ones))) == 4).all()


def test_each_result_has_memory_of_its_own(module):
    totals = [module.add_into(jnp.asarray(row), jnp.zeros(4))[1] for row in X]
    assert totals == [6, 22, 38] and jnp.zeros(()) == 0 and not jnp.zeros(4).any()
