"""Calls and ops with no model: an uninterpreted function of the operands, or else an uninterpreted effect."""

import re

from gpumemlab.ir import Op
from gpumemlab.verifier.prove.symbolic import Symbolic
from gpumemlab.verifier.semantics.interpreter import HINTS, Steps, Thread, at_line, meaning
from gpumemlab.verifier.semantics.values import Scalar, Unsupported, Value, build_all, leaves, scalar
from gpumemlab.verifier.semantics.world import Breach
from gpumemlab.verifier.smt.terms import FALSE, apply, symbol

_PURE = re.compile(
    r"""(arith|index|math|complex)\..*
    | builtin\.unrealized_conversion_cast
    | affine\.(de)?linearize_index
    | memref\.(cast|dim|rank|subview|view|transpose|(expand|collapse)_shape|(reinterpret|memory_space)_cast
              |extract_strided_metadata|extract_aligned_pointer_as_index|get_global)
    | vector\.(broadcast|splat|extract|insert|shuffle|fma|reduction|shape_cast|bitcast|transpose|from_elements
              |(extract|insert)(element|_strided_slice)|create_mask|constant_mask|step)
    | llvm\.(f(add|sub|mul|div|rem|neg|cmp|pext|ptrunc|pto[su]i)|[su]itofp|addrspacecast|bitcast|select
            |getelementptr|(extract|insert)(element|value)|shufflevector|mlir\.\w+)
    | llvm\.intr\.(abs|f(abs|ma|muladd|loor|sh[lr])|sqrt|sin|cos|exp2?|log(2|10)?|powi?|ceil|copysign
                  |round|trunc|(max|min)(num|imum)|ct(lz|tz|pop)|bswap|bitreverse
                  |[su](add|sub|mul)\.(sat|with\.overflow))
    | gpu\.(lane_id|subgroup_id|subgroup_size|num_subgroups|cluster_\w+|global_id)
    | nvvm\.read\.ptx\.sreg\.(laneid|warpsize|lanemask\.\w+)""",
    re.VERBOSE,
)
_MAY_TRAP = re.compile(r".*(div|rem)(?!f).*|memref\..*|affine\..*")
_NEVER_POISON = re.compile(
    r"memref\.get_global|llvm\.mlir\.(addressof|constant)|arith\.constant|gpu\..*|nvvm\..*"
)
_KEEPS_DEFINED = re.compile(
    r"(memref|math)\..*|arith\.\w+(f|tofp)|llvm\.(f(?!pto)\w+|[su]itofp|addrspacecast)"
)


def is_pure(op: Op) -> bool:
    return not op.regions and bool(_PURE.fullmatch(op.name))


def _signature(op: Op) -> tuple[object, ...]:
    attributes = sorted(
        item for item in op.attributes.items() if item[0] not in HINTS - {"operandSegmentSizes"}
    )
    what = f"the call of {op.attributes['callee']}" if "callee" in op.attributes else op.name
    return what, op.name, tuple(attributes), op.operand_types, op.result_types


@meaning("", any_type=True)
def unknown(thread: Thread, op: Op, *operands: Value) -> list[Value] | Steps:
    if op.regions:
        return _regions(thread, op, list(operands))
    if is_pure(op):
        return _function(thread, op, list(operands))
    return thread.fresh(op.result_types, thread.world.effect(thread, _signature(op), operands), poison=False)


def _function(thread: Thread, op: Op, operands: list[Value]) -> list[Value]:
    name = repr(_signature(op)[1:])
    parts = [leaf for value in thread.settled(operands) for leaf in leaves(value)]
    terms = [leaf.bits for leaf in parts] + [leaf.poison for leaf in parts]
    if operands and _MAY_TRAP.fullmatch(op.name):
        why = "runs an op that is not modelled and may be undefined"
        thread.require(apply(f"ok {name}", terms, 1), why, Breach.UNMODELLED)
    # In a launch, an op without operands may give each thread something else.
    terms += thread.ids.values() if op.name.startswith(("gpu.", "nvvm.")) else ()
    strict = not any("fastmath" in key and not text.endswith("<none>") for key, text in op.attributes.items())
    harmless = strict and _KEEPS_DEFINED.fullmatch(op.name) and all(leaf.poison is FALSE for leaf in parts)
    doubtful = thread.world.inductive or not harmless

    def result(label: str, width: int) -> Scalar:
        certain = not doubtful or _NEVER_POISON.fullmatch(op.name)
        return scalar(apply(label, terms, width), FALSE if certain else apply(f"{label}.poison", terms, 1))

    return build_all(op.result_types, thread.target, result, name)


def _regions(thread: Thread, op: Op, operands: list[Value]) -> Steps:
    """The op may run its regions any number of times, on anything, even at once: compare one run."""
    world = thread.world
    if not (isinstance(world, Symbolic) and world.inductive):
        raise Unsupported(f"{op.name}{at_line(op)}")
    shape = tuple(region[0].argument_types if region else None for region in op.regions)
    name = world.effect(thread, (*_signature(op), shape), operands)
    for index, region in enumerate(op.regions):
        if region:
            entered = symbol(f"{name}.region{index}", 1)
            world.pins[entered] = FALSE
            inner = thread.inside(op, entered)
            inner.concurrent |= op.name not in ("scf.while", "scf.index_switch")
            arguments = inner.fresh(region[0].argument_types, f"{name}.region{index}")
            yielded = yield from inner.run_region(region, arguments)
            ending = tuple(
                block.ops[-1].name for block in region if block.ops and not block.ops[-1].successors
            )
            world.observe(inner, (f"the end of a region of {op.name}", ending), yielded, memory=True)
    thread.op = op
    return thread.fresh(op.result_types, world.effect(thread, (f"the end of {op.name}",), []))
