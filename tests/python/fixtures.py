"""What the binding's tests and benchmarks share: a private daemon, and numpy's order."""

import json
import logging
import os
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, settings
from numpy.typing import NDArray

TIMEOUT_S = 120

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.005)


class Daemon:
    """While this is entered, it runs on a socket of its own, which SORTD_SOCKET names."""

    def __init__(self, *options: str) -> None:
        self._options = options
        self._folder = tempfile.TemporaryDirectory()
        self.socket = f"{self._folder.name}/socket"
        self._environment = mock.patch.dict(os.environ, SORTD_SOCKET=self.socket)

    def __enter__(self) -> Self:
        self._environment.start()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._environment.stop()
        self._folder.cleanup()

    def start(self) -> None:
        command = [os.environ["SORTD"], "--socket", self.socket, *self._options]
        self._process = subprocess.Popen(command)
        wait_until(lambda: self._process.poll() is not None or self.status())

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(TIMEOUT_S)

    @contextmanager
    def replaced(self) -> Iterator[None]:
        """Starts another on the socket, and does not wait for this one to finish stopping."""
        old = self._process
        try:
            old.terminate()
            wait_until(lambda: not os.path.exists(self.socket))
            self.start()
            yield
        finally:
            old.kill()
            old.wait()

    def status(self) -> dict[str, Any]:
        """Empty if the daemon does not answer. Its `clients` include this question's."""
        command = [os.environ["SORTCTL"], "status", "--json", "--socket", self.socket]
        answer = subprocess.run(command, capture_output=True, check=False).stdout
        return dict(json.loads(answer)) if answer else {}

    @contextmanager
    def stalled(self) -> Iterator[None]:
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.resume()

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)


@contextmanager
def local_cluster(worker_count: int) -> Iterator[Any]:
    """Gives the client of worker processes with a thread each, which listen on loopback alone."""
    from distributed import Client, LocalCluster  # a host that tests only the GPU may lack Dask

    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=folder,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def stable_argsort(keys: NDArray[Any], descending: bool = False) -> NDArray[np.intp]:
    """numpy has no descending sort, so that is an ascending one of mirrored keys."""
    if descending:
        if keys.dtype.kind in "SUT":
            keys = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
        if keys.dtype.kind == "M":
            keys = keys.astype(np.int64).view("m8[s]")
        keys = ~keys if keys.dtype.kind in "biu" else -keys
    return np.argsort(keys, kind="stable")


def stable_sort(keys: NDArray[Any], descending: bool = False) -> NDArray[Any]:
    return np.take_along_axis(keys, stable_argsort(keys, descending), -1)


def shuffled(count: int, seed: int = 0) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(count)


def only(source: object, *names: str) -> Any:
    """An object with just these of the source's methods, as an unknown library's might be."""
    return type("Unknown", (), {name: staticmethod(getattr(source, name)) for name in names})()


class DaemonTest(unittest.TestCase):
    """Each test has a fresh daemon."""

    def setUp(self) -> None:
        self.daemon = self.enterContext(Daemon("--backend", "cpu"))

    def assert_same(self, got: NDArray[Any], wanted: NDArray[Any]) -> None:
        """Compares bits, which tells -0 from +0 and one NaN from another."""
        self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
        bits = got.dtype if got.dtype.kind in "SUT" else f"u{got.itemsize}"
        np.testing.assert_array_equal(got.view(bits), wanted.view(bits))
