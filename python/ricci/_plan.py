"""An expression with its options, and the library's plans for the layouts that it has met."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _native, _types
from ._arrays import BY_TYPE, Arrays, adopted, on_device_of
from ._sparse import BlockSparse, Contraction
from ._subscripts import Path, in_pairs, packed

_MOST_LAYOUTS, _UNLIMITED = 128, 2**62

# Takes the inputs' capsules, and returns the result.
Runner = Callable[[tuple[object, ...]], Any]


class Options(NamedTuple):
    dtype: str | None = None
    order: str = "K"
    casting: _types.Casting = "safe"
    path: Path | None = None
    compute: str | None = None
    workspace: int | None = None


def _is_packed(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """With the first dimension contiguous."""
    span = 1
    for extent, stride in zip(shape, strides, strict=True):
        if extent > 1 and stride != span:
            return False
        span *= extent
    return True


def _wants_fortran(order: str, capsules: Sequence[object]) -> bool:
    layouts = [_native.layout(capsule)[1:3] for capsule in capsules]
    all_f = all(_is_packed(shape, strides) for shape, strides in layouts)
    all_c = all(_is_packed(shape[::-1], strides[::-1]) for shape, strides in layouts)
    return {"C": False, "F": True, "A": all_f, "K": all_f and not all_c}[order]


class _Kernel:
    """The library's plan for some inputs and an output, with what it takes to run it."""

    def __init__(self, recipe: "Recipe", arrays: Arrays, operands: Sequence[Any], out: Any) -> None:
        options = recipe.options
        capsules = arrays.view([*operands, out])[0]
        operators = packed(_native.CONJ if arrays.is_conjugated(x) else _native.IDENTITY for x in operands)
        path = None if options.path is None else packed(in_pairs(options.path, len(operands)))
        limit = _UNLIMITED if options.workspace is None else min(options.workspace, _UNLIMITED)
        self.plan, size = _native.plan(recipe.expression, capsules, options.compute, operators, path, limit)
        self.workspace = arrays.allocator(out, (size,), "uint8", False) if size else None
        self.stream = arrays.stream_getter(_native.layout(capsules[0])[0])
        self.export = arrays.export

    def run_into(self, inputs: tuple[object, ...], output: object) -> None:
        _native.run(
            self.plan, inputs, output, self.workspace and self.export(self.workspace()), self.stream()
        )

    def runner(self, allocate: Callable[[], Any]) -> Runner:
        plan, workspace, stream, export, run = (
            self.plan,
            self.workspace,
            self.stream,
            self.export,
            _native.run,
        )

        def runner(inputs: tuple[object, ...]) -> Any:
            out = allocate()
            # The workspace's allocator keeps it from other uses until the stream is done with it.
            run(plan, inputs, export(out), workspace and export(workspace()), stream())
            return out

        return runner


