"""Reaches memory that another library owns, and has handed over in a PyCapsule."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A prototype of our own, since the attributes of ctypes.pythonapi are shared with other packages.
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    __slots__ = ("__array_interface__", "owner")
    __array_interface__: dict[str, Any]
    owner: object


def array_at(
    address: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    owner: object,
    strides_bytes: tuple[int, ...] | None = None,
) -> NDArray[Any]:
    """An array that keeps `owner` alive. Making it reads nothing at the address."""
    if not address and 0 in shape:
        return np.empty(shape, dtype)
    memory = _Memory()
    memory.owner = owner
    memory.__array_interface__ = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "strides": strides_bytes,
        "typestr": dtype.str,
    }
    array = np.asarray(memory)
    return array.view(dtype) if dtype.names else array


def is_instance(value: object, package: str, name: str) -> bool:
    """isinstance() for a package's class. If nothing has imported it, that has no instances."""
    module = sys.modules.get(package)
    return module is not None and isinstance(value, getattr(module, name, ()))
