"""The functions that sort by several columns, in one job."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._arrays import argsort_along
from ._arrow import STRUCT
from ._columns import Column, argsort_columns, numpy_column
from ._device import is_on_device, sort_tensors
from ._foreign import is_instance
from ._request import Request
from ._series import ArrowSeries, Series, as_matrix, as_series
from ._sorting import host_array

DIRECTIONS = ("ascending", "descending")


def lexsort(keys: Any, axis: SupportsIndex = -1, *, descending: bool = False) -> Any:
    """Returns the positions that sort by several keys, like numpy.lexsort().

    `keys` is a sequence of arrays of one shape, or an array with one more dimension. The last key
    decides first.
    """
    if (table := as_series(keys)) and table.parts() is not None:
        keys = as_matrix(table)
    sources = list(keys)[::-1]
    if not sources:
        raise TypeError("lexsort needs at least one key")

    request = Request(True, descending, axis)
    if any(map(is_on_device, sources)):
        if not all(map(is_on_device, sources)):
            raise TypeError("some of the keys are on the GPU, and some are not")
        return sort_tensors(sources, request)

    shapes, columns = zip(*(_shaped_column(source, request) for source in sources), strict=True)
    if len(set(shapes)) > 1:
        raise ValueError("all keys need to be the same shape")
    positions = argsort_along([c.directed(descending) for c in columns], shapes[0], request)
    return positions if shapes[0] else positions[0]


def _shaped_column(source: Any, request: Request) -> tuple[tuple[int, ...], Column]:
    """Returns an array's shape, and its elements with the request's axis swapped for the last."""
    series = source if isinstance(source, ArrowSeries) else as_series(source)
    if series and series.parts() is None:
        column = series.column()
        return (len(column),), column
    array = as_matrix(series) if series else host_array(source)
    shape, axis, _ = request.lay_out(array.shape)
    return array.shape, numpy_column(array.reshape(shape).swapaxes(axis, -1))


def argsort_table(table: Any, by: str | Sequence[Any] | Mapping[Any, str]) -> NDArray[np.intp]:
    """Returns the positions of a table's rows, sorted by some of its columns. It is stable.

    The table is of pandas, pyarrow or polars, or any Arrow data, or a dict of columns. Each item of
    `by` is a column's name, or a pair of a name and "ascending" or "descending". The first decides
    first. NaNs come after the numbers, and nulls last of all, in both directions.
    """
    if isinstance(by, str | int):
        by = [by]
    pairs = [_name_and_direction(item) for item in (by.items() if isinstance(by, Mapping) else by)]
    if not pairs:
        raise ValueError("by names no column")

    columns: list[Column] = []
    sources = _look_up(table, [name for name, _ in pairs])
    for (name, direction), source in zip(pairs, sources, strict=True):
        try:
            shape, column = _shaped_column(source, Request(True))
        except TypeError as error:
            raise TypeError(f"column {name!r}: {error}") from None
        if len(shape) != 1 or (columns and len(column) != len(columns[0])):
            raise ValueError(f"column {name!r} has the shape {shape}, not one value for each row")
        columns.append(column.directed(direction == "descending"))
    return argsort_columns(columns)


def _name_and_direction(item: Any) -> tuple[Hashable, str]:
    if not isinstance(item, tuple | list):
        return item, "ascending"
    if len(item) != 2 or not isinstance(item[1], str) or item[1] not in DIRECTIONS:
        raise ValueError(f"{item!r} is not a pair of a name and 'ascending' or 'descending'")
    return item[0], item[1]


def _look_up(table: Any, names: list[Any]) -> list[Any]:
    if is_instance(table, "pandas", "DataFrame"):
        from ._pandas import frame_column

        return [frame_column(table, name) for name in names]
    if isinstance(table, Mapping):
        return [table[name] for name in names]

    # Exporting a whole table would convert all its columns, and cut them where any has a chunk end.
    if is_instance(table, "polars", "DataFrame"):
        return [table.to_series(_index(table.columns, name)) for name in names]
    if is_instance(table, "pyarrow", "Table"):
        return [table.column(_index(table.column_names, name)) for name in names]

    series: Series | None = as_series(table)
    if not isinstance(series, ArrowSeries) or series.array.field.format != STRUCT:
        raise TypeError(f"{type(table).__name__} is not a table of pandas, polars or Arrow")
    known, parts = [field.name for field in series.array.field.children], series.parts() or []
    return [parts[_index(known, name)] for name in names]


def _index(known: list[str], name: str) -> int:
    if name not in known:
        raise KeyError(f"the table has no column {name!r}")
    if known.count(name) > 1:
        raise ValueError(f"{name!r} names more than one column")
    return known.index(name)
