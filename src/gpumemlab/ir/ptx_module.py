"""Reads a whole PTX file: its functions and variables, and the source line of each instruction."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx import Instruction, Unreadable, parse_statements, without_comments

_LINKAGE = r"(?:\.(?:visible|extern|weak|common)\s+)*"
_TOP_LEVEL = re.compile(
    rf"""\s*(?:\.address_size\s+(?P<address_size>\d+)
    |\.(?:version|target|file)\b[^\n]*|\.pragma[^;]*;|\.section\s+[\w.]+\s*\{{[^}}]*\}}
    |{_LINKAGE}\.(?P<kind>entry|func)\s*(?:\((?P<results>[^()]*)\))?\s*(?P<name>[\w$%]+)\s*
     (?:\((?P<parameters>[^()]*)\))?(?P<promises>(?:\.pragma[^;]*;|[^{{;])*)(?P<end>[{{;])
    |(?P<variable>{_LINKAGE}\.(?:global|const|shared)\b[^;]*);)""",
    re.VERBOSE,
)
_DECLARATION = re.compile(r"\s*((?:\.[\w:]+(?:\([^)]*\)|\s+\d+\b)?\s*)+)([^=]+)(?:=(.*))?", re.DOTALL)
_DECLARATOR = re.compile(r"\s*([\w$%]+)\s*(?:<(\d+)>|((?:\[\s*\d*\s*\]\s*)*))\s*")
_LOCATION = re.compile(r"\.loc\s+(\d+)\s+(\d+)\s+(\d+)(?:[^\n]*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?")
_SPACES = ("reg", "param", "local", "shared", "const", "global")


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    space: str
    type: str
    count: int  # of elements; 0 where the launch sets the size
    initial: tuple[str, ...] = ()
    is_pointer: bool = False

    @property
    def size(self) -> int:
        digits = re.findall(r"\d+", self.type)
        return self.count * max(prod(map(int, digits)) // 8, 1)


class Line(NamedTuple):
    ptx: int
    source: int | None

    @property
    def number(self) -> int:
        return self.source or self.ptx

    def __str__(self) -> str:
        return f"line {self.source}" if self.source else f"PTX line {self.ptx}"


@dataclass(eq=False)
class Function:
    name: str
    is_kernel: bool
    parameters: list[Variable]
    results: list[Variable]
    # The directives between the parameters and the body, such as {"maxntid": (256, 1, 1)}.
    promises: dict[str, tuple[int, ...]]
    variables: dict[str, Variable] = field(default_factory=dict)  # `%r<9>` is filed as "%r<"
    instructions: list[Instruction] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: dict[str, list[int]] = field(default_factory=dict)

    def variable(self, name: str) -> Variable | None:
        numbered = re.fullmatch(r"(.*?)(\d+)(#\d+)?", name)
        family = numbered and self.variables.get(f"{numbered[1]}<{numbered[3] or ''}")
        if numbered and family and int(numbered[2]) < family.count:
            return Variable(name, family.space, family.type, 1)
        return self.variables.get(name)


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)


def parse_module(ptx: str) -> Module:
    # Strings are only file names and pragmas, and may hold anything.
    code = without_comments(re.sub(r'"[^"\n]*"', '""', ptx))
    lines = _Lines(code)
    module, position, end = Module(), 0, len(code.rstrip())
    while position < end:
        start = position
        try:
            position = _read_item(code, position, module, lines)
        except Unreadable as error:
            raise InputError(f"PTX line {lines.at(start + error.position).ptx}: {error}") from None
    return module


def _read_item(code: str, start: int, module: Module, lines: _Lines) -> int:
    """Returns where the item ends. An error's position counts from `start`."""
    item = _TOP_LEVEL.match(code, start)
    first = len(code) - len(code[start:].lstrip()) - start
    if item is None:
        raise Unreadable(f"cannot read `{code[start + first :].splitlines()[0][:60]}`", first)
    if item["address_size"] not in (None, "64"):
        raise Unreadable("only 64-bit addresses are supported", first)
    if item["variable"]:
        module.variables |= {each.name: each for each in _variables(item["variable"], 0, first)}
    if item["end"] != "{":
        return item.end()
    parameters, results = (_parameters(item[part] or "", first) for part in ("parameters", "results"))
    promised = re.findall(r"\.(\w+)([\d\s,]*)", item["promises"])
    promises = {name: tuple(map(int, re.findall(r"\d+", numbers))) for name, numbers in promised}
    function = Function(item["name"], item["kind"] == "entry", parameters, results, promises)
    function.variables = {each.name: each for each in parameters + results}
    stop = closing_brace(code, item.end())
    if stop is None:
        raise Unreadable(f"{function.name} has no closing brace", first)
    try:
        program = parse_statements(code[item.end() : stop])
        for declaration in program.declarations:
            function.variables |= {each.name: each for each in _variables(*declaration)}
    except Unreadable as error:
        error.position += item.end() - start
        raise
    function.instructions, function.labels = program.instructions, program.labels
    function.lines = [lines.at(item.end() + each.position, item.end()) for each in program.instructions]
    module.functions[function.name] = function
    return stop + 1


def _parameters(text: str, position: int) -> list[Variable]:
    texts = text.split(",") if text.strip() else []
    if not all(map(str.strip, texts)):
        raise Unreadable("this list of parameters has a comma too many", position)
    return [variable for each in texts for variable in _variables(each, 0, position)]


def closing_brace(code: str, position: int) -> int | None:
    """Of the brace that is open at `position`."""
    depth = 1
    for brace in re.compile("[{}]").finditer(code, position):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return None


def _variables(text: str, scope: int, position: int) -> list[Variable]:
    parts = _DECLARATION.fullmatch(text)
    words = re.findall(r"\.(\w+)", parts[1]) if parts else []
    space = next((word for word in words if word in _SPACES), None)
    type_name = next((word for word in words if re.fullmatch(r"pred|(?:[bsuf]|bf)\d+(?:x2)?", word)), None)
    declarators = [_DECLARATOR.fullmatch(each) for each in parts[2].split(",")] if parts else []
    if not (parts and space and type_name and all(declarators)):
        raise Unreadable(f"cannot read the declaration `{' '.join(text.split())[:60]}`", position)
    lanes = prod(int(word[1:]) for word in words if word in ("v2", "v4"))
    initial = tuple(re.findall(r"[^\s{},]+", parts[3] or ""))
    variables = []
    for name, numbered, brackets in (each.groups("") for each in declarators if each):
        sizes = [int(size or len(initial)) for size in re.findall(r"\[\s*(\d*)", brackets)]
        name += "<" * bool(numbered) + f"#{scope}" * bool(scope)
        count = int(numbered) if numbered else lanes * prod(sizes)
        variables.append(Variable(name, space, type_name, count, initial, "ptr" in words))
    return variables


class _Lines:
    """Code inlined from a header is placed at its call in the kernel's own file."""

    def __init__(self, code: str) -> None:
        self.newlines = [found.start() for found in re.finditer("\n", code)]
        first = _LOCATION.search(code, max(code.find(".entry"), 0))
        self.starts: list[int] = []
        self.sources: list[int] = []
        inlined: dict[tuple[str, ...], int] = {}
        for found in _LOCATION.finditer(code):
            place, call = found.groups()[:3], found.groups()[3:]
            is_own = first is not None and place[0] == first[1]
            inlined[place] = int(place[1]) if is_own else inlined.get(call, 0)
            if inlined[place]:
                self.starts.append(found.start())
                self.sources.append(inlined[place])

    def at(self, position: int, function_start: int = 0) -> Line:
        last = bisect_right(self.starts, position) - 1
        is_known = last >= 0 and self.starts[last] >= function_start
        return Line(bisect_right(self.newlines, position - 1) + 1, self.sources[last] if is_known else None)
