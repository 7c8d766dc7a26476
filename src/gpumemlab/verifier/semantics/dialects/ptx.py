"""Inline PTX. An instruction has no meaning here: its behaviour is its text and what each slot holds."""

import re
from dataclasses import dataclass, replace
from typing import Any

from gpumemlab.ir import Op
from gpumemlab.ir.types import read_type
from gpumemlab.models.types import FloatType, IntType, PointerType, StructType, VectorType
from gpumemlab.verifier.semantics.assumptions import Assumption
from gpumemlab.verifier.semantics.events import EventKind, Signature
from gpumemlab.verifier.semantics.floating import float_bits
from gpumemlab.verifier.semantics.interpreter import at_line, meaning
from gpumemlab.verifier.semantics.memory import buffer_address
from gpumemlab.verifier.semantics.unknowns import AsmOutput
from gpumemlab.verifier.semantics.values import Scalar, Value, build, choose, leaves, scalar, undefined
from gpumemlab.verifier.semantics.world import Opaque, Thread, World
from gpumemlab.verifier.smt.limits import Unsupported

REGISTER_BITS = {"b": 1, "c": 8, "h": 16, "r": 32, "f": 32, "l": 64, "N": 64, "d": 64, "q": 128}
_PTX_SLOT = re.compile(r"\$\$|\{\$(?P<role>rw|w|r)(?P<rank>\d+)\}|[$%](?P<slot>\d+)|\$\{(?P<braced>\d+)\}")
_ASM_SLOT = re.compile(r"\$\$|\$(?P<slot>\d+)|\$\{(?P<braced>\d+)\}|\$\{:\w+\}|(?P<stray>\$)")
_MAY_ACCESS = re.compile(r"\[|\bcall\b")
_GUARD = re.compile(r"@!?")


@dataclass(frozen=True)
class Slot:
    type: Any
    operand: str | None  # the SSA value that it holds on entry
    output: bool
    early: bool = False  # it may be written before the inputs are read


@dataclass(frozen=True)
class Binding:
    """An asm statement in the one form that both ops reduce to."""

    pieces: tuple[str, ...]  # the text around the placeholders
    uses: tuple[int, ...]  # the slot behind each placeholder
    spellings: tuple[str, ...]  # each placeholder as it was written
    slots: tuple[Slot, ...]
    volatile: bool
    clobbers_memory: bool
    fault: str | None = None  # why LLVM cannot compile it

    @property
    def text(self) -> str:
        return "".join(map(str.__add__, self.pieces, (*self.spellings, "")))

    @property
    def wiring(self) -> tuple[int | None, ...]:
        """For each placeholder of an output, the first placeholder of that same register."""
        return tuple(self.uses.index(slot) if self.slots[slot].output else None for slot in self.uses)

    def is_guard(self, position: int) -> bool:
        return position == 0 and bool(_GUARD.fullmatch(self.pieces[0]))

    def written(self, world: World, call: int, position: int) -> Value:
        """What the instruction leaves in a register is free, so a counterexample picks what stands out."""
        type_, usual = self.slots[self.uses[position]].type, 90 + 10 * call + position
        if isinstance(type_, PointerType):
            usual = buffer_address(usual)
        elif isinstance(type_, FloatType):
            usual = float_bits(usual, type_.name) or usual

        def leaf(name: str, width: int) -> Scalar:
            return scalar(world.input(AsmOutput(name, width), width, usual % (1 << width)))

        return build(type_, world.program.target, leaf, f"ptx{call}.{position}")


def _cut(text: str, matches: list[re.Match[str]]) -> tuple[str, ...]:
    ends = [0, *(end for match in matches for end in match.span()), len(text)]
    pieces = [
        re.sub(r"[ \t]+", " ", text[a:b].replace("$$", "$"))
        for a, b in zip(ends[::2], ends[1::2], strict=True)
    ]
    pieces[0] = pieces[0].lstrip()
    pieces[-1] = pieces[-1].rstrip()
    return tuple(pieces)


