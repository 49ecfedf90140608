"""PyTorch's tensors."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from . import _native
from ._arrays import Arrays, Shape

# Unlike a method call, these raise TypeError for what is not a tensor.
_is_neg, _is_conj = torch.Tensor.is_neg, torch.Tensor.is_conj


class TorchArrays(Arrays):
    export: Callable[[Any], object] = staticmethod(to_dlpack)

    def view(self, operands: Sequence[Any]) -> tuple[tuple[object, ...], object]:
        # A capsule shows the stored values, and leaves out a conjugation or negation that is still pending.
        capsules, conjugated = [], 0
        for x in operands:
            if _is_neg(x):
                raise BufferError("a tensor is lazily negated")
            conjugated = 2 * conjugated + _is_conj(x)
            capsules.append(to_dlpack(x.conj() if conjugated & 1 else x))
        exported = tuple(capsules)
        return exported, (_native.signature(exported), conjugated)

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
            # PyTorch parses separate extents faster than a tuple.
            return functools.partial(seed.new_empty, *(shape or [()]))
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
