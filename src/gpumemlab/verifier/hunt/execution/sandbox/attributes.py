"""Which attributes a run accounts for."""

import re

from gpumemlab.ir import Op
from gpumemlab.verifier.hunt.execution.sandbox import trees

# An op with an attribute that is in neither of these may make a promise that nothing here checks.
_UNDERSTOOD = frozenset(
    """alignment bin_op callee case_operand_segments case_values cases cluster_size cluster_stride
    constant dimension elem_type failure_ordering function_type global_name global_type in_bounds
    initial_value intrin isDisjoint isExact isVolatile is_int_min_poison kernel kind len linkage mask
    mask_dim_sizes mode msg name noWrapFlags nonNeg nontemporal offsets op op_bundle_sizes
    op_bundle_tags operandSegmentSizes ordering overflowFlags permutation permutation_map position pred
    predicate range rawConstantIndices reassociation return_value_and_is_valid sizes static_offsets
    static_output_shape static_position static_sizes static_strides strides success_ordering sym_name
    sym_visibility type uniform unnamed_addr unsignedCmp upper_bound value visibility_
    workgroup_attributions
    """.split()  # noqa: SIM905
)
_DROPPED = re.compile(
    r"""tbaa|loop_annotation|mapping|SCFToGPU_visited|convergent|dso_local|frame_pointer|(no|always)_inline|no_unwind|comdat
    |target_(cpu|features)|syncscope|addr_space|(gpu|nvvm)\.kernel|(gpu\.)?known_\w+_size|nvvm\.(max|req)ntid""",
    re.VERBOSE,
)
_DEFAULT = re.compile(r"#\w+\.\w+<(none|ccc)>|0 : i64")
_HARMLESS = re.compile(
    r"""\#llvm\.cconv<ptx_kernelcc> | \#(llvm|arith)\.fastmath<contract>
    | \[(\{(llvm\.(noundef|noalias)(,\ )?)*\}(,\ )?)+\] | \["mustprogress"(?!.*noreturn).*""",
    re.VERBOSE,
)


def without(old: Op, keys: set[str]) -> Op:
    return trees.with_attributes(old, dict.fromkeys(keys)) if keys else old


def sorted_out(old: Op) -> tuple[set[str], set[str]]:
    """The attributes that change nothing in a run, and those that are not understood."""
    dropped = {
        key for key, text in old.attributes.items() if _DROPPED.fullmatch(key) or _HARMLESS.fullmatch(text)
    }
    others = {
        key for key, text in old.attributes.items() if key not in _UNDERSTOOD and not _DEFAULT.fullmatch(text)
    }
    if old.name.startswith("llvm.intr.mem") and not re.search(
        r"llvm\.(?!align)", old.attributes.get("arg_attrs", "")
    ):
        others.discard("arg_attrs")
    return dropped, others - dropped
