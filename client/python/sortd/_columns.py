"""Key columns in the layout that the daemon takes, and the job that sorts rows by them."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._connection import Connection, connected, repeated_if_stopping
from ._keys import key_type
from ._library import (
    COLUMN_FIXED_STRINGS,
    COLUMN_NUMBERS,
    COLUMN_STRINGS,
    DESCENDING,
    MAX_COLUMNS,
    Job,
    JobColumn,
)
from ._request import Request
from ._rows import new_job, run_into, sort_rows
from ._shared import locate

NAT = np.int64(np.iinfo(np.int64).min)


@dataclass(frozen=True, eq=False)
class Column:
    """Each array has one dimension, and is contiguous, aligned and in native byte order."""

    values: NDArray[Any]  # numbers; strings of one width, of the dtype S; or the bytes of strings
    offsets: NDArray[Any] | None = None  # where each string starts, and then where the last ends
    ends: NDArray[Any] | None = None  # where each ends, if there are gaps; offsets is then as long
    validity: NDArray[np.uint8] | None = None  # Arrow's bitmap, or None if no row is null
    validity_offset_bits: int = 0
    descending: bool = False

    def __len__(self) -> int:
        if self.offsets is None:
            return len(self.values)
        return len(self.offsets) - (self.ends is None)

    def holds_numbers(self) -> bool:
        return self.offsets is None and self.values.dtype.kind != "S"

    def is_valid(self) -> NDArray[np.bool_]:
        if self.validity is None:
            return np.ones(len(self), bool)
        return unpack_bits(self.validity, self.validity_offset_bits, len(self))

    def with_nulls(self, is_null: NDArray[np.bool_]) -> "Column":
        if not is_null.any():
            return self
        bitmap = ~np.packbits(is_null, bitorder="little")
        return replace(self, validity=bitmap, validity_offset_bits=0)

    def directed(self, descending: bool) -> "Column":
        return replace(self, descending=descending)


def unpack_bits(bitmap: NDArray[np.uint8], first: int, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(bitmap, count=first + count, bitorder="little")[first:].view(bool)


def offset_dtype(size_bytes: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if size_bytes < 1 << 32 else np.uint64


def numpy_column(array: NDArray[Any]) -> Column:
    """The array's elements in C order. NaT becomes null."""
    if array.dtype.kind == "T":
        return _string_dtype_column(array.ravel())
    if array.dtype.kind in "SU" and not array.itemsize:
        return Column(np.zeros(array.size, np.uint8))

    values = np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).ravel()
    if values.dtype.kind == "U":
        return Column(_big_endian_text(values))
    if values.dtype.kind in "mM":
        numbers = values.view(np.int64)
        has_nat = numbers.min(initial=0) == NAT
        return Column(numbers).with_nulls(numbers == NAT) if has_nat else Column(numbers)
    if values.dtype.kind != "S":
        key_type(values.dtype)
    return Column(values)


def _big_endian_text(values: NDArray[np.str_]) -> NDArray[np.bytes_]:
    """Writes each code point in as few bytes as the greatest needs, high byte first."""
    code_points = values.view(np.uint32)
    size_bytes = np.min_scalar_type(code_points.max(initial=0)).itemsize
    return code_points.astype(f">u{size_bytes}").view(f"S{values.itemsize // 4 * size_bytes}")


def _string_dtype_column(values: NDArray[Any]) -> Column:
    strings = values.tolist()
    is_null = np.array([not isinstance(item, str) for item in strings], bool)
    for row in np.flatnonzero(is_null):
        strings[row] = ""
    return text_column(strings).with_nulls(is_null)


def text_column(strings: list[str]) -> Column:
    """UTF-8's bytes are in the order of the code points, by which Python compares."""
    text = "".join(strings)
    if text.isascii():
        return _joined_column(text.encode(), strings)
    return bytes_column([item.encode(errors="surrogatepass") for item in strings])


def bytes_column(strings: list[bytes]) -> Column:
    return _joined_column(b"".join(strings), strings)


def _joined_column(joined: bytes, strings: list[str] | list[bytes]) -> Column:
    offsets = np.zeros(len(strings) + 1, offset_dtype(len(joined)))
    np.cumsum(np.fromiter(map(len, strings), offsets.dtype, len(strings)), out=offsets[1:])
    return Column(np.frombuffer(joined, np.uint8), offsets)


def argsort_columns(columns: Sequence[Column]) -> NDArray[np.intp]:
    """The positions of all the rows, by the first column, then the second, and so on."""
    result = np.empty((1, len(columns[0])), np.intp)
    if result.size:
        sort_columns(columns, result)
    return result.ravel()


def sort_columns(columns: Sequence[Column], result: NDArray[Any]) -> None:
    """Cuts the columns into one equal part for each row of `result`, and argsorts each part.

    `result` is as _rows.py describes it.
    """
    first = columns[0]
    shape = (len(result), len(first) // len(result))
    if len(columns) == 1 and first.holds_numbers() and first.validity is None:
        sort_rows(first.values.reshape(shape), result, Request(True, first.descending))
        return

    while len(columns) > MAX_COLUMNS:
        ranks = _slots(argsort_columns(columns[-MAX_COLUMNS:]))
        columns = [*columns[:-MAX_COLUMNS], Column(ranks)]

    _run_on_columns(new_job(shape, result.shape[1], positions=True), columns, result)


@repeated_if_stopping
def _run_on_columns(job: Job, columns: Sequence[Column], result: NDArray[Any]) -> None:
    with connected() as connection:
        described = [_describe(connection, column) for column in columns]
        job.columns = (JobColumn * len(described))(*described)
        job.column_count = len(described)
        run_into(connection, job, result, positions=True)


def _describe(connection: Connection, column: Column) -> JobColumn:
    described = JobColumn(ctypes.sizeof(JobColumn), flags=DESCENDING if column.descending else 0)
    if column.offsets is not None:
        described.kind = COLUMN_STRINGS
        described.data_size_bytes = column.values.nbytes
        described.offset_size_bytes = column.offsets.itemsize
    elif column.holds_numbers():
        described.kind = COLUMN_NUMBERS
        described.key_type = key_type(column.values.dtype)
    else:
        described.kind = COLUMN_FIXED_STRINGS
        described.width_bytes = column.values.itemsize

    described.data = locate(connection, column.values)
    for field in ("offsets", "ends", "validity"):
        if (array := getattr(column, field)) is not None:
            setattr(described, field, locate(connection, array))
    described.validity_offset_bits = column.validity_offset_bits
    return described


def _slots(positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """Inverts a permutation: where each row comes in the sorted order."""
    slots = np.empty_like(positions)
    slots[positions] = np.arange(len(positions))
    return slots


def ranks_of(column: Column) -> NDArray[Any]:
    """Numbers from 0 that rise as the column's values do, and are equal where those are."""
    # Equal values fill one range of slots, whichever way their tie is broken. So a row's slot with
    # ties forwards and its slot with ties backwards add up to the same for all of them.
    backwards = Column(np.arange(len(column)), descending=True)
    sums = _slots(argsort_columns([column])) + _slots(argsort_columns([column, backwards]))

    is_used = np.zeros(2 * len(column), bool)
    is_used[sums] = True
    ranks: NDArray[Any] = np.cumsum(is_used)[sums] - 1
    return ranks.astype(np.min_scalar_type(len(column)))
