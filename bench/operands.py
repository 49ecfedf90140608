"""Random operands for a case, and an independent double-precision check of the result."""

import math
import random
from abc import ABC, abstractmethod

import torch

from binding import Pointer, array
from cases import Block, Case

TORCH_TYPE = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c32": torch.complex64,
    "c64": torch.complex128,
}


def draw(count: int, dtype: str) -> torch.Tensor:
    """Uniform in [-0.5, 1): the non-zero mean exposes biased accumulation."""
    flat = torch.empty(count, dtype=TORCH_TYPE[dtype])
    (torch.view_as_real(flat) if flat.is_complex() else flat).uniform_(-0.5, 1)
    return flat


def widen(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def row_major(case: Case) -> str:
    return ",".join(m[::-1] for m in case.inputs) + "->" + case.output[::-1]


def relative_error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((widen(got) - want).norm() / want.norm())


class Operands(ABC):
    def __init__(self, case: Case) -> None:
        self.case = case
        scale_down = case.dtype == "f16" and "red" not in case.options and case.op != "sparse"
        self.alpha = 2.0 ** -round(math.log2(case.size(case.summed)) / 2) if scale_down else 1.0
        self.inputs = [draw(self.count(m), case.dtype) for m in case.inputs]
        if case.options.get("red") == "max":
            self.inputs[0].exponential_()  # a long tail, so that each maximum is in one place
        self.before = draw(self.count(case.output), case.output_dtype) if case.beta else None
        self.output = torch.empty(self.count(case.output), dtype=TORCH_TYPE[case.output_dtype])

    @abstractmethod
    def count(self, modes: str) -> int:
        """Elements in the buffer of the operand with these modes."""

    @abstractmethod
    def pointer(self, flat: torch.Tensor, modes: str) -> object:
        """The operand, as the library takes it."""

    @abstractmethod
    def error(self) -> float:
        """Relative error over sampled outputs; NaN if any output was left unwritten."""

    def reset(self) -> None:
        """Poisons the output, unless the case accumulates into it."""
        if self.before is None:
            self.output.fill_(math.nan)
        else:
            self.output.copy_(self.before)

    def with_operators(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        options = self.case.options
        if "unary" in options:
            tensors = [getattr(torch, options["unary"])(tensors[0]), *tensors[1:]]
        return [t.conj() if f"conj{n}" in options else t for t, n in zip(tensors, "abc", strict=False)]


class Dense(Operands):
    def count(self, modes: str) -> int:
        return self.case.offset + self.case.span(modes)

    def pointer(self, flat: torch.Tensor, modes: str) -> object:
        return Pointer(self.view(flat, modes).data_ptr())

    def view(self, flat: torch.Tensor, modes: str) -> torch.Tensor:
        shape = [self.case.extents[m] for m in reversed(modes)]
        return flat.as_strided(shape, self.case.strides(modes)[::-1], self.case.offset)

    def views(self) -> list[torch.Tensor]:
        return self.with_operators(
            [self.view(t, m) for t, m in zip(self.inputs, self.case.inputs, strict=True)]
        )

    def _offsets(self, index: torch.Tensor, over: str, modes: str) -> torch.Tensor:
        offset = torch.zeros_like(index)
        for m in over:
            if m in modes:
                stride = self.case.span(modes[: modes.index(m)])
                offset += index % self.case.extents[m] * stride
            index = index // self.case.extents[m]
        return offset

    def _expected(self, where: torch.Tensor) -> torch.Tensor:
        case = self.case
        if case.op == "contract3":
            return torch.einsum(row_major(case), *map(widen, self.views())).reshape(-1)[where]
        summed = torch.arange(case.size(case.summed))
        inner = [case.offset + self._offsets(summed, case.summed, m) for m in case.inputs]
        parts = []
        for some in torch.split(where, max(1, 2**24 // len(inner[0]))):
            terms = self.with_operators(
                [
                    widen(flat[self._offsets(some, case.output, m)[:, None] + k])
                    for flat, m, k in zip(self.inputs, case.inputs, inner, strict=True)
                ]
            )
            term = terms[0] * terms[1] if case.op == "contract" else sum(terms[1:], terms[0])
            parts.append(term.amax(1) if case.options.get("red") == "max" else term.sum(1))
        return torch.cat(parts)

    def error(self) -> float:
        case = self.case
        if self.view(self.output, case.output).isnan().any():
            return math.nan
        total = case.size(case.output)
        budget = 2**26 if self.output.is_cuda else 2**22
        count = min(total, budget // 16, max(16, budget // case.size(case.summed)))
        where = torch.arange(total) if count == total else torch.randint(total, (count,))
        where[-1] = total - 1
        want = self.alpha * self._expected(where)
        places = case.offset + self._offsets(where, case.output, case.output)
        if self.before is not None:
            want += case.beta * widen(self.before[places])
        return relative_error(self.output[places], want)


class BlockSparse(Operands):
    def __init__(self, case: Case) -> None:
        tensors = [*case.inputs, case.output]
        self.shapes = {m: {at: case.block_shape(m, at) for at in case.blocks(m)} for m in tensors}
        super().__init__(case)

    def count(self, modes: str) -> int:
        return sum(map(math.prod, self.shapes[modes].values()))

    def split(self, flat: torch.Tensor, modes: str) -> dict[Block, torch.Tensor]:
        shapes = self.shapes[modes]
        parts = torch.split(flat, [math.prod(s) for s in shapes.values()])
        return {at: part.view(s[::-1]) for (at, s), part in zip(shapes.items(), parts, strict=True)}

    def pointer(self, flat: torch.Tensor, modes: str) -> object:
        return array(Pointer, (block.data_ptr() for block in self.split(flat, modes).values()))

    def error(self) -> float:
        if self.output.isnan().any():
            return math.nan
        case = self.case
        a, b = (self.split(t, m) for t, m in zip(self.inputs, case.inputs, strict=True))
        out = list(self.split(self.output, case.output).items())
        got, want = [], []
        for at, block in random.sample(out, min(8, len(out))):
            total = torch.zeros_like(widen(block))
            for at_a, block_a in a.items():
                place = dict(zip(case.inputs[0], at_a, strict=True)) | dict(zip(case.output, at, strict=True))
                block_b = b.get(tuple(place[m] for m in case.inputs[1]))
                if block_b is not None and at_a == tuple(place[m] for m in case.inputs[0]):
                    total += torch.einsum(row_major(case), widen(block_a), widen(block_b))
            got.append(block.reshape(-1))
            want.append(total.reshape(-1))
        return relative_error(torch.cat(got), torch.cat(want))
