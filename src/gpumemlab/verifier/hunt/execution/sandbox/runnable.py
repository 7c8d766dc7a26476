"""Which modules can be run, and what is in them."""

import re
from collections.abc import Iterator

from gpumemlab.ir import Op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.hunt.execution.sandbox import threads, trees
from gpumemlab.verifier.hunt.execution.sandbox.calls import spelled_signature

SPACE = r"\d+(?: : i\d+)?|#gpu\.address_space<\w+>"
_RUNNABLE = re.compile(
    r"""(arith|index|cf|func|ub|math)\.[\w.]+ | builtin\.unrealized_conversion_cast
    | affine\.(apply|min|max|(vector_)?(load|store)|for|if|parallel|yield|(de)?linearize_index)
    | scf\.(if|for|while|condition|yield|execute_region|index_switch|parallel|reduce(\.return)?)
    | scf\.forall(\.in_parallel)?
    | gpu\.(launch|terminator|yield|launch_func|dynamic_shared_memory|module|func|return)
    | memref\.(load|store|dim|rank|subview|view|(reinterpret_|memory_space_)?cast|(expand|collapse)_shape
              |extract_\w+|(de)?alloc|alloca(_scope(\.return)?)?|(generic_)?atomic_\w+|(get_)?global
              |transpose|copy|assume_alignment)
    | vector\.((masked)?(load|store)|transfer_(read|write)|(create|constant)_mask|mask|yield|broadcast|step
              |(extract|insert)(_strided_slice)?|(from|to)_elements|shape_cast|bitcast|transpose
              |gather|scatter|splat|(extract|insert)element|type_cast|fma|shuffle|reduction)
    | llvm\.(?!inline_asm|invoke|call_intrinsic)\w+
    | llvm\.mlir\.(constant|zero|undef|poison|global|addressof)
    | llvm\.intr\.(mem(cpy|move|set)(\.inline)?|lifetime\.\w+|assume|[su](min|max)|stack(save|restore)|trap
                  |dbg\.\w+|masked\.\w+|vector\.reduce\.\w+|(experimental\.)?stepvector|(min|max)(imum|num)
                  |fma|fmuladd|fabs|sqrt|exp2?|log(2|10)?|pow|a?(sin|cos|tan)h?|atan2|copysign
                  |floor|ceil|trunc|round(even)?)""",
    re.VERBOSE,
)
_MODULE_ATTRIBUTES = {
    "gpu.container_module",
    "llvm.ident",
    "llvm.module_asm",
    "llvm.target_triple",
    "dlti.dl_spec",
}


def symbols(module: Op) -> dict[str, Op]:
    """The functions and globals. One in a GPU module has that module's name and a dot before its own."""
    found: dict[str, Op] = {}
    for each in module.children:
        inner = (
            [(f"{each.symbol}.", op) for op in each.children] if each.name == "gpu.module" else [("", each)]
        )
        found |= {scope + op.symbol: op for scope, op in inner if op.symbol and op.name != "llvm.comdat"}
    return found


def functions(module: Op) -> dict[str, Op]:
    return {name: op for name, op in symbols(module).items() if op.name.endswith(".func")}


def is_private(symbol: Op) -> bool:
    linkage = symbol.attributes.get("sym_visibility", "") + symbol.attributes.get("linkage", "")
    return "private" in linkage or "internal" in linkage


def can_run(module: Op) -> bool:
    ops = list(module.walk())[1:]
    allocas = {each.results[0] for each in module.walk("llvm.alloca")}
    types = {text for each in ops for text in each.operand_types + each.result_types}
    types.update(text for block, _ in trees.blocks(module) for text in block.argument_types)
    types.update(
        text for each in functions(module).values() for side in spelled_signature(each) for text in side
    )
    return (
        _MODULE_ATTRIBUTES.issuperset(module.attributes)
        and not re.search(r"\bindex\b|\"big\"", module.attributes.get("dlti.dl_spec", ""))
        and all(
            _RUNNABLE.fullmatch(each.name) or threads.OPS.fullmatch(threads.name_of(each)) for each in ops
        )
        and all(each.symbol or each.name == "llvm.module_flags" for each in module.children)
        and not any(map(_has_no_lowering, ops))
        and allocas.issuperset(each.operands[0] for each in ops if ".lifetime." in each.name)
        and all(read_type(text) and "affine_map" not in text for text in types)
        and all(re.fullmatch(f"|{SPACE}", getattr(read_type(text), "space", "")) for text in types)
    )


def _has_no_lowering(old: Op) -> bool:
    match old.name:
        case "gpu.launch" | "gpu.launch_func":  # it is asynchronous, or has clusters
            sizes = old.integers("operandSegmentSizes")
            return (
                sum(sizes) - sum(sizes[10:12]) != 6
                or set(old.operand_types[:6]) != {"index"}
                or bool(old.results)
            )
        case "gpu.module":  # a target may compute differently
            return "targets" in old.attributes
        case "gpu.shuffle" | "gpu.all_reduce" | "gpu.subgroup_reduce":
            return (
                not re.fullmatch(r"[if](16|32|64)", old.operand_types[0])
                or max(map(len, old.regions), default=0) > 1
            )
        case "memref.reinterpret_cast":  # MLIR folds such a cast away, strides and all: see findings.md
            type_ = read_type(old.result_types[0])
            return (
                old.operand_types[0] == old.result_types[0]
                and isinstance(type_, MemRefType)
                and old.integers("static_offsets") == (0,)
                and None not in type_.sizes
                and None in type_.strides
            )
        case "nvvm.barrier":
            return bool(old.results)
        case "vector.mask":
            return len(old.operands) > 1 or "transfer" not in next(old.children).name
        case "builtin.unrealized_conversion_cast":
            return (len(old.operands), len(old.results)) != (1, 1) or (
                old.result_types[0].startswith("memref")
                and not old.operand_types[0].startswith("!llvm.struct")
            )
        case "llvm.intr.assume":
            return len(old.operands) > 1 and (len(old.operands), old.attributes["op_bundle_tags"]) != (
                3,
                '["align"]',
            )
        case "memref.atomic_rmw":
            return old.integer("kind") in (12, 13)  # mulf and muli
        case "memref.generic_atomic_rmw":
            return len(list(old.children)) == 1
    return "dense_resource" in old.attributes.get("initial_value", "")


def is_for_a_device(module: Op, name: str) -> bool:
    """Whether the function can only be run by the threads of a launch."""
    known, pending, seen = functions(module), [name], {name}
    scope = name.rpartition(".")[0] + "." if known[name] not in module.children else ""

    def outside_launches(op: Op) -> Iterator[Op]:
        yield op
        if op.name != "gpu.launch":
            yield from (inner for child in op.children for inner in outside_launches(child))

    while pending:
        for op in outside_launches(known[pending.pop()]):
            if (
                threads.OPS.fullmatch(threads.name_of(op))
                or op.name == "gpu.dynamic_shared_memory"
                or threads.known_sizes(op)
                or "nvvm.maxntid" in op.attributes
            ):
                return True
            if (callee := scope + op.attributes.get("callee", "@")[1:]) in known and callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return False
