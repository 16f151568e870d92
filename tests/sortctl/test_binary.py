"""Raw keys and .npy arrays, through shared buffers and device buffers."""

import ast
import json
import os
import random
import struct
import subprocess
import unittest
from array import array
from contextlib import suppress

from support import (
    CODES,
    SORTD,
    TIMEOUT_S,
    DaemonTest,
    ScratchTest,
    argsort,
    npy,
    permute,
    wait_until,
)


class Binary(DaemonTest):
    def test_types(self):
        rng = random.Random(1)
        for name, code in CODES.items():
            with self.subTest(name):
                data = rng.randbytes(16000) * 2
                keys = array(code, data)
                command = ("submit", "--binary", "--type", name)
                rising, falling = argsort(keys), argsort(keys, reverse=True)
                for options, wanted in (
                    ("", permute(data, keys.itemsize, rising)),
                    ("--argsort", array("I", rising).tobytes()),
                    ("--argsort -r --index-size 8", array("Q", falling).tobytes()),
                ):
                    self.assert_same(self.sortctl(*command, *options.split(), data=data), wanted)
                self.assertEqual(self.sortctl(*command), b"")

    def test_every_half_float(self):
        patterns = array("H", range(1 << 16))
        random.Random(4).shuffle(patterns)
        data = patterns.tobytes()
        for name, keys in (
            ("f16", struct.unpack(f"<{len(patterns)}e", data)),
            ("bf16", array("f", array("I", (bits << 16 for bits in patterns)).tobytes())),
        ):
            for reverse in (False, True):
                got = self.sortctl(
                    "submit", "--binary", "--type", name, *["-r"] * reverse, data=data
                )
                self.assert_same(got, permute(data, 2, argsort(keys, reverse)))

    def test_npy_of_small_types(self):
        for description, code, written, *options in (
            ("|u1", "B", "|u1"),
            ("<i1", "b", "|i1"),
            ("<u2", "H", "<u2"),
            ("<i2", "h", "<i2"),
            ("<f2", "e", "<f2"),
            ("|V2", "H", "<V2", "--type=bf16"),
        ):
            data = npy(description, (3,), struct.pack(f"<3{code}", 100, 0, 7))
            got = self.sortctl("submit", *options, data=data)
            self.assertIn(f"'descr': '{written}'".encode(), got)
            self.assertEqual(got[128:], struct.pack(f"<3{code}", 0, 7, 100))
        self.write("offsets", npy("|u1", (2,), bytes([1, 3])))
        self.assertEqual(
            self.sortctl("submit", "--segments=offsets", data=b"3\n2\n1"), b"3\n1\n2\n"
        )

    def test_files_and_a_pipe_with_values(self):
        rng = random.Random(2)
        parts = [rng.randbytes(size) for size in (40, 1_500_008, 1_200_000, 0, 1_100_016)]
        names = [self.write(f"part{i}", part).name for i, part in enumerate(parts)]
        names[2] = "-"
        data = b"".join(parts)
        values = rng.randbytes(len(data) // 2)
        self.write("values", values)
        options = "--binary --type u64 --bits 8:20 --values values --values-out moved"
        got = self.sortctl("submit", *options.split(), *names, data=parts[2])
        order = argsort([key >> 8 & 0xFFF for key in array("Q", data)])
        self.assert_same(got, permute(data, 8, order))
        self.assert_same((self.folder / "moved").read_bytes(), permute(values, 4, order))

    def test_npy(self):
        self.write("a.npy", npy("<f8", (2,), struct.pack("<2d", 2.5, -1), version=2))
        data = npy("<f8", (1,), struct.pack("<d", 0))
        for options, description, wanted in (
            ((), "<f8", struct.pack("<3d", -1, 0, 2.5)),
            (("--argsort",), "<u4", struct.pack("<3I", 1, 2, 0)),
        ):
            got = self.sortctl("submit", "a.npy", "-", *options, data=data)
            start = 10 + int.from_bytes(got[8:10], "little")
            self.assertEqual((got[:8], start % 64, got[start:]), (b"\x93NUMPY\1\0", 0, wanted))
            self.assertEqual(
                ast.literal_eval(got[10:start].decode()),
                {"descr": description, "fortran_order": False, "shape": (3,)},
            )

    def test_refusals(self):
        self.write("text", b"123\n")
        one = npy("<u4", (1,), bytes(4))
        for options, data, wanted in (
            ("", npy("<u4", (2, 2), bytes(16)), "(2, 2)"),
            ("", npy("<u4", (), bytes(4)), "one dimension"),
            ("", npy(">u4", (1,), bytes(4)), "'>u4'"),
            ("", npy(">f2", (1,), bytes(2)), "'>f2'"),
            ("", npy("<V2", (1,), bytes(2)), "add --type bf16"),
            ("", npy("<u4", (2,), bytes(4)), "promises 2"),
            ("", one[:20], "cut short"),
            ("--type f32", one, "--type says f32"),
            ("- text", one, "text: either all"),
            ("text -", one, "together with text"),
            ("--values text --values-out out --value-size 8", one, "--value-size"),
            ("--binary --type i32 --bits 0:4", bytes(4), "unsigned"),
            ("--algorithm onesweep", one, "onesweep"),
        ):
            with self.subTest(wanted):
                self.assertIn(wanted, self.refusal(1, "submit", *options.split(), data=data))
        self.assertEqual(os.listdir(self.folder), ["text"])

    def test_a_file_that_shrinks(self):
        """Opening the FIFO shows that the file before it has been measured, and not yet read."""
        keys = self.write("keys", bytes(4 << 20))
        os.mkfifo(self.folder / "fifo")
        process = self.start("submit", "--binary", "--type", "u64", "keys", "fifo", "-o", "out")
        with open(self.folder / "fifo", "wb"):
            os.truncate(keys, 1 << 20)
        self.assertIn(b"keys: the file shrank", process.communicate(timeout=TIMEOUT_S)[1])
        self.assertEqual(process.returncode, 1)
        self.assertEqual(sorted(os.listdir(self.folder)), ["fifo", "keys"])

    def test_a_file_that_is_truncated_and_grows_again(self):
        os.mkfifo(self.folder / "fifo")
        for size in (4 << 20, 5 << 20):
            keys = self.write("keys", b"\1" * (4 << 20))
            os.utime(keys, (0, 0))  # The clock may not tick between this write and the next.
            process = self.start("submit", "--binary", "--type", "u64", "keys", "fifo")
            with open(self.folder / "fifo", "wb"):
                os.truncate(keys, 0)
                os.truncate(keys, size)
            output, errors = process.communicate(timeout=TIMEOUT_S)
            self.assertEqual((process.returncode, output), (1, b""))
            self.assertIn(b"keys: the file changed", errors)

    def test_text_may_only_be_appended_to_while_it_is_read(self):
        """The first batch waits for its values, so the file changes before the second is read."""
        os.mkfifo(self.folder / "fifo")
        options = "--memory 1M --values fifo --values-out /dev/null"
        for mode, count, status in (("ab", 1, 0), ("wb", 300000, 1), ("wb", 400000, 1)):
            keys = self.write("keys", b"1\n" * 300000)
            os.utime(keys, (0, 0))
            process = self.start("submit", "keys", *options.split())
            with suppress(BrokenPipeError), open(self.folder / "fifo", "wb") as values:
                with keys.open(mode) as changing:
                    changing.write(b"2\n" * count)
                values.write(bytes(4 * 300000))
            output, errors = process.communicate(timeout=TIMEOUT_S)
            self.assertEqual(process.returncode, status)
            self.assert_same(output, b"" if status else b"1\n" * 300000)
            self.assertEqual(b"keys: the file changed" in errors, bool(status))

    def test_a_daemon_that_dies(self):
        process = self.start(
            "bench", "--count", "1000", "--duration-ms", "600000", "--clients", "2"
        )
        wait_until(lambda: json.loads(self.sortctl("status", "--json"))["jobs_completed"])
        self.daemon.kill()
        self.assertEqual(process.communicate(timeout=TIMEOUT_S)[0], b"")
        self.assertEqual(process.returncode, 3)


class Gpu(ScratchTest):
    def test_large_jobs_stream_through_device_buffers(self):
        if not subprocess.check_output([SORTD, "--list-devices"]):
            self.skipTest("no Vulkan device")
        self.start_daemon("--backend", "gpu")
        keys = array("Q", random.Random(3).randbytes(4_400_000))
        self.write("keys", keys.tobytes())
        self.write("text", b"".join(b"+%d\n" % (key >> 1) for key in keys))
        keys = array("Q", sorted(keys))
        self.assert_same(self.sortctl("submit", "--binary", "--type=u64", "keys"), keys.tobytes())
        self.assert_same(
            self.sortctl("submit", "text"), b"".join(b"+%d\n" % (key >> 1) for key in keys)
        )
        top = self.sortctl("submit", "--binary", "--type=u64", "--top=9", "keys")
        self.assertEqual(top, keys[:9].tobytes())
        status = json.loads(self.sortctl("status", "--json"))
        self.assertEqual(status["jobs_on_gpu"], 3)
        self.assertGreater(status["copies_completed"], 0)


if __name__ == "__main__":
    unittest.main()
