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

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class Argument(NamedTuple):
    text: str
    shape: Literal["register", "vector", "pair", "address", "other"]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Instruction:
    opcode: str
    arguments: tuple[Argument, ...]
    guard: Argument | None
    position: int = field(compare=False)


class Declaration(NamedTuple):
    text: str  # such as ".reg .b32 a, b"
    scope: int
    position: int


@dataclass
class Program:
    instructions: list[Instruction] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    # A label leads to one instruction, or through .branchtargets to several.
    labels: dict[str, list[int]] = field(default_factory=dict)
    # The labels and variables declared outside all braces. `r<3>` is listed as `r<`.
    outer_names: list[str] = field(default_factory=list)


def without_comments(text: str) -> str:
    """Every line keeps its number."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def parse_statements(code: str) -> Program:
    """`code` has no comments."""
    items = []
    scopes = [0]
    declared: set[tuple[str, int]] = set()
    position, end = 0, len(code.rstrip())
    while position < end:
        item = _ITEM.match(code, position)
        if item is None:
            raise _cannot_read(code[position:], len(code) - len(code[position:].lstrip()))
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
    if directive in _DECLARATIONS and ".func" not in item["declared"]:
        # `r<3>` declares r0, r1 and r2. Numbers are sizes and alignments.
        found = re.findall(rf"({_NAME.pattern})(\s*<)?", item["declared"])
        return [name + "<" * bool(numbered) for name, numbered in found if not name[0].isdigit()]
    if directive is None:
        return [item["label"]] if item["label"] else []
    if directive not in ("pragma", "branchtargets", "callprototype"):
        raise Unreadable(f"unknown directive .{directive}", item.start("directive"))
    return []


def _resolve(items: list[tuple[re.Match[str], list[int]]], declared: set[tuple[str, int]]) -> Program:
    program = Program(outer_names=sorted(name for name, scope in declared if scope == 0))
    tables = {}
    label = ""

    def names_in(text: str, scopes: list[int]) -> tuple[str, ...]:
        names = _NAME.findall(text)
        return tuple(names if len(scopes) == 1 else (scoped(name, scopes) for name in names))

    def scoped(name: str, scopes: list[int]) -> str:
        family = name.rstrip("0123456789") + "<" * name[-1].isdigit()
        home = next((scope for scope in scopes if {(name, scope), (family, scope)} & declared), 0)
        return f"{name}#{home}" if home else name

    def argument(text: str, scopes: list[int], position: int) -> Argument:
        text = text.strip()
        if _RUN_ON.search(text):
            raise _cannot_read(text, position)
        return Argument(text, _shape(text), names_in(text, scopes))

    for item, scopes in items:
        if item["label"]:
            label = names_in(item["label"], scopes)[0]
            program.labels[label] = [len(program.instructions)]
        elif item["directive"] == "branchtargets":
            tables[label] = names_in(item["declared"], scopes)
        elif item["directive"] in _DECLARATIONS:
            text = f".{item['directive']}{item['declared']}"
            program.declarations.append(Declaration(text, scopes[0], item.start("directive")))
        elif item["opcode"]:
            opcode, position = "".join(item["opcode"].split()), item.start("opcode")
            texts = [text for text in _ARGUMENT.findall(item["arguments"]) if text.strip()]
            arguments = tuple(argument(text, scopes, position) for text in texts)
            guard = argument(item["guard"], scopes, position) if item["guard"] else None
            program.instructions.append(Instruction(opcode, arguments, guard, position))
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


def _cannot_read(text: str, position: int) -> Unreadable:
    return Unreadable(f"cannot read the PTX at `{' '.join(text[:400].split())[:40]}`", position)
