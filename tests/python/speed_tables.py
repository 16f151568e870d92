"""The benchmark's rows for several columns.

Each peer gets the table in its own format, made beforehand, and need not be stable. pyarrow gets a
category's integer codes, which it sorts faster than a dictionary array.
"""

import argparse
import importlib
import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sortd
from speed_arrays import stamps
from speed_row import Row

ROW_COUNT = 10**7
CATEGORY_COUNT = 100
WORD_COUNT = 200_000
MIN_LETTERS, MAX_LETTERS = 3, 20

pa: Any = importlib.import_module("pyarrow")
pc: Any = importlib.import_module("pyarrow.compute")


def installed(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def words(rng: np.random.Generator, count: int) -> list[str]:
    letters = rng.integers(ord("a"), ord("z") + 1, (count, MAX_LETTERS), np.uint8)
    lengths = rng.integers(MIN_LETTERS, MAX_LETTERS + 1, count)
    return [row[:n].tobytes().decode() for row, n in zip(letters, lengths, strict=True)]


def polars_frame(table: Any) -> Any:
    polars = installed("polars")
    frame = polars.from_arrow(table)
    if "category" in table.column_names:
        categories = polars.Enum(table["category"].chunk(0).dictionary.to_pylist())
        frame = frame.with_columns(frame["category"].cast(categories))
    return frame.rechunk()


def peers_for(table: Any, by: list[tuple[str, str]]) -> dict[str, Callable[[], Any]]:
    """pyarrow comes first: it is stable, so its result is the one to match."""
    coded = table
    if "category" in table.column_names:
        coded = table.set_column(0, "category", table["category"].chunk(0).indices)
    peers: dict[str, Callable[[], Any]] = {"pyarrow": partial(pc.sort_indices, coded, by)}

    if polars := installed("polars"):
        descending = [direction == "descending" for _, direction in by]
        order = polars.arg_sort_by([name for name, _ in by], descending=descending)
        peers["polars"] = partial(polars_frame(table).select, order)
    if duckdb := installed("duckdb"):
        database = duckdb.connect()
        database.from_arrow(coded).create("rows")
        keys = ", ".join(f"{name} {direction.removesuffix('ending')}" for name, direction in by)
        peers["DuckDB"] = lambda: database.sql(
            f"FROM rows SELECT rowid ORDER BY {keys}"
        ).fetchnumpy()
    return peers


def table_rows(table: Any, by: list[tuple[str, str]], target: float) -> Iterator[Row]:
    peers = peers_for(table, by)
    sources = {"pyarrow": table}
    if installed("pandas"):
        sources["pandas"] = table.to_pandas()
    if installed("polars"):
        sources["polars"] = polars_frame(table)
    for library, source in sources.items():
        name = f"argsort_table by {' and '.join(table.column_names)}, of {library}"
        yield Row(name, partial(sortd.argsort_table, source, by), peers, target=target)


def rows(options: argparse.Namespace) -> Iterator[Row]:
    rng, count = np.random.default_rng(0), options.count or ROW_COUNT
    target = 4 if options.has_gpu else 1.3

    codes = rng.integers(CATEGORY_COUNT, size=count, dtype=np.int8)
    categories = pa.DictionaryArray.from_arrays(codes, sorted(words(rng, CATEGORY_COUNT)))
    table = pa.table({"category": categories, "time": stamps(rng, count)})
    yield from table_rows(table, [("category", "ascending"), ("time", "ascending")], target)

    text = pa.array(words(rng, WORD_COUNT)).take(rng.integers(WORD_COUNT, size=count))
    table = pa.table({"text": text, "number": rng.normal(size=count)})
    yield from table_rows(table, [("text", "ascending"), ("number", "descending")], target)

    keys = rng.random(count), rng.integers(1000, size=count), rng.integers(100, size=count)
    yield Row(
        "lexsort of float64, int64 and int64",
        partial(sortd.lexsort, keys),
        {"numpy": partial(np.lexsort, keys)},
        target=50 if options.has_gpu else 8,
    )
