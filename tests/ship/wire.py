"""A sortd client that uses nothing but docs/protocol.md and the code that protoc generates.

It shows that the page is complete, so it takes no fact from the library or the daemon: where it
needs one that the page lacks, correct the page.
"""

import array
import ctypes
import errno
import fcntl
import itertools
import mmap
import os
import socket
import stat
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from protoc import PROTO, generate

PACKET_BYTES = 4096
VERSION = 1
TIMEOUT_S = 120
NOBODY_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ECONNREFUSED)

# conda's Python lacks these, and os.memfd_create().
MFD_CLOEXEC = 0x1
MFD_ALLOW_SEALING = 0x2
F_ADD_SEALS = 1033
F_SEAL_SHRINK = 0x2

Message = Any

pb = generate(PROTO)


class Refused(Exception):
    def __init__(self, error: Message) -> None:
        super().__init__(f"{pb.ErrorCode.Name(error.code)}: {error.message}")
        self.code: int = error.code


def require_private(folder: Path) -> None:
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")


def places(environment: Mapping[str, str]) -> Iterator[tuple[Path, bool]]:
    """Where to look for a daemon, and whether the one there must be this user's."""
    if named := environment.get("SORTD_SOCKET"):
        yield Path(named), False
        return
    runtime = Path(environment.get("XDG_RUNTIME_DIR", ""))
    fallback = Path(f"/tmp/sortd-{os.geteuid()}")
    if runtime.is_absolute():
        yield runtime / "sortd" / "socket", True
    elif os.path.lexists(fallback):
        require_private(fallback)
        yield fallback / "socket", True
    yield Path("/run/sortd/socket"), False


def server_uid(link: socket.socket) -> int:
    credentials = struct.Struct("iII")
    raw = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return int(credentials.unpack(raw)[1])


def find_daemon(environment: Mapping[str, str]) -> socket.socket:
    for path, must_be_ours in places(environment):
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        code = link.connect_ex(str(path))
        if code == 0 and (not must_be_ours or server_uid(link) == os.geteuid()):
            link.settimeout(TIMEOUT_S)
            return link
        link.close()
        if code not in NOBODY_THERE:
            raise OSError(code or errno.EPERM, "cannot use the daemon", str(path))
    raise ConnectionError("no daemon answers")


def new_memfd(flags: int = 0) -> int:
    return int(ctypes.CDLL(None).memfd_create(b"keys", MFD_CLOEXEC | flags))


def sealed_memory(size_bytes: int) -> int:
    memfd = new_memfd(MFD_ALLOW_SEALING)
    os.posix_fallocate(memfd, 0, size_bytes)
    fcntl.fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK)
    return memfd


class Buffer:
    def __init__(self, buffer_id: int) -> None:
        self.id = buffer_id

    def at(self, offset_bytes: int = 0) -> dict[str, int]:
        """An Array that starts here."""
        return {"buffer_id": self.id, "offset_bytes": offset_bytes}


class SharedBuffer(Buffer):
    def __init__(self, buffer_id: int, memory: mmap.mmap) -> None:
        super().__init__(buffer_id)
        self.memory = memory

    def read(self, typecode: str) -> list[Any]:
        return array.array(typecode, self.memory[:]).tolist()


class Client:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.link = find_daemon(environment)
        self.ids = itertools.count(1)
        self.early: dict[int, Message] = {}
        self.descriptors: dict[int, list[int]] = {}  # those that came with each reply

    def close(self) -> None:
        self.link.close()
        for descriptor in itertools.chain(*self.descriptors.values()):
            os.close(descriptor)

    def send(self, descriptors: Sequence[int] = (), **kind: Any) -> int:
        """Sends one request without waiting, and returns its id."""
        request = pb.Request(id=next(self.ids), **kind)
        socket.send_fds(self.link, [request.SerializeToString()], descriptors)
        return int(request.id)

    def receive(self) -> Message | None:
        """The next reply, or None at the end of the connection."""
        try:
            packet, descriptors, _, _ = socket.recv_fds(self.link, PACKET_BYTES, 1)
        except ConnectionResetError:
            return self.receive()
        if not packet:
            return None
        reply = pb.Reply.FromString(packet)
        self.descriptors[reply.id] = descriptors
        return reply

    def wait(self, request_id: int) -> Message:
        """The reply to a request. It raises if that is an error."""
        while request_id not in self.early:
            reply = self.receive()
            if reply is None:
                raise ConnectionError("the daemon went away")
            self.early[reply.id or request_id] = reply
        reply = self.early.pop(request_id)
        if reply.HasField("error"):
            raise Refused(reply.error)
        return reply

    def call(self, descriptors: Sequence[int] = (), **kind: Any) -> Message:
        return self.wait(self.send(descriptors, **kind))

    def hello(self, name: str = "") -> Message:
        return self.call(hello={"version": VERSION, "name": name}).welcome

    def share(self, typecode: str, elements: Sequence[Any]) -> SharedBuffer:
        """A shared buffer that holds these elements, as the array module encodes them."""
        data = array.array(typecode, elements).tobytes()
        memfd = sealed_memory(len(data))
        try:
            memory = mmap.mmap(memfd, len(data))
            memory[:] = data
            reply = self.call([memfd], register_buffer={"size_bytes": len(data)})
        finally:
            os.close(memfd)
        return SharedBuffer(reply.buffer.id, memory)

    def create(self, size_bytes: int) -> Buffer:
        return Buffer(self.call(create_buffer={"size_bytes": size_bytes}).buffer.id)

    def status(self) -> dict[tuple[str, str], int | str]:
        """Every metric, by its subject and name."""
        metrics = {}
        cursor = 0
        while True:
            page = self.call(get_status={"cursor": cursor}).status
            for metric in page.metrics:
                metrics[metric.subject, metric.name] = getattr(metric, metric.WhichOneof("value"))
            cursor = page.next_cursor
            if not cursor:
                return metrics
