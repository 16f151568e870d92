"""Runs Python's signal handlers while libsortd waits, and has it give up if one of them raises.

It also gives up on a daemon that is frozen.
"""

import ctypes
import time
from collections.abc import Callable, Generator

from ._library import InterruptFn, library

# How long a call waits before, and between, its questions whether the daemon is frozen.
ASK_AFTER_S = 1.0


class Interrupts:
    """One client's callback, and the exceptions that it has caught."""

    def __init__(self, is_frozen: Callable[[], bool] | None) -> None:
        self._is_frozen = is_frozen
        self._ask_at_s: float | None = None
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
        Nor does a frozen daemon end such a wait.
        """
        self._deferred = deferred
        self._ask_at_s = None
        try:
            return function()
        finally:
            if self._raised:
                raised, self._raised = self._raised, []

                # The traceback holds the generator, which traceback.clear_frames() would close.
                self.install(self._client)
                raise raised.pop()

    def _finds_daemon_frozen(self) -> bool:
        if self._deferred or not self._is_frozen:
            return False
        if self._ask_at_s is not None:
            if time.monotonic() < self._ask_at_s:
                return False
            if self._is_frozen():
                return True
        self._ask_at_s = time.monotonic() + ASK_AFTER_S
        return False

    def _check_signals(self) -> Generator[bool, object, None]:
        """Each time it is resumed, runs the pending signal handlers and yields whether to give up.

        ctypes discards what a callback raises, so the callback must catch it. A function cannot: a
        pending handler runs at its first instruction, before any `try`. A generator resumes in one.
        """
        while True:
            try:
                while True:
                    ctypes.pythonapi.PyErr_CheckSignals()
                    yield len(self._raised) > self._deferred or self._finds_daemon_frozen()
            except GeneratorExit:
                return
            except BaseException as exception:  # noqa: BLE001 - call() raises it
                self._raised.append(exception)
