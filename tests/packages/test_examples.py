"""The C examples of the manual and of examples/ compile as strict C17 and as strict C++20."""

import re
import subprocess
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PAGES = ("README.md", "docs/library.md", "docs/protocol.md")
COMPILERS = ("cc -x c -std=c17 -D_GNU_SOURCE", "c++ -x c++ -std=c++20")
FLAGS = ("-fsyntax-only", "-pedantic-errors", "-Werror", f"-I{TOP}/client/lib")

# What the manual's fragments take as given.
CONTEXT = """
#include <fcntl.h>
#include <poll.h>
#include <sortd.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern sortd_buffer *buffer, *depths, *order;
extern sortd_client *client;
extern sortd_error error;
extern sortd_job job;
extern sortd_request *request;
extern uint64_t capacity, count, *keys, size_bytes, visible_count;
extern void *frame;
uint64_t produce(void *keys, uint64_t capacity);
void consume(void *keys, uint64_t count);
"""


def program_of(page):
    """One source with all of a page's examples. Each run of statements becomes a function."""
    text = (TOP / page).read_text()
    parts = [CONTEXT]
    for block in re.finditer(r"^```c\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        line = text.count("\n", 0, block.start(1)) + 1
        code = f'#line {line} "{page}"\n{block[1]}'
        has_functions = re.search(r"^\{$", code, re.MULTILINE)
        parts.append(code if has_functions else f"void example_{line}(void) {{\n{code}}}\n")
    return "".join(parts)


class Examples(unittest.TestCase):
    def assert_compiles(self, source):
        for compiler in COMPILERS:
            command = [*compiler.split(), *FLAGS, "-"]
            done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 0, f"{compiler}:\n{done.stderr}")

    def test_the_manual(self):
        for page in PAGES:
            with self.subTest(page):
                program = program_of(page)
                self.assertNotEqual(program, CONTEXT)
                self.assert_compiles(program)

    def test_the_example_files(self):
        files = sorted(TOP.glob("examples/*.c"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                self.assert_compiles(file.read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)
