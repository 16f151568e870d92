"""Sorts each row of a matrix, with as few jobs and passes over the data as it can.

Here `keys` and `result` have two dimensions, are not empty, and are contiguous, aligned and in
native byte order. `result` is `keys` itself or does not overlap it. A `result` with k columns gets
the first k of each sorted row.
"""

import bisect
import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._connection import Connection, connected, repeated_if_stopping
from ._errors import Error
from ._keys import key_type
from ._library import DESCENDING, INDICES_IN_SEGMENT, TOP, Job
from ._request import Request
from ._shared import locate


def sort_rows(keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    _sort_numbers(keys, result, request)

    # NaT is the least int64, so an ascending sort puts it first instead of last. Checking only the
    # first of each sorted row saves a pass over the arrays that have none.
    if keys.dtype.kind in "mM" and not request.descending:
        firsts = result[:, :1]
        if np.isnat(np.take_along_axis(keys, firsts, 1) if request.positions else firsts).any():
            if result.shape == (1, keys.size):
                _move_nats_last(keys[0], result[0], request)
            else:
                _sort_with_nats_last(keys, result, request)


def _move_nats_last(keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    def is_time(item: Any) -> bool:
        return not np.isnat(keys[item] if request.positions else item)

    count = bisect.bisect_left(result, True, key=is_time)
    items = result.view(f"i{result.itemsize}")
    nats = items[:count].copy()
    try:
        items[:-count] = items[count:]
    finally:  # even after a Ctrl-C, an array that is sorted in place keeps all its keys
        items[-count:] = nats


def _sort_with_nats_last(keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    """Subtracting 1 wraps NaT round to the greatest int64, and keeps the order of the rest."""
    lowered = keys.view(np.int64) - 1
    if request.positions:
        _sort_numbers(lowered, result, request)
    else:
        ordered = lowered if result.shape == keys.shape else np.empty(result.shape, np.int64)
        _sort_numbers(lowered, ordered, request)
        np.add(ordered, 1, out=result.view(np.int64))


def _sort_numbers(keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    job = new_job(keys.shape, result.shape[1], request.positions)
    try:
        _run_on_keys(job, keys, result, request)
    except Error as error:
        has_new_flags = job.segment_count and job.flags & (TOP | INDICES_IN_SEGMENT)
        if not has_new_flags or error.code not in ("invalid", "unsupported"):
            raise
        _sort_as_first_release(keys, result, request)


def _sort_as_first_release(keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    """Release 0.1.0 of the daemon sorts only whole segments, and counts from the first's start."""
    job = new_job(keys.shape, keys.shape[1], positions=False)
    whole = np.empty(keys.shape, np.uint64 if request.positions else keys.dtype)
    _run_on_keys(job, keys, whole, request)
    if request.positions:
        whole -= row_offsets(job)[:-1, np.newaxis]
    result[...] = whole[:, : result.shape[1]]


@repeated_if_stopping
def _run_on_keys(job: Job, keys: NDArray[Any], result: NDArray[Any], request: Request) -> None:
    job.key_type = key_type(keys.dtype)
    if request.descending:
        job.flags |= DESCENDING
    with connected() as connection:
        job.keys = locate(connection, keys)
        run_into(connection, job, result, request.positions)


def new_job(shape: tuple[int, ...], kept: int, positions: bool) -> Job:
    """Starts a job that gives the first `kept` of each row. The caller adds all of the arrays."""
    row_count, width = shape
    job = Job(ctypes.sizeof(Job), 0, row_count * width)
    if kept < width:
        job.flags = TOP
        job.top_count = kept
    if row_count > 1:
        job.segment_count = row_count
        if positions:
            job.flags |= INDICES_IN_SEGMENT
    return job


def row_offsets(job: Job) -> NDArray[np.uint64]:
    """The segments of a job with several rows."""
    return np.arange(0, job.count + 1, job.count // job.segment_count, dtype=np.uint64)


def run_into(connection: Connection, job: Job, result: NDArray[Any], positions: bool) -> None:
    """Runs a job from new_job() that has been given its keys or its columns."""
    if positions:
        job.indices_out = locate(connection, result)
        job.index_size_bytes = result.itemsize
    else:
        job.keys_out = locate(connection, result)
    if job.segment_count:
        offsets = row_offsets(job)
        job.segments = locate(connection, offsets)
    connection.run(job)