def ptx_binding(op: Op) -> Binding:
    """Numbered placeholders count the read-writes, then the results, the reads and the predicate."""
    groups = [
        [Slot(read_type(op.operand_types[i]), op.operands[i], False) for i in range(len(op.operands))[part]]
        for part in op.segments
    ]
    reads, updates, guards = groups[0], groups[1] if len(groups) > 2 else [], groups[-1]
    results = [Slot(read_type(type_), None, True) for type_ in op.result_types]
    slots = (*(Slot(slot.type, slot.operand, True) for slot in updates), *results, *reads, *guards)
    roles = {"rw": range(len(updates)), "w": range(len(updates), len(updates) + len(results))}
    roles["r"] = range(roles["w"].stop, len(slots) - len(guards))
    text = f"@${len(slots) - 1} " * len(guards) + op.string("ptxCode")
    matches = [match for match in _PTX_SLOT.finditer(text) if match[0] != "$$"]
    try:
        uses = tuple(
            roles[match["role"]][int(match["rank"])]
            if match["role"]
            else range(len(slots))[int(match["slot"] or match["braced"])]
            for match in matches
        )
    except IndexError:
        raise Unsupported(f"a placeholder with no operand in nvvm.inline_ptx{at_line(op)}") from None
    clobbers = op.attributes.get("memoryClobber", "false") != "false"
    return Binding(_cut(text, matches), uses, tuple(match[0] for match in matches), slots, True, clobbers)


def asm_binding(op: Op, constants: set[str]) -> Binding:
    """Arguments go, in order, to the constraints that are not outputs. A digit ties one to that output."""
    constraints = [each for each in op.string("constraints").split(",") if each and each[0] != "~"]
    if not all(re.fullmatch(r"(=&?|\+)?[bchrflNdqni]|\d+", each) for each in constraints):
        raise Opaque
    outputs = [each for each in constraints if each[0] in "=+"]
    returned: Any = [read_type(type_) for type_ in op.result_types]
    if len(outputs) > 1 and returned and isinstance(returned[0], StructType):
        returned = returned[0].fields
    early = {number for number, each in enumerate(outputs) if "&" in each}
    slots = [Slot(type_, None, True, number in early) for number, type_ in enumerate(returned)]
    letters, faults = [each.lstrip("=&") for each in outputs], []
    if (
        len(slots) != len(outputs)
        or len(op.operands) != len(constraints) - len(outputs)
        or constraints[: len(outputs)] != outputs
    ):
        faults.append(f'the constraints "{op.string("constraints")}" do not fit its operands and results')
    for constraint, operand, text in zip(
        constraints[len(outputs) :], op.operands, op.operand_types, strict=False
    ):
        if not constraint.isdigit():
            slots.append(Slot(read_type(text), operand, False))
            letters.append(constraint)
        elif int(constraint) < len(returned):
            tied = slots[int(constraint)]
            resized = _is_resized(read_type(text)) and _is_resized(tied.type)
            if tied.operand or not (resized or tied.type == read_type(text)):
                faults.append(f"a value of type {text} is tied to ${constraint}, which cannot take it")
            slots[int(constraint)] = replace(tied, operand=operand)
        else:
            faults.append(f"an input is tied to ${constraint}, which is no output")
    text = op.string("asm_string")
    found = list(_ASM_SLOT.finditer(text))
    matches = [
        each for each in found if (number := each["slot"] or each["braced"]) and int(number) < len(slots)
    ]
    uses = tuple(int(match["slot"] or match["braced"]) for match in matches)
    for n, (letter, held) in enumerate(zip(letters, slots, strict=False)):
        unseen = n not in uses and not held.output and letter in ("h", "r", "l") and _is_resized(held.type)
        faults += filter(None, [None if unseen else _misfit(f"${n}", letter, held, constants)])
    faults += [
        f"its text has {text[each.start() :].split()[0][:12]}, which is no operand"
        for each in found
        if each.lastgroup and each not in matches
    ]
    for match, slot in zip(matches, uses, strict=True):
        if text[: match.start()].rstrip("!").endswith("@") and letters[slot : slot + 1] in (["n"], ["i"]):
            faults.append(f"the guard {match[0]} is a constant, but PTX needs a predicate register there")
    spellings, volatile = tuple(match[0] for match in matches), "has_side_effects" in op.attributes
    return Binding(
        _cut(text, matches),
        uses,
        spellings,
        tuple(slots),
        volatile,
        "~{memory}" in op.string("constraints"),
        next(iter(faults), None),
    )


def _is_resized(type_: object) -> bool:
    """LLVM makes these fit any integer register. Where the slot's value matters, that shows elsewhere."""
    return isinstance(type_, PointerType) or (isinstance(type_, IntType) and type_.bits in (16, 32, 64))


