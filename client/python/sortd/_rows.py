"""Orders the rows of a matrix with as few jobs, and passes over the data, as it can.

Here `keys` and `result` have two dimensions, are not empty, and are contiguous, aligned and in
native byte order. `result` is `keys` or lies apart from it. If it is narrower, it gets the top.
"""

import bisect
import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._connection import connected
from ._keys import key_type
from ._library import DESCENDING, TOP, Job
from ._shared import locate

# A job selects from only one row. Below this, a trip to the daemon costs more than sorting the row.
LEAST_SELECTED_WIDTH = 1 << 14


@dataclass(frozen=True)
class Order:
    descending: bool
    positions: bool  # the result holds each key's position in its row, and not the key


def order_rows(keys: NDArray[Any], result: NDArray[Any], order: Order) -> None:
    _order_numbers(keys, result, order)

    # NaT is the least int64, so only an ascending sort misplaces it, and then it leads its row.
    # Looking for it there spares most arrays a pass.
    if keys.dtype.kind in "mM" and not order.descending:
        firsts = result[:, :1]
        if np.isnat(np.take_along_axis(keys, firsts, 1) if order.positions else firsts).any():
            if result.shape == (1, keys.size):
                _move_nats_last(keys[0], result[0], order)
            else:
                _order_with_nats_last(keys, result, order)


def _move_nats_last(keys: NDArray[Any], result: NDArray[Any], order: Order) -> None:
    def is_time(item: Any) -> bool:
        return not np.isnat(keys[item] if order.positions else item)

    count = bisect.bisect_left(result, True, key=is_time)
    items = result.view(f"i{result.itemsize}")
    nats = items[:count].copy()
    try:
        items[:-count] = items[count:]
    finally:  # a Ctrl-C between the two must not cost an array that is sorted in place its keys
        items[-count:] = nats


def _order_with_nats_last(keys: NDArray[Any], result: NDArray[Any], order: Order) -> None:
    """Subtracting 1 wraps NaT round to the greatest int64, and keeps the order of the rest."""
    lowered = keys.view(np.int64) - 1
    if order.positions:
        _order_numbers(lowered, result, order)
    else:
        ordered = lowered if result.shape == keys.shape else np.empty(result.shape, np.int64)
        _order_numbers(lowered, ordered, order)
        np.add(ordered, 1, out=result.view(np.int64))


def _order_numbers(keys: NDArray[Any], result: NDArray[Any], order: Order) -> None:
    row_count, width = keys.shape
    if row_count == 1 or result.shape == keys.shape:
        _run(keys, result, order)
    elif width >= LEAST_SELECTED_WIDTH:
        for row in range(row_count):
            _run(keys[row : row + 1], result[row : row + 1], order)
    else:
        whole = np.empty(keys.shape, result.dtype)
        _run(keys, whole, order)
        result[...] = whole[:, : result.shape[1]]


def _run(keys: NDArray[Any], result: NDArray[Any], order: Order) -> None:
    row_count, width = keys.shape
    offsets = np.arange(0, keys.size + 1, width, dtype=np.uint64)
    job = Job(ctypes.sizeof(Job), key_type(keys.dtype), keys.size)
    if order.descending:
        job.flags |= DESCENDING
    if result.size < keys.size:
        job.flags |= TOP
        job.top_count = result.size

    with connected() as connection:
        job.keys = locate(connection, keys)
        if order.positions:
            job.indices_out = locate(connection, result)
            job.index_size_bytes = result.itemsize
        else:
            job.keys_out = locate(connection, result)
        if row_count > 1:
            job.segments = locate(connection, offsets)
            job.segment_count = row_count
        connection.run(job)

    if order.positions and row_count > 1:
        result -= offsets[:-1, np.newaxis].astype(result.dtype)
