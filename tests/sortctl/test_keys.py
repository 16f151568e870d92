"""submit with several keys, text keys and tabs, against a model, in memory and beyond it."""

import gzip
import itertools
import random
import unittest
from array import array
from decimal import Decimal

from support import TIMEOUT_S, DaemonTest

SPILL = ("--memory", "64K")
WORDS = [b"", b"a", b"a\0", b"a\0b", b"a\1", b"a ", b" a", b" ", b"ab", b"B", b"\xff", b"\xff\xff"]
WORDS += [b'"', b'a"b', b'a""b', b"a,b", b"a\nb", b"a\r\nb", b"1", b"10", b"9"]

# What each column holds. Those that are not text are numbers.
COLUMNS = {
    "word": lambda rng: rng.choice(WORDS),
    "url": lambda rng: b"https://example.org/a/long/path/%d" % rng.randrange(30),
    "small": lambda rng: rng.choice([b"", b"nan", b"-0", b"0", b"inf", b"-3", b"2.5", b"2.50"]),
    "wide": lambda rng: b"%d" % (rng.randrange(-5, 5) * 10**17),
    "long": lambda rng: rng.choice(
        [b"", b"NaN", b"-inf", b"1e-99", b"-1.%040d" % rng.randrange(9)]
    ),
}
TEXTS = ("word", "url")


def spell(rng, cell):
    if cell.startswith(b'"') or b"," in cell or b"\n" in cell or rng.random() < 0.2:
        return b'"' + cell.replace(b'"', b'""') + b'"'
    return cell


def stable_order(order, cells, is_text, descending):
    """Values, then NaNs, then empty cells."""
    values = {i: cells[i] if is_text else Decimal(cells[i].decode()) for i in order if cells[i]}
    nans = [i for i in values if not is_text and values[i].is_nan()]
    numbers = [i for i in values if is_text or not values[i].is_nan()]
    empties = [i for i in order if not cells[i]]
    return sorted(numbers, key=values.get, reverse=descending) + nans + empties


class Table(DaemonTest):
    def make_table(self, count, line_end=b"\n"):
        rng = self.rng = random.Random(self.id())
        self.cells = {name: [make(rng) for _ in range(count)] for name, make in COLUMNS.items()}
        names = rng.sample(list(COLUMNS), len(COLUMNS))
        self.header = ",".join(names).encode() + line_end
        self.rows = [
            b",".join(spell(rng, self.cells[name][i]) for name in names) + line_end
            for i in range(count)
        ]
        self.write(
            "in", self.header + b"".join(row + b"\n" * (len(row) % 7 == 0) for row in self.rows)
        )

    def model(self, keys, positions):
        for name, descending in reversed(keys):
            positions = stable_order(positions, self.cells[name], name in TEXTS, descending)
        return positions

    def run_keys(self, keys, *options):
        by = [f"--by={name}{':text' * (name in TEXTS)}{':desc' * down}" for name, down in keys]
        return self.sortctl("submit", "-t,", "in", *by, *options)

    def check(self, keys, order, *options):
        with self.subTest(keys=keys, options=options):
            wanted = self.header + b"".join(self.rows[i] for i in order)
            self.assert_same(self.run_keys(keys, *options), wanted)

    def test_each_kind_alone(self):
        self.make_table(5000, b"\r\n")
        for key in itertools.product(COLUMNS, (False, True)):
            for memory in ((), SPILL):
                self.check([key], self.model([key], range(5000)), *memory)

    def test_several_keys(self):
        self.make_table(20000)
        for count in (2, 2, 2, 3, 3, 4, 5):
            keys = [
                (name, self.rng.random() < 0.5) for name in self.rng.sample(list(COLUMNS), count)
            ]
            order = self.model(keys, range(20000))
            for memory in ((), SPILL):
                self.check(keys, order, *memory)

    def test_top_segments_and_positions(self):
        self.make_table(8000)
        keys = [("word", True), ("long", False), ("small", True)]
        order = self.model(keys, range(8000))
        offsets = [10, 10, 13, 5000, 7990]
        self.write("cuts", array("Q", offsets).tobytes())
        parts = [self.model(keys, range(*bounds)) for bounds in itertools.pairwise(offsets)]
        for memory in ((), SPILL):
            self.check(keys, order[:700], "--top=700", *memory)
            self.check(keys, [], "--top=0", *memory)
            whole = [*range(10), *itertools.chain(*parts), *range(7990, 8000)]
            self.check(keys, whole, "--segments=cuts", *memory)
            tops = [i for part in parts for i in part[:50]]
            self.check(keys, tops, "--segments=cuts", "--top=50", *memory)
            got = self.run_keys(keys, "--argsort", *memory)
            self.assert_same(got, b"".join(b"%d\n" % i for i in order))

    def test_a_type_is_for_every_number(self):
        self.make_table(5000)
        for name, down in (("f16", False), ("bf16", True), ("f32", True), ("f64", False)):
            keys = [("small", down), ("word", False)]
            for memory in ((), SPILL):
                self.check(keys, self.model(keys, range(5000)), "--type", name, *memory)
        keys = [("url", False), ("wide", True)]
        self.check(keys, self.model(keys, range(5000)), "--type=i64", *SPILL)

    def test_empty_cells_with_an_integer_type(self):
        rows = [b"-128,2\n", b"0,1\n", b"127,0\n", b'"",1\n', b",2\n", b",\n"]
        self.write("in", b"".join(reversed(rows)) * 2000)
        for keys, wanted in (
            (["-k1", "-k2"], rows),
            (["--by=1:desc", "--by=2"], rows[2::-1] + rows[3:]),
        ):
            for memory in ((), SPILL):
                got = self.sortctl("submit", "-t,", "--type=i8", *keys, *memory, "in")
                self.assert_same(got, b"".join(row * 2000 for row in wanted))

    def test_one_small_key_beyond_memory(self):
        rng = random.Random(2)
        numbers = [rng.randrange(-128, 128) for _ in range(9000)]
        data = b"".join(b"%30d\n" % number for number in numbers)
        for name, down in (("i8", True), ("i16", False), ("f16", True), ("bf16", False)):
            order = sorted(range(len(numbers)), key=numbers.__getitem__, reverse=down)
            words = ("submit", "--argsort", "--type", name, *SPILL, *["-r"] * down)
            self.assert_same(self.sortctl(*words, data=data), b"".join(b"%d\n" % i for i in order))


