"""Hatchling's hook: it builds the library, sortd and sortctl with make, and adds them to the wheel.

With SORTD_BINDING_ONLY=1, or for an editable install, the wheel holds the Python code alone.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Each of configure's variables, and the pkg-config modules that it stands for.
LIBRARY_VARIABLES = {
    "LOGS_LIBS": "libarchive glib-2.0 liblz4 liblzma libzstd zlib",
    "PROTOBUF_C_LIBS": "libprotobuf-c",
    "UV_LIBS": "libuv-static",
}
PARTS_OF_LIBC = {"-ldl", "-lm", "-lpthread", "-lrt"}


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def static_flag(flag: str) -> str:
    """Turns -lNAME into -l:libNAME.a, or drops it: libarchive lists some that may be absent."""
    if flag in PARTS_OF_LIBC:
        return flag
    name = flag.removeprefix("-l:") if ":" in flag else f"lib{flag.removeprefix('-l')}.a"
    return f"-l:{name}" if output_of("cc", f"-print-file-name={name}") != name else ""


def notices(files: set[str]) -> dict[str, str]:
    """Maps the copyright file of each Debian package that has one of these to a name in the wheel."""
    owners = output_of("dpkg-query", "--search", *(f"/usr/*/{name}" for name in files))
    packages = {line.split(":")[0] for line in owners.splitlines()}
    found = {f"/usr/share/doc/{name}/copyright": name for name in packages}
    found |= {f"/usr/share/common-licenses/{name}": name for name in ("LGPL-2.1", "LGPL-3")}
    return {path: f"third-party/{name}" for path, name in found.items()}


class BinariesHook(BuildHookInterface):  # type: ignore[type-arg]
    folder: Path | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or os.environ.get("SORTD_BINDING_ONLY") == "1":
            return
        self.folder = Path(tempfile.mkdtemp(prefix="build-wheel-", dir=self.root))
        try:
            # Debian and Ubuntu ship static libraries. Elsewhere the system's shared ones are used.
            options = self.link_statically(build_data) if shutil.which("dpkg-query") else []
            self.build(options)
        except (OSError, subprocess.CalledProcessError) as failure:
            shutil.rmtree(self.folder)
            raise SystemExit(
                f"cannot build sortd: {failure}\n"
                "It needs the packages that are listed at the top of `quickstart` in its source. "
                "On Debian or Ubuntu, `./quickstart packages` installs them."
            ) from None

        # The library is loaded through ctypes, so one wheel serves every Python 3.
        platform = sysconfig.get_platform().replace("-", "_")
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        library = (self.folder / "client/lib/.libs/libsortd.so.0").resolve()
        build_data["force_include"][str(library)] = "sortd/libsortd.so.0"
        for program in (self.folder / "daemon/sortd", self.folder / "packaging/sortctl"):
            build_data["shared_scripts"][str(program)] = program.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.folder:
            shutil.rmtree(self.folder)

    def link_statically(self, build_data: dict[str, Any]) -> list[str]:
        """Returns the options for configure, and adds the libraries' notices to the wheel."""
        options, files = [], {"volk.h"}
        for variable, modules in LIBRARY_VARIABLES.items():
            listed = output_of("pkg-config", "--static", "--libs-only-l", *modules.split())
            flags = [static_flag(flag) for flag in listed.split()]
            options.append(f"{variable}={' '.join(flags)}")
            files.update(flag.removeprefix("-l:") for flag in flags if flag.startswith("-l:"))
        build_data["extra_metadata"] |= notices(files)
        return options

    def build(self, options: list[str]) -> None:
        if not Path(self.root, "configure").exists():
            subprocess.run(["autoreconf", "--install"], cwd=self.root, check=True)
        link = f"LDFLAGS=-s -Wl,--as-needed {os.environ.get('LDFLAGS', '')}"
        for command in (
            ["../configure", "--quiet", "--without-systemd", link, *options],
            ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "wheel-binaries"],
        ):
            subprocess.run(command, cwd=self.folder, check=True)
