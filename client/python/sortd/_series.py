"""Sorts the columns of data frame libraries: pandas', and any that come as Arrow data.

np.asarray() would turn integers with nulls into floats, and drop a zone or the order of categories.
So it is used only where it changes nothing. Otherwise the daemon gives positions, and the column's
own library takes its values from them.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import argsort_along, is_exact_as, result_array, sort_array
from ._arrow import (
    FIXED_LIST,
    NUMBERS,
    STRUCT,
    arrow_column,
    has_nulls,
    is_exact_in_numpy,
    present_values,
    take_arrow,
)
from ._arrow_abi import ChunkedArray, import_arrow, is_arrow
from ._columns import Column
from ._foreign import is_instance
from ._keys import check_sortable, is_returned_as_numpy
from ._request import Request


class PandasSeries:
    def __init__(self, source: Any) -> None:
        from . import _pandas

        self.source = source
        self._pandas = _pandas

    def column(self) -> Column:
        return self._pandas.pandas_column(self.source)

    def has_own_order(self) -> bool:
        return self._pandas.is_categorical(self.source)

    def is_exact(self) -> bool:
        return self._pandas.is_exact(self.source)

    def parts(self) -> list["PandasSeries"] | None:
        """The columns of a table, or None if this is one column."""
        if self.source.ndim == 1:
            return None
        return [PandasSeries(column) for _, column in self.source.items()]

    def to_numpy(self) -> NDArray[Any]:
        return self._pandas.to_numpy(self.source)

    def take(self, positions: NDArray[np.intp]) -> Any:
        return self._pandas.take(self.source, positions)


class ArrowSeries:
    def __init__(self, source: Any, array: ChunkedArray) -> None:
        self.source = source
        self.array = array

    def column(self) -> Column:
        return arrow_column(self.array)

    def has_own_order(self) -> bool:
        return self.array.field.is_ordered

    def is_exact(self) -> bool:
        return is_exact_in_numpy(self.array)

    def parts(self) -> list["ArrowSeries"] | None:
        """The columns of a table, the items of lists of one length, or None for one column."""
        field, chunks = self.array.field, self.array.chunks
        if field.format == STRUCT:
            parts = [self.array.child(index) for index in range(len(field.children))]
        elif field.format.startswith(FIXED_LIST):
            parts = [ChunkedArray(field.children[0], [chunk.children[0] for chunk in chunks])]
        else:
            return None
        if has_nulls(self.array):
            raise ValueError("sortd cannot sort nested Arrow data in which whole rows are null")
        return [ArrowSeries(None, part) for part in parts]

    def to_numpy(self) -> NDArray[Any]:
        if self.array.field.format in NUMBERS and not self.array.field.dictionary:
            return self.column().values
        return np.asarray(self.source)

    def take(self, positions: NDArray[np.intp]) -> Any:
        if is_instance(self.source, "polars", "Series"):
            return self.source.gather(positions)
        return take_arrow(self.source, positions)


Series = PandasSeries | ArrowSeries


def as_series(a: Any) -> Series | None:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(
        a, (pandas.Series, pandas.Index, pandas.DataFrame, pandas.api.extensions.ExtensionArray)
    ):
        return PandasSeries(a)
    if is_instance(a, "polars", "Series"):
        return ArrowSeries(a, _import_polars(a))
    return ArrowSeries(a, import_arrow(a)) if is_arrow(a) else None


def _import_polars(series: Any) -> ChunkedArray:
    """polars 1.20 exports times only from a data frame, and does not mark an Enum as ordered."""
    polars = sys.modules["polars"]
    if series.dtype == polars.Object:
        raise TypeError("sortd cannot sort polars' objects, which it exports as their addresses")
    array = import_arrow(series.to_frame()).child(0)
    return replace(array, field=replace(array.field, is_ordered=series.dtype == polars.Enum))


def sort_series(series: Series, request: Request) -> Any:
    if series.parts() is not None:
        return sort_array(as_matrix(series), request)
    if request.positions:
        return _argsort(series, request)

    values = series.to_numpy() if series.is_exact() else None
    if values is not None and (request.out is not None or is_returned_as_numpy(values.dtype)):
        if not series.has_own_order():
            return sort_array(values, request)
        positions = _argsort(series, replace(request, positions=True, out=None))
        out = result_array(request, positions.shape, values.dtype)
        out[...] = values[positions]
        return out

    if request.out is not None:
        raise TypeError("these values would change in a numpy array, so they cannot go to `out`")
    return series.take(_argsort(series, replace(request, positions=True)))


def _argsort(series: Series, request: Request) -> NDArray[Any]:
    column = series.column().directed(request.descending)
    return argsort_along([column], (len(column),), request)


def as_matrix(table: Series) -> NDArray[Any]:
    """np.asarray() of a table, unless that would change a value."""
    matrix = np.asarray(table.source)
    check_sortable(matrix.dtype)
    if not _is_exact_matrix(table, matrix.dtype):
        raise TypeError(
            f"as one array of {matrix.dtype}, this table's values would change; "
            "to sort its rows by its columns, call argsort_table()"
        )
    parts: Sequence[Series] = table.parts() or []
    for index, part in enumerate(parts):
        if part.has_own_order() and not _orders_alike(part, matrix[:, index]):
            raise TypeError(
                f"as one array, this table would lose the order of column {index}'s "
                "categories; to sort its rows by its columns, call argsort_table()"
            )
    return matrix


def fits_in_array(series: Series, dtype: np.dtype[Any]) -> bool:
    """Whether it keeps its values and their order as a part of an array of this dtype."""
    if not _is_exact_matrix(series, dtype):
        return False
    if series.parts() is not None or not series.has_own_order():
        return True
    return _orders_alike(series, series.to_numpy())


def _orders_alike(series: Series, values: NDArray[Any]) -> bool:
    ordered = values[_argsort(series, Request(True))]
    return not (ordered[1:] < ordered[:-1]).any()


def _is_exact_matrix(series: Series, dtype: np.dtype[Any]) -> bool:
    if (parts := series.parts()) is not None:
        return all(_is_exact_matrix(part, dtype) for part in parts)
    if not series.is_exact():
        return False
    if isinstance(series, ArrowSeries):
        return is_exact_as(present_values(series.array), dtype)
    return is_exact_as(series.to_numpy(), dtype)
