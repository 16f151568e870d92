"""Runs each folder of tests/cases: its cmd gives expected, or a refusal with expected_error."""

import shutil
import subprocess
import unittest
from pathlib import Path

from support import SORTCTL, TIMEOUT_S, DaemonTest

CASES = sorted((Path(__file__).resolve().parent.parent / "cases").iterdir())


class Cases(DaemonTest):
    def run_case(self, case):
        scratch = self.folder / case.name
        scratch.mkdir()
        for source in case.glob("in*"):
            shutil.copyfile(source, scratch / source.name)
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", case / "cmd"],
            cwd=scratch,
            env=self.env | {"PATH": f"{Path(SORTCTL).parent}:{self.env['PATH']}", "TZ": "UTC"},
            input=b"",
            capture_output=True,
            timeout=TIMEOUT_S,
            check=False,
        )

    def test_cases(self):
        self.assertTrue(CASES)
        for case in CASES:
            with self.subTest(case.name):
                done = self.run_case(case)
                if (case / "expected").exists():
                    self.assertEqual(done.returncode, 0, done.stderr)
                    self.assertEqual(done.stdout, (case / "expected").read_bytes())
                else:
                    named = case / "expected_status"
                    statuses = named.read_text().split() if named.exists() else ["1"]
                    self.assertIn(str(done.returncode), statuses)
                    self.assertEqual(done.stdout, b"")
                    self.assertIn((case / "expected_error").read_bytes().strip(), done.stderr)


if __name__ == "__main__":
    unittest.main()
