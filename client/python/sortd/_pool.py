"""GPU memory that the daemon exports and CUDA imports, handed out in blocks.

The daemon keeps an exported buffer until its client disconnects, and all of a job's buffers must be
one client's. So each GPU's pool has a connection of its own, which threads take turns on, and it
reuses its blocks instead of freeing them. Any thread may give a block back, without a lock.
"""

import bisect
import ctypes
import functools
import math
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from . import _cuda
from ._connection import Connection
from ._library import Array, Job
from ._rows import row_offsets
from ._tensor import CUDA, Tensor

MIN_BLOCK_BYTES = 512

# Smaller blocks are cut from a buffer of this size, since a client may have only so many buffers.
MIN_BUFFER_BYTES = 2 << 20

MAX_CACHED = 64  # of prepared jobs, and of arrays of segments


class _Buffer(NamedTuple):
    address: int
    size_bytes: int
    buffer: ctypes.c_void_p
    cuda_handle: ctypes.c_void_p
    device: _cuda.Device


# A block's address for CUDA, and its place for a job.
_FreeList = list[tuple[int, Array]]


class _Block:
    """Owns a tensor's memory, and keeps the pool's imports alive."""

    __slots__ = ("entry", "free_list", "pool")

    def __init__(self, pool: "Pool", free_list: _FreeList) -> None:
        self.entry, self.free_list, self.pool = free_list.pop(), free_list, pool

    def __del__(self) -> None:
        self.free_list.append(self.entry)


@functools.lru_cache
def _size_class(size_bytes: int) -> int:
    """Rounds up to a power of two, or above the least buffer by at most a quarter."""
    power = max(1 << (size_bytes - 1).bit_length(), MIN_BLOCK_BYTES)
    step = power if power <= MIN_BUFFER_BYTES else power // 8
    return -(-max(size_bytes, 1) // step) * step


class Pool:
    """Use it only inside `with pooled()`. It is on another GPU if the daemon lacks this one."""

    def __init__(self, ordinal: int) -> None:
        self.connection = Connection()
        self.prepared: dict[Hashable, Any] = {}  # jobs that can run again; see _device.py
        self._buffers: list[_Buffer] = []  # in order of address
        self._free_lists: defaultdict[int, _FreeList] = defaultdict(list)
        self._segments: dict[tuple[int, int], tuple[Tensor, Array]] = {}
        weakref.finalize(self, _free_imports, os.getpid(), self._buffers).atexit = False
        try:
            self.connection.open()
            self.connection.prefer_device(_cuda.uuid_of(ordinal))
            self.device = self._grow(MIN_BLOCK_BYTES)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Disconnects. The memory lasts until no tensor is in it."""
        self.connection.close()
        self._segments.clear()
        self.prepared.clear()

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[Tensor, Array]:
        """CUDA's work on the block's last tensor may still be pending."""
        block_bytes = _size_class(math.prod(shape) * dtype.itemsize)
        free_list = self._free_lists[block_bytes]
        if not free_list:
            self._grow(block_bytes)
        block = _Block(self, free_list)
        address, place = block.entry
        return Tensor(address, shape, dtype, (CUDA, self.device.ordinal), block), place

    def _grow(self, block_bytes: int) -> _cuda.Device:
        size_bytes = max(block_bytes, MIN_BUFFER_BYTES)
        if size_bytes >= 1 << 64:
            raise MemoryError(f"no GPU has {size_bytes} bytes")
        buffer, exported = self.connection.export(size_bytes)
        try:
            device = _cuda.find_device(bytes(exported.device_uuid))
            address, handle = device.import_memory(exported)
        finally:
            if exported.fd >= 0:
                os.close(exported.fd)
        bisect.insort(self._buffers, _Buffer(address, size_bytes, buffer, handle, device))
        offsets = range(0, size_bytes, block_bytes)
        self._free_lists[block_bytes] += ((address + o, Array(buffer, o)) for o in offsets)
        return device

    def locate(self, tensor: Tensor) -> Array | None:
        """Says where a tensor is, or returns None if a job cannot use it there."""
        address = tensor.address
        found = self._buffers[bisect.bisect_left(self._buffers, (address + 1,)) - 1]
        offset = address - found.address
        is_inside = 0 <= offset <= found.size_bytes - tensor.nbytes
        if is_inside and not tensor.strides_bytes and address % tensor.dtype.itemsize == 0:
            return Array(found.buffer, offset)
        return None

    def segments(self, job: Job) -> tuple[Tensor, Array]:
        """The offsets of a job's rows. The last few are kept on the GPU for the next call."""
        shape = (job.count, job.segment_count)
        if shape not in self._segments:
            offsets = row_offsets(job)
            tensor, place = self.allocate(offsets.shape, offsets.dtype)
            self.device.synchronize()
            self.connection.write(place.buffer, place.offset_bytes, offsets)
            remember(self._segments, shape, (tensor, place))
        return self._segments[shape]


def remember(cache: dict[Any, Any], key: Hashable, value: object) -> None:
    if len(cache) >= MAX_CACHED:
        del cache[next(iter(cache))]
    cache[key] = value


def _free_imports(process: int, buffers: list[_Buffer]) -> None:
    if process == os.getpid() and buffers:  # the child of a fork may not use CUDA
        buffers[0].device.synchronize()
        for buffer in buffers:
            buffer.device.free_memory(buffer.address, buffer.cuda_handle)


class _Lender:
    """Lends the pool to one `with` block at a time, and replaces it if its daemon has gone."""

    def __init__(self, ordinal: int) -> None:
        self._ordinal = ordinal
        self._lock = threading.RLock()
        self._is_lent = False
        self._pool: Pool | None = None

    def __enter__(self) -> Pool:
        self._acquire()
        try:
            if not (self._pool and self._pool.connection.is_open()):
                self._close()
                self._pool = Pool(self._ordinal)
        except BaseException:
            self.__exit__()
            raise
        return self._pool

    def __exit__(self, *_: object) -> None:
        self._is_lent = False
        self._lock.release()

    def _acquire(self) -> None:
        self._lock.acquire()
        if self._is_lent:
            self._lock.release()
            raise RuntimeError(
                "a signal handler cannot use the GPU memory of the call it interrupts"
            )
        self._is_lent = True

    def _close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.close()

    def release(self) -> None:
        self._acquire()
        try:
            self._close()
        finally:
            self.__exit__()

    def close_if_idle(self) -> None:
        if not self._is_lent:
            self._close()


_lenders: dict[int, _Lender] = {}


def pooled(ordinal: int) -> _Lender:
    """The pool for the GPU that CUDA gives this number."""
    return _lenders.get(ordinal) or _lenders.setdefault(ordinal, _Lender(ordinal))


def release_pools() -> None:
    for lender in list(_lenders.values()):
        lender.release()


def _reset_after_fork() -> None:
    for lender in _lenders.values():
        lender.close_if_idle()
    _lenders.clear()


os.register_at_fork(after_in_child=_reset_after_fork)
