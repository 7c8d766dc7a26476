"""The addresses of globals, and a block's shared memory."""

import re
from dataclasses import replace
from functools import lru_cache

from gpumemlab.ir import Op
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.models.types import FloatType, IntType
from gpumemlab.verifier.semantics.blocks import SHARED_SPACE, Global, Request, Storage
from gpumemlab.verifier.semantics.dialects.memref import memref_type
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.interpreter import MEANINGS, meaning
from gpumemlab.verifier.semantics.memory import Byte, to_bytes
from gpumemlab.verifier.semantics.symbol_table import Entry
from gpumemlab.verifier.semantics.values import Descriptor, Value, layout_of, row_major, scalar
from gpumemlab.verifier.semantics.variables import Variable, shared_variables, variable
from gpumemlab.verifier.semantics.world import Opaque, Thread
from gpumemlab.verifier.smt.terms import ZERO, Term, const, eq, symbol, within

DYNAMIC_SHARED, DYNAMIC_SIZE = "dynamic shared memory", "the size of dynamic shared memory"
DYNAMIC_ALIGNMENT, USUAL_DYNAMIC_SIZE = 16, 48 * 1024
MAX_CONTENTS = 2**16  # elements; the contents of a larger constant are not read
NOT_ALLOCATED = symbol("0xdeadbeef")
"""What lowering puts in a global's descriptor as the pointer to free."""


def allocate_shared(thread: Thread, dynamic_size: Term | None) -> dict[str, Term]:
    """The shared globals that the running kernel uses, for one block."""
    program, found = thread.program, {}
    for entry, described in shared_variables(program.symbols, program.entry, program.target):
        size = described.count * layout_of(described.element, program.target).size
        request = _shared(f"@{entry.name}", const(size), described.alignment)
        found[entry.name] = thread.world.allocate(
            thread, replace(request, width=described.width, type=described.element)
        )
        helpers = [user for user in program.symbols.users(entry) if not user.is_kernel]
        if helpers or not described.private or entry.name in program.symbols.named_elsewhere:
            # Code that a proof does not follow finds it by its name.
            thread.world.mark(thread, Signature(EventKind.UNMODELLED, f"the shared global @{entry.name}"))
    return found | allocate_dynamic_shared(thread, dynamic_size)


def allocate_dynamic_shared(thread: Thread, size: Term | None) -> dict[str, Term]:
    if size is None:
        return {}
    request = replace(_shared(DYNAMIC_SHARED, size, DYNAMIC_ALIGNMENT), type=IntType(8))
    return {DYNAMIC_SHARED: thread.world.allocate(thread, request), DYNAMIC_SIZE: size}


def any_dynamic_size(thread: Thread) -> Term | None:
    """For a kernel that is taken alone, if either side may use dynamic shared memory."""
    sides = thread.program.sides
    entries = (entry for side in sides for listed in side.variables.values() for entry in listed)
    declared = any(each and each.is_dynamic_shared for each in (variable(e, thread.target) for e in entries))
    if not (declared or any(side.counts["gpu.dynamic_shared_memory"] for side in sides)):
        return None
    size = thread.world.input(DYNAMIC_SIZE, 64, USUAL_DYNAMIC_SIZE)
    thread.world.limit_input(size, within(size, const(2**32)), None)
    thread.world.wish(thread, eq(size, USUAL_DYNAMIC_SIZE))
    return size


def _shared(name: str, size: Term, alignment: int) -> Request:
    return Request(
        name, size, Storage.STACK, alignment, stated=True, space=SHARED_SPACE, shared=True, lasting=True
    )


@meaning("gpu.dynamic_shared_memory")
def dynamic_shared_memory(thread: Thread, op: Op) -> list[Value]:
    if DYNAMIC_SHARED not in thread.shared:
        raise Opaque
    sizes = (thread.shared[DYNAMIC_SIZE],)
    return [Descriptor(thread.shared[DYNAMIC_SHARED], ZERO, sizes, row_major(sizes), backed=True)]


@meaning("memref.get_global llvm.mlir.addressof", "name global_name")
def address_of(thread: Thread, op: Op) -> list[Value]:
    key, symbols = "name" if op.name == "memref.get_global" else "global_name", thread.program.symbols
    if not (entry := symbols.named(op.attributes[key], thread.program.entry)):
        raise Opaque
    try:
        address = _address(thread, entry)
    except Opaque:
        linked = replace(op, attributes={**op.attributes, key: f"@{thread.program.link_name(entry)}"})
        return MEANINGS[""].run(thread, linked)  # type: ignore[no-any-return]
    if op.name == "llvm.mlir.addressof":
        return [scalar(address)]
    sizes = tuple(const(size or 0) for size in memref_type(op.result_types[0]).sizes)
    return [Descriptor(address, ZERO, sizes, row_major(sizes), backed=True)]


def _address(thread: Thread, entry: Entry) -> Term:
    described = variable(entry, thread.target)
    if described is None or (entry.op.name == "memref.global" and described.width != 64):
        raise Opaque
    if described.is_per_block and entry.name in thread.shared:
        return thread.shared[entry.name]
    fits = described.alignment <= DYNAMIC_ALIGNMENT and described.width == 64
    if described.is_dynamic_shared and DYNAMIC_SHARED in thread.shared and fits:
        return thread.shared[DYNAMIC_SHARED]
    if not described.count or (described.space == SHARED_SPACE and thread.ids):
        raise Opaque
    name = thread.program.link_name(entry)
    address = thread.world.global_address(thread, _as_block(name, described, thread.target))
    if described.width == 64:
        thread.world.allocated[address] = NOT_ALLOCATED
    return address


@lru_cache(maxsize=256)
def _as_block(name: str, described: Variable, target: LlvmTarget) -> Global:
    size = described.count * layout_of(described.element, target).size
    constant, private = described.constant, described.private
    known = _contents(described, target) if constant or private else None
    place = Global(
        name, size, described.alignment, described.space, described.width, constant, private=private
    )
    return replace(place, contents=known) if constant else replace(place, initial=known)


def _contents(described: Variable, target: LlvmTarget) -> list[Byte] | None:
    element, literal = described.element, described.initial or ""
    if not isinstance(element, IntType | FloatType) or described.count > MAX_CONTENTS:
        return None
    if element.bits != 8 * (size := layout_of(element, target).size):
        return None
    try:
        if re.fullmatch(r'"0x[0-9A-F]*"', literal):
            raw = bytes.fromhex(literal[3:-1])
            numbers = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
        else:
            numbers = [_bits(word.strip("[ ]"), element) for word in literal.split(",")]
    except ValueError:
        return None
    if len(numbers) not in (1, described.count):
        return None
    data = [byte for bits in numbers for byte in to_bytes(scalar(const(bits, element.bits)), element, target)]
    return data * (described.count // len(numbers))


def _bits(word: str, type_: IntType | FloatType) -> int:
    if isinstance(type_, IntType) or word.startswith("0x"):
        return int(word, 0)
    if (bits := float_bits(float(word), type_.name)) is None:
        raise ValueError(word)
    return bits
