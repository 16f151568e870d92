"""Inputs that invite a silently wrong order. --stamp shows the instant that each line was given."""

import gzip
import random
import resource
import unittest

from support import TIMEOUT_S, DaemonTest

DAY = "2024-05-14"


class Misreads(DaemonTest):
    def setUp(self):
        super().setUp()
        self.env["TZ"] = "UTC"

    def check(self, rows, *words, warning="^$"):
        """Each row is the time of day that a line must get, or its whole instant, and the line."""
        data = "".join(f"{line}\n" for _, line in rows).encode()
        process = self.start("logs", "--stamp", *words)
        output, errors = process.communicate(data, TIMEOUT_S)
        self.assertRegex(errors.decode(), warning)
        wanted = []
        for time, text in rows:
            whole, _, fraction = (time if "T" in time else f"{DAY}T{time}").partition(".")
            wanted += [(f"{whole}.{fraction:0<9}Z", line) for line in text.split("\n")]
        wanted.sort(key=lambda row: row[0])
        self.assert_same(output, "".join(f"{time} {line}\n" for time, line in wanted).encode())

    def test_what_follows_the_clock(self):
        for stamp, time in [
            ("15:00:00   +0200", "13:00:00"),
            ("15:00:00\t+02:00", "13:00:00"),
            ("08:00:00\u221205:00", "13:00:00"),
            ("PM 01:00:00", "13:00:00"),
            ("18:30:00 +5:30", "13:00:00"),
            ("15:00:00 UTC +02:00", "13:00:00"),
            ("01:00:00 UTC PM", "13:00:00"),
            ("12:00:00 -0100 AM", "01:00:00"),
            ("01:00:00 UTC PM: resume", "01:00:00"),
            ("01:00:00+00:00 PM", "01:00:00"),
            ("08:00:00 GMT  -0500", "13:00:00"),
            ("15:00:00 CEST +0200", "13:00:00"),
            ("08:00:00 --0500", "13:00:00"),
            ("01:00:00   PM", "13:00:00"),
            ("07:00:00PM+0600", "13:00:00"),
            ("07:00:00 AM-06:00", "13:00:00"),
            ("03:00:00.5  pm  +02:00", "13:00:00.5"),
            ("下午1:00:00", "13:00:00"),
            ("13:00:00:123456", "13:00:00.123456"),
            ("15:00:00:123456789+02:00", "13:00:00.123456789"),
            ("13:00:00:1234", "13:00:00.1234"),
            ("01:00:00:01234 PM", "13:00:00.01234"),
            ("13:00:00:123Z", "13:00:00.123"),
            ("13:00:00.427.722", "13:00:00.427722"),
            ("15:00:00,427.722.005 +0200", "13:00:00.427722005"),
            ("01:00:00 pm-01.example", "01:00:00"),
            ("13:00:00:4711:", "13:00:00"),
            ("13:00:00:4711af", "13:00:00"),
        ]:
            with self.subTest(stamp):
                self.check([("12:00:00", f"{DAY} 12:00:00 a"), (time, f"{DAY} {stamp} b")])

    def test_an_offset_in_minutes(self):
        stamps = [("15", "+120"), ("08", "-300"), ("14", "+060"), ("13", "+000")]
        for line in (DAY + "-{}.00.00.123456{} I12E345 LEVEL: Info", "20240514{}0000.123456{} x"):
            self.check([("13:00:00.123456", line.format(*stamp)) for stamp in stamps])

    def test_what_follows_a_pattern(self):
        for pattern, stamp, time in [
            ("%F %I:%M", "01:00 PM", "13:00:00"),
            ("%F %H:%M", "15:00:30.5 +0200", "13:00:30.5"),
            ("%F %T.%f", "03:00:00.427.722  PM  GMT +02:00", "13:00:00.427722"),
            ("%F %T:%L", "12:00:00:5 AM", "00:00:00.005"),
            ("%F %p %I.%M", "오후 1.00", "13:00:00"),
        ]:
            with self.subTest(pattern):
                self.check([(time, f"{DAY} {stamp} x")], "--format", pattern)

    def test_numbers_and_durations(self):
        for line in [
            f"1700000042 {DAY} 10:00:00 placed",
            f"1700000042 web INFO {DAY} 10:00:00 placed",
            f"20200101000000 [{DAY} 10:00:00] placed",
            f"00:00:05 {DAY} 10:00:00 done",
            "1715680800 expires 2027-01-01 00:00:00 soon",
            "1715680800.000 2027-01-01 00:00:00 x",
            '{"response_time":1500000000,"uptime_ms":1600000000,"created":1715680800}',
            f'{{"time":1500000000,"ts":"{DAY}T10:00:00Z"}}',
            "duration=1500000000 started_at=1715680800",
            '{"received_at":"2020-01-01T00:00:00Z","created":1715680800}',
            '{"timeUnixNano":"0","observedTimeUnixNano":"1715680800000000000"}',
            '{"__REALTIME_TIMESTAMP":"1715680809000000","_SOURCE_REALTIME_TIMESTAMP":"1715680800000000"}',
            '{"time":20240514100000000}',
            '{"time_ns":1500000000,"gcMs":1600000000,"created_at":1715680800}',
            f'{{"expires":"2027-01-01T00:00:00Z","created":"{DAY}T10:00:00Z"}}',
        ]:
            with self.subTest(line):
                self.check([("10:00:00", line)] * 2)

    def test_a_duration_or_an_id_gives_way_to_an_epoch(self):
        for line in [
            '{"time":"0.004","msec":"1715680800.000"}',
            '{"op":"get","time":0.12,"at":1715680800}',
            '{"order":1700000042,"loggedAt":1715680800000}',
            "id=1700000042 time=12 finishedAt=1715680800",
        ]:
            with self.subTest(line):
                self.check([("10:00:00", line)] * 2)

    def test_a_duration_or_an_id_that_is_taken_is_reported(self):
        for line in ('{"op":"get","time":12}', "op=get time=12"):
            self.check([("1970-01-01T00:00:12", line)] * 2, warning="stdin:1: .*unlikely year")
            self.check([("1970-01-01T00:00:12", line)] * 2, "--field", "time")
        self.check([("10:00:00", '{"order":1715680800}')] * 2, warning="stdin: .*--field")
        process = self.start("logs")
        _, errors = process.communicate(b"order,item\n1715680800,a\n1715680801,b\n", TIMEOUT_S)
        self.assertRegex(errors.decode(), "stdin: .*--field")

    def test_a_number_far_before_the_stamp(self):
        line = "17000000{} shop eu web1 checkout " + DAY + " {} placed"
        self.check([(t, line.format(n, t)) for n, t in [(42, "10:00:03"), (43, "10:00:01")]])
        rows = [(f"10:00:0{i}", f"171568080{i} shop eu web1 ok") for i in (3, 1, 2)]
        self.check([*rows, ("10:00:00", "1715680800 shop eu web1 key 2027-01-01 00:00:00 made")])

    def test_the_time_of_the_event(self):
        late, own = f'"{DAY}T11:00:00Z"', f'"{DAY}T10:00:00Z"'
        self.check([("10:00:00", f'{{"timegenerated":{late},"timereported":{own}}}')] * 2)
        self.check([("10:00:00", '{"_indextime":1715690000,"created":1715680800}')] * 2)
        self.check([("10:00:00.5", '{"time":1715680800,"timeNano":1715680800500000000}')] * 2)
        both = ("10:00:00", f'{{"observedTime":{late},"time":{own}}}')
        self.check([both, ("11:00:00", f'{{"observedTime":{late}}}'), both])

    def test_digits_alone_with_a_fraction_of_any_length(self):
        for length in range(1, 10):
            digits = "123456789"[:length]
            for line in ("20240514%s0000%s x", '{"ts":20240514%s0000%s}'):
                with self.subTest(line, length=length):
                    rows = [(f"{h}:00:00.{digits}", line % (h, digits)) for h in ("10", "09")]
                    self.check(rows, warning="--format %s" if length in (2, 5) else "^$")

    def test_a_format_settles_between_a_date_and_an_epoch(self):
        line = "2024051410000012 x"
        self.check([("10:00:00.12", line)] * 2, "--format", "%Y%m%d%H%M%S%f")
        self.check([("2034-02-20T12:30:10.000012", line)] * 2, "--format", "%s")

    def test_an_epoch_that_starts_like_a_year(self):
        self.check([("2034-03-03T12:00:00", "2025000000000000 x")] * 2)

    def test_dates_that_are_data(self):
        for row, warning in [
            ("('2023-06-05 08:00:00', 'home'),", "^$"),
            ("    2023-06-05 08:00:00 | home", "^$"),
            ("2023-06-05 08:00:00\thome", "stdin:2: .*--field any"),
            ("05/Jun/2023:08:00:00 home", "stdin:2: .*--field any"),
            ('{"time":"2023-06-05T08:00:00Z"}', "stdin:2: .*--field any"),
        ]:
            with self.subTest(row):
                first = "\n".join([f"{DAY} 10:00:03,120 failed:", *[row] * 300])
                rows = [("10:00:03.12", first), ("10:00:01", f"{DAY} 10:00:01,000 x")]
                self.check(rows, warning=warning)

    def test_a_measure_is_no_stamp(self):
        for line in (b"took 1500000000 ns\n", b"1500000000 bytes free\n", b'{"took":1500000000}\n'):
            self.assertIn("no line has", self.refusal(1, "logs", data=line * 9))

    def test_guesses_are_reported(self):
        for line in [
            f"the shop certificate {DAY} 10:00:00 is fine",
            f'{{"time":"03:00:01","renewed":"{DAY}T10:00:00Z"}}',
        ]:
            self.check([("10:00:00", line)] * 2, warning="stdin: .*--field")
        cut = f'{{"time":"{DAY}T10:00:00Z","msg":"cu{{"time":"{DAY}T10:00:05Z"}}'
        self.check([("10:00:00", cut)], warning="stdin:1: .*several JSON objects")
        self.check(
            [("10:00:00", f"the key expires {DAY} 10:00:00")] * 2, warning="stdin: .*--field"
        )
        self.check([("10:00:00", f"{DAY} 10:00:00 a" + "\nb" * 9)], warning="stdin: .*one record")
        session = f"{DAY} 10:00:00 opened" + "\n10:00:01 a" * 3
        self.check([("10:00:00", session)] * 2, warning="stdin: .*--date")

    def test_a_zone_that_is_not_applied_is_reported(self):
        for line in [
            f"{DAY} 10:00:00 SGT x",
            "Tue May 14 10:00:00 MESZ 2024 x",
            f"{DAY} 10:00:00 (+08:00) x",
            f"[{DAY} 10:00:00] [-0500] x",
            f"{DAY} 10:00:00 +10 2048 bytes",
            f"{DAY} 10:00:00.000-480 x",
            f'date={DAY} time=10:00:00 tz="+0800"',
            f'{{"time":"{DAY} 10:00:00","timezone":"+08:00"}}',
        ]:
            with self.subTest(line):
                self.check([("10:00:00", line)] * 2, warning="stdin:1: .*--tz")
                self.check([("02:00:00", line)] * 2, "--tz", "Asia/Singapore")
        self.check([("00:00:00", "Tue May 14 10:00:00 +10 2024 x")] * 2)
        self.check([("10:00:00", f"{DAY} 10:00:00 (+12) met a pet")] * 2)

    def test_a_zone_or_pm_in_another_column_is_reported(self):
        for name, cell, warning in [
            ("offset", "+02:00", "stdin:2: .*--tz"),
            ("Time Zone", "Europe/Berlin", "stdin:2: .*--tz"),
            ("half", "PM", "stdin:2: .*AM or PM.*--format"),
            ("offset", "1200", "^$"),
        ]:
            data = f"date,time,{name}\r\n" + f"{DAY},10:00:00,{cell}\r\n" * 2
            _, errors = self.start("logs").communicate(data.encode(), TIMEOUT_S)
            self.assertRegex(errors.decode(), warning)
        self.check([("10:00:00", f"[{DAY} 10:00:00] PM: suspend entry")] * 2)
        line = f"[{DAY} 10:00:00] PM x"
        self.check([("10:00:00", line)] * 2, warning="stdin:1: .*AM or PM.*--format")
        self.check([("22:00:00", line)] * 2, "--format", "%F %T] %p")

    def test_an_epoch_with_a_decimal_comma_is_reported(self):
        line = "1715680803,500 served"
        self.check([("10:00:03", line)] * 2, warning="stdin:1: .*comma.*--format %s,%f")
        self.check([("10:00:03.5", line)] * 2, "--format", "%s,%f")

    def test_a_stamp_that_may_be_none_is_reported(self):
        self.check([("1973-11-29T21:33:09", "123456789 shipped")] * 2, warning="unlikely year")
        clamped = "2262-04-11T23:47:16.854775807"
        self.check([(clamped, '{"ts":13360154400000003}')] * 2, warning="unlikely year")
        for clock in ("100001", "10h00"):
            self.check([("00:00:00", f"{DAY} {clock} x")] * 2, warning="date alone.*--format")

    def test_mixed_layouts_in_any_sequence_and_budget(self):
        forms = [
            DAY + " {} INFO x\n\tat a.B",
            "[" + DAY + "T{}Z] x",
            "May 14 {} host cron: x",
            'a - - [14/May/2024:{} +0000] "GET /" 200',
            '{{"time":"' + DAY + 'T{}Z"}}',
            "level=info ts=" + DAY + "T{}Z",
            "I0514 {}.000000 1 a.go:1] x",
            "5/14/2024 {} x",
            "# " + DAY + " {}\nselect 1;",
        ]
        rng = random.Random(1)
        times = [f"10:{rng.randrange(60):02}:{rng.randrange(60):02}" for _ in range(9000)]
        for first in forms:
            chosen = [first] * 3 + rng.choices([first] * 4 + forms, k=len(times) - 3)
            rows = [(time, form.format(time)) for time, form in zip(times, chosen, strict=True)]
            with self.subTest(first):
                self.check(rows, "--memory", rng.choice(["64K", "1G"]))

    def test_interleaved_containers(self):
        for api, db in [
            ("api-1  | ", "db-1   | "),
            ("\033[36mapi  |\033[0m ", "\033[33mdb |\033[0m "),
            ("[pod/api/app] ", "[pod/db/main] "),
            ("api.1.x7k@node1    | ", "db.1.p2q@node2    | "),
            ("0|app  | ", "1|app  | "),
            ("4f2a9c1b7d3e_api_1 | ", "123456789abc_db_1 | "),
        ]:
            lines = [
                f"{api}{DAY} 10:00:01,000 failed",
                f"{db}1:M 14 May 2024 10:00:01.000 * saved",
                f"{api}Traceback:",
                f"{db}1:M 01 Jan 2024 00:00:00.000 * months before",
                f"{api}  KeyError",
                f"{db}  details",
                f"{api}{DAY} 10:00:02,000 again",
            ]
            data = "".join(f"{line}\n" for line in lines).encode()
            for words, order in [((), (3, 5, 0, 2, 4, 1, 6)), (("-r",), (6, 0, 2, 4, 1, 3, 5))]:
                output = self.sortctl("logs", *words, data=data).decode()
                self.assertEqual(output.splitlines(), [lines[i] for i in order])

    def test_interleaved_tags(self):
        for api, db in [
            ("[api] ", "[db] "),
            ("node1: ", "node2: "),
            ("api.log:\t", "db.log:\t"),
            ("shop-7d9 app ", "shop-7d9 proxy "),
            (
                "\033[32mapi-7d9\033[0m \033[33mapp\033[0m ",
                "\033[36mdb-0\033[0m \033[33mpg\033[0m ",
            ),
        ]:
            forms = [DAY + " 10:00:0{} x", '{{"ts":171568080{}}}', "a=b ts=171568080{}"]
            for form in forms + ["(7) " + forms[0]] * (api == "node1: "):
                rows = [
                    ("10:00:03", api + form.format(3)),
                    ("10:00:01", db + form.format(1)),
                    ("10:00:03", f"{api}Traceback:\nCaused by: no tag"),
                    ("10:00:01", f"{db}  details"),
                    ("10:00:02", api + form.format(2)),
                ]
                for words in ((), ("--window", "1h")):
                    with self.subTest(api, form=form, words=words):
                        self.check(rows, *words)

    def test_pretty_objects_across_chunks_and_batches(self):
        rng = random.Random(2)
        rows = []
        for _ in range(9000):
            time = f"10:{rng.randrange(60):02}:00"
            pad = rng.choice(["", "  "])
            inner = f'{pad}"in": {{\n{pad}"ts": 1600000000, "s": "}}"\n{pad}}},'
            rows.append((time, f'{{\n{inner}\n{pad}"ts": "{DAY}T{time}Z"\n}}'))
        for memory in ("64K", "1G"):
            self.check(rows, "--memory", memory)

    def test_pretty_objects_that_do_not_open_the_file(self):
        form = '{{\n  "a": [\n    {{\n      "ts": 1600000000\n    }}\n  ],\n  "time": "{}T{}Z"\n}},'
        times = [f"10:{i * 7 % 60:02}:00" for i in range(3000)]
        for banner, indent in [("Starting up\n * port 80\n", ""), ("", "  "), ("Results:\n", "\t")]:
            rows = [(t, indent + form.format(DAY, t).replace("\n", "\n" + indent)) for t in times]
            rows[0] = (times[0], banner + rows[0][1])
            for memory in ("64K", "1G"):
                with self.subTest(banner, memory=memory):
                    self.check(rows, "--memory", memory)

    def test_arrays_of_rows_or_lines(self):
        late, early = f'"{DAY}T10:00:03Z"', f'"{DAY}T10:00:01Z"'
        for text in [
            f'[[{late},"a"],[{early},"b"]]\n',
            f"[\n  {late},\n  {early}\n]\n",
            f'[\r\n[{late}, "a"],\r\n[{early}, "b"]\r\n]\r\n',
        ]:
            self.assertIn("jq", self.refusal(1, "logs", data=text.encode()))
        self.check([("10:00:03", f'[{late},"a"]'), ("10:00:01", f'[{early},"b"]')])

    def test_a_json_line_that_was_cut_takes_no_other_with_it(self):
        line = f'{{"time":"{DAY}T%sZ",'
        self.check([("10:00:02", line % "10:00:02"), ("10:00:01", line % "10:00:01" + '"a":1}')])

    def test_nested_fields(self):
        line = f'{{"a":{{"b.c":{{"day":"{DAY}","at":"10:00:00"}},"ts":1715680801}}}}'
        self.check([("10:00:01", line)], "--field", "a.ts")
        self.check([("10:00:00", line)], "--field", "a.b.c.day+a.b.c.at")

    def test_days_of_a_clock_only_file(self):
        times = [
            "14T23:59:58",
            "15T00:00:01",
            "14T23:59:59",
            "15T11:00:00",
            "15T22:00:00",
            "16T01:00:00",
        ]
        self.check([(f"2024-05-{time}", f"INFO {time[3:]} x") for time in times], "--date", DAY)

    def test_a_newest_first_fold_in_batches(self):
        seconds = range(2 * 3600 - 1, -1, -1)
        rows = [
            (
                f"2024-10-27T0{s // 3600}:{s // 60 % 60:02}:{s % 60:02}",
                f"2024-10-27 02:{s // 60 % 60:02}:{s % 60:02} {s:060}",
            )
            for s in seconds
        ]
        for memory in ("64K", "1G"):
            self.check(rows, "--tz", "Europe/Berlin", "--memory", memory)
        self.check(rows[-9:], "--tz", "Europe/Berlin")

    def test_headers_without_records(self):
        self.write("rows", f"id,created\n1,{DAY} 10:00:00\n".encode())
        self.write("names", b"\nid,created\r\n\n")
        self.write("comments", b"\n#Version: 1\n\n#Fields: date time\n")
        self.assertEqual(
            self.sortctl("logs", "names", "rows", "comments").decode(),
            f"\n#Version: 1\n\n#Fields: date time\nid,created\n1,{DAY} 10:00:00\n",
        )

    def test_an_observed_column_yields_only_to_the_events(self):
        for name, column in [("event_at", 2), ("shipped", 1)]:
            data = f"received,{name}\n{DAY} 10:00:09,{DAY} 10:00:00\n".encode()
            self.assertIn(b"column %d" % column, self.sortctl("logs", "--explain", data=data))

    def test_a_stamp_in_a_far_column(self):
        header, row = "a," * 3000 + "time\n", "1," * 3000 + DAY + " 10:00:0{}\n"
        output = self.sortctl("logs", data=(header + row.format(2) + row.format(1)).encode())
        self.assertEqual(output.decode(), header + row.format(1) + row.format(2))

    def test_explain_escapes_what_it_quotes(self):
        self.write("a\033[2J", f'{{"k\033[2J":"{DAY}T10:00:00Z"}}\n'.encode())
        self.assertNotIn(b"\033", self.sortctl("logs", "--explain", "a\033[2J"))

    def test_cost_follows_size(self):
        """Each took minutes. The limit is on CPU time, so load does not matter."""

        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        first = f" {DAY}T10:00:00 a\n".encode()
        for data, pattern in [
            (first + b" " * 10**6 + b"\n", " %FT%T"),
            (first + b"a" * 10**6 + b"\n" + first[:-3] + b"Z " + first, "%z %FT%T"),
            (first[1:] + b"\n" * 10**8 + first[1:], "auto"),
        ]:
            self.write("log", data)
            words = ("logs", "--explain", "--format", pattern, "log")
            self.assertIn(b"time span", self.sortctl(*words, preexec_fn=limit))

    def test_a_huge_record_is_refused_before_it_is_all_unpacked(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (600 << 20, 600 << 20))

        data = (
            gzip.compress(b"May 14 10:00:00 a\n")
            + gzip.compress((b" " * 999 + b"\n") * 10**4) * 250
        )
        words = ("logs", "--memory", "1M")
        with self.write("gz", data).open() as packed:
            message = self.refusal(1, *words, data=None, stdin=packed, preexec_fn=limit)
        self.assertIn("limit of 256 MiB", message)


if __name__ == "__main__":
    unittest.main()
