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

# Views are gathered in pieces of this size, and in blocks of rows that fit in the cache.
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
    """The daemon takes strings that lie in the order of their rows, as only inline ones do."""
    if not chunks:
        return offsets_column(chunks, np.uint32)
    lengths = np.concatenate([_views(chunk)[:, 0] for chunk in chunks]).view(np.uint32)
    lengths[is_null] = 0  # a null's view may hold anything

    if len(chunks) == 1 and lengths.max() <= MAX_INLINE_BYTES:
        data = _views(chunks[0]).view(np.uint8).ravel()
        offsets = np.arange(INLINE_START, data.size, VIEW_BYTES, dtype=offset_dtype(data.size))
    else:
        data, offsets = _gather_views(chunks, lengths)
    ends = lengths.astype(offsets.dtype, copy=False)
    ends += offsets
    return Column(data, offsets, ends)


def _views(chunk: Chunk) -> NDArray[np.int32]:
    return chunk.buffer(1, np.int32, 4 * chunk.length, 4 * chunk.offset).reshape(-1, 4)


def _gather_views(
    chunks: list[Chunk], lengths: NDArray[np.uint32]
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Returns the strings and where each starts. They are copied in whole pieces, by indexing."""
    source, starts_by_chunk = _join_buffers(chunks)
    pieces = np.ndarray(source.size - PIECE_BYTES + 1, f"V{PIECE_BYTES}", source, strides=(1,))
    data = np.empty(int(lengths.sum(dtype=np.int64)) // PIECE_BYTES + len(lengths), pieces.dtype)
    offsets = np.empty(len(lengths), offset_dtype(data.nbytes))
    inline_starts = np.arange(INLINE_START, BLOCK_ROWS * VIEW_BYTES, VIEW_BYTES)

    row = filled = 0
    for chunk, buffer_starts in zip(chunks, starts_by_chunk, strict=True):
        for views in np.split(_views(chunk), range(BLOCK_ROWS, chunk.length, BLOCK_ROWS)):
            block = slice(row, row + len(views))
            source[: views.nbytes] = views.view(np.uint8).ravel()
            starts = buffer_starts.take(views[:, 2], mode="clip") + views[:, 3]
            starts = np.where(
                lengths[block] > MAX_INLINE_BYTES, starts, inline_starts[: len(views)]
            )

            addresses, firsts = _piece_addresses(starts, lengths[block])
            data[filled : filled + len(addresses)] = pieces[addresses]
            offsets[block] = firsts + filled * PIECE_BYTES
            row, filled = block.stop, filled + len(addresses)
    return data[:filled].view(np.uint8), offsets


def _piece_addresses(
    starts: NDArray[np.intp], lengths: NDArray[np.uint32]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each piece of these strings is, and where each string starts once they are joined."""
    counts = ((lengths + (PIECE_BYTES - 1)) // PIECE_BYTES).astype(np.intp)
    firsts = (np.cumsum(counts) - counts) * PIECE_BYTES
    addresses = np.repeat(starts - firsts, counts)
    addresses += np.arange(0, len(addresses) * PIECE_BYTES, PIECE_BYTES)
    return addresses, firsts


def _join_buffers(chunks: list[Chunk]) -> tuple[NDArray[np.uint8], list[NDArray[np.intp]]]:
    """Joins the buffers that views point to, and returns where those of each chunk start.

    There is room in front for one block of views, and at the end for the rest of a last piece.
    """
    total = BLOCK_ROWS * VIEW_BYTES
    parts = [np.empty(total, np.uint8)]
    seen: dict[tuple[int, int], int] = {}  # slices of one array share its buffers
    starts_by_chunk = []
    for chunk in chunks:
        starts = []
        sizes = chunk.buffer(-1, np.int64, len(chunk.buffers) - 3).tolist()
        for index, size in enumerate(sizes, 2):
            identity = (chunk.buffers[index], size)
            if identity not in seen:
                seen[identity] = total
                parts.append(chunk.buffer(index, np.uint8, size))
                total += size
            starts.append(seen[identity])
        starts_by_chunk.append(np.array(starts or [0]))
    return np.concatenate([*parts, np.zeros(PIECE_BYTES, np.uint8)]), starts_by_chunk
