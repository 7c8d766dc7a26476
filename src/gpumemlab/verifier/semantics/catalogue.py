"""What is known about ops that have no model. An op that a list does not name gets the worst reading."""

import re
from collections.abc import Sequence

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.interpreter import MEANINGS, TERMINATORS
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.symbol_table import CALLS


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


_TOTAL = _names(
    r"""arith\.(constant|select|bitcast|(add|sub|mul|div|rem|neg|cmp|ext|trunc|(max|min)(imum|num))f
             |(add|sub|mul|and|x?or|shl|shr[su]|cmp|ext[su]|trunc|(max|min)[su])i|[su]itofp|fpto[su]i
             |index_cast(ui)?|(addui|mul[su]i)_extended|scaling_(ext|trunc)f)
    | math\.(?!ipowi)\w+ | complex\.\w+
    | builtin\.unrealized_conversion_cast | memref\.(rank|get_global)
    | vector\.(broadcast|splat|extract|insert|shuffle|fma|reduction|shape_cast|bitcast|transpose|from_elements
              |(extract|insert)(element|_strided_slice)|create_mask|constant_mask|step|to_elements
              |contract|multi_reduction|outerproduct|(de)?interleave|scan)
    | llvm\.(f(add|sub|mul|div|rem|neg|cmp|pext|ptrunc|pto[su]i)|[su]itofp|addrspacecast|bitcast|select
            |getelementptr|(extract|insert)(element|value)|shufflevector|mlir\.\w+)
    | llvm\.intr\.(abs|f(abs|ma|muladd|loor|sh[lr])|sqrt|sin|cos|exp2?|log(2|10)?|powi?|ceil|copysign
                  |round|trunc|(max|min)(num|imum)|ct(lz|tz|pop)|bswap|bitreverse
                  |[su](add|sub|mul)\.(sat|with\.overflow)|stepvector|vector\.reduce\.\w+)
    | gpu\.(lane_id|subgroup_id|subgroup_size|num_subgroups|cluster_\w+|global_id)
    | nvvm\.read\.ptx\.sreg\.(laneid|warpsize|lanemask\.\w+)"""
)
"""Functions of their operands, and defined for all of them."""

_PARTIAL = _names(
    r"""(arith|index|math)\.\w+
    | affine\.(de)?linearize_index | vector\.type_cast
    | memref\.(cast|dim|subview|view|transpose|(expand|collapse)_shape|(reinterpret|memory_space)_cast
              |extract_strided_metadata|extract_aligned_pointer_as_index)"""
)
"""Functions of their operands that may be undefined for some."""

_TOTAL_EFFECTS = _names(
    r"""vector\.print | gpu\.(printf|barrier|wait) | nvvm\.barrier0 | llvm\.(fence|intr\.trap|inline_asm)
    | cf\.assert | scf\.condition | memref\.prefetch | affine\.prefetch"""
)
"""Effects that are defined whatever their operands are."""

_NEVER_POISON = _names(
    r"memref\.get_global | llvm\.mlir\.(addressof|constant) | arith\.constant | (gpu|nvvm)\..*"
)
_KEEPS_DEFINED = _names(
    r"(memref|math)\..* | arith\.\w+(f|tofp) | llvm\.(f(?!pto)\w+|[su]itofp|addrspacecast)"
)

_STAYS_INSIDE = _names(r"memref\.(get_global|cast|memory_space_cast)")

_NEVER_FREES = _names(
    r"""(vector|affine|scf|cf|tensor|linalg)\..* | memref\.(prefetch|dma_(start|wait))
    | gpu\.(printf|shuffle|all_reduce|subgroup_\w+|yield|dynamic_shared_memory|alloc|memcpy|memset)
    | llvm\.(atomicrmw|cmpxchg|fence|unreachable|intr\.masked\.\w+) | nvvm\.(barrier0|shfl\.sync)"""
)
_ENDS_LIVES = (
    "memref.dealloc",
    "gpu.launch_func",
    "llvm.call_intrinsic",
    "llvm.intr.lifetime.start",
    "llvm.intr.lifetime.end",
    "llvm.intr.stackrestore",
    *CALLS,
)

