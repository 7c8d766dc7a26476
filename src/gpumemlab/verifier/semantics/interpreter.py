"""The executor: it walks blocks under a path condition, and leaves each op's meaning to `dialects`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar

from gpumemlab.ir import Block, Op, Region
from gpumemlab.ir.types import read_type
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.flow import Flow, flow_of, join, unroll, ways_out
from gpumemlab.verifier.semantics.values import Value, build_all, choose, leaves, pointers, scalar
from gpumemlab.verifier.semantics.world import Cycle, Edge, Loop, Opaque, Steps, Thread, Turn
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, Term, const, less

Branches = Generator[None, None, list[Edge]]
Handler = TypeVar("Handler", bound=Callable[..., Any])

TERMINATORS = frozenset(
    """func.return llvm.return gpu.return gpu.terminator scf.yield affine.yield memref.atomic_yield
    memref.alloca_scope.return""".split()  # noqa: SIM905
)
HINTS = frozenset({"operandSegmentSizes", "nontemporal", "branch_weights"})
"""Attributes that never change what an op computes."""

MAX_TANGLED_TURNS = 4096
"""Of a cycle with two ways in, which only a run on constants can follow."""

_OUT = ""
"""The label of an edge that leaves its region."""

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
    entry = thread.path
    if len(region) == 1:
        edges = yield from _run_block(thread, region[0], arguments)
    else:
        edges = yield from _walk(thread, flow_of(region), region[0].label, arguments)
    thread.path = entry
    return edges[0][2] if len(edges) == 1 else join(edges)[2] if edges else []


def _walk(thread: Thread, flow: Flow, first: str, arguments: Sequence[Value]) -> Branches:
    """Run a region, or one turn of the loop that `first` heads. Gives the edges that leave or go back."""
    loop, entry, leaving = flow.loops.get(first), thread.path, []
    pending: dict[str, list[Edge]] = {first: [(entry, first, list(arguments))]}
    paths: dict[str | None, Term] = {}
    turns = count()
    while pending:
        thread.path, label, incoming = join(pending.pop(min(pending, key=flow.rank.__getitem__)))
        paths[label] = thread.path = paths.get(flow.forks.get(label), thread.path)
        if label in flow.loops and label != first:
            edges = yield from _run_loop(thread, flow, label, incoming)
        else:
            edges = yield from _run_block(thread, flow.blocks[label], incoming)
        for edge in edges:
            path, target, passed = edge
            if loop and target not in loop.labels:
                later = [thread.values[name] for name in loop.used_later]
                leaving.append((path, target, [*passed, *later]))
            elif path is FALSE:
                continue
            elif target in (_OUT, first):
                leaving.append(edge)
            elif flow.rank[target] > flow.rank[label] or (
                next(turns) < MAX_TANGLED_TURNS and thread.world.follows_cycle(certain=path is entry)
            ):
                pending.setdefault(target, []).append(edge)
            else:
                raise Unsupported(f"a loop with two ways in ({thread.op.name}{at_line(thread.op)})")
    return leaving


def _run_loop(thread: Thread, flow: Flow, label: str, carried: Sequence[Value]) -> Branches:
    header, loop = flow.blocks[label], flow.loops[label]

    def turn(inner: Thread, values: list[Value]) -> Generator[None, None, Turn]:
        edges = yield from _walk(inner, flow, label, values)
        back = [edge for edge in edges if edge[1] == label]
        again, _, following = join(back) if back else (FALSE, label, values)
        return Turn(again, following, [edge for edge in edges if edge[1] != label])

    # A value that is used after the loop leaves it along each edge, as the arguments of a block do.
    for name, type_ in loop.used_later.items():
        thread.values[name] = build_all([type_], thread.target, lambda _, width: scalar(const(0, width)), "")[
            0
        ]
    edges = yield from run_cycle(
        thread, Cycle(header.ops[-1], loop.ops, header.argument_types, turn), carried
    )
    if edges and (extra := len(loop.used_later)):
        later = join([(path, label, values[-extra:]) for path, _, values in edges])[2]
        thread.values.update(zip(loop.used_later, later, strict=True))
        edges = [(path, target, values[:-extra]) for path, target, values in edges]
    return edges


def run_cycle(thread: Thread, cycle: Cycle, carried: Sequence[Value]) -> Branches:
    def goes_on(again: Term, certain: bool, number: int) -> bool:
        if not thread.world.follows_cycle(certain=certain):
            raise Unsupported(f"the condition of the loop at {cycle.op.name}{at_line(cycle.op)}")
        return True

    try:
        steps = thread.world.cycle(thread, cycle, carried)
    except Opaque:
        steps = unroll(thread, cycle, carried, goes_on)
    return ways_out(thread.path, (yield from steps))


def run_until_terminator(thread: Thread, block: Block, arguments: Sequence[Value]) -> Steps:
    """For an op that gives its own meaning to the last op of its block. Returns that op's operands."""
    thread.values.update(zip(block.arguments, arguments, strict=True))
    yield from _run_ops(thread, block.ops[:-1])
    thread.op = block.ops[-1]
    thread.world.tick()
    return operands_of(thread, thread.op)


