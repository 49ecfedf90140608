"""Benchmark cases: one tab-separated row each (the format is in README.md)."""

import csv
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

ITEM_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "c32": 8, "c64": 16}
# The options that set a case apart from its packed twin.
VIEW_OPTIONS = {"slice", "offset", "align", "unary", "out"}
SHORTEST_SLICED = 16
SHORTEST_LARGE_SIDE = 256
CEILINGS = {"copy", "gemm"}  # rows of a run that are no peers

Block = tuple[int, ...]


@dataclass
class Case:
    id: str
    op: str
    inputs: list[str]
    output: str
    extents: dict[str, int]
    sectors: dict[str, int]
    dtype: str
    compute: str
    options: dict[str, str]

    @property
    def family(self) -> str:
        return self.id.rsplit("-", 1)[0]

    @property
    def beta(self) -> float:
        return float(self.options.get("beta", 0))

    @property
    def summed(self) -> str:
        return "".join(m for m in self.extents if m not in self.output)

    @property
    def output_dtype(self) -> str:
        return self.options.get("out", self.dtype)

    @property
    def offset(self) -> int:
        """How many elements into its buffer each operand starts."""
        return int(self.options.get("offset", 0))

    @property
    def is_view(self) -> bool:
        return not VIEW_OPTIONS.isdisjoint(self.options)

    @property
    def is_permutation(self) -> bool:
        return self.op == "permute" and self.family != "small" and not self.is_view

    @property
    def is_large_product(self) -> bool:
        return self.op == "contract" and min(self.product_shape()[:3]) >= SHORTEST_LARGE_SIDE

    def product_shape(self) -> tuple[int, int, int, int]:
        """M, N, K and the batch."""
        a, b = map(set, self.inputs)
        return self.size(a - b), self.size(b - a), self.size(self.summed), self.size(a & b & {*self.output})

    def packed_twin(self) -> "Case":
        options = {name: value for name, value in self.options.items() if name not in VIEW_OPTIONS}
        return replace(self, id="packed" + self.id.removeprefix(self.family), options=options)

    def size(self, modes: Iterable[str]) -> int:
        return math.prod(self.extents[m] for m in modes)

    def span(self, modes: str) -> int:
        """Elements in the tensor that an operand with these modes is sliced from."""
        cut = int(self.options.get("slice", 0))
        return math.prod(self.extents[m] + cut * (self.extents[m] >= SHORTEST_SLICED) for m in modes)

    def strides(self, modes: str) -> list[int]:
        return [self.span(modes[:i]) for i in range(len(modes))]

    def sections(self, mode: str) -> list[int]:
        """Sizes of a block-sparse mode's charge sectors: a bell curve, as in DMRG."""
        n = self.sectors[mode]
        bell = [math.exp(-(((i - n // 2) / (0.22 * n + 0.5)) ** 2)) for i in range(n)]
        return [max(1, round(self.extents[mode] * w / sum(bell))) for w in bell]

    def blocks(self, modes: str) -> list[Block]:
        """Non-zero blocks: those whose row and column charges are equal."""
        a, b = self.inputs
        rows = set(a) & set(b) if modes == b else set(a) - set(b)
        sign = [1 if m in rows else -1 for m in modes]
        return [
            at
            for at in itertools.product(*(range(self.sectors[m]) for m in modes))
            if sum(s * (i - self.sectors[m] // 2) for s, i, m in zip(sign, at, modes, strict=True)) == 0
        ]

    def block_shape(self, modes: str, at: Block) -> list[int]:
        return [self.sections(m)[i] for m, i in zip(modes, at, strict=True)]

    def stored(self, modes: str) -> int:
        """Elements of an operand, less those outside its non-zero blocks."""
        if self.op != "sparse":
            return self.size(modes)
        return sum(math.prod(self.block_shape(modes, at)) for at in self.blocks(modes))

    def work(self) -> tuple[float, float]:
        """Real flops, and the fewest bytes that must cross memory."""
        read = sum(map(self.stored, self.inputs)) * ITEM_BYTES[self.dtype]
        written = self.stored(self.output) * ITEM_BYTES[self.output_dtype]
        per_product = 8 if self.dtype[0] == "c" else 2
        return per_product * self._products(), read + written * (2 if self.beta else 1)

    def _products(self) -> int:
        if self.op == "sparse":
            return self._sparse_products()
        if self.op == "contract3":
            return min(
                self.size({*x, *y}) + self.size(({*x, *y} & {*z, *self.output}) | {*z})
                for x, y, z in itertools.permutations(self.inputs)
            )
        return self.size(self.extents) if self.op == "contract" else 0

    def _sparse_products(self) -> int:
        weight: list[dict[Block, int]] = [{}, {}]
        for side, modes in zip(weight, self.inputs, strict=True):
            for at in self.blocks(modes):
                key = tuple(at[modes.index(m)] for m in self.summed)
                side[key] = side.get(key, 0) + math.prod(self.block_shape(modes, at))
        return sum(
            n * weight[1].get(key, 0) // math.prod(self.block_shape(self.summed, key))
            for key, n in weight[0].items()
        )


def _pairs(text: str) -> dict[str, str]:
    return {} if text == "-" else dict(p.partition("=")[::2] for p in text.split(","))


def read_rows(path: str | Path) -> list[dict[str, str]]:
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_results(paths: Iterable[str | Path]) -> dict[str, dict[str, dict[str, str]]]:
    """The rows that measure.py wrote, by case and library. Later rows replace earlier ones."""
    results: dict[str, dict[str, dict[str, str]]] = {}
    for path in paths:
        for row in read_rows(path):
            results.setdefault(row["id"], {})[row["library"]] = row
    return results


def parse_case(row: dict[str, str]) -> Case:
    left, output = row["expr"].split("->")
    given = _pairs(row["extents"])
    split = {m: (given.get(m) or given["*"]).partition("/") for m in left + output if m != ","}
    extents = {m: int(s[0]) for m, s in split.items()}
    sectors = {m: int(s[2] or 1) for m, s in split.items()}
    inputs, options = left.split(","), _pairs(row["options"])
    return Case(row["id"], row["op"], inputs, output, extents, sectors, row["dtype"], row["compute"], options)


def read_cases(path: str | Path) -> list[Case]:
    """The file's cases, each view followed by its packed twin."""
    cases = []
    for case in map(parse_case, read_rows(path)):
        cases += [case, case.packed_twin()] if case.is_view else [case]
    return cases
