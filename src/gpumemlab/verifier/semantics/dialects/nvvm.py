"""NVVM's special registers, barriers and intrinsics."""

from collections.abc import Sequence
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.semantics.dialects import integers
from gpumemlab.verifier.semantics.dialects.gpu import coordinate, lane, largest
from gpumemlab.verifier.semantics.dialects.shuffles import shuffle_as_ptx
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.library import SHUFFLES, library_function
from gpumemlab.verifier.semantics.unknowns import Coordinate
from gpumemlab.verifier.semantics.values import Scalar, Value, scalar
from gpumemlab.verifier.semantics.world import Breach, Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import FALSE, Term, const, extract, less, resize

_NAMES = {"tid": "thread_id", "ctaid": "block_id", "ntid": "block_dim", "nctaid": "grid_dim"}
_REGISTERS = {
    f"nvvm.read.ptx.sreg.{short}.{axis}": (name, axis) for short, name in _NAMES.items() for axis in "xyz"
}
_LANE = "nvvm.read.ptx.sreg.laneid"


def _register(thread: Thread, name: str) -> tuple[Term, int | None]:
    """Its value in 64 bits, and the largest that it can be, if that is known."""
    if name == _LANE:
        return resize(lane(thread), 64), 31
    return coordinate(thread, *_REGISTERS[name]), largest(thread, *_REGISTERS[name])


@meaning(" ".join([*_REGISTERS, _LANE]), "range")
def special_register(thread: Thread, op: Op) -> list[Value]:
    wide, most = _register(thread, op.name)
    value = resize(wide, int(op.result_types[0][1:]))
    if "range" in op.attributes:
        low, high = map(int, split(inside(op.attributes["range"]))[1:])
        if low == high:  # every number, or none
            raise Opaque
        if not (low == 0 and most is not None and most < high):
            holds = less(value - low, high - low, signed=False)
            # Without a launch, the range is all that says which ids there are.
            breach = Breach.UNDEFINED if thread.ids else Breach.EXCLUDED
            thread.require(holds, "states a range that does not hold", breach)
    return [scalar(value)]


@meaning("llvm.sext")
def extend_sign(thread: Thread, op: Op, operand: Value) -> list[Value]:
    """Ids are assumed to be below 2^31. Giving the id itself lets lowered indices agree by their form."""
    widens = thread.program.widens_ids and (op.operand_types, op.result_types) == (("i32",), ("i64",))
    if widens and isinstance(operand, Scalar) and operand.undefined.value == 0 and operand.bits.value is None:
        bits = operand.bits
        alone = [term for term in bits.args if isinstance(term.data, Coordinate)]
        for wide in (*thread.ids.values(), *alone):
            if resize(wide, 32) is bits:
                return [scalar(wide, operand.poison)]
        if extract(bits, 31, 1) is FALSE:  # as a lane's is
            return [scalar(resize(bits, 64), operand.poison)]
    return integers.convert(thread, op, operand)


@meaning("nvvm.barrier0 nvvm.barrier")
def barrier(thread: Thread, op: Op, *operands: Value) -> Steps | list[Value]:
    if operands or op.results:
        raise Opaque
    return thread.world.barrier(thread)


@meaning("llvm.call_intrinsic", any_attribute=True)
def intrinsic(thread: Thread, op: Op, *operands: Value) -> Steps | list[Value]:
    if not (name := library_function(op, None)):
        raise Opaque
    return run_intrinsic(thread, name, operands)


def run_intrinsic(thread: Thread, name: str, operands: Sequence[Any]) -> Steps | list[Value]:
    if name in SHUFFLES:
        return shuffle_as_ptx(thread, name.split(".")[-2], operands)
    if any(each != scalar(const(0, 32)) for each in operands):  # gpu.barrier is barrier 0
        raise Opaque
    return thread.world.barrier(thread)
