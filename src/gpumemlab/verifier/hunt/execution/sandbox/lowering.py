"""Rewrites a module for the host: threads take turns, and what lowering would lose is checked."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from gpumemlab.ir import Op
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.types import MemRefType, read_type
from gpumemlab.verifier.hunt.execution.sandbox import trees
from gpumemlab.verifier.hunt.execution.sandbox.trees import (
    Value,
    constant,
    fresh,
    op,
    operands,
    region,
    results,
)

PASSES = (
    "expand-strided-metadata,lower-affine,arith-expand,convert-scf-to-cf,finalize-memref-to-llvm,"
    "convert-index-to-llvm,convert-arith-to-llvm,convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,"
    "reconcile-unrealized-casts"
)
_DECLARATIONS = """func.func private @rt_doubt(i1)
func.func private @rt_undefined(i1)
func.func private @rt_require(i1)
func.func private @rt_index(index, index)
func.func private @rt_extent(index)
func.func private @rt_claim(index, index)
func.func private @rt_slice(index, index, index, index)
func.func private @rt_launch(index, index, index, index, index, index) -> index
func.func private @rt_attribution(index)
func.func private @rt_barrier(index)
func.func private @rt_join()
"""
_RUNNABLE = re.compile(
    r"""(arith|index|cf|func|ub)\.\w+ | affine\.(apply|min|max|load|store|for|if|yield|(de)?linearize_index)
    | scf\.(if|for|while|condition|yield|execute_region|index_switch|parallel|reduce)
    | gpu\.(launch|terminator|barrier|(thread|block)_id|(block|grid)_dim)
    | memref\.(load|store|dim|rank|subview|view|(reinterpret_|memory_space_)?cast|(expand|collapse)_shape
              |extract_\w+|(de)?alloc|alloca(_scope(\.return)?)?|(generic_)?atomic_\w+|(get_)?global)
    | llvm\.(?!inline_asm|invoke|call_intrinsic|comdat)\w+ | llvm\.mlir\.(constant|zero|undef|poison)
    | llvm\.intr\.(mem(cpy|move|set)|lifetime\.\w+|assume|[su](min|max)|stack(save|restore))""",
    re.VERBOSE,
)
# An op with any other attribute may make a promise that nothing here checks.
_UNDERSTOOD = frozenset(
    """alignment callee case_operand_segments case_values cases constant elem_type function_type initial_value
    isDisjoint isExact isVolatile kind linkage msg name noWrapFlags nonNeg nontemporal op_bundle_sizes
    operandSegmentSizes overflowFlags position pred predicate rawConstantIndices reassociation dimension
    static_offsets static_output_shape static_sizes static_strides sym_name sym_visibility type unnamed_addr
    unsignedCmp value visibility_ workgroup_attributions""".split()  # noqa: SIM905
)
_DEFAULT = re.compile(r"#\w+\.\w+<(none|ccc)>|0 : i64")
_UNCHECKED = (
    "llvm.ptrtoint",
    "llvm.inttoptr",
    "memref.extract_aligned_pointer_as_index",
    "arith.fptosi",
    "arith.fptoui",
    "llvm.fptosi",
    "llvm.fptoui",
    "llvm.mlir.undef",
    "llvm.mlir.poison",
    "ub.poison",
)
_SPACE = r"\d+(?: : i\d+)?|#gpu\.address_space<\w+>"
_IN_A_SPACE = re.compile(rf"(memref<[^,<>]*(?:<[^<>]*>)?(?:, strided<[^>]*>)?), (?:{_SPACE})>")
_ACCESSES = {"memref.load": 0, "memref.store": 1, "memref.atomic_rmw": 1, "memref.generic_atomic_rmw": 0}
_DIVISION = re.compile(r"(arith|index)\.\w*(div|rem)[su]i?|llvm\.[su](div|rem)")
_IDS = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim")
_DYNAMIC = -(2**63)
_SITES = count()


def can_run(module: Op) -> bool:
    ops = list(module.walk())[1:]
    allocas = {each.results[0] for each in module.walk("llvm.alloca")}
    launched = {inner for launch in module.walk("gpu.launch") for inner in launch.walk()}
    types = {text for each in ops for text in each.operand_types + each.result_types}
    types.update(text for block, _ in trees.blocks(module) for text in block.argument_types)
    return (
        not module.attributes
        and all(_RUNNABLE.fullmatch(each.name) for each in ops)
        and all(each in launched for each in ops if each.name.startswith("gpu."))
        and not any(map(_has_no_lowering, ops))
        and allocas.issuperset(each.operands[0] for each in ops if ".lifetime." in each.name)
        and all(read_type(text) and "affine_map" not in text for text in types)
        and all(re.fullmatch(f"|{_SPACE}", getattr(read_type(text), "space", "")) for text in types)
    )


def _has_no_lowering(old: Op) -> bool:
    match old.name:
        case "scf.parallel":
            return len(old.operands) != 3
        case "gpu.launch":
            return len(old.operands) != 6
        case "llvm.intr.assume":
            return len(old.operands) > 1
        case "memref.atomic_rmw":
            return old.integer("kind") in (12, 13)  # mulf and muli
        case "memref.generic_atomic_rmw":
            return len(list(old.children)) == 1
    return "dense_resource" in old.attributes.get("initial_value", "")


def for_host(module: Op, prefix: str) -> str:
    """The module's functions and globals, with a prefix to each name. It must have no affine op left."""
    text = "".join(map(print_op, trees.rewritten(module, _checked).children))
    text = re.sub(r'(@(?!rt_)|sym_name = ")', rf"\1{prefix}", text)
    text = re.sub(r"\bptr<\d+>", "ptr", text).replace("llvm.addrspacecast", "llvm.bitcast")
    return _IN_A_SPACE.sub(r"\1>", text)


