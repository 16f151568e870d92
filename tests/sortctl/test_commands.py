"""Usage, status, bench and stop."""

import json
import os
import re
import unittest

from support import CODES, TIMEOUT_S, DaemonTest, ScratchTest


class WithoutDaemon(ScratchTest):
    def test_help_and_version(self):
        for command in ([], ["submit"], ["logs"], ["status"], ["bench"], ["stop"]):
            text = self.sortctl(*command, "--help")
            self.assertIn(b"Examples:\n  ", text)
            self.assertEqual(self.sortctl(*command, "-h"), text)
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            self.assertRegex(self.sortctl(*command, "--version"), rb"^sortctl \d+\.\d+")

    def test_usage_errors(self):
        for words, wanted in (
            ("", "Usage"),
            ("shuffle", "'shuffle'"),
            ("--socket x status", "after the command"),
            ("submit --wrong", "'--wrong' is not an option"),
            ("submit --reverse -xr", "'-x' is not an option"),
            ("submit --val 4", "'--val' is short for several"),
            ("submit --reverse=1", "'--reverse=1' takes no value"),
            ("submit --top", "'--top' needs a value"),
            ("submit -k", "'-k' needs a value"),
            ("submit -rh", "'-h' asks for help only on its own"),
            ("submit -hr", "'-h' asks"),
            ("submit -h sizes", "'-h' asks"),
            ("logs -r -h", "'-h' asks"),
            ("submit --type u128", "u32, i32, f32, u64, i64, f64, u8, i8, u16, i16, f16 or bf16"),
            ("submit --binary", "--type"),
            ("submit --binary --type u32 -k 1", "-k is for text"),
            ("submit -k 0", "-k"),
            ("submit -t ab", "-t"),
            ("submit --bits 4:4 --type u32", "--bits"),
            ("submit --bits 0:4", "--type"),
            ("submit --values v", "--values-out"),
            ("submit --index-size 8", "--argsort"),
            ("submit --header 2", "--header=2"),
            ("bench --value-size 2", "0, 4 or 8"),
            ("submit --top -1", "--top"),
            ("submit --by :text", "--by"),
            ("submit --by 0:desc", "--by"),
            ("submit --binary --type u32 --by 1", "--by is for text"),
            ("submit --bits 0:4 --type u32 -k 1 -k 2", "one -k"),
            ("submit" + " -k 1" * 33, "at most 32 keys"),
            ("submit --segments -", "stdin"),
            ("submit a - --values - --values-out v", "stdin"),
            ("status --json --prometheus", "together"),
            ("bench --count 2^64", "--count"),
            ("bench --count -1", "--count"),
            ("bench --dist odd", "uniform"),
            ("stop now", "'now'"),
        ):
            with self.subTest(words):
                self.assertIn(wanted, self.refusal(2, *words.split()))

    def test_messages_hold_no_control_characters(self):
        odd = "a\x1b]0;b\x07\r\n\x9bé"
        shown = r"a\x1b]0;b\x07\x0d\n\xc2\x9bé"
        self.write(odd, b"x\n")
        for status, *words in (
            (2, odd),
            (2, "submit", f"--{odd}"),
            (2, "submit", f"--reverse={odd}"),
            (2, "submit", "--type", odd),
            (2, "stop", odd),
            (1, "submit", odd),
            (1, "submit", f"absent/{odd}"),
            (1, "submit", "-o", f"absent/{odd}"),
            (1, "logs", odd),
            (3, "status", "--socket", odd),
        ):
            with self.subTest(words):
                message = self.refusal(status, *words)
                self.assertIn(shown, message)
                self.assertTrue(message.removesuffix("\n").isprintable(), message)
        self.assertIn(r"'-\x1b'", self.refusal(2, "submit", "-\x1b"))
        self.assertIn(r"'\x1b[2J'", self.refusal(1, "submit", data=b"\x1b[2J\n"))

    def test_a_named_socket_starts_nothing(self):
        for command in ("submit", "status", "bench", "stop"):
            self.assertIn(str(self.socket), self.refusal(3, command))
        self.assertEqual(os.listdir(self.runtime), [])

    def test_status_escapes_what_it_shows(self):
        self.socket = self.runtime / os.fsdecode(b'a"b\\c\n\x1b\xc3\xa9\xff')
        self.start_daemon("--backend", "cpu")
        command = ("status", "--socket", str(self.socket))
        self.assertIn('a"b\\c\\n\\x1bé\\xff\n', self.sortctl(*command).decode())
        status = json.loads(self.sortctl(*command, "--json"))
        self.assertEqual(status["socket"], f'{self.runtime}/a"b\\c\n\x1bé\ufffd')
        exposition = self.sortctl(*command, "--prometheus").decode()
        self.assertIn(r'a\"b\\c\n\\x1bé\\xff"} 1', exposition)


