#!/usr/bin/env python3
"""Scores one library's rows from measure.py against the peers' rows and the H100's floor."""

import argparse
import math
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from cases import CEILINGS, Case, read_cases, read_results, read_rows

HERE = Path(__file__).parent
BYTES_PER_US, LAUNCH_US = 3.0e6, 2.0
# Flops a microsecond. 32F is FP32 accuracy from split operands on the tensor cores.
RATE = {"64F": 60e6, "32F": 130e6, "TF32": 380e6, "half": 780e6}
ROUNDING = {"f16": 2**-11, "bf16": 2**-8, "f32": 2**-24, "c32": 2**-24, "f64": 2**-53, "c64": 2**-53}


class Score(NamedTuple):
    id: str
    ratios: tuple[float, float, float]  # speed over the baseline, the best peer and the floor


def floor_us(case: Case) -> float:
    flops, moved = case.work()
    rate = RATE["half" if case.dtype.endswith("f16") else case.compute]
    return max(flops / rate, moved / BYTES_PER_US) + LAUNCH_US


def allowed_error(case: Case, peer_error: str) -> float:
    """Twice cuTENSOR's error, or what plain summation in the compute type may lose."""
    rounds = {"unary", "out"} & case.options.keys()
    if not rounds and (case.op == "permute" or case.options.get("red") == "max"):
        return 0
    if case.compute == "TF32":
        return 2**-11
    unit = max(ROUNDING[case.dtype], ROUNDING[case.output_dtype])
    if case.output_dtype.endswith("f16"):
        return unit
    terms = min(case.size(case.summed), 2**16)
    return max(2 * float(peer_error or 0), unit * (2 + math.sqrt(terms) / 2))


def fault_in(case: Case, rows: dict[str, dict[str, str]], library: str) -> str | None:
    """Why the library's row for the case does not count, if it does not."""
    mine = rows[library]
    limit = allowed_error(case, rows.get("cutensor", {}).get("error", ""))
    if mine["us"] and float(mine["error"] or "nan") <= limit:
        return None
    return f"{case.id} {mine['note'] or mine['error']} (allowed {limit:.1e})"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", help="later rows replace earlier ones")
    parser.add_argument("--library", default="ricci")
    parser.add_argument("--baseline", default="cutensor", help="the library to quote speed against")
    parser.add_argument("--cases", help="default: cases.tsv, with the recorded peers")
    parser.add_argument(
        "--require",
        nargs="*",
        default=[],
        metavar="FAMILY",
        help="fail unless these ran whole, reach their must, and trail no peer",
    )
    parser.add_argument("--share", type=float, default=1, help="of the must, for --require")
    args = parser.parse_args()
    if not args.cases:
        args.cases, args.results = HERE / "cases.tsv", [HERE / "peers-h100.tsv", *args.results]
    return args


def main() -> int:
    args = arguments()
    rows = read_results(args.results)
    families: dict[str, list[Score]] = defaultdict(list)
    faults = []
    for case in read_cases(args.cases):
        if args.library not in rows.get(case.id, {}):
            faults += [f"{case.id} not run"] * (case.family in args.require)
            continue
        times = {name: float(row["us"]) for name, row in rows[case.id].items() if row["us"]}
        times = {name: us for name, us in times.items() if name not in CEILINGS}
        if fault := fault_in(case, rows[case.id], args.library):
            faults.append(fault)
            continue
        took = times[args.library]
        best = min((us for name, us in times.items() if not name.startswith(args.library)), default=took)
        families[case.family].append(
            Score(case.id, (times.get(args.baseline, best) / took, best / took, floor_us(case) / took))
        )
    if not families:
        sys.exit(f"no right result from {args.library}: {faults[:3]}")

    targets = {row["family"]: (row["must"], row["goal"]) for row in read_rows(HERE / "targets.tsv")}
    means = {
        name: [geometric_mean(s.ratios[i] for s in scores) for i in range(3)]
        for name, scores in families.items()
    }
    means["all"] = [geometric_mean(column) for column in zip(*means.values(), strict=True)]
    families["all"] = [s for scores in families.values() for s in scores]
    print(f"family\tcases\tx {args.baseline}\tx best peer\tof H100 floor\tlowest x best\tmust\tgoal")
    for name, scores in families.items():
        lowest, target = min(s.ratios[1] for s in scores), targets.get(name, (1, 1))
        print(name, len(scores), *(f"{x:.2f}" for x in (*means[name], lowest)), *target, sep="\t")
        if name in args.require and min(means[name][0] / float(target[0]), lowest / 0.9) < args.share:
            faults.append(f"{name} {means[name][0]:.2f} of {target[0]}, lowest {lowest:.2f}")
    for title, column in ("behind a peer", 1), ("far from the floor", 2):
        worst = sorted(families["all"], key=lambda s: s.ratios[column])[:12]
        print(
            f"{title}:", *(f"{s.id} {s.ratios[column]:.2f}" for s in worst if s.ratios[column] < 1), sep="  "
        )
    print(f"faults: {len(faults)}", *faults, sep="; ")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
