"""Manual pages in roff: one for each command, and kernpath(1)."""

import re
from collections.abc import Iterable, Iterator

from . import ROOT
from .usage import Command, Option, Program, listings, paragraphs

# What groff would otherwise print as typographic signs, which no shell takes.
ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha", "~": r"\(ti"})
FULL_MANUAL = "The full manual is in `share/doc/kernpath`, beside the program's `bin`."


def roff(text: str) -> str:
    """Words in backquotes come out bold."""
    text = re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text.strip("\n").translate(ESCAPES))
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def entry(term: str, meaning: str) -> str:
    return f".TP\n{roff(term)}\n{roff(meaning)}"


def head(name: str, summary: str, version: str) -> Iterator[str]:
    yield f'.TH {roff(name.upper())} 1 "" "kernpath {version}" "kernpath manual"'
    yield ".nh\n.ad l"
    yield f".SH NAME\n{roff(name)} \\- {roff(summary)}"


def description(text: str) -> Iterator[str]:
    yield ".SH DESCRIPTION"
    for paragraph in paragraphs(text):
        lists = listings(paragraph)
        if not lists:
            yield f".PP\n{roff(paragraph)}"
        for title, listing in lists.items():
            yield f".SS {title}"
            yield from (entry(f"`{name}`", meaning) for name, meaning in listing.items())


def examples(text: str) -> str:
    lines = re.sub(r"^  ", "", text, flags=re.MULTILINE)
    return f".SH EXAMPLES\n.EX\n{roff(lines)}\n.EE\n.nh"


def see_also(names: Iterable[str]) -> str:
    pages = ", ".join(f"`{name}`(1)" for name in names)
    return f".SH SEE ALSO\n{roff(pages)}\n.PP\n{roff(FULL_MANUAL)}"


def option_entry(option: Option) -> str:
    term = ", ".join(f"`{flag}`" for flag in option.flags)
    if option.value:
        term += f"[={option.value}]" if option.implied else f" {option.value}"
    variable = f"\n.br\nVariable: \\fB{option.variable}\\fR" if option.variable else ""
    return entry(term, option.help) + variable


def command_page(command: Command, version: str) -> Iterator[str]:
    yield from head(f"kernpath-{command.name}", command.summary, version)
    yield f".SH SYNOPSIS\n{roff(f'`kernpath {command.name}` {command.synopsis}')}"
    yield from description(command.description)
    yield ".SH OPTIONS"
    yield from map(option_entry, command.options)
    yield examples(command.examples)
    yield see_also(["kernpath"])


def exit_statuses() -> Iterator[str]:
    """From the manual's table of them."""
    section = (ROOT / "docs/commands.md").read_text("utf-8").split("## Exit status\n")[1]
    _, _, *rows = paragraphs(section)[0].splitlines()
    yield ".SH EXIT STATUS"
    for row in rows:
        status, commands, meaning = row.strip("| ").split(" | ")
        yield entry(status, f"from {commands}: {meaning}")


def main_page(program: Program) -> Iterator[str]:
    usage, text = program.overview.split("\n\n", 1)
    text, rest = text.split("Examples:\n")
    example_lines, closing = rest.split("\n\n", 1)
    yield from head("kernpath", "GPU tracer and profiler", program.version)
    yield f".SH SYNOPSIS\n{roff(usage.replace('Usage: kernpath', '`kernpath`'))}"
    yield from description(text + closing)
    yield from exit_statuses()
    yield examples(example_lines)
    yield see_also(f"kernpath-{command.name}" for command in program.commands)


def pages(program: Program) -> dict[str, str]:
    """By file name."""
    found = {f"kernpath-{c.name}.1": command_page(c, program.version) for c in program.commands}
    found["kernpath.1"] = main_page(program)
    return {name: "\n".join(lines) + "\n" for name, lines in found.items()}
