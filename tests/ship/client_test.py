"""What the protocol's tests share: a daemon with a client of it, and the requests that they send."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any
from unittest import mock

from support import SORTD, ScratchTest
from wire import Buffer, Client, Refused

COUNT = 1000

Fields = dict[str, Any]


def some_keys(low: int = 0, high: int = 100) -> list[int]:
    """Few enough values that many are tied."""
    return random.Random(1).choices(range(low, high), k=COUNT)


def u32_sort(keys: Buffer, **more: Any) -> Fields:
    return {"key_type": "KEY_TYPE_U32", "count": COUNT, "keys": keys.at(), **more}


def in_place(keys: Buffer, **more: Any) -> Fields:
    return u32_sort(keys, keys_out=keys.at(), **more)


def copy(source: Fields, target: Fields, size_bytes: int) -> Fields:
    return {"source": source, "target": target, "size_bytes": size_bytes}


class ClientTest(ScratchTest):
    program, backend = SORTD, "cpu"

    def setUp(self) -> None:
        super().setUp()
        with mock.patch("support.SORTD", self.program):
            self.daemon = self.start_daemon("--backend", self.backend)
        self.client = self.connect()
        self.welcome = self.client.hello("tester")

    def connect(self) -> Client:
        return self.enterContext(contextlib.closing(Client(self.env)))

    @contextlib.contextmanager
    def refused(self, code: str) -> Iterator[None]:
        with self.assertRaisesRegex(Refused, f"^ERROR_CODE_{code}: ."):
            yield
