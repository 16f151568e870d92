"""The functions for arrays against numpy, on every dtype and layout, and what they refuse."""

import itertools
from unittest import mock

import numpy as np
import sortd
from fixtures import DaemonTest, only, shuffled, stable_argsort, stable_sort
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sortd._connection import Connection
from sortd._library import DESCENDING

NUMBERS = ["u1", "i1", "u2", "i2", "f2", "u4", "i4", "f4", "u8", "i8", "f8"]
DTYPES = [*NUMBERS, "M8[ns]", "M8[D]", "m8[us]", "?", "S1", "S11", "U1", "U5"]

# Among them are the first code points of two and of three bytes, and a NUL.
ALPHABETS = ["\0ab", "a\x7f\x80\xff", "a\xff\u0100\u0201", "\0\uffff\U00010000"]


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
    infinity = (
        int(np.array(np.inf, f"f{size_bytes}").view(f"u{size_bytes}")) if size_bytes > 1 else 2
    )
    edges = [low | high for low in (0, 1, infinity, infinity + 1, sign - 1) for high in (0, sign)]
    return st.just(sign) | st.sampled_from(edges) | st.integers(0, 2 * sign - 1)


SHAPES = st.builds(
    lambda rows, width: (*rows, width),
    st.just(()) | array_shapes(max_dims=2, min_side=1, max_side=3),
    st.integers(0, 40),
)


