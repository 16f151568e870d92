"""Times the binding against numpy, and Dask with sortd's sort function against Dask's default.

Times are medians after a warm-up. Every timed result is checked, and a wrong one fails the run.
"""

import argparse
import functools
import shlex
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import sortd
from distributed import wait
from fixtures import Daemon, local_cluster
from numpy.typing import NDArray
from sortd.dask import sort_values

DAY_NS = 86_400 * 10**9
GPU_TARGET = 60
TOP_COUNT = 1000


@dataclass(frozen=True)
class Row:
    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], None] = np.testing.assert_array_equal


def stamps(rng: np.random.Generator, count: int) -> NDArray[np.datetime64]:
    """Nanosecond times from all over one day."""
    return np.datetime64("2025-11-04", "ns") + rng.integers(DAY_NS, size=count)


def array_rows(options: argparse.Namespace) -> Iterator[Row]:
    keys = stamps(np.random.default_rng(0), options.count)
    argsort = functools.partial(np.argsort, keys, kind="stable")
    yield Row("argsort", lambda: sortd.argsort(keys), argsort)

    out = np.empty(keys.size, np.intp)
    yield Row("argsort, `out` reused", lambda: sortd.argsort(keys, out=out), argsort)

    shared_keys, shared_out = sortd.empty(keys.size, keys.dtype), sortd.empty(keys.size, np.intp)
    shared_keys[:] = keys
    yield Row("argsort, shared arrays", lambda: sortd.argsort(shared_keys, out=shared_out), argsort)

    gappy = keys.copy()
    gappy[::100] = np.datetime64("NaT", "ns")
    yield Row("argsort, 1% NaT", lambda: sortd.argsort(gappy), lambda: gappy.argsort(kind="stable"))
    yield Row("sort", lambda: sortd.sort(keys), lambda: np.sort(keys, kind="stable"))

    k = min(TOP_COUNT, keys.size)
    yield Row(
        f"top {k}, against partition",
        lambda: sortd.topk(keys, k),
        lambda: np.sort(np.partition(keys, k - 1)[:k]),
    )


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


def dask_rows(options: argparse.Namespace) -> Iterator[Row]:
    part = events(0, options.count // options.partitions)
    with local_cluster(options.workers):
        parts = dd.from_map(events, range(options.partitions), count=len(part)).persist()
        for by in (["time"], ["user", "time"]):
            yield Row(
                f"Dask, by {' and '.join(by)}",
                functools.partial(sort_on_cluster, parts, by, sort_values),
                functools.partial(sort_on_cluster, parts, by, None),
                functools.partial(check_parts, by),
            )
            yield Row(
                "  one partition's sort alone",
                functools.partial(sort_values, part, by),
                functools.partial(part.sort_values, by),
                functools.partial(check_keys, by),
            )


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    result = function()
    return result, 1000 * (time.perf_counter() - started)


def measure(row: Row, options: argparse.Namespace) -> tuple[float, float]:
    """Each side's runs are back to back, since a GPU that waits for the peer lowers its clock."""
    wanted = row.peer()
    peer_ms = [timed(row.peer)[1] for _ in range(options.peer_runs)]
    ours_ms = []
    for _ in range(1 + options.runs):
        got, took_ms = timed(row.ours)
        ours_ms.append(took_ms)
        row.check(got, wanted)
        if isinstance(got, np.ndarray):
            got.view(np.uint8).fill(0)  # so that a reused `out` cannot pass on an earlier result
        del got
    return statistics.median(ours_ms[1:]), statistics.median(peer_ms)


def main() -> None:
    tables = {"arrays": array_rows, "dask": dask_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--count", type=int, default=1 << 24, help="of keys, or of rows")
    parser.add_argument("--runs", type=int, default=5, help="of sortd")
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--daemon", default="", help="options for sortd")
    options = parser.parse_args()

    with Daemon(*shlex.split(options.daemon)) as daemon:
        status = daemon.status()
        print(f"{options.count} keys on {status['device']}; numpy {np.__version__}")
        if status["backend"] == "gpu":
            print(f"The target for argsort of 2^24 keys is a ratio of {GPU_TARGET}")
        print(f"{'':32}{'sortd, ms':>10}{'peer, ms':>10}{'ratio':>8}")
        for name in [options.only] if options.only else tables:
            for row in tables[name](options):
                ours_ms, peer_ms = measure(row, options)
                print(f"{row.name:32}{ours_ms:10.1f}{peer_ms:10.1f}{peer_ms / ours_ms:8.2f}")


if __name__ == "__main__":
    main()
