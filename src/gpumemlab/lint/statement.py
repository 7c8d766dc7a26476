"""An asm statement as C++ sees it: a template and numbered operands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

# nvcc's letters, then the three that only clang adds.
_LETTERS = frozenset("hrlqfdnC" + "bcN")


class Operand(NamedTuple):
    constraint: str
    expression: str
    name: str | None
    letter: str
    is_output: bool

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(constraint: str, expression: str, name: str | None = None) -> "Operand":
        is_output = "=" in constraint or "+" in constraint
        return Operand(constraint, expression, name, constraint.lstrip("=+&%"), is_output)

    @property
    def may_be_ptx(self) -> bool:
        return self.letter in _LETTERS or self.letter.isdigit()

    def spelled(self, constraint: str | None = None) -> str:
        """The operand as it is written, or as it would be with another constraint."""
        expression = "..." if self.expression == "_" else " ".join(self.expression.split())
        return f'"{constraint or self.constraint}"' + f"({expression})" * bool(expression)

    def with_letter(self, letter: str) -> str:
        return self.spelled(self.constraint.replace(self.letter, letter))


@dataclass(frozen=True)
class Statement:
    template: str
    operands: tuple[Operand, ...]
    # With no colon after it, a template reaches the assembler untouched: "%%" stays "%%".
    is_extended: bool
    is_volatile: bool
    clobbers_memory: bool
    # Its `asm` in the C++ syntax tree. A Triton call has none, and its operands have no expressions.
    keyword: Node | None
    # Whether it rests on one of several definitions of a macro, which may never be compiled with it.
    is_alternative: bool = False

    @property
    def is_triton(self) -> bool:
        return self.keyword is None


class Found(NamedTuple):
    """A place in a file. `read` gives a statement for each #if branch in it, or raises Unreadable."""

    line: int
    read: Callable[[], list[Statement]]
