"""Reductions across the threads of a block or the lanes of a warp."""

from gpumemlab.ir import Op
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType
from gpumemlab.verifier.semantics.catalogue import may_change_threads
from gpumemlab.verifier.semantics.dialects import floats, integers
from gpumemlab.verifier.semantics.dialects.gpu import lane
from gpumemlab.verifier.semantics.dialects.reductions import FLOAT_STARTS, Combine, as_function, reduction
from gpumemlab.verifier.semantics.interpreter import meaning
from gpumemlab.verifier.semantics.scheduler import WARP
from gpumemlab.verifier.semantics.values import Scalar, Value
from gpumemlab.verifier.semantics.world import Opaque, Steps, Thread
from gpumemlab.verifier.smt.terms import Term, binary, const, resize

_INTEGER_KINDS = {"minui": "umin", "minsi": "smin", "maxui": "umax", "maxsi": "smax"} | {
    word: word for word in ("add", "mul", "and", "or", "xor")
}


@meaning("gpu.all_reduce gpu.subgroup_reduce", "op uniform cluster_size cluster_stride")
def reduce(thread: Thread, op: Op, value: Value) -> Steps | list[Value]:
    if not isinstance(value, Scalar) or may_change_threads(thread.scopes):
        raise Opaque
    combine = _named(op) if "op" in op.attributes else as_function(op.regions[0])
    members = _cluster(thread, op) if op.name == "gpu.subgroup_reduce" else None
    return thread.world.reduce(thread, value, reduction(thread, combine, value.bits.width), members)


def _named(op: Op) -> Combine:
    kind, type_ = op.attributes["op"].split()[-1][:-1], op.result_types[0]
    if isinstance(read_type(type_), FloatType):
        if (operation := kind.removesuffix("f")) in FLOAT_STARTS:
            return lambda thread, a, b: floats.compute(thread, operation, type_, a, b)
    elif kind in _INTEGER_KINDS:
        return lambda thread, a, b: integers.compute(thread, _INTEGER_KINDS[kind], a, b, set())
    raise Opaque


def _cluster(thread: Thread, op: Op) -> Term:
    """The mask of the lanes whose values are combined with this one's. Size and stride are powers of two."""
    size, stride = op.integer("cluster_size") or WARP, op.integer("cluster_stride") or 1
    if size * stride > WARP:
        raise Opaque
    first = resize(lane(thread), 32) & ~const((size - 1) * stride, 32)
    return (
        const(-1, 32)
        if size == WARP
        else binary("shl", const(sum(1 << at * stride for at in range(size)), 32), first)
    )
