"""Runs Python's signal handlers while libsortd waits, and has it give up if one of them raises."""

import ctypes
import threading
from collections.abc import Callable, Generator

from ._library import InterruptFn, library


def _listen(raised: list[BaseException], patience: int) -> Generator[bool, object, None]:
    """Answers whether to give up.

    ctypes discards what a callback raises, and a pending handler runs at a function's very first
    instruction, ahead of any `try`. A generator resumes inside one.
    """
    while True:
        try:
            while True:
                ctypes.pythonapi.PyErr_CheckSignals()
                yield len(raised) > patience
        except GeneratorExit:
            return
        except BaseException as exception:  # noqa: BLE001 - call_interruptibly() raises it
            raised.append(exception)


def call_interruptibly(client: int, call: Callable[[], int], patience: int) -> int:
    """Returns the call's result, or raises what a signal handler raised meanwhile.

    The library keeps waiting through the first `patience` exceptions.
    """
    if threading.current_thread() is not threading.main_thread():
        return call()

    raised: list[BaseException] = []
    listener = _listen(raised, patience)
    next(listener)
    if raised:
        raise raised.pop()

    callback = InterruptFn(listener.send)
    try:
        library().sortd_client_set_interrupt(client, callback, None)
        result = call()
    finally:
        library().sortd_client_set_interrupt(client, InterruptFn(), None)
    if raised:
        raise raised.pop()
    return result
