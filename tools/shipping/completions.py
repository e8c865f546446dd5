"""Shell completions. Each shell's logic is in completion.SHELL, and its table is made here."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from .usage import Candidates, Command, Option, Program


def fill(shell: str, table: Iterable[str]) -> str:
    """Puts the lines in place of the template's marker, indented as it is."""
    template = Path(__file__).with_name(f"completion.{shell}").read_text()
    before, indent, after = re.split(r"^( *)# @TABLE@\n", template, flags=re.MULTILINE)
    return before + "".join(f"{indent}{line}\n" for line in table) + after


def commands_of(program: Program) -> Candidates:
    return Candidates({command.name: command.summary for command in program.commands})


def bash_case(keys: Iterable[str], candidates: Candidates) -> str:
    words = [*candidates.words] + ["@folders"] * candidates.folders + ["@files"] * candidates.files
    return f"{' | '.join(map(shlex.quote, keys))}) offer={shlex.quote(' '.join(words))} ;;"


def bash_table(program: Program) -> Iterator[str]:
    yield bash_case(["commands", "help first"], commands_of(program))
    for command in program.commands:
        name, (first, later) = command.name, command.operands()
        flags = {f"--{option.name}": "" for option in command.options}
        yield bash_case([f"{name} options"], Candidates(flags))
        if command.wraps_command:
            yield f"'{name} wraps') ;;"
        else:
            yield bash_case([f"{name} first"], first)
            yield bash_case([f"{name} later"], later)
        for option in command.options:
            if option.takes_next_word:
                yield bash_case((f"{name} {flag}" for flag in option.flags), command.values(option))


def zsh_action(candidates: Candidates) -> str:
    words = [
        shlex.quote(f"{word}:{meaning}" if meaning else word)
        for word, meaning in candidates.words.items()
    ]
    kind = "files" if candidates.files else "folders" if candidates.folders else "none"
    return " ".join([" _kernpath_offer", kind, *words]).replace(":", r"\:")


def zsh_specs(command: Command, option: Option) -> Iterator[str]:
    times = "*" if option.repeats else f"({' '.join(option.flags)})"
    meaning = re.sub(r"([\[\]\\])", r"\\\1", option.help)
    for flag in option.flags:
        if not option.value:
            yield f"{times}{flag}[{meaning}]"
        elif option.implied:
            yield f"{times}{flag}=-[{meaning}]::{option.value}: "
        else:
            form = "=" if flag.startswith("--") else "+"
            action = zsh_action(command.values(option))
            yield f"{times}{flag}{form}[{meaning}]:{option.value}:{action}"


def zsh_case(pattern: str, specs: Iterable[str]) -> Iterator[str]:
    yield f"{pattern}) specs=("
    yield from (f"    {shlex.quote(spec)}" for spec in specs)
    yield ") ;;"


def zsh_table(program: Program) -> Iterator[str]:
    yield from zsh_case("''|help", [f"1:command:{zsh_action(commands_of(program))}"])
    for command in program.commands:
        specs = [spec for option in command.options for spec in zsh_specs(command, option)]
        if command.wraps_command:
            specs += ["(-)1:program:_command_names -e", "*::argument:_normal"]
        else:
            first, later = command.operands()
            specs += [f"1:operand:{zsh_action(first)}", f"*:operand:{zsh_action(later)}"]
        yield from zsh_case(command.name, specs)


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_offer(candidates: Candidates) -> str:
    """The arguments of `complete` that offer them."""
    words = [f"{word}\\t{fish_quote(meaning)}" for word, meaning in candidates.words.items()]
    if candidates.folders:
        words.append("(__fish_complete_directories)")
    return f"{'-F' if candidates.files else '-f'} -a {fish_quote(' '.join(words))}"


def fish_command(command: Command) -> Iterator[str]:
    flags = [flag for option in command.options if option.takes_next_word for flag in option.flags]
    yield f"set -g __kernpath_valued_{command.name} {' '.join(flags)}"
    where = f"complete -c kernpath -n '__kernpath_at {command.name}"
    if command.wraps_command:
        yield f"{where} first later' -a '(__kernpath_complete_program)'"
    else:
        for place, candidates in zip(("first", "later"), command.operands()):
            yield f"{where} {place}' {fish_offer(candidates)}"
    for option in command.options:
        words = [f"{where} first'" if command.wraps_command else f"{where} first later'"]
        words += [f"-l {option.name}", f"-d {fish_quote(option.help)}"]
        if option.letter:
            words.append(f"-s {option.letter}")
        if option.takes_next_word:
            words.append(f"-r {fish_offer(command.values(option))}")
        yield " ".join(words)


def fish_table(program: Program) -> Iterator[str]:
    condition = "__fish_is_first_arg; or __kernpath_at help first"
    yield f"complete -c kernpath -n '{condition}' {fish_offer(commands_of(program))}"
    for command in program.commands:
        yield from fish_command(command)


def scripts(program: Program) -> dict[str, str]:
    """By their paths under share/."""
    return {
        "bash-completion/completions/kernpath": fill("bash", bash_table(program)),
        "zsh/site-functions/_kernpath": fill("zsh", zsh_table(program)),
        "fish/vendor_completions.d/kernpath.fish": fill("fish", fish_table(program)),
    }
