"""What sortctl sort does beside ordering lines: options, files, memory and the daemon."""

import json
import os
import random
import resource
import select
import signal
import socket
import subprocess
import threading
import time
import unittest
from pathlib import Path

from support import SORTD, TIMEOUT_S, DaemonTest, ScratchTest, answers, wait_until

MIB = 1 << 20
SANITIZED = "ASAN_OPTIONS" in os.environ


def numbers(count, prefix=b""):
    rng = random.Random(count)
    return [b"%s%d\n" % (prefix, rng.getrandbits(30)) for _ in range(count)]


class Alone(ScratchTest):
    """There is no daemon."""

    def setUp(self):
        super().setUp()
        self.env["LC_ALL"] = "C"

    def check(self, lines, *options, key=None):
        wanted = sorted(lines, key=key or (lambda line: line[:-1]))
        self.assert_same(self.sortctl("sort", *options, data=b"".join(lines)), b"".join(wanted))

    def test_long_options_and_their_abbreviations(self):
        data = b"b,10\nA,9\na,9\n"
        for words, wanted in {
            "--field-separator=, --key=2 --sort=n --stable": b"A,9\na,9\nb,10\n",
            "--ignore-case --uniq --rev": b"b,10\nA,9\n",
            "--version-sort -t , -k +2,99999999999999999999": b"A,9\na,9\nb,10\n",
            "-S 50% -S1b -S K --parallel=1 --batch-size=2 --compress-program=xz": b"A,9\na,9\nb,10\n",
        }.items():
            self.assertEqual(self.sortctl("sort", *words.split(), data=data), wanted, words)

    def test_trouble_is_status_2_and_names_its_cause(self):
        self.write("f", b"1\n")
        self.write("list", b"f\0\0")
        for words, cause in {
            "-k0": "fields count from 1",
            "-k1.0": "bytes count from 1",
            "-k1,": "a number is missing",
            "-k1x": "stray",
            "-nM": "-Mn",
            "-k1dg": "-dg",
            "-tab": "'ab'",
            "-t, -t:": "two different",
            "-oa -ob": "two different",
            "-cC": "-cC",
            "-c -oa": "-co",
            "-c f list": "'list'",
            "-S1KB": "'1KB'",
            "-S1Z": "'1Z'",
            "--parallel=0": "'0'",
            "--debug": "--debug",
            "-k": "needs a value",
            "-\033": "-\\x1b",
            "+1 -2": "use -k",
            "f absent": "absent: No such file",
            "-m f absent": "absent: No such file",
            "-c absent": "absent: No such file",
            ".": "Is a directory",
            "-o absent/out f": "absent/out",
            "-o /dev/full f": "No space left",
            "--files0-from=list": "list:2:",
            "--files0-from=list f": "'f'",
            "--files0-from=/dev/null": "names no file",
        }.items():
            self.assertIn(cause, self.refusal(2, "sort", *words.split()), words)

    def test_names_of_files(self):
        for name in ("a b", "+1", "-r"):
            self.write(name, name.encode())
        self.assertEqual(self.sortctl("sort", "--files0-from=-", data=b"a b\0+1"), b"+1\na b\n")
        self.assertEqual(self.sortctl("sort", "a b", "--", "+1", "-r"), b"+1\n-r\na b\n")
        self.assertEqual(self.sortctl("sort", "-o", "-", "a b"), b"")
        self.assertEqual((self.folder / "-").read_bytes(), b"a b\n")
        self.env["POSIXLY_CORRECT"] = "1"
        self.assertEqual(self.sortctl("sort", "a b", "-r"), b"-r\na b\n")

    def test_any_bytes_are_lines(self):
        self.check([b"\xef\xbb\xbfa\r\n", b"b\r\n"])
        self.check([b"\xff\xfeb\0\n", b"\0a\0\n"])
        self.check([b"\x1f\x8b\x08\n", b"\x93NUMPY\n"])

    def test_long_shared_prefixes(self):
        rng = random.Random(1)
        lengths = [0, 5, 6, 7, 4094, 4095, 4096, 4101, 4102, 70_000, 300_000]
        tails = [b"", b"\0", b"a", b"x", b"xy", b"\xff"]
        lines = [b"x" * rng.choice(lengths) + rng.choice(tails) + b"\n" for _ in range(300)]
        self.check(lines)
        self.check(lines, "-S1")
        self.check(lines, "-fs", key=lambda line: line[:-1].upper())
        self.check([b"x" * rng.randrange(60) + b"\n" for _ in range(80_000)], "-fs")

    def test_random_order_keeps_equal_keys_together(self):
        lines = [b"%d %d\n" % (i % 50, i) for i in range(500)]
        outputs = [self.sortctl("sort", "-k1,1R", data=b"".join(lines)) for _ in range(2)]
        self.assertNotEqual(*outputs)
        got = outputs[0].splitlines(keepends=True)
        self.assertCountEqual(got, lines)
        self.assertEqual({len({a.split()[0] for a in got[i : i + 10]}) for i in (0, 250)}, {1})

    def test_checking_needs_no_end_of_input(self):
        process = self.start("sort", "-c")
        process.stdin.write(b"a\nc\nb\n")
        process.stdin.flush()
        self.assertEqual(process.wait(TIMEOUT_S), 1)
        self.assertEqual(process.stderr.read(), b"sort: -:3: disorder: b\n")

    def test_merging_needs_no_end_of_input(self):
        endless = self.enterContext(subprocess.Popen(["yes", "b"], stdout=subprocess.PIPE))
        process = self.start("sort", "-m", "-", self.write("f", b"a\nc"), stdin=endless.stdout)
        self.assertEqual(process.stdout.read(6), b"a\nb\nb\n")
        process.stdout.close()
        self.assertEqual(process.wait(TIMEOUT_S), -signal.SIGPIPE)

    def test_a_closed_pipe_is_trouble_only_if_sigpipe_is_ignored(self):
        self.write("f", b"".join(numbers(100_000)))
        for ignored, status in ((False, -signal.SIGPIPE), (True, 2)):
            for options in ([], ["-m"], ["-S1"]):
                process = self.start("sort", *options, "f", restore_signals=not ignored)
                process.stdout.close()
                self.assertEqual(process.wait(TIMEOUT_S), status, options)
                self.assertEqual(b"Broken pipe" in process.stderr.read(), ignored)

    def test_merging_more_files_than_descriptors(self):
        def few_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))

        names = [self.write(f"f{i}", b"%d %d\n9 x\n" % (i % 7, i)).name for i in range(100)]
        got = self.sortctl("sort", "-muk1,1", *names, preexec_fn=few_descriptors)
        self.assertEqual(got, b"".join(b"%d %d\n" % (i, i) for i in range(7)) + b"9 x\n")

    def test_the_output_may_be_an_input_and_keeps_its_other_names(self):
        for options in ([], ["-m"], ["-S1"]):
            lines = sorted(numbers(20_000))
            target = self.write("f", b"".join(lines))
            self.sortctl("sort", *options, "-o", "f", "f", "f")
            os.link(target, self.folder / "link")
            self.sortctl("sort", *options, "-u", "-o", "f", "f")
            self.assert_same((self.folder / "link").read_bytes(), b"".join(sorted(set(lines))))
            os.unlink(self.folder / "link")

    def test_an_output_named_by_its_descriptor_is_replaced(self):
        for mode, is_deleted in (("r+b", False), ("a+b", False), ("r+b", True)):
            path = self.write("f", b"b\na\nb\n")
            with path.open(mode) as file:
                name = f"/dev/fd/{file.fileno()}"
                if is_deleted:
                    path.unlink()
                self.sortctl("sort", "-u", "-o", name, name, pass_fds=[file.fileno()])
                self.assertEqual(os.pread(file.fileno(), 99, 0), b"a\nb\n")

    def test_a_failure_leaves_the_output_as_it_was(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

        data = b"".join(numbers(40_000))
        target = self.write("f", data)
        for link in ("link", "other"):
            self.refusal(2, "sort", "-o", "f", "f", "absent")
            self.refusal(2, "sort", "-o", "f", "f", preexec_fn=small_files)
            self.assertIn("absent", self.refusal(2, "sort", "-S1", "-Tabsent", "-o", "f", "f"))
            self.assert_same(target.read_bytes(), data)
            os.link(target, self.folder / link)
        self.assertCountEqual(os.listdir(self.folder), ["f", "link", "other"])

    @unittest.skipIf(Path("/run/sortd/socket").exists(), "the system's daemon would be found")
    def test_only_a_large_input_starts_a_daemon(self):
        del self.env["SORTD_SOCKET"]
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        started = self.folder / "started"
        script = f"#!/bin/sh\necho >>{started}\nexec '{SORTD}' --backend cpu \"$@\"\n"
        self.write("sortd", script.encode()).chmod(0o755)
        self.check([b"%06d\n" % i for i in range(200_000)])
        self.check([b"%06d\n" % i for i in range(1_000_000)])
        wait_until(lambda: answers(self.runtime / "sortd/socket"))
        self.sortctl("stop")
        self.assertEqual(started.read_text(), "\n")


def relay_until_the_job(listener, daemon_path):
    """Stands for a daemon that dies: it passes on the greeting and one buffer, then hangs up."""
    with (
        listener.accept()[0] as client,
        socket.socket(type=client.type, family=client.family) as to,
    ):
        to.connect(str(daemon_path))
        for source, sink in [(client, to), (to, client)] * 2:
            packet, descriptors, _, _ = socket.recv_fds(source, MIB, 8)
            socket.send_fds(sink, [packet], descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
        client.recv(MIB)


class WithDaemon(DaemonTest):
    def setUp(self):
        super().setUp()
        self.env["LC_ALL"] = "C"

    def keys_sorted(self):
        return json.loads(self.sortctl("status", "--json"))["keys_sorted"]

    def test_the_daemon_sorts_large_inputs_only(self):
        for count, on_daemon in ((1000, 0), (200_000, 200_000)):
            lines = numbers(count, b"https://example.com/a/long/prefix/")
            self.assert_same(self.sortctl("sort", data=b"".join(lines)), b"".join(sorted(lines)))
            self.assertEqual(self.keys_sorted(), on_daemon)

    def test_copies_of_a_line_are_counted_and_not_sorted(self):
        """Unless they prove too few, though the sample saw many."""
        few, many = numbers(5000) * 60, numbers(200_000) + [b"\n"] * 100_000
        for lines, on_daemon in ((few, 0), (many, len(many))):
            random.Random(1).shuffle(lines)
            self.assert_same(self.sortctl("sort", data=b"".join(lines)), b"".join(sorted(lines)))
            self.assertEqual(self.keys_sorted(), on_daemon)

    def test_it_goes_on_if_the_daemon_dies(self):
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(str(self.runtime / "relay"))
        listener.listen()
        threading.Thread(
            target=relay_until_the_job, args=(listener, self.socket), daemon=True
        ).start()
        lines = numbers(200_000)
        process = self.start("sort", "--socket", self.runtime / "relay")
        output, errors = process.communicate(b"".join(lines), TIMEOUT_S)
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn(b"sorting without the daemon", errors)
        self.assert_same(output, b"".join(sorted(lines)))

    def test_a_silent_daemon_is_not_asked_for_every_batch(self):
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(str(self.runtime / "silent"))
        listener.listen()
        lines = numbers(600_000)
        self.write("in", b"".join(lines))
        began = time.monotonic()
        output = self.sortctl("sort", "--socket", self.runtime / "silent", "-S", "32M", "in")
        most_tries = 1 + (time.monotonic() - began) // 30
        self.assert_same(output, b"".join(sorted(lines)))

        tries = 0
        while select.select([listener], [], [], 0)[0]:
            listener.accept()[0].close()
            tries += 1
        self.assertTrue(1 <= tries <= most_tries, tries)

    def peak_bytes(self, *options):
        """Of sortctl, which is then waiting to write, and of the daemon."""
        process = self.start("sort", *options)
        process.stdout.read(MIB)
        statuses = [Path(f"/proc/{each.pid}/status").read_text() for each in (process, self.daemon)]
        process.kill()
        return sum(int(status.partition("VmHWM:")[2].split()[0]) * 1024 for status in statuses)

    @unittest.skipIf(SANITIZED, "the sanitizer has memory of its own")
    def test_peak_memory(self):
        count = 1_000_000
        size = self.write("in", b"".join(numbers(count, b"x" * 150))).stat().st_size
        self.assertLess(self.peak_bytes("-S", "64M", "-f", "in"), 64 * MIB)
        self.assertLess(self.peak_bytes("-f", "in"), 1.5 * size + 64 * count + 32 * MIB)


if __name__ == "__main__":
    unittest.main(verbosity=2)
