#!/usr/bin/env python3
"""Times many clients at once, on sortd and on its peers, and compares with the targets.

A ratio is sortd's figure over the peer's. $SORTD and $SORTCTL name the programs under test. The
exit status is 1 if a sort failed or was wrong, or time ran out; a missed target is only shown.
"""

import argparse
import ctypes
import os
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bench
from sorters import FailedError, Sorters, Timer, UnavailableError

LONG_WARM_UP_S = 1.5  # raises an idle GPU's clocks
SHORT_WARM_UP_S = 0.25  # straight after another run
SPAN_S = 0.6
BACKLOG = 16  # jobs in flight on a connection
USERS = ("60001", "60002")
SIZES = (16, 20, 12)  # 2^16 is first, so that its memory holds nothing from other jobs


@dataclass(frozen=True)
class Row:
    """Compares one figure of two runs. With no peer, the target is for the figure itself."""

    name: str
    ours: str
    peer: str | None
    target: float | None = None
    figure: str = "jobs/s"  # a floor for this one, and a ceiling for the others
    either_way: bool = False  # the ratio is the smaller over the larger


ROWS = [
    *(
        Row(f"crowd/2^{bits}/{peer}", f"sortd/{bits}", f"{peer}/{bits}", target)
        for bits, floor in ((12, 25), (16, 7), (20, 0.95))
        for peer, target in (("cub", floor), ("threads", None), ("vqsort", None))
    ),
    Row("alone/2^16", "sortd/alone", "cub/alone", 1),
    Row("mixed/2^16/p99", "small/mixed", None, 3, "p99 ms"),
    Row("mixed/2^16/longest", "small/mixed", None, None, "max ms"),
    Row("mixed/2^28", "large/mixed", "solo/large", 0.4),
    Row("fair/2^20/16-against-1", "many/fair", "one/fair", 1 / 1.2, either_way=True),
    Row("memory/2^16", "sortd/16", "cub/16", 0.1, "MiB"),
    Row("idle", "sortd/idle", None, 1, "CPU ms/s"),
]


def gpu_memory_mib() -> int | None:
    if not shutil.which("nvidia-smi"):
        return None
    command = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    words = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout.split()
    return sum(map(int, words)) if words and all(map(bytes.isdigit, words)) else None


