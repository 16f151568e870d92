"""The process's connections to the daemon.

A libsortd client serves one thread at a time, so each call borrows the first connection that is
idle, and adds one if none is. Nothing here waits for a lock: finalizers and signal handlers may
enter at any point, and a forked child inherits no lock that it needs.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ._errors import Error, NoDaemonError
from ._interrupt import Interrupts
from ._library import BUFFER_DEVICE, BUFFER_EXPORTABLE, E_NO_DAEMON, Export, Job, library
from ._private_daemon import start_private_daemon

# This many threads copy as fast as a PCIe 5 bus.
MAX_COPY_THREADS = 16

# A daemon that is leaving may still accept a connection, and then refuse or drop it.
ABSENT_DAEMON_CODES = ("no-daemon", "stopping", "disconnected")


@dataclass(frozen=True, eq=False)
class Region:
    """A memfd that holds a shared array. Each connection registers it at first use."""

    memfd: int
    size_bytes: int


class Connection:
    """One libsortd client. Hold `lock` to call any method but release() and free_released()."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._client = 0
        self._interrupts = Interrupts()
        self._socket: str | None = None
        self._buffers: dict[Region, ctypes.c_void_p] = {}
        self._released: list[Region] = []

    def is_open(self) -> bool:
        """False if the daemon has gone since the last call, or $SORTD_SOCKET has changed."""
        if not self._client or os.environ.get("SORTD_SOCKET") != self._socket:
            return False
        return not library().sortd_client_dispatch(self._client)

    def open(self) -> None:
        self.close()
        self._client = library().sortd_client_new() or 0
        if not self._client:
            raise MemoryError
        self._socket = os.environ.get("SORTD_SOCKET")
        thread_count = min(len(os.sched_getaffinity(0)), MAX_COPY_THREADS)
        library().sortd_client_set_copy_threads(self._client, thread_count)
        self._interrupts.install(self._client)
        try:
            self._call(library().sortd_connect, self._client, None)
            return
        except Error as error:
            if self._socket or error.code not in ABSENT_DAEMON_CODES:
                raise
        start_private_daemon()
        self._call(library().sortd_connect, self._client, None)

    def close(self) -> None:
        self._buffers.clear()
        client, self._client = self._client, 0
        if client:
            library().sortd_client_free(client)

    def run(self, job: Job) -> None:
        # If the call gave up, the daemon could write to the shared output at any later time. So the
        # first Ctrl-C waits for such a job to end, and only a second one gives up.
        writes_shared = bool(job.keys_out.buffer or job.indices_out.buffer)
        self._call(library().sortd_run, self._client, job, None, deferred=int(writes_shared))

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

    def _call(self, function: Callable[..., int], *arguments: object, deferred: int = 0) -> None:
        error = self._interrupts.call(lambda: function(*arguments), deferred)
        if error:
            kind = NoDaemonError if error == E_NO_DAEMON else Error
            raise kind(
                os.fsdecode(library().sortd_message(self._client)),
                library().sortd_error_name(error).decode(),
            )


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
