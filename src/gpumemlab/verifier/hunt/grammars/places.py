"""Indices made of loop counters, the elements that they name, and what is in scope at a statement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gpumemlab.verifier.hunt.grammars.text import Text
from gpumemlab.verifier.hunt.grammars.views import Axis, Number, Shape
from gpumemlab.verifier.hunt.specimen import one_changed, one_dropped

SYMBOLS = {"n": 5, "m": 2}  # the index arguments, and their values on the sample input
ARGUMENTS = ("a", "b", "c")  # the memref arguments
DIVISIONS = {"mod": "remui", "floordiv": "divui"}
# An access is an affine op, or a memref op whose indices come from arith ops or from `affine.apply`.
ACCESS_FORMS = ("affine", "arith", "apply")


class Undefined(Exception):
    """The program is invalid, or has undefined behaviour on its sample input."""


class Touch(NamedTuple):
    block: object
    element: tuple[int, ...]
    kind: str  # load, store or atomic


@dataclass(frozen=True)
class Buffer:
    block: object  # an argument's name, or else what tells one allocation from another
    sizes: tuple[int, ...]
    type: str
    name: str = ""  # in the text; an argument has none until it is used
    shift: int = 0  # of a view, along the last axis


@dataclass(frozen=True)
class Scope:
    """Shrinking may take away a loop or an allocation. Its counter is then 0, and its memref is `%a`."""

    sizes: tuple[int, ...]  # of each argument
    dynamic: bool
    counters: Mapping[str, int] = field(default_factory=dict)
    buffers: Mapping[str, Buffer] = field(default_factory=dict)
    carried: str = ""  # the innermost value that a loop carries

    def counting(self, **counters: int) -> Scope:
        return Scope(self.sizes, self.dynamic, {**self.counters, **counters}, self.buffers, self.carried)

    def holding(self, name: str, buffer: Buffer) -> Scope:
        return replace(self, buffers={**self.buffers, name: buffer})

    @property
    def shape(self) -> Shape:
        form = "argument" if self.dynamic else "static"
        return Shape.of_argument(tuple(Axis(Number(size, form)) for size in self.sizes), None)

    def buffer(self, name: str) -> Buffer:
        return self.buffers.get(name) or self.buffers["a"]

    def memref(self, name: str, text: Text) -> str:
        buffer = self.buffer(name)
        return buffer.name or text.argument(f"%{buffer.block}", buffer.type, self.shape)


@dataclass(frozen=True)
class Sum:
    constant: int = 0
    terms: tuple[tuple[str, int], ...] = ()  # a counter or a symbol, and its factor
    division: str = ""
    divisor: int = 2

    def at(self, scope: Scope) -> int:
        total = self.constant
        for name, factor in self.terms:
            total += factor * (SYMBOLS.get(name) or scope.counters.get(name, 0))
        if not self.division:
            return total
        if total < 0:
            raise Undefined
        return total % self.divisor if self.division == "mod" else total // self.divisor

    def uses(self, *names: str) -> bool:
        return any(name in names for name, _ in self.terms)

    def _operands(self, scope: Scope, text: Text) -> Iterator[tuple[str, int]]:
        for name, factor in self.terms:
            if name in SYMBOLS:
                yield text.argument(f"%{name}", "index", SYMBOLS[name]), factor
            elif name in scope.counters:
                yield f"%{name}", factor

    def affine(self, scope: Scope, text: Text) -> str:
        """As it stands between the brackets of an `affine.load`."""
        terms = [
            (f"symbol({name})" if name[1:] in SYMBOLS else name) + f" * {factor}" * (factor != 1)
            for name, factor in self._operands(scope, text)
        ]
        total = " + ".join(terms + [str(self.constant)] * bool(self.constant or not terms))
        return f"({total}) {self.division} {self.divisor}" if self.division else total

    def value(self, scope: Scope, text: Text, form: str = "arith") -> str:
        if form == "apply":
            return text.value(f"affine.apply {affine_map([self], scope, text)}")
        terms = [
            name if factor == 1 else text.value(f"arith.muli {name}, {text.constant(factor)} : index")
            for name, factor in self._operands(scope, text)
        ]
        total, *rest = terms + ([text.constant(self.constant)] if self.constant or not terms else [])
        for term in rest:
            total = text.value(f"arith.addi {total}, {term} : index")
        if self.division:
            return text.value(
                f"arith.{DIVISIONS[self.division]} {total}, {text.constant(self.divisor)} : index"
            )
        return total

    def simpler(self) -> Iterator[Sum]:
        if self.division:
            yield replace(self, division="")
        for position, (name, factor) in enumerate(self.terms):
            before, after = self.terms[:position], self.terms[position + 1 :]
            if name in SYMBOLS:
                yield replace(self, constant=self.constant + factor * SYMBOLS[name], terms=before + after)
            if factor != 1:
                yield replace(self, terms=(*before, (name, 1), *after))
        yield from (replace(self, terms=terms) for terms in one_dropped(self.terms))
        yield from (replace(self, constant=each.value) for each in Number(self.constant).simpler(0))

    @property
    def traits(self) -> Iterator[str]:
        yield from ["a division"] * bool(self.division)
        yield from ["an index argument"] * self.uses(*SYMBOLS)


def affine_map(sums: list[Sum], scope: Scope, text: Text, relation: str = "") -> str:
    """A map and its operands, or with a relation such as ">= 0" a set."""
    results = ", ".join(f"{each.affine(scope, text)} {relation}".strip() for each in sums)
    dims = [name for name in scope.counters if any(each.uses(name) for each in sums)]
    symbols = [name for name in SYMBOLS if any(each.uses(name) for each in sums)]
    results = results.replace("symbol(", "(").replace("%", "")
    kind, arrow = ("set", ":") if relation else ("map", "->")
    names = f"({', '.join(dims)})" + f"[{', '.join(symbols)}]" * bool(symbols)
    operands = f"({', '.join(f'%{n}' for n in dims)})" + f"[{', '.join(f'%{n}' for n in symbols)}]" * bool(
        symbols
    )
    return f"affine_{kind}<{names} {arrow} ({results})>{operands}"


@dataclass(frozen=True)
class Place:
    buffer: str
    indices: tuple[Sum, Sum]  # a memref of lower rank takes the last of them
    form: str = "affine"

    def _used(self, buffer: Buffer) -> tuple[Sum, ...]:
        return self.indices[2 - len(buffer.sizes) :]

    def touches(self, scope: Scope, kind: str, lanes: int = 1) -> Iterator[Touch]:
        buffer = scope.buffer(self.buffer)
        first = [index.at(scope) for index in self._used(buffer)]
        for lane in range(lanes):
            element = (*first[:-1], first[-1] + lane) if first else ()
            if not all(0 <= index < size for index, size in zip(element, buffer.sizes, strict=True)):
                raise Undefined
            yield Touch(buffer.block, (*element[:-1], element[-1] + buffer.shift) if first else (), kind)

    def spelled(self, scope: Scope, text: Text) -> str:
        indices = (
            index.affine(scope, text) if self.form == "affine" else index.value(scope, text, self.form)
            for index in self._used(scope.buffer(self.buffer))
        )
        return f"{scope.memref(self.buffer, text)}[{', '.join(indices)}]"

    def _access(self, verb: str, scope: Scope, text: Text, lanes: int) -> tuple[str, str]:
        if lanes > 1 and not scope.buffer(self.buffer).sizes:
            raise Undefined
        scalar, vector = ("affine.", "affine.vector_") if self.form == "affine" else ("memref.", "vector.")
        types = scope.buffer(self.buffer).type + f", vector<{lanes}xi32>" * (lanes > 1)
        return (vector if lanes > 1 else scalar) + verb, f"{self.spelled(scope, text)} : {types}"

    def load(self, scope: Scope, text: Text, lanes: int = 1) -> str:
        return text.value(" ".join(self._access("load", scope, text, lanes)))

    def store(self, value: str, scope: Scope, text: Text, lanes: int = 1) -> None:
        text.line(f" {value}, ".join(self._access("store", scope, text, lanes)))

    def simpler(self) -> Iterator[Place]:
        if self.buffer != "a":
            yield replace(self, buffer="a")
        if self.form == "apply":
            yield replace(self, form="arith")
        if self.indices != (Sum(), Sum()):
            yield replace(self, indices=(Sum(), Sum()))
        for row, column in one_changed(self.indices, Sum.simpler):
            yield replace(self, indices=(row, column))

    @property
    def traits(self) -> Iterator[str]:
        yield from (trait for index in self.indices for trait in index.traits)