def _misfit(name: str, letter: str, slot: Slot, constants: set[str]) -> str | None:
    if letter in ("n", "i"):
        if slot.output:
            return f'{name} is an output with the constraint "={letter}", which is for constants'
        fits = isinstance(slot.type, IntType) and slot.operand in constants
        return None if fits else f'{name} has the constraint "{letter}", but is no integer constant'
    if letter not in REGISTER_BITS:
        return f'{name} has the constraint "{letter}", which LLVM IR does not have'
    widths: tuple[int, ...]
    if isinstance(slot.type, PointerType):
        widths = (32, 64) if slot.type.address_space > 1 else (64,)
    elif isinstance(slot.type, IntType | FloatType):
        widths = (8, 16) if slot.type.bits == 8 else (slot.type.bits,)
    elif isinstance(slot.type, VectorType) and not isinstance(slot.type.element, PointerType):
        widths = (slot.type.count * slot.type.element.bits,)
    else:
        return None
    return (
        None
        if REGISTER_BITS[letter] in widths
        else f'{name} has the constraint "{letter}", but the type {slot.type}'
    )


def _run(thread: Thread, binding: Binding) -> list[Value]:
    """Returns what each slot holds afterwards."""
    entry = [
        thread.values[slot.operand]
        if slot.operand
        else build(slot.type, thread.target, lambda _, width: undefined(width))
        for slot in binding.slots
    ]
    held = [entry[slot] for slot in binding.uses]
    widths = tuple(tuple(leaf.bits.width for leaf in leaves(value)) for value in held)
    form = binding.pieces, binding.wiring, widths, binding.fault, binding.volatile
    signature = Signature(EventKind.ASM, "inline PTX", form)
    writes = bool(_MAY_ACCESS.search(binding.text)) and not re.fullmatch(
        r"(@\S+ )?ld[.u][^;]*;", binding.text
    )
    thread.world.assume(Assumption.PTX)
    call = thread.world.next_asm()
    # Each of these lets LLVM do more with the statement, so AFTER may drop it but not add it.
    if not binding.clobbers_memory:
        thread.require_as_before(("keeps memory", call), [], "drops the memory clobber of an asm statement")
    for position in dict.fromkeys(binding.wiring):
        if position is not None and not binding.slots[binding.uses[position]].early:
            thread.require_as_before(("late output", call, position), [], "drops the `&` of an asm output")
    thread.world.effect(thread, signature, held, writes=writes, detail=binding)
    for number, slot in enumerate(binding.slots):
        if slot.output and number in binding.uses:
            entry[number] = binding.written(thread.world, call, binding.uses.index(number))
    return entry


@meaning("nvvm.inline_ptx", "ptxCode memoryClobber")
def inline_ptx(thread: Thread, op: Op, *operands: Value) -> list[Value]:
    binding = ptx_binding(op)
    updated = [slot.operand for slot in binding.slots if slot.output and slot.operand]
    if len(set(updated)) < len(updated):
        raise Unsupported(f"one value in two read-write slots of nvvm.inline_ptx{at_line(op)}")
    if thread.scopes and updated and not set(updated) <= _defined_in(thread.scopes[-1]):
        raise Unsupported(f"nvvm.inline_ptx{at_line(op)} updates a value from outside its loop or launch")
    values = _run(thread, binding)
    # From here on, the name of a read-write operand means its new value.
    for name, value in zip(updated, values, strict=False):
        thread.values[name] = choose(thread.path, value, thread.values[name])
    return values[len(updated) : len(updated) + len(op.results)]


def _defined_in(scope: Op) -> set[str]:
    inner = [op for child in scope.children for op in child.walk()]
    blocks = (block for op in (scope, *inner) for region in op.regions for block in region)
    return {name for op in inner for name in op.results} | {
        name for block in blocks for name in block.arguments
    }


def _is_ptx(thread: Thread, op: Op) -> bool:
    """PTX has one syntax, no named registers to clobber, and no modifiers of operands."""
    clobbers = {each for each in op.string("constraints").split(",") if each.startswith("~")}
    return (
        thread.program.is_for_nvptx
        and op.integer("asm_dialect") == 0
        and clobbers <= {"~{memory}"}
        and not re.search(r"\$\{\d+:", op.string("asm_string"))
    )


@meaning("llvm.inline_asm", "asm_string constraints has_side_effects asm_dialect tail_call_kind")
def inline_asm(thread: Thread, op: Op, *operands: Scalar) -> list[Value]:
    if not _is_ptx(thread, op):
        raise Opaque
    sources = thread.program.definitions
    constants = {name for name in op.operands if name in sources and sources[name].name.endswith(".constant")}
    binding = asm_binding(op, constants)
    if binding.fault:  # then it may be another machine's, and its binding says nothing
        about = [leaf.bits for leaf in leaves(operands)]
        thread.require_as_before(tuple(op.attributes.items()), about, "has asm that is no valid PTX")
    outputs = [value for slot, value in zip(binding.slots, _run(thread, binding), strict=True) if slot.output]
    several = op.results and read_type(op.result_types[0]) != binding.slots[0].type
    return [tuple(outputs)] if several else outputs
