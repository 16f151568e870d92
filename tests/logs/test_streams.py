"""--window, --follow and the merge of ordered files. No test waits for a fixed time."""

import gzip
import heapq
import json
import os
import random
import re
import select
import shutil
import signal
import subprocess
import unittest
import zlib
from datetime import UTC, datetime
from pathlib import Path

from support import SORTCTL, TIMEOUT_S, DaemonTest, ScratchTest

START_S = 1715680800
MIB = 1 << 20
NEVER_QUIET = "1h"
HOUR = 3600
SANITIZED = "ASAN_OPTIONS" in os.environ


def record(seconds, text="x"):
    return f"{datetime.fromtimestamp(START_S + seconds, UTC):%FT%T.%fZ} {text}\n".encode()


def reorder(records, window):
    """The rule of --window, a record at a time. Gives the output and the count of late records."""
    held, written, late, clock = [], [], 0, -1e99
    for number, (seconds, text) in enumerate(records):
        heapq.heappush(held, (seconds, number, text))
        clock = max(clock, seconds)
        while held and held[0][0] <= clock - window:
            written.append(heapq.heappop(held))
    latest = -1e99
    written += sorted(held)
    for seconds, _, _ in written:
        late += seconds < latest
        latest = max(latest, seconds)
    return b"".join(text for _, _, text in written), late


def peak_bytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


class StreamTest(ScratchTest):
    """No daemon runs, since a stream needs none."""

    def stream(self, *words):
        self.process = self.start("logs", *words, bufsize=0)

    def send(self, *records):
        self.process.stdin.write(b"".join(records))

    def receive(self, size):
        got = b""
        while len(got) < size and select.select([self.process.stdout], [], [], TIMEOUT_S)[0]:
            got += self.process.stdout.read(size - len(got)) or self.fail(
                self.process.stderr.read()
            )
        return got

    def expect(self, *records):
        self.assert_same(self.receive(sum(map(len, records))), b"".join(records))

    def finish(self, *records, number=None, errors=b"^$", status=0):
        if number:
            self.process.send_signal(number)
            self.process.wait(TIMEOUT_S)
        output, said = self.process.communicate(b"", TIMEOUT_S)
        self.assertEqual((self.process.returncode, output), (status, b"".join(records)), said)
        self.assertRegex(said, errors)


