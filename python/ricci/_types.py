"""NumPy's rules for element types, which go by their names here, extended to bfloat16."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_COMPLEX = {"complex64", "complex128"}
_INTEGERS = {"int8", "uint8", "int32", "uint32", "int64", "uint64"}
# A sum of booleans is true where the count of its true terms is not 0.
_WIDENED = {"bool": "float64", "int16": "int32", "uint16": "uint32"}


def name_of(dtype: Any) -> str:
    """For a type of any of the array libraries, or its name."""
    name = str(dtype).removeprefix("torch.")
    return name if name in _FLOATS or type(dtype).__module__ == "torch" else np.dtype(dtype).name


def _in_numpy(name: str) -> str:
    return "float32" if name == "bfloat16" else name


def promoted(names: Sequence[str]) -> str:
    distinct = set(names)
    if "bfloat16" in distinct and distinct <= {"bfloat16", "bool", "int8", "uint8"}:
        return "bfloat16"
    return np.result_type(*map(_in_numpy, distinct)).name


def _can_cast(source: str, target: str, casting: Casting) -> bool:
    if "bfloat16" in (source, target) and casting in ("no", "equiv", "safe"):
        return source == target or (casting == "safe" and promoted([source, target]) == target)
    return np.can_cast(_in_numpy(source), _in_numpy(target), casting)


def check_cast(what: str, source: str, target: str, casting: Casting) -> None:
    if not _can_cast(source, target, casting):
        raise TypeError(f"cannot cast {what} from {source} to {target} by the rule '{casting}'")


def computed_as(result: str) -> str:
    """The type in which the library gives that result."""
    computed = _WIDENED.get(result, result)
    if computed not in _FLOATS | _COMPLEX | _INTEGERS:
        raise TypeError(f"Ricci cannot compute in {result}")
    return computed


def read_as(source: str, result: str) -> str:
    """The type in which the library takes an input: its own, where the library's conversion is NumPy's."""
    readable = _INTEGERS if computed_as(result) in _INTEGERS else _FLOATS | _COMPLEX
    return source if source in readable and _can_cast(source, result, "safe") else computed_as(result)


def is_inexact(name: str) -> bool:
    return name in _FLOATS | _COMPLEX
