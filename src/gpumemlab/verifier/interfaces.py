"""What the world outside a function sees of it. A proof about its body covers none of this."""

from gpumemlab.ir import Op
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.catalogue import is_pure
from gpumemlab.verifier.semantics.conventions import Convention, convention_between, spread
from gpumemlab.verifier.semantics.grid import KNOWN_EXTENTS, known_extents
from gpumemlab.verifier.semantics.launches import hosts_of
from gpumemlab.verifier.semantics.promises import attributes_at, has_options
from gpumemlab.verifier.semantics.symbol_table import FUNCTIONS, Entry, SymbolTable
from gpumemlab.verifier.semantics.variables import variable

_DEFAULTS = {
    "CConv": "#llvm.cconv<ccc>",
    "linkage": "#llvm.linkage<external>",
    "visibility_": "0 : i64",
    "unnamed_addr": "0 : i64",
    "sym_visibility": '"public"',
    "llvm.data_layout": '""',
}
_COMPARED_ELSEWHERE = {"sym_name", "function_type", "workgroup_attributions", *KNOWN_EXTENTS}
_ONLY_FOR_PASSES = {"gpu.container_module", "dlti.dl_spec"}
_OF_A_NEW_MODULE = {"sym_name", "targets", "dlti.dl_spec", "llvm.data_layout"}


def changed_function_attributes(old: Entry, new: Entry, convention: Convention) -> list[str]:
    """Lowering marks a kernel again in NVVM's words, and spreads a memref's attributes over its fields."""
    stated, size = new.op.attributes, dict(known_extents(old.op)).get("block_dim")
    implied = {
        "nvvm.kernel": "gpu.kernel" in old.op.attributes and "nvvm.kernel" in stated,
        "nvvm.maxntid": "nvvm.maxntid" not in old.op.attributes and new.op.integers("nvvm.maxntid") == size,
        "llvm.emit_c_interface": old.has_body and "llvm.emit_c_interface" in stated,
        "arg_attrs": _same_argument_attributes(old, new, convention),
    }
    return [key for key in changed_attributes(old.op, new.op) if not implied.get(key)]


def _same_argument_attributes(old: Entry, new: Entry, convention: Convention) -> bool:
    """What a memref promises may be dropped, or be promised of a pointer to it."""
    ours, theirs = (iter(attributes_at(each.op)) for each in (old, new))
    for text in old.signature.arguments:
        given, parts = next(ours, {}), spread(text, convention)
        for part in parts:
            kept = next(theirs, {})
            if kept != given and (part == text or kept):
                return False
            if kept and part != text and not part.startswith("ptr"):
                return False
    return True


def declares_the_same(old: Entry, new: Entry, target: LlvmTarget) -> bool:
    """Whether a global, or a function with no body, was merely lowered or tidied."""
    if old.op.name == new.op.name == "llvm.mlir.global":
        numbers: dict[object, int] = {}
        values = [_initial_value(each.op, numbers) for each in (old, new)]
        return old.op.attributes == new.op.attributes and values[0] is not None and values[0] == values[1]
    if (old.op.name, new.op.name) == ("func.func", "llvm.func"):
        convention = convention_between(old.signature, new.signature)
        return bool(convention and not changed_function_attributes(old, new, convention))
    ours, theirs = variable(old, target), variable(new, target)
    return bool(ours and ours.initial and ours == theirs and old.op.name != new.op.name)


def _initial_value(global_: Op, numbers: dict[object, int]) -> int | None:
    """A number for the expression that its region returns. Equal expressions get equal numbers."""
    known: dict[str, int] = {}
    number = None
    for op in global_.children:
        if len(op.results) > 1 or not (is_pure(op) or op.name == "llvm.return"):
            return None
        form = op.name, tuple(sorted(op.attributes.items())), op.result_types, *map(known.get, op.operands)
        number = numbers.setdefault(form, len(numbers))
        known |= dict.fromkeys(op.results, number)
    return number


def is_c_wrapper(new: Entry, before: SymbolTable, after: SymbolTable) -> bool:
    """Lowering adds one for callers in C. Nothing that BEFORE had can reach it."""
    wrapped = before.entries.get((*new.scope, new.name.removeprefix("_mlir_ciface_"), 1))
    return bool(wrapped and wrapped.has_body and wrapped.name != new.name and not after.users(new))


def is_covered(new: Entry, before: SymbolTable, after: SymbolTable, target: LlvmTarget) -> bool:
    """Whether the verdicts of others say all that there is to say of something that only AFTER has."""
    if new.name in after.named_elsewhere:
        return False
    described = variable(new, target)
    if described and described.private and (described.is_per_block or described.is_dynamic_shared):
        return True
    if after.original(new):  # a copy of a variable would be other memory
        return new.op.name in FUNCTIONS or bool(described and described.constant)
    if hosts_of(after, new):
        return new.modules[-1].attributes.keys() <= _OF_A_NEW_MODULE
    if new.op.name in FUNCTIONS and not new.has_body:  # it must promise no more than a namesake did
        namesakes = (old for old in before.entries.values() if old.name == new.name and not old.has_body)
        return all(
            old.op.structure == new.op.structure or declares_the_same(old, new, target) for old in namesakes
        )
    return is_c_wrapper(new, before, after)


def changed_attributes(old: Op, new: Op) -> list[str]:
    """A dialect may spell out a default that another leaves unsaid."""
    ours, theirs = (_DEFAULTS | dict(op.attributes) for op in (old, new))
    return sorted(key for key in {*ours, *theirs} - _COMPARED_ELSEWHERE if ours.get(key) != theirs.get(key))


def changed_surroundings(old: Entry, new: Entry) -> str | None:
    """How the modules around a function changed, unless that is known to leave its meaning alone."""
    if [module.name for module in old.modules] != [module.name for module in new.modules]:
        return "the modules around it changed"
    layouts = [target and target.layout_string for target, _ in (old.target(None), new.target(None))]
    for ours, theirs in zip(old.modules, new.modules, strict=True):
        for key in changed_attributes(ours, theirs):
            same_layout = key == "llvm.data_layout" and layouts[0] == layouts[1]
            first_target = (
                key == "targets" and key not in ours.attributes and not has_options(theirs.attributes[key])
            )
            if not (key in _ONLY_FOR_PASSES or same_layout or first_target):
                return f"the attribute {key} of its {ours.name} changed"
    return None
