"""Creates arrays in shared memory, and recognises them and their views by address."""

import fcntl
import math
import mmap
import os
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._connection import Connection, Region, connected, release_everywhere, repeated_if_stopping
from ._library import Array

# The regions of the live arrays, by the address at which each is mapped.
_regions: dict[int, Region] = {}


def new_shared(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    region = Region(
        os.memfd_create("sortd", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING),
        max(math.prod(shape), 1) * max(dtype.itemsize, 1),
    )
    try:
        array: NDArray[Any] = np.ndarray(shape, dtype, _map(region))
    except BaseException:
        _release(region)
        raise

    # Views keep this array alive, and it is finalized before its address can be used again.
    _regions[array.ctypes.data] = region
    weakref.finalize(array, _release_at, array.ctypes.data).atexit = False
    return array


def _map(region: Region) -> mmap.mmap:
    os.ftruncate(region.memfd, region.size_bytes)
    fcntl.fcntl(region.memfd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)

    # Register before mapping, since the library refuses a size that the machine cannot hold.
    _register(region)
    return mmap.mmap(region.memfd, region.size_bytes, mmap.MAP_SHARED | mmap.MAP_POPULATE)


@repeated_if_stopping
def _register(region: Region) -> None:
    with connected() as connection:
        connection.buffer(region)


def _release_at(address: int) -> None:
    _release(_regions.pop(address))


def _release(region: Region) -> None:
    release_everywhere(region)
    os.close(region.memfd)


def locate(connection: Connection, array: NDArray[Any]) -> Array:
    """Says where a contiguous, aligned array is, for a job on this connection."""
    address = array.ctypes.data
    for start, region in _regions.copy().items():
        if 0 <= address - start <= region.size_bytes - array.nbytes:
            return Array(connection.buffer(region), address - start)
    return Array(None, 0, address)
