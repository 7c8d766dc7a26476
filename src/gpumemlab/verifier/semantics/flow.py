"""The order of a region's blocks, its loops, and how paths through it meet again."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from gpumemlab.ir import Block, Op, Region
from gpumemlab.verifier.semantics.values import Value, choose
from gpumemlab.verifier.semantics.world import Cycle, Edge, Thread
from gpumemlab.verifier.smt.limits import Unsupported
from gpumemlab.verifier.smt.terms import FALSE, TRUE, Term


@dataclass(frozen=True)
class NaturalLoop:
    """Blocks that are entered only through the first."""

    labels: frozenset[str]
    ops: Sequence[Op]
    used_later: Mapping[str, str]  # the types of the values that it defines and other blocks use


@dataclass(frozen=True)
class Flow:
    blocks: Mapping[str, Block]
    rank: Mapping[str, int]
    loops: Mapping[str, NaturalLoop]  # by their first blocks; none if any cycle has two ways in
    forks: Mapping[str, str]  # for a block where all paths from an earlier one meet, that one


@lru_cache(maxsize=1024)
def flow_of(region: Region) -> Flow:
    blocks = {block.label: block for block in region}
    rank = _reverse_postorder(blocks)
    sources: dict[str, list[str]] = {label: [] for label in rank}
    for label in rank:
        for target in _successors(blocks[label]):
            sources[target].append(label)
    loops = {}
    for header in rank:
        if pending := [source for source in sources[header] if rank[source] >= rank[header]]:
            labels = {header}
            while pending:
                if (label := pending.pop()) not in labels:
                    labels.add(label)
                    pending += sources[label]
            if region[0].label in labels:
                return Flow(blocks, rank, {}, {})
            loops[header] = _natural_loop(region, frozenset(labels))
    return Flow(blocks, rank, loops, _forks(blocks, rank, sources))


def _forks(
    blocks: Mapping[str, Block], rank: Mapping[str, int], sources: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    dominators: dict[str, str] = {}
    forks = {}
    for label in sorted(rank, key=rank.__getitem__)[1:]:
        above = {source for source in sources[label] if rank[source] < rank[label]}
        between = set(above)
        while len(above) > 1:
            above.remove(latest := max(above, key=rank.__getitem__))
            above.add(dominators[latest])
        fork = dominators[label] = above.pop()
        pending = list(between) if len(between) > 1 else []
        while pending:
            if (inner := pending.pop()) != fork:
                pending += (source for source in sources[inner] if source not in between)
                between.update(sources[inner])
        inside = {label} | between - {fork}
        if len(between) > 1 and all(inside.issuperset(_successors(blocks[each])) for each in between):
            forks[label] = fork
    return forks


def _natural_loop(region: Region, labels: frozenset[str]) -> NaturalLoop:
    inside = [block for block in region if block.label in labels]
    others = (op for block in region if block.label not in labels for op in block.ops)
    used = {name for op in others for inner in op.walk() for name in inner.operands}
    ops = [op for block in inside for op in block.ops]
    defined = [(block.arguments, block.argument_types) for block in inside]
    defined += [(op.results, op.result_types) for op in ops]
    typed = (pair for names, types in defined for pair in zip(names, types, strict=True))
    return NaturalLoop(labels, ops, {name: type_ for name, type_ in typed if name in used})


def _successors(block: Block) -> list[str]:
    return list(block.ops[-1].successors) if block.ops else []


def _reverse_postorder(blocks: Mapping[str, Block]) -> dict[str, int]:
    """Each block after all that branch to it, and a branch's first successor before its second."""
    first = next(iter(blocks))
    rank: dict[str, int] = {}
    seen, stack = {first}, [(first, _successors(blocks[first]))]
    while stack:
        label, rest = stack[-1]
        if not rest:
            rank[stack.pop()[0]] = -len(rank)
        elif (label := rest.pop()) not in seen:
            seen.add(label)
            stack.append((label, _successors(blocks[label])))
    return rank


def join(edges: Sequence[Edge]) -> Edge:
    """One edge for several, of which at most one is taken. The two arms of a branch meet first."""
    met: list[Edge] = []
    for edge in edges:
        while other := next((each for each in reversed(met[-8:]) if _fork(each[0], edge[0])), None):
            met = [each for each in met if each is not other]
            edge = _either(other, edge)
        met.append(edge)
    while len(met) > 1:
        met[-2:] = [_either(*met[-2:])]
    return met[0]


def _fork(first: Term, second: Term) -> Term | None:
    """The condition that tells two paths apart, if they differ only in their last branch."""
    if first is ~second:
        return first
    if first.op == second.op == "and":
        for shared in set(first.args) & set(second.args):
            if (own := first.args[first.args[0] is shared]) is ~second.args[second.args[0] is shared]:
                return own
    return None


def _either(first: Edge, second: Edge) -> Edge:
    if len(first[2]) != len(second[2]):
        raise Unsupported("a region that ends in different kinds of op")
    condition = _fork(first[0], second[0]) or first[0]
    values = [choose(condition, *pair) for pair in zip(first[2], second[2], strict=True)]
    return first[0] | second[0], first[1], values


def ways_out(path: Term, exits: Sequence[Edge]) -> list[Edge]:
    """One edge to each block after a loop. The loop has ended, so the last is taken unless another is."""
    exits = [edge for edge in exits if edge[0] is not FALSE]
    labels = dict.fromkeys(label for _, label, _ in exits)
    edges = []
    for number, label in enumerate(labels, 1):
        condition, _, values = join([edge for edge in exits if edge[1] == label])
        taken = TRUE if number == len(labels) else condition
        edges.append((path & taken, label, values))
        path &= ~taken
    return [edge for edge in edges if edge[0] is not FALSE]


def unroll(
    thread: Thread, cycle: Cycle, carried: Sequence[Value], goes_on: Callable[[Term, bool, int], bool]
) -> Generator[None, None, list[Edge]]:
    """Run a loop turn by turn. `goes_on` gets each further turn's path, whether constants bound the loop, and
    the turn's number."""
    entry, values, exits = thread.path, list(carried), list[Edge]()
    for number in count(1):
        path, turn = thread.path, (yield from cycle.turn(thread, values))
        exits += (edge for edge in turn.exits if edge[0] is not FALSE)
        certain = turn.again is path or any(edge[0] is FALSE for edge in turn.exits)
        thread.path, thread.op = entry, cycle.op
        if turn.again is FALSE or not goes_on(turn.again, certain, number):
            break
        thread.path, values = turn.again, turn.carried
    return exits
