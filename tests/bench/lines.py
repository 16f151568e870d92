"""Times sortctl sort against GNU sort, which gets all cores and ample memory.

Each time is a whole process writing to /dev/null, with the input cached and the daemon warm.
The outputs are compared in runs of their own. It needs coreutils, localedef and Python.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from text import Row, find_program, report, start_daemon

BLOCK_LINES = 100_000
CORES = len(os.sched_getaffinity(0))
SORT = ["sort", "-S", "50%", f"--parallel={CORES}"]
LOCALE = "en_US.UTF-8"
SMALL_LINES = 100
SMALL_RUNS = 200


@cache
def vocabulary() -> tuple[list[str], list[float]]:
    """200,000 words, a few with a capital or an accent, and their running weights by Zipf's law."""
    rng = random.Random(0)
    syllables = [a + b for a in [*"bcdfghklmnprstvw", "ch", "st", "tr", ""] for b in "aeiou"]
    words = ["".join(rng.choices([*syllables, "é"], k=rng.randint(1, 7))) for _ in range(200_000)]
    words = [word.capitalize() if rng.random() < 0.1 else word for word in words]
    return words, list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))


def words(rng: random.Random, count: int) -> list[str]:
    known, weights = vocabulary()
    return rng.choices(known, cum_weights=weights, k=count)


def urls(rng: random.Random, count: int) -> list[str]:
    """About 90 bytes, of which the first 60 are shared with many others."""
    hosts = ["www.example.com", "www.example.org", "static.example.com", "api.example.com"]
    folders = ["catalog/products/by-category", "catalog/products/by-maker", "help/articles/en-us"]
    return [
        f"https://{rng.choice(hosts)}/{rng.choice(folders)}/{word}/item-{rng.getrandbits(24)}"
        f"?ref={rng.getrandbits(16):04x}"
        for word in words(rng, count)
    ]


def table(rng: random.Random, count: int) -> list[str]:
    return [
        f"{rng.getrandbits(30)},{word},{rng.lognormvariate(4, 2):.2f},{rng.getrandbits(32):08x}"
        for word in words(rng, count)
    ]


def integers(rng: random.Random, count: int) -> list[str]:
    return [str(rng.getrandbits(32)) for _ in range(count)]


INPUTS: dict[str, Callable[[random.Random, int], list[str]]] = {
    make.__name__: make for make in (urls, words, table, integers)
}

# The name, the locale, and the options with the input last.
WORK = [
    ("URLs", "C", "urls"),
    ("words", "C", "words"),
    ("table", "C", "-t, -k2,2 -k3,3nr table"),
    ("integers", "C", "-n integers"),
    ("distinct words", "C", "-u words"),
    ("words in en_US", LOCALE, "words"),
    ("URLs in en_US", LOCALE, "urls"),
    ("table in en_US", LOCALE, "-t, -k2,2 -k3,3nr table"),
    ("URLs, spilled", "C", "-S 64M urls"),
]


def make_block(work: tuple[str, int, int]) -> bytes:
    name, first, count = work
    return "".join(line + "\n" for line in INPUTS[name](random.Random(first), count)).encode()


def make_input(name: str, lines: int) -> None:
    if Path(name).exists():
        return
    work = [(name, at, min(BLOCK_LINES, lines - at)) for at in range(0, lines, BLOCK_LINES)]
    with multiprocessing.Pool(CORES) as pool, Path(name).open("wb") as file:
        file.writelines(pool.imap(make_block, work))
    os.sync()


def report_small(sortctl: str, state: str) -> None:
    """The two programs take turns, so that a change in the machine's load slows both."""
    Path("small").write_bytes(make_block(("words", 0, SMALL_LINES)))
    times: dict[str, list[float]] = {sortctl: [], "sort": []}
    for _ in range(SMALL_RUNS):
        for command in ([sortctl, "sort", "small"], ["sort", "small"]):
            began = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            times[command[0]].append(time.perf_counter() - began)
    our_ms, peer_ms = (statistics.median(seconds) * 1e3 for seconds in times.values())
    print(f"{SMALL_LINES} lines, {state}: sortctl {our_ms:.2f} ms, GNU sort {peer_ms:.2f} ms")


def report_work(work: tuple[str, str, str], sortctl: str, options: argparse.Namespace) -> bool:
    name, locale, arguments = work[0], work[1], work[2].split()
    peer = [SORT[0], SORT[-1]] if "-S" in arguments else SORT
    make_input(arguments[-1], options.lines)
    if locale != "C" and not Path(locale).exists():
        language, charset = locale.split(".")
        subprocess.run(["localedef", "-i", language, "-f", charset, f"./{locale}"], check=True)
    os.environ["LC_ALL"] = locale
    row = Row(name, [sortctl, "sort", *arguments], [*peer, *arguments], not options.no_compare)
    return report(row, options)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sortd", default=os.environ.get("SORTD", "sortd"))
    parser.add_argument("--sortctl", default=os.environ.get("SORTCTL", "sortctl"))
    parser.add_argument("--daemon", default="", help="options for sortd")
    parser.add_argument("--lines", type=int, default=10**7)
    parser.add_argument("--runs", type=int, default=5, help="of sortctl")
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--no-compare", action="store_true", help="which halves the time")
    parser.add_argument("--folder", help="keep the inputs here, and use those that are there")
    parser.add_argument("--only", action="append", help="a row's name; may be repeated")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sortd, sortctl = find_program(options.sortd), find_program(options.sortctl)

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        os.chdir(options.folder or scratch)
        os.environ.update(LC_ALL="C", LOCPATH=str(Path.cwd()), SORTD_SOCKET=f"{scratch}/socket")
        report_small(sortctl, "no daemon")
        start_daemon(stack, sortd, sortctl, options.daemon)
        report_small(sortctl, "daemon warm")

        print(f"\n{options.lines} lines, {CORES} cores; seconds (CPU seconds)\n")
        print("| Work | sortctl | GNU sort | Speed-up | Output |\n|---|---|---|---|---|")
        chosen = [work for work in WORK if not options.only or work[0] in options.only]
        verdicts = [report_work(work, sortctl, options) for work in chosen]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
