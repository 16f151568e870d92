"""Where results go: -o, pipes, full disks, signals and terminals."""

import ctypes
import errno
import os
import pty
import resource
import signal
import stat
import struct
import unittest

from support import TIMEOUT_S, DaemonTest

MANY = b"".join(b"%d\n" % (i * 7919 % 300000) for i in range(300000))

ACL = "system.posix_acl_access"
OTHER_ID = 54321


def acl_with_a_named_user():
    """user::rw-, user:54321:rw-, group::---, mask::rw-, other::---, which shows as mode 0660."""
    entries = ((1, 6, -1), (2, 6, OTHER_ID), (4, 0, -1), (16, 6, -1), (32, 0, -1))
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def drop_chown_capability():
    pr_capbset_drop, cap_chown = 24, 0
    if ctypes.CDLL(None).prctl(pr_capbset_drop, cap_chown, 0, 0, 0):
        raise OSError("cannot drop CAP_CHOWN")


class Permissions(DaemonTest):
    def set_attribute(self, path, name, value):
        try:
            os.setxattr(path, name, value)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL):
                raise
            self.skipTest(f"the file system cannot hold {name}")

    def test_keeps_the_acl_and_attributes(self):
        path = self.write("in", b"2\n1\n")
        self.set_attribute(path, ACL, acl_with_a_named_user())
        self.set_attribute(path, "user.origin", b"a\0b")
        self.sortctl("submit", "in", "-o", "in")
        self.assertEqual(path.read_bytes(), b"1\n2\n")
        self.assertEqual(os.getxattr(path, ACL), acl_with_a_named_user())
        self.assertEqual(os.getxattr(path, "user.origin"), b"a\0b")

    def test_only_a_new_file_takes_the_folders_acl(self):
        path = self.write("in", b"2\n1\n")
        path.chmod(0o640)
        self.set_attribute(self.folder, "system.posix_acl_default", acl_with_a_named_user())
        for name in ("in", "new"):
            self.sortctl("submit", "in", "-o", name)
        self.assertNotIn(ACL, os.listxattr(path))
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o640)
        self.assertIn(ACL, os.listxattr(self.folder / "new"))

    def test_a_group_that_cannot_be_kept(self):
        def give_away():
            try:
                os.chown(path, -1, OTHER_ID)
            except OSError:
                self.skipTest("only root can give a file to another group")

        path = self.write("in", b"2\n1\n")
        command = ("submit", "in", "-o", "in")
        for before, after in ((0o640, 0o600), (0o604, 0o600), (0o664, 0o644)):
            give_away()
            path.chmod(before)
            self.sortctl(*command, preexec_fn=drop_chown_capability)
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), after)
        give_away()
        self.set_attribute(path, ACL, acl_with_a_named_user())
        self.assertIn("its ACL", self.refusal(1, *command, preexec_fn=drop_chown_capability))
        self.assertEqual(path.stat().st_gid, OTHER_ID)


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
