"""The extension's call path: what it remembers, copies and lets go of."""

import pickle
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tilert
from tests.support.build import ROOT, run
from tilert.batches import BatchMap

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_a_repeated_call_takes_its_own_addresses_and_scalars(module):
    for factor in (1.5, 2.5, 3, -(2**40), 2**63 + 2**40, np.float32(7)):
        x, y = X + 1, np.zeros_like(X)
        module.affine(x, y, factor)
        assert (y == x * np.float32(factor)).all()
    with pytest.raises(tilert.RefusedError, match="'factor' has type f32, which cannot hold true"):
        module.affine(X, y, True)


def test_a_scalar_in_an_extent_is_never_taken_from_an_earlier_call(module):
    x = X.ravel()
    for period in (2, 3, 2, 5, 3):
        assert module.every(x, period, R=period)[0].tolist() == x[::period].tolist()
    y = np.zeros(6, np.float32)
    module.every(x, 2, y, R=0)
    with pytest.raises(tilert.RefusedError, match=r"'y' has shape \[6\], but .* must be 4"):
        module.every(x, 3, y, R=0)


def test_a_scalar_picks_the_specialisation_whatever_came_before(module):
    for _ in range(2):
        calls = [(2**40, False), (5, False), (5, True), (5.0, True), (-(2**40), False), (-5, False)]
        results = [module.store(*each) for each in calls]
        assert results == [2**40 + 0.5, 5, -5, -4.5, -(2**40) + 0.5, -5]


def test_more_shapes_than_are_remembered(module):
    for n in [*range(100), *range(100)]:
        assert module.add_into(np.ones(n, "f4"), np.ones(n, "f4"))[1] == n


def test_an_optional_tensor_comes_and_goes(module):
    for bias in (None, X[1], None, X[2]):
        assert (module.affine(X, bias=bias) == 2 * X + (0 if bias is None else bias)).all()


@pytest.mark.parametrize("view", [X.T, X[::-1, ::2], np.broadcast_to(X[0], (5, 4))], ids=range(3))
def test_an_input_that_is_not_dense_is_copied(module, view):
    class Foreign:
        __dlpack__, __dlpack_device__ = view.__dlpack__, view.__dlpack_device__

    assert (module.affine(view) == 2 * view).all()
    assert (module.affine(Foreign()) == 2 * view).all()


