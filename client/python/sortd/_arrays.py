"""Sorts numpy arrays along an axis. It copies only those that a job cannot use as they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._columns import Column, numpy_column, sort_columns
from ._keys import STRING_KINDS, key_type
from ._request import Request
from ._rows import sort_rows

POSITION = np.dtype(np.intp)
MAX_EXACT_INTEGER = 2**53  # in a float64


def as_array(a: object) -> NDArray[Any]:
    if isinstance(a, np.ma.MaskedArray):
        raise TypeError("sortd would ignore the mask; pass a.filled(...) or a.compressed()")
    array = np.asarray(a)
    if isinstance(a, Sequence):
        _check_unchanged(a, array)
    return array


def _check_unchanged(items: Sequence[Any], array: NDArray[Any]) -> None:
    """To give a list one dtype, numpy rounds large integers, or turns numbers into text."""
    if array.dtype.kind == "f":
        at_risk = np.abs(array) >= np.float64(MAX_EXACT_INTEGER)
    else:
        at_risk = np.full(array.shape, array.dtype.kind in "SU")
    if not at_risk.any():
        return
    for item, value in zip(
        np.asarray(items, object)[at_risk], array[at_risk].tolist(), strict=True
    ):
        if value != (item.item() if isinstance(item, np.generic) else item):
            raise TypeError(
                f"in an array of {array.dtype}, {item!r} would become {value!r}; "
                "pass an array or a column of the type that you mean"
            )


def is_exact_as(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Whether the values survive in the dtype that was chosen to hold them and others.

    Integers may be rounded. A time may overflow in a finer unit, or become a number.
    """
    if values.dtype == dtype:
        return True
    if values.dtype.kind in "mM" or dtype.kind in "mM":
        return values.dtype.kind == dtype.kind and np.array_equal(
            values.astype(dtype).astype(values.dtype), values, equal_nan=True
        )
    if values.dtype.kind in "iu" and dtype.kind == "f":
        return np.array_equal(values.astype(dtype), values.astype(np.longdouble))
    return True


def sort_array(keys: NDArray[Any], request: Request, fields: Sequence[str] = ()) -> NDArray[Any]:
    """A structured array is sorted by the named fields."""
    is_numeric = not fields and keys.dtype.kind not in STRING_KINDS
    if is_numeric:
        key_type(keys.dtype)
    shape, axis, result_shape = request.lay_out(keys.shape)
    whole = out = result_array(request, result_shape, keys.dtype)
    if out.size == 0:
        return whole

    if shape != keys.shape:
        keys = keys.reshape(shape)
    if axis != keys.ndim - 1:
        keys, out = keys.swapaxes(axis, -1), out.swapaxes(axis, -1)

    if is_numeric:
        _sort_numbers(keys, out, request)
        return whole

    parts = [keys[name] for name in fields] or [keys]
    columns = [numpy_column(part).directed(request.descending) for part in parts]
    if request.positions:
        _argsort_into(columns, out)
    else:
        positions = np.empty(out.shape, POSITION)
        _argsort_into(columns, positions)
        _gather(keys, positions, out)
    return whole


def argsort_along(
    columns: Sequence[Column], shape: tuple[int, ...], request: Request
) -> NDArray[Any]:
    """The columns hold arrays of this shape, each with the request's axis swapped for its last."""
    _, axis, result_shape = request.lay_out(shape)
    out = result_array(request, result_shape, POSITION)
    if out.size:
        _argsort_into(columns, out.swapaxes(axis, -1))
    return out


def result_array(
    request: Request, shape: tuple[int, ...], key_dtype: np.dtype[Any]
) -> NDArray[Any]:
    """The request's `out` once it has been checked, or else a new array."""
    out = request.out
    if out is None:
        return np.empty(shape, POSITION if request.positions else key_dtype)
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a numpy array, not {type(out).__name__}")
    request.check_out(out, shape, key_dtype)
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


def _is_plain(array: NDArray[Any]) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def _sort_numbers(keys: NDArray[Any], out: NDArray[Any], request: Request) -> None:
    is_direct = _is_plain(out)
    if is_direct and request.out is not None and np.may_share_memory(keys, out):
        is_in_place = _is_plain(keys) and keys.ctypes.data == out.ctypes.data
        is_direct = is_in_place and not request.positions
    result = np.asarray(out) if is_direct else np.empty(out.shape, out.dtype.newbyteorder("="))

    if not _is_plain(keys):
        # Copy the keys into the result and sort them there, if they fit: that saves an array.
        is_alike = not request.positions and result.shape == keys.shape
        gathered = result if is_alike else np.empty(keys.shape, keys.dtype.newbyteorder("="))
        gathered[...] = keys
        keys = gathered

    sort_rows(keys.reshape(-1, keys.shape[-1]), result.reshape(-1, out.shape[-1]), request)
    if not is_direct:
        out[...] = result


def _argsort_into(columns: Sequence[Column], out: NDArray[Any]) -> None:
    is_apart = not any(np.may_share_memory(column.values, out) for column in columns)
    is_direct = _is_plain(out) and is_apart
    result = np.asarray(out) if is_direct else np.empty(out.shape, out.dtype.newbyteorder("="))
    sort_columns(columns, result.reshape(-1, out.shape[-1]))
    if not is_direct:
        out[...] = result


def _gather(keys: NDArray[Any], positions: NDArray[np.intp], out: NDArray[Any]) -> None:
    if keys.ndim == 1 and not np.may_share_memory(keys, out):
        keys.take(positions, out=out, mode="clip")  # the default mode goes through a temporary
    else:
        out[...] = np.take_along_axis(keys, positions, -1)