class WithDaemon(DaemonTest):
    def status(self):
        return json.loads(self.sortctl("status", "--json"))

    def bench(self, options):
        return json.loads(self.sortctl("bench", "--json", "--duration-ms=1", *options.split()))

    def test_a_key_in_the_style_of_sort(self):
        self.assertIn("no range or letters", self.refusal(1, "submit", "-k2,2n", data=b"1 2\n"))

    def test_status(self):
        for _ in range(2):
            self.sortctl("submit", data=b"2\n1\n")
        status = self.status()
        self.assertEqual((status["backend"], status["jobs_completed"]), ("cpu", 2))
        self.assertEqual(status["plan_hits"] + status["plan_misses"], 2)
        self.assertLessEqual({"device", "clients", "buffers"}, set(status))
        self.assertRegex(self.sortctl("status"), rb"\njobs +0 running, 0 queued; 2 sorted")
        self.assertIn(b"; %d allocations\n" % status["allocations"], self.sortctl("status"))

        exposition = self.sortctl("status", "--prometheus").decode()
        self.assertIn("_completed_total counter\nsortd_jobs_completed_total 2\n", exposition)
        self.assertIn('sortd_backend_info{value="cpu"} 1\n', exposition)
        family = r"# TYPE (sortd_\w+) (counter|gauge)\n(\1(\{.*\})? \d+\n)+"
        self.assertEqual(re.sub(family, "", exposition), "")

    def test_bench_keys(self):
        for name in (*CODES, "f16", "bf16"):
            for i, dist in enumerate(("uniform", "stamps", "skewed", "sorted", "few")):
                options = f"--type {name} --dist {dist} --value-size {(4, 0, 8)[i % 3]}"
                result = self.bench(f"{options} --count 5001")
                self.assertEqual((result["type"], result["dist"]), (name, dist))

    def test_bench_top_and_segments(self):
        for keys in ("--type f32", "--dist few --value-size 4", "--type i32 --resident"):
            alone = ((1, None), (700, None), (9999, None), (None, 1), (None, 32))
            for top, size in (*alone, (3, 32), (20, 32), (40, 32), (7, 9999)):
                part = f"--top {top} " * bool(top) + f"--segment-size {size}" * bool(size)
                result = self.bench(f"{keys} {part} --count 5001")
                self.assertEqual((result["top"], result["segment_size"]), (top, size))

    def test_bench_figures(self):
        for options in ("--clients 3", "--clients 3 --resident --value-size 4"):
            before = self.status()["jobs_completed"]
            result = self.bench(f"--count 2^17 --algorithm cpu {options}")
            self.assertEqual((result["backend"], result["algorithm"]), ("cpu", "cpu"))
            self.assertTrue(0 < result["median_ms"] <= result["p99_ms"])
            self.assertAlmostEqual(result["keys_per_s"], result["jobs_per_s"] * 2**17, delta=1)
            self.assertTrue(15 <= result["jobs"] <= self.status()["jobs_completed"] - before - 3)
        self.assertIn("hybrid", self.refusal(1, "bench", "--algorithm", "hybrid", "--clients", "2"))

    def test_bench_table(self):
        rows = self.sortctl("bench", "--duration-ms=1", "--type=u32", "--dist=few").splitlines()[2:]
        self.assertEqual(
            [int(row.split()[0]) for row in rows], [2**n for n in (10, 13, 16, 20, 24)]
        )

    def test_stop(self):
        self.assertEqual(self.sortctl("stop"), b"")
        self.refusal(3, "status")
        self.assertEqual(self.daemon.wait(TIMEOUT_S), 0)


if __name__ == "__main__":
    unittest.main()
