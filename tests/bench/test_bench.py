"""Runs sortd's side of the whole benchmark on a few keys, and asserts nothing about speed."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).parent
SMALL = ["--programs", "tests/bench", "--no-peers", "--max-bits", "11"]
VENV = Path(os.environ.get("SORTD_VENV", "venv"))


def run(script, *arguments, python=sys.executable):
    command = [python, HERE / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


class Bench(unittest.TestCase):
    def setUp(self):
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory())) / "bench"

    def test_every_row_is_reported(self):
        result = run("bench.py", *SMALL, "--daemon=--backend cpu", "--out", self.out)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        report = self.out.with_suffix(".json")
        rows = {row["name"]: row for row in json.loads(report.read_text())["rows"]}
        self.assertEqual(list(rows), run("bench.py", "--list").stdout.split())
        for name in (
            "resident/stamps+u32/2^28",
            "shared/u32/2^28",
            "ordinary/u64/2^26",
            "segments/32/2^26",
            "segments-round-trip/mixed/2^26",
            "top/1000/2^28",
            "shapes/2.4e8/64/graph-edges",
            "shapes/8e6/32/depths",
            "presorted/2.4e8/reversed-stamps",
        ):
            self.assertGreater(rows[name]["ours"]["median_ms"], 0)
            self.assertEqual(rows[name]["verdict"], "skipped")
        for name in ("memory/u64+u32/2^28", "exported/u64/2^26", "pieces/16M/u64/2^24"):
            self.assertEqual(rows[name]["reason"], "needs a GPU")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "these rows need two cores")
    def test_only_whole_groups_of_rows_are_summarised(self):
        options = [*SMALL, "--daemon=--backend cpu", "--out", self.out]
        result = run("bench.py", "cpu-shapes/32/", "cpu-shapes/64/prices", *options)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        report = json.loads(self.out.with_suffix(".json").read_text())
        ratios = [row["ratio"] for row in report["rows"] if "/32/" in row["name"]]
        worst, mean, best, spread = report["summaries"]
        self.assertEqual((worst["ratio"], best["ratio"]), (min(ratios), max(ratios)))
        self.assertAlmostEqual(mean["ratio"] ** 4, math.prod(ratios))
        self.assertEqual(spread["ratio"], min(ratios) / max(ratios))
        self.assertEqual([s for s in report["summaries"] if s["target"]], [spread])

    def test_the_chart_is_drawn_and_can_be_drawn_again(self):
        # CI installs matplotlib in every build folder but the sanitizers'.
        is_required = os.environ.get("CI") and "ASAN_OPTIONS" not in os.environ
        if not is_required and not (VENV / "installed").exists():
            self.skipTest("matplotlib is missing; run: make venv")
        python, report = VENV / "bin/python", self.out.with_suffix(".json")
        options = ["sizes/", "local/", *SMALL, "--daemon=--backend cpu", "--out", self.out]
        result = run("bench.py", *options, python=python)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        chart = self.out.with_name("bench-sizes.svg").read_text()
        self.assertIn("sortd, shared buffer", "".join(ElementTree.fromstring(chart).itertext()))
        self.assertEqual(run("chart.py", "sizes", report, python=python).stdout, chart)

        ours = {"distribution": "morton", "key_type": "u64"}
        row = {"name": "shapes/8e6/64/morton", "ours": ours, "ratio": 0.671}
        report.write_text(json.dumps({"device": "a GPU", "rows": [row]}))
        chart = run("chart.py", "shapes", report, python=python).stdout
        texts = {text.strip() for text in ElementTree.fromstring(chart).itertext()}
        self.assertLessEqual({"morton (u64)", "0.67"}, texts)

    def test_text_rows_agree_with_sort(self):
        result = run("text.py", "--lines", "3000", "--runs", "1", "--daemon=--backend cpu")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(result.stdout.count("| same |"), 3)

    def test_a_daemon_that_does_not_start_fails_the_run(self):
        result = run("bench.py", *SMALL, "--daemon=--no-such-option", "--out", self.out)
        self.assertEqual(result.returncode, 1)
        self.assertIn("--no-such-option", result.stderr)

    def test_a_crowd_is_timed(self):
        options = ["--daemon=--backend cpu", "--clients=2", "--limit=500"]
        result = run("crowd.py", *SMALL, *options, "--out", self.out)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        report = json.loads(self.out.with_suffix(".json").read_text())
        rows = {row["name"]: row for row in report["rows"]}
        for name in ("crowd/2^12/cub", "crowd/2^20/cub", "alone/2^16", "mixed/2^28"):
            self.assertGreater(rows[name]["ours"]["value"], 0)
        self.assertIn("ratio", rows["idle"])
        self.assertEqual("ratio" in rows["fair/2^20/16-against-1"], os.geteuid() == 0)

    def test_a_peer_that_does_not_start_is_skipped(self):
        programs = self.out.parent
        (programs / "time-sortd").symlink_to(Path("tests/bench/time-sortd").resolve())
        (programs / "time-cub").symlink_to(shutil.which("false"))
        options = ["--programs", programs, "--max-bits=11", "--daemon=--backend cpu"]
        for command in ["bench.py", "shared/u32/2^28"], ["crowd.py", "--clients=2", "--limit=200"]:
            result = run(*command, *options, "--out", self.out)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertIn("time-cub does not start", result.stdout)

    def test_an_unknown_row_is_refused(self):
        result = run("bench.py", "no-such-row")
        self.assertEqual(result.returncode, 2)
        self.assertIn("no-such-row", result.stderr)


if __name__ == "__main__":
    unittest.main()
