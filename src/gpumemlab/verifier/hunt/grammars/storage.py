"""Statements that give their body another memref: a new allocation, or a second name for an old one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpumemlab.verifier.hunt.grammars.places import Buffer, Scope, Touch, Undefined
from gpumemlab.verifier.hunt.grammars.statements import Body, Statement, run_all, write_all
from gpumemlab.verifier.hunt.grammars.text import Text
from gpumemlab.verifier.hunt.grammars.views import Number, Slice, View
from gpumemlab.verifier.hunt.specimen import plainer

LIVES = ("leaked", "freed", "stack")
ALIASES = ("subview", "select", "if", "loop")


@dataclass(frozen=True)
class Scratch(Statement):
    name: str
    body: Body
    life: str = "leaked"
    cell: bool = False  # of rank 0, and otherwise shaped as the arguments are

    def _inside(self, scope: Scope, name: str = "") -> Scope:
        sizes, type_ = ((), "memref<i32>") if self.cell else (scope.sizes, scope.buffer("a").type)
        return scope.holding(self.name, Buffer(object(), sizes, type_, name))

    def run(self, scope: Scope) -> Iterator[Touch]:
        return run_all(self.body, self._inside(scope))

    def write(self, scope: Scope, text: Text) -> None:
        inside = self._inside(scope, name := text.fresh())
        buffer = inside.buffer(self.name)
        sizes = ", ".join(text.constant(size) for size in buffer.sizes if scope.dynamic)
        text.line(f"{name} = memref.alloc{'a' * (self.life == 'stack')}({sizes}) : {buffer.type}")
        write_all(self.body, inside, text)
        if self.life == "freed":
            text.line(f"memref.dealloc {name} : {buffer.type}")

    def simpler(self) -> Iterator[Statement]:
        return plainer(self, life=LIVES)

    @property
    def traits(self) -> list[str]:
        return [
            "an allocation",
            *["a free"] * (self.life == "freed"),
            *["an alloca"] * (self.life == "stack"),
        ]


@dataclass(frozen=True)
class Alias(Statement):
    """`v` is a view of the source, or the source itself as chosen over `%c` by a select, an if or a loop."""

    source: str
    body: Body
    how: str = "subview"

    def _inside(self, scope: Scope, name: str = "") -> Scope:
        source = replace(scope.buffer(self.source), name=name)
        if source.sizes != scope.sizes:
            raise Undefined
        if self.how == "subview":
            sizes = (*source.sizes[:-1], source.sizes[-1] - 1)
            slices = [Slice(size=Number(size)) for size in sizes]
            slices[-1] = replace(slices[-1], start=Number(1))
            type_ = scope.shape.after(View("subview", tuple(slices))).type("i32", 0)
            source = replace(source, sizes=sizes, type=type_, shift=1)
        return scope.holding("v", source)

    def run(self, scope: Scope) -> Iterator[Touch]:
        return run_all(self.body, self._inside(scope))

    def write(self, scope: Scope, text: Text) -> None:
        inside = self._inside(scope, name := text.fresh())
        source, type_, view = scope.memref(self.source, text), scope.buffer("a").type, inside.buffer("v")
        if self.how == "subview":
            starts, steps = [0] * (len(view.sizes) - 1) + [1], [1] * len(view.sizes)
            text.line(
                f"{name} = memref.subview {source}{starts} {[*view.sizes]} {steps} : {type_} to {view.type}"
            )
        elif self.how == "loop":
            bounds = f"{text.constant(0)} to {text.argument('%swaps', 'index', 2)} step {text.constant(1)}"
            turn, first, second = text.fresh(), text.fresh(), text.fresh()
            pair = f"({first} = {source}, {second} = {scope.memref('c', text)}) -> ({type_}, {type_})"
            with text.region(f"{name}, {text.fresh()} = scf.for {turn} = {bounds} iter_args{pair}"):
                text.line(f"scf.yield {second}, {first} : {type_}, {type_}")
        else:
            flag, other = text.argument("%flag", "i1", 1), scope.memref("c", text)
            arms = f"{{ scf.yield {source} : {type_} }} else {{ scf.yield {other} : {type_} }}"
            select = f"arith.select {flag}, {source}, {other} : {type_}"
            text.line(f"{name} = {select if self.how == 'select' else f'scf.if {flag} -> ({type_}) {arms}'}")
        write_all(self.body, inside, text)

    def simpler(self) -> Iterator[Statement]:
        return plainer(self, how=ALIASES)

    @property
    def traits(self) -> list[str]:
        return ["a second name for a memref", *["a choice between memrefs"] * (self.how != "subview")]
