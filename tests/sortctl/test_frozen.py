"""A frozen daemon, and a long job. Each takes over half a minute, so they all run at once."""

import signal
import socket
import threading
import time
import unittest
from contextlib import suppress

from support import TIMEOUT_S, ScratchTest

LIMIT_S = 30
COMMANDS = {
    "submit": b"2\n1\n",
    "logs": b"2026-01-02T03:04:05Z up\n",
    "bench --count 100 --duration-ms 1 --resident": b"",
    "stop": b"",
    "status": b"",
}


class Relay:
    """Stands for a daemon that welcomes its first client, and is then frozen or busy."""

    def __init__(self, path, daemon_path, frozen):
        self.daemon_path, self.frozen = daemon_path, frozen
        self.released = threading.Event()
        self.holding = threading.Event()
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(path))
        self.listener.listen()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        first = True
        while first or not self.frozen:
            client = self.listener.accept()[0]
            daemon = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            daemon.connect(str(self.daemon_path))
            for way in ((client, daemon, first), (daemon, client, False)):
                threading.Thread(target=self.forward, args=way, daemon=True).start()
            first = False
        self.released.wait()  # The socket stays open, with nobody to accept on it.

    def forward(self, source, target, holds):
        with source, suppress(OSError):
            while (received := socket.recv_fds(source, 1 << 16, 1))[0]:
                socket.send_fds(target, [received[0]], received[1])
                if holds:
                    self.holding.set()
                    self.released.wait()


class Silence(ScratchTest):
    def launch(self, command, path):
        data = self.write(f"in-{path.name}-{command[:4]}", COMMANDS[command])
        with data.open() as stdin:
            return self.start(*command.split(), "--socket", str(path), stdin=stdin)

    def test_only_a_silent_daemon_is_given_up(self):
        self.start_daemon("--backend", "cpu")
        healthy, self.socket = self.socket, self.runtime / "stopped"
        stopped = self.start_daemon("--backend", "cpu")
        stopped.send_signal(signal.SIGSTOP)
        self.addCleanup(stopped.send_signal, signal.SIGCONT)

        busy = Relay(self.runtime / "busy", healthy, frozen=False)
        patient = self.launch("submit", self.runtime / "busy")
        self.assertTrue(busy.holding.wait(TIMEOUT_S))

        began = time.monotonic()
        doomed = {(command, "stopped"): self.launch(command, self.socket) for command in COMMANDS}
        for number, command in enumerate(COMMANDS):
            path = self.runtime / f"frozen{number}"
            Relay(path, healthy, frozen=True)
            doomed[command, "after hello"] = self.launch(command, path)

        for case, process in doomed.items():
            with self.subTest(case):
                output, errors = process.communicate(timeout=TIMEOUT_S)
                self.assertEqual((process.returncode, output), (3, b""))
                self.assertRegex(errors, rb"no sign of life for 30 s|within 30000 ms")
                self.assertGreaterEqual(time.monotonic() - began, LIMIT_S)

        time.sleep(1)
        busy.released.set()
        self.assertEqual(patient.communicate(timeout=TIMEOUT_S), (b"1\n2\n", b""))


if __name__ == "__main__":
    unittest.main()
