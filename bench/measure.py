#!/usr/bin/env python3
"""Checks and times libraries with the cuTENSOR 2 ABI, side by side, on a file of cases."""

import argparse
import math
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

from binding import PREFERENCES, Library, Plan, RefusedError
from cases import Case, read_cases
from operands import BlockSparse, Dense, Operands
from peers import PEERS, Run, warm_up

GPU = torch.cuda.is_available()
if GPU:  # setting a default adds microseconds to every call of PyTorch
    torch.set_default_device("cuda")
CACHE_SWEEP = torch.ones(2**25)

# Microseconds; then the error, the microseconds of planning and the workspace, as they are printed.
Result = tuple[float, str, str, str]


def stream() -> int:
    return torch.cuda.current_stream().cuda_stream if GPU else 0


def once(run: Run) -> float:
    """Microseconds for one run that starts with a cold cache."""
    if not GPU:
        CACHE_SWEEP.numpy().max()  # PyTorch's own threads would go on spinning
        began = time.perf_counter()
        run()
        return (time.perf_counter() - began) * 1e6
    CACHE_SWEEP.sum()
    event: Callable[..., torch.cuda.Event] = torch.cuda.Event  # its constructor has no annotations
    start, stop = (event(enable_timing=True) for _ in range(2))
    start.record()
    run()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3


def repeated(run: Run, calls: int) -> Run:
    """Calls back to back: on a GPU, captured in one graph."""
    if not GPU:
        return lambda: [run() for _ in range(calls)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            run()
    return graph.replay


def microseconds(case: Case, run: Run) -> float:
    """Median time. Latency-bound cases are timed as 50 calls back to back."""
    calls = 50 if case.family == "small" else 1
    if calls > 1:
        run = repeated(run, calls)
    repeats = min(15 if GPU else 7, max(3, int(4e4 / once(run))))
    return statistics.median(once(run) for _ in range(repeats)) / calls


def with_peer(case: Case, run: Run) -> Result:
    warm_up(run)
    return microseconds(case, run), "", "", ""


def with_library(case: Case, data: Operands, plan: Plan) -> Result:
    workspace = torch.empty(plan.workspace_bytes, dtype=torch.uint8)
    inputs = [data.pointer(t, m) for t, m in zip(data.inputs, case.inputs, strict=True)]
    call = plan.bind(data.alpha, inputs, data.pointer(data.output, case.output), workspace.data_ptr())

    def run() -> None:
        call(stream())

    def checked(launch: Run) -> float:
        data.reset()
        workspace.fill_(255)
        launch()
        return data.error()

    first = checked(run)
    if not GPU:
        warm_up(run)
    took = microseconds(case, run)
    last = checked(repeated(run, 1) if case.family == "small" else run)
    error = math.nan if math.isnan(first + last) else max(first, last)
    return took, f"{error:.2e}", f"{plan.seconds * 1e6:.0f}", str(plan.workspace_bytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases")
    parser.add_argument("libraries", nargs="+", metavar="NAME=PATH", help=f"or one of {', '.join(PEERS)}")
    parser.add_argument("--only", default="", help="a regular expression for the case ids")
    parser.add_argument("--prefer", choices=PREFERENCES, default="default")
    args = parser.parse_args()
    named = dict(text.partition("=")[::2] for text in args.libraries)
    if unknown := [name for name, path in named.items() if not path and name not in PEERS]:
        parser.error(f"{unknown[0]} needs a path: NAME=PATH")
    libraries = {name: Library(path) for name, path in named.items() if path}
    cases = [case for case in read_cases(args.cases) if re.search(args.only, case.id)]
    jit = args.prefer == "jit"  # compiling takes seconds a plan, so do it side by side
    pool = ThreadPoolExecutor(12, initializer=lambda: torch.zeros(1, device=CACHE_SWEEP.device))
    early = {
        (name, case.id): pool.submit(Plan, lib, case, "jit")
        for case in cases
        for name, lib in libraries.items()
        if jit
    }
    pool.shutdown()
    print("id\tlibrary\tus\terror\tplan_us\tworkspace\tnote")
    for case in cases:
        data = BlockSparse(case) if case.op == "sparse" else Dense(case)
        for name in named:
            try:
                if name in libraries:
                    ready = early.get((name, case.id))
                    plan = ready.result() if ready else Plan(libraries[name], case, args.prefer)
                    took, *rest = with_library(case, data, plan)
                else:
                    took, *rest = with_peer(case, PEERS[name](case, data))
                print(case.id, name, f"{took:.2f}", *rest, "", sep="\t", flush=True)
            except (RefusedError, RuntimeError) as why:
                print(case.id, name, *[""] * 4, str(why).splitlines()[0][:60], sep="\t", flush=True)


if __name__ == "__main__":
    main()
