"""Inputs for a function, and the LLVM IR that calls it on one and prints what comes back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from random import Random

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.layout import lay_out
from gpumemlab.models.targets import TARGETS
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.tools.llvm_layout import llvm_spelling

TARGET = "x86-64"
WINDOW = 2**42  # each buffer lies in the middle of its own, as in runtime.c
_WORD = IntType(64)
_NAMES = count()


@dataclass(frozen=True)
class Input:
    leaves: Sequence[int]  # the numbers that the lowered function takes
    pattern: int = 0  # which of the runtime's contents memory has; with 0, only `cells`
    cells: Mapping[int, int] = field(default_factory=dict)
    elements: frozenset[int] = frozenset()  # the bytes that the memref arguments show to exist


def signature(function: Op) -> tuple[list[Type | MemRefType], list[Type | MemRefType]]:
    text = function.attributes["function_type"]
    if function.name == "llvm.func":
        *given, taken = split(inside(text), " ")
        sides = split(taken[1:-1]), [each for each in given if each != "void"]
        sides = (
            [f"!llvm.{each}" if each.startswith(("ptr", "struct", "array")) else each for each in side]
            for side in sides
        )
    else:
        sides = (split(side[1:-1]) if side[0] == "(" else [side] for side in text.split(" -> ", 1))
    taken, given = ([read_type(each) for each in side] for side in sides)
    return taken, given


def _parameters(types: Sequence[Type | MemRefType]) -> Iterator[Type]:
    for type_ in types:
        yield from (
            [PointerType()] * 2 + [_WORD] * (1 + 2 * len(type_.sizes))
            if isinstance(type_, MemRefType)
            else [type_]
        )


def _returned(types: Sequence[Type | MemRefType]) -> Type | None:
    def lowered(type_: Type | MemRefType) -> Type:
        if not isinstance(type_, MemRefType):
            return type_
        axes = (ArrayType(len(type_.sizes), _WORD),) * 2 if type_.sizes else ()
        return StructType((PointerType(), PointerType(), _WORD, *axes))

    return StructType(tuple(map(lowered, types))) if len(types) > 1 else next(map(lowered, types), None)


def _members(type_: Type) -> Sequence[Type]:
    if isinstance(type_, ArrayType | VectorType):
        return [type_.element] * type_.count
    return type_.fields if isinstance(type_, StructType) else ()


def _let(lines: list[str], instruction: str) -> str:
    lines.append(f"%v{next(_NAMES)} = {instruction}")
    return lines[-1].partition(" ")[0]


def _build(lines: list[str], type_: Type, slots: Iterator[int]) -> str:
    spelled, value = llvm_spelling(type_), "zeroinitializer"
    if isinstance(type_, IntType | FloatType | PointerType):
        value = _let(
            lines, f"load {spelled}, ptr getelementptr (i128, ptr @rt_arguments, i64 {next(slots)}), align 1"
        )
    for number, member in enumerate(_members(type_)):
        how, place = (
            ("insertelement", f"i32 {number}") if isinstance(type_, VectorType) else ("insertvalue", number)
        )
        value = _let(lines, f"{how} {spelled} {value}, {_build(lines, member, slots)}, {place}")
    return f"{spelled} {value}"


def _emit(lines: list[str], type_: Type, value: str) -> None:
    spelled = llvm_spelling(type_)
    if isinstance(type_, IntType) and type_.bits < 64:
        spelled, value = "i64", _let(lines, f"zext {spelled} {value} to i64")
    if isinstance(type_, IntType | FloatType | PointerType):
        lines += [f"store {spelled} {value}, ptr @rt_leaf, align 1", "call void @rt_emit()"]
    for number, member in enumerate(_members(type_)):
        how, place = (
            ("extractelement", f"i32 {number}") if isinstance(type_, VectorType) else ("extractvalue", number)
        )
        _emit(lines, member, _let(lines, f"{how} {spelled} {value}, {place}"))


def caller(name: str, function: Op, setup: Sequence[str]) -> str:
    taken, given = signature(function)
    lines, slots, returned = list(setup), count(), _returned(given)
    call = f"@{name}({', '.join([_build(lines, type_, slots) for type_ in _parameters(taken)])})"
    if returned:
        _emit(lines, returned, _let(lines, f"call {llvm_spelling(returned)} {call}"))
    else:
        lines.append(f"call void {call}")
    return "\n".join([f"define void @call.{name}() {{", *lines, "ret void", "}"])


def stub(name: str, declaration: Op) -> str:
    """An external function prints its name and arguments, and returns zeros."""
    taken, given = signature(declaration)
    lines, parameters, returned = [], list(_parameters(taken)), _returned(given)
    _emit(lines, _WORD, str(int.from_bytes(declaration.symbol.encode()[:5])))
    for number, type_ in enumerate(parameters):
        _emit(lines, type_, f"%a{number}")
    if declaration.symbol == "exit" or "noreturn" in declaration.attributes.get("passthrough", ""):
        lines.append("call void @rt_require(i1 false)")
    listed = ", ".join(f"{llvm_spelling(type_)} %a{number}" for number, type_ in enumerate(parameters))
    result = llvm_spelling(returned) if returned else "void"
    return "\n".join(
        [
            f"define {result} @{name}({listed}) {{",
            *lines,
            f"ret {result}{' zeroinitializer' * bool(returned)}",
            "}",
        ]
    )


def element_bytes(
    type_: MemRefType, base: int, offset: int, sizes: Sequence[int], strides: Sequence[int]
) -> Iterator[int]:
    size = lay_out(type_.element, TARGETS[TARGET]).size
    for indices in product(*map(range, sizes)):
        start = base + size * (offset + sum(map(int.__mul__, indices, strides)))
        yield from range(start, start + size)


def draw(function: Op, dice: Random, *, wild: bool) -> Input:
    """Mostly small numbers, on which programs are defined. A wild input has extreme ones too."""
    leaves, elements, bases = [], set(), {}

    def address(type_: object) -> int:
        earlier = bases.setdefault(type_, [])
        alias = earlier and dice.random() < 0.3
        earlier.append(
            dice.choice(earlier) + dice.choice([0, 0, 16]) if alias else (len(leaves) + 1) * WINDOW
        )
        return earlier[-1]

    def add(type_: Type | MemRefType) -> None:
        match type_:
            case MemRefType():
                sizes = [dice.choice([4, 8, 8, 9]) if size is None else size for size in type_.sizes]
                strides, dense = [], 1
                for size, stride in zip(sizes[::-1], type_.strides[::-1], strict=True):
                    strides.insert(
                        0,
                        dense * (1 if type_.row_major else dice.choice([1, 2])) if stride is None else stride,
                    )
                    dense = max(1, abs(strides[0]) * size)
                base, offset = (
                    address((type_.element, type_.space)),
                    dice.randrange(9) if type_.offset is None else type_.offset,
                )
                leaves.extend([base, base, offset, *sizes, *strides])
                if dense < 4096 and max(sizes, default=0) < 64:
                    elements.update(element_bytes(type_, base, offset, sizes, strides))
            case PointerType():
                leaves.append(address(type_))
            case IntType(bits):
                extremes = [-1, 2 ** (bits - 1), 2 ** (bits - 1) - 1, 31, 40, dice.getrandbits(bits)]
                leaves.append(
                    dice.choice(extremes if wild and dice.random() < 0.6 else [0, 1, 1, 2, 3]) % 2**bits
                )
            case FloatType():  # with its second bit clear it is no NaN, whose bits may change in passing
                leaves.append(dice.getrandbits(type_.bits) & ~(1 << type_.bits - 2))
            case _:
                for member in _members(type_):
                    add(member)

    for type_ in signature(function)[0]:
        add(type_)
    return Input(leaves, dice.randrange(1, 99), elements=frozenset(elements))
