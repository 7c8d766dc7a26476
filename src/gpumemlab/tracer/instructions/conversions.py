"""Moves, conversions, comparisons and selections, which take any type."""

from collections.abc import Callable

import numpy as np

from gpumemlab.tracer import rounding
from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.instructions.floats import rectify, saturate
from gpumemlab.tracer.numbers import PRED, TYPES, U64, Type
from gpumemlab.tracer.operands import Action, Operands, Reader
from gpumemlab.tracer.regions import NEAR, WINDOW
from gpumemlab.tracer.threads import Threads

SPACES = ("global", "shared", "shared::cta", "local", "const", "param", "param::entry", "param::func")
_ORDERED: dict[str, Callable[[Array, Array], Array]] = {
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "num": lambda a, b: (a == a) & (b == b),
}
# An unordered comparison is the opposite of an ordered one.
_OPPOSITES = {"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "nan": "num"}
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_JOINS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def take_space(operands: Operands) -> str | None:
    space = operands.take(*SPACES)
    return space and space.partition("::")[0]


def _move(operands: Operands) -> Action:
    """Either side may be a vector of narrower registers, the first of which has the lowest bits."""
    (result, source), whole = operands.expect(2), operands.type()
    parts = operands.elements(result if result.startswith("{") else source)
    if len(parts) == 1:
        write, read = (
            operands.bits_writer(result.strip("{}"), whole),
            operands.bits(source.strip("{}"), whole),
        )
        return lambda threads: write(threads, read(threads))
    part = TYPES.get(f"b{whole.storage.itemsize * 8 // max(len(parts), 1)}") or operands.refuse()
    if result.startswith("{"):
        read, writers = operands.bits(source, whole), [operands.bits_writer(text, part) for text in parts]

        def unpack(threads: Threads) -> None:
            for write, column in zip(writers, read(threads)[:, None].view(part.storage).T, strict=True):
                write(threads, column)

        return unpack
    write, readers = operands.bits_writer(result, whole), [operands.bits(text, part) for text in parts]
    return lambda threads: write(threads, columns(threads, readers).view(whole.storage)[:, 0])


def columns(threads: Threads, readers: list[Reader]) -> Array:
    return np.stack([threads.each(read(threads)) for read in readers], axis=1)


def _convert(operands: Operands) -> Action:
    to, source = operands.type(), operands.type(position=1)
    result, *texts = operands.expect(1 + to.lanes)
    if source.lanes > 1 or PRED in (to, source):
        operands.refuse()
    to_whole = operands.take("rni", "rzi", "rmi", "rpi")
    mode, flushes = operands.take(*rounding.TO_INTEGER) or "rn", operands.take("ftz")
    clamp = operands.take("sat", "relu")
    if source.is_float and not to.is_float and not to_whole:
        operands.refuse()

    def convert(values: Array) -> Array:
        values = source.flush(values) if flushes and source.bits == 32 and source.is_float else values
        values = rounding.TO_INTEGER[to_whole[:2]](values) if to_whole else values
        if not to.is_float:
            return _to_integer(values, to, source) if source.is_float or clamp else values
        values = values if source.is_float else _to_float(values, mode if to.bits == 64 else "odd")
        values = to.flush(to.decode(to.encode(values, mode))) if flushes and to.bits == 32 else values
        return saturate(values) if clamp == "sat" else rectify(values) if clamp else values

    write, readers = (
        operands.writer(result, to, mode),
        [operands.reader(text, source) for text in texts[::-1]],
    )
    if to.lanes > 1:
        return lambda threads: write(threads, convert(columns(threads, readers)))
    return lambda threads: write(threads, convert(readers[0](threads)))


def _to_float(values: Array, mode: str) -> Array:
    if values.itemsize < 8:
        return values.astype(np.float64)
    return rounding.adjust(*rounding.two_sum((values >> 32) * 2.0**32, (values & 2**32 - 1) * 1.0), mode)


def _to_integer(values: Array, to: Type, source: Type) -> Array:
    limits = np.iinfo(to.dtype)
    low, high = np.array([limits.min, limits.max], to.dtype)
    clamped = np.where(
        values <= limits.min, low, np.where(values >= limits.max, high, values.astype(to.dtype))
    )
    for_nan = np.array(1 << to.bits - 1 if 64 in (to.bits, source.bits) else 0, to.storage).view(to.dtype)
    return np.where(values != values, for_nan, clamped)


def _convert_address(operands: Operands) -> Action:
    to_space, space = operands.take("to"), take_space(operands) or operands.refuse()
    (result, source), type_ = operands.expect(2), operands.type("u")
    write, read = operands.writer(result, type_), operands.reader(source, type_)
    shift = np.array([0 if space == "global" else -WINDOW if to_space else WINDOW]).view(np.uint64)
    return lambda threads: write(threads, read(threads) + shift)


def _is_in_space(operands: Operands) -> Action:
    space, (result, source) = take_space(operands) or operands.refuse(), operands.expect(2)
    write, read = operands.writer(result, PRED), operands.reader(source, U64)

    def run(threads: Threads) -> None:
        addresses, regions = read(threads), threads.machine.memory.regions.sorted
        pages = [region.extent.start // NEAR for region in regions if region.space == space]
        write(threads, addresses < WINDOW if space == "global" else np.isin(addresses // NEAR, pages))

    return run


def _compare(operands: Operands) -> Action:
    """setp writes the outcome and its opposite; set writes all ones, or 1.0, for true."""
    relation = operands.take(*_ORDERED, *_OPPOSITES, *_UNSIGNED) or operands.refuse()
    join, flushes = _JOINS.get(operands.take(*_JOINS) or ""), operands.take("ftz")
    test = _ORDERED[{**_OPPOSITES, **_UNSIGNED}.get(relation, relation)]
    result, *sources = operands.expect(4 if join else 3)
    to, type_ = (
        (PRED, operands.type()) if operands.name == "setp" else (operands.type(), operands.type(position=1))
    )
    if to is not PRED and to.lanes != type_.lanes:
        to = Type("u", 16, 2) if to.bits == 32 and not to.is_float else operands.refuse()
    left, right, *other = map(operands.reader, sources, (type_, type_, PRED))
    writers = [operands.writer(text, to) for text in result.split("|")]

    def run(threads: Threads) -> None:
        a, b = left(threads), right(threads)
        holds = test(type_.flush(a), type_.flush(b)) if flushes else test(a, b)
        holds = ~holds if relation in _OPPOSITES else holds
        outcomes = list(holds.T) if type_.lanes > to.lanes else [holds, ~holds][: len(writers)]
        outcomes = [join(outcome, other[0](threads)) for outcome in outcomes] if join else outcomes
        for write, outcome in zip(writers, outcomes, strict=False):
            write(threads, outcome if to is PRED else outcome * (1.0 if to.is_float else -1))

    return run


def _select(operands: Operands) -> Action:
    (result, *sources, condition), type_ = operands.expect(4), operands.type()
    write, (a, b) = operands.bits_writer(result, type_), (operands.bits(text, type_) for text in sources)
    if operands.name == "selp":
        flags = operands.reader(condition, PRED)
        return lambda threads: write(threads, np.where(flags(threads), a(threads), b(threads)))
    sign = operands.reader(condition, operands.type("sf", 1))
    return lambda threads: write(threads, np.where(sign(threads) >= 0, a(threads), b(threads)))


HANDLERS: dict[str, Callable[[Operands], Action]] = {
    "mov": _move,
    "cvt": _convert,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
    **dict.fromkeys(["setp", "set"], _compare),
    **dict.fromkeys(["selp", "slct"], _select),
}
