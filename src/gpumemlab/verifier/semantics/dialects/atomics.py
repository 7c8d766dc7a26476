"""LLVM's atomics. Those that a memref's are lowered to are the same accesses as those."""

from dataclasses import replace
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.blocks import Access
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.dialects.llvm import typed_access
from gpumemlab.verifier.semantics.dialects.memref import combine
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.memory import from_bytes, to_bytes
from gpumemlab.verifier.semantics.values import Scalar, Value, choose, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import eq

_COMMUTING = {
    1: "addi",
    2: "subi",
    3: "andi",
    5: "ori",
    6: "xori",
    7: "maxs",
    8: "mins",
    9: "maxu",
    10: "minu",
}
_KINDS = _COMMUTING | {
    0: "assign",
    11: "addf",
    12: "subf",
    13: "maxnumf",
    14: "minnumf",
    19: "maximumf",
    20: "minimumf",
}
"""By LLVM's numbers, under the names that memref.atomic_rmw gives them."""

_AS_LOWERED = {"ordering": "6 : i64"}  # acq_rel, among all threads
_STRENGTH = ("ordering", "success_ordering", "failure_ordering", "syncscope", "volatile_")


def _access(thread: Thread, op: Op, pointer: Scalar, type_: Any, kind: str) -> Access:
    strength = {key: op.attributes[key] for key in _STRENGTH if key in op.attributes}
    ordering = f"atomic {kind}" if strength == _AS_LOWERED else f"atomic {kind} {strength}"
    return replace(typed_access(thread, op, 0, pointer, type_), ordering=ordering)


@meaning("llvm.atomicrmw", "bin_op ordering syncscope alignment volatile_")
def read_modify_write(thread: Thread, op: Op, pointer: Scalar, value: Value) -> list[Value]:
    number, type_ = op.integer("bin_op"), read_type(op.result_types[0])
    if number not in _KINDS or not isinstance(value, Scalar) or not isinstance(type_, IntType | FloatType):
        raise Opaque
    access = replace(
        _access(thread, op, pointer, type_, kind := _KINDS[number]), commutes=number in _COMMUTING
    )
    old: Any = from_bytes(thread.world.load(thread, access), type_, thread.target)
    new = (
        integers.compute(thread, "sub", old, value, set())
        if kind == "subi"
        else combine(thread, kind, str(type_), old, value)
    )
    thread.world.store(thread, access, to_bytes(new, type_, thread.target))
    return [old]


@meaning("llvm.cmpxchg", "success_ordering failure_ordering syncscope alignment volatile_")
def compare_and_exchange(
    thread: Thread, op: Op, pointer: Scalar, expected: Scalar, new: Scalar
) -> list[Value]:
    """A failure stores what was there, which no other atomic can tell from storing nothing."""
    if not isinstance(type_ := read_type(op.operand_types[1]), IntType):
        raise Opaque
    access = _access(thread, op, pointer, type_, "exchange")
    old: Any = from_bytes(thread.world.load(thread, access), type_, thread.target)
    found, wanted = thread.settle(old), thread.settle(expected)
    same, poison = thread.world.conceal(eq(found.bits, wanted.bits)), found.poison | wanted.poison
    kept: Any = choose(same, new, old)
    thread.world.store(
        thread, access, to_bytes(replace(kept, poison=kept.poison | poison), type_, thread.target)
    )
    return [(old, scalar(same, poison))]
