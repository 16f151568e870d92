"""The benchmark's rows for Dask with sortd's sort function, against Dask with its default."""

import argparse
import functools
import time
from collections.abc import Iterator
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import wait
from fixtures import local_cluster
from sortd.dask import sort_values
from speed_arrays import ARRAY_COUNT, stamps
from speed_row import Row


def sort_on_cluster(parts: Any, by: list[str], function: Any) -> Any:
    # A new column name keeps Dask from reusing the last run's divisions or results.
    fresh = parts.rename(columns={"value": f"value {time.monotonic_ns()}"})
    result = fresh.sort_values(by, sort_function=function).persist()
    wait(result)
    return result


def check_keys(by: list[str], ours: pd.DataFrame, peer: pd.DataFrame) -> None:
    """Dask's default leaves ties in no fixed order, so only the keys are compared."""
    for name in by:
        np.testing.assert_array_equal(ours[name], peer[name])


def check_parts(by: list[str], ours: Any, peer: Any) -> None:
    check_keys(by, ours[by].compute(), peer[by].compute())


def events(seed: int, count: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    users = rng.integers(100_000, size=count)
    return pd.DataFrame({"time": stamps(rng, count), "user": users, "value": rng.random(count)})


def rows(options: argparse.Namespace) -> Iterator[Row]:
    part = events(0, (options.count or ARRAY_COUNT) // options.partitions)
    with local_cluster(options.workers):
        parts = dd.from_map(events, range(options.partitions), count=len(part)).persist()
        for by in (["time"], ["user", "time"]):
            yield Row(
                f"Dask, by {' and '.join(by)}",
                functools.partial(sort_on_cluster, parts, by, sort_values),
                {"Dask": functools.partial(sort_on_cluster, parts, by, None)},
                functools.partial(check_parts, by),
            )
            yield Row(
                "one partition's sort alone",
                functools.partial(sort_values, part, by),
                {"pandas": functools.partial(part.sort_values, by)},
                functools.partial(check_keys, by),
            )
