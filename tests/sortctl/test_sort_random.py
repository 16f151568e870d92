"""sortctl sort against the machine's GNU sort, with seeded random options, lines and locales.

SORT_TRIALS multiplies the number of trials, and SORT_SEED picks other ones.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import SORTCTL, TIMEOUT_S, DaemonTest

TRIALS = int(os.environ.get("SORT_TRIALS", "1"))
SEED = os.environ.get("SORT_SEED", "")
SKIP = 77

# Grouped digits; a decimal comma, "ch" as one letter and a wide separator; and one byte a letter.
LOCALES = {"en_US.UTF-8": "utf-8", "cs_CZ.UTF-8": "utf-8", "de_DE.ISO-8859-1": "latin-1"}

WORD_TEXT = """
    a A b B ab aB Ab c ch Ch cz d h z Z é É e ä ß ss ž я 中 😀 co-op coop _a a_ [a] 0a
    jan JAN Feb march Mär MAY Mai oct Okt dec Dez led čen čec ju
    . .. .a .1 ~ a~ ~1 .tar.gz .a~ -rc1 v1.9 v1.10 01 1.0 .x2 + % / : {
"""
NUMBER_TEXT = """
    0 -0 00 1 -1 +1 2 9 10 007 .5 -.5 0.50 1. 1,5 1,000 1.000 ,3 1,,2 - -. 0.001 -0.0
    1e3 1E-3 1e4932 1e9999 -1e9999 1e-4945 0x1f 0x.8p1 inf -inf INFINITY
    1k 1K 2M 1m -1G 0K .5T 1.P 1,K 1,2E 1Z 1Y 1R 1024K
"""
WORDS = WORD_TEXT.split()
NUMBERS = [*NUMBER_TEXT.split(), "9" * 25, "9" * 25 + ".1", "1" + "0" * 300, "0." + "0" * 70 + "1"]
BLANKS = [" ", " ", "  ", "\t", ",", ",", ":", ""]
ODD_BYTES = [b"\0", b"\1", b"\r", b"\n", b"\v", b"\x7f", b"\x80", b"\xa0", b"\xff", b"\xef\xbb\xbf"]


def random_token(rng, encoding, odd):
    kind = rng.random()
    if kind < odd:
        return rng.choice(ODD_BYTES)
    if kind < 0.75:
        return rng.choice(rng.choice([WORDS, NUMBERS])).encode(encoding, "ignore")
    return "".join(rng.choices("0123456789.,-", k=rng.randint(1, 9))).encode()


def random_lines(rng, count, encoding):
    """Lines made of a few tokens, so that many keys tie."""
    odd = rng.choice([0, 0, 0.15])
    tokens = [random_token(rng, encoding, odd) for _ in range(rng.choice([3, 12, 100]))]
    blanks = [blank.encode() for blank in rng.sample(BLANKS, rng.randint(1, 4))]
    parts = [token + blank for token in tokens for blank in [b"", *blanks]] + blanks
    return [b"".join(rng.choices(parts, k=rng.randint(0, 5))) for _ in range(count)]


def random_letters(rng):
    """Ordering options, which now and then do not go together."""
    letters = rng.choice(["", "", "", "n", "n", "g", "h", "M", "V", "d", "i", "di", "dV"])
    letters += "".join(letter for letter in "bfr" if rng.random() < 0.2)
    return letters + (rng.choice("nMVd") if rng.random() < 0.02 else "")


def random_key(rng):
    def position(first_byte):
        byte = f".{rng.randint(first_byte, 4)}" if rng.random() < 0.25 else ""
        return f"{rng.randint(1, 3)}{byte}"

    start, end = position(1), position(0)
    forms = [f"{start}{{}}", f"{start}{{}},{end}", f"{start},{end}{{}}", f"{start},{start}{{}}"]
    return "-k" + rng.choice(forms).format(random_letters(rng))


def random_options(rng):
    options = [f"-{letter}" for letter in random_letters(rng)]
    options += [random_key(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
    options += [f"-{letter}" for letter in "suz" if rng.random() < 0.2]
    if rng.random() < 0.4:
        options.append("-t" + rng.choice([",", ",", " ", ":", "\t", ".", "\\0"]))
    rng.shuffle(options)
    return options


def joined(lines, options):
    end = b"\0" if "-z" in options else b"\n"
    return b"".join(line + end for line in lines)


class AgainstGnuSort(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.locale_folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        for name in LOCALES:
            language, charset = name.split(".")
            path = Path(cls.locale_folder, name)
            subprocess.run(["localedef", "-i", language, "-f", charset, path], check=True)

    def trials(self, count):
        """Yields a generator of random numbers and the encoding, with the locale set."""
        for trial in range(count * TRIALS):
            rng = random.Random(f"{SEED}{self._testMethodName}{trial}")
            locale = rng.choice(["C", "C", "C.UTF-8", "en_US.UTF-8", *LOCALES])
            self.env |= {"LOCPATH": self.locale_folder, "LC_ALL": locale, "LANGUAGE": "en"}
            yield rng, LOCALES.get(locale, "utf-8")

    def run_sort(self, command, words):
        return subprocess.run(
            [*command, *words],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_S,
            check=False,
        )

    def compare(self, *words, ours_only=()):
        got = self.run_sort([SORTCTL, "sort", *ours_only], words)
        wanted = self.run_sort(["sort"], words)
        with self.subTest(locale=self.env["LC_ALL"], words=words):
            self.assertEqual(got.returncode, wanted.returncode, got.stderr)
            self.assert_same(got.stdout, wanted.stdout)
            if wanted.returncode < 2:
                self.assertEqual(got.stderr, wanted.stderr)

    def write_files(self, rng, options, encoding, *, in_order):
        """Some of them are empty, or lack their last terminator."""
        names = [f"in{i}" for i in range(rng.choice([1, 1, 2, 5]))]
        lines = random_lines(rng, rng.choice([1, 5, 60, 600]), encoding)
        for name in names:
            self.write(name, joined(rng.sample(lines, rng.randint(0, len(lines))), options))
            if in_order:
                self.run_sort(["sort", "-o", name], [*(o for o in options if o != "-u"), name])
            if rng.random() < 0.2:
                self.write(name, (self.folder / name).read_bytes()[:-1])
        return names

    def test_the_locales_are_in_effect(self):
        self.env |= {"LOCPATH": self.locale_folder, "LC_ALL": "cs_CZ.UTF-8"}
        self.assertEqual(self.sortctl("sort", data=b"I\nch\nh\nd\n"), b"d\nh\nch\nI\n")
        self.env["LC_ALL"] = "de_DE.ISO-8859-1"
        self.assertEqual(self.sortctl("sort", "-n", data=b"1.000\n2,5\n"), b"2,5\n1.000\n")
        self.assertEqual(self.sortctl("sort", "-M", data=b"Okt\nM\xe4r\n"), b"M\xe4r\nOkt\n")

    def test_where_strxfrm_disagrees_with_strcoll(self):
        self.env |= {"LOCPATH": self.locale_folder, "LC_ALL": "en_US.UTF-8"}
        self.write("in", b"0 a\n0 [a]\n0a\n0 A\n[0] a\n0 [A]\n0 a\n" * 10)
        for options in ([], ["-u"], ["-r"], ["-f", "-s"]):
            self.compare(*options, "in")

    def test_copies_of_lines_that_collate_as_equal(self):
        self.env |= {"LOCPATH": self.locale_folder, "LC_ALL": "en_US.UTF-8"}
        self.write("in", b"a\xff\nb\na\xfe\n" * 25_000)
        self.compare("in")
        self.assertEqual(self.sortctl("sort", "-u", "in"), b"a\xff\nb\n")

    def test_nans(self):
        """No two are the same, since GNU sort is not consistent about those."""
        self.env["LC_ALL"] = "C"
        self.write("in", b"1\nnan(2)\n-inf\nnan\nx\nnan(256)\n-nan\n")
        self.compare("-g", "in")

    def test_small_inputs(self):
        for rng, encoding in self.trials(400):
            options = random_options(rng)
            self.compare(*options, *self.write_files(rng, options, encoding, in_order=False))

    def test_merging(self):
        for rng, encoding in self.trials(60):
            options = random_options(rng)
            names = self.write_files(rng, options, encoding, in_order=rng.random() < 0.8)
            self.compare("-m", *options, *names)

    def test_checking(self):
        for rng, encoding in self.trials(60):
            options = random_options(rng)
            names = self.write_files(rng, options, encoding, in_order=rng.random() < 0.7)
            self.compare(rng.choice(["-c", "-C"]), *options, names[0])

    def test_spilled_runs(self):
        for rng, encoding in self.trials(8):
            options = random_options(rng)
            self.write("in", joined(random_lines(rng, 25_000, encoding), options))
            self.compare(*options, "in", ours_only=["-S1"])

    def test_large_inputs_with_and_without_the_daemon(self):
        for rng, encoding in self.trials(6):
            options = random_options(rng)
            lines = rng.choices(
                random_lines(rng, rng.choice([4, 2000, 140_000]), encoding), k=140_000
            )
            self.write("in", joined(lines, options))
            self.compare(*options, "in", ours_only=rng.choice([[], [], ["--socket=absent"]]))


if __name__ == "__main__":
    version = subprocess.run(["sort", "--version"], capture_output=True, check=False).stdout
    if b"(GNU coreutils) 9.1\n" not in version or not shutil.which("localedef"):
        print("skipped: this needs GNU sort 9.1 and localedef")
        sys.exit(SKIP)
    unittest.main(verbosity=2)
