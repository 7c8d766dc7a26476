"""The bytes that two runs leave for their caller, side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpumemlab.verifier.refute.buffers import Buffer
from gpumemlab.verifier.refute.concrete import Concrete
from gpumemlab.verifier.refute.estimates import clearly_apart, estimate
from gpumemlab.verifier.refute.record import Touch
from gpumemlab.verifier.semantics.blocks import SHARED_SPACE
from gpumemlab.verifier.semantics.memory import Byte, byte_value, whole
from gpumemlab.verifier.semantics.values import Descriptor, Value, leaves, refines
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
            sides = (before, expected), (after, actual)
            if all(buffer.is_observable or _is_read_later(run, buffer) for run, buffer in sides):
                yield from _compared(before, expected, after, actual, test)


def _is_read_later(run: Concrete, buffer: Buffer) -> bool:
    """A private global matters if the next call would read what this one leaves there."""
    first = next((touch for touch in run.touches if touch.buffer is buffer), None)
    variable = buffer.variable
    return bool(variable and variable.space != SHARED_SPACE and first and not first.writes)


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
    offsets = []
    for at in sorted({*expected.cells, *actual.cells}):
        if before.memory.trusts(expected, at):
            pair = before.memory.byte(expected, at), after.memory.byte(actual, at)
            if test(*pair) or (test is differs and _float_differs(before, expected, after, actual, at, pair)):
                offsets.append(at)
    if offsets:
        yield Witness(expected, actual, offsets)


def _float_differs(
    before: Concrete, expected: Buffer, after: Concrete, actual: Buffer, offset: int, pair: tuple[Byte, Byte]
) -> bool:
    """Whether a float that is only roughly known starts at this byte, and is far from the other side's."""
    rough = next((value for value, index in pair if index == 0 and estimate(value)), None)
    if rough is None or pair[0] == pair[1]:
        return False
    span, sides = range(offset, offset + rough.bits.width // 8), ((before, expected), (after, actual))
    return clearly_apart(*(whole([run.memory.byte(buffer, at) for at in span]) for run, buffer in sides))


def value_differs(expected: Value, actual: Value) -> bool:
    return refines(expected, actual) is FALSE or any(map(clearly_apart, leaves(expected), leaves(actual)))


def last_write(run: Concrete, buffer: Buffer, offset: int) -> Touch | None:
    writes = (each for each in reversed(run.touches) if each.writes and each.buffer is buffer)
    return next((each for each in writes if offset in each.span), None)
