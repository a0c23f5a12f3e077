"""The manual's pages, taken apart into code blocks and prose."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", SOURCE / "CONTRIBUTING.md", *sorted(SOURCE.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*) *(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    place: str
    language: str
    label: str  # "no-run", a file's name, or empty
    text: str


def blocks_of(page):
    text = page.read_text()
    return [
        Block(f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}", *match.groups())
        for match in FENCE.finditer(text)
    ]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls_in(script):
    """The arguments of each call of the program in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        for part in re.split(r" (?:&&?|\|\|?) |; ", line.split(" #")[0]):
            call = re.search(r"(?:^|[ /(])friedel (?!friedel )([a-z].*)|^\./run ((?!exec|test)[a-z].*)", part)
            if call and not part.lstrip().startswith("#"):
                arguments = call[1] or call[2]
                yield shlex.split(arguments) if arguments.count('"') % 2 == 0 else arguments.split()
