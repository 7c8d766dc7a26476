"""Small random changes to a module. Each returns None where it does not fit; mlir-opt checks the rest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

from gpumemlab.ir import Block, Op, parse_module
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

_ALIGNMENTS = [None, *(f"{n} : i64" for n in (1, 2, 4, 16, 64))]
_ATTRIBUTES = {
    r"arith\.(add|sub|mul|shl|trunc)i": (
        "overflowFlags",
        [f"#arith.overflow<{f}>" for f in ("none", "nsw", "nuw")],
    ),
    r"llvm\.(add|sub|mul|shl|trunc)": ("overflowFlags", [f"{n} : i32" for n in range(4)]),
    r"arith\.(div|shr)[su]i|llvm\.([su]div|[al]shr)": ("isExact", [None, "unit"]),
    r"llvm\.or": ("isDisjoint", [None, "unit"]),
    r"llvm\.zext": ("nonNeg", [None, "unit"]),
    r"arith\.cmp[if]|llvm\.icmp": ("predicate", [f"{n} : i64" for n in range(10)]),
    r"(llvm|memref)\.(load|store|alloca)": ("alignment", _ALIGNMENTS),
    r"llvm\.(load|store)": ("volatile_", [None, "unit"]),
    r"memref\.(load|store)": ("nontemporal", [None, "true"]),
    r"llvm\.getelementptr": ("noWrapFlags", [f"{n} : i32" for n in (0, 2, 3, 4, 7)]),
    r"memref\.atomic_rmw": ("kind", [f"{n} : i64" for n in (1, 2, 3, 6, 7, 10, 11, 13, 14, 15)]),
    r"scf\.for": ("unsignedCmp", [None, "unit"]),
    r"gpu\.\w+_(id|dim)": ("dimension", [f"#gpu<dim {axis}>" for axis in "xyz"]),
    r"gpu\.shuffle": ("mode", [f"#gpu<shuffle_mode {mode}>" for mode in ("xor", "up", "down", "idx")]),
    r"nvvm\.shfl\.sync": ("kind", [f"#nvvm<shfl_kind {kind}>" for kind in ("bfly", "up", "down", "idx")]),
    r"gpu\.\w+_reduce": (
        "op",
        [f"#gpu<all_reduce_op {kind}>" for kind in ("add", "xor", "maxsi", "maxnumf")],
    ),
    r"llvm\.atomicrmw": ("bin_op", [f"{n} : i64" for n in (0, 1, 2, 6, 7, 11, 12)]),
    r"llvm\.fcmp": ("predicate", [f"{n} : i64" for n in range(1, 14)]),
    r"affine\.linearize_index": ("disjoint", ["true", "false"]),
    r"vector\.transfer_\w+": (
        "in_bounds",
        ["[true]", "[false]", "[true, true]", "[true, false]", "[false, true]"],
    ),
    r"vector\.reduction": ("kind", [f"#vector.kind<{kind}>" for kind in ("add", "mul", "xor", "maxsi")]),
}
_FAMILIES = [
    [f"{dialect}.{name}" for name in names.split()]
    for dialect, names in [
        ("arith", "addi subi muli shli"),
        ("arith", "andi ori xori maxsi minsi maxui minui remsi remui floordivsi ceildivsi ceildivui"),
        ("arith", "divsi divui shrsi shrui"),
        ("arith", "index_cast index_castui"),
        ("arith", "addf subf mulf"),
        ("llvm", "add sub mul shl"),
        ("index", "add sub mul and or xor shl shrs shru maxs maxu mins minu"),
        ("index", "divs divu ceildivs ceildivu floordivs rems remu"),
        ("affine", "min max"),
        ("llvm", "udiv sdiv lshr ashr"),
        ("llvm", "and or xor urem srem"),
        ("llvm", "sext zext"),
        ("llvm", "fadd fsub fmul fdiv"),
        ("nvvm.read.ptx.sreg", "tid.x tid.y tid.z ctaid.x ctaid.y ctaid.z ntid.x ntid.y nctaid.x laneid"),
        ("llvm", "intr.memcpy intr.memmove"),
        ("llvm", "intr.lifetime.start intr.lifetime.end"),
        ("llvm", "mlir.undef mlir.poison mlir.zero"),
        ("memref", "alloc alloca"),
        ("gpu", "thread_id block_id block_dim grid_dim global_id"),
    ]
]
_LISTS = re.compile(
    r"(static_)?position|range|static_(basis|offsets|strides|output_shape)|map|condition|\w+BoundMap"
    r"|mask(_dim_sizes)?|offsets|len|cluster_size|cases|case_values"
)
_SPACES = ["1", "3", "5", *(f"#gpu.address_space<{name}>" for name in ("global", "workgroup", "private"))]
_ONCE = {"operandSegmentSizes": "array<i32: 1, 1, 1, 0>"}
_LAUNCH = {
    "operandSegmentSizes": "array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0>",
    "workgroup_attributions": "0 : i64",
}


@dataclass(frozen=True)
class Spot:
    """An op in a function, and what can be used just before it."""

    module: Op
    block: Block
    at: int
    visible: Sequence[Value]
    dice: Random

    @property
    def op(self) -> Op:
        return self.block.ops[self.at]

    def put(self, ops: Sequence[Op], replacing: int = 0) -> Op:
        old = self.block.ops
        return trees.with_block(self.module, self.block, [*old[: self.at], *ops, *old[self.at + replacing :]])

    def pick(self, pattern: str) -> Value | None:
        fitting = [value for value in self.visible if re.fullmatch(pattern, value[1])]
        return self.dice.choice(fitting) if fitting else None

    def span(self) -> Sequence[Op]:
        """A few ops from here on, short of the terminator."""
        return self.block.ops[self.at : -1][: self.dice.choice([1, 1, 2, 3, 9])]


def change_attribute(spot: Spot) -> Op | None:
    choices = [entry for pattern, entry in _ATTRIBUTES.items() if re.fullmatch(pattern, spot.op.name)]
    if not choices:
        return None
    key, texts = spot.dice.choice(choices)
    return spot.put([trees.with_attributes(spot.op, {key: spot.dice.choice(texts)})], 1)


def change_number(spot: Spot) -> Op | None:
    key = "rawConstantIndices" if "rawConstantIndices" in spot.op.attributes else "value"
    text = spot.op.attributes.get(key, "")
    if not (found := re.search(r"(?<![\w.-])\d+(?= : i(?!1$)|>$)", text)):
        return None
    number = spot.dice.choice([int(found[0]) + 1, int(found[0]) - 1, 0])
    return spot.put(
        [trees.with_attributes(spot.op, {key: f"{text[: found.start()]}{number}{text[found.end() :]}"})], 1
    )


def change_listed_number(spot: Spot) -> Op | None:
    """In a position, a range, a map or the like."""
    numbers = [
        (key, found)
        for key, text in spot.op.attributes.items()
        if _LISTS.fullmatch(key)
        for found in re.finditer(r"(?<![\w.-])\d+(?![\w.])", text)
    ]
    if not numbers:
        return None
    key, found = spot.dice.choice(numbers)
    number = int(found[0]) + spot.dice.choice([1, -1])
    text = f"{found.string[: found.start()]}{number}{found.string[found.end() :]}"
    return spot.put([trees.with_attributes(spot.op, {key: text})], 1)


def swap_operands(spot: Spot) -> Op | None:
    old, types = list(spot.op.operands), spot.op.operand_types
    pairs = [(a, b) for a, b in combinations(range(len(old)), 2) if types[a] == types[b] and old[a] != old[b]]
    if not pairs:
        return None
    a, b = spot.dice.choice(pairs)
    old[a], old[b] = old[b], old[a]
    return spot.put([replace(spot.op, operands=tuple(old))], 1)


def change_successor(spot: Spot) -> Op | None:
    if not spot.op.successors:
        return None
    region = next(each for owner in spot.module.walk() for each in owner.regions if spot.block in each)
    labels = list(spot.op.successors)
    labels[spot.dice.randrange(len(labels))] = spot.dice.choice(region[1:]).label
    return spot.put(
        [replace(spot.op, successors=spot.dice.choice([tuple(labels), spot.op.successors[::-1]]))], 1
    )


def parallelize(spot: Spot) -> Op | None:
    if spot.op.name != "scf.for" or spot.op.results:
        return None
    ((body,),) = spot.op.regions
    ops = [*body.ops[:-1], op("scf.reduce")]
    return spot.put(
        [op("scf.parallel", operands(spot.op), (), region(ops, trees.arguments(body)), **_ONCE)], 1
    )


def change_op(spot: Spot) -> Op | None:
    family = next((family for family in _FAMILIES if spot.op.name in family), None)
    return family and spot.put([replace(spot.op, name=spot.dice.choice(family))], 1)


def change_operand(spot: Spot) -> Op | None:
    if not spot.op.operands:
        return None
    names, at = list(spot.op.operands), spot.dice.randrange(len(spot.op.operands))
    if not (other := spot.pick(re.escape(spot.op.operand_types[at]))):
        return None
    names[at] = other[0]
    return spot.put([replace(spot.op, operands=tuple(names))], 1)


def change_space(spot: Spot) -> Op | None:
    if spot.op.name == "gpu.launch" and len(spot.op.regions[0][0].arguments) > 12:
        shared = int(not spot.op.integer("workgroup_attributions"))
        moved = spot.put([trees.with_attributes(spot.op, {"workgroup_attributions": f"{shared} : i64"})], 1)
        return _retyped(moved, *(f"<{name}>" for name in ("workgroup", "private")[:: -1 if shared else 1]))
    if spot.op.name not in ("memref.alloc", "memref.alloca") or "," in spot.op.result_types[0]:
        return None
    ((name, old),) = results(spot.op)
    new = f"{old[:-1]}, {spot.dice.choice(_SPACES)}>"

    def retype(user: Op) -> list[Op]:
        taken, given = (
            [new if each == name else type_ for each, type_ in side]
            for side in (operands(user), results(user))
        )
        return [replace(user, operand_types=tuple(taken), result_types=tuple(given))]

    return trees.rewritten(spot.module, retype)


def _retyped(module: Op, old: str, new: str) -> Op:
    return parse_module(print_op(module).replace(old, new))


def reorder(spot: Spot) -> Op | None:
    """Sink an op below the next few."""
    first, *later = spot.span() or [None]
    if not later or any(
        name in first.results for each in later for inner in each.walk() for name in inner.operands
    ):
        return None
    return spot.put([*later, first], 1 + len(later))


def hoist(spot: Spot) -> Op | None:
    """Move an op out of a region."""
    inner = spot.op.regions and spot.op.regions[0] and spot.op.regions[0][0]
    known = {name for name, _ in spot.visible}
    free = [each for each in inner.ops[:-1] if known.issuperset(each.operands)] if inner else []
    if not free:
        return None
    moved = spot.dice.choice(free)
    return spot.put(
        [moved, trees.with_block(spot.op, inner, [each for each in inner.ops if each is not moved])], 1
    )


def drop(spot: Spot) -> Op | None:
    others = {name: spot.pick(re.escape(type_)) for name, type_ in results(spot.op)}
    if not spot.span() or not all(others.values()):
        return None
    return trees.renamed(spot.put([], 1), {name: other[0] for name, other in others.items()})


def drop_barrier(spot: Spot) -> Op | None:
    return spot.put([], 1) if "barrier" in spot.op.name + spot.op.attributes.get("intrin", "") else None


def repeat(spot: Spot) -> Op | None:
    """Run an op again, a little later."""
    if not (span := spot.span()) or spot.op.regions:
        return None
    again = replace(spot.op, results=tuple(name for name, _ in trees.several(spot.op.result_types)))
    return spot.put([*span, again], len(span))


def add_access(spot: Spot) -> Op | None:
    """A load, a store of what was loaded, a store of something else, or a store that is undone."""
    if not (place := spot.pick(r"memref<.*|!llvm\.ptr")) or not (type_ := read_type(place[1])):
        return None
    ops: list[Op] = []
    if isinstance(type_, MemRefType):
        index = spot.pick("index") if spot.dice.random() < 0.3 else None
        where = [place, *(index or constant(ops, spot.dice.choice([0, 0, 1, 4])) for _ in type_.sizes)]
        dialect, element = "memref", re.match(r"memref<(?:[\d?]+x)*(vector<.*?>|[^,>]*)", place[1])[1]
    else:
        dialect, where, element = "llvm", [place], spot.dice.choice(["i8", "i32", "i32", "i64"])
    old = fresh(element)
    other = spot.pick(re.escape(element)) or old
    stored = spot.dice.choice([[], [], [old], [other], [other, old]])
    return spot.put(
        [
            *ops,
            op(f"{dialect}.load", where, [old]),
            *(op(f"{dialect}.store", [each, *where]) for each in stored),
        ]
    )


def add_free(spot: Spot) -> Op | None:
    allocas = [
        results(each)[0] for each in spot.module.walk("llvm.alloca") if results(each)[0] in spot.visible
    ]
    if allocas:
        return spot.put(
            [op(f"llvm.intr.lifetime.{spot.dice.choice(['start', 'end'])}", [spot.dice.choice(allocas)])]
        )
    memref = spot.pick(r"memref<[^,]*")
    return memref and spot.put([op("memref.dealloc", [memref])])


def add_barrier(spot: Spot) -> Op | None:
    owners = [each for each in spot.module.walk() if each is not spot.op and spot.op in each.walk()]
    if any("nvvm.kernel" in each.attributes for each in owners):
        return spot.put([op("nvvm.barrier0")])
    return (
        spot.put([op("gpu.barrier")])
        if any(each.name in ("gpu.launch", "gpu.func") for each in owners)
        else None
    )


def _used_later(spot: Spot, span: Sequence[Op]) -> list[Value]:
    inside = {inner for each in span for inner in each.walk()}
    used = {name for each in spot.module.walk() if each not in inside for name in each.operands}
    return [value for each in span for value in results(each) if value[0] in used]


def _in_place_of(spot: Spot, span: Sequence[Op], ops: Sequence[Op], old: Sequence[Value]) -> Op:
    """The last of the new ops gives the values that the span gave."""
    hole = op("hole")
    names = dict(zip((name for name, _ in old), ops[-1].results, strict=True))
    return trees.rewritten(
        trees.renamed(spot.put([hole], len(span)), names), lambda each: ops if each.name == "hole" else [each]
    )


def wrap(spot: Spot) -> Op | None:
    if not (span := spot.span()):
        return None
    live, ops, dice = _used_later(spot, span), [], spot.dice
    made = trees.several([type_ for _, type_ in live])
    kind = dice.choice(
        ["region", "scope"] + ([] if live else ["if", "if", "for", "for", "parallel", "launch"])
    )
    body = [*span, op("scf.yield", live)]
    counts = (
        [constant(ops, n) for n in (0, dice.choice([1, 1, 2]), 1)]
        if kind in ("for", "parallel", "launch")
        else []
    )
    match kind:
        case "region":
            ops.append(op("scf.execute_region", (), made, region(body)))
        case "scope":
            ops.append(
                op("memref.alloca_scope", (), made, region([*span, op("memref.alloca_scope.return", live)]))
            )
        case "if":
            test, number = fresh("i1"), spot.pick("i32|i8|index") or constant(ops, 1)
            ops.append(
                op(
                    "arith.cmpi",
                    [number, constant(ops, dice.randrange(3), number[1])],
                    [test],
                    predicate=f"{dice.choice([1, 9])} : i64",
                )
            )
            ops.append(op("scf.if", [test], (), region(body), ()))
        case "for":
            bounds = counts[0], dice.choice([counts[1], spot.pick("index") or counts[1]]), counts[2]
            ops.append(op("scf.for", bounds, (), region(body, [fresh("index")])))
        case "parallel":
            ending = op("scf.reduce")
            ops.append(op("scf.parallel", counts, (), region([*span, ending], [fresh("index")]), **_ONCE))
        case "launch":
            sizes, ids = [counts[2]] * 3 + [counts[1]] + [counts[2]] * 2, [fresh("index") for _ in range(12)]
            ops.append(op("gpu.launch", sizes, (), region([*span, op("gpu.terminator")], ids), **_LAUNCH))
    return _in_place_of(spot, span, ops, live)


def _function(
    name: str, taken: Sequence[Value], ops: Sequence[Op], given: Sequence[Value], **more: str
) -> Op:
    type_ = " -> ".join(f"({', '.join(text for _, text in side)})" for side in (taken, given))
    body = region([*ops, op("func.return", given)], taken)
    return op("func.func", (), (), body, sym_name=f'"{name}"', function_type=type_, **more)


def _with_function(module: Op, function: Op) -> Op:
    return trees.with_block(module, module.regions[0][0], [*module.children, function])


def outline(spot: Spot) -> Op | None:
    """Move a few ops into a private function."""
    if not (span := spot.span()):
        return None
    used, live = (
        {name for each in span for inner in each.walk() for name in inner.operands},
        _used_later(spot, span),
    )
    taken, name = (
        [value for value in spot.visible if value[0] in used],
        f"part{len(list(spot.module.children))}",
    )
    call = op("func.call", taken, trees.several([type_ for _, type_ in live]), callee=f"@{name}")
    return _with_function(
        _in_place_of(spot, span, [call], live), _function(name, taken, span, live, sym_visibility='"private"')
    )


def add_caller(spot: Spot) -> Op | None:
    """Make a function private, and call it with some arguments fixed, repeated or poison."""
    callee = next((each for each in spot.module.children if spot.op in each.walk()), None)
    ending = next(callee.walk("func.return"), None)
    if callee.name != "func.func" or not ending:
        return None
    taken, ops, passed = [fresh(type_) for type_ in callee.regions[0][0].argument_types], [], []
    for value in taken:
        choice = spot.dice.randrange(6)
        if choice == 0:
            value = spot.dice.choice([each for each in taken if each[1] == value[1]])
        elif choice == 1 and re.fullmatch(r"i\d+|index", value[1]):
            value = constant(ops, spot.dice.randrange(2), value[1])
        elif choice == 2 and re.fullmatch(r"i\d+", value[1]):
            ops.append(op("arith.shli", [value, value], [value := fresh(value[1])]))
        elif choice == 2 and re.fullmatch(r"memref<[^,?]*", value[1]):
            ops.append(
                op("memref.alloca", (), [value := fresh(value[1])], operandSegmentSizes="array<i32: 0, 0>")
            )
        passed.append(value)
    given = trees.several(ending.operand_types)
    ops.append(op("func.call", passed, given, callee=f"@{callee.symbol}"))
    private = trees.with_attributes(callee, {"sym_visibility": '"private"'})
    module = trees.with_block(
        spot.module,
        spot.module.regions[0][0],
        [private if each is callee else each for each in spot.module.children],
    )
    return _with_function(module, _function(f"calls_{callee.symbol}", taken, ops, given))


Mutation = Callable[[Spot], Op | None]
SURROUNDINGS: list[Mutation] = [wrap, wrap, outline, add_caller, add_free, change_space, add_access]
"""Those that are also made on both sides at once, to put the pair in another setting."""

MUTATIONS: list[Mutation] = [
    *(change_attribute, change_attribute, change_number, change_op, change_operand, change_space),
    *(reorder, reorder, hoist, drop, repeat, add_access, add_access, add_free, add_barrier, wrap, outline),
    *(change_listed_number, swap_operands, change_successor, parallelize),
]
SLIPS: list[Mutation] = [
    *(change_attribute, change_number, change_number, change_listed_number, change_listed_number, change_op),
    *(change_operand, change_operand, swap_operands, swap_operands, change_successor, parallelize),
    *(reorder, hoist, drop, drop, drop_barrier, repeat),
]
"""Those that are planted in the steps of a lowering."""


def mutate(module: Op, mutation: Mutation, dice: Random) -> Op | None:
    """Make the change at a random place where it fits."""
    spots = []
    for function in (each for each in module.walk() if each.name.endswith(".func")):
        for block, visible in trees.blocks(function):
            for at, each in enumerate(block.ops):
                if mutation is change_number or not each.name.endswith(".constant"):
                    spots.append(Spot(module, block, at, visible, dice))
                visible = visible + results(each)
    dice.shuffle(spots)
    return next(filter(None, map(mutation, spots)), None)
