#!/usr/bin/env python3
"""Times the examples' networks through the `ricci` package, and through PyTorch with opt_einsum."""

import sys
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median

import opt_einsum
import torch

import ricci
import shapes
from measure import GPU, once

BOND, OCCUPIED, VIRTUAL, LAYERS = (1024, 30, 150, 12) if GPU else (256, 10, 50, 8)
DMRG = dict.fromkeys("abcd", BOND) | dict.fromkeys("uvw", 5) | dict.fromkeys("pqst", 2)
CCSD = dict.fromkeys("ijkl", OCCUPIED) | dict.fromkeys("abcd", VIRTUAL)
CASES = [
    (shapes.written("dmrg", "awb,bstc,wvsp,vutq,duc->apqd", **DMRG), torch.float64, 1e-12),
    (shapes.written("ccsd", "klcd,ikac,jlbd->ijab", **CCSD), torch.float64, 1e-12),
    (shapes.circuit(5, 6, LAYERS), torch.complex64, 1e-3),
]


def operand(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """A circuit's gates are scaled as unitary ones are."""
    return torch.randn(shape, dtype=dtype) / (2 if dtype.is_complex and len(shape) == 4 else 1)


def peer(network: shapes.Network, operands: list[torch.Tensor]) -> Callable[..., torch.Tensor]:
    """torch.einsum has only 52 labels. Beyond them opt_einsum calls PyTorch, in an order found beforehand."""
    if network.expression().isascii():
        return partial(torch.einsum, network.expression())
    contraction: Callable[..., torch.Tensor] = opt_einsum.contract_expression(
        network.expression(), *(x.shape for x in operands)
    )
    return contraction


def main() -> int:
    torch.manual_seed(0)
    print("network\tricci us\ttorch us\tratio\tdifference")
    ratios, agree = [], True
    for network, dtype, tolerance in CASES:
        operands = [operand(network.shape(labels), dtype) for labels in network.inputs]
        runs = [
            partial(f, *operands)
            for f in (ricci.plan(network.expression(), *operands), peer(network, operands))
        ]
        ours, theirs = (run() for run in runs)
        difference = float(torch.linalg.norm(ours - theirs) / torch.linalg.norm(theirs))
        times = [median(once(run) for _ in range(7)) for run in runs]
        ratios.append(times[1] / times[0])
        agree &= difference < tolerance
        print(
            network.name,
            *(f"{us:.0f}" for us in times),
            f"{ratios[-1]:.2f}",
            f"{difference:.1e}",
            sep="\t",
            flush=True,
        )
    print(f"mean\t\t\t{geometric_mean(ratios):.2f}")
    return not agree


if __name__ == "__main__":
    sys.exit(main())
