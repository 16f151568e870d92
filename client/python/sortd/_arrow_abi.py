"""Imports Arrow data by the PyCapsule interface, without copying it and without pyarrow.

The structs are those of Arrow's C data interface and C stream interface.
"""

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_int64, c_void_p
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._foreign import array_at, capsule_pointer

FLAG_DICTIONARY_ORDERED = 1
UNKNOWN_NULL_COUNT = -1
EXTENSION_KEY = b"ARROW:extension:name"


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


_Schema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", POINTER(_Schema)),
    ("release", CFUNCTYPE(None, POINTER(_Schema))),
    ("private_data", c_void_p),
)
_Array._fields_ = (
    ("length", c_int64),
    ("null_count", c_int64),
    ("offset", c_int64),
    ("n_buffers", c_int64),
    ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", POINTER(_Array)),
    ("release", CFUNCTYPE(None, POINTER(_Array))),
    ("private_data", c_void_p),
)


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, POINTER(_Schema))),
        ("get_next", CFUNCTYPE(c_int, c_void_p, POINTER(_Array))),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


class _Owned:
    """A struct that a stream fills in, and that its consumer must release."""

    def __init__(self, struct: Any) -> None:
        self.struct = struct

    def __del__(self) -> None:
        if self.struct.release:
            self.struct.release(self.struct)


@dataclass(frozen=True)
class Field:
    name: str
    format: str  # of the indices, if there is a dictionary
    children: list["Field"]
    dictionary: "Field | None"
    is_ordered: bool
    extension: str  # the name of a type that is only stored in this format, or ""


@dataclass(frozen=True)
class Chunk:
    length: int
    offset: int
    null_count: int
    buffers: tuple[int, ...]
    children: list["Chunk"]
    dictionary: "Chunk | None"
    owner: object

    def buffer(self, index: int, dtype: DTypeLike, count: int, first: int = 0) -> NDArray[Any]:
        dtype = np.dtype(dtype)
        array = array_at(self.buffers[index] + first * dtype.itemsize, (count,), dtype, self.owner)
        return np.require(array, requirements="A")

    def bitmap(self, index: int) -> NDArray[np.uint8]:
        """The bytes that hold this chunk's bits. Its first is bit `offset % 8`."""
        return self.buffer(
            index, np.uint8, (self.offset % 8 + self.length + 7) // 8, self.offset // 8
        )

    def child(self, index: int) -> "Chunk":
        """A field of a struct, which the struct's own offset and length apply to."""
        child = self.children[index]
        if child.null_count and child.length != self.length:
            child = replace(child, null_count=UNKNOWN_NULL_COUNT)
        return replace(child, offset=child.offset + self.offset, length=self.length)


@dataclass(frozen=True)
class ChunkedArray:
    field: Field
    chunks: list[Chunk]  # none is empty

    def child(self, index: int) -> "ChunkedArray":
        return ChunkedArray(self.field.children[index], [c.child(index) for c in self.chunks])


def is_arrow(value: object) -> bool:
    kind = type(value)  # a data frame's __getattr__ is slow, and looks among its columns
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")


def import_arrow(source: Any) -> ChunkedArray:
    if not hasattr(source, "__arrow_c_array__"):
        return _import_stream(source.__arrow_c_stream__())

    # A capsule releases its struct when it is freed.
    schema, array = source.__arrow_c_array__()
    field = _field(_Schema.from_address(capsule_pointer(schema, b"arrow_schema")))
    chunk = _chunk(_Array.from_address(capsule_pointer(array, b"arrow_array")), array)
    return ChunkedArray(field, [chunk] if chunk.length else [])


def _import_stream(capsule: object) -> ChunkedArray:
    address = capsule_pointer(capsule, b"arrow_array_stream")
    stream = _Stream.from_address(address)

    def fetch(function: Any, struct: _Schema | _Array) -> _Owned:
        if code := function(address, struct):
            reason = stream.get_last_error(address) or b"the Arrow stream failed"
            raise OSError(code, os.fsdecode(reason))
        return _Owned(struct)

    schema = fetch(stream.get_schema, _Schema())
    chunks = []
    while (array := fetch(stream.get_next, _Array())).struct.release:
        if array.struct.length:
            chunks.append(_chunk(array.struct, array))
    return ChunkedArray(_field(schema.struct), chunks)


def _field(schema: _Schema) -> Field:
    return Field(
        (schema.name or b"").decode(),
        schema.format.decode(),
        [_field(child.contents) for child in schema.children[: schema.n_children]],
        _field(schema.dictionary.contents) if schema.dictionary else None,
        bool(schema.flags & FLAG_DICTIONARY_ORDERED),
        _metadata(schema.metadata).get(EXTENSION_KEY, b"").decode(),
    )


def _metadata(address: int | None) -> dict[bytes, bytes]:
    """An int32 counts the pairs. Each key and each value follows an int32 with its size."""
    if not address:
        return {}
    strings = []
    at = address + ctypes.sizeof(c_int32)
    for _ in range(2 * c_int32.from_address(address).value):
        size_bytes = c_int32.from_address(at).value
        at += ctypes.sizeof(c_int32)
        strings.append(ctypes.string_at(at, size_bytes))
        at += size_bytes
    return dict(zip(strings[::2], strings[1::2], strict=True))


def _chunk(array: _Array, owner: object) -> Chunk:
    return Chunk(
        array.length,
        array.offset,
        array.null_count,
        tuple(address or 0 for address in array.buffers[: array.n_buffers]),
        [_chunk(child.contents, owner) for child in array.children[: array.n_children]],
        _chunk(array.dictionary.contents, owner) if array.dictionary else None,
        owner,
    )
