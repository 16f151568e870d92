"""pip installs the binding alone, from a wheel and from a git URL, and it finds the library."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from fixtures import DaemonTest

ROOT = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
PROGRAM = "import sortd; print(sortd.sort([3, 1, 2]), sortd.__file__)"


class Install(DaemonTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.site = self.folder / "site"
        self.enterContext(mock.patch.dict(os.environ, SORTD_BINDING_ONLY="1"))

    def output_of(self, *command, **options):
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def check_installed(self, **environment):
        environment |= {"PYTHONPATH": self.site, "SORTD_SOCKET": self.daemon.socket}
        output = self.output_of(sys.executable, "-c", PROGRAM, env=environment)
        self.assertEqual(output, f"[1 2 3] {self.site}/sortd/__init__.py\n")

    def make_prefix(self):
        """Lays the program and the library out as `make install` does."""
        prefix = self.folder / "prefix"
        for built, installed in (("SORTD", "bin/sortd"), ("SORTD_LIBRARY", "lib/libsortd.so.0")):
            (prefix / installed).parent.mkdir(parents=True)
            shutil.copy(os.environ[built], prefix / installed)
        return prefix

    def test_wheel(self):
        self.output_of(*PIP, "wheel", *OFFLINE, "--wheel-dir", self.folder, ROOT)
        version = self.output_of(os.environ["SORTD"], "--version").split()[1]
        wheel = self.folder / f"sortd-{version}-py3-none-any.whl"
        self.output_of(*PIP, "install", *OFFLINE, "--target", self.site, wheel)
        self.assertTrue((self.site / "sortd/py.typed").exists())

        prefix = self.make_prefix()
        (self.folder / "sortd").symlink_to(prefix / "bin/sortd")
        self.check_installed(PATH=prefix / "bin")
        self.check_installed(PATH=self.folder)
        self.check_installed(PATH="", LD_LIBRARY_PATH=prefix / "lib")

    def test_git_url(self):
        clone = self.folder / "clone"
        for name in ("client/python", "docs", "packaging"):
            shutil.copytree(ROOT / name, clone / name)
        for name in ("pyproject.toml", "configure.ac"):
            shutil.copy(ROOT / name, clone)

        plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in ("init", "add .", "commit -m test"):
            self.output_of(*git, *words.split(), cwd=clone, env=plain)
        self.output_of(*PIP, "install", *OFFLINE, "--target", self.site, f"git+file://{clone}")
        self.check_installed(SORTD_LIBRARY=os.environ["SORTD_LIBRARY"])

    def test_missing_library_fails_at_first_use(self):
        missing = str(self.folder / "missing.so")
        program = "import sortd\ntry: sortd.sort([1])\nexcept sortd.Error as e: print(e.code, e)"
        environment = os.environ | {"SORTD_LIBRARY": missing}
        output = self.output_of(sys.executable, "-c", program, env=environment)
        self.assertRegex(output, f"(?s)^no-library .*PATH.*SORTD_LIBRARY.*{missing}")