_LAUNCHES = ("gpu.launch", "gpu.launch_func")
PARALLEL_LOOPS = ("scf.parallel", "scf.forall", "affine.parallel")
_WAITS_FOR_REGIONS = _names(
    r"""scf\.(parallel|forall|forall\.in_parallel|reduce) | affine\.parallel
    | linalg\.\w+ | tensor\.(generate|pad) | gpu\.all_reduce"""
)

_STARTS_A_COPY = ("memref.dma_start", "affine.dma_start")
_AWAITED = _names(r"!([\w]+\.)*async\.")

_HOST_OPS = _names(
    r"""(arith|index|math|complex|ub|builtin|func|cf|scf|affine|memref|vector|llvm|tensor|linalg|bufferization
        |test)\..*
    | gpu\.(launch|launch_func|alloc|dealloc|memcpy|memset|wait|host_(un)?register|set_default_device)"""
)
"""These do not suggest that the function is one thread of many."""

_MLIRS_DIALECTS = frozenset(
    """acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization builtin cf complex dlti emitc
    func gpu index irdl linalg llvm math memref mesh ml_program mpi nvgpu nvvm omp pdl pdl_interp polynomial
    ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor tosa transform ub vector wasmssa x86
    x86vector xegpu xevm""".split()  # noqa: SIM905
)


def is_pure(op: Op) -> bool:
    return not op.regions and bool(_TOTAL.fullmatch(op.name) or _PARTIAL.fullmatch(op.name))


def is_always_defined(op: Op) -> bool:
    bounded = "upper_bound" in op.attributes or "range" in op.attributes
    return not bounded and bool(_TOTAL.fullmatch(op.name) or _TOTAL_EFFECTS.fullmatch(op.name))


def is_never_poison(op: Op) -> bool:
    return bool(_NEVER_POISON.fullmatch(op.name))


def keeps_defined(op: Op) -> bool:
    """Whether defined operands give a defined result."""
    flags = (op.attributes.get(key, "<none>") for key in ("fastmath", "fastmathFlags"))
    return bool(_KEEPS_DEFINED.fullmatch(op.name)) and all(text.endswith("<none>") for text in flags)


def stays_inside(op: Op) -> bool:
    """Whether the memref that it gives has only elements of its operand, or of a global."""
    return bool(_STAYS_INSIDE.fullmatch(op.name))


def is_foreign(op: Op) -> bool:
    """A pass that leaves such an op alone knows no more about it than about an external function."""
    return op.name.partition(".")[0] not in _MLIRS_DIALECTS


def foreign_scopes(scopes: Sequence[Op]) -> tuple[str, ...]:
    """Inside their regions, an op with no model may mean something else, as under another rounding mode."""
    return tuple(op.name for op in scopes if is_foreign(op))


def may_free(op: Op, program: Program) -> bool:
    """Whether this op, or any that it holds or calls, may end the life of a block."""

    def harmless(inner: Op) -> bool:
        known = inner.name in MEANINGS or inner.name in TERMINATORS or is_pure(inner)
        return (known and inner.name not in _ENDS_LIVES) or bool(_NEVER_FREES.fullmatch(inner.name))

    return not all(callee or harmless(inner) for inner, callee in program.ops_run_by(op))


def runs_regions_in_turn(op: Op) -> bool:
    """Whether it runs its regions one at a time, on the thread that reached it."""
    return op.name in MEANINGS and op.name not in (*_LAUNCHES, *PARALLEL_LOOPS)


def may_outlast(op: Op) -> bool:
    """Whether its regions may still be running when the next op starts, or may start later."""
    if op.name in _LAUNCHES:
        return bool(op.results)
    return bool(op.regions) and not (runs_regions_in_turn(op) or _WAITS_FOR_REGIONS.fullmatch(op.name))


def starts_work(op: Op) -> bool:
    """Whether something that it starts may use memory beside the ops that follow it."""
    return (
        may_outlast(op)
        or op.name in _STARTS_A_COPY
        or any(map(_AWAITED.match, op.operand_types + op.result_types))
    )


def may_change_threads(scopes: Sequence[Op]) -> bool:
    """An unknown op may run its regions on other threads, which have other ids."""
    return any(may_outlast(op) and op.name not in _LAUNCHES for op in scopes)


def may_tell_threads_apart(op: Op) -> bool:
    if is_foreign(op) and not any(re.fullmatch(r"index|i\d+", type_) for type_ in op.result_types):
        return False
    return not _HOST_OPS.fullmatch(op.name)
