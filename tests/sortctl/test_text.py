"""Text order and layout, against Python's exact arithmetic and GNU sort."""

import json
import random
import struct
import subprocess
import unittest
from decimal import Context, Decimal, localcontext
from fractions import Fraction

from support import DaemonTest


def lines(items):
    return "".join(f"{item}\n" for item in items).encode()


def argsort(values, reverse=False):
    """Stable in both directions, with NaN last."""
    numbers = [i for i, value in enumerate(values) if not value.is_nan()]
    nans = [i for i, value in enumerate(values) if value.is_nan()]
    return sorted(numbers, key=values.__getitem__, reverse=reverse) + nans


def digits(rng, most, alphabet="0123456789"):
    return "".join(rng.choices(alphabet, k=rng.randint(1, most)))


def any_spelling(rng):
    if rng.random() < 0.03:
        return rng.choice(["inf", "-Inf", "+INFINITY", "nan", "-NaN", "0", "-0.0", "0e999"])
    whole, fraction = digits(rng, 24, "0019"), digits(rng, 24, "0019")
    body = rng.choice([whole, f"{whole}.", f".{fraction}", f"{whole}.{fraction}"])
    exponent = rng.choice(["", "", f"e{rng.randint(-25, 25)}", f"E{rng.randint(-3000, 3000):+06}"])
    return rng.choice(["", "-", "+"]) + body + exponent


KINDS = {
    "small integers": lambda rng: rng.randint(-500, 500),
    "every length": lambda rng: rng.choice([1, -1]) * (int(digits(rng, 18))),
    "19 digits": lambda rng: rng.randint(1 - 10**19, 10**19 - 1),
    "edge of 32 bits": lambda rng: rng.choice([0, 2**32 - 8]) + rng.randrange(5),
    "edge of 64 bits": lambda rng: rng.choice([0, 2**64 - 20]) + rng.randrange(40),
    "prices": lambda rng: rng.choice(
        [f"{rng.uniform(-9, 9):.{rng.randrange(4)}f}"] * 9 + ["nan", "inf", "-inf", "1e3"]
    ),
    "stamps": lambda rng: f"{1798156800 + rng.randrange(3)}.{rng.randrange(10**9):09}0",
    "doubles": lambda rng: repr(rng.gauss(0, 1) * 10.0 ** rng.randint(-300, 300)),
    "doubles of 92 decades": lambda rng: rng.choice(
        [f"{rng.choice('+-')}{digits(rng, 17, '19'):0<17}e{rng.randrange(92)}"] * 9
        + ["nan", "inf", "-inf", "-0"]
    ),
    "doubles of 93 decades": lambda rng: (
        f"{rng.choice('+-')}{digits(rng, 17, '19'):9<17}e-{rng.randrange(93)}"
    ),
    "few digits, far apart": lambda rng: f"{rng.randint(-99, 99)}e{rng.randint(-1500, 1500)}",
    "long shared start": lambda rng: f"{rng.choice('+-')}7.{'3' * 20}{digits(rng, 30, '01')}",
    "80 digits in common": lambda rng: f"{'1234567890' * 8}{digits(rng, 9)}",
    "edge of a short exponent": lambda rng: (
        f"{rng.randint(-200, 200)}e{rng.choice('+-')}{rng.randint(57, 64)}"
    ),
    "beyond any key": lambda rng: (
        f"{rng.randint(-99, 99)}e{rng.choice('+-')}{rng.randint(455, 470)}"
    ),
    "any spelling": any_spelling,
}


