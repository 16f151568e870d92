"""Life in a process: threads, fork, signals, and a daemon that is missing, dies or comes back."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from unittest import mock

import numpy as np
import sortd
from fixtures import TIMEOUT_S, Daemon, DaemonTest, shuffled, wait_until
from sortd._connection import Connection
from sortd._library import BUFFER_DEVICE, library

COUNT = 5000
SORTED = np.arange(COUNT)


def sort_many(seed):
    for round_number in range(20):
        keys = sortd.empty(COUNT, np.int64) if round_number % 2 else np.empty(COUNT, np.int64)
        keys[:] = shuffled(COUNT, seed) + seed
        np.testing.assert_array_equal(sortd.sort(keys, out=keys), SORTED + seed)


def sort_in_place(keys):
    keys[:] = shuffled(COUNT)
    return sortd.sort(keys, out=keys)


def is_calling(thread):
    """Whether the thread is in the lambda by which the binding calls the library."""
    frame = sys._current_frames().get(thread.ident)
    return frame and frame.f_code.co_qualname == "Connection._call.<locals>.<lambda>"


def wait_for_a_call():
    wait_until(lambda: any(map(is_calling, threading.enumerate())))


@contextmanager
def meanwhile(*steps):
    """Takes each step on another thread, once the main thread waits in the library."""

    def take_steps():
        for step in steps:
            wait_for_a_call()
            step()

    with ThreadPoolExecutor() as pool:
        taken = pool.submit(take_steps)
        yield
        taken.result()


class Threads(DaemonTest):
    def test_many_at_once(self):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(sort_many, range(16)))
        self.assertLessEqual(self.daemon.status()["clients"], 2 * 8 + 1)

    def test_one_connection_serves_calls_in_turn(self):
        for seed in range(3):
            with ThreadPoolExecutor() as pool:
                pool.submit(sort_many, seed).result()
        self.assertEqual(self.daemon.status()["clients"], 2)

    def test_a_wait_releases_the_gil(self):
        sortd.sort(SORTED)
        with ThreadPoolExecutor() as pool:
            with self.daemon.stalled():
                result = pool.submit(sortd.sort, shuffled(COUNT))
                wait_for_a_call()
                self.assertFalse(result.done())
            self.assert_same(result.result(), SORTED)


class Fork(DaemonTest):
    def fork(self, function, *arguments, **options):
        child = get_context("fork").Process(target=function, args=arguments, kwargs=options)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()
        self.addCleanup(child.kill)
        return child

    def assert_succeeds(self, child):
        child.join(TIMEOUT_S)
        self.assertEqual(child.exitcode, 0)

    def test_parent_and_children_sort_at_once(self):
        sort_many(0)
        children = [self.fork(sort_many, seed) for seed in range(1, 4)]
        sort_many(4)
        for child in children:
            self.assert_succeeds(child)
        sort_many(5)

    def test_while_another_thread_waits(self):
        sortd.sort(SORTED)
        with ThreadPoolExecutor() as pool:
            with self.daemon.stalled():
                result = pool.submit(sortd.sort, shuffled(COUNT))
                wait_for_a_call()
                child = self.fork(sort_many, 1)
            self.assert_same(result.result(), SORTED)
        self.assert_succeeds(child)

    def test_child_sorts_a_shared_array_for_its_parent(self):
        keys = sortd.empty(COUNT, np.int64)
        keys[:] = shuffled(COUNT)
        self.assert_succeeds(self.fork(sortd.sort, keys, out=keys))
        self.assert_same(keys, SORTED)
        self.assert_same(sortd.sort(keys, descending=True, out=keys), SORTED[::-1])


class Signals(DaemonTest):
    def setUp(self):
        super().setUp()
        self.handled = threading.Semaphore(0)
        self.handler = signal.default_int_handler
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self.on_signal))

        # Threads then switch only where one blocks, so a signal never just precedes a call.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(TIMEOUT_S)

    def on_signal(self, *arguments):
        self.handled.release()
        self.handler(*arguments)

    def press(self):
        os.kill(os.getpid(), signal.SIGINT)
        self.assertTrue(self.handled.acquire(timeout=TIMEOUT_S))

    def warm(self, keys):
        """After this, sorting the keys in place waits for nothing but the job."""
        sortd.sort(keys, out=keys)[:] = shuffled(COUNT)
        return keys

    def test_ctrl_c_while_connecting(self):
        with self.daemon.stalled(), meanwhile(self.press):
            self.assertRaises(KeyboardInterrupt, sortd.sort, SORTED)
        sort_many(0)

    def test_ctrl_c_leaves_an_ordinary_array_untouched(self):
        keys = self.warm(shuffled(COUNT))
        with self.daemon.stalled(), meanwhile(self.press):
            self.assertRaises(KeyboardInterrupt, sortd.sort, keys, out=keys)
        sort_many(0)
        self.assert_same(keys, shuffled(COUNT))

    def test_ctrl_c_that_another_thread_takes(self):
        with self.daemon.stalled(), meanwhile(lambda: signal.raise_signal(signal.SIGINT)):
            self.assertRaises(KeyboardInterrupt, sortd.sort, SORTED)

    def test_first_ctrl_c_waits_for_a_job_that_writes_shared_memory(self):
        keys = self.warm(sortd.empty(COUNT, np.int64))
        with self.daemon.stalled(), meanwhile(self.press, self.daemon.resume):
            self.assertRaises(KeyboardInterrupt, sortd.sort, keys, out=keys)
            self.assert_same(keys, SORTED)

    def test_second_ctrl_c_does_not(self):
        keys = self.warm(sortd.empty(COUNT, np.int64))
        with self.daemon.stalled(), meanwhile(self.press, self.press):
            self.assertRaises(KeyboardInterrupt, sortd.sort, keys, out=keys)

    def test_handler_that_returns_costs_nothing(self):
        keys = self.warm(shuffled(COUNT))
        self.handler = lambda *_: None
        with self.daemon.stalled(), meanwhile(self.press, self.press, self.daemon.resume):
            self.assert_same(sortd.sort(keys, out=keys), SORTED)
        self.assertEqual(self.daemon.status()["jobs_completed"], 2)

    def test_handler_may_sort(self):
        self.handler = lambda *_: (self.daemon.resume(), sort_many(1))
        with self.daemon.stalled(), meanwhile(self.press):
            self.assert_same(sortd.sort(shuffled(COUNT)), SORTED)


class Silence(DaemonTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch("sortd._interrupt.ASK_AFTER_S", 0))

    def test_a_frozen_daemon_is_given_up(self):
        keys = shuffled(COUNT)
        sortd.sort(keys)
        with self.daemon.stalled(), mock.patch("sortd._connection.SILENCE_LIMIT_S", 0.1):
            for case in ("connected", "connecting"):
                with self.subTest(case):
                    with self.assertRaisesRegex(sortd.Error, "no sign of life") as caught:
                        sortd.sort(keys, out=keys)
                    self.assertEqual(caught.exception.code, "timeout")
        self.assert_same(keys, shuffled(COUNT))
        sort_many(0)

    def test_a_daemon_that_welcomes_others_is_awaited(self):
        """The caller's daemon stands still until another has answered a probe in its place."""
        is_frozen, answers = Connection._is_daemon_frozen, []

        def probe(connection):
            with mock.patch.dict(os.environ, SORTD_SOCKET=other.socket):
                answers.append(is_frozen(connection))
            self.daemon.resume()
            return answers[-1]

        with Daemon("--backend", "cpu") as other, self.daemon.stalled():
            os.environ["SORTD_SOCKET"] = self.daemon.socket
            with mock.patch.object(Connection, "_is_daemon_frozen", probe):
                connection = Connection()
                self.addCleanup(connection.close)
                connection.open()
        self.assertEqual(set(answers), {False})


