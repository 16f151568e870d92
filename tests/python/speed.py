"""Times the binding against numpy, the data frame libraries, Dask and torch.

Times are medians after a warm-up, whole call against whole call. Each side's runs are back to back,
since a GPU that waits for the peer lowers its clock. A wrong result fails the run.
"""

import argparse
import importlib
import importlib.util
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from fixtures import Daemon
from speed_row import Row, Timing, time_ours, time_peer, time_quick

# Each group is in the module speed_GROUP, and is left out if this package is missing.
GROUPS = {"arrays": "numpy", "tables": "pyarrow", "dask": "distributed", "torch": "torch"}


def report(rows: Iterable[Row], options: argparse.Namespace) -> None:
    timings: dict[Callable[[], Any], Timing] = {}  # rows in succession may share their peers
    for row in rows:
        if not re.search(options.match, row.name):
            continue
        timings = {peer: timings[peer] for peer in row.peers.values() if peer in timings}
        for peer in row.peers.values():
            if row.is_quick:
                timings[peer] = time_quick(row, peer, options.runs)
            elif peer not in timings:
                timings[peer] = time_peer(peer, options.peer_runs)

        peers = {name: timings[peer] for name, peer in row.peers.items()}
        ours_ms = time_ours(row, next(iter(peers.values())).result, options.runs)
        ranked = sorted((timing.median_ms, name) for name, timing in peers.items())
        (peer_ms, peer_name), *others = ranked
        places = 3 if row.is_quick else 1
        print(
            f"{row.name:52}{ours_ms:10.{places}f}{peer_ms:10.{places}f}{peer_ms / ours_ms:8.2f}"
            f"{row.target or '':>8}  {peer_name}",
            *(f"({name} {ms:.{places}f})" for ms, name in others),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="may be repeated")
    parser.add_argument("--match", default="", help="a regular expression for the rows' names")
    parser.add_argument("--count", type=int, help="of keys (2^24), or of a table's rows (10^7)")
    parser.add_argument("--runs", type=int, default=5, help="of sortd")
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--daemon", default="", help="options for sortd")
    options = parser.parse_args()

    with Daemon(*shlex.split(options.daemon)) as daemon:
        status = daemon.status()
        options.has_gpu = status["backend"] == "gpu"
        print(f"{status['device']}; numpy {np.__version__}")
        print(f"{'':52}{'sortd, ms':>10}{'peer, ms':>10}{'ratio':>8}{'target':>8}  peer")
        for group in options.only or GROUPS:
            if importlib.util.find_spec(GROUPS[group]):
                report(importlib.import_module(f"speed_{group}").rows(options), options)
            else:
                print(f"{group}: left out, since {GROUPS[group]} is not installed")


if __name__ == "__main__":
    main()
