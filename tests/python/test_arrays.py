"""The four sorting functions against numpy, on every dtype and layout, and what they refuse."""

import numpy as np
import sortd
from fixtures import DaemonTest, shuffled, stable_argsort, stable_sort
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

DTYPES = ["u4", "i4", "f4", "u8", "i8", "f8", "M8[ns]", "M8[D]", "m8[us]"]


def unaligned(a):
    room = np.empty(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    room[...] = a
    return room


def shared(a):
    room = sortd.empty(a.size + 3, a.dtype)[3:].reshape(a.shape)
    room[...] = a
    return room


# Each gives a new, writable array with the same values.
LAYOUTS = [
    np.copy,
    lambda a: a.copy("F"),
    lambda a: a[..., ::-1].copy()[..., ::-1],
    lambda a: a.repeat(3, -1)[..., ::3],
    lambda a: a.astype(a.dtype.newbyteorder()),
    unaligned,
    shared,
]


def bit_patterns(size_bytes):
    """Any, but often those of the extreme integers, the zeros, infinities and NaNs, and NaT."""
    sign = 1 << 8 * size_bytes - 1
    infinity = int(np.array(np.inf, f"f{size_bytes}").view(f"u{size_bytes}"))
    edges = [low | high for low in (0, 1, infinity, infinity + 1, sign - 1) for high in (0, sign)]
    return st.just(sign) | st.sampled_from(edges) | st.integers(0, 2 * sign - 1)


@st.composite
def key_arrays(draw):
    dtype = np.dtype(draw(st.sampled_from(DTYPES)))
    rows = draw(st.just(()) | array_shapes(max_dims=2, min_side=1, max_side=3))
    shape = (*rows, draw(st.integers(0, 40)))
    bits = draw(arrays(f"u{dtype.itemsize}", shape, elements=bit_patterns(dtype.itemsize)))
    return draw(st.sampled_from(LAYOUTS))(bits.view(dtype))


def stamps(shape, nat_share):
    rng = np.random.default_rng(0)
    keys = rng.integers(-50_000, 50_000, shape).view("M8[s]")
    keys[rng.random(shape) < nat_share] = np.datetime64("NaT", "s")
    return keys


class Order(DaemonTest):
    def check_all(self, keys, k, descending):
        positions, ordered = stable_argsort(keys, descending), stable_sort(keys, descending)
        before = keys.copy()
        keys.flags.writeable = False

        self.assert_same(sortd.sort(keys, descending=descending), ordered)
        self.assert_same(sortd.argsort(keys, descending=descending), positions)
        self.assert_same(sortd.topk(keys, k, descending=descending), ordered[..., :k])
        self.assert_same(sortd.argtopk(keys, k, descending=descending), positions[..., :k])
        self.assert_same(keys, before)

    @settings(max_examples=500)
    @given(key_arrays(), st.integers(0, 42), st.booleans())
    def test_against_numpy(self, keys, k, descending):
        self.check_all(keys, k, descending)

    @settings(max_examples=300)
    @given(
        key_arrays(), st.sampled_from(LAYOUTS), st.sampled_from(["u4", "i4", "u8"]), st.booleans()
    )
    def test_out(self, keys, layout, index_dtype, descending):
        out = layout(np.zeros(keys.shape, index_dtype))
        self.assertIs(sortd.argsort(keys, descending=descending, out=out), out)
        self.assert_same(out, stable_argsort(keys, descending).astype(out.dtype))

        wanted = stable_sort(keys, descending)
        for out in (np.zeros_like(keys), keys):
            self.assertIs(sortd.sort(keys, descending=descending, out=out), out)
            self.assert_same(out, wanted)

    def test_out_that_overlaps_the_keys(self):
        for keys_at, out_at in (np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[::2, :50], np.s_[:, ::-1]):
            room = shuffled(100)
            wanted = np.sort(room[keys_at])
            self.assert_same(sortd.sort(room[keys_at], out=room[out_at]), wanted)

        keys = shuffled(100)
        self.assert_same(sortd.argsort(keys, out=keys), np.argsort(shuffled(100)))

    def test_long_rows_with_any_share_of_nats(self):
        for shape in (50_000, (3, 20_000), (5000, 4)):
            for nat_share in (0, 0.001, 0.9, 1):
                for descending in (False, True):
                    with self.subTest(shape=shape, nat_share=nat_share, descending=descending):
                        self.check_all(stamps(shape, nat_share), 100, descending)

    def test_array_that_is_streamed(self):
        ranks = shuffled(5_000_000)
        keys = ranks.astype("m8[ns]")
        keys[ranks == ranks.size - 1] = np.timedelta64("NaT", "ns")
        self.assert_same(ranks[sortd.argsort(keys)], np.arange(ranks.size))

    def test_what_numpy_takes_for_an_array(self):
        self.assert_same(sortd.sort([[3, 1], [0, -2]]), np.array([[1, 3], [-2, 0]]))
        self.assert_same(sortd.sort([]), np.sort([]))
        self.assert_same(sortd.argsort(np.empty((0, 3))), np.empty((0, 3), np.intp))
        self.assert_same(sortd.argsort(np.broadcast_to(1.5, 4)), np.arange(4))
        self.assert_same(sortd.argsort(np.float32(1)), np.argsort(np.float32(1)))
        self.assert_same(sortd.topk(range(9), np.int8(2), descending=True), np.array([8, 7]))


class Refusals(DaemonTest):
    def test_other_dtypes(self):
        functions = (sortd.sort, sortd.argsort, lambda a: sortd.topk(a, 1))
        for dtype in ("?", "i1", "u2", "f2", "c8", "U1", "S8", "O", "i4,i4"):
            for function in functions:
                with self.subTest(dtype), self.assertRaisesRegex(TypeError, "cannot sort .*int32"):
                    function(np.zeros(2, dtype))

    def test_bad_arguments(self):
        keys = np.array([2.0, 1.0])
        for kind, words, call in (
            (TypeError, r"astype\('float32'\)", lambda: sortd.sort(keys.astype("f2"))),
            (TypeError, "mask", lambda: sortd.sort(np.ma.masked_less(keys, 2))),
            (TypeError, "mask", lambda: sortd.argsort(np.ma.masked_less(keys, 2))),
            (np.exceptions.AxisError, "dimension 0", lambda: sortd.sort(1.0)),
            (ValueError, "descending=True", lambda: sortd.topk(keys, -1)),
            (TypeError, "integer", lambda: sortd.topk(keys, 1.0)),
            (TypeError, "not list", lambda: sortd.sort(keys, out=[0, 0])),
            (ValueError, "shape", lambda: sortd.sort(keys, out=np.empty(3))),
            (TypeError, "int64", lambda: sortd.sort(keys, out=np.empty(2, "i8"))),
            (ValueError, "read-only", lambda: sortd.sort(keys, out=np.frombuffer(bytes(16)))),
            (TypeError, "integers", lambda: sortd.argsort(keys, out=keys)),
            (TypeError, "integers", lambda: sortd.argsort(keys, out=np.empty(2, "i2"))),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call()
        self.assertEqual(keys.tolist(), [2, 1])

    def test_positions_that_do_not_fit(self):
        keys = np.lib.stride_tricks.as_strided(np.zeros(1, "i4"), (2**31 + 1,), (0,))
        with self.assertRaisesRegex(ValueError, "cannot count"):
            sortd.argsort(keys, out=keys)
