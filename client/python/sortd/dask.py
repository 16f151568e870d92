"""Sorts data frames, for Dask's sort_values(sort_function=sortd.dask.sort_values).

Dask partitions and shuffles. Each worker then sorts its partitions through its own node's daemon.
This module needs pandas, and works without Dask.
"""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ._columns import Column, argsort_columns, numpy_column
from ._pandas import frame_column, pandas_column

__all__ = ["sort_values"]


def sort_values(
    frame: pd.DataFrame,
    by: Hashable | Sequence[Hashable],
    *,
    ascending: bool | Sequence[bool] = True,
    na_position: Literal["first", "last"] = "last",
    ignore_index: bool | None = False,
) -> pd.DataFrame:
    """Returns what frame.sort_values(by, kind="stable", ...) does, by one job."""
    labels = by if isinstance(by, list) else [by]
    directions = list(ascending) if isinstance(ascending, Sequence) else [ascending] * len(labels)
    if len(directions) != len(labels):
        raise ValueError(f"ascending has {len(directions)} items, and by has {len(labels)}")
    if na_position not in ("first", "last"):
        raise ValueError(f"na_position is {na_position!r}, not 'first' or 'last'")

    columns = []
    for label, is_ascending in zip(labels, directions, strict=True):
        values = frame_column(frame, label)
        column = pandas_column(values).directed(not is_ascending)
        columns += _missing_first(values, column) if na_position == "first" else [column]

    result = frame.take(argsort_columns(columns)) if columns else frame.copy()
    if ignore_index:
        result.index = pd.RangeIndex(len(result))
    return result


def _missing_first(values: Any, column: Column) -> list[Column]:
    """The daemon puts missing values last, so a column that marks them goes in front."""
    is_missing = np.asarray(values.isna())
    return [numpy_column(~is_missing), column] if is_missing.any() else [column]
