"""Constants and integer arithmetic, which the arith, index and LLVM dialects spell in three ways."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.values import (
    Descriptor,
    Scalar,
    Value,
    build_all,
    choose,
    lane_type,
    map_scalars,
    scalar,
    shape_of,
    shaped,
    undefined,
)
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import (
    FALSE,
    ZERO,
    Term,
    binary,
    bitwise,
    const,
    eq,
    extract,
    ite,
    less,
    overflows,
    resize,
)

PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_SPELLINGS = {
    "add": "arith.addi index.add llvm.add",
    "sub": "arith.subi index.sub llvm.sub",
    "mul": "arith.muli index.mul llvm.mul",
    "and": "arith.andi index.and llvm.and",
    "or": "arith.ori index.or llvm.or",
    "xor": "arith.xori index.xor llvm.xor",
    "shl": "arith.shli index.shl llvm.shl",
    "lshr": "arith.shrui index.shru llvm.lshr",
    "ashr": "arith.shrsi index.shrs llvm.ashr",
    "sdiv": "arith.divsi index.divs llvm.sdiv",
    "udiv": "arith.divui index.divu llvm.udiv",
    "srem": "arith.remsi index.rems llvm.srem",
    "urem": "arith.remui index.remu llvm.urem",
    "sfloor": "arith.floordivsi index.floordivs",
    "sceil": "arith.ceildivsi index.ceildivs",
    "uceil": "arith.ceildivui index.ceildivu",
    "smax": "arith.maxsi index.maxs llvm.intr.smax",
    "smin": "arith.minsi index.mins llvm.intr.smin",
    "umax": "arith.maxui index.maxu llvm.intr.umax",
    "umin": "arith.minui index.minu llvm.intr.umin",
}
OPERATIONS = {name: operation for operation, names in _SPELLINGS.items() for name in names.split()}
TRAPPING = frozenset({"sdiv", "udiv", "srem", "urem", "sfloor", "sceil", "uceil"})
_SIGN_EXTENDING = "arith.extsi arith.index_cast index.casts llvm.sext"
_ZERO_EXTENDING = "arith.extui arith.index_castui index.castu llvm.zext llvm.ptrtoint llvm.inttoptr"


def lanewise(function: Callable[..., Value], *operands: Any) -> list[Value]:
    if isinstance(operands[0], tuple):
        return [tuple(lanewise(function, *lanes)[0] for lanes in zip(*operands, strict=True))]
    return [function(*operands)]


def flags_of(op: Op) -> set[str]:
    """The promises that an op makes, whose breach gives poison."""
    others = op.attributes.keys() & {"isExact", "isDisjoint", "nonNeg"}
    return others | _overflow_flags(op.attributes.get("overflowFlags", "0"))


@lru_cache(maxsize=16)
def _overflow_flags(written: str) -> frozenset[str]:
    if written[0].isdigit():
        return frozenset(flag for flag, bit in (("nsw", 1), ("nuw", 2)) if int(written.split()[0]) & bit)
    return frozenset(split(inside(written))) - {"none"}


@meaning("arith.constant index.constant index.bool.constant llvm.mlir.constant", "value")
def constant(thread: Thread, op: Op) -> list[Value]:
    return [_constant(op.attributes["value"], op.result_types[0])]


@lru_cache(maxsize=4096)
def _constant(written: str, type_text: str) -> Value:
    type_, text = read_type(type_text), split(written, " ")[0]
    if not type_text.startswith(("vector", "!llvm.array")) or "struct" in type_text:
        return _number(text, type_)
    shape, element = shape_of(type_), lane_type(type_)
    if not text.startswith("dense<") or not 0 < prod(shape) <= 4096:
        raise Opaque
    lanes = [_number(lane, element) for lane in _dense_numbers(inside(text), element)]
    if len(lanes) not in (1, prod(shape)):
        raise Opaque
    return shaped(lanes * (prod(shape) // len(lanes)), shape)


def _dense_numbers(text: str, element: object) -> Sequence[str]:
    """MLIR writes a long list as a string of its bytes."""
    if not text.startswith('"0x'):
        return split(text.replace("[", "").replace("]", ""))
    if not isinstance(element, IntType | FloatType) or element.bits % 8:
        raise Opaque
    data, size = bytes.fromhex(text[3:-1]), element.bits // 8
    return [f"0x{data[at : at + size][::-1].hex()}" for at in range(0, len(data), size)]


def _number(text: str, type_: object) -> Scalar:
    bits: int | None = None
    try:
        if isinstance(type_, IntType) or text.startswith("0x"):
            bits = int(text == "true") if text in ("true", "false") else int(text, 0)
        elif isinstance(type_, FloatType):
            bits = float_bits(float(text), type_.name)
    except ValueError:
        raise Opaque from None
    if bits is None or not isinstance(type_, IntType | FloatType):
        raise Opaque
    return scalar(const(bits, type_.bits))


@meaning("llvm.mlir.zero llvm.mlir.undef llvm.mlir.poison ub.poison", "value")
def special_constant(thread: Thread, op: Op) -> list[Value]:
    def leaf(_name: str, width: int) -> Scalar:
        if op.name.endswith("undef"):
            return undefined(width)
        return scalar(const(0, width), const(op.name.endswith("poison"), 1))

    if op.attributes.get("value", "#ub.poison") != "#ub.poison":
        raise Opaque
    return build_all(op.result_types, thread.target, leaf, "")


@meaning("index.sizeof")
def index_width(thread: Thread, op: Op) -> list[Value]:
    return [scalar(const(64))]


@meaning(" ".join(OPERATIONS), "overflowFlags isExact isDisjoint")
def arithmetic(thread: Thread, op: Op, left: Value, right: Value) -> list[Value]:
    flags = flags_of(op)
    return lanewise(lambda a, b: compute(thread, OPERATIONS[op.name], a, b, flags), left, right)


def compute(thread: Thread, operation: str, left: Scalar, right: Scalar, flags: set[str]) -> Scalar:
    if not flags and (carried := _carry_undefined_bits(operation, left, right)):
        return carried
    if operation in TRAPPING:
        thread.defined(right, "divisor")
    left, right = thread.settle(left), thread.settle(right)
    a, b, poison = left.bits, right.bits, FALSE
    if operation in ("add", "sub", "mul"):
        bits = a + b if operation == "add" else a - b if operation == "sub" else a * b
        for flag in sorted(flags):
            poison |= overflows(operation, flag == "nsw", a, b)
    elif operation in ("and", "or", "xor"):
        bits = bitwise(operation, a, b)
        poison |= ~eq(a & b, 0) if flags else FALSE
    elif operation in ("shl", "lshr", "ashr"):
        bits = binary(operation, a, b)
        poison |= ~less(b, a.width, signed=False) if a.width > 1 else b
        for flag in sorted(flags):
            poison |= ~eq(binary({"nsw": "ashr", "nuw": "lshr", "isExact": "shl"}[flag], bits, b), a)
    elif operation in TRAPPING:
        bits = _divide(thread, operation, left, b)
        poison |= ~eq(binary(f"{operation[0]}rem", a, b), 0) if flags else FALSE
    else:
        bits = extreme(operation, a, b)
    return scalar(bits, left.poison | right.poison | thread.world.conceal(poison))


def extreme(operation: str, a: Term, b: Term) -> Term:
    """One of smax, smin, umax and umin."""
    a, b = sorted((a, b), key=lambda term: term.serial)
    smaller = less(a, b, operation[0] == "s")
    return ite(smaller, b, a) if operation.endswith("max") else ite(smaller, a, b)


def _carry_undefined_bits(operation: str, left: Scalar, right: Scalar) -> Scalar | None:
    """Masks and shifts keep defined bits apart from undefined ones, which is how fields are merged."""
    if left.undefined.value == right.undefined.value == 0:
        return None
    a, b, x, y, poison = left.bits, right.bits, left.undefined, right.undefined, left.poison | right.poison
    match operation:
        case "and":
            return Scalar(a & b, x & (b | y) | y & (a | x), poison)
        case "or":
            return Scalar(a | b, (x | y) & ~(a | b), poison)
        case "xor":
            return Scalar((a ^ b) & ~(x | y), x | y, poison)
        case "shl" | "lshr" if y.value == 0 and b.value is not None and b.value < a.width:
            return Scalar(binary(operation, a, b), binary(operation, x, b), poison)
    return None


def _divide(thread: Thread, operation: str, left: Scalar, b: Term) -> Term:
    a, sign = left.bits, operation[0]
    thread.require(~eq(b, 0), "divides by zero")
    if sign == "s":
        lowest = eq(a, 1 << (a.width - 1)) | left.poison
        thread.require(~(eq(b, -1) & lowest), "overflows in a signed division")
    if operation[1:] in ("div", "rem"):
        return binary(operation, a, b)
    # These are spelled as their lowerings spell them.
    if operation == "uceil":
        return ite(eq(a, 0), a.like(0), binary("udiv", a - 1, b) + 1)
    quotient = binary("sdiv", a, b)
    if operation == "sfloor":
        return _recognised(ite(_rounds(a, b, negative=True), quotient - 1, quotient))
    return ite(_rounds(a, b, negative=False), quotient + 1, quotient)


def _rounds(a: Term, b: Term, *, negative: bool) -> Term:
    """Whether the quotient has this sign, and is not whole."""
    alike = eq(less(a, 0), less(b, 0))
    return ~eq(a, binary("sdiv", a, b) * b) & (~alike if negative else alike)


def _as_affine(operation: str, a: Term, b: Term, result: Term) -> Term:
    """The `result` is this affine operation if the divisor is positive, and so gets the same term."""
    return ite(less(ZERO, b), binary(operation, a, b), result) if a.width == 64 else result


def _recognised(chosen: Term) -> Term:
    """Lowering spells an affine `mod` or `floordiv` as a choice between two signed divisions."""
    if chosen.op != "ite" or chosen.args[2].op not in ("srem", "sdiv"):
        return chosen
    test, corrected, plain = chosen.args
    a, b = plain.args
    if plain.op == "srem" and test is less(plain, 0) and corrected is plain + b:
        return _as_affine("mod", a, b, chosen)
    if plain.op == "sdiv" and corrected is plain - 1 and test is _rounds(a, b, negative=True):
        return _as_affine("floordiv", a, b, chosen)
    if plain.op == "sdiv" and a.op == "ite" and corrected is plain * -1 - 1:
        number = a.args[2]
        if test is less(number, 0) and a.args[:2] == (test, number * -1 - 1):
            return _as_affine("floordiv", number, b, chosen)
    return chosen


@meaning("arith.cmpi index.cmp llvm.icmp", "predicate pred")
def compare(thread: Thread, op: Op, left: Value, right: Value) -> list[Value]:
    name = (
        op.attributes["pred"].split()[-1][:-1]
        if "pred" in op.attributes
        else PREDICATES[op.integer("predicate")]
    )

    def lane(x: Scalar, y: Scalar) -> Scalar:
        x, y = thread.settle(x), thread.settle(y)
        a, b = x.bits, y.bits
        equality = name in ("eq", "ne")
        if not equality and name[1:] not in ("lt", "ge"):
            a, b = b, a
        holds = thread.world.conceal(eq(a, b) if equality else less(a, b, name[0] == "s"))
        return scalar(~holds if name[-1] == "e" else holds, x.poison | y.poison)

    return lanewise(lane, left, right)


@meaning("arith.select llvm.select", any_type=True)
def select(thread: Thread, op: Op, condition: Value, then: Value, otherwise: Value) -> list[Value]:
    if not read_type(op.operand_types[0]) or not op.attributes.get("fastmathFlags", "<none>").endswith(
        "<none>"
    ):
        raise Opaque

    def lane(test: Scalar, a: Value, b: Value) -> Value:
        test = thread.settle(test)
        chosen = choose(thread.world.conceal(test.bits), a, b)
        if isinstance(chosen, Descriptor) and test.poison is not FALSE:
            fields = chosen.base, chosen.offset, chosen.sizes, chosen.strides
            return Descriptor(*fields, chosen.poison | test.poison, chosen.backed)
        return map_scalars(
            chosen, lambda leaf: Scalar(_recognised(leaf.bits), leaf.undefined, leaf.poison | test.poison)
        )

    return lanewise(lane, condition, then, otherwise)


@meaning(f"{_SIGN_EXTENDING} {_ZERO_EXTENDING} arith.trunci llvm.trunc", "overflowFlags nonNeg")
def convert(thread: Thread, op: Op, operand: Value) -> list[Value]:
    type_, flags, signed = read_type(op.result_types[0]), flags_of(op), op.name in _SIGN_EXTENDING.split()
    if isinstance(operand, Descriptor):
        raise Opaque
    element: Any = lane_type(type_)
    width = thread.target.bits(element)

    def lane(value: Scalar) -> Scalar:
        if flags or (signed and width > value.bits.width):
            value = thread.settle(value)
        bits, poison = resize(value.bits, width, signed), value.poison
        for flag in sorted(flags):
            if flag == "nonNeg":
                poison |= extract(value.bits, value.bits.width - 1, 1)
            else:
                poison |= ~eq(resize(bits, value.bits.width, flag == "nsw"), value.bits)
        return Scalar(bits, resize(value.undefined, width), poison)

    return lanewise(lane, operand)


@meaning("llvm.freeze")
def freeze(thread: Thread, op: Op, operand: Value) -> list[Value]:
    def leaf(value: Scalar) -> Scalar:
        if value.poison is FALSE and value.undefined.value == 0:
            return value
        chosen = thread.world.anything(thread, value.bits.width)
        return scalar(ite(value.poison, chosen, value.bits | value.undefined & chosen))

    return [map_scalars(operand, leaf)]
