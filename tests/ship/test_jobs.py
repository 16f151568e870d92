"""The sorts that docs/protocol.md describes, asked for by a client that knows only that page."""

import math
import os
import unittest

from client_test import COUNT, ClientTest, copy, in_place, some_keys, u32_sort
from wire import Refused, pb

MOCK_SORTD = os.environ.get("MOCK_SORTD", "")
TYPECODES = {"U32": "I", "I32": "i", "F32": "f", "U64": "Q", "I64": "q", "F64": "d"}
TYPECODES |= {"U16": "H", "I16": "h"}


def argsort(keys, key=lambda k: k, reverse=False):
    return sorted(range(len(keys)), key=lambda i: key(keys[i]), reverse=reverse)


class Sorts(ClientTest):
    def test_every_key_type_in_place(self):
        for name, typecode in TYPECODES.items():
            given = some_keys(0 if name.startswith("U") else -100)
            keys = self.client.share(typecode, given)
            outcome = self.client.call(sort=in_place(keys, key_type=f"KEY_TYPE_{name}")).outcome
            self.assertEqual(keys.read(typecode), sorted(given), name)
            self.assertEqual(outcome.backend, pb.BACKEND_CPU)
            self.assertEqual(outcome.algorithm, pb.ALGORITHM_CPU)

    def test_a_payload_moves_stably_in_descending_order(self):
        keys = self.client.share("I", some_keys())
        values = self.client.share("Q", range(COUNT))
        payload = {"value_size_bytes": 8, "values": values.at(), "values_out": values.at()}
        self.client.call(sort=u32_sort(keys, descending=True, **payload))
        self.assertEqual(values.read("Q"), argsort(some_keys(), reverse=True))
        self.assertEqual(keys.read("I"), some_keys())

    def test_positions_by_a_range_of_bits(self):
        keys = self.client.share("I", some_keys())
        order = self.client.share("I", [0] * COUNT)
        bits = {"low": 2, "high": 5}
        self.client.call(sort=u32_sort(keys, bits=bits, index_size_bytes=4, indices_out=order.at()))
        self.assertEqual(order.read("I"), argsort(some_keys(), lambda key: key >> 2 & 7))

    def test_zeros_are_equal_and_nans_come_last(self):
        keys = self.client.share("d", [math.nan, -0.0, 1.0, 0.0, -math.inf])
        self.client.call(sort=in_place(keys, key_type="KEY_TYPE_F64", count=5, descending=True))
        self.assertEqual(repr(keys.read("d")), "[1.0, -0.0, 0.0, -inf, nan]")

    def test_an_upload_a_sort_and_a_download_are_sent_together(self):
        keys = self.client.share("I", some_keys())
        device = self.client.create(4 * COUNT)
        jobs = [
            self.client.send(copy=copy(keys.at(), device.at(), 4 * COUNT)),
            self.client.send(sort=in_place(device)),
            self.client.send(copy=copy(device.at(), keys.at(), 4 * COUNT)),
        ]
        for job in reversed(jobs):
            self.client.wait(job)
        self.assertEqual(keys.read("I"), sorted(some_keys()))

    def test_a_refusal_touches_nothing(self):
        keys = self.client.share("I", some_keys())
        for code, job in (
            ("INVALID", u32_sort(keys)),
            ("INVALID", in_place(keys, count=COUNT + 1)),
            ("INVALID", u32_sort(keys, count=2, keys_out=keys.at(4))),
            ("INVALID", u32_sort(keys, count=2, keys_out=keys.at(101))),
            ("UNSUPPORTED", in_place(keys, algorithm="ALGORITHM_ONESWEEP")),
            ("UNSUPPORTED", in_place(keys, key_type=99)),
        ):
            with self.subTest(job), self.refused(code):
                self.client.call(sort=job)
        self.assertEqual(keys.read("I"), some_keys())

    def test_an_unknown_field_is_refused(self):
        job = pb.Sort(**in_place(self.client.share("I", some_keys())))
        job.keys.MergeFromString(b"\xf8\x07\x01")  # field 127 is 1
        with self.refused("UNSUPPORTED"):
            self.client.call(sort=job)

    def test_a_cancelled_job_is_untouched_or_complete(self):
        keys = self.client.share("I", some_keys())
        job = self.client.send(sort=in_place(keys))
        self.client.call(cancel={"request_id": job})
        try:
            self.client.wait(job)
            self.assertEqual(keys.read("I"), sorted(some_keys()))
        except Refused as refusal:
            self.assertEqual((refusal.code, keys.read("I")), (pb.ERROR_CODE_CANCELLED, some_keys()))
        self.assertIsNone(self.client.call(cancel={"request_id": job}).WhichOneof("kind"))