def cpu_clock(socket_path: str) -> int:
    """The clock that counts the CPU time of all the daemon's threads."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(socket_path)
        (pid,) = struct.unpack("i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise UnavailableError("cannot read the daemon's CPU time")
    return clock.value


def answer(timer: Timer) -> str:
    if line := timer.read_line():
        return line
    raise FailedError(f"a client exited with status {timer.process.wait()}")


class Crowd:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.start = time.monotonic()
        self.sorters = Sorters(options.programs, shlex.split(options.daemon))
        self.runs: dict[str, dict[str, float]] = {}
        self.report: dict[str, Any] = {"runs": self.runs}
        self.failures: list[str] = []

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """What goes wrong in one part leaves the others to run."""
        try:
            yield
        except UnavailableError as error:
            print(f"{name}: skipped: {error}")
        except FailedError as error:
            self.failures.append(f"{name}: {error}")

    @contextmanager
    def clients(self, sorter: str, count: int, *arguments: str) -> Iterator[list[Timer]]:
        """They start side by side, and end so too."""
        program = self.options.programs.resolve() / f"time-{sorter}"
        if sorter == "sortd":
            arguments = ("--join", self.sorters.timer("sortd").introduction, *arguments)
        elif self.options.no_peers or not program.exists():
            raise UnavailableError(f"{program.name} is off, or not built")
        timers = [Timer([str(program), *arguments], os.sched_getaffinity(0)) for _ in range(count)]
        try:
            if not all(timer.introduction for timer in timers):
                error = FailedError if sorter == "sortd" else UnavailableError
                raise error(f"{program.name} does not start")
            if sorter != "sortd":
                self.sorters.versions[sorter] = timers[0].introduction
            yield timers
        finally:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(Timer.close, timers))

    def load(self, timers: list[Timer], bits: int, threads: int = 1, depth: int = 1) -> None:
        for timer in timers:
            timer.write_line("load", 1 << min(bits, self.options.max_bits), threads, depth)
        for timer in timers:
            answer(timer)

    def run(
        self,
        groups: dict[str, list[Timer]],
        warm_up_s: float = SHORT_WARM_UP_S,
        span_s: float = SPAN_S,
        memory_before_mib: int | None = None,
    ) -> None:
        """Times all groups over one span. A group's latencies are its worst process's."""
        start_ns = time.monotonic_ns() + int(warm_up_s * 1e9)
        for timers in groups.values():
            for timer in timers:
                timer.write_line("run", start_ns, start_ns + int(span_s * 1e9))
        memory = {}
        if memory_before_mib is not None:
            time.sleep(warm_up_s / 3)  # under load, yet before the timed span
            if (during_mib := gpu_memory_mib()) is not None:
                memory["MiB"] = during_mib - memory_before_mib
        for name, timers in groups.items():
            rates, *times_ns = zip(*(map(float, answer(t).split()) for t in timers), strict=True)
            p50, p99, longest = (max(column) / 1e6 for column in times_ns)
            figures = {"jobs/s": sum(rates), "p50 ms": p50, "p99 ms": p99, "max ms": longest}
            self.note(name, {**figures, **memory})

    def note(self, name: str, figures: dict[str, float]) -> None:
        self.runs[name] = figures
        text = ", ".join(f"{value:.6g} {unit}" for unit, value in figures.items())
        print(f"{time.monotonic() - self.start:5.1f} s  {name:<12} {text}", flush=True)

    def sizes(
        self, name: str, timers: list[Timer], threads: int = 1, before_mib: int | None = None
    ) -> None:
        for bits in SIZES:
            self.load(timers, bits, threads)
            if bits == SIZES[0] and name in ("sortd", "cub"):  # Only they find the GPU idle.
                self.run({f"{name}/{bits}": timers}, LONG_WARM_UP_S, memory_before_mib=before_mib)
            else:
                self.run({f"{name}/{bits}": timers})

    def alone(self, name: str, timers: list[Timer]) -> None:
        self.load(timers, 16)
        self.run({f"{name}/alone": timers}, LONG_WARM_UP_S)

    def mixed(self) -> None:
        with self.clients("sortd", 2) as (small, large):
            self.load([small], 16)
            self.load([large], 28)
            self.run({"solo/large": [large]}, LONG_WARM_UP_S)
            self.run({"small/mixed": [small], "large/mixed": [large]}, span_s=1.5)

    def fair(self) -> None:
        if os.geteuid():
            raise UnavailableError("needs root, to be two users")
        path = Path(self.sorters.timer("sortd").introduction)
        path.chmod(0o666)
        path.parent.chmod(0o711)
        with (
            self.clients("sortd", self.options.clients, USERS[0]) as many,
            self.clients("sortd", 1, USERS[1]) as one,
        ):
            path.parent.chmod(0o700)
            self.load(many + one, 20, depth=BACKLOG)
            self.run({"many/fair": many, "one/fair": one}, span_s=1)

    def idle_beside_vqsort(self) -> None:
        """VQSort's turn is the daemon's quiet spell."""
        clock = cpu_clock(self.sorters.timer("sortd").introduction)
        time.sleep(SHORT_WARM_UP_S)
        start, used_s = time.monotonic(), time.clock_gettime(clock)
        with self.part("vqsort"), self.clients("vqsort", self.options.clients) as timers:
            self.sizes("vqsort", timers)
        time.sleep(max(start + SPAN_S - time.monotonic(), 0))
        share = (time.clock_gettime(clock) - used_s) / (time.monotonic() - start)
        self.note("sortd/idle", {"CPU ms/s": share * 1e3})

    def measure(self) -> None:
        count = self.options.clients
        before_mib = gpu_memory_mib()
        with self.part("daemon"), self.sorters:
            self.report |= bench.describe(self.sorters, self.options)
            with self.part("sortd"), self.clients("sortd", count) as timers:
                self.sizes("sortd", timers, before_mib=before_mib)
            with self.part("alone"), self.clients("sortd", 1) as timers:
                self.alone("sortd", timers)
                self.idle_beside_vqsort()
            with self.part("mixed"):
                self.mixed()
            with self.part("fair"):
                self.fair()
        before_mib = gpu_memory_mib()
        with self.part("cub"), self.clients("cub", count) as timers:
            self.sizes("cub", timers, before_mib=before_mib)
        with self.part("threads"), self.clients("cub", 1) as timers:
            self.alone("cub", timers)
            self.sizes("threads", timers, threads=count)

    def compare(self, row: Row) -> dict[str, Any]:
        result: dict[str, Any] = {"name": row.name, "target": row.target}
        ours = self.runs.get(row.ours, {}).get(row.figure)
        peer = self.runs.get(row.peer, {}).get(row.figure) if row.peer else 1
        result["ours"] = {"value": ours, "remark": row.figure}
        if row.peer:
            result["peer"] = {"value": peer, "sorter": row.peer.split("/")[0]}
        if ours is None or not peer:
            return {**result, "verdict": "skipped"}
        ratio = min(ours, peer) / max(ours, peer) if row.either_way else ours / peer
        verdict = bench.judge(ratio, row.target, is_ceiling=row.figure != "jobs/s")
        return {**result, "ratio": ratio, "verdict": verdict}

    def conclude(self) -> int:
        results = [self.compare(row) for row in ROWS] + [
            {"name": "run", "target": None, "verdict": "FAILED", "reason": reason}
            for reason in self.failures
        ]
        print()
        print(bench.LINE.format("row", "sortd", "", "peer", "", "ratio", "target", "").rstrip())
        for result in results:
            bench.print_row(result, "value")
        status = bench.summarise(results, self.start)
        bench.save({**self.report, "clients": self.options.clients, "rows": results}, self.options)
        return status

    def give_up(self, *_: object) -> None:
        """Waits for nothing, since a process that is stuck in a driver may never end."""
        for timer in Timer.started:
            timer.process.kill()
        self.failures.append(f"not done after {self.options.limit} s")
        try:
            self.conclude()
        finally:
            os._exit(1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--clients", type=int, default=16, metavar="N", help="the size of a crowd (default: 16)")
    add("--limit", type=int, default=44, metavar="SECONDS", help="give up then (default: 44)")
    bench.add_common_options(parser, "crowd")
    options = parser.parse_args()
    if options.clients < 1 or options.limit < 1:
        parser.error("--clients and --limit take a positive number")
    if not {"SORTD", "SORTCTL"} <= os.environ.keys():
        parser.error("set SORTD and SORTCTL to the programs' paths, or run `make bench-crowd`")

    crowd = Crowd(options)
    signal.signal(signal.SIGALRM, crowd.give_up)
    signal.alarm(options.limit)
    crowd.measure()
    signal.alarm(0)
    return crowd.conclude()


if __name__ == "__main__":
    sys.exit(main())
