"""Decodes a kernel and the functions that it calls into basic blocks.

The scheduler always runs the lowest-numbered block that has threads. So blocks are numbered such that each
comes after those that lead to it, and a loop ends in one latch that comes before all that follows the loop.
Threads that part at a branch then join again as early as they can, as a warp's threads do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

from gpumemlab.ir.ptx_module import Function, Line, Module
from gpumemlab.tracer.instructions import decode
from gpumemlab.tracer.instructions.control import Call, Ending, Jump, Leave, Meeting, Trap
from gpumemlab.tracer.numbers import PRED
from gpumemlab.tracer.operands import Action, Operands, Reader
from gpumemlab.tracer.source import Source
from gpumemlab.tracer.threads import Threads
from gpumemlab.tracer.usage import Usage

Node = TypeVar("Node")
ACCESS_COST = 40  # a memory access, barrier or call takes about as long to trace as this many additions


@dataclass(eq=False)
class Block:
    line: Line  # of its last instruction
    actions: list[Action] = field(default_factory=list)
    ending: Ending | None = None
    guard: Reader | None = None  # of the ending
    next: int | None = None
    cost: int = 1
    writes_memory: bool = False
    is_latch: bool = False

    @property
    def successors(self) -> list[int]:
        jumps = self.ending.targets if isinstance(self.ending, Jump) else []
        return [*jumps, *([] if self.next is None else [self.next])]

    def redirect(self, moves: dict[int, int]) -> None:
        self.next = None if self.next is None else moves.get(self.next, self.next)
        if isinstance(self.ending, Jump):
            self.ending.targets = [moves.get(target, target) for target in self.ending.targets]


class Code:
    def __init__(self, module: Module, kernel: Function, source: Source) -> None:
        self.module, self.returns = module, source.returns
        self.blocks: list[Block] = []
        self.entries: dict[Function, int] = {}
        self._reachable: dict[int, set[int]] = {}
        wanted, calls = [kernel], dict[Function, list[Function]]()
        while wanted:
            if (function := wanted.pop()) not in self.entries:
                self.entries[function], calls[function] = len(self.blocks), []
                decoded = _decode(module, function, Usage(function, source.has_structs), calls[function])
                self.blocks += _in_order(decoded, len(self.blocks))
                wanted += calls[function]
        self.is_recursive = any(each in _closure(calls[each], calls.__getitem__) for each in calls)

    def reachable(self, start: int) -> set[int]:
        if start not in self._reachable:
            self._reachable[start] = _closure([start], lambda number: self.blocks[number].successors)
        return self._reachable[start]


def _decode(module: Module, function: Function, usage: Usage, called: list[Function]) -> dict[int, Block]:
    """By the number of each block's first instruction."""
    blocks = {}
    labelled = {target for targets in function.labels.values() for target in targets}
    block, line = None, Line(1, None)
    for number, (instruction, line) in enumerate(zip(function.instructions, function.lines, strict=True)):
        if block is None or block.ending or number in labelled:
            block = blocks[number] = Block(line)
        operands = Operands(module, function, usage, instruction, line)
        guard = instruction.guard and operands.reader("".join(instruction.guard.text.split()), PRED)
        decoded = decode(operands)
        called += operands.functions
        actions = [_complaint(line, name) for name in operands.undefined]
        block.line, block.next = line, number + 1
        if isinstance(decoded, Ending):
            block.ending, block.guard = decoded, guard
            if isinstance(decoded, Jump | Leave | Trap) and not guard:
                block.next = None
        else:
            actions.append(decoded)
        block.actions += [_guarded(action, guard) if guard else action for action in actions]
        is_access = operands.name in ("ld", "ldu", "st", "atom", "red", "fence", "membar")
        block.cost += ACCESS_COST if is_access or isinstance(decoded, Call | Meeting) else 1
        block.writes_memory |= operands.name in ("st", "atom", "red") and ".param" not in instruction.opcode
    blocks[len(function.instructions)] = Block(line, ending=Leave(function.is_kernel, function.results))
    return blocks


def _guarded(action: Action, guard: Reader) -> Action:
    def run(threads: Threads) -> None:
        if chosen := threads.where(guard(threads)):
            action(chosen)

    return run


def _complaint(line: Line, register: str) -> Action:
    def run(threads: Threads) -> None:
        thread, deed = (
            threads.ids[0] + threads.machine.wave.first_thread,
            f"computes with the register {register}",
        )
        threads.machine.memory.faults.add("uninitialised", line, thread, deed, ", which nothing has written")

    return run


def _in_order(blocks: dict[int, Block], first_number: int) -> list[Block]:
    rank = {number: place for place, number in enumerate(_reverse_postorder(blocks))}
    sources: dict[int, list[int]] = {number: [] for number in rank}
    for number in rank:
        for successor in blocks[number].successors:
            sources[successor].append(number)
    # A block sorts by the heads of the loops around it, outermost first, and then by its own rank.
    loops: dict[int, list[float]] = {number: [] for number in rank}
    latches: dict[int, list[float]] = {}
    for head in rank:
        if ends := [source for source in sources[head] if rank[source] >= rank[head]]:

            def within(number: int, head: int = head) -> list[int]:
                return (
                    [] if number == head else [each for each in sources[number] if rank[each] >= rank[head]]
                )

            for number in _closure([head, *ends], within):
                loops[number].append(rank[head])
            latch = -1 - head
            blocks[latch], latches[latch] = (
                Block(blocks[head].line, next=head, is_latch=True),
                [*loops[head], inf],
            )
            for end in ends:
                blocks[end].redirect({head: latch})
    keys = {number: [*loops[number], rank[number]] for number in rank} | latches
    numbers = {old: new for new, old in enumerate(sorted(keys, key=keys.__getitem__), first_number)}
    for old in numbers:
        blocks[old].redirect(numbers)
    return [blocks[old] for old in numbers]


def _reverse_postorder(blocks: dict[int, Block]) -> list[int]:
    finished, seen, path = [], {0}, [(0, iter(blocks[0].successors))]
    while path:
        successor = next((each for each in path[-1][1] if each not in seen), None)
        if successor is None:
            finished.append(path.pop()[0])
        else:
            seen.add(successor)
            path.append((successor, iter(blocks[successor].successors)))
    return finished[::-1]


def _closure(start: list[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found, queue = set(start), list(start)
    while queue:
        fresh = set(neighbours(queue.pop())) - found
        found |= fresh
        queue += fresh
    return found
