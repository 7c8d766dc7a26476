"""Programs that are trees of statements, and the statements that hold no others.

Control flow never depends on data. So listing the elements that a program touches on its sample input
shows whether it stays in bounds, reads only what was written, and is free of races.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from gpumemlab.verifier.hunt.grammars.places import ARGUMENTS, Buffer, Place, Scope, Touch, Undefined
from gpumemlab.verifier.hunt.grammars.text import Sampled, Text
from gpumemlab.verifier.hunt.specimen import one_changed, one_dropped, plainer

OPERATORS = ("addi", "subi", "xori", "maxsi", "minui")
LANES = (1, 2, 4)
SIZES = ((16,), (8, 8))
MOST_TOUCHES = 600  # so that running every iteration on symbolic data stays quick


class Statement(ABC):
    body: tuple[Statement, ...]

    @abstractmethod
    def run(self, scope: Scope) -> Iterator[Touch]:
        """What it touches, in order. May raise `Undefined`."""

    @abstractmethod
    def write(self, scope: Scope, text: Text) -> None:
        """Raises `Undefined` if it would be invalid."""

    @abstractmethod
    def simpler(self) -> Iterator[Statement]:
        """Its body is left as it is."""

    @property
    @abstractmethod
    def traits(self) -> Iterable[str]: ...


class Leaf(Statement):
    body = ()


Body = tuple[Statement, ...]


def run_all(body: Body, scope: Scope) -> Iterator[Touch]:
    for statement in body:
        yield from statement.run(scope)


def write_all(body: Body, scope: Scope, text: Text) -> None:
    for statement in body:
        statement.write(scope, text)


def walk(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield statement
        yield from walk(statement.body)


def side_by_side(threads: Iterable[Iterable[Touch]]) -> Iterator[Touch]:
    """The touches of threads that nothing orders."""
    visitors: dict[object, set[tuple[int, str]]] = defaultdict(set)
    for thread, touches in enumerate(threads):
        for touch in touches:
            visits = visitors[touch.block, touch.element]
            if any(other != thread and (kind != touch.kind or kind == "store") for other, kind in visits):
                raise Undefined
            visits.add((thread, touch.kind))
            yield touch


@dataclass(frozen=True)
class Assign(Leaf):
    """Stores a mix of its sources. With fewer than two, a value that differs in each iteration joins in."""

    target: Place
    sources: tuple[Place, ...] = ()
    operator: str = "addi"
    lanes: int = 1

    def run(self, scope: Scope) -> Iterator[Touch]:
        for source in self.sources:
            yield from source.touches(scope, "load", self.lanes)
        yield from self.target.touches(scope, "store", self.lanes)

    def write(self, scope: Scope, text: Text) -> None:
        type_ = f"vector<{self.lanes}xi32>" if self.lanes > 1 else "i32"
        values = [source.load(scope, text, self.lanes) for source in self.sources]
        if len(values) < 2:
            value = scope.carried or text.scalar()
            if not values and scope.counters:
                counter = text.value(f"arith.index_cast %{[*scope.counters][-1]} : index to i32")
                value = text.value(f"arith.addi {value}, {counter} : i32")
            values.append(
                text.value(f"vector.broadcast {value} : i32 to {type_}") if self.lanes > 1 else value
            )
        mixed = (
            text.value(f"arith.{self.operator} {', '.join(values)} : {type_}") if values[1:] else values[0]
        )
        self.target.store(mixed, scope, text, self.lanes)

    def simpler(self) -> Iterator[Statement]:
        yield from (replace(self, sources=sources) for sources in one_dropped(self.sources))
        yield from plainer(self, lanes=LANES, operator=OPERATORS)
        yield from (replace(self, target=target) for target in self.target.simpler())
        yield from (replace(self, sources=sources) for sources in one_changed(self.sources, Place.simpler))

    @property
    def traits(self) -> Iterator[str]:
        yield from ["a vector access"] * (self.lanes > 1)
        yield from (trait for place in (self.target, *self.sources) for trait in place.traits)


@dataclass(frozen=True)
class Atomic(Leaf):
    target: Place
    traits = ("an atomic",)

    def run(self, scope: Scope) -> Iterator[Touch]:
        return self.target.touches(scope, "atomic")

    def write(self, scope: Scope, text: Text) -> None:
        place = replace(self.target, form="arith").spelled(scope, text)
        types = f"(i32, {scope.buffer(self.target.buffer).type}) -> i32"
        text.value(f"memref.atomic_rmw addi {text.scalar()}, {place} : {types}")

    def simpler(self) -> Iterator[Statement]:
        yield Assign(self.target)
        yield from map(Atomic, self.target.simpler())


@dataclass(frozen=True)
class Copy(Leaf):
    source: str
    target: str
    traits = ("a copy",)

    def run(self, scope: Scope) -> Iterator[Touch]:
        source, target = scope.buffer(self.source), scope.buffer(self.target)
        if source.block == target.block:
            raise Undefined
        for element in product(*map(range, source.sizes)):
            yield Touch(source.block, element, "load")
            yield Touch(target.block, element, "store")

    def write(self, scope: Scope, text: Text) -> None:
        if not scope.buffer(self.source).sizes == scope.buffer(self.target).sizes == scope.sizes:
            raise Undefined
        memrefs = ", ".join(scope.memref(name, text) for name in (self.source, self.target))
        text.line(
            f"memref.copy {memrefs} : {scope.buffer(self.source).type} to {scope.buffer(self.target).type}"
        )

    def simpler(self) -> Iterator[Statement]:
        return iter(())


@dataclass(frozen=True)
class Call(Leaf):
    """Calls a function that doubles one element."""

    target: Place
    traits = ("a call",)

    def run(self, scope: Scope) -> Iterator[Touch]:
        return Assign(self.target, (self.target,)).run(scope)

    def write(self, scope: Scope, text: Text) -> None:
        rank, type_ = len(scope.sizes), scope.buffer("a").type
        if scope.buffer(self.target.buffer).type != type_:
            raise Undefined
        names = ["%i", "%j"][:rank]
        text.callees[
            f"func.func @bump(%m: {type_}, {', '.join(f'{name}: index' for name in names)}) {{\n"
            f"  %old = memref.load %m[{', '.join(names)}] : {type_}\n"
            "  %new = arith.addi %old, %old : i32\n"
            f"  memref.store %new, %m[{', '.join(names)}] : {type_}\n"
            "  return\n}"
        ] = None
        indices = [index.value(scope, text) for index in self.target.indices[-rank:]]
        operands = ", ".join([scope.memref(self.target.buffer, text), *indices])
        text.line(f"func.call @bump({operands}) : ({type_}{', index' * rank}) -> ()")

    def simpler(self) -> Iterator[Statement]:
        yield Assign(self.target, (self.target,))
        yield from map(Call, self.target.simpler())


@dataclass(frozen=True)
class TreeProgram(Sampled):
    body: Body
    sizes: tuple[int, ...] = SIZES[0]
    dynamic: bool = False

    @property
    def scope(self) -> Scope:
        bare = Scope(self.sizes, self.dynamic)
        type_ = bare.shape.type("i32", 0)
        return replace(bare, buffers={name: Buffer(name, self.sizes, type_) for name in ARGUMENTS})

    def write(self, text: Text) -> None:
        write_all(self.body, self.scope, text)

    @cached_property
    def is_defined(self) -> bool:
        written = set()
        try:
            for count, (block, element, kind) in enumerate(run_all(self.body, self.scope)):
                if kind == "store":
                    written.add((block, element))
                if count > MOST_TOUCHES or not (block in ARGUMENTS or (block, element) in written):
                    return False
            return bool(self.body and self.text)
        except Undefined:
            return False

    @cached_property
    def traits(self) -> frozenset[str]:
        traits = [trait for statement in walk(self.body) for trait in statement.traits]
        return frozenset(traits + ["dynamic sizes"] * self.dynamic)

    def simpler(self) -> Iterator[TreeProgram]:
        """None gains a trait, since the failure might then slip to another cause."""
        return (each for each in self._edits() if each.traits <= self.traits)

    def _edits(self) -> Iterator[TreeProgram]:
        for edit in (_dropped, _unwrapped):
            yield from (replace(self, body=body) for body in _edited(self.body, edit))
        yield from plainer(self, dynamic=(False, True), sizes=SIZES)
        yield from (replace(self, body=body) for body in _edited(self.body, _changed))


def _edited(body: Body, edit: Callable[[Statement], Iterable[Body]]) -> Iterator[Body]:
    """Each body in which one statement, at any depth, has given way to one of its edits."""
    for position, statement in enumerate(body):
        before, after = body[:position], body[position + 1 :]
        yield from (before + edited + after for edited in edit(statement))
        for inner in _edited(statement.body, edit):
            yield (*before, replace(statement, body=inner), *after)  # type: ignore[type-var]


def _dropped(_: Statement) -> list[Body]:
    return [()]


def _unwrapped(statement: Statement) -> list[Body]:
    return [statement.body] if statement.body else []


def _changed(statement: Statement) -> Iterator[Body]:
    return ((each,) for each in statement.simpler())