def declarations(text: str) -> str:
    """Of the runtime's functions, for text that `for_host` has made."""
    kept = sorted(set(re.findall(r"@rt_keep_(\w+)", text)))
    return _DECLARATIONS + "".join(
        f"func.func private @rt_keep_{each}({bytes.fromhex(each).decode()})\n" for each in kept
    )


def _call(name: str, *arguments: Value, gives: tuple[Value, ...] = ()) -> Op:
    return op("func.call", arguments, gives, callee=f"@rt_{name}")


def _doubt() -> list[Op]:
    ops: list[Op] = []
    ops.append(_call("doubt", constant(ops, 1, "i1")))
    return ops


def _checked(old: Op) -> Iterator[Op]:
    strange = {
        key for key, text in old.attributes.items() if key not in _UNDERSTOOD and not _DEFAULT.fullmatch(text)
    }
    if old.name.endswith(".func"):
        yield _plain_function(old, strange)
        return
    if (strange or _is_up_to_the_target(old)) and not old.symbol:
        yield from _doubt()
    ops: list[Op] = []
    match old.name:
        case "arith.constant" | "index.constant" | "llvm.mlir.constant":
            plain = fresh(old.result_types[0])
            ops += [replace(old, results=plain[:1]), *_unfoldable(plain, *results(old))]
        case name if _DIVISION.fullmatch(name):
            divisor = fresh(old.operand_types[1])
            ops += _unfoldable(operands(old)[1], divisor)
            ops += _kept(replace(old, operands=(old.operands[0], divisor[0])))
        case "llvm.load":
            ops += _kept(old)
        case name if name in _ACCESSES:
            memref, *indices = operands(old)[_ACCESSES[name] :]
            for axis, index in enumerate(indices):
                ops.append(_call("index", index, _size(ops, memref, axis)))
            ops += _kept(old) if name == "memref.load" else [old]
        case "memref.alloc" | "memref.alloca":
            ops += [*(_call("extent", size) for size in operands(old)), old]
        case "memref.dim":
            ops += [
                _call("index", operands(old)[1], constant(ops, len(_memref(old.operand_types[0]).sizes))),
                old,
            ]
        case "memref.subview":
            ops += [*_within_source(old), old]
        case "memref.cast":
            ops += [*_agrees_with_type(old), old]
        case "memref.memory_space_cast":
            ops.append(replace(old, name="memref.cast"))
        case "memref.alloca_scope":
            ops.append(_scoped(replace(old, name="scf.execute_region")))
        case "memref.alloca_scope.return":
            ops.append(replace(old, name="scf.yield"))
        case "scf.for":
            step, stuck = operands(old)[2], fresh("i1")
            at_most = f"{7 if 'unsignedCmp' in old.attributes else 3} : i64"
            ops.append(op("arith.cmpi", [step, constant(ops, 0, step[1])], [stuck], predicate=at_most))
            ops += [_call("undefined", stuck), _scoped(old) if any(old.walk("memref.alloca")) else old]
        case "cf.assert":
            ops.append(_call("require", *operands(old)))
        case "gpu.barrier":
            ops.append(_call("barrier", constant(ops, next(_SITES))))
        case "gpu.launch":
            ops += _launch(old)
        case "scf.parallel":
            ops += _parallel(old)
        case _:
            ops.append(old)
    yield from ops


def _plain_function(function: Op, strange: set[str]) -> Op:
    body = function.regions[0]
    plain = trees.with_attributes(
        function, dict.fromkeys(strange | ({"linkage", "sym_visibility"} if body else set()))
    )
    return trees.with_block(plain, body[0], [*_doubt(), *body[0].ops]) if strange and body else plain


def _memref(text: str) -> MemRefType:
    type_ = read_type(text)
    assert isinstance(type_, MemRefType)
    return type_


