"""Makes a kernel a PyTorch custom operator, which `torch.compile` keeps in its graphs."""

import importlib
from typing import Any

from .arrays import DTYPES, one_or_all, type_of_dtype
from .modules import Kernel, signature_of
from .shapes import Described, plan_results
from .signatures import Signature

SCALAR_TYPES = {"bool": "bool", "f32": "float", "f64": "float"}


def schema_type(signature: Signature, number: int) -> str:
    parameter = signature.parameters[number]
    if parameter.role != "scalar":
        return "Tensor" if parameter.role == "in" else f"Tensor(a{number}!)"
    kinds = {
        SCALAR_TYPES.get(each.parameters[number].type, "SymInt")
        for each in signature.specialisations
    }
    return kinds.pop() if len(kinds) == 1 else "Scalar"


def schema_of(signature: Signature) -> str:
    """Such as "(Tensor x, float? factor=None, *, SymInt? N=None, str? T=None) -> Tensor"."""
    arguments, may_be_left_out = [], False
    for number, each in enumerate(signature.parameters):
        if not each.is_result:
            may_be_left_out |= each.is_optional or each.default is not None  # and all after it
            form = "{}? {}=None" if may_be_left_out else "{} {}"
            arguments.append(form.format(schema_type(signature, number), each.name))
    first = signature.specialisations[0]
    named = [f"SymInt? {name}=None" for name in first.sizes]
    named += [f"str? {each.name}=None" for each in first.cases if each.register < 0]
    results = ["Tensor" for each in signature.parameters if each.is_result]
    returned = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return f"({', '.join([*arguments, '*', *named] if named else arguments)}) -> {returned}"


def torch_operator(name: str, kernel: Kernel) -> Any:
    """Registers `kernel` as `torch.ops.NAMESPACE.NAME`, where `name` is "NAMESPACE::NAME".

    The operator takes the kernel's parameters but for its `out` tensors, which it returns. This
    gives what `torch.library.custom_op` does, so a derivative can be registered on it.
    """
    torch, signature = importlib.import_module("torch"), signature_of(kernel)
    if not any(each.role in ("in", "inout") and not each.is_optional for each in signature.tensors):
        raise signature.refusal("an operator needs an input tensor, to tell it its device")
    taken = [each.name for each in signature.parameters if not each.is_result]
    results = [each.name for each in signature.parameters if each.is_result]

    def by_name(positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(taken, positional, strict=False)) | keywords
        return {key: value for key, value in given.items() if value is not None}

    def launch(*positional: Any, **keywords: Any) -> Any:
        given = by_name(positional, keywords)
        written = signature.returned_by_name(given, kernel(**given))
        return one_or_all([written[name] for name in results])

    def describe(*positional: Any, **keywords: Any) -> Any:
        given = by_name(positional, keywords)
        tensors = {
            each.name: given.pop(each.name) for each in signature.tensors if each.name in given
        }
        described = {key: Described(type_of_dtype(x.dtype), x.shape) for key, x in tensors.items()}
        like = next(iter(tensors.values()))
        planned = plan_results(signature, described, given).values()
        return one_or_all(
            [
                like.new_empty(each.shape, dtype=getattr(torch, DTYPES[each.type]))
                for each in planned
            ]
        )

    changed = [each.name for each in signature.written if not each.is_result]
    operator = torch.library.custom_op(
        name, launch, mutates_args=changed, schema=schema_of(signature)
    )
    operator.register_fake(describe)
    return operator
