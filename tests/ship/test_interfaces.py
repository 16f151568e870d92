"""The library and the protocol keep every fact in abi.txt and wire.txt."""

import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from interfaces import (
    ABI_RECORD,
    HEADER,
    LIBRARY,
    WIRE_RECORD,
    header_facts,
    library_facts,
    wire_facts,
)
from needs import need_module, need_programs
from protoc import PROTO

SOME_HEADER = """
#include <stddef.h>
#include <stdint.h>
#define SORTD_FLAG 0x1U
typedef enum sortd_kind { SORTD_ONE = 1, SORTD_TWO } sortd_kind;
typedef struct sortd_fixed { uint64_t only; } sortd_fixed;
typedef struct sortd_grows { uint32_t struct_size; uint64_t count; uint32_t last; } sortd_grows;
typedef void sortd_done_fn(void *context);
int sortd_call(sortd_kind kind, uint64_t size);
"""

SOME_PROTO = """
syntax = "proto3";
enum Kind { UNSET = 0; ONE = 1; }
message Job { uint64 count = 1; Kind kind = 2; oneof choice { bool a = 3; } }
"""


def listed(describe, path):
    return list(describe(path))


class Records(unittest.TestCase):
    def assert_kept(self, record, facts):
        recorded = record.read_text().splitlines()
        self.assertTrue(recorded)
        for fact in facts:
            if fact not in recorded:
                print(f"new, and unguarded until `make record-interfaces`: {fact}")
        if broken := [fact for fact in recorded if fact not in facts]:
            self.fail("\n".join(["programs rely on these, which no longer hold:", *broken]))

    @unittest.skipIf(sys.maxsize < 2**32, "the offsets are those of 64-bit machines")
    def test_the_library(self):
        self.assert_kept(ABI_RECORD, [*library_facts(LIBRARY), *header_facts(HEADER)])

    def test_the_protocol(self):
        self.assert_kept(WIRE_RECORD, [*wire_facts(PROTO)])


class Changes(unittest.TestCase):
    """Breaks lose a fact, and compatible changes do not."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def facts(self, describe, name, text):
        (self.folder / name).write_text(text)
        # A process can load only one version of a .proto file.
        with ProcessPoolExecutor(1) as elsewhere:
            return set(elsewhere.submit(listed, describe, self.folder / name).result())

    def try_changes(self, describe, name, text, breaks, additions):
        before = self.facts(describe, name, text)
        for old, new in breaks:
            with self.subTest(new):
                self.assertTrue(before - self.facts(describe, name, text.replace(old, new)))
        for old, new in additions:
            text = text.replace(old, new)
        self.assertLess(before, self.facts(describe, name, text))

    def test_of_the_header(self):
        breaks = [
            ("0x1U", "0x2U"),
            ("SORTD_TWO", "SORTD_BETWEEN, SORTD_TWO"),
            ("only;", "only; uint64_t more;"),
            ("uint64_t count", "int64_t count"),
            ("struct_size;", "struct_size; uint32_t in_padding;"),
            ("last;", "last; uint32_t in_padding;"),
            ("*context", "*context, int more"),
            ("uint64_t size", "uint32_t size"),
        ]
        additions = [
            ("0x1U", "1U\n#define SORTD_OTHER 2U"),
            ("SORTD_TWO", "SORTD_TWO, SORTD_THREE"),
            ("last;", "last; uint64_t more;"),
            ("size);", "renamed);\nint sortd_other(void);"),
        ]
        self.try_changes(header_facts, "some.h", SOME_HEADER, breaks, additions)

    def test_of_the_messages(self):
        breaks = [
            ("ONE = 1", "ONE = 2"),
            ("count = 1", "count = 4"),
            ("uint64", "uint32"),
            ("uint64", "repeated uint64"),
            ("Kind kind = 2; oneof choice {", "oneof choice { Kind kind = 2;"),
        ]
        additions = [
            ("ONE = 1;", "ONE = 1; TWO = 2;"),
            ("a = 3;", "a = 3; bool b = 4;"),
            ("message Job {", "message Other {} message Job { Other other = 5;"),
        ]
        self.try_changes(wire_facts, "some.proto", SOME_PROTO, breaks, additions)

    def test_of_the_symbols(self):
        def facts(script):
            (self.folder / "script").write_text(script)
            (self.folder / "some.c").write_text("void a(void) {} void b(void) {}")
            command = ["clang", "-shared", "-Wl,--version-script=script", "some.c"]
            subprocess.run(command, cwd=self.folder, check=True)
            return set(library_facts(self.folder / "a.out"))

        before = facts("V1 { global: a; local: *; };")
        self.assertLess(before, facts("V1 { global: a; local: *; }; V2 { global: b; } V1;"))
        self.assertTrue(before - facts("V1 { global: b; local: *; }; V2 { global: a; } V1;"))


if __name__ == "__main__":
    need_programs("clang", "protoc")
    need_module("google.protobuf")
    unittest.main(verbosity=2)
