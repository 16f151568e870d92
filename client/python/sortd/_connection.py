"""The process's connections to the daemon.

A libsortd client serves one thread at a time, so each call borrows the first connection that is
idle, and adds one if none is. Nothing here waits for a lock: finalizers and signal handlers may
enter at any point, and a forked child inherits no lock that it needs.
"""

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from numpy.typing import NDArray

from ._errors import Error, NoDaemonError
from ._interrupt import Interrupts
from ._library import BUFFER_DEVICE, BUFFER_EXPORTABLE, E_NO_DAEMON, Export, Job, library
from ._private_daemon import start_private_daemon

# This many threads copy as fast as a PCIe 5 bus.
MAX_COPY_THREADS = 16

# A daemon that takes this long to welcome a new connection is frozen. sortctl has the same limit.
SILENCE_LIMIT_S = 30

# A daemon that is leaving may still accept a connection, and then refuse or drop it.
ABSENT_DAEMON_CODES = ("no-daemon", "stopping", "disconnected")

# How the library's message ends if a daemon has closed the connection in order to stop. The
# requests that it had not answered by then never began.
STOP_NOTICE = "sortd closed the connection: the daemon is stopping"

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Region:
    """A memfd that holds a shared array. Each connection registers it at first use."""

    memfd: int
    size_bytes: int


class Connection:
    """One libsortd client. Hold `lock` to call any method but release() and free_released()."""

    def __init__(self, is_probe: bool = False) -> None:
        self.lock = threading.Lock()
        self._client = 0
        self._is_stale = False  # its daemon is stopping
        self._interrupts = Interrupts(None if is_probe else self._is_daemon_frozen)
        self._socket: str | None = None
        self._buffers: dict[Region, ctypes.c_void_p] = {}
        self._released: list[Region] = []

    def is_open(self) -> bool:
        """False if the daemon has gone or is stopping, or $SORTD_SOCKET has changed."""
        if not self._client or self._is_stale or os.environ.get("SORTD_SOCKET") != self._socket:
            return False
        return not library().sortd_client_dispatch(self._client)

    def open(self) -> None:
        self.close()
        self._create_client()
        self._socket = os.environ.get("SORTD_SOCKET")
        thread_count = min(len(os.sched_getaffinity(0)), MAX_COPY_THREADS)
        library().sortd_client_set_copy_threads(self._client, thread_count)
        try:
            self._call(library().sortd_connect, self._client, None)
            return
        except Error as error:
            if self._socket or error.code not in ABSENT_DAEMON_CODES:
                raise
        start_private_daemon()
        self._is_stale = False
        self._call(library().sortd_connect, self._client, None)

    def close(self) -> None:
        self._buffers.clear()
        self._is_stale = False
        client, self._client = self._client, 0
        if client:
            library().sortd_client_free(client)

    def run(self, job: Job) -> None:
        # If the call gave up, the daemon could write to the shared output at any later time. So the
        # first Ctrl-C waits for such a job to end, and only a second one gives up.
        writes_shared = bool(job.keys_out.buffer or job.indices_out.buffer)
        self._call(
            library().sortd_run,
            self._client,
            job,
            None,
            deferred=int(writes_shared),
            overwrites_keys=_overwrites_ordinary_keys(job),
        )

    def buffer(self, region: Region) -> ctypes.c_void_p:
        """Shares the region with the daemon, unless this connection has done so before."""
        buffer = self._buffers.setdefault(region, ctypes.c_void_p())
        if not buffer:
            share = library().sortd_buffer_from_memfd
            self._call(share, self._client, region.memfd, region.size_bytes, 0, buffer)
        return buffer

    def prefer_device(self, uuid: bytes) -> None:
        """Puts later device buffers on this GPU if the daemon uses it, and else on its first."""
        choose = getattr(library(), "sortd_client_set_device_uuid", None)  # 0.1.0 has one GPU
        try:
            if choose:
                self._call(choose, ctypes.c_void_p(self._client), uuid)
        except Error as error:
            if error.code != "unsupported":
                raise

    def export(self, size_bytes: int) -> tuple[ctypes.c_void_p, Export]:
        """Creates and exports a device buffer, which lasts until the connection is closed."""
        buffer, exported = ctypes.c_void_p(), Export(ctypes.sizeof(Export))
        create = library().sortd_buffer_new
        self._call(create, self._client, BUFFER_DEVICE, size_bytes, BUFFER_EXPORTABLE, buffer)
        self._call(library().sortd_buffer_export, buffer, exported)
        return buffer, exported

    def write(self, buffer: int, offset_bytes: int, array: NDArray[Any]) -> None:
        write = library().sortd_buffer_write
        self._call(write, buffer, offset_bytes, array.ctypes.data, array.nbytes)

    def release(self, region: Region) -> None:
        if region in self._buffers:
            self._released.append(region)
            self.free_released()

    def free_released(self) -> None:
        """Frees the released buffers, or leaves that to the thread that holds the lock."""
        while self._released and self.lock.acquire(blocking=False):
            try:
                while self._released:
                    library().sortd_buffer_free(self._buffers.pop(self._released.pop(), None))
            finally:
                self.lock.release()

    def _create_client(self) -> None:
        self._client = library().sortd_client_new() or 0
        if not self._client:
            raise MemoryError
        self._interrupts.install(self._client)

    def _is_daemon_frozen(self) -> bool:
        """Only silence counts. A daemon that is busy still welcomes or refuses a new connection."""
        probe = Connection(is_probe=True)
        try:
            probe._create_client()
            library().sortd_client_set_timeout(probe._client, int(SILENCE_LIMIT_S * 1000))
            probe._call(library().sortd_connect, probe._client, None)
        except Error as error:
            return error.code == "timeout"
        finally:
            probe.close()
        return False

    def _call(
        self,
        function: Callable[..., int],
        *arguments: object,
        deferred: int = 0,
        overwrites_keys: bool = False,
    ) -> None:
        error = self._interrupts.call(lambda: function(*arguments), deferred)
        if not error:
            return

        message = os.fsdecode(library().sortd_message(self._client))
        code = library().sortd_error_name(error).decode()
        if code == "interrupted":  # and no signal handler has raised
            raise Error(f"sortd has shown no sign of life for {SILENCE_LIMIT_S} s", "timeout")
        may_have_lost_keys = overwrites_keys and code == "disconnected"
        if code == "stopping" or (message.endswith(STOP_NOTICE) and not may_have_lost_keys):
            self._is_stale = True
            raise Error(message, "stopping")
        raise (NoDaemonError if error == E_NO_DAEMON else Error)(message, code)


