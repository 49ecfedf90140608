"""Block-sparse tensors, and their einsum."""

import array
import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native, _types
from ._arrays import Shape, adopted, on_device_of
from ._subscripts import labels_of, packed

Sections = tuple[tuple[int, ...], ...]
Coordinates = tuple[int, ...]


def _as_sections(sections: Iterable[Iterable[int]]) -> Sections:
    return tuple(tuple(map(operator.index, mode)) for mode in sections)


def _block_shape(sections: Sections, at: Coordinates) -> Shape:
    if len(at) != len(sections) or not all(0 <= i < len(mode) for i, mode in zip(at, sections, strict=True)):
        raise ValueError(f"there is no block {at} in {tuple(map(len, sections))} sections")
    return tuple(mode[i] for i, mode in zip(at, sections, strict=True))


def _window(sections: Sections, at: Coordinates) -> tuple[Any, ...]:
    return *(slice(sum(mode[:i]), sum(mode[: i + 1])) for i, mode in zip(at, sections, strict=True)), ...


class BlockSparse:
    """A tensor whose dimensions are cut into sections, of which only some blocks are stored.

    `sections` lists the sections' extents for each dimension. `blocks` maps coordinates, counted in
    sections, to arrays, which are not copied. With no blocks, `like` is an array for the type and device.
    """

    def __init__(
        self, sections: Iterable[Iterable[int]], blocks: Mapping[Coordinates, Any], like: Any = None
    ) -> None:
        self.sections = _as_sections(sections)
        if not blocks and like is None:
            raise ValueError("a tensor with no blocks needs `like`")
        self._arrays, values = adopted([*blocks.values()] or [like])
        self._like = values[0]
        self.blocks = dict(zip(blocks, values, strict=False))
        self._check()

    def _check(self) -> None:
        for at, block in self.blocks.items():
            if tuple(block.shape) != _block_shape(self.sections, at):
                raise ValueError(
                    f"block {at} has shape {tuple(block.shape)}, not {_block_shape(self.sections, at)}"
                )
            if block.dtype != self.dtype:
                raise TypeError(f"block {at} is {block.dtype}, but the first is {self.dtype}")

    @classmethod
    def from_dense(
        cls,
        dense: Any,
        sections: Iterable[Iterable[int]],
        keep: Callable[[Coordinates], bool] = lambda at: True,
    ) -> "BlockSparse":
        """Views of the blocks that `keep` accepts."""
        cuts, (dense,) = _as_sections(sections), adopted([dense])[1]
        if tuple(map(sum, cuts)) != tuple(dense.shape):
            raise ValueError(
                f"the sections add up to {tuple(map(sum, cuts))}, but the shape is {tuple(dense.shape)}"
            )
        everywhere = itertools.product(*(range(len(mode)) for mode in cuts))
        return cls(cuts, {at: dense[_window(cuts, at)] for at in everywhere if keep(at)}, dense)

    @property
    def shape(self) -> Shape:
        return tuple(map(sum, self.sections))

    @property
    def dtype(self) -> Any:
        return self._like.dtype

    def to_dense(self) -> Any:
        pieces = [(_window(self.sections, at), block) for at, block in self.blocks.items()]
        return self._arrays.assembled(self._like, self.shape, pieces)

    def __repr__(self) -> str:
        return (
            f"BlockSparse(shape={self.shape}, dtype={_types.name_of(self.dtype)}, {len(self.blocks)} blocks)"
        )


class _Structure(NamedTuple):
    labels: tuple[int, ...]
    sections: Sections
    blocks: tuple[Coordinates, ...]

    def places(self) -> Iterable[dict[int, int]]:
        """Each block's section for each label. A block off a repeated label's diagonal has none."""
        for at in self.blocks:
            place = dict(zip(self.labels, at, strict=True))
            if tuple(place[label] for label in self.labels) == at:
                yield place

    def packed(self, capsules: Sequence[object]) -> tuple[object, ...]:
        """As _native.plan_sparse takes it."""
        strides = itertools.chain.from_iterable(_native.layout(capsule)[2] for capsule in capsules)
        extents = array.array("q", itertools.chain(*self.sections, strides)).tobytes()
        return (
            capsules[0],
            len(self.blocks),
            packed([*self.labels, *map(len, self.sections), *itertools.chain(*self.blocks)]),
            extents,
        )


class _Product:
    """Which blocks the product of two tensors has, and the library's plans for it."""

    def __init__(self, a: _Structure, b: _Structure, labels: tuple[int, ...]) -> None:
        shared = [label for label in a.labels if label in b.labels]
        partners = defaultdict(list)
        for place in b.places():
            partners[tuple(place[label] for label in shared)].append(place)
        meetings = (x | y for x in a.places() for y in partners[tuple(x[label] for label in shared)])
        blocks = sorted({tuple(place[label] for label in labels) for place in meetings})
        sections = dict(zip(a.labels + b.labels, a.sections + b.sections, strict=True))
        self.result = _Structure(labels, tuple(sections[label] for label in labels), tuple(blocks))
        self.shapes = [_block_shape(self.result.sections, at) for at in blocks]
        self.plans: dict[object, tuple[object, int]] = {}


