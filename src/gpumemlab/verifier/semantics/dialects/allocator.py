"""`malloc` and `free`, and the arithmetic with which lowering aligns what `malloc` gives."""

from collections.abc import Sequence
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.models.types import IntType, PointerType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.blocks import MALLOC_ALIGNMENT, Life, Request, Storage
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.dialects.descriptors import aligned_pointer, may_belong_to, padded
from gpumemlab.verifier.semantics.dialects.globals import NOT_ALLOCATED
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import Term, less

_ROUNDS_UP = ("llvm.ptrtoint", "llvm.add", "llvm.urem")


def call(thread: Thread, op: Op, name: str, operands: Sequence[Any]) -> list[Value]:
    if name == "free":
        _free(thread, operands[0])
        results: list[Value] = []
    else:
        results = [scalar(_allocate(thread, op, *operands[::-1]))]
    thread.world.assume(Assumption.ALLOCATOR, name)
    return results


def _allocate(thread: Thread, op: Op, count: Scalar, stated: Scalar | None = None) -> Term:
    """Where the result is rounded up, the block is the part from there on that is sure to exist."""
    rounded = 0 if stated else _rounded_up_to(thread.program, op)
    alignment = stated.bits.value if stated else rounded or MALLOC_ALIGNMENT
    if not alignment or alignment.bit_count() != 1 or thread.target.bits(PointerType(0)) != 64:
        raise Opaque
    size, spare = thread.defined(count, "size") - rounded, min(rounded, MALLOC_ALIGNMENT)
    thread.world.wish(thread, ~less(size, 0))
    request = Request(
        op.results[0], size + spare, Storage.HEAP, alignment, True, type=IntType(8), spare=spare
    )
    base = thread.world.allocate(thread, request)
    thread.world.allocated[base] = padded(base, rounded) if rounded else base
    return thread.world.allocated[base]


def _rounded_up_to(program: Program, malloc: Op) -> int:
    """The modulus by which the address is rounded, or 0. Such a pointer is only kept to be freed."""
    users = [op for op in program.ops if malloc.results[0] in op.operands]
    if any(op.name not in ("llvm.ptrtoint", "llvm.insertvalue", "llvm.call") for op in users):
        return 0
    found = [malloc]
    for name in _ROUNDS_UP:
        results = {op.results[0] for op in found}
        found = [op for op in program.ops if op.name == name and op.operands[0] in results]
    modulus = program.definitions.get(found[0].operands[1]) if len(found) == 1 else None
    return max(modulus.integer("value"), 0) if modulus and modulus.name == "llvm.mlir.constant" else 0


def _free(thread: Thread, pointer: Scalar) -> None:
    base = aligned_pointer(thread, pointer.bits) or pointer.bits
    if not may_belong_to(thread, pointer.bits, base):
        raise Opaque  # it is the aligned pointer of a memref, and not the one to free
    thread.world.allocated[base] = pointer.bits
    thread.defined(pointer, "pointer")
    if base.value != 0:
        thread.world.change_life(thread, base, Life.FREE)


@meaning("llvm.inttoptr")
def to_pointer(thread: Thread, op: Op, number: Value) -> list[Value]:
    (pointer,) = integers.convert(thread, op, number)
    if not isinstance(pointer, Scalar) or pointer.bits.width != 64 or pointer.undefined.value != 0:
        return [pointer]
    if pointer.bits.value == 0xDEADBEEF:
        return [scalar(NOT_ALLOCATED, pointer.poison)]
    for rest in (term for term in pointer.bits.args if term.op == "urem"):
        bumped, alignment = rest.args[0], rest.args[1].value
        if alignment and pointer.bits is bumped - rest:
            allocated = bumped - (alignment - 1)
            if (base := aligned_pointer(thread, allocated)) and allocated is padded(base, alignment):
                return [scalar(base, pointer.poison)]
    return [pointer]
