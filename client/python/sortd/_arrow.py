"""Turns an Arrow array into a key column. One chunk of numbers or strings is not copied."""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrow_abi import Chunk, ChunkedArray, Field, import_arrow
from ._arrow_strings import offsets_column, views_column
from ._columns import NAT, Column, ranks_of, unpack_bits

NULL, STRUCT, FIXED_LIST = "n", "+s", "+w:"

# Each format's dtype. A format's parameters, such as a zone, follow a colon.
INTEGERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "C": "u1", "S": "u2", "I": "u4", "L": "u8"}
NUMBERS = INTEGERS | {"e": "f2", "f": "f4", "g": "f8"}
TIMES_OF_DAY = {"tts": "i4", "ttm": "i4", "ttu": "i8", "ttn": "i8"}
UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
TIMESTAMPS = {f"ts{letter}": f"M8[{unit}]" for letter, unit in UNITS.items()}
DURATIONS = {f"tD{letter}": f"m8[{unit}]" for letter, unit in UNITS.items()}
TIMES = {"tdD": "M8[D]", "tdm": "M8[ms]"} | TIMESTAMPS | DURATIONS
STORED_AS = NUMBERS | TIMES_OF_DAY | dict.fromkeys(TIMES, "i8") | {"tdD": "i4"}
STRING_OFFSETS = {"u": "u4", "z": "u4", "U": "u8", "Z": "u8"}
STRING_VIEWS = ("vu", "vz")
POLARS_INT128, POLARS_UINT128 = "_pli128", "_plu128"
BOOL8, OPAQUE = "arrow.bool8", "arrow.opaque"  # extension types that do not sort as they are stored


def arrow_column(array: ChunkedArray) -> Column:
    if array.field.extension == OPAQUE:
        raise TypeError("sortd cannot know the order of an opaque Arrow type; cast it first")
    if array.field.format == NULL:
        count = sum(chunk.length for chunk in array.chunks)
        return Column(np.zeros(count, np.uint8)).with_nulls(np.ones(count, bool))
    if array.field.dictionary:
        return _dictionary_column(array, array.field.dictionary)

    column = _values_column(array)
    if not any(map(_may_have_nulls, array.chunks)):
        return column
    if len(array.chunks) > 1:
        return column.with_nulls(is_null(array))
    (chunk,) = array.chunks
    return replace(column, validity=chunk.bitmap(0), validity_offset_bits=chunk.offset % 8)


