#!/usr/bin/env python3
"""Times sortd and its peers on the same keys, checks every result, and compares with the targets.

A ratio is the peer's time for a key over sortd's, so more is better. The memory row is the GPU
memory held after a job, less a fixed 64 MiB, over the job's bytes. The overhead rows are the
caller's milliseconds less the GPU's. $SORTD and $SORTCTL name the programs under test. The exit
status is 1 if a sort failed or was wrong; a missed target is only shown.
"""

import argparse
import json
import os
import shlex
import sys
import time
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rows import ROWS, Row, Work
from sorters import FailedError, Sorters, UnavailableError
from summaries import SUMMARIES

FIXED_MEMORY_BYTES = 64 << 20
LINE = "{:<32} {:>10} {:<11} {:>10} {:<8} {:>6} {:>7}  {}"


def add_common_options(parser: argparse.ArgumentParser, out: str) -> None:
    add = parser.add_argument
    add("--daemon", default="", metavar="ARGUMENTS", help="as in --daemon='--tune polls=0'")
    add("--no-peers", action="store_true", help="time only sortd")
    add("--max-bits", type=int, default=64, metavar="N", help="sort at most 2^N keys in any row")
    add("--programs", type=Path, default=Path(__file__).parent, help="the folder of time-sortd")
    add("--out", type=Path, default=Path(out), help=f"writes OUT.json and so on (default: {out})")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "patterns",
        nargs="*",
        metavar="ROW",
        help="part of a row's name, with * and ? (default: all)",
    )
    add("--list", action="store_true", help="print the rows' names instead")
    add("--algorithm", default="auto", help="for the rows that leave the choice to sortd")
    add_common_options(parser, "bench")
    options = parser.parse_args()

    patterns = options.patterns or [""]
    for pattern in patterns:
        if not any(matches(row, pattern) for row in ROWS):
            parser.error(f"no row matches {pattern!r}; --list shows them")
    options.rows = [row for row in ROWS if any(matches(row, pattern) for pattern in patterns)]
    if not options.list and not {"SORTD", "SORTCTL"} <= os.environ.keys():
        parser.error("set SORTD and SORTCTL to the programs' paths, or run `make bench`")
    return options


def matches(row: Row, pattern: str) -> bool:
    return fnmatchcase(row.name, f"*{pattern}*")


def need_gpu(sorters: Sorters) -> None:
    if sorters.status()["backend"] != "gpu":
        raise UnavailableError("needs a GPU")


def measure(sorters: Sorters, work: Work, options: argparse.Namespace) -> dict[str, Any]:
    is_ours = work.sorter in ("sortd", "sortctl")
    if options.no_peers and not is_ours:
        raise UnavailableError("peers are off")
    if is_ours and work.algorithm == "auto":
        work = replace(work, algorithm=options.algorithm)
    if work.algorithm not in ("auto", "cpu") or work.device_memory or work.is_exported:
        need_gpu(sorters)
    work = replace(work, count=min(work.count, 2**options.max_bits))
    timing = sorters.measure(work)
    return {
        **asdict(work),
        **asdict(timing),
        "bits": work.count.bit_length() - 1,
        "size_bytes": work.size_bytes,
        "median_ms": timing.median_ms,
        "keys_per_s": work.count / timing.median_ms * 1e3,
    }


def run_row(sorters: Sorters, row: Row, options: argparse.Namespace) -> dict[str, Any]:
    result: dict[str, Any] = {"name": row.name, "target": row.target}
    try:
        ours = result["ours"] = measure(sorters, row.ours, options)
        if row.peer:
            peer = result["peer"] = measure(sorters, row.peer, options)
            result["ratio"] = ours["keys_per_s"] / peer["keys_per_s"]
            if row.is_difference:
                result["ratio"] = ours["median_ms"] - peer["median_ms"]
        else:
            need_gpu(sorters)
            held = result["memory_bytes"] = sorters.status()["memory_bytes"]
            result["ratio"] = max(held - FIXED_MEMORY_BYTES, 0) / ours["size_bytes"]
    except UnavailableError as error:
        return {**result, "verdict": "skipped", "reason": str(error)}
    except FailedError as error:
        return {**result, "verdict": "FAILED", "reason": str(error)}
    is_ceiling = row.is_difference or not row.peer
    return {**result, "verdict": judge(result["ratio"], row.target, is_ceiling=is_ceiling)}


