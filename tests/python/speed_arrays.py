"""The benchmark's rows against numpy's stable sort, and its vectorized default one."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sortd
from numpy.typing import NDArray
from speed_row import Row

ARRAY_COUNT = 1 << 24
DAY_NS = 86_400 * 10**9
TOP_COUNT = 1000


def stamps(rng: np.random.Generator, count: int) -> NDArray[np.datetime64]:
    """Nanosecond times from all over one day."""
    return np.datetime64("2025-11-04", "ns") + rng.integers(DAY_NS, size=count)


def check_order(keys: NDArray[Any], ours: NDArray[np.intp], peer: NDArray[np.intp]) -> None:
    """The peer's ties may be in any order. Ours must rise."""
    ordered = keys[ours]
    np.testing.assert_array_equal(ordered, keys[peer])
    assert ((ordered[:-1] != ordered[1:]) | (ours[:-1] < ours[1:])).all()


def rows(options: argparse.Namespace) -> Iterator[Row]:
    rng, count = np.random.default_rng(0), options.count or ARRAY_COUNT
    yield from time_rows(stamps(rng, count), options.has_gpu)

    for keys in (stamps(rng, count).view(np.int64), rng.normal(size=count).astype(np.float32)):
        yield Row(
            f"argsort of {keys.dtype}",
            partial(sortd.argsort, keys),
            {"numpy, default": partial(np.argsort, keys)},
            partial(check_order, keys),
        )
        default = {"numpy, default": partial(np.sort, keys)}
        yield Row(f"sort of {keys.dtype}", partial(sortd.sort, keys), default)


def time_rows(keys: NDArray[np.datetime64], has_gpu: bool) -> Iterator[Row]:
    stable = {"numpy, stable": partial(np.argsort, keys, kind="stable")}
    yield Row(
        "argsort of times", lambda: sortd.argsort(keys), stable, target=60 if has_gpu else None
    )

    out = np.empty(keys.size, np.intp)
    yield Row("argsort of times, `out` reused", lambda: sortd.argsort(keys, out=out), stable)

    shared, shared_out = sortd.empty(keys.size, keys.dtype), sortd.empty(keys.size, np.intp)
    shared[:] = keys
    yield Row("argsort of times, shared", lambda: sortd.argsort(shared, out=shared_out), stable)

    gappy = keys.copy()
    gappy[::100] = np.datetime64("NaT", "ns")
    stable = {"numpy, stable": partial(np.argsort, gappy, kind="stable")}
    yield Row("argsort of times, 1% NaT", lambda: sortd.argsort(gappy), stable)

    stable = {"numpy, stable": partial(np.sort, keys, kind="stable")}
    yield Row("sort of times", lambda: sortd.sort(keys), stable)

    # numpy's partition is vectorized for integers, and not for times.
    k, numbers = min(TOP_COUNT, keys.size), keys.view(np.int64)
    partition = {"numpy, partition": lambda: np.sort(np.partition(numbers, k - 1)[:k])}
    yield Row(f"top {k} of int64", lambda: sortd.topk(numbers, k), partition)
