"""Sorts tensors on the GPU, without their keys leaving it.

A job can use only contiguous tensors in the pool's memory, so others are copied within the GPU. The
daemon knows nothing of CUDA's streams: all their work is awaited before a job, and a call returns
only once its result is complete.

Such a job can take under 0.1 ms, and preparing it here a third as long. So one that needed no copy
is kept, and is run again when a call has the same arguments and its tensors are in the same places.
"""

import ctypes
import math
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from ._connection import repeated_if_stopping
from ._foreign import is_instance
from ._keys import key_type
from ._library import COLUMN_NUMBERS, DESCENDING, MAX_COLUMNS, Array, Job, JobColumn
from ._pool import Pool, pooled, remember
from ._request import Request
from ._rows import new_job
from ._tensor import CPU, CUDA, CUDA_HOST, CUDA_MANAGED, ROCM_HOST, Tensor, import_capsule

POSITION = np.dtype(np.int64)

# For __dlpack__(stream=...): no stream need wait, since the whole GPU is awaited.
NO_STREAM = -1


def is_on_device(a: Any) -> bool:
    """A library that converts its GPU arrays for numpy, as JAX does, is left to do so."""
    if is_instance(a, "torch", "Tensor"):
        return bool(a.is_cuda)
    if isinstance(a, Tensor) or is_instance(a, "cupy", "ndarray") or not hasattr(a, "__array__"):
        device = getattr(a, "__dlpack_device__", None)
        return device is not None and device()[0] not in (CPU, CUDA_HOST, ROCM_HOST)
    return False


class _Operand:
    """A caller's tensor, and torch or CuPy if it is theirs. They can rearrange its layout."""

    __slots__ = ("library", "source", "tensor")

    def __init__(self, source: Any) -> None:
        self.source = source
        self.library: ModuleType | None = None
        if isinstance(source, Tensor):
            self.tensor = source
        elif is_instance(source, "torch", "Tensor"):
            self.library = sys.modules["torch"]
            self.tensor = import_torch(source)
        else:
            self.library = sys.modules["cupy"] if is_instance(source, "cupy", "ndarray") else None
            self.tensor = import_capsule(source.__dlpack__(stream=NO_STREAM))

    def arranged(self, shape: tuple[int, ...], axis: int) -> "_Operand":
        """With this shape, and then the axis swapped for the last."""
        tensor = self.tensor
        if axis != len(shape) - 1:
            return _Operand(self.rearrangeable().swapaxes(axis, -1))
        if shape == tensor.shape:
            return self
        if self.library is None and not tensor.strides_bytes:
            device = tensor.__dlpack_device__()
            return _Operand(Tensor(tensor.address, shape, tensor.dtype, device, tensor))
        return _Operand(self.rearrangeable().reshape(shape))

    def rearrangeable(self) -> Any:
        if self.library is None:
            raise ValueError(
                "only a contiguous tensor of this kind can be sorted, and along its last axis; "
                "wrap it with torch.from_dlpack() or cupy.from_dlpack()"
            )
        return self.source

    def check_device(self, pool: Pool) -> None:
        kind, ordinal = self.tensor.__dlpack_device__()
        if kind not in (CUDA, CUDA_MANAGED):
            raise TypeError(f"the tensor is on DLPack's device type {kind}; sortd takes CUDA's")
        if ordinal != pool.device.ordinal:
            raise ValueError(
                f"the tensor is on GPU {ordinal}, but the job is on GPU {pool.device.ordinal}"
            )

    def stage(self, pool: Pool) -> tuple[Tensor, Array]:
        """Returns this tensor if a job can read it, or else starts a copy that it can."""
        self.check_device(pool)
        if place := pool.locate(self.tensor):
            return self.tensor, place

        staged, place = pool.allocate(self.tensor.shape, self.tensor.dtype)
        pool.device.synchronize()
        if not self.tensor.strides_bytes:
            pool.device.start_copy(staged.address, self.tensor.address, staged.nbytes)
        else:
            _wrap(self.library, staged)[...] = self.rearrangeable()
        return staged, place

    def assign(self, pool: Pool, result: Tensor) -> None:
        pool.device.synchronize()
        if not self.tensor.strides_bytes:
            pool.device.start_copy(self.tensor.address, result.address, result.nbytes)
        else:
            self.rearrangeable()[...] = _wrap(self.library, result)
        pool.device.synchronize()


def _wrap(library: ModuleType | None, tensor: Tensor) -> Any:
    if library is None:
        return tensor
    return library.from_dlpack(tensor.__dlpack__() if library.__name__ == "torch" else tensor)


def import_torch(source: Any) -> Tensor:
    """Avoids torch's __dlpack__(), which is written in Python and looks at the streams."""
    if source.requires_grad:
        raise TypeError("sortd does not record gradients; pass tensor.detach()")
    return import_capsule(sys.modules["torch"].to_dlpack(source.resolve_neg()))


@dataclass(slots=True)
class _PreparedJob:
    job: Job
    output_field: str
    new_result: tuple[tuple[int, ...], np.dtype[Any]] | None  # unless the job writes to `out`
    library: ModuleType | None
    segments: Tensor | None = None  # which the job points to

    def run(self, pool: Pool) -> Tensor | None:
        result = None
        if self.new_result:
            result, place = pool.allocate(*self.new_result)
            setattr(self.job, self.output_field, place)
        pool.device.synchronize()
        pool.connection.run(self.job)
        return result


