"""The LLVM IR around a function: its caller, which prints what comes back, and what it calls or uses."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from zlib import crc32

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.types import ArrayType, FloatType, IntType, PointerType, StructType, Type, VectorType
from gpumemlab.tools.llvm_layout import llvm_spelling
from gpumemlab.verifier.hunt.execution.sandbox.guards import size_of

TARGET = "x86-64"
WINDOW = 2**42  # each buffer lies in the middle of its own, as in runtime.c
_WORD = IntType(64)
_NAMES = count()
_FIRST_GLOBAL = 4096  # of the windows
_GLOBAL = re.compile(r"^@([\w.$]+) = (?:\w+ )*?(global|constant) (.*)$", re.MULTILINE)


def spelled_signature(function: Op) -> tuple[list[str], list[str]]:
    text = function.attributes["function_type"]
    if function.name != "llvm.func":
        sides = [list(split(side[1:-1])) if side[0] == "(" else [side] for side in text.split(" -> ", 1)]
    else:
        *given, taken = split(inside(text), " ")
        sides = [
            [f"!llvm.{each}" if each.startswith(("ptr", "struct", "array")) else each for each in side]
            for side in (split(taken[1:-1]), [each for each in given if each != "void"])
        ]
    return sides[0], sides[1]


def signature(function: Op) -> tuple[list[Type | MemRefType], list[Type | MemRefType]]:
    taken, given = (
        [type_ for each in side if (type_ := read_type(each))] for side in spelled_signature(function)
    )
    return taken, given


def flattened(types: Sequence[Type | MemRefType]) -> Iterator[Type]:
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


def members(type_: Type) -> Sequence[Type]:
    if isinstance(type_, ArrayType | VectorType):
        return [type_.element] * type_.count
    return type_.fields if isinstance(type_, StructType) else ()


def _let(lines: list[str], instruction: str) -> str:
    lines.append(f"%v{next(_NAMES)} = {instruction}")
    return lines[-1].partition(" ")[0]


def _build(lines: list[str], type_: Type, leaf: Callable[[str], str]) -> str:
    spelled, value = llvm_spelling(type_), "zeroinitializer"
    if isinstance(type_, IntType | FloatType | PointerType):
        value = leaf(spelled)
    for number, member in enumerate(members(type_)):
        how, place = (
            ("insertelement", f"i32 {number}") if isinstance(type_, VectorType) else ("insertvalue", number)
        )
        value = _let(lines, f"{how} {spelled} {value}, {_build(lines, member, leaf)}, {place}")
    return f"{spelled} {value}"


def _emit(lines: list[str], type_: Type, value: str) -> None:
    spelled = llvm_spelling(type_)
    if isinstance(type_, IntType) and type_.bits < 64:
        spelled, value = "i64", _let(lines, f"zext {spelled} {value} to i64")
    if isinstance(type_, IntType | FloatType):
        lines += [f"store {spelled} {value}, ptr @rt_leaf, align 1", "call void @rt_emit()"]
    if isinstance(type_, PointerType):
        lines.append(f"call void @rt_escape(ptr {value}, ptr {value})")
    how = "extractelement {}, i32 {}" if isinstance(type_, VectorType) else "extractvalue {}, {}"
    parts = [
        (each, _let(lines, how.format(f"{spelled} {value}", n))) for n, each in enumerate(members(type_))
    ]
    if re.match(r"\{ ?ptr[^,]*, ptr[^,]*, i64", spelled):  # a memref's descriptor
        lines.append(f"call void @rt_escape(ptr {parts.pop(0)[1]}, ptr {parts.pop(0)[1]})")
    for member, part in parts:
        _emit(lines, member, part)


def caller(name: str, function: Op, setup: Sequence[str]) -> str:
    taken, given = signature(function)
    lines, slots, returned = list(setup), count(), _returned(given)

    def argument(spelled: str) -> str:
        slot = f"ptr getelementptr (i128, ptr @rt_arguments, i64 {next(slots)})"
        return _let(lines, f"load {spelled}, {slot}, align 1")

    lines.append("call void @rt_begin()")
    call = f"@{name}({', '.join([_build(lines, type_, argument) for type_ in flattened(taken)])})"
    if returned:
        _emit(lines, returned, _let(lines, f"call {llvm_spelling(returned)} {call}"))
    else:
        lines.append(f"call void {call}")
    return "\n".join([f"define void @call.{name}() {{", *lines, "call void @rt_end()", "ret void", "}"])


def stub(name: str, declaration: Op) -> str:
    """An external function prints its name and arguments. It returns zeros, and memory of its own."""
    taken, given = signature(declaration)
    lines: list[str] = []
    parameters, returned = list(flattened(taken)), _returned(given)
    _emit(lines, _WORD, str(int.from_bytes(declaration.string("sym_name").encode()[:5])))
    for number, type_ in enumerate(parameters):
        _emit(lines, type_, f"%a{number}")
    if declaration.symbol in ("exit", "abort") or "noreturn" in declaration.attributes.get("passthrough", ""):
        lines.append("call void @rt_require(i1 false)")

    def leaves(type_: Type | MemRefType) -> Iterator[str]:
        if isinstance(type_, MemRefType):
            sizes = [4 if size is None else size for size in type_.sizes]
            numbers = [type_.offset or 0, *sizes, *strides_for(type_, sizes, lambda: 1)]
            yield from [_let(lines, "call ptr @rt_gift()")] * 2 + list(map(str, numbers))
        elif isinstance(type_, PointerType):
            yield _let(lines, "call ptr @rt_gift()")
        elif isinstance(type_, IntType | FloatType):
            yield "zeroinitializer"
        else:
            yield from (leaf for member in members(type_) for leaf in leaves(member))

    values = (leaf for type_ in given for leaf in leaves(type_))
    result = _build(lines, returned, lambda _: next(values)) if returned else "void"
    listed = ", ".join(f"{llvm_spelling(type_)} %a{number}" for number, type_ in enumerate(parameters))
    head = f"define {llvm_spelling(returned) if returned else 'void'} @{name}({listed}) {{"
    return "\n".join([head, *lines, f"ret {result}", "}"])


def strides_for(type_: MemRefType, sizes: Sequence[int], gap: Callable[[], int]) -> list[int]:
    """A stride that the type leaves open is a multiple of the dense one."""
    strides: list[int] = []
    dense = 1
    for size, stride in zip(sizes[::-1], type_.strides[::-1], strict=True):
        strides.insert(0, dense * (1 if type_.row_major else gap()) if stride is None else stride)
        dense = abs(strides[0]) * size if type_.row_major else max(1, abs(strides[0]) * size)
    return strides


def placed_globals(code: str, shared: Collection[str]) -> tuple[str, dict[str, str]]:
    """Gives each global an address that follows from its name, so that both sides have it in one place.

    Also returns, by name, the call that makes each known to the runtime.
    """
    addresses, setups = {}, {}
    for name, kind, rest in _GLOBAL.findall(code):
        type_, *value = split(split(rest)[0], " ")
        stated = re.search(r", align (\d+)", rest)
        is_dynamic = name in shared and type_.startswith("[0 x")  # all such are one buffer
        window = _FIRST_GLOBAL + crc32(b"" if is_dynamic else name.partition("_")[2].encode()) % _FIRST_GLOBAL
        addresses[name] = window * WINDOW + (int(stated[1]) if stated and not is_dynamic else 64)
        known = kind == "constant" and value and value[0] not in ("undef", "poison")
        number = 2 + is_dynamic if name in shared else int(kind == "constant")
        facts = f"i64 {addresses[name]}, i64 {size_of(type_)}, i32 {number}"
        setups[name] = f"call void @rt_global({facts}, ptr {f'@{name}' if known else 'null'})"
    placed = re.sub(
        r"(?<= )@([\w.$]+)",
        lambda use: f"inttoptr (i64 {addresses[use[1]]} to ptr)" if use[1] in addresses else use[0],
        code,
    )
    return placed, setups
