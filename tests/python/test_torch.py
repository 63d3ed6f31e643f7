"""PyTorch's tensors, and kernels as its operators: on the CPU, and on a GPU if there is one."""

import pytest

import tilert
from examples.applications.python.argmax import argmax
from tests.support.build import USES_PREBUILT

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.fixture(params=["cpu"] * (not USES_PREBUILT) + ["cuda"] * torch.cuda.is_available())
def device(request):
    return request.param


@pytest.fixture(scope="module")
def operators(module):
    names = ("affine", "add_into", "every")
    return {name: tilert.torch_operator(f"tile_tests::{name}", module[name]) for name in names}


def grid(rows, columns, device="cpu"):
    return torch.arange(rows * columns, dtype=torch.float32, device=device).reshape(rows, columns)


def test_tensors_are_used_in_place_or_copied_or_allocated(module, device):
    x, y = grid(3, 5, device), torch.zeros(4, 5, device=device)
    assert module.affine(x, y[1:], 3).data_ptr() == y[1].data_ptr() and torch.equal(y[1:], 3 * x)
    made = module.affine(torch.nn.Parameter(x.bfloat16()).T)
    assert made.dtype == torch.bfloat16 and torch.equal(made, 2 * x.bfloat16().T)
    assert module.affine(x[:, :0], bias=x[0, :0]).shape == (3, 0)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: torch.complex(x, x).conj().imag, "is sparse, or a negated view"),
        (lambda x: x.to_sparse(), "is sparse"),
        (lambda x: x.to("meta"), "is on device meta"),
        (lambda x: x.cfloat(), "has type complex64, which no tensor has"),
    ],
)
def test_a_tensor_that_is_not_its_memory_is_refused(module, make, words):
    with pytest.raises(tilert.RefusedError, match=f"'x' {words}"):
        module.affine(make(grid(2, 2)))


def test_a_slice_of_a_tensor_with_no_memory_is_refused(module):
    def launch(x):
        return module.affine(x[1:])

    class Wrapper(torch.Tensor):  # as a DTensor is
        __torch_dispatch__ = classmethod(lambda *_: NotImplemented)

    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (2, 3), (3, 1), storage_offset=3)
    freed = grid(3, 3).clone()[1:]
    freed.untyped_storage().resize_(0)  # as FSDP does
    functional = torch.func.functionalize(launch)
    for call, x in (module.affine, wrapper), (module.affine, freed), (functional, grid(3, 3)):
        with pytest.raises(tilert.RefusedError, match="the address of 'x' is null"):
            call(x)


def test_a_fault_is_raised(module, device):
    with pytest.raises(tilert.FaultError, match="fault in kernel 'gather'"):
        module.gather(grid(1, 2, device)[0], torch.tensor([2], dtype=torch.int32, device=device))
        tilert.synchronize()


@pytest.mark.parametrize(
    "dtype",
    [
        torch.float32,
        *(
            pytest.param(getattr(torch, name), marks=pytest.mark.long, id=name)
            for name in ("uint8", "int8", "int16", "int32", "int64", "half", "bfloat16", "double")
        ),
    ],
)
def test_the_example_equals_torch_argmax(device, dtype):
    torch.manual_seed(0)
    shapes = [(), (1,), (1000,), (7, 33), (3, 1, 130, 5), (2,) * 10, (0, 4), (3, 0, 2)]
    for shape in shapes:
        ties = torch.randint(0, 9, shape, device=device).to(dtype)
        odd = ties.where(ties != 3, torch.nan).where(ties < 5, -torch.inf).to(dtype)
        for x in [ties, ties.transpose(0, -1)] + [odd] * dtype.is_floating_point:
            for dim in [None, *range(-max(x.ndim, 1), max(x.ndim, 1))]:
                if x.numel() == 0 and (dim is None or x.shape[dim] == 0):
                    with pytest.raises(IndexError):
                        argmax(x, dim)
                    continue
                for keepdim in (False, True):
                    assert torch.equal(argmax(x, dim, keepdim), torch.argmax(x, dim, keepdim))
    with pytest.raises(IndexError):
        argmax(grid(2, 2), 2)


