"""Where results go: -o, pipes, full disks, signals and terminals."""

import os
import pty
import resource
import signal
import stat
import unittest

from support import TIMEOUT_S, DaemonTest

MANY = b"".join(b"%d\n" % (i * 7919 % 300000) for i in range(300000))


class Output(DaemonTest):
    def assert_untouched(self):
        self.assertEqual(os.listdir(self.folder), ["out"])
        self.assertEqual((self.folder / "out").read_bytes(), b"old")

    def test_replaces_its_input_and_keeps_the_mode(self):
        path = self.write("in", b"2\n1\n")
        path.chmod(0o640)
        with path.open("rb") as old:
            self.assertEqual(self.sortctl("submit", "in", "-o", "in"), b"")
            self.assertEqual(old.read(), b"2\n1\n")
        self.assertEqual(path.read_bytes(), b"1\n2\n")
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o640)
        self.assertEqual(os.listdir(self.folder), ["in"])

    def test_follows_links_even_to_a_new_file(self):
        (self.folder / "sub").mkdir()
        (self.folder / "first").symlink_to("sub/second")
        (self.folder / "sub/second").symlink_to("real")
        real = self.folder / "sub/real"
        for data in (b"1\n", b"2\n"):
            self.sortctl("submit", "-o", "first", data=data, umask=0o027)
            self.assertEqual(real.read_bytes(), data)
        self.assertEqual(stat.S_IMODE(real.stat().st_mode), 0o640)
        self.assertTrue((self.folder / "first").is_symlink())

    def test_writes_other_files_as_they_are(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
            self.sortctl("submit", "-o", "fifo", data=b"2\n1\n")
            self.assertEqual(reader.read(), b"1\n2\n")
        self.assertEqual(self.sortctl("submit", "-o", "/dev/null", data=b"1\n"), b"")
        with self.write("log", b"old\n").open("ab") as log:
            self.sortctl("submit", "-o", "/dev/stdout", data=b"1\n", stdout=log)
        self.assertEqual((self.folder / "log").read_bytes(), b"old\n1\n")

    def test_failures_leave_the_target(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        self.write("out", b"old")
        self.refusal(1, "submit", "-o", "out", data=b"x\n")
        self.refusal(3, "submit", "-o", "out", "--socket", "absent", data=b"1\n")
        self.refusal(2, "submit", "-o", "out", "--values", "out", "--values-out", "./out")
        self.assertIn("no/out", self.refusal(1, "submit", "-o", "no/out"))
        wide = (b"1" + b" " * 999 + b"\n") * 2000
        message = self.refusal(1, "submit", "-o", "out", data=wide, preexec_fn=limit_file_size)
        self.assertIn("out: File too large", message)
        self.assertIn("No space", self.refusal(1, "submit", "-o", "/dev/full", data=MANY))
        self.assert_untouched()

    def test_signals_leave_the_target(self):
        self.write("out", b"old")
        for number in (signal.SIGTERM, signal.SIGUSR1):
            process = self.start("submit", "-o", "out")
            process.stdin.write(MANY)  # More than a pipe holds, so the output has been opened.
            process.stdin.flush()
            process.send_signal(number)
            self.assertEqual(process.wait(TIMEOUT_S), -number)
            self.assert_untouched()

    def test_a_closed_pipe_is_quiet(self):
        self.write("in", MANY)
        for default_sigpipe in (True, False):
            process = self.start("submit", "in", restore_signals=default_sigpipe)
            self.assertEqual(process.stdout.readline(), b"0\n")
            process.stdout.close()
            self.assertEqual(process.stderr.read(), b"")
            self.assertEqual(process.wait(TIMEOUT_S), -signal.SIGPIPE)

    def test_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start("submit", stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"sortctl: reading" not in shown:
            shown += os.read(screen, 4096)
        self.assertEqual(process.communicate(b"2\n1\n", TIMEOUT_S)[0], b"1\n2\n")
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 4096)


if __name__ == "__main__":
    unittest.main()
