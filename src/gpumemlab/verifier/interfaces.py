"""What the world outside a function sees of it. A proof about its body covers none of this."""

from gpumemlab.ir import Op
from gpumemlab.ir.text import inside, split
from gpumemlab.verifier.semantics.grid import KNOWN_EXTENTS
from gpumemlab.verifier.semantics.promises import has_options
from gpumemlab.verifier.semantics.symbol_table import Entry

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


def signature(entry: Entry) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """The types of the arguments and results, whichever dialect spells them, and whether it is variadic."""
    text = entry.op.attributes["function_type"]
    if entry.op.name == "llvm.func":
        results = [type_ for type_ in split(inside(text), " ")[:1] if type_ != "void"]
    else:
        last = split(text, " ")[-1]
        results = [
            type_.removeprefix("!llvm.") for type_ in (split(last[1:-1]) if last[0] == "(" else [last])
        ]
    return entry.argument_types, tuple(results), text.endswith("...)>")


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
