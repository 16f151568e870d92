"""What the sortctl tests share: a scratch folder, a private daemon, and ways to run the command."""

import math
import os
import socket
import struct
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SORTD = os.environ["SORTD"]
SORTCTL = os.environ["SORTCTL"]
TIMEOUT_S = 120
CODES = {"u32": "I", "i32": "i", "f32": "f", "u64": "Q", "i64": "q", "f64": "d"}
CODES |= {"u8": "B", "i8": "b", "u16": "H", "i16": "h"}


def argsort(keys: Sequence[Any], reverse: bool = False) -> list[int]:
    numbers = [i for i, key in enumerate(keys) if not math.isnan(key)]
    nans = [i for i, key in enumerate(keys) if math.isnan(key)]
    return sorted(numbers, key=keys.__getitem__, reverse=reverse) + nans


def permute(data: bytes, size: int, order: list[int]) -> bytes:
    return b"".join(data[i * size : (i + 1) * size] for i in order)


def npy(description: str, shape: tuple[int, ...], data: bytes, version: int = 1) -> bytes:
    fields = repr({"descr": description, "fortran_order": False, "shape": shape}).encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(fields))
    return b"\x93NUMPY" + bytes([version, 0]) + length + fields + data


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.005)


def answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
        return probe.connect_ex(str(path)) == 0


class ScratchTest(unittest.TestCase):
    """Commands run in an empty folder, and look for a daemon on a socket of the test's own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.runtime = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.socket = self.runtime / "socket"
        self.env = {
            **os.environ,
            "XDG_RUNTIME_DIR": str(self.runtime),
            "SORTD_SOCKET": str(self.socket),
        }

    def start_daemon(self, *options: str) -> "subprocess.Popen[bytes]":
        daemon = subprocess.Popen([SORTD, "--socket", self.socket, *options], env=self.env)
        self.addCleanup(daemon.wait, TIMEOUT_S)
        self.addCleanup(daemon.terminate)
        wait_until(lambda: daemon.poll() is not None or answers(self.socket))
        return daemon

    def write(self, name: str, data: bytes) -> Path:
        path = self.folder / name
        path.write_bytes(data)
        return path

    def start(self, *words: str, **options: Any) -> "subprocess.Popen[bytes]":
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [SORTCTL, *words], cwd=self.folder, env=self.env, **(pipes | options)
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def sortctl(self, *words: str, data: bytes = b"", **options: Any) -> bytes:
        """Runs a command that must succeed quietly, and returns its output."""
        process = self.start(*words, **options)
        output, errors = process.communicate(data, TIMEOUT_S)
        self.assertEqual((process.returncode, errors), (0, b""))
        return output

    def refusal(self, status: int, *words: str, data: bytes = b"", **options: Any) -> str:
        """Runs a command that must fail with nothing on stdout, and returns its message."""
        process = self.start(*words, **options)
        output, errors = process.communicate(data, TIMEOUT_S)
        self.assertEqual((process.returncode, output), (status, b""), errors)
        return errors.decode()

    def assert_same(self, got: bytes, wanted: bytes) -> None:
        """Shows only the first difference, since a diff of large outputs takes minutes."""
        if got != wanted:
            at = max(len(os.path.commonprefix([got, wanted])) - 40, 0)
            self.fail(f"from byte {at}: {got[at : at + 120]!r}, not {wanted[at : at + 120]!r}")


class DaemonTest(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        self.daemon = self.start_daemon("--backend", "cpu")