_product = functools.lru_cache(64)(_Product)
_MOST_LAYOUTS = 8


class Term(NamedTuple):
    structure: _Structure
    blocks: Sequence[Any]


class Contraction:
    """One call of einsum with a block-sparse operand. The factors are multiplied from left to right."""

    def __init__(self, expression: str, operands: Sequence[Any], compute: str | None) -> None:
        self.compute, self.plans = compute, list[object]()
        self.arrays, likes = adopted([x._like if isinstance(x, BlockSparse) else x for x in operands])
        self.like, self.dtype = likes[0], _types.promoted([_types.name_of(x.dtype) for x in likes])
        if not _types.is_inexact(self.dtype):
            raise TypeError(f"block-sparse tensors of {self.dtype} cannot be multiplied")
        given = [x if isinstance(x, BlockSparse) else like for x, like in zip(operands, likes, strict=True)]
        *inputs, self.output = labels_of(expression, [len(x.shape) for x in given])
        cuts: dict[int, tuple[int, ...]] = {}
        for x, labels in zip(given, inputs, strict=True):
            if isinstance(x, BlockSparse):
                cuts |= zip(labels, x.sections, strict=True)
        self.terms = []
        for i, (x, labels) in enumerate(zip(given, inputs, strict=True)):
            sections = tuple(cuts.setdefault(label, (n,)) for label, n in zip(labels, x.shape, strict=True))
            tensor = x if isinstance(x, BlockSparse) else BlockSparse.from_dense(x, sections)
            if tensor.sections != sections:
                raise ValueError(
                    f"operand {i} has the sections {tensor.sections}, but elsewhere they are {sections}"
                )
            self.terms.append(self._term(tensor, labels))
        if len(self.terms) == 1:
            self.terms.append(self._term(BlockSparse((), {(): np.ones((), np.int8)}), []))

    def _term(self, tensor: BlockSparse, labels: Sequence[int]) -> Term:
        tensor._check()
        blocks = [self.arrays.adopt(block, self.like) for block in tensor.blocks.values()]
        if any(getattr(block, "requires_grad", False) for block in blocks):
            raise NotImplementedError("block-sparse products have no gradients: detach the blocks")
        if (
            _types.name_of(tensor.dtype) != self.dtype
            or any(map(self.arrays.is_conjugated, blocks))
            or not self.arrays.can_view(blocks)
        ):
            blocks = [self.arrays.converted(block, self.dtype) for block in blocks]
        return Term(_Structure(tuple(labels), tensor.sections, tuple(tensor.blocks)), blocks)

    def _multiply(self, a: Term, b: Term, labels: tuple[int, ...]) -> Term:
        arrays, product = self.arrays, _product(a.structure, b.structure, labels)
        allocators = {
            shape: arrays.allocator(self.like, shape, self.dtype, False) for shape in set(product.shapes)
        }
        result = Term(product.result, [allocators[shape]() for shape in product.shapes])
        if not result.blocks:
            return result
        capsules, layouts = arrays.view([*a.blocks, *b.blocks, *result.blocks])
        known = product.plans.get((layouts, self.compute))
        if known is None:
            if len({_native.layout(capsule)[0] for capsule in capsules}) > 1:
                raise ValueError("the blocks are not all on one device")
            if len(product.plans) >= _MOST_LAYOUTS:
                product.plans.clear()
            tensors = [term.structure.packed(arrays.view(term.blocks)[0]) for term in (a, b, result)]
            known = product.plans[layouts, self.compute] = _native.plan_sparse(*tensors, self.compute)
        plan, size = known
        self.plans.append(plan)
        workspace = arrays.export(arrays.allocator(self.like, (size,), "uint8", False)()) if size else None
        _native.run(
            plan, capsules, capsules[-1], workspace, arrays.stream_getter(_native.layout(capsules[0])[0])()
        )
        return result

    def run(self) -> BlockSparse:
        like = self.arrays.allocator(self.like, (0,), self.dtype, False)()
        result, *rest = self.terms
        with on_device_of(self.arrays, self.arrays.export(like)):
            while rest:
                factor = rest.pop(0)
                needed = {*self.output, *(label for term in rest for label in term.structure.labels)}
                kept = [
                    x for x in dict.fromkeys(result.structure.labels + factor.structure.labels) if x in needed
                ]
                result = self._multiply(result, factor, tuple(kept if rest else self.output))
        return BlockSparse(
            result.structure.sections, dict(zip(result.structure.blocks, result.blocks, strict=True)), like
        )
