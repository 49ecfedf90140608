"""Einsum for NumPy, CuPy, PyTorch and JAX arrays, on NVIDIA GPUs and on CPUs.

Arrays are read where they lie, with any strides, and the result is an array of the same library.
"""

import functools
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native, _subscripts, _types
from ._plan import Options, Recipe
from ._sparse import BlockSparse

__all__ = ["BlockSparse", "Plan", "einsum", "plan", "tensordot", "transpose"]
__version__ = _native.VERSION

_DEFAULTS = Options()


def _options(
    dtype: Any = None,
    order: str | None = "K",
    casting: _types.Casting = "safe",
    optimize: Any = True,
    compute: str | None = None,
    workspace: int | None = None,
) -> Options:
    return Options(
        None if dtype is None else _types.name_of(dtype),
        str(order or "K").upper(),
        casting,
        _subscripts.path_of(optimize),
        None if compute is None else compute.strip(),
        workspace,
    )


_recipe = functools.lru_cache(256)(Recipe)
_plain_recipe = functools.lru_cache(256)(lambda expression: Recipe(expression, _DEFAULTS))


def _is_for_torch(operands: Sequence[Any], out: Any) -> bool:
    """Whether PyTorch must see the call, to record, compile or transform it."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    found, tensor = False, torch.Tensor
    for x in operands if out is None else (*operands, out):
        if type(x) is tensor or type(x) is torch.nn.Parameter:
            if x.requires_grad and torch.is_grad_enabled():
                return True
            found = True
        elif isinstance(x, tensor):
            return True
    return found and bool(
        torch.compiler.is_compiling()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or torch.autograd.forward_ad._current_level >= 0
    )


def _run(recipe: Recipe | None, expression: str, options: Options, operands: Sequence[Any], out: Any) -> Any:
    if _is_for_torch(operands, out):
        from . import _operator

        return _operator.einsum(expression, options, operands, out)
    if recipe is None:
        recipe = _plain_recipe(expression) if options is _DEFAULTS else _recipe(expression, options)
    return recipe.run(operands) if out is None else recipe.run_into(operands, out)


def einsum(subscripts: Any, /, *operands: Any, out: Any = None, **options: Any) -> Any:
    """As numpy.einsum, in either of its forms. The result is never a view.

    Options: `dtype`, `order` and `casting` are NumPy's. `optimize` may be an explicit path; otherwise Ricci
    finds one. `compute` is the least accuracy of products, such as "TF32". `workspace` limits the bytes of
    scratch memory.
    """
    if type(subscripts) is not str:
        subscripts, operands = _subscripts.split_arguments(subscripts, operands)
    if not options and 0 < len(operands) < 3 and type(operands[0]) is np.ndarray is type(operands[-1]):
        if out is None:
            return _plain_recipe(subscripts).run(operands)
        if type(out) is np.ndarray:
            return _plain_recipe(subscripts).run_into(operands, out)
    return _run(None, subscripts, _options(**options) if options else _DEFAULTS, operands, out)


class Plan:
    """An einsum that is planned once, and called with operands. Printing it shows its steps.

    Operands with other shapes, strides or types than the first ones are planned when they are met.
    """

    def __init__(self, expression: str, operands: Sequence[Any], options: Options) -> None:
        self._recipe = Recipe(expression, options)
        self._description = self._recipe.describe(operands)

    def __call__(self, *operands: Any, out: Any = None) -> Any:
        return _run(self._recipe, self._recipe.expression, self._recipe.options, operands, out)

    def __repr__(self) -> str:
        return f"{self._recipe.expression}\n{self._description}".rstrip()


def plan(subscripts: Any, /, *operands: Any, **options: Any) -> Plan:
    """Takes einsum's arguments, but `out`. The operands are not kept."""
    return Plan(*_subscripts.split_arguments(subscripts, operands), _options(**options))


def _shape(array: Any) -> tuple[int, ...]:
    return tuple(array.shape) if hasattr(array, "shape") else np.shape(array)


def _axes(axes: Any, rank: int) -> list[int]:
    listed = [operator.index(axis) for axis in (axes if hasattr(axes, "__iter__") else [axes])]
    if not all(-rank <= axis < rank for axis in listed) or len({axis % rank for axis in listed}) < len(
        listed
    ):
        raise ValueError(f"the axes {listed} must be different axes of an array of {rank} dimensions")
    return [axis % rank for axis in listed]


def tensordot(a: Any, b: Any, axes: Any = 2, *, out: Any = None, **options: Any) -> Any:
    """As numpy.tensordot, with einsum's options."""
    a_shape, b_shape = _shape(a), _shape(b)
    if not hasattr(axes, "__iter__"):
        if axes < 0:
            raise ValueError(f"axes is {axes}; it cannot be negative")
        axes = range(-axes, 0), range(axes)
    a_axes, b_axes = axes
    a_axes, b_axes = _axes(a_axes, len(a_shape)), _axes(b_axes, len(b_shape))
    if [a_shape[i] for i in a_axes] != [b_shape[i] for i in b_axes]:
        raise ValueError(f"the axes {a_axes} of {a_shape} and {b_axes} of {b_shape} differ in extent")
    a_labels = list(range(len(a_shape)))
    b_labels = [a_axes[b_axes.index(i)] if i in b_axes else len(a_shape) + i for i in range(len(b_shape))]
    return einsum(a, a_labels, b, b_labels, out=out, **options)


def transpose(a: Any, axes: Sequence[int] | None = None, *, out: Any = None) -> Any:
    """As numpy.transpose, but the result is a new array in C order."""
    rank = len(_shape(a))
    order = list(range(rank))[::-1] if axes is None else _axes(axes, rank)
    if len(order) != rank:
        raise ValueError(f"the axes {order} do not cover an array of {rank} dimensions")
    return einsum(a, range(rank), order, out=out, order="C")
