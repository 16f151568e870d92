"""Turns pandas' columns into key columns. It is imported once a pandas object is seen."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._arrow import arrow_column, is_exact_in_numpy, take_arrow
from ._arrow_abi import import_arrow
from ._columns import Column, bytes_column, numpy_column, text_column
from ._keys import KEY_TYPES

MASKED_ARRAYS = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _array(values: Any) -> Any:
    if isinstance(values, pd.MultiIndex):
        raise TypeError("sortd cannot sort a MultiIndex; pass its to_frame() to argsort_table()")
    return values.array if isinstance(values, pd.Series | pd.Index) else values


def _is_key_type(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and (dtype.kind, dtype.itemsize) in KEY_TYPES


def _is_sparse_integer(array: Any) -> bool:
    return isinstance(array, pd.arrays.SparseArray) and array.dtype.kind in "biu"


def _numpy_dtype(array: Any) -> Any:
    """The dtype of the numpy array that holds a plain or a sparse array's values."""
    if isinstance(array, pd.arrays.SparseArray):
        return array.dtype.subtype
    return getattr(array.dtype, "numpy_dtype", array.dtype)


def pandas_column(values: Any) -> Column:
    """`values` is a Series, an Index or an extension array. A float's NaN is not null."""
    array = _array(values)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return arrow_column(import_arrow(array.__arrow_array__()))
    if isinstance(array, pd.Categorical):
        return numpy_column(array.codes).with_nulls(array.codes < 0)
    if isinstance(array, MASKED_ARRAYS):
        numbers = array.to_numpy(_numpy_dtype(array), na_value=0)
        return numpy_column(numbers).with_nulls(array.isna())
    if isinstance(array.dtype, pd.DatetimeTZDtype | pd.PeriodDtype):
        return numpy_column(array.view(np.int64).view("m8[s]"))
    if _is_sparse_integer(array):
        return _sparse_integer_column(array)
    if _is_key_type(_numpy_dtype(array)):
        return numpy_column(np.asarray(array))
    return _object_column(array)


def _sparse_integer_column(array: Any) -> Column:
    """Its fill value may be NaN, for which pandas would make floats of all the integers."""
    is_null = np.asarray(array.isna())
    fill = 0 if pd.isna(array.fill_value) else array.fill_value
    numbers = np.full(len(array), fill, array.dtype.subtype)
    numbers[array.sp_index.indices] = array.sp_values
    return numpy_column(numbers).with_nulls(is_null)


def _object_column(array: Any) -> Column:
    is_null = np.asarray(array.isna())
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        array = np.asarray(array)
        kind = pd.api.types.infer_dtype(array[~is_null])
        if kind == "string":
            return text_column(np.where(is_null, "", array).tolist()).with_nulls(is_null)
        if kind == "bytes":
            return bytes_column(np.where(is_null, b"", array).tolist()).with_nulls(is_null)

    # Only Python can compare other objects. pandas ranks the distinct ones.
    ranks, _ = pd.factorize(array, sort=True)
    return numpy_column(ranks).with_nulls(is_null)


def is_exact(values: Any) -> bool:
    """Whether numpy has a dtype of numbers or times that holds these values."""
    array = _array(values)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return is_exact_in_numpy(import_arrow(array.__arrow_array__()))
    if isinstance(array, pd.Categorical):
        return is_exact(array.categories) and not array.isna().any()
    if isinstance(array, MASKED_ARRAYS) or _is_sparse_integer(array):
        return not array.isna().any()
    return _is_key_type(_numpy_dtype(array))


def to_numpy(values: Any) -> NDArray[Any]:
    """pandas makes floats of sparse uint64s, since it takes their fill value for an int64."""
    array, dense = _array(values), np.asarray(values)
    if _is_sparse_integer(array) and dense.dtype.kind == "f":
        return _sparse_integer_column(array).values
    return dense


def take(values: Any, positions: NDArray[np.intp]) -> Any:
    array = _array(values)
    if isinstance(array.dtype, pd.ArrowDtype):
        taken = type(array)(take_arrow(array.__arrow_array__(), positions))
    elif _is_sparse_integer(array):  # a Series' own take() makes floats of those that have gaps
        taken = array.take(positions)
    else:
        return values.take(positions)

    if isinstance(values, pd.Series):
        return pd.Series(taken, values.index.take(positions), name=values.name)
    return pd.Index(taken, name=values.name) if isinstance(values, pd.Index) else taken


def is_categorical(values: Any) -> bool:
    array = _array(values)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return import_arrow(array.__arrow_array__()).field.is_ordered
    return isinstance(array, pd.Categorical)


def frame_column(frame: pd.DataFrame, label: Any) -> Any:
    """The column or the index level that sort_values() would take the label for."""
    is_level = label is not None and label in frame.index.names
    if is_level and label not in frame.columns:
        return frame.index.get_level_values(label)

    column = frame[label]
    if is_level or not isinstance(column, pd.Series):
        raise ValueError(f"{label!r} names more than one column or index level")
    return column
