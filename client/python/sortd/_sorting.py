"""The functions that sort one array. Each hands it to the module for its kind."""

import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, is_exact_as, sort_array
from ._device import import_torch, is_on_device, sort_tensor
from ._foreign import is_instance
from ._keys import check_sortable, is_returned_as_numpy
from ._request import Request
from ._series import as_series, fits_in_array, sort_series
from ._tensor import CPU, Tensor, import_capsule


def sort(
    a: Any,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    stable: bool | None = None,
    *,
    order: str | Sequence[str] | None = None,
    descending: bool = False,
    out: Any = None,
) -> Any:
    """Returns `a` sorted along an axis, like numpy.sort(). Every `kind` is stable.

    The result is a numpy array if `a` is one, or if it holds numbers or times of 4 or 8 bytes that
    numpy represents exactly. Otherwise, and on the GPU, it is of the same kind as `a`.

    It goes to `out` if that is given, which has the shape and dtype of `a`, and may be `a`.
    """
    _check_kind(kind, stable)
    return _sort(a, Request(False, descending, axis, None, out), order)


def argsort(
    a: Any,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    stable: bool | None = None,
    *,
    order: str | Sequence[str] | None = None,
    descending: bool = False,
    out: Any = None,
) -> Any:
    """Returns the positions that sort `a` along an axis, like numpy's stable argsort().

    They are a numpy array, or for a tensor on the GPU another there. They go to `out` if that is
    given, which has the shape of `a`, and integers of 4 or 8 bytes.
    """
    _check_kind(kind, stable)
    return _sort(a, Request(True, descending, axis, None, out), order)


def topk(
    a: Any, k: SupportsIndex, axis: SupportsIndex | None = -1, *, descending: bool = False
) -> Any:
    """Returns the first k of sort(a, axis) without sorting the rest: the least, or the greatest."""
    return _sort(a, Request(False, descending, axis, _count(k)))


def argtopk(
    a: Any, k: SupportsIndex, axis: SupportsIndex | None = -1, *, descending: bool = False
) -> Any:
    """Returns the first k of argsort(a, axis) without sorting the rest."""
    return _sort(a, Request(True, descending, axis, _count(k)))


def _check_kind(kind: Any, stable: bool | None) -> None:
    if kind is not None:
        if stable is not None:
            raise ValueError("pass `kind` or `stable`, but not both")
        np.empty(0).sort(kind=kind)  # numpy knows which names it takes


def _count(k: SupportsIndex) -> int:
    count = operator.index(k)
    if count < 0:
        raise ValueError(f"k is {count}; for the greatest keys, pass descending=True")
    return count


def _sort(a: Any, request: Request, order: str | Sequence[str] | None = None) -> Any:
    if order is not None:
        keys = as_array(a)
        return sort_array(keys, request, _fields(keys.dtype, order))
    if type(a) is np.ndarray:
        return sort_array(a, request)
    if is_on_device(a):
        return sort_tensor(a, request)
    if series := as_series(a):
        return sort_series(series, request)

    result = sort_array(host_array(a), request)
    if request.out is not None or is_returned_as_numpy(result.dtype):
        return result
    if not is_instance(a, "torch", "Tensor"):
        return result
    tensor = Tensor(result.ctypes.data, result.shape, result.dtype, (CPU, 0), result)
    return sys.modules["torch"].from_dlpack(tensor)


def _fields(dtype: np.dtype[Any], order: str | Sequence[str]) -> list[str]:
    """As in numpy, the fields that are not named break the ties."""
    named = [order] if isinstance(order, str) else list(order)
    if not dtype.names:
        raise ValueError("order is only for an array that has fields")
    for name in named:
        if name not in dtype.names or named.count(name) > 1:
            raise ValueError(f"order has an unknown or a repeated field, {name!r}")
    if any(dtype[name].shape for name in dtype.names):
        raise TypeError("sortd cannot sort by a field that is an array")
    return named + [name for name in dtype.names if name not in named]


def host_array(a: Any) -> NDArray[Any]:
    """An array, a list or a tensor in the host's memory. Only a list is copied."""
    if is_instance(a, "torch", "Tensor") and a.is_cpu:
        return np.asarray(import_torch(a))
    if isinstance(a, list | tuple):
        return _list_array(a)
    if hasattr(a, "__array__") or not hasattr(a, "__dlpack__"):
        return as_array(a)
    try:
        return np.from_dlpack(a)
    except (BufferError, RuntimeError):  # numpy has no bfloat16
        return np.asarray(import_capsule(a.__dlpack__()))


def _list_array(items: Sequence[Any]) -> NDArray[Any]:
    """as_array() checks single numbers and strings. This checks times, and whole rows too."""
    array = as_array(items)
    check_sortable(array.dtype)
    for item in _items_to_depth(items, array.ndim - (array.dtype.kind not in "mM")):
        if isinstance(item, np.generic) and item.dtype == array.dtype:
            continue
        series = as_series(item)
        if series:
            fits = fits_in_array(series, array.dtype)
        else:
            fits = is_exact_as(as_array(item), array.dtype)
        if not fits:
            raise TypeError(
                f"in an array of {array.dtype}, an item of the type {type(item).__name__} would "
                "change its values or their order; convert it first, or sort it on its own"
            )
    return array


def _items_to_depth(items: Sequence[Any], depth: int) -> Iterator[Any]:
    """Those that are not lists themselves."""
    for item in items if depth else ():
        if not isinstance(item, list | tuple):
            yield item
        elif depth > 1:
            yield from _items_to_depth(item, depth - 1)
