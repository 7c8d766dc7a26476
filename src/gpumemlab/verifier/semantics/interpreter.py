"""The executor: it walks blocks under a path condition, and leaves each op's meaning to `dialects`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from gpumemlab.ir import Block, Op, Region
from gpumemlab.ir.types import read_type
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.values import Value, choose, leaves, pointers, scalar
from gpumemlab.verifier.semantics.world import Loop, Opaque, Steps, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, Term, less

Edge = tuple[Term, str, list[Value]]
Handler = TypeVar("Handler", bound=Callable[..., Any])

TERMINATORS = frozenset(
    """func.return llvm.return gpu.return gpu.terminator scf.yield affine.yield memref.atomic_yield
    memref.alloca_scope.return""".split()  # noqa: SIM905
)
HINTS = frozenset({"operandSegmentSizes", "nontemporal", "branch_weights"})
"""Attributes that never change what an op computes."""

_ONLY_PROMISES = frozenset(
    "tbaa alias_scopes noalias_scopes access_groups invariant invariantGroup arg_attrs".split()  # noqa: SIM905
)
"""These have no model, but a counterexample keeps them: its pointers are aligned, and do not alias."""


@dataclass(frozen=True)
class Meaning:
    run: Callable[..., Any]
    attributes: frozenset[str] | None  # None for all
    any_type: bool


MEANINGS: dict[str, Meaning] = {}
"""By op name. The entry "" takes every other op."""


def meaning(
    names: str, reads: str = "", *, any_type: bool = False, any_attribute: bool = False
) -> Callable[[Handler], Handler]:
    """Register a handler for these ops. `reads` lists the attributes that it accounts for."""

    def register(handler: Handler) -> Handler:
        for name in names.split(" "):
            MEANINGS[name] = Meaning(handler, None if any_attribute else HINTS | set(reads.split()), any_type)
        return handler

    return register


def run_region(thread: Thread, region: Region, arguments: Sequence[Value]) -> Steps:
    """Run every block that can be reached, each under its own condition, and merge what they yield."""
    if not region:
        return []
    blocks = {block.label: block for block in region}
    rank = _reverse_postorder(blocks)
    entry = thread.path
    pending = {region[0].label: (entry, list(arguments))}
    result: list[Value] | None = None
    while pending:
        block = blocks[min(pending, key=rank.__getitem__)]
        thread.path, incoming = pending.pop(block.label)
        thread.values.update(zip(block.arguments, incoming, strict=True))
        for op in block.ops[:-1]:
            yield from run_op(thread, op)
        edges, outgoing = yield from _leave(thread, block)
        if outgoing is not None:
            result = outgoing if result is None else _merge(thread.path, outgoing, result)
        for condition, label, passed in edges:
            if (path := thread.path & condition) is FALSE:
                continue
            if rank[label] <= rank[block.label] and not thread.world.follows_cycle(certain=path is entry):
                raise Unsupported(f"a loop made of branches ({thread.op.name}{at_line(thread.op)})")
            if label in pending:
                path, passed = pending[label][0] | path, _merge(path, passed, pending[label][1])
            pending[label] = path, passed
    thread.path = entry
    return result or []


def run_until_terminator(thread: Thread, block: Block, arguments: Sequence[Value]) -> Steps:
    """For an op that gives its own meaning to the last op of its block. Returns that op's operands."""
    thread.values.update(zip(block.arguments, arguments, strict=True))
    for op in block.ops[:-1]:
        yield from run_op(thread, op)
    thread.op = block.ops[-1]
    thread.world.tick()
    return operands_of(thread, thread.op)


def _leave(thread: Thread, block: Block) -> Generator[None, None, tuple[list[Edge], list[Value] | None]]:
    if not block.ops:
        return [], []
    thread.op = last = block.ops[-1]
    thread.world.tick()
    if (last.name in TERMINATORS or last.successors) and (keys := last.attributes.keys() - last.properties):
        _honour(thread, last, keys, operands_of(thread, last))
    if last.name in TERMINATORS:
        return [], operands_of(thread, last)
    if last.name == "llvm.unreachable":
        thread.require(FALSE, "reaches llvm.unreachable")
        return [], None
    if not last.successors:
        yield from run_op(thread, last)
        return [], []
    if last.name not in MEANINGS:
        raise Unsupported(f"the branch {last.name}{at_line(last)}")
    return MEANINGS[last.name].run(thread, last, *operands_of(thread, last)), None