@st.composite
def key_arrays(draw, shapes=SHAPES):
    dtype, shape = np.dtype(draw(st.sampled_from(DTYPES))), draw(shapes)
    if dtype.kind == "b":
        keys = draw(arrays(dtype, shape))
    elif dtype.kind == "S":
        units = st.sampled_from([0, 0, 97, 255])
        keys = draw(arrays("u1", (*shape, dtype.itemsize), elements=units)).view(dtype)[..., 0]
    elif dtype.kind == "U":
        units = st.sampled_from([ord(letter) for letter in draw(st.sampled_from(ALPHABETS))])
        keys = draw(arrays("u4", (*shape, dtype.itemsize // 4), elements=units)).view(dtype)[..., 0]
    else:
        bits = bit_patterns(dtype.itemsize)
        keys = draw(arrays(f"u{dtype.itemsize}", shape, elements=bits)).view(dtype)
    return draw(st.sampled_from(LAYOUTS))(keys)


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

    @settings(max_examples=400)
    @given(key_arrays(), st.integers(0, 42), st.booleans())
    def test_against_numpy(self, keys, k, descending):
        self.check_all(keys, k, descending)

    @settings(max_examples=200)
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

    def test_each_axis(self):
        numbers = np.random.default_rng(0).integers(9, size=(4, 1, 5, 6))
        for dtype, axis in itertools.product(("i2", "f8", "M8[s]", "U2"), (None, *range(-4, 4))):
            with self.subTest(dtype, axis=axis):
                keys = numbers.astype(dtype)
                ordered, positions = np.sort(keys, axis), np.argsort(keys, axis, "stable")
                self.assert_same(sortd.sort(keys, axis), ordered)
                self.assert_same(sortd.argsort(keys, axis=axis), positions)

                firsts = range(min(3, ordered.shape[axis or 0]))
                self.assert_same(sortd.topk(keys, 3, axis=axis), ordered.take(firsts, axis))
                self.assert_same(sortd.argtopk(keys, 3, axis=axis), positions.take(firsts, axis))
                if axis is not None:
                    self.assert_same(sortd.sort(keys, axis, out=keys), ordered)

    def test_every_kind_is_stable(self):
        keys = shuffled(1000) % 7
        kinds = [{"kind": kind} for kind in ("quicksort", "heapsort", "mergesort", "stable")]
        for options in (*kinds, {"stable": True}, {"stable": False}, {"order": None}):
            self.assert_same(sortd.argsort(keys, **options), stable_argsort(keys))
            self.assert_same(sortd.sort(keys, **options), stable_sort(keys))

    def test_fields(self):
        records = np.empty((2, 50), [("name", "U3"), ("age", ">i2"), ("height", "f8")])
        for seed, name in enumerate(records.dtype.names):
            records[name] = np.random.default_rng(seed).integers(4, size=records.shape)
        for order in ("age", ["height", "name"], []):
            wanted = np.argsort(records, order=order, kind="stable")
            self.assert_same(sortd.argsort(records, order=order), wanted)
            self.assertEqual(
                sortd.sort(records, order=order).tolist(), np.sort(records, order=order).tolist()
            )

    def test_strings_of_any_length(self):
        words = ["b", "a\0", "", "a", "\U00010000", "\uffff", "a" * 40, "b"]
        keys = np.array(words, np.dtypes.StringDType())
        self.assertEqual(sortd.sort(keys).tolist(), sorted(words))
        keys = np.array([None, *words], np.dtypes.StringDType(na_object=None))
        self.assertEqual(sortd.sort(keys, descending=True).tolist(), [*sorted(words)[::-1], None])

    def test_rows_take_one_job(self):
        sortd.argtopk(shuffled(60_000).reshape(3, -1), 5)
        self.assertEqual(self.daemon.status()["jobs_completed"], 1)

    def test_rows_on_a_daemon_of_the_first_release(self):
        def run(connection, job, run=Connection.run):
            if job.segment_count and job.flags & ~DESCENDING:
                raise sortd.Error("the job has an unknown field", "unsupported")
            run(connection, job)

        with mock.patch.object(Connection, "run", run):
            for descending in (False, True):
                self.check_all(stamps((3, 200), 0.1), 7, descending)

    def test_dlpack(self):
        numbers = shuffled(120).reshape(10, 12) % 50
        for dtype, layout in itertools.product(("?", *NUMBERS), LAYOUTS[:4]):
            keys = layout(numbers.astype(dtype))
            keys.flags.writeable = False
            tensor = only(keys, "__dlpack__", "__dlpack_device__")
            self.assert_same(sortd.sort(tensor), stable_sort(keys))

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
        self.assert_same(sortd.argsort(np.ndarray(3, "U0")), np.arange(3))
        self.assert_same(sortd.sort([]), np.sort([]))
        self.assert_same(sortd.argsort(np.empty((0, 3))), np.empty((0, 3), np.intp))
        self.assert_same(sortd.argsort(np.broadcast_to(1.5, 4)), np.arange(4))
        self.assert_same(sortd.argsort(np.float32(1)), np.argsort(np.float32(1)))
        self.assert_same(sortd.topk(range(9), np.int8(2), descending=True), np.array([8, 7]))


class Lexsort(DaemonTest):
    @settings(max_examples=150)
    @given(st.data(), SHAPES, st.booleans())
    def test_against_numpy(self, data, shape, descending):
        keys = data.draw(st.lists(key_arrays(st.just(shape)), min_size=1, max_size=4))
        axis = data.draw(st.integers(-len(shape), len(shape) - 1))

        # One stable sort for each key, from the least significant up.
        wanted = np.indices(shape)[axis].swapaxes(axis, -1)
        for key in keys:
            rows = np.take_along_axis(key.swapaxes(axis, -1), wanted, -1)
            wanted = np.take_along_axis(wanted, stable_argsort(rows, descending), -1)
        got = sortd.lexsort(keys, axis, descending=descending)
        self.assert_same(got, wanted.swapaxes(axis, -1))

    def test_what_numpy_takes(self):
        matrix = np.random.default_rng(0).integers(3, size=(3, 4, 50))
        for keys in (matrix, matrix[0], matrix[0].T, ([2, 1, 2], ["b", "b", "a"]), [[]], [5, 6]):
            self.assert_same(sortd.lexsort(keys), np.lexsort(keys))

    def test_more_keys_than_a_job_takes(self):
        keys = np.random.default_rng(0).random((70, 2, 300)) < 0.01
        self.assert_same(sortd.lexsort(keys), np.lexsort(keys))

    def test_one_job(self):
        keys = [shuffled(50_000) % 1000 / 7, stamps(50_000, 0.5), shuffled(50_000, 1) % 3]
        self.assert_same(sortd.lexsort(keys), np.lexsort(keys))
        self.assertEqual(self.daemon.status()["jobs_completed"], 1)


class Refusals(DaemonTest):
    def test_other_dtypes(self):
        functions = (sortd.sort, sortd.argsort, lambda a: sortd.topk(a, 1), sortd.lexsort)
        for dtype in ("c8", "g", "O", "V8", "i4,i4"):
            for function in functions:
                with self.subTest(dtype), self.assertRaisesRegex(TypeError, "cannot sort .*int32"):
                    function(np.zeros((2, 2), dtype))

    def test_bad_arguments(self):
        keys = np.array([2.0, 1.0])
        for kind, words, call in (
            (np.exceptions.AxisError, "axis 1", lambda: sortd.sort(keys, 1)),
            (np.exceptions.AxisError, "axis -2", lambda: sortd.argtopk(keys, 1, axis=-2)),
            (TypeError, "integer", lambda: sortd.sort(keys, 0.0)),
            (ValueError, "kind", lambda: sortd.sort(keys, kind="best")),
            (ValueError, "not both", lambda: sortd.argsort(keys, kind="stable", stable=True)),
            (ValueError, "has fields", lambda: sortd.sort(keys, order="a")),
            (ValueError, "'a'", lambda: sortd.sort(keys.view("i4,i4"), order="a")),
            (TypeError, "one key", lambda: sortd.lexsort([])),
            (ValueError, "same shape", lambda: sortd.lexsort([keys, keys[:1]])),
            (TypeError, "mask", lambda: sortd.lexsort([np.ma.masked_less(keys, 2)])),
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