class Window(StreamTest):
    def test_against_the_rule(self):
        rng = random.Random(1)
        records = []
        for i in range(60000):
            seconds = (i * 4 - rng.choice([rng.randrange(HOUR)] * 99 + [3 * HOUR])) // 60 * 60
            trace = b"\tat a.B\n" * rng.choice([0, 0, 5])
            records.append((seconds, record(seconds, f"{i:080}") + trace))
        wanted, late = reorder(records, HOUR)
        data = b"".join(text for _, text in records)
        self.write("log", data)
        self.write("log.gz", gzip.compress(data, 1))
        for name in ("-", "log", "log.gz"):
            with self.subTest(name):
                process = self.start("logs", "--window", "1h", "--stats", name)
                output, errors = process.communicate(data if name == "-" else b"", TIMEOUT_S)
                self.assert_same(output, wanted)
                self.assertIn(f" {late} records came too late", errors.decode())
                self.assertEqual(json.loads(errors.splitlines()[-1])["count"], len(records))

    def test_a_record_is_written_when_its_window_closes(self):
        self.stream("--window", NEVER_QUIET)
        self.send(record(2), record(1), b" more\n", record(HOUR + 1))
        self.expect(record(1), b" more\n")
        self.send(b" of the last\n", record(0, "late"))
        self.expect(record(0, "late"))
        self.finish(record(2), record(HOUR + 1), b" of the last\n", errors=b" 1 record came")

    def test_quiet_input_is_written_but_for_half_a_line(self):
        self.stream("--window", "20ms", "--label")
        self.send(record(1))
        self.expect(b"stdin: " + record(1))
        self.send(b" more\n" + record(2)[:15])
        self.expect(b"stdin:  more\n")
        self.send(record(2)[15:])
        self.expect(b"stdin: " + record(2))
        self.finish()

    def test_one_stamp_far_ahead_moves_no_clock(self):
        far = record(10**9)
        for place in (0, 2):
            records = [record(3), record(2), record(5), record(4), record(HOUR + 3)]
            self.stream("--window", NEVER_QUIET)
            self.send(*records[:place], far, *records[place:])
            self.expect(record(2), record(3))
            self.finish(record(4), record(5), record(HOUR + 3), far)

    def test_two_stamps_far_ahead_do(self):
        self.stream("--window", NEVER_QUIET)
        self.send(record(1), record(2), record(10**7 + 1), record(10**7))
        self.expect(record(1), record(2))
        self.finish(record(10**7), record(10**7 + 1))

    def test_so_does_one_after_a_pause(self):
        self.stream("--window", NEVER_QUIET)
        self.send(record(1), record(2), record(11 * HOUR))
        self.expect(record(1), record(2))
        self.finish(record(11 * HOUR))

    def test_the_slowest_input_sets_the_clock(self):
        self.write("file", b"".join(record(i * HOUR, "file") for i in range(5)))
        os.mkfifo(self.folder / "fifo")
        self.stream("--window", NEVER_QUIET, "fifo", "file", "-")
        self.send(record(1), record(4 * HOUR))
        with (self.folder / "fifo").open("wb", 0) as fifo:
            fifo.write(record(0, "fifo") + record(HOUR + 1, "fifo"))
            self.expect(record(0, "fifo"), record(0, "file"), record(1))
        self.expect(record(HOUR, "file"), record(HOUR + 1, "fifo"))
        self.finish(*(record(i * HOUR, "file") for i in (2, 3, 4)), record(4 * HOUR))

    def test_a_quiet_input_holds_no_other_back(self):
        os.mkfifo(self.folder / "fifo")
        self.stream("--window", "20ms", "fifo", "-")
        self.send(record(1), record(2))
        self.expect(record(1), record(2))
        self.finish(number=signal.SIGTERM)

    def test_a_signal_writes_what_is_held(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.stream("--window", NEVER_QUIET)
            self.send(record(0), record(HOUR + 2), record(HOUR + 1), record(HOUR + 3)[:-1])
            self.expect(record(0))
            self.finish(*(record(HOUR + i) for i in (1, 2, 3)), number=number)

    def test_an_error_writes_what_is_held(self):
        self.stream("--window", NEVER_QUIET, "--tz", "UTC")
        self.send(record(0), record(HOUR))
        self.expect(record(0))
        self.send(b"2024-05-14 11:00:00 JST x\n")
        self.finish(record(HOUR), errors=b"stdin:3: .*JST", status=1)

    def test_interleaved_containers_with_equal_stamps(self):
        self.stream("--window", NEVER_QUIET)
        api, db = b"api | " + record(HOUR), b"db  | " + record(HOUR)
        self.send(b"db  | " + record(0), api, db)
        self.expect(b"db  | " + record(0))
        self.send(b"api | trace\n")
        self.finish(api, b"api | trace\n", db)

    def test_a_header_and_a_compressed_pipe(self):
        packer = zlib.compressobj(wbits=31)
        rows = [record(i * HOUR).replace(b" ", b",") for i in range(3)]
        self.stream("--window", NEVER_QUIET)
        self.send(
            packer.compress(b"time,what\n" + rows[0] + rows[1]), packer.flush(zlib.Z_SYNC_FLUSH)
        )
        self.expect(b"time,what\n", rows[0])
        self.send(packer.compress(b"time,what\n" + rows[2]), packer.flush())
        self.finish(*rows[1:])

    def test_the_first_year_is_the_nearest(self):
        path = self.write("log", b"Dec 31 23:00:00 a\nJan  1 01:00:00 b\n")
        os.utime(path, (0, datetime(2023, 11, 1, tzinfo=UTC).timestamp()))
        output = self.sortctl("logs", "--window", "1s", "--stamp", "--tz", "UTC", "log")
        self.assertEqual(re.findall(rb"(\d+)-\d\d-", output), [b"2023", b"2024"])

    def test_an_unsettled_date_is_refused(self):
        data = b"01/02/2024 10:00:00 a\n01/02/2024 10:00:09 b\n"
        self.assertIn("--format", self.refusal(1, "logs", "--window", "1s", data=data))

    @unittest.skipIf(SANITIZED, "the sanitizers' own memory would count")
    def test_memory_follows_the_window(self):
        process = self.start("logs", "--window", "1m", stdout=subprocess.DEVNULL)
        for minute in range(150):
            process.stdin.write(record(minute * 60, "x" * 70) * 10000)
        self.assertLess(peak_bytes(process), 64 * MIB)

    def test_the_pipeline_in_the_manual(self):
        manual = (Path(__file__).resolve().parents[2] / "docs/logs.md").read_text()
        command = re.search(
            r"^journalctl -f -o json \|.*?(?=```)", manual, re.MULTILINE | re.DOTALL
        )
        entries = [
            {"__REALTIME_TIMESTAMP": f"{START_S + 9}000000", "_HOSTNAME": host, "MESSAGE": text}
            | {"_SOURCE_REALTIME_TIMESTAMP": f"{START_S + seconds}000000"}
            for seconds, host, text in [
                (2, "web", "refused"),
                (1, "db", "locked"),
                (3, "db", "free"),
            ]
        ]
        self.write("entries", "".join(f"{json.dumps(entry)}\n" for entry in entries).encode())
        self.write("journalctl", b"#!/bin/sh\nexec cat entries -\n").chmod(0o755)
        path = f"{self.folder}:{Path(SORTCTL).parent}:{self.env['PATH']}"
        self.process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command[0]],
            cwd=self.folder,
            env=self.env | {"PATH": path},
            bufsize=0,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self.enterContext(self.process)
        self.expect(b"db: locked\nweb: refused\ndb: free\n")
        self.finish()


