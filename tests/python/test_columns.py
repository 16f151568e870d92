"""Columns and tables of pandas, pyarrow and polars: their order, and that no value changes."""

import datetime
import decimal
import itertools
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import sortd
from fixtures import DaemonTest, only
from pandas.testing import assert_series_equal
from sortd._arrow import arrow_column
from sortd._arrow_abi import import_arrow
from test_frames import VALUES, frame_of

NAN = float("nan")
INT64 = [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]
FLOATS = [-np.inf, -1.5, 0.0, 2.0, np.inf, NAN]
SHORT = ["", "\0", "a", "a\0", "a\0b", "a\0c", "twelve bytes", "é", "\uffff", "\U00010000"]
WORDS = sorted([*SHORT, "thirteen byte", "x" * 16, "x" * 17, "x" * 100, "x" * 100 + "a"])
BYTES = [*(word.encode() for word in WORDS), b"\xff"]
CENTS = [decimal.Decimal(text) for text in ("-2.56", "-0.01", "0.00", "0.01", "2.55", "2.56")]
HUGE = [decimal.Decimal(n) for n in (-(10**30), -(2**64), -1, 2**63, 2**64, 10**30)]
DAYS = [datetime.date(1, 1, 1), datetime.date(1970, 1, 1), datetime.date(9999, 1, 1)]
SIZES = ["small", "medium", "large"]

# Each has distinct values in ascending order, and then a null.
ARROW = [
    pa.array([*values, None], kind)
    for values, kinds in (
        ([-128, 0, 127], (pa.int8(), pa.int16(), pa.int32())),
        ([0, 1, 255], (pa.uint8(), pa.uint16(), pa.uint32(), pa.time32("s"), pa.time64("ns"))),
        (INT64, (pa.int64(), pa.duration("ns"), pa.timestamp("ns"))),
        (INT64[1:], (pa.timestamp("ns"), pa.timestamp("ns", "Asia/Tokyo"))),
        ([0, 2**63, 2**64 - 1], (pa.uint64(),)),
        (FLOATS, (pa.float16(), pa.float32(), pa.float64())),
        ([False, True], (pa.bool_(),)),
        (WORDS, (pa.string(), pa.large_string(), pa.string_view())),
        (SHORT, (pa.string_view(),)),
        (BYTES, (pa.binary(), pa.large_binary(), pa.binary_view())),
        ([b"\0\0\0", b"\0\0a", b"a\0\0", b"\xff\0\0"], (pa.binary(3),)),
        ([uuid.UUID(int=n).bytes for n in (0, 255, 256, 2**127)], (pa.uuid(),)),
        (CENTS, (pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(5, 2))),
        (HUGE, (pa.decimal128(38, 0), pa.decimal256(60, 0))),
        (DAYS, (pa.date32(), pa.date64())),
        ([], (pa.null(), pa.string())),
    )
    for kind in kinds
]
POLARS = [
    pl.Series("name", [*values, None], kind)
    for values, kinds in (
        ([-128, 0, 127], (pl.Int8, pl.Int32, pl.Int16)),
        (INT64, (pl.Int64, pl.Int128)),
        (INT64[1:], (pl.Datetime("ns", "Asia/Tokyo"), pl.Datetime("ns"), pl.Duration("ns"))),
        ([0, 2**64, 2**127, 2**128 - 1], (pl.UInt128,)),
        (FLOATS, (pl.Float32, pl.Float64)),
        ([False, True], (pl.Boolean,)),
        (WORDS, (pl.String,)),
        (BYTES, (pl.Binary,)),
        (SIZES, (pl.Enum(SIZES),)),
        (CENTS, (pl.Decimal(5, 2),)),
        (DAYS, (pl.Date,)),
        ([], (pl.Null,)),
    )
    for kind in kinds
]
POLARS.append(pl.Series("name", [None, *WORDS[::-1]], pl.Categorical).reverse())
PANDAS = [
    pd.Series([*INT64, None], dtype="Int64"),
    pd.Series([*INT64, None], dtype="int64[pyarrow]"),
    pd.Series([0, 2**64 - 2, 2**64 - 1, None], dtype="UInt64"),
    pd.Series([-1.5, 0, np.inf, None], dtype="Float32"),
    pd.Series([False, True, None], dtype="boolean"),
    pd.Series([*SIZES, None], dtype=pd.CategoricalDtype(SIZES, ordered=True)),
    pd.Series([30, 10, 20, None], dtype=pd.CategoricalDtype([30, 10, 20])),
    pd.Series(pd.to_datetime([-1, 0, 1, None], utc=True).tz_convert("Asia/Tokyo")),
    pd.Series(["1960-01", "2024-02", None], dtype="period[M]"),
    pd.Series([*BYTES, None]),
    pd.Series([*CENTS, None]),
    *(pd.Series([*WORDS, None], dtype=dtype) for dtype in ("str", "string[python]", object)),
]


