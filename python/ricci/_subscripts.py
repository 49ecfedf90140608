"""NumPy's other ways to give an expression and a path."""

import array
import operator
import string
from collections.abc import Iterable, Sequence
from typing import Any

from . import _native

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# From here on, a million code points follow one another.
_FIRST_WIDE, _MOST_LABELS = 0xE000, 10**6

Path = tuple[tuple[int, ...], ...]


def packed(integers: Iterable[int]) -> bytes:
    return array.array("i", integers).tobytes()


def _symbol(label: Any) -> str:
    if label is Ellipsis:
        return "..."
    number = operator.index(label)
    if not 0 <= number < _MOST_LABELS:
        raise ValueError(f"a subscript is {number}; it must be from 0 to {_MOST_LABELS - 1}")
    return _LETTERS[number] if number < len(_LETTERS) else chr(_FIRST_WIDE + number)


def expression_of(inputs: Iterable[Iterable[Any]], output: Iterable[Any] | None) -> str:
    """From lists of integers and ellipses."""
    text = ",".join("".join(map(_symbol, labels)) for labels in inputs)
    return text if output is None else text + "->" + "".join(map(_symbol, output))


def split_arguments(first: Any, rest: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The expression and the operands, from either form of einsum's arguments."""
    if isinstance(first, bytes):
        return first.decode(), rest
    if isinstance(first, str):
        return first, rest
    if not rest:
        raise ValueError("einsum takes an expression and operands, or operands with their subscript lists")
    output = None if len(rest) % 2 else rest[-1]
    return expression_of(rest[::2], output), (first, *rest[1:-1:2])


def labels_of(expression: str, ranks: Sequence[int]) -> list[list[int]]:
    """Of each input and then the output, numbered from 0."""
    numbers: dict[int, int] = {}
    modes = array.array("i", _native.modes(expression, packed(ranks)))
    labels = iter(numbers.setdefault(mode, len(numbers)) for mode in modes)
    return [*([next(labels) for _ in range(rank)] for rank in ranks), list(labels)]


def path_of(optimize: Any) -> Path | None:
    """None unless it is an explicit path: the library has one search, whatever method is named."""
    if not isinstance(optimize, list | tuple) or len(optimize) == 0:
        return None
    if isinstance(optimize[0], str) and optimize[0] != "einsum_path":
        return None
    steps = optimize[isinstance(optimize[0], str) :]
    return tuple(tuple(map(operator.index, step)) for step in steps)


def in_pairs(path: Path, count: int) -> list[int]:
    """A step of NumPy's may take any number of operands."""
    theirs, ours = list(range(count)), list(range(count))
    pairs: list[int] = []
    for step in path:
        if not step or len(set(step)) < len(step) or not all(0 <= i < len(theirs) for i in step):
            raise ValueError(f"the path's step {step} must be different places from 0 to {len(theirs) - 1}")
        product, *factors = [theirs[i] for i in step]
        for factor in factors:
            pairs += ours.index(product), ours.index(factor)
            ours.remove(product)
            ours.remove(factor)
            product = count + len(pairs)
            ours.append(product)
        theirs = [*(name for i, name in enumerate(theirs) if i not in step), product]
    if len(theirs) > 1:
        raise ValueError(f"the path leaves {len(theirs)} operands, not 1")
    return pairs