def model(x, y):
    ops = torch.ops.tile_tests
    z = ops.affine(x.T + 1, 0.5, y[:1].expand(x.shape[0])).relu().flatten()
    total = ops.add_into(y * 2, y)
    picked, ramp = ops.every(z, 3, R=x.shape[1])
    return picked * total, ramp + 1


def plain_model(x, y):
    z = (0.5 * (x.T + 1) + y[0]).relu().flatten()
    total = (y * 2).sum()
    y *= 3
    return z[::3] * total, torch.arange(x.shape[1] + 1, device=x.device) + 1


def check_model(compiled, rows, columns, device):
    x, y, same_y = grid(rows, columns, device), *(grid(1, 6, device)[0] + 1 for _ in range(2))
    for got, want in zip((*compiled(x, y), y), (*plain_model(x, same_y), same_y), strict=True):
        assert torch.equal(got, want)


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.long)])
def test_operators_compile_into_one_graph_for_all_shapes(operators, device, backend):
    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    check_model(compiled, 4, 5, device)
    with torch.compiler.set_stance("fail_on_recompile"):
        check_model(compiled, 9, 14, device)


@pytest.mark.long
def test_pytorchs_own_checks_of_an_operator_pass(operators, device):
    x = grid(3, 4, device)
    torch.library.opcheck(operators["affine"], (x,))
    torch.library.opcheck(operators["affine"], (x.bfloat16().T, 3.0), {"T": "bf16"})
    torch.library.opcheck(operators["add_into"], (x[0], x[1].clone()))
    torch.library.opcheck(operators["every"], (x[0], 3), {"R": 2})


def test_an_operator_takes_a_derivative(module):
    double = tilert.torch_operator("tile_tests::double", module.affine)
    double.register_autograd(lambda _, gradient: double(gradient), setup_context=lambda **_: None)
    x = grid(2, 3).requires_grad_()
    double(x).sum().backward()
    assert torch.equal(x.grad, torch.full((2, 3), 2.0))


def test_a_kernel_with_no_input_is_no_operator(module):
    with pytest.raises(tilert.RefusedError, match="needs an input tensor"):
        tilert.torch_operator("tile_tests::store", module.store)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_a_plain_kernel_under_compile_runs_between_graphs(module):
    compiled = torch.compile(lambda x: module.affine(x + 1) - 1, backend="aot_eager")
    assert torch.equal(compiled(grid(2, 3)), 2 * grid(2, 3) + 1)


@needs_gpu
def test_a_launch_waits_its_turn_on_the_current_stream(module):
    x = torch.zeros(64, 64, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for cycles in (1, 1_000_000_000):  # the first turn loads and tunes, which may wait
            torch.cuda.synchronize()
            torch.cuda._sleep(cycles)
            x += 1
            y = module.affine(x.T)
        assert not torch.cuda.current_stream().query(), "the call waited"
        assert (y == 4).all()


@needs_gpu
def test_tensors_on_two_devices_are_refused(module):
    with pytest.raises(tilert.RefusedError, match="'x' is on cuda:0 and 'bias' is on cpu"):
        module.affine(grid(2, 2, "cuda"), bias=torch.ones(2))


@needs_gpu
def test_kernels_and_operators_are_captured(module, operators):
    x, graph = grid(300, 400, "cuda"), torch.cuda.CUDAGraph()

    def step():
        y = operators["affine"](module.affine(x.T), 3.0)
        return y, operators["add_into"](torch.ones_like(y).flatten(), y.flatten())

    step()
    with torch.cuda.graph(graph):
        y, total = step()
    for _ in range(2):
        x += 1
        graph.replay()
        assert torch.equal(y, 6 * x.T + 1) and total == x.numel()


@needs_gpu
@pytest.mark.long
def test_operators_run_in_the_graphs_of_torch_compile(operators):
    torch.compiler.reset()
    torch._dynamo.utils.counters.clear()

    def function(x):
        return torch.ops.tile_tests.affine(x.sin(), 3.0) + 1

    compiled = torch.compile(function, mode="reduce-overhead", fullgraph=True)
    for turn in range(5):
        x = grid(30, 40, "cuda") + turn
        torch.testing.assert_close(compiled(x), 3 * x.sin() + 1)
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
