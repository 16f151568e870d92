"""Times sortctl against GNU sort, and DuckDB if there is one, on logs and on integers as text.

Each time is a whole process writing to /dev/null, with the input cached and the daemon warm.
The outputs are compared in runs of their own. It needs only coreutils and Python.
"""

import argparse
import multiprocessing
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

BLOCK_LINES = 50_000
DAY_US = 86_400 * 10**6
ORDERED_FILES = 4
START_TIMEOUT_S = 60
SORT = ["sort", "-s", "-S", "50%", f"--parallel={len(os.sched_getaffinity(0))}"]
DUCKDB_QUERY = """
    COPY (SELECT line FROM read_csv('shuffled', columns = {'line': 'VARCHAR'}, header = false,
                                    delim = '\t', quote = '', auto_detect = false)
          ORDER BY split_part(line, ' ', 1))
    TO '/dev/stdout' (HEADER false, QUOTE '', USE_TMP_FILE false)"""


@dataclass(frozen=True)
class Row:
    name: str
    ours: list[str]
    peer: list[str]
    comparable: bool = True  # the peer is stable, so its output must be ours


def log_block(block: int, count: int) -> bytes:
    """Lines of about 100 bytes, with stamps from all over one day."""
    rng = random.Random(block)
    lines = []
    for number in range(block * BLOCK_LINES, block * BLOCK_LINES + count):
        bits = rng.getrandbits(96)
        seconds, micros = divmod(bits % DAY_US, 10**6)
        lines.append(
            f"2025-11-04T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
            f".{micros:06}Z edge-{bits >> 91:02} INFO served order={number:09}"
            f" route=/shop/cart/{bits >> 64 & 0xFFFF} code=200 took={bits >> 80 & 0x7FF}us\n"
        )
    return "".join(lines).encode()


def integer_block(block: int, count: int) -> bytes:
    rng = random.Random(block)
    return "".join(f"{rng.getrandbits(32)}\n" for _ in range(count)).encode()


def make_block(work: tuple[int, int]) -> tuple[bytes, bytes]:
    return log_block(*work), integer_block(*work)


def make_inputs(lines: int, sortctl: str) -> list[str]:
    """Writes the inputs, and returns the names of the ordered logs."""
    work = [
        (at // BLOCK_LINES, min(BLOCK_LINES, lines - at)) for at in range(0, lines, BLOCK_LINES)
    ]
    with (
        multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool,
        Path("shuffled").open("wb") as log,
        Path("integers").open("wb") as integers,
    ):
        for log_lines, integer_lines in pool.imap(make_block, work):
            log.write(log_lines)
            integers.write(integer_lines)

    subprocess.run(["split", "-n", f"l/{ORDERED_FILES}", "shuffled", "ordered-"], check=True)
    ordered = sorted(path.name for path in Path().glob("ordered-*"))
    for name in ordered:
        subprocess.run([sortctl, "logs", "-o", name, name], check=True)
    os.sync()
    return ordered


def measure(command: list[str], runs: int) -> tuple[float, float]:
    """The medians of wall-clock and of CPU seconds. The daemon's CPU time is not included."""
    walls, cpus = [], []
    for _ in range(runs):
        began, before = time.perf_counter(), os.times()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        walls.append(time.perf_counter() - began)
        after = os.times()
        cpus.append(sum(after[2:4]) - sum(before[2:4]))
    return statistics.median(walls), statistics.median(cpus)


def checksum(command: list[str]) -> bytes:
    pipeline = f"{shlex.join(command)} | cksum"
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", pipeline])


def report(row: Row, options: argparse.Namespace) -> bool:
    """Prints a row, and returns False if the outputs differ."""
    same = not row.comparable or checksum(row.ours) == checksum(row.peer)
    our_s, our_cpu_s = measure(row.ours, options.runs)
    peer_s, peer_cpu_s = measure(row.peer, options.peer_runs)
    verdict = "not compared" if not row.comparable else "same" if same else "DIFFERENT"
    print(
        f"| {row.name} | {our_s:.3f} ({our_cpu_s:.2f}) | {peer_s:.3f} ({peer_cpu_s:.2f})"
        f" | {peer_s / our_s:.2f} | {verdict} |",
        flush=True,
    )
    return same


def start_daemon(stack: ExitStack, sortd: str, sortctl: str, options: str) -> None:
    daemon = stack.enter_context(subprocess.Popen([sortd, *shlex.split(options)]))
    stack.callback(daemon.terminate)
    deadline = time.monotonic() + START_TIMEOUT_S
    while subprocess.run([sortctl, "status"], capture_output=True, check=False).returncode:
        if daemon.poll() is not None or time.monotonic() > deadline:
            sys.exit("the daemon did not start")
        time.sleep(0.02)


def find_program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        sys.exit(f"there is no program {name}")
    return str(Path(path).absolute())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sortd", default=os.environ.get("SORTD", "sortd"))
    parser.add_argument("--sortctl", default=os.environ.get("SORTCTL", "sortctl"))
    parser.add_argument("--duckdb", default=shutil.which("duckdb"), help="its command-line program")
    parser.add_argument("--daemon", default="", help="options for sortd")
    parser.add_argument("--lines", type=int, default=10**7)
    parser.add_argument("--runs", type=int, default=5, help="of sortctl")
    parser.add_argument("--peer-runs", type=int, default=1)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sortd, sortctl = find_program(options.sortd), find_program(options.sortctl)
    duckdb = options.duckdb and find_program(options.duckdb)

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        os.chdir(folder)
        os.environ.update(LC_ALL="C", SORTD_SOCKET=f"{folder}/socket")
        start_daemon(stack, sortd, sortctl, options.daemon)
        ordered = make_inputs(options.lines, sortctl)

        logs, submit = [sortctl, "logs"], [sortctl, "submit"]
        rows = [
            Row("shuffled log, sort", [*logs, "shuffled"], [*SORT, "-k1,1", "shuffled"]),
            Row("ordered logs, sort -m", [*logs, *ordered], ["sort", "-ms", "-k1,1", *ordered]),
            Row("integers, sort -n", [*submit, "integers"], [*SORT, "-n", "integers"]),
        ]
        if duckdb:
            peer = [duckdb, "-c", DUCKDB_QUERY]
            rows.append(Row("shuffled log, DuckDB", rows[0].ours, peer, comparable=False))

        print(
            f"{options.lines} lines, {len(os.sched_getaffinity(0))} cores; seconds (CPU seconds)\n"
        )
        print("| Work, peer | sortctl | Peer | Speed-up | Output |\n|---|---|---|---|---|")
        verdicts = [report(row, options) for row in rows]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
