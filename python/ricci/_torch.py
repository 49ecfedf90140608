"""PyTorch's tensors, and the operator ricci::einsum, through which gradients and torch.compile work."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from . import _native, _subscripts, _types
from ._arrays import Arrays, Shape
from ._plan import Options, Recipe
from ._sparse import BlockSparse


class TorchArrays(Arrays):
    export: Callable[[Any], object] = staticmethod(to_dlpack)

    def view(self, operands: Sequence[Any]) -> tuple[tuple[object, ...], object]:
        # A capsule shows the stored values, and leaves out a conjugation or negation that is still pending.
        if any(map(torch.Tensor.is_neg, operands)):
            raise BufferError("a tensor is lazily negated")
        conjugated = tuple(map(torch.Tensor.is_conj, operands))
        if True in conjugated:
            operands = [x.conj() if x.is_conj() else x for x in operands]
        capsules = tuple(map(to_dlpack, operands))
        return capsules, (_native.signature(capsules), conjugated)

    def is_output(self, out: Any) -> bool:
        return isinstance(out, torch.Tensor)

    def is_conjugated(self, array: Any) -> bool:
        return bool(array.is_conj())

    def adopt(self, operand: Any, like: Any) -> Any:
        if isinstance(operand, torch.Tensor):
            return operand
        return torch.as_tensor(operand, device=like.device)

    def converted(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(torch, dtype), copy=True)

    def allocator(self, like: Any, shape: Shape, dtype: str, fortran: bool) -> Callable[[], Any]:
        seed = torch.empty(0, dtype=getattr(torch, dtype), device=like.device)
        if not fortran:
            return functools.partial(seed.new_empty, shape)
        return functools.partial(seed.new_empty_strided, shape, np.cumprod([1, *shape])[:-1].tolist())

    def stream_getter(self, gpu: int) -> Callable[[], int | None]:
        return int if gpu < 0 else functools.partial(torch._C._cuda_getCurrentRawStream, gpu)

    def device_guard(self, gpu: int) -> contextlib.AbstractContextManager[Any] | None:
        return torch.cuda.device(gpu) if gpu >= 0 and torch.cuda.device_count() > 1 else None

    def unwrapper(self, shape: Shape) -> None:
        return None

    def assign(self, out: Any, values: Any) -> None:
        out.copy_(values)

    def mark_changed(self, out: Any) -> None:
        torch.autograd.graph.increment_version(out)


TORCH = TorchArrays()


@functools.lru_cache(256)
def _recipe(
    expression: str, path: tuple[int, ...] | None, compute: str | None, workspace: int | None
) -> Recipe:
    pairs = None if path is None else tuple(zip(path[::2], path[1::2], strict=True))
    return Recipe(expression, Options(order="C", path=pairs, compute=compute, workspace=workspace))


@torch.library.custom_op("ricci::einsum", mutates_args=())
def _operator(
    expression: str,
    operands: list[torch.Tensor],
    path: list[int] | None,
    compute: str | None,
    workspace: int | None,
) -> torch.Tensor:
    result: torch.Tensor = _recipe(expression, None if path is None else tuple(path), compute, workspace).run(
        operands
    )
    return result


@_operator.register_fake
def _result_like(expression: str, operands: list[torch.Tensor], *options: Any) -> torch.Tensor:
    *inputs, output = _subscripts.labels_of(expression, [x.dim() for x in operands])
    extents: dict[int, Any] = {}
    for labels, operand in zip(inputs, operands, strict=True):
        for label, extent in zip(labels, operand.shape, strict=True):
            if extents.get(label, 1) == 1:
                extents[label] = extent
    dtype = getattr(torch, _types.promoted([_types.name_of(x.dtype) for x in operands]))
    return operands[0].new_empty([extents[label] for label in output], dtype=dtype)


def _gradient(
    context: Any, terms: list[tuple[torch.Tensor, list[int]]], operand: torch.Tensor, labels: list[int]
) -> torch.Tensor:
    """The product of the other terms, put where the operand was read."""
    spans = {label for x, own in terms for label, extent in zip(own, x.shape, strict=True) if extent != 1}
    extents = dict(zip(labels, operand.shape, strict=True))
    # The operand was broadcast along a mode of extent 1; and the product is, along one that it alone has.
    kept = [label for label, extent in extents.items() if extent != 1 and label in spans]
    expression = _subscripts.expression_of([own for _, own in terms], kept)
    product = _operator(expression, [x for x, _ in terms], None, *context.options)
    if not operand.is_complex() and product.is_complex():
        product = product.real
    product = product.to(operand.dtype).reshape([n if label in kept else 1 for label, n in extents.items()])
    product = product.expand(list(extents.values()))
    if len(extents) == len(labels):
        return product
    grid = torch.meshgrid([torch.arange(n, device=operand.device) for n in extents.values()], indexing="ij")
    diagonal = tuple(grid[list(extents).index(label)] for label in labels)
    return product.new_zeros(operand.shape).index_put(diagonal, product)


def _save(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.expression, operands, _, *ctx.options = inputs
    ctx.save_for_backward(*operands)


def _backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
    operands = context.saved_tensors
    *inputs, output = _subscripts.labels_of(context.expression, [x.dim() for x in operands])
    terms = [(x.conj(), labels) for x, labels in zip(operands, inputs, strict=True)]
    gradients = [
        _gradient(context, [(gradient, output), *terms[:i], *terms[i + 1 :]], operands[i], inputs[i])
        if needed
        else None
        for i, needed in enumerate(context.needs_input_grad[1])
    ]
    return None, gradients, None, None, None


_operator.register_autograd(_backward, setup_context=_save)


@torch.compiler.assume_constant_result
def _check_cast(what: str, source: str, target: str, casting: _types.Casting) -> None:
    """The compiler would otherwise trace NumPy's rules."""
    _types.check_cast(what, source, target, casting)


def einsum(expression: str, options: Options, operands: Sequence[Any], out: Any) -> Any:
    if any(isinstance(x, BlockSparse) for x in operands):
        raise NotImplementedError("block-sparse products have no gradients, and cannot be compiled")
    like = next(x for x in (*operands, out) if isinstance(x, torch.Tensor))
    tensors = [TORCH.adopt(x, like) for x in operands]
    # PyTorch would take the tangent of an operator with no rule for it to be 0.
    if any(torch.autograd.forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise NotImplementedError("Ricci has no forward-mode gradients")
    if options.dtype:
        for i, tensor in enumerate(tensors):
            _check_cast(f"operand {i}", _types.name_of(tensor.dtype), options.dtype, options.casting)
        tensors = [x.to(getattr(torch, options.dtype)) for x in tensors]
    path = None if options.path is None else _subscripts.in_pairs(options.path, len(tensors))
    result = _operator(expression, tensors, path, options.compute, options.workspace)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {tuple(result.shape)}")
    if out.dtype != result.dtype:
        _check_cast("the result", _types.name_of(result.dtype), _types.name_of(out.dtype), options.casting)
    return out.copy_(result)
