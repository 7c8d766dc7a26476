"""The external functions that are known by name: the allocator, NVVM's intrinsics and libdevice."""

from gpumemlab.ir import Op
from gpumemlab.verifier.semantics.promises import UNDERSTOOD, attributes_at, unknown_promises
from gpumemlab.verifier.semantics.symbol_table import Entry, Signature

ALLOCATORS = {
    "malloc": Signature(("i64",), ("ptr",)),
    "aligned_alloc": Signature(("i64", "i64"), ("ptr",)),
    "free": Signature(("ptr",), ()),
}
BARRIERS = {
    "llvm.nvvm.barrier0": Signature((), ()),
    "llvm.nvvm.barrier.cta.sync.aligned.all": Signature(("i32",), ()),
}
SHUFFLES = {
    f"llvm.nvvm.shfl.sync.{mode}.{type_}": Signature(("i32", type_, "i32", "i32"), (type_,))
    for mode in ("up", "down", "bfly", "idx")
    for type_ in ("i32", "f32")
}
INTRINSICS = BARRIERS | SHUFFLES
_BY_ARITY = {
    1: """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10
       log1p log2 rint round rsqrt sin sinh sqrt tan tanh trunc""",
    2: "atan2 copysign fmax fmin fmod pow",
    3: "fma",
}
MATH = {word: arity for arity, words in _BY_ARITY.items() for word in words.split()}
"""By their names in C."""

LIBDEVICE = {
    f"__nv_{word}{suffix}": (word, type_) for word in MATH for suffix, type_ in (("f", "f32"), ("", "f64"))
}
_SIGNATURES = {
    **ALLOCATORS,
    **INTRINSICS,
    "memrefCopy": Signature(("i64", "ptr", "ptr"), ()),
    **{name: Signature((type_,) * MATH[word], (type_,)) for name, (word, type_) in LIBDEVICE.items()},
}


def library_function(op: Op, callee: Entry | None) -> str | None:
    """The name of the one that this op calls, with its usual signature and no promise that has no model."""
    if op.name == "llvm.call_intrinsic":
        name = op.string("intrin")
        plain = op.attributes.keys() <= {"intrin", "fastmathFlags", "op_bundle_sizes", "operandSegmentSizes"}
        return name if plain and INTRINSICS.get(name) == (op.operand_types, op.result_types) else None
    if not callee or callee.has_body or callee.name not in _SIGNATURES or callee.op.name != "llvm.func":
        return None
    listed = (attributes_at(each, key) for each in (op, callee.op) for key in ("arg_attrs", "res_attrs"))
    stated = {name for each in listed for attributes in each for name in attributes}
    promised = stated - (UNDERSTOOD - {"llvm.noundef"}) or unknown_promises(op) or unknown_promises(callee.op)
    usual = callee.signature == _SIGNATURES[callee.name] and len(op.operands) == len(
        callee.signature.arguments
    )
    added = op.attributes.keys() - op.properties
    return callee.name if usual and not promised and not added else None
