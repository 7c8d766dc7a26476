"""Things worth a reviewer's notice that do not change a verdict."""

from collections import defaultdict
from collections.abc import Iterator

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.models.targets import LlvmTarget, MlirDefaultTarget
from gpumemlab.models.types import ArrayType, FloatType, IntType, StructType, Type
from gpumemlab.verifier.semantics.interpreter import HINTS, MEANINGS, at_line


def dropped_attributes(before: Op, after: Op, same_lines: bool) -> Iterator[str]:
    """Hints and alignments that an op had, and that what became of it lacks."""
    heirs = defaultdict(list)
    for op in after.walk():
        heirs[op.name, op.line if same_lines else None].append(op)
    for op in before.walk():
        others = heirs.get((op.name, op.line if same_lines else None))
        if not others or op is before or op.name not in MEANINGS:
            continue
        if (modelled := MEANINGS[op.name].attributes) is None:
            continue
        incidental = op.attributes.keys() - (modelled - HINTS - {"alignment"})
        for key in sorted(incidental - {"operandSegmentSizes"}):
            value = op.attributes[key]
            if (
                value != "false"
                and not value.endswith("<none>")
                and all(other.attributes.get(key) != value for other in others)
            ):
                shown = key if value in ("unit", "true") else f"{key} = {value.removesuffix(' : i64')[:60]}"
                yield f"{op.name}{at_line(op)} loses `{shown}`"


def mistyped_pointers(after: Op, same_lines: bool) -> Iterator[str]:
    for op in after.walk("llvm.getelementptr"):
        if op.operand_types[0] != op.result_types[0] and op.result_types[0].startswith("!llvm.ptr"):
            change = f"from {op.operand_types[0]} to {op.result_types[0]}"
            yield f"AFTER has a GEP{at_line(op) * same_lines} {change}, which translation ignores"


def partly_guarded(function: Op) -> Iterator[str]:
    for op in function.walk("nvvm.inline_ptx"):
        if op.integers("operandSegmentSizes")[-1] and op.string("ptxCode").count(";") > 1:
            yield f"the predicate of nvvm.inline_ptx{at_line(op)} guards only the first of its statements"


def layout_entries(function: Op, target: LlvmTarget) -> dict[str, str]:
    """A `dlti` entry for each scalar in memory that MLIR's default aligns otherwise than the target does."""

    def scalars(type_: Type | MemRefType | None) -> Iterator[IntType | FloatType]:
        match type_:
            case StructType(fields):
                for field in fields:
                    yield from scalars(field)
            case ArrayType(_, element):
                yield from scalars(element)
            case IntType() | FloatType():
                yield type_

    types = {
        scalar for op in function.walk() for scalar in scalars(read_type(op.attributes.get("elem_type", "")))
    }
    if all(MlirDefaultTarget().alignment(type_) == target.alignment(type_) for type_ in types):
        return {}
    # An integer with no entry of its own takes that of the next wider one, so all that occur need theirs.
    return {
        str(type_): f"#dlti.dl_entry<{type_}, dense<{8 * target.alignment(type_)}> : vector<2xi64>>"
        for type_ in sorted(types, key=lambda type_: (type_.bits, str(type_)))
        if isinstance(type_, IntType) or MlirDefaultTarget().alignment(type_) != target.alignment(type_)
    }