def draw(size, count, seed=0):
    """Random indices into a list of `size` values."""
    return np.random.default_rng(seed).integers(size, size=count)


def order_of(indices, size, descending, has_nan=False):
    """The positions that sort such indices. The last values, NaN and null, stay last."""
    is_number = indices < size - 1 - has_nan
    return np.argsort(np.where(is_number & descending, -indices, indices), kind="stable")


def take(values, indices):
    """Unlike pyarrow's own, this takes from string views too."""
    return pa.concat_arrays([values[:0], *(values[index : index + 1] for index in indices)])


def arrow_layouts(array):
    """The same values: whole, sliced at an odd bit, in chunks, and from an unknown library."""
    sliced = pa.concat_arrays([array[:11], array, array[:5]])[len(array[:11]) :][: len(array)]
    chunked = pa.chunked_array([sliced[:3], array[:0], sliced[3:40], take(array, range(40, 90))])
    unknown = only(sliced, "__arrow_c_array__"), only(chunked, "__arrow_c_stream__")
    return array, sliced, chunked, *unknown


class Columns(DaemonTest):
    def check_positions(self, column, wanted, descending):
        self.assert_same(sortd.argsort(column, descending=descending), wanted)
        self.assert_same(sortd.argtopk(column, 9, descending=descending), wanted[:9])

    def test_arrow(self):
        for values, descending in itertools.product(ARROW, (False, True)):
            indices = draw(len(values), 90)
            wanted = order_of(indices, len(values), descending, pa.types.is_floating(values.type))
            ordered = take(values, indices[wanted])
            for layout, array in enumerate(arrow_layouts(take(values, indices))):
                with self.subTest(values.type, layout=layout, descending=descending):
                    self.check_positions(array, wanted, descending)
                    self.check_arrow_values(sortd.sort(array, descending=descending), ordered)
            self.assertEqual(len(sortd.sort(values[:0])), 0)

    def check_arrow_values(self, got, wanted):
        if isinstance(got, np.ndarray):
            self.assertIn(got.dtype.kind, "mM")
            self.assertIsNone(getattr(wanted.type, "tz", None))
            self.assertEqual(np.isnat(got).sum(), wanted.null_count)
            self.assert_same(got, np.asarray(wanted))
        elif pa.types.is_floating(wanted.type):
            self.assertEqual(
                (got.type, str(got.to_pylist())), (wanted.type, str(wanted.to_pylist()))
            )
        else:
            self.assertTrue(pa.chunked_array(got).equals(pa.chunked_array(wanted)))

    def test_arrow_dictionaries_go_by_value(self):
        for values, descending in itertools.product(ARROW, (False, True)):
            # Each chunk has a dictionary of its own, with repeats and nulls.
            entries = [draw(len(values), 12, seed) for seed in (1, 2)]
            codes = pa.array(draw(12, 50), pa.int8(), mask=draw(5, 50, 3) == 0)
            chunks = [pa.DictionaryArray.from_arrays(codes, take(values, e)) for e in entries]
            indices = [np.append(e, len(values) - 1)[codes.fill_null(12)] for e in entries]
            has_nan = pa.types.is_floating(values.type)
            for which in ([0], [0, 1, 0]):
                with self.subTest(values.type, chunks=which, descending=descending):
                    joined = np.concatenate([indices[i] for i in which])
                    wanted = order_of(joined, len(values), descending, has_nan)
                    array = pa.chunked_array([chunks[i] for i in which])
                    self.check_positions(array, wanted, descending)

    def test_ordered_arrow_dictionaries_go_by_place(self):
        def chunk(codes, entries):
            return pa.DictionaryArray.from_arrays(pa.array(codes, "int8"), entries, ordered=True)

        whole, part = chunk([2, None, 0, 1], SIZES), chunk([1, 0], SIZES[1:])
        self.assertEqual(sortd.sort(whole).to_pylist(), [*SIZES, None])
        self.assertEqual(
            sortd.argsort(pa.chunked_array([part, whole])).tolist(), [4, 1, 5, 0, 2, 3]
        )
        both = pa.chunked_array([part, whole])
        for column in (both, pd.Series(pd.arrays.ArrowExtensionArray(both))):
            got = pa.chunked_array(sortd.sort(column)).combine_chunks()
            self.assertEqual(got.dictionary.to_pylist(), SIZES)
            self.assertEqual(got.indices.to_pylist(), [0, 1, 1, 2, 2, None])
        self.assert_same(sortd.sort(chunk([1, 0], [9, 5])), np.array([9, 5]))
        for other in (SIZES[::-1], ["tiny"]):
            with self.assertRaisesRegex(ValueError, "disagree"):
                sortd.argsort(pa.chunked_array([whole, chunk([0], other)]))

    def test_arrow_extension_types(self):
        months = pd.Series(["2024-02", "1960-01", "2001-05"], dtype="period[M]")
        periods, wanted = pa.array(months), pa.array(months.sort_values())
        self.assertEqual(sortd.sort(periods), wanted)
        self.assertEqual(sortd.sort(pa.chunked_array([periods])), pa.chunked_array([wanted]))
        self.assertRaisesRegex(TypeError, "would change", sortd.sort, pa.table({"a": periods}))

        flags = pa.bool8().wrap_array(pa.array([2, 0, 1, -1], "int8"))
        self.assertEqual(sortd.argsort(flags).tolist(), [1, 0, 2, 3])
        little_endian = pa.array([b"\0\1", b"\1\0"], pa.binary(2))
        opaque = pa.opaque(little_endian.type, "number", "vendor").wrap_array(little_endian)
        self.assertRaisesRegex(TypeError, "opaque", sortd.argsort, opaque)

    def test_polars(self):
        for values, descending in itertools.product(POLARS, (False, True)):
            indices = draw(len(values), 90)
            wanted = order_of(indices, len(values), descending, values.dtype.is_float())
            whole = values.gather(indices)
            for series in (whole, pl.concat([whole[:13], whole[13:]], rechunk=False)):
                with self.subTest(values.dtype, descending=descending):
                    self.check_positions(series, wanted, descending)
                    got = sortd.sort(series, descending=descending)
                    if values.dtype in (pl.Date, pl.Datetime("ns"), pl.Duration("ns")):
                        self.assert_same(got, whole.gather(wanted).to_numpy())
                    else:
                        wanted_series = whole.gather(wanted)
                        self.assertTrue(
                            got.equals(wanted_series, check_dtypes=True, check_names=True)
                        )

    def test_many_string_views(self):
        rng = np.random.default_rng(0)
        words = [rng.bytes(length) for length in rng.integers(50, size=40_000)]
        self.assertEqual(sortd.sort(pl.Series(words)).to_list(), sorted(words))

    def test_pandas(self):
        for values, descending in itertools.product(PANDAS, (False, True)):
            with self.subTest(values.dtype, descending=descending):
                indices = draw(len(values), 90)
                wanted = order_of(indices, len(values), descending)
                series = values.take(indices).rename("name")
                for column in (series, series.array, pd.Index(series)):
                    self.check_positions(column, wanted, descending)
                    self.assertIs(type(sortd.sort(column)), type(column))
                got = sortd.topk(series, 80, descending=descending)
                assert_series_equal(got, series.take(wanted[:80]), check_exact=True)

    def test_string_views_in_pandas(self):
        words = pd.Series(["b", None, "a"], dtype=pd.ArrowDtype(pa.string_view()))
        got = sortd.sort(words)
        self.assertEqual((got.dtype, [*got.index]), (words.dtype, [2, 0, 1]))
        self.assertEqual(got.tolist(), ["a", "b", pd.NA])

    def test_nan_is_not_null(self):
        numbers, mask = np.array([0, NAN, 1, -1]), np.array([True, False, False, False])
        for column in (pd.arrays.FloatingArray(numbers, mask), pa.array(numbers, mask=mask)):
            self.assertEqual(sortd.argsort(column).tolist(), [3, 2, 1, 0])
            self.assertEqual(sortd.argsort(column, descending=True).tolist(), [2, 3, 1, 0])

    def test_sparse_integers_with_gaps(self):
        numbers = pd.arrays.SparseArray([2**53 + 1, 2**53], fill_value=NAN, dtype=np.int64)
        index = pd.arrays.SparseArray([NAN, 1, 1]).sp_index
        gappy = pd.arrays.SparseArray(numbers.sp_values, index, dtype=numbers.dtype)
        self.assertEqual(sortd.argsort(gappy).tolist(), [2, 1, 0])
        got = sortd.sort(pd.Series(gappy, [*"abc"], name="name"))
        self.assertEqual((got.dtype, got.name, [*got.index]), (gappy.dtype, "name", [*"cba"]))
        self.assert_same(got.array.sp_values, np.array([2**53, 2**53 + 1]))

    def test_sparse_unsigned_integers(self):
        numbers = np.array([2**63 + 1, 0, 2**63], np.uint64)
        sparse = pd.Series(pd.arrays.SparseArray(numbers))
        self.assert_same(sortd.sort(sparse), np.sort(numbers))
        self.assertRaisesRegex(TypeError, "would change", sortd.sort, sparse.to_frame())

    def test_exact_values_come_as_numpy_arrays(self):
        numbers = np.array([2**53 + 1, -1, 2**53])
        dtypes = ("int64", "Int64", "int64[pyarrow]", "category", pd.SparseDtype(int))
        for column in (
            *(pd.Series(numbers, dtype=dtype) for dtype in dtypes),
            pd.Index(numbers),
            pa.array(numbers),
            pa.array(numbers).dictionary_encode(),
            pa.chunked_array([numbers[:1], numbers[1:]]),
            only(pa.array(numbers), "__arrow_c_array__"),
            pl.Series(numbers),
        ):
            with self.subTest(type(column)):
                self.assert_same(sortd.sort(column), np.sort(numbers))
                self.assert_same(sortd.sort(column, out=np.empty(3, int)), np.sort(numbers))

        ordered = pd.Categorical([10, 20, 30], categories=[30, 10, 20], ordered=True)
        self.assert_same(sortd.sort(ordered), np.array([30, 10, 20]))
        self.assert_same(sortd.sort(pd.Series([NAN, 1])), np.array([1, NAN]))
        times = np.array(["2020", "NaT", "2019"], "M8[us]")
        for column in (pd.Series(times), pl.Series(times), pa.array(times)):
            self.assert_same(sortd.sort(column), np.sort(times))

    def test_a_table_as_a_matrix(self):
        for table_of in (pd.DataFrame, pa.table, pl.DataFrame):
            got = sortd.sort(table_of({"a": [3, 0], "b": [0.5, 1.5]}))
            self.assert_same(got, np.array([[0.5, 3], [0, 1.5]]))
            with self.assertRaisesRegex(TypeError, "would change"):
                sortd.sort(table_of({"a": [2**53 + 1], "b": [0.5]}))
        for nested in (pa.table({"a": [1, None]}), pl.Series([[1, None]], dtype=pl.Array(int, 2))):
            self.assertRaisesRegex(TypeError, "would change", sortd.argsort, nested)
        lists = pl.Series([[2, 1]], dtype=pl.Array(int, 2))
        self.assert_same(sortd.sort(lists), np.array([[1, 2]]))

    def test_a_matrix_of_times(self):
        fine = np.array([1, "NaT"], "M8[ns]")
        near, far = (np.array([year, "NaT"], "M8[ms]") for year in ("1900", "3000"))
        for table_of in (pd.DataFrame, pa.table, pl.DataFrame):
            got = sortd.sort(table_of({"a": fine, "b": near}))
            self.assert_same(got, np.stack([near, fine], 1))
            for call in (sortd.sort, sortd.argsort, sortd.lexsort):
                self.assertRaisesRegex(
                    TypeError, "would change", call, table_of({"a": fine, "b": far})
                )
        for table in (
            pl.DataFrame({"a": DAYS[:1], "b": [5]}),
            pl.DataFrame({"a": DAYS[:1], "b": [0.5]}),
            pa.table({"a": [datetime.timedelta(1)], "b": [5]}),
        ):
            self.assertRaisesRegex(TypeError, "would change", sortd.sort, table)

    def test_a_matrix_must_keep_the_order_of_categories(self):
        def frame(categories):
            return pd.DataFrame({"a": [5, 4], "b": pd.Categorical([2, 1], categories, True)})

        for convert in (pd.DataFrame, pa.table):
            self.assert_same(sortd.sort(convert(frame([1, 2])), 0), np.array([[4, 1], [5, 2]]))
            for call in (sortd.sort, sortd.argsort, sortd.lexsort):
                self.assertRaisesRegex(TypeError, "categories", call, convert(frame([2, 1])))

    def test_a_list_whose_items_numpy_would_change(self):
        for items in (
            [2**63 + 1, -1],
            [[0.5], [-(2**53) - 1]],
            (np.int64(2**53 + 1), np.uint64(0)),
            [10, "9"],
            ["a\0", "a"],
        ):
            for call in (sortd.sort, sortd.argsort, lambda key: sortd.lexsort([key])):
                self.assertRaisesRegex(TypeError, "would become", call, items)
        for items in ([2**60, 0.5, -np.inf, np.nan], [np.float16(2), np.float16(1)], ["b", ""], []):
            self.assert_same(sortd.sort(items), np.sort(items))

    def test_a_list_of_times_or_of_columns(self):
        fine, near, far = np.datetime64(1, "ns"), np.datetime64("1900"), np.datetime64("3000")
        for items in (
            [fine, far],
            [[fine], np.array([far])],
            [near, np.timedelta64(1, "Y")],
            [pa.array([2**53 + 1, None])],
            [[pl.Series([1, None])]],
            [pd.Categorical([1, 2], [2, 1], ordered=True)],
        ):
            self.assertRaisesRegex(TypeError, "would change", sortd.sort, items)
        self.assertRaisesRegex(TypeError, "mask", sortd.sort, [np.ma.array([2, 1], mask=[0, 1])])
        for items in (
            [fine, np.datetime64("NaT"), near],
            [pa.array([2, 1]), pd.Categorical([4, 3]), pl.Series([1.5, 0]), range(2)],
        ):
            self.assert_same(sortd.sort(items), np.sort(items))

    def test_arrow_memory_is_not_copied_and_is_released(self):
        before = pa.total_allocated_bytes()
        for array in (pa.array([5, None] * 999), pa.array(["a", None] * 999)):
            for source in (array, pa.chunked_array([array])):
                column = arrow_column(import_arrow(source))
                arrays = [column.validity, column.offsets, column.values]
                self.assertEqual(
                    [a.ctypes.data for a in arrays if a is not None],
                    [buffer.address for buffer in array.buffers()],
                )
        del array, source
        self.assertGreater(pa.total_allocated_bytes(), before)
        del column, arrays
        self.assertEqual(pa.total_allocated_bytes(), before)

    def test_refusals(self):
        gappy = pd.Series([1, None], dtype="Int64")
        for kind, words, call in (
            (TypeError, "would change", lambda: sortd.sort(gappy, out=np.empty(2))),
            (np.exceptions.AxisError, "axis 1", lambda: sortd.sort(gappy, 1)),
            (TypeError, r"format '\+l'", lambda: sortd.sort(pa.array([[1], [2]]))),
            (TypeError, "objects", lambda: sortd.sort(pl.Series([2, 1], dtype=pl.Object))),
            (TypeError, "to_frame", lambda: sortd.sort(pd.MultiIndex.from_tuples([(1, 2)]))),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call()


class Tables(DaemonTest):
    def test_against_pandas(self):
        rng = np.random.default_rng(0)
        frame = frame_of(VALUES, 200, 0)
        for _ in range(60):
            names = rng.choice(list(VALUES), rng.integers(1, 5), replace=False).tolist()
            by = [(name, str(rng.choice(["ascending", "descending"]))) for name in names]
            wanted = frame[[*names, "row"]]
            for name, direction in reversed(by):
                wanted = wanted.sort_values(name, kind="stable", ascending=direction == "ascending")
            with self.subTest(by):
                self.assert_same(sortd.argsort_table(frame, by), wanted["row"].to_numpy())

    def test_against_pyarrow_and_polars(self):
        rng = np.random.default_rng(0)
        kinds = (pa.int8(), pa.int64(), pa.bool_(), pa.string(), pa.binary(), pa.date32())
        chosen = [values for values in ARROW if values.type in kinds]
        table = pa.table({str(i): v.take(draw(len(v), 3000, i)) for i, v in enumerate(chosen)})
        table = pa.concat_tables([table[5:1000], table[1000:]])
        frame, batch = pl.from_arrow(table), table.combine_chunks().to_batches()[0]
        struct = pa.concat_arrays([batch.to_struct_array()] * 2)[len(batch) :]
        for _ in range(20):
            names = rng.choice(table.column_names, rng.integers(1, 5), replace=False).tolist()
            by = [(name, str(rng.choice(["ascending", "descending"]))) for name in names]
            wanted = pc.sort_indices(table, by).to_numpy().astype(np.intp)
            unknown = only(table, "__arrow_c_stream__")
            for source in (table, batch, struct, frame, unknown, frame.to_dict()):
                with self.subTest(by, source=type(source)):
                    self.assert_same(sortd.argsort_table(source, by=by), wanted)

            descending = [direction == "descending" for _, direction in by]
            by_polars = frame.sort(
                names, descending=descending, nulls_last=True, maintain_order=True
            )
            self.assertTrue(frame[wanted].equals(by_polars))

    def test_forms_of_by_and_refusals(self):
        for table_of in (pd.DataFrame, pa.table, pl.DataFrame, dict):
            table = table_of({"a": [2, 1, 2], "bc": ["x", "z", "y"], "lists": [[1], [2, 3], []]})
            self.assertEqual(sortd.argsort_table(table, "bc").tolist(), [0, 2, 1])
            for by in (["a", ["bc", "descending"]], {"a": "ascending", "bc": "descending"}):
                self.assertEqual(sortd.argsort_table(table, by).tolist(), [1, 2, 0])
            self.assert_same(sortd.argsort_table(table_of({"a": []}), "a"), np.empty(0, np.intp))

            self.assertRaisesRegex(KeyError, "wrong", sortd.argsort_table, table, ["a", "wrong"])
            self.assertRaisesRegex(ValueError, "desc'", sortd.argsort_table, table, [("a", "desc")])
            self.assertRaisesRegex(ValueError, "no column", sortd.argsort_table, table, [])

        twice = pa.table([[1], [2]], names=["a", "a"])
        for kind, words, table in (
            (ValueError, "more than one", twice),
            (ValueError, "more than one", twice.to_pandas()),
            (ValueError, "each row", {"b": [1, 2], "a": [1]}),
            (TypeError, "column 'a'", pa.table({"b": [1], "a": [[1]]})),
            (TypeError, "not a table", np.zeros((2, 2))),
            (TypeError, "not a table", pl.LazyFrame({"a": [1]})),
        ):
            by = ["a"] if words == "more than one" else ["b", "a"]
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                sortd.argsort_table(table, by)

    def test_lexsort_of_columns(self):
        keys = [pl.Series(["b", "a", "c", None]), pd.array([None, 2**53 + 1, 2**53, None], "Int64")]
        self.assertEqual(sortd.lexsort(keys).tolist(), [2, 1, 0, 3])

    def test_no_library_is_loaded_that_the_caller_has_not(self):
        program = """if True:
            import sys, sortd
            sortd.lexsort([[2, 1], ["a", "a"]])
            print({"pandas", "pyarrow", "polars", "dask", "torch", "cupy"} & set(sys.modules))
            sys.modules["pyarrow"] = None
            import pandas, polars
            for library in (pandas, polars):
                print(list(sortd.sort(library.Series(["more than twelve bytes", "a"]))))
        """
        output = subprocess.check_output([sys.executable, "-c", program], text=True)
        self.assertEqual(output, "set()\n" + 2 * "['a', 'more than twelve bytes']\n")
