"""The benchmark's scripts that need no PyTorch."""

import csv
import math
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"


def run(script, *arguments):
    command = [sys.executable, "-B", BENCH / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def rows_of(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def volume(row):
    return math.prod(int(pair.split("=")[1]) for pair in row["extents"].split(","))


class Drawing(unittest.TestCase):
    def draw(self, seed):
        return run("draw.py", BENCH / "cases.tsv", "--only", "ttc", "--count", "70", "--seed", seed).stdout

    def test_the_seed_decides(self):
        self.assertEqual(self.draw("1"), self.draw("1"))
        self.assertNotEqual(self.draw("1"), self.draw("2"))

    def test_transposes_stay_transposes_of_about_their_size(self):
        originals = {row["id"]: row for row in rows_of((BENCH / "cases.tsv").read_text())}
        drawn = rows_of(self.draw("1"))
        self.assertEqual(len({row["id"] for row in drawn}), 70)
        for row in drawn:
            original = originals[row["source"].removeprefix("drawn from ")]
            before, after = row["expr"].split("->")
            self.assertNotEqual(before, after)
            self.assertEqual(sorted(before), sorted(after))
            self.assertNotEqual(row["extents"], original["extents"])
            self.assertTrue(0.8 <= volume(row) / volume(original) <= 1.25)


class Views(unittest.TestCase):
    def report(self, view_error, *arguments):
        with tempfile.NamedTemporaryFile("w") as results:
            results.write("id\tlibrary\tus\terror\tnote\n")
            results.write(f"views-01\tricci\t150\t{view_error}\t\npacked-01\tricci\t100\t0\t\n")
            results.flush()
            return run("views.py", results.name, *arguments)

    def test_the_ratio_is_reported_and_checked(self):
        self.assertIn("mean ratio 1.50", self.report(0).stdout)
        self.assertEqual(self.report(0, "--within", "1.6").returncode, 0)
        self.assertEqual(self.report(0, "--within", "1.15").returncode, 1)

    def test_a_wrong_result_does_not_count(self):
        report = self.report(1e-3)
        self.assertEqual(report.returncode, 1)
        self.assertIn("views-01", report.stderr)


class CpuScore(unittest.TestCase):
    """One permutation and one large product, which take Ricci 100 microseconds each."""

    def report(self, error=0, **changes):
        times = {"ricci": 100, "tblis": 300, "torch": 200, "copy": 90, "gemm": 90} | changes
        with tempfile.NamedTemporaryFile("w") as results:
            results.write("id\tlibrary\tus\terror\tnote\n")
            for case in "ttc-02", "tccg-12":
                results.writelines(f"{case}\t{name}\t{us}\t{error}\t\n" for name, us in times.items())
            results.flush()
            return run("score_cpu.py", BENCH / "cases-cpu.tsv", results.name)

    def test_ceilings_are_no_peers(self):
        report = self.report()
        self.assertIn("all\t3.00 (2)\t2.00 (2)\t0.90 (2)\t0.90 (2)", report.stdout)
        self.assertEqual(report.returncode, 0)

    def test_each_miss_is_named(self):
        for change, miss in [
            ({"tblis": 190}, "x TBLIS: 1.90"),
            ({"torch": 70}, "ttc-02 0.70"),
            ({"copy": 79}, "of the copy: 0.79"),
            ({"gemm": ""}, "of the GEMM: not measured"),
            ({"error": 1e-3}, "0 of 2 cases right"),
        ]:
            report = self.report(**change)
            self.assertIn(miss, report.stdout)
            self.assertEqual(report.returncode, 1)


if __name__ == "__main__":
    unittest.main()
