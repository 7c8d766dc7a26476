"""Barriers, and instructions in which the threads of a warp exchange values."""

from collections.abc import Callable

import numpy as np

from gpumemlab.tracer.geometry import WARP, Array, lane_masks, lanes_of
from gpumemlab.tracer.instructions.accesses import ASSOCIATIVE
from gpumemlab.tracer.instructions.control import BlockBarrier, Ending, WarpMeeting
from gpumemlab.tracer.numbers import PRED, U32
from gpumemlab.tracer.operands import Action, Operands, Reader
from gpumemlab.tracer.threads import Threads


def _meeting(
    operands: Operands, offer: Reader | None, finish: Callable[[Threads, Array, Array], None]
) -> Ending:
    operands.take("sync") or operands.refuse()
    return WarpMeeting(offer, finish, operands.instruction.opcode, operands.reader(operands.texts[-1], U32))


def _barrier(operands: Operands) -> Ending:
    if operands.take("warp"):
        operands.expect(1)
        return _meeting(operands, None, lambda at, _, met: at.machine.memory.ordering.meet_lanes(at.ids, met))
    operands.take("cta")
    is_aligned = bool(operands.take("aligned")) or operands.name == "bar"
    if (operands.take("sync", "red") or operands.refuse()) == "sync":
        number, *count = (operands.reader(text, U32) for text in operands.expect(1, 2))
        return BlockBarrier(None, None, number, count[0] if count else None, is_aligned)
    how, (result, barrier, flag) = operands.take("popc", "and", "or") or operands.refuse(), operands.expect(3)
    write = operands.writer(result, U32 if how == "popc" else PRED)

    def finish(threads: Threads, offers: Array, met: Array) -> None:
        wave = threads.machine.wave
        ayes, voters = (each.reshape(wave.blocks, -1).sum(axis=1) for each in (met & (offers != 0), met))
        write(threads, {"popc": ayes, "and": ayes == voters, "or": ayes > 0}[how][wave.block[threads.ids]])

    return BlockBarrier(operands.reader(flag, PRED), finish, operands.reader(barrier, U32), None, is_aligned)


def _shuffle(operands: Operands) -> Ending:
    mode = operands.take("up", "down", "bfly", "idx") or operands.refuse()
    results, value, *others = operands.expect(5)
    distance, limits, _ = (operands.reader(text, U32) for text in others)
    writers = [*map(operands.bits_writer, results.split("|"), (U32, PRED))]

    def finish(threads: Threads, offers: Array, met: Array) -> None:
        lane, step, packed = threads.ids & 31, distance(threads) & 31, limits(threads)
        segment = packed >> 8 & 31
        bound = lane & segment | packed & 31 & ~segment
        wanted = {
            "up": lane - step,
            "down": lane + step,
            "bfly": lane ^ step,
            "idx": lane & segment | step & ~segment,
        }
        in_range = wanted[mode] >= bound if mode == "up" else wanted[mode] <= bound
        source = np.where(in_range, wanted[mode], lane)
        # What a lane that takes no part gives is undefined.
        values = offers[threads.ids - lane + source] * (met >> source & 1).astype(bool)
        for write, column in zip(writers, (values, in_range), strict=False):
            write(threads, column)

    return _meeting(operands, operands.bits(value, U32), finish)


def _vote(operands: Operands) -> Ending:
    mode = operands.take("all", "any", "uni", "ballot") or operands.refuse()
    result, flag, _ = operands.expect(3)
    write = operands.writer(result, U32 if mode == "ballot" else PRED)

    def finish(threads: Threads, offers: Array, met: Array) -> None:
        ayes = lane_masks(offers != 0)[threads.ids >> 5] & met
        outcomes = {"all": ayes == met, "any": ayes != 0, "uni": (ayes == met) | (ayes == 0), "ballot": ayes}
        write(threads, outcomes[mode])

    return _meeting(operands, operands.reader(flag, PRED), finish)


def _match(operands: Operands) -> Ending:
    mode, (results, value, _) = operands.take("any", "all") or operands.refuse(), operands.expect(3)
    writers = [*map(operands.writer, results.split("|"), (U32, PRED))]

    def finish(threads: Threads, offers: Array, met: Array) -> None:
        same = lane_masks(offers.reshape(-1, WARP)[threads.ids >> 5] == offers[threads.ids, None]) & met
        for write, column in zip(
            writers, (same if mode == "any" else met * (same == met), same == met), strict=False
        ):
            write(threads, column)

    return _meeting(operands, operands.bits(value, operands.type("b")), finish)


def _reduce(operands: Operands) -> Ending:
    name, type_ = operands.take(*ASSOCIATIVE) or operands.refuse(), operands.type("bus")
    result, value, _ = operands.expect(3)
    write = operands.writer(result, type_)

    def finish(threads: Threads, offers: Array, met: Array) -> None:
        values = offers.astype(type_.dtype)
        neutral = values[threads.ids, None] * (name not in ("add", "xor"))
        rows = np.where(lanes_of(met), values.reshape(-1, WARP)[threads.ids >> 5], neutral)
        write(threads, ASSOCIATIVE[name].reduce(rows, axis=1))

    return _meeting(operands, operands.bits(value, type_), finish)


def _active_mask(operands: Operands) -> Action:
    write = operands.writer(operands.expect(1)[0], U32)
    return lambda threads: write(
        threads, lane_masks(threads.machine.wave.flags(threads.ids))[threads.ids >> 5]
    )


HANDLERS: dict[str, Callable[[Operands], Action | Ending]] = {
    **dict.fromkeys(["bar", "barrier"], _barrier),
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "activemask": _active_mask,
}