class Spelling(DaemonTest):
    def test_options(self):
        for options, data, wanted in (
            ("--by 2:text --by 1", b"2  b\n1\tb \r\n3 a\n", b"3 a\n1\tb \r\n2  b\n"),
            ("--by 1:text --by 2 -r", b"a 1\nb 1\nb 2\n", b"b 2\nb 1\na 1\n"),
            ("--by 1:text -k 2 -r", b"b 1\na 1\nb 2\n", b"a 1\nb 2\nb 1\n"),
            ("--by 1 --by 1:text", b"1.0\n1\n0.5\n", b"0.5\n1\n1.0\n"),
            ("--by a:b:number:asc", b"a:b\n2\n1\n", b"a:b\n1\n2\n"),
            ("--by a:text:text:desc", b"a:text\nx\ny\n", b"a:text\ny\nx\n"),
            ("-t , --by 1", b",a\nnan,b\n1,c\n", b"1,c\nnan,b\n,a\n"),
            ("-t , -k 1", b",a\nnan,b\n1,c\n", b"1,c\n,a\nnan,b\n"),
            ("-t ; -k 2 -k 1 --decimal-comma", b"1,5;1\n1,25;1\n", b"1,25;1\n1,5;1\n"),
            ("-t , --by 2:text", b"1,\r\r\n2,a\r\r\n3,a\n", b"2,a\r\r\n3,a\n1,\r\r\n"),
            ("-t , --by a:text --by b", b"a,b\n", b"a,b\n"),
            ("-t , --by a:text --by b", b"", b""),
        ):
            with self.subTest(options=options, data=data):
                self.assertEqual(self.sortctl("submit", *options.split(), data=data), wanted)

    def test_names_with_blanks_and_quotes(self):
        for header, name in (
            (b"x,Total \r\n", "Total "),
            (b"x, Total \r\n", "total"),
            (b'a," a"\n', " a"),
            (b"a ,a\n", "a"),
            (b'"a""b",a""b\n', 'a""b'),
            (b'a""b,"a""b"\n', 'a"b'),
        ):
            with self.subTest(header):
                got = self.sortctl("submit", "-t,", "--by", name, data=header + b"1,2\n2,1\n")
                self.assertEqual(got, header + b"2,1\n1,2\n")

    def test_compressed_text_is_unpacked(self):
        self.write("a.gz", gzip.compress(b"c\na\n"))
        got = self.sortctl("submit", "--by=1:text", "a.gz", "-", data=gzip.compress(b"b"))
        self.assertEqual(got, b"a\nb\nc\n")
        cut = gzip.compress(b"b\na\n")[:-9]
        self.assertIn("stdin: the gzip", self.refusal(1, "submit", "--by=1:text", data=cut))

    def test_refusals(self):
        for options, data, *wanted in (
            (["--by", "n", "--by", "a b:desc"], b"n,a b\n1,x\n", "stdin:2: 'x'", "'a b:text:desc'"),
            (["-k", "1", "-k", "2"], b"1,2\n1,x\n", "stdin:2: 'x'", "--by 2:text"),
            (
                ["--by", "1:text", "--by", "3:text"],
                b"a,b,c\na,b\n",
                "stdin:2: there is no column 3",
            ),
            (["--by", "a:txt"], b"a\n1\n", "named 'a:txt'", ":text or :number"),
            (["-k", "a:text"], b"a\n1\n", "only --by"),
            (["--by", "1:text"], b'a\n"b\nc\n', "stdin:2: the quote"),
        ):
            with self.subTest(options):
                message = self.refusal(1, "submit", "-t,", *options, data=data)
                for part in wanted:
                    self.assertIn(part, message)

    def test_a_lone_quote_between_tabs(self):
        """Each list is the rows in descending order."""
        for rows in (
            [b'"\t3\n', b'"\t2\n', b'"\t1\n'],
            [b"b\t3\r\n", b'"5 inch\t2\r\n', b'a"\t1\r\n'],
            [b'a\t3\t"\n', b'"x\ty"\t2\t"\n', b"c\t1\t\n"],
            [b"a\t3\tx\n", b'b\t2\t"two\nlines"\n', b'"and\n\nthree"\t1\tx\n'],
            [b'"first\nrow"\t3\n', b'"\t2\n', b"c\t1\n"],
        ):
            with self.subTest(rows):
                got = self.sortctl("submit", "-t", "\\t", "-k2", data=b"".join(rows) + b"\n")
                self.assertEqual(got, b"".join(reversed(rows)))
        got = self.sortctl("submit", "-t", "\\t", "-k", "n", data=b'"\tn\n"\t2\n"\t1\n')
        self.assertEqual(got, b'"\tn\n"\t1\n"\t2\n')
        self.assertIn(
            "stdin:2: the quote", self.refusal(1, "submit", "-t,", "-k2", data=b'a,3\n",2\nb,1\n')
        )

    def test_a_cell_of_two_lines_in_the_middle_of_the_first_row(self):
        """Each of that row's two lines has as many cells as the other, but not as a whole row."""
        first, rows = b'3\t"unit\nprice"\tnote\r\n', [b'2\t5\t"\r\n', b"1\t7\tx\r\n"]
        for options, wanted in (
            (["--by", "unit\nprice:desc"], [first, rows[1], rows[0]]),
            (["--header", "-k1"], [first, rows[1], rows[0]]),
            (["-k1"], [rows[1], rows[0], first]),
        ):
            got = self.sortctl("submit", "-t", "\\t", *options, data=first + b"".join(rows))
            self.assertEqual(got, b"".join(wanted), options)

    def test_lone_quotes_across_chunks_and_batches(self):
        rng = random.Random(1)
        rows = [b'5\t"%s"\n' % (b"longer than a batch\n" * 20000)]
        for _ in range(60000):
            note = rng.choice([b'"', b'"', b'"two\nlines"', b"plain"])
            rows.append(b"%d\t%s\n" % (rng.randrange(999), note))
        data = b"".join(rows)
        wanted = b"".join(sorted(rows, key=lambda row: int(row.split()[0])))
        for memory in ((), SPILL):
            self.assert_same(self.sortctl("submit", "-t", "\\t", "-k1", *memory, data=data), wanted)

    def test_a_blank_line_in_one_column(self):
        many = b"1\n" * 200000
        for options, data, line in (
            ("-t , -k n", b"n\n2\n\n1\n\n3\n", 3),
            ("--by n:text", b"\nn\r\n \r\n1\r\n", 3),
            ("--header", b"n\n2\n\n1\n", 3),
            ("-k 1 --memory 64K", many + b"\n" * 400000 + b"2\n", 200001),
            ("-k 1", many + b"\n" * 400000, None),
            ("-t , -k n", b"n\n2\n1\n\n", None),
            ("-t , -k n", b"n,m\n2,0\n\n1,0\n", None),
            ("", b"2\n\n1\n", None),
        ):
            with self.subTest(options=options, data=data[:20]):
                process = self.start("submit", *options.split())
                output, errors = process.communicate(data, TIMEOUT_S)
                self.assertEqual(process.returncode, 0)
                self.assertEqual(len(output.splitlines()), len(data.split()))
                self.assertRegex(
                    errors.decode(), rf"^sortctl: stdin:{line}: .*\n\Z" if line else r"^\Z"
                )


if __name__ == "__main__":
    unittest.main()
