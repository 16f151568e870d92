"""The private daemon that submit starts. A script named sortd, first on PATH, stands before it."""

import json
import os
import socket
import subprocess
import unittest
from pathlib import Path

from support import SORTCTL, SORTD, TIMEOUT_S, ScratchTest, answers, wait_until


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@unittest.skipIf(Path("/run/sortd/socket").exists(), "the system's daemon would be found")
class Autostart(ScratchTest):
    def setUp(self):
        super().setUp()
        del self.env["SORTD_SOCKET"]
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        self.socket = self.runtime / "sortd/socket"
        self.started = self.write("started", b"")
        self.install(f"echo $$ >>{self.started}\nexec '{SORTD}' --backend cpu \"$@\"")
        self.addCleanup(self.stop_all)

    def install(self, script):
        self.write("sortd", f"#!/bin/sh\n{script}\n".encode()).chmod(0o755)

    def running(self):
        return [pid for pid in self.started.read_text().split() if not has_ended(pid)]

    def stop_all(self):
        def stop_one():
            command = [SORTCTL, "stop", "--socket", self.socket]
            subprocess.run(command, capture_output=True, check=False)
            return not self.running()

        wait_until(stop_one)

    def test_racing_scripts_share_one_daemon(self):
        racers = [self.start("submit") for _ in range(12)]
        for racer in racers:
            racer.stdin.write(b"2\n1\n")
            racer.stdin.close()
        for racer in racers:
            got = racer.stdout.read(), racer.stderr.read(), racer.wait(TIMEOUT_S)
            self.assertEqual(got, (b"1\n2\n", b"", 0))
        wait_until(lambda: len(self.running()) == 1)
        self.assertEqual(json.loads(self.sortctl("status", "--json"))["jobs_completed"], 12)

    def test_the_daemon_inherits_nothing(self):
        with self.write("held", b"").open() as held:
            self.sortctl("submit", "-o", "out", data=b"1\n", pass_fds=[held.fileno()])
        pid = json.loads(self.sortctl("status", "--json"))["pid"]
        process = Path(f"/proc/{pid}")
        files = [os.path.realpath(link) for link in (process / "fd").iterdir()]
        self.assertEqual([name for name in files if str(self.folder) in name], [])
        self.assertEqual({os.readlink(process / f"fd/{fd}") for fd in (0, 1)}, {"/dev/null"})
        self.assertEqual((os.readlink(process / "cwd"), os.getsid(pid)), ("/", pid))
        self.assertIn(b"--idle-exit\x00600\x00", (process / "cmdline").read_bytes())

    def test_a_daemon_that_is_leaving(self):
        """It accepts and drops connections, and keeps its socket until one start has failed."""
        self.socket.parent.mkdir(mode=0o700)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as leaving:
            leaving.bind(str(self.socket))
            leaving.listen()
            leaving.settimeout(TIMEOUT_S)
            process = self.start("submit", str(self.write("in", b"2\n1\n")))
            while not self.started.read_text() or self.running():
                leaving.accept()[0].close()
        self.assertEqual(process.communicate(timeout=TIMEOUT_S), (b"1\n2\n", b""))

    def test_a_failed_start_is_explained(self):
        self.install("echo 'the driver is broken' >&2; exit 7")
        self.assertEqual(
            self.refusal(3, "submit"),
            "sortctl: the driver is broken\nsortctl: sortd did not start (exit status 7)\n",
        )

    def test_only_work_starts_one(self):
        self.refusal(3, "status")
        self.refusal(3, "stop")
        self.refusal(1, "submit", data=b"word\n")
        self.assertEqual(self.started.read_text(), "")
        self.sortctl("bench", "--count", "100", "--duration-ms", "1")
        self.assertTrue(answers(self.socket))


if __name__ == "__main__":
    unittest.main()