class Follow(StreamTest):
    def setUp(self):
        super().setUp()
        self.log = self.write("app.log", record(0))
        self.stream("--follow", "--window", "10ms", "app.log")
        self.expect(record(0))

    def append(self, data, name="app.log"):
        with (self.folder / name).open("ab") as file:
            file.write(data)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def test_rename_while_the_writer_keeps_the_old_file(self):
        self.log.rename(self.folder / "app.log.1")
        self.append(record(1), "app.log.1")
        self.expect(record(1))
        self.append(record(2))
        self.expect(record(2))
        self.append(record(3), "app.log.1")
        self.expect(record(3))
        self.finish(number=signal.SIGINT)

    def test_a_byte_order_mark_after_a_rotation(self):
        self.log.rename(self.folder / "app.log.1")
        self.append(b"\xef\xbb\xbf" + record(1))
        self.expect(record(1))
        self.log.write_bytes(b"\xef\xbb\xbf" + record(2))
        self.expect(record(2))
        self.finish(number=signal.SIGTERM)

    def test_several_renames_unseen(self):
        self.freeze()
        for i in (1, 2, 3):
            self.append(record(i)[:-1])
            self.log.rename(self.folder / f"app.log.{4 - i}")
        self.append(record(4))
        self.process.send_signal(signal.SIGCONT)
        self.expect(*map(record, (1, 2, 3, 4)))
        self.finish(number=signal.SIGTERM)

    def test_what_came_just_before_a_signal_is_written(self):
        self.freeze()
        self.append(record(2) + record(1))
        self.process.terminate()
        self.finish(record(1), record(2), number=signal.SIGCONT)

    def test_copy_and_truncate_unseen(self):
        self.freeze()
        self.append(record(1))
        shutil.copy(self.log, self.folder / "app.log.1")
        self.log.write_bytes(record(2) + record(3) + record(4))
        self.process.send_signal(signal.SIGCONT)
        self.expect(*map(record, (1, 2, 3, 4)))
        self.finish(number=signal.SIGTERM)

    def test_copy_and_truncate_with_nothing_read_since_the_last(self):
        for i in (1, 2, 3):
            self.freeze()
            self.append(record(i))
            os.utime(self.log, (START_S + i, START_S + i))
            shutil.copy2(self.log, self.folder / f"app.log-2024051{i}")
            os.truncate(self.log, 0)
            os.utime(self.log, (START_S + i, START_S + i))
            self.process.send_signal(signal.SIGCONT)
            self.expect(record(i))
        self.append(record(4))
        shutil.copy(self.log, self.folder / "app.log-20240514")
        self.expect(record(4))
        self.finish(number=signal.SIGTERM)

    def test_truncation_under_a_writer_that_keeps_its_offset(self):
        with self.log.open("r+b", 0) as writer:
            writer.seek(0, os.SEEK_END)
            for i in (1, 2):
                os.truncate(self.log, 0)
                writer.write(record(i))
                self.expect(record(i))
        self.finish(number=signal.SIGTERM)


