"""Runs a piece of work on the sorter that it names, and keeps the sorters alive in between."""

import importlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from rows import Work

FILE_RUNS = 3


class UnavailableError(Exception):
    """This machine cannot run the work."""


class FailedError(Exception):
    """A sorter failed, or its result was wrong."""


@dataclass(frozen=True)
class Timing:
    remark: str
    runs_ms: list[float]

    @property
    def median_ms(self) -> float:
        return statistics.median(self.runs_ms)


def choose_cores(count: int) -> set[int]:
    """That many of the allowed processors, on separate physical cores as far as possible."""

    def is_second_thread(cpu: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.exists() and siblings.read_text().replace("-", ",").split(",")[
            0
        ].strip() != str(cpu)

    allowed = sorted(os.sched_getaffinity(0), key=is_second_thread)
    if len(allowed) < count:
        raise UnavailableError(f"needs {count} cores")
    return set(allowed[:count])


class Timer:
    """A running timing program. timer.c describes the lines that it reads and writes."""

    started: ClassVar[list["Timer"]] = []

    def __init__(self, command: list[str], cores: set[int]) -> None:
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cores)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        os.sched_setaffinity(0, allowed)
        self.started.append(self)

    @cached_property
    def introduction(self) -> str:
        """Waits until it has started. Empty if it could not, and then it has ended."""
        line = self.read_line()
        if not line:
            self.process.wait()
        return line

    def write_line(self, *words: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # The missing answer reports it.
            os.write(self.process.stdin.fileno(), f"{' '.join(map(str, words))}\n".encode())

    def read_line(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()).rstrip("\n")

    def measure(self, work: Work) -> Timing:
        self.write_line(
            *(work.place, work.key_type, work.distribution, work.count),
            "pairs" if work.pairs else "keys",
            "varying-bits" if work.varying_bits else "all-bits",
            work.algorithm,
            len(os.sched_getaffinity(0)) if work.copy_threads else 1,
            *(work.top, work.segments),
        )
        remark, *runs_ns = self.read_line().split("\t")
        if not runs_ns:
            raise FailedError(f"{work.sorter} exited with status {self.process.wait()}")
        return Timing(remark, [int(ns) / 1e6 for ns in runs_ns])

    def close(self) -> None:
        running = self.introduction and self.process.poll() is None
        self.process.communicate()
        if running and self.process.returncode:
            raise FailedError("a timing program did not end cleanly")


def time_calls(call: Callable[[], Any], check: Callable[[Any], None]) -> list[float]:
    runs_ms = []
    for _ in range(FILE_RUNS):
        start = time.perf_counter()
        result = call()
        runs_ms.append((time.perf_counter() - start) * 1e3)
        check(result)
    return runs_ms


class Sorters(ExitStack):
    def __init__(self, programs: Path, daemon_arguments: list[str]) -> None:
        super().__init__()
        self.programs = programs
        self.daemon_arguments = daemon_arguments
        self.timers: dict[tuple[str, int, str], Timer] = {}
        self.timings: dict[Work, Timing] = {}
        self.versions: dict[str, str] = {}

    def arguments(self, sorter: str, cpu_cores: int, device_memory: str) -> list[str]:
        if sorter != "sortd":
            return [self.timer("sortd").introduction]
        if cpu_cores:
            return ["--backend", "cpu"]
        capped = ["--backend", "gpu", "--device-memory", device_memory]
        return [*self.daemon_arguments, *(capped if device_memory else [])]

    def timer(self, sorter: str, cpu_cores: int = 0, device_memory: str = "") -> Timer:
        """Starts it on first use, and again after it has failed."""
        timer = self.timers.get((sorter, cpu_cores, device_memory))
        if not timer or (timer.introduction and timer.process.poll() is not None):
            program = self.programs.resolve() / f"time-{sorter}"
            if sorter != "sortd" and not program.exists():
                raise UnavailableError(f"{program.name} is not built")
            arguments = self.arguments(sorter, cpu_cores, device_memory)
            cores = choose_cores(cpu_cores) if cpu_cores else os.sched_getaffinity(0)
            timer = Timer([str(program), *arguments], cores)
            self.timers[sorter, cpu_cores, device_memory] = timer
            self.callback(timer.close)
        if not timer.introduction:
            error = FailedError if sorter == "sortd" else UnavailableError
            raise error(f"time-{sorter} does not start")
        if sorter != "sortd":
            self.versions[sorter] = timer.introduction
        return timer

    def sortctl(self, subcommand: str, *arguments: str | Path, stdout: int) -> bytes:
        socket = self.timer("sortd").introduction
        command = [os.environ["SORTCTL"], subcommand, "--socket", socket, *arguments]
        result = subprocess.run(command, stdout=stdout, check=False)
        if result.returncode:
            raise FailedError(f"sortctl exited with status {result.returncode}")
        return result.stdout

    def status(self) -> Any:
        return json.loads(self.sortctl("status", "--json", stdout=subprocess.PIPE))

    def measure(self, work: Work) -> Timing:
        if work not in self.timings:
            if work.place == "file":
                self.measure_file(work)
            else:
                program = "cub" if work.is_exported else work.sorter
                timer = self.timer(program, work.cpu_cores, work.device_memory)
                self.timings[work] = timer.measure(work)
        return self.timings[work]

    def measure_file(self, work: Work) -> None:
        """Times numpy and sortctl on one cached file. An untimed run checks sortctl's output."""
        try:
            numpy = importlib.import_module("numpy")
        except ImportError as error:
            raise UnavailableError("needs numpy") from error
        self.versions["numpy"] = f"numpy {numpy.__version__}"
        path = Path(self.enter_context(tempfile.TemporaryDirectory())) / "keys"
        numpy.random.PCG64(1).random_raw(work.count).tofile(path)
        submit = ("submit", "--binary", "--type", "u64", "--algorithm", work.algorithm)
        self.sortctl(*submit, "-o", path.with_name("sorted"), path, stdout=subprocess.DEVNULL)
        sorted_by_sortd = numpy.fromfile(path.with_name("sorted"), numpy.uint64)

        def read_and_sort() -> Any:
            keys = numpy.fromfile(path, numpy.uint64)
            keys.sort()
            return keys

        def compare(keys: Any) -> None:
            if not numpy.array_equal(keys, sorted_by_sortd):
                raise FailedError("WRONG RESULT: sortctl and numpy disagree")

        theirs = time_calls(read_and_sort, compare)
        ours = time_calls(
            lambda: self.sortctl(*submit, path, stdout=subprocess.DEVNULL), lambda _: None
        )
        self.timings[Work("numpy", "file", work.count)] = Timing("fromfile, sort", theirs)
        self.timings[work] = Timing("submit", ours)
