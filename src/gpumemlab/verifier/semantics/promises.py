"""The attributes of functions, calls and targets that a concrete run is known to respect.

Any other may make BEFORE undefined on the run's input, or change what its floats do.
"""

from collections.abc import Iterable, Mapping

from gpumemlab.ir import Op
from gpumemlab.ir.text import dictionary, inside, split, unquote
from gpumemlab.verifier.semantics.grid import KNOWN_EXTENTS
from gpumemlab.verifier.semantics.symbol_table import Entry

_HARMLESS = frozenset(
    """sym_name sym_visibility function_type arg_attrs res_attrs callee operandSegmentSizes op_bundle_sizes
    var_callee_type branch_weights CConv TailCallKind linkage visibility_ unnamed_addr dso_local comdat
    alignment section frame_pointer uwtable_kind target_cpu tune_cpu target_features no_inline always_inline
    inline_hint optimize_none no_unwind will_return convergent passthrough workgroup_attributions gpu.kernel
    nvvm.kernel nvvm.maxntid nvvm.minctasm nvvm.maxnreg llvm.emit_c_interface llvm.linkage
    noinline alwaysinline inlinehint optnone optsize minsize cold hot nounwind uwtable ssp sspstrong
    mustprogress willreturn nofree norecurse nosync nocallback no-trapping-math min-legal-vector-width
    stack-protector-buffer-size target-cpu target-features frame-pointer
    uniform-work-group-size""".split()  # noqa: SIM905
).union(KNOWN_EXTENTS)
UNDERSTOOD = frozenset({"llvm.noundef", "llvm.signext", "llvm.zeroext", "llvm.nocapture"})
"""Of arguments and results."""

_WITH_MEANING = ("llvm.", "nvvm.", "rocdl.", "gpu.")
_NAMES_A_MACHINE = {"chip", "triple", "features", "O"}
_NO_RETURN_IN_C = frozenset(
    "abort exit _exit _Exit quick_exit longjmp __assert_fail __assertfail".split()  # noqa: SIM905
)


def attributes_at(op: Op, key: str = "arg_attrs") -> list[Mapping[str, str]]:
    """The attributes of each argument of a function, or of each operand of a call or an intrinsic."""
    return [dictionary(each) for each in split(inside(op.attributes.get(key, "")))]


def unknown_promises(op: Op) -> set[str]:
    """Of a function or a call."""
    stated = {key for key, text in op.attributes.items() if not text.endswith("<none>") and text != "false"}
    own = {key for key in stated if key in op.properties or key.startswith(_WITH_MEANING)}
    return (own | _passed_through(op)) - _HARMLESS


def _passed_through(op: Op) -> set[str]:
    """LLVM's attributes that MLIR has no name for. Each is a string, or a pair of key and value."""
    listed = split(inside(op.attributes.get("passthrough", "")))
    return {unquote(split(each.strip("[]"))[0]) for each in listed}


def never_returns(function: Op) -> bool:
    return (
        "noreturn" in {*function.attributes, *_passed_through(function)} or function.symbol in _NO_RETURN_IN_C
    )


def of_llvm(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.startswith("llvm.")}


def has_options(targets: str) -> bool:
    """Such as fast math, or libraries to link."""
    options = (option for target in split(inside(targets)) for option in split(inside(target)))
    return not {option.partition(" ")[0] for option in options} <= _NAMES_A_MACHINE


def has_plain_floats(entry: Entry) -> bool:
    return not any(has_options(module.attributes.get("targets", "")) for module in entry.modules)
