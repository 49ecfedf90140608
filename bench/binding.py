"""Calls any library with the cuTENSOR 2 ABI, through its public functions alone."""

import ctypes as ct
import struct
import time
from collections.abc import Callable, Iterable
from typing import Any

from cases import ITEM_BYTES, Case

DATA_TYPE = {"f32": 0, "f64": 1, "f16": 2, "c32": 4, "c64": 5, "bf16": 14}
IDENTITY, CONJ = 1, 9
UNARY = {"identity": IDENTITY, "relu": 8, "sigmoid": 11, "tanh": 12, "exp": 22, "abs": 24, "neg": 25}
BINARY = {"add": 3, "mul": 5, "max": 6, "min": 7}
ATTR_SCALAR_TYPE, ATTR_REQUIRED_WORKSPACE = 1, 0
# Algorithm, JIT mode and workspace preference.
PREFERENCES = {"default": (-1, 0, 2), "min": (-1, 0, 1), "patient": (-6, 0, 3), "jit": (-1, 1, 2)}
Pointer = ct.c_void_p


class RefusedError(Exception):
    """The library does not do this case."""


def array(kind: Any, values: Iterable[int]) -> object:
    listed = list(values)
    return (kind * len(listed))(*listed)


def scalar(kind: int, value: float) -> bytes:
    if kind == DATA_TYPE["f16"]:
        return struct.pack("e", value)
    if kind == DATA_TYPE["bf16"]:
        return struct.pack("f", value)[2:]
    return struct.pack("dd" if kind in (DATA_TYPE["f64"], DATA_TYPE["c64"]) else "ff", value, 0)


class Library:
    def __init__(self, path: str) -> None:
        self.dll = ct.CDLL(path)
        self.handle = Pointer()
        self.call("cutensorCreate", ct.byref(self.handle))

    def call(self, name: str, *args: object) -> None:
        if not hasattr(self.dll, name):
            raise RefusedError(f"no {name}")
        if status := getattr(self.dll, name)(*args):
            raise RefusedError(f"{name}={status}")

    def create(self, name: str, *args: object) -> Pointer:
        made = Pointer()
        self.call(name, self.handle, ct.byref(made), *args)
        return made


class Plan:
    """A case planned the way clients do it: estimate, then plan within the estimate."""

    def __init__(self, lib: Library, case: Case, prefer: str) -> None:
        self.lib, self.case = lib, case
        op = self._describe()
        algorithm, jit, workspace = PREFERENCES[prefer]
        preference = lib.create("cutensorCreatePlanPreference", algorithm, jit)
        limit, needed, kind = ct.c_uint64(), ct.c_uint64(), ct.c_int()
        start = time.perf_counter()
        lib.call("cutensorEstimateWorkspaceSize", lib.handle, op, preference, workspace, ct.byref(limit))
        self.plan = lib.create("cutensorCreatePlan", op, preference, limit)
        self.seconds = time.perf_counter() - start
        lib.call(
            "cutensorPlanGetAttribute",
            lib.handle,
            self.plan,
            ATTR_REQUIRED_WORKSPACE,
            ct.byref(needed),
            ct.c_size_t(8),
        )
        lib.call(
            "cutensorOperationDescriptorGetAttribute",
            lib.handle,
            op,
            ATTR_SCALAR_TYPE,
            ct.byref(kind),
            ct.c_size_t(4),
        )
        self.workspace_bytes = needed.value
        self.scalar_type = kind.value

    def _tensor(self, modes: str, dtype: str) -> list[object]:
        case, kind = self.case, DATA_TYPE[dtype]
        if case.op == "sparse":
            blocks = case.blocks(modes)
            tensor = self.lib.create(
                "cutensorCreateBlockSparseTensorDescriptor",
                len(modes),
                ct.c_uint64(len(blocks)),
                array(ct.c_uint32, (case.sectors[m] for m in modes)),
                array(ct.c_int64, (n for m in modes for n in case.sections(m))),
                array(ct.c_int32, (i for at in blocks for i in at)),
                None,
                kind,
            )
        else:
            strides = array(ct.c_int64, case.strides(modes)) if case.is_view else None
            unaligned = {"slice", "offset", "align"} & case.options.keys()
            tensor = self.lib.create(
                "cutensorCreateTensorDescriptor",
                len(modes),
                array(ct.c_int64, (case.extents[m] for m in modes)),
                strides,
                kind,
                ITEM_BYTES[dtype] if unaligned else 256,
            )
        return [tensor, array(ct.c_int32, map(ord, modes))]

    def _describe(self) -> Pointer:
        case = self.case
        inputs: list[object] = []
        for modes, name in zip(case.inputs, "abc", strict=False):
            unary = UNARY[case.options.get("unary", "identity")] if name == "a" else IDENTITY
            inputs += [*self._tensor(modes, case.dtype), CONJ if f"conj{name}" in case.options else unary]
        out = self._tensor(case.output, case.output_dtype)
        update = [*out, IDENTITY, *out]
        name, rest = {
            "contract": ("Contraction", update),
            "contract3": ("ContractionTrinary", update),
            "sparse": ("BlockSparseContraction", update),
            "reduce": ("Reduction", [*update, BINARY[case.options.get("red", "add")]]),
            "permute": ("Permutation", out),
            "binary": ("ElementwiseBinary", [*out, BINARY["add"]]),
            "trinary": ("ElementwiseTrinary", [*out, BINARY["add"], BINARY["add"]]),
        }[case.op]
        compute = Pointer.in_dll(self.lib.dll, f"CUTENSOR_COMPUTE_DESC_{case.compute}")
        return self.lib.create(f"cutensorCreate{name}", *inputs, *rest, compute)

    def bind(
        self, alpha: float, inputs: list[object], output: object, workspace: int
    ) -> Callable[[int], None]:
        """Returns run(stream). Operands are pointers, or pointer arrays if block-sparse."""
        a, beta, one = (scalar(self.scalar_type, x) for x in (alpha, self.case.beta, 1))
        scratch = [Pointer(workspace), ct.c_uint64(self.workspace_bytes)]
        update = [a, *inputs, beta, output, output, *scratch]
        scaled = [x for pointer in inputs for x in (one, pointer)] + [output]
        name, args = {
            "contract": ("cutensorContract", update),
            "contract3": ("cutensorContractTrinary", update),
            "sparse": ("cutensorBlockSparseContract", update),
            "reduce": ("cutensorReduce", update),
            "permute": ("cutensorPermute", scaled),
            "binary": ("cutensorElementwiseBinaryExecute", scaled),
            "trinary": ("cutensorElementwiseTrinaryExecute", scaled),
        }[self.case.op]
        return lambda stream: self.lib.call(name, self.lib.handle, self.plan, *args, Pointer(stream))
