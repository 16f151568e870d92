"""Reads the manual: its pages, their fenced blocks, and the commands in a shell block."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]

BLOCK_OR_HEADING = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<text>(?s:.*?))^ *```$|^#+ (?P<heading>.*)", re.MULTILINE
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    name: str  # such as library-segments-1, for the first block of its language under that heading
    language: str
    text: str


@dataclass(frozen=True)
class Command:
    text: str
    output: str | None  # stdout and stderr together, if the page shows them


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors_of(page: Path) -> set[str]:
    matches = BLOCK_OR_HEADING.finditer(page.read_text())
    return {anchor(match["heading"]) for match in matches if match["heading"]}


def blocks_of(page: Path) -> Iterator[Block]:
    text = page.read_text()
    section = ""
    counts: Counter[tuple[str, str]] = Counter()
    for match in BLOCK_OR_HEADING.finditer(text):
        if match["heading"]:
            section = f"{page.stem}-{anchor(match['heading'])}"
            continue
        language = match["language"]
        counts[section, language] += 1
        line = text.count("\n", 0, match.start("text")) + 1
        yield Block(page, line, f"{section}-{counts[section, language]}", language, match["text"])


def commands_of(block: Block) -> list[Command]:
    """In `console`, a command has a prompt before it and its output after. `sh` has neither."""
    if block.language == "console":
        parts = re.split(r"^\$ (.*)\n", block.text, flags=re.MULTILINE)
        return [Command(*pair) for pair in zip(parts[1::2], parts[2::2], strict=True)]
    return [Command(text, None) for text in re.split(r"(?<![|\\])\n", block.text) if text]
