"""Threads that wait for one another, at a block's barrier or within a warp.

A thread that has returned is not waited for, as on a card. But one that went round the meeting, in another
branch, is at fault. `Returns` says how the two are told apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpumemlab.tracer.blocks import Code
from gpumemlab.tracer.geometry import WARP, Array, lane_masks
from gpumemlab.tracer.instructions.control import BlockBarrier, WarpMeeting
from gpumemlab.tracer.source import Returns
from gpumemlab.tracer.threads import Machine, Threads

Position = tuple[int, ...]
"""A basic block, after the blocks whose calls led to it."""


@dataclass(eq=False)
class _Waiting:
    position: Position
    meeting: BlockBarrier | WarpMeeting
    ids: Array
    went_round: Array  # a flag for each thread of the wave


class Meetings:
    def __init__(self, code: Code, machine: Machine, alive: Array) -> None:
        self.code, self.machine, self.wave, self.alive = code, machine, machine.wave, alive
        self.waiting: list[_Waiting] = []
        self._exists = alive.copy()  # Blocks are padded to whole warps.
        self._offers = np.zeros(self.wave.size, np.uint64)
        self._asked = np.zeros(self.wave.size, np.uint32)  # a mask of lanes, or the number of a barrier
        self._count = np.zeros(self.wave.size, np.int64)  # of the threads at a barrier; 0 for the whole block

    def arrive(self, position: Position, meeting: BlockBarrier | WarpMeeting, threads: Threads) -> None:
        if meeting.offer:
            self._offers[threads.pick] = meeting.offer(threads)
        if isinstance(meeting, WarpMeeting):
            self._asked[threads.pick] = meeting.mask(threads)
            if len(left_out := threads.ids[self._asked[threads.pick] >> (threads.ids & 31) & 1 == 0]):
                self._blame(
                    position, left_out[0], f"runs {meeting.opcode} with a mask that leaves out its own lane"
                )
                self._asked[left_out] = 1 << (left_out & 31)
        else:
            self._asked[threads.pick] = meeting.number(threads)
            self._count[threads.pick] = meeting.count(threads) if meeting.count else 0
        self.waiting.append(_Waiting(position, meeting, threads.ids, np.zeros(self.wave.size, bool)))

    def note_writes(self, position: Position, ids: Array) -> None:
        for waiting in self.waiting:
            fork = next(
                (pair for pair in zip(waiting.position, position, strict=False) if pair[0] != pair[1]), None
            )
            if fork and fork[1] in self.code.reachable(fork[0]):
                waiting.went_round[ids] = True

    def release_warps(self) -> Iterator[tuple[Position, Array]]:
        """Lanes meet if they run the same instruction, even at different places."""
        for opcode in sorted(
            {each.meeting.opcode for each in self.waiting if isinstance(each.meeting, WarpMeeting)}
        ):
            alike = [each for each in self.waiting if getattr(each.meeting, "opcode", None) == opcode]
            here = lane_masks(self._flags(alike))
            absent = np.repeat(lane_masks(self.alive) & ~here, WARP)
            yield from self._release(alike, self._asked & absent == 0, self._asked & np.repeat(here, WARP))

    def release_blocks(self) -> Iterator[tuple[Position, Array]]:
        wave, barriers = self.wave, [each for each in self.waiting if isinstance(each.meeting, BlockBarrier)]
        at_any = self._flags(barriers)
        for number in np.unique(self._asked[at_any]):
            here = at_any & (self._asked == number)
            by_warp = here.reshape(wave.blocks, -1, WARP)
            settled = (here | ~self.alive).reshape(by_warp.shape).all(axis=2)
            arrived = settled & by_warp.any(axis=2)
            count = (self._count * here).reshape(wave.blocks, -1).max(axis=1, keepdims=True)
            whole = settled.all(axis=1, keepdims=True) & arrived.any(axis=1, keepdims=True)
            present = np.where(
                count == 0, whole, arrived & (arrived.sum(axis=1, keepdims=True) * WARP >= count)
            )
            met = here & np.repeat(present, WARP)
            self._check_aligned(barriers, met)
            self.machine.memory.ordering.meet_warps(present)
            yield from self._release(barriers, met, met)

    def break_deadlock(self) -> Iterator[tuple[Position, Array]]:
        first, self.waiting, stuck = self.waiting[0], [], self.waiting
        self._blame(
            first.position, first.ids[0], "waits for ever, for threads that wait elsewhere or have exited"
        )
        self.machine.memory.ordering.meet_warps(np.ones((self.wave.blocks, self.wave.slots // WARP), bool))
        return ((each.position, each.ids) for each in stuck)

    def _flags(self, groups: list[_Waiting]) -> Array:
        return self.wave.flags(np.concatenate([np.zeros(0, int), *(each.ids for each in groups)]))

    def _release(self, groups: list[_Waiting], may_go: Array, met: Array) -> Iterator[tuple[Position, Array]]:
        for waiting in groups:
            if len(ids := waiting.ids[may_go[waiting.ids]]):
                waiting.ids, meeting = waiting.ids[~may_go[waiting.ids]], waiting.meeting
                self._check_none_went_round(waiting, ids)
                if isinstance(meeting, WarpMeeting):
                    self.machine.memory.ordering.share_with_lanes(ids)
                if meeting.finish:
                    threads = Threads(self.machine, ids, len(waiting.position) - 1)
                    meeting.finish(
                        threads, self._offers, met[ids] if isinstance(meeting, WarpMeeting) else met
                    )
                yield waiting.position, ids
        self.waiting = [each for each in self.waiting if len(each.ids)]

    def _check_none_went_round(self, waiting: _Waiting, ids: Array) -> None:
        gone = ~self.alive & (self._exists if self.code.returns is Returns.NEVER else waiting.went_round)
        if self.code.returns is Returns.AFTER_WORK or not gone.any():
            return
        if isinstance(waiting.meeting, WarpMeeting):
            missed = ids[lane_masks(gone)[ids >> 5] & self._asked[ids] != 0]
            group, what = WARP, waiting.meeting.opcode
        else:
            in_blocks = gone.reshape(self.wave.blocks, -1).any(axis=1)
            missed = ids[in_blocks[self.wave.block[ids]] & (self._count[ids] == 0)]
            group, what = self.wave.slots, "a barrier"
        if len(missed):
            start = missed[0] // group * group
            other = self._name(start + np.flatnonzero(gone[start:])[0])
            self._blame(waiting.position, missed[0], f"waits at {what}", f" that {other} goes round")

    def _check_aligned(self, barriers: list[_Waiting], met: Array) -> None:
        if len({each.position for each in barriers}) < 2:
            return
        first: dict[int, tuple[Position, int]] = {}
        for each in barriers:
            ids = each.ids[met[each.ids]] if getattr(each.meeting, "is_aligned", False) else each.ids[:0]
            # Where a count is given, each warp may have a barrier instruction of its own.
            leaders = np.where(self._count[ids] == 0, ids - self.wave.slot[ids], ids & -WARP)
            for leader, row in zip(*np.unique(leaders, return_index=True), strict=True):
                position, other = first.setdefault(leader, (each.position, ids[row]))
                if position != each.position:
                    line = self.code.blocks[position[-1]].line
                    detail = f", while {self._name(other)} waits at another, on {line}"
                    self._blame(each.position, ids[row], "waits at a barrier", detail)
                    return

    def _name(self, thread: int) -> str:
        return self.wave.geometry.name(thread + self.wave.first_thread)

    def _blame(self, position: Position, thread: int, deed: str, detail: str = "") -> None:
        line = self.code.blocks[position[-1]].line
        self.machine.memory.faults.add("barrier", line, thread + self.wave.first_thread, deed, detail)
