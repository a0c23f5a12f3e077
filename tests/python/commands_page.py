"""Makes docs/commands.md from the built program's --help. Run this file after changing a command or an option."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from manual import SOURCE

PAGE = SOURCE / "docs/commands.md"
TEXT_COLUMN = 30  # Of CLI11's help, in bytes

# The commands that a page of the manual explains. Others need no entry.
TOPICS = {
    "process": ["tutorial", "inputs", "outputs", "report", "stills", "xds-and-dials"],
    "info": ["inputs"],
    "merge": ["outputs"],
    "spots": ["spots"],
    "azint": ["azimuthal"],
    "validate": ["validation"],
    "batch": ["batch", "cluster"],
    "serve": ["beamline", "service"],
    "replay": ["streams"],
    "regress": ["regression"],
    "bench": ["regression"],
    "simulate": ["simulation"],
    "demo": ["simulation"],
    "completion": ["installation"],
}
# Options that mean the same wherever they appear, and stand once on the page.
GROUPS = {
    "reading images": "--frames --beam-centre --distance --wavelength --axis --rotation-step --pixel-size --mask",
    "merging": "--write --space-group --cell --d-min --d-max --reference --model",
    "resources": "--device --workers --memory",
}
EVERYWHERE = {"--help", "--verbose", "--quiet"}

INTRODUCTION = """# Commands

<!-- Made by tests/python/commands_page.py from the program's --help. Change the text there. -->

Every command and option. `friedel COMMAND --help` prints the same, and `friedel --version` the release.

Results go to standard output and to files; progress and logs go to standard error. An option's value follows it after
a blank or a `=`, and of an option that is given twice, the last counts. [outputs.md](outputs.md#exit-statuses) lists
the exit statuses.
"""


@dataclass(frozen=True)
class Entry:
    usage: str
    text: str

    def names(self):
        return re.findall(r"(?:^| )(--?[a-z][\w-]*)", self.usage)

    def key(self):
        return next((name for name in self.names() if name.startswith("--")), self.usage)


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    entries: list[Entry]

    def option_names(self):
        return {name for entry in self.entries for name in entry.names()}


def entries_of(section):
    found = []
    for line in section.splitlines():
        head, text = line[:TEXT_COLUMN].decode(errors="ignore"), line[TEXT_COLUMN:].decode(errors="ignore")
        # A long head fills its line, and its text starts on the next.
        if re.fullmatch(r" *(-[\w-]+,? +)+\S* *| +\S+( \.\.\.)?( REQUIRED)? *", line.decode()) and head.strip():
            head, text = line.decode(), ""
        if head.strip():
            found.append([head, text])
        elif found:
            found[-1][1] += f" {text}"
    return [Entry(" ".join(head.replace("REQUIRED", "").split()), " ".join(text.split())) for head, text in found]


def read_help(program, *command):
    """The line of usage, and the entries of each section."""
    printed = subprocess.run([program, *command, "--help"], capture_output=True, check=True).stdout
    introduction, *parts = re.split(rb"^([A-Z]+):\n", printed, flags=re.MULTILINE)
    usage = introduction.decode().strip().splitlines()[-1]
    sections = {title.decode(): entries_of(body) for title, body in zip(parts[::2], parts[1::2], strict=True)}
    return re.sub(r"^\S*friedel", "friedel", usage), sections


def read_commands(program):
    commands = []
    for listed in read_help(program)[1]["SUBCOMMANDS"]:
        usage, sections = read_help(program, listed.usage)
        commands.append(Command(listed.usage, listed.text, usage, sum(sections.values(), [])))
    return commands


def table(entries):
    def escaped(text):
        return re.sub(r"([|*<])", r"\\\1", text)

    rows = [f"| `{entry.usage.replace('|', chr(92) + '|')}` | {escaped(entry.text)} |" for entry in entries]
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def command_text(command, groups):
    shared = {title: entries for title, entries in groups.items() if set(entries) <= set(command.entries)}
    own = [entry for entry in command.entries if entry.key() not in EVERYWHERE]
    own = [entry for entry in own if not any(entry in entries for entries in shared.values())]
    pages = [f"{topic}.md" for topic in TOPICS.get(command.name, []) if (PAGE.parent / f"{topic}.md").exists()]
    see = f" See {', '.join(f'[{page}]({page})' for page in pages)}." if pages else ""
    parts = [f"## {command.name}", f"`{command.usage}`", f"{command.summary}.{see}", table(own)]
    if shared:
        links = [f"[{title}](#options-for-{title.replace(' ', '-')})" for title in shared]
        parts.append(f"It also takes the options for {', '.join(links)}.")
    return "\n\n".join(parts)


def page_text(commands):
    process = next(command for command in commands if command.name == "process").entries
    groups = {title: [entry for entry in process if entry.key() in keys.split()] for title, keys in GROUPS.items()}
    overview = [f"| [`{command.name}`](#{command.name}) | {command.summary} |" for command in commands]
    parts = [INTRODUCTION.strip(), "\n".join(["| Command | Job |", "|---|---|", *overview])]
    parts += [command_text(command, groups) for command in commands]
    parts += [f"## Options for {title}\n\n{table(entries)}" for title, entries in groups.items()]
    parts.append(f"## Options of every command\n\n{table(entry for entry in process if entry.key() in EVERYWHERE)}")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text(read_commands(Path(os.environ.get("FRIEDEL_BUILD", SOURCE / "build")) / "bin/friedel")))
