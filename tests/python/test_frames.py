"""sortd.dask.sort_values against pandas: on its own, and on a cluster of worker processes."""

import datetime
import decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from fixtures import DaemonTest, local_cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sortd.dask import sort_values

STAMPS = ["2024-10-27 01:10", "2024-10-27 00:50", "1960-01-01 00:00", None]
WORDS = ["b", "", "B", "ab", "é", None]

# A column is drawn from one of these, so it has ties.
VALUES = {
    "int8": pd.Series([-128, 127, 0], dtype="int8"),
    "uint16": pd.Series([65535, 0, 1], dtype="uint16"),
    "uint32": pd.Series([2**32 - 1, 0, 1], dtype="uint32"),
    "int64": pd.Series([2**63 - 1, 2**63 - 2, -(2**63), 0]),
    "uint64": pd.Series([2**64 - 1, 2**64 - 2, 0], dtype="uint64"),
    "float32": pd.Series([1.5, -1.5, None], dtype="float32"),
    "float64": pd.Series([0.0, -0.0, np.inf, -np.inf, 1e-300, None]),
    "bool": pd.Series([True, False]),
    "datetime": pd.Series(STAMPS, dtype="M8[s]"),
    "zoned": pd.Series(pd.to_datetime(STAMPS, utc=True).tz_convert("Europe/Berlin")),
    "timedelta": pd.Series([5, -5, None], dtype="m8[ns]"),
    "period": pd.Series(["2024-02", "1960-01", None], dtype="period[M]"),
    "Int8": pd.Series([-1, 0, 1, None], dtype="Int8"),
    "UInt64": pd.Series([2**64 - 1, 2**64 - 2, 0, None], dtype="UInt64"),
    "Float64": pd.Series([0.5, 0, -np.inf, None], dtype="Float64"),
    "boolean": pd.Series([True, False, None], dtype="boolean"),
    "category": pd.Series(["a", "z", "m", None], dtype=pd.CategoricalDtype(["z", "m", "q", "a"])),
    "str": pd.Series(WORDS, dtype="str"),
    "string": pd.Series(WORDS, dtype="string[python]"),
    "object": pd.Series(WORDS, dtype=object),
    "decimal": pd.Series([decimal.Decimal("10.1"), decimal.Decimal("9.5"), None]),
    "interval": pd.Series([pd.Interval(1, 3), pd.Interval(1, 2), None]),
    "sparse": pd.Series([2.0, 0.0, -1.0], dtype=pd.SparseDtype(float, 0.0)),
    "arrow int": pd.Series([2**63 - 1, 2**63 - 2, -1, None], dtype="int64[pyarrow]"),
    "arrow bool": pd.Series([True, False, None], dtype="bool[pyarrow]"),
    "arrow string": pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
    "arrow date": pd.Series([datetime.date.max, datetime.date.min, None], dtype="date32[pyarrow]"),
    "arrow zoned": pd.Series([7, -7, None], dtype=pd.ArrowDtype(pa.timestamp("ns", "Asia/Tokyo"))),
}


def frame_of(names, count, seed):
    rng = np.random.default_rng(seed)
    columns = {n: VALUES[n].array.take(rng.integers(len(VALUES[n]), size=count)) for n in names}
    frame = pd.DataFrame(
        {name: pd.Series(a, dtype=VALUES[name].dtype) for name, a in columns.items()}
    )
    return frame.assign(row=np.arange(count)).set_axis(rng.integers(9, size=count))


class Frames(DaemonTest):
    def check(self, frame, by, **options):
        before = frame.copy()
        wanted = frame.sort_values(by, kind="stable", **options)
        assert_frame_equal(sort_values(frame, by, **options), wanted, check_exact=True)
        assert_frame_equal(frame, before, check_exact=True)

    def test_each_dtype(self):
        for name in VALUES:
            frame = frame_of([name], 50, 0)
            for ascending in (True, False):
                for na_position in ("first", "last"):
                    with self.subTest(name, ascending=ascending, na_position=na_position):
                        self.check(frame, name, ascending=ascending, na_position=na_position)

    @settings(max_examples=150)
    @given(
        st.dictionaries(st.sampled_from(list(VALUES)), st.booleans(), min_size=1, max_size=4),
        st.integers(0, 60),
        st.sampled_from(["first", "last"]),
        st.booleans(),
    )
    def test_several_columns(self, directions, count, na_position, ignore_index):
        frame = frame_of(directions, count, count)

        # A column at a time, since with several pandas 3.1 ties NaN with -inf when it comes first.
        wanted = frame
        for name, ascending in reversed(directions.items()):
            wanted = wanted.sort_values(
                name,
                kind="stable",
                ascending=ascending,
                na_position=na_position,
                ignore_index=ignore_index,
            )
        got = sort_values(
            frame,
            list(directions),
            ascending=list(directions.values()),
            na_position=na_position,
            ignore_index=ignore_index,
        )
        assert_frame_equal(got, wanted, check_exact=True)

    def test_one_job(self):
        self.check(frame_of(["category", "str", "Int8"], 50, 0), ["category", "str", "Int8"])
        self.assertEqual(self.daemon.status()["jobs_completed"], 1)

    def test_labels(self):
        frame = frame_of(["int8", "str"], 50, 0)
        self.check(frame, [])
        self.check(frame, ["str", "int8"], ascending=(False, True))
        self.check(frame.rename_axis("level"), ["int8", "level"], ascending=False)
        self.check(pd.concat({"a": frame}, axis=1), ("a", "str"))

    def test_refusals(self):
        frame = frame_of(["int8"], 5, 0)
        for kind, words, call in (
            (KeyError, "wrong", lambda: sort_values(frame, "wrong")),
            (ValueError, "2 items", lambda: sort_values(frame, "row", ascending=[True, False])),
            (ValueError, "'middle'", lambda: sort_values(frame, "row", na_position="middle")),
            (ValueError, "more than one", lambda: sort_values(frame[["row", "row"]], "row")),
            (ValueError, "more than one", lambda: sort_values(frame.rename_axis("row"), "row")),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call()


class Cluster(DaemonTest):
    def test_workers_share_one_daemon(self):
        count, worker_count, partition_count = 30_000, 3, 6
        frame = frame_of(["zoned", "Int8", "str", "bool"], count, 0).reset_index(drop=True)
        frame["number"] = np.random.default_rng(0).normal(size=count).round(2)
        frame["group"] = frame["row"] % 97
        frame.loc[::50, "number"] = np.nan
        client = self.enterContext(local_cluster(worker_count))
        parts = dd.from_pandas(frame, partition_count).persist()
        frame = parts.compute()

        # Dask's shuffle may reorder rows, so the last column leaves no ties.
        for by, options in (
            (["number", "row"], {}),
            (["zoned", "str", "Int8", "row"], {"ascending": [False, True, False, True]}),
            (["row"], {"ascending": False}),
            (["group", "bool", "number", "row"], {"na_position": "first"}),
        ):
            with self.subTest(by):
                jobs_before = self.daemon.status()["jobs_completed"]

                # Asked to compute() at once, Dask would join the partitions instead of shuffling.
                got = parts.sort_values(by, sort_function=sort_values, **options).persist()
                wanted = frame.sort_values(by, **options)
                assert_frame_equal(got.compute(), wanted, check_exact=True)
                job_count = self.daemon.status()["jobs_completed"] - jobs_before
                self.assertGreater(job_count, 1, "only one partition was sorted")

        client.run(sort_values, frame, "row")
        self.assertEqual(self.daemon.status()["clients"], worker_count + 1)
