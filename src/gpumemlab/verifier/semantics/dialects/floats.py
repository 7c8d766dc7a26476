"""Float operations, under one name in every dialect. They are uninterpreted unless the result is certain."""

from collections.abc import Sequence
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.catalogue import foreign_scopes
from gpumemlab.verifier.semantics.dialects.integers import lanewise
from gpumemlab.verifier.semantics.floating import exact_result
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.library import LIBDEVICE, MATH
from gpumemlab.verifier.semantics.promises import has_plain_floats
from gpumemlab.verifier.semantics.unknowns import taint_of
from gpumemlab.verifier.semantics.values import Scalar, Value, lane_type, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import any_of, apply, const

_NO_INTRINSIC = ("acosh", "asinh", "atanh", "cbrt", "erf", "erfc", "expm1", "log1p", "rsqrt")
_SPELLINGS = {
    **{word: f"math.{word} llvm.intr.{word}" for word in MATH if word[0] != "f"},
    **{word: f"math.{word}" for word in _NO_INTRINSIC},
    **{word: f"arith.{word}f llvm.f{word}" for word in ("add", "sub", "mul", "div", "rem", "neg", "cmp")},
    **{word: f"arith.{word}f llvm.intr.{word}" for word in ("maximum", "minimum", "maxnum", "minnum")},
    **{word: f"arith.{word} llvm.{word}" for word in ("sitofp", "uitofp", "fptosi", "fptoui")},
    "convert": "arith.extf arith.truncf llvm.fpext llvm.fptrunc",
    "abs": "math.absf llvm.intr.fabs",
    "floor": "math.floor llvm.intr.floor",
    "pow": "math.powf llvm.intr.pow",
    "rint": "math.roundeven llvm.intr.roundeven",
    "fma": "math.fma llvm.intr.fma",
    "fmuladd": "vector.fma llvm.intr.fmuladd",
}
_OPERATIONS = {name: operation for operation, names in _SPELLINGS.items() for name in names.split()}
_FROM_C = {"fabs": "abs", "fmax": "maxnum", "fmin": "minnum", "fmod": "rem"}
_WIDENED = {_FROM_C.get(word, word) for word in MATH} - {"fma"}  # that would be rounded twice
_COMMUTES = ("add", "mul", "maximum", "minimum", "maxnum", "minnum")
_MAY_BE_FUSED = ("add", "sub", "mul", "div", "neg", "sqrt", "convert", "fma", "fmuladd")
_MAKES_POISON = frozenset({"nnan", "ninf", "fast"})
_SINGLE = FloatType("f32")
Number = FloatType | IntType


def compute(thread: Thread, operation: str, type_: str, left: Scalar, right: Scalar) -> Scalar:
    return operate(thread, operation, [left, right], FloatType(type_), FloatType(type_))


def operate(
    thread: Thread,
    operation: str,
    operands: Sequence[Scalar],
    source: Number,
    result: Number,
    flags: frozenset[str] = frozenset(),
) -> Scalar:
    if operation in _WIDENED and source.bits == 16:  # libdevice has no halves, so lowering widens them
        wide = [operate(thread, "convert", [each], source, _SINGLE) for each in operands]
        return operate(
            thread, "convert", [operate(thread, operation, wide, _SINGLE, _SINGLE, flags)], _SINGLE, result
        )
    operands = [thread.settle(each) for each in operands]
    terms, poison = [each.bits for each in operands], any_of(each.poison for each in operands)
    flags, scopes = (
        flags if operation in _MAY_BE_FUSED else flags - {"contract"},
        foreign_scopes(thread.scopes),
    )
    numbers = [term.value for term in terms if term.value is not None]
    if len(numbers) == len(terms) and flags <= {"contract"} and not scopes:
        bits = exact_result(operation, numbers, source, result, may_fuse=bool(flags))
        if bits is not None and has_plain_floats(thread.program.entry):
            return scalar(const(bits, result.bits), poison)
    if operation in _COMMUTES:
        terms.sort(key=lambda term: (term.value is not None, term.serial))
    name = operation, str(source), str(result), tuple(sorted(flags)), scopes
    if flags & _MAKES_POISON or operation.startswith("fpto"):
        poison |= taint_of(name, terms)
    return scalar(apply(name, terms, result.bits), poison)


@meaning(" ".join(_OPERATIONS), "fastmath fastmathFlags predicate")
def float_op(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    source, result = (lane_type(read_type(types[0])) for types in (op.operand_types, op.result_types))
    if not (isinstance(source, Number) and isinstance(result, Number)):
        raise Opaque
    operation = _OPERATIONS[op.name] + (f" {op.integer('predicate')}" if "predicate" in op.attributes else "")
    stated = op.attributes.get("fastmath") or op.attributes.get("fastmathFlags", "<none>")
    flags = frozenset(split(inside(stated))) - {"none"}
    thread.world.assume(Assumption.SAME_OPS, op.name)
    return lanewise(lambda *lanes: operate(thread, operation, lanes, source, result, flags), *operands)


def libdevice(thread: Thread, op: Op, name: str, operands: Sequence[Any]) -> list[Value]:
    word, type_ = LIBDEVICE[name]
    thread.world.assume(Assumption.LIBRARY, name)
    return [operate(thread, _FROM_C.get(word, word), operands, FloatType(type_), FloatType(type_))]
