"""Finds libsortd, and declares the part of sortd.h that the binding uses."""

import ctypes
import functools
import os
import shutil
from ctypes import POINTER, c_char_p, c_int, c_uint, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from ._errors import Error

SONAME = "libsortd.so.0"

E_NO_DAEMON = 8
DESCENDING = 0x1
TOP = 0x2
INDICES_IN_SEGMENT = 0x4
BUFFER_DEVICE = 2
BUFFER_EXPORTABLE = 0x1
COLUMN_NUMBERS = 1
COLUMN_STRINGS = 2
COLUMN_FIXED_STRINGS = 3
MAX_COLUMNS = 32

InterruptFn = ctypes.CFUNCTYPE(c_int, c_void_p)


class Array(ctypes.Structure):
    _fields_ = (
        ("buffer", c_void_p),
        ("offset_bytes", c_uint64),
        ("memory", c_void_p),
    )


class Point(ctypes.Structure):
    _fields_ = (
        ("semaphore", c_void_p),
        ("value", c_uint64),
    )


class JobColumn(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int),
        ("flags", c_uint32),
        ("key_type", c_int),
        ("width_bytes", c_uint32),
        ("offset_size_bytes", c_uint32),
        ("data", Array),
        ("offsets", Array),
        ("ends", Array),
        ("data_size_bytes", c_uint64),
        ("validity", Array),
        ("validity_offset_bits", c_uint64),
    )


class Job(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("key_type", c_int),
        ("count", c_uint64),
        ("flags", c_uint32),
        ("algorithm", c_int),
        ("bit_low", c_uint32),
        ("bit_high", c_uint32),
        ("keys", Array),
        ("keys_out", Array),
        ("values", Array),
        ("values_out", Array),
        ("indices_out", Array),
        ("value_size_bytes", c_uint32),
        ("index_size_bytes", c_uint32),
        ("segments", Array),
        ("segment_count", c_uint64),
        ("top_count", c_uint64),
        ("indirect_count", Array),
        ("reservation", c_void_p),
        ("wait", Point),
        ("signal", Point),
        ("columns", POINTER(JobColumn)),
        ("column_count", c_uint64),
    )


class Export(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("fd", c_int),
        ("device_uuid", c_uint8 * 16),
        ("driver_uuid", c_uint8 * 16),
        ("allocation_bytes", c_uint64),
        ("buffer_usage", c_uint64),
        ("memory_type", c_uint32),
        ("dedicated", c_uint32),
    )


# Each function's result type, and then the types of its parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "sortd_error_name": (c_char_p, c_int),
    "sortd_client_new": (c_void_p,),
    "sortd_client_free": (None, c_void_p),
    "sortd_connect": (c_int, c_void_p, c_char_p),
    "sortd_message": (c_char_p, c_void_p),
    "sortd_client_set_copy_threads": (None, c_void_p, c_uint),
    "sortd_client_set_timeout": (None, c_void_p, c_int),
    "sortd_client_set_interrupt": (None, c_void_p, InterruptFn, c_void_p),
    "sortd_client_dispatch": (c_int, c_void_p),
    "sortd_buffer_from_memfd": (c_int, c_void_p, c_int, c_uint64, c_uint32, POINTER(c_void_p)),
    "sortd_buffer_new": (c_int, c_void_p, c_int, c_uint64, c_uint32, POINTER(c_void_p)),
    "sortd_buffer_export": (c_int, c_void_p, POINTER(Export)),
    "sortd_buffer_write": (c_int, c_void_p, c_uint64, c_void_p, c_uint64),
    "sortd_buffer_free": (None, c_void_p),
    "sortd_run": (c_int, c_void_p, POINTER(Job), c_void_p),
}


def _candidates() -> list[str]:
    if named := os.environ.get("SORTD_LIBRARY"):
        return [named]
    if (bundled := Path(__file__).with_name(SONAME)).exists():
        return [str(bundled)]
    if program := shutil.which("sortd"):
        prefix = Path(program).resolve().parent.parent
        return [SONAME, *(str(prefix / folder / SONAME) for folder in ("lib", "lib64"))]
    return [SONAME]


def load(name: str, prototypes: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    loaded = ctypes.CDLL(name)
    for symbol, (result, *parameters) in prototypes.items():
        function = getattr(loaded, symbol)
        function.restype = result
        function.argtypes = parameters
    return loaded


@functools.cache
def library() -> ctypes.CDLL:
    """Loads libsortd at first use, so that a host that only schedules Dask's work can lack it.

    Every call through it releases the GIL.
    """
    reasons = []
    for name in _candidates():
        try:
            return load(name, PROTOTYPES)
        except (OSError, AttributeError) as failure:
            reasons.append(str(failure))
    raise Error(
        "cannot load libsortd; install sortd and put its bin folder on PATH, or set SORTD_LIBRARY "
        f"to the path of {SONAME}. Tried:\n  " + "\n  ".join(reasons),
        "no-library",
    )
