"""Reads what mlir-opt prints with `GENERIC_FORM`: one op to a line, so no general parser is needed."""

import re
from functools import lru_cache

from gpumemlab.errors import InputError
from gpumemlab.ir.ops import Block, Op, Region
from gpumemlab.ir.text import MAX_NESTING, STRING, dictionary, split

GENERIC_FORM = ("--mlir-print-op-generic", "--mlir-print-local-scope")

_HEAD = re.compile(rf"(?:(%[\w$.-]+)(?::(\d+))? = )?({STRING})\(([^)]*)\)(?:\[([^\]]*)\])?(.*)", re.DOTALL)
_LABEL = re.compile(r"(\^[\w$.-]+)(?:\((.*)\))?:(?:\s*//.*)?")
_PLAIN_LOCATION = re.compile(r' loc\("[^"\\]*":\d+:\d+\)$')
# Before MLIR 22, a section of a split file counts its lines from its own start.
_PLACE = re.compile(r'"(?:<stdin>|within split at <stdin>:(\d+) offset )":(\d+):(\d+)')


class NotGenericForm(InputError):
    """If a compiler printed the text, then the compiler is at fault and not its input."""


def parse_module(text: str) -> Op:
    """The top-level op of one module in generic form."""
    # The resources that may follow a module are no ops.
    reader = _Reader(text.partition("\n{-#\n")[0])
    module = reader.op(0)
    if reader.lines:
        raise reader.error()
    return module


class _Reader:
    def __init__(self, text: str) -> None:
        stripped = (line.strip() for line in reversed(text.split("\n")))
        self.lines = [line for line in stripped if line and not line.startswith("//")]  # the next is last

    def peek(self) -> str:
        if not self.lines:
            raise NotGenericForm("the generic form ends too soon")
        return self.lines[-1]

    def error(self) -> InputError:
        return NotGenericForm(f"this is not MLIR's generic form: {self.peek()[:200]!r}")

    def op(self, depth: int) -> Op:
        if depth > MAX_NESTING:
            raise InputError(f"regions nest more than {MAX_NESTING} deep, which is the limit")
        head = _HEAD.fullmatch(self.peek())
        if head is None:
            raise self.error()
        self.lines.pop()
        result, count, name, operands, successors, tail = head.groups()
        regions = []
        if tail.endswith(" ({"):
            regions.append(self.region(depth))
            while (closing := self.lines.pop()) == "}, {":
                regions.append(self.region(depth))
            tail = tail[:-3] + closing[2:]
        # An unregistered dialect's attribute keeps the line breaks it was written with.
        while (
            parts := (_read_tail if len(tail) > 500 else _read_short_tail)(_PLAIN_LOCATION.sub("", tail))
        ) is None:
            tail += " " + self.peek()
            self.lines.pop()
        attributes, properties, operand_types, result_types = parts
        results = [f"{result}#{index}" for index in range(int(count))] if count else filter(None, [result])
        place = _place(tail)
        return Op(
            name[1:-1],
            tuple(results),
            tuple(operands.split(", ")) if operands else (),
            tuple(successors.split(", ")) if successors else (),
            tuple(regions),
            attributes,
            operand_types,
            result_types,
            place[0] if place else None,
            properties,
        )

    def region(self, depth: int) -> Region:
        blocks = []
        while not self.peek().startswith("}"):
            label, arguments = "^bb0", []
            if header := _LABEL.fullmatch(self.peek()):
                self.lines.pop()
                label, arguments = header[1], [split(argument, " ") for argument in split(header[2] or "")]
            ops = []
            while not self.peek().startswith("}") and not _LABEL.fullmatch(self.peek()):
                ops.append(self.op(depth + 1))
            names = tuple(words[0].removesuffix(":") for words in arguments)
            types = tuple(" ".join(_without_location(words[1:])) for words in arguments)
            places = tuple(_place(words[-1]) for words in arguments)
            blocks.append(Block(label, names, types, tuple(ops), places))
        return tuple(blocks)


def _place(text: str) -> tuple[int, int] | None:
    found = _PLACE.search(text)
    return (int(found[1] or 1) - 1 + int(found[2]), int(found[3])) if found else None


def _without_location(words: tuple[str, ...]) -> tuple[str, ...]:
    return words[:-1] if words and words[-1].startswith("loc(") else words


def _read_tail(tail: str) -> tuple[dict[str, str], frozenset[str], tuple[str, ...], tuple[str, ...]] | None:
    """Split `<{properties}> {attributes} : (types) -> types`; None if the text stops before that."""
    words = _without_location(split(tail, " "))
    if words[-4::2] != (":", "->"):
        return None
    attributes: dict[str, str] = {}
    properties: frozenset[str] = frozenset()
    for word in words[:-4]:
        body = word[1:-1] if word.startswith("<") else word
        attributes |= dictionary(body) if body.startswith("{") else {"<properties>": body}
        if word.startswith("<"):
            properties = frozenset(attributes)
    results = split(words[-1][1:-1]) if words[-1].startswith("(") else words[-1:]
    return attributes, properties, split(words[-3][1:-1]), results


_read_short_tail = lru_cache(maxsize=8192)(_read_tail)
