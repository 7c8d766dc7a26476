"""Prints a function of i32 memrefs line by line, and gathers its arguments as they are used."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from gpumemlab.verifier.hunt.grammars.views import Number, Shape
from gpumemlab.verifier.hunt.specimen import Specimen


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    value: Shape | int  # on the sample input, where each memref has a buffer of its own


class Text:
    def __init__(self) -> None:
        self.arguments: dict[str, Argument] = {}
        self.constants: dict[str, str] = {}
        self.callees: dict[str, None] = {}
        self.lines: list[str] = []
        self.depth = 1
        self.names = 0

    def argument(self, name: str, type_: str, value: Shape | int) -> str:
        return self.arguments.setdefault(name, Argument(name, type_, value)).name

    def constant(self, value: int) -> str:
        name = f"%c{value}".replace("-", "_")
        self.constants[name] = f"  {name} = arith.constant {value} : index"
        return name

    def operand(self, number: Number) -> str:
        if number.form == "argument":
            return self.argument(f"%n{len(self.arguments)}", "index", number.value)
        return self.constant(number.value)

    def number(self, number: Number) -> str:
        return str(number.value) if number.form == "static" else self.operand(number)

    def scalar(self) -> str:
        return self.argument("%x", "i32", 1_000_003)

    def fresh(self) -> str:
        self.names += 1
        return f"%{self.names - 1}"

    def line(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    def value(self, op: str) -> str:
        self.line(f"{(name := self.fresh())} = {op}")
        return name

    @contextmanager
    def region(self, opening: str, closing: str = "}") -> Iterator[None]:
        """With no opening, it goes on from the line that closed the region before."""
        if opening:
            self.line(f"{opening} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self.line(closing)

    def module(self) -> str:
        parameters = ", ".join(f"{each.name}: {each.type}" for each in self.arguments.values())
        body = [*self.constants.values(), *self.lines, "  return"]
        return "\n".join([f"func.func @f({parameters}) {{", *body, "}", *self.callees, ""])


class Sampled(Specimen):
    """A program that returns nothing, and leaves its results in the memrefs that it is given."""

    @abstractmethod
    def write(self, text: Text) -> None: ...

    @cached_property
    def _written(self) -> tuple[str, tuple[Argument, ...]]:
        self.write(text := Text())
        return text.module(), tuple(text.arguments.values())

    @property
    def text(self) -> str:
        return self._written[0]

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self._written[1]
