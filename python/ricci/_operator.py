"""The PyTorch operator ricci::einsum, through which gradients and torch.compile work.

It is imported only when it is needed, as it loads PyTorch's compiler, which takes seconds.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from . import _subscripts, _types
from ._plan import Options, Recipe
from ._sparse import BlockSparse
from ._torch import TORCH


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
