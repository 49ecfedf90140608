#!/usr/bin/env python3
"""Times a repeated small einsum from Python, on each array library that is installed."""

import importlib
import timeit
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import ricci

CALLS, ROUNDS = 1000, 7


def matrices() -> Iterator[tuple[str, Any, Any]]:
    yield "numpy", np, np.ones((4, 4))
    if find_spec("torch"):
        torch = importlib.import_module("torch")
        for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
            yield f"torch {device}", torch, torch.ones(4, 4, device=device)
    if find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        yield "cupy", cupy, cupy.ones((4, 4))


def main() -> None:
    print("arrays\tricci us\ttheir own us")
    for name, library, a in matrices():
        calls = [partial(einsum, "ij,jk->ik", a, a) for einsum in (ricci.einsum, library.einsum)]
        times = [min(timeit.repeat(call, number=CALLS, repeat=ROUNDS)) / CALLS * 1e6 for call in calls]
        print(name, *(f"{us:.2f}" for us in times), sep="\t", flush=True)


if __name__ == "__main__":
    main()
