"""The commands and options of a built kernpath, as it describes them itself."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

# What usages call a value that is a path.
FOLDERS = {"TRACE", "BASE", "NEW", "DIR"}
FILES = {"FILE", "PATH", "LIB"}

Listing = dict[str, str]


@dataclass(frozen=True)
class Candidates:
    """What a shell can offer for a value or an operand."""

    # Each with its meaning, which may be empty.
    words: Listing = field(default_factory=dict)
    folders: bool = False
    files: bool = False


@dataclass(frozen=True)
class Option:
    """As struct option_spec, with empty texts for what it lacks."""

    name: str
    letter: str
    value: str
    implied: str
    variable: str
    help: str
    repeats: bool

    @property
    def flags(self) -> list[str]:
        return [f"-{self.letter}", f"--{self.name}"] if self.letter else [f"--{self.name}"]

    @property
    def takes_next_word(self) -> bool:
        return bool(self.value and not self.implied)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    synopsis: str
    description: str
    examples: str
    wraps_command: bool
    options: list[Option]

    def listing_of(self, word: str) -> Listing:
        """VIEW and --format are explained by lists in the description: Views and Formats."""
        return listings(self.description).get(f"{word.capitalize()}s", {})

    def values(self, option: Option) -> Candidates:
        if option.value.islower():
            return Candidates(dict.fromkeys(option.value.split("|"), ""))
        words = self.listing_of(option.name)
        return Candidates(words, option.value in FOLDERS, option.value in FILES)

    def operands(self) -> tuple[Candidates, Candidates]:
        """For the first operand, and for the later ones."""
        words = re.findall(r"[\w-]+", self.synopsis)
        # Without the flags and their values, as in "-o FILE".
        names = [w for before, w in zip(["", *words], words) if "-" not in (before[:1], w[0])]
        later = Candidates({}, bool(FOLDERS & set(names)), bool(FILES & set(names)))
        if actions := [name for name in names if name.islower()]:
            return Candidates(dict.fromkeys(actions, "")), later
        return Candidates(self.listing_of(names[0]), later.folders, later.files), later


@dataclass(frozen=True)
class Program:
    version: str
    # What `kernpath --help` prints.
    overview: str
    commands: list[Command]


def paragraphs(text: str) -> list[str]:
    return text.strip().split("\n\n")


def listings(text: str) -> dict[str, Listing]:
    """The paragraphs that are a title over indented names with their meanings."""
    found = {}
    for title, body in re.findall(r"^(\w+):\n((?:  .*\n)+)", f"{text}\n", re.MULTILINE):
        items = re.findall(r"^  (\S+) +(.*(?:\n   .*)*)", body, re.MULTILINE)
        found[title] = {name: " ".join(meaning.split()) for name, meaning in items}
    return found


def read(executable: Path) -> Program:
    def ask(*arguments: str) -> str:
        return subprocess.check_output([str(executable), *arguments], text=True)

    overview = ask("--help")
    commands = []
    for name, summary in listings(overview)["Commands"].items():
        usage = json.loads(ask(name, "--help=json"))
        usage["options"] = [Option(**option) for option in usage["options"]]
        commands.append(Command(name, summary, **usage))
    return Program(ask("--version").split()[1], overview, commands)
