"""Rewrites a module for the host: threads take turns, and what lowering would lose is checked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gpumemlab.ir import Block, Op
from gpumemlab.ir.printer import print_op
from gpumemlab.ir.text import dictionary, split
from gpumemlab.verifier.hunt.execution.sandbox import promises, threads, trees
from gpumemlab.verifier.hunt.execution.sandbox.attributes import sorted_out, without
from gpumemlab.verifier.hunt.execution.sandbox.calls import spelled_signature
from gpumemlab.verifier.hunt.execution.sandbox.runnable import SPACE, functions, symbols
from gpumemlab.verifier.hunt.execution.sandbox.trees import (
    Value,
    doubt,
    fresh,
    let,
    op,
    operands,
    results,
    tell,
)

FIRST_PASSES = "lower-affine,scf-forall-to-parallel"
"""These come between `marks.marked` and `for_host`, and leave fewer kinds of access and of parallel loop."""

PASSES = (
    "convert-vector-to-scf{full-unroll},expand-strided-metadata,lower-affine,arith-expand,convert-scf-to-cf,"
    "convert-vector-to-llvm{force-32bit-vector-indices=false},convert-math-to-llvm,convert-math-to-libm,"
    "convert-arith-to-llvm,finalize-memref-to-llvm,"
    "convert-index-to-llvm,convert-arith-to-llvm,convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,"
    "reconcile-unrealized-casts"
)
_IN_A_SPACE = re.compile(rf"(memref<[^,<>]*(?:<[^<>]*>)?(?:, strided<[^>]*>)?), (?:{SPACE})>")
_SHARED = re.compile(r"(\b3|workgroup>)( : i\d+)?>?$")
_DIVISION = re.compile(r"(arith|index)\.\w*(div|rem)[su]i?|llvm\.[su](div|rem)")
_READS = re.compile(
    r"(llvm|memref|vector)\.(load|maskedload|transfer_read|gather)|llvm\.intr\.masked\..*(load|gather)"
)
_LIBRARY = {
    "@malloc": "malloc",
    "@free": "free",
    "@aligned_alloc": "aligned_alloc",
    "@memrefCopy": "memrefCopy",
}
_DEVICE_MATH = re.compile(
    r"@__nv_(exp(2|m1)?|log(2|10|1p)?|r?sqrt|cbrt|fma|a?(sin|cos|tan)h?|atan2|erfc?|floor|ceil|round|trunc)f?"
    r"|@__nv_(fabs|pow|rint|fmax|fmin|fmod)f?"
)
_RENAMED = {
    "fabs": "math.absf",
    "pow": "math.powf",
    "rint": "math.roundeven",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
    "fmod": "arith.remf",
}


def shared_globals(module: Op) -> Iterator[str]:
    for name, each in symbols(module).items():
        if _SHARED.search(each.attributes.get("addr_space", each.attributes.get("type", ""))):
            yield name


def for_host(module: Op, prefix: str, declarations: dict[str, str]) -> str:
    """The module's functions and globals, with a prefix to each name. Adds what they call of the runtime."""
    known, texts = functions(module), []

    def call(old: Op) -> list[Op]:
        if not old.name.startswith("rt."):
            return [old]
        name = old.name.replace(".", "_")
        declarations[name] = (
            f"func.func private @{name}({', '.join(old.operand_types)}) -> ({', '.join(old.result_types)})"
        )
        return [replace(old, name="func.call", attributes={**old.attributes, "callee": f"@{name}"})]

    for name, symbol in symbols(module).items():
        scope = name.removesuffix(symbol.string("sym_name"))
        if name in known:
            checked = trees.rewritten(symbol, lambda old, scope=scope: _checked(old, known, scope))  # type: ignore[misc]
            new = trees.rewritten(_plain_function(checked), call)
        else:
            new = without(symbol, sorted_out(symbol)[0])
        texts.append(re.sub(r'(@(?!rt_)|sym_name = ")', rf"\g<1>{prefix}{scope}", print_op(new)))
    return in_one_space("".join(texts))


def in_one_space(text: str) -> str:
    text = re.sub(r"\bptr<\d+>", "ptr", text).replace("llvm.addrspacecast", "llvm.bitcast")
    return _IN_A_SPACE.sub(r"\1>", text)


