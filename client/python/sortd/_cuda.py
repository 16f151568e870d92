"""The few calls of CUDA's driver API that it takes to share GPU memory with the daemon."""

import ctypes
import functools
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from ._errors import Error
from ._library import Export, load

SONAME = "libcuda.so.1"
UUID_BYTES = 16
HANDLE_TYPE_OPAQUE_FD = 1
EXTERNAL_MEMORY_DEDICATED = 0x1


class _HandleDesc(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("padding", c_int),
        ("fd", c_int),
        ("other_handles", c_int * 3),
        ("size", c_uint64),
        ("flags", c_uint),
        ("reserved", c_uint * 16),
    )


class _BufferDesc(ctypes.Structure):
    _fields_ = (
        ("offset", c_uint64),
        ("size", c_uint64),
        ("flags", c_uint),
        ("reserved", c_uint * 16),
    )


PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "cuInit": (c_int, c_uint),
    "cuGetErrorString": (c_int, c_int, POINTER(c_char_p)),
    "cuDeviceGetCount": (c_int, POINTER(c_int)),
    "cuDeviceGet": (c_int, POINTER(c_int), c_int),
    "cuDeviceGetUuid_v2": (c_int, c_void_p, c_int),
    "cuDevicePrimaryCtxRetain": (c_int, POINTER(c_void_p), c_int),
    "cuCtxPushCurrent_v2": (c_int, c_void_p),
    "cuCtxPopCurrent_v2": (c_int, c_void_p),
    "cuCtxGetDevice": (c_int, POINTER(c_int)),
    "cuCtxSynchronize": (c_int,),
    "cuImportExternalMemory": (c_int, POINTER(c_void_p), POINTER(_HandleDesc)),
    "cuExternalMemoryGetMappedBuffer": (c_int, POINTER(c_uint64), c_void_p, POINTER(_BufferDesc)),
    "cuDestroyExternalMemory": (c_int, c_void_p),
    "cuMemFree_v2": (c_int, c_uint64),
    "cuMemcpyDtoD_v2": (c_int, c_uint64, c_uint64, c_size_t),
}


@functools.cache
def driver() -> ctypes.CDLL:
    try:
        return load(SONAME, PROTOTYPES)
    except (OSError, AttributeError) as failure:
        raise Error(f"cannot load the CUDA driver: {failure}", "cuda") from None


def _check(result: int) -> None:
    if result:
        text = c_char_p(b"unknown error")
        driver().cuGetErrorString(result, text)
        raise Error(f"CUDA failed with error {result}: {os.fsdecode(text.value or b'')}", "cuda")


class Device:
    """A GPU's primary context, which is the one that torch and CuPy use."""

    def __init__(self, ordinal: int, handle: int) -> None:
        self.ordinal = ordinal
        self._context = c_void_p()
        self._popped = byref(c_void_p())
        _check(driver().cuDevicePrimaryCtxRetain(self._context, handle))

    def _call(self, function: Any, *arguments: object) -> None:
        _check(driver().cuCtxPushCurrent_v2(self._context))
        try:
            _check(function(*arguments))
        finally:
            driver().cuCtxPopCurrent_v2(self._popped)

    def synchronize(self) -> None:
        """Waits for the work of every stream."""
        self._call(driver().cuCtxSynchronize)

    def import_memory(self, exported: Export) -> tuple[int, c_void_p]:
        """Returns the memory's address and its handle. Success takes over the descriptor."""
        size = exported.allocation_bytes
        flags = EXTERNAL_MEMORY_DEDICATED if exported.dedicated else 0
        handle, address = c_void_p(), c_uint64()
        source = _HandleDesc(HANDLE_TYPE_OPAQUE_FD, fd=exported.fd, size=size, flags=flags)
        self._call(driver().cuImportExternalMemory, handle, source)
        exported.fd = -1
        try:
            map_buffer = driver().cuExternalMemoryGetMappedBuffer
            self._call(map_buffer, address, handle, _BufferDesc(size=size))
        except Error:
            self._call(driver().cuDestroyExternalMemory, handle)
            raise
        return address.value, handle

    def free_memory(self, address: int, handle: c_void_p) -> None:
        self._call(driver().cuMemFree_v2, address)
        self._call(driver().cuDestroyExternalMemory, handle)

    def start_copy(self, target: int, source: int, size_bytes: int) -> None:
        self._call(driver().cuMemcpyDtoD_v2, target, source, size_bytes)


@functools.cache
def _handles() -> list[int]:
    """Each GPU's handle, by its ordinal."""
    count, handle = c_int(), c_int()
    _check(driver().cuInit(0))
    _check(driver().cuDeviceGetCount(count))
    handles = []
    for ordinal in range(count.value):
        _check(driver().cuDeviceGet(handle, ordinal))
        handles.append(handle.value)
    return handles


def current_ordinal() -> int:
    """The GPU of this thread's context, or the first if it has none."""
    handles, handle = _handles(), c_int()
    return 0 if driver().cuCtxGetDevice(handle) else handles.index(handle.value)


def uuid_of(ordinal: int) -> bytes:
    uuid = ctypes.create_string_buffer(UUID_BYTES)
    _check(driver().cuDeviceGetUuid_v2(uuid, _handles()[ordinal]))
    return uuid.raw


@functools.cache
def find_device(uuid: bytes) -> Device:
    for ordinal, handle in enumerate(_handles()):
        if uuid_of(ordinal) == uuid:
            return Device(ordinal, handle)
    raise Error("CUDA does not see the GPU that the daemon uses", "cuda")
