"""The programs in examples/ compile as strict C17 and as strict C++20.

tests/manual does the same for the C in the manual, and runs it.
"""

import subprocess
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
COMPILERS = ("cc -x c -std=c17 -D_GNU_SOURCE", "c++ -x c++ -std=c++20")
FLAGS = ("-fsyntax-only", "-pedantic-errors", "-Werror", f"-I{TOP}/client/lib")


class Examples(unittest.TestCase):
    def test_the_example_files(self):
        files = sorted(TOP.glob("examples/*.c"))
        self.assertTrue(files)
        for file in files:
            for compiler in COMPILERS:
                with self.subTest(file.name, compiler=compiler):
                    command = [*compiler.split(), *FLAGS, file]
                    done = subprocess.run(command, capture_output=True, text=True, check=False)
                    self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2)
