"""Arrays that a job can use where they are."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _cuda
from ._connection import repeated_if_stopping
from ._keys import BFLOAT16, check_sortable
from ._pool import pooled, release_pools
from ._shared import new_shared
from ._tensor import DTYPES, Tensor

Shape = SupportsIndex | Sequence[SupportsIndex]


@overload
def empty(
    shape: Shape, dtype: DTypeLike = ..., *, device: Literal[False] = False
) -> NDArray[Any]: ...
@overload
def empty(shape: Shape, dtype: object = ..., *, device: Literal[True]) -> Tensor: ...
def empty(shape: Shape, dtype: Any = np.float64, *, device: bool = False) -> NDArray[Any] | Tensor:
    """Returns a new array in memory that is shared with the daemon.

    As an input or as `out`, neither it nor a contiguous view of it is copied by this process.
    Making one costs more than sorting it, so reuse it. The child of a fork shares it too.

    With `device`, it is a Tensor for torch or CuPy to wrap, on CUDA's current GPU if the daemon
    uses that and otherwise on the daemon's first. The dtype may then be torch's, or "bfloat16".
    """
    lengths = tuple(operator.index(n) for n in np.atleast_1d(np.asarray(shape, object)))
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {shape} has a negative length")
    if not isinstance(device, bool | np.bool_):
        raise TypeError(f"device is {device!r}; pass True for the daemon's GPU, or False")

    if not device:
        dtype = np.dtype(dtype)
        check_sortable(dtype)
        if dtype.hasobject:
            raise TypeError(f"{dtype} keeps its strings outside the array, so it cannot be shared")
        return new_shared(lengths, dtype)

    return _new_tensor(lengths, _tensor_dtype(dtype))


@repeated_if_stopping
def _new_tensor(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Tensor:
    with pooled(_cuda.current_ordinal()) as pool:
        ordinal = pool.device.ordinal
    with pooled(ordinal) as pool:
        tensor, _ = pool.allocate(shape, dtype)
        pool.device.synchronize()
    return tensor


def _tensor_dtype(dtype: Any) -> np.dtype[Any]:
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if (dtype if isinstance(dtype, str) else np.dtype(dtype).name) == "bfloat16":
        return BFLOAT16
    found: np.dtype[Any] = np.dtype(dtype)
    if found not in DTYPES.values():
        raise TypeError(f"a tensor cannot hold {found}, but only bool, integers and floats")
    return found


def release_device_memory() -> None:
    """Gives up the GPU memory that this package keeps for reuse.

    It is freed once no tensor is in any of it. Such tensors stay valid, but are from now on copied
    for each job like any other.
    """
    release_pools()
