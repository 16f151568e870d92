"""The man pages and the completion hold every option and function that the sources have."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from needs import need_programs
from support import SORTCTL, SORTD, TIMEOUT_S

TOP = Path(__file__).resolve().parents[2]
HEADER = (TOP / "client/lib/sortd.h").read_text()
COMMANDS = ("sort", "submit", "logs", "status", "bench", "start", "stop")
INSERT_ALL = "\x1b*"  # readline's insert-completions


def options_in(sources):
    """The long options in the tables that getopt is given."""
    text = "".join(path.read_text() for path in sources)
    return {f"--{name}" for name in re.findall(r'\{"([a-z0-9-]+)", \w+_argument,', text)}


SORTD_OPTIONS = options_in(TOP.glob("daemon/*.c"))
SORTCTL_OPTIONS = options_in(TOP.glob("client/sortctl/**/*.[ch]"))


class Pages(unittest.TestCase):
    def render(self, name):
        command = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", f"man/{name}"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertEqual(result.stderr, "")
        self.assertNotRegex(result.stdout, "@[A-Za-z]+@")
        return result.stdout

    def assert_described(self, options, page):
        terms = re.findall(r"^ {5,7}(?:-\w, )?(--[a-z0-9-]+)", page, re.MULTILINE)
        self.assertIn("--socket", options)
        self.assertEqual(options - {"--version"} - set(terms), set())

    def test_sortd(self):
        self.assert_described(SORTD_OPTIONS, self.render("sortd.1"))

    def test_sortctl(self):
        self.assert_described(SORTCTL_OPTIONS, self.render("sortctl.1"))

    def test_the_library_page_has_every_word_of_the_header(self):
        text = re.sub(r"^(#(?!define \w+ ).*|extern .*)$", "", HEADER, flags=re.MULTILINE)
        page = self.render("libsortd.3")
        self.assertEqual(set(re.findall(r"\w+", text)) - set(re.findall(r"\w+", page)), set())


class Completion(unittest.TestCase):
    """Keys are typed at an interactive bash, in a folder with one file."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "some numbers").touch()

    def line_after(self, keys):
        path = os.pathsep.join([os.path.dirname(SORTD), os.path.dirname(SORTCTL), os.defpath])
        show_line = r"""bind -x '"\C-t": printf "%s\n" "$READLINE_LINE"; READLINE_LINE='"""
        plain = {"PATH": path, "INPUTRC": "/dev/null", "HISTFILE": "", "TERM": "dumb"}
        return subprocess.run(
            ["bash", "--norc", "-i"],
            input=f"source '{TOP}/completion/sortctl'; {show_line}\n{keys}\x14",
            cwd=self.folder,
            env=os.environ | plain,
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
            check=True,
        ).stdout.removesuffix("\n")

    def offers(self, line):
        kept = line[: line.rindex(" ")]
        return set(self.line_after(line + INSERT_ALL).removeprefix(kept).split())

    def test_one_match_is_filled_in(self):
        for typed, line in {
            "sortctl su": "sortctl submit ",
            "sortctl submit --rev": "sortctl submit --reverse ",
            "sortctl submit -r so": r"sortctl submit -r some\ numbers ",
            "sortctl submit -o so": r"sortctl submit -o some\ numbers ",
            "sortctl submit --output=so": r"sortctl submit --output=some\ numbers ",
            "sortctl submit --type=f6": "sortctl submit --type=f64 ",
            "sortctl submit --key so": "sortctl submit --key so",
            "sortctl logs --tz Asia/Tok": "sortctl logs --tz Asia/Tokyo ",
            "sortctl status so": "sortctl status so",
            "sortctl no-such-command --": "sortctl no-such-command --",
            "sortd --socket so": r"sortd --socket some\ numbers ",
            "sortd --tune digit_": "sortd --tune digit_bits=",
        }.items():
            self.assertEqual(self.line_after(typed + "\t"), line)

    def test_every_command_and_option_is_offered(self):
        self.assertEqual(self.offers("sortctl "), {*COMMANDS, "--help", "--version"})
        self.assertEqual(self.offers("sortd --"), SORTD_OPTIONS)
        offered = set().union(*(self.offers(f"sortctl {command} --") for command in COMMANDS))
        self.assertEqual(offered | {"--version"}, SORTCTL_OPTIONS)

    def test_values_are_offered(self):
        types = {name.lower() for name in re.findall(r"SORTD_((?:[UIF]|BF)\d+) =", HEADER)}
        self.assertEqual(self.offers("sortctl submit --type "), types)
        self.assertEqual(self.offers("sortctl submit --index-size "), {"4", "8"})
        self.assertEqual(self.offers("sortctl bench --value-size "), {"0", "4", "8"})
        self.assertEqual(self.offers("sortd --backend "), {"auto", "cpu", "gpu"})
        names = re.findall(r"SORTD_ALGORITHM_(\w+) =", HEADER)
        algorithms = {name.lower().replace("_", "-") for name in names}
        for command in ("submit", "bench"):
            self.assertEqual(self.offers(f"sortctl {command} --algorithm "), algorithms)


if __name__ == "__main__":
    need_programs("groff")
    unittest.main(verbosity=2)
