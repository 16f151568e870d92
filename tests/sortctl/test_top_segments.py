"""submit --top and --segments against a model, for each kind of input, in memory and beyond it."""

import itertools
import json
import os
import random
import unittest
from array import array
from decimal import Decimal

from support import CODES, DaemonTest, argsort, npy, permute

SPILL = ("--memory", "64K")


def model(keys, reverse=False, top=None, offsets=None):
    order = list(range(len(keys)))
    for begin, end in itertools.pairwise(offsets or (0, len(keys))):
        order[begin:end] = [begin + i for i in argsort(keys[begin:end], reverse)]
    if top is None:
        return order
    bounds = itertools.pairwise(offsets or (0, len(keys)))
    return [position for begin, end in bounds for position in order[begin:end][:top]]


def lines(items):
    return "".join(f"{item}\n" for item in items).encode()


class Parts(DaemonTest):
    def setUp(self):
        super().setUp()
        self.rng = random.Random(self.id())

    def words(self, reverse=False, top=None, offsets=None):
        words = ["submit", *["-r"] * reverse]
        if top is not None:
            words += ["--top", str(top)]
        if offsets:
            words += ["--segments", self.write("offsets", array("Q", offsets).tobytes()).name]
        return words

    def cuts(self, count):
        """Keys before and after all segments, and segments that are empty, short and long."""
        cuts = [count // 9, count // 9, count // 2, count - count // 7]
        return sorted(cuts + [self.rng.randrange(cuts[0], count // 4) for _ in range(50)])

    def check_text(self, cells, *options, **what):
        order = model([Decimal(cell) for cell in cells], **what)
        words = (*self.words(**what), *options)
        self.assert_same(self.sortctl(*words, data=lines(cells)), lines(cells[i] for i in order))
        self.assert_same(self.sortctl(*words, "--argsort", data=lines(cells)), lines(order))

    def test_binary(self):
        values = self.write("values", self.rng.randbytes(8 * 900)).read_bytes()
        for (name, code), reverse in zip(CODES.items(), itertools.cycle((False, True))):
            keys = array(code, self.rng.randbytes(300 * array(code).itemsize) * 3)
            data = keys.tobytes()
            tops = ({"top": top} for top in (0, 100, 2**63))
            cuts = ({"offsets": self.cuts(900)}, {"offsets": [7]})
            both = [cut | {"top": top} for cut in cuts for top in (0, 3, 2**63)]
            for what in (*tops, *cuts, *both):
                with self.subTest(name, **what):
                    order = model(keys, reverse, **what)
                    words = (*self.words(reverse, **what), "--binary", "--type", name)
                    moving = ("--values=values", "--values-out=moved", "--value-size=8")
                    got = self.sortctl(*words, *moving, data=data)
                    self.assert_same(got, permute(data, keys.itemsize, order))
                    moved = (self.folder / "moved").read_bytes()
                    self.assert_same(moved, permute(values, 8, order))
                    got = self.sortctl(*words, "--argsort", data=data)
                    self.assert_same(got, array("I", order).tobytes())

    def test_npy(self):
        data = npy("<u4", (5,), array("I", [0x31, 0x22, 0x13, 0x21, 0x12]).tobytes())
        got = self.sortctl("submit", "--top", "3", "--bits", "0:4", data=data)
        self.assertIn(b"(3,)", got)
        self.assertEqual(got[128:], array("I", [0x31, 0x21, 0x22]).tobytes())

        self.write("keys", data)
        offsets = npy("<i4", (3,), array("i", [0, 3, 5]).tobytes())
        got = self.sortctl("submit", "keys", "--segments", "-", data=offsets)
        self.assertEqual(got[128:], array("I", [0x13, 0x22, 0x31, 0x12, 0x21]).tobytes())

    def test_a_header_and_blank_lines_are_not_counted(self):
        data = b"name,n\na,3\n\nb,1\nc,2\nd,0"
        table = ("-t", ",", "-k", "n")
        for what, wanted in (
            ({"top": 0}, b"name,n\n"),
            ({"top": 2, "reverse": True}, b"name,n\na,3\nc,2\n"),
            ({"offsets": [0, 2, 4]}, b"name,n\nb,1\na,3\nd,0\nc,2\n"),
        ):
            self.assertEqual(self.sortctl(*self.words(**what), *table, data=data), wanted)
        self.assertEqual(self.sortctl(*self.words(top=5)), b"")
        self.assertEqual(self.sortctl(*self.words(offsets=[0, 0])), b"")

    def test_text(self):
        rng = self.rng
        for options, make in (
            ((), lambda: str(rng.randrange(-(10**17), 10**17))),
            ((), lambda: rng.choice(["nan", f"{rng.randrange(99) / 4:.14f}"])),
            (("--type", "i32"), lambda: f"{rng.randrange(-99, 99):+16}"),
            ((), lambda: f"{rng.choice(['-1', '1', '2'])}.{rng.randrange(999):030}"),
        ):
            cells = [make() for _ in range(20000)]
            for memory, reverse in (((), False), (SPILL, True)):
                cuts = {"offsets": self.cuts(len(cells))}
                for what in ({"top": 300}, {"top": 9000}, cuts, cuts | {"top": 70}):
                    with self.subTest(cells[0], memory=memory, what=list(what)):
                        self.check_text(cells, *options, *memory, reverse=reverse, **what)

    def test_ties_beyond_a_double_are_cut_exactly(self):
        cells = ["1e300", "1", "1.0", f"1.{1:030}", "-5", "1"]
        for top, reverse in itertools.product(range(7), (False, True)):
            self.check_text(cells, top=top, reverse=reverse)

    def test_long_ties_stay_in_their_segments(self):
        cells = [f"1.{self.rng.randrange(10**9):030}" for _ in range(36000)]
        self.check_text(cells, offsets=[100, 17000, 35000])
        self.check_text(cells, top=5)

    def test_values_through_several_merges(self):
        keys = [self.rng.randrange(999) for _ in range(40000)]
        data = lines(f"{key:64}" for key in keys)
        self.write("in", array("I", range(len(keys))).tobytes())
        cuts = {"offsets": self.cuts(len(keys))}
        for what in ({"top": 0}, {"top": 3000}, cuts, cuts | {"top": 0}, cuts | {"top": 3000}):
            words = (*self.words(**what), *SPILL, "--values=in", "--values-out=out")
            order = model(keys, **what)
            self.assert_same(self.sortctl(*words, data=data), lines(f"{keys[i]:64}" for i in order))
            self.assert_same((self.folder / "out").read_bytes(), array("I", order).tobytes())

    def test_stats_count_the_input(self):
        for memory in ((), SPILL):
            process = self.start("submit", "--top=1", "--stats", *memory)
            output, errors = process.communicate(lines(range(50000)))
            self.assertEqual((output, json.loads(errors)["count"]), (b"0\n", 50000))

    def test_bad_offsets(self):
        for offsets, wanted in (
            (b"", "bad: it is empty"),
            (b"0\n2\n3\n", "bad: 6 bytes are not a multiple of 8"),
            (array("Q", [0, 2, 1]).tobytes(), "bad: the offsets fall from 2 to 1 at index 2"),
            (array("Q", [0, 50001]).tobytes(), "bad: the offset 50001 lies past the 50000 keys"),
            (array("Q", [0, 2**64 - 1]).tobytes(), f"the offset {2**64 - 1} lies past"),
            (npy("<i8", (1,), array("q", [-1]).tobytes()), "index 0 is negative"),
            (npy("<f8", (1,), bytes(8)), "holds f64"),
            (npy("<u8", (2,), bytes(8)), "promises 2"),
        ):
            self.write("bad", offsets)
            for options in ((), SPILL, ("--binary", "--type=u32")):
                with self.subTest(wanted, options=options):
                    words = ("submit", "--segments=bad", "-o", "out", *options)
                    self.assertIn(wanted, self.refusal(1, *words, data=b"123\n" * 50000))
        self.assertEqual(os.listdir(self.folder), ["bad"])


if __name__ == "__main__":
    unittest.main()
