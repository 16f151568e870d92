"""Skips a test program that lacks a tool, except in CI, where that is a failure."""

import importlib
import os
import shutil
import sys
from typing import NoReturn


def give_up(missing: str) -> NoReturn:
    print(f"{missing} is missing; ./quickstart check installs it", file=sys.stderr)
    sys.exit(1 if os.environ.get("CI") else 77)


def need_programs(*names: str) -> None:
    for name in names:
        if not shutil.which(name):
            give_up(name)


def need_module(name: str) -> None:
    try:
        importlib.import_module(name)
    except ImportError:
        give_up(f"{name}, for {sys.executable},")
