"""Runs one wave: all the threads that stand at the earliest basic block go through it together."""

from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from gpumemlab.errors import InputError
from gpumemlab.ir.ptx_module import Function, Variable
from gpumemlab.tracer.blocks import Block, Code
from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.instructions.control import BlockBarrier, Call, Jump, Leave, Trap, WarpMeeting
from gpumemlab.tracer.meetings import Meetings, Position
from gpumemlab.tracer.operands import FUNCTIONS
from gpumemlab.tracer.printing import printf
from gpumemlab.tracer.threads import Machine, Threads

# An instruction costs one unit for each thread that runs it, and OVERHEAD more.
MOST_WORK, OVERHEAD = 5_000_000_000, 2_000
MOST_DEPTH = 100
MOST_PRINTED = 10_000


class Trapped(Exception):
    """A thread has ended the whole launch."""


class Scheduler:
    def __init__(self, code: Code, machine: Machine, alive: Array, printed: list[str]) -> None:
        self.code, self.machine, self.alive, self.printed = code, machine, alive, printed
        self.meetings = Meetings(code, machine, alive)
        self.ready: dict[Position, list[Array]] = {(0,): [np.flatnonzero(alive)]}
        self.spinning: list[tuple[Position, Array]] = []
        self.work = 0

    def run(self) -> None:
        while self.ready or self._wake():
            position = min(self.ready)
            groups = self.ready.pop(position)
            ids = groups[0] if len(groups) == 1 else np.sort(np.concatenate(groups), kind="stable")
            self._run_block(position, Threads(self.machine, ids, len(position) - 1))

    def _wake(self) -> bool:
        if self.meetings.waiting:
            self._resume(self.meetings.release_warps())
            self._resume(self.meetings.release_blocks())
        spinning, self.spinning = self.spinning, []
        self._resume(spinning)
        if self.meetings.waiting and not self.ready:
            self._resume(self.meetings.break_deadlock())
        return bool(self.ready)

    def _run_block(self, position: Position, threads: Threads) -> None:
        block = self.code.blocks[position[-1]]
        self.work += block.cost * (len(threads.ids) + OVERHEAD)
        if self.work > MOST_WORK:
            self._stop(
                block,
                threads,
                "is still running at the limit of work that trace() does: is this loop endless?",
            )
        for action in block.actions:
            action(threads)
        if block.writes_memory and self.meetings.waiting:
            self.meetings.note_writes(position, threads.ids)
        if block.is_latch and self.machine.polled:
            # It may be waiting for threads that stand further on, so they get a turn.
            self.machine.polled = False
            self.spinning.append((position, threads.ids))
        elif block.ending is None:
            self._resume([(position, threads.ids)])
        elif block.guard is None:
            self._end_block(position, block, threads)
        else:
            flags = threads.each(block.guard(threads))
            if (taken := threads.where(flags)) is not threads:
                self._resume([(position, threads.ids[~flags] if taken else threads.ids)])
            if taken:
                self._end_block(position, block, taken)

    def _end_block(self, position: Position, block: Block, threads: Threads) -> None:
        match ending := block.ending:
            case Jump([target], None):
                self._go((*position[:-1], target), threads.ids)
            case Jump(targets, choice) if choice:
                choices = threads.each(choice(threads))
                for number in np.unique(choices):
                    if number >= len(targets):
                        self._trap(
                            block, threads.ids[choices == number], "branches past the end of its table"
                        )
                    self._go((*position[:-1], targets[number]), threads.ids[choices == number])
            case Leave(ends_thread=True):
                self.alive[threads.pick] = False
            case Leave(results=results):
                self._return(position, results, threads)
            case Call():
                self._call(position, block, ending, threads)
            case Trap(deed):
                self._trap(block, threads.ids, deed)
            case BlockBarrier():
                self.meetings.arrive(position, ending, threads)
            case WarpMeeting():
                self.meetings.arrive(position, ending, threads)
                self._resume(self.meetings.release_warps())

    def _go(self, position: Position, ids: Array) -> None:
        self.ready.setdefault(position, []).append(ids)

    def _resume(self, groups: Iterable[tuple[Position, Array]]) -> None:
        """Each group has finished the block at its position."""
        for position, ids in groups:
            following = self.code.blocks[position[-1]].next
            assert following is not None
            self._go((*position[:-1], following), ids)

    def _call(self, position: Position, block: Block, call: Call, threads: Threads) -> None:
        depth, regions = threads.depth, self.machine.memory.regions
        if isinstance(call.callee, str):
            pointers = [
                self._rows(each, depth)[threads.ids, :8].view(np.uint64)[:, 0] for each in call.arguments
            ]
            for thread, *addresses in zip(
                threads.ids[: MOST_PRINTED - len(self.printed)], *pointers, strict=False
            ):
                self.printed.append(printf(self.machine.memory, thread, *map(int, addresses)))
            return self._resume([(position, threads.ids)])
        if depth >= MOST_DEPTH:
            self._stop(block, threads, f"is {MOST_DEPTH} calls deep, which is the most that trace() follows")
        for callee, ids in self._callees(block, call, threads):
            self._pass(call.arguments, depth, callee.parameters, depth + 1, ids)
            for variable in callee.variables.values():
                if (
                    variable.space == "local"
                    and (written := regions.of(variable, depth + 1).written) is not None
                ):
                    written.reshape(self.machine.wave.size, -1)[ids] = 0
            self._go((*position, self.code.entries[callee]), ids)

    def _callees(self, block: Block, call: Call, threads: Threads) -> Iterable[tuple[Function, Array]]:
        if not callable(call.callee):
            assert isinstance(call.callee, Function)
            yield call.callee, threads.ids
            return
        functions = dict(enumerate(self.code.module.functions.values(), FUNCTIONS))
        addresses = threads.each(call.callee(threads))
        for address in np.unique(addresses):
            callee, ids = functions.get(int(address)), threads.ids[addresses == address]
            if callee is None or callee.is_kernel:
                self._trap(block, ids, "calls through a pointer that leads to no function")
            yield callee, ids

    def _return(self, position: Position, results: list[Variable], threads: Threads) -> None:
        call = self.code.blocks[position[-2]].ending
        assert isinstance(call, Call)
        self._pass(results, threads.depth, call.results, threads.depth - 1, threads.ids)
        self._resume([(position[:-1], threads.ids)])

    def _pass(
        self, sources: list[Variable], depth: int, targets: list[Variable], to_depth: int, ids: Array
    ) -> None:
        for source, target in zip(sources, targets, strict=False):
            size = min(source.size, target.size)
            self._rows(target, to_depth)[ids, :size] = self._rows(source, depth)[ids, :size]

    def _rows(self, parameter: Variable, depth: int) -> Array:
        return self.machine.memory.regions.of(parameter, depth).data.reshape(self.machine.wave.size, -1)

    def _trap(self, block: Block, ids: Array, deed: str) -> NoReturn:
        self.machine.memory.faults.add("trap", block.line, ids[0] + self.machine.wave.first_thread, deed)
        raise Trapped

    def _stop(self, block: Block, threads: Threads, problem: str) -> NoReturn:
        wave, faults = self.machine.wave, self.machine.memory.faults.found.values()
        earlier = "".join(f"\nBefore that, {fault}" for fault in faults)
        raise InputError(
            f"{block.line}: {wave.geometry.name(threads.ids[0] + wave.first_thread)} {problem}{earlier}"
        )
