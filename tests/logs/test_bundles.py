"""Directories, archives and rotated sets, and that no cut in a packed file goes unnoticed."""

import bz2
import gzip
import io
import lzma
import os
import random
import resource
import subprocess
import tarfile
import unittest
import zipfile
from datetime import UTC, datetime

from support import TIMEOUT_S, DaemonTest


def record(seconds, text="x"):
    return f"2024-05-14T10:00:{seconds:02}Z {text}\n".encode()


def tar(members, modified=0, form=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=form) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), modified
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def packer(program):
    return lambda data: subprocess.check_output([program, "-c"], input=data)


class Bundles(DaemonTest):
    def setUp(self):
        super().setUp()
        self.env["TZ"] = "UTC"

    def noted(self, *words, data=b"", **options):
        process = self.start("logs", *words, **options)
        output, errors = process.communicate(data, TIMEOUT_S)
        self.assertEqual(process.returncode, 0, errors)
        return output, errors.decode()

    def test_what_is_no_log_is_skipped_with_a_note(self):
        others = {
            "core": random.Random(1).randbytes(4000) + b"\n" + record(9),
            "notes.txt": b"words\n" * 200000,
            "app.conf": b"# a comment\nsize = 1\n",
            "empty.conf": b"# a comment\n",
            "package.json": b'{\n  "name": "a",\n  "files": [{"path": "b"}]\n}\n',
            "windows.txt": "words\n".encode("utf-16"),
        }
        members = {"a.log": record(2), "b.log": record(1), "empty.log": b""} | others
        (self.folder / "folder").mkdir()
        for name, data in members.items():
            self.write(f"folder/{name}", data)
        self.write("tar", gzip.compress(tar(members), 1))
        self.write("zip", zipped(members))
        for words in [("folder",), ("tar",), ("zip",), ("--memory", "64K", "folder")]:
            output, errors = self.noted(*words)
            self.assertEqual(output, record(1) + record(2))
            skipped = [line.split(": ")[1][len(words[-1]) + 1 :] for line in errors.splitlines()]
            self.assertCountEqual(skipped, others)

    def test_links_special_files_and_the_output(self):
        (self.folder / "logs/sub").mkdir(parents=True)
        self.write("logs/a.log", record(1))
        self.write("outside", record(2))
        for name, target in [
            ("b.log", "a.log"),
            ("c.log", "../outside"),
            ("d", "no"),
            ("sub/up", ".."),
        ]:
            (self.folder / "logs" / name).symlink_to(target)
        os.mkfifo(self.folder / "logs/fifo")
        for _ in range(2):
            errors = self.noted("--label", "logs/", "-o", "logs/out")[1]
            wanted = b"logs/a.log: " + record(1) + b"logs/c.log: " + record(2)
            self.assertEqual((self.folder / "logs/out").read_bytes(), wanted)
        self.assertRegex(errors, "logs/d: skipped.*\n.*logs/fifo: skipped.*\n.*logs/out: skipped")

    def test_a_log_that_needs_an_option_is_refused_until_it_is_excluded(self):
        self.write("t", tar({"a.log": record(1), "jobs/b.log": b"10:00:00 x\n10:00:01 y\n"}))
        self.assertRegex(self.refusal(1, "logs", "t"), "t:jobs/b.log:1: .*--date.*--exclude")
        for pattern in ("b.*", "jobs", "t:jobs/*"):
            self.assertEqual(self.sortctl("logs", "--exclude", pattern, "t"), record(1))

    def test_archives_nest_and_come_from_stdin(self):
        inner = lzma.compress(tar({"../é.log.1.bz2": bz2.compress(record(1, "old"))}))
        self.write("last", record(1, "last"))
        for pack in (tar, zipped):
            data = pack({"ü.log": record(1, "new"), "inner": inner, "ü.log.1": record(1, "older")})
            wanted = [
                "stdin:ü.log.1: ".encode() + record(1, "older"),
                "stdin:ü.log: ".encode() + record(1, "new"),
                "stdin:inner:../é.log.1.bz2: ".encode() + record(1, "old"),
                b"last: " + record(1, "last"),
            ]
            self.assertEqual(
                self.sortctl("logs", "--label", "-", "last", data=data), b"".join(wanted)
            )

    def test_every_cut_is_an_error(self):
        first, second = record(1) * 3, record(2) * 3
        members = {"a": first, "b" * 120: second}
        tarred = tar(members)
        files = {
            "tar": (tarred, range(512, len(tarred.rstrip(b"\0")) + 1024, 256)),
            "gnu": (tar(members, form=tarfile.GNU_FORMAT), range(512, 3584, 512)),
            "tgz": (gzip.compress(tarred), [-1, -8, -9, -30]),
            "zip": (zipped({"a": first, "z": zipped({"b": second})}), range(4, 420, 13)),
        }
        for pack in (gzip.compress, bz2.compress, lzma.compress, packer("zstd"), packer("lz4")):
            one, two = pack(first), pack(second)
            cuts = [2, 5, len(one) - 1, *range(len(one) + 1, len(one) + 12, 2), -4, -1]
            files[f"packed{len(files)}"] = (one + two, cuts)
        for name, (data, cuts) in files.items():
            self.write(name, data)
            self.assertEqual(self.sortctl("logs", name), first + second)
            for cut in cuts:
                with self.subTest(name=name, cut=cut):
                    self.write(name, data[:cut])
                    self.assertRegex(self.refusal(1, "logs", name), f"{name}.*truncated")

    def test_rotated_names_go_oldest_first(self):
        for names in [
            ["x.log.10.gz", "x.log.9", "x.log.1", "x.log.0", "x.log"],
            ["x-20251231.gz", "x-20260101", "x-20260101-1767225600", "x"],
            ["0.log.20260101-090000.gz", "0.log.20260101-100000", "0.log"],
            ["y.log.2025-12-31", "y.log.2026-01-01", "y.log"],
        ]:
            for name in names:
                self.write(name, record(1, name))
            self.write("10.0.0.1", record(1, "a"))
            self.write("10.0.0.2", record(1, "b"))
            output = self.sortctl("logs", names[-1], "10.0.0.1", "10.0.0.2", *names[:-1])
            self.assertEqual(output, b"".join(record(1, text) for text in [*names, "a", "b"]))

    def test_a_copied_set_takes_its_years_together(self):
        """Every file has the time of the copy. On its own, the older would be put a year later."""
        members = {
            "messages": b"Jan  2 08:00:00 new\n" * 9000,
            "messages.1.gz": gzip.compress(b"Dec 30 08:00:00 old\n" * 9000),
        }
        self.write("t", tar(members, datetime(2025, 12, 31, tzinfo=UTC).timestamp()))
        for memory in ("1G", "64K"):
            output = self.sortctl("logs", "--stamp", "--memory", memory, "t").splitlines()
            self.assertEqual([output[0][:10], output[-1][:10]], [b"2024-12-30", b"2025-01-02"])

    def test_more_files_than_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

        (self.folder / "many").mkdir()
        records = [record(i % 60, i) for i in range(600)]
        for i, text in enumerate(records):
            self.write(f"many/{i}", text)
        for words in [(), ("--window", "1m")]:
            output = self.sortctl("logs", *words, "many", preexec_fn=limit)
            self.assert_same(output, b"".join(sorted(records, key=lambda text: text[:20])))


if __name__ == "__main__":
    unittest.main()
