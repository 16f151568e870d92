"""Runs Python's signal handlers while libsortd waits, and has it give up if one of them raises."""

import ctypes
from collections.abc import Callable, Generator

from ._library import InterruptFn, library


class Interrupts:
    """One client's callback, and the exceptions that it has caught."""

    def __init__(self) -> None:
        self._client = 0
        self._callback = InterruptFn()
        self._raised: list[BaseException] = []
        self._deferred = 0

    def install(self, client: int) -> None:
        checker = self._check_signals()
        next(checker)
        self._client, self._callback = client, InterruptFn(checker.send)
        library().sortd_client_set_interrupt(client, self._callback, None)

    def call(self, function: Callable[[], int], deferred: int) -> int:
        """Returns the function's result, or raises what a signal handler raised meanwhile.

        The first `deferred` exceptions do not end the library's wait: they are raised after it.
        """
        self._deferred = deferred
        try:
            return function()
        finally:
            if self._raised:
                raised, self._raised = self._raised, []

                # The traceback holds the generator, which traceback.clear_frames() would close.
                self.install(self._client)
                raise raised.pop()

    def _check_signals(self) -> Generator[bool, object, None]:
        """Each time it is resumed, runs the pending signal handlers and yields whether to give up.

        ctypes discards what a callback raises, so the callback must catch it. A function cannot: a
        pending handler runs at its first instruction, before any `try`. A generator resumes in one.
        """
        while True:
            try:
                while True:
                    ctypes.pythonapi.PyErr_CheckSignals()
                    yield len(self._raised) > self._deferred
            except GeneratorExit:
                return
            except BaseException as exception:  # noqa: BLE001 - call() raises it
                self._raised.append(exception)
