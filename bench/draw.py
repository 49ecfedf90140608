#!/usr/bin/env python3
"""Draws new cases from a file of them: other extents and mode orders, at about the same size."""

import argparse
import csv
import random
import re
import sys
from dataclasses import replace

from cases import Case, parse_case, read_rows
from score import floor_us

EXTENT_SPREAD = 1.5  # each extent is multiplied or divided by up to this
SIZE_TOLERANCE = 1.25  # for the floor and for the bytes, either way
ATTEMPTS = 2000


def with_other_orders(case: Case, rng: random.Random) -> Case:
    """Operands share a layout exactly where they did before, so a transpose never becomes a copy."""
    layouts = dict.fromkeys([*case.inputs, case.output])
    order: dict[str, str] = {}
    while len(set(order.values())) < len(layouts):
        order = {modes: "".join(rng.sample(modes, len(modes))) for modes in layouts}
    return replace(case, inputs=[order[modes] for modes in case.inputs], output=order[case.output])


def about_equal(x: float, y: float) -> bool:
    return max(x, y) <= SIZE_TOLERANCE * min(x, y)


def with_other_extents(case: Case, rng: random.Random) -> Case:
    """Extents of 1 and 2 say what a problem is, as qubits do, so they stay."""
    floor, moved = floor_us(case), case.work()[1]
    for _ in range(ATTEMPTS):
        extents = {
            m: n if n <= 2 else max(2, case.sectors[m], round(n * EXTENT_SPREAD ** rng.uniform(-1, 1)))
            for m, n in case.extents.items()
        }
        drawn = replace(case, extents=extents)
        if about_equal(floor_us(drawn), floor) and about_equal(drawn.work()[1], moved):
            return drawn
    return case


def draw_row(row: dict[str, str], number: int, rng: random.Random, *, reorder: bool) -> dict[str, str]:
    case = with_other_extents(parse_case(row), rng)
    if reorder:
        case = with_other_orders(case, rng)
    extents = (f"{m}={n}" + f"/{case.sectors[m]}" * (case.op == "sparse") for m, n in case.extents.items())
    return row | {
        "id": f"{case.family}-d{number:03}",
        "expr": f"{','.join(case.inputs)}->{case.output}",
        "extents": ",".join(extents),
        "source": f"drawn from {case.id}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases")
    parser.add_argument("--only", default="", help="a regular expression for the ids to draw from")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep-orders", action="store_true", help="change only the extents")
    args = parser.parse_args()
    rows = [row for row in read_rows(args.cases) if re.search(args.only, row["id"])]
    if not rows:
        parser.error(f"no id in {args.cases} matches {args.only!r}")
    if args.count < 1:
        parser.error(f"--count is {args.count}; it must be at least 1")
    rng = random.Random(args.seed)
    rounds, rest = divmod(args.count, len(rows))
    picks = sorted([*range(len(rows))] * rounds + rng.sample(range(len(rows)), rest))
    writer = csv.DictWriter(sys.stdout, list(rows[0]), delimiter="\t", lineterminator="\n")
    writer.writeheader()
    for number, pick in enumerate(picks, 1):
        writer.writerow(draw_row(rows[pick], number, rng, reorder=not args.keep_orders))


if __name__ == "__main__":
    main()
