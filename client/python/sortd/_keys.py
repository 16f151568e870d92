"""The key types: which numpy dtypes can be sorted, and as which of libsortd's types."""

from typing import Any

import numpy as np

# One row for each type. A dtype's kind and size in bytes give its name and its sortd_key_type.
KEY_TYPES = {
    ("b", 1): ("bool", 7),
    ("i", 1): ("int8", 8),
    ("u", 1): ("uint8", 7),
    ("i", 2): ("int16", 10),
    ("u", 2): ("uint16", 9),
    ("f", 2): ("float16", 11),
    ("i", 4): ("int32", 2),
    ("u", 4): ("uint32", 1),
    ("f", 4): ("float32", 3),
    ("i", 8): ("int64", 5),
    ("u", 8): ("uint64", 4),
    ("f", 8): ("float64", 6),
    ("M", 8): ("datetime64", 5),
    ("m", 8): ("timedelta64", 5),
}

# numpy has no bfloat16, so this dtype stands for a tensor's. The package ml_dtypes adds a real one.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
BFLOAT16_KEY_TYPE = 12

# Bytes, str, and numpy 2's StringDType. These are sorted as columns, and have no key type.
STRING_KINDS = "SUT"


def key_type(dtype: np.dtype[Any]) -> int:
    if dtype.type.__name__ == "bfloat16" or (dtype.names and dtype == BFLOAT16):
        return BFLOAT16_KEY_TYPE
    if row := KEY_TYPES.get((dtype.kind, dtype.itemsize)):
        return row[1]

    names = ", ".join(name for name, _ in KEY_TYPES.values())
    message = f"sortd cannot sort {dtype}; it takes {names}, bfloat16, bytes and str"
    if dtype.names:
        message += ". Name the fields to sort by with order="
    raise TypeError(message)


def check_sortable(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in STRING_KINDS:
        key_type(dtype)


def is_returned_as_numpy(dtype: np.dtype[Any]) -> bool:
    """Whether sort() gives a numpy array for another library's keys of this dtype.

    Release 0.1.0 took only these dtypes, and always returned numpy arrays.
    """
    return dtype.itemsize >= 4 and (dtype.kind, dtype.itemsize) in KEY_TYPES