class Order(DaemonTest):
    def check_order(self, texts, values, *options):
        self.write("in", lines(texts))
        rising, falling = argsort(values), argsort(values, reverse=True)
        for more, wanted in (
            ((), [texts[i] for i in rising]),
            (("-r",), [texts[i] for i in falling]),
            (("--argsort",), rising),
        ):
            self.assert_same(self.sortctl("submit", "in", *options, *more), lines(wanted))

    def test_exact_order(self):
        for name, make in KINDS.items():
            with self.subTest(name):
                rng = random.Random(name)
                texts = [str(make(rng)) for _ in range(20000)]
                values = [Decimal(text) for text in texts]
                self.check_order(texts, values)
                got = self.sortctl("submit", "in", "-r", "--memory=64K", "--argsort")
                self.assert_same(got, lines(argsort(values, reverse=True)))

    def test_small_mixtures(self):
        rng = random.Random(1)
        for _ in range(20):
            kinds = rng.sample(list(KINDS.values()), 2)
            texts = [str(rng.choice(kinds)(rng)) for _ in range(rng.randint(1, 6))]
            self.check_order(texts, [Decimal(text) for text in texts])

    def test_exponents_of_any_length(self):
        big = 10**30
        rising = [f"-1e{big}", f"-1e-{big}", "0", f"9e-{big + 1}", f"1e-{big}", "1"]
        rising += [f"99e{big - 2}", f"1e{big}", f"0.011e{big + 2}", f"1e{big * big}", "inf"]
        self.assertEqual(self.sortctl("submit", data=lines(rising[::-1])), lines(rising))

        rng = random.Random(7)
        numbers = [
            (
                rng.randint(1, 9),
                rng.choice([1, -1]) * 10 ** rng.randint(17, 20) + rng.randint(-3, 3),
            )
            for _ in range(2000)
        ]
        shifts = [rng.randrange(4) for _ in numbers]
        spellings = [
            f"{digit}{'0' * shift}e{power - shift}" if shift % 2 else f".0{digit}e{power + 2}"
            for (digit, power), shift in zip(numbers, shifts, strict=True)
        ]
        order = sorted(range(len(numbers)), key=lambda i: numbers[i][::-1])
        self.assertEqual(self.sortctl("submit", "--argsort", data=lines(spellings)), lines(order))

    def test_stats(self):
        for kind in ("stamps", "long shared start"):
            rng = random.Random(2)
            data = lines(KINDS[kind](rng) for _ in range(40000))
            stats = json.loads(self.start("submit", "--stats").communicate(data)[1])
            self.assertEqual((stats["count"], stats["jobs"]), (40000, 1))
            self.assertEqual((stats["backend"], stats["algorithm"]), ("cpu", "cpu"))
            self.assertIsInstance(stats["plan_cached"], bool)
            self.assertGreater(stats["total_ms"], 0)

    def test_agrees_with_gnu_sort(self):
        rng = random.Random(3)
        makers = [KINDS["every length"], KINDS["stamps"], lambda rng: digits(rng, 3)]
        data = lines(rng.choice(makers)(rng) for _ in range(200000))
        wanted = subprocess.check_output(
            ["sort", "-s", "-n"], input=data, env=self.env | {"LC_ALL": "C"}
        )
        self.assert_same(self.sortctl("submit", data=data), wanted)

    def test_integer_types(self):
        rng = random.Random(4)
        ranges = {f"u{bits}": (0, 2**bits) for bits in (8, 16, 32, 64)}
        ranges |= {f"i{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)}
        for name, (low, end) in ranges.items():
            texts = [str(rng.randrange(low, end)) for _ in range(2000)]
            texts += [str(low), str(end - 1), "-0", "1e2", "100.00", "250e-1"]
            self.check_order(texts, [Decimal(text) for text in texts], "--type", name)
            for bad in (low - 1, end, "0.5", "nan", "inf", "1e30"):
                message = self.refusal(1, "submit", "--type", name, data=lines([1, bad]))
                self.assertIn(f"stdin:2: '{bad}' does not fit {name}", message)

    def test_floats_round_correctly(self):
        """Values at and beside the midpoints of neighbouring floats tie with the right one."""
        rng = random.Random(5)
        for name, precision in (("f32", 24), ("f64", 53)):
            texts = [f"{rng.randrange(10**7)}e{rng.randint(-21, 21)}" for _ in range(500)]
            with localcontext(Context(prec=400)):
                for text in texts[:]:
                    near, step = round_binary(Fraction(text), precision)
                    for offset in ("1", "0", "0.5", "0.5" + "0" * 30 + "1", "0.4" + "9" * 30):
                        texts.append(str(as_decimal(near + step * Fraction(offset))))
                rng.shuffle(texts)
                values = [as_decimal(round_binary(Fraction(t), precision)[0]) for t in texts]
            self.check_order(texts, values, "--type", name)
        self.assertIn("fit f32", self.refusal(1, "submit", "--type", "f32", data=b"1e39"))
        self.assertEqual(self.sortctl("submit", "--type", "f64", data=b"1e-999\n0"), b"1e-999\n0\n")

    def test_half_floats_round_once(self):
        """Each text stands between two copies of the value that it must tie with."""
        rng = random.Random(8)
        for name, end, value_of in (
            ("f16", 0x7C00, lambda bits: struct.unpack("<e", struct.pack("<H", bits))[0]),
            ("bf16", 0x7F80, lambda bits: struct.unpack("<f", struct.pack("<I", bits << 16))[0]),
        ):
            texts, values = [], []
            with localcontext(Context(prec=400)):
                for bits in [0, 1, 2, 0x7F, 0x3FF, end - 2, *rng.sample(range(end - 1), 400)]:
                    sign = rng.choice([1, -1])
                    low, high = (sign * Decimal(value_of(bits + i)) for i in (0, 1))
                    middle, hair = (low + high) / 2, (high - low) / 10**40
                    even = high if bits % 2 else low
                    for text, value in (
                        (middle - hair, low),
                        (middle, even),
                        (middle + hair, high),
                    ):
                        texts += [value, text, value]
                        values += [value] * 3
                top, below = (Decimal(value_of(end - i)) for i in (1, 2))
                limit = top + (top - below) / 2
                texts += [top, limit - Decimal("1e-30"), top, "inf", "nan", "1e-99", "-inf"]
            values += [top] * 3 + [Decimal(text) for text in ("inf", "nan", "0", "-inf")]
            self.check_order(texts, values, "--type", name)
            for bad in (limit, "1e999"):
                message = self.refusal(1, "submit", "--type", name, data=lines([bad]))
                self.assertIn(f"does not fit {name}", message)

    def test_bits_and_values(self):
        self.write("values", struct.pack("<3Q", 10, 20, 30))
        options = "--type u32 --bits 0:4 --values values --values-out values --value-size 8"
        self.assertEqual(self.sortctl("submit", *options.split(), data=b"3\n17\n1"), b"17\n1\n3\n")
        self.assertEqual((self.folder / "values").read_bytes(), struct.pack("<3Q", 20, 30, 10))


def as_decimal(fraction):
    return Decimal(fraction.numerator) / fraction.denominator


def round_binary(value, precision):
    """The nearest float with that many bits, ties to even, and its distance to the next."""
    step = Fraction(2) ** (
        value.numerator.bit_length() - value.denominator.bit_length() - precision
    )
    if value >= step * 2**precision:
        step *= 2
    return round(value / step) * step, step


BOM = b"\xef\xbb\xbf"


class Layout(DaemonTest):
    def test_layouts(self):
        for options, data, wanted in (
            ("-k 2", b"  a \t 2 x\nb 1\n", b"b 1\n  a \t 2 x\n"),
            ("-k 2 -t \\t", b'a\t\n5" b\t 2 \n\n"c" d\t1', b'"c" d\t1\n5" b\t 2 \na\t\n'),
            ("-k 1 -t , -r", b',x\n""\n1,y\n', b'1,y\n,x\n""\n'),
            ('-k a"b -t ,', b'x,"a""b"\r\n1,2\r\n2,1\r\n', b'x,"a""b"\r\n2,1\r\n1,2\r\n'),
            ("-k size", b"\nSize n\n2 \xe9\n1 b\n", b"Size n\n1 b\n2 \xe9\n"),
            ("-k n -t ,", b'"a\nb",n\nx,2\ny,1\n', b'"a\nb",n\ny,1\nx,2\n'),
            ("--header=3", b"title\n\nn\n2\n1\n", b"title\n\nn\n1\n2\n"),
            ("--header", BOM + b"n\n2\n1\n", BOM + b"n\n1\n2\n"),
            ("--header", b"n", b"n\n"),
            ("--header --argsort", BOM + b"n\n2\n \n1\n", b"1\n0\n"),
            ("--decimal-comma --type f64", b"1,5e30\n1,25e30\n", b"1,25e30\n1,5e30\n"),
            ("-r", BOM, b""),
        ):
            with self.subTest(options=options, data=data):
                self.assertEqual(self.sortctl("submit", *options.split(), data=data), wanted)

    def test_several_files(self):
        self.write("empty", b"")
        self.write("a", b"n\n3\n1")
        self.write("b", BOM + b"n\r\n2\r\n")
        got = self.sortctl("submit", "-k", "n", "empty", "a", "-", "b", data=b"n\n1.0\n")
        self.assertEqual(got, b"n\n1\n1.0\n2\r\n3\n")
        message = self.refusal(1, "submit", "--header", "a", "-", data=b"m\n1\n")
        self.assertIn("stdin:1: the header 'm' differs from 'n' in a", message)

    def test_quoted_line_breaks_across_chunks(self):
        rng = random.Random(6)
        insides = ["", "\n", '\n1,2\n""3"",4\n', "\n7,7" * 9, ',""\n\n']
        rows = [(f'"{rng.choice(insides)}"', rng.randrange(999)) for _ in range(100000)]
        rows[500] = ('"' + "x,5\n" * 200000 + '"', 5)
        data = lines(f"{cell},{key},{cell}" for cell, key in rows)
        rows.sort(key=lambda row: row[1])
        wanted = lines(f"{cell},{key},{cell}" for cell, key in rows)
        self.assert_same(self.sortctl("submit", "-t,", "-k2", data=data), wanted)
        message = self.refusal(1, "submit", "-t,", "-k2", data=data + b"a,b\n" * 200000)
        self.assertIn(f"stdin:{len(data.splitlines()) + 1}: 'b'", message)

    def test_long_lines(self):
        rows = [b"%d " % i + b"x" * (2**24 - 5 + i) + b"\n" for i in range(3)] + [b"3 y\n"]
        self.write("in", b"".join(rows[::-1]))
        self.assert_same(self.sortctl("submit", "-k1", "in"), b"".join(rows))

    def test_refusals_name_the_place_and_the_cure(self):
        for options, data, *wanted in (
            ("", b"1\n\n 2x \n", "stdin:3: '2x' is not a number\n"),
            ("", b"1\n1e\n", "stdin:2: '1e'"),
            ("", b"1\n.inf\n", "stdin:2: '.inf'"),
            ("", b"1\n-\n", "stdin:2: '-'"),
            ("", b"1\n\x1b[0m\xff\n", "'\\x1b[0m\\xff'"),
            ("", b"1\n1,234.5\n", "group digits"),
            ("", b"1\n1,300\n", "--decimal-comma", "group digits"),
            ("-k n -t ,", b"n\nn/a\n1\n", "stdin:2: 'n/a'", "leave the cell empty"),
            ("", b"1 a\n", "-k"),
            ("", b"Title\n\nn\n1\n", "stdin:1:", "--header=3"),
            ("--header", b"Title\nn\n1\n", "stdin:2:", "--header=2"),
            ("--decimal-comma", b"1.5\n", "leave out --decimal-comma"),
            ("-k 2 -t ,", b"a;1\n", "stdin:1: there is no column 2 in 'a;1'", "-t ';'"),
            ("-k 1 -t ,", b'1,a\n2,"b\n3,c\n', "stdin:2: the quote"),
            ("-k 1 -t ,", b'1,"a\n2,"b"\n', "stdin:1: the quote"),
            ("-k n", b"a,n\n", "no column of 'a,n' is named 'n'", "-t ,"),
            ("-k n", b"Title\nn\n1\n", "--header=2"),
            ("-k n", b"Title\nN\n1\n", "--header=2"),
            ("-k n", b"n n\n", "columns 1 and 2"),
            ("-k 1 -t , --type i32", b",\n", "an empty cell does not fit i32"),
            ("-k 1", b"2 a\r1 b\r", "carriage return"),
            ("--header", "n\n2\n1\n".encode("utf-16-be"), "UTF-16"),
            ("", struct.pack("<2Q", 7, 9), "--binary"),
            ("absent", b"", "absent: No such file"),
            (".", b"", "Is a directory"),
        ):
            with self.subTest(options=options, data=data):
                message = self.refusal(1, "submit", *options.split(), data=data)
                for part in wanted:
                    self.assertIn(part, message)


if __name__ == "__main__":
    unittest.main()
