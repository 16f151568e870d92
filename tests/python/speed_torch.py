"""The benchmark's rows against torch on a GPU. torch gives the values too, and is awaited."""

import argparse
import importlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sortd
from speed_arrays import check_order
from speed_row import Row

torch: Any = importlib.import_module("torch")


def awaited(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    result = function(*arguments, **options)
    torch.cuda.synchronize()
    return result


def exported_normals(*shape: int) -> Any:
    return torch.from_dlpack(sortd.empty(shape, torch.float32, device=True)).normal_()


def check_positions(keys: Any, ours: Any, peer: Any) -> None:
    """torch leaves ties in no fixed order, so the keys at the positions are compared."""
    assert torch.equal(keys.gather(-1, ours), peer.values)


def top_row(name: str, keys: Any, k: int, target: float) -> Row:
    return Row(
        name,
        partial(sortd.argtopk, keys, k, descending=True),
        {"torch.topk": partial(awaited, torch.topk, keys, k)},
        partial(check_positions, keys),
        target,
        is_quick=True,
    )


def exported_rows() -> Iterator[Row]:
    yield top_row("top 100 of 1e6", exported_normals(10**6), 100, 1.8)
    yield top_row("top 50 of 256 rows of 128,000", exported_normals(256, 128_000), 50, 1.3)
    keys = exported_normals(4096, 4096)
    yield Row(
        "argsort of 4,096 rows of 4,096",
        partial(sortd.argsort, keys),
        {"torch.sort": partial(awaited, torch.sort, keys)},
        partial(check_positions, keys),
        0.8,
        is_quick=True,
    )


def rows(options: argparse.Namespace) -> Iterator[Row]:
    if not (options.has_gpu and torch.cuda.is_available()):
        print("torch: left out, since it or the daemon has no GPU")
        return

    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 10**6)
    yield Row(
        "argsort of an ordinary array of 1e6 int64",
        partial(sortd.argsort, keys),
        {"torch, there and back": lambda: torch.from_numpy(keys).cuda().argsort().cpu().numpy()},
        partial(check_order, keys),
        1.0,
        is_quick=True,
    )

    torch.manual_seed(0)
    kernel = partial(awaited, torch.zeros(1, device="cuda").add_, 1)
    for row in exported_rows():
        yield row
        yield replace(row, name=f"{row.name}, after a kernel", target=None, before_each=kernel)
