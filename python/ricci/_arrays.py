"""What Ricci needs of each array library. Only NumPy is imported before its arrays are seen."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _native, _types

Shape = tuple[int, ...]
_numpy_dlpack = np.ndarray.__dlpack__


class Arrays:
    """NumPy's, and the defaults for the others."""

    module: Any = np
    # Gives a DLPack capsule, or raises TypeError for another library's array.
    export: Callable[[Any], object] = staticmethod(lambda array: _numpy_dlpack(array, max_version=(1, 0)))

    def view(self, operands: Sequence[Any]) -> tuple[tuple[object, ...], object]:
        """The operands' capsules, and a key for all that a plan of them depends on."""
        capsules = tuple(map(self.export, operands))
        return capsules, _native.signature(capsules)

    def can_view(self, operands: Sequence[Any]) -> bool:
        try:
            self.view(operands)
        except BufferError:
            return False
        return True

    def is_output(self, out: Any) -> bool:
        return isinstance(out, self.module.ndarray)

    def is_conjugated(self, array: Any) -> bool:
        """Whether its capsule holds the conjugates of its values."""
        return False

    def adopt(self, operand: Any, like: Any) -> Any:
        """An array of this library, from anything that it takes for one."""
        if not isinstance(operand, np.ndarray) and hasattr(operand, "__dlpack__"):
            return np.from_dlpack(operand)
        return np.asarray(operand)

    def converted(self, array: Any, dtype: str) -> Any:
        """A new array."""
        return array.astype(dtype)

    def allocator(self, like: Any, shape: Shape, dtype: str, fortran: bool) -> Callable[[], Any]:
        return partial(self.module.empty, shape, np.dtype(dtype), "F" if fortran else "C")

    def stream_getter(self, gpu: int) -> Callable[[], int | None]:
        """For the current stream on that GPU. None means to wait for the work."""
        return int

    def device_guard(self, gpu: int) -> contextlib.AbstractContextManager[Any] | None:
        """Makes that GPU the current one. None if there is no other that could be."""
        return None

    def unwrapper(self, shape: Shape) -> Callable[[Any], Any] | None:
        """What turns a new array into a result, if anything does."""
        return None if shape else lambda array: array[()]

    def assign(self, out: Any, values: Any) -> None:
        self.module.copyto(out, values, casting="unsafe")

    def assembled(self, like: Any, shape: Shape, pieces: Sequence[tuple[Any, Any]]) -> Any:
        """Zeros, but for the pieces, each of which has an index and its values."""
        whole = self.allocator(like, shape, _types.name_of(like.dtype), False)()
        whole[...] = 0
        for index, values in pieces:
            whole[index] = values
        return whole

    def mark_changed(self, out: Any) -> None:
        """Tells the library that the array was written behind its back."""


class CupyArrays(Arrays):
    def __init__(self, cupy: Any) -> None:
        self.module = cupy
        dlpack = cupy.ndarray.__dlpack__
        # The work goes on the current stream, so there is nothing to wait for.
        self.export = lambda array: dlpack(array, stream=-1)

    def adopt(self, operand: Any, like: Any) -> Any:
        with like.device:
            return operand if isinstance(operand, self.module.ndarray) else self.module.asarray(operand)

    def stream_getter(self, gpu: int) -> Callable[[], int | None]:
        current = self.module.cuda.get_current_stream
        return lambda: current(gpu).ptr

    def device_guard(self, gpu: int) -> contextlib.AbstractContextManager[Any] | None:
        return self.module.cuda.Device(gpu) if self.module.cuda.runtime.getDeviceCount() > 1 else None

    def unwrapper(self, shape: Shape) -> None:
        return None


class JaxArrays(Arrays):
    """JAX shows none of its streams, so each call waits for the inputs, and then for the result."""

    def __init__(self, jax: Any) -> None:
        self.jax, self.module = jax, jax.numpy
        self.export = self._export
        self._filled = jax.jit(
            lambda value, shape: jax.numpy.broadcast_to(value + 0, shape), static_argnums=1
        )

    def is_output(self, out: Any) -> bool:
        return False

    def _export(self, array: Any) -> object:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError("Ricci needs concrete arrays, so JAX cannot trace it in jit, grad or vmap")
        if not isinstance(array, self.jax.Array):
            raise TypeError("not a JAX array")
        return array.block_until_ready().__dlpack__()

    def adopt(self, operand: Any, like: Any) -> Any:
        if isinstance(operand, self.jax.Array):
            self._export(operand)
            return operand
        return self.module.asarray(operand, device=like.device)

    def converted(self, array: Any, dtype: str) -> Any:
        return self.module.array(array, self._allowed(dtype))

    def _allowed(self, dtype: str) -> Any:
        return self.jax.dtypes.canonicalize_dtype(self.module.dtype(dtype))

    def allocator(self, like: Any, shape: Shape, dtype: str, fortran: bool) -> Callable[[], Any]:
        # The output is written in place, so it must be a buffer that JAX shares with nothing.
        zero = self.module.zeros((), self._allowed(dtype), device=like.device)
        return partial(self._filled, zero, shape)

    def stream_getter(self, gpu: int) -> Callable[[], int | None]:
        return lambda: None

    def assembled(self, like: Any, shape: Shape, pieces: Sequence[tuple[Any, Any]]) -> Any:
        whole = self.module.zeros(shape, like.dtype, device=like.device)
        for index, values in pieces:
            whole = whole.at[index].set(values)
        return whole

    def unwrapper(self, shape: Shape) -> None:
        return None


NUMPY = Arrays()
BY_TYPE: dict[type, Arrays] = {np.ndarray: NUMPY}


def on_device_of(arrays: Arrays, capsule: object) -> contextlib.AbstractContextManager[Any]:
    return arrays.device_guard(_native.layout(capsule)[0]) or contextlib.nullcontext()


def _recognise(operand: Any) -> Arrays | None:
    torch, cupy, jax = sys.modules.get("torch"), sys.modules.get("cupy"), sys.modules.get("jax")
    if torch and isinstance(operand, torch.Tensor):
        from ._torch import TORCH

        return TORCH
    if cupy and isinstance(operand, cupy.ndarray):
        return CupyArrays(cupy)
    return JaxArrays(jax) if jax and isinstance(operand, jax.Array) else None


def library_of(operand: Any) -> Arrays:
    """NumPy for whatever is no other library's."""
    if type(operand) not in BY_TYPE:
        BY_TYPE[type(operand)] = _recognise(operand) or NUMPY
    return BY_TYPE[type(operand)]


def adopted(operands: Sequence[Any]) -> tuple[Arrays, tuple[Any, ...]]:
    """All as arrays of one library: that of the first one that is not NumPy's."""
    like = next((x for x in operands if library_of(x) is not NUMPY), None)
    arrays = library_of(like)
    return arrays, tuple(arrays.adopt(x, like) for x in operands)
