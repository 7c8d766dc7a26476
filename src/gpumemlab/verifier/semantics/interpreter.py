"""The executor: it walks blocks under a path condition, and leaves each op's meaning to `dialects`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from gpumemlab.ir import Block, Op, Region
from gpumemlab.ir.types import read_type
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.values import (
    Scalar,
    Unsupported,
    Value,
    build_all,
    choose,
    leaves,
    map_scalars,
    scalar,
)
from gpumemlab.verifier.semantics.world import Breach, World
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term, apply, eq, symbol

Steps = Generator[None, None, list[Value]]
"""An op with regions runs as a generator, which pauses at each barrier."""

Edge = tuple[Term, str, list[Value]]
Handler = TypeVar("Handler", bound=Callable[..., Any])

TERMINATORS = frozenset(
    """func.return llvm.return gpu.return gpu.terminator scf.yield affine.yield memref.atomic_yield
    memref.alloca_scope.return""".split()  # noqa: SIM905
)
HINTS = frozenset({"operandSegmentSizes", "nontemporal", "branch_weights"})
"""Attributes that never change what an op computes."""


class Opaque(Exception):
    """This form of a known op has no model, so it is treated as an unknown op."""


@dataclass(frozen=True)
class Meaning:
    run: Callable[..., Any]
    attributes: frozenset[str]
    any_type: bool


MEANINGS: dict[str, Meaning] = {}
"""By op name. The entry "" takes every other op."""


def meaning(names: str, reads: str = "", *, any_type: bool = False) -> Callable[[Handler], Handler]:
    """Register a handler for these ops. `reads` lists the attributes that it accounts for."""

    def register(handler: Handler) -> Handler:
        for name in names.split(" "):
            MEANINGS[name] = Meaning(handler, HINTS | set(reads.split()), any_type)
        return handler

    return register


@dataclass
class Thread:
    world: World
    op: Op  # the one that is running
    values: dict[str, Any] = field(default_factory=dict)
    path: Term = TRUE  # the branches taken since the innermost lockstep region began
    context: Term = TRUE  # what it took to enter that region
    scope: Op | None = None  # the op that owns that region

    concurrent: bool = False
    ids: dict[str, Term] = field(default_factory=dict)  # in a launch: "thread_id x" and so on

    @property
    def target(self) -> LlvmTarget:
        return self.world.program.target

    @property
    def reached(self) -> Term:
        return self.world.returned & (self.context & self.path)

    def require(self, condition: Term, why: str, breach: Breach = Breach.UNDEFINED) -> None:
        if condition is not TRUE:
            self.world.require(self, condition, why, breach)

    def defined(self, value: Scalar, what: str) -> Term:
        """The bits of a value that decides an address or a branch."""
        if value.poison is not FALSE or value.undefined.value != 0:
            self.require(~value.poison & eq(value.undefined, 0), f"uses an undefined {what}")
        return value.bits

    def settle(self, value: Scalar) -> Scalar:
        """Read undefined bits as something, for an op that cannot carry them along."""
        if value.undefined.value == 0:
            return value
        return scalar(value.bits | value.undefined & self.world.anything(value.bits.width), value.poison)

    def settled(self, values: Sequence[Value]) -> list[Value]:
        return [map_scalars(value, self.settle) for value in values]

    def fresh(self, types: Sequence[str], name: str, *, poison: bool = True) -> list[Value]:
        """Arbitrary values. The other side of the comparison gets the same ones for the same name."""

        def leaf(label: str, width: int) -> Scalar:
            return scalar(symbol(label, width), symbol(f"{label}.poison", 1) if poison else FALSE)

        return build_all(types, self.target, leaf, name)

    @contextmanager
    def branch(self, condition: Term) -> Iterator[None]:
        outer = self.path
        self.path = outer & condition
        try:
            yield
        finally:
            self.path = outer

    def inside(self, op: Op, entered: Term) -> Thread:
        """This thread at an arbitrary visit to a region of `op`."""
        context = self.context & self.path & entered
        return replace(self, path=TRUE, context=context, scope=op)

    def run_region(self, region: Region, arguments: Sequence[Value]) -> Steps:
        """Run every block that can be reached, each under its own condition, and merge what they yield."""
        if not region:
            return []
        blocks = {block.label: block for block in region}
        rank = _reverse_postorder(blocks)
        entry = self.path
        pending = {region[0].label: (entry, list(arguments))}
        result: list[Value] | None = None
        while pending:
            block = blocks[min(pending, key=rank.__getitem__)]
            self.path, incoming = pending.pop(block.label)
            self.values.update(zip(block.arguments, incoming, strict=True))
            for op in block.ops[:-1]:
                yield from self.run_op(op)
            edges, outgoing = yield from self._leave(block)
            if outgoing is not None:
                result = outgoing if result is None else _merge(self.path, outgoing, result)
            for condition, label, passed in edges:
                if (path := self.path & condition) is FALSE:
                    continue
                if rank[label] <= rank[block.label] and (self.world.inductive or path is not entry):
                    raise Unsupported(f"a loop made of branches ({self.op.name}{at_line(self.op)})")
                if label in pending:
                    path, passed = pending[label][0] | path, _merge(path, passed, pending[label][1])
                pending[label] = path, passed
        self.path = entry
        return result or []

    def _leave(self, block: Block) -> Generator[None, None, tuple[list[Edge], list[Value] | None]]:
        if not block.ops:
            return [], []
        self.op = last = block.ops[-1]
        self.world.tick()
        if last.name in TERMINATORS:
            return [], self.operands(last)
        if last.name == "llvm.unreachable":
            self.require(FALSE, "reaches llvm.unreachable")
            return [], None
        if not last.successors:
            yield from self.run_op(last)
            return [], []
        if last.name not in MEANINGS:
            raise Unsupported(f"the branch {last.name}{at_line(last)}")
        return MEANINGS[last.name].run(self, last, *self.operands(last)), None

    def operands(self, op: Op) -> list[Any]:
        try:
            return [self.values[name] for name in op.operands]
        except KeyError:
            raise Unsupported(f"a use before its definition ({op.name}{at_line(op)})") from None

    def run_op(self, op: Op) -> Generator[None, None, None]:
        if op in self.world.program.skipped:
            return
        self.world.tick()
        self.op, operands = op, self.operands(op)
        known = MEANINGS.get(op.name)
        try:
            if known is None or not (known.any_type or _modelled(op)):
                raise Opaque
            if self.world.inductive and not op.attributes.keys() <= known.attributes:
                self._honour(op, op.attributes.keys() - known.attributes, operands)
            results = known.run(self, op, *operands)
        except Opaque:
            results = MEANINGS[""].run(self, op, *operands)
        if not isinstance(results, list):
            results = yield from results
        if len(results) != len(op.results):
            raise Unsupported(f"the way that {op.name}{at_line(op)} ends")
        self.values.update(zip(op.results, results, strict=True))

    def _honour(self, op: Op, keys: set[str], operands: Sequence[Value]) -> None:
        """An attribute with no model may promise something, so AFTER may keep it but not add or move it."""
        terms = [leaf.bits for value in operands for leaf in leaves(value) if not leaf.bits.locals]
        for key in sorted(keys):
            if not op.attributes[key].endswith("<none>"):
                promise = apply(f"ok {op.name} {key} {op.attributes[key]}", terms, 1)
                self.require(promise, f"has the attribute {key}, which is not modelled", Breach.UNMODELLED)


def finish(steps: Steps) -> list[Value]:
    """Run to the end, through any barriers."""
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]


def at_line(op: Op) -> str:
    return f" at line {op.line}" if op.line else ""


def _modelled(op: Op) -> bool:
    return all(map(read_type, op.operand_types + op.result_types))


def _merge(condition: Term, then: list[Value], otherwise: list[Value]) -> list[Value]:
    if len(then) != len(otherwise):
        raise Unsupported("a region that ends in different kinds of op")
    return [choose(condition, *pair) for pair in zip(then, otherwise, strict=True)]


def _reverse_postorder(blocks: dict[str, Block]) -> dict[str, int]:
    """Each block after all that branch to it, and a branch's first successor before its second."""

    def successors(label: str) -> list[str]:
        return list(blocks[label].ops[-1].successors) if blocks[label].ops else []

    first = next(iter(blocks))
    rank: dict[str, int] = {}
    seen, stack = {first}, [(first, successors(first))]
    while stack:
        label, rest = stack[-1]
        if not rest:
            rank[stack.pop()[0]] = -len(rank)
        elif (label := rest.pop()) not in seen:
            seen.add(label)
            stack.append((label, successors(label)))
    return rank
