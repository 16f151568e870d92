"""Turns the chunks of an Arrow array of strings into one key column. The caller adds the nulls."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrow_abi import Chunk
from ._columns import Column, offset_dtype

# A view is four int32s. The first is the length, and a string of up to 12 bytes follows it. For a
# longer one, the last two are the index of a buffer and an offset into that.
VIEW_BYTES = 16
INLINE_START = 4
MAX_INLINE_BYTES = 12

# Views are gathered in pieces of this size, and this many at a time so as to work in the cache.
PIECE_BYTES = 16
BLOCK_ROWS = 1 << 14


def offsets_column(chunks: list[Chunk], dtype: DTypeLike) -> Column:
    each = [chunk.buffer(1, dtype, chunk.length + 1, chunk.offset) for chunk in chunks]
    parts = [
        chunk.buffer(2, np.uint8, int(offsets[-1] - offsets[0]), int(offsets[0]))
        for chunk, offsets in zip(chunks, each, strict=True)
    ]
    if len(chunks) == 1 and each[0][0] == 0:
        return Column(parts[0], each[0])

    data = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.uint8), *parts])
    joined = np.zeros(sum(chunk.length for chunk in chunks) + 1, offset_dtype(data.size))
    row = 0
    for offsets in each:
        ends = joined[row + 1 : row + len(offsets)]
        np.subtract(offsets[1:], offsets[0], out=ends, casting="unsafe")
        ends += joined[row]
        row += len(ends)
    return Column(data, joined)


def views_column(chunks: list[Chunk], is_null: NDArray[np.bool_]) -> Column:
    """The daemon takes strings that lie in the order of their rows, as only inline ones need."""
    if not chunks:
        return offsets_column(chunks, np.uint32)
    each = [chunk.buffer(1, np.int32, 4 * chunk.length, 4 * chunk.offset) for chunk in chunks]
    views = (each[0] if len(each) == 1 else np.concatenate(each)).reshape(-1, 4)
    lengths = views[:, 0].copy()
    lengths[is_null] = 0  # a null's view may hold anything

    if lengths.max() > MAX_INLINE_BYTES:
        return _gather_views(chunks, views, lengths)
    offsets = np.arange(INLINE_START, views.nbytes, VIEW_BYTES, dtype=offset_dtype(views.nbytes))
    return Column(views.view(np.uint8).ravel(), offsets, offsets + lengths.view(np.uint32))


def _gather_views(chunks: list[Chunk], views: NDArray[Any], lengths: NDArray[np.int32]) -> Column:
    """Copies each string in whole pieces, so that numpy can do it by indexing."""
    source, buffer_starts, first_buffers = _join_buffers(chunks, views)
    pieces = np.ndarray(source.size - PIECE_BYTES + 1, f"V{PIECE_BYTES}", source, strides=(1,))
    piece_counts = (lengths.view(np.uint32) + (PIECE_BYTES - 1)) // PIECE_BYTES
    data = np.empty(piece_counts.sum(dtype=np.int64), pieces.dtype)
    offsets = np.empty(len(views), offset_dtype(data.nbytes))

    filled = 0
    for row in range(0, len(views), BLOCK_ROWS):
        block = slice(row, row + BLOCK_ROWS)
        counts = piece_counts[block].astype(np.intp)
        buffers = views[block, 2] + first_buffers[block]
        outside = buffer_starts.take(buffers, mode="clip") + views[block, 3]
        inside = np.arange(row, row + len(counts)) * VIEW_BYTES + INLINE_START
        starts = np.where(lengths[block] > MAX_INLINE_BYTES, outside, inside)

        ends = np.cumsum(counts)
        firsts = (ends - counts) * PIECE_BYTES
        addresses = np.repeat(starts - firsts, counts)
        addresses += np.arange(0, ends[-1] * PIECE_BYTES, PIECE_BYTES)
        data[filled : filled + len(addresses)] = pieces[addresses]
        offsets[block] = firsts + filled * PIECE_BYTES
        filled += len(addresses)
    return Column(data.view(np.uint8), offsets, offsets + lengths.view(np.uint32))


def _join_buffers(
    chunks: list[Chunk], views: NDArray[Any]
) -> tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.int32]]:
    """Joins the views and the buffers that they point to, and pads the end for the last piece.

    Also returns where each chunk's buffers start, and for each row the index of its chunk's first.
    """
    parts = [views.view(np.uint8).ravel()]
    total = views.nbytes
    seen: dict[tuple[int, int], int] = {}  # slices of one array share its buffers
    starts: list[int] = []
    first_buffers = []
    for chunk in chunks:
        first_buffers.append(len(starts))
        sizes = chunk.buffer(-1, np.int64, len(chunk.buffers) - 3).tolist()
        for index, size in enumerate(sizes, 2):
            identity = (chunk.buffers[index], size)
            if identity not in seen:
                seen[identity] = total
                parts.append(chunk.buffer(index, np.uint8, size))
                total += size
            starts.append(seen[identity])

    source = np.concatenate([*parts, np.zeros(PIECE_BYTES, np.uint8)])
    lengths = [chunk.length for chunk in chunks]
    return source, np.array(starts), np.array(first_buffers, np.int32).repeat(lengths)
