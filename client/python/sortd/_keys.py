"""Which of numpy's dtypes are keys, and of which of libsortd's types."""

from typing import Any

import numpy as np

from ._library import F32, F64, I32, I64, U32, U64

# By kind and size in bytes.
KEY_TYPES = {
    ("u", 4): U32,
    ("i", 4): I32,
    ("f", 4): F32,
    ("u", 8): U64,
    ("i", 8): I64,
    ("f", 8): F64,
    ("M", 8): I64,
    ("m", 8): I64,
}


def key_type(dtype: np.dtype[Any]) -> int:
    if found := KEY_TYPES.get((dtype.kind, dtype.itemsize)):
        return found

    message = (
        f"sortd cannot sort {dtype}; it takes int32, uint32, float32, int64, uint64, float64, "
        "datetime64 and timedelta64"
    )
    if dtype.kind in "biuf" and dtype.itemsize < 4:
        message += f". Widen it with .astype('{'float32' if dtype.kind == 'f' else 'int32'}')"
    raise TypeError(message)