def _run_block(thread: Thread, block: Block, arguments: Sequence[Value]) -> Branches:
    """Each edge has its whole path."""
    if not block.ops:
        return [(thread.path, _OUT, [])]
    operands, last = (yield from run_until_terminator(thread, block, arguments)), block.ops[-1]
    if (last.name in TERMINATORS or last.successors) and last.attributes:
        promises = last.attributes.keys() & {"loop_annotation"}
        _honour(thread, last, last.attributes.keys() - last.properties - promises, operands)
        if promises:  # such as that the loop ends, or that its turns are independent
            what = last.attributes["loop_annotation"], _loop_number(thread)
            thread.require_as_before(what, [], "has the attribute loop_annotation, which is not modelled")
    if last.name in TERMINATORS:
        return [(thread.path, _OUT, operands)]
    if last.name == "llvm.unreachable":
        thread.require(FALSE, "reaches llvm.unreachable")
        return []
    if not last.successors:
        yield from run_op(thread, last)
        return [(thread.path, _OUT, [])]
    if last.name not in MEANINGS:
        raise Unsupported(f"the branch {last.name}{at_line(last)}")
    edges = MEANINGS[last.name].run(thread, last, *operands)
    return [(thread.path & condition, label, passed) for condition, label, passed in edges]


def _loop_number(thread: Thread) -> int | None:
    """Which loop of the trace the thread is in, where a world makes events of loops."""
    entries = (at for at, event in enumerate(thread.world.events) if event.op in thread.scopes[-1:])
    return max(entries, default=None)


def operands_of(thread: Thread, op: Op) -> list[Any]:
    try:
        return list(map(thread.values.__getitem__, op.operands))
    except KeyError:
        raise Unsupported(f"a use before its definition ({op.name}{at_line(op)})") from None


@lru_cache(maxsize=2**14)
def _prepare(op: Op) -> tuple[Meaning | None, set[str]]:
    """The meaning that covers the op's types, and the attributes that it does not account for."""
    known = MEANINGS.get(op.name)
    if known is None or not (known.any_type or all(map(read_type, op.operand_types + op.result_types))):
        return None, set()
    return known, set() if known.attributes is None else op.attributes.keys() - known.attributes


def run_op(thread: Thread, op: Op) -> Generator[None, None, None]:
    return _run_ops(thread, [op])


def _run_ops(thread: Thread, ops: Sequence[Op]) -> Generator[None, None, None]:
    skipped, tick = thread.program.skipped, thread.world.tick
    for op in ops:
        if op in skipped:
            continue
        tick()
        thread.op, operands = op, operands_of(thread, op)
        known, others = _prepare(op)
        try:
            if known is None:
                raise Opaque
            if others:
                _honour(thread, op, others, operands)
            results = known.run(thread, op, *operands)
        except Opaque:
            thread.op = op
            results = MEANINGS[""].run(thread, op, *operands)
        if not isinstance(results, list):
            results = yield from results
        if len(results) != len(op.results):
            raise Unsupported(f"the way that {op.name}{at_line(op)} ends")
        if results:
            bind(thread, op.results, op.result_types, results)


def bind(thread: Thread, names: Sequence[str], types: Sequence[str], values: Sequence[Value]) -> None:
    """Give values their names. Two kinds of type bring an assumption with them."""
    for name, type_, value in zip(names, types, values, strict=True):
        thread.values[name] = value
        if type_ == "index":
            thread.world.assume(Assumption.INDEX)
        elif type_.startswith("memref"):
            thread.world.assume(Assumption.MEMREFS)
        elif "ptr" in type_ and name not in thread.program.from_null:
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
    # What a store promises is about its address.
    subjects = operands[1:] if op.name == "llvm.store" else operands
    terms = [leaf.bits for value in subjects for leaf in leaves(value) if not leaf.bits.locals]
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
