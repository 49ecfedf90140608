#!/usr/bin/env python3
"""Compares the cost of Ricci's orders, and the time to find them, with those of opt_einsum's `auto`."""

import argparse
import ctypes as ct
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import opt_einsum

import shapes
from binding import DATA_TYPE, Library, Pointer, array
from shapes import Network

FEWEST_FLOPS = 1
Path = list[tuple[int, ...]]


class Options(ct.Structure):
    _fields_ = [
        ("compute", Pointer),
        ("ops", Pointer),
        ("path", Pointer),
        ("goal", ct.c_int),
        ("trials", ct.c_uint32),
        ("seed", ct.c_uint64),
    ]


def networks(seed: int) -> list[Network]:
    grids = [(2, 2), (2, 3), (2, 4), (3, 3), (3, 4), (4, 4), (4, 6), (6, 6), (8, 8), (10, 10)]
    circuits = [(1, 4, 4), (2, 2, 8), (2, 3, 8), (3, 3, 8), (3, 4, 12), (4, 4, 8), (4, 5, 12), (5, 6, 8)]
    return [
        *(shapes.chain(n, seed + n) for n in (3, 4, 5, 7, 8, 10, 14, 20, 50, 200)),
        *(shapes.overlap(n, seed + n) for n in (2, 3, 4, 5, 7, 10, 20, 40, 70, 100)),
        *(shapes.lattice(*grid, seed + i) for i, grid in enumerate(grids)),
        *(shapes.random_graph(n, seed + n) for n in (6, 8, 10, 12, 14, 20, 30, 50, 80, 120)),
        *(shapes.circuit(*size) for size in [*circuits, (5, 6, 16), (6, 9, 12)]),
    ]


def least_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def with_ricci(lib: Library, network: Network, trials: int, repeats: int) -> tuple[Path, float]:
    terms = [*network.inputs, network.output]
    tensors = [
        lib.create(
            "cutensorCreateTensorDescriptor",
            len(t),
            array(ct.c_int64, network.shape(t)),
            None,
            DATA_TYPE["f64"],
            8,
        )
        for t in terms
    ]
    modes = [(ct.c_int32 * len(term))(*term) for term in terms]
    count = len(network.inputs)
    desc = lib.create(
        "ricciCreateNetwork",
        count,
        (Pointer * count)(*tensors[:-1]),
        array(Pointer, map(ct.addressof, modes)),
        tensors[-1],
        modes[-1],
        ct.byref(Options(goal=FEWEST_FLOPS, trials=trials)),
    )
    path = (ct.c_int32 * (2 * count - 2))()
    lib.call("ricciFindPath", lib.handle, desc, path, None)
    seconds = least_seconds(partial(lib.dll.ricciFindPath, lib.handle, desc, path, None), repeats)
    return list(zip(path[::2], path[1::2], strict=True)), seconds


def with_opt_einsum(network: Network, repeats: int) -> tuple[Path, float]:
    """The labels stay integers: with strings, its choices change with each process's hashes."""
    inputs: Any = [frozenset(term) for term in network.inputs]
    output: Any = frozenset(network.output)
    extents: Any = network.extents

    def search() -> Path:
        return list(opt_einsum.paths.auto(inputs, output, extents))

    return search(), least_seconds(search, repeats)


def cost(network: Network, path: Path) -> float:
    """By opt_einsum's own count."""
    arguments = network.expression(), *map(network.shape, network.inputs)
    return float(opt_einsum.contract_path(*arguments, shapes=True, optimize=path)[1].opt_cost)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--seed", type=int, default=0, help="for the networks' extents and chords")
    parser.add_argument("--trials", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    lib = Library(args.library)
    print("network\tinputs\tflops\tof opt_einsum's\tsearch us\ttimes as fast")
    shares, speeds = [], []
    for network in networks(args.seed):
        ours, our_time = with_ricci(lib, network, args.trials, args.repeats)
        theirs, their_time = with_opt_einsum(network, args.repeats)
        flops = cost(network, ours)
        shares.append(flops / cost(network, theirs))
        speeds.append(their_time / our_time)
        row = f"{flops:.3g}", f"{shares[-1]:.3g}", f"{our_time * 1e6:.0f}", f"{speeds[-1]:.1f}"
        print(network.name, len(network.inputs), *row, sep="\t")
    print(f"cost: mean {geometric_mean(shares):.2f}, highest {max(shares):.2f}")
    print(f"speed: mean {geometric_mean(speeds):.1f}, lowest {min(speeds):.1f}")
    return max(shares) > 1


if __name__ == "__main__":
    sys.exit(main())
