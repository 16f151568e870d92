"""Tensors on the GPU. torch's and CuPy's tests run where those have one; a mock's run elsewhere."""

import gc
import importlib.util
import itertools
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import mock_cuda
import numpy as np
import sortd
from fixtures import Daemon, DaemonTest, only, shuffled, stable_argsort, stable_sort, wait_until
from sortd._keys import BFLOAT16
from sortd._tensor import CPU, CUDA

HAS_TORCH = importlib.util.find_spec("torch") is not None
if HAS_TORCH:
    import torch
HAS_GPU = HAS_TORCH and torch.cuda.is_available()

BRAIN_FLOATS = np.array([1.5, np.nan, -0.0, -np.inf, 0.0, 2.0**100, -1.5], np.float32)


def numbers(shape, dtype="f4"):
    return np.random.default_rng(0).integers(100, size=shape).astype(dtype)


class OnDevice:
    """A subclass sets `library`, and says how to move arrays to the GPU and back."""

    DTYPES = ("?", "i1", "u1", "i2", "f2", "i4", "f4", "i8", "f8")
    assert_same = DaemonTest.assert_same

    @classmethod
    def start_daemon(cls, *options):
        cls.daemon = cls.enterClassContext(Daemon("--backend", "gpu", *options))
        cls.addClassCleanup(sortd.release_device_memory)

    def exported(self, array):
        tensor = self.library.from_dlpack(sortd.empty(array.shape, array.dtype, device=True))
        tensor[...] = self.to_device(array)
        return tensor

    def check(self, got, wanted):
        self.assertIsInstance(got, type(self.to_device(np.zeros(1))))
        self.assert_same(self.to_host(got), wanted)

    def test_each_dtype(self):
        for dtype, descending in itertools.product(self.DTYPES, (False, True)):
            keys = numbers(3000, dtype)
            for tensor in (self.to_device(keys), self.exported(keys)):
                with self.subTest(dtype, descending=descending):
                    ordered = stable_sort(keys, descending)
                    self.check(sortd.sort(tensor, descending=descending), ordered)
                    positions = stable_argsort(keys, descending)
                    self.check(sortd.argsort(tensor, descending=descending), positions)
                    self.check(sortd.argtopk(tensor, 7, descending=descending), positions[:7])
                    self.check(tensor, keys)

    def test_each_axis_of_any_view(self):
        whole = numbers((4, 6, 50))
        views = (np.s_[:], np.s_[1:3], np.s_[:, :, ::2], np.s_[:, 2], np.s_[:0])
        for move, view, axis in itertools.product(
            (self.to_device, self.exported), views, (None, 0, 1, -1)
        ):
            with self.subTest(view=view, axis=axis):
                keys, tensor = whole[view], move(whole)[view]
                ordered, positions = np.sort(keys, axis), np.argsort(keys, axis, "stable")
                firsts = np.arange(min(3, ordered.shape[axis or 0]))
                self.check(sortd.sort(tensor, axis), ordered)
                self.check(sortd.argsort(tensor, axis), positions)
                self.check(sortd.topk(tensor, 3, axis), ordered.take(firsts, axis))
                self.check(sortd.argtopk(tensor, 3, axis), positions.take(firsts, axis))

    def test_out(self):
        keys = numbers((6, 50))
        for move, axis in itertools.product((self.to_device, self.exported), (0, 1)):
            tensor, out = move(keys), move(np.zeros(keys.shape, "i4"))
            self.assertIs(sortd.argsort(tensor, axis, out=out), out)
            self.check(out, np.argsort(keys, axis, "stable").astype("i4"))
            self.assertIs(sortd.sort(tensor, axis, out=tensor), tensor)
            self.check(tensor, np.sort(keys, axis))

        room = self.exported(shuffled(100))
        self.check(sortd.sort(room[1:], out=room[:-1]), np.sort(shuffled(100)[1:]))
        room = self.exported(shuffled(100))
        self.check(sortd.argsort(room, out=room), np.argsort(shuffled(100)))

    def test_repeated_calls_that_differ_in_one_thing(self):
        tensor, out = self.exported(numbers((8, 8))), self.exported(np.zeros((8, 8), "i8"))
        other = self.exported(np.zeros((8, 8), "i8"))
        views = [
            lambda a: a,
            lambda a: a.T,
            lambda a: a[:4],
            lambda a: a.reshape(4, 16),
            lambda a: a[4:],
        ]
        for seed in range(3):
            keys = np.random.default_rng(seed).integers(50, size=(8, 8)).astype("f4")
            tensor[...] = self.to_device(keys)
            earlier = sortd.sort(tensor)
            for view, descending in itertools.product(views, (False, True)):
                positions = stable_argsort(view(keys), descending)
                self.check(sortd.argsort(view(tensor), descending=descending), positions)
                for k in (2, 3):
                    got = sortd.argtopk(view(tensor), k, descending=descending)
                    self.check(got, positions[:, :k])
            self.check(sortd.argsort(tensor, 0), np.argsort(keys, 0, "stable"))
            for target in (out, other):
                self.assertIs(sortd.argsort(tensor, out=target), target)
                self.check(target, stable_argsort(keys))

            tensor[...] = self.to_device(keys + 1)
            self.check(sortd.sort(tensor), np.sort(keys + 1))
            self.check(earlier, np.sort(keys))

    def test_lexsort(self):
        keys = [numbers((2, 900)), numbers((2, 900), "i4") % 3]
        got = sortd.lexsort([self.to_device(keys[0]), self.exported(keys[1])])
        self.check(got, np.lexsort(keys))

    def test_tensors_of_no_known_library(self):
        keys = numbers((3, 40))
        tensor = sortd.empty(keys.shape, keys.dtype, device=True)
        self.library.from_dlpack(tensor)[...] = self.to_device(keys)
        for source in (tensor, only(self.to_device(keys), "__dlpack__", "__dlpack_device__")):
            got = sortd.sort(source, None)
            self.assertEqual(repr(got), "<sortd.Tensor of float32, shape (120,)>")
            self.check(self.library.from_dlpack(got), np.sort(keys, None))
            self.assertRaisesRegex(ValueError, "last axis", sortd.sort, source, 0)

    def test_results_stay_apart_and_memory_is_reused(self):
        tensor = self.exported(shuffled(1000))
        kept = [sortd.topk(tensor, k) for k in range(1, 30)]
        for k, result in enumerate(kept, 1):
            self.check(result, np.arange(k))

        sortd.empty(1 << 20, device=True)
        buffer_count = self.daemon.status()["buffers"]
        for _ in range(5):
            self.library.from_dlpack(sortd.empty(1 << 20, device=True))
        self.assertEqual(self.daemon.status()["buffers"], buffer_count)

    def test_threads(self):
        def sort_some(seed):
            for _ in range(5):
                self.check(sortd.sort(self.to_device(shuffled(999, seed))), np.arange(999))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(sort_some, range(4)))

    def test_tensor_outlives_its_connection(self):
        tensor = self.exported(shuffled(1000))
        sortd.release_device_memory()
        wait_until(lambda: self.daemon.status()["buffers"] == 0)
        self.check(sortd.sort(tensor, out=tensor), np.arange(1000))

    def test_refusals(self):
        tensor = self.to_device(numbers(4))
        for kind, words, call in (
            (TypeError, "on the GPU", lambda: sortd.sort(tensor, out=numbers(4))),
            (
                TypeError,
                "numpy array",
                lambda: sortd.sort(numbers(4), out=sortd.empty(4, device=True)),
            ),
            (ValueError, "shape", lambda: sortd.sort(tensor, out=tensor[:3])),
            (TypeError, "integers", lambda: sortd.argsort(tensor, out=tensor)),
            (TypeError, "some are not", lambda: sortd.lexsort([tensor, numbers(4)])),
            (TypeError, "datetime64", lambda: sortd.empty(1, "M8[s]", device=True)),
            (TypeError, "pass True", lambda: sortd.empty(1, device="cpu")),
            (TypeError, "on the GPU", lambda: np.asarray(sortd.empty(1, device=True))),
            (sortd.Error, "", lambda: sortd.empty(1 << 50, device=True)),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                call()


@unittest.skipIf(HAS_GPU, "the real libraries are tested instead")
class Mock(OnDevice, unittest.TestCase):
    DTYPES = ("f4",)  # lavapipe takes seconds to compile the kernels for each

    @classmethod
    def setUpClass(cls):
        cls.library, cls.device = cls.enterClassContext(mock_cuda.mocked())
        cls.start_daemon()
        if "llvmpipe" not in cls.daemon.status().get("device", ""):
            raise unittest.SkipTest("the mock needs lavapipe")

    def to_device(self, array):
        return self.library.asarray(array)

    def to_host(self, tensor):
        return tensor.get()

    def test_exported_memory_is_not_copied(self):
        keys, out = self.exported(numbers(500)), self.exported(np.zeros(400, "i8"))
        before = self.device.copy_count
        self.check(sortd.argsort(keys[100:], out=out), stable_argsort(numbers(500)[100:]))
        self.assertEqual(self.device.copy_count, before)

    def test_daemon_that_stops_as_the_call_begins(self):
        keys = self.exported(numbers(500))
        sortd.sort(keys)
        with mock.patch("sortd._connection.Connection.is_open", lambda self: not self._is_stale):
            self.daemon.stop()
            self.daemon.start()
            self.check(sortd.sort(keys), np.sort(numbers(500)))
            self.daemon.stop()
            self.daemon.start()
            self.assertEqual(sortd.empty(1 << 20, device=True).shape, (1 << 20,))

    def test_gpu_that_the_daemon_lacks(self):
        with mock.patch("sortd._cuda.current_ordinal", lambda: 1):
            tensor = sortd.empty(9, np.float32, device=True)
        self.assertEqual(tensor.__dlpack_device__(), (CUDA, 0))
        before = self.device.copy_count
        sortd.sort(tensor)
        self.assertEqual(self.device.copy_count, before)

        elsewhere = sortd.Tensor(tensor.address, tensor.shape, tensor.dtype, (CUDA, 1), tensor)
        self.assertRaisesRegex(ValueError, "is on GPU 1", sortd.sort, elsewhere)

    def test_memory_is_freed_with_its_last_tensor(self):
        gc.collect()
        tensor = sortd.empty(1, device=True)
        sortd.release_device_memory()
        capsule = tensor.__dlpack__()
        del tensor
        self.assertTrue(self.device.mappings)
        del capsule
        self.assertFalse(self.device.mappings)


@unittest.skipUnless(HAS_GPU and importlib.util.find_spec("cupy"), "needs CuPy and a GPU")
class CuPy(OnDevice, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.library = importlib.import_module("cupy")
        cls.start_daemon()

    def to_device(self, array):
        return self.library.asarray(array)

    def to_host(self, tensor):
        return tensor.get()

    def test_cuda_array_interface(self):
        tensor = sortd.empty((2, 3), np.uint16, device=True)
        self.assertEqual(self.library.asarray(tensor).data.ptr, tensor.address)


@unittest.skipUnless(HAS_GPU, "needs torch and a GPU")
class Torch(OnDevice, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.library = torch
        cls.start_daemon()

    def to_device(self, array):
        return torch.from_numpy(array).cuda()

    def to_host(self, tensor):
        self.assertTrue(tensor.is_cuda)
        return tensor.cpu().numpy()

    def test_cuda_array_interface(self):
        tensor = sortd.empty((2, 3), torch.float16, device=True)
        self.assertEqual(torch.as_tensor(tensor, device="cuda").data_ptr(), tensor.address)

    def test_bfloat16(self):
        keys = torch.from_dlpack(sortd.empty(BRAIN_FLOATS.size, torch.bfloat16, device=True))
        keys.copy_(torch.from_numpy(BRAIN_FLOATS))
        self.check(sortd.argsort(keys), stable_argsort(BRAIN_FLOATS))
        self.assertEqual(sortd.sort(keys).dtype, torch.bfloat16)

    def test_work_on_another_stream_is_awaited(self):
        keys, late = self.exported(np.zeros(1000, "i8")), self.to_device(shuffled(1000))
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            keys.copy_(late)
        self.check(sortd.sort(keys), np.arange(1000))


@unittest.skipUnless("MOCK_SORTD" in os.environ, "needs the daemon with mock GPUs")
class SeveralGpus(unittest.TestCase):
    def test_memory_is_on_the_current_gpu(self):
        def find_device(uuid):
            address = (uuid[0] << 40, None)
            return mock.Mock(ordinal=uuid[0] - 1, import_memory=lambda _exported: address)

        self.enterContext(mock.patch.dict(os.environ, SORTD=os.environ["MOCK_SORTD"]))
        self.enterContext(mock.patch("sortd._pool.MIN_BUFFER_BYTES", 4096))
        self.enterContext(Daemon("--devices", "0,1"))
        self.addCleanup(sortd.release_device_memory)
        for ordinal in (1, 0, 1):
            with mock.patch.multiple(
                "sortd._cuda",
                current_ordinal=mock.Mock(return_value=ordinal),
                uuid_of=lambda ordinal: bytes([ordinal + 1]).ljust(16, b"\0"),
                find_device=find_device,
            ):
                result = sortd.argsort(sortd.empty(9, device=True))
                self.assertEqual(result.__dlpack_device__(), (CUDA, ordinal))


class OnHost(DaemonTest):
    def test_bfloat16(self):
        bits = (BRAIN_FLOATS.view("u4") >> 16).astype("u2")
        tensor = sortd.Tensor(bits.ctypes.data, bits.shape, BFLOAT16, (CPU, 0), bits)
        unknown = only(tensor, "__dlpack__", "__dlpack_device__")
        self.assert_same(sortd.argsort(unknown), stable_argsort(BRAIN_FLOATS))
        self.assert_same(sortd.sort(unknown).view("u2"), bits[stable_argsort(BRAIN_FLOATS)])

    def test_daemon_with_no_gpu(self):
        with mock_cuda.mocked(), self.assertRaises(sortd.Error) as caught:
            sortd.empty(1, device=True)
        self.assertEqual(caught.exception.code, "unsupported")

    @unittest.skipUnless(HAS_TORCH, "needs torch")
    def test_torch(self):
        keys = numbers((5, 30))
        tensor = torch.from_numpy(keys)
        self.assert_same(sortd.sort(tensor.T), np.sort(keys.T))
        for dtype in (torch.bfloat16, torch.float16, torch.int8, torch.bool):
            ordered, positions = torch.sort(tensor.to(dtype), dim=0, stable=True)
            self.assert_same(sortd.argsort(tensor.to(dtype), 0), positions.numpy())
            torch.testing.assert_close(sortd.sort(tensor.to(dtype), 0), ordered, rtol=0, atol=0)
        self.assertRaisesRegex(TypeError, "detach", sortd.sort, tensor.requires_grad_())
