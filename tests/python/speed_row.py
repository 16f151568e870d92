"""One row of the benchmark, and how it is timed."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# A peer that takes longer than this gains nothing from a warm-up, so its first run counts.
SLOW_MS = 1000

# A call of about a millisecond is repeated this many times as often as others.
QUICK_REPEATS = 100


@dataclass(frozen=True)
class Row:
    name: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]  # the fastest counts
    check: Callable[[Any, Any], None] = np.testing.assert_array_equal  # ours, the first peer's
    target: float | None = None
    is_quick: bool = False
    before_each: Callable[[], object] = lambda: None  # is not timed


class Timing(NamedTuple):
    result: Any
    median_ms: float


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    result = function()
    return result, 1000 * (time.perf_counter() - started)


def time_quick(row: Row, function: Callable[[], Any], runs: int) -> Timing:
    """A check between calls would cool the GPU or take turns with it, so only the last is kept."""
    times_ms = []
    for _ in range(QUICK_REPEATS * (1 + runs)):
        result = None
        row.before_each()
        result, took_ms = timed(function)
        times_ms.append(took_ms)
    return Timing(result, statistics.median(times_ms[QUICK_REPEATS:]))


def time_peer(function: Callable[[], Any], runs: int) -> Timing:
    result, first_ms = timed(function)
    times_ms = [first_ms] if first_ms > SLOW_MS else []
    times_ms += [timed(function)[1] for _ in range(runs - len(times_ms))]
    return Timing(result, statistics.median(times_ms))


def time_ours(row: Row, wanted: Any, runs: int) -> float:
    if row.is_quick:
        got, median_ms = time_quick(row, row.ours, runs)
        row.check(got, wanted)
        return median_ms

    times_ms = []
    for _ in range(1 + runs):
        got, took_ms = timed(row.ours)
        times_ms.append(took_ms)
        row.check(got, wanted)
        if isinstance(got, np.ndarray):
            got.view(np.uint8).fill(0)  # so that a reused `out` cannot pass on an earlier result
        del got
    return statistics.median(times_ms[1:])
