"""A case as the user of an array library would write it, with the result in the layout asked for.

Two ceilings are timed as peers are: a plain copy, and a plain matrix product, of the same size.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from binding import RefusedError
from cases import Case
from operands import Dense, Operands, draw, row_major

Run = Callable[[], object]


def warm_up(run: Run) -> None:
    """Runs once, when the last library's threads have stopped spinning on the cores."""
    pause = 0.01
    for _ in range(100 if torch.get_num_threads() > 1 and not torch.cuda.is_available() else 0):
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            break
    run()


def as_einsum(case: Case, data: Operands) -> Dense:
    plain = (
        case.op in ("contract", "contract3", "permute", "reduce")
        and not {"red", "unary", "out"} & case.options.keys()
    )
    if not plain or not isinstance(data, Dense):
        raise RefusedError("no such einsum")
    return data


def aligned(view: torch.Tensor, modes: str, order: str) -> torch.Tensor:
    """The view with an axis for each mode of the order, which has length 1 if the view lacks the mode."""
    moved = torch.einsum(f"{modes[::-1]}->{''.join(m for m in order[::-1] if m in modes)}", view)
    return moved[tuple(slice(None) if m in modes else None for m in order[::-1])]


def without_einsum(case: Case, dense: Dense) -> Run:
    """Element-wise sums and maxima."""
    order = case.summed + case.output
    first, *rest = map(partial(aligned, order=order), dense.views(), case.inputs)
    out = dense.view(dense.output, case.output)
    if not rest:
        return lambda: torch.amax(first, tuple(range(-len(case.summed), 0)), out=out)

    def run() -> None:
        torch.add(first.expand_as(out), rest[0], out=out)
        for term in rest[1:]:
            out.add_(term)

    return run


def with_torch(case: Case, data: Operands) -> Run:
    no_einsum = case.op in ("binary", "trinary") or case.options.get("red") == "max"
    if no_einsum and isinstance(data, Dense) and not data.output.is_cuda and not case.is_view:
        return without_einsum(case, data)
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


def with_package_on_numpy(case: Case, data: Operands) -> Run:
    """The same, called as TBLIS is: on NumPy's arrays, with an output."""
    import ricci

    *inputs, out = host_arrays(case, data)
    if case.beta:
        return lambda: out.__iadd__(ricci.einsum(row_major(case), *inputs))
    return lambda: ricci.einsum(row_major(case), *inputs, out=out)


def fastest(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: timeit.timeit(run, setup=partial(warm_up, run), number=1))


def with_copy(case: Case, data: Operands) -> Run:
    """PyTorch's copy has threads, and NumPy's is the C library's memcpy."""
    import numpy

    if not case.is_permutation or data.output.is_cuda:
        raise RefusedError("only for permutations, on the CPU")
    to, source = (flat.view(torch.uint8) for flat in (data.output, data.inputs[0]))
    return fastest([partial(to.copy_, source), partial(numpy.copyto, to.numpy(), source.numpy())])


def with_gemm(case: Case, data: Operands) -> Run:
    """The faster of PyTorch's BLAS and NumPy's."""
    import numpy

    if not case.is_large_product or data.output.is_cuda:
        raise RefusedError("only for large products, on the CPU")
    m, n, k, batch = case.product_shape()
    a, b, out = (draw(batch * x * y, case.dtype).view(batch, x, y) for x, y in ((n, k), (k, m), (n, m)))
    runs: list[Run] = [partial(torch.matmul, a, b, out=out)]
    if not case.dtype.endswith("f16"):
        runs.append(partial(numpy.matmul, a.numpy(), b.numpy(), out=out.numpy()))
    return fastest(runs)


PEERS = {
    "torch": with_torch,
    "numpy": with_numpy,
    "tblis": with_tblis,
    "package": with_package,
    "package-numpy": with_package_on_numpy,
    "copy": with_copy,
    "gemm": with_gemm,
}
