#!/usr/bin/env python3
"""Scores a side-by-side run on a CPU against its peers and ceilings. Fails if a goal is missed."""

import argparse
import sys
from collections import defaultdict
from statistics import geometric_mean

from cases import Case, read_cases, read_results
from score import fault_in

PEERS = ("tblis", "numpy", "torch")
# The rows that each column compares with, of which the fastest counts, and the goal for its mean.
COLUMNS = {
    "x TBLIS": (("tblis",), 2),
    "x fastest peer": (PEERS, 1.5),
    "of the copy": (("copy",), 0.8),
    "of the GEMM": (("gemm",), 0.85),
}
LEAST_OF_A_PEER = 0.8

Rows = dict[str, dict[str, dict[str, str]]]


def ratios(
    cases: list[Case], rows: Rows, library: str, others: tuple[str, ...]
) -> dict[str, dict[str, float]]:
    """Speed over the fastest of the others, by family and case, where both sides have a time."""
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for case in cases:
        times = {name: float(row["us"]) for name, row in rows[case.id].items() if row["us"]}
        theirs = [times[name] for name in others if name in times]
        if theirs and library in times:
            families[case.family][case.id] = min(theirs) / times[library]
    return families


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases")
    parser.add_argument("results", nargs="+", help="later rows replace earlier ones")
    parser.add_argument("--library", default="ricci", help="or package or package-numpy")
    args = parser.parse_args()
    rows = read_results(args.results)
    cases = [case for case in read_cases(args.cases) if "ricci" in rows.get(case.id, {})]
    if not cases:
        parser.error(f"the results have no row from ricci for a case of {args.cases}")
    misses = [fault for case in cases if (fault := fault_in(case, rows[case.id], "ricci"))]
    print(f"{len(cases) - len(misses)} of {len(cases)} cases right")

    table: dict[str, dict[str, str]] = {name: {} for name in [*(case.family for case in cases), "all"]}
    for title, (others, goal) in COLUMNS.items():
        families = ratios(cases, rows, args.library, others)
        if not families:
            misses.append(f"{title}: not measured")
            continue
        means = {name: geometric_mean(each.values()) for name, each in families.items()}
        means["all"] = geometric_mean(means.values())
        families["all"] = {case: x for each in families.values() for case, x in each.items()}
        for name, mean in means.items():
            table[name][title] = f"{mean:.2f} ({len(families[name])})"
        if means["all"] < goal:
            misses.append(f"{title}: {means['all']:.2f} of {goal}")
        if others == PEERS:
            misses += [
                f"{case} {x:.2f} of a peer" for case, x in families["all"].items() if x < LEAST_OF_A_PEER
            ]
    print("family", *COLUMNS, sep="\t")
    for name, cells in table.items():
        print(name, *(cells.get(title, "") for title in COLUMNS), sep="\t")
    print(f"misses: {len(misses)}", *misses, sep="; ")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
