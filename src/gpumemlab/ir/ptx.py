"""Parses PTX statements into instructions, with their labels and local names resolved.

In the result, a name declared in a nested scope is `name#scope`.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NAME = re.compile(r"(?<![\w.$%])[%$\w]+")
_ITEM = re.compile(
    r"""\s*(?:(?P<open>\{)|(?P<close>\})|;|(?P<label>[\w$%]+)\s*:(?!:)
    |\.(?:loc|file)\b[^\n]*|\.(?P<directive>\w+)(?P<declared>[^;]*);
    |(?:@\s*(?P<guard>!?\s*[\w$%]+)\s*)?
     (?P<opcode>[A-Za-z]\w*+(?:\s*\.[\w:]++(?:(?<=[.:xnkmv])%\d+[\w:]*+)*)*+)(?P<arguments>[^;]*);)""",
    re.VERBOSE,
)
_ARGUMENT = re.compile(r"(?:\{[^{}]*\}|\[[^\[\]]*\]|\([^()]*\)|[^,])+")
# Two words in a row mean that a semicolon is missing, or that this is not an instruction.
_RUN_ON = re.compile(r"[\w\]})]\s+[\w%$@{]")
_DECLARATIONS = {"reg", "shared", "local", "param", "global", "const", "extern", "align"}


class Unreadable(Exception):
    """The text cannot be understood; the message says why."""


class Argument(NamedTuple):
    text: str
    shape: Literal["register", "vector", "pair", "address", "other"]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Instruction:
    opcode: str
    arguments: tuple[Argument, ...]
    guard: Argument | None


@dataclass
class Program:
    instructions: list[Instruction] = field(default_factory=list)
    # A label leads to one instruction, or through .branchtargets to several.
    labels: dict[str, list[int]] = field(default_factory=dict)


def without_comments(template: str) -> str:
    return _COMMENT.sub(" ", template)


def parse_statements(code: str) -> Program:
    """`code` has no comments."""
    items = []
    scopes = [0]
    declared: set[tuple[str, int]] = set()
    position, end = 0, len(code.rstrip())
    while position < end:
        item = _ITEM.match(code, position)
        if item is None:
            raise Unreadable(f"cannot read the PTX at `{_excerpt(code[position:])}`")
        position = item.end()
        if item["open"]:
            scopes = [position, *scopes]
        elif item["close"]:
            # A scope may open in one statement and close in another.
            scopes = scopes[1:] or [0]
        else:
            declared |= {(name, scopes[0]) for name in _declared_names(item)}
            items.append((item, scopes))
    return _resolve(items, declared)


def _declared_names(item: re.Match[str]) -> list[str]:
    directive = item["directive"]
    if directive == "reg":
        return _NAME.findall(item["declared"])
    if directive is None:
        return [item["label"]] if item["label"] else []
    is_known = directive in _DECLARATIONS or directive in ("pragma", "branchtargets", "callprototype")
    if not is_known or ".func" in item["declared"]:
        raise Unreadable(f"unknown directive .{directive}")
    return []


def _resolve(items: list[tuple[re.Match[str], list[int]]], declared: set[tuple[str, int]]) -> Program:
    program = Program()
    tables = {}
    label = ""
    local_names = {name for name, scope in declared if scope}

    def names_in(text: str, scopes: list[int]) -> tuple[str, ...]:
        names = _NAME.findall(text)
        if local_names.isdisjoint(names):
            return tuple(names)
        homes = (next((scope for scope in scopes if (name, scope) in declared), 0) for name in names)
        return tuple(f"{name}#{home}" if home else name for name, home in zip(names, homes, strict=True))

    def argument(text: str, scopes: list[int]) -> Argument:
        text = text.strip()
        if _RUN_ON.search(text):
            raise Unreadable(f"cannot read the PTX at `{_excerpt(text)}`")
        return Argument(text, _shape(text), names_in(text, scopes))

    for item, scopes in items:
        if item["label"]:
            label = names_in(item["label"], scopes)[0]
            program.labels[label] = [len(program.instructions)]
        elif item["directive"] == "branchtargets":
            tables[label] = names_in(item["declared"], scopes)
        elif item["opcode"]:
            texts = [text for text in _ARGUMENT.findall(item["arguments"]) if text.strip()]
            arguments = tuple(argument(text, scopes) for text in texts)
            guard = argument(item["guard"], scopes) if item["guard"] else None
            program.instructions.append(Instruction("".join(item["opcode"].split()), arguments, guard))
    for table, targets in tables.items():
        program.labels[table] = [index for target in targets for index in program.labels.get(target, [])]
    return program


def _shape(text: str) -> Literal["register", "vector", "pair", "address", "other"]:
    if "[" in text:
        return "address"
    if "|" in text:
        return "pair"
    if text.startswith("{"):
        return "vector"
    return "register" if _NAME.fullmatch(text) else "other"


def _excerpt(text: str) -> str:
    return " ".join(text.split())[:40]
