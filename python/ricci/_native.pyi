"""The C extension. Arrays come as DLPack capsules, and lists of 32-bit integers as bytes."""

VERSION: str
IDENTITY: int
CONJ: int

def signature(arrays: tuple[object, ...], /) -> bytes:
    """All that a plan depends on. BufferError says that some array must be converted first."""

def layout(array: object, /) -> tuple[int, tuple[int, ...], tuple[int, ...], bool]:
    """The GPU's number or -1, the shape, the strides in elements, and whether it is read-only."""

def overlaps(inputs: tuple[object, ...], output: object, /) -> bool:
    """Whether the output's range of addresses meets an input's."""

def modes(expression: str, ranks: bytes, /) -> bytes:
    """The labels of each input, then of the output."""

def output_shape(expression: str, inputs: tuple[object, ...], /) -> tuple[int, ...]: ...
def plan(
    expression: str,
    inputs_and_output: tuple[object, ...],
    compute: str | None,
    operators: bytes,
    path: bytes | None,
    workspace_limit: int,
    /,
) -> tuple[object, int]:
    """The plan, and the bytes of its workspace."""

def plan_sparse(*tensors_then_compute: object) -> tuple[object, int]:
    """For two factors and their product, whose blocks `run` then takes as its inputs.

    A tensor is one of its blocks; the count of blocks; its labels, counts of sections and coordinates;
    and, in 64 bits, its sections' extents and its strides.
    """

def describe(plan: object, /) -> str: ...
def run(
    plan: object, inputs: tuple[object, ...], output: object, workspace: object, stream: int | None, /
) -> None:
    """The arrays must be laid out as the plan's. With no stream, it takes the default one and waits."""