def _checked(old: Op, known: Mapping[str, Op], scope: str) -> list[Op]:
    ops: list[Op] = []
    if old.name.startswith("rt."):
        return [old]
    dropped, strange = sorted_out(old)
    target = known.get(scope + old.attributes.get("callee", old.attributes.get("global_name", "@"))[1:])
    if strange or _is_up_to_the_target(old) or (target and old.name == "llvm.mlir.addressof"):
        doubt(ops)
    if any("fastmath<contract>" in text for text in old.attributes.values()):
        tell(ops, "reduce", 1)  # like a sum of floats, it has one right result only if nothing is rounded
    if old.name in ("func.call", "llvm.call"):
        threads.before_call(ops)
    old = without(old, dropped | (strange & {"arg_attrs"}))
    promises.check(ops, old)
    old = _as_transfer(ops, old) if old.name in ("vector.load", "vector.store") else old
    external = old.attributes.get("callee", "") if target and not target.regions[0] else ""
    match old.name:
        case "arith.constant" | "index.constant" | "llvm.mlir.constant":
            plain = fresh(old.result_types[0])
            ops.append(replace(old, results=plain[:1]))
            trees.define(ops, results(old)[0], _unfoldable(ops, plain))
        case name if _DIVISION.fullmatch(name):
            divisor = _unfoldable(ops, operands(old)[1])
            ops += _kept(replace(old, operands=(old.operands[0], divisor[0])))
        case name if _READS.fullmatch(name):
            ops += _kept(old)
        case "llvm.call" if external in _LIBRARY:
            ops.append(op(f"rt.{_LIBRARY[external]}", operands(old), results(old)))
        case "llvm.call" if found := _DEVICE_MATH.fullmatch(external):
            ops.append(
                op(f"math.{found[1]}" if found[1] else _RENAMED[found[5]], operands(old), results(old))
            )
        case "memref.memory_space_cast":
            ops.append(replace(old, name="memref.cast"))
        case "memref.alloca_scope":
            ops.append(_scoped(replace(old, name="scf.execute_region")))
        case "memref.alloca_scope.return":
            ops.append(replace(old, name="scf.yield"))
        case "scf.for":
            ops.append(_scoped(old) if any(old.walk("memref.alloca")) else old)
        case "scf.parallel":
            threads.parallel(ops, _scoped(old) if any(old.walk("memref.alloca")) else old)
        case "cf.assert":
            tell(ops, "require", *operands(old))
        case "gpu.launch":
            threads.launch(ops, old)
        case "gpu.launch_func":
            threads.launch_function(ops, old, known)
        case "gpu.dynamic_shared_memory":
            threads.dynamic_shared_memory(ops, old)
        case "gpu.return":
            ops.append(replace(old, name="func.return"))
        case _ if threads.OPS.fullmatch(threads.name_of(old)):
            threads.in_thread(ops, old)
        case _:
            ops.append(old)
    return ops


def _as_transfer(ops: list[Op], access: Op) -> Op:
    """MLIR lowers a load or store of several dimensions only when it is written as a transfer."""
    reads, given = access.name == "vector.load", operands(access)
    vector = access.result_types[0] if reads else given[0][1]
    shape, rank = promises.vector_shape(vector), len(given) - (1 if reads else 2)
    if len(shape) < 2 or "vector" in given[-rank - 1][1]:
        return access
    axes = [f"d{axis}" for axis in range(rank)]
    padding = [let(ops, "ub.poison", (), re.sub(r"vector<(\d+x)*|>", "", vector))] if reads else []
    return op(
        f"vector.transfer_{'read' if reads else 'write'}",
        given + padding,
        results(access),
        in_bounds=f"[{', '.join(['true'] * len(shape))}]",
        permutation_map=f"affine_map<({', '.join(axes)}) -> ({', '.join(axes[-len(shape) :])})>",
        operandSegmentSizes=f"array<i32: 1, {rank}, 1, 0>" if reads else f"array<i32: 1, 1, {rank}, 0>",
    )


def _plain_function(function: Op) -> Op:
    dropped, strange = sorted_out(function)
    if not function.regions[0]:
        return without(function, dropped | strange)
    (entry, *others), ops = function.regions[0], list[Op]()
    count = len(spelled_signature(function)[0])
    if strange:
        doubt(ops)
    threads.enter_kernel(ops, function)
    threads.attributions(ops, function, trees.arguments(entry)[count:])
    _keep_apart(ops, function, trees.arguments(entry)[:count])
    entry = Block(entry.label, entry.arguments[:count], entry.argument_types[:count], (*ops, *entry.ops))
    plain = without(function, dropped | strange | {"linkage", "sym_visibility", "workgroup_attributions"})
    return replace(plain, name=plain.name.replace("gpu.", "func."), regions=((entry, *others),))


def _keep_apart(ops: list[Op], function: Op, parameters: list[Value]) -> None:
    """A `noalias` argument is surely apart only if it has a buffer of its own."""
    promised = [
        n
        for n, each in enumerate(split(function.attributes.get("arg_attrs", "[]")[1:-1]))
        if "llvm.noalias" in dictionary(each)
    ]
    addresses = {
        n: let(ops, "llvm.ptrtoint", [value], "i64")
        if "ptr" in value[1][:9]
        else let(
            ops, "arith.index_cast", [let(ops, "memref.extract_aligned_pointer_as_index", [value])], "i64"
        )
        for n, value in enumerate(parameters)
        if promised and value[1].startswith(("!llvm.ptr", "memref<"))
    }
    for one in addresses.keys() & promised:
        for other in addresses.keys() - {one}:
            tell(ops, "apart", addresses[one], addresses[other])


def _is_up_to_the_target(old: Op) -> bool:
    """Such as who shares an allocation, or which of two lies first."""
    if old.name.endswith((".alloc", ".alloca")):
        return bool(re.search(r"(\b3|workgroup>)( : i\d+)?>$", old.result_types[0]))
    if old.name == "llvm.icmp":
        return "ptr" in old.operand_types[0] and old.integer("predicate") > 1
    return False


def _unfoldable(ops: list[Op], value: Value) -> Value:
    """Lowering and translation fold constants, and would fold an overflow or a division by zero away."""
    if value[1] == "index":
        return let(ops, "index.casts", [_unfoldable(ops, let(ops, "index.casts", [value], "i64"))])
    is_llvm = not value[1].startswith("vector") or (
        len(promises.vector_shape(value[1])) == 1 and "index" not in value[1]
    )
    return let(ops, "llvm.freeze", [value], value[1]) if is_llvm else value


def _kept(old: Op) -> list[Op]:
    """Lowering would remove an unused op, though it may be undefined. `guards` removes the call."""
    return [old, op(f"rt.keep_{in_one_space(old.result_types[0]).encode().hex()}", results(old))]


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
