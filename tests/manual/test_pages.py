"""Runs every example of the README and of docs/, but for those in excuses.py.

A page's blocks run in order, in one folder, with a daemon of their own.

| Block | Passes if |
|---|---|
| console | each command prints what is shown. `cat FILE` defines FILE |
| sh | each command succeeds with no warning, or fails as its comment `# fails: ...` says |
| python | it succeeds, and prints what each comment of the form `# [...]` shows |
| c | it runs as C17 and as C++20: alone if it has main(), or else in fragments.c.in |
"""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

import excuses
from blocks import PAGES, TOP, anchors_of, blocks_of, commands_of
from google.protobuf import text_format
from needs import give_up, need_programs
from support import SORTCTL, SORTD, TIMEOUT_S, DaemonTest, answers, wait_until
from wire import Client, pb

HERE = Path(__file__).resolve().parent
LIBRARY = Path(os.environ["SORTD_LIBRARY"])
VENV = Path(os.environ["SORTD_VENV"])
BLOCKS = [block for page in PAGES for block in blocks_of(page)]

COMPILERS = ("cc -x c -std=c17 -D_GNU_SOURCE", "c++ -x c++ -std=c++20")
STRICT = "-pedantic-errors -Werror"

# Absolute paths in the examples, which are moved into the test's folder.
SYSTEM_PATHS = re.compile(r"(?=/(var/log|usr|scratch|tmp/demo)\b)(?<![\w/])")

STARTS_A_DAEMON = re.compile(r"sortd (?!--list-devices)")
WRITES_A_FILE = re.compile(r" -o | >|^alias ")


def fits(name, page, text):
    return name[0] == page.name and text.startswith(name[1])


def is_excused(names, page, text):
    return any(fits(name, page, text) for name in names)


def is_fragment(block):
    return block.language == "c" and "int main(" not in block.text


def words(text):
    return " ".join(text.split())


class ExampleTest(DaemonTest):
    """The environment is that of a user who has installed this build."""

    def setUp(self):
        super().setUp()
        subprocess.run(["bash", HERE / "make-inputs.sh"], cwd=self.folder, check=True)
        (self.folder / "examples").symlink_to(TOP / "examples")
        package = (
            "Name: libsortd\nDescription:\nVersion:\n"
            f"Cflags: -I{TOP}/client/lib\nLibs: -L{LIBRARY.parent} -lsortd\n"
        )
        self.write("libsortd.pc", package.encode())

        programs = [self.folder / "bin", Path(SORTD).parent, Path(SORTCTL).parent, VENV / "bin"]
        self.env |= {
            "PATH": os.pathsep.join([*map(str, programs), self.env["PATH"]]),
            "PKG_CONFIG_PATH": str(self.folder),
            "LD_LIBRARY_PATH": str(LIBRARY.parent),
            "PYTHONPATH": str(TOP / "client/python"),
            "TMPDIR": str(self.runtime),
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
            "VK_LOADER_DRIVERS_SELECT": "lvp*",  # the same device on every machine
        }

    def rooted(self, text):
        return SYSTEM_PATHS.sub(f"{self.folder}/root", text)

    def shell(self, command, env=None, **options):
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", self.rooted(command)],
            cwd=self.folder,
            env=env or self.env,
            stdin=subprocess.DEVNULL,
            errors="backslashreplace",
            timeout=TIMEOUT_S,
            check=False,
            **({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options),
        )

    def output_of(self, command):
        done = self.shell(command)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stderr}")
        return done.stdout

    def outputs_as_c_and_cpp(self, source):
        flags = f"{STRICT} -I. $(pkg-config --cflags --libs libsortd)"
        return [self.output_of(f"{cc} '{source}' {flags} && ./a.out") for cc in COMPILERS]