def test_a_field_of_packed_records_is_copied_but_not_written(module):
    records = np.zeros(X.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = X
    assert (module.affine(records["value"]) == 2 * X).all()
    with pytest.raises(tilert.RefusedError, match="'y' has strides that are not whole elements"):
        module.affine(X, records["value"])


def test_a_producer_that_says_read_only_is_not_written(module):
    column = pa.array([1, 2], pa.float32())
    assert module.add_into(column, np.ones(2, "f4"))[0].tolist() == [2, 3]
    with pytest.raises(tilert.RefusedError, match="'y' is written, but is a read-only array"):
        module.add_into(np.ones(2, "f4"), column)


def test_a_slip_is_a_type_error_that_names_it(module):
    for slip, words in [
        (lambda: tilert.load("any.tile", includes="folder"), "takes a list of folders"),
        (lambda: BatchMap(module, pa.schema([])), "must be a kernel"),
        (lambda: list(module), "not iterable"),
        (lambda: tilert.type_of([1]), "must be an array, not list"),
    ]:
        with pytest.raises(TypeError, match=words):
            slip()
    assert module.affine.pinned(np.int64(0)) == module.affine.pinned(0)


def test_a_mask_is_not_ignored(module):
    x = np.ma.masked_array(np.float32([[1, 2]]))
    assert module.affine(x).tolist() == [[2, 4]]
    x[0, 1] = np.ma.masked
    with pytest.raises(tilert.RefusedError, match="'x' has masked elements"):
        module.affine(x)


def test_too_many_axes_are_refused(module):
    with pytest.raises(tilert.RefusedError, match="'x' has rank 9"):
        module.affine(np.zeros((1,) * 9, "f4"))


def test_other_threads_run_during_a_launch(module):
    """This thread keeps the GIL until it lets go of it, and only the launch does."""
    state, seen, go = np.zeros((), np.uint64), [], threading.Event()
    spin = module.spin.pinned(0)
    spin(1, state)
    other = threading.Thread(target=lambda: go.wait() and seen.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(10_000):
            if not seen:
                spin(1_000_000, state)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_calls_and_refusals_keep_no_memory(module):
    x, y = X.copy(), X.copy()

    def calls(count):
        for _ in range(count):
            module.affine(x, y, 0.5), module.affine(x.T), module.affine.configurations(x)
            module.add_into(x[0], y[0])
            for wrong in ({"y": x[:1]}, {"y": [1]}, {"factor": "a"}, {"y": tilert.Bits(y, "bf16")}):
                try:  # noqa: SIM105 - which makes no cycle
                    module.affine(x, **wrong)
                except (tilert.RefusedError, TypeError):
                    pass

    calls(10)
    references = sys.getrefcount(x), sys.getrefcount(y)
    tracemalloc.start()
    calls(1000)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 10_000 and references == (sys.getrefcount(x), sys.getrefcount(y))


def test_a_module_and_a_pinned_kernel_pickle(module):
    again, pinned = pickle.loads(pickle.dumps((module, module.affine.pinned(0))))
    assert (again.affine(X) == 2 * X).all() and pinned == again.affine.pinned(0)
    assert pickle.loads(pickle.dumps(module.affine)) == again.affine, "it would be loaded anew"


def test_importing_the_package_imports_no_framework():
    script = "import sys, tilert; print({'numpy', 'torch', 'jax', 'pyarrow'} & set(sys.modules))"
    prelude = f"import sys; sys.path.insert(0, '{ROOT}/runtime/python'); "
    assert run(sys.executable, "-c", prelude + script).stdout == "set()\n"


def test_the_declarations_agree_with_dlpacks_header(tmp_path):
    package = Path(pytest.importorskip("torch").__file__).parent
    places = (package / "include/ATen/dlpack.h", Path(sys.prefix, "include/ATen/dlpack.h"))
    if not (header := next(filter(Path.exists, places), None)):
        pytest.skip("this PyTorch has no headers")
    names = {"CPU": "CPU", "CUDA": "CUDA", "CUDA_PINNED": "CUDAHost", "ROCM": "ROCM"}
    names |= {"ROCM_PINNED": "ROCMHost", "CUDA_MANAGED": "CUDAManaged", "INT": "Int"}
    names |= {"UINT": "UInt", "FLOAT": "Float", "BFLOAT": "Bfloat", "BOOL": "Bool"}
    names |= {"F8E4M3": "Float8_e4m3fn", "F8E5M2": "Float8_e5m2"}
    claims = [f"(int)DLPACK_{ours} == (int)kDL{theirs}" for ours, theirs in names.items()]
    claims += ["DLPACK_READ_ONLY == DLPACK_FLAG_BITMASK_READ_ONLY"]
    claims += ["DLPACK_COPIED == DLPACK_FLAG_BITMASK_IS_COPIED"]
    for ours, theirs, fields in [
        (
            "Tensor",
            "DLTensor",
            "place:device rank:ndim code:dtype.code bits:dtype.bits shape:shape",
        ),
        ("Tensor", "DLTensor", "lanes:dtype.lanes strides:strides byte_offset:byte_offset"),
        ("Versioned", "struct DLManagedTensorVersioned", "flags:flags tensor:dl_tensor"),
        ("Exchange", "DLPackExchangeAPI", "describe:dltensor_from_py_object_no_sync"),
        ("Exchange", "DLPackExchangeAPI", "current_stream:current_work_stream"),
    ]:
        pairs = (each.split(":") for each in fields.split())
        claims += [f"offsetof(Dlpack{ours}, {a}) == offsetof({theirs}, {b})" for a, b in pairs]
    (tmp_path / "check.c").write_text("".join(f'_Static_assert({x}, "");\n' for x in claims))
    ours = ROOT / "runtime/python/extension/dlpack.h"
    done = run("cc", "-fsyntax-only", "-include", header, "-include", ours, tmp_path / "check.c")
    assert done.returncode == 0, done.stderr
