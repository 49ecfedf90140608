#!/usr/bin/env python3
"""Reports how much longer each view takes than its packed twin, from measure.py's rows."""

import argparse
import sys
from statistics import geometric_mean

from cases import Case, read_cases, read_results
from score import HERE, fault_in, floor_us


def slowdown(view: Case, view_us: float, twin_us: float) -> float:
    """A conversion changes the bytes that move, so each time is taken over its own floor."""
    return (view_us / floor_us(view)) / (twin_us / floor_us(view.packed_twin()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", help="later rows replace earlier ones")
    parser.add_argument("--library", default="ricci")
    parser.add_argument("--cases", default=HERE / "cases-views.tsv")
    parser.add_argument("--within", type=float, metavar="RATIO", help="fail if the mean ratio is higher")
    args = parser.parse_args()
    rows = read_results(args.results)
    ratios, faults = [], []
    print("id\top\toptions\tus\tpacked us\tratio")
    for view in read_cases(args.cases):
        pair = (view, view.packed_twin())
        if not view.is_view or not all(args.library in rows.get(case.id, {}) for case in pair):
            continue
        if wrong := [fault for case in pair if (fault := fault_in(case, rows[case.id], args.library))]:
            faults += wrong
            continue
        times = [float(rows[case.id][args.library]["us"]) for case in pair]
        ratios.append(slowdown(view, *times))
        options = ",".join(f"{name}={value}".rstrip("=") for name, value in view.options.items())
        print(view.id, view.op, options, *(f"{x:.2f}" for x in (*times, ratios[-1])), sep="\t")
    if not ratios:
        sys.exit(f"no view and twin that {args.library} got right: {faults[:3]}")
    mean = geometric_mean(ratios)
    print(f"{len(ratios)} pairs: mean ratio {mean:.2f}, highest {max(ratios):.2f}")
    if args.within is not None and mean > args.within:
        faults.append(f"the mean ratio is over {args.within}")
    print(f"faults: {len(faults)}", *faults, sep="; ")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
