"""Sorts arrays, tensors and tables through the sortd daemon, which holds the machine's GPU.

    >>> import sortd
    >>> sortd.sort([2.5, -1.0, 0.25])
    array([-1.  ,  0.25,  2.5 ])

Every sort is stable, descending too. NaN comes after the numbers, and NaT and nulls come last, in
both directions. Any thread may call any function, as may the child of a fork. Importing this loads
no library but numpy. sortd.dask sorts Dask's data frames.
"""

from ._errors import Error, NoDaemonError
from ._memory import empty, release_device_memory
from ._sorting import argsort, argtopk, sort, topk
from ._tables import argsort_table, lexsort
from ._tensor import Tensor

__all__ = [
    "Error",
    "NoDaemonError",
    "Tensor",
    "argsort",
    "argsort_table",
    "argtopk",
    "empty",
    "lexsort",
    "release_device_memory",
    "sort",
    "topk",
]