def operands_of(thread: Thread, op: Op) -> list[Any]:
    try:
        return [thread.values[name] for name in op.operands]
    except KeyError:
        raise Unsupported(f"a use before its definition ({op.name}{at_line(op)})") from None


def run_op(thread: Thread, op: Op) -> Generator[None, None, None]:
    if op in thread.program.skipped:
        return
    thread.world.tick()
    thread.op, operands = op, operands_of(thread, op)
    known = MEANINGS.get(op.name)
    try:
        if known is None or not (known.any_type or _modelled(op)):
            raise Opaque
        if known.attributes is not None and not op.attributes.keys() <= known.attributes:
            _honour(thread, op, op.attributes.keys() - known.attributes, operands)
        results = known.run(thread, op, *operands)
    except Opaque:
        results = MEANINGS[""].run(thread, op, *operands)
    if not isinstance(results, list):
        results = yield from results
    if len(results) != len(op.results):
        raise Unsupported(f"the way that {op.name}{at_line(op)} ends")
    bind(thread, op.results, op.result_types, results)


def bind(thread: Thread, names: Sequence[str], types: Sequence[str], values: Sequence[Value]) -> None:
    """Give values their names. Two kinds of type bring an assumption with them."""
    for name, type_, value in zip(names, types, values, strict=True):
        thread.values[name] = value
        if type_ == "index":
            thread.world.assume(Assumption.INDEX)
        elif type_.startswith("memref"):
            thread.world.assume(Assumption.MEMREFS)
        elif "ptr" in type_:
            for pointer in pointers(value, read_type(type_)):
                thread.world.note_pointer(pointer.bits)


def added_attributes(op: Op) -> set[str]:
    """Those that are neither the op's own nor known to its meaning. They may mean anything."""
    known = MEANINGS.get(op.name)
    return op.attributes.keys() - op.properties - ((known and known.attributes) or HINTS)


def _honour(thread: Thread, op: Op, keys: set[str], operands: Sequence[Value]) -> None:
    """An attribute with no model may change the op's meaning. A mere promise may be kept or dropped."""
    stated = sorted(key for key in keys if not op.attributes[key].endswith("<none>"))
    added = tuple((key, op.attributes[key]) for key in stated if key not in op.properties)
    if any(key in op.properties and key not in _ONLY_PROMISES for key in stated):
        raise Opaque
    if added and not (op.regions or op.successors or op.name in TERMINATORS):
        raise Opaque
    if added:  # control still flows as the op says
        thread.world.mark(thread, Signature(EventKind.UNMODELLED, f"{op.name} with {added[0][0]}", added))
    terms = [leaf.bits for value in operands for leaf in leaves(value) if not leaf.bits.locals]
    for key in stated:
        why = f"has the attribute {key}, which is not modelled"
        thread.require_as_before((op.name, key, op.attributes[key]), terms, why)
        # The sides name their private blocks differently. What matters there is which tags meet on one block.
        for base in (base for leaf in leaves(tuple(operands)) for base in leaf.bits.locals):
            for other in thread.world.tag(base, f"{key} = {op.attributes[key]}"):
                thread.require_as_before(other, [], why)


def iterate(
    thread: Thread, loop: Loop, carried: Sequence[Value], goes_on: Callable[[Term, int], bool]
) -> Steps:
    """Run a loop turn by turn. `goes_on` gets the condition for each further turn, and its number."""
    returns_memref = any(type_.startswith("memref") for type_ in loop.op.result_types)
    if returns_memref and any(loop.op.walk("memref.alloca")):
        raise Unsupported(f"an alloca that may outlive its turn of {loop.op.name}{at_line(loop.op)}")
    index, running, values = loop.lower, less(loop.lower, loop.upper, loop.signed), list(carried)
    for turn in count():
        if running is FALSE or not goes_on(running, turn):
            break
        with thread.branch(running):
            yielded = yield from run_region(thread, loop.op.regions[0], [scalar(index), *values])
        values = [choose(running, *pair) for pair in zip(yielded, values, strict=True)]
        running &= less(loop.step, loop.upper - index, signed=False)
        index += loop.step
    return values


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
