"""Sorts numpy arrays through the sortd daemon, which holds the machine's GPU.

    >>> import sortd
    >>> sortd.sort([2.5, -1.0, 0.25])
    array([-1.  ,  0.25,  2.5 ])

Every sort is stable, descending too, and NaN and NaT come last in both directions. Any thread may
call any function, as may the child of a fork. sortd.dask sorts data frames.
"""

from ._errors import Error, NoDaemonError
from ._shared import empty
from ._sorting import argsort, argtopk, sort, topk

__all__ = ["Error", "NoDaemonError", "argsort", "argtopk", "empty", "sort", "topk"]