class Pages(ExampleTest):
    def run_page(self, page):
        for block in blocks_of(page):
            if not is_excused(excuses.BLOCKS, page, block.text) and not is_fragment(block):
                with self.subTest(f"{page.name}:{block.line}"):
                    self.runner_for(block)(block)

    def runner_for(self, block):
        runners = {
            ("console", ""): self.run_console,
            ("sh", ""): self.run_sh,
            ("python", ""): self.run_python,
            ("c", ""): self.run_c_program,
            ("text", "web-1 | "): self.run_log_records,
            ("", "id: "): self.run_request,
            ("", "sortd.NoDaemonError: "): self.run_python_without_daemon,
        }
        for (language, start), runner in runners.items():
            if block.language == language and block.text.startswith(start):
                return runner
        raise AssertionError("this block is neither run nor listed in excuses.py")

    def run_console(self, block):
        self.assertTrue(block.text.startswith("$ "))
        for command in commands_of(block):
            if shown_file := re.fullmatch(r"cat (\S+)", command.text):
                self.write(shown_file[1], command.output.encode())
                continue
            done = self.shell(command.text, stderr=subprocess.STDOUT)
            self.assertEqual(done.stdout, command.output, command.text)
            self.assertEqual(done.returncode, int(command.output.startswith("sortctl: ")))

    def run_sh(self, block):
        env = self.env
        for command in commands_of(block):
            if is_excused(excuses.COMMANDS, block.page, command.text):
                continue
            if STARTS_A_DAEMON.match(command.text):
                env = self.start_own_daemon(command.text)
            else:
                self.check_command(command.text, self.shell(command.text, env))

    def check_command(self, command, done):
        if failure := re.search(r"# fails: (.*?)( \.\.\.)?$", command):
            self.assertIn(failure[1], done.stderr)
            self.assertNotEqual(done.returncode, 0)
            return
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stderr}")
        self.assertRegex(done.stderr, r"\A\{.*\}\n\Z" if "--stats" in command else r"\A\Z", command)
        self.assertTrue(done.stdout or WRITES_A_FILE.search(command), f"{command} printed nothing")

    def start_own_daemon(self, command):
        """Waits for it, as someone who types the commands would. Returns its clients' environment."""
        socket = self.runtime / "example"
        env = self.env | {"SORTD_SOCKET": str(socket)}
        daemon = subprocess.Popen(["bash", "-c", f"exec {command.removesuffix('&')}"], env=env)
        self.addCleanup(daemon.wait, TIMEOUT_S)
        self.addCleanup(daemon.terminate)
        wait_until(lambda: daemon.poll() is not None or answers(socket))
        self.assertEqual(self.shell("sortctl status", env).returncode, 0, command)
        return env

    def run_python(self, block):
        self.write("example.py", block.text.encode())
        printed = words(self.output_of("python3 example.py"))
        shown = re.findall(r"^print\(.*# (\[.*\])$", block.text, re.MULTILINE)
        self.assertRegex(printed, "^" + " ".join(re.escape(words(text)) for text in shown))

    def run_python_without_daemon(self, block):
        done = self.shell("SORTD_SOCKET=/tmp/demo python3 -c 'import sortd; sortd.sort([1])'")
        self.assertEqual(done.stderr.splitlines()[-1], self.rooted(block.text).strip())

    def run_c_program(self, block):
        """It is kept as program.c, for the commands that follow it."""
        as_c, as_cpp = self.outputs_as_c_and_cpp(self.write("program.c", block.text.encode()))
        self.assertEqual(as_c, as_cpp)

    def run_log_records(self, block):
        """Each line is a record, and they are in order."""
        lines = block.text.splitlines(keepends=True)
        newest_first = self.sortctl("logs", "--reverse", data=block.text.encode())
        self.assertEqual(newest_first.decode(), "".join(reversed(lines)))

    def run_request(self, block):
        """It is sent on a connection whose buffers 1 to 4 hold the table of docs/library.md."""
        request = text_format.Parse(block.text, pb.Request())
        client = Client(self.env)
        self.addCleanup(client.close)
        client.hello()
        client.share("B", b"evebobeve".ljust(8192, b"\0"))
        client.share("I", [0, 3, 6, 9])
        client.share("d", [1.5, 9, 4])
        client.share("I", [0, 0, 0])
        client.link.send(request.SerializeToString())
        self.assertTrue(client.wait(request.id).HasField("outcome"))


def add_page_test(page):
    setattr(Pages, f"test_{page.stem.replace('-', '_')}", lambda self: self.run_page(page))


for each_page in {block.page for block in BLOCKS}:
    add_page_test(each_page)


class Fragments(ExampleTest):
    def test_each_runs_as_c_and_as_cpp(self):
        program = HERE / "fragments.c.in"
        fragments = {
            block.name: block
            for block in BLOCKS
            if is_fragment(block) and not is_excused(excuses.BLOCKS, block.page, block.text)
        }
        included = re.findall(r'^#include "(.*)"', program.read_text(), re.MULTILINE)
        self.assertCountEqual(included, fragments)

        for name, block in fragments.items():
            self.write(name, f'#line {block.line} "{block.page}"\n{block.text}'.encode())
        shown = "".join(
            comment.replace(",", "") + "\n"
            for name in included
            for comment in re.findall(r"/\* (\w+: [\d, ]+) \*/", fragments[name].text)
        )
        self.assertEqual(self.outputs_as_c_and_cpp(program), [shown, shown])


class Text(unittest.TestCase):
    def test_each_excuse_fits_one_example(self):
        blocks = [(block.page, block.text) for block in BLOCKS]
        commands = [
            (block.page, command.text)
            for block in BLOCKS
            if block.language == "sh"
            for command in commands_of(block)
        ]
        for names, examples in ((excuses.BLOCKS, blocks), (excuses.COMMANDS, commands)):
            for name in names:
                self.assertEqual(sum(fits(name, *example) for example in examples), 1, name)

    def test_each_fence_belongs_to_a_block(self):
        fence_count = sum(len(re.findall("```|~~~", page.read_text())) for page in PAGES)
        self.assertEqual(fence_count, 2 * len(BLOCKS))

    def test_each_link_leads_somewhere(self):
        for page in PAGES:
            for path, section in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{path}#{section}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if section:
                        self.assertIn(section, anchors_of(target))

    def test_the_readme_lists_each_page(self):
        listed = re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\)", PAGES[0].read_text(), re.MULTILINE)
        self.assertCountEqual([TOP / path for path in listed], PAGES[1:])


if __name__ == "__main__":
    if re.search(rb"lib[at]san", subprocess.check_output(["ldd", LIBRARY])):
        print("the examples cannot load a library that was built with a sanitizer")
        sys.exit(77)
    need_programs("c++", "jq", "perl", "pkg-config")
    if not (VENV / "installed").exists():
        give_up("the tests' virtual environment")
    unittest.main(verbosity=2)