class Merge(DaemonTest):
    """The files are just large enough to be merged. --stats shows that by having no job."""

    def make(self, step):
        rng = random.Random(step)
        files = {name: [] for name in ("a.1.gz", "a", "b", "c")}
        for i in range(18000):
            name = rng.choice(["a.1.gz" if i < 3000 else "a", "b", "b", "c"])
            text = record(i // step, f"{i:0300}") + b" more\n" * rng.choice([0, 0, 0, 500])
            files[name].append((i // step, name, text))
        for name, records in files.items():
            data = f"# {name}\n".encode() + b"".join(text for _, _, text in records)
            self.write(name, gzip.compress(data, 1) if name.endswith("gz") else data)
        return sorted((each for some in files.values() for each in some), key=lambda each: each[0])

    def merge(self, *words):
        process = self.start("logs", "--stats", *words, "a", "b", "c", "a.1.gz")
        output, errors = process.communicate(b"", TIMEOUT_S)
        return output, json.loads(errors)

    def test_ties_go_by_file(self):
        for step in (3, 10**6):
            records = self.make(step)
            output, stats = self.merge()
            self.assertEqual((stats["jobs"], stats["count"]), (0, len(records)))
            self.assert_same(output, b"# a.1.gz\n# a\n# b\n# c\n" + b"".join(r[2] for r in records))

    def test_interleaved_traces_are_sorted_instead(self):
        first, second = (name + record(0, "x" * 400) for name in (b"api | ", b"db | "))
        trace = b"api |   at a.B " + b"y" * 400 + b"\n"
        self.write("log", (first + second + trace * 8) * 4200)
        self.assert_same(self.sortctl("logs", "log"), (first + trace * 8 + second) * 4200)

    def test_it_gives_what_sorting_does(self):
        self.make(3)
        words = (
            "--label",
            "--stamp",
            "--since",
            "2024-05-14T10:10:00Z",
            "--until",
            "2024-05-14T11:00Z",
        )
        merged, stats = self.merge(*words)
        self.assertEqual(stats["jobs"], 0)
        with (self.folder / "c").open("ab") as last:
            last.write(record(0, "out of order, and out of range"))
        for memory in ("1G", "1M"):
            output, sorted_stats = self.merge(*words, "--memory", memory)
            self.assert_same(output, merged)
            self.assertEqual(sorted_stats["count"], stats["count"])
            self.assertGreater(sorted_stats["jobs"], 0)

    @unittest.skipIf(SANITIZED, "the sanitizers' own memory would count")
    def test_memory_is_constant(self):
        for name in "ab":
            self.write(name, b"".join(record(i, "x" * 70) * 1000 for i in range(800)))
        process = self.start("logs", "a", "b")
        process.stdout.read(150 * 10**6)
        self.assertLess(peak_bytes(process), 64 * MIB)


if __name__ == "__main__":
    unittest.main()
