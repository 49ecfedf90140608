"""A case as the user of another array library would write it, with the result in the layout asked for."""

from collections.abc import Callable
from typing import Any

import torch

from binding import RefusedError
from cases import Case
from operands import Dense, Operands, row_major

Run = Callable[[], object]


def as_einsum(case: Case, data: Operands) -> Dense:
    plain = (
        case.op in ("contract", "contract3", "permute", "reduce")
        and not {"red", "unary", "out"} & case.options.keys()
    )
    if not plain or not isinstance(data, Dense):
        raise RefusedError("no such einsum")
    return data


def with_torch(case: Case, data: Operands) -> Run:
    dense = as_einsum(case, data)
    torch.backends.cuda.matmul.allow_tf32 = case.compute == "TF32"
    views, out = dense.views(), dense.view(dense.output, case.output)

    def run() -> None:
        result = torch.einsum(row_major(case), *views)
        if case.beta:
            out.add_(result)
        elif case.op == "permute" or not result.is_contiguous():
            out.copy_(result)

    return run


def host_arrays(case: Case, data: Operands) -> list[Any]:
    """The inputs, already conjugated, and then the output."""
    dense = as_einsum(case, data)
    if dense.output.is_cuda or case.dtype.endswith("f16"):
        raise RefusedError("only for 32 bits or more, on the CPU")
    return [view.resolve_conj().numpy() for view in (*dense.views(), dense.view(dense.output, case.output))]


def with_numpy(case: Case, data: Operands) -> Run:
    import numpy

    *inputs, out = host_arrays(case, data)

    def run() -> None:
        result = numpy.einsum(row_major(case), *inputs, optimize=len(inputs) > 1)
        if case.beta:
            numpy.add(out, result, out=out)
        elif case.op == "permute" or not result.flags.c_contiguous:
            numpy.copyto(out, result)

    return run


def with_tblis(case: Case, data: Operands) -> Run:
    import pytblis

    *inputs, out = host_arrays(case, data)
    if case.op == "contract3":
        return lambda: pytblis.einsum(row_major(case), *inputs, out=out)
    operation = pytblis.contract if case.op == "contract" else pytblis.transpose_add
    return lambda: operation(row_major(case), *inputs, beta=case.beta, out=out)


def with_package(case: Case, data: Operands) -> Run:
    """Ricci's own Python package, whose einsum allocates its result."""
    import ricci

    if case.beta:
        raise RefusedError("no such einsum")
    expression, views = row_major(case), as_einsum(case, data).views()
    options = {"compute": "TF32"} if case.compute == "TF32" else {}
    return lambda: ricci.einsum(expression, *views, **options)


PEERS = {"torch": with_torch, "numpy": with_numpy, "tblis": with_tblis, "package": with_package}
