"""Tensors, which come from other libraries and go to them by DLPack."""

import ctypes
import math
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._foreign import array_at, capsule_pointer
from ._keys import BFLOAT16, KEY_TYPES

# Values of DLDeviceType. The CPU can read the memory of the first three.
CPU, CUDA_HOST, ROCM_HOST, CUDA, CUDA_MANAGED = 1, 3, 11, 2, 13

# Each dtype, by its DLDataTypeCode and its size in bits.
CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}
DTYPES = {(CODES[k], 8 * size): np.dtype(f"{k}{size}") for k, size in KEY_TYPES if k in CODES}
DTYPES[CODES["V"], 16] = BFLOAT16
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class _DLTensor(ctypes.Structure):
    """The start of a DLManagedTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Tensor:
    """An array that may be on the GPU, as from sortd.empty(..., device=True).

    It has no operations of its own. torch.from_dlpack() and cupy.from_dlpack() wrap it without a
    copy, and its memory lasts as long as any such wrapper does.
    """

    __module__ = "sortd"
    __slots__ = ("_device", "_owner", "address", "dtype", "nbytes", "shape", "strides_bytes")

    def __init__(
        self,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        device: tuple[int, int],
        owner: object,
        strides_bytes: tuple[int, ...] | None = None,
    ) -> None:
        self.address = address
        self.shape = shape
        self.dtype = dtype
        self.nbytes = math.prod(shape) * dtype.itemsize
        self.strides_bytes = strides_bytes  # None if it is contiguous
        self._device = device
        self._owner = owner

    def __repr__(self) -> str:
        name = "bfloat16" if self.dtype == BFLOAT16 else self.dtype.name
        return f"<sortd.Tensor of {name}, shape {self.shape}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """No work on the tensor is pending, so no stream needs to wait."""
        if copy or dl_device not in (None, self._device):
            raise BufferError(
                "a sortd.Tensor cannot copy itself; wrap it first, and then copy that"
            )

        # numpy makes the capsule, without touching the memory. Its deleter is in C, so unlike a
        # callback of ctypes it is safe while an exception is being raised, and at exit.
        capsule = self._view(UNSIGNED[self.dtype.itemsize]).__dlpack__()
        exported = _DLTensor.from_address(capsule_pointer(capsule, b"dltensor"))
        exported.device_type, exported.device_id = self._device
        exported.code = CODES[self.dtype.kind]
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device[0] != CUDA or self.dtype == BFLOAT16:
            raise AttributeError("only DLPack can describe this tensor")
        return {
            "version": 3,
            "data": (self.address if self.nbytes else 0, False),
            "shape": self.shape,
            "strides": self.strides_bytes,
            "typestr": self.dtype.str,
        }

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]:
        if self._device[0] not in (CPU, CUDA_HOST, ROCM_HOST):
            raise TypeError("this tensor is on the GPU; wrap it in torch or CuPy to copy it")
        return self._view(self.dtype).copy() if copy else self._view(self.dtype)

    def _view(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        return array_at(self.address, self.shape, dtype, self._owner, self.strides_bytes)


def import_capsule(capsule: object) -> Tensor:
    """The capsule is not consumed, so it calls its own deleter when the tensor lets it go."""
    source = _DLTensor.from_address(capsule_pointer(capsule, b"dltensor"))
    dtype = DTYPES.get((source.code, source.bits))
    if dtype is None or source.lanes != 1:
        raise TypeError(
            f"sortd cannot sort a tensor of DLPack's type {source.code}, with {source.bits} bits; "
            "it takes bool, integers, and floats of 16 to 64 bits"
        )

    shape = tuple(source.shape[: source.ndim])
    strides_bytes = None
    if source.strides and not _is_contiguous(shape, strides := source.strides[: len(shape)]):
        strides_bytes = tuple(stride * dtype.itemsize for stride in strides)
    address = (source.data or 0) + source.byte_offset
    device = (source.device_type, source.device_id)
    return Tensor(address, shape, dtype, device, capsule, strides_bytes)


def _is_contiguous(shape: tuple[int, ...], strides: list[int]) -> bool:
    step = 1
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        if stride != step and length != 1:
            return 0 in shape
        step *= length
    return True
