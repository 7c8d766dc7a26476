"""Makes a function runnable: a launch becomes loops, and inline PTX gets the lowering it should have."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from gpumemlab.ir import Block, Op
from gpumemlab.ir.text import quote
from gpumemlab.models.inline_ptx import LETTERS
from gpumemlab.models.types import StructType, nested_spelling
from gpumemlab.verifier.reproducer.memory_ops import as_transfer, copy_as_loops
from gpumemlab.verifier.reproducer.ops import Typed, constant, make
from gpumemlab.verifier.semantics.dialects.ptx import ptx_binding
from gpumemlab.verifier.semantics.grid import COORDINATES
from gpumemlab.verifier.smt.limits import Unsupported

UNWRITTEN = 0x5A


def _expand(op: Op, change: Callable[[Op], Sequence[Op]]) -> Op:
    """Replace each op inside this one, in order, by what `change` makes of it."""
    regions = tuple(
        tuple(
            replace(b, ops=tuple(new for old in b.ops for new in change(_expand(old, change))))
            for b in region
        )
        for region in op.regions
    )
    return replace(op, regions=regions) if regions else op


def launches_as_loops(op: Op) -> Op:
    numbers = count()
    return _expand(op, lambda inner: _loops(inner, next(numbers)) if inner.name == "gpu.launch" else [inner])


def for_cpu(module: Op) -> Op:
    numbers = count()
    rewrites = {
        "llvm.alloca": _filled,
        "memref.copy": copy_as_loops,
        "vector.load": as_transfer,
        "vector.store": as_transfer,
    }
    return _expand(
        launches_as_loops(module),
        lambda op: rewrites[op.name](op, next(numbers)) if op.name in rewrites else [op],
    )


def _filled(alloca: Op, number: int) -> list[Op]:
    """A fresh stack is mostly zeros, and so are small counterexamples. An unwritten byte must stand out."""
    start, length = (alloca.results[0], alloca.result_types[0]), (alloca.operands[0], alloca.operand_types[0])
    null, end = ((f"%{name}{number}", "!llvm.ptr") for name in ("null", "end"))
    size, byte = (f"%size{number}", "i64"), (f"%unwritten{number}", "i8")
    step = {"elem_type": alloca.attributes["elem_type"], "rawConstantIndices": f"array<i32: {-(2**31)}>"}
    return [
        alloca,
        make("llvm.mlir.zero", [null], []),
        make("llvm.getelementptr", [end], [null, length], **step),
        make("llvm.ptrtoint", [size], [end]),
        make("llvm.mlir.constant", [byte], [], value=f"{UNWRITTEN} : i8"),
        make("llvm.intr.memset", [], [start, byte, size], isVolatile="false"),
    ]


def _loops(launch: Op, number: int) -> list[Op]:
    if any(launch.walk("gpu.barrier")):
        raise Unsupported("its threads wait at a barrier, which loops on a CPU cannot do")
    if any(op.name in ("gpu.shuffle", "gpu.all_reduce", "gpu.subgroup_reduce") for op in launch.walk()):
        raise Unsupported(
            "its threads trade values in a shuffle or a reduction, which loops on a CPU cannot do"
        )
    entry, first = launch.regions[0][0], launch.segments[1].start
    arguments = list(zip(entry.arguments, entry.argument_types, strict=True))
    buffers = arguments[len(COORDINATES) :]
    if launch.results or any(type_ == "index" for _, type_ in buffers):
        raise Unsupported("its launch is asynchronous, or has clusters")
    zero, one = (f"%zero{number}", "index"), (f"%one{number}", "index")
    sizes = [(name, "index") for name in launch.operands[first : first + 6]]
    coordinates = dict(zip(COORDINATES, arguments, strict=False))

    def inside(op: Op) -> list[Op]:
        if source := coordinates.get(
            f"{op.name.removeprefix('gpu.')} {op.attributes.get('dimension', '  ')[-2]}"
        ):
            return [make("arith.addi", [(op.results[0], "index")], [source, zero])]
        return [make("scf.yield", [], []) if op.name == "gpu.terminator" else op]

    def allocations(some: Sequence[Typed]) -> Iterator[Op]:
        return (
            make("memref.alloca", [buffer], [], operandSegmentSizes="array<i32: 0, 0>") for buffer in some
        )

    (blocks,) = _expand(launch, inside).regions
    thread = replace(blocks[0], arguments=(), argument_types=(), argument_places=()), *blocks[1:]
    body = [replace(make("scf.execute_region", [], []), regions=(thread,))]
    for axis in (3, 4, 5, 0, 1, 2):
        block = Block("^bb0", (arguments[axis][0],), ("index",), (*body, make("scf.yield", [], [])))
        body = [replace(make("scf.for", [], [zero, sizes[axis], one]), regions=((block,),))]
    constants = [constant(zero, 0), constant(one, 1)]
    extents = [
        make("arith.addi", [name], [size, zero]) for name, size in zip(arguments[6:], sizes, strict=False)
    ]
    return [*constants, *extents, *allocations(buffers), *body]


def ptx_as_asm(module: Op) -> Op:
    """Lower each `nvvm.inline_ptx` as `models.inline_ptx.lower` describes."""
    renamed: dict[str, str] = {}
    numbers = count()
    for function in module.children:
        blocks = [block for op in function.walk() for region in op.regions for block in region]
        if len(blocks) > 1 and any(function.walk("nvvm.inline_ptx")):
            raise Unsupported("its PTX stands among branches, and the kit's own lowering has none")

    def lower(op: Op) -> list[Op]:
        current = replace(op, operands=tuple(renamed.get(name, name) for name in op.operands))
        if op.name != "nvvm.inline_ptx":
            return [current]
        binding, call = ptx_binding(op), f"%asm{next(numbers)}"
        letters = [LETTERS.get(nested_spelling(slot.type)) for slot in binding.slots]
        if None in letters:
            raise Unsupported("no PTX register holds one of its operands")
        held = [
            (renamed.get(slot.operand or "", slot.operand or ""), str(slot.type)) for slot in binding.slots
        ]
        outputs = [slot for slot in binding.slots if slot.output]
        tied = [slot.operand for slot in outputs if slot.operand]
        constraints = [
            f"{'=' * slot.output}{letter}" for slot, letter in zip(binding.slots, letters, strict=True)
        ]
        escaped = tuple(piece.replace("$", "$$") for piece in binding.pieces)
        text = replace(binding, pieces=escaped, spellings=tuple(f"${slot}" for slot in binding.uses)).text
        names = [f"{call}_{index}" for index in range(len(outputs))]
        renamed.update(zip([*tied, *op.results], names, strict=True))
        results = [(name, str(slot.type)) for name, slot in zip(names, outputs, strict=True)]
        packed = (call, str(StructType(tuple(slot.type for slot in outputs))))
        asm = make(
            "llvm.inline_asm",
            [packed] if len(outputs) > 1 else results,
            held[len(outputs) :] + held[: len(tied)],
            asm_string=quote(text),
            constraints=quote(",".join([*constraints, *map(str, range(len(tied)))])),
            has_side_effects="unit",
        )
        parts = (
            make("llvm.extractvalue", [each], [packed], position=f"array<i64: {i}>")
            for i, each in enumerate(results)
        )
        return [asm, *parts] if len(outputs) > 1 else [asm]

    return _expand(module, lower)
