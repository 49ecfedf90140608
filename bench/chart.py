#!/usr/bin/env python3
"""Draws Ricci's speed over cuTENSOR's, by family, from one side-by-side run of measure.py."""

import argparse
from collections import defaultdict
from statistics import geometric_mean

from matplotlib import pyplot, rcParams

from cases import read_results


def ratios_by_family(results: str) -> dict[str, list[float]]:
    families = defaultdict(list)
    for case, rows in read_results([results]).items():
        if rows["ricci"]["us"] and rows["cutensor"]["us"]:
            families[case.rsplit("-", 1)[0]].append(
                float(rows["cutensor"]["us"]) / float(rows["ricci"]["us"])
            )
    return dict(sorted(families.items(), key=lambda family: geometric_mean(family[1])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", help="with rows for both ricci and cutensor")
    parser.add_argument("picture", help="to write, such as speed.svg")
    args = parser.parse_args()
    families = ratios_by_family(args.results)
    rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    bars = axes.barh(list(families), [geometric_mean(ratios) for ratios in families.values()])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("Speed over cuTENSOR (geometric mean of the family)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