def _layout(a: Any) -> tuple[Any, ...] | None:
    """A tensor's GPU and all else that a job depends on, or None if that is not quick to learn."""
    if is_instance(a, "torch", "Tensor"):
        if a.requires_grad or a.is_neg():
            return None
        return a.get_device(), "torch", a.data_ptr(), a.shape, a.stride(), a.dtype
    if isinstance(a, Tensor):
        return a.__dlpack_device__()[1], "sortd", a.address, a.shape, a.strides_bytes, a.dtype
    if is_instance(a, "cupy", "ndarray"):
        return a.device.id, "cupy", a.data.ptr, a.shape, a.strides, a.dtype
    return None


@repeated_if_stopping
def sort_tensor(source: Any, request: Request) -> Any:
    keys, out = _layout(source), () if request.out is None else _layout(request.out)
    if keys is None or out is None or type(request.axis) is not int:
        return sort_tensors([source], request)

    call = (keys, out, request.positions, bool(request.descending), request.axis, request.k)
    with pooled(keys[0]) as pool:
        if prepared := pool.prepared.get(call):
            result = prepared.run(pool)
            return _wrap(prepared.library, result) if result else request.out
    return sort_tensors([source], request, call)


@repeated_if_stopping
def sort_tensors(sources: Sequence[Any], request: Request, call: Hashable = None) -> Any:
    """Sorts one tensor, or gives the positions by several, of which the first decides first.

    If the job can run again, it is kept under the key `call`.
    """
    operands = [_Operand(source) for source in sources]
    first = operands[0]
    if any(operand.tensor.shape != first.tensor.shape for operand in operands[1:]):
        raise ValueError("all keys need to be the same shape")
    if len(operands) > MAX_COLUMNS:
        raise ValueError(f"at most {MAX_COLUMNS} keys can be on the GPU")

    shape, axis, result_shape = request.lay_out(first.tensor.shape)
    out = None
    if request.out is not None:
        if not is_on_device(request.out):
            raise TypeError("the keys are on the GPU, so out must be a tensor there too")
        out = _Operand(request.out)
        request.check_out(out.tensor, result_shape, first.tensor.dtype)
        out = out.arranged(result_shape, axis)

    keys = [operand.arranged(shape, axis) for operand in operands]
    with pooled(first.tensor.__dlpack_device__()[1]) as pool:
        kept_as = call if keys[0] is first else None
        result = _sort_rows(pool, keys, result_shape[axis], out, request, kept_as)
    if result is None or out is not None:
        return request.out
    wrapped = _wrap(first.library, result)
    return wrapped if axis == len(shape) - 1 else wrapped.swapaxes(axis, -1)


def _sort_rows(
    pool: Pool,
    keys: list[_Operand],
    kept: int,
    out: _Operand | None,
    request: Request,
    call: Hashable,
) -> Tensor | None:
    """Returns the result, unless the job wrote it straight to `out`."""
    *rows, width = keys[0].tensor.shape
    shape, row_count = (*rows, kept), math.prod(rows)
    dtype = POSITION if request.positions else keys[0].tensor.dtype
    if not row_count * kept:
        return pool.allocate(shape, dtype)[0]

    inputs = [operand.stage(pool) for operand in keys]
    if out is not None:
        out.check_device(pool)
        dtype = out.tensor.dtype
    job = new_job((row_count, width), kept, request.positions)
    _add_keys(job, inputs, request.descending)
    if request.positions:
        job.index_size_bytes = dtype.itemsize

    field = "indices_out" if request.positions else "keys_out"
    prepared = _PreparedJob(job, field, (shape, dtype), keys[0].library)
    if row_count > 1:
        prepared.segments, job.segments = pool.segments(job)
    if out and _may_write(out.tensor, inputs, request) and (place := pool.locate(out.tensor)):
        setattr(job, field, place)
        prepared.new_result = None

    result = prepared.run(pool)
    if out and result:
        out.assign(pool, result)
    elif call and inputs[0][0] is keys[0].tensor:
        remember(pool.prepared, call, prepared)
    return result


def _may_write(out: Tensor, inputs: list[tuple[Tensor, Array]], request: Request) -> bool:
    """A job's output is exactly its input, or lies apart from it."""
    for keys, _ in inputs:
        if -out.nbytes < out.address - keys.address < keys.nbytes:
            return out.address == keys.address and not request.positions
    return True


def _add_keys(job: Job, inputs: list[tuple[Tensor, Array]], descending: bool) -> None:
    flags = DESCENDING if descending else 0
    if len(inputs) == 1:
        keys, job.keys = inputs[0]
        job.key_type = key_type(keys.dtype)
        job.flags |= flags
        return

    size = ctypes.sizeof(JobColumn)
    columns = [JobColumn(size, COLUMN_NUMBERS, flags, key_type(k.dtype), data=p) for k, p in inputs]
    job.columns = (JobColumn * len(columns))(*columns)
    job.column_count = len(columns)
