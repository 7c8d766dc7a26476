"""One side of a comparison: a function, and the module in which its calls can be followed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

from gpumemlab.ir import Block, Op
from gpumemlab.models.targets import LlvmTarget
from gpumemlab.verifier.semantics.launches import followed_kernels
from gpumemlab.verifier.semantics.library import INTRINSICS, library_function
from gpumemlab.verifier.semantics.promises import attributes_at
from gpumemlab.verifier.semantics.stack import idle_stack_ops
from gpumemlab.verifier.semantics.symbol_table import Entry, SymbolTable


@dataclass(frozen=True)
class Handover:
    """What the callers in the file may pass, which therefore cannot be assumed away."""

    poison: frozenset[int] = frozenset()  # positions of arguments
    undefined: frozenset[int] = frozenset()
    memory: bool = False  # it may hold poison
    unbacked: bool = False  # a memref may have been freed, or may overrun its allocation

    def __or__(self, other: Handover) -> Handover:
        return Handover(*(ours | theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, eq=False)
class Program:
    entry: Entry
    symbols: SymbolTable
    target: LlvmTarget
    major: int | None = None  # of the MLIR that printed it; some enumerations were renumbered
    concurrent: bool = False  # the whole body may run beside other threads
    handover: Handover = field(default_factory=Handover)
    keeps_undef: bool = False  # what comes out of a loop, a call or memory may have undefined bits
    skipped: frozenset[Op] = frozenset()
    no_alias: bool = False  # the user says that no argument overlaps another, or a global
    to_free: frozenset[int] = frozenset()  # yet these arguments do, as the first fields of descriptors
    counterpart: SymbolTable | None = None  # the other side's module
    stands_for: Entry | None = None  # BEFORE's function, if this is AFTER's and takes its arguments lowered

    @property
    def function(self) -> Op:
        return self.entry.op

    @property
    def argument_types(self) -> tuple[str, ...]:
        """Of the inputs, which both sides share."""
        return (self.stands_for or self.entry).argument_types

    @cached_property
    def kernels(self) -> dict[Op, Program]:
        """For each gpu.launch_func that can be followed."""
        launched = followed_kernels(self.symbols, self.entry)
        programs = {kernel: self.of(kernel) for kernel in launched.values()}
        return {op: programs[kernel] for op, kernel in launched.items()}

    @cached_property
    def whole(self) -> Op:
        """One op that holds the function and the kernels that it launches. Their values' names differ."""
        bodies = dict.fromkeys([self.function, *(kernel.function for kernel in self.kernels.values())])
        if len(bodies) == 1:
            return self.function
        return replace(self.entry.modules[-1], regions=((Block("", (), (), tuple(bodies)),),), attributes={})

    @cached_property
    def ops(self) -> list[Op]:
        return list(self.whole.walk())

    @cached_property
    def sides(self) -> tuple[SymbolTable, ...]:
        """A choice of model must be the same on both sides, so it goes by what either of them has."""
        return (self.symbols, self.counterpart) if self.counterpart else (self.symbols,)

    @cached_property
    def beside_llvm(self) -> bool:
        return any(side.uses_llvm for side in self.sides)

    @cached_property
    def widens_ids(self) -> bool:
        """NVVM's ids have 32 bits, and lowering extends their sign."""
        return any(
            side.counts["llvm.sext"] and any(name.startswith("nvvm.read.ptx.sreg") for name in side.counts)
            for side in self.sides
        )

    @cached_property
    def exposes_addresses(self) -> bool:
        """Whether a pointer that is not generic may be seen as a number, or be made from one."""
        ops = (op for side in self.sides for op in side.module.walk() if op.name in _SHOW_BITS)
        values = (
            op.operand_types[:1]
            if op.name == "llvm.store"
            else op.result_types
            if op.name == "llvm.load"
            else op.operand_types + op.result_types
            for op in ops
        )
        return any("ptr<" in type_ for types in values for type_ in types)

    @cached_property
    def gets_lowered(self) -> bool:
        """Whether the other side has LLVM's accesses in place of some of this one's."""
        ours, theirs = (
            sum(count for name, count in side.counts.items() if name.startswith(_LLVM_ACCESSES))
            for side in (self.symbols, self.sides[-1])
        )
        return theirs > ours

    @cached_property
    def from_null(self) -> set[str]:
        """The GEPs that point to nothing. Lowering computes sizes with them."""
        null = {op.results[0] for op in self.ops if op.name == "llvm.mlir.zero"}
        return {
            op.results[0] for op in self.ops if op.name == "llvm.getelementptr" and op.operands[0] in null
        }

    @cached_property
    def definitions(self) -> dict[str, Op]:
        return {result: op for op in self.ops for result in op.results}

    @cached_property
    def used(self) -> set[str]:
        return {operand for op in self.ops for operand in op.operands}

    @cached_property
    def argument_attributes(self) -> set[str]:
        """The names of those on any argument or result."""
        listed = (each for key in ("arg_attrs", "res_attrs") for each in attributes_at(self.function, key))
        return {name for attributes in listed for name in attributes}

    @cached_property
    def apart(self) -> frozenset[int]:
        """The positions of the arguments whose memory nothing else reaches."""
        if self.no_alias:
            return frozenset(range(len(self.argument_types)))
        stated = attributes_at((self.stands_for or self.entry).op)
        return frozenset(at for at, each in enumerate(stated) if "llvm.noalias" in each)

    @cached_property
    def born_dead(self) -> set[str]:
        """The allocas that have a `lifetime.start`, and so do not live until they meet it."""
        names = set()
        for marker in self.ops:
            if marker.name == "llvm.intr.lifetime.start" and marker not in self.skipped:
                name = marker.operands[0]
                while (source := self.definitions.get(name)) and source.name in _POINTER_CASTS:
                    name = source.operands[0]
                names.add(name)
        return names

    @cached_property
    def ends_lifetimes(self) -> bool:
        """Whether an alloca may die before the function returns."""
        return "llvm.intr.lifetime.end" in self.names or self.restores_stack

    @cached_property
    def idle_stack_ops(self) -> set[Op]:
        return set(idle_stack_ops(self.ops))

    @cached_property
    def restores_stack(self) -> bool:
        return any(op.name == "llvm.intr.stackrestore" and op not in self.idle_stack_ops for op in self.ops)

    @cached_property
    def names(self) -> set[str]:
        return {op.name for op in self.ops}

    @property
    def makes_undef(self) -> bool:
        """Aggregates do not count: they start as undef only to be filled."""
        ops = (op for op, _ in self.ops_run_by(self.function) if op.name == "llvm.mlir.undef")
        return any(not op.result_types[0].startswith(("!llvm.struct", "!llvm.array", "vector")) for op in ops)

    @property
    def is_for_nvptx(self) -> bool:
        triple = self.entry.inherited("llvm.target_triple")
        return triple.startswith("nvptx") if triple else self.target.name != "x86-64"

    def of(self, entry: Entry) -> Program:
        """Another function of the same module."""
        return replace(
            self, entry=entry, concurrent=False, handover=Handover(), no_alias=False, stands_for=None
        )

    def link_name(self, entry: Entry) -> str:
        """Two gpu.modules may use one name for different things, and one host may launch kernels of both."""
        if entry.modules[-1].name != "gpu.module":
            return entry.name
        on_both_sides = all(self.symbols.keys[entry] in side.entries for side in self.sides)
        copied = not on_both_sides and self.symbols.is_copy(entry)
        return entry.name if copied else f"{entry.scope[-1]}::@{entry.name}"

    def ops_run_by(self, op: Op) -> Iterator[tuple[Op, Entry | None]]:
        """The ops in this one and in all that it calls, each with the body that it calls or launches."""
        seen, pending = set(), [op]
        while pending:
            for inner in pending.pop().walk():
                callee = self.symbols.callee(inner, self.entry)
                if inner.name == "gpu.launch_func":
                    callee = followed_kernels(self.symbols, self.symbols.owners[inner]).get(inner)
                elif (name := library_function(inner, callee)) not in (None, "free"):
                    if name in INTRINSICS:  # as the op that it stands for
                        yield (
                            replace(inner, name="nvvm.shfl.sync" if inner.results else "nvvm.barrier0"),
                            None,
                        )
                    continue
                callee = callee if callee and callee.has_final_body else None
                yield inner, callee
                if callee and callee not in seen:
                    seen.add(callee)
                    pending += callee.op.children


_LLVM_ACCESSES = ("llvm.load", "llvm.store", "llvm.atomicrmw", "llvm.cmpxchg", "llvm.intr.masked.")
_SHOW_BITS = ("llvm.ptrtoint", "llvm.ptrtoaddr", "llvm.inttoptr", "llvm.icmp", "llvm.load", "llvm.store")
_POINTER_CASTS = ("llvm.getelementptr", "llvm.bitcast", "llvm.addrspacecast")
