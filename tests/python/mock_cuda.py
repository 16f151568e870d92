"""Stands in for CUDA and CuPy where there is no GPU.

Lavapipe's exported memory is a file that the host can map, so "device" addresses are ordinary ones.
A copy takes effect only at the next synchronize(), so that a missing one gives a wrong result.
"""

import ctypes
import mmap
import os
import struct
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray
from sortd import Tensor
from sortd._foreign import array_at
from sortd._library import Export
from sortd._tensor import CUDA


class Device:
    ordinal = 0

    def __init__(self) -> None:
        self.mappings: dict[int, mmap.mmap] = {}
        self.copy_count = 0
        self._copies: list[tuple[int, int, int]] = []

    def synchronize(self) -> None:
        while self._copies:
            ctypes.memmove(*self._copies.pop(0))

    def start_copy(self, target: int, source: int, size_bytes: int) -> None:
        self.copy_count += 1
        self._copies.append((target, source, size_bytes))

    def import_memory(self, exported: Export) -> tuple[int, None]:
        """Mesa starts the file with its size and the offset of the memory."""
        mapping = mmap.mmap(exported.fd, os.fstat(exported.fd).st_size)
        _, offset = struct.unpack_from("NN", mapping)
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapping, offset))
        self.mappings[address] = mapping
        return address, None

    def free_memory(self, address: int, _handle: None) -> None:
        self.mappings.pop(address).close()


class Array(np.ndarray[Any, Any]):
    """A numpy array that claims to be on the GPU."""

    def __dlpack_device__(self) -> Any:
        return (CUDA, 0)

    def __dlpack__(self, **_: Any) -> Any:
        tensor = Tensor(self.ctypes.data, self.shape, self.dtype, (CUDA, 0), self, self.strides)
        return tensor.__dlpack__()

    @property
    def data(self) -> Any:
        return types.SimpleNamespace(ptr=self.ctypes.data)

    @property
    def device(self) -> Any:
        return types.SimpleNamespace(id=0)

    def get(self) -> NDArray[Any]:
        return np.array(self)


def from_dlpack(tensor: Tensor) -> Array:
    return array_at(tensor.address, tensor.shape, tensor.dtype, tensor).view(Array)


@contextmanager
def mocked() -> Iterator[tuple[Any, Device]]:
    """Gives the module that `import cupy` would, and the device."""
    cupy: Any = types.ModuleType("cupy")
    cupy.ndarray, cupy.from_dlpack = Array, from_dlpack
    cupy.asarray = lambda array: np.array(array).view(Array)
    device = Device()
    real = sys.modules.get("cupy")
    sys.modules["cupy"] = cupy
    try:
        with mock.patch.multiple(
            "sortd._cuda",
            current_ordinal=lambda: 0,
            uuid_of=lambda _ordinal: b"an unknown GPU\0\0",
            find_device=lambda _uuid: device,
        ):
            yield cupy, device
    finally:
        del sys.modules["cupy"]
        if real:
            sys.modules["cupy"] = real