def _overwrites_ordinary_keys(job: Job) -> bool:
    """The library copies a large result back in parts, so a lost connection may cut that short."""
    keys = job.keys.memory
    return bool(keys) and keys in (job.keys_out.memory, job.indices_out.memory)


def repeated_if_stopping(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Calls the function once more if a stopping daemon turns it away, so that it connects anew."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except Error as error:
            if error.code != "stopping":
                raise
        return function(*arguments, **keywords)

    return call


_connections: list[Connection] = []


def _take_idle() -> Connection:
    while True:
        for connection in _connections:
            if connection.lock.acquire(blocking=False):
                return connection
        _connections.append(Connection())


class connected:
    """Lends an open connection to a `with` block. A generator would cost four times as much."""

    def __enter__(self) -> Connection:
        self._connection = connection = _take_idle()
        try:
            if not connection.is_open():
                connection.open()
        except BaseException:
            self.__exit__()
            raise
        return connection

    def __exit__(self, *_: object) -> None:
        self._connection.lock.release()
        self._connection.free_released()


def release_everywhere(region: Region) -> None:
    for connection in _connections:
        connection.release(region)


def _reset_after_fork() -> None:
    """Frees the idle clients. One that another thread was using may be inconsistent, and leaks."""
    for connection in _connections:
        if connection.lock.acquire(blocking=False):
            connection.close()
    _connections.clear()


os.register_at_fork(after_in_child=_reset_after_fork)
