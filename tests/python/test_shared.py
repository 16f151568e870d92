"""sortd.empty(): no copies, and memory that lives exactly as long as its arrays."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sortd
from fixtures import DaemonTest, shuffled, wait_until
from sortd._connection import connected

COUNT = 1 << 16


def shared_keys():
    keys = sortd.empty(COUNT, np.int64)
    keys[:] = shuffled(COUNT)
    return keys


def holdings():
    """This process's descriptors, and its mappings of shared memory."""
    return len(os.listdir("/proc/self/fd")), Path("/proc/self/maps").read_text().count("memfd:")


class Shared(DaemonTest):
    def assert_daemon_holds(self, *arrays):
        """A copy would have needed one more buffer, which the library keeps."""
        status = self.daemon.status()
        self.assertEqual(status["buffers"], len(arrays))
        self.assertEqual(status["shared_buffer_bytes"], sum(a.nbytes for a in arrays))

    def test_shapes_and_dtypes(self):
        for shape in (0, 5, np.int32(5), (), (2, 3), [4, 0]):
            for dtype in (np.float32, "M8[ms]", int):
                array, wanted = sortd.empty(shape, dtype), np.empty(shape, dtype)
                self.assertEqual((array.shape, array.dtype), (wanted.shape, wanted.dtype))
                self.assertTrue(array.flags.carray)

    def test_refusals_leave_nothing_behind(self):
        sortd.empty(1)
        before = holdings()
        self.assertRaisesRegex(TypeError, "cannot sort object", sortd.empty, 1, object)
        self.assertRaisesRegex(TypeError, "cannot be shared", sortd.empty, 1, "T")
        self.assertRaisesRegex(TypeError, "integer", sortd.empty, 1e3)
        self.assertRaisesRegex(ValueError, "negative", sortd.empty, (-1, -1))
        with self.assertRaisesRegex(sortd.Error, "this machine has") as caught:
            sortd.empty(1 << 50)
        self.assertEqual(caught.exception.code, "no-memory")
        self.assertEqual(holdings(), before)

    def test_no_copy_is_made(self):
        keys, positions = shared_keys(), sortd.empty(COUNT, np.uint32)
        sortd.argsort(keys, out=positions)
        self.assert_same(keys[positions], np.arange(COUNT))

        part = np.asarray(memoryview(keys))[100:-100].view("M8[ns]")
        sortd.sort(part, out=part)
        wanted = shuffled(COUNT)
        wanted[100:-100].sort()
        self.assert_same(keys, wanted)
        self.assert_daemon_holds(keys, positions)

    def test_no_copy_from_another_thread_or_connection(self):
        keys = shared_keys()
        with connected(), ThreadPoolExecutor() as pool:
            pool.submit(sortd.sort, keys, out=keys).result()
        self.assert_same(keys, np.arange(COUNT))
        self.assert_daemon_holds(keys, keys)

    def test_no_copy_after_a_restart(self):
        keys = shared_keys()
        self.daemon.kill()
        self.assert_same(keys, shuffled(COUNT))
        self.daemon.start()
        self.assert_same(sortd.sort(keys, out=keys), np.arange(COUNT))
        self.assert_daemon_holds(keys)

    def test_memory_lives_as_long_as_its_last_view(self):
        sortd.empty(1)
        before = holdings()
        view = shared_keys().reshape(2, -1)[1]
        self.assert_same(sortd.sort(view, out=view), np.sort(shuffled(COUNT)[COUNT // 2 :]))
        self.assertEqual(self.daemon.status()["shared_buffer_bytes"], 8 * COUNT)

        del view
        self.assertEqual(holdings(), before)
        wait_until(lambda: self.daemon.status()["buffers"] == 0)

    def test_array_that_dies_while_its_connection_is_busy(self):
        keys = shared_keys()
        with connected():
            del keys
            self.assertEqual(self.daemon.status()["buffers"], 1)
        wait_until(lambda: self.daemon.status()["buffers"] == 0)