def _values_column(array: ChunkedArray) -> Column:
    name, _, parameters = array.field.format.partition(":")
    if array.field.extension == BOOL8:
        return Column(_values(array, np.int8) != 0)
    if name in STORED_AS:
        return Column(_values(array, STORED_AS[name]))
    if name in STRING_OFFSETS:
        return offsets_column(array.chunks, STRING_OFFSETS[name])
    if name in STRING_VIEWS:
        return views_column(array.chunks, is_null(array))
    if name == "b":
        return Column(_joined([_bits(chunk, 1) for chunk in array.chunks], bool))
    if name == "w" and parameters == "0":
        return Column(np.zeros(sum(chunk.length for chunk in array.chunks), np.uint8))
    if name == "w":
        return Column(_values(array, f"S{parameters}"))
    if name == "d":
        _precision, _scale, bits, *_ = [*parameters.split(","), "128"]
        return _integer_column(array, int(bits) // 8, is_signed=True)
    if name in (POLARS_INT128, POLARS_UINT128):
        return _integer_column(array, 16, is_signed=name == POLARS_INT128)
    raise TypeError(
        f"sortd cannot sort the Arrow format {array.field.format!r}; it takes numbers, decimals, "
        "booleans, times, strings, binaries, and dictionaries of those"
    )


def _joined(parts: list[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])


def _values(array: ChunkedArray, dtype: DTypeLike) -> NDArray[Any]:
    return _joined([c.buffer(1, dtype, c.length, c.offset) for c in array.chunks], dtype)


def _bits(chunk: Chunk, index: int) -> NDArray[np.bool_]:
    return unpack_bits(chunk.bitmap(index), chunk.offset % 8, chunk.length)


def _may_have_nulls(chunk: Chunk) -> bool:
    return bool(chunk.null_count and chunk.buffers and chunk.buffers[0])


def is_null(array: ChunkedArray) -> NDArray[np.bool_]:
    parts = [~_bits(c, 0) if _may_have_nulls(c) else np.zeros(c.length, bool) for c in array.chunks]
    return _joined(parts, bool)


def has_nulls(array: ChunkedArray) -> bool:
    return any(map(_may_have_nulls, array.chunks)) and bool(is_null(array).any())


def _integer_column(array: ChunkedArray, size_bytes: int, is_signed: bool) -> Column:
    """An integer of over 8 bytes compares as a string, high byte first, with its sign inverted."""
    if size_bytes <= 8:
        return Column(_values(array, f"i{size_bytes}"))
    words = _values(array, f"V{size_bytes}").view("<u8").reshape(-1, size_bytes // 8)
    strings = words[:, ::-1].astype(">u8", order="C")
    if is_signed:
        strings[:, 0] ^= np.uint64(1 << 63)
    return Column(strings.ravel().view(f"S{size_bytes}"))


def _dictionary_column(array: ChunkedArray, field: Field) -> Column:
    """Each row gets a number that sorts as its entry does: by place if ordered, else by value."""
    dictionaries, starts = _distinct_dictionaries(array)
    entries = arrow_column(ChunkedArray(field, dictionaries))
    rows_null = is_null(array)
    if not len(entries):
        return Column(np.zeros(len(rows_null), np.uint8)).with_nulls(rows_null)

    indices = [c.buffer(1, INTEGERS[array.field.format], c.length, c.offset) for c in array.chunks]

    def look_up(table: NDArray[Any]) -> NDArray[Any]:
        # A null row's index may be any number. The entry after the last serves an empty dictionary.
        table = np.append(table, table[:1])
        parts = [table[s:].take(i, mode="clip") for s, i in zip(starts, indices, strict=True)]
        return _joined(parts, table.dtype)

    if array.field.is_ordered:
        keys = _places(entries, dictionaries)
    else:
        keys = entries.values if entries.holds_numbers() else ranks_of(entries)
    if entries.validity is not None:
        rows_null |= look_up(~entries.is_valid())

    are_indices_keys = keys.dtype.kind in "iu" and bool((keys[:-1] < keys[1:]).all())
    if are_indices_keys and len(dictionaries) == 1:
        return Column(_joined(indices, indices[0].dtype)).with_nulls(rows_null)
    return Column(look_up(keys)).with_nulls(rows_null)


def _distinct_dictionaries(array: ChunkedArray) -> tuple[list[Chunk], list[int]]:
    """Chunks often share one. Also returns where each chunk's starts, once they are joined."""
    dictionaries: list[Chunk] = []
    seen: dict[object, int] = {}
    starts, total = [], 0
    for chunk in array.chunks:
        dictionary = chunk.dictionary
        assert dictionary
        identity = (dictionary.buffers, dictionary.offset, dictionary.length)
        if identity not in seen and dictionary.length:
            seen[identity] = total
            dictionaries.append(dictionary)
            total += dictionary.length
        starts.append(seen.get(identity, total))
    return dictionaries, starts


def _places(entries: Column, dictionaries: list[Chunk]) -> NDArray[Any]:
    """Each entry's place in the longest of the ordered dictionaries, which must hold them all."""
    if len(dictionaries) == 1:
        return np.arange(len(entries), dtype=np.min_scalar_type(len(entries)))

    ranks = ranks_of(entries)
    each = np.split(ranks, np.cumsum([dictionary.length for dictionary in dictionaries])[:-1])
    longest = max(each, key=len)
    places = np.full(len(entries), -1)
    places[longest] = np.arange(len(longest))
    if any((np.diff(places[part], prepend=-1) <= 0).any() for part in each):
        raise ValueError("the chunks of an ordered dictionary array disagree on its order")
    return places.take(ranks)


def entries_of(array: ChunkedArray) -> ChunkedArray | None:
    """The entries of all the dictionaries, if it is a dictionary array."""
    field = array.field.dictionary
    return ChunkedArray(field, _distinct_dictionaries(array)[0]) if field else None


def is_exact_in_numpy(array: ChunkedArray) -> bool:
    """Whether numpy has a dtype for these values. NaT serves as a null, and NaN does not."""
    if array.field.extension:
        return False
    if entries := entries_of(array):
        return not has_nulls(array) and not has_nulls(entries) and is_exact_in_numpy(entries)

    name, _, zone = array.field.format.partition(":")
    if name not in TIMES:
        return name in (*NUMBERS, "b") and not has_nulls(array)
    if zone:
        return False
    numbers = _values(array, STORED_AS[name])
    return numbers.min(initial=0) != NAT or bool(is_null(array)[numbers == NAT].all())


def present_values(array: ChunkedArray) -> NDArray[Any]:
    """Of an array that is exact in numpy: its values but for nulls, or its dictionaries'."""
    array = entries_of(array) or array
    column = arrow_column(array)
    values = column.values if column.validity is None else column.values[column.is_valid()]
    name = array.field.format.partition(":")[0]
    return values.astype(TIMES[name]) if name in TIMES else values


def take_arrow(source: Any, positions: NDArray[np.intp]) -> Any:
    """The interface cannot build an array of another library's, so that gets pyarrow's."""
    pyarrow = importlib.import_module("pyarrow")
    if not isinstance(source, pyarrow.Array | pyarrow.ChunkedArray):
        is_chunked = not hasattr(source, "__arrow_c_array__")
        source = pyarrow.chunked_array(source) if is_chunked else pyarrow.array(source)

    field = import_arrow(source.slice(0, 0)).field
    if field.format in STRING_VIEWS:  # pyarrow 27 cannot take from these
        return source.cast(pyarrow.large_binary()).take(positions).cast(source.type)
    if field.is_ordered and isinstance(source, pyarrow.ChunkedArray) and len(source):
        # pyarrow joins dictionaries in the order in which it meets their entries.
        longest = max(filter(len, source.chunks), key=lambda chunk: len(chunk.dictionary))
        return pyarrow.chunked_array([longest[:1], *source.chunks]).take(positions + 1)
    return source.take(positions)
