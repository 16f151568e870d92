"""Input beyond --memory gives what it would without, within the bound, and loses nothing."""

import gzip
import os
import random
import resource
import signal
import subprocess
import unittest
from datetime import datetime, timedelta
from pathlib import Path

from support import TIMEOUT_S, DaemonTest, wait_until

MIB = 1 << 20
SANITIZED = "ASAN_OPTIONS" in os.environ


def stamped(rng, count, pattern, step_s):
    """Nearly in order, with ties and stack traces."""
    start = datetime(2023, 10, 1)
    for i in range(count):
        time = start + timedelta(seconds=(i + rng.randrange(5)) // 2 * 2 * step_s)
        yield f"{time:{pattern}} {i}\n" + "\tat a.B\n" * rng.choice([0, 0, 3])


class Spill(DaemonTest):
    def setUp(self):
        super().setUp()
        self.spills = self.runtime / "tmp"
        self.spills.mkdir()
        self.env["TMPDIR"] = str(self.spills)
        self.rng = random.Random(self.id())

    def check(self, command, *words, data=b""):
        whole = self.sortctl(command, *words, data=data)
        self.assert_same(self.sortctl(command, "--memory", "64K", *words, data=data), whole)
        return whole

    def test_logs(self):
        def log(pattern, step_s):
            return "".join(stamped(self.rng, 15000, pattern, step_s)).encode()

        self.write("iso", b"# a\nbanner\n" * 2 + log("%F %T", 200))
        self.write("syslog", log("%b %e %T", 4000))
        self.write("us.gz", gzip.compress(log("%m/%d/%Y %T", 70)))
        files = ("--tz", "Europe/Berlin", "iso", "syslog", "us.gz", "--year", "2023", "-")
        data = log("I%m%d %T", 900)
        for options in [(), ("-r", "--label", "--since", "2023-10-05"), ("--explain",)]:
            with self.subTest(options):
                self.check("logs", *options, *files, data=data)

    def test_quoted_line_breaks(self):
        note = '"' + "1,1715680000\n" * 9 + '"'
        rows = [f"{note},{1715680800 + self.rng.randrange(999)}\n" for _ in range(9000)]
        data = "".join(["note,time\n", *rows]).encode()
        wanted = "".join(["note,time\n", *sorted(rows)]).encode()
        self.assert_same(self.check("logs", data=data), wanted)
        self.assert_same(self.check("submit", "-t", ",", "-k", "time", data=data), wanted)

    def test_records_longer_than_the_budget(self):
        records = [f"{1715680800 + i} {'x' * size}\n" for i, size in enumerate([17 * MIB, 1, MIB])]
        data = "".join(reversed(records)).encode()
        self.assert_same(self.check("logs", data=data), "".join(records).encode())

    def test_more_runs_than_one_merge_takes(self):
        numbers = [self.rng.randrange(-9999, 9999) for _ in range(40000)]
        data = "".join(f"{number} {i:60}\n" for i, number in enumerate(numbers)).encode()
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        wanted = "".join(f"{position}\n" for position in order).encode()
        self.assert_same(self.check("submit", "-k", "1", "--argsort", data=data), wanted)

    def test_numbers(self):
        rng = self.rng
        odd = ["nan", "-inf", "inf", "-0", "0.0", "-1e-30"]
        for words, make in [
            ((), lambda: rng.choice([*odd, f"{rng.choice('+-')}1{rng.randrange(99):040}"])),
            (("--type", "f32"), lambda: rng.choice([*odd, rng.uniform(-9, 9)])),
            (("--type", "f64"), lambda: rng.choice([*odd, rng.uniform(-9, 9)])),
            (("--type", "i32"), lambda: rng.randrange(-(2**31), 2**31)),
            (("--type", "u64", "--bits", "4:12"), lambda: rng.getrandbits(64)),
        ]:
            data = "".join(f"{make()!s:24}\n" for _ in range(12000)).encode()
            for direction in ((), ("-r",)):
                with self.subTest(words + direction):
                    self.check("submit", *words, *direction, data=data)

    def test_values_and_faults(self):
        keys = [self.rng.randrange(10**9) for _ in range(40000)]
        data = "".join(f"{key}\n" for key in keys).encode()
        words = ("submit", "--memory", "64K", "--values", "in", "--values-out", "out")
        self.write("in", b"".join(key.to_bytes(4, "big") for key in keys))
        self.sortctl(*words, data=data)
        wanted = b"".join(key.to_bytes(4, "big") for key in sorted(keys))
        self.assert_same((self.folder / "out").read_bytes(), wanted)
        self.assertIn("40001 keys", self.refusal(1, *words, data=data + b"1\n"))
        self.assertIn("stdin:40001: 'x'", self.refusal(1, *words, data=data + b"x\n"))

    def test_a_record_beyond_the_limit_is_refused(self):
        with Path("/dev/zero").open("rb") as endless:
            self.assertIn("limit of 256 MiB", self.refusal(1, "logs", data=None, stdin=endless))

    def peak_bytes(self, *words):
        """Read while it waits to write, since a child's own figure starts from its parent's."""
        process = self.start(*words)
        process.stdout.read(MIB)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    @unittest.skipIf(SANITIZED, "the sanitizers' own memory would count")
    def test_peak_memory(self):
        long = "".join(
            f"{1715680800 + self.rng.randrange(10**6)} {'x' * 88}\n" for _ in range(10**4)
        )
        size = self.write("long", long.encode() * 100).stat().st_size
        self.write("short", b"1715680800\n" * 4 * 10**6)
        for command in (("logs",), ("submit", "-k", "1")):
            peak = self.peak_bytes(*command, "--memory", "32M", "long", "short")
            self.assertLess(peak, (32 * 1.25 + 32) * MIB)
            self.assertLess(self.peak_bytes(*command, "long"), 1.5 * size)

    def interrupt(self, status, harm, **options):
        """Does harm once a run has been spilled. The target must stay, and nothing else."""
        target = self.write("target", b"old")
        process = self.start("logs", "--memory", "64K", "-o", "target", "-", "late", **options)
        process.stdin.write(b"1715680800 x\n" * 20000)
        process.stdin.flush()
        descriptors = Path(f"/proc/{process.pid}/fd")
        wait_until(lambda: str(self.spills) in subprocess.getoutput(f"ls -l {descriptors}"))
        harm(process)
        errors = process.communicate(b"", TIMEOUT_S)[1].decode()
        self.assertEqual((process.returncode, target.read_bytes()), (status, b"old"), errors)
        self.assertEqual(sorted(os.listdir(self.folder)), ["late", "target"])
        self.assertEqual(os.listdir(self.spills), [])
        return errors

    def test_a_failure_midway_loses_nothing(self):
        def fill_disk(process):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MIB, MIB))

        def kill_daemon(_):
            self.daemon.kill()
            self.daemon.wait()

        late = b"1715680800 x\n" * 90000
        self.write("late", gzip.compress(late)[:-9])
        self.assertIn("late: the gzip", self.interrupt(1, lambda _: None))
        self.write("late", late)
        self.assertIn("TMPDIR", self.interrupt(1, fill_disk))
        self.interrupt(-9, subprocess.Popen.kill)
        self.interrupt(3, kill_daemon)

    def test_a_file_that_shrinks_is_an_error(self):
        """The stopped daemon holds the reader at its first batch."""
        path = self.write("log", b"1715680800 x\n" * 90000)
        self.daemon.send_signal(signal.SIGSTOP)
        try:
            process = self.start("logs", "--memory", "64K", "log")
            wait_until(lambda: "socket" in subprocess.getoutput(f"ls -l /proc/{process.pid}/fd"))
            os.truncate(path, 1000)
        finally:
            self.daemon.send_signal(signal.SIGCONT)
        output, errors = process.communicate(b"", TIMEOUT_S)
        self.assertEqual((process.returncode, output), (1, b""))
        self.assertIn(b"log: the file shrank", errors)


if __name__ == "__main__":
    unittest.main()
