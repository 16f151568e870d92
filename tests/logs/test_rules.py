"""The rules of sortctl logs: zones, years, headers, warnings, and what it refuses."""

import bz2
import gzip
import lzma
import os
import random
import unittest
from datetime import UTC, datetime

from support import TIMEOUT_S, DaemonTest

BOM = b"\xef\xbb\xbf"


def lines(*texts):
    return "".join(f"{text}\n" for text in texts).encode()


class Logs(DaemonTest):
    def setUp(self):
        super().setUp()
        self.env["TZ"] = "UTC"

    def explain(self, *words, data=b""):
        report = self.sortctl("logs", "--explain", *words, data=data).decode()
        pairs = (line.partition(":") for line in report.splitlines()[1:])
        return {name.strip(): value.strip() for name, _, value in pairs}

    def span(self, stamps, *words, modified=None):
        path = self.write("log", lines(*(f"{stamp} x" for stamp in stamps)))
        if modified:
            os.utime(path, (0, datetime(*modified, tzinfo=UTC).timestamp()))
        return self.explain(*words, "log")["time span"]

    def warned(self, data, *words):
        process = self.start("logs", *words)
        output, errors = process.communicate(data, TIMEOUT_S)
        self.assertEqual(process.returncode, 0, errors)
        return output, errors.decode()

    def test_explain(self):
        data = lines("# note", "May 14 10:00:02.5 a", " more", "May 14 10:00:01 b", "")
        self.assertEqual(
            self.explain("--year", "2024", "--tz", "Asia/Tokyo", data=data),
            {
                "layout": "syslog, in word 1",
                "zone": "Asia/Tokyo",
                "year": "2024, from --year",
                "records": "2",
                "stampless lines": "2",
                "backward steps": "1",
                "time span": "2024-05-14T01:00:01Z to 2024-05-14T01:00:02.500Z",
            },
        )

    def test_years_from_the_modification_time(self):
        for stamps, modified, first in [
            (["Mar  2 09:00:00"], (2025, 3, 1, 9), 2025),
            (["Mar  2 09:00:01"], (2025, 3, 1, 9), 2024),
            (["Oct 30 09:00:00", "Mar  1 09:00:00", "Jan  2 09:00:00"], (2025, 1, 1), 2023),
            (["Jan  1 00:00:01", "Dec 31 23:59:59"], (2025, 1, 3), 2024),
            (["Feb 28 09:00:00", "Feb 29 09:00:00", "Mar  1 09:00:00"], (2026, 6, 1), 2024),
        ]:
            with self.subTest(stamps):
                self.assertEqual(self.span(stamps, modified=modified)[:4], str(first))

    def test_a_record_takes_the_nearest_year_unless_all_lie_in_one(self):
        for days, first, last in [
            (["Oct 15", "Apr 20"], "2023-04-20", "2023-10-15"),
            (["Oct 15", "Apr 10"], "2023-10-15", "2024-04-10"),
            (["Jan 10", "Dec 20"], "2023-01-10", "2023-12-20"),
            (["Jan 10", "Dec 20", "Dec 19"], "2022-12-19", "2023-01-10"),
        ]:
            span = self.span([f"{day} 09:00:00" for day in days], "--year", "2023")
            self.assertEqual(span, f"{first}T09:00:00Z to {last}T09:00:00Z")

    def test_years_that_are_a_guess_are_reported(self):
        data = lines(*["Jan 10 09:00:00 a", "Jul  1 09:00:00 b"] * 5)
        self.assertRegex(self.warned(data)[1], "stdin: .*guess.*--year")

    def test_clock_changes(self):
        for stamps, span in [
            (["2024-03-31 02:30:00"], "2024-03-31T01:30:00Z to 2024-03-31T01:30:00Z"),
            (
                ["2024-10-27 02:30", "2024-10-27 02:20"],
                "2024-10-27T00:20:00Z to 2024-10-27T00:30:00Z",
            ),
            (
                ["2024-10-27 02:30", "2024-10-27 02:19"],
                "2024-10-27T00:30:00Z to 2024-10-27T01:19:00Z",
            ),
            (["2060-07-01 12:00:00 CET"], "2060-07-01T11:00:00Z to 2060-07-01T11:00:00Z"),
        ]:
            self.assertEqual(self.span(stamps, "--tz", "Europe/Berlin"), span)

    def test_rules_for_future_years(self):
        for zone, stamp, instant in [
            ("Europe/Dublin", "2040-12-01 12:00:00", "2040-12-01T12:00:00Z"),
            ("Europe/Dublin", "2040-07-01 12:00:00 IST", "2040-07-01T11:00:00Z"),
            ("Australia/Lord_Howe", "2050-01-01 12:00:00", "2050-01-01T01:00:00Z"),
            ("-03:30", "2050-01-01 12:00:00", "2050-01-01T15:30:00Z"),
        ]:
            self.assertEqual(self.span([stamp], "--tz", zone), f"{instant} to {instant}")

    def test_the_local_zone_is_the_default(self):
        self.env["TZ"] = "America/New_York"
        self.write("a", lines("2024-05-14 06:00:01 a", "2024-05-14 06:00:03 a"))
        self.write("b", lines("2024-05-14 10:00:02 b"))
        words = ("--tz", "UTC", "b", "--tz", "auto", "a", "--until", "2024-05-14T06:00:03")
        self.assertEqual(
            self.sortctl("logs", *words), lines("2024-05-14 06:00:01 a", "2024-05-14 10:00:02 b")
        )

    def test_far_instants_clamp(self):
        late = ["9999-01-01T00:00:00Z", "3000-01-01 00:00:00"]
        early = ["1500-01-01T00:00:00Z", "0001-01-01 00:00:00"]
        data = lines(*late, "2024-01-01T00:00:00Z", *early)
        self.assertEqual(
            self.sortctl("logs", data=data), lines(*early, "2024-01-01T00:00:00Z", *late)
        )

    def test_the_size_of_an_epoch_gives_its_unit(self):
        ordered = [10**11, 10**14, 10**17, 2 * 10**9, 10**11 - 1, 10**14 - 1, 10**17 - 1, 10**30]
        data = lines(*ordered[3:], *ordered[:3])
        self.assertEqual(self.sortctl("logs", data=data), lines(*ordered))

    def test_an_impossible_date_is_no_stamp(self):
        for first, wrong, second in [
            ("2023-03-02 10:00:00 a", "2023-02-30 10:00:00 b", "2023-03-01 10:00:00 c"),
            ("Mar  2 10:00:00 a", "Feb 29 10:00:00 b", "Mar  1 10:00:00 c"),
        ]:
            output, errors = self.warned(lines(first, wrong, second), "--year", "2023")
            self.assertEqual(output, lines(second, first, wrong))
            self.assertIn(f"stdin:2: '{wrong[:-2]}' is an impossible", errors)

    def test_a_change_of_layout_is_reported(self):
        data = lines(*["2024-05-14T10:00:00Z a"] * 3, "Jan 14 10:00:01 b", "Jan 14 10:00:02 c")
        output, errors = self.warned(data)
        self.assertEqual(output, data)
        self.assertRegex(errors, "stdin:4: .*change layout")

    def test_prefixes_that_come_and_go(self):
        for prefixes in [
            ("", "*", "."),
            ("<189>12: *", "<189>13: ", "<189>14: ."),
            ("\033(B\033[m", "\033[38:5:1m", "\033[?25l"),
            ("INFO ", "ERROR ", "Information "),
            ("db (replica) 2 | ", "web-1 | ", "api | "),
            ("api | ", "10.0.0.1:80 | ", "web-1 | "),
            ("db#2 | \033[1m", "web-1 | ", "api | "),
        ]:
            with self.subTest(prefixes):
                records = [f"{prefix}May 14 10:00:0{i}: x" for i, prefix in enumerate(prefixes)]
                output = self.sortctl("logs", data=lines(*reversed(records)))
                self.assertEqual(output, lines(*records))

    def test_a_stamp_out_of_place_is_reported(self):
        for usual, odd, cause in [
            ("web 2024-05-14 10:00:0{} x", "my db 2024-05-14 10:00:0{} x", "prefix"),
            ("2024-05-14 10:00:0{} x", "db: 2024-05-14 10:00:0{} x", "prefix"),
            ("database 2024-05-14 10:00:0{} x", "  db 2024-05-14 10:00:0{} x", "prefix"),
            ('{{"ts":171568080{}}}', '{{"logged":"2024-05-14T10:00:0{}Z"}}', "key"),
            ("ts=2024-05-14T10:00:0{}Z", "a=1 created_at=171568080{}", "key"),
        ]:
            with self.subTest(odd):
                first, second, third = odd.format(1), usual.format(2), usual.format(3)
                data = lines(third, first, second)
                output, errors = self.warned(data)
                self.assertEqual(output, lines(second, third, first))
                self.assertRegex(errors, f"^sortctl: stdin:2: .*another {cause}.*--field any\n$")
                output = self.sortctl("logs", "--field", "any", data=data)
                self.assertEqual(output, lines(first, second, third))

    def test_dates_in_messages_stay_quiet_after_any_prefix(self):
        trace = [
            "my db | retrying until 2024-05-14 10:00:00 or later",
            "my db | | 7 | 2024-05-14 10:00:00 |",
            "Deadline: 2024-05-14 10:00:00",
        ]
        late, early = "web | 2024-05-14 10:00:02 x", "my db | 2024-05-14 10:00:01 x"
        output = self.sortctl("logs", data=lines(late, *trace, early, late))
        self.assertEqual(output, lines(early, late, *trace, late))

    def test_time_keys_and_spellings_may_differ(self):
        records = [
            '{"instant":{"epochSecond":1715680800,"nanoOfSecond":9}}',
            '{"instant":{"epochSecond":1715680800,"nanoOfSecond":10}}',
            '{"time":12,"ts":1715680801.5}\n{"date":"2020-01-01","t":3}',
            '{"time":"2024-05-14T10:00:02Z"}',
            '{"time":"2024-05-14T10:00:03Z"}',
            '{"time":"2024-05-14T10:00:04Z"}',
        ]
        self.assertEqual(self.sortctl("logs", data=lines(*reversed(records))), lines(*records))

    def test_a_slow_log_keeps_its_entries_whole(self):
        banner = "mysqld, Version: 8.0.36. started with:\nTime    Id Command    Argument"
        entry = "# Time: 2024-05-14T10:00:0{}Z\n# User@Host: a\nSET timestamp=1;\nselect 1;".format
        data = lines(banner, entry(2), entry(1))
        self.assertEqual(self.sortctl("logs", data=data), lines(entry(1), banner, entry(2)))
        data = lines("# Time: 2024-05-14T10:00:09Z", "2024-05-14T10:00:01Z a")
        self.assertEqual(self.explain(data=data)["records"], "2")

    def test_spellings_of_one_instant(self):
        for stamp in [
            "[2024-05-14] [13:00:00]",
            "\033[2m2024-05-14\033[0m \033[2m13:00:00\033[0m",
            "5/14/2024 1:00:00 p.m.",
            "14/5/2024 1:00:00 p. m.",
            "5/14/2024 1:00:00\u00a0PM",
            "2024-05-14 10:00:00 -03 LOG:",
            "2024-05-14 13:00:00 -12 degrees",
            "2024-05-14 15:00:00 (UTC+02:00)",
            "2024-05-14 13:00:00 (CAT)",
            "May 14 13:00:00 2001:db8::1 sshd:",
            "Tue May 14 13:00:00 2024:12:",
        ]:
            with self.subTest(stamp):
                span = self.span([stamp], modified=(2024, 6, 1))
                self.assertEqual(span, "2024-05-14T13:00:00Z to 2024-05-14T13:00:00Z")

    def test_a_header_may_have_numbers_for_names(self):
        rows = ["a,2024-05-14T10:00:00Z,1", "b,2024-05-14T10:00:01Z,2"]
        for header in ("1st,time,n", "name,time,10:00"):
            output = self.sortctl("logs", data=lines(header, *reversed(rows)))
            self.assertEqual(output, lines(header, *rows))

    def test_a_zone_name_that_is_not_applied_is_reported(self):
        data = lines("start", "[14-May-2024 12:00:00 America/New_York] PHP Warning: x")
        self.assertRegex(self.warned(data)[1], "stdin:2: .*'America/New_York'.*--tz")
        self.assertEqual(self.sortctl("logs", "--tz", "America/New_York", data=data), data)

    def test_likely_mistakes_are_reported(self):
        data = lines("Date,Host", "45436.5,web", "45426.25,db")
        self.assertRegex(self.warned(data)[1], "stdin:2: '45436.5' .*spreadsheet")
        window = ("--since", "2024-06-01", "--until", "2024-05-01")
        self.assertIn("--since is later", self.warned(lines("2024-05-14 10:00:00"), *window)[1])

    def test_headers_and_marks(self):
        self.write("a", BOM + lines("at,n\r", "2024-05-14T10:00:02Z,a\r"))
        self.write("b", BOM + lines("at,n", "2024-05-14T10:00:01Z,b"))
        self.write("c", BOM + lines("2024-05-14T10:00:00Z c"))
        self.assertEqual(self.sortctl("logs", "c"), lines("2024-05-14T10:00:00Z c"))
        self.assertEqual(
            self.sortctl("logs", "--label", "a", "b"),
            BOM + lines("a: at,n\r", "b: 2024-05-14T10:00:01Z,b", "a: 2024-05-14T10:00:02Z,a\r"),
        )

    def test_refusals(self):
        deep = "[" * 2000 + "]" * 2000
        for data, words, message in [
            (
                lines("25/03/2024 09:00 a", "03/25/2024 09:00 b"),
                (),
                "stdin:1: .* line 2: .*--format",
            ),
            (lines("x", "2024-05-14 10:00:00 JST a"), (), "stdin:2: .*JST.*--tz"),
            (lines("2024-05-14 10:00:00 EST"), ("--tz", "America/Chicago"), "EST.*--tz"),
            (lines("plain", "order 1715680800 sent", "words"), (), "stdin:1: no line has"),
            (lines("2024-05-14 INFO 10:00:00 a"), (), r"DATE\+CLOCK"),
            (lines("day,x,in,out", "2024-05-14,a,10:00,11:00"), (), r"DATE\+CLOCK"),
            (lines("day,at", "2024-05-14,10:00"), ("--field", "day+no"), r"field 'day\+no'"),
            (lines("backup-2024-05-14T10:00:00.tar"), (), "no line has"),
            (lines("2024-02-30 10:00:00 a"), (), "no line has"),
            (lines("x " * 600 + "2024-05-14 10:00:00"), (), "limit of 1024 bytes"),
            (b"x\n" * 100000 + lines("2024-05-14 10:00:00"), (), "limit of 100000 lines"),
            (lines("2024-05-14 10:00:00"), ("--format", "%d.%m.%Y"), "--format '%d.%m.%Y'"),
            (lines("[", '{"time": "2024-05-14T10:00:00Z"}', "]"), (), r"jq -c '\.\[\]'"),
            (lines('{"a":{"b":[', '{"ts":1715680800}', "]}}"), (), r"jq -c '\.a\.b\[\]'"),
            (lines('{"a":{"b":{"ts":1715680800}}}'), (), "--field 'a.b.ts'"),
            (lines('{"time":"10:00:00"}'), (), "--date"),
            (b"\x7fELF\2\1\1\0\0\3\0>\0\4\0\5 2024-05-14 10:00:00 x\n", (), "binary"),
            (lines('{"ts":1715680800}', f'{{"a":{deep},"ts":1}}'), (), "stdin:2: .*1000 levels"),
            ("2024-05-14 10:00:00\n".encode("utf-16"), (), "UTF-16"),
        ]:
            with self.subTest(message):
                self.assertRegex(self.refusal(1, "logs", *words, data=data), message)
        for words in [
            ("--format", "%Q"),
            ("--tz", "UTC+2"),
            ("--since", "soon"),
            ("--year", "24"),
            ("--memory", "1X"),
            ("--since", "1h"),
            ("--window", "-1s"),
            ("--window", "5"),
            ("--window", "1s", "-r"),
            ("--shift", "1e3s"),
            ("--shift", "999999d"),
            ("--date", "2023-02-29"),
        ]:
            self.assertIn(words[0], self.refusal(2, "logs", *words))

    def test_compressed_files(self):
        rng = random.Random(1)
        records = [f"{1715680800 + i} {rng.getrandbits(128)}" for i in range(9000)]
        for pack in (gzip.compress, bz2.compress, lzma.compress):
            with self.subTest(pack.__module__):
                packed = pack(lines(*records[4000:])) + pack(lines(*records[:4000]))
                flipped = bytearray(packed)
                flipped[-6] ^= 1
                self.assert_same(self.sortctl("logs", data=packed), lines(*records))
                self.assertEqual(self.sortctl("logs", data=pack(b"")), b"")
                for damaged in (packed[:7], packed[:40], packed[:50000], packed[:-1], flipped):
                    self.write("bad", damaged)
                    self.assertIn("bad: the", self.refusal(1, "logs", "bad"))

    def test_thousands_of_files(self):
        records = [f"2024-05-14T10:00:00.{i:04}Z" for i in range(2000)]
        for record in records:
            self.write(record, record.encode())
        for memory in ("1G", "8K"):
            output = self.sortctl("logs", "--memory", memory, *reversed(records))
            self.assert_same(output, lines(*records))


if __name__ == "__main__":
    unittest.main()
