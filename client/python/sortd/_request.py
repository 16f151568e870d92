"""What a caller has asked for, and the checks of it that do not depend on where the keys are."""

import math
import operator
from dataclasses import dataclass
from typing import Any, Protocol, SupportsIndex

import numpy as np


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


@dataclass(slots=True)
class Request:
    positions: bool  # the result holds each key's position along the axis, and not the key
    descending: bool = False
    axis: SupportsIndex | None = -1  # None sorts the flattened keys
    k: int | None = None  # only the first k along the axis are wanted
    out: Any = None

    def lay_out(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int, tuple[int, ...]]:
        """Returns the shape to give the keys, the axis to sort, and the shape of the result."""
        if self.axis is None or (self.positions and not shape):
            shape = (math.prod(shape),)
        axis = -1 if self.axis is None else operator.index(self.axis)
        if not -len(shape) <= axis < len(shape):
            raise np.exceptions.AxisError(axis, len(shape))

        axis %= len(shape)
        if self.k is None or self.k >= shape[axis]:
            return shape, axis, shape
        return shape, axis, (*shape[:axis], self.k, *shape[axis + 1 :])

    def check_out(self, out: Shaped, shape: tuple[int, ...], key_dtype: np.dtype[Any]) -> None:
        if out.shape != shape:
            raise ValueError(f"out has the shape {out.shape}, and the keys have {shape}")
        if not self.positions:
            if out.dtype != key_dtype:
                raise TypeError(f"out has the dtype {out.dtype}, and the keys have {key_dtype}")
        elif out.dtype.kind not in "iu" or out.dtype.itemsize not in (4, 8):
            raise TypeError(f"out has the dtype {out.dtype}, not integers of 4 or 8 bytes")
        elif out.dtype.itemsize == 4 and (count := math.prod(shape)) - 1 > np.iinfo(out.dtype).max:
            raise ValueError(f"out has the dtype {out.dtype}, which cannot count {count} keys")
