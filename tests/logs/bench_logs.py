"""Times sortctl logs against GNU sort: a stream, ordered files, a shuffled log and many files.

Each time is a whole process writing to /dev/null, with the input cached and the daemon warm.
The outputs are compared in runs of their own. It needs only coreutils, GNU time and Python.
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
from pathlib import Path

BLOCK_LINES = 50_000
LINES_PER_S = 20_000
MAX_LATE_US = 2 * 10**6
ORDERED_FILES = 4
SMALL_FILE_LINES = 20
DELAY_ROUNDS = 200
SORT = f"sort -s -S 50% --parallel={len(os.sched_getaffinity(0))} -k1,1"
ROWS = ["window", "ordered", "shuffled", "long", "delay", "directory"]


def stamp(us: int) -> str:
    seconds, micros = divmod(us, 10**6)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"2025-11-04T{clock}.{micros:06}Z"


def late_block(block: int) -> bytes:
    """Lines of about 100 bytes, each up to two seconds late."""
    rng = random.Random(block)
    lines = []
    for number in range(block * BLOCK_LINES, (block + 1) * BLOCK_LINES):
        bits = rng.getrandbits(96)
        lines.append(
            f"{stamp(number * 10**6 // LINES_PER_S + bits % MAX_LATE_US)} edge-{bits >> 91:02} INFO"
            f" served order={number:09} route=/shop/cart/{bits >> 64 & 0xFFFF} code=200"
            f" took={bits >> 80 & 0x7FF}us\n"
        )
    return "".join(lines).encode()


def shell(command: str) -> bytes:
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", command])


def make_inputs(lines: int) -> None:
    with multiprocessing.Pool() as pool, Path("late").open("wb") as late:
        late.writelines(pool.imap(late_block, range(max(lines // BLOCK_LINES, 1))))
    shell(f"shuf --random-source=late late | tee shuffled | split -n r/{ORDERED_FILES} - ordered-")
    shell('for name in ordered-*; do "$SORTCTL" logs -o $name $name; done')
    os.sync()


def measure(command: str, runs: int) -> tuple[float, float]:
    """The median of seconds, and the peak in MB of the process that the command marks with $TIMED."""
    walls = []
    for _ in range(runs):
        began = time.perf_counter()
        shell(f"{command} >/dev/null")
        walls.append(time.perf_counter() - began)
    return statistics.median(walls), int(Path("peak").read_text()) * 1024 / 1e6


def compare(name: str, ours: str, peer: str, options: argparse.Namespace) -> bool:
    """Prints a row, and returns False if the outputs differ."""
    our_s, our_mb = measure(ours, options.runs)
    peer_s, peer_mb = measure(f"$TIMED {peer}", options.peer_runs)
    same = options.no_check or shell(f"{ours} | cksum") == shell(f"{peer} | cksum")
    print(
        f"{name}: {our_s:.2f} s in {our_mb:.0f} MB; the peer {peer_s:.2f} s in {peer_mb:.0f} MB;"
        f" {peer_s / our_s:.1f} times{'' if same else '; THE OUTPUTS DIFFER'}",
        flush=True,
    )
    return same


def report_long_stream(sortctl: str) -> None:
    """Sends the late log ten times, each a day after the last."""
    command = [*shlex.split(os.environ["TIMED"]), sortctl, "logs", "--window", "5s"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        for day in range(10, 20):
            with Path("late").open("rb") as late:
                while block := late.read(1 << 20) + late.readline():
                    process.stdin.write(block.replace(b"-04T", b"-%dT" % day))
    print(f"--window 5s, ten times as long: {int(Path('peak').read_text()) * 1024 / 1e6:.0f} MB")


def report_delay(sortctl: str, follow: bool) -> None:
    """From the writing of the record that closes another's window, to that other's arrival."""
    command = [sortctl, "logs", "--window", "5s", *(["--follow", "growing"] if follow else [])]
    delays = []
    with (
        Path("growing").open("wb") as growing,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdin
        assert process.stdout
        sink = growing if follow else process.stdin
        for number in range(DELAY_ROUNDS + 2):
            began = time.perf_counter()
            sink.write(f"{stamp(number * 6 * 10**6)} tick\n".encode())
            sink.flush()
            if number:
                process.stdout.readline()
            delays.append((time.perf_counter() - began) * 1e3)
            time.sleep(random.random() / 100)
        process.terminate()
        process.stdout.read()
    del delays[:2]  # These include the start of the process.
    print(
        f"delay, {'--follow' if follow else 'a pipe'}: median {statistics.median(delays):.1f} ms,"
        f" worst {max(delays):.1f} ms"
    )


def report_directory(count: int, runs: int) -> None:
    lines = late_block(0).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            some = random.Random(number).sample(lines, SMALL_FILE_LINES)
            Path(folder, f"node{number}.log").write_bytes(b"".join(sorted(some)))
        seconds, peak_mb = measure(f'ulimit -n 256; $TIMED "$SORTCTL" logs {folder}', runs)
    print(f"a directory of {count} logs: {seconds:.2f} s in {peak_mb:.0f} MB")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sortd", default=os.environ.get("SORTD", "sortd"))
    parser.add_argument("--sortctl", default=os.environ.get("SORTCTL", "sortctl"))
    parser.add_argument("--lines", type=int, default=10**7)
    parser.add_argument("--runs", type=int, default=5, help="of sortctl")
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--only", nargs="*", choices=ROWS, default=ROWS)
    parser.add_argument("--folder", help="keep the inputs here, for the next run")
    parser.add_argument("--no-check", action="store_true", help="do not compare the outputs")
    return parser.parse_args()


def run_rows(sortctl: str, options: argparse.Namespace) -> bool:
    logs = '$TIMED "$SORTCTL" logs'
    comparisons = {
        "window": (f"cat late | {logs} --window 5s", f"{SORT} late"),
        "ordered": (f"{logs} ordered-*", "sort -m -s -k1,1 ordered-*"),
        "shuffled": (f"{logs} shuffled", f"{SORT} shuffled"),
    }
    verdicts = [
        compare(row, *pair, options) for row, pair in comparisons.items() if row in options.only
    ]
    if "long" in options.only:
        report_long_stream(sortctl)
    for follow in (False, True) if "delay" in options.only else ():
        report_delay(sortctl, follow)
    for count in (1000, 10_000) if "directory" in options.only else ():
        report_directory(count, options.runs)
    return all(verdicts)


def main() -> None:
    options = parse_options()
    sortd, sortctl = (
        str(Path(shutil.which(name) or name).absolute())
        for name in (options.sortd, options.sortctl)
    )
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        os.chdir(options.folder or scratch)
        os.environ.update(
            LC_ALL="C",
            SORTCTL=sortctl,
            SORTD_SOCKET=f"{scratch}/socket",
            TIMED="time -f %M -o peak",
        )
        daemon = stack.enter_context(subprocess.Popen([sortd, "--backend", "cpu"]))
        stack.callback(daemon.terminate)
        while subprocess.run([sortctl, "status"], capture_output=True, check=False).returncode:
            if daemon.poll() is not None:
                sys.exit("the daemon did not start")
        if not Path("late").exists():
            make_inputs(options.lines)
        print(f"{Path('late').stat().st_size / 1e9:.2f} GB, {len(os.sched_getaffinity(0))} cores")
        same = run_rows(sortctl, options)
    sys.exit(not same)


if __name__ == "__main__":
    main()
