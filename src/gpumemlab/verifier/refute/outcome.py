"""The bytes that two runs leave for their caller, side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.refute.concrete import Concrete, Touch
from gpumemlab.verifier.semantics.memory import Byte, byte_value
from gpumemlab.verifier.semantics.values import Descriptor, refines
from gpumemlab.verifier.smt.terms import FALSE


class Witness(NamedTuple):
    """The bytes of a buffer that the two runs do not leave alike."""

    expected: Buffer
    actual: Buffer
    offsets: list[int]


def differs(expected: Byte, actual: Byte) -> bool:
    return expected is not actual and refines(byte_value(expected), byte_value(actual)) is FALSE


def in_callers_memory(
    before: Concrete, after: Concrete, test: Callable[[Byte, Byte], bool] = differs
) -> Iterator[Witness]:
    if "llvm.byval" not in before.program.argument_attributes:  # else the caller may keep its own bytes
        buffers = after.memory.outer | before.memory.outer
        for start in sorted(buffers):
            expected, actual = (run.memory.locate(buffers[start].base)[0] for run in (before, after))
            assert expected and actual
            if expected.is_observable:
                yield from _compared(before, expected, after, actual, test)


def in_returned_memory(
    before: Concrete, after: Concrete, test: Callable[[Byte, Byte], bool] = differs
) -> Iterator[Witness]:
    for ours, theirs in zip(before.ending.results or (), after.ending.results or (), strict=False):
        if isinstance(ours, Descriptor) and isinstance(theirs, Descriptor):
            expected, actual = before.memory.locals.get(ours.base), after.memory.locals.get(theirs.base)
            if expected and actual and ours.fields[1:] == theirs.fields[1:]:
                yield from _compared(before, expected, after, actual, test)


def _compared(
    before: Concrete, expected: Buffer, after: Concrete, actual: Buffer, test: Callable[[Byte, Byte], bool]
) -> Iterator[Witness]:
    offsets = [
        at
        for at in sorted({*expected.cells, *actual.cells})
        if before.memory.trusts(expected, at)
        and test(before.memory.byte(expected, at), after.memory.byte(actual, at))
    ]
    if offsets:
        yield Witness(expected, actual, offsets)


def last_write(run: Concrete, buffer: Buffer, offset: int) -> Touch | None:
    writes = (each for each in reversed(run.touches) if each.writes and each.buffer is buffer)
    return next((each for each in writes if offset in each.span), None)