class Daemons(DaemonTest):
    def test_none(self):
        self.daemon.kill()
        for call in (lambda: sortd.sort(SORTED), lambda: sortd.empty(1)):
            with self.assertRaises(sortd.NoDaemonError) as caught:
                call()
            error = pickle.loads(pickle.dumps(caught.exception))
            self.assertIn(f"start one with `sortd --socket {self.daemon.socket}`", str(error))
            self.assertEqual((type(error), error.code), (sortd.NoDaemonError, "no-daemon"))

    def test_restart_between_calls_goes_unnoticed(self):
        sort_many(0)
        self.daemon.kill()
        self.daemon.start()
        sort_many(1)

    def test_death_during_a_call(self):
        keys = shuffled(COUNT)
        sortd.sort(keys)
        with (
            self.daemon.stalled(),
            meanwhile(self.daemon.kill),
            self.assertRaises(sortd.Error) as caught,
        ):
            sortd.sort(keys, out=keys)
        self.assertEqual(caught.exception.code, "disconnected")
        self.assert_same(keys, shuffled(COUNT))

        self.daemon.start()
        sort_many(0)

    def test_naming_another_socket(self):
        sortd.sort(SORTED)
        with Daemon("--backend", "cpu") as other:
            sortd.sort(SORTED)
            self.assertEqual(other.status()["jobs_completed"], 1)


class Stops(DaemonTest):
    """The connection seems open, but its daemon has been told to stop, and another has started."""

    def check_each_call(self, stop):
        keys = shuffled(COUNT)
        calls = {
            "sort": lambda: sortd.sort(keys),
            "columns": lambda: keys[sortd.lexsort((keys, keys))],
            "shared, in place": lambda: sort_in_place(sortd.empty(COUNT, np.int64)),
        }
        for name, call in calls.items():
            sortd.sort(keys)
            with self.subTest(name), stop():
                self.assert_same(call(), SORTED)
                self.assertEqual(self.daemon.status()["jobs_completed"], 1)

    @contextmanager
    def lingering_daemon(self):
        """A stopping daemon stays for as long as a client copies to its device buffer."""
        other, buffer, done = Connection(), ctypes.c_void_p(), threading.Event()
        other.open()
        self.addCleanup(other.close)
        other._call(library().sortd_buffer_new, other._client, BUFFER_DEVICE, 8, 0, buffer)

        def copy():
            while not done.wait(0.01):
                other.write(buffer, 0, SORTED[:1])

        with ThreadPoolExecutor() as pool:
            pool.submit(copy)
            try:
                with self.daemon.replaced():
                    yield
            finally:
                done.set()

    @contextmanager
    def daemon_that_leaves_after_the_check(self):
        def is_open_then_stop(_connection):
            patch.stop()
            self.daemon.stop()
            self.daemon.start()
            return True

        patch = mock.patch.object(Connection, "is_open", is_open_then_stop)
        patch.start()
        self.addCleanup(patch.stop)
        yield

    def test_daemon_that_still_serves_another_client(self):
        self.check_each_call(self.lingering_daemon)
        with self.lingering_daemon():
            self.assert_same(sort_in_place(np.empty(COUNT, np.int64)), SORTED)

    def test_daemon_that_closes_the_connection_as_the_call_begins(self):
        self.check_each_call(self.daemon_that_leaves_after_the_check)

    def test_ordinary_array_that_may_be_half_overwritten_is_not_sorted_again(self):
        sortd.sort(SORTED)
        with self.daemon_that_leaves_after_the_check(), self.assertRaises(sortd.Error) as caught:
            sort_in_place(np.empty(COUNT, np.int64))
        self.assertEqual(caught.exception.code, "disconnected")
