"""Integer arithmetic, logic and bit fields."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpumemlab.tracer.geometry import Array
from gpumemlab.tracer.numbers import U32, Type
from gpumemlab.tracer.operands import Action, Operands
from gpumemlab.tracer.threads import Threads

_CARRY = "carry flag"


def _plain(compute: Callable[..., Array], sources: int) -> Callable[[Operands], Action]:
    return lambda operands: operands.elementwise(compute, sources)


def _wide(values: Array) -> Array:
    return values.astype(np.int64 if values.dtype.kind == "i" else np.uint64)


def _unsigned(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def _low_bits(count: Array) -> Any:
    # NumPy, like PTX, shifts every bit out when the count is too large.
    return (np.uint64(1) << count.astype(np.uint64)) - np.uint64(1)


def _high_product(a: Array, b: Array) -> Any:
    if a.itemsize < 8:
        return (_wide(a) * _wide(b) >> 8 * a.itemsize).astype(a.dtype)
    x, y, half = _unsigned(a), _unsigned(b), 2**32 - 1
    middle = (x >> 32) * (y & half) + ((x & half) * (y & half) >> 32)
    high = (x >> 32) * (y >> 32) + (middle >> 32) + ((x & half) * (y >> 32) + (middle & half) >> 32)
    return (high - y * (a < 0) - x * (b < 0)).astype(a.dtype)


def _product(operands: Operands) -> Callable[[Array, Array], Array]:
    part = operands.take("lo", "hi", "wide") or operands.refuse()
    if operands.name.endswith("24"):
        shift = 16 if part == "hi" else 0
        return lambda a, b: (_wide(a << 8 >> 8) * _wide(b << 8 >> 8) >> shift).astype(a.dtype)
    if part == "wide":
        return lambda a, b: a.astype(f"{a.dtype.kind}{2 * a.itemsize}") * b
    return _high_product if part == "hi" else np.multiply


def _add(operands: Operands) -> Action:
    """add, sub and mad, each of which may take a carry in, and give one out."""
    multiplies, subtracts = operands.name.startswith("mad"), operands.name.startswith("sub")
    first: Callable[..., Array] = _product(operands) if multiplies else lambda a: a
    combine = np.subtract if subtracts else np.add
    carry_in, carry_out = operands.name.endswith("c"), operands.take("cc")
    if not multiplies and operands.take("sat"):
        return operands.elementwise(lambda a, b: np.clip(combine(_wide(a), b), -(2**31), 2**31 - 1), 2)
    if not (carry_in or carry_out):
        return operands.elementwise(
            (lambda a, b, c: first(a, b) + c) if multiplies else combine, 2 + multiplies
        )
    (result, *sources), type_ = operands.expect(3 + multiplies), operands.type("su")
    write, readers = operands.writer(result, type_), [operands.reader(text, type_) for text in sources]

    def run(threads: Threads) -> None:
        *factors, last = (read(threads) for read in readers)
        a, b, flag = _unsigned(first(*factors)), _unsigned(last), threads.register(_CARRY, np.dtype(bool))
        partial = combine(a, b)
        total = combine(partial, flag[threads.pick] & carry_in)
        if carry_out:
            flag[threads.pick] = (
                (a < b) | (total > partial) if subtracts else (partial < a) | (total < partial)
            )
        write(threads, total)

    return run


def _divide(a: Array, b: Array) -> Array:
    """Toward zero. PTX leaves division by zero open, and cards give all ones."""
    return np.where(b == 0, ~b, (a - np.fmod(a, b)) // b)


def _bit_length(values: Array) -> Array:
    for shift in (1, 2, 4, 8, 16, 32):
        values = values | values >> shift
    return np.bitwise_count(values).astype(np.int32)


def _find_bit(operands: Operands) -> Action:
    as_shift = operands.take("shiftamt")

    def find(a: Array) -> Array:
        length = _bit_length(_unsigned(np.where(a < 0, ~a, a)))
        return np.where(length == 0, -1, 8 * a.itemsize - length) if as_shift else length - 1

    return operands.elementwise(find, 1)


def _reverse(a: Array) -> Array:
    return np.packbits(np.unpackbits(a.byteswap().view(np.uint8)), bitorder="little").view(a.dtype)


def _shift(shift: np.ufunc) -> Callable[[Operands], Action]:
    return _plain(lambda a, count: shift(a, np.minimum(count, 64).astype(a.dtype)), 2)


def _funnel_shift(operands: Operands) -> Action:
    side, limit = operands.take("l", "r") or operands.refuse(), _bit_count(operands)

    def shift(low: Array, high: Array, count: Array) -> Any:
        both, count = _wide(high) << 32 | low, limit(count)
        return both << count >> 32 if side == "l" else both >> count

    return operands.elementwise(shift, 3)


def _extract(a: Array, position: Array, length: Array) -> Any:
    length = length & 255
    field = _wide(a) >> (position & 255).astype(_wide(a).dtype)
    spare = (64 - np.minimum(length, 64)).astype(field.dtype)
    return field << spare >> spare


def _insert(field: Array, base: Array, position: Array, length: Array) -> Any:
    mask = _low_bits(length & 255) << (position & 255)
    return base & ~mask | _wide(field) << (position & 255) & mask


def _permute(a: Array, b: Array, selectors: Array) -> Array:
    both, result = _wide(b) << 32 | a, np.zeros(1, np.uint64)
    for place in range(4):
        selector = selectors >> 4 * place
        byte = both >> 8 * (selector & 7) & 255
        result = result | np.where(selector & 8, (byte >> 7) * 255, byte) << 8 * place
    return result


def _three_way_logic(operands: Operands) -> Action:
    table = U32.literal(operands.expect(5)[4])
    if table is None:
        operands.refuse()
    operands.texts.pop()

    def look_up(a: Array, b: Array, c: Array) -> Array:
        rows = ((a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c) for n in range(8))
        return sum((row for n, row in enumerate(rows) if table[0] >> n & 1), np.zeros(1, np.uint32))

    return operands.elementwise(look_up, 3)


def _dot_product(operands: Operands) -> Action:
    """Four bytes by four bytes, or two halves by the low or the high two."""
    terms = int(operands.name[2])
    start = 2 * (terms == 2 and (operands.take("lo", "hi") or operands.refuse()) == "hi")
    left, right = Type(operands.type("su").kind, 32 // terms, terms), Type(operands.type("su", 1).kind, 8, 4)

    def dot(a: Array, b: Array, c: Array) -> Any:
        return (left.decode(a).astype(np.int64) * right.decode(b)[:, start : start + terms]).sum(axis=1) + c

    return operands.elementwise(dot, 3)


def _bit_count(operands: Operands) -> Callable[[Array], Array]:
    clamps = (operands.take("clamp", "wrap") or operands.refuse()) == "clamp"
    return lambda count: np.minimum(count, 32) if clamps else count & 31


def _bit_mask(operands: Operands) -> Action:
    limit = _bit_count(operands)
    return operands.elementwise(lambda position, length: _low_bits(limit(length)) << limit(position), 2)


def _extend(operands: Operands) -> Action:
    limit, dtype = _bit_count(operands), operands.type("su").dtype
    return operands.elementwise(lambda a, length: _extract(a.view(dtype), length * 0, limit(length)), 2)


def _distance(a: Array, b: Array, c: Array) -> Array:
    return c + np.where(a < b, b - a, a - b)


HANDLERS: dict[str, Callable[[Operands], Action]] = {
    **dict.fromkeys(["add", "addc", "sub", "subc", "mad", "madc", "mad24"], _add),
    **dict.fromkeys(["mul", "mul24"], lambda operands: operands.elementwise(_product(operands), 2)),
    "div": _plain(_divide, 2),
    "rem": _plain(lambda a, b: np.where(b == 0, ~b, np.fmod(a, b)), 2),
    "sad": _plain(_distance, 3),
    "abs": _plain(np.abs, 1),
    "neg": _plain(np.negative, 1),
    "min": _plain(np.minimum, 2),
    "max": _plain(np.maximum, 2),
    "and": _plain(np.bitwise_and, 2),
    "or": _plain(np.bitwise_or, 2),
    "xor": _plain(np.bitwise_xor, 2),
    "not": _plain(np.invert, 1),
    "cnot": _plain(lambda a: a == 0, 1),
    "lop3": _three_way_logic,
    "shl": _shift(np.left_shift),
    "shr": _shift(np.right_shift),
    "shf": _funnel_shift,
    "popc": _plain(np.bitwise_count, 1),
    "clz": _plain(lambda a: 8 * a.itemsize - _bit_length(a), 1),
    "bfind": _find_bit,
    "brev": _plain(_reverse, 1),
    "bfe": _plain(_extract, 3),
    "bfi": _plain(_insert, 4),
    "prmt": _plain(_permute, 3),
    "bmsk": _bit_mask,
    "szext": _extend,
    **dict.fromkeys(["dp2a", "dp4a"], _dot_product),
}