class Operations(ClientTest):
    def test_segments(self):
        keys = self.client.share("I", [9, 3, 2, 1, 8, 7, 0])
        order = self.client.share("I", [0] * 7)
        segments = {"offsets": self.client.share("Q", [1, 4, 4, 6]).at(), "count": 3}
        indices = {"index_size_bytes": 4, "indices_out": order.at()}
        self.client.call(sort=in_place(keys, count=7, segments=segments, **indices))
        self.assertEqual(keys.read("I"), [9, 1, 2, 3, 7, 8, 0])
        self.assertEqual(order.read("I"), [0, 3, 2, 1, 5, 4, 6])

    def test_the_top_of_each_segment(self):
        keys = self.client.share("b", [9, 3, -2, 1, 8, 7, 0])
        order = self.client.share("I", [77] * 6)
        segments = {"offsets": self.client.share("Q", [1, 4, 5, 5]).at(), "count": 3}
        job = {"key_type": "KEY_TYPE_I8", "count": 7, "keys": keys.at(), "segments": segments}
        job |= {"top": {"count": 2}, "index_size_bytes": 4, "indices_out": order.at()}
        self.assertEqual(self.client.call(sort=job).outcome.output_count, 3)
        self.assertEqual(order.read("I"), [2, 3, 4, 77, 77, 77])
        self.client.call(sort=job | {"indices_in_segment": True})
        self.assertEqual(order.read("I"), [1, 2, 0, 77, 77, 77])

    def test_columns(self):
        names = {
            "kind": "COLUMN_KIND_STRINGS",
            "data": self.client.share("B", b"evebobevebo").at(),
            "data_size_bytes": 11,
            "offsets": self.client.share("I", [0, 3, 6, 9, 9, 11]).at(),
            "offset_size_bytes": 4,
            "validity": self.client.share("B", [0b1011100]).at(),
            "validity_offset_bits": 2,
        }
        scores = {"kind": "COLUMN_KIND_NUMBERS", "key_type": "KEY_TYPE_F64", "descending": True}
        scores["data"] = self.client.share("d", [1.5, 9, 4, 0, 0]).at()
        order = self.client.share("I", [0] * 5)
        job = {"count": 5, "index_size_bytes": 4, "indices_out": order.at()}
        self.client.call(sort=job | {"columns": [names, scores]})
        self.assertEqual(order.read("I"), [4, 1, 2, 0, 3])

        with self.refused("INVALID"):
            self.client.call(sort=job | {"columns": [names | {"data_size_bytes": 10}]})
        unknown = pb.Sort(**job, columns=[names, scores])
        unknown.columns[1].data.MergeFromString(b"\xf8\x07\x01")  # field 127 is 1
        for refused in (unknown, job | {"columns": [names, scores | {"kind": 99}]}):
            with self.refused("UNSUPPORTED"):
                self.client.call(sort=refused)
        self.assertEqual(order.read("I"), [4, 1, 2, 0, 3])

    def test_falling_offsets_touch_nothing(self):
        keys = self.client.share("I", some_keys())
        segments = {"offsets": self.client.share("Q", [0, 500, 499]).at(), "count": 2}
        with self.refused("INVALID"):
            self.client.call(sort=in_place(keys, segments=segments))
        self.assertEqual(keys.read("I"), some_keys())

    def test_the_top_of_an_indirect_count(self):
        keys = self.client.share("I", some_keys())
        top = self.client.share("I", [7] * 5)
        job = u32_sort(keys, keys_out=top.at(), top={"count": 5})
        self.client.call(sort=job | {"indirect_count": self.client.share("I", [3]).at()})
        self.assertEqual(top.read("I"), [*sorted(some_keys()[:3]), 7, 7])
        self.client.call(sort=job)
        self.assertEqual(top.read("I"), sorted(some_keys())[:5])

    def test_a_reservation_serves_jobs_like_its_largest(self):
        keys = self.client.share("I", some_keys())
        reservation = self.client.call(reserve={"largest": in_place(keys, count=500)}).reservation
        self.assertEqual((reservation.backend, keys.read("I")), (pb.BACKEND_CPU, some_keys()))

        job = in_place(keys, count=400, descending=True, reservation_id=reservation.id)
        self.client.call(sort=job)
        self.assertEqual(keys.read("I")[:400], sorted(some_keys()[:400], reverse=True))
        for change in ({"count": 501}, {"key_type": "KEY_TYPE_I32"}):
            with self.refused("INVALID"):
                self.client.call(sort=job | change)
        self.client.call(release={"id": reservation.id})
        with self.refused("INVALID"):
            self.client.call(sort=job)

    def test_nothing_is_exported_without_a_gpu(self):
        with self.refused("UNSUPPORTED"):
            self.client.call(create_buffer={"size_bytes": 4096, "exportable": True})
        with self.refused("UNSUPPORTED"):
            self.client.call(create_semaphore={})


@unittest.skipUnless(os.access(MOCK_SORTD, os.X_OK), "the mock GPU is not built")
class Exports(ClientTest):
    """On the mock GPU, since a driver need not export anything."""

    program, backend = MOCK_SORTD, "gpu"

    def assert_exported(self, reply, exported):
        self.assertEqual(len(self.client.descriptors[reply.id]), 1)
        self.assertEqual((len(exported.device_uuid), len(exported.driver_uuid)), (16, 16))

    def test_a_buffer(self):
        reply = self.client.call(create_buffer={"size_bytes": 5000, "exportable": True})
        self.assert_exported(reply, reply.buffer.exported)
        self.assertGreaterEqual(reply.buffer.exported.allocation_bytes, 5000)

    def test_signals_must_rise(self):
        reply = self.client.call(create_semaphore={})
        self.assert_exported(reply, reply.semaphore.exported)
        keys = self.client.share("I", some_keys())
        job = in_place(keys, signal={"semaphore_id": reply.semaphore.id, "value": 2})
        self.client.call(sort=job)
        self.assertEqual(keys.read("I"), sorted(some_keys()))
        with self.refused("INVALID"):
            self.client.call(sort=job)

    def test_a_waiting_sort_can_be_cancelled(self):
        semaphore = self.client.call(create_semaphore={}).semaphore
        keys = self.client.share("I", some_keys())
        job = self.client.send(sort=in_place(keys, wait={"semaphore_id": semaphore.id, "value": 1}))
        self.client.call(cancel={"request_id": job})
        with self.refused("CANCELLED"):
            self.client.wait(job)
        self.assertEqual(keys.read("I"), some_keys())


if __name__ == "__main__":
    unittest.main(verbosity=2)