def _is_up_to_the_target(old: Op) -> bool:
    """Such as who shares an allocation, or which of two lies first."""
    if old.name.endswith((".alloc", ".alloca")):
        return bool(re.search(r"(\b3|workgroup>)( : i\d+)?>$", old.result_types[0]))
    if old.name == "llvm.icmp":
        return "ptr" in old.operand_types[0] and old.integer("predicate") > 1
    return old.name in _UNCHECKED


def _unfoldable(value: Value, copy: Value) -> list[Op]:
    """Lowering and translation fold constants, and would fold an overflow or a division by zero away."""
    if value[1] != "index":
        return [op("llvm.freeze", [value], [copy])]
    wide, frozen = fresh("i64"), fresh("i64")
    return [
        op("index.casts", [value], [wide]),
        op("llvm.freeze", [wide], [frozen]),
        op("index.casts", [frozen], [copy]),
    ]


def _kept(old: Op) -> list[Op]:
    """Lowering would remove an unused op, though it may be undefined. `guards` removes the call."""
    return [old, _call(f"keep_{old.result_types[0].encode().hex()}", *results(old))]


def _size(ops: list[Op], memref: Value, axis: int) -> Value:
    if (known := _memref(memref[1]).sizes[axis]) is not None:
        return constant(ops, known)
    size = fresh("index")
    ops.append(op("memref.dim", [memref, constant(ops, axis)], [size]))
    return size


def _within_source(subview: Op) -> list[Op]:
    ops: list[Op] = []
    source, *given = operands(subview)
    dynamic = iter(given)
    columns = [
        [
            next(dynamic) if number == _DYNAMIC else constant(ops, number)
            for number in subview.integers(f"static_{key}")
        ]
        for key in ("offsets", "sizes", "strides")
    ]
    for axis, row in enumerate(zip(*columns, strict=True)):
        ops.append(_call("slice", *row, _size(ops, source, axis)))
    return ops


def _agrees_with_type(cast: Op) -> list[Op]:
    type_ = _memref(cast.result_types[0])
    claims = [type_.offset, *type_.sizes, *type_.strides]
    base = "memref<" + re.sub(r"^memref<([\d?]+x)*|, strided<[^>]*>", "", cast.operand_types[0])
    fields = trees.several([base] + ["index"] * len(claims))
    ops = [op("memref.extract_strided_metadata", operands(cast), fields)]
    for field, claim in zip(fields[1:], claims, strict=True):
        if claim is not None:
            ops.append(_call("claim", field, constant(ops, claim)))
    return ops


def _scoped(old: Op) -> Op:
    """Its allocas die at the end of its region."""
    ((body,),), mark = old.regions, fresh("!llvm.ptr")
    ops = [
        op("llvm.intr.stacksave", (), [mark]),
        *body.ops[:-1],
        op("llvm.intr.stackrestore", [mark]),
        body.ops[-1],
    ]
    return trees.with_block(old, body, ops)


def _launch(launch: Op) -> list[Op]:
    sizes, (entry, *others) = operands(launch)[:6], launch.regions[0]
    named, rest = trees.arguments(entry), fresh("index")
    ops = [_call("launch", *sizes, gives=(rest,))]
    for axis in (3, 4, 5, 0, 1, 2):
        ops.append(op("arith.remui", [rest, sizes[axis]], [named[axis]]))
        ops.append(op("arith.divui", [rest, sizes[axis]], [rest := fresh("index")]))
        ops.append(op("arith.maxui", [sizes[axis]] * 2, [named[6 + axis]]))
    for number, buffer in enumerate(named[12:], 1):
        shared = number <= launch.integer("workgroup_attributions")
        ops.append(_call("attribution", constant(ops, number if shared else 0)))
        ops.append(op("memref.alloc", (), [buffer], operandSegmentSizes="array<i32: 0, 0>"))

    def in_thread(old: Op) -> list[Op]:
        if old.name in _IDS:
            value = named[3 * _IDS.index(old.name) + "xyz".index(old.attributes["dimension"][-2])]
            return [op("arith.maxui", [value] * 2, results(old))]
        return [_call("join"), op("scf.yield")] if old.name == "gpu.terminator" else [old]

    body = replace(entry, arguments=(), argument_types=(), ops=(*ops, *entry.ops))
    return [trees.rewritten(op("scf.execute_region", (), (), (body, *others)), in_thread)]


def _parallel(loop: Op) -> list[Op]:
    """Each iteration is a thread."""
    ops: list[Op] = []
    (lower, upper, step), ((body,),) = operands(loop), loop.regions
    span, trips, number, distance = (fresh("index") for _ in range(4))
    ones = [constant(ops, 1)] * 5
    ops += [op("arith.subi", [upper, lower], [span]), op("arith.ceildivsi", [span, step], [trips])]
    ops += [_call("launch", trips, *ones, gives=(number,)), op("arith.muli", [number, step], [distance])]
    ops += [op("arith.addi", [lower, distance], trees.arguments(body)), *body.ops[:-1], _call("join")]
    return [op("scf.execute_region", (), (), region([*ops, op("scf.yield")]))]
