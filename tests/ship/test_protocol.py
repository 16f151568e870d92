"""What docs/protocol.md says of connections and buffers, tried by a client that knows only that."""

import contextlib
import os
import socket
import unittest

from client_test import COUNT, ClientTest, copy, in_place, some_keys
from support import TIMEOUT_S, ScratchTest, answers, wait_until
from wire import PACKET_BYTES, Client, new_memfd, pb, sealed_memory


class Finding(ScratchTest):
    def test_the_users_socket(self):
        self.socket = self.runtime / "sortd" / "socket"
        self.env["SORTD_SOCKET"] = ""
        self.socket.parent.mkdir()
        self.start_daemon("--backend", "cpu")
        with contextlib.closing(Client(self.env)) as client:
            client.hello()
            self.assertEqual(client.status()["", "socket"], str(self.socket))


class Hello(ClientTest):
    def test_welcome(self):
        self.assertEqual((self.welcome.version, self.welcome.backend), (1, pb.BACKEND_CPU))

    def test_a_newer_client_is_met_at_the_daemons_version(self):
        welcome = self.connect().call(hello={"version": 99, "features": ["unheard-of"]}).welcome
        self.assertEqual((welcome.version, list(welcome.features)), (1, []))

    def test_it_comes_first_and_once(self):
        with self.refused("INVALID"):
            self.connect().create(4096)
        with self.refused("INVALID"):
            self.client.hello()


class Buffers(ClientTest):
    def test_a_device_buffer_starts_zeroed_and_is_copied_at_any_alignment(self):
        device = self.client.create(8)
        shared = self.client.share("B", range(1, 9))
        self.client.call(copy=copy(shared.at(1), device.at(3), 3))
        outcome = self.client.call(copy=copy(device.at(), shared.at(), 8)).outcome
        self.assertEqual(shared.read("B"), [0, 0, 0, 2, 3, 4, 0, 0])
        self.assertEqual(outcome.algorithm, pb.ALGORITHM_UNSET)

    def test_memory_must_be_sealed(self):
        memfd = new_memfd()
        self.addCleanup(os.close, memfd)
        os.ftruncate(memfd, 4096)
        with self.refused("INVALID"):
            self.client.call([memfd], register_buffer={"size_bytes": 4096})

    def test_a_job_keeps_a_released_buffer(self):
        keys = self.client.share("I", some_keys())
        job = self.client.send(sort=in_place(keys))
        self.assertIsNone(self.client.call(release={"id": keys.id}).WhichOneof("kind"))
        self.client.wait(job)
        self.assertEqual(keys.read("I"), sorted(some_keys()))
        with self.refused("INVALID"):
            self.client.call(sort=in_place(keys))
        self.assertNotEqual(self.client.create(1).id, keys.id)

    def test_an_id_belongs_to_one_connection(self):
        other = self.connect()
        other.hello()
        with self.refused("INVALID"):
            other.call(sort=in_place(self.client.share("I", some_keys())))

    def test_overlap_is_seen_through_two_registrations(self):
        memfd = sealed_memory(4 * COUNT)
        self.addCleanup(os.close, memfd)
        one, two = (
            {"buffer_id": self.client.call([memfd], register_buffer={"size_bytes": 8}).buffer.id}
            for _ in range(2)
        )
        with self.refused("INVALID"):
            self.client.call(copy=copy(one, two, 8))


class Status(ClientTest):
    def test_the_pages_hold_every_client(self):
        names = {f"client {number}" for number in range(40)}
        for name in names:
            self.connect().hello(name)
        self.client.call(sort=in_place(self.client.share("I", some_keys())))
        status = self.client.status()
        listed = {value for (_, name), value in status.items() if name == "client_name"}
        self.assertEqual(listed, names | {"tester"})
        self.assertEqual(status["", "keys_sorted"], COUNT)


class Closing(ClientTest):
    def assert_dismissed(self, client, code):
        farewell = client.receive()
        self.assertEqual((farewell.id, farewell.error.code), (0, code))
        self.assertIsNone(client.receive())

    def test_a_bad_packet_ends_the_connection(self):
        no_id = pb.Request(stop={}).SerializeToString()
        too_long = pb.Request(id=1, hello={"name": "x" * PACKET_BYTES}).SerializeToString()
        for packet in (b"", b"\xff", no_id, too_long):
            client = self.connect()
            client.link.send(packet)
            self.assert_dismissed(client, pb.ERROR_CODE_INVALID)

    def test_shutdown_releases_the_buffers(self):
        other = self.connect()
        other.hello()
        other.create(4096)
        self.assertEqual(self.client.status()["", "buffers"], 1)
        other.link.shutdown(socket.SHUT_WR)
        wait_until(lambda: self.client.status()["", "buffers"] == 0)

    def test_stop(self):
        self.client.call(stop={})
        self.assert_dismissed(self.client, pb.ERROR_CODE_STOPPING)
        self.assertFalse(answers(self.socket))
        self.assertEqual(self.daemon.wait(TIMEOUT_S), 0)


if __name__ == "__main__":
    unittest.main(verbosity=2)
