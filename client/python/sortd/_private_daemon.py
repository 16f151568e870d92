"""Starts a private daemon. sortctl does the work, so that all clients start one the same way."""

import os
import shutil
import subprocess
from pathlib import Path

from ._errors import NoDaemonError


def _find_sortctl() -> str | None:
    """The one that came with this package is preferred, even where its folder is not on PATH."""
    from importlib import metadata  # takes 20 ms, which most processes need not pay

    site = Path(__file__).parent.parent
    folders = [
        str(Path(str(file.locate())).parent)
        for distribution in metadata.distributions(name="sortd", path=[str(site)])
        for file in distribution.files or ()
        if file.name == "sortctl"
    ]
    folders.append(str(site / "bin"))  # pip install --target moves it here
    return shutil.which("sortctl", path=os.pathsep.join([*folders, *os.get_exec_path()]))


def start_private_daemon() -> None:
    """Returns once a daemon answers, or at once if there is no sortctl."""
    if sortctl := _find_sortctl():
        done = subprocess.run(
            [sortctl, "start"], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode:
            raise NoDaemonError(os.fsdecode(done.stderr).strip(), "no-daemon")