def judge(ratio: float, target: float | None, *, is_ceiling: bool = False) -> str:
    if target is None:
        return ""
    return "met" if (ratio <= target if is_ceiling else ratio >= target) else "MISSED"


def summary_rows(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    ratios = {result["name"]: result["ratio"] for result in results if "ratio" in result}
    return [
        {"name": s.name, "ratio": ratio, "target": s.target, "verdict": judge(ratio, s.target)}
        for s in SUMMARIES
        if (ratio := s.ratio(ratios))
    ]


def describe(sorters: Sorters, options: argparse.Namespace) -> dict[str, Any]:
    """Prints and returns what a report says before its rows."""
    report = {
        "device": sorters.status()["device"],
        "cores": len(os.sched_getaffinity(0)),
        "daemon_arguments": options.daemon,
        "peers": sorters.versions,
    }
    print(f"{report['device']}, {report['cores']} cores")
    return report


def save(report: dict[str, Any], options: argparse.Namespace) -> None:
    Path(f"{options.out}.json").write_text(json.dumps(report, indent=1) + "\n")


def save_charts(report: dict[str, Any], options: argparse.Namespace) -> None:
    """A host that only measures may lack matplotlib. chart.py can draw its JSON elsewhere."""
    try:
        import chart
    except ModuleNotFoundError as missing:
        print(f"{missing.name} is missing, so draw the charts later with chart.py")
    else:
        for name, draw in chart.CHARTS.items():
            Path(f"{options.out}-{name}.svg").write_text(draw(report))


def summarise(results: list[dict[str, Any]], start: float) -> int:
    """Prints the last line, and returns the exit status."""
    verdicts = [result["verdict"] for result in results]
    counts = (f"{verdicts.count(v)} {v.lower()}" for v in ("met", "MISSED", "skipped", "FAILED"))
    print(f"{', '.join(counts)}, in {time.monotonic() - start:.0f} s", flush=True)
    return int("FAILED" in verdicts)


def print_row(result: dict[str, Any], figure: str = "median_ms") -> None:
    def number(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:.{digits}f}"

    ours, peer = result.get("ours", {}), result.get("peer", {})
    line = LINE.format(
        result["name"],
        *(number(ours.get(figure), 3), ours.get("remark", "")),
        *(number(peer.get(figure), 3), peer.get("sorter", "")),
        *(number(result.get("ratio"), 2), number(result["target"], 2)),
        result["verdict"] + (f": {result['reason']}" if "reason" in result else ""),
    )
    print(line.rstrip(), flush=True)


def main() -> int:
    options = parse_options()
    if options.list:
        print(*(row.name for row in options.rows), sep="\n")
        return 0

    start = time.monotonic()
    results: list[dict[str, Any]] = []
    with Sorters(options.programs, shlex.split(options.daemon)) as sorters:
        report = {**describe(sorters, options), "rows": results}
        print(LINE.format("row", "sortd ms", "", "peer ms", "", "ratio", "target", "").rstrip())
        for row in options.rows:
            results.append(run_row(sorters, row, options))
            print_row(results[-1])
            # After every row, so that a run that is cut short keeps what it has.
            save(report, options)
    report["summaries"] = summary_rows(results)
    for summary in report["summaries"]:
        print_row(summary)
    save(report, options)
    save_charts(report, options)
    return summarise(results + report["summaries"], start)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FailedError as failure:
        sys.exit(f"bench.py: {failure}")
