"""The directives of a lit test, and its RUN lines as words. Nothing is ever given to a shell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from gpumemlab.errors import InputError

MAX_COMMAND = 2**16  # characters, once the substitutions are made
MAX_SUBSTITUTION_DEPTH = 32
_DIRECTIVE = re.compile(r"(?<![\w-])(?:(RUN|DEFINE|REDEFINE|REQUIRES|XFAIL|UNSUPPORTED):|END\.\s*$)(.*)")
_DEFINED = r"%\{[A-Za-z_][\w:-]*\}"
_TOKEN = re.compile(
    r"""(?P<end>\|\||&&|;|&(?!>)) | (?P<pipe>\|&?) | (?P<redirect>\d?>&\d | [\d&]?>>?&? | <)
    | (?P<word>(?:[^\s'"\\|;&<>] | \\. | '[^']*' | "(?:[^"\\]|\\.)*")+) | (?P<stray>\S)""",
    re.VERBOSE,
)


@dataclass
class Script:
    commands: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    conditions: list[tuple[str, str]] = field(default_factory=list)  # such as ("REQUIRES", "asserts")

    @classmethod
    def of(cls, text: str) -> Script:
        script, defined = cls(), dict[str, str]()
        for line, keyword, value in _directives(text):
            if keyword == "RUN":
                script.commands.append((line, _substituted(value, defined)))
            elif keyword in ("DEFINE", "REDEFINE"):
                if definition := re.fullmatch(rf"({_DEFINED})\s*=\s*(.*)", value):
                    defined[definition[1]] = definition[2]
            else:
                script.conditions += ((keyword, each.strip()) for each in value.split(",") if each.strip())
        return script


def _directives(text: str) -> Iterator[tuple[int, str, str]]:
    """A directive that ends with a backslash goes on in the next one with the same keyword."""
    unfinished: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not (found := _DIRECTIVE.search(line)):
            continue
        if not (keyword := found[1]):
            break
        start, earlier = unfinished.pop(keyword, (number, ""))
        value = f"{earlier} {found[2].strip()}".strip()
        if value.endswith("\\"):
            unfinished[keyword] = start, value[:-1].rstrip()
        else:
            yield start, keyword, value
    for keyword, (start, _) in unfinished.items():
        raise InputError(f"the {keyword} on line {start} ends with a backslash, and nothing continues it")


def _substituted(command: str, defined: dict[str, str]) -> str:
    for _ in range(MAX_SUBSTITUTION_DEPTH):
        names = [name for name in re.findall(_DEFINED, command) if name in defined]
        if not names:
            return command
        if len(command) + sum(len(defined[name]) for name in names) > MAX_COMMAND:
            break
        command = re.sub(_DEFINED, lambda found: defined.get(found[0], found[0]), command)
    raise InputError("its DEFINE lines expand without end")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    redirects: dict[str, str] = field(default_factory=dict)  # such as {"<": "%s", "2>&1": ""}
    piped: bool = False  # it reads what the command before it prints


def commands(line: str) -> list[Command]:
    found, redirect = [Command()], None
    for token in _TOKEN.finditer(line):
        match token.lastgroup:
            case "word" if redirect:
                found[-1].redirects[redirect], redirect = shlex.split(token[0])[0], None
            case "word" if token[0].startswith("#"):
                break
            case "word":
                found[-1].words += shlex.split(token[0])
            case "redirect":
                found[-1].redirects[token[0]] = ""
                redirect = None if token[0][-1].isdigit() else token[0]
            case "pipe" | "end":
                found.append(Command(piped=token.lastgroup == "pipe"))
            case _:
                raise InputError(f"its {token[0]} is not closed")
    return [command for command in found if command.words]