class Recipe:
    def __init__(self, expression: str, options: Options) -> None:
        if options.order not in ("C", "F", "A", "K"):
            raise ValueError(f"order is {options.order!r}; it must be 'C', 'F', 'A' or 'K'")
        _types.check_cast("", "bool", "bool", options.casting)
        if options.workspace is not None and operator.index(options.workspace) < 0:
            raise ValueError(f"workspace is {options.workspace}; it cannot be negative")
        self.expression, self.options = expression, options
        # For the calls that need no conversion, by library and layouts: without `out`, and with.
        self._runners: dict[object, Runner] = {}
        self._writers: dict[object, _Kernel] = {}
        self._kernels: dict[object, _Kernel] = {}

    def run(self, operands: Sequence[Any]) -> Any:
        try:
            arrays = BY_TYPE[type(operands[0])]
            capsules, layouts = arrays.view(operands)
            runner = self._runners[arrays, layouts]
        except (LookupError, TypeError, BufferError):
            pass
        else:
            return runner(capsules)
        return self._run_in_full(operands, None)

    def run_into(self, operands: Sequence[Any], out: Any) -> Any:
        try:
            arrays = BY_TYPE[type(out)]
            capsules, layouts = arrays.view([*operands, out])
            kernel = self._writers[arrays, layouts]
        except (LookupError, TypeError, BufferError):
            kernel = None
        if kernel is None or _native.overlaps(capsules[:-1], capsules[-1]):
            return self._run_in_full(operands, out)
        kernel.run_into(capsules, capsules[-1])
        arrays.mark_changed(out)
        return out

    def prepare(self, operands: Sequence[Any], out: Any = None) -> tuple[Arrays, tuple[Any, ...], str]:
        """Gives inputs that the library can read, and the result's type."""
        if not operands:
            raise ValueError("einsum needs at least one operand")
        arrays, given = adopted(operands if out is None else [*operands, out])
        if out is not None and not arrays.is_output(out):
            raise TypeError("out must be an array of the operands' library, and one that can be changed")
        names = [_types.name_of(x.dtype) for x in given]
        result = self.options.dtype or _types.promoted(names)
        if out is not None:
            _types.check_cast("the result", result, names[-1], self.options.casting)
        inputs = []
        for i, (array, name) in enumerate(zip(given[: len(operands)], names, strict=False)):
            _types.check_cast(f"operand {i}", name, result, self.options.casting)
            wanted = _types.read_as(name, result)
            if result == "bool" != name:
                array = arrays.converted(array, result)
            readable = wanted == name == _types.name_of(array.dtype) and arrays.can_view([array])
            inputs.append(array if readable else arrays.converted(array, wanted))
        return arrays, tuple(inputs), result

    def allocator(self, arrays: Arrays, inputs: Sequence[Any], result: str) -> Callable[[], Any]:
        capsules = arrays.view(inputs)[0]
        shape = _native.output_shape(self.expression, capsules)
        fortran = _wants_fortran(self.options.order, capsules)
        return arrays.allocator(inputs[0], shape, _types.computed_as(result), fortran)

    def kernel(self, arrays: Arrays, inputs: Sequence[Any], out: Any) -> _Kernel:
        key = arrays, arrays.view([*inputs, out])[1]
        kernel = self._kernels.get(key)
        if kernel is None:
            if len(self._kernels) >= _MOST_LAYOUTS:
                self._kernels.clear()
                self._runners.clear()
                self._writers.clear()
            kernel = self._kernels[key] = _Kernel(self, arrays, inputs, out)
        return kernel

    def _sparse(self, operands: Sequence[Any], out: Any) -> Contraction | None:
        if not any(isinstance(x, BlockSparse) for x in operands):
            return None
        if out is not None or self.options.dtype or self.options.path or self.options.workspace is not None:
            raise TypeError("block-sparse operands take neither out, dtype, workspace nor a path")
        return Contraction(self.expression, operands, self.options.compute)

    def _run_in_full(self, operands: Sequence[Any], out: Any) -> Any:
        if sparse := self._sparse(operands, out):
            return sparse.run()
        arrays, inputs, result = self.prepare(operands, out)
        capsules, layouts = arrays.view(inputs)
        unconverted = all(map(operator.is_, inputs, operands))
        with on_device_of(arrays, capsules[0]):
            if out is not None:
                return self._fill(arrays, inputs, result, out, unconverted)
            allocate = self.allocator(arrays, inputs, result)
            first = allocate()
            kernel = self.kernel(arrays, inputs, first)
            kernel.run_into(capsules, arrays.export(first))
            if _types.computed_as(result) != result:
                first = arrays.converted(first, result)
        unwrap = arrays.unwrapper(tuple(first.shape))
        if unconverted and _types.computed_as(result) == result:
            self._runners[arrays, layouts] = _wrapped(kernel.runner(allocate), arrays, capsules[0], unwrap)
        return unwrap(first) if unwrap else first

    def _fill(self, arrays: Arrays, inputs: Sequence[Any], result: str, out: Any, unconverted: bool) -> Any:
        capsules = arrays.view(inputs)[0]
        in_place = (
            _types.name_of(out.dtype) == result and arrays.can_view([out]) and not arrays.is_conjugated(out)
        )
        if in_place:
            capsule = arrays.export(out)
            if _native.layout(capsule)[3]:
                raise ValueError("out is read-only")
            in_place = not _native.overlaps(capsules, capsule)
        target = out if in_place else self.allocator(arrays, inputs, result)()
        if tuple(target.shape) != tuple(out.shape):
            raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {tuple(target.shape)}")
        kernel = self.kernel(arrays, inputs, target)
        kernel.run_into(capsules, arrays.export(target))
        if in_place:
            arrays.mark_changed(out)
            if unconverted and not arrays.device_guard(_native.layout(capsule)[0]):
                self._writers[arrays, arrays.view([*inputs, out])[1]] = kernel
        else:
            narrowed = _types.computed_as(result) != result
            arrays.assign(out, arrays.converted(target, result) if narrowed else target)
        return out

    def describe(self, operands: Sequence[Any]) -> str:
        if sparse := self._sparse(operands, None):
            sparse.run()
            return "".join(map(_native.describe, sparse.plans))
        arrays, inputs, result = self.prepare(operands)
        with on_device_of(arrays, arrays.export(inputs[0])):
            return _native.describe(
                self.kernel(arrays, inputs, self.allocator(arrays, inputs, result)()).plan
            )


def _wrapped(runner: Runner, arrays: Arrays, capsule: object, unwrap: Callable[[Any], Any] | None) -> Runner:
    """Adds the rarer parts of a call, if there are any."""
    gpu = _native.layout(capsule)[0]
    if unwrap:
        return lambda inputs: unwrap(runner(inputs))
    if not arrays.device_guard(gpu):
        return runner

    def guarded(inputs: tuple[object, ...]) -> Any:
        with on_device_of(arrays, inputs[0]):
            return runner(inputs)

    return guarded
