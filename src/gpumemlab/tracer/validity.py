"""Spellings that look right, and that NVIDIA's assembler refuses. What cannot run on a card is not traced."""

from gpumemlab.tracer.numbers import TYPES
from gpumemlab.tracer.operands import Operands

_INTEGERS = "s16 s32 s64 u16 u32 u64"
_BITS = "b16 b32 b64"
_FLOATS = "f16 f16x2 bf16 bf16x2 f32 f64"
# The types that each instruction may have.
_TYPES = {
    name: types.split()
    for names, types in {
        "add min max": f"{_INTEGERS} s16x2 u16x2 {_FLOATS}",
        "sub mul": f"{_INTEGERS} {_FLOATS}",
        "mad div": f"{_INTEGERS} f32 f64",
        "sqrt rcp": "f32 f64",
        "rem sad": _INTEGERS,
        "abs neg": f"s16 s32 s64 {_FLOATS}",
        "addc subc madc bfe bfind": "s32 s64 u32 u64",
        "mul24 mad24 dp2a dp4a szext": "s32 u32",
        "and or xor not": f"pred {_BITS}",
        "shl cnot": _BITS,
        "shr": f"{_BITS} {_INTEGERS}",
        "popc clz brev bfi": "b32 b64",
        "shf prmt lop3 bmsk shfl activemask": "b32",
        "mov": f"pred {_BITS} {_INTEGERS} f32 f64",
        "selp": f"{_BITS} {_INTEGERS} f32 f64",
        "setp": f"{_BITS} {_INTEGERS} {_FLOATS}",
        "ld ldu st": f"b8 s8 u8 {_BITS} {_INTEGERS} f32 f64",
        "cvt": f"s8 u8 {_INTEGERS} {_FLOATS}",
        "cvta": "u32 u64",
    }.items()
    for name in names.split()
}
_TWO_TYPES = ("cvt", "set", "slct", "dp2a", "dp4a")
_MAY_SATURATE = [TYPES[name] for name in ("s32", "f16", "f16x2", "f32")]
_ROUNDINGS, _TO_WHOLE = {"rn", "rz", "rm", "rp"}, {"rni", "rzi", "rmi", "rpi"}
_ORDERED = {"eq", "ne", "lt", "le", "gt", "ge"}
_RELATIONS = {
    **dict.fromkeys(["b", "pred"], frozenset({"eq", "ne"})),
    "s": _ORDERED,
    "u": _ORDERED | {"lo", "ls", "hi", "hs"},
    **dict.fromkeys(["f", "bf"], _ORDERED | {f"{each}u" for each in _ORDERED} | {"num", "nan"}),
}


def check_spelling(operands: Operands) -> None:
    if operands.types and (problem := _wrong_type(operands) or _wrong_modifier(operands)):
        operands.refuse(problem)


def _wrong_type(operands: Operands) -> str | None:
    name = operands.name
    spelled = [each for each in operands.instruction.opcode.split(".") if each in TYPES]
    if wrong := [each for each in spelled if each not in _TYPES.get(name, spelled)]:
        return f"{name} has no .{wrong[0]}; it takes {', '.join(f'.{each}' for each in _TYPES[name])}"
    return f"{name} has too many types" if len(spelled) > 1 + (name in _TWO_TYPES) else None


def _wrong_modifier(operands: Operands) -> str | None:
    name, modifiers = operands.name, set(operands.modifiers)
    result, source = operands.types[0], operands.types[-1]
    if name in ("mul", "mad") and not result.is_float and not modifiers & {"lo", "hi", "wide"}:
        return f"an integer {name} must say which part of the product it keeps: .lo, .hi or .wide"
    if name in ("add", "sub") and "sat" in modifiers and result not in _MAY_SATURATE:
        return f"{name} cannot saturate this type"
    if name in ("setp", "set") and not modifiers & _RELATIONS[source.kind]:
        return (
            f"this type is compared with {', '.join(f'.{each}' for each in sorted(_RELATIONS[source.kind]))}"
        )
    is_inexact = name == "cvt" and (not source.is_float or source.bits > result.bits)
    must_round = result.is_float and (is_inexact or name in ("fma", "mad", "div", "sqrt", "rcp"))
    if must_round and not modifiers & {*_ROUNDINGS, "approx", "full"}:
        return f"{name} must say how it rounds, as with .rn"
    may_round_whole = source.is_float and (result == source or not result.is_float)
    allowed = _ROUNDINGS if must_round or "bf" in (result.kind, source.kind) else set()
    allowed = allowed | _TO_WHOLE if may_round_whole else allowed
    if name == "cvt" and (needless := modifiers & (_ROUNDINGS | _TO_WHOLE) - allowed):
        return f"this conversion cannot round with .{min(needless)}"
    return None
